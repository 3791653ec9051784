"""The compiled form of `Problem.duality_gap`, for an elastic net. The penalties' own methods derive it."""

import math

import numpy as np

from logitkit.arrays import Floats
from logitkit.kernels.compile import ordered_part, part
from logitkit.kernels.dense import centred
from logitkit.kernels.small.model import LocalModel


@part
def duality_gap(model: LocalModel, loss: float, curved_sums: Floats) -> float:
    """`curved_sums` are those of [X 1] by each row's total curvature."""
    l1, l2, last = model.l1, model.l2, curved_sums.size - 1
    by_curvature, by_balancing, norm, along, smooth_value, pull = 0.0, 0.0, 0.0, 0.0, loss, 1.0
    for k in range(len(model.theta)):
        imbalance = model.gradient[k, last]
        share = imbalance / curved_sums[last] if imbalance != 0.0 else 0.0
        by_balancing += _square_over(imbalance, model.total_curvatures[k]) if imbalance != 0.0 else 0.0
        for j in range(last):
            w, gradient = model.theta[k, j], centred(model.gradient[k, j], share * curved_sums[j])
            slope = gradient + l2[j] * w
            by_curvature += _gain_if_linear(w, slope, l1[j], l2[j])
            norm += l1[j] * abs(w)
            along += w * slope
            smooth_value += 0.5 * l2[j] * w * w
            if abs(slope) > pull * l1[j]:
                pull = abs(slope) / l1[j]
    by_shrinking = norm + along / pull + (1 - 1 / pull) * smooth_value  # NaN if any slope is
    return (by_curvature if by_curvature < by_shrinking else by_shrinking) + by_balancing


@part
def _gain_if_linear(w: float, slope: float, l1: float, l2: float) -> float:
    """The most that one coefficient's move can gain, if only the ridge curves."""
    if l2 == 0.0:
        return np.inf
    target = l2 * w - slope
    if abs(target) <= l1:
        return (slope - 0.5 * l2 * w) * w + l1 * abs(w)
    steepest = slope + math.copysign(l1, target)
    return 0.5 * _square_over(steepest, l2) + (2 * l1 * abs(w) if w * target < 0.0 else 0.0)


@ordered_part
def _square_over(slope: float, curvature: float) -> float:
    """The square alone could underflow, and leave a gap of zero."""
    return slope / curvature * slope
