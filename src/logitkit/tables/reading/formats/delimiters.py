"""Choose the mark that separates a text file's cells."""

from collections.abc import Sequence

import pyarrow as pa

from logitkit.errors import InputError, option
from logitkit.tables.reading.formats.records import is_blank, sample_records, usual_width
from logitkit.tables.reading.names import are_positional, count_names, name_key
from logitkit.tables.reading.values.number_spellings import look_like_numbers

NO_DELIMITER = "\x1f"
_CANDIDATES = ("\t", ";", "|", ",", " ")
_HEADER_ROWS = 50  # the header is among these

# The sampled rows, as each candidate would split them.
_Splits = dict[str, list[list[str]]]


def choose_delimiter(text: str, expected: Sequence[str], name: str, to_score: bool = False) -> str:
    """Find the delimiter that shows the most expected names, or else gives the most rows the same width.

    Examples
    --------
    >>> choose_delimiter("1,5;no\\n2,5;yes\\n", (), "a.csv")
    ';'
    """
    marks = [mark for mark in _CANDIDATES if mark in text]
    splits = {mark: _filled_rows(text, mark) for mark in (*marks, NO_DELIMITER)}
    if keys := set(map(name_key, expected)):
        found = {mark: max(count_names(rows[:_HEADER_ROWS], keys)) for mark, rows in splits.items()}
        most = max(found.values())
        if most and found[NO_DELIMITER] == most and _starts_with(splits[NO_DELIMITER], keys):
            return NO_DELIMITER
        marks = [mark for mark in marks if found[mark] == most]
        if to_score and len(keys) == 2 and are_positional(expected) and not most:
            # A label and a text, or the text alone, whose own spaces and commas separate nothing.
            marks = [mark for mark in marks if usual_width(splits[mark]) == 2]
    return _most_regular(marks, splits, name)


def _filled_rows(text: str, mark: str) -> list[list[str]]:
    return [cells for _, cells in sample_records(text, mark) if not is_blank(cells)] or [[""]]


def _most_regular(marks: list[str], splits: _Splits, name: str) -> str:
    shares = {mark: share for mark in marks if (share := _regular_share(splits[mark], mark))}
    if " " in shares and len(shares) > 1:
        others = [mark for mark in shares if mark != " "]
        if "\t" not in others and _only_in_numbers(splits[" "], others):
            return " "
        # Spaces also occur inside cells, so they win only if nothing else comes close.
        if shares[" "] < 1 or max(shares[mark] for mark in others) >= 0.5:
            del shares[" "]
    if not shares:
        return NO_DELIMITER

    best, *rivals = (mark for mark in shares if shares[mark] == max(shares.values()))
    if best == "\t" or not rivals or _only_in_numbers(splits[best], rivals):
        return best
    widths = {mark: usual_width(splits[mark]) for mark in (best, *rivals)}
    widest = [mark for mark, width in widths.items() if width == max(widths.values())]
    if len(widest) > 1:
        raise InputError(
            f"The cells of {name} could be separated by {best!r} or by {rivals[0]!r}. "
            f"Say which with {option('delimiter')}."
        )
    return widest[0]


def _regular_share(rows: list[list[str]], mark: str) -> float:
    """The share of the rows that this mark splits alike. Titles and a ragged row or two must not hide a delimiter."""
    width = usual_width(rows)
    if width > 1:
        return sum(len(row) == width for row in rows) / len(rows)
    if mark == " " or len(rows[-1]) == 1:  # a stray mark in some text
        return 0
    return sum(len(row) > 1 for row in rows) / len(rows)


def _starts_with(lines: list[list[str]], keys: set[str]) -> bool:
    """Whether the first line is one expected name, as in a file of one column; a title may be one by chance."""
    return len(keys) == 1 or name_key(lines[0][0]) in keys


def _only_in_numbers(rows: list[list[str]], marks: list[str]) -> bool:
    """Whether, in the later rows, these marks occur only within numbers."""
    marked = [cell.strip() for row in rows[len(rows) // 2 :] for cell in row if any(mark in cell for mark in marks)]
    return bool(look_like_numbers(pa.array(marked, pa.string())).all())
