"""The elastic net, with a strength for each column."""

from functools import cached_property

import numpy as np

from logitkit.arrays import Bools, Floats, Ints


class Penalty:
    """sum(l1 * |theta| + l2 / 2 * theta^2). The last entry of each is the intercept's, and is zero."""

    def __init__(self, l1: Floats, l2: Floats) -> None:
        self.l1, self.l2 = l1, l2
        self.is_smooth = not l1.any()

    @cached_property
    def free(self) -> Bools:
        """The columns that it does not touch."""
        return np.asarray((self.l1 + self.l2)[:-1] == 0)

    def times(self, alpha: float) -> "Penalty":
        return Penalty(alpha * self.l1, alpha * self.l2)

    def take_columns(self, columns: Ints) -> "Penalty":
        kept = np.append(columns, -1)
        return Penalty(self.l1[kept], self.l2[kept])

    def value(self, theta: Floats) -> float:
        ridge = 0.5 * float(np.vdot(self.l2 * theta, theta))
        return ridge if self.is_smooth else ridge + float((np.abs(theta) @ self.l1).sum())

    def l1_change(self, theta: Floats, direction: Floats) -> float:
        """Summed term by term, so that a tiny change keeps its digits."""
        if self.is_smooth:
            return 0.0
        moved = theta + direction
        return float(
            (np.where(moved * theta > 0, np.sign(theta) * direction, np.abs(moved) - np.abs(theta)) @ self.l1).sum()
        )

    def steepest_slope(self, theta: Floats, slope: Floats) -> Floats:
        """The shortest subgradient of the objective, given the slope of its smooth part: zero at the optimum."""
        if self.is_smooth:
            return slope
        return np.where(theta == 0, slope - np.clip(slope, -self.l1, self.l1), slope + np.copysign(self.l1, theta))

    def best_shift(self, theta: Floats) -> Floats:
        """For each column, what to take from all K classes alike to make the penalty least.

        With i coefficients below it, the shift's slope is zero at mean + (K - 2i) l1 / (K l2). Those K + 1 values fall
        as the K coefficients rise, so the minimiser is the median of them all.
        """
        surplus = np.arange(len(theta), -len(theta) - 1, -2)[:, None] / len(theta) * self.l1
        ridge = self.l2 > 0
        levels = np.where(ridge, theta.mean(axis=0) + surplus / np.where(ridge, self.l2, 1), np.sign(surplus) * 1e300)
        return np.asarray(np.sort(np.concatenate([theta, levels]), axis=0)[len(theta)])

    def duality_gap(self, coef: Floats, gradient: Floats, loss: float) -> float:
        """An upper bound on the distance to the optimum, from the loss's gradient in the columns alone.

        With the residuals as the dual point the loss adds no gap, and each coefficient adds
        penalty(w) + conjugate(-g) + w * g. An L1 penalty's conjugate is finite only for |g| <= l1, so the other
        candidate shrinks the residuals by s until that holds. The loss's gap is convex in s, equals the loss at s = 0
        and is zero at s = 1, so it is at most (1 - s) * loss.
        """
        l1, l2 = self.l1[:-1], self.l2[:-1]
        gap = np.inf
        if self.is_smooth:
            return float(((gradient + l2 * coef) ** 2 / l2).sum() / 2) if l2.all() else gap
        own = l1 * np.abs(coef) + 0.5 * l2 * coef**2
        if l2.all():
            gap = float((own + np.maximum(np.abs(gradient) - l1, 0) ** 2 / (2 * l2) + coef * gradient).sum())
        if l1.all():
            shrink = 1 / max(1.0, float((np.abs(gradient) / l1).max()))
            gap = min(gap, float((own + shrink * coef * gradient).sum()) + (1 - shrink) * loss)
        return max(gap, 0.0)


def elastic_net(alpha: float, l1_ratio: float, factors: Floats, scales: Floats | None = None) -> Penalty:
    """With `scales`, the penalty falls on scales * theta."""
    l1, l2 = np.zeros((2, len(factors) + 1))
    l1[:-1], l2[:-1] = alpha * l1_ratio * factors, alpha * (1 - l1_ratio) * factors
    if scales is not None:
        l1[:-1] *= scales
        l2[:-1] *= scales**2
    return Penalty(l1, l2)
