"""A preconditioner for a few correlated numbers beside many sparse columns, as in a table with large categories.

A diagonal suits the sparse columns, which seldom share a row. The full ones get a block of their own.
"""

import math

import numpy as np
from scipy import sparse

from logitkit.arrays import Floats, Ints
from logitkit.data.dense import typical_rows
from logitkit.objective.penalties.quadratic import reciprocal
from logitkit.objective.problem import Point, Problem
from logitkit.solvers.steps.preconditioners import Diagonal

_ROWS_TO_JUDGE = 64
_FULL = 0.15  # of those rows
_MOST_COLUMNS = 200
_MOST_CELLS = 4e6  # in all the classes' blocks
_CORRELATED = 0.6
_SAMPLE_ROWS = 2000
_OWN_SHARE = 1e-3  # of each column's curvature: two that are alike in the sample may differ elsewhere


def correlated_full_columns(problem: Problem) -> Ints | None:
    """None unless there are a few, some of them correlated, among sparse columns in memory under a ridge or none."""
    block, penalty = problem.rows.whole, problem.penalty
    if block is None or not (block.matrix.shape.sparse_width and penalty.is_smooth and penalty.quadratic.is_diagonal):
        return None
    matrix, targets = block
    few = sparse.csr_array(matrix.take_rows(typical_rows(matrix.shape.rows, targets.weights, _ROWS_TO_JUDGE)).to_host())
    columns, counts = np.unique(few.indices, return_counts=True)
    full = columns[counts > _FULL * _ROWS_TO_JUDGE]
    if not 2 <= len(full) <= min(_MOST_COLUMNS, math.sqrt(_MOST_CELLS / problem.loss.outputs)):
        return None
    cells = few[:, full].toarray()
    correlations = _correlations(cells, cells.mean(axis=0), np.ones(len(cells)))
    return full if np.abs(np.triu(correlations, 1)).max() > _CORRELATED else None


class FullColumnBlocks(Diagonal):
    """The correlations come from a sample, and the scales from the diagonal."""

    def __init__(self, problem: Problem, point: Point, columns: Ints, moments: Floats | None) -> None:
        super().__init__(problem, point, moments)
        assert problem.rows.whole is not None
        matrix, targets = problem.rows.whole
        rows = typical_rows(matrix.shape.rows, targets.weights, min(_SAMPLE_ROWS, matrix.shape.rows))
        sample, targets = matrix.take_rows(rows), targets.take(rows)
        curvatures = problem.loss.curvatures(sample.scores(point.theta, targets.offset), targets)
        self._columns = columns
        self._means = self.centring.means[:, columns]
        cells = sample.take_columns(columns).to_array()
        correlations = np.array([_correlations(cells, *own) for own in zip(self._means, curvatures, strict=True)])

        # On the scale of the diagonal, of which only the loss's share is correlated.
        roots, each = np.sqrt(self._inverse[:, columns]), np.arange(len(columns))
        shares = np.sqrt(np.maximum(1 - _OWN_SHARE - self._quadratic.diagonal[columns] * roots**2, 0))
        blocks = correlations * shares[:, :, None] * shares[:, None, :]
        blocks[:, each, each] = 1
        self._corrections = (np.linalg.inv(blocks) - np.eye(len(columns))) * roots[:, :, None] * roots[:, None, :]

    def _solve_centred(self, inverse: Floats, slope: Floats) -> Floats:
        out = super()._solve_centred(inverse, slope)
        centred = slope[:, self._columns] - slope[:, -1:] * self._means
        change = (self._corrections @ centred[:, :, None])[:, :, 0]
        out[:, self._columns] += change
        out[:, -1] -= (self._means * change).sum(axis=1)
        return out


def _correlations(cells: Floats, means: Floats, weights: Floats) -> Floats:
    scaled = (cells - means) * np.sqrt(weights)[:, None]
    scaled *= reciprocal(np.linalg.norm(scaled, axis=0))
    return np.asarray(scaled.T @ scaled)
