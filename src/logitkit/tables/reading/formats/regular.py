"""Whole records that follow RFC 4180, parsed by Arrow."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
from pyarrow import csv

WIDE_COLUMNS = 2_000
_COLUMNS_AT_ONCE = 500
_LINE_FEED = ord("\n")


def parse_regular(lines: pa.StringArray, delimiter: str, schema: pa.Schema) -> pa.Table | None:
    """A row for each of `lines`, or None unless each has a cell for every column."""
    if not len(lines):
        return schema.empty_table()
    size = int(np.frombuffer(lines.buffers()[1], np.int32)[len(lines)])
    text = lines.buffers()[2][:size]
    if len(schema) > WIDE_COLUMNS:
        return _parse_wide(text, len(lines), delimiter, schema)
    cells = _read(text, delimiter, schema, skips_empty_lines=True)
    return cells if cells is not None and cells.num_rows == len(lines) else None


def _parse_wide(text: pa.Buffer, n_rows: int, delimiter: str, schema: pa.Schema) -> pa.Table | None:
    """Arrow's reader takes several kilobytes for each column, so it reads all the cells as one, and they are dealt."""
    width = len(schema)
    one_a_line = _one_cell_a_line(text, n_rows, delimiter, width)
    if one_a_line is None:
        return None
    read = _read(one_a_line, delimiter, pa.schema([("cell", pa.string())]), skips_empty_lines=False)
    del one_a_line
    if read is None or read.num_rows != n_rows * width + 1:
        return None
    cells = read.column(0)
    pa.default_memory_pool().release_unused()  # or Arrow would hoard the reader's own buffers
    columns = []
    for first in range(0, width, _COLUMNS_AT_ONCE):
        places = 1 + np.arange(first, min(first + _COLUMNS_AT_ONCE, width))[:, None] + width * np.arange(n_rows)
        some = cells.take(places.ravel()).chunk(0)
        # Each column gets buffers of its own: a slice would be measured and pickled with all of `some`.
        columns += [pa.concat_arrays([some.slice(start, n_rows)]) for start in range(0, len(some), n_rows)]
    return pa.Table.from_arrays(columns, schema=schema)


def _one_cell_a_line(text: pa.Buffer, n_rows: int, delimiter: str, width: int) -> pa.Buffer | None:
    """After one empty line, so that a first cell cannot pass for a byte order mark. None if a row's width is wrong."""
    characters = np.full(len(text) + 2, _LINE_FEED, np.uint8)
    characters[1:-1] = np.frombuffer(text, np.uint8)
    if characters[-2] == _LINE_FEED:
        characters = characters[:-1]
    is_delimiter = characters == ord(delimiter)
    line_ends = np.flatnonzero(characters == _LINE_FEED)
    if ord('"') in characters:
        is_quoted = np.logical_xor.accumulate(characters == ord('"'))
        is_delimiter[is_quoted] = False
        line_ends = line_ends[~is_quoted[line_ends]]
    delimiters = [np.count_nonzero(is_delimiter[start:end]) for start, end in pairwise(line_ends)]
    if delimiters != [width - 1] * n_rows:
        return None
    np.putmask(characters, is_delimiter, _LINE_FEED)
    return pa.py_buffer(characters)


def _read(text: pa.Buffer, delimiter: str, schema: pa.Schema, skips_empty_lines: bool) -> pa.Table | None:
    try:
        return csv.read_csv(
            pa.BufferReader(text),
            csv.ReadOptions(column_names=schema.names, block_size=len(text) + 1, use_threads=False),
            csv.ParseOptions(delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=skips_empty_lines),
            # Arrow builds a lookup table of the null values for each column.
            csv.ConvertOptions(column_types=schema, check_utf8=False, null_values=[]),
        )
    except pa.ArrowInvalid:
        return None
