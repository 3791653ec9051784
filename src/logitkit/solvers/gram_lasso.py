"""A quadratic plus an L1 penalty, minimised exactly however badly it is conditioned.

Coordinate descent finds roughly which coefficients are in use. A Cholesky factor on those then finishes the job that
coordinate descent would crawl through.
"""

import numpy as np
from scipy.linalg import blas

from logitkit.arrays import Floats
from logitkit.kernels import lasso
from logitkit.solvers.cholesky import Cholesky

_MOST_ROUNDS = 200


def minimise_lasso(
    matrix: Floats, l1: Floats, start: Floats, slope: Floats, exact_below: float
) -> tuple[Floats, float, bool]:
    """The minimiser, its gain over `start`, and whether the matrix was singular on its support.

    A gain above `exact_below` may be a few digits short, which is all that a Newton step needs.
    """
    x, here = start.copy(), slope.copy()
    sweeps, is_singular = 20 + len(x) // 4, False  # about the cost of one factor
    total, settled = lasso.sweep_gram(matrix, l1, x, here, sweeps, 1e-6)
    if settled and total > exact_below:
        return x, total, False
    for _ in range(_MOST_ROUNDS):
        is_singular = _descend_on_support(matrix, l1, x, here)
        here = slope + matrix @ (x - start)
        total = -float(0.5 * (slope + here) @ (x - start) + l1 @ (np.abs(x) - np.abs(start)))
        if not (np.abs(here) > l1 * (1 + 1e-13))[x == 0].any():
            break
        signs = np.sign(x)
        gain, _ = lasso.sweep_gram(matrix, l1, x, here, 3, 0.0)
        if gain <= 1e-14 * total or np.array_equal(signs, np.sign(x)):
            break
    return x, max(total, 0.0), is_singular


def _descend_on_support(matrix: Floats, l1: Floats, x: Floats, slope: Floats) -> bool:
    """Move `x` to the minimiser among vectors with its signs, dropping each coefficient that reaches zero first."""
    support = np.flatnonzero((x != 0) | (l1 == 0))
    if not len(support):
        return False
    factor = Cholesky(matrix[support][:, support])
    upper, slope = factor.lower.T, slope[support] + np.sign(x[support]) * l1[support]
    while size := len(support):
        lower = np.asfortranarray(upper[:size, :size].T)
        move = -blas.dtrsv(lower, blas.dtrsv(lower, slope, 1, 0, 1), 1, 0, 1, 1)
        values = x[support]
        crossing = np.flatnonzero((values * (values + move) <= 0) & (values * move < 0) & (l1[support] > 0))
        if not len(crossing):
            x[support] += move
            break
        first = crossing[np.argmin(values[crossing] / -move[crossing])]
        share = values[first] / -move[first]
        x[support] += share * move
        x[support[first]] = 0
        lasso.drop_from_factor(upper, size, int(first))
        support, slope = np.delete(support, first), np.delete(slope, first) * (1 - share)
    return factor.damping > 0
