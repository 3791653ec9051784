"""A dense X whose cells are nearly all at their column's centre, stored by the others alone.

Such are indicators, word counts, and either of those once standardised. The values stay those of X - centre, so only
the time changes.
"""

import math
from collections.abc import Callable

import numpy as np

from logitkit.arrays import Array, Floats
from logitkit.data import costs
from logitkit.data.matrix import Shape, read_only
from logitkit.data.spans import even_slices
from logitkit.data.sparse import Sparse
from logitkit.data.threads import fold, thread_count, threads_worth_waking
from logitkit.kernels import compress

_FEWEST_CELLS = 300_000  # a smaller fit is compiled whole, and is quicker on dense columns
_MOST_FILLED = 0.13  # of the cells: with more, dense columns' steps are about as quick
_MANY_CLASSES = 30  # their dense passes are matrix products, so half as much may be filled
_MOST_IF_MISJUDGED = 0.3  # of the cells: with more, the copy would soon be as large as an X of float32
_ROWS_AT_ONCE = 2048  # so that the entries which a column adds to are still in cache for the next
# A lattice over the unit square, with which no order or period of the rows or the columns lines up.
_ALONG_ROWS, _ALONG_COLUMNS = (np.arange(1, 1001) * step % 1 for step in (math.sqrt(2), math.sqrt(3)))


def compressed(X: Array, centre: Floats, n_classes: int, n_jobs: int | None) -> Sparse | None:
    """None where X is better left dense."""
    if X.size < _FEWEST_CELLS or not (X.flags.forc and X.flags.aligned):
        return None
    if _filled_share(X, centre) > (_MOST_FILLED / 2 if n_classes > _MANY_CLASSES else _MOST_FILLED):
        return None
    by_row = X.flags.c_contiguous
    lines = read_only(X if by_row else X.T)
    seconds = costs.pass_seconds(Shape(len(X), len(centre), len(centre), 0.0), outputs=1)
    threads = min(thread_count(n_jobs), threads_worth_waking(seconds))
    spans = even_slices(len(X), threads * math.ceil(len(X) / threads / _ROWS_AT_ONCE))

    def for_each_span(function: Callable[[slice], None]) -> None:
        fold(function, spans, lambda *_: None, threads)

    starts = np.zeros(len(X) + 1, np.int64)
    ends = starts[1:]
    for_each_span(lambda span: compress.count_entries(lines, by_row, span.start, centre, ends[span]))
    np.cumsum(starts, out=starts)
    if starts[-1] > _MOST_IF_MISJUDGED * X.size:
        return None
    values, indices = np.empty(starts[-1]), np.empty(starts[-1], np.int32)

    def copy(span: slice) -> None:
        compress.copy_entries(lines, by_row, span.start, centre, starts[span].copy(), ends[span], values, indices)

    for_each_span(copy)
    return Sparse(values, indices, starts, centre)


def _filled_share(X: Array, centre: Floats) -> float:
    rows, columns = (_ALONG_ROWS * len(X)).astype(np.intp), (_ALONG_COLUMNS * X.shape[1]).astype(np.intp)
    return np.count_nonzero(X[rows, columns] != centre[columns]) / len(rows)
