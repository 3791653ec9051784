"""The L1 penalty, with a strength for each column."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from logitkit.arrays import Bools, Floats, Ints
from logitkit.kernels.lasso import best_shifts
from logitkit.objective.penalties.base import Face, Penalty
from logitkit.objective.penalties.quadratic import Quadratic, reciprocal

_WORTH_SKIPPING_ZEROS = 4000  # coefficients
_FLAT_SHIFT = 1e-6  # of l1: between the two middle classes of an even number, a shift's slope is only rounding


class SparsePenalty(Penalty):
    """A quadratic plus a norm of l1 * theta. What holds for any norm is here."""

    is_smooth = False

    def __init__(self, quadratic: Quadratic, l1: Floats) -> None:
        super().__init__(quadratic)
        self.l1 = l1

    @cached_property
    def sparse(self) -> Bools:
        return np.asarray(self.l1[:-1] > 0)

    @cached_property
    def _inverse_l1(self) -> Floats:
        return reciprocal(self.l1[:-1])

    @cached_property
    def is_all_sparse(self) -> bool:
        return int(np.count_nonzero(self.l1)) == len(self.l1) - 1

    @property
    def may_run_away(self) -> bool:
        return not (self.is_all_sparse or self.quadratic.is_definite) and (
            not self.quadratic.is_diagonal or bool(self.free.any())
        )

    def free_directions(self, theta: Floats) -> Any:
        return self._null_space_within(~self.sparse)

    def duality_gap(self, theta: Floats, gradient: Floats, slope: Floats, smooth_value: float) -> float:
        gap = self._gap_by_curvature(theta, gradient, slope) if self.quadratic.is_definite else math.inf
        return max(min(gap, self._gap_by_shrinking(theta, slope, smooth_value)), 0.0)

    def _gap_by_curvature(self, theta: Floats, gradient: Floats, slope: Floats) -> float:
        return self.quadratic.conjugate(self.face(theta, slope).steepest[:, :-1])

    def _gap_by_shrinking(self, theta: Floats, slope: Floats, smooth_value: float) -> float:
        """A norm's conjugate is zero where no column's pull exceeds one, and infinite elsewhere.

        So the dual point is shrunk by a factor s until that holds. The smooth part's own gap is convex in s, at most
        its value at s = 0 and zero at s = 1, so it is at most (1 - s) times its value.
        """
        if not self.is_all_sparse:
            return math.inf
        shrink = 1 / max(1.0, float(self.pull(slope[:, :-1]).max()))
        return self.nonsmooth_value(theta) + shrink * float(np.vdot(theta, slope)) + (1 - shrink) * smooth_value


class Orthant(Face):
    """Each coefficient keeps its sign, and a zero leaves only on the side that descends."""

    movable: Bools

    def __init__(self, theta: Floats, steepest: Floats, l1: Floats, movable: Bools) -> None:
        super().__init__(steepest)
        self._theta = theta
        self._l1 = l1
        self.movable = movable

    def block_false_shifts(self) -> None:
        """Only the penalty resists such a shift, so a Newton step would be nearly all shift, and be cut at the edge.

        One of the zeros that it would push the wrong way rests instead. The other classes can still move against it.
        """
        shift_slopes = self.steepest.sum(axis=0)
        is_pushed_back = (self._theta == 0) & (self._l1 > 0) & (self.steepest * shift_slopes < 0)
        would_shift = self.movable.all(axis=0) & (np.abs(shift_slopes) > _FLAT_SHIFT * self._l1)
        columns = np.flatnonzero(would_shift & is_pushed_back.any(axis=0))
        classes = np.where(is_pushed_back, np.abs(self.steepest), np.inf)[:, columns].argmin(axis=0)
        self.movable[classes, columns] = False
        self.steepest[classes, columns] = 0

    def stop_at_edges(self, direction: Floats) -> Floats:
        sides = np.where(self._theta == 0, -self.steepest, self._theta)
        crosses = ((self._theta + direction) * sides <= 0) & (self._l1 > 0)
        return np.where(crosses, -self._theta, direction)


class Lasso(SparsePenalty):
    """sum(l1 * |theta|). It treats each coefficient on its own, so coordinate descent can solve it."""

    def times(self, alpha: float) -> Penalty:
        quadratic = self.quadratic.times(alpha)
        return Lasso(quadratic, alpha * self.l1) if alpha else Penalty(quadratic)

    def take_columns(self, columns: Ints) -> Penalty:
        return self.take_coefficients(np.append(columns, -1))

    def take_coefficients(self, kept: Ints) -> "Lasso":
        """For coefficients in these columns, as one line. A column may be listed again if the quadratic is diagonal."""
        return Lasso(self.quadratic.take(kept), self.l1[kept])

    def limits(self, kept: slice | Ints) -> Floats | None:
        """The lowest and the highest value of these coefficients, (2, coefficients), if any has one."""
        return None

    def nonsmooth_value(self, theta: Floats) -> float:
        return float((np.abs(theta) @ self.l1).sum())

    def nonsmooth_change(self, theta: Floats, direction: Floats) -> float:
        l1 = self.l1
        if theta.size > _WORTH_SKIPPING_ZEROS:
            places = np.flatnonzero(direction != 0)
            theta, direction, l1 = theta.take(places), direction.take(places), l1[places % len(l1)]
        moved = theta + direction
        changes = np.where(moved * theta > 0, np.sign(theta) * direction, np.abs(moved) - np.abs(theta))
        return float((changes @ l1).sum())

    def prox(self, target: Floats, curvature: Floats) -> Floats:
        """The minimiser of curvature / 2 * w^2 - target * w + l1 * |w|."""
        return np.asarray((target - np.clip(target, -self.l1, self.l1)) * reciprocal(curvature))

    def _steepest(self, theta: Floats, slope: Floats) -> Floats:
        at_zero = slope - np.minimum(np.maximum(slope, -self.l1), self.l1)
        return np.where(theta == 0, at_zero, slope + np.copysign(self.l1, theta))

    def in_use(self, theta: Floats) -> Bools:
        """The coefficients that are at no kink and no limit."""
        return np.asarray((theta != 0) | (self.l1 == 0))

    def face(self, theta: Floats, slope: Floats) -> Face:
        steepest = self._steepest(theta, slope)
        return Orthant(theta, steepest, self.l1, movable=self.in_use(theta) | (steepest != 0))

    def leaving_rates(self, theta: Floats, slope: Floats) -> Floats:
        """How fast the objective falls as each coefficient leaves its kink or limit. Infinity if it is at neither."""
        return np.where(self.in_use(theta), np.inf, np.abs(slope) - self.l1)

    def pull(self, slope: Floats) -> Floats:
        sizes = np.abs(slope[..., 0, :]) if slope.shape[-2] == 1 else np.abs(slope).max(axis=-2)
        sizes *= self._inverse_l1
        return np.asarray(sizes)

    def _gap_by_curvature(self, theta: Floats, gradient: Floats, slope: Floats) -> float:
        if not self.quadratic.is_diagonal:
            return super()._gap_by_curvature(theta, gradient, slope)
        # The conjugate is reached at the prox, so the gap is what a move there would gain if the loss were linear.
        l2 = self.quadratic.diagonal
        change = self.prox(-gradient, l2) - theta
        change[:, -1] = 0
        return -float(np.vdot(slope + l2 / 2 * change, change)) - self.nonsmooth_change(theta, change)

    @cached_property
    def balanced(self) -> Bools:
        return self._apart_from_matrix(self.l1 == 0)

    def _apart_from_matrix(self, columns: Bools) -> Bools:
        """A penalty matrix may tie a column's shift to those of the columns that are not balanced."""
        return columns if self.quadratic.is_diagonal else columns & (self.quadratic.diagonal == 0)

    def best_shift(self, theta: Floats) -> Floats:
        shift = np.empty(theta.shape[1])
        best_shifts(np.ascontiguousarray(theta), self.l1, self.quadratic.diagonal, shift)
        return shift * self._apart_from_matrix(shift != 0)
