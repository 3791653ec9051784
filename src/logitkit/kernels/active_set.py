"""A Cholesky factor that follows the coefficients in use, as they enter and leave one at a time.

With U = upper[:size, :size], U'U is the matrix on support[:size]. `edges` has how low and how high each coefficient can
go before it meets a kink or a limit, and both are its own value if it is at one.
"""

import math

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.kernels.compile import kernel, part, spliced_part
from logitkit.kernels.dense import centred
from logitkit.kernels.lasso import sweep_gram
from logitkit.kernels.triangular import LEAST_PIVOT, leading_dot, solve, solve_transposed

MOST_ROUNDS = 200
FIRST_SWEEPS = 6  # which find roughly the coefficients in use
SETTLED = 1e-6  # of the gain so far, for one sweep
_SWEEPS_TO_ENTER = 3
_ROUNDING = 1e-13  # of a kink's slope
_NO_GAIN = 1e-14  # of the gain so far


@part
def _drop(upper: Floats, support: Ints, size: int, place: int) -> None:
    """Take out the variable at this place, by Givens rotations."""
    for i in range(size):
        line = upper[i, max(place, i - 1) : size]
        for j in range(line.size - 1):
            line[j] = line[j + 1]
    for i in range(place, size - 1):
        support[i] = support[i + 1]
        radius = math.hypot(upper[i, i], upper[i + 1, i])
        cos, sin = upper[i, i] / radius, upper[i + 1, i] / radius
        above, below = upper[i, i : size - 1], upper[i + 1, i : size - 1]
        for j in range(above.size):
            above[j], below[j] = cos * above[j] + sin * below[j], cos * below[j] - sin * above[j]


@part
def _append(
    upper: Floats, support: Ints, size: int, matrix: Floats, entering: int, damping: float, room: Floats
) -> float:
    """Put a variable last. Returns its squared pivot: if that is only rounding, the factor is of no use."""
    for i in range(size):
        room[i] = matrix[entering, support[i]]
    solve_transposed(upper, size, room)
    pivot: float = matrix[entering, entering] + damping
    for i in range(size):
        upper[i, size] = room[i]
        pivot -= room[i] * room[i]
    upper[size, size] = math.sqrt(abs(pivot))
    support[size] = entering
    return pivot


@part
def _move_to_minimum(
    upper: Floats, support: Ints, size: int, slope: Floats, edges: Floats, x: Floats, move: Floats
) -> int:
    """Move `x` to the minimiser within its `edges`, dropping each coefficient that reaches one on the way.

    `slope` includes the penalty's. Returns the new size, and leaves the last Newton step in move[:size].
    """
    remaining = 1.0  # share of the slope: a part of a Newton step takes the same part off each coefficient's
    while size:
        for i in range(size):
            move[i] = -remaining * slope[support[i]]
        solve_transposed(upper, size, move)
        solve(upper, size, move)
        share, first = 1.0, -1
        for i in range(size):
            if move[i] != 0.0:
                to_edge = (edges[np.intp(move[i] > 0.0), support[i]] - x[support[i]]) / move[i]
                if to_edge <= share:
                    share, first = to_edge, i
        for i in range(size):
            x[support[i]] += share * move[i]
        if first < 0:
            break
        x[support[first]] = edges[np.intp(move[first] > 0.0), support[first]]
        _drop(upper, support, size, first)
        size -= 1
        remaining *= 1.0 - share
    return size


@kernel
def set_edges(x: Floats, l1: Floats, limits: Floats | None, edges: Floats) -> bool:
    """Returns whether any has changed."""
    has_changed = False
    for j in range(x.size):
        low = 0.0 if l1[j] > 0.0 and x[j] >= 0.0 else -np.inf
        high = 0.0 if l1[j] > 0.0 and x[j] <= 0.0 else np.inf
        if limits is not None:
            is_at_limit = x[j] <= limits[0, j] or x[j] >= limits[1, j]
            low = x[j] if is_at_limit else max(low, limits[0, j])
            high = x[j] if is_at_limit else min(high, limits[1, j])
        has_changed |= low != edges[0, j] or high != edges[1, j]
        edges[0, j], edges[1, j] = low, high
    return has_changed


@kernel
def follow(
    upper: Floats, support: Ints, size: int, matrix: Floats, damping: float, edges: Floats, most: float, room: Floats
) -> int:
    """Update the factor to the coefficients that can move, and return its size. Or -1, if that takes over `most`
    updates or meets a pivot that is only rounding. `room` has two lines.
    """
    changes = room[1]  # 1 to enter, and -1 to leave
    for j in range(changes.size):
        changes[j] = edges[0, j] < edges[1, j]
    for i in range(size):
        changes[support[i]] -= 1.0
    count = 0.0
    for change in changes:
        count += abs(change)
    if count > most:
        return -1
    for place in range(size - 1, -1, -1):
        if changes[support[place]] < 0.0:
            _drop(upper, support, size, place)
            size -= 1
    for j in range(changes.size):
        if changes[j] > 0.0:
            if not _append(upper, support, size, matrix, j, damping, room[0]) >= (damping / 2 or LEAST_PIVOT):
                return -1
            size += 1
    return size


@kernel
def solve_on_support(
    upper: Floats,
    support: Ints,
    size: int,
    matrix: Floats,
    limits: Floats | None,
    terms: Floats,
    edges: Floats,
    x: Floats,
    here: Floats,
    room: Floats,
) -> tuple[int, float, bool]:
    """Move to the minimiser within the `edges`, then sweep to let other coefficients in, and set the edges again.

    `terms` has the start, the quadratic's slope there, and l1. `here` is that slope at `x`. Returns the new size, the
    gain over the start, and whether this is the minimum. The last Newton step is left in room[0, :size].
    """
    start, slope, l1 = terms[0], terms[1], terms[2]
    for j in range(x.size):
        room[1, j] = here[j] + (math.copysign(l1[j], x[j]) if x[j] else 0.0)
    size = _move_to_minimum(upper, support, size, room[1], edges, x, room[0])
    change = room[1]
    for j in range(x.size):
        change[j] = x[j] - start[j]
    total, may_go_on = 0.0, limits is not None
    for j in range(x.size):
        here[j] = slope[j] + leading_dot(matrix[j], change, x.size)
        total -= 0.5 * (slope[j] + here[j]) * change[j] + l1[j] * centred(abs(x[j]), abs(start[j]))
        may_go_on |= x[j] == 0.0 and abs(here[j]) > l1[j] * (1 + _ROUNDING)
    if not may_go_on:
        return size, total, True
    set_edges(x, l1, limits, edges)
    gain, _ = sweep_gram(matrix, l1, limits, x, here, int(np.intp(_SWEEPS_TO_ENTER)), 0.0)
    return size, total, gain <= _NO_GAIN * total or not set_edges(x, l1, limits, edges)


@spliced_part
def minimise(
    upper: Floats,
    support: Ints,
    size: int,
    matrix: Floats,
    limits: Floats | None,
    terms: Floats,
    x: Floats,
    here: Floats,
    rounds: int,
) -> tuple[int, float, bool]:
    """Up to `rounds` of `solve_on_support`, with a factor that is only ever updated. Its size is -1 if that fails."""
    edges, room = np.empty((2, x.size)), np.empty((2, x.size))
    set_edges(x, terms[2], limits, edges)
    gain, is_minimum = 0.0, False
    for _ in range(rounds):
        size = follow(upper, support, size, matrix, 0.0, edges, np.inf, room)
        if size < 0:
            break
        size, gain, is_minimum = solve_on_support(upper, support, size, matrix, limits, terms, edges, x, here, room)
        if is_minimum:
            break
    return size, gain, is_minimum
