"""A quadratic plus an L1 penalty, minimised exactly however badly it is conditioned.

Coordinate descent finds roughly which coefficients are in use. A Cholesky factor on those then finishes the job that
coordinate descent would crawl through.
"""

import numpy as np

from logitkit.arrays import Bools, Floats
from logitkit.kernels import active_set, lasso
from logitkit.kernels.local_model import LEAST_PIVOT
from logitkit.objective.penalties import Lasso
from logitkit.objective.problem import Problem
from logitkit.solvers.steps.cholesky import Cholesky, hidden_gain
from logitkit.solvers.steps.gram import GramStep, LocalMinimum

_MOST_ROUNDS = 200
_UPDATES_PER_FACTOR = 1 / 16  # for each coefficient: this many updates cost as much as a new factor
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
    factor = _SupportFactor(matrix)
    for _ in range(_MOST_ROUNDS):
        hidden = factor.descend(x, here + np.sign(x) * l1, _edges(x, l1, limits))
        here = slope + matrix @ (x - start)
        total = -float(0.5 * (slope + here) @ (x - start) + l1 @ (np.abs(x) - np.abs(start)))
        if limits is None and not (np.abs(here) > l1 * (1 + 1e-13))[x == 0].any():
            break
        edges = _edges(x, l1, limits)
        gain, _ = lasso.sweep_gram(matrix, l1, limits, x, here, 3, 0.0)
        if gain <= 1e-14 * total or np.array_equal(edges, _edges(x, l1, limits)):
            break
    return LocalMinimum(x, max(total, 0.0), hidden)


def _edges(x: Floats, l1: Floats, limits: Floats | None) -> Floats:
    """How low and how high each coefficient can go before it meets a kink or a limit. Both are x if it is at one."""
    has_kink = l1 > 0
    edges = np.array([np.where(has_kink & (x >= 0), 0, -np.inf), np.where(has_kink & (x <= 0), 0, np.inf)])
    if limits is None:
        return edges
    is_at_limit = (x <= limits[0]) | (x >= limits[1])
    return np.where(is_at_limit, x, np.clip(edges, limits[0], limits[1]))


class _SupportFactor:
    """The Cholesky factor on the coefficients in use, which is updated while few of them change."""

    def __init__(self, matrix: Floats) -> None:
        self._matrix = matrix
        self._upper = np.empty(matrix.shape)
        self._support = np.empty(len(matrix), np.intp)
        self._size = 0
        self._damping = 0.0
        self._room = np.empty(len(matrix))

    def descend(self, x: Floats, slope: Floats, edges: Floats) -> float | None:
        """Move `x` to the minimiser within its `edges`. Returns the gain that a singular matrix may hide."""
        is_free = edges[0] < edges[1]
        if not is_free.any():
            return None
        if not self._update(is_free):
            self._factor_anew(is_free)
        self._size = active_set.move_to_minimum(self._upper, self._support, self._size, slope, edges, x, self._room)
        return hidden_gain(self._damping, self._room[: self._size]) if self._damping else None

    def _update(self, is_free: Bools) -> bool:
        support = self._support[: self._size]
        leaving = np.flatnonzero(~is_free[support])
        is_entering = is_free.copy()
        is_entering[support] = False
        entering = np.flatnonzero(is_entering)
        if len(leaving) + len(entering) > _UPDATES_PER_FACTOR * self._size:
            return False
        for place in leaving[::-1]:
            active_set.drop(self._upper, self._support, self._size, place)
            self._size -= 1
        for new in entering.tolist():
            pivot = active_set.append(
                self._upper, self._support, self._size, self._matrix, new, self._damping, self._room
            )
            if not pivot >= (self._damping / 2 or LEAST_PIVOT):
                return False
            self._size += 1
        return True

    def _factor_anew(self, is_free: Bools) -> None:
        support = np.flatnonzero(is_free)
        factor = Cholesky(self._matrix.take(support, axis=0).take(support, axis=1))
        self._size = size = len(support)
        self._support[:size] = support
        self._upper[:size, :size] = factor.lower.T
        self._damping = factor.damping
