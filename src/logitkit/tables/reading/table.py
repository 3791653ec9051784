"""A table of cells as they were read, and one column of it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from logitkit.arrays import Array, Floats, Ints
from logitkit.errors import InputError
from logitkit.tables.reading.names import name_key, no_such_column
from logitkit.tables.reading.origin import CellFormat, Origin
from logitkit.tables.reading.raw_column import RawColumn
from logitkit.tables.reading.values.dates import read_dates
from logitkit.tables.reading.values.detection import detect
from logitkit.tables.reading.values.numbers import read_numbers


@dataclass(frozen=True, eq=False)
class Table:
    """The rows of a file or a DataFrame, or one batch of them.

    Attributes
    ----------
    cells : pyarrow.Table
        The cells as they were read: strings for text files and workbooks, and otherwise their own types.
    positions : ndarray of int
        Each row's line or row number in the file, from 1.
    matrix : scipy.sparse.csr_array or None
        For LIBSVM, the features; column ``j`` is the file's index ``j``, so column 0 is empty in most files. Its width
        follows the largest index in these rows. `cells` then has the one column ``"label"``.

    Examples
    --------
    >>> import pandas as pd
    >>> from logitkit.tables.reading import read_table
    >>> table = read_table(pd.DataFrame({"id": ["007", "008"], "paid": ["1.200,50", "?"]}))
    >>> table.columns, table.n_rows, table.place(1)
    (('id', 'paid'), 2, 'row 2 of the DataFrame')
    """

    cells: pa.Table
    positions: Ints
    origin: Origin
    matrix: Any = None
    # Finding a column's role parses it, and so does reading it in that role. This saves the second time.
    _numbers: dict[str, tuple[Floats, CellFormat]] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The column names: trimmed, distinct, and ``c1``, ``c2``, ... by position where the file gives none."""
        return tuple(self.cells.column_names)

    @cached_property
    def _names(self) -> frozenset[str]:
        return frozenset(self.columns)

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return len(self.positions)

    @property
    def source(self) -> str:
        """The file's name, safe to print, or ``"the DataFrame"``."""
        return self.origin.name

    @property
    def has_header(self) -> bool:
        """Whether the names come from the file, rather than from the columns' positions."""
        return self.origin.has_header

    @property
    def label(self) -> str | None:
        """The name of a LIBSVM file's label column; None for other formats."""
        return None if self.matrix is None else self.columns[0]

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on what was skipped or assumed in the whole file so far. Ask after the last batch is parsed."""
        return self.origin.notes()

    def place(self, row: int) -> str:
        """Say where a row (from 0) is, such as ``"line 12 of churn.csv"``."""
        return self.origin.place(int(self.positions[row]))

    def has_column(self, name: str) -> bool:
        """Say whether a column has exactly this name."""
        return name in self._names

    def find(self, name: str) -> str:
        """Give the table's spelling of a name that a user typed, ignoring case and spacing, or raise `InputError`."""
        if name in self._names:
            return name
        matches = [column for column in self.columns if name_key(column) == name_key(name)]
        if len(matches) != 1:
            raise self._no_such_column(name)
        return matches[0]

    def column(self, name: str) -> "Column":
        """Give the column of exactly this name, or raise `InputError` suggesting the nearest."""
        if name not in self._names:
            raise self._no_such_column(name)
        return Column(name, self.cells, self.positions, self.origin, table=self)

    def take(self, rows: Array) -> "Table":
        """Select rows by position or by a boolean mask. They keep their places in the file."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        matrix = None if self.matrix is None else self.matrix[rows]
        return replace(self, cells=self.cells.take(rows), positions=self.positions[rows], matrix=matrix)

    def _no_such_column(self, name: str) -> InputError:
        return no_such_column(name, self.columns, self.source.replace("the DataFrame", "The DataFrame"))


@dataclass(frozen=True, eq=False)
class Column(RawColumn):
    """One column of a `Table`, to be read as text, numbers or dates.

    Examples
    --------
    >>> import pandas as pd
    >>> from logitkit.tables.reading import read_table
    >>> paid = read_table(pd.DataFrame({"paid": [" 1.200,50", "?"]})).column("paid")
    >>> paid.original().to_pylist(), paid.text().to_pylist()
    ([' 1.200,50', '?'], ['1.200,50', None])
    >>> paid.detect().decimal, paid.numbers().tolist()
    (',', [1200.5, nan])
    """

    table: Table

    def detect(self) -> CellFormat:
        """Work out whether the column holds numbers, dates, text or nothing, and how they are written.

        Raises `InputError` if it can be read in two ways, or if a few cells spoil a column of numbers or dates.
        """
        written, numbers = detect(self)
        if numbers is not None:
            self.table._numbers[self.name] = numbers, written
        return written

    def numbers(self, trained: CellFormat | None = None) -> Floats:
        """Read the cells as float64, with NaN where missing, or raise `InputError` naming a cell.

        `trained` is the column's format in the training file. This file's own convention comes first; `trained` settles
        cells such as ``1,200`` when nothing in this file does.
        """
        if self.name in self.table._numbers:
            numbers, written = self.table._numbers[self.name]
            if trained is None:
                return numbers.copy()
            if trained == written:
                del self.table._numbers[self.name]  # The caller keeps them now, so they need not be held twice.
                return numbers
        return read_numbers(self, trained)[0]

    def dates(self, trained: CellFormat | None = None) -> Array:
        """Read the cells as ``datetime64[s]``, with NaT where missing, or raise `InputError` naming a cell.

        Times with a zone become UTC. A column of numbers holds dates written as 20240131, a spreadsheet's serial
        numbers or Unix times. `trained` is used as in `numbers`.
        """
        return read_dates(self, trained)[0]
