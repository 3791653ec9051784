"""The forms in which a small fit holds X, and the products that it needs. A form's type chooses their code.

A zero is passed on as `n - n`, since Numba would compile the callee again for a literal.
"""

from typing import Any, NamedTuple

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.kernels import dense, sparse
from logitkit.kernels.anderson import add_column, column_dot
from logitkit.kernels.compile import allocating_part_by_type, part_by_type


class DenseColumns(NamedTuple):
    lines: Floats  # one for each column, not yet centred
    centre: Floats  # (1, columns)
    many: bool | None = None  # whether outputs share each load. If not, zero coefficients cost nothing.


class SparseColumns(NamedTuple):
    values: Floats
    indices: Ints
    starts: Ints


class SparseRows(NamedTuple):
    values: Floats
    indices: Ints
    starts: Ints


Storage = DenseColumns | SparseColumns | SparseRows


@part_by_type
def add_scores(X: Any, coef: Any, out: Any) -> Any:
    """out += coef @ X.T"""

    def of_dense(X: Any, coef: Any, out: Any) -> None:
        columns, rows = X.lines.shape
        window = (rows - rows, columns, rows - rows, rows)
        for k in range(len(out) if X.many is None else 1):
            dense.combine(X.lines, window, None, X.centre, coef[k:], out[k:], X.many, rows > 0)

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
        columns, rows = X.lines.shape
        dense.dots(X.lines, (rows - rows, columns, rows - rows, rows), None, X.centre, factors, out, rows > 0)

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
