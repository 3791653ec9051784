"""Rows within a table that are not data: copies of the header, and a last row of totals."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logitkit.tables.reading.cells import PADDING, mask
from logitkit.tables.reading.table import Table
from logitkit.tables.reading.values.number_spellings import look_like_numbers

_TOTAL = re.compile(r"(?i)(grand ?|sub ?)?(totals?|totale|totaal|sum|summe|gesamt|gesamtergebnis|合计|合計|итого) ?:?")


def data_rows(pieces: Iterable[Table], header: list[str] | None) -> Iterator[Table]:
    """Leave out, and note, copies of the header and a last row of totals."""
    held = None
    for piece in pieces:
        if header and len(header) > 1:
            piece = _without_headers(piece, header)
        if piece.n_rows:
            if held is not None:
                yield held
            held = piece
    if held is not None:
        yield _without_totals(held)


def _without_headers(table: Table, header: list[str]) -> Table:
    rows = np.arange(table.n_rows)
    for position, name in enumerate(header):
        cells = table.cells.column(position)
        cells = cells if len(rows) == table.n_rows else cells.take(rows)
        rows = rows[mask(pc.equal(pc.utf8_trim(cells, PADDING), name.strip(PADDING)).combine_chunks())]
        if not len(rows):
            return table
    table.origin.count("Repeats of the header skipped", table.positions[rows])
    return table.take(np.delete(np.arange(table.n_rows), rows))


def _without_totals(table: Table) -> Table:
    row = table.n_rows - 1
    while row and int(table.positions[row]) in table.origin.blank_rows:
        row -= 1
    filled = (column for column in table.cells.itercolumns() if column[row].as_py().strip(PADDING))
    first = next(filled, None)
    if first is None or not _TOTAL.fullmatch(first[row].as_py().strip(PADDING)):
        return table
    others = pa.array([column[row].as_py().strip(PADDING) for column in filled], pa.string())
    is_a_level = pc.sum(pc.equal(first, first[row])).as_py() > 1
    if not len(others) or is_a_level or not look_like_numbers(others).all():
        return table
    table.origin.note(f"Skipped a row of totals ({table.place(row)}).")
    return table.take(np.delete(np.arange(table.n_rows), row))
