"""A quadratic plus an L1 penalty, minimised exactly however badly it is conditioned.

Coordinate descent finds roughly which coefficients are in use. A Cholesky factor on those then finishes the job that
coordinate descent would crawl through.
"""

import numpy as np
from scipy.linalg import blas

from logitkit.arrays import Floats
from logitkit.kernels import lasso
from logitkit.objective.penalties import Lasso
from logitkit.objective.problem import Problem
from logitkit.solvers.steps.cholesky import Cholesky
from logitkit.solvers.steps.gram import GramStep, LocalMinimum

_MOST_ROUNDS = 200
_SETTLED = 1e-6  # of the gain so far, for one sweep


class GramLassoStep(GramStep):
    _penalty: Lasso

    @staticmethod
    def can_solve(problem: Problem) -> bool:
        return isinstance(problem.penalty, Lasso)

    def _minimise(
        self, matrix: Floats, start: Floats, slope: Floats, units: Floats, exact_below: float
    ) -> LocalMinimum:
        kept = self._hessian.kept
        l1 = np.tile(self._penalty.l1[kept], self._outputs) * units
        limits = self._penalty.limits(kept)
        if limits is not None:
            limits = np.tile(limits, self._outputs) / units
        return minimise_lasso(matrix, l1, limits, start, slope, exact_below)


def minimise_lasso(
    matrix: Floats, l1: Floats, limits: Floats | None, start: Floats, slope: Floats, exact_below: float
) -> LocalMinimum:
    """`limits` has each coefficient's lowest and highest value, if any has one."""
    x, here = start.copy(), slope.copy()
    total, _ = lasso.sweep_gram(matrix, l1, limits, x, here, 6, _SETTLED)
    if total > exact_below:
        sweeps_per_factor = 10 + len(x) // 8
        more, settled = lasso.sweep_gram(matrix, l1, limits, x, here, sweeps_per_factor, _SETTLED)
        if settled:
            return LocalMinimum(x, total + more)
    for _ in range(_MOST_ROUNDS):
        hidden_gain = _descend_on_support(matrix, l1, x, here, _edges(x, l1, limits))
        here = slope + matrix @ (x - start)
        total = -float(0.5 * (slope + here) @ (x - start) + l1 @ (np.abs(x) - np.abs(start)))
        if limits is None and not (np.abs(here) > l1 * (1 + 1e-13))[x == 0].any():
            break
        edges = _edges(x, l1, limits)
        gain, _ = lasso.sweep_gram(matrix, l1, limits, x, here, 3, 0.0)
        if gain <= 1e-14 * total or np.array_equal(edges, _edges(x, l1, limits)):
            break
    return LocalMinimum(x, max(total, 0.0), hidden_gain)


def _edges(x: Floats, l1: Floats, limits: Floats | None) -> Floats:
    """How low and how high each coefficient can go before it meets a kink or a limit. Both are x if it is at one."""
    has_kink = l1 > 0
    edges = np.array([np.where(has_kink & (x >= 0), 0, -np.inf), np.where(has_kink & (x <= 0), 0, np.inf)])
    if limits is None:
        return edges
    is_at_limit = (x <= limits[0]) | (x >= limits[1])
    return np.where(is_at_limit, x, np.clip(edges, limits[0], limits[1]))


def _descend_on_support(matrix: Floats, l1: Floats, x: Floats, slope: Floats, edges: Floats) -> float | None:
    """Move `x` to the minimiser within its `edges`, fixing each coefficient that reaches one on the way.

    Returns the gain that may be hidden, if the matrix is singular there.
    """
    support = np.flatnonzero(edges[0] < edges[1])
    if not len(support):
        return None
    factor = Cholesky(matrix.take(support, axis=0).take(support, axis=1))
    upper = factor.lower.T
    slope = slope[support] + np.sign(x[support]) * l1[support]
    while size := len(support):
        lower = np.asfortranarray(upper[:size, :size].T)
        move = -blas.dtrsv(lower, blas.dtrsv(lower, slope, 1, 0, 1), 1, 0, 1, 1)
        ahead = np.where(move < 0, edges[0, support], edges[1, support])
        shares = np.divide(ahead - x[support], move, out=np.full(size, np.inf), where=move != 0)
        first = int(shares.argmin())
        if not shares[first] <= 1:
            x[support] += move
            break
        x[support] += shares[first] * move
        x[support[first]] = ahead[first]
        lasso.drop_from_factor(upper, size, first)
        support = np.delete(support, first)
        slope = np.delete(slope, first) * (1 - shares[first])
    return factor.hidden_gain(move) if factor.damping else None
