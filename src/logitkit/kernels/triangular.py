"""Solving with a Cholesky factor U = upper[:size, :size], in place."""

from logitkit.arrays import Floats
from logitkit.kernels.compile import kernel, part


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
def solve_each(uppers: Floats, scales: Floats, lines: Floats) -> None:
    """Each line with its own matrix, whose factor was taken after these `scales` had given it a unit diagonal."""
    size = lines.shape[1]
    for k in range(len(lines)):
        for j in range(size):
            lines[k, j] *= scales[k, j]
        solve_transposed(uppers[k], size, lines[k])
        solve(uppers[k], size, lines[k])
        for j in range(size):
            lines[k, j] *= scales[k, j]
