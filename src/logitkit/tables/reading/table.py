"""A table of cells as they were read, and one column of it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from logitkit.arrays import Array, Floats, Ints
from logitkit.errors import InputError
from logitkit.tables.reading import cells as cell_text
from logitkit.tables.reading.names import name_key, no_such_column, shown
from logitkit.tables.reading.options import ReadOptions


@dataclass(frozen=True)
class CellFormat:
    """What a column holds and how it is written. ``dataclasses.asdict`` makes it JSON, and Pydantic takes it as is.

    Attributes
    ----------
    kind : {"number", "date", "text", "empty"}
        Booleans are text (``true``, ``false``).
    decimal : {".", ","} or None
        The decimal mark, if the column showed one.
    unit : str or None
        ``"%"`` (the value is then a fraction), a currency or a unit such as ``"kg"``, if the numbers carry one; or
        ``"h:mm"`` for times of day, whose value is in hours.
    date_order : {"dmy", "mdy", "ymd"} or None
        The order in dates such as 01/02/2024, if the column has any.
    date_unit : {"D", "s", "ms", "us", "ns"} or None
        For dates that are written as numbers: days since 1899-12-30, as in a spreadsheet, or a Unix time's unit.
    keeps_case : bool
        Whether levels that differ only in letter case, such as the genotypes Aa and aa, are different levels.

    Examples
    --------
    >>> CellFormat("number", decimal=",")
    CellFormat(kind='number', decimal=',', unit=None, date_order=None, date_unit=None, keeps_case=False)
    """

    kind: Literal["number", "date", "text", "empty"]
    decimal: str | None = None
    unit: str | None = None
    date_order: str | None = None
    date_unit: Literal["D", "s", "ms", "us", "ns"] | None = None
    keeps_case: bool = False


@dataclass
class Origin:
    """What all the batches of one file share: its name, the notes, and the conventions settled so far."""

    name: str
    options: ReadOptions
    row_word: str = "row"
    delimiter: str | None = None
    has_header: bool = True
    to_score: bool = False
    blank_rows: set[int] = field(default_factory=set)  # the numbers of those kept, in a file of several columns
    remarks: list[str] = field(default_factory=list)
    formats: dict[str, CellFormat] = field(default_factory=dict)
    proven_marks: set[str] | None = None
    _counts: Counter[str] = field(default_factory=Counter)
    _firsts: dict[str, int] = field(default_factory=dict)

    def place(self, number: int) -> str:
        """Name a line or row by its number."""
        return f"{self.row_word} {number} of {self.name}"

    def note(self, remark: str) -> None:
        """Record a remark, once."""
        if remark not in self.remarks:
            self.remarks.append(remark)

    def count(self, what: str, numbers: Ints | Sequence[int]) -> None:
        """Add lines or rows to the running count of a kind of row."""
        if len(numbers):
            self._counts[what] += len(numbers)
            self._firsts[what] = min(int(numbers[0]), self._firsts.get(what, int(numbers[0])))

    def notes(self) -> tuple[str, ...]:
        """The remarks and the counts, as sentences."""
        counts = [
            f"{what}: {count:,} ({'the first is ' if count > 1 else ''}{self.place(self._firsts[what])})."
            for what, count in self._counts.items()
        ]
        return (*self.remarks, *counts)


@dataclass(frozen=True, eq=False)
class Table:
    """The rows of a file or a DataFrame, or one batch of them.

    Attributes
    ----------
    cells : pyarrow.Table
        The cells as they were read: strings for text files and workbooks, their own types for Parquet and DataFrames.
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

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The column names: trimmed, distinct, and ``c1``, ``c2``, ... by position where the file gives none."""
        return tuple(self.cells.column_names)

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

    def find(self, name: str) -> str:
        """Give the table's spelling of a name that a user typed, ignoring case and spacing, or raise `InputError`."""
        if name in self.columns:
            return name
        matches = [column for column in self.columns if name_key(column) == name_key(name)]
        if len(matches) != 1:
            raise self._no_such_column(name)
        return matches[0]

    def column(self, name: str) -> "Column":
        """Give the column of exactly this name, or raise `InputError` suggesting the nearest."""
        if self.cells.schema.get_field_index(name) < 0:
            raise self._no_such_column(name)
        return Column(self, name)

    def take(self, rows: Array) -> "Table":
        """Select rows by position or by a boolean mask. They keep their places in the file."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        matrix = None if self.matrix is None else self.matrix[rows]
        return replace(self, cells=self.cells.take(rows), positions=self.positions[rows], matrix=matrix)

    def _no_such_column(self, name: str) -> InputError:
        return no_such_column(name, self.columns, self.source.replace("the DataFrame", "The DataFrame"))


@dataclass(frozen=True, eq=False)
class Column:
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
    name: str
    parsed: dict[CellFormat | None, tuple[Floats, CellFormat]] = field(default_factory=dict, init=False, repr=False)

    @property
    def is_categorical(self) -> bool:
        """Whether a DataFrame or a Parquet file declares this column to be categorical."""
        return bool(pa.types.is_dictionary(self.table.cells.schema.field(self.name).type))

    @cached_property
    def stored(self) -> pa.Array:
        """The cells in their own type, in one piece, for copying to an output."""
        return cell_text.plain_array(self.table.cells.column(self.name))

    @cached_property
    def values(self) -> pa.Array:
        """The stored cells, with null for those that the user named as missing."""
        return cell_text.without(self.stored, self.table.origin.options.missing or ())

    def original(self) -> pa.StringArray:
        """The cells as written, such as ``007``."""
        return cell_text.as_strings(self.values)

    def text(self) -> pa.StringArray:
        """The cells trimmed and in one Unicode form, with blanks and markers such as ``?`` and ``NA`` as null."""
        return cell_text.tidy(self.original())

    def markers(self) -> list[str]:
        """The spellings, such as ``NA``, that `text` takes for blanks."""
        hidden = self.original().filter(self.text().is_null())
        return list(cell_text.tidy(hidden.unique(), ("",)).drop_null().unique().to_pylist())

    def detect(self) -> CellFormat:
        """Work out whether the column holds numbers, dates, text or nothing, and how they are written.

        Raises `InputError` if it can be read in two ways, or if a few cells spoil a column of numbers or dates.
        """
        from logitkit.tables.reading.detection import detect

        return detect(self)

    def numbers(self, trained: CellFormat | None = None) -> Floats:
        """Read the cells as float64, with NaN where missing, or raise `InputError` naming a cell.

        `trained` is the column's format in the training file. This file's own convention comes first; `trained` settles
        cells such as ``1,200`` when nothing in this file does.
        """
        from logitkit.tables.reading.numbers import read_numbers

        return read_numbers(self, trained)[0]

    def dates(self, trained: CellFormat | None = None) -> Array:
        """Read the cells as ``datetime64[s]``, with NaT where missing, or raise `InputError` naming a cell.

        Times with a zone become UTC. `trained` is used as in `numbers`.
        """
        from logitkit.tables.reading.dates import read_dates

        return read_dates(self, trained)[0]

    def error(self, row: int, problem: str) -> InputError:
        """Build an error that names a cell and its place; `problem` continues the sentence, as in ``"is odd."``."""
        cell = cell_text.as_strings(self.values.slice(row, 1))[0].as_py()
        return InputError(f"Column {shown(self.name)}, {self.table.place(row)}: {shown(cell or '')} {problem}")
