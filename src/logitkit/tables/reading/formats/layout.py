"""Find the table in a grid of cells: the titles above it, and its header."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logitkit.arrays import Bools
from logitkit.errors import InputError, option
from logitkit.tables.reading import limits
from logitkit.tables.reading.cells import MISSING_AMONG_VALUES, tidy
from logitkit.tables.reading.formats.records import is_blank, usual_width
from logitkit.tables.reading.names import are_positional, column_names, count_names, name_key
from logitkit.tables.reading.origin import Origin
from logitkit.tables.reading.values.date_spellings import look_like_dates
from logitkit.tables.reading.values.number_spellings import look_like_numbers
from logitkit.text import shown

SAMPLE_ROWS = 300
_MOST_TITLES = 50
_SAMPLE_COLUMNS = 1_000  # show the layout as well as all of a wider table's would
_SHARE_OF_VALUES = 0.8  # of the filled cells, in a column of numbers or dates
_ROWS_A_LEVEL = 10

Rows = list[list[str]]


@dataclass(frozen=True)
class TableLayout:
    """Where the data start (an index into the sampled rows), the columns' names, and the header's cells if any."""

    first_row: int
    names: list[str]
    header: list[str] | None


class _CellGrid:
    """Sampled rows as a rectangle of trimmed cells, each marked as filled or not, and as a value or a word."""

    def __init__(self, rows: Sequence[Sequence[str]], width: int) -> None:
        padded = ([*row[:width], *[""] * (width - len(row))] for row in rows)
        flat = pa.array([cell for row in padded for cell in row], pa.string())
        strings = tidy(flat, MISSING_AMONG_VALUES, "NFKC").fill_null("")
        values = look_like_numbers(strings)
        values[~values] = look_like_dates(strings.filter(~values))
        self.cells = pc.utf8_lower(strings).to_numpy(zero_copy_only=False).reshape(-1, width)
        self.filled = self.cells != ""
        self.values = values.reshape(-1, width)
        self.words = self.filled & ~self.values

    def value_columns(self, start: int) -> Bools:
        """The columns that are mostly numbers or dates from this row on."""
        return np.asarray(self.values[start:].sum(axis=0) > _SHARE_OF_VALUES * self.filled[start:].sum(axis=0))

    def heads_values(self, row: int) -> bool:
        """Whether a row has only words, and some stand above columns of values."""
        return bool(not self.values[row].any() and (self.words[row] & self.value_columns(row + 1)).any())


def find_layout(rows: Rows, numbers: Sequence[int], origin: Origin, expected: Sequence[str]) -> TableLayout:
    """Work out the layout from a file's first rows, whose line or row numbers are `numbers`."""
    kept = [index for index, row in enumerate(rows) if not is_blank(row)]
    if not kept:
        raise InputError(f"There are no rows of data in {origin.name}.")
    limits.check_columns(max(map(len, rows)), origin.name)
    after_gap = [index > 0 and is_blank(rows[index - 1]) for index in kept]
    rows = [rows[index] for index in kept]
    keys = set(map(name_key, expected))
    names_found = count_names(rows[:_MOST_TITLES], keys)
    is_named = origin.options.header is not False and _shows_names(rows, names_found, expected)

    top = 0 if origin.options.skip is not None else _find_top(rows, after_gap, names_found, is_named)
    if top:
        origin.note(
            f"Skipped {top} {origin.row_word}{'s' if top > 1 else ''} above the table in {origin.name}, starting with "
            f"{shown(' '.join(filter(None, rows[0])).strip())}. {option('skip')} changes that."
        )

    first, *body = rows[top:]
    if origin.options.header is not None:
        origin.has_header = origin.options.header
    elif is_named and top < len(names_found) and names_found[top] >= min(2, len(keys), len(first)):
        origin.has_header = True
    else:
        origin.has_header = _is_header(first, body, expected, origin.place(numbers[kept[top]]))
    if not origin.has_header:
        width = usual_width(rows[top:])
        by_order = origin.options.header is False and len(expected) == width and not are_positional(expected)
        first_row = 0 if origin.to_score and not top else kept[top]
        return TableLayout(first_row, list(expected) if by_order else column_names([""] * width), header=None)

    if len(body) > 1 and len(first) > 1 and re.fullmatch(r"[-=\s]+", "".join(body[0])):
        top += 1
        del body[0]
        origin.note(f"Skipped a row of dashes under the header ({origin.place(numbers[kept[top]])}).")
    header = _fit_header(first, body, origin)
    return TableLayout(kept[top] + 1, column_names(header, expected), header)


def _shows_names(rows: Rows, names_found: list[int], expected: Sequence[str]) -> bool:
    """Whether some row holds enough of the expected names to be the header."""
    is_lone_heading = len(rows[0]) == 1 and rows[0][0].strip() in expected and rows[0] not in rows[1:]
    # One "C1" may well be a cell of a file that has no header.
    enough = 2 if are_positional(expected) and not is_lone_heading else 1
    return max(names_found) >= enough


def _find_top(rows: Rows, after_gap: list[bool], names_found: list[int], is_named: bool) -> int:
    """The table's first row. A title may hold one expected name by chance, but is then emptier than the header."""
    likeliest = names_found.index(max(names_found))
    if is_named and (max(names_found) > 1 or all(_filled(row) < _filled(rows[likeliest]) for row in rows[:likeliest])):
        return likeliest
    return _count_titles([row[:_SAMPLE_COLUMNS] for row in rows], after_gap)


def _filled(row: list[str]) -> int:
    """The number of different things in a row: a merged cell's copies count once."""
    return len({cell.strip() for cell in row} - {""})


def _count_titles(rows: Rows, after_gap: list[bool]) -> int:
    """Count the leading rows that are too empty to belong to the table."""
    width = usual_width(rows)
    if width == 1 or len(rows) < 2 * _MOST_TITLES:  # The titles may outnumber the rows.
        width = max(width, len(rows[-1]))
    grid = _CellGrid(rows, width)
    filled = [_filled(row) for row in rows[: _MOST_TITLES + 1]]
    fullest = int(grid.filled.sum(axis=1).max())

    def is_short(row: int) -> bool:
        return len(rows[row]) < width and (len(rows[row]) <= max(2, width / 2) or rows[row][0].startswith("#"))

    def is_lone_word(row: int) -> bool:
        stands_out = fullest > 2 or (fullest == 2 and after_gap[row + 1])
        is_a_level = grid.cells[row, 0] in grid.cells[row + 1 :, 0]
        return bool(filled[row] == 1 and grid.words[row, 0] and stands_out and not is_a_level)

    # Spreadsheets pad titles to the table's width, so they look like sparse rows, until a clear header follows them.
    for row in range(1, min(len(rows) - 1, _MOST_TITLES + 1)):
        has_groups_above = row == 1 and not grid.values[0].any() and grid.filled[0, 0] and grid.filled[1].all()
        most_in_a_title = filled[row] - 1 if after_gap[row] or has_groups_above else filled[row] / 2
        are_titles = all(is_short(above) or filled[above] <= most_in_a_title for above in range(row))
        is_clear_header = grid.heads_values(row) or (after_gap[row] and not grid.values[row].any())
        if are_titles and is_clear_header and not is_short(row) and filled[row] > fullest / 2:
            return row

    top = 0
    while top < min(len(rows) - 1, _MOST_TITLES) and (is_short(top) or is_lone_word(top)):
        top += 1
    # Several cells right on top of the data are a header or a row of the wrong width, and must be refused.
    if top and filled[top - 1] > 1 and not rows[top - 1][0].startswith("#"):
        is_on_the_data = grid.values[top].any() and not after_gap[top]
        return top - 1 if is_on_the_data else top
    return top


def _is_header(first: list[str], body: Rows, expected: Sequence[str], place: str) -> bool:
    """Tell names from data: a name is a word above values, or a word that its column never repeats."""
    grid = _CellGrid([first, *(row for row in body if row != first)], min(len(first), _SAMPLE_COLUMNS))
    if len(grid.cells) == 1:
        return not (grid.values[0].any() or are_positional(expected))
    value_columns = grid.value_columns(1)
    words_above_values = np.count_nonzero(grid.words[0] & value_columns)
    values_above_values = np.count_nonzero(grid.values[0] & value_columns)
    if words_above_values and not values_above_values:
        return True

    recurs = (grid.cells[1:] == grid.cells[0]).any(axis=0) & grid.filled[0]
    numerals = [int(cell) for cell in grid.cells[0][grid.values[0]] if re.fullmatch("[0-9]{1,9}", cell)]
    if len(numerals) == grid.values[0].sum() and (np.diff(numerals) == 1).all():
        are_years = values_above_values >= 2 and words_above_values
        are_from_pandas = values_above_values >= 3 and numerals[0] == 0 and not recurs.all()  # 0, 1, 2
        if are_years or are_from_pandas:
            return True

    # A column of a few levels would almost surely repeat its first cell, were that data.
    word_columns = np.flatnonzero(grid.words[0] & ~value_columns)
    levels = np.array([len(set(grid.cells[1:, column])) for column in word_columns])
    never_repeated = np.count_nonzero(~recurs[word_columns] & (levels * _ROWS_A_LEVEL <= len(grid.cells)))
    repeated = np.count_nonzero(recurs[word_columns])
    if are_positional(expected) and values_above_values + repeated >= words_above_values:
        return False
    if values_above_values:
        if not words_above_values and (repeated or not never_repeated):
            return False
        if words_above_values and not repeated and words_above_values + never_repeated >= values_above_values:
            return True
    elif not repeated or not never_repeated:
        return not repeated
    raise InputError(
        f"The first row ({place}) could be column names or data: {shown(', '.join(first), 80)}. "
        f"Say which with {option('header', True)} or {option('header', False)}."
    )


def _fit_header(header: list[str], body: Rows, origin: Origin) -> list[str]:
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
