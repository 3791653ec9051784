"""Coordinate ascent on the dual of a softmax ridge, a row at a time.

Each row has *beliefs* q, a probability for each class. The coefficients are X'(w (y - q)) / l2, and at the optimum the
beliefs are the softmax of the scores. Their logarithms are kept too, so that a visit takes none for each class.
"""

import math
from typing import NamedTuple

from logitkit.arrays import Floats, Ints
from logitkit.kernels.compile import kernel, part
from logitkit.kernels.link import LOWEST_EXPONENT, exp
from logitkit.kernels.sparse import Values, add_row, row_scores

ROOM_LINES = 5
_SCORES, _OLD, _REACHES, _EXCESS, _EASE = range(ROOM_LINES)
_MOST_NEWTON_STEPS = 30
_OVER_RELAXATION = 1.25
_CLOSE = 0.1  # of a visit's whole move: how far its last step may have been from a straight line


class Iterate(NamedTuple):
    beliefs: Floats  # (rows, classes), as is the next
    logs: Floats
    coef: Floats  # as the sparse kernels lay them out
    intercepts: Floats


@part
def _move_beliefs(beliefs: Floats, logs: Floats, room: Floats) -> None:
    """Solve log(q) + reach * (q - old q) = score + a constant, where a unit of belief moves a score by its reach.

    Newton's method works on log(q), and its constant keeps the sum of q at one. The first step goes a little too far,
    as in successive over-relaxation, and near the optimum it is the only one.
    """
    length = _OVER_RELAXATION
    for _ in range(_MOST_NEWTON_STEPS):
        weighted, total = 0.0, 0.0
        for k in range(beliefs.size):
            room[_EXCESS, k] = logs[k] + room[_REACHES, k] * (beliefs[k] - room[_OLD, k]) - room[_SCORES, k]
            room[_EASE, k] = 1.0 / (1.0 + room[_REACHES, k] * beliefs[k])
            weighted += beliefs[k] * room[_EASE, k] * room[_EXCESS, k]
            total += beliefs[k] * room[_EASE, k]
        constant, total = weighted / total, 0.0
        straight = room[_EXCESS]
        for k in range(beliefs.size):
            step = length * (constant - room[_EXCESS, k]) * room[_EASE, k]
            straight[k] = beliefs[k] * (1.0 + step)
            logs[k] = min(max(logs[k] + step, LOWEST_EXPONENT + 1.0), 0.0)
            beliefs[k] = exp(logs[k])
            total += beliefs[k]
        log_total, bend, move = math.log(total), 0.0, 0.0
        for k in range(beliefs.size):
            logs[k] -= log_total
            beliefs[k] *= 1.0 / total
            bend += abs(beliefs[k] - straight[k])
            move += abs(beliefs[k] - room[_OLD, k])
        if bend <= _CLOSE * move + 1e-14:
            break
        length = 1.0


@kernel
def ascend(
    values: Values,
    indices: Ints,
    starts: Ints,
    runs: Ints,
    run_length: int,
    weights: Floats,
    lengths: Floats,
    offset: Floats,
    inverse_l2: Floats,
    intercept_gives: Floats,
    iterate: Iterate,
    gains: Floats,
    room: Floats,
) -> None:
    """Visit `run_length` rows from each of `runs` on, update `iterate`, and leave roughly what each gained in `gains`.

    Each intercept moves as a coefficient whose 1 / l2 is its give. The lines of `room` are as long as those of `coef`.
    """
    beliefs, logs, coef, intercepts = iterate
    row = room[_SCORES : _SCORES + 1]  # its scores, and then what it adds to the coefficients
    for first in runs:
        for i in range(first, min(first + run_length, weights.size)):
            if weights[i] == 0.0:
                continue
            row_scores(values, indices, starts[i], starts[i + 1], coef, row)
            for k in range(intercepts.size):
                row[0, k] += intercepts[k]
                room[_OLD, k] = beliefs[i, k]
                room[_REACHES, k] = weights[i] * (lengths[i] + intercept_gives[k])
            for k in range(intercepts.size if offset.size else 0):
                row[0, k] += offset[i, k]
            _move_beliefs(beliefs[i], logs[i], room)
            squares = 0.0
            for k in range(intercepts.size):
                row[0, k] = weights[i] * (room[_OLD, k] - beliefs[i, k])
                intercepts[k] += row[0, k] * intercept_gives[k]
                squares += row[0, k] ** 2
            gains[i] = squares * lengths[i]
            add_row(values, indices, starts[i], starts[i + 1], row, coef, inverse_l2)
