"""Conjugate gradients under a ridge, preconditioned by the diagonal of the centred columns."""

from typing import Any, NamedTuple

import numpy as np

from logitkit.arrays import Floats
from logitkit.kernels import softmax
from logitkit.kernels.compile import part, part_by_type
from logitkit.kernels.link import BinomialLink
from logitkit.kernels.quasi_newton import solve_centred
from logitkit.kernels.small.model import LocalModel, set_zero
from logitkit.kernels.small.storage import add_moments, add_scores, add_transposed
from logitkit.kernels.triangular import leading_dot

_GOOD_ENOUGH = 1e-3  # of the gain, for the last product that is allowed


class ConjugateGradients(NamedTuple):
    most_products: int


def aim(method: Any, X: Any, model: Any, precision: Any, target: Any) -> Any:
    outputs, width = target.shape
    moments, inverse_weights = np.empty((2, width - 1)), np.empty((outputs, 1))
    means, inverse = np.empty((outputs, width - 1)), np.empty((outputs, width - 1))
    vectors, image = np.empty((4, outputs, width)), np.empty((outputs + 3, model.curvatures.shape[1]))
    residual, search, product, solved = vectors[0], vectors[1], vectors[2], vectors[3]
    for k in range(outputs):
        set_zero(moments)
        add_moments(X, model.curvatures[k], moments)
        total_curvature = model.total_curvatures[k] * model.fit_intercept
        inverse_weights[k, 0] = _set_diagonal(model.l2, total_curvature, moments, means[k], inverse[k])
        for j in range(width):
            residual[k, j] = -model.gradient[k, j] - model.l2[j] * model.theta[k, j]
            search[k, j] = 0.0

    gain, length, size = 0.0, 0.0, np.inf
    for products in range(method.most_products):
        solve_centred(residual, inverse, means, inverse_weights, solved)
        if outputs > 1:
            _remove_common_shift(solved)
        last_size, size = size, _dot(residual, solved)
        if products and 0.5 * length * max(size, 0.1 * last_size) <= precision * gain:
            return gain, True
        _mix(search, size / last_size, 1.0, solved)

        _start_image(search, image[:outputs])
        add_scores(X, search, image[:outputs])
        _to_residual_changes(model, image[outputs:], image[:outputs])
        _start_product(model, search, image[:outputs], product)
        add_transposed(X, image[:outputs], product)
        curvature = _dot(search, product)
        if not curvature > 0.0:
            return gain, size == 0.0
        length = size / curvature
        gain += 0.5 * length * size
        _mix(target, 1.0, length, search)
        _mix(residual, 1.0, -length, product)
    return gain, 0.5 * length * size <= _GOOD_ENOUGH * gain


@part
def _set_diagonal(l2: Floats, total_curvature: float, moments: Floats, means: Floats, inverse: Floats) -> float:
    """For one output. Returns one over its intercept's curvature, or zero."""
    inverse_weight = 1 / total_curvature if total_curvature > 0.0 else 0.0
    for j in range(means.size):
        means[j] = moments[0, j] * inverse_weight
        inverse[j] = 1 / (max(moments[1, j] - moments[0, j] * means[j], 1e-10 * moments[1, j]) + l2[j])
    return inverse_weight


@part
def _remove_common_shift(lines: Floats) -> None:
    for j in range(lines.shape[1]):
        total = 0.0
        for k in range(len(lines)):
            total += lines[k, j]
        for k in range(len(lines)):
            lines[k, j] -= total * (1 / len(lines))


@part
def _dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for k in range(len(left)):
        total += leading_dot(left[k], right[k], left.shape[1])
    return total


@part
def _mix(vector: Floats, kept: float, times: float, other: Floats) -> None:
    for place in range(vector.size):
        vector.flat[place] = kept * vector.flat[place] + times * other.flat[place]


@part
def _start_image(direction: Floats, image: Floats) -> None:
    for k in range(len(image)):
        intercept = direction[k, -1]
        for i in range(image.shape[1]):
            image[k, i] = intercept


@part_by_type
def _to_residual_changes(model: Any, room: Any, changes: Any) -> Any:
    def of_two_classes(model: Any, room: Any, changes: Any) -> None:
        for i in range(changes.size):
            changes[0, i] *= model.curvatures[0, i]

    def of_softmax(model: Any, room: Any, changes: Any) -> None:
        softmax.residual_changes(model.probabilities, model.link.weights, room, changes)

    return of_two_classes if model[0].instance_class is BinomialLink else of_softmax


@part
def _start_product(model: LocalModel, direction: Floats, image: Floats, out: Floats) -> None:
    """The penalty's part, and the intercepts'."""
    for k in range(len(out)):
        for j in range(out.shape[1]):
            out[k, j] = model.l2[j] * direction[k, j]
        total = 0.0
        for i in range(image.shape[1]):
            total += image[k, i]
        out[k, -1] = total * model.fit_intercept
