"""A softmax's probabilities and Hessian products. Arrays are (classes, rows), and loops run along the rows."""

import numpy as np

from logitkit.arrays import Floats
from logitkit.kernels.compile import kernel
from logitkit.kernels.dense import centred
from logitkit.kernels.link import LOWEST_EXPONENT, exp


@kernel
def probabilities(scores: Floats, room: Floats, out: Floats) -> None:
    """`room` has two lines."""
    top, total = room[0], room[1]
    classes, rows = scores.shape
    for i in range(rows):
        top[i], total[i] = scores[0, i], 0.0
    for k in range(classes):
        for i in range(rows):
            top[i] = scores[k, i] if scores[k, i] > top[i] else top[i]
    for k in range(classes):
        for i in range(rows):
            behind = scores[k, i] - top[i]
            out[k, i] = exp(behind) if behind == behind else behind  # NaN has to show
            total[i] += out[k, i]
    for k in range(classes):
        for i in range(rows):
            out[k, i] /= total[i]


@kernel
def curvatures(p: Floats, weights: Floats, others: Floats, out: Floats) -> None:
    """weight * p * (1 - p). As p nears one 1 - p loses its digits, so there it is the sum of the `others`."""
    classes, rows = p.shape
    for i in range(rows):
        others[i] = 0.0
    for k in range(classes):
        for i in range(rows):
            others[i] += 0.0 if p[k, i] > 0.5 else p[k, i]
    for k in range(classes):
        for i in range(rows):
            out[k, i] = p[k, i] * (others[i] if p[k, i] > 0.5 else 1.0 - p[k, i])
        for i in range(weights.size):
            out[k, i] *= weights[i]


@kernel
def residual_changes(p: Floats, weights: Floats, room: Floats, changes: Floats) -> None:
    """Replace each row's `changes` by weight * (diag(p) - pp') changes. `room` has three lines.

    The changes are measured from the leading class's, so that nothing cancels as its probability nears one.
    """
    top, leading, mean = room[0], room[1], room[2]
    classes, rows = p.shape
    for i in range(rows):
        top[i] = leading[i] = mean[i] = 0.0
    for k in range(classes):
        for i in range(rows):
            leading[i] = changes[k, i] if p[k, i] > top[i] else leading[i]
            top[i] = p[k, i] if p[k, i] > top[i] else top[i]
    for k in range(classes):
        for i in range(rows):
            mean[i] += p[k, i] * centred(changes[k, i], leading[i])
    for k in range(classes):
        for i in range(rows):
            changes[k, i] = p[k, i] * centred(centred(changes[k, i], leading[i]), mean[i])
        for i in range(weights.size):
            changes[k, i] *= weights[i]


@kernel
def reach(scores: Floats, changes: Floats, room: Floats) -> float:
    """The widest spread of a row's changes, among classes with curvature before or after. `room` has four lines."""
    top, moved_top, highest, lowest = room[0], room[1], room[2], room[3]
    classes, rows = scores.shape
    for i in range(rows):
        top[i] = moved_top[i] = highest[i] = -np.inf
        lowest[i] = np.inf
    for k in range(classes):
        for i in range(rows):
            top[i] = max(top[i], scores[k, i])
            moved_top[i] = max(moved_top[i], scores[k, i] + changes[k, i])
    for k in range(classes):
        for i in range(rows):
            behind = max(scores[k, i] - top[i], scores[k, i] + changes[k, i] - moved_top[i])
            highest[i] = max(highest[i], changes[k, i] if behind > LOWEST_EXPONENT else -np.inf)
            lowest[i] = min(lowest[i], changes[k, i] if behind > LOWEST_EXPONENT else np.inf)
    widest = 0.0
    for i in range(rows):
        widest = max(widest, highest[i] - lowest[i])
    return widest
