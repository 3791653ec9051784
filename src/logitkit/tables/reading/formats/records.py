"""Split lines into cells where Arrow's CSV parser is too strict or too trusting."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache

from logitkit.tables.reading.cells import PADDING
from logitkit.tables.reading.limits import MAX_COLUMNS

# A line with more is refused in any case. To split all of a huge cell at its spaces would take seconds.
_MOST_CELLS = MAX_COLUMNS + 1
_INSIDE = r'(?:[^"]++|"")*+'
_INSIDE_WITH_BACKSLASHES = r'(?:[^"\\]++|\\.)*+'


class OpenQuoteError(Exception):
    """The text ends inside a quoted cell, which starts in the record at `offset`."""

    def __init__(self, offset: int) -> None:
        self.offset = offset


class _Patterns:
    def __init__(self, delimiter: str) -> None:
        marks = " \t" if delimiter == " " else re.escape(delimiter)
        pad = " *" if delimiter == "\t" else "[ \t]*"
        end = r"(?:[ \t]*(?=\n|\Z)|(?P<more>[ \t]+))" if delimiter == " " else rf"(?:(?=\n|\Z)|(?P<more>{marks}))"
        after = "" if delimiter == " " else pad
        self.quoted = re.compile(rf'{pad}"(?P<cell>{_INSIDE})"{after}{end}')
        self.backslashed = re.compile(rf'{pad}"(?P<cell>{_INSIDE_WITH_BACKSLASHES})"{after}{end}')
        self.unclosed = re.compile(rf'{pad}"{_INSIDE}\Z')
        self.bare = re.compile(rf"{pad if delimiter == ' ' else ''}(?P<cell>[^{marks}\n]*){end}")


_patterns = cache(_Patterns)


def split_plainly(line: str, delimiter: str) -> list[str]:
    """Split a line with no regard for quotes."""
    if delimiter == " ":
        return re.split("[ \t]+", line.strip(" \t"), maxsplit=_MOST_CELLS)
    return line.split(delimiter, _MOST_CELLS)


def split_records(text: str, delimiter: str, multiline: bool = True) -> Iterator[tuple[int, list[str]]]:
    """Yield each record's first line (from 0) and its cells.

    A quote opens a cell only if the cell also ends with one; any other quote is text. With `multiline`, a quoted cell
    may hold line breaks, and one that is still open where the text ends raises `OpenQuoteError`.

    Examples
    --------
    >>> list(split_records('1, "a,b"\\n2,"Hi" he said\\n', ","))
    [(0, ['1', 'a,b']), (1, ['2', '"Hi" he said'])]
    """
    patterns = _patterns(delimiter)
    start = number = 0
    while start < len(text):
        end = text.find("\n", start)
        end = len(text) if end < 0 else end
        line = text[start:end]
        if '"' not in line:
            yield number, split_plainly(line, delimiter)
        else:
            cells, end = _quoted_record(text, start, len(text) if multiline else end, patterns, multiline)
            yield number, cells
            number += text.count("\n", start, end)
        start = end + 1
        number += 1


def _quoted_record(text: str, start: int, stop: int, patterns: _Patterns, multiline: bool) -> tuple[list[str], int]:
    cells = []
    position = start
    while True:
        if found := patterns.quoted.match(text, position, stop):
            cells.append(found["cell"].replace('""', '"'))
        elif found := patterns.backslashed.match(text, position, stop):
            cells.append(re.sub(r'\\(["\\])', r"\1", found["cell"]))
        elif multiline and patterns.unclosed.match(text, position):
            raise OpenQuoteError(start)
        else:
            found = patterns.bare.match(text, position, stop)
            assert found is not None
            cells.append(found["cell"])
        position = found.end()
        if found["more"] is None:
            return cells, position
        if len(cells) == _MOST_CELLS:
            end = text.find("\n", position, stop)
            end = stop if end < 0 else end
            return [*cells, text[position:end]], end


def regular_grammar(delimiter: str) -> str:
    """A pattern for text that follows RFC 4180, in which a line break is inside a cell if the quotes so far are odd."""
    mark = rf"\x{ord(delimiter):02x}"
    cell = rf'(?:"(?:[^"]|"")*"|[^"\n{mark}]*)'
    return rf"{cell}(?:[\n{mark}]{cell})*"


def quotes_span_lines(text: str, delimiter: str, width: int) -> bool:
    """Whether an open quote continues on the next line, rather than being a stray one.

    It is a stray one if every line is a full row as it stands, and the file's writer shows no habit of quoting: it
    separates with tabs, or leaves quotes bare in the middle of a cell.
    """
    if any(len(split_plainly(line, delimiter)) != width for line in text.split("\n") if line.strip()):
        return True
    mark = re.escape(delimiter)
    return delimiter != "\t" and not re.search(rf'[^{mark}"\n] *" *[^{mark}"\n ]', text)


def sample_records(text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    """Split the start of a file, whose last record may be cut."""
    by_line = list(split_records(text, delimiter, multiline=False))
    if '"' not in text or not quotes_span_lines(text, delimiter, usual_width([cells for _, cells in by_line])):
        return by_line
    records: list[tuple[int, list[str]]] = []
    with suppress(OpenQuoteError):
        records.extend(split_records(text, delimiter))
    return records or by_line


def is_blank(cells: Sequence[str]) -> bool:
    """Whether a row has nothing in it."""
    return not "".join(cells).strip(PADDING)


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    """The commonest number of cells in a row; of equally common ones, the first that is above 1."""
    widths = Counter(len(row) for row in rows if not is_blank(row))
    return max(widths, key=lambda width: (widths[width], width > 1), default=1)
