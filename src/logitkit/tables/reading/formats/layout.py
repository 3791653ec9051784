"""Find the table in a grid of cells: titles above it, its header, and rows in it that are not data."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logitkit.errors import InputError, option
from logitkit.tables.reading import limits
from logitkit.tables.reading.cells import MISSING_AMONG_VALUES, PADDING, mask, tidy
from logitkit.tables.reading.formats.records import is_blank, usual_width
from logitkit.tables.reading.names import are_positional, column_names, name_key, shown
from logitkit.tables.reading.origin import Origin
from logitkit.tables.reading.table import Table
from logitkit.tables.reading.values.date_spellings import look_like_dates
from logitkit.tables.reading.values.number_spellings import look_like_numbers

SAMPLE_ROWS = 300
_MOST_TITLES = 50
_TOTAL = re.compile(r"(?i)(grand ?|sub ?)?(totals?|totale|totaal|sum|summe|gesamt|gesamtergebnis|合计|合計|итого) ?:?")


@dataclass(frozen=True)
class Layout:
    """Where the data start (an index into the sampled rows), the columns' names, and the header's cells if any."""

    first_row: int
    names: list[str]
    header: list[str] | None


class _Grid:
    """Sampled rows as a rectangle of trimmed cells, each marked as filled or not, and as a value or a word."""

    def __init__(self, rows: Sequence[Sequence[str]], width: int) -> None:
        flat = pa.array([cell for row in rows for cell in (*row[:width], *[""] * (width - len(row)))], pa.string())
        strings = tidy(flat, MISSING_AMONG_VALUES, "NFKC").fill_null("")
        values = look_like_numbers(strings)
        values[~values] = look_like_dates(strings.filter(~values))
        self.cells = pc.utf8_lower(strings).to_numpy(zero_copy_only=False).reshape(-1, width)
        self.filled = self.cells != ""
        self.values = values.reshape(-1, width)
        self.words = self.filled & ~self.values

    def value_columns(self, start: int) -> np.ndarray:
        """The columns that are mostly numbers or dates from this row on."""
        return np.asarray(self.values[start:].sum(axis=0) > 0.8 * self.filled[start:].sum(axis=0))

    def heads_values(self, row: int) -> bool:
        """Whether a row has only words, and some stand above columns of values."""
        return bool(not self.values[row].any() and (self.words[row] & self.value_columns(row + 1)).any())


def find_layout(rows: list[list[str]], numbers: Sequence[int], origin: Origin, expected: Sequence[str]) -> Layout:
    """Work out the layout from a file's first rows, whose line or row numbers are `numbers`."""
    kept = [index for index, row in enumerate(rows) if not is_blank(row)]
    if not kept:
        raise InputError(f"There are no rows of data in {origin.name}.")
    limits.check_columns(max(map(len, rows)), origin.name)
    after_gap = [index > 0 and is_blank(rows[index - 1]) for index in kept]
    rows = [rows[index] for index in kept]
    keys = set(map(name_key, expected))
    found = [len(keys & set(map(name_key, row))) if keys else 0 for row in rows[:_MOST_TITLES]]

    enough = 2 if are_positional(expected) else 1  # One "C1" may well be a cell of a file that has no header.
    if len(rows[0]) == 1 and rows[0][0].strip() in expected and rows[0] not in rows[1:]:
        enough = 1
    named, likeliest = max(found) >= enough and origin.options.header is not False, found.index(max(found))
    if origin.options.skip is not None:
        top = 0
    elif named and (max(found) > 1 or all(_filled(row) < _filled(rows[likeliest]) for row in rows[:likeliest])):
        top = likeliest
    else:
        top = _count_titles(rows, after_gap)
    if top:
        origin.note(
            f"Skipped {top} {origin.row_word}{'s' * (top > 1)} above the table in {origin.name}, starting with "
            f"{shown(' '.join(filter(None, rows[0])).strip())}. {option('skip')} changes that."
        )

    first, body = rows[top], rows[top + 1 :]
    has_header = origin.options.header
    if has_header is None:
        by_name = named and top < len(found) and found[top] >= min(2, len(keys), len(first))
        has_header = by_name or _is_header(first, body, expected, origin, numbers[kept[top]])
    origin.has_header = has_header
    if not has_header:
        width = usual_width(rows[top:])
        by_order = origin.options.header is False and len(expected) == width and not are_positional(expected)
        first_row = 0 if origin.to_score and not top else kept[top]
        return Layout(first_row, list(expected) if by_order else column_names([""] * width), None)
    if len(body) > 1 and len(first) > 1 and re.fullmatch(r"[-=\s]+", "".join(body[0])):
        top, body = top + 1, body[1:]
        origin.note(f"Skipped a row of dashes under the header ({origin.place(numbers[kept[top]])}).")
    header = _fit_header(first, body, origin)
    return Layout(kept[top] + 1, column_names(header, expected), header)


def _filled(row: list[str]) -> int:
    """The number of different things in a row: a merged cell's copies count once."""
    return len({cell.strip() for cell in row} - {""})


def _count_titles(rows: list[list[str]], after_gap: list[bool]) -> int:
    """Count the leading rows that are too empty to belong to the table."""
    width = usual_width(rows)
    width = max(width, len(rows[-1])) if width == 1 or len(rows) < 2 * _MOST_TITLES else width
    grid = _Grid(rows, width)
    filled = [_filled(row) for row in rows[: _MOST_TITLES + 1]]
    fullest = int(grid.filled.sum(axis=1).max())

    def is_short(row: int) -> bool:
        return len(rows[row]) < width and (len(rows[row]) <= max(2, width / 2) or rows[row][0].startswith("#"))

    # Spreadsheets pad titles to the table's width, so they look like sparse rows, until a clear header follows them.
    for row in range(1, min(len(rows) - 1, _MOST_TITLES + 1)):
        groups_above = row == 1 and not grid.values[0].any() and grid.filled[0, 0] and grid.filled[1].all()
        most = filled[row] - 1 if after_gap[row] or groups_above else filled[row] / 2
        sparse = all(is_short(above) or filled[above] <= most for above in range(row))
        clear = grid.heads_values(row) or (after_gap[row] and not grid.values[row].any())
        if sparse and clear and not is_short(row) and filled[row] > fullest / 2:
            return row

    top = 0
    while top < min(len(rows) - 1, _MOST_TITLES):
        lone_word = filled[top] == 1 and grid.words[top, 0] and (fullest > 2 or after_gap[top + 1]) and fullest > 1
        if not (is_short(top) or (lone_word and grid.cells[top, 0] not in grid.cells[top + 1 :, 0])):
            break
        top += 1
    # Several cells right on top of the data are a header or a row of the wrong width, and must be refused.
    if top and filled[top - 1] > 1 and grid.values[top].any() and not after_gap[top] and rows[top - 1][0][:1] != "#":
        return top - 1
    return top


def _is_header(first: list[str], body: list[list[str]], expected: Sequence[str], origin: Origin, number: int) -> bool:
    """Tell names from data: a name is a word above values, or a word that its column never repeats."""
    grid = _Grid([first, *(row for row in body if row != first)], len(first))
    if len(grid.cells) == 1:
        return not (grid.values[0].any() or are_positional(expected))
    value_columns = grid.value_columns(1)
    for_header, for_data = int((grid.words[0] & value_columns).sum()), int((grid.values[0] & value_columns).sum())
    if for_header and not for_data:
        return True

    recurs = (grid.cells[1:] == grid.cells[0]).any(axis=0) & grid.filled[0]
    numerals = [int(cell) for cell in grid.cells[0][grid.values[0]] if re.fullmatch("[0-9]{1,9}", cell)]
    counting = len(numerals) == grid.values[0].sum() and bool((np.diff(numerals) == 1).all())
    if counting and for_data >= 2 and (for_header or (for_data >= 3 and numerals[0] == 0 and not recurs.all())):
        return True  # Years, or the 0, 1, 2 that pandas writes.

    # A column of a few levels would almost surely repeat its first cell, were that data.
    word_columns = np.flatnonzero(grid.words[0] & ~value_columns)
    few_levels = [len(set(grid.cells[1:, column])) * 10 <= len(grid.cells) for column in word_columns]
    strangers = int((~recurs[word_columns] & np.array(few_levels, dtype=bool)).sum())
    repeats = int(recurs[word_columns].sum())
    if are_positional(expected) and for_data + repeats >= for_header:
        return False
    if for_data:
        if not for_header and (repeats or not strangers):
            return False
        if for_header + strangers >= for_data and not repeats and for_header:
            return True
    elif not repeats or not strangers:
        return not repeats
    raise InputError(
        f"The first row ({origin.place(number)}) could be column names or data: "
        f"{shown(', '.join(first), 80)}. Say which with {option('header', True)} or {option('header', False)}."
    )


def _fit_header(header: list[str], body: list[list[str]], origin: Origin) -> list[str]:
    """Reconcile a header with rows of another width, where that is harmless. If not, the first row is refused."""
    width = usual_width(body) if body else len(header)
    if len(header) > width and is_blank(header[width:]):
        return header[:width]
    if len(header) == width - 1 and origin.delimiter in (" ", "\t") and not all(is_blank(row[-1:]) for row in body):
        labels = [row[0] for row in body]
        if len(set(labels)) == len(labels) > 1:
            origin.note(f"The header of {origin.name} is one name short, as R writes it: c1 is the rows' labels.")
            return ["", *header]
    return header


def data_rows(pieces: Iterable[Table], layout: Layout) -> Iterator[Table]:
    """Leave out, and note, copies of the header and a last row of totals."""
    held = None
    for piece in pieces:
        if layout.header and len(layout.header) > 1:
            piece = _without_headers(piece, layout.header)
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
    last = [column[row].as_py().strip(PADDING) for column in table.cells.columns]
    position = next((position for position, cell in enumerate(last) if cell), 0)
    if not _TOTAL.fullmatch(last[position]):
        return table
    others = pa.array([cell for cell in last[position + 1 :] if cell], pa.string())
    is_a_level = pc.sum(pc.equal(table.cells.column(position), table.cells.column(position)[row])).as_py() > 1
    if not len(others) or is_a_level or not look_like_numbers(others).all():
        return table
    table.origin.note(f"Skipped a row of totals ({table.place(row)}).")
    return table.take(np.delete(np.arange(table.n_rows), row))
