"""A matrix stored by its non-zero entries: SciPy's CSR, or the codes of categorical columns."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse as scipy_sparse

from logitkit.arrays import Array, Floats, Ints
from logitkit.data.dense import typical_rows
from logitkit.data.matrix import Columns, Matrix, Shape, read_only
from logitkit.data.panels import round_up
from logitkit.kernels import copies, sparse
from logitkit.kernels.link import SCRATCH_LINES, Link
from logitkit.kernels.sampling import DWARFS, unless_fill_value
from logitkit.kernels.simd import QUAD
from logitkit.kernels.small.storage import SparseColumns, SparseRows

_TILE_ROWS = 32
_FEWEST_COLUMNS_TO_DROP = 5000
_ENTRIES_WORTH_A_COLUMN = 20  # a move spends as long on one coefficient as a pass does on these
_WORTH_DROPPING = 0.7  # the share of the columns that are left
_ENTRIES_KEPT_TWICE = 4e6  # by row and by column, which spares coordinate descent a scan at every step


class Sparse(Matrix):
    """`values` is None where every entry is one. They are already centred: `centre` only records by how much."""

    def __init__(self, values: Array | None, indices: Ints, starts: Ints, centre: Floats) -> None:
        self._values = None if values is None else read_only(np.ascontiguousarray(values))
        self._indices = read_only(np.ascontiguousarray(indices).view(f"u{indices.itemsize}"))
        self._starts = starts.astype(np.uint64, copy=False)
        self.centre = centre
        rows = len(starts) - 1
        self.shape = Shape(rows, len(centre), 0, (int(starts[-1]) - int(starts[0])) / max(rows, 1))

    @classmethod
    def from_csr(cls, X: Any, centre: Floats) -> "Sparse":
        """Only columns with an entry in every row may have a centre; the values are copied if any has."""
        values = X.data - centre[X.indices] if np.count_nonzero(centre) else X.data
        return cls(values, X.indices, X.indptr, centre)

    @classmethod
    def from_codes(cls, codes: Sequence[Ints], levels: Sequence[int]) -> "Sparse":
        """A column for each level of each categorical column, stored as one index a cell."""
        firsts = np.cumsum([0, *levels]).tolist()
        indices = np.empty((len(codes[0]), len(codes)), np.uint16 if firsts[-1] < 1 << 16 else np.uint32)
        tile = np.empty((len(codes), 8192), indices.dtype)
        for start in range(0, len(indices), tile.shape[1]):
            run = indices[start : start + tile.shape[1]]
            for line, column, first in zip(tile, codes, firsts, strict=False):
                line[: len(run)] = column[start : start + len(run)]
                line += first
            run[:] = tile[:, : len(run)].T
        starts = np.arange(0, indices.size + 1, len(codes), dtype=np.uint64)
        matrix = cls(None, indices.reshape(-1), starts, np.zeros(firsts[-1]))
        matrix.level_groups = [slice(first, end) for first, end in pairwise(firsts)]
        return matrix

    @property
    def stored(self) -> tuple[Array | None, Ints, Ints]:
        return self._values, self._indices, self._starts

    @property
    def _entries(self) -> slice:
        return slice(int(self._starts[0]), int(self._starts[-1]))

    def window(self, first: int, end: int) -> "Sparse":
        return Sparse(self._values, self._indices, self._starts[first : end + 1], self.centre)

    def take_rows(self, rows: Ints) -> "Sparse":
        firsts = self._starts[rows].astype(np.intp)
        lengths = self._starts[rows + 1].astype(np.intp) - firsts
        entries, starts = joined_runs(firsts, lengths)
        values = None if self._values is None else self._values[entries]
        return Sparse(values, self._indices[entries], starts, self.centre)

    def _places(self, columns: Ints) -> Ints:
        places = np.full(self.shape.columns, -1, np.int32)
        places[columns] = np.arange(len(columns))
        return places

    def _by_column(self, columns: Ints, scales: Floats) -> Columns:
        places, starts = self._places(columns), np.zeros(len(columns) + 1, np.intp)
        sparse.count_columns(self._indices, self._starts, places, starts)
        starts = np.cumsum(starts) - starts[0]
        values, rows = np.zeros(starts[-1]), np.zeros(starts[-1], np.uint32)
        sparse.by_column(*self.stored, places, scales, np.array([starts, starts]), values, rows)
        return Columns(values, rows, starts)

    @cached_property
    def _columns(self) -> SparseColumns:
        return SparseColumns._make(self._by_column(np.arange(self.shape.columns), np.ones(self.shape.rows)))

    def for_small_fit(self, is_by_column: bool) -> SparseColumns | SparseRows:
        if is_by_column:
            return self._columns
        values = read_only(np.ones(len(self._indices))) if self._values is None else self._values
        return SparseRows(_as_stored(values, np.float64), _as_stored(self._indices, np.uint32), self._starts)

    def scaled_columns(self, columns: Ints, scales: Floats) -> Columns:
        if self.shape.rows * self.shape.sparse_width > _ENTRIES_KEPT_TWICE:
            return self._by_column(columns, scales)
        stored, starts = self._columns, np.zeros(len(columns) + 1, np.intp)
        np.cumsum(stored.starts[columns + 1] - stored.starts[columns], out=starts[1:])
        values, rows = np.empty(starts[-1]), np.empty(starts[-1], np.uint32)
        sparse.scaled_columns(*stored, columns, scales, values, rows)
        return Columns(values, rows, starts)

    def take_columns(self, columns: Ints) -> "Sparse":
        places, starts = self._places(columns), np.zeros(len(self._starts), np.uint64)
        sparse.count_kept(self._indices, self._starts, places, starts)
        values, indices = np.empty(int(starts[-1]) + 1), np.empty(int(starts[-1]) + 1, np.int32)
        sparse.copy_kept(*self.stored, places, values, indices)
        return Sparse(values[:-1], indices[:-1], starts, self.centre[columns])

    @cached_property
    def without_empty_columns(self) -> "tuple[Sparse, Ints] | None":
        """A matrix that shares these values, and the columns that it has. None where that would save little."""
        shape = self.shape
        if self.level_groups or shape.columns < max(_FEWEST_COLUMNS_TO_DROP, shape.entries / _ENTRIES_WORTH_A_COLUMN):
            return None
        indices = self._indices[self._entries]
        is_filled = np.zeros(shape.columns, bool)
        is_filled[indices] = True
        columns = np.flatnonzero(is_filled)
        if not 0 < len(columns) <= _WORTH_DROPPING * shape.columns:
            return None
        values = None if self._values is None else self._values[self._entries]
        narrow = Sparse(values, self._places(columns)[indices], self._starts - self._starts[0], self.centre[columns])
        narrow.without_empty_columns = None
        return narrow, columns

    def first_copies(self, weights: Floats) -> Ints:
        """For each column, the first that has the same entries in every row with weight, going by 64-bit hashes."""
        hashes = np.zeros(self.shape.columns, np.uint64)
        copies.hash_columns(*self.stored, weights, hashes)
        firsts = np.empty(len(hashes), np.intp)
        copies.first_equal(hashes, np.full(2 << len(hashes).bit_length(), -1, np.int32), firsts)
        return firsts

    def absolute_sums(self, weights: Floats) -> Floats:
        """Of each column's cells, with one of the `weights` for each row."""
        sizes = None if self._values is None else np.abs(self._values)
        return np.asarray(Sparse(sizes, self._indices, self._starts, self.centre).transposed(weights[None])[0])

    def add_scores(self, coef: Floats, out: Floats) -> None:
        sparse.add_scores(*self.stored, by_column_and_output(coef), out, _room_for_row(len(coef)))

    def transposed(self, values: Floats) -> Floats:
        out = np.zeros((self.shape.columns, _padded(len(values))))
        sparse.add_transposed(*self.stored, values, out, _room_for_row(len(values)))
        return out.T[: len(values)]

    def fused_pass(self, theta: Floats, link: Link) -> Floats:
        outputs = len(theta)
        gradient, totals = np.zeros((self.shape.columns + 2, _padded(outputs))), np.zeros((outputs, 2))
        room = np.empty((outputs + SCRATCH_LINES, _TILE_ROWS))
        sparse.fused_pass(
            *self.stored, by_column_and_output(theta), gradient, _room_for_row(outputs),
            theta, link, room[:outputs], room[outputs:], totals,
        )  # fmt: skip
        gradient[-2:, :outputs] = totals.T
        return gradient.T[:outputs]

    def moments(self, weights: Floats) -> Floats:
        columns, outputs = self.shape.columns, len(weights)
        out = np.zeros((columns, 2 * _padded(outputs)))
        sparse.add_moments(*self.stored, np.ascontiguousarray(weights), np.zeros(columns), out, _room_for_row(outputs))
        return out.reshape(columns, 2, -1).transpose(1, 2, 0)[:, :outputs]

    def gram(self, weights: Floats) -> Floats:
        half = np.zeros((self.shape.columns + 1,) * 2)
        sparse.add_half_gram(*self.stored, weights, half)
        return half + half.T

    def to_host(self) -> Any:
        indices = self._indices[self._entries].astype(np.int64)
        values = np.ones(len(indices)) if self._values is None else self._values[self._entries].astype(np.float64)
        starts = (self._starts - self._starts[0]).astype(np.int64)
        return scipy_sparse.csr_array((values, indices, starts), shape=self.shape[:2])


def joined_runs(firsts: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """The places of these runs of entries, one run after another, and where each then starts."""
    starts = np.append(0, np.cumsum(lengths))
    return np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], lengths), starts


def _as_stored(array: Array, dtype: type) -> Array:
    """Read-only in this type, so that a small fit is compiled once for all."""
    return array if array.dtype == dtype else read_only(array.astype(dtype))


def _padded(outputs: int) -> int:
    return outputs if outputs == 1 else round_up(outputs, QUAD)


def by_column_and_output(coef: Floats) -> Floats:
    """As the kernels lay coefficients out."""
    if _padded(len(coef)) == len(coef):
        return np.ascontiguousarray(coef.T)
    turned = np.zeros((coef.shape[1], _padded(len(coef))))
    turned[:, : len(coef)] = coef.T
    return turned


def _room_for_row(outputs: int) -> Floats | None:
    return np.zeros((1, _padded(outputs))) if outputs > 1 else None


def sparse_centre_of(X: Any, weights: Floats) -> Floats:
    """Zero, but for full columns (times, years) whose values share so many digits that products would lose the rest."""
    centre = np.zeros(X.shape[1])
    typical = typical_rows(X.shape[0], weights)
    if sparse.set_shared_values(X.data, X.indices, X.indptr, typical[0], typical[-1], np.zeros(len(centre)), centre):
        columns = np.flatnonzero(centre)
        suspects = X[:, columns].tocsc()
        entries = np.diff(suspects.indptr)
        suspects.sum_duplicates()
        centre[columns] *= (entries == X.shape[0]) & (np.diff(suspects.indptr) == X.shape[0])
        for place in np.flatnonzero(np.abs(centre[columns]) > DWARFS):
            cells = suspects.data[suspects.indptr[place] : suspects.indptr[place + 1]]
            centre[columns[place]] = unless_fill_value(cells, weights, centre[columns[place]])
    return centre
