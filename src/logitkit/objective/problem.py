"""Rows, a loss and a penalty: the function that is minimised, and its derivatives."""

import math
from functools import cached_property, partial
from typing import NamedTuple, cast

import numpy as np
from array_api_compat import array_namespace

from logitkit.arrays import Bools, Floats, Ints
from logitkit.data import costs
from logitkit.data.matrix import Shape
from logitkit.data.rows import Rows
from logitkit.errors import InputError
from logitkit.objective import sums
from logitkit.objective.losses import Loss, softmax_hessian
from logitkit.objective.penalties import Penalty
from logitkit.objective.penalties.quadratic import LinearMap, reciprocal

_OUTPUTS_FOR_FLOAT32 = 12
_COEFFICIENTS_FOR_FLOAT32 = 1000  # with fewer outputs: a smaller model soon takes a Hessian, and then needs float64
_PASS_FOR_FLOAT32 = 2e-3  # seconds


class NonFiniteError(InputError):
    """A sum over the rows came to NaN or infinity. This is the only check of X, so it costs no pass of its own."""


def finite(sums: Floats) -> Floats:
    if np.count_nonzero(np.isfinite(sums)) < sums.size:  # on a small array this is several times quicker than all()
        raise NonFiniteError("X contains NaN, infinity or a value too large to square. Mend or drop it.")
    return sums


class Point(NamedTuple):
    theta: Floats  # (outputs, columns + 1): coefficients, then the intercept of the centred columns
    loss: float
    gradient: Floats  # of the loss
    value: float  # loss plus penalty
    slope: Floats  # the gradient of the smooth part: the loss and the penalty's quadratic part
    smooth_value: float  # and that part's value
    is_rough: bool = False  # whether it comes from float32 products, which can guide a fit but prove nothing


class Centring(NamedTuple):
    """The columns' means by curvature, and each intercept's curvature. Together they eliminate the intercepts."""

    means: Floats
    inverse_weights: Floats  # zero for an intercept that is not fitted

    @classmethod
    def of(cls, intercept_lines: Floats) -> "Centring":
        inverse = reciprocal(intercept_lines[:, -1:])
        return cls(np.multiply(intercept_lines[:, :-1], inverse, order="C"), inverse)

    def solve(self, inverse: LinearMap, slope: Floats) -> Floats:
        """Solve with a whole Hessian, given the `inverse` of its part for the centred columns."""
        xp = array_namespace(slope)
        imbalance = slope[:, -1:]
        columns = inverse(slope[:, :-1] - imbalance * self.means)
        intercepts = imbalance * self.inverse_weights - xp.sum(self.means * columns, axis=1, keepdims=True)
        return cast(Floats, xp.concat([columns, intercepts], axis=1))

    @property
    def shared_means(self) -> Floats:
        return np.asarray(self.means[0] if len(self.means) == 1 else self.means.mean(axis=0))


class Problem:
    """Without an intercept its column counts as zeros, so that no solver needs a branch for it."""

    is_rough = False

    def __init__(self, rows: Rows, loss: Loss, penalty: Penalty, fit_intercept: bool) -> None:
        self.rows = rows
        self.loss = loss
        self.penalty = penalty
        self.fit_intercept = fit_intercept
        self.pass_seconds = costs.pass_seconds(rows.shape, loss.outputs)

    def on(self, rows: Rows) -> "Problem":
        """The same objective on other rows, such as a sample."""
        return Problem(rows, self.loss, self.penalty, self.fit_intercept)

    @property
    def with_intercept(self) -> "Problem":
        """Its sums for the intercepts are each output's total curvature, which a step may need in any case."""
        return self if self.fit_intercept else Problem(self.rows, self.loss, self.penalty, fit_intercept=True)

    @property
    def rough(self) -> "Problem":
        """The same problem with `at` in float32, if that is much quicker."""
        return self._rough_twin or self  # to keep itself would be a cycle, which holds the rows until a collection

    @cached_property
    def _rough_twin(self) -> "Problem | None":
        if not (self.pass_seconds > _PASS_FOR_FLOAT32 and self._gains_from_float32):
            return None
        twin = self.on(self.rows)
        twin.is_rough = True
        return twin

    @property
    def _gains_from_float32(self) -> bool:
        rows, outputs = self.rows, self.loss.outputs
        if rows.widening_is_dear or (outputs >= _OUTPUTS_FOR_FLOAT32 and rows.shape.dense_width == rows.shape.columns):
            return True
        takes_many_passes = self.null_theta.size > _COEFFICIENTS_FOR_FLOAT32
        return takes_many_passes and rows.whole is not None and rows.whole.matrix.has_rough_kernel(outputs)

    @cached_property
    def null_theta(self) -> Floats:
        """The model with no columns, or as near to it as the penalty allows."""
        theta = np.zeros((self.loss.outputs, self.rows.shape.columns + 1))
        if self.fit_intercept:
            theta[:, -1] = self.loss.null_intercepts(self.rows.class_weights)
        return self.penalty.feasible(theta)

    @cached_property
    def null_value(self) -> float:
        """The loss with no columns, whatever the penalty allows: the scale of the objective."""
        if not self.rows.has_offset:
            return self.loss.null_value(self.rows.class_weights, self.fit_intercept)
        theta = np.zeros_like(self.null_theta)
        theta[:, -1] = self.null_theta[:, -1]
        return self.at(theta).loss

    def moved(self, theta: Floats, direction: Floats) -> Floats:
        return self.balanced(self.penalty.moved(theta, direction))

    def balanced(self, theta: Floats) -> Floats:
        """`theta`, changed in place to have no shift that is common to all the classes and only adds to the penalty.

        The steps, and their proofs, assume that there is none. Rounding in a very long move can start one.
        """
        if self.loss.ignores_common_shift:
            theta -= theta.sum(axis=0) * self.penalty.balanced / len(theta)
        return theta

    def _pin_intercept(self, sums: Floats) -> Floats:
        if not self.fit_intercept:
            sums[..., -1] = 0
        return sums

    def at(self, theta: Floats) -> Point:
        total = self.rows.reduce(sums.loss_and_gradient, self.loss, theta, self.is_rough, seconds=self.pass_seconds)
        return self.point(theta, float(total[0, -1]), total[:, :-1])

    def point(self, theta: Floats, loss: float, gradient: Floats) -> Point:
        gradient = self._pin_intercept(np.ascontiguousarray(gradient))
        quadratic = self.penalty.quadratic
        pushback = quadratic.gradient(theta)
        smooth_value = loss + quadratic.value(theta, pushback)
        value = smooth_value + self.penalty.nonsmooth_value(theta)
        return Point(theta, loss, gradient, value, gradient + pushback, smooth_value, self.is_rough)

    def hessian_seconds(self, shape: Shape, share: float = 1.0) -> float:
        """With this `share` of a softmax's coefficients in play."""
        if self.loss.outputs == 1:
            return costs.gram_seconds(shape) + costs.CALL
        return softmax_hessian.summing_seconds(shape, self.loss.outputs, share, self.rows.is_on_device)

    def hessian(self, theta: Floats, columns: Ints | None, seconds: float, in_play: Bools | None = None) -> Floats:
        """Of the loss, over `columns` (None: all) and the intercepts, or those coefficients of theirs `in_play`."""
        hessian = self.rows.reduce(sums.hessian, self.loss, theta, columns, in_play, seconds=seconds)
        if not self.fit_intercept:
            sizes = [len(hessian) // len(theta)] * len(theta) if in_play is None else in_play.sum(axis=1)
            intercepts = np.cumsum(sizes) - 1
            hessian[intercepts] = hessian[:, intercepts] = 0
        finite(hessian.diagonal())
        return hessian

    def curvature_moments(self, theta: Floats) -> Floats:
        """The Hessian's intercept line and its diagonal, for each output."""
        moments = self.rows.reduce(sums.curvature_moments, self.loss, theta, seconds=2 * self.pass_seconds)
        return self._pin_intercept(finite(moments))

    def intercept_lines(self, theta: Floats) -> Floats:
        """The first of those alone, and roughly."""
        summed = partial(self.rows.reduce, sums.intercept_lines, self.loss, theta, seconds=self.pass_seconds)
        lines: Floats = summed(self.rough.is_rough)
        is_beyond_float32 = not (np.isfinite(lines).all() and lines[:, -1].any())
        if self.rough.is_rough and is_beyond_float32:
            lines = summed(False)
        return self._pin_intercept(finite(lines))

    def hessian_times(self, theta: Floats, direction: Floats) -> Floats:
        """Of the smooth part."""
        product = self.rows.reduce(sums.hessian_times, self.loss, theta, direction, seconds=2 * self.pass_seconds)
        return self._pin_intercept(product) + self.penalty.quadratic.gradient(direction)

    def reaches(self, theta: Floats, *directions: Floats) -> Floats:
        """The most that each direction moves any row's log-odds."""
        seconds = 2 * self.pass_seconds
        return self.rows.reduce(sums.reaches, self.loss, theta, list(directions), seconds=seconds, combine=np.maximum)

    def largest_score(self, theta: Floats) -> float:
        return self.rows.reduce(sums.largest_score, self.loss, theta, seconds=self.pass_seconds, combine=max)

    def duality_gap(self, point: Point, centring: Centring) -> float:
        """A dual point's residuals must sum to zero: they are shifted along the curvatures until they do."""
        imbalance = point.gradient[:, -1:]
        if not centring.inverse_weights[imbalance != 0].all():
            return math.inf
        shift = np.empty_like(point.gradient)
        np.multiply(imbalance, centring.shared_means, out=shift[:, :-1])
        shift[:, -1:] = imbalance
        gap = self.penalty.duality_gap(point.theta, point.gradient - shift, point.slope - shift, point.smooth_value)
        return gap + float(np.vdot(imbalance * centring.inverse_weights, imbalance))


def column_scales(rows: Rows) -> Floats:
    """Each column's weighted standard deviation, or one where it is constant."""
    moments = finite(rows.reduce(sums.weighted_moments, seconds=2 * costs.pass_seconds(rows.shape, 1)))[:, 0]
    means, squares = moments[:, :-1] / moments[0, -1]
    variances = squares - means**2
    return np.sqrt(np.where(variances > 1e-12 * squares, variances, 1))
