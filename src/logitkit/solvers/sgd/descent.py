"""Gradient descent from the first epoch to a verdict: when to stop, what to record, and whether it went wrong."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from logitkit.arrays import Floats
from logitkit.objective.problem import Point, Problem
from logitkit.solvers.candidates import sample_size
from logitkit.solvers.newton import Settings, Status, minimise
from logitkit.solvers.selection import Ladder
from logitkit.solvers.sgd.walk import Walk

FAR = 0.01  # of the optimum's objective
_OVERFLOW = 1e100  # past this, a coefficient's square or product may not be finite
_SEPARATED = 1e-7  # of the null model's objective
_PROBE_STEPS = 12


@dataclass
class History:
    """`thetas` starts with the first point, if it is kept at all. Epochs count from 1."""

    costs: list[float] = field(default_factory=list)
    thetas: list[Floats] = field(default_factory=list)
    row_losses: dict[int, Floats] = field(default_factory=dict)

    def extend(self, later: "History") -> None:
        self.row_losses |= {len(self.costs) + epoch: losses for epoch, losses in later.row_losses.items()}
        self.thetas += later.thetas[bool(self.thetas) :]
        self.costs += later.costs


class Verdict(NamedTuple):
    gap: float  # relative to the optimum: infinite if there is none, and NaN if it was not measured
    diverged: bool


class Descent:
    def __init__(self, walk: Walk, keeps_thetas: bool, loss_epochs: Collection[int]) -> None:
        self._walk, self._problem = walk, walk.problem
        self._loss_epochs = sorted(loss_epochs)
        self.history = History(thetas=[walk.theta] if keeps_thetas else [])
        self._start = walk.point()
        self._lowest = math.inf  # of the objective, as far as is known

    def fit(self, n_epochs: int, tol: float) -> Verdict:
        """Run until the objective is within `tol` of its minimum, or for `n_epochs`."""
        walk, point, costs = self._walk, self._start, self.history.costs
        is_anchored = walk.method.schedule == "auto"
        adapts = is_anchored and walk.method.learning_rate is None
        while (done := len(costs)) < n_epochs:
            if is_anchored:
                walk.anchor_at(point)
            # A look at the exact objective costs a pass, so plain descent takes them at widening intervals.
            epochs = 1 if is_anchored else max(done // 8, 1) if tol else max(8 * done, 1)
            before, theta = point, walk.theta
            if not self._run(min(epochs, n_epochs - done)):
                return Verdict(self._gap(walk.point(), tol), True)
            point = walk.point()
            if adapts:
                walk.rate *= self._rate_factor(before, point)
                if not point.value <= before.value:
                    point = before
                    walk.move_to(theta)
                    self.history.thetas[-1:] = [theta] if self.history.thetas else []
                    continue
            if tol and self._is_separated(point.value):
                break
            has_slowed = abs(before.value - point.value) <= tol * point.value
            if tol and has_slowed and (gap := self._gap(point, tol, is_final=False)) <= tol:
                return Verdict(gap, False)
        gap, start = self._gap(point, tol), self._start.value / walk.weight
        # A step too long makes the cost leap about, so that any one epoch may happen to look well.
        lately = max(point.value / walk.weight, float(np.mean(costs[len(costs) // 2 :])))
        went_up = not lately <= 1.05 * start or max(costs) > 10 * start
        return Verdict(gap, gap > FAR and went_up and not adapts)

    def one_epoch(self) -> Verdict:
        """One pass over a part of the data, which can show divergence but not the distance from the optimum."""
        walk = self._walk
        if not self._run(1):
            return Verdict(math.nan, True)
        guessing = walk.weight * math.log(max(self._problem.loss.outputs, 2))
        # One row may be a surprise, but only a wild model loses thirty times what a guess would.
        is_wild = self.history.costs[0] * walk.weight > 30 * guessing
        went_up = not walk.point().value <= 2 * max(self._start.value, guessing)
        return Verdict(
            math.nan, (is_wild or went_up) and walk.rate > walk.safe_rate and bool(walk.method.learning_rate)
        )

    def _run(self, epochs: int) -> bool:
        """Take and record the epochs. After an overflow, go back to the last finite point and return False."""
        walk, history = self._walk, self.history
        end = len(history.costs) + epochs
        while (done := len(history.costs)) < end:
            stop = done + 1 if history.thetas else min([end, *(epoch for epoch in self._loss_epochs if epoch > done)])
            theta = walk.theta
            costs = walk.run(stop - done)
            is_finite = bool(np.isfinite(costs).all() and np.abs(walk.theta).max() < _OVERFLOW)
            if not is_finite:
                walk.move_to(theta)
                costs = np.array([walk.point().value / walk.weight])
            elif stop in self._loss_epochs:
                history.row_losses[stop] = walk.row_losses
            history.costs += costs.tolist()
            if history.thetas:
                history.thetas.append(walk.theta)
            if not is_finite:
                return False
        return True

    def _rate_factor(self, before: Point, after: Point) -> float:
        """Lengthen the step if an epoch ended with much of its slope left, and shorten it if the slope turned."""
        if not after.value <= before.value:
            return 0.5
        move = after.theta - before.theta
        first, last = (
            np.vdot(self._problem.penalty.steepest_slope(at.theta, at.slope), move) for at in (before, after)
        )
        return 1.5 if last < 0.3 * first < 0 else 0.7 if last > 0 else 1.0

    def _is_separated(self, value: float) -> bool:
        return bool(self._problem.penalty.free.any()) and value < _SEPARATED * self._problem.null_value

    def _gap(self, point: Point, tol: float, is_final: bool = True) -> float:
        """Slow progress may mean the optimum or only a badly scaled valley. A few Newton steps tell which."""
        if point.value <= self._lowest * (1 + tol) or (is_final and point.value <= self._lowest * (1 + FAR)):
            self._lowest = min(self._lowest, _lowest_value(self._problem, point, min(tol or FAR, FAR) / 10))
        if self._is_separated(self._lowest) or not self._lowest > 0:
            return math.inf
        return max(point.value / self._lowest - 1, 0.0) if math.isfinite(point.value) else math.inf


def _lowest_value(problem: Problem, point: Point, tol: float) -> float:
    """The minimum from below, once that is proven; otherwise the lowest objective reached. No coefficient is kept."""
    if not point.value <= problem.null_value:
        point = problem.at(problem.null_theta)
    size = sample_size(problem)
    sample = problem.rows.sample(size) if size else None
    ladder = Ladder(problem, sample if sample and sample.rows.class_weights.all() else None)
    result = minimise(problem, point, ladder, Settings(tol, _PROBE_STEPS), bool(problem.penalty.free.any()))
    return result.value / (1 + result.gap) if result.status is Status.CONVERGED else result.value
