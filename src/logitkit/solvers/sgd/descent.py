"""Gradient descent from the first epoch to the last: when to stop, what to record, and whether it went wrong."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from logitkit.arrays import Floats
from logitkit.objective.problem import Point, Problem
from logitkit.solvers.newton import Minimum
from logitkit.solvers.sgd.epochs import EpochRunner
from logitkit.solvers.solve import Solution, descend, solve
from logitkit.solvers.termination import Settings, Status, is_separated

FAR = 0.01  # of the optimum's objective
_OVERFLOW = 1e100  # past this, a coefficient's square or product may not be finite
_PROBE_STEPS = 12
_STEPS_TO_SHOW_SEPARATION = 100


@dataclass
class DescentHistory:
    """`thetas` starts with the first point, if it is kept at all. Epochs count from 1."""

    costs: list[float] = field(default_factory=list)
    thetas: list[Floats] = field(default_factory=list)
    row_losses: dict[int, Floats] = field(default_factory=dict)

    def extend(self, later: "DescentHistory") -> None:
        self.row_losses |= {len(self.costs) + epoch: losses for epoch, losses in later.row_losses.items()}
        self.thetas += later.thetas[bool(self.thetas) :]
        self.costs += later.costs


class DescentOutcome(NamedTuple):
    gap: float  # relative to the optimum: infinite if there is none, and NaN if it was not measured
    diverged: bool


class GradientDescent:
    def __init__(self, runner: EpochRunner, keeps_thetas: bool, loss_epochs: Collection[int]) -> None:
        self._runner = runner
        self._problem = runner.problem
        self._loss_epochs = sorted(loss_epochs)
        self.history = DescentHistory(thetas=[runner.theta] if keeps_thetas else [])
        self._start = runner.point()
        self._lowest = math.inf  # of the objective, as far as is known

    def fit(self, n_epochs: int, tol: float) -> DescentOutcome:
        """Run until the objective is within `tol` of its minimum, or for `n_epochs`."""
        runner = self._runner
        point = self._start
        costs = self.history.costs
        is_anchored = runner.method.schedule == "auto"
        adapts = is_anchored and runner.method.learning_rate is None
        while (done := len(costs)) < n_epochs:
            if is_anchored:
                runner.anchor_at(point)
            epochs = 1 if is_anchored else _epochs_before_next_look(done, tol)
            before, theta = point, runner.theta
            if not self._run(min(epochs, n_epochs - done)):
                return DescentOutcome(self._gap(runner.point(), tol), True)
            point = runner.point()
            if adapts:
                runner.rate *= self._rate_factor(before, point)
                if not point.value <= before.value:
                    point = before
                    runner.move_to(theta)
                    self.history.thetas[-1:] = [theta] if self.history.thetas else []
                    continue
            if tol and self._is_separated(point.value):
                break
            has_slowed = abs(before.value - point.value) <= tol * point.value
            if tol and has_slowed and (gap := self._gap(point, tol, is_final=False)) <= tol:
                return DescentOutcome(gap, False)
        gap, start = self._gap(point, tol), self._start.value / runner.weight
        # A step too long makes the cost leap about, so that any one epoch may happen to look well.
        lately = max(point.value / runner.weight, float(np.mean(costs[len(costs) // 2 :])))
        went_up = not lately <= 1.05 * start or max(costs) > 10 * start
        return DescentOutcome(gap, gap > FAR and went_up and not adapts)

    def one_epoch(self) -> DescentOutcome:
        """One pass over a part of the data, which can show divergence but not the distance from the optimum."""
        runner = self._runner
        if not self._run(1):
            return DescentOutcome(math.nan, True)
        guessing = runner.weight * math.log(max(self._problem.loss.outputs, 2))
        # One row may be a surprise, but only a wild model loses thirty times what a guess would.
        is_wild = self.history.costs[0] * runner.weight > 30 * guessing
        went_up = not runner.point().value <= 2 * max(self._start.value, guessing)
        return DescentOutcome(
            math.nan, (is_wild or went_up) and runner.rate > runner.safe_rate and bool(runner.method.learning_rate)
        )

    def _run(self, epochs: int) -> bool:
        """Take and record the epochs. After an overflow, go back to the last finite point and return False."""
        runner, history = self._runner, self.history
        end = len(history.costs) + epochs
        while (done := len(history.costs)) < end:
            stop = done + 1 if history.thetas else min([end, *(epoch for epoch in self._loss_epochs if epoch > done)])
            theta = runner.theta
            costs = runner.run(stop - done)
            is_finite = bool(np.isfinite(costs).all() and np.abs(runner.theta).max() < _OVERFLOW)
            if not is_finite:
                runner.move_to(theta)
                costs = np.array([runner.point().value / runner.weight])
            elif stop in self._loss_epochs:
                history.row_losses[stop] = runner.row_losses
            history.costs += costs.tolist()
            if history.thetas:
                history.thetas.append(runner.theta)
            if not is_finite:
                return False
        return True

    def _rate_factor(self, before: Point, after: Point) -> float:
        """Lengthen the step if an epoch ended with much of its slope left, and shorten it if the slope turned."""
        if not after.value <= before.value:
            return 0.5
        move = after.theta - before.theta
        first, last = (np.vdot(self._problem.penalty.face(at.theta, at.slope).steepest, move) for at in (before, after))
        return 1.5 if last < 0.3 * first < 0 else 0.7 if last > 0 else 1.0

    def _is_separated(self, value: float) -> bool:
        return self._problem.penalty.may_run_away and is_separated(self._problem, value)

    def _gap(self, point: Point, tol: float, is_final: bool = True) -> float:
        """Slow progress may mean the optimum or only a badly scaled valley. A few Newton steps tell which."""
        if point.value <= self._lowest * (1 + tol) or (is_final and point.value <= self._lowest * (1 + FAR)):
            self._lowest = min(self._lowest, _lowest_value(self._problem, point, min(tol or FAR, FAR) / 10))
        if self._is_separated(self._lowest) or not self._lowest > 0:
            return math.inf
        return max(point.value / self._lowest - 1, 0.0) if math.isfinite(point.value) else math.inf


def _epochs_before_next_look(done: int, tol: float) -> int:
    """A look at the exact objective costs a pass, so plain descent takes them at widening intervals."""
    return max(done // 8 if tol else 8 * done, 1)


def _lowest_value(problem: Problem, point: Point, tol: float) -> float:
    """The minimum from below, once that is proven; otherwise the lowest objective reached. Zero if there is none."""
    may_run_away = problem.penalty.may_run_away
    found: Minimum | Solution = descend(problem, Settings(tol, _PROBE_STEPS), point.theta, may_run_away)
    # A descent that looks nearly finished may only be creeping towards a separation, which is dear to rule out.
    if may_run_away and found.status is not Status.CONVERGED and point.value <= found.value * (1 + FAR):
        found = solve(problem, Settings(tol, _STEPS_TO_SHOW_SEPARATION), found.theta)
        if found.status is Status.RUNAWAY:
            return 0.0
    return found.value / (1 + found.gap) if found.status is Status.CONVERGED else found.value
