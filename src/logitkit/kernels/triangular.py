"""Solving with a Cholesky factor U = upper[:size, :size], in place."""

import numpy as np

from logitkit.arrays import Array, Floats, Ints
from logitkit.kernels.compile import kernel, part

LEAST_PIVOT = 1e-12  # squared, as a share of the diagonal: just above a Gram's rounding


@part
def leading_dot(left: Floats, right: Floats, count: int) -> float:
    total = 0.0
    for k in range(count):
        total += left[k] * right[k]
    return total


@part
def solve_transposed(upper: Floats, size: int, vector: Floats) -> None:
    for i in range(size):
        value = vector[i] = vector[i] / upper[i, i]
        line, rest = upper[i, i + 1 : size], vector[i + 1 : size]
        for j in range(line.size):
            rest[j] -= value * line[j]


@part
def solve(upper: Floats, size: int, vector: Floats) -> None:
    for i in range(size - 1, -1, -1):
        line, rest = upper[i, i + 1 : size], vector[i + 1 : size]
        total = 0.0
        for j in range(line.size):
            total += line[j] * rest[j]
        vector[i] = (vector[i] - total) / upper[i, i]


@kernel
def solve_each(packed: Array, sizes: Ints, scales: Floats, vectors: Floats) -> None:
    """Each vector with its own matrix, whose factor was taken after these `scales` had given it a unit diagonal.

    Every array has one system after another. A `packed` factor has each row of U from the diagonal on.
    """
    at = np.uintp
    first = first_cell = 0
    for count in sizes:
        factor, vector, own_scales, size = packed[first_cell:], vectors[first:], scales[first:], at(count)
        first += count
        first_cell += count * (count + 1) // 2
        for j in range(size):
            vector[j] *= own_scales[j]
        place = at(0)
        for i in range(size):
            value = vector[i] / factor[place]
            for j in range(size - i):
                vector[i + j] -= value * factor[place + j]
            vector[i] = value
            place += size - i
        for length in range(at(1), size + at(1)):
            row, place = size - length, place - length
            value = vector[row]
            for j in range(at(1), length):
                value -= factor[place + j] * vector[row + j]
            vector[row] = value / factor[place]
        for j in range(size):
            vector[j] *= own_scales[j]
