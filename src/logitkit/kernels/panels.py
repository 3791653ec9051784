"""The loss and gradient of several outputs, for a dense matrix.

With several outputs the time goes to arithmetic. So a run of rows is first copied to a *panel*: centred, aligned with
the cache's lines, and padded with zeros to whole vectors. The products then do nothing but multiply, in the panel's
type, which is float32 for a rough pass. `coef`, `tile` and `gradient` have that type and are aligned too, and are
padded to a multiple of `SUMS` outputs.
"""

from typing import Any

import numpy as np

from logitkit.arrays import Array, Floats
from logitkit.kernels.compile import kernel, part, part_by_type
from logitkit.kernels.dense import centred_run
from logitkit.kernels.link import Link, finish_scores, start_scores
from logitkit.kernels.simd import (
    LINES,
    SUMS,
    WIDTH,
    multiply_add,
    prefetch,
    prefetch_cell,
    whole_add_line_sums,
    whole_lanes,
    whole_lines,
    whole_load,
    whole_splat,
    whole_store,
)

_BYTES_OF_A_LINE = 2048  # that scores take at once, so that the lines of `coef` and the panel stay in the nearest cache
_CELLS_A_LINE = 8  # of the cache, at the fewest
_COLUMNS_AHEAD = 8
_PANELS_IN_A_SUM = 32  # float32 would lose digits in a longer one


def _read_rows_as_doubles(X: Array, start: int, rows: int, centre: Array, panel: Array) -> None:
    for i in range(rows):
        for j in range(0, X.shape[1], WIDTH):
            whole_store(panel, i, j, centred_run(X, start + i, j, X.shape[1], centre, None))


def _read_rows_as_singles(X: Array, start: int, rows: int, centre: Array, panel: Array) -> None:
    at = np.uintp
    for i in range(rows):
        for j in range(X.shape[1]):
            panel[at(i), j] = X[at(start + i), j] - centre[0, j]


def _read_columns(X: Array, start: int, rows: int, centre: Array, panel: Array) -> None:
    at = np.uintp
    for j in range(X.shape[1]):
        for i in range(0, rows + _CELLS_A_LINE - 1, _CELLS_A_LINE):  # short columns defeat the hardware's prefetcher
            prefetch_cell(X, start + min(i, rows - 1), j + _COLUMNS_AHEAD)
        middle = centre[0, j]
        for i in range(rows):
            panel[at(i), j] = X[at(start + i), j] - middle


@part_by_type
def read_panel(X: Any, start: Any, rows: Any, centre: Any, panel: Any) -> Any:
    if X.layout != "C":
        return _read_columns
    return _read_rows_as_singles if panel.dtype.bitwidth == 32 else _read_rows_as_doubles


@part_by_type
def _prefetch_row(X: Any, row: Any, first: Any, end: Any) -> Any:
    def by_row(X: Any, row: Any, first: Any, end: Any) -> None:
        for j in range(first, end, WIDTH):
            prefetch(X, row, j)

    return by_row if X.layout == "C" else lambda X, row, first, end: None


@part
def _add_scores(panel: Array, rows: int, first: int, end: int, coef: Array, tile: Array) -> None:
    """Of the columns from `first` to `end`."""
    for i in range(0, rows, LINES):
        for k in range(0, len(coef), SUMS):
            a = b = c = d = whole_splat(panel, 0.0)
            for j in range(first, end, whole_lanes(panel)):
                x = whole_lines(panel, i, j, 1)
                a = multiply_add(x, whole_lines(coef, k, j, 0), a)
                b = multiply_add(x, whole_lines(coef, k + 1, j, 0), b)
                if SUMS > 2:
                    c = multiply_add(x, whole_lines(coef, k + 2, j, 0), c)
                    d = multiply_add(x, whole_lines(coef, k + 3, j, 0), d)
            whole_add_line_sums(tile, k, i, a)
            whole_add_line_sums(tile, k + 1, i, b)
            if SUMS > 2:
                whole_add_line_sums(tile, k + 2, i, c)
                whole_add_line_sums(tile, k + 3, i, d)


@part
def _add_gradient(panel: Array, rows: int, tile: Array, gradient: Array, X: Array, next_row: int) -> None:
    """Meanwhile it fetches the next panel's rows of X, a few between each product and the next."""
    at = np.uintp
    fetched, width = -(-rows * SUMS // len(gradient)), LINES * whole_lanes(panel)
    for j in range(0, X.shape[1], width):
        for k in range(0, len(gradient), SUMS):
            for i in range(k // SUMS * fetched, min((k // SUMS + 1) * fetched, rows)):
                _prefetch_row(X, next_row + i, j, j + width)
            a, b = whole_load(gradient, k, j), whole_load(gradient, k + 1, j)
            c, d = whole_load(gradient, k + SUMS - 2, j), whole_load(gradient, k + SUMS - 1, j)
            for i in range(rows):
                x = whole_load(panel, i, j)
                a = multiply_add(x, whole_splat(panel, tile[at(k), at(i)]), a)
                b = multiply_add(x, whole_splat(panel, tile[at(k + 1), at(i)]), b)
                if SUMS > 2:
                    c = multiply_add(x, whole_splat(panel, tile[at(k + 2), at(i)]), c)
                    d = multiply_add(x, whole_splat(panel, tile[at(k + 3), at(i)]), d)
            whole_store(gradient, k, j, a)
            whole_store(gradient, k + 1, j, b)
            if SUMS > 2:
                whole_store(gradient, k + 2, j, c)
                whole_store(gradient, k + 3, j, d)


@part
def _move_gradient(gradient: Array, columns: int, sums: Floats) -> None:
    for k in range(len(sums)):
        for j in range(columns):
            sums[k, j] += gradient[k, j]
            gradient[k, j] = 0


@kernel
def fused_pass(
    X: Array,
    centre: Array,
    theta: Floats,
    link: Link,
    panel: Array,
    coef: Array,
    tile: Array,
    scratch: Array,
    gradient: Array,
    sums: Floats,
) -> None:
    """As `dense.fused_pass`."""
    columns, scores = X.shape[1], tile[: len(theta)]
    run = _BYTES_OF_A_LINE // panel.itemsize
    for done, start in enumerate(range(0, len(X), len(panel)), 1):
        rows = min(len(panel), len(X) - start)
        read_panel(X, start, rows, centre, panel)
        start_scores(link, scores, theta, start, rows)
        for j in range(0, columns, run):
            _add_scores(panel, rows, j, min(j + run, columns), coef, tile)
        finish_scores(link, scores, start, rows, scratch, sums)
        _add_gradient(panel, rows, tile, gradient, X, start + rows)
        if done % _PANELS_IN_A_SUM == 0 or start + rows == len(X):
            _move_gradient(gradient, columns, sums)
