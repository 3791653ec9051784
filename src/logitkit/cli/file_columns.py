"""A file's columns as `infer` takes them, through the reader that the other commands use."""

import contextlib
from collections.abc import Collection
from typing import Any

import pandas as pd
import pyarrow as pa

from logitkit.errors import InputError
from logitkit.inference.formula.columns import NamedColumns, RowNames
from logitkit.tables.columns.fields import BLANK, level_key, read_levels
from logitkit.tables.columns.letter_case import case_matters, rival_spellings
from logitkit.tables.reading import Column, Table, listed, no_such_column, shown


class FileColumns(NamedColumns):
    """Only the columns that are used get parsed, so a flaw in another is no obstacle."""

    def __init__(self, table: Table) -> None:
        self._table = table
        if self._table.matrix is not None:
            raise InputError(
                "A LIBSVM file has no column names for a formula. Use a CSV or Parquet file, or a workbook."
            )
        self.names = list(self._table.columns)
        self.rows = RowNames(pd.RangeIndex(self._table.n_rows), self._table.place)

    def adopt_spellings(self, wanted: Collection[str]) -> None:
        for name in sorted(set(wanted).difference(self.names)):
            with contextlib.suppress(InputError):
                if (own := self._table.find(name)) not in wanted and own in self.names:
                    self.names[self.names.index(own)] = name

    def column(self, name: str) -> Any:
        column = self._table.column(self._table.find(name))
        if pa.types.is_boolean(column.values.type):
            return column.values.to_pandas()
        kind = "text" if column.is_categorical else column.detect().kind
        if kind == "text":
            return self.labels(name)
        return pd.Series(column.dates() if kind == "date" else column.numbers())

    def labels(self, name: str) -> Any:
        """In the file's own order, if it has one. Spellings that differ only in case or spacing are one level."""
        column = self._table.column(self._table.find(name))
        keeps_case = _keeps_case(column)
        levels = read_levels(column.text(), keeps_case)
        name_of = {key: label for key, label in zip(levels.keys, levels.names, strict=True) if key != BLANK}
        declared = [level_key(level, keeps_case) for level in column.declared_levels()]
        order = [name_of[key] for key in dict.fromkeys([*declared, *name_of]) if key in name_of]
        by_key = pd.Categorical(list(map(name_of.get, levels.keys)), categories=order, ordered=column.is_ordered)
        return pd.Series(by_key[levels.codes])

    def advice(self, name: str) -> str:
        return str(no_such_column(name, self.names, self._table.source))


def _keeps_case(column: Column) -> bool:
    if case_matters(column.text()):
        return True
    if rivals := rival_spellings(column.text()):
        column.origin.note(
            f"In column {shown(column.name)}, levels that differ only in letter case were merged: {listed(rivals)}. "
            "If they are different levels, give each a name of its own."
        )
    return False
