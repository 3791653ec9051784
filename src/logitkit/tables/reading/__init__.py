"""Read files of many formats, folders of them and DataFrames into one kind of table.

`read_table` reads everything and `iter_tables` streams. Both give `Table` objects, whose cells are still as written.
``table.column(name)`` is a `Column`, which reads them:

==========================  ==================================================================================
``column.original()``       Arrow strings as written
``column.text()``           Arrow strings, trimmed, null where missing; letter case is kept
``column.detect()``         A `CellFormat` (number, date, text or empty, and its convention) for a model to keep
``column.numbers(format)``  float64, NaN where missing; `format` is the training column's, and is optional
``column.dates(format)``    ``datetime64[s]``, NaT where missing
``column.error(row, why)``  An `InputError` that names the cell and its line
==========================  ==================================================================================

Show ``table.notes`` to the user once the columns are read: they list what was skipped or assumed. Every problem with
the input is an `InputError`, in which text from the file is quoted with its control characters escaped.
"""

from logitkit.tables.reading.names import no_such_column
from logitkit.tables.reading.options import ReadOptions
from logitkit.tables.reading.origin import CellFormat
from logitkit.tables.reading.sources import iter_tables, read_table
from logitkit.tables.reading.table import Column, Table
from logitkit.text import listed, shown

__all__ = [
    "CellFormat",
    "Column",
    "ReadOptions",
    "Table",
    "iter_tables",
    "listed",
    "no_such_column",
    "read_table",
    "shown",
]
