"""A dense matrix of float32 or float64, in either order."""

import numpy as np
from scipy import sparse

from logitkit.arrays import Array, Floats, Ints
from logitkit.data.matrix import Columns, Matrix, RowFunction, Shape, read_only
from logitkit.data.panels import RoughPanels, pass_by_panels, suits_panels, vector_lines
from logitkit.data.targets import Targets
from logitkit.data.tiled import TiledMatrix
from logitkit.kernels import chosen_scores, dense
from logitkit.kernels.link import SCRATCH_LINES, Link
from logitkit.kernels.sampling import set_centres, spread_rows
from logitkit.kernels.small.storage import DenseColumns

_MANY_OUTPUTS = 24
_LARGEST_GRAM_IN_CACHE = 480  # columns: beyond it BLAS, which works block by block, is the quicker
_WORTH_A_LIBRARY_CALL = 2e6  # multiplications
_WORTH_A_FLOAT32_KERNEL = 100_000  # cells: a small fit of fewer reads them from cache, whatever their type
_ROWS_READ_TOGETHER = 16  # from columns: they share a line of the cache
_TILE_CELLS = 8192  # a tile of X stays in the nearest caches between the scores and the gradient


def typical_rows(n_rows: int, weights: Floats, count: int = 5) -> Ints:
    """Evenly spread among the rows that have weight."""
    rows = np.empty(count, np.intp)
    spread_rows(n_rows, weights, rows)
    return rows


def centre_of(X: Array, weights: Floats) -> Floats:
    """A median of a few rows: no pass is spent on it, an outlier does not move it, and a constant becomes zero."""
    centre = np.empty(X.shape[1])
    set_centres(X, weights, typical_rows(len(X), weights), centre)
    return centre


class Dense(Matrix):
    _columns: DenseColumns | None = None

    def __init__(self, X: Array, centre: Floats, first: int = 0, end: int | None = None) -> None:
        self._X = X if X.flags.forc and X.flags.aligned else X.copy(order="K")
        self.centre = centre
        self._first = first
        self._end = len(X) if end is None else end
        self.shape = Shape(self._end - first, len(centre), len(centre), 0.0)
        self._by_row = self._X.flags.c_contiguous
        # Only a fit centres X, and its first gradient checks every cell. Other scores must read them all.
        self._is_checked = not self._by_row and bool(centre.any())

    @property
    def _lines(self) -> Array:
        return read_only(self._X if self._by_row else self._X.T)

    @property
    def _rows(self) -> Array:
        return self._X[self._first : self._end]

    @property
    def _centres(self) -> tuple[dense.Centre, dense.Centre]:
        return (self.centre[None], None) if self._by_row else (None, self.centre[None])

    def window(self, first: int, end: int) -> "Dense":
        return Dense(self._X, self.centre, self._first + first, self._first + end)

    def take_rows(self, rows: Ints) -> "Dense":
        taken = self._lines.take(rows + self._first, axis=0 if self._by_row else 1)
        return Dense(taken if self._by_row else taken.T, self.centre)

    def take_columns(self, columns: Ints) -> "Dense":
        rows = self._rows
        return Dense(rows.take(columns, axis=1) if self._by_row else rows.T[columns].T, self.centre[columns])

    def _tiled(self) -> TiledMatrix:
        return TiledMatrix(self._rows, self.centre)

    def _suits_blas(self, outputs: int) -> bool:
        """With many outputs the time goes to arithmetic and not to reading X, and BLAS does that faster."""
        return outputs >= _MANY_OUTPUTS and self.shape.rows * self.shape.columns * outputs > _WORTH_A_LIBRARY_CALL

    def rough(self) -> Matrix:
        return RoughPanels(self._rows, self.centre, is_rough=True)

    def has_rough_kernel(self, outputs: int) -> bool:
        return suits_panels(self._rows, outputs, np.float32)

    def add_scores(self, coef: Floats, out: Floats) -> None:
        if self._suits_blas(len(coef)):
            self._tiled().add_scores(coef, out)
            return
        dense.add_scores(
            self._lines, self._first, self._end, *self._centres, coef, out, len(coef) > 1 or None, self._is_checked
        )

    def transposed(self, values: Floats) -> Floats:
        if self._suits_blas(len(values)):
            return self._tiled().transposed(values)
        out = np.zeros((len(values), self.shape.columns))
        dense.add_transposed(self._lines, self._first, self._end, *self._centres, values, out, len(out) > 1 or None)
        return out

    def sums_by_score(self, theta: Floats, targets: Targets, of_scores: RowFunction) -> Floats:
        if self._suits_blas(len(theta)):
            return self._tiled().sums_by_score(theta, targets, of_scores)
        return super().sums_by_score(theta, targets, of_scores)

    def fused_pass(self, theta: Floats, link: Link) -> Floats | None:
        if suits_panels(self._rows, len(theta), np.float64):
            return pass_by_panels(self._rows, self.centre, theta, link, np.float64)
        if self._suits_blas(len(theta)):
            return None
        outputs, columns = len(theta), self.shape.columns
        cells = _TILE_CELLS * min(outputs, 2)  # each output has a fixed cost for each tile
        tile_rows = min(max(cells // columns // 32 * 32, 32), 256) if self._by_row else 512
        sums = np.zeros((outputs, columns + 2))
        room = np.empty((outputs + SCRATCH_LINES, tile_rows))
        dense.fused_pass(
            self._lines, self._first, self._end, *self._centres, outputs > 1 or None,
            theta, link, room[:outputs], room[outputs:], sums,
        )  # fmt: skip
        return sums

    def moments(self, weights: Floats) -> Floats:
        if self._suits_blas(len(weights)):
            return self._tiled().moments(weights)
        out = np.zeros((len(weights), 2, self.shape.columns))
        for line, sums in zip(weights, out, strict=True):
            dense.add_moments(self._lines, self._first, *self._centres, line, sums)
        return out.transpose(1, 0, 2)

    def gram(self, weights: Floats) -> Floats:
        size = self.shape.columns + 1
        if size > _LARGEST_GRAM_IN_CACHE:
            return self._tiled().gram(weights)
        tile = vector_lines(64, size)
        out = np.zeros((size, size))
        dense.gram(self._lines, self._first, *self._centres, weights, tile, out)
        return out

    def for_small_fit(self, is_by_column: bool) -> DenseColumns:
        if self._columns is None:
            dtype = np.float64 if self.shape.entries < _WORTH_A_FLOAT32_KERNEL else self._X.dtype
            lines = np.ascontiguousarray(self._rows.T, dtype)
            self._columns = DenseColumns(read_only(lines), self.centre[None])
        return self._columns

    def scaled_columns(self, columns: Ints, scales: Floats) -> Columns:
        out = np.empty((len(columns), self.shape.rows), np.float32)
        dense.scaled_columns(self._lines, self._first, *self._centres, columns, scales, out)
        return Columns(out.reshape(-1), None, np.arange(len(columns) + 1) * self.shape.rows)

    def scaled_rows(self, rows: Ints, means: Floats, row_scales: Floats, column_scales: Floats) -> Array:
        """diag(row_scales) @ (X[rows] - means) @ diag(column_scales), in float32."""
        out = np.empty((len(rows), self.shape.columns), np.float32)
        chosen_scores.scaled_rows(read_only(self._rows), rows, self.centre, means, row_scales, column_scales, out)
        return out

    def _small_panel(self) -> Floats:
        return vector_lines(1 if self._by_row else _ROWS_READ_TOGETHER, self.shape.columns)

    def chosen_scores(self, chosen: sparse.csr_array, theta: Floats) -> Floats:
        """Only at the entries of `chosen`, which is (rows, outputs)."""
        X, out = read_only(self._rows), np.empty(chosen.nnz)
        chosen_scores.scores(X, self.centre[None], chosen.indptr, chosen.indices, theta, self._small_panel(), out)
        return out

    def chosen_transposed(self, chosen: sparse.csr_array, values: Floats) -> Floats:
        """values @ [X 1], for `values` that stand at those entries."""
        X, panel, out = read_only(self._rows), self._small_panel(), np.zeros((chosen.shape[1], self.shape.columns + 1))
        chosen_scores.add_transposed(X, self.centre[None], chosen.indptr, chosen.indices, values, panel, out)
        return out

    def to_host(self) -> Floats:
        return self._rows - self.centre
