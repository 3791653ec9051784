"""What coordinate descent on stored columns needs under any penalty: products, and Anderson's extrapolation.

The local model's Hessian is B'B - total_curvature * means means' + diag(l2), where B holds the columns. `terms` has the
starting point, the slope there, l1, l2, the means and the Hessian's diagonal. The iterate is xs[0], and images[0] is
B @ (xs[0] - start). Their other lines are room for the sweeps of one round, which ends in an extrapolation.
"""

import numpy as np

from logitkit.arrays import Array, Floats, Ints
from logitkit.kernels.compile import inlined_part, kernel, part
from logitkit.kernels.sparse import row_dot

SWEEPS_A_ROUND = 5
LINES = SWEEPS_A_ROUND + 1
MOST_ROUNDS = 40


@inlined_part
def column_dot(values: Array, rows: Ints | None, first: int, end: int, vector: Array) -> float:
    if rows is not None:
        return row_dot(values, rows, np.uintp(first), np.uintp(end), vector)
    total = vector.dtype.type(0)
    for i in range(np.uintp(end - first)):
        total += values[np.uintp(first) + i] * vector[i]
    return float(total)


@inlined_part
def add_column(values: Array, rows: Ints | None, first: int, end: int, times: float, vector: Array) -> None:
    times = vector.dtype.type(times)
    if rows is not None:
        for entry in range(np.uintp(first), np.uintp(end)):
            vector[rows[entry]] += times * values[entry]
        return
    for i in range(np.uintp(end - first)):
        vector[i] += times * values[np.uintp(first) + i]


@part
def _anderson_mix(history: Floats, scales: Floats, products: Floats) -> None:
    """Leave in the last line of `products` the weights, summing to one, of the shortest mix of recent changes."""
    count = history.shape[0] - 1
    for a in range(count):
        for b in range(a + 1):
            total = 0.0
            for j in range(history.shape[1]):
                total += (history[a + 1, j] - history[a, j]) * (history[b + 1, j] - history[b, j]) * scales[j]
            products[a, b] = products[b, a] = total * (1.0 + 1e-9 * (a == b))
        products[count, a] = 1.0
    for a in range(count):  # Gauss-Jordan, by columns, with the right-hand side as the last line
        for b in range(count):
            ratio = products[a, b] / products[a, a] if b != a else 0.0
            for line in range(count + 1):
                products[line, b] -= ratio * products[line, a]
    total = 0.0
    for a in range(count):
        products[count, a] /= products[a, a]
        total += products[count, a]
    for a in range(count):
        products[count, a] /= total


@part
def record_sweep(xs: Floats, images: Array, line: int) -> None:
    for j in range(xs.shape[1]):
        xs[line, j] = xs[0, j]
    for i in range(images.shape[1]):
        images[line, i] = images[0, i]


@kernel
def extrapolate(xs: Floats, images: Array, diagonal: Floats, products: Floats) -> None:
    """Leave the mix of a round's sweeps in line 1, which is no part of it."""
    _anderson_mix(xs[1:], diagonal, products)
    record_sweep(xs, images, np.intp(1))  # type: ignore[arg-type]
    for line in range(2, SWEEPS_A_ROUND):
        share = products[SWEEPS_A_ROUND - 1, line - 2]
        for j in range(xs.shape[1]):
            xs[1, j] += share * (xs[line, j] - xs[0, j])
        for i in range(images.shape[1]):
            images[1, i] += share * (images[line, i] - images[0, i])
