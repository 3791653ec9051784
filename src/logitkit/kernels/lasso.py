"""Minimising a quadratic plus an L1 penalty: the local model of a proximal Newton step.

Throughout, `slope` is the gradient of the quadratic at `x`, and kernels update both in place. `limits`
has each coefficient's lowest and highest value, or is None.
"""

import math

import numpy as np

from logitkit.arrays import Array, Floats, Ints
from logitkit.kernels.anderson import SWEEPS_A_ROUND, add_column, column_dot, extrapolate, record_sweep
from logitkit.kernels.compile import kernel, part
from logitkit.kernels.softmax_columns import ClassLayout, add_curved_column, enter_class, leave_class, shift_column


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


@part
def best_shift(theta: Floats, j: int, l1: float, l2: float) -> float:
    """What to take from every line of column j to lower its elastic net most. It walks from zero, kink by kink."""
    classes, total, signs = len(theta), 0.0, 0.0
    for k in range(classes):
        total += theta[k, j]
        signs += (theta[k, j] > 0.0) - (theta[k, j] < 0.0)
    side, shift = math.copysign(1.0, l2 * total + l1 * signs), 0.0
    while True:
        ahead, next_kink = 0, np.inf
        for k in range(classes):
            if side * theta[k, j] > shift:
                ahead += 1
                next_kink = min(next_kink, side * theta[k, j])
        descent = l1 * (2 * ahead - classes) + l2 * (side * total - classes * shift)
        if not (descent > 0.0 and ahead):
            return side * shift
        if descent < classes * l2 * (next_kink - shift):
            return side * (shift + descent / (classes * l2))
        shift = next_kink


@kernel
def best_shifts(theta: Floats, l1: Floats, l2: Floats, out: Floats) -> None:
    for j in range(out.size):
        out[j] = best_shift(theta, j, l1[j], l2[j])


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
def _sweep_columns(
    values: Array,
    rows: Ints | None,
    starts: Ints,
    limits: Floats | None,
    terms: Floats,
    total_curvature: float,
    x: Floats,
    image: Array,
    visits_zeros: bool,
) -> float:
    """One sweep over stored columns, as `anderson` lays them out. Returns its gain."""
    start, slope, l1, l2, means, diagonal = terms[0], terms[1], terms[2], terms[3], terms[4], terms[5]
    gained, mean_change = 0.0, 0.0
    for j in range(x.size):
        mean_change += means[j] * (x[j] - start[j])
    for j in range(x.size):
        if x[j] == 0.0 and l1[j] > 0.0 and not visits_zeros:
            continue
        here = slope[j] + l2[j] * (x[j] - start[j]) - total_curvature * means[j] * mean_change
        here += column_dot(values, rows, starts[j], starts[j + 1], image)
        new, gain = _best_coordinate(x[j], here, diagonal[j], l1[j], limits, j)
        if new != x[j]:
            add_column(values, rows, starts[j], starts[j + 1], new - x[j], image)
            mean_change += means[j] * (new - x[j])
            gained += gain
            x[j] = new
    return gained


@part
def _sweep_classes(
    values: Array,
    rows: Ints | None,
    starts: Ints,
    layout: ClassLayout,
    limits: Floats | None,
    terms: Floats,
    x: Floats,
    image: Array,
    visits_zeros: bool,
) -> float:
    """The same for a softmax. A class's intercept moves first, and then follows each coefficient to stay at its best.

    That centres each column on the rows where the class is in doubt, which lie far from the mean of all the rows.
    `terms` has those means, and the curvatures about them.
    """
    start, slope, l1, l2, means, diagonal = terms[0], terms[1], terms[2], terms[3], terms[4], terms[5]
    residuals = layout.residuals[0]
    gained = 0.0
    for k in range(layout.starts.size - 1):
        last, curvatures = layout.starts[k + 1] - 1, layout.curvatures[layout.pair_starts[k] :]
        imbalance = slope[last] + l2[last] * (x[last] - start[last]) + enter_class(layout, k, image)
        shift = -imbalance / diagonal[last] if layout.fit_intercept else 0.0
        gained -= 0.5 * shift * imbalance
        for j in range(layout.starts[k], last):
            if x[j] == 0.0 and l1[j] > 0.0 and not visits_zeros:
                continue
            first, end = starts[layout.columns[j]], starts[layout.columns[j] + 1]
            here = slope[j] + l2[j] * (x[j] - start[j]) + shift * diagonal[last] * means[j]
            here += column_dot(values, rows, first, end, residuals)
            new, gain = _best_coordinate(x[j], here, diagonal[j], l1[j], limits, j)
            if new != x[j]:
                add_curved_column(values, rows, first, end, new - x[j], curvatures, residuals)
                shift -= means[j] * (new - x[j])
                gained += gain
                x[j] = new
        x[last] += shift
        leave_class(layout, k, shift, image)
    if rows is not None:
        for places in layout.crowded:
            gained += shift_column(values, rows, starts, layout, limits, terms, places, x, image)
    return gained


@kernel
def gain_at(
    x: Floats, image: Array, layout: ClassLayout | None, limits: Floats | None, terms: Floats, total_curvature: float
) -> float:
    """What the local model gains at `x`, or minus infinity if that is out of bounds."""
    start, slope, l1, l2, means = terms[0], terms[1], terms[2], terms[3], terms[4]
    gain, mean_change = 0.0, 0.0
    for j in range(x.size):
        if limits is not None and not limits[0, j] <= x[j] <= limits[1, j]:
            return -np.inf
        change = x[j] - start[j]
        growth = math.copysign(1.0, x[j]) * change if x[j] * start[j] > 0.0 else abs(x[j]) - abs(start[j])
        gain -= (slope[j] + 0.5 * l2[j] * change) * change + l1[j] * growth
        mean_change += means[j] * change
    curvature = -total_curvature * mean_change * mean_change
    for i in range(image.size):
        curvature += np.float64(image[i]) * image[i] * (1.0 if layout is None else layout.image_weights[i])
    return gain - 0.5 * curvature


@kernel
def descend_columns(
    values: Array,
    rows: Ints | None,
    starts: Ints,
    layout: ClassLayout | None,
    limits: Floats | None,
    terms: Floats,
    total_curvature: float,
    xs: Floats,
    images: Array,
    products: Floats,
    precision: float,
    most_rounds: int,
    gain: float,
) -> tuple[float, int]:
    """Rounds of sweeps, each followed by an extrapolation, until a sweep adds less than `precision` of the gain.

    They begin at the start, or go on from xs[0] if that has made a `gain`. Returns the gain in all, and the whole
    rounds. Only a softmax has a `layout`.
    """
    start, x, image = terms[0], xs[0], images[0]
    if gain == 0.0:
        for j in range(start.size):
            x[j] = start[j]
        for i in range(image.size):
            image[i] = 0.0
    for rounds in range(most_rounds):
        for line in range(1, SWEEPS_A_ROUND + 1):
            visits_zeros = line in (1, SWEEPS_A_ROUND)
            if layout is None:
                gained = _sweep_columns(values, rows, starts, limits, terms, total_curvature, x, image, visits_zeros)
            else:
                gained = _sweep_classes(values, rows, starts, layout, limits, terms, x, image, visits_zeros)
            gain += gained
            if gained <= precision * gain:
                return gain, rounds
            record_sweep(xs, images, line)
        extrapolate(xs, images, terms[5], products)
        mixed_gain = gain_at(xs[1], images[1], layout, limits, terms, total_curvature)
        if mixed_gain > gain:  # a mix that is NaN is dropped too
            gain = mixed_gain
            for j in range(start.size):
                x[j] = xs[1, j]
            for i in range(image.size):
                image[i] = images[1, i]
    return gain, most_rounds
