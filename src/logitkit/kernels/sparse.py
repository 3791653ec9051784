"""Products with a CSR matrix, whose entries may be unsorted or repeated.

Indices are unsigned, which spares a check for negative ones at every entry. `values` is None where all are one, as for
the codes of categorical columns. Coefficients and gradients are laid out (columns, outputs), so that one entry touches
one cache line. Several outputs are padded to whole quads, as is `row`.
"""

from typing import Any

import numpy as np

from logitkit.arrays import Array, Floats, Ints
from logitkit.kernels.compile import inlined_part, kernel, ordered_part, part
from logitkit.kernels.link import Link, finish_scores, start_scores
from logitkit.kernels.simd import (
    QUAD,
    WIDTH,
    load,
    load_quad,
    multiply_add,
    prefetch,
    splat,
    splat_quad,
    store,
    store_quad,
)

Values = Array | None


@part
def entry_value(values: Values, entry: Any) -> float:
    if values is None:
        return 1.0
    return np.float64(values[entry])


@ordered_part
def row_dot(values: Values, indices: Ints, entry: Any, end: Any, coef: Floats) -> float:
    """Two scalar sums. Left free to reorder one, LLVM would use gather instructions, which are slower."""
    even, odd, one = 0.0, 0.0, np.uintp(1)
    while entry + one < end:
        even += entry_value(values, entry) * coef.flat[indices[entry]]
        odd += entry_value(values, entry + one) * coef.flat[indices[entry + one]]
        entry += one + one
    if entry < end:
        even += entry_value(values, entry) * coef.flat[indices[entry]]
    return even + odd


@inlined_part
def row_scores(values: Values, indices: Ints, first: Any, end: Any, coef: Floats, row: Floats) -> None:
    in_vectors = row.size - row.size % WIDTH
    for k in range(0, in_vectors, WIDTH):
        sums = splat(0.0)
        for entry in range(first, end):
            sums = multiply_add(splat(entry_value(values, entry)), load(coef, indices[entry], k, k + WIDTH), sums)
        store(row, 0, k, k + WIDTH, sums)
    for k in range(in_vectors, row.size, QUAD):
        quad = splat_quad(0.0)
        for entry in range(first, end):
            quad = multiply_add(splat_quad(entry_value(values, entry)), load_quad(coef, indices[entry], k), quad)
        store_quad(row, 0, k, quad)


@inlined_part
def add_row(values: Values, indices: Ints, first: Any, end: Any, row: Floats, out: Floats, scales: Values) -> None:
    """Each column's part is multiplied by its scale, if there are any."""
    in_vectors = row.size - row.size % WIDTH
    for k in range(0, in_vectors, WIDTH):
        run = load(row, 0, k, k + WIDTH)
        for entry in range(first, end):
            j, x = indices[entry], entry_value(values, entry) * entry_value(scales, indices[entry])
            store(out, j, k, k + WIDTH, multiply_add(splat(x), run, load(out, j, k, k + WIDTH)))
    for k in range(in_vectors, row.size, QUAD):
        quad = load_quad(row, 0, k)
        for entry in range(first, end):
            j, x = indices[entry], entry_value(values, entry) * entry_value(scales, indices[entry])
            store_quad(out, j, k, multiply_add(splat_quad(x), quad, load_quad(out, j, k)))


@part
def _scores(values: Values, indices: Ints, starts: Ints, coef: Floats, out: Floats, row: Floats | None) -> None:
    """`row` is room for one row's outputs, or None where there is one output."""
    outputs = out.shape[0]
    for i in range(starts.size - 1):
        if row is None:
            out[0, i] += row_dot(values, indices, starts[i], starts[i + 1], coef)
        else:
            row_scores(values, indices, starts[i], starts[i + 1], coef, row)
            for k in range(outputs):
                out[k, i] += row[0, k]


@part
def _gradient(values: Values, indices: Ints, starts: Ints, residuals: Floats, out: Floats, row: Floats | None) -> None:
    outputs, ahead = residuals.shape[0], starts[starts.size - 1] - starts[0]
    for i in range(starts.size - 1):
        for entry in range(starts[i] + ahead, starts[i + 1] + ahead, np.uintp(WIDTH)):  # the next tile's entries
            prefetch(indices, 0, entry)
            if values is not None:
                prefetch(values, 0, entry)
        if row is None:
            residual = residuals[0, i]
            for entry in range(starts[i], starts[i + 1]):
                out.flat[indices[entry]] += entry_value(values, entry) * residual
        else:
            for k in range(outputs):
                row[0, k] = residuals[k, i]
            add_row(values, indices, starts[i], starts[i + 1], row, out, None)


@kernel
def add_scores(values: Values, indices: Ints, starts: Ints, coef: Floats, out: Floats, row: Floats | None) -> None:
    """out += (X @ coef).T"""
    _scores(values, indices, starts, coef, out, row)


@kernel
def add_transposed(
    values: Values, indices: Ints, starts: Ints, residuals: Floats, out: Floats, row: Floats | None
) -> None:
    """out += (residuals @ X).T"""
    _gradient(values, indices, starts, residuals, out, row)


@kernel
def fused_pass(
    values: Values,
    indices: Ints,
    starts: Ints,
    coef: Floats,
    gradient: Floats,
    row: Floats | None,
    theta: Floats,
    link: Link,
    tile: Floats,
    scratch: Floats,
    sums: Floats,
) -> None:
    """The loss and gradient, a tile of rows at a time. `sums` gets the loss and the intercept's gradient only."""
    for start in range(0, starts.size - 1, tile.shape[1]):
        stop = min(start + tile.shape[1], starts.size - 1)
        start_scores(link, tile, theta, start, stop - start)
        _scores(values, indices, starts[start : stop + 1], coef, tile, row)
        finish_scores(link, tile, start, stop - start, scratch, sums)
        _gradient(values, indices, starts[start : stop + 1], tile, gradient, row)


@kernel
def add_moments(
    values: Values, indices: Ints, starts: Ints, weights: Floats, cells: Floats, out: Floats, row: Floats | None
) -> None:
    """out[j] += column j's sums by each line of `weights`, then those of its squares. `cells` is zero, and stays so."""
    for i in range(starts.size - 1):
        if row is not None:
            for k in range(len(weights)):
                row[0, k] = weights[k, i]
        weight, descents = weights[0, i], 0
        for entry in range(starts[i] + np.uintp(1), starts[i + 1]):
            descents += indices[entry] <= indices[entry - np.uintp(1)]
        if descents:  # entries may repeat, and a cell's square is that of their sum
            for entry in range(starts[i], starts[i + 1]):
                cells[indices[entry]] += entry_value(values, entry)
        for entry in range(starts[i], starts[i + 1]):
            j, x = indices[entry], entry_value(values, entry)
            if descents:
                x, cells[j] = cells[j], 0.0
            if row is None:
                out[j, 0] += weight * x
                out[j, 1] += weight * x * x
            else:
                for k in range(0, row.size, QUAD):
                    weighted = multiply_add(splat_quad(x), load_quad(row, 0, k), splat_quad(0.0))
                    store_quad(out, j, k, multiply_add(splat_quad(1.0), weighted, load_quad(out, j, k)))
                    squares = row.size + k
                    store_quad(out, j, squares, multiply_add(splat_quad(x), weighted, load_quad(out, j, squares)))


@kernel
def add_half_gram(values: Values, indices: Ints, starts: Ints, weights: Floats, out: Floats) -> None:
    """Add H to `out`, where H + H.T is the weighted Gram of X with a last column of ones."""
    ones = out.shape[0] - 1
    for i in range(starts.size - 1):
        if weights[i] == 0.0:
            continue
        out[ones, ones] += 0.5 * weights[i]
        for first in range(starts[i], starts[i + 1]):
            j, x = indices[first], entry_value(values, first)
            scaled = weights[i] * x
            out[ones, j] += scaled
            out[j, j] += 0.5 * scaled * x
            for second in range(starts[i], first):
                out[j, indices[second]] += scaled * entry_value(values, second)


@kernel
def count_kept(indices: Ints, starts: Ints, places: Ints, new_starts: Ints) -> None:
    """The row starts of the matrix that keeps the columns whose place is not negative."""
    total = 0
    for i in range(starts.size - 1):
        for entry in range(starts[i], starts[i + 1]):
            total += places[indices[entry]] >= 0
        new_starts[i + 1] = total


@kernel
def count_columns(indices: Ints, starts: Ints, places: Ints, counts: Ints) -> None:
    """counts[place + 1] += the entries of each column, so that counts[0] takes those that are not kept."""
    for entry in range(starts[0], starts[starts.size - 1]):
        counts[np.uintp(places[indices[entry]] + 1)] += 1


@kernel
def by_column(
    values: Values, indices: Ints, starts: Ints, places: Ints, scales: Floats, ends: Ints, out: Floats, rows: Ints
) -> None:
    """Write the kept columns, each from ends[0] to a growing ends[1], into zeroed outputs, summing repeats."""
    for i in range(starts.size - 1):
        for entry in range(starts[i], starts[i + 1]):
            if places[indices[entry]] >= 0:
                place = np.uintp(places[indices[entry]])
                end, value = np.uintp(ends[1, place]), entry_value(values, entry) * scales[i]
                if ends[1, place] > ends[0, place] and rows[end - np.uintp(1)] == i:
                    out[end - np.uintp(1)] += value
                else:
                    out[end], rows[end] = value, i
                    ends[1, place] += 1


@kernel
def scaled_columns(
    values: Floats, rows: Any, starts: Ints, columns: Ints, scales: Floats, out: Floats, out_rows: Ints
) -> None:
    """Copy some of the columns that `by_column` wrote, each row times its scale."""
    place = np.uintp(0)
    for j in columns:
        for entry in range(np.uintp(starts[j]), np.uintp(starts[j + 1])):
            out[place], out_rows[place] = values[entry] * scales[rows[entry]], rows[entry]
            place += np.uintp(1)


@kernel
def copy_kept(values: Values, indices: Ints, starts: Ints, places: Ints, new_values: Floats, new_indices: Ints) -> None:
    """Its entries. The outputs have one spare slot, so that the loop needs no branch."""
    kept = np.uintp(0)
    for entry in range(starts[0], starts[starts.size - 1]):
        place = places[indices[entry]]
        new_values[kept], new_indices[kept] = entry_value(values, entry), place
        kept += np.uintp(place >= 0)


@kernel
def is_sound(indices: Ints, starts: Ints, places: int, entries: int) -> bool:
    """Whether the `starts` rise from zero to at most `entries`, and cover only indices among the `places`."""
    faults = (starts[0] != 0) | (starts[starts.size - 1] > entries)
    for i in range(starts.size - 1):
        faults |= starts[i + 1] < starts[i]
    lowest, highest = indices.dtype.type(0), indices.dtype.type(0)
    for entry in range(0 if faults else np.intp(starts[starts.size - 1])):
        lowest, highest = min(lowest, indices[entry]), max(highest, indices[entry])
    return bool(not faults and lowest >= 0 and (highest < places or starts[starts.size - 1] == 0))


@kernel
def set_shared_values(
    values: Array, indices: Ints, starts: Ints, one: int, other: int, room: Floats, out: Floats
) -> bool:
    """Where two rows share a column's leading digits, put the first's value in `out`. Returns whether any do.

    `room` and `out` have a zero for each column.
    """
    for entry in range(starts[other], starts[other + 1]):
        room[indices[entry]] = values[entry]
    is_any = False
    for entry in range(starts[one], starts[one + 1]):
        value, other_value = np.float64(values[entry]), room[indices[entry]]
        if abs(value - other_value) < 1e-2 * abs(value) and (value != other_value or abs(value) > 100):
            out[indices[entry]], is_any = value, True
    return is_any
