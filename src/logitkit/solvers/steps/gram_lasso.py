"""A quadratic plus an L1 penalty, minimised exactly however badly it is conditioned.

Coordinate descent finds roughly which coefficients are in use. A Cholesky factor on those then finishes the job that
coordinate descent would crawl through.
"""

import numpy as np
from scipy.linalg import blas

from logitkit.arrays import Floats
from logitkit.kernels import lasso
from logitkit.solvers.steps.cholesky import Cholesky

_MOST_ROUNDS = 200


def minimise_lasso(
    matrix: Floats, l1: Floats, start: Floats, slope: Floats, exact_below: float
) -> tuple[Floats, float, float | None]:
    """The minimiser, its gain over `start`, and if the matrix was singular on its support, the gain that may hide.

    A gain above `exact_below` may be a few digits short, which is all that a Newton step needs.
    """
    x, here = start.copy(), slope.copy()
    total, _ = lasso.sweep_gram(matrix, l1, x, here, 6, 1e-6)
    if total > exact_below:
        more, settled = lasso.sweep_gram(matrix, l1, x, here, 10 + len(x) // 8, 1e-6)  # about the cost of one factor
        if settled:
            return x, total + more, None
    for _ in range(_MOST_ROUNDS):
        hidden = _descend_on_support(matrix, l1, x, here)
        here = slope + matrix @ (x - start)
        total = -float(0.5 * (slope + here) @ (x - start) + l1 @ (np.abs(x) - np.abs(start)))
        if not (np.abs(here) > l1 * (1 + 1e-13))[x == 0].any():
            break
        signs = np.sign(x)
        gain, _ = lasso.sweep_gram(matrix, l1, x, here, 3, 0.0)
        if gain <= 1e-14 * total or np.array_equal(signs, np.sign(x)):
            break
    return x, max(total, 0.0), hidden


def _descend_on_support(matrix: Floats, l1: Floats, x: Floats, slope: Floats) -> float | None:
    """Move `x` to the minimiser among vectors with its signs, dropping each coefficient that reaches zero first."""
    support = np.flatnonzero((x != 0) | (l1 == 0))
    if not len(support):
        return None
    factor = Cholesky(matrix.take(support, axis=0).take(support, axis=1))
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
    return factor.hidden_gain(move) if factor.damping else None
