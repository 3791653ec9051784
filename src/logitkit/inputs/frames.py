"""DataFrames, as numbers and codes."""

from collections.abc import Collection
from typing import Any

import narwhals as nw
import numpy as np

from logitkit.arrays import Array
from logitkit.errors import InputError
from logitkit.inputs.indices import all_within
from logitkit.inputs.layout import CodedColumn


def split_frame(
    X: Any, categorical: Collection[int] | None, allows_blanks: bool
) -> tuple[list[Any], Any, dict[int, CodedColumn]]:
    """The column names, the numeric columns as one matrix, and the others by position.

    `categorical` says which columns a fitted model takes as categories. None: decide by their types.
    """
    is_pandas = nw.dependencies.is_pandas_dataframe(X)
    if is_pandas and X.shape[1] and not categorical:
        if all(type(kind).__name__ == "SparseDtype" and kind.fill_value == 0 for kind in set(X.dtypes)):
            return list(X.columns), X.sparse.to_coo(), {}
        if (numbers := _plain_numbers(X)) is not None:
            return list(X.columns), numbers, {}
    try:
        frame = nw.from_native(X, eager_only=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError(f"X repeats a column name. Rename or drop the copies. {error}") from None
    except TypeError:
        raise InputError(
            f"X is a {type(X).__name__}, which cannot be read. Pass a pandas, Polars or Arrow table that is in memory "
            "(for a lazy one, call .collect())."
        ) from None
    columns = list(frame.iter_columns())
    if categorical is None:
        categorical = [place for place, column in enumerate(columns) if _holds_categories(column)]
    places = [place for place in range(len(columns)) if place not in categorical]
    if not is_pandas or (numbers := _plain_numbers(X.iloc[:, places])) is None:
        dtype = np.float32 if all(columns[place].dtype == nw.Float32 for place in places) else np.float64
        numbers = np.empty((len(frame), len(places)), dtype, order="F")
        for position, place in enumerate(places):
            numbers[:, position] = _numbers(columns[place], is_pandas)
    return frame.columns, numbers, {place: _codes(columns[place], is_pandas, allows_blanks) for place in categorical}


def _plain_numbers(X: Any) -> Array | None:
    """A pandas frame of NumPy numbers as a matrix, which is a view if pandas holds them as one block."""
    kinds = set(X.dtypes)
    if not all(isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in kinds):
        return None
    return np.asarray(X.to_numpy(np.float32 if kinds == {np.dtype(np.float32)} else np.float64))


def _holds_categories(column: nw.Series[Any]) -> bool:
    if column.dtype != nw.String:
        return column.dtype in (nw.Categorical, nw.Enum)
    from pandas import to_numeric

    texts = column.drop_nulls().head(10_000).unique(maintain_order=True).to_numpy()
    is_number = ~np.isnan(to_numeric(texts, errors="coerce").astype(np.float64))
    if 2 * np.count_nonzero(is_number) > len(texts):
        example = "" if is_number.all() else f", and also {texts[is_number.argmin()]!r}"
        raise InputError(
            f"Column {column.name!r} holds numbers stored as text{example}. "
            "Convert it to numbers, or to a categorical type if they are codes."
        )
    return True


def _numbers(column: nw.Series[Any], is_pandas: bool) -> Array:
    kind = column.dtype
    if kind.is_temporal() or kind in (nw.Categorical, nw.Enum, nw.String):
        raise InputError(f"Column {column.name!r} holds {type(kind).__name__} values. Convert it to numbers.")
    if is_pandas and column.to_native().dtype.kind == "c":
        raise InputError(f"Column {column.name!r} holds complex numbers. Split it into real columns.")
    try:
        if is_pandas:
            return np.asarray(column.to_native().to_numpy(np.float64, na_value=np.nan))
        return np.asarray(column.cast(nw.Float64).to_numpy())
    except Exception as error:  # each DataFrame library has error types of its own
        raise InputError(f"Column {column.name!r} is neither numeric nor categorical: {error}") from None


def _codes(column: nw.Series[Any], is_pandas: bool, allows_blanks: bool) -> CodedColumn:
    missing = column.is_null()
    if not missing.any():
        return _codes_of_filled(column, is_pandas)
    if not allows_blanks:
        raise InputError(
            f"Column {column.name!r} is missing (NaN) in row {missing.arg_true()[0]} (counting from 0). "
            "Drop the row, or give missing values a category of their own."
        )
    if missing.all():
        return CodedColumn(np.zeros(len(column), np.int32), [None], is_declared=False)
    filled = _codes_of_filled(column.drop_nulls(), is_pandas)
    codes = np.full(len(column), len(filled.levels), np.int32)
    codes[~missing.to_numpy()] = filled.codes
    return CodedColumn(codes, [*filled.levels, None], filled.is_declared)


def _codes_of_filled(column: nw.Series[Any], is_pandas: bool) -> CodedColumn:
    if is_pandas:
        categories = column.to_native().astype("category").array
        if not all_within(categories.codes, len(categories.categories)):
            raise InputError(f"Column {column.name!r} is damaged: some of its codes stand for no category.")
        return CodedColumn(categories.codes, categories.categories.tolist(), column.to_native().dtype == "category")
    # Polars shares one list of categories among all its Categorical columns, so only an Enum has an order of its own.
    declared = list(column.dtype.categories) if isinstance(column.dtype, nw.Enum) else None
    plain = column if column.dtype.is_numeric() or column.dtype == nw.Boolean else column.cast(nw.String)
    levels = declared or plain.unique().sort().to_list()
    codes = plain.replace_strict(levels, list(range(len(levels))), return_dtype=nw.Int32).to_numpy()
    return CodedColumn(codes, levels, declared is not None)
