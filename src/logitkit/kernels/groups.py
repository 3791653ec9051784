"""Block coordinate descent on a quadratic plus a group lasso.

Group g has the coefficients members[bounds[g] : bounds[g + 1]]. Within it the Hessian is replaced by its diagonal times
stretch[g], which starts at one and grows whenever a move shows that it is too small.
"""

import math

from logitkit.arrays import Array, Floats, Ints
from logitkit.kernels.anderson import SWEEPS_A_ROUND, add_column, column_dot, record_sweep
from logitkit.kernels.compile import kernel, part

_TOLERATED = 1.5  # times the assumed curvature: up to 2, a move still descends


@part
def _best_block(
    group: Ints, x: Floats, slope: Floats, diagonal: Floats, stretch: float, l1: Floats, new: Floats
) -> None:
    """Minimise sum(d / 2 * new^2 - b * new) + |l1 * new|, where d = stretch * diagonal and b = d * x - slope.

    At a length r = |l1 * new|, new = b r / (d r + l1^2). Newton's method finds the r that agrees with that.
    """
    squares, stiffest = 0.0, 0.0
    for j in group:
        new[j] = stretch * diagonal[j] * x[j] - slope[j]
        if l1[j] == 0.0:  # it is alone in its group
            new[j] /= stretch * diagonal[j]
            return
        squares += (new[j] / l1[j]) ** 2
        stiffest = max(stiffest, stretch * diagonal[j] / l1[j] ** 2)
    length = (math.sqrt(squares) - 1.0) / stiffest if squares > 1.0 else 0.0  # from below
    for _ in range(50 if squares > 1.0 else 0):
        squares, falling = 0.0, 0.0
        for j in group:
            inverse = 1.0 / (stretch * diagonal[j] * length + l1[j] ** 2)
            term = (new[j] * l1[j] * inverse) ** 2
            squares += term
            falling += term * stretch * diagonal[j] * inverse
        step = squares * (math.sqrt(squares) - 1.0) / falling
        length += step
        if not step > 1e-8 * length:  # what is left is about its square
            break
    for j in group:
        new[j] *= length / (stretch * diagonal[j] * length + l1[j] ** 2)


@part
def _first_order_change(group: Ints, x: Floats, new: Floats, slope: Floats, l1: Floats) -> float:
    """The slope times the move, plus the change in the group's length."""
    linear, before, after, growth = 0.0, 0.0, 0.0, 0.0
    for j in group:
        linear += slope[j] * (new[j] - x[j])
        before += (l1[j] * x[j]) ** 2
        after += (l1[j] * new[j]) ** 2
        growth += l1[j] ** 2 * (new[j] + x[j]) * (new[j] - x[j])
    return linear + growth / (math.sqrt(before) + math.sqrt(after) + 1e-300)


@part
def _diagonal_curvature(group: Ints, x: Floats, new: Floats, diagonal: Floats) -> float:
    total = 0.0
    for j in group:
        total += diagonal[j] * (new[j] - x[j]) ** 2
    return total


@kernel
def sweep_gram(
    gram: Floats,
    l1: Floats,
    members: Ints,
    bounds: Ints,
    x: Floats,
    slope: Floats,
    room: Floats,
    sweeps: int,
    precision: float,
) -> tuple[float, bool]:
    """Updates `x` and `slope`. Returns the gain, and whether a sweep came to add less than `precision` of it.

    `room` has three lines: the Gram's diagonal, each group's stretch, and one to work in.
    """
    diagonal, stretch, new = room[0], room[1], room[2]
    total = 0.0
    for _ in range(sweeps):
        gained = 0.0
        for g in range(bounds.size - 1):
            group = members[bounds[g] : bounds[g + 1]]
            while True:
                _best_block(group, x, slope, diagonal, stretch[g], l1, new)
                assumed, curvature = _diagonal_curvature(group, x, new, diagonal), 0.0
                for j in group[: group.size * (assumed > 0.0)]:
                    for k in group:
                        curvature += (new[j] - x[j]) * gram[j, k] * (new[k] - x[k])
                if not curvature > _TOLERATED * stretch[g] * assumed > 0.0:
                    break
                stretch[g] = curvature / assumed
            gained -= _first_order_change(group, x, new, slope, l1) + 0.5 * curvature
            for j in group:
                change, x[j] = new[j] - x[j], new[j]
                for k in range(x.size if change else 0):
                    slope[k] += change * gram[j, k]
        total += gained
        if gained <= precision * total:
            return total, True
    return total, False


@part
def _is_held_at_zero(group: Ints, x: Floats, l1: Floats) -> bool:
    is_held = l1[group[0]] > 0.0
    for j in group:
        is_held &= x[j] == 0.0
    return bool(is_held)


@part
def _dot_then_add(values: Array, rows: Ints | None, first: int, end: int, times: float, vector: Array) -> float:
    column = values[first:end]
    times = vector.dtype.type(times)
    total = vector.dtype.type(0)
    for i in range(column.size):
        if rows is None:
            total += column[i] * vector[i]
            vector[i] += times * column[i]
        else:
            row = rows[first + i]
            total += column[i] * vector[row]
            vector[row] += times * column[i]
    return float(total)


@kernel
def sweep_columns(
    values: Array,
    rows: Ints | None,
    starts: Ints,
    members: Ints,
    bounds: Ints,
    squares: Floats,
    room: Floats,
    terms: Floats,
    total_curvature: float,
    xs: Floats,
    images: Array,
    mean_change: float,
    total: float,
    precision: float,
) -> tuple[float, bool]:
    """One round on stored columns, as `anderson` lays them out. `total` is the gain so far.

    `squares` has the columns' own products. `room` has four lines: each group's stretch, and three to work in.
    """
    start, slope, l1, l2, means, diagonal = terms[0], terms[1], terms[2], terms[3], terms[4], terms[5]
    stretch, new, here, dots = room[0], room[1], room[2], room[3]
    x, image = xs[0], images[0]
    for line in range(1, SWEEPS_A_ROUND + 1):
        visits_zeros = line in (1, SWEEPS_A_ROUND)
        gained = 0.0
        for g in range(bounds.size - 1):
            group = members[bounds[g] : bounds[g + 1]]
            if not visits_zeros and _is_held_at_zero(group, x, l1):
                continue
            for j in group:
                dots[j] = column_dot(values, rows, starts[j], starts[j + 1], image)
                here[j] = slope[j] + l2[j] * (x[j] - start[j]) - total_curvature * means[j] * mean_change + dots[j]
            while True:
                _best_block(group, x, here, diagonal, stretch[g], l1, new)
                assumed = _diagonal_curvature(group, x, new, diagonal)
                if not assumed > 0.0:
                    break
                # As each column is added, its product with the image shows its overlap with those added before it.
                curvature, shift = 0.0, 0.0
                for j in group:
                    change = new[j] - x[j]
                    overlap = _dot_then_add(values, rows, starts[j], starts[j + 1], change, image) - dots[j]
                    curvature += change * (2.0 * overlap + (squares[j] + l2[j]) * change)
                    shift += means[j] * change
                curvature -= total_curvature * shift * shift
                # Rounding can show any curvature along a tiny move, but the true ratio is at most the group's size.
                if not curvature > _TOLERATED * stretch[g] * assumed or stretch[g] >= group.size:
                    gained -= _first_order_change(group, x, new, here, l1) + 0.5 * curvature
                    mean_change += shift
                    for j in group:
                        x[j] = new[j]
                    break
                stretch[g] = min(curvature / assumed, group.size)
                for j in group:
                    add_column(values, rows, starts[j], starts[j + 1], x[j] - new[j], image)
        total += gained
        if visits_zeros and gained <= precision * total:
            return total, True
        record_sweep(xs, images, line)
    return total, False
