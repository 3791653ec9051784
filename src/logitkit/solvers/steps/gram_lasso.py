"""A quadratic plus an L1 penalty, minimised exactly however badly it is conditioned.

Coordinate descent finds roughly which coefficients are in use. A Cholesky factor on those then finishes the job that
coordinate descent would crawl through.
"""

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.kernels import active_set, lasso
from logitkit.objective.penalties import Lasso
from logitkit.objective.problem import Problem
from logitkit.solvers.steps.cholesky import Cholesky, hidden_gain
from logitkit.solvers.steps.gram import GramStep, LocalMinimum

_UPDATES_PER_FACTOR = 1 / 16  # for each coefficient: this many updates cost as much as a new factor
_MOST_SWEEPS = 60  # a large matrix leaves the cache, which slows a sweep far more than a factor
_SMALL = 80  # coefficients: on fewer, to add each in turn is quicker than a call to LAPACK


class GramLassoStep(GramStep):
    _penalty: Lasso

    @staticmethod
    def can_solve(problem: Problem) -> bool:
        return isinstance(problem.penalty, Lasso)

    def _minimise(
        self, matrix: Floats, start: Floats, slope: Floats, units: Floats, exact_below: float
    ) -> LocalMinimum:
        columns = self._hessian.columns
        l1 = self._penalty.l1[columns] * units
        limits = self._penalty.limits(columns)
        if limits is not None:
            limits = limits / units
        return minimise_lasso(matrix, l1, limits, start, slope, exact_below)


def minimise_lasso(
    matrix: Floats, l1: Floats, limits: Floats | None, start: Floats, slope: Floats, exact_below: float
) -> LocalMinimum:
    """`limits` has each coefficient's lowest and highest value, if any has one."""
    x, here = start.copy(), slope.copy()
    total, _ = lasso.sweep_gram(matrix, l1, limits, x, here, active_set.FIRST_SWEEPS, active_set.SETTLED)
    if total > exact_below:
        sweeps_per_factor = min(10 + len(x) // 8, _MOST_SWEEPS)
        more, settled = lasso.sweep_gram(matrix, l1, limits, x, here, sweeps_per_factor, active_set.SETTLED)
        if settled:
            return LocalMinimum(x, total + more)
    return _minimise_by_support(matrix, limits, np.array([start, slope, l1]), x, here)


def _minimise_by_support(matrix: Floats, limits: Floats | None, terms: Floats, x: Floats, here: Floats) -> LocalMinimum:
    """The Cholesky factor on the coefficients in use is updated while few of them change."""
    upper, support = np.empty(matrix.shape), np.empty(len(x), np.intp)
    size = 0
    damping = 0.0
    edges, room = np.zeros((2, 2, len(x)))
    active_set.set_edges(x, terms[2], limits, edges)
    for _ in range(active_set.MOST_ROUNDS):
        most_updates = np.inf if len(x) < _SMALL else _UPDATES_PER_FACTOR * size
        size = active_set.follow(upper, support, size, matrix, damping, edges, most_updates, room)
        if size < 0:
            size, damping = _factor_anew(matrix, np.flatnonzero(edges[0] < edges[1]), upper, support)
        size, gain, is_minimum = active_set.solve_on_support(
            upper, support, size, matrix, limits, terms, edges, x, here, room
        )
        if is_minimum:
            break
    return LocalMinimum(x, max(gain, 0.0), hidden_gain(damping, room[0, :size]) if damping else None)


def _factor_anew(matrix: Floats, movable: Ints, upper: Floats, support: Ints) -> tuple[int, float]:
    """Returns its size, and the damping that it needed."""
    size = len(movable)
    if not size:
        return 0, 0.0
    factor = Cholesky(matrix.take(movable, axis=0).take(movable, axis=1))
    support[:size] = movable
    upper[:size, :size] = factor.lower.T
    return size, factor.damping
