"""Minimising a quadratic plus an L1 penalty: the local model of a proximal Newton step.

Throughout, `slope` is the gradient of the quadratic at `x`, and kernels update both in place.
"""

import math

import numpy as np

from logitkit.arrays import Array, Floats, Ints
from logitkit.kernels.compile import kernel, part

EXTRAPOLATION_SWEEPS = 4


@part
def _best_coordinate(x: float, slope: float, curvature: float, l1: float) -> tuple[float, float]:
    """The minimiser along one coordinate, and how much it gains."""
    target = x * curvature - slope
    new = math.copysign(abs(target) - l1, target) / curvature if abs(target) > l1 else 0.0
    change = new - x
    return new, -(slope * change + 0.5 * curvature * change * change + l1 * (abs(new) - abs(x)))


@kernel
def sweep_gram(gram: Floats, l1: Floats, x: Floats, slope: Floats, sweeps: int, precision: float) -> tuple[float, bool]:
    """Coordinate descent. Returns the gain, and whether a sweep came to add less than `precision` of it."""
    total = 0.0
    for _ in range(sweeps):
        gained = 0.0
        for j in range(x.size):
            new, gain = _best_coordinate(x[j], slope[j], gram[j, j], l1[j])
            if new != x[j]:
                change, x[j] = new - x[j], new
                gained += gain
                for k in range(x.size):
                    slope[k] += change * gram[j, k]
        total += gained
        if gained <= precision * total:
            return total, True
    return total, False


@kernel
def equilibrate(matrix: Floats, diagonal: Floats, scales: Floats) -> None:
    """Scale `matrix` so that `diagonal`, which replaces its own, becomes ones. A zero there gets scale zero."""
    for j in range(scales.size):
        scales[j] = 1 / math.sqrt(diagonal[j]) if diagonal[j] > 0.0 else 0.0
    for j in range(scales.size):
        for k in range(scales.size):
            matrix[j, k] *= scales[j] * scales[k]
        matrix[j, j] = 1.0


@kernel
def drop_from_factor(upper: Floats, size: int, dropped: int) -> None:
    """Take one variable out of the Cholesky factor in upper[:size, :size], by Givens rotations."""
    for i in range(size):
        for j in range(max(dropped, i - 1), size - 1):
            upper[i, j] = upper[i, j + 1]
    for i in range(dropped, size - 1):
        radius = math.hypot(upper[i, i], upper[i + 1, i])
        cos, sin = upper[i, i] / radius, upper[i + 1, i] / radius
        above, below = upper[i, i : size - 1], upper[i + 1, i : size - 1]
        for j in range(above.size):
            above[j], below[j] = cos * above[j] + sin * below[j], cos * below[j] - sin * above[j]


@part
def _column_dot(values: Array, rows: Ints | None, first: int, end: int, vector: Array) -> float:
    column, total = values[first:end], 0.0
    for i in range(column.size):
        total += column[i] * (vector[i] if rows is None else vector[rows[np.uintp(first + i)]])
    return total


@part
def _add_column(values: Array, rows: Ints | None, first: int, end: int, times: float, vector: Array) -> None:
    column = values[first:end]
    for i in range(column.size):
        if rows is None:
            vector[i] += times * column[i]
        else:
            vector[rows[np.uintp(first + i)]] += times * column[i]


@kernel
def column_moments(values: Array, rows: Ints | None, starts: Ints, roots: Floats, out: Floats) -> None:
    """For columns scaled by `roots`: the product with `roots`, with itself, and a typical unscaled entry's size."""
    for j in range(starts.size - 1):
        total, squares, weight = 0.0, 0.0, 1e-300
        column = values[starts[j] : starts[j + 1]]
        for i in range(column.size):
            root = roots[i] if rows is None else roots[rows[np.uintp(starts[j] + i)]]
            total += column[i] * root
            squares += np.float64(column[i]) * column[i]
            weight += root * root
        out[0, j], out[1, j], out[2, j] = total, squares, math.sqrt(squares / weight)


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
def _model_value(x: Floats, image: Array, terms: Floats, total_weight: float) -> tuple[float, float]:
    start, slope, l1, l2, means = terms[0], terms[1], terms[2], terms[3], terms[4]
    value, mean_change = 0.5 * _column_dot(image, None, image.size - image.size, image.size, image), 0.0
    for j in range(x.size):
        change = x[j] - start[j]
        value += change * (slope[j] + 0.5 * l2[j] * change) + l1[j] * (abs(x[j]) - abs(start[j]))
        mean_change += means[j] * change
    return value - 0.5 * total_weight * mean_change * mean_change, mean_change


@kernel
def sweep_columns(
    values: Array,
    rows: Ints | None,
    starts: Ints,
    terms: Floats,
    total_weight: float,
    xs: Floats,
    images: Array,
    products: Floats,
    rounds: int,
    precision: float,
) -> int:
    """Coordinate descent on the columns B of a Hessian B'B - total_weight * means means' + diag(l2).

    `terms` holds the starting point, the slope there, l1, l2, the means and the Hessian's diagonal. The iterate is
    xs[0], and images[0] is B @ (xs[0] - start); their other lines are room for the sweeps of one round, which ends
    in an Anderson extrapolation. Stops when a sweep adds less than `precision` of the gain, and returns the sweeps.
    """
    start, slope, l1, l2, means, diagonal = terms[0], terms[1], terms[2], terms[3], terms[4], terms[5]
    x, image, last = xs[0], images[0], EXTRAPOLATION_SWEEPS + 1
    value, mean_change = _model_value(x, image, terms, total_weight)
    for done in range(rounds * last):
        place, gained = done % last + 1, 0.0
        for j in range(x.size):
            if x[j] == 0.0 and l1[j] > 0.0 and place not in (1, last):
                continue
            here = slope[j] + l2[j] * (x[j] - start[j]) - total_weight * means[j] * mean_change
            here += _column_dot(values, rows, starts[j], starts[j + 1], image)
            new, gain = _best_coordinate(x[j], here, diagonal[j], l1[j])
            if new != x[j]:
                _add_column(values, rows, starts[j], starts[j + 1], new - x[j], image)
                mean_change += means[j] * (new - x[j])
                gained += gain
                x[j] = new
        value -= gained
        if place in (1, last) and gained <= -precision * value:
            return done + 1
        for j in range(x.size):
            xs[place, j] = x[j]
        for i in range(image.size):
            images[place, i] = image[i]
        if place == last:
            _anderson_mix(xs[1:], diagonal, products)
            # Line 1 is no part of the mix, so it takes the result. A mix that is no better, or is NaN, is dropped.
            for j in range(x.size):
                xs[1, j] = x[j]
            for i in range(image.size):
                images[1, i] = image[i]
            for a in range(EXTRAPOLATION_SWEEPS - 1):
                share = products[EXTRAPOLATION_SWEEPS, a]
                for j in range(x.size):
                    xs[1, j] += share * (xs[a + 2, j] - x[j])
                for i in range(image.size):
                    images[1, i] += share * (images[a + 2, i] - image[i])
            mixed_value, mixed_mean = _model_value(xs[1], images[1], terms, total_weight)
            if mixed_value < value:
                value, mean_change = mixed_value, mixed_mean
                for j in range(x.size):
                    x[j] = xs[1, j]
                for i in range(image.size):
                    image[i] = images[1, i]
    return rounds * last
