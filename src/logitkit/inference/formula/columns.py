"""Columns of any kind of table, as the three kinds that a formula sees: floats, booleans and categories."""

import difflib
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from logitkit.arrays import Bools
from logitkit.errors import InputError
from logitkit.inference.formula.levels import LARGEST_EXACT_INTEGER, as_categories
from logitkit.inputs.location import require_in_memory
from logitkit.text import listed


@dataclass(frozen=True)
class RowNames:
    """Names a row as the user knows it: by its line in a file, or its label in a DataFrame."""

    index: Any
    place: Callable[[int], str] | None = None

    def __call__(self, position: int) -> str:
        return self.place(self.index[position]) if self.place else f"the row with index {self.index[position]}"

    def __len__(self) -> int:
        return len(self.index)

    def among(self, kept: Bools) -> "RowNames":
        return self if kept.all() else RowNames(self.index[kept], self.place)


class NamedColumns(ABC):
    """A table's columns, as pandas Series numbered from zero. Only those asked for are converted."""

    names: list[str]
    rows: RowNames

    @abstractmethod
    def column(self, name: str) -> Any: ...

    def labels(self, name: str) -> Any:
        """A column that names things, even if its names look like numbers."""
        return self.column(name)

    def levels(self, name: str) -> Any:
        """A column of categories. Among numbers a file's "None" is a missing value, but here it is a level."""
        values = self.column(name)
        is_blank = is_missing(values)
        if values.dtype.kind != "f" or not is_blank.any():
            return values
        words = self.labels(name)[is_blank].dropna().astype(str)
        words = words[words.str.isalpha()]
        if words.empty:
            return values
        numbers = as_categories(values[~is_blank]).astype(object)
        return pd.concat([numbers, words.astype(object)]).reindex(values.index)

    def adopt_spellings(self, wanted: Collection[str]) -> None:  # noqa: B027  (a DataFrame's names are exact)
        """Let a column answer to a wanted name that differs from its own only in case or spacing."""

    def advice(self, name: str) -> str:
        """What to say of a name that is no column's."""
        return f"The data has no column {name!r}. {suggestion(name, self.names)}"


class FrameColumns(NamedColumns):
    def __init__(self, frame: Any) -> None:
        # A view of its own, so that a column added or dropped later changes nothing here.
        self._frame = frame.copy(deep=False) if isinstance(frame, pd.DataFrame) else frame
        self.names = [str(name) for name in frame.columns]
        self.rows = RowNames(frame.index if isinstance(frame, pd.DataFrame) else pd.RangeIndex(len(frame)))

    def column(self, name: str) -> Any:
        if (count := self.names.count(name)) > 1:
            raise InputError(f"{count} columns are named {name!r}. Give each its own name.")
        if isinstance(self._frame, pd.DataFrame):
            return self._frame.iloc[:, self.names.index(name)].reset_index(drop=True)
        column = self._frame.get_column(name)
        # Only an Enum's order was chosen by someone.
        return (column.cast(nw.String) if column.dtype == nw.Categorical else column).to_pandas()

    def levels(self, name: str) -> Any:
        return self.column(name)


def columns_of(data: Any) -> NamedColumns:
    """Open a DataFrame of any library, a dict of columns, a list of rows as dicts, or one such row."""
    if isinstance(data, NamedColumns):
        return data
    if isinstance(data, str | os.PathLike):
        raise InputError("data must be a table, not a path. Use pandas.read_csv, or the command `logitkit infer FILE`.")
    require_in_memory(data, "infer")
    if isinstance(data, Mapping) and all(map(pd.api.types.is_scalar, data.values())):
        data = [data]
    if isinstance(data, Mapping) or (isinstance(data, list) and all(isinstance(row, Mapping) for row in data)):
        try:
            data = pd.DataFrame(data)
        except ValueError as error:
            raise InputError(f"data is not a table: {error}.") from error
    frame = data if isinstance(data, pd.DataFrame) else nw.from_native(data, pass_through=True)
    if not isinstance(frame, pd.DataFrame | nw.DataFrame | nw.LazyFrame):
        raise InputError(f"data must be a DataFrame or a dict of columns, not a {type(data).__name__}.")
    return FrameColumns(frame.collect() if isinstance(frame, nw.LazyFrame) else frame)


def is_missing(column: Any) -> Bools:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind == "f":
        return np.asarray(np.isnan(column.to_numpy()))
    # An Arrow float tells a null from a NaN, and both are missing.
    if pd.api.types.is_float_dtype(column.dtype):
        return np.asarray(np.isnan(column.to_numpy(dtype=float, na_value=np.nan)))
    return np.asarray(column.isna())


def plain(column: Any) -> Any:
    """A complete column as floats, booleans or categories. Integers become floats, so that no product overflows."""
    if column.dtype == np.float64:
        return column
    kind = pd.api.types.infer_dtype(column)
    if kind == "boolean":
        return column.astype(bool)
    if kind == "integer" and max(int(column.max()), -int(column.min())) > LARGEST_EXACT_INTEGER:
        return pd.Series(column.tolist())
    if kind in ("integer", "floating", "mixed-integer-float", "decimal"):
        return column.astype(np.float64)
    if kind in ("datetime64", "datetime", "date"):
        return (pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
    if kind in ("timedelta64", "timedelta"):
        return (pd.to_timedelta(column) / pd.Timedelta(days=1)).astype(np.float64)
    return as_categories(column)


def is_categorical(column: Any) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def suggestion(name: str, choices: Collection[str]) -> str:
    """A sentence offering the nearest of `choices`, or else listing them."""
    folded = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(name.casefold(), folded, n=1)
    return f"Did you mean {folded[nearest[0]]!r}?" if nearest else f"The choices are {listed(list(choices), most=12)}."
