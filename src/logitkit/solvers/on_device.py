"""Whitened L-BFGS for a ridge, with every large array on the device that holds the rows.

With 1,000 classes of 1,024 columns, the coefficients, the gradient and the curvature pairs are 8 MB each, and the host
would spend longer on them than a GPU does on a pass. Here a pass goes straight on to the next direction, and the host
waits once, for four numbers. It ends on the same duality gap as any other fit. Where it cannot, the ordinary loop goes
on from its last point.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from array_api_compat import array_namespace

from logitkit.data.device_rows import DeviceRows
from logitkit.data.tiled import on_host
from logitkit.objective.penalties.quadratic import reciprocal
from logitkit.objective.problem import Point, Problem
from logitkit.solvers.hints import Hints
from logitkit.solvers.line_search import backtrack
from logitkit.solvers.newton import Minimum, relative_gap
from logitkit.solvers.steps.quasi_newton import FEWEST_PAIRS
from logitkit.solvers.steps.whitening import MOVES_TO_REBUILD, STALENESS, WHITENED, Whitening, is_for_device
from logitkit.solvers.termination import PATIENCE, Float32Limit, Settings, Status


class _Pair(NamedTuple):
    move: Any
    change: Any  # in the slope
    inverse_curvature: Any  # of their product, or zero if rounding has left that none. To read it would be to wait.


class _Iterate(NamedTuple):
    theta: Any
    sums: Any  # the gradient, and the loss
    slope: Any
    pairs: list[_Pair]  # the last is of the move that led here
    direction: Any
    is_rough: bool
    value: float
    gain: float  # that `direction` promises
    likely_gap: float  # the duality gap, if the intercepts were at their best
    arrival_slope: float  # along the direction that led here


def suits_device(problem: Problem) -> bool:
    return is_for_device(problem) and problem.penalty.is_ridge and Whitening.can_solve(problem)


def minimise_on_device(problem: Problem, point: Point, settings: Settings, hints: Hints | None) -> Minimum:
    """It leaves at least half of `max_iter` to the ordinary loop."""
    descent = _DeviceDescent(problem, point, hints or Hints())
    float32_limit = Float32Limit()
    iterations = 0
    while True:
        here = descent.here
        goal = settings.goal(here.value)
        gap = descent.gap_if_within(goal) if settings.needs_proof else here.gain
        is_spent = not here.gain > PATIENCE * goal and not here.is_rough
        if gap <= goal or is_spent or 2 * iterations >= settings.max_iter:
            break
        if here.is_rough and float32_limit.is_reached(iterations, here.value, here.gain, here.likely_gap, goal):
            descent.is_rough = False
        if descent.move():
            settings.report(iterations, here.value, here.gain, WHITENED)
            iterations += 1
        elif here.is_rough:
            descent.go_on_in_float64()
        else:
            break
    if gap <= goal:
        settings.report(iterations, here.value, here.gain, WHITENED)
    status = Status.CONVERGED if gap <= goal else Status.STALLED
    return Minimum(on_host(here.theta), here.value, status, relative_gap(gap, here.value), iterations, WHITENED, False)


class _DeviceDescent:
    def __init__(self, problem: Problem, point: Point, hints: Hints) -> None:
        assert isinstance(problem.rows, DeviceRows)
        self._problem = problem
        self._rows = rows = problem.rows
        self._hints = hints
        self._l2 = rows.upload(problem.penalty.quadratic.diagonal)
        self._inverse_l2 = rows.upload(reciprocal(problem.penalty.quadratic.diagonal))
        self._xp = array_namespace(self._l2)
        self.is_rough = point.is_rough  # what the next passes are to be
        self._whiten(point.theta, point.value)
        sums = np.pad(point.gradient, ((0, 0), (0, 1)))
        sums[0, -1] = point.loss
        self.here = self._iterate(rows.upload(point.theta), rows.upload(sums), point.is_rough, [])

    def _whiten(self, theta: Any, value: float) -> None:
        self._whitening = Whitening(self._problem, on_host(theta), self._hints.covariance)
        self._hints.covariance = self._whitening.covariance
        self._value_when_whitened = value
        self._moves_since_whitened = 0

    def move(self) -> bool:
        """False if rounding leaves no better point to find."""
        here = self.here
        found = backtrack(
            here.value,
            -2 * here.gain,
            here.is_rough,
            trial_at=lambda length: self._at(here.theta + length * here.direction, here.pairs, before=here),
            mean_slope=lambda trial, _: 0.5 * trial.arrival_slope - here.gain,
        )
        if found is None:
            return False
        self.here = here = found[0]
        self._moves_since_whitened += 1
        if self._value_when_whitened > STALENESS * here.value and self._moves_since_whitened >= MOVES_TO_REBUILD:
            self._whiten(here.theta, here.value)
            # The curvature has changed too much for the older pairs to hold.
            self.here = self._iterate(here.theta, here.sums, here.is_rough, here.pairs[-1:])
        return True

    def go_on_in_float64(self) -> None:
        self.is_rough = False
        self.here = self._at(self.here.theta, self.here.pairs)

    def gap_if_within(self, goal: float) -> float:
        """The duality gap, for which the vectors come to the host. Infinity while that would be of no use."""
        if self.here.is_rough or max(self.here.gain, self.here.likely_gap) > goal:
            return math.inf
        sums = on_host(self.here.sums)
        point = self._problem.point(on_host(self.here.theta), float(sums[0, -1]), sums[:, :-1])
        return self._problem.duality_gap(point, self._whitening.centring)

    def _at(self, theta: Any, pairs: list[_Pair], before: _Iterate | None = None) -> _Iterate:
        sums = self._rows.loss_and_gradient_on_device(self._problem.loss, theta, self.is_rough)
        if not self._problem.fit_intercept:
            sums = self._xp.concat([sums[:, :-2], self._xp.zeros_like(sums[:, :1]), sums[:, -1:]], axis=1)
        return self._iterate(theta, sums, self.is_rough, pairs, before)

    def _iterate(
        self, theta: Any, sums: Any, is_rough: bool, pairs: list[_Pair], before: _Iterate | None = None
    ) -> _Iterate:
        """Nearly every trial is accepted, so its own direction is worked out before its value is known."""
        xp = self._xp
        pushback = self._l2 * theta
        slope = sums[:, :-1] + pushback
        if before is not None:
            move, change = theta - before.theta, slope - before.slope
            pairs = [*pairs, _Pair(move, change, self._inverse(xp.sum(move * change), otherwise=0.0))][-FEWEST_PAIRS:]
        direction = self._two_loops(-slope, pairs)
        numbers = [
            sums[0, -1] + 0.5 * xp.sum(pushback * theta),
            -0.5 * xp.sum(slope * direction),
            0.5 * xp.sum(slope * slope * self._inverse_l2),
            xp.sum(slope * (direction if before is None else before.direction)),
        ]
        return _Iterate(theta, sums, slope, pairs, direction, is_rough, *on_host(xp.stack(numbers)).tolist())

    def _two_loops(self, vector: Any, pairs: list[_Pair]) -> Any:
        """As in `QuasiNewtonStep`, whose kernels cannot reach the device."""
        xp = self._xp
        shares = []
        for pair in reversed(pairs):
            shares.append(xp.sum(pair.move * vector) * pair.inverse_curvature)
            vector -= shares[-1] * pair.change
        vector = self._whitening.solve(vector)
        if pairs:
            size = xp.sum(pairs[-1].change * self._whitening.solve(pairs[-1].change))
            vector *= self._inverse(size * pairs[-1].inverse_curvature, otherwise=1.0)
        for pair, share in zip(pairs, reversed(shares), strict=True):
            vector += (share - xp.sum(pair.change * vector) * pair.inverse_curvature) * pair.move
        return vector

    def _inverse(self, value: Any, otherwise: float) -> Any:
        return self._xp.where(value > 0, 1 / value, self._xp.full_like(value, otherwise))
