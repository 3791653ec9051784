"""The local model of a move, and the coefficients that are worth its attention."""

import math
from typing import Any, NamedTuple

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.kernels import softmax
from logitkit.kernels.compile import allocating_part, part, part_by_type
from logitkit.kernels.link import BinomialLink, Link, binomial_curvature

NEARLY_ENTERING = 0.9  # a step may push a column with this much pull over the edge
TRUSTED_MOVE = 5.0  # in scores


class LocalModel(NamedTuple):
    """Coefficients are (outputs, columns + 1), with the intercept last, which has no slope unless it is fitted."""

    link: Link
    l1: Floats
    l2: Floats
    fit_intercept: bool
    theta: Floats
    gradient: Floats  # of the loss
    curvatures: Floats  # (outputs, rows)
    total_curvatures: Floats  # of each output
    probabilities: Floats  # a softmax's, like `curvatures`


@part_by_type
def set_curvatures(link: Any, scores: Any, probabilities: Any, room: Any, out: Any) -> Any:
    """`room` has two lines."""

    def of_two_classes(link: Any, scores: Any, probabilities: Any, room: Any, out: Any) -> None:
        for i in range(out.size):
            out[0, i] = scores[0, i]
        binomial_curvature(out[0], link.weights)

    def of_softmax(link: Any, scores: Any, probabilities: Any, room: Any, out: Any) -> None:
        softmax.probabilities(scores, room, probabilities)
        softmax.curvatures(probabilities, link.weights, room[0], out)

    return of_two_classes if link.instance_class is BinomialLink else of_softmax


@part
def set_zero(values: Floats) -> None:
    for place in range(values.size):
        values.flat[place] = 0.0


@allocating_part
def in_play(l1: Floats, theta: Floats, gradient: Floats, least_room: int) -> Ints:
    """The coefficients in use, and about as many again of those that most want to enter, by their places in
    theta.ravel(). The intercepts are among them."""
    pulls, places = np.empty(theta.size), np.empty(theta.size, np.intp)
    used = 0
    for k in range(len(theta)):
        own = pulls[k * l1.size :]
        for j in range(l1.size):
            is_used = (theta[k, j] != 0.0) | (l1[j] == 0.0)
            own[j] = np.inf if is_used else abs(gradient[k, j]) / l1[j]
            used += is_used
    least_pull = NEARLY_ENTERING
    while True:
        count = 0
        for place in range(pulls.size):
            count += pulls[place] > 1.1 * least_pull
        if count < used + max(used, least_room):
            break
        least_pull *= 1.1
    count = 0
    for place in range(pulls.size):
        places[count] = place
        count += pulls[place] >= least_pull
    return places[:count]


@part
def damping(start: float, slope: float, l1: float, entry_size: float) -> float:
    """The curvature that keeps a coefficient's move within what can be trusted, as `CoordinateStep` explains."""
    steepest = max(abs(slope) - l1, 0.0) if start == 0.0 else slope + math.copysign(l1, start)
    return abs(steepest) * entry_size / TRUSTED_MOVE
