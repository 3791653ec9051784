"""Whether fill values such as 1e20 have rounded the other rows out of a Hessian, so that it can prove nothing."""

import numpy as np
from scipy import sparse

from logitkit.objective.problem import Point, Problem

# By ratios alone, a column of fives and of rounding errors for zeros could not be told from one with fill values.
_HUGE = 1e8
# These are shares of a column's size by curvature. A singular Hessian's proof allows for about the square of the last.
_ORDINARY = 1e-3
_LOST = 1e-10
_CELLS_AT_ONCE = 1 << 18


def is_swamped(problem: Problem, point: Point) -> bool:
    """Whether most of some huge column's ordinary cells are lost. Only rows in memory are judged, in two passes."""
    if problem.rows.whole is None:
        return False
    lines, squares = problem.with_intercept.curvature_moments(point.theta)
    sizes = np.sqrt(squares / (lines[:, -1:] + 1e-300))[:, :-1].max(axis=0)
    huge = np.flatnonzero(sizes > _HUGE)
    if not len(huge):
        return False
    matrix = problem.rows.whole.matrix
    ordinary, lost = np.zeros((2, len(huge)))
    for _, window in matrix.windows(max(_CELLS_AT_ONCE // len(huge), 1)):
        cells = sparse.csr_array(window.take_columns(huge).to_host())
        shares = np.abs(cells.data) / sizes[huge[cells.indices]]
        ordinary += np.bincount(cells.indices[(shares > 0) & (shares < _ORDINARY)], minlength=len(huge))
        lost += np.bincount(cells.indices[(shares > 0) & (shares < _LOST)], minlength=len(huge))
    return bool((2 * lost > ordinary).any())
