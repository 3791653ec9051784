"""A softmax's local model, laid out for coordinate descent on one class at a time.

A *pair* is a class and a row, and the pairs are listed class by class. When a row's scores change by u, the residual of
each pair moves by w p (u - m), where m is the mean of u under the row's probabilities. So the image of a change in the
coefficients is u for each pair, and then m for each row. While only one class moves, its residuals follow their own
curvatures w p (1 - p), as they do with two classes, and the image can wait until that class is left.
"""

from typing import NamedTuple

import numpy as np

from logitkit.arrays import Array, Floats, Ints
from logitkit.kernels.compile import inlined_part, kernel, part

_LEAST_PROBABILITY = 1e-15  # below this 1 - p has no digits, and p would soon bring float32's slow subnormal numbers


class ClassLayout(NamedTuple):
    """The coefficients too are listed class by class, each class's intercept last."""

    starts: Ints  # of each class's coefficients
    columns: Ints  # each coefficient's stored column, whose rows count among its class's pairs
    pair_starts: Ints
    pair_rows: Ints
    probabilities: Floats  # of each pair
    curvatures: Array  # float32, as the residuals are: a step needs only a few digits
    image_weights: Floats  # w p for each pair and -w for each row: with the squared image they give the curvature
    residuals: Array  # room for one class's, twice
    fit_intercept: bool


@kernel
def set_pairs(layout: ClassLayout, weights: Floats) -> None:
    """Fill in the curvatures and the image's weights, for a layout that has every pair."""
    for first in layout.pair_starts[:-1]:
        probabilities, curvatures = layout.probabilities[first:], layout.curvatures[first:]
        shares = layout.image_weights[first:]
        for i in range(weights.size):
            shares[i] = 0.0 if probabilities[i] < _LEAST_PROBABILITY else weights[i] * probabilities[i]
            curvatures[i] = shares[i] * (1.0 - probabilities[i])
    for i in range(weights.size):
        layout.image_weights[layout.pair_rows.size + i] = -weights[i]


@part
def enter_class(layout: ClassLayout, k: int, image: Floats) -> float:
    """Put the changes in class k's residuals in both lines of `layout.residuals`. Returns their sum."""
    first, means = np.uintp(layout.pair_starts[k]), image[layout.pair_rows.size :]
    total = 0.0
    for i in range(np.uintp(layout.pair_starts[k + 1]) - first):
        residual = layout.image_weights[first + i] * (image[first + i] - means[layout.pair_rows[first + i]])
        layout.residuals[0, i] = layout.residuals[1, i] = residual
        total += residual
    return total


@part
def leave_class(layout: ClassLayout, k: int, shift: float, image: Floats) -> None:
    """Bring the image up to date with the first line of `layout.residuals`, and with a `shift` in the intercept."""
    first, means = np.uintp(layout.pair_starts[k]), image[layout.pair_rows.size :]
    for i in range(np.uintp(layout.pair_starts[k + 1]) - first):
        curvature = layout.curvatures[first + i]
        change = shift + ((layout.residuals[0, i] - layout.residuals[1, i]) / curvature if curvature > 0.0 else 0.0)
        image[first + i] += change
        means[layout.pair_rows[first + i]] += layout.probabilities[first + i] * change


@inlined_part
def add_curved_column(
    values: Array, rows: Ints | None, first: int, end: int, times: float, curvatures: Array, vector: Array
) -> None:
    times = vector.dtype.type(times)
    if rows is not None:
        for entry in range(np.uintp(first), np.uintp(end)):
            vector[rows[entry]] += times * values[entry] * curvatures[rows[entry]]
        return
    for i in range(np.uintp(end - first)):
        vector[i] += times * values[np.uintp(first) + i] * curvatures[i]


@kernel
def class_moments(values: Array, rows: Ints | None, starts: Ints, layout: ClassLayout, out: Floats) -> None:
    """For each coefficient, the sums by curvature of its column's entries, of their squares, and of ones."""
    for k in range(layout.starts.size - 1):
        curvatures = layout.curvatures[layout.pair_starts[k] : layout.pair_starts[k + 1]]
        intercept = layout.starts[k + 1] - 1
        for j in range(layout.starts[k], intercept):
            first, end = np.uintp(starts[layout.columns[j]]), np.uintp(starts[layout.columns[j] + 1])
            total, squares, weight = 0.0, 0.0, 0.0
            for i in range(end - first):
                curvature = np.float64(curvatures[i] if rows is None else curvatures[rows[first + i]])
                total += curvature * values[first + i]
                squares += curvature * values[first + i] * values[first + i]
                weight += curvature
            out[0, j], out[1, j], out[2, j] = total, squares, weight
        weight = 0.0
        for i in range(curvatures.size):
            weight += curvatures[i]
        out[0, intercept] = out[1, intercept] = out[2, intercept] = weight


@kernel
def copy_pairs(lines: Array, columns: Ints, layout: ClassLayout, out_starts: Ints, out: Array) -> None:
    """For each coefficient, its dense column in the rows of its class's pairs."""
    for k in range(layout.starts.size - 1):
        rows = layout.pair_rows[layout.pair_starts[k] : layout.pair_starts[k + 1]]
        for j in range(layout.starts[k], layout.starts[k + 1] - 1):
            line, copy = lines[columns[j]], out[out_starts[j] :]
            for i in range(rows.size):
                copy[i] = line[rows[i]]
