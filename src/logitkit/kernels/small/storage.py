"""The forms in which a small fit holds X, and the products that it needs. A form's type chooses their code.

Dense columns go four at a time, and the last few are made up with repeats. They mostly lie in cache, where plain loops
are quicker than `dense`'s. A zero is passed on as `n - n`, since Numba would compile the callee again for a literal.
"""

from typing import Any, NamedTuple

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.kernels import dense, sparse
from logitkit.kernels.anderson import add_column, column_dot
from logitkit.kernels.compile import allocating_part_by_type, part, part_by_type
from logitkit.kernels.dense import centred


class DenseColumns(NamedTuple):
    lines: Floats  # one for each column, not yet centred
    centre: Floats  # (1, columns)


class SparseColumns(NamedTuple):
    values: Floats
    indices: Ints
    starts: Ints


class SparseRows(NamedTuple):
    values: Floats
    indices: Ints
    starts: Ints


Storage = DenseColumns | SparseColumns | SparseRows


@part
def _next_in_use(coef: Floats, first: int, end: int) -> int:
    """The next column that has a coefficient for some output, or `end`."""
    for j in range(first, end):
        for k in range(len(coef)):
            if coef[k, j] != 0.0:
                return j
    return end


@part_by_type
def add_scores(X: Any, coef: Any, out: Any) -> Any:
    """out += coef @ X.T"""

    def of_dense(X: Any, coef: Any, out: Any) -> None:
        lines, centre, end = X.lines, X.centre[0], len(X.lines)
        a = _next_in_use(coef, end - end, end)
        while a < end:
            b = _next_in_use(coef, a + 1, end)
            c = _next_in_use(coef, b + 1, end)
            d = _next_in_use(coef, c + 1, end)
            following = _next_in_use(coef, d + 1, end)
            b, c, d = (b if b < end else a), (c if c < end else a), (d if d < end else a)
            four, middle = (lines[a], lines[b], lines[c], lines[d]), (centre[a], centre[b], centre[c], centre[d])
            for k in range(len(out)):
                times, scores = (coef[k, a], coef[k, b] * (b > a), coef[k, c] * (c > a), coef[k, d] * (d > a)), out[k]
                for i in range(scores.size):
                    total = times[0] * centred(four[0][i], middle[0]) + times[1] * centred(four[1][i], middle[1])
                    total += times[2] * centred(four[2][i], middle[2]) + times[3] * centred(four[3][i], middle[3])
                    scores[i] += total
            a = following

    def of_columns(X: Any, coef: Any, out: Any) -> None:
        for k in range(len(out)):
            for j in range(X.starts.size - 1):
                if coef[k, j] != 0.0:
                    add_column(X.values, X.indices, X.starts[j], X.starts[j + 1], coef[k, j], out[k])

    def of_rows(X: Any, coef: Any, out: Any) -> None:
        for k in range(len(out)):
            for i in range(X.starts.size - 1):
                out[k, i] += column_dot(X.values, X.indices, X.starts[i], X.starts[i + 1], coef[k])

    return {DenseColumns: of_dense, SparseColumns: of_columns, SparseRows: of_rows}[X.instance_class]


@part_by_type
def add_transposed(X: Any, factors: Any, out: Any) -> Any:
    """out += factors @ X"""

    def of_dense(X: Any, factors: Any, out: Any) -> None:
        lines, centre, last = X.lines, X.centre[0], len(X.lines) - 1
        for a in range(0, last + 1, 4):
            b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
            middle = centre[a], centre[b], centre[c], centre[d]
            for k in range(len(out)):
                of_a = of_b = of_c = of_d = 0.0
                for i in range(factors.shape[1]):
                    of_a += factors[k, i] * centred(lines[a, i], middle[0])
                    of_b += factors[k, i] * centred(lines[b, i], middle[1])
                    of_c += factors[k, i] * centred(lines[c, i], middle[2])
                    of_d += factors[k, i] * centred(lines[d, i], middle[3])
                out[k, a], out[k, b], out[k, c], out[k, d] = (
                    out[k, a] + of_a,
                    out[k, b] + of_b,
                    out[k, c] + of_c,
                    out[k, d] + of_d,
                )

    def of_columns(X: Any, factors: Any, out: Any) -> None:
        for k in range(len(out)):
            for j in range(X.starts.size - 1):
                out[k, j] += column_dot(X.values, X.indices, X.starts[j], X.starts[j + 1], factors[k])

    def of_rows(X: Any, factors: Any, out: Any) -> None:
        for k in range(len(out)):
            for i in range(X.starts.size - 1):
                add_column(X.values, X.indices, X.starts[i], X.starts[i + 1], factors[k, i], out[k])

    return {DenseColumns: of_dense, SparseColumns: of_columns, SparseRows: of_rows}[X.instance_class]


@part_by_type
def add_moments(X: Any, weights: Any, out: Any) -> Any:
    """out[0] += the columns' weighted sums, and out[1] those of their entries' squares."""

    def of_dense(X: Any, weights: Any, out: Any) -> None:
        dense.add_moments(X.lines, out.size - out.size, None, X.centre, weights, out)

    def of_rows(X: Any, weights: Any, out: Any) -> None:
        sums, squares = out[0], out[1]
        for i in range(weights.size):
            for entry in range(np.uintp(X.starts[i]), np.uintp(X.starts[i + 1])):
                j, weighted = X.indices[entry], weights[i] * X.values[entry]
                sums[j] += weighted
                squares[j] += weighted * X.values[entry]

    return {DenseColumns: of_dense, SparseRows: of_rows}[X.instance_class]


@part_by_type
def copy_column(X: Any, j: Any, out: Any) -> Any:
    """Into a line with a place for every row."""

    def of_dense(X: Any, j: Any, out: Any) -> None:
        for i in range(out.size):
            out[i] = X.lines[j, i] - X.centre[0, j]

    def of_columns(X: Any, j: Any, out: Any) -> None:
        for i in range(out.size):
            out[i] = 0.0
        add_column(X.values, X.indices, X.starts[j], X.starts[j + 1], 1.0, out)

    return {DenseColumns: of_dense, SparseColumns: of_columns}[X.instance_class]


@allocating_part_by_type
def scaled_columns(X: Any, columns: Any, scales: Any) -> Any:
    """diag(scales) @ X[:, columns], as its values, their rows (None if dense) and each column's start."""

    def of_dense(X: Any, columns: Any, scales: Any) -> Any:
        lines, starts = np.empty((columns.size, scales.size), np.float32), np.empty(columns.size + 1, np.intp)
        dense.scaled_columns(X.lines, scales.size - scales.size, None, X.centre, columns, scales, lines)
        for c in range(starts.size):
            starts[c] = c * scales.size
        return lines.reshape(lines.size), None, starts

    def of_columns(X: Any, columns: Any, scales: Any) -> Any:
        starts = np.empty(columns.size + 1, np.intp)
        starts[0] = 0
        for c in range(columns.size):
            starts[c + 1] = starts[c] + X.starts[columns[c] + 1] - X.starts[columns[c]]
        values, rows = np.empty(starts[columns.size]), np.empty(starts[columns.size], np.uint32)
        sparse.scaled_columns(X.values, X.indices, X.starts, columns, scales, values, rows)
        return values, rows, starts

    return {DenseColumns: of_dense, SparseColumns: of_columns}[X.instance_class]
