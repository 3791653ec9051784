"""The loss and gradient of several outputs, for a dense matrix in C order.

With several outputs the time goes to arithmetic. So a run of rows is first copied to a *panel*: centred, in float64,
aligned with the cache's lines, and padded with zeros to whole vectors. The products then do nothing but multiply.
`coef`, `tile` and `gradient` are aligned too, and are padded to a multiple of `SUMS` outputs.
"""

import numpy as np

from logitkit.arrays import Array, Floats
from logitkit.kernels.compile import kernel, part
from logitkit.kernels.dense import centred_run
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
    store,
)


@part
def _add_scores(panel: Floats, rows: int, columns: int, coef: Floats, tile: Floats) -> None:
    for i in range(0, rows, LINES):
        for k in range(0, len(coef), SUMS):
            a = b = c = d = splat(0.0)
            for j in range(0, columns, LANES):
                x = load_lines(panel, i, i + LINES, j, j + LANES)
                a = multiply_add(x, load_repeated(coef, k, j, j + LANES), a)
                b = multiply_add(x, load_repeated(coef, k + 1, j, j + LANES), b)
                if SUMS > 2:
                    c = multiply_add(x, load_repeated(coef, k + 2, j, j + LANES), c)
                    d = multiply_add(x, load_repeated(coef, k + 3, j, j + LANES), d)
            add_line_sums(tile, k, i, i + LINES, a)
            add_line_sums(tile, k + 1, i, i + LINES, b)
            if SUMS > 2:
                add_line_sums(tile, k + 2, i, i + LINES, c)
                add_line_sums(tile, k + 3, i, i + LINES, d)


@part
def _add_gradient(panel: Floats, rows: int, tile: Floats, gradient: Floats, X: Array, next_row: int) -> None:
    """Meanwhile it fetches the next panel's rows of X, a few between each product and the next."""
    at = np.uintp
    fetched = -(-rows * SUMS // len(gradient))
    for j in range(0, X.shape[1], WIDTH):
        end = j + WIDTH
        for k in range(0, len(gradient), SUMS):
            for i in range(k // SUMS * fetched, min((k // SUMS + 1) * fetched, rows)):
                prefetch(X, next_row + i, j)
            a, b = load(gradient, k, j, end), load(gradient, k + 1, j, end)
            c, d = load(gradient, k + SUMS - 2, j, end), load(gradient, k + SUMS - 1, j, end)
            for i in range(rows):
                x = load(panel, i, j, end)
                a = multiply_add(x, splat(tile[at(k), at(i)]), a)
                b = multiply_add(x, splat(tile[at(k + 1), at(i)]), b)
                if SUMS > 2:
                    c = multiply_add(x, splat(tile[at(k + 2), at(i)]), c)
                    d = multiply_add(x, splat(tile[at(k + 3), at(i)]), d)
            store(gradient, k, j, end, a)
            store(gradient, k + 1, j, end, b)
            if SUMS > 2:
                store(gradient, k + 2, j, end, c)
                store(gradient, k + 3, j, end, d)


@kernel
def fused_pass(
    X: Array,
    first: int,
    end: int,
    centre: Floats,
    theta: Floats,
    link: Link,
    panel: Floats,
    coef: Floats,
    tile: Floats,
    scratch: Floats,
    gradient: Floats,
    sums: Floats,
) -> None:
    """`dense.fused_pass`, but for the columns' part of `sums`, which goes to `gradient`."""
    columns, scores = X.shape[1], tile[: len(theta)]
    for start in range(first, end, len(panel)):
        rows = min(len(panel), end - start)
        for i in range(rows):
            for j in range(0, columns, WIDTH):
                store(panel, i, j, j + WIDTH, centred_run(X, start + i, j, columns, centre, None))
        start_scores(link, scores, theta, start - first, rows)
        _add_scores(panel, rows, columns, coef, tile)
        finish_scores(link, scores, start - first, rows, scratch, sums)
        _add_gradient(panel, rows, tile, gradient, X, start + rows)
