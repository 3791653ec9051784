"""Delimited text, block by block. Every line ends up as a row, in a note, or in an error."""

import io
import re
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logitkit.arrays import Ints
from logitkit.errors import InputError, option
from logitkit.tables.reading import limits
from logitkit.tables.reading.cells import PADDING, mask, matches
from logitkit.tables.reading.formats import records
from logitkit.tables.reading.formats.delimiters import NO_DELIMITER, choose_delimiter
from logitkit.tables.reading.formats.extra_rows import data_rows
from logitkit.tables.reading.formats.layout import SAMPLE_ROWS, find_layout
from logitkit.tables.reading.formats.regular import WIDE_COLUMNS, parse_regular
from logitkit.tables.reading.formats.text import line_starts, slices
from logitkit.tables.reading.origin import Origin
from logitkit.tables.reading.table import Table
from logitkit.text import shown

_SAMPLE_BYTES = 500_000
_FEWEST_SAMPLE_ROWS = 10
# Each column of each block has a fixed cost in time and memory, so a wide table is parsed in larger blocks.
_BLOCK_BYTES_A_COLUMN = 400
_BLOCK_BYTES_A_COLUMN_IF_WHOLE = 2_000


def delimited_tables(blocks: Iterator[bytes], origin: Origin, expected: Sequence[str], whole: bool) -> Iterator[Table]:
    """Stream delimited text, given as blocks of whole lines. `whole` says that the caller will keep every row."""
    options = origin.options
    start, line = _start(blocks, options.skip or 0)
    if re.match(rb"\s*<(\?xml|!doctype|html|table)|%PDF", start, re.IGNORECASE):
        raise InputError(f"{origin.name} is HTML, XML or PDF, not a table. Save it as CSV, Parquet or xlsx.")
    delimiter = options.delimiter
    if declared := re.match(rb'"?sep=([ -~\t])"?[,; \t]*\n', start, re.IGNORECASE):  # Excel's own convention.
        delimiter = delimiter or declared[1].decode()
        start = start[declared.end() :]
        line += 1

    starts = line_starts(start)
    enough = max(int(np.searchsorted(starts, _SAMPLE_BYTES)), _FEWEST_SAMPLE_ROWS)
    sample = start[: starts[min(SAMPLE_ROWS, enough, len(starts) - 1)]].decode()
    delimiter = delimiter or choose_delimiter(sample, expected, origin.name, origin.to_score)
    origin.delimiter = None if delimiter == NO_DELIMITER else delimiter
    sampled = records.sample_records(sample, delimiter)
    offsets = [offset for offset, _ in sampled]
    layout = find_layout([cells for _, cells in sampled], [line + offset for offset in offsets], origin, expected)

    if layout.first_row < len(offsets):
        lines_above = offsets[layout.first_row]
    else:
        lines_above = offsets[-1] + 1 + "".join(sampled[-1][1]).count("\n")
    parser = _BlockParser(delimiter, layout.names, origin, line + lines_above)
    body: Iterator[bytes] = chain([start[starts[lines_above] :]], blocks)
    if len(layout.names) > WIDE_COLUMNS:
        body = _at_least(body, len(layout.names) * (_BLOCK_BYTES_A_COLUMN_IF_WHOLE if whole else _BLOCK_BYTES_A_COLUMN))
    yield from data_rows(parser.tables(body), layout.header)


def _start(blocks: Iterator[bytes], skip: int) -> tuple[bytes, int]:
    """Enough of the file to sample, after the skipped lines, and the number of its first line."""
    start = b""
    line = 1
    for block in blocks:
        starts = line_starts(block)
        skipped = min(skip - line + 1, len(starts) - 1)
        start += block[starts[skipped] :]
        line += skipped
        enough_lines = 2 * _FEWEST_SAMPLE_ROWS if len(start) > 2 * _SAMPLE_BYTES else SAMPLE_ROWS
        if len(start) >= limits.MAX_LINE_BYTES or start.count(b"\n") >= enough_lines:
            break
    return start, line


def _at_least(blocks: Iterator[bytes], size: int) -> Iterator[bytes]:
    """Join blocks until each has this many bytes."""
    held = io.BytesIO()
    for block in blocks:
        held.write(block)
        if held.tell() >= size:
            yield held.getvalue()
            held = io.BytesIO()
    yield held.getvalue()


class _BlockParser:
    """Turns blocks into tables: by Arrow where a block is regular, line by line where it is not."""

    def __init__(self, delimiter: str, names: list[str], origin: Origin, line: int) -> None:
        self.delimiter = delimiter
        self.names = names
        self.origin = origin
        self.line = line  # the number of the next one to parse
        self.schema = pa.schema([(name, pa.string()) for name in names])
        self.blank_lines: list[int] = []

    def tables(self, blocks: Iterator[bytes]) -> Iterator[Table]:
        rest = b""
        for block in blocks:
            block = rest + block
            if block:
                table, used = self._regular(block) or self._irregular(block)
                self.line += block.count(b"\n", 0, used)
                rest = block[used:]
                if used > limits.MAX_CELL_BYTES:
                    self._check_cells(table)
                yield table
            if len(rest) > limits.MAX_CELL_BYTES:
                break
        self.origin.count("Empty lines skipped", self.blank_lines)
        if rest:
            raise InputError(
                f"The quote that opens on {self.origin.place(self.line)} is not closed: the file is cut off, the quote "
                f"is a stray one, or the cell is past the limit of {limits.MAX_CELL_BYTES / 1e6:g} MB."
            )

    def _regular(self, block: bytes) -> tuple[Table, int] | None:
        """Parse whole records that follow RFC 4180 and have the right width, giving the bytes used; else None."""
        if len(self.names) == 1 and (b"\n\n" in block or block.startswith(b"\n") or self.blank_lines):
            return None
        starts = line_starts(block)
        numbers = self.line + np.arange(len(starts))
        if b'"' in block:
            quotes = np.flatnonzero(np.frombuffer(block, np.uint8) == ord('"'))
            outside = np.searchsorted(quotes, starts) % 2 == 0
            starts, numbers = starts[outside], numbers[outside]
            closed = block if outside[-1] else block + b'"'  # A cell left open is read with the next block.
            if not matches(slices(closed, np.array([0, len(closed)])), records.regular_grammar(self.delimiter))[0]:
                return None
            if not outside.all() and not self._quotes_span_lines(block.decode()):
                return None
        lines = slices(block, starts)
        if self.delimiter == " " and not self._singly_spaced(block):
            if b'"' in block:
                return None
            lines = pc.binary_join(pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines)), " ")
            lines = pc.binary_join_element_wise(lines, "\n", "")

        blank = mask(pc.equal(pc.utf8_ltrim(lines, PADDING + self.delimiter + '"'), ""))
        blank[blank] = [self._is_blank(line) for line in lines.filter(blank).to_pylist()]
        if blank.any() and len(self.names) == 1:
            return None
        if self.origin.to_score and pc.match_substring(lines.filter(blank), self.delimiter).true_count:
            return None
        cells = parse_regular(lines.filter(~blank) if blank.any() else lines, self.delimiter, self.schema)
        if cells is None:
            return None
        self.origin.count("Empty lines skipped", numbers[:-1][blank])
        self._count_long_records(numbers)
        return Table(cells, numbers[:-1][~blank], self.origin), int(starts[-1])

    def _irregular(self, block: bytes) -> tuple[Table, int]:
        text = block.decode()
        width = len(self.names)
        used = len(block)
        found: list[tuple[int, list[str]]] = []
        try:
            found.extend(records.split_records(text, self.delimiter, '"' in text and self._quotes_span_lines(text)))
        except records.OpenQuoteError as error:
            used = len(text[: error.offset].encode())
        last_line = block.count(b"\n", 0, used)

        rows = []
        numbers = []
        for offset, cells in found:
            if records.is_blank(cells):
                if not self.origin.to_score or len(cells) == 1 < width:
                    self.blank_lines.append(self.line + offset)
                    continue
                if width > 1:
                    self.origin.blank_rows.add(self.line + offset)
                rows.append([""] * width)
                numbers.append(self.line + offset)
                continue
            if len(cells) != width and (len(cells) < width or not records.is_blank(cells[width:])):
                raise self._wrong_width(cells, offset, is_cut=offset == last_line)
            if width == 1:  # With one column, an empty line between two rows is a row whose cell is missing.
                rows += [[""]] * len(self.blank_lines)
                numbers += self.blank_lines
                self.blank_lines = []
            rows.append(cells[:width])
            numbers.append(self.line + offset)
        if width > 1:
            self.origin.count("Empty lines skipped", self.blank_lines)
            self.blank_lines = []
        self._count_long_records(self.line + np.array([*(offset for offset, _ in found), last_line]))
        columns = [pa.array(column, pa.string()) for column in zip(*rows, strict=True)]
        cells = pa.table(columns, schema=self.schema) if rows else self.schema.empty_table()
        return Table(cells, np.array(numbers, dtype=np.int64), self.origin), used

    def _quotes_span_lines(self, text: str) -> bool:
        return records.quotes_span_lines(text, self.delimiter, len(self.names))

    def _is_blank(self, line: str) -> bool:
        return records.is_blank(next(records.split_records(line, self.delimiter, multiline=False), (0, []))[1])

    @staticmethod
    def _singly_spaced(block: bytes) -> bool:
        return block == block.strip(b" ") and not any(gap in block for gap in (b"  ", b"\t", b" \n", b"\n "))

    def _count_long_records(self, first_lines: Ints) -> None:
        self.origin.count("Rows with line breaks inside quotes", first_lines[:-1][np.diff(first_lines) > 1])

    def _check_cells(self, table: Table) -> None:
        for name, column in zip(self.names, table.cells.columns, strict=True):
            if column.get_total_buffer_size() > limits.MAX_CELL_BYTES:
                sizes = pc.binary_length(column).to_numpy()
                what = f"The cell in column {shown(name)} on {table.place(int(sizes.argmax()))}"
                limits.check_size(int(sizes.max()), limits.MAX_CELL_BYTES, what, "Shorten it.")

    def _wrong_width(self, cells: list[str], offset: int, is_cut: bool) -> InputError:
        options = f"{option('delimiter')} and {option('skip')}"
        if is_cut and len(cells) < len(self.names):
            advice = "The file seems to be cut off there."
        elif len(cells) > len(self.names):
            advice = f"Put quotes round any cell that holds the delimiter, or check {options}."
        else:
            advice = f"Mend or remove the line, or check {options}."
        count = f"over {limits.MAX_COLUMNS:,}" if len(cells) > limits.MAX_COLUMNS else f"{len(cells):,}"
        found = "is 1 cell" if len(cells) == 1 else f"are {count} cells"
        return InputError(
            f"There {found} on {self.origin.place(self.line + offset)}, but the table has {len(self.names):,} columns: "
            f"{shown(self.delimiter.join(cells), 80)}. {advice}"
        )
