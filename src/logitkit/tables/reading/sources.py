"""The way in: hand out the rows of a file, several files or a DataFrame, whole or in batches."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from logitkit.errors import InputError
from logitkit.tables.reading import limits
from logitkit.tables.reading.file_names import Found, find_files, printable
from logitkit.tables.reading.file_set import FileSet, folder_columns
from logitkit.tables.reading.formats.any_file import file_tables
from logitkit.tables.reading.formats.frames import frame_table
from logitkit.tables.reading.options import ReadOptions
from logitkit.tables.reading.origin import Origin
from logitkit.tables.reading.table import Table

_BATCH_BYTES = 32_000_000
_SPARSE_ENTRY_BYTES = 12  # a value and its index
_TOO_LARGE = "Train on a sample of its rows; scoring has no such limit."


def read_table(source: Any, options: ReadOptions | None = None, *, expected: Sequence[str] = ()) -> Table:
    """Read a whole file, set of files or DataFrame.

    Parameters
    ----------
    source : path, list of paths or DataFrame
        A file in any of the formats that `ReadOptions` lists, perhaps compressed or zipped; a folder, a pattern or a
        list of such files with the same columns; a pandas, Polars or Arrow table; a `Table`.
    options : ReadOptions, optional
        What the file leaves open.
    expected : sequence of str, optional
        Column names that the caller is looking for, such as a model's. They help to find the header and the delimiter,
        and a column that differs from one only in case or spacing takes its spelling. With ``header=False``, a file
        with exactly this many columns takes these names in order. A name that is absent is no error here.

    Returns
    -------
    Table
        It has at least one row.

    Examples
    --------
    >>> import pandas as pd
    >>> read_table(pd.DataFrame({"AGE ": [31, 45]}), expected=["Age"]).column("Age").numbers()
    array([31., 45.])
    """
    if isinstance(source, Table):
        return source
    pieces = []
    size = 0
    for piece in _pieces(source, options or ReadOptions(), expected, whole=True):
        pieces.append(piece)
        size += _size(piece)
        limits.check_size(size, limits.MAX_TABLE_BYTES, f"The table in {piece.source}", _TOO_LARGE)
    table = _join(pieces)
    pa.default_memory_pool().release_unused()  # what parsing took, which NumPy could not otherwise use
    if size > limits.MAX_COLUMN_BYTES:
        largest = max(column.nbytes for column in table.cells.columns)
        limits.check_size(largest, limits.MAX_COLUMN_BYTES, f"A column of {table.source}", _TOO_LARGE)
    return table


def iter_tables(
    source: Any,
    options: ReadOptions | None = None,
    *,
    batch_rows: int = 100_000,
    expected: Sequence[str] = (),
    to_score: bool = False,
) -> Iterator[Table]:
    """Read a source in batches, in order, in memory that does not grow with the file.

    A workbook, a JSON array and a Stata, SPSS or SAS file are loaded whole. A fault late in a file is raised when it
    is reached.

    Parameters
    ----------
    source, options, expected
        As in `read_table`.
    batch_rows : int
        The most rows in a batch. Batches of long rows are shorter, about 32 MB each, and none is empty.
    to_score : bool, default=False
        Whether each row is to get a score. A row of empty cells, such as ``,,,``, then stays a row (an empty line has
        no cells, unless there is one column), and `expected` is all the columns of the training file.

    Yields
    ------
    Table
        The batches share their columns, their notes, and each column's convention for numbers and dates.

    Examples
    --------
    >>> import pandas as pd
    >>> [batch.n_rows for batch in iter_tables(pd.DataFrame({"x": range(5)}), batch_rows=2)]
    [2, 2, 1]
    """
    if batch_rows < 1:
        raise InputError(f"batch_rows must be at least 1, not {batch_rows}.")
    held: list[Table] = []
    rows = size = 0
    for piece in _pieces(source, options or ReadOptions(), expected, whole=False, to_score=to_score):
        held.append(piece)
        rows += piece.n_rows
        size += _size(piece)
        if rows >= batch_rows or size >= _BATCH_BYTES:
            table = _join(held)
            end = table.n_rows // batch_rows * batch_rows or table.n_rows
            for start in range(0, end, batch_rows):
                yield _slice(table, start, start + batch_rows)
            held = [_slice(table, end, table.n_rows)] if end < table.n_rows else []
            rows = table.n_rows - end
            size = size * rows // table.n_rows
    if held:
        yield _join(held)


def _pieces(
    source: Any, options: ReadOptions, expected: Sequence[str], whole: bool, to_score: bool = False
) -> Iterator[Table]:
    """The source's rows, in whatever portions suit its format."""
    pieces: Iterable[Table]
    if isinstance(source, Table):
        name = source.source
        pieces = [source]
    elif (found := find_files(source)) is None:
        name = "the DataFrame"
        pieces = [frame_table(source, Origin(name, options), expected)]
    elif _is_one_file(found, expected):
        path = found.paths[0]
        name = printable(path.name or str(path))
        if whole:
            _check_file_size(path, name)
        pieces = file_tables(path, Origin(name, options, to_score=to_score), expected, whole=whole)
    else:
        name = found.name
        pieces = FileSet.open(found, options, expected, to_score).stream(to_score)
    is_empty = True
    for piece in pieces:
        if piece.n_rows:
            is_empty = False
            yield piece
    if is_empty:
        raise InputError(f"There are no rows of data in {name}.")


def _is_one_file(found: Found, expected: Sequence[str]) -> bool:
    """Whether there is nothing to join to it, and nothing to say of other files."""
    path = found.paths[0]
    return len(found.paths) == 1 and not found.skipped and not folder_columns(path, path.name, expected)


def _check_file_size(path: Path, name: str) -> None:
    if path.is_file():
        limits.check_size(path.stat().st_size, limits.MAX_TABLE_BYTES, name, _TOO_LARGE)


def _size(table: Table) -> int:
    entries = 0 if table.matrix is None else int(table.matrix.nnz)
    return int(table.cells.nbytes) + _SPARSE_ENTRY_BYTES * entries


def _slice(table: Table, start: int, stop: int) -> Table:
    matrix = None if table.matrix is None else table.matrix[start:stop]
    return replace(table, cells=table.cells[start:stop], positions=table.positions[start:stop], matrix=matrix)


def _join(pieces: list[Table]) -> Table:
    if len(pieces) == 1:
        return pieces[0]
    matrix = None
    if pieces[0].matrix is not None:
        from scipy import sparse

        width = max(piece.matrix.shape[1] for piece in pieces)
        for piece in pieces:
            piece.matrix.resize(piece.n_rows, width)
        matrix = sparse.vstack([piece.matrix for piece in pieces], format="csr")
    # Late in a JSON file, a key may appear for the first time.
    has_new_columns = pieces[-1].cells.num_columns > pieces[0].cells.num_columns
    cells = pa.concat_tables(
        [piece.cells for piece in pieces], promote_options="default" if has_new_columns else "none"
    )
    return Table(cells, np.concatenate([piece.positions for piece in pieces]), pieces[0].origin, matrix)
