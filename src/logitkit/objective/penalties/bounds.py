"""Limits on the coefficients, beside an L1 penalty that may be zero."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from logitkit.arrays import Bools, Floats, Ints
from logitkit.objective.penalties.base import Face, Penalty
from logitkit.objective.penalties.lasso import Lasso, Orthant
from logitkit.objective.penalties.quadratic import Quadratic

_ROUNDING = 8 * np.finfo(np.float64).eps


class BoundedOrthant(Orthant):
    """`room` is how far down and how far up each coefficient may move."""

    def __init__(self, theta: Floats, steepest: Floats, l1: Floats, movable: Bools, room: Floats) -> None:
        super().__init__(theta, steepest, l1, movable)
        self._room = room

    def stop_at_edges(self, direction: Floats) -> Floats:
        return np.asarray(np.clip(super().stop_at_edges(direction), *self._room))


class BoundedLasso(Lasso):
    """`bounds` is (2, columns + 1): the lowest values, then the highest. They hold at any strength."""

    def __init__(self, quadratic: Quadratic, l1: Floats, bounds: Floats) -> None:
        super().__init__(quadratic, l1)
        self._bounds = bounds
        self._lower, self._upper = bounds

    def times(self, alpha: float) -> Penalty:
        return BoundedLasso(self.quadratic.times(alpha), alpha * self.l1, self._bounds)

    def take_coefficients(self, kept: Ints) -> Lasso:
        return BoundedLasso(self.quadratic.take(kept), self.l1[kept], self.limits(kept))

    def limits(self, kept: slice | Ints) -> Floats:
        return np.ascontiguousarray(self._bounds[:, kept])

    def feasible(self, theta: Floats) -> Floats:
        return np.asarray(np.clip(theta, self._lower, self._upper))

    def moved(self, theta: Floats, direction: Floats) -> Floats:
        moved = theta + direction
        rounding = _ROUNDING * (np.abs(theta) + np.abs(direction))
        moved = np.where(moved - self._lower <= rounding, self._lower, moved)
        return np.where(self._upper - moved <= rounding, self._upper, moved)

    def prox(self, target: Floats, curvature: Floats) -> Floats:
        return self.feasible(super().prox(target, curvature))

    def in_use(self, theta: Floats) -> Bools:
        return np.asarray(super().in_use(theta) & (theta != self._lower) & (theta != self._upper))

    def face(self, theta: Floats, slope: Floats) -> Face:
        steepest = self._steepest(theta, slope)
        room = self._bounds[:, None] - theta
        is_blocked = np.where(steepest > 0, room[0], room[1]) == 0
        steepest[is_blocked] = 0
        return BoundedOrthant(theta, steepest, self.l1, self.in_use(theta) | (steepest != 0), room)

    def leaving_rates(self, theta: Floats, slope: Floats) -> Floats:
        at_lower, at_upper = theta <= self._lower, theta >= self._upper
        down = np.where(at_lower, -np.inf, slope + np.where(theta > 0, self.l1, -self.l1))
        up = np.where(at_upper, -np.inf, -slope + np.where(theta < 0, self.l1, -self.l1))
        return np.where(at_lower | at_upper, np.maximum(down, up), super().leaving_rates(theta, slope))

    def pull(self, slope: Floats) -> Floats:
        may_follow = np.where(slope > 0, self._lower[:-1] < 0, self._upper[:-1] > 0)
        return super().pull(slope * may_follow)

    def _gap_by_shrinking(self, theta: Floats, slope: Floats, smooth_value: float) -> float:
        """The conjugate is finite unless a pull over one leads to a side with no limit.

        Shrinking every pull to one may still be the better choice, where a limit is far away.
        """
        is_open = np.isinf(np.where(slope > 0, self._lower, self._upper))
        pulls = np.divide(np.abs(slope), self.l1, out=np.where(slope == 0, 0, math.inf), where=self.l1 > 0)[:, :-1]
        steepest = (float(pulls.max(initial=1, where=is_open[:, :-1])), float(pulls.max(initial=1)))
        return min(self._gap_at(theta, slope / pull) + (1 - 1 / pull) * smooth_value for pull in steepest)

    def _gap_at(self, theta: Floats, slope: Floats) -> float:
        """How far l1 * |w| + slope * w can fall. It is least at a limit, or at the kink."""
        ahead = np.where(slope > 0, self._lower, self._upper)
        best = self.feasible(np.where((np.abs(slope) > self.l1) & np.isfinite(ahead), ahead, 0))
        best[:, -1] = theta[:, -1]
        return -float(np.vdot(slope, best - theta)) - self.nonsmooth_change(theta, best - theta)

    @cached_property
    def balanced(self) -> Bools:
        return self._apart_from_matrix((self.l1 == 0) & np.isinf(self._bounds).all(axis=0))

    def best_shift(self, theta: Floats) -> Floats:
        least, most = theta.max(axis=0) - self._upper, theta.min(axis=0) - self._lower
        return np.asarray(np.clip(super().best_shift(theta), np.minimum(least, 0), np.maximum(most, 0)))

    @property
    def may_run_away(self) -> bool:
        return super().may_run_away and bool(np.isinf(self._bounds[:, :-1]).any())

    def free_directions(self, theta: Floats) -> Any:
        """A column with one limit counts if it has set off the other way. A softmax can always shift away from one."""
        open_below, open_above = np.isinf(self._bounds)
        if len(theta) > 1:
            is_open = open_below | open_above
        else:
            heading = theta[0] - self.feasible(np.zeros_like(theta[0]))
            is_open = (open_below | (heading > 0)) & (open_above | (heading < 0))
        return self._null_space_within(is_open[:-1] & ~self.sparse)
