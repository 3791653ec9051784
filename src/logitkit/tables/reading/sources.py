"""The way in: tell a file's format, and hand out its rows whole or in batches."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from logitkit.errors import InputError
from logitkit.tables.reading import limits
from logitkit.tables.reading.columnar import frame_table, parquet_tables
from logitkit.tables.reading.delimited import delimited_tables
from logitkit.tables.reading.file_names import printable
from logitkit.tables.reading.libsvm import libsvm_tables, looks_like_libsvm
from logitkit.tables.reading.options import ReadOptions
from logitkit.tables.reading.table import Origin, Table
from logitkit.tables.reading.text import text_blocks

_BATCH_BYTES = 32_000_000
_TOO_LARGE = "Train on a sample of its rows; scoring has no such limit."


def read_table(source: Any, options: ReadOptions | None = None, *, expected: Sequence[str] = ()) -> Table:
    """Read a whole file or DataFrame.

    Parameters
    ----------
    source : path or DataFrame
        Delimited text or LIBSVM (perhaps gzipped), Parquet or a workbook; a pandas, Polars or Arrow table; a `Table`.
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
    pieces, size = [], 0
    for piece in _pieces(source, options or ReadOptions(), expected, whole=True):
        pieces.append(piece)
        size += _size(piece)
        limits.check_size(size, limits.MAX_TABLE_BYTES, f"The table in {piece.source}", _TOO_LARGE)
    table = _join(pieces)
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
    """Read a file or DataFrame in batches, in order, in memory that does not grow with the file.

    Workbooks are the exception: a sheet is loaded whole. A fault late in the file is raised when it is reached.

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
    for piece in _pieces(source, options or ReadOptions(), expected, whole=False, to_score=to_score):
        held.append(piece)
        if sum(part.n_rows for part in held) >= batch_rows or sum(map(_size, held)) >= _BATCH_BYTES:
            table = _join(held)
            end = table.n_rows // batch_rows * batch_rows or table.n_rows
            for start in range(0, end, batch_rows):
                yield _slice(table, start, start + batch_rows)
            held = [_slice(table, end, table.n_rows)] if end < table.n_rows else []
    if held:
        yield _join(held)


def iter_part(
    path: Path, name: str, options: ReadOptions, expected: Sequence[str], row_groups: range | None = None
) -> Iterator[Table]:
    """Stream one of several files, which is called `name` and may have no rows, or some of its Parquet row groups."""
    return (piece for piece in _file_pieces(path, Origin(name, options), expected, False, row_groups) if piece.n_rows)


def _pieces(
    source: Any, options: ReadOptions, expected: Sequence[str], whole: bool, to_score: bool = False
) -> Iterator[Table]:
    """The source's rows, in whatever portions suit its format."""
    pieces: Iterable[Table]
    if isinstance(source, Table):
        name, pieces = source.source, [source]
    elif isinstance(source, str | os.PathLike):
        path = Path(source)
        name = printable(path.name or str(path))
        pieces = _file_pieces(path, Origin(name, options, to_score=to_score), expected, whole)
    else:
        name = "the DataFrame"
        pieces = [frame_table(source, Origin(name, options), expected)]
    empty = True
    for piece in pieces:
        if piece.n_rows:
            empty = False
            yield piece
    if empty:
        raise InputError(f"There are no rows of data in {name}.")


def _file_pieces(
    path: Path, origin: Origin, expected: Sequence[str], whole: bool, row_groups: range | None = None
) -> Iterator[Table]:
    with _opened(path, origin.name) as file:
        start = file.peek(8)[:8]  # type: ignore[attr-defined]
        if not start:
            raise InputError(f"{origin.name} is empty.")
        if whole:
            limits.check_size(os.fstat(file.fileno()).st_size, limits.MAX_TABLE_BYTES, origin.name, _TOO_LARGE)
        kind = origin.options.format or binary_format(start)
        if kind in ("parquet", "xlsx") and not file.seekable():
            raise InputError(f"{origin.name} is a pipe, and only text can be read from one. Save it as a file.")
        if kind == "parquet":
            yield from parquet_tables(file, origin, expected, row_groups)
        elif kind == "xlsx":
            from logitkit.tables.reading.workbook import workbook_tables

            yield from workbook_tables(file, origin, expected)
        else:
            yield from _text_pieces(file, origin, expected)


def binary_format(start: bytes) -> str | None:
    if start.startswith(b"PAR1\x15"):  # The first page's header follows the name, and rules out a column called PAR1.
        return "parquet"
    return "xlsx" if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")) else None


def _text_pieces(file: BinaryIO, origin: Origin, expected: Sequence[str]) -> Iterator[Table]:
    origin.row_word = "line"
    blocks = text_blocks(file, origin)
    first = next(blocks, b"")
    options = origin.options
    if options.format == "libsvm" or (not options.format and not options.delimiter and looks_like_libsvm(first)):
        yield from libsvm_tables(chain([first], blocks), origin)
    else:
        yield from delimited_tables(chain([first], blocks), origin, expected)


@contextmanager
def _opened(path: Path, name: str) -> Iterator[BinaryIO]:
    try:
        with path.expanduser().open("rb") as file:
            yield file
    except FileNotFoundError:
        raise InputError(f"There is no file {str(path)!r}.") from None
    except IsADirectoryError:
        raise InputError(f"{name} is a folder. Name a file in it.") from None
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror or error}.") from error


def _size(table: Table) -> int:
    return int(table.cells.nbytes) + (0 if table.matrix is None else 12 * int(table.matrix.nnz))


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
    cells = pa.concat_tables([piece.cells for piece in pieces])
    return Table(cells, np.concatenate([piece.positions for piece in pieces]), pieces[0].origin, matrix)
