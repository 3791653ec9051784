"""Excel workbooks."""

import datetime
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported, SheetTypeEnum, SheetVisibleEnum

from logitkit.errors import InputError, option
from logitkit.tables.reading import limits
from logitkit.tables.reading.formats.extra_rows import data_rows
from logitkit.tables.reading.formats.layout import SAMPLE_ROWS, find_layout
from logitkit.tables.reading.formats.records import is_blank
from logitkit.tables.reading.names import name_key
from logitkit.tables.reading.origin import CellFormat, Origin
from logitkit.tables.reading.table import Table
from logitkit.text import listed, shown

# The reference of a cell that has content, unlike <c r="A1" s="2"/>, which only has a style.
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c (?:[^<>]*? )?r=["']([A-Z]{1,7})(\d{1,10})["'][^<>/]*>""")
# The row and column of a merged cell's first corner, and of its last.
_Range = tuple[tuple[int, int], tuple[int, int]]


def workbook_tables(file: BinaryIO, origin: Origin, expected: Sequence[str]) -> Iterator[Table]:
    """Read one sheet of a workbook."""
    try:
        has_merges = _survey_archive(file, origin.name) if file.read(2) == b"PK" else True
        file.seek(0)
        with CalamineWorkbook.from_filelike(file) as workbook:
            sheet = _choose_sheet(workbook, origin, expected)
            top, left = sheet.start or (0, 0)
            typed = sheet.to_python()
            _fill_merged(typed, _merged_ranges(workbook, sheet.name) if has_merges else [], top, left)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        raise InputError(
            f"{origin.name} is not a whole workbook: it is cut off, damaged or protected by a password."
        ) from error

    skipped = max((origin.options.skip or 0) - top, 0)
    typed = typed[skipped:]
    rows = [list(map(_as_text, row)) for row in typed]
    numbers = top + skipped + 1 + np.arange(len(rows))
    layout = find_layout(rows[:SAMPLE_ROWS], numbers.tolist(), origin, expected)
    typed = typed[layout.first_row :]
    rows = rows[layout.first_row :]
    numbers = numbers[layout.first_row :]
    blank = np.array([is_blank(row) for row in rows], dtype=bool)
    if blank.all():
        return
    if len(layout.names) == 1:  # With one column, an empty row is a row whose cell is missing.
        blank[:] = False
    elif origin.to_score:
        origin.blank_rows.update(numbers[blank].tolist())
        blank[:] = False
    origin.count("Empty rows skipped", numbers[blank])

    for name, column in zip(layout.names, zip(*typed, strict=True), strict=True):
        if any(isinstance(cell, float) and not cell.is_integer() for cell in column):
            origin.formats[name] = CellFormat("number", decimal=".")  # A stored 1.234 is in no doubt.
    cells = pa.table([pa.array(column, pa.string()) for column in zip(*rows, strict=True)], names=layout.names)
    yield from data_rows([Table(cells.filter(~blank), numbers[~blank], origin)], layout.header)


def _merged_ranges(workbook: CalamineWorkbook, sheet: str) -> list[_Range]:
    try:
        return workbook.get_sheet_by_name(sheet, load_merged_cells=True).merged_cell_ranges
    except MergedCellsNotSupported:  # OpenDocument
        return []


def _fill_merged(rows: list[list[Any]], ranges: list[_Range], top: int, left: int) -> None:
    """A cell that is merged downwards belongs to each of its rows. One merged sideways is a title or a remark."""
    for (first_row, column), (last_row, _) in ranges:
        if 0 <= first_row - top < len(rows) and 0 <= column - left < len(rows[0]):
            value = rows[first_row - top][column - left]
            for row in rows[first_row - top + 1 : last_row - top + 1]:
                row[column - left] = value


def _as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, datetime.timedelta):
        cell = cell.total_seconds()
    is_whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**63
    return str(int(cell) if is_whole else cell)


def _choose_sheet(workbook: CalamineWorkbook, origin: Origin, expected: Sequence[str]) -> Any:
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    wanted = origin.options.sheet
    if wanted is not None:
        choices = {str(position): name for position, name in enumerate(names, 1)}
        if isinstance(wanted, str):
            choices |= {name_key(name): name for name in names} | {name: name for name in names}
        if (name := choices.get(str(wanted)) or choices.get(name_key(str(wanted)))) is None:
            raise InputError(
                f"{origin.name} has no sheet {shown(wanted)}. {option('sheet')} can be {listed(names, 12)}."
            )
        return workbook.get_sheet_by_name(name, load_merged_cells=False)

    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    filled = [sheet for name in visible if (sheet := workbook.get_sheet_by_name(name, load_merged_cells=False)).height]
    if not filled:
        raise InputError(f"There are no rows of data in {origin.name}.")
    # A cover or a page of notes has one row or one column.
    tables = [sheet for sheet in filled if sheet.height > 1 and sheet.width > 1] or filled
    if keys := set(map(name_key, expected)):
        tables = [sheet for sheet in filled if _has_columns(sheet, keys)] or tables
    if len(tables) > 1:
        found = listed([sheet.name for sheet in tables], 12)
        raise InputError(f"{origin.name} has several sheets of data: {found}. Choose one with {option('sheet')}.")
    if len(filled) > 1:
        read = shown(tables[0].name)
        origin.note(f"Of the sheets in {origin.name}, {read} was read. {option('sheet')} changes that.")
    return tables[0]


def _has_columns(sheet: Any, keys: set[str]) -> bool:
    return any(keys <= {name_key(_as_text(cell)) for cell in row} for row in sheet.to_python(nrows=50))


def _survey_archive(file: BinaryIO, name: str) -> bool:
    """Refuse a workbook that is too large to load, and say whether it may have merged cells, which are slow to list."""
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        unpacked = sum(member.file_size for member in members)
        limits.check_packing(unpacked, sum(member.compress_size for member in members), name)
        limits.check_size(unpacked, limits.MAX_WORKBOOK_BYTES, f"Unpacked, {name}", "Save it as CSV or Parquet.")
        sheets = [member for member in members if member.filename.endswith(".xml") and "worksheets/" in member.filename]
        have_merges = [_survey_sheet(archive, sheet, name) for sheet in sheets]
    return any(have_merges) or not sheets


def _survey_sheet(archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str) -> bool:
    """A sheet is loaded as one dense rectangle, so a single far-off cell is enough to make it too large."""
    rows = columns = 0
    has_merges = False
    overlap = b""
    with archive.open(member) as sheet:
        while chunk := sheet.read(1 << 22):
            text = overlap + chunk
            found = _FILLED_CELL.findall(text)
            rows = max([rows, *map(int, {row for _, row in found})])
            columns = max([columns, *map(_column_number, {letters for letters, _ in found})])
            has_merges |= b"mergeCell" in text
            overlap = chunk[-256:]
    if rows * columns > limits.MAX_SHEET_CELLS:
        raise InputError(
            f"A sheet of {name} spans {rows:,} rows and {columns:,} columns; the limit is "
            f"{limits.MAX_SHEET_CELLS:,} cells. Delete any stray cell far from the table, or use CSV."
        )
    return has_merges


def _column_number(letters: bytes) -> int:
    """A is 1, and AA is 27."""
    return int(sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(letters[::-1])))
