"""Minimising a quadratic plus an L1 penalty: the local model of a proximal Newton step.

Throughout, `slope` is the gradient of the quadratic at `x`, and kernels update both in place. `limits`
has each coefficient's lowest and highest value, or is None.
"""

import math

import numpy as np

from logitkit.arrays import Array, Floats, Ints
from logitkit.kernels.anderson import SWEEPS_A_ROUND, add_column, column_dot, copy_line, extrapolate, quadratic_value
from logitkit.kernels.compile import kernel, part


@part
def _best_coordinate(
    x: float, slope: float, curvature: float, l1: float, limits: Floats | None, j: int
) -> tuple[float, float]:
    """The minimiser along coordinate j, and how much it gains."""
    target = x * curvature - slope
    new = math.copysign(abs(target) - l1, target) / curvature if abs(target) > l1 else 0.0
    if limits is not None:
        new = min(max(new, limits[0, j]), limits[1, j])
    change = new - x
    return new, -(slope * change + 0.5 * curvature * change * change + l1 * (abs(new) - abs(x)))


@kernel
def sweep_gram(
    gram: Floats, l1: Floats, limits: Floats | None, x: Floats, slope: Floats, sweeps: int, precision: float
) -> tuple[float, bool]:
    """Coordinate descent. Returns the gain, and whether a sweep came to add less than `precision` of it."""
    total = 0.0
    for _ in range(sweeps):
        gained = 0.0
        for j in range(x.size):
            new, gain = _best_coordinate(x[j], slope[j], gram[j, j], l1[j], limits, j)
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
def _model_value(
    x: Floats, image: Array, terms: Floats, limits: Floats | None, total_weight: float
) -> tuple[float, float]:
    value, mean_change = quadratic_value(x, image, terms, total_weight)
    start, l1 = terms[0], terms[2]
    for j in range(x.size):
        value += l1[j] * (abs(x[j]) - abs(start[j]))
        if limits is not None and not limits[0, j] <= x[j] <= limits[1, j]:
            value = math.inf
    return value, mean_change


@kernel
def sweep_columns(
    values: Array,
    rows: Ints | None,
    starts: Ints,
    terms: Floats,
    limits: Floats | None,
    total_weight: float,
    xs: Floats,
    images: Array,
    products: Floats,
    rounds: int,
    precision: float,
) -> int:
    """Coordinate descent on stored columns, as `anderson` lays them out.

    Stops when a sweep adds less than `precision` of the gain, and returns the number of sweeps.
    """
    start, slope, l1, l2, means, diagonal = terms[0], terms[1], terms[2], terms[3], terms[4], terms[5]
    x, image = xs[0], images[0]
    value, mean_change = _model_value(x, image, terms, limits, total_weight)
    for done in range(rounds * SWEEPS_A_ROUND):
        line = done % SWEEPS_A_ROUND + 1
        visits_zeros = line in (1, SWEEPS_A_ROUND)
        gained = 0.0
        for j in range(x.size):
            if x[j] == 0.0 and l1[j] > 0.0 and not visits_zeros:
                continue
            here = slope[j] + l2[j] * (x[j] - start[j]) - total_weight * means[j] * mean_change
            here += column_dot(values, rows, starts[j], starts[j + 1], image)
            new, gain = _best_coordinate(x[j], here, diagonal[j], l1[j], limits, j)
            if new != x[j]:
                add_column(values, rows, starts[j], starts[j + 1], new - x[j], image)
                mean_change += means[j] * (new - x[j])
                gained += gain
                x[j] = new
        value -= gained
        if visits_zeros and gained <= -precision * value:
            return done + 1
        copy_line(xs, images, 0, line)
        if line == SWEEPS_A_ROUND:
            extrapolate(xs, images, diagonal, products)
            mixed_value, mixed_mean = _model_value(xs[1], images[1], terms, limits, total_weight)
            if mixed_value < value:  # a mix that is no better, or is NaN, is dropped
                value, mean_change = mixed_value, mixed_mean
                copy_line(xs, images, 1, 0)
    return rounds * SWEEPS_A_ROUND
