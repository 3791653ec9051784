"""Products with a dense matrix, centred as it is read.

A *line* is a row of the stored array: a row of a C-ordered X, or a column of a Fortran-ordered one. Scores and
gradients are then the same two products, `_dots` and `_combine`, with their parts exchanged. The centre comes as
`along` the lines (C order) or `across` them (Fortran order), and the other is None.
"""

from typing import Any

import numpy as np

from logitkit.arrays import Array, Floats, Ints
from logitkit.kernels.compile import kernel, part
from logitkit.kernels.link import finish_scores, start_scores
from logitkit.kernels.simd import (
    LANES,
    LINES,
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

Centre = Floats | None
Window = tuple[int, int, int, int]  # first line, end line, first place along the line, end place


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
def _centred_run(A: Array, i: int, j: int, stop: int, along: Centre, across: Centre) -> Any:
    x = load(A, i, j, stop)
    if along is not None:
        x = subtract(x, load(along, 0, j, stop))
    if across is not None:
        x = subtract(x, splat(across[0, np.uintp(i)]))
    return x


@part
def _dots(A: Array, window: Window, along: Centre, across: Centre, V: Floats, out: Floats, many: bool | None) -> None:
    """out[k, line] += line . V[k]. With `many`, four outputs share each load."""
    top, bottom, left, right = window
    length, last = right - left, out.shape[0] - 1
    for i in range(top, bottom, LINES):
        for k in range(0, last + 1, 4):
            a = b = c = d = splat(0.0)
            for j in range(0, length, LANES):
                x = _centred_lines(A, i, bottom - 1, left + j, right, along, across)
                a = multiply_add(x, load_repeated(V, k, j, length), a)
                if many is not None:
                    b = multiply_add(x, load_repeated(V, min(k + 1, last), j, length), b)
                    c = multiply_add(x, load_repeated(V, min(k + 2, last), j, length), c)
                    d = multiply_add(x, load_repeated(V, min(k + 3, last), j, length), d)
            add_line_sums(out, k, i - top, bottom - top, a)
            if many is not None:
                if k + 1 <= last:
                    add_line_sums(out, k + 1, i - top, bottom - top, b)
                if k + 2 <= last:
                    add_line_sums(out, k + 2, i - top, bottom - top, c)
                if k + 3 <= last:
                    add_line_sums(out, k + 3, i - top, bottom - top, d)


@part
def _combine(
    A: Array, window: Window, along: Centre, across: Centre, U: Floats, out: Floats, many: bool | None
) -> None:
    """out[k] += the sum over lines of U[k, line] * line. With `many`, four outputs share each load."""
    top, bottom, left, right = window
    length, last, at = right - left, out.shape[0] - 1, np.uintp
    group = 8 if along is None else 32
    for first in range(top, bottom, group):
        end = min(first + group, bottom)
        for j in range(0, length, WIDTH):
            for k in range(0, last + 1, 4):
                kb, kc, kd = min(k + 1, last), min(k + 2, last), min(k + 3, last)
                a = b = c = d = load(out, k, j, length)
                if many is not None:
                    b, c, d = load(out, kb, j, length), load(out, kc, j, length), load(out, kd, j, length)
                for i in range(first, end):
                    # Fetch what the next tile, or the next group of columns, will read at this place.
                    if k == 0:
                        prefetch(A, i + (group if along is None else bottom - top), left + j)
                    x = _centred_run(A, i, left + j, right, along, across)
                    a = multiply_add(x, splat(U[at(k), at(i - top)]), a)
                    if many is not None:
                        b = multiply_add(x, splat(U[at(kb), at(i - top)]), b)
                        c = multiply_add(x, splat(U[at(kc), at(i - top)]), c)
                        d = multiply_add(x, splat(U[at(kd), at(i - top)]), d)
                store(out, k, j, length, a)
                if many is not None:
                    store(out, kb, j, length, b)
                    store(out, kc, j, length, c)
                    store(out, kd, j, length, d)


@part
def _scores(
    A: Array, first: int, end: int, along: Centre, across: Centre, coef: Floats, out: Floats, many: bool | None
) -> None:
    if along is not None:
        _dots(A, (first, end, A.shape[1] - A.shape[1], A.shape[1]), along, across, coef, out, many)
    if across is not None:
        _combine(A, (A.shape[0] - A.shape[0], A.shape[0], first, end), along, across, coef, out, many)


@part
def _gradient(
    A: Array, first: int, end: int, along: Centre, across: Centre, values: Floats, out: Floats, many: bool | None
) -> None:
    if along is not None:
        _combine(A, (first, end, A.shape[1] - A.shape[1], A.shape[1]), along, across, values, out, many)
    if across is not None:
        _dots(A, (A.shape[0] - A.shape[0], A.shape[0], first, end), along, across, values, out, many)


@kernel
def add_scores(
    A: Array, first: int, end: int, along: Centre, across: Centre, coef: Floats, out: Floats, many: bool | None
) -> None:
    """out += coef @ X[first:end].T"""
    _scores(A, first, end, along, across, coef, out, many)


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
    labels: Ints,
    weights: Floats,
    offset: Floats,
    softmax: bool | None,
    tile: Floats,
    scratch: Floats,
    sums: Floats,
) -> None:
    """The loss and gradient, a tile of rows at a time: X comes from memory once, and the second time from cache."""
    for start in range(first, end, tile.shape[1]):
        stop = min(start + tile.shape[1], end)
        start_scores(tile, theta, offset, start - first, stop - start)
        _scores(A, start, stop, along, across, theta, tile, many)
        finish_scores(tile, stop - start, labels[start - first :], weights[start - first :], softmax, scratch, sums)
        _gradient(A, start, stop, along, across, tile, sums, many)


@kernel
def scaled_rows(A: Array, first: int, along: Centre, across: Centre, scales: Floats, out: Floats) -> None:
    """Copy centred rows from `first` on, each times its scale, with the scale as a last column. The order is kept."""
    count, zero = scales.shape[1], splat(0.0)
    if along is not None:
        width = A.shape[1]
        for i in range(count):
            for j in range(0, width, WIDTH):
                x = _centred_run(A, first + i, j, width, along, across)
                store(out, i, j, width, multiply_add(x, splat(scales[0, i]), zero))
            out[i, width] = scales[0, i]
    if across is not None:
        for j in range(A.shape[0]):
            for i in range(0, count, WIDTH):
                x = _centred_run(A, j, first + i, first + count, along, across)
                store(out, j, i, count, multiply_add(x, load(scales, 0, i, count), zero))
        for i in range(count):
            out[A.shape[0], i] = scales[0, i]


@kernel
def scaled_columns(X: Array, columns: Ints, centre: Floats, scales: Floats, out: Array) -> None:
    """out[c] = (X[columns[c]] - centre[columns[c]]) * scales, where each line of X is a column of the data."""
    for c in range(columns.size):
        line, middle = X[columns[c]], centre[columns[c]]
        for i in range(scales.size):
            out[c, i] = (line[i] - middle) * scales[i]
