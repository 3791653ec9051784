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
def residual_changes(p: Floats, changes: Floats, room: Floats) -> None:
    """Replace each row's probabilities by (diag(p) - pp') changes. `room` has three lines.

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
            p[k, i] *= centred(centred(changes[k, i], leading[i]), mean[i])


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
