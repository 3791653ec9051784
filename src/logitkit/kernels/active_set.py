"""A Cholesky factor that follows the coefficients in use, as they enter and leave one at a time.

With U = upper[:size, :size], U'U is the matrix on support[:size].
"""

import math

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.kernels.compile import kernel
from logitkit.kernels.triangular import solve, solve_transposed


@kernel
def drop(upper: Floats, support: Ints, size: int, place: int) -> None:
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


@kernel
def append(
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


@kernel
def move_to_minimum(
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
        drop(upper, support, size, first)
        size -= 1
        remaining *= 1.0 - share
    return size
