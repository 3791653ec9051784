"""Excel workbooks."""

import datetime
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from logitkit.errors import InputError
from logitkit.tables.reading import limits
from logitkit.tables.reading.layout import SAMPLE_ROWS, data_rows, find_layout
from logitkit.tables.reading.names import name_key, shown
from logitkit.tables.reading.records import is_blank
from logitkit.tables.reading.table import CellFormat, Origin, Table

# The reference of a cell that has content, unlike <c r="A1" s="2"/>, which only has a style.
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c (?:[^<>]*? )?r=["']([A-Z]{1,7})(\d{1,10})["'][^<>/]*>""")


def workbook_tables(file: BinaryIO, origin: Origin, expected: Sequence[str]) -> Iterator[Table]:
    """Read one sheet of a workbook."""
    try:
        if file.read(2) == b"PK":
            _check_archive(file, origin.name)
        file.seek(0)
        with CalamineWorkbook.from_filelike(file) as workbook:
            sheet = _choose_sheet(workbook, origin, expected)
            typed, top = sheet.to_python(), (sheet.start or (0, 0))[0]
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        raise InputError(
            f"{origin.name} is not a whole workbook: it is cut off, damaged or protected by a password. "
            "If it is a zip archive, unpack it first."
        ) from error

    skipped = max((origin.options.skip or 0) - top, 0)
    typed = typed[skipped:]
    rows = [list(map(_as_text, row)) for row in typed]
    numbers = top + skipped + 1 + np.arange(len(rows))
    layout = find_layout(rows[:SAMPLE_ROWS], numbers.tolist(), origin, expected)
    typed, rows, numbers = typed[layout.first_row :], rows[layout.first_row :], numbers[layout.first_row :]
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
    yield from data_rows([Table(cells.filter(~blank), numbers[~blank], origin)], layout)


def _as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, datetime.timedelta):
        cell = cell.total_seconds()
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**63 else cell)


def _choose_sheet(workbook: CalamineWorkbook, origin: Origin, expected: Sequence[str]) -> Any:
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names, wanted = [sheet.name for sheet in sheets], origin.options.sheet
    if wanted is not None:
        choices = {str(position): name for position, name in enumerate(names, 1)}
        if isinstance(wanted, str):
            choices |= {name_key(name): name for name in names} | {name: name for name in names}
        if (name := choices.get(str(wanted)) or choices.get(name_key(str(wanted)))) is None:
            raise InputError(f"{origin.name} has no sheet {shown(wanted)}. --sheet can be {_listed(names)}.")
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
        listed = _listed([sheet.name for sheet in tables])
        raise InputError(f"{origin.name} has several sheets of data: {listed}. Choose one with --sheet.")
    if len(filled) > 1:
        origin.note(f"Of the sheets in {origin.name}, {shown(tables[0].name)} was read. --sheet changes that.")
    return tables[0]


def _has_columns(sheet: Any, keys: set[str]) -> bool:
    return any(keys <= {name_key(_as_text(cell)) for cell in row} for row in sheet.to_python(nrows=50))


def _listed(names: list[str]) -> str:
    return ", ".join(map(shown, names[:12])) + (", ..." if len(names) > 12 else "")


def _check_archive(file: BinaryIO, name: str) -> None:
    """Refuse a workbook too large to unpack, or with a far-off cell: a sheet is loaded as one dense rectangle."""
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        unpacked = sum(member.file_size for member in members)
        limits.check_packing(unpacked, sum(member.compress_size for member in members), name)
        limits.check_size(unpacked, limits.MAX_WORKBOOK_BYTES, f"Unpacked, {name}", "Save it as CSV or Parquet.")
        for member in members:
            if member.filename.endswith(".xml") and "worksheets/" in member.filename:
                rows, columns = _extent(archive, member)
                if rows * columns > limits.MAX_SHEET_CELLS:
                    raise InputError(
                        f"A sheet of {name} spans {rows:,} rows and {columns:,} columns; the limit is "
                        f"{limits.MAX_SHEET_CELLS:,} cells. Delete any stray cell far from the table, or use CSV."
                    )


def _extent(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> tuple[int, int]:
    rows, columns, overlap = 0, 0, b""
    with archive.open(member) as sheet:
        while chunk := sheet.read(1 << 22):
            found = _FILLED_CELL.findall(overlap + chunk)
            rows = max(rows, *map(int, {row for _, row in found}), 0)
            for letters in {letters for letters, _ in found}:
                columns = max(columns, sum((letter - 64) * 26**power for power, letter in enumerate(letters[::-1])))
            overlap = chunk[-256:]
    return rows, columns
