"""How far to go from thetas[0] towards thetas[1]. Both have their scores, so a trial costs no product."""

import math

from logitkit.arrays import Floats
from logitkit.kernels.compile import part
from logitkit.kernels.link import Link, residuals
from logitkit.kernels.small.model import set_zero

SUFFICIENT = 1e-4  # Armijo's share of the promised decrease
VALUE_ROUNDING = 1e-12  # of the objective
LONGEST_STRETCH = 8.0
WORTH_STRETCHING = 0.15  # of the first slope
_MOST_TRIALS = 30


@part
def loss_along(link: Link, scores: Floats, length: float, room: Floats, sums: Floats) -> tuple[float, float]:
    """The loss and its slope this far along. Leaves the residuals in the first lines of `room`."""
    here, ahead = scores[0].flat, scores[1].flat
    outputs, size = len(sums), scores[0].size
    for i in range(size):
        room.flat[i] = ahead[i] if length == 1.0 else here[i] + length * (ahead[i] - here[i])
    set_zero(sums)
    residuals(link, room[:outputs], room[outputs:], sums)
    slope = 0.0
    for i in range(size):
        slope += room.flat[i] * (ahead[i] - here[i])
    return sums[0, 1], slope


@part
def penalty_along(l1: Floats, l2: Floats, thetas: Floats, length: float) -> tuple[float, float]:
    value, slope = 0.0, 0.0
    for k in range(thetas.shape[1]):
        here, ahead = thetas[0, k], thetas[1, k]
        for j in range(l1.size):
            change = ahead[j] - here[j]
            x = here[j] + length * change
            value += 0.5 * l2[j] * x * x + l1[j] * abs(x)
            slope += l2[j] * x * change + l1[j] * (abs(change) if x == 0.0 else math.copysign(1.0, x) * change)
    return value, slope


@part
def line_search(
    link: Link,
    l1: Floats,
    l2: Floats,
    thetas: Floats,
    scores: Floats,
    value: float,
    gain: float,
    room: Floats,
    sums: Floats,
) -> tuple[float, bool]:
    """The length, and whether `room` and `sums` hold that point's residuals: halve the move, or else stretch it."""
    promised = -2.0 * gain  # the slope at the start, if the model is smooth
    length, best_length, best_slope = 1.0, 0.0, promised
    for _ in range(_MOST_TRIALS):
        loss, slope = loss_along(link, scores, length, room, sums)
        penalty, penalty_slope = penalty_along(l1, l2, thetas, length)
        slope += penalty_slope
        if not loss + penalty <= value * (1 + VALUE_ROUNDING) - SUFFICIENT * (length - best_length) * gain:
            if best_length:
                break
            length /= 2
            continue
        falls_short = best_slope < slope < WORTH_STRETCHING * promised and gain > VALUE_ROUNDING * value
        if not (falls_short and 1 <= length < LONGEST_STRETCH):
            return length, length == 1.0
        distance_by_secant = (length - best_length) * slope / (best_slope - slope)
        best_length, best_slope, value = length, slope, loss + penalty
        length = min(length + 1.5 * distance_by_secant, 3 * length)
    return best_length, False
