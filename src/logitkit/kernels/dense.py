"""Products with a dense matrix, centred as it is read.

A *line* is a row of the stored array: a row of a C-ordered X, or a column of a Fortran-ordered one. Scores and
gradients are then the same two products, `dots` and `_combine`, with their parts exchanged. The centre comes as
`along` the lines (C order) or `across` them (Fortran order), and the other is None.
"""

import math
from typing import Any

import numpy as np

from logitkit.arrays import Array, Floats, Ints
from logitkit.kernels.compile import inlined_part, kernel, ordered_part, part
from logitkit.kernels.link import Link, finish_scores, start_scores
from logitkit.kernels.simd import (
    LANES,
    LINES,
    SUMS,
    WIDTH,
    add_line_sums,
    load,
    load_lines,
    load_repeated,
    multiply_add,
    prefetch,
    splat,
    splat_lines,
    store,
    subtract,
)

_LARGEST_SINGLE = 3e38
_ROWS_TO_TURN = 16  # at once: they fill a cache line of a column

Centre = Floats | None
Window = tuple[int, int, int, int]  # first line, end line, first place along the line, end place


@ordered_part
def centred(value: float, centre: float) -> float:
    return value - centre


@part
def _centred_lines(A: Array, i: int, last: int, j: int, stop: int, along: Centre, across: Centre) -> Any:
    x = load_lines(A, i, last, j, stop)
    if along is not None:
        x = subtract(x, load_repeated(along, 0, j, stop))
    if across is not None:
        b, c, d = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        at = np.uintp
        x = subtract(x, splat_lines(across[0, at(i)], across[0, at(b)], across[0, at(c)], across[0, at(d)]))
    return x


@part
def centred_run(A: Array, i: int, j: int, stop: int, along: Centre, across: Centre) -> Any:
    x = load(A, i, j, stop)
    if along is not None:
        x = subtract(x, load(along, 0, j, stop))
    if across is not None:
        x = subtract(x, splat(across[0, np.uintp(i)]))
    return x


@part
def dots(A: Array, window: Window, along: Centre, across: Centre, V: Floats, out: Floats, many: bool | None) -> None:
    """out[k, line] += line . V[k]. With `many`, `SUMS` outputs share each load."""
    top, bottom, left, right = window
    length, last = right - left, out.shape[0] - 1
    for i in range(top, bottom, LINES):
        for k in range(0, last + 1, SUMS):
            a = b = c = d = splat(0.0)
            for j in range(0, length, LANES):
                if across is not None and many is not None and k == 0:  # short columns defeat the hardware's prefetcher
                    prefetch(A, i + LINES + j // LANES % LINES, left + j // WIDTH * WIDTH)
                x = _centred_lines(A, i, bottom - 1, left + j, right, along, across)
                a = multiply_add(x, load_repeated(V, k, j, length), a)
                if many is not None:
                    b = multiply_add(x, load_repeated(V, min(k + 1, last), j, length), b)
                if many is not None and SUMS > 2:
                    c = multiply_add(x, load_repeated(V, min(k + 2, last), j, length), c)
                    d = multiply_add(x, load_repeated(V, min(k + 3, last), j, length), d)
            add_line_sums(out, k, i - top, bottom - top, a)
            if many is not None:
                if k + 1 <= last:
                    add_line_sums(out, k + 1, i - top, bottom - top, b)
                if SUMS > 2 and k + 2 <= last:
                    add_line_sums(out, k + 2, i - top, bottom - top, c)
                if SUMS > 2 and k + 3 <= last:
                    add_line_sums(out, k + 3, i - top, bottom - top, d)


@inlined_part
def _combine_run(
    A: Array, window: Window, top: int, along: Centre, across: Centre, U: Floats, out: Floats, j: int
) -> None:
    """`_combine` for many outputs, on one vector's width of some lines. `j` is that run's place in `out`."""
    first, end, left, right = window
    stop, last, at = j + right - left, out.shape[0] - 1, np.uintp
    for k in range(0, last + 1, SUMS):
        kb, kc, kd = min(k + 1, last), min(k + 2, last), min(k + 3, last)
        a, b, c, d = load(out, k, j, stop), load(out, kb, j, stop), load(out, kc, j, stop), load(out, kd, j, stop)
        for i in range(first, end):
            x = centred_run(A, i, left, right, along, across)
            a = multiply_add(x, splat(U[at(k), at(i - top)]), a)
            b = multiply_add(x, splat(U[at(kb), at(i - top)]), b)
            if SUMS > 2:
                c = multiply_add(x, splat(U[at(kc), at(i - top)]), c)
                d = multiply_add(x, splat(U[at(kd), at(i - top)]), d)
        store(out, k, j, stop, a)
        store(out, kb, j, stop, b)
        if SUMS > 2:
            store(out, kc, j, stop, c)
            store(out, kd, j, stop, d)


@part
def _combine(
    A: Array, window: Window, along: Centre, across: Centre, U: Floats, out: Floats, many: bool | None, skip: bool
) -> None:
    """out[k] += the sum over lines of U[k, line] * line. With `many`, `SUMS` outputs share each load.

    With `skip`, one output does not read the columns whose coefficients are zero, and so cannot notice a NaN there.
    """
    top, bottom, left, right = window
    length, at = right - left, np.uintp
    group, skips = 8 if along is None else 32, skip and along is None
    # Each place is fetched for the next tile, or for the next group of columns.
    ahead = group if along is None else bottom - top
    for first in range(top, bottom, group):
        end = min(first + group, bottom)
        for j in range(0, length, WIDTH):
            if many is None:
                sums = load(out, 0, j, length)
                for i in range(first, end):
                    if not (skips and U[0, at(min(i + group, bottom - 1) - top)] == 0.0):
                        prefetch(A, i + ahead, left + j)
                    if not (skips and U[0, at(i - top)] == 0.0):
                        x = centred_run(A, i, left + j, right, along, across)
                        sums = multiply_add(x, splat(U[0, at(i - top)]), sums)
                store(out, 0, j, length, sums)
            if many is not None:
                for i in range(first, end):
                    prefetch(A, i + ahead, left + j)
                if j + WIDTH <= length:  # this copy of the loop is compiled without the tests for a short run
                    _combine_run(A, (first, end, left + j, left + j + WIDTH), top, along, across, U, out, j)
                else:
                    _combine_run(A, (first, end, left + j, right), top, along, across, U, out, j)


@part
def _scores(
    A: Array,
    first: int,
    end: int,
    along: Centre,
    across: Centre,
    coef: Floats,
    out: Floats,
    many: bool | None,
    skip: bool,
) -> None:
    if along is not None:
        dots(A, (first, end, A.shape[1] - A.shape[1], A.shape[1]), along, across, coef, out, many)
    if across is not None:
        _combine(A, (A.shape[0] - A.shape[0], A.shape[0], first, end), along, across, coef, out, many, skip)


@part
def _gradient(
    A: Array, first: int, end: int, along: Centre, across: Centre, values: Floats, out: Floats, many: bool | None
) -> None:
    if along is not None:
        _combine(A, (first, end, A.shape[1] - A.shape[1], A.shape[1]), along, across, values, out, many, False)
    if across is not None:
        dots(A, (A.shape[0] - A.shape[0], A.shape[0], first, end), along, across, values, out, many)


@kernel
def add_scores(
    A: Array,
    first: int,
    end: int,
    along: Centre,
    across: Centre,
    coef: Floats,
    out: Floats,
    many: bool | None,
    skip: bool,
) -> None:
    """out += coef @ X[first:end].T"""
    _scores(A, first, end, along, across, coef, out, many, skip)


@kernel
def add_transposed(
    A: Array, first: int, end: int, along: Centre, across: Centre, values: Floats, out: Floats, many: bool | None
) -> None:
    """out += values @ X[first:end]"""
    _gradient(A, first, end, along, across, values, out, many)


@kernel
def fused_pass(
    A: Array,
    first: int,
    end: int,
    along: Centre,
    across: Centre,
    many: bool | None,
    theta: Floats,
    link: Link,
    tile: Floats,
    scratch: Floats,
    sums: Floats,
) -> None:
    """The loss and gradient, a tile of rows at a time: X comes from memory once, and the second time from cache."""
    for start in range(first, end, tile.shape[1]):
        stop = min(start + tile.shape[1], end)
        start_scores(link, tile, theta, start - first, stop - start)
        _scores(A, start, stop, along, across, theta, tile, many, True)  # the gradient reads every column
        finish_scores(link, tile, start - first, stop - start, scratch, sums)
        _gradient(A, start, stop, along, across, tile, sums, many)


@kernel
def add_moments(A: Array, first: int, along: Centre, across: Centre, weights: Floats, out: Floats) -> None:
    """out[0] += the weighted sums of the columns, and out[1] of their squares, for the rows from `first` on."""
    if along is not None:
        for i in range(weights.size):
            for j in range(A.shape[1]):
                x = centred(A[np.uintp(first + i), j], along[0, j])
                out[0, j] += weights[i] * x
                out[1, j] += weights[i] * x * x
    if across is not None:
        for j in range(A.shape[0]):
            total, squares = 0.0, 0.0
            for i in range(weights.size):
                x = centred(A[j, np.uintp(first + i)], across[0, j])
                total += weights[i] * x
                squares += weights[i] * x * x
            out[0, j] += total
            out[1, j] += squares


@part
def _add_outer_products(tile: Floats, count: int, out: Floats) -> None:
    """The lower triangle of out += tile[:count].T @ tile[:count]. The tile is padded with zeros to whole vectors."""
    size, zero, one, at = out.shape[0], splat(0.0), splat(1.0), np.uintp
    for j in range(0, size, WIDTH):
        for k in range(j, size, SUMS):
            a = b = c = d = zero
            for i in range(count):
                x = load(tile, i, j, j + WIDTH)
                a = multiply_add(x, splat(tile[i, at(k)]), a)
                b = multiply_add(x, splat(tile[i, at(k + 1)]), b)
                if SUMS > 2:
                    c = multiply_add(x, splat(tile[i, at(k + 2)]), c)
                    d = multiply_add(x, splat(tile[i, at(k + 3)]), d)
            for line, sums in enumerate((a, b, c, d)):
                if line < SUMS and k + line < size:
                    store(out, k + line, j, size, multiply_add(sums, one, load(out, k + line, j, size)))


@kernel
def gram(A: Array, first: int, along: Centre, across: Centre, weights: Floats, tile: Floats, out: Floats) -> None:
    """[X 1]' diag(weights) [X 1] into a zeroed `out`, for the rows from `first` on. Zero weights cost nothing."""
    last, row, at = out.shape[0] - 1, 0, np.uintp
    while row < weights.size:
        count = 0
        while count < tile.shape[0] and row < weights.size:
            if weights[row] != 0.0:
                root = math.sqrt(weights[row])
                for j in range(0, last, WIDTH if across is None else 1):
                    if along is not None:
                        x = centred_run(A, first + row, j, last, along, across)
                        store(tile, count, j, j + WIDTH, multiply_add(x, splat(root), splat(0.0)))
                    if across is not None:
                        tile[at(count), at(j)] = centred(A[at(j), at(first + row)], across[0, at(j)]) * root
                tile[count, last] = root
                count += 1
            row += 1
        _add_outer_products(tile, count, out)
    for k in range(last + 1):
        for j in range(k):
            out[j, k] = out[k, j]


@part
def _scaled_single(value: float, centre: float, scale: float) -> float:
    scaled = centred(value, centre) * scale
    return _LARGEST_SINGLE if scaled > _LARGEST_SINGLE else max(scaled, -_LARGEST_SINGLE)


@kernel
def scaled_columns(
    A: Array, first: int, along: Centre, across: Centre, columns: Ints, scales: Floats, out: Array
) -> None:
    """out[c] = the centred column columns[c] times `scales`, for the rows from `first` on.

    `out` is float32, which halves the time of a sweep. A step needs only a few digits: its gradient is exact.
    """
    at = np.uintp
    run = scales.size if along is None else _ROWS_TO_TURN
    for start in range(0, scales.size, run):
        for c in range(columns.size):
            j = at(columns[c])
            for i in range(at(start), at(min(start + run, scales.size))):
                if along is not None:
                    out[c, i] = _scaled_single(A[at(first) + i, j], along[0, j], scales[i])
                if across is not None:
                    out[c, i] = _scaled_single(A[j, at(first) + i], across[0, j], scales[i])
