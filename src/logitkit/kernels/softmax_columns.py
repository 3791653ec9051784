"""A softmax's local model, laid out for coordinate descent on one class at a time.

A *pair* is a class and a row, and the pairs are listed class by class. When a row's scores change by u, the residual of
each pair moves by w p (u - m), where m is the mean of u under the row's probabilities. So the image of a change in the
coefficients is u for each pair, and then m for each row. While only one class moves, its residuals follow their own
curvatures w p (1 - p), as they do with two classes, and the image can wait until that class is left.
"""

import math
from typing import NamedTuple

import numpy as np

from logitkit.arrays import Array, Floats, Ints
from logitkit.kernels.compile import inlined_part, kernel, part

_LEAST_PROBABILITY = 1e-15  # below this 1 - p has no digits, and p would soon bring float32's slow subnormal numbers
_FLOAT32_MARGIN = 1e-4  # so that a sum of probabilities that rounds to one still leaves some curvature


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
    crowded: Ints  # (some sparse columns, classes): each one's coefficients, or -1 for a class that is not in play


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


@part
def shift_column(
    values: Array,
    rows: Ints,
    starts: Ints,
    layout: ClassLayout,
    limits: Floats | None,
    terms: Floats,
    places: Ints,
    x: Floats,
    image: Floats,
) -> float:
    """Move all the coefficients that one column has in use by one amount, up to a kink or a limit. Returns the gain.

    To the loss that is the same as moving the resting classes back, and they may have very little of the curvature.
    """
    start, slope, l1, l2 = terms[0], terms[1], terms[2], terms[3]
    along, curvature, low, high = 0.0, 1e-300, -np.inf, np.inf
    column, in_use = 0, 0
    for j in places:
        if _is_in_use(x, limits, j):
            column, in_use = layout.columns[j], in_use + 1
            along += slope[j] + l2[j] * (x[j] - start[j]) + math.copysign(l1[j], x[j])
            curvature += l2[j]
            low, high = (max(low, -x[j]), high) if x[j] > 0.0 else (low, min(high, -x[j]))
            if limits is not None:
                low, high = max(low, limits[0, j] - x[j]), min(high, limits[1, j] - x[j])
    if not 0 < in_use < places.size:
        return 0.0

    resting = layout.residuals[0]  # each entry's probability of those classes
    # Repeated entries were summed, and left zeros at the column's end. With those it may have more entries than rows.
    entries = slice(starts[column], min(starts[column + 1], starts[column] + resting.size))
    values, rows = values[entries], rows[entries]
    means, negative_weights = image[layout.pair_rows.size :], layout.image_weights[layout.pair_rows.size :]
    for entry in range(values.size):
        resting[entry] = 0.0
    for k in range(places.size):
        if not _is_in_use(x, limits, places[k]):
            first = np.uintp(layout.pair_starts[k])
            for entry in range(values.size):
                pair = first + rows[entry]
                resting[entry] += layout.probabilities[pair]
                along -= values[entry] * layout.image_weights[pair] * (image[pair] - means[rows[entry]])
    for entry in range(values.size):
        variance = resting[entry] * (1.0 + _FLOAT32_MARGIN - resting[entry])
        curvature -= values[entry] * values[entry] * negative_weights[rows[entry]] * variance

    shift = min(max(-along / curvature, low), high)
    for k in range(places.size):
        if _is_in_use(x, limits, places[k]):
            x[places[k]] += shift
        else:
            first = np.uintp(layout.pair_starts[k])
            for entry in range(values.size):
                pair = first + rows[entry]
                image[pair] -= shift * values[entry]
                means[rows[entry]] -= shift * values[entry] * layout.probabilities[pair]
    return -(along + 0.5 * curvature * shift) * shift


@inlined_part
def _is_in_use(x: Floats, limits: Floats | None, j: int) -> bool:
    if j < 0 or x[j] == 0.0:
        return False
    if limits is not None:
        return bool(limits[0, j] < x[j] < limits[1, j])
    return True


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
