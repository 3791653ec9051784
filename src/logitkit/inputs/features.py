"""The user's X, checked and turned into a matrix."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NoReturn

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_array

from logitkit.arrays import Floats, Ints
from logitkit.data.compression import compressed
from logitkit.data.dense import Dense, centre_of
from logitkit.data.device import DeviceMatrix, device_centre_of
from logitkit.data.device_rows import DeviceRows
from logitkit.data.matrix import Matrix
from logitkit.data.rows import Block, MemoryRows, Rows
from logitkit.data.side_by_side import SideBySide
from logitkit.data.sparse import Sparse, sparse_centre_of
from logitkit.errors import InputError
from logitkit.inputs.device_arrays import checked_device_array
from logitkit.inputs.indices import check_sparse_indices
from logitkit.inputs.layout import CodedColumn, Layout
from logitkit.inputs.location import is_foreign_array, is_on_device, require_in_memory, viewed_by_numpy
from logitkit.inputs.warning import warn_caller

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
_CSR = (sparse.csr_array, sparse.csr_matrix)
_FEWEST_ENTRIES_TO_FILL = 100_000


@dataclass
class Features:
    numbers: Any  # the numeric columns: a float array in either order, or CSR
    codes: dict[int, Ints]  # the categorical ones, by position
    layout: Layout

    @property
    def n_rows(self) -> int:
        return int(self.numbers.shape[0])

    def quickest_matrix(self, weights: Floats | None, n_classes: int, n_jobs: int | None) -> Matrix:
        """`matrix`, stored densely or sparsely as suits its cells, whichever way they came."""
        matrix = self._filled_in().matrix(weights)
        if isinstance(matrix, Dense) and isinstance(self.numbers, np.ndarray):
            return compressed(self.numbers, matrix.centre, n_classes, n_jobs) or matrix
        return matrix

    def _filled_in(self) -> "Features":
        """Dense, where that takes no more memory than a large CSR does. Dense columns have much quicker steps."""
        X = self.numbers
        if not isinstance(X, _CSR) or X.nnz < _FEWEST_ENTRIES_TO_FILL:
            return self
        is_no_larger = X.shape[0] * X.shape[1] * X.dtype.itemsize <= X.nnz * (X.dtype.itemsize + X.indices.itemsize)
        return replace(self, numbers=X.toarray()) if is_no_larger else self

    def matrix(self, weights: Floats | None = None) -> Matrix:
        """With `weights` (which may be empty), centred for fitting on the rows that have some."""
        X = self.numbers
        if weights is None:
            return self.centred(np.zeros(X.shape[1]))
        return self.centred(centre_of(X, weights) if isinstance(X, np.ndarray) else sparse_centre_of(X, weights))

    def centred(self, centre: Floats) -> Matrix:
        """Less a given centre, which has an entry for each numeric column."""
        X = self.numbers
        numeric = Dense(X, centre) if isinstance(X, np.ndarray) else Sparse.from_csr(X, centre)
        if not self.codes:
            return numeric
        coded = Sparse.from_codes(list(self.codes.values()), [len(levels) for levels in self.layout.levels.values()])
        return SideBySide(numeric, coded, self.layout.is_numeric) if X.shape[1] else coded

    def rows(self, block: Block, n_classes: int, n_jobs: int | None) -> Rows:
        return MemoryRows(block, n_classes, n_jobs)

    def translate(self, coef: Floats, fitted: Layout) -> Floats:
        """A fitted model's coefficients, for this table's own levels. A new level gets the training average effect."""
        parts = np.split(coef, np.cumsum(fitted.widths)[:-1], axis=1)
        for place, levels in self.layout.levels.items():
            known = {level: index for index, level in enumerate(fitted.levels[place])}
            positions = np.array([known.get(level, -1) for level in levels], np.intp)
            parts[place] = np.column_stack([parts[place], parts[place] @ fitted.shares[place]])[:, positions]
            if positions.min() < 0 and (is_new := positions[self.codes[place]] < 0).any():
                warn_caller(
                    f"Column {fitted.feature_name(place)!r} has a category not seen in training in {is_new.sum()} "
                    f"rows, such as {levels[self.codes[place][is_new.argmax()]]!r}. They get the average effect."
                )
        return np.hstack(parts)

    def worst_cell(self) -> tuple[int, int]:
        """The row and the numeric column of a NaN, or else of the largest entry."""
        X = self.numbers
        if isinstance(X, np.ndarray):
            sizes = np.maximum(np.abs(X.max(axis=0)), np.abs(X.min(axis=0)))
            column = int(sizes.argmax())  # a NaN counts as the largest
            row = int(np.abs(X[:, column]).argmax())
        else:
            entry = int(np.abs(X.data).argmax())
            row, column = int(np.searchsorted(X.indptr, entry, side="right")) - 1, int(X.indices[entry])
        return row, column

    def refuse_bad_cell(self) -> NoReturn:
        """Name the cell that made a sum NaN or infinite."""
        row, column = self.worst_cell()
        place = int(np.delete(np.arange(self.layout.n_features), list(self.codes))[column])
        name = place if self.layout.names is None else repr(self.layout.names[place])
        value = float(self.numbers[row, column])
        where = f"column {name}, row {row} (counting from 0)"
        if np.isnan(value):
            raise InputError(f"X contains NaN (a missing value) in {where}. Fill it in, or drop the row.") from None
        if np.isinf(value):
            raise InputError(f"X contains infinity in {where}. Replace it, or drop the row.") from None
        raise InputError(
            f"Sums over X overflow: its largest value is {value:.3g}, in {where}. Rescale that column or the weights."
        ) from None


class DeviceFeatures(Features):
    def matrix(self, weights: Floats | None = None) -> DeviceMatrix:
        X = self.numbers
        return DeviceMatrix(X, np.zeros(X.shape[1]) if weights is None else device_centre_of(X, weights))

    def rows(self, block: Block, n_classes: int, n_jobs: int | None) -> Rows:
        return DeviceRows(block, n_classes)

    def worst_cell(self) -> tuple[int, int]:
        return self.matrix().worst_cell()


def read_features(X: Any, fitted: Layout | None = None, *, allows_blanks: bool = False) -> Features:
    """Check X's type and shape. Its values are checked by the first sum over them, which costs no pass of its own.

    With `allows_blanks`, a missing category is no error but the level None, which comes last.
    """
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype in _FLOATS:
        return Features(X, {}, _plain_layout(X.shape[1]))
    if type(X) in _CSR and X.ndim == 2 and 0 not in X.shape and X.dtype in _FLOATS:
        check_sparse_indices(X)
        return Features(X, {}, _plain_layout(X.shape[1]))
    if is_on_device(X):
        array = checked_device_array(X)
        return DeviceFeatures(array, {}, Layout(array.shape[1]))
    require_in_memory(X, "This method")
    names = None
    coded: dict[int, CodedColumn] = {}
    if hasattr(X, "columns"):
        from logitkit.inputs.frames import split_frame

        names, X, coded = split_frame(X, None if fitted is None else fitted.levels, allows_blanks)
    elif isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    elif isinstance(X, np.matrix):
        X = np.asarray(X)
    elif is_foreign_array(X):
        X = viewed_by_numpy(X)
    if getattr(X, "dtype", None) == np.float16:
        X = X.astype(np.float32)
    if is_sparse := sparse.issparse(X):
        check_sparse_indices(X)
    given = X
    try:
        X = check_array(X, accept_sparse="csr", dtype=_FLOATS, ensure_all_finite=False, ensure_min_features=not coded)
    except ValueError as error:
        _refuse_text(X)
        raise InputError(f"X must be a table of numbers with at least one row and column. {error}") from None
    except TypeError:  # scikit-learn's protocol wants this type kept for a cell that is neither text nor a number
        _refuse_text(X)
        raise
    if is_sparse and given.format != "csr":
        check_sparse_indices(X)
    levels = {place: column.levels for place, column in coded.items()}
    undeclared = [place for place, column in coded.items() if not column.is_declared]
    layout = Layout(X.shape[1] + len(coded), names, levels, undeclared=undeclared)
    return Features(X, {place: column.codes for place, column in coded.items()}, layout)


@lru_cache(maxsize=16)
def _plain_layout(n_features: int) -> Layout:
    """Building one would be a tenth of the time that it takes to predict a row."""
    return Layout(n_features)


def _refuse_text(X: Any) -> None:
    """Name a cell of a list or an array that holds text or pandas' NA, if there is one."""
    from pandas import NA, isna, to_numeric

    cells = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
    if not isinstance(cells, np.ndarray) or cells.ndim != 2 or cells.dtype.kind not in "OU":
        return
    for column, values in enumerate(cells.T):
        for row in np.flatnonzero(isna(to_numeric(values, errors="coerce"))):
            if values[row] is NA or isinstance(values[row], str):
                raise InputError(
                    f"X holds {str(values[row])!r} in column {column}, row {row} (counting from 0), which is not a "
                    "number. Replace it, or pass a DataFrame if that column holds categories."
                ) from None
