"""Rows, a loss and a penalty: the function that is minimised, and its derivatives."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.data import costs
from logitkit.data.matrix import Shape
from logitkit.data.rows import Rows
from logitkit.errors import InputError
from logitkit.objective import sums
from logitkit.objective.losses import Loss
from logitkit.objective.penalties import Penalty


class NonFiniteError(InputError):
    """A sum over the rows came to NaN or infinity. This is the only check of X, so it costs no pass of its own."""


def finite(sums: Floats) -> Floats:
    if not np.isfinite(sums).all():
        raise NonFiniteError("X contains NaN, infinity or a value too large to square. Mend or drop it.")
    return sums


class Point(NamedTuple):
    theta: Floats  # (outputs, columns + 1): coefficients, then the intercept of the centred columns
    loss: float
    gradient: Floats  # of the loss
    value: float  # loss plus penalty
    slope: Floats  # the gradient of the smooth part: the loss and the L2 penalty


class Centring(NamedTuple):
    """The columns' means by curvature, and each intercept's curvature. Together they eliminate the intercepts."""

    means: Floats
    inverse_weights: Floats  # zero for an intercept that is not fitted

    @classmethod
    def of(cls, intercept_lines: Floats) -> "Centring":
        weights = intercept_lines[:, -1:]
        inverse = np.divide(1, weights, out=np.zeros(weights.shape), where=weights > 0)
        return cls(np.multiply(intercept_lines[:, :-1], inverse, order="C"), inverse)


class Problem:
    """Without an intercept its column counts as zeros, so that no solver needs a branch for it."""

    def __init__(self, rows: Rows, loss: Loss, penalty: Penalty, fit_intercept: bool) -> None:
        self.rows, self.penalty, self.fit_intercept = rows, penalty, fit_intercept
        self.loss = loss
        self.pass_seconds = costs.pass_seconds(rows.shape, self.loss.outputs)

    @cached_property
    def null_theta(self) -> Floats:
        theta = np.zeros((self.loss.outputs, self.rows.shape.columns + 1))
        if self.fit_intercept:
            theta[:, -1] = self.loss.null_intercepts(self.rows.class_weights)
        return theta

    @cached_property
    def null_value(self) -> float:
        if self.rows.has_offset:
            return self.at(self.null_theta).value
        weights = self.rows.class_weights
        total = float(weights.sum())
        return float(weights @ np.log(total / weights)) if self.fit_intercept else total * math.log(len(weights))

    def _pin_intercept(self, sums: Floats) -> Floats:
        if not self.fit_intercept:
            sums[..., -1] = 0
        return sums

    def at(self, theta: Floats) -> Point:
        total = self.rows.reduce(sums.loss_and_gradient, theta, self.loss.softmax, seconds=self.pass_seconds)
        return self.point(theta, float(total[0, -1]), total[:, :-1])

    def point(self, theta: Floats, loss: float, gradient: Floats) -> Point:
        gradient = self._pin_intercept(np.ascontiguousarray(gradient))
        return Point(theta, loss, gradient, loss + self.penalty.value(theta), gradient + self.penalty.l2 * theta)

    def hessian_seconds(self, shape: Shape) -> float:
        return max(1, math.comb(self.loss.outputs, 2)) * (costs.gram_seconds(shape) + costs.CALL)

    def hessian(self, theta: Floats, columns: Ints | None, seconds: float) -> Floats:
        """Of the loss, over `columns` (None: all) and the intercepts."""
        hessian = self.rows.reduce(sums.hessian, self.loss, theta, columns, seconds=seconds)
        if not self.fit_intercept:
            size = len(hessian) // len(theta)
            hessian[size - 1 :: size] = hessian[:, size - 1 :: size] = 0
        finite(hessian.diagonal())
        return hessian

    def curvature_moments(self, theta: Floats) -> Floats:
        moments = self.rows.reduce(sums.curvature_moments, self.loss, theta, seconds=2 * self.pass_seconds)
        return self._pin_intercept(finite(moments))

    def hessian_times(self, theta: Floats, direction: Floats) -> Floats:
        """Of the smooth part."""
        product = self.rows.reduce(sums.hessian_times, self.loss, theta, direction, seconds=2 * self.pass_seconds)
        return self._pin_intercept(product) + self.penalty.l2 * direction

    def reaches(self, theta: Floats, *directions: Floats) -> Floats:
        seconds = 2 * self.pass_seconds
        return self.rows.reduce(sums.reaches, self.loss, theta, list(directions), seconds=seconds, combine=np.maximum)

    def largest_score(self, theta: Floats) -> float:
        return self.rows.reduce(sums.largest_score, theta, seconds=self.pass_seconds, combine=max)

    def duality_gap(self, point: Point, centring: Centring) -> float:
        """A dual point's residuals must sum to zero: they are shifted along the curvatures until they do."""
        imbalance = point.gradient[:, -1:]
        gradient = point.gradient[:, :-1] - imbalance * centring.means.mean(axis=0)
        if not centring.inverse_weights[imbalance != 0].all():
            return math.inf
        shifting = float((imbalance**2 * centring.inverse_weights).sum())
        return self.penalty.duality_gap(point.theta[:, :-1], gradient, point.loss) + shifting


def column_scales(rows: Rows) -> Floats:
    """Each column's weighted standard deviation, or one where it is constant."""
    moments = finite(rows.reduce(sums.weighted_moments, seconds=2 * costs.pass_seconds(rows.shape, 1)))[:, 0]
    means, squares = moments[:, :-1] / moments[0, -1]
    variances = squares - means**2
    return np.sqrt(np.where(variances > 1e-12 * squares, variances, 1))
