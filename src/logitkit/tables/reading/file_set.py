"""Several files as one table: its parts, its size, and its rows joined or streamed."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from logitkit.arrays import Ints
from logitkit.errors import InputError
from logitkit.tables.reading.file_names import PARQUET_SUFFIXES, Found, printable
from logitkit.tables.reading.formats.any_file import LOADED_WHOLE, binary_format, file_tables
from logitkit.tables.reading.formats.columnar import row_group_sizes
from logitkit.tables.reading.formats.packing import opened, seekable, unpacked_size
from logitkit.tables.reading.joining import converted, joined_cells
from logitkit.tables.reading.options import ReadOptions
from logitkit.tables.reading.origin import Origin
from logitkit.tables.reading.table import Table
from logitkit.text import listed

__all__ = ["FILE_SHIFT", "FileSet", "Part", "joined_cells", "open_to_stream"]

FILE_SHIFT = 40  # in a joined table, a row's position has its file's number above this bit, and its line below
_PART_BYTES = 128_000_000
_MOST_NOTES = 10
_TYPED_ROWS = 1_000  # of each file, to settle the types that they share
_TEXT = "text"


@dataclass(frozen=True)
class Part:
    """What one task reads: a file, or a run of a Parquet file's row groups. Its rows are streamed."""

    path: Path
    name: str
    number: int  # of its file
    reading: ReadOptions
    columns: tuple[str, ...]  # that the first file stores
    constants: dict[str, str | None]  # from folders named like `year=2024`
    row_groups: range | None = None
    rows: float = 0  # for any format but Parquet, an estimate
    size: int = 0  # an estimate of the bytes of its cells
    is_text: bool = False

    def __iter__(self) -> Iterator[Table]:
        return self.tables(Origin(self.name, self.reading))

    def tables(self, origin: Origin) -> Iterator[Table]:
        """Its rows, with the first file's columns in that file's order, and then the constants."""
        for table in file_tables(self.path, origin, self.columns, row_groups=self.row_groups):
            if not table.n_rows:
                continue
            if odd := sorted(set(table.columns) ^ set(self.columns)):
                raise InputError(f"{self.name} and the first file do not have the same columns: {listed(odd)}.")
            cells = table.cells.select(self.columns)
            for name, value in self.constants.items():
                cells = cells.append_column(name, pa.repeat(pa.scalar(value, pa.string()), table.n_rows))
            yield replace(table, cells=cells)


@dataclass
class _JoinedOrigin(Origin):
    files: dict[int, tuple[str, str]] = field(default_factory=dict)  # what each calls a row, and its name

    def place(self, number: int) -> str:
        word, name = self.files[number >> FILE_SHIFT]
        return f"{word} {number % (1 << FILE_SHIFT)} of {name}"


@dataclass(frozen=True)
class FileSet:
    """Files with the same columns, in order."""

    name: str
    parts: list[Part]
    origin: Origin  # of the first file
    notes: list[str]

    @classmethod
    def open(cls, found: Found, reading: ReadOptions, expected: Sequence[str], to_score: bool = False) -> "FileSet":
        """Reads the first rows and every Parquet footer, so that a file that was cut off is named at once."""
        paths = [path.absolute() for path in found.paths]
        root = os.path.commonpath([path.parent for path in paths])
        files = [Part(path, printable(os.path.relpath(path, root)), 0, reading, (), {}) for path in paths]
        kinds = [_kind(file.path, file.name, reading) for file in files]
        files = [_of_kind(file, kind) for file, kind in zip(files, kinds, strict=True)]

        heads: dict[str, Table] = {}  # the first rows of each format
        for file, kind in zip(files, kinds, strict=True):
            if kind not in heads and (head := _head(file, expected, to_score)) is not None:
                heads[kind] = head
        if not heads:
            raise InputError(f"There are no rows of data in {found.name}.")
        first = next(iter(heads.values()))

        parts = []
        for number, (file, kind) in enumerate(zip(files, kinds, strict=True)):
            constants = folder_columns(file.path, file.name, expected)
            constants = {key: value for key, value in constants.items() if key not in first.columns}
            whole = replace(file, number=number, columns=first.columns, constants=constants)
            head = heads.get(kind, first)
            parts += _parquet_parts(whole, head) if kind == "parquet" else [_measured(whole, head)]
        if odd := [part for part in parts if list(part.constants) != list(parts[0].constants)]:
            raise InputError(f"{odd[0].name} and {parts[0].name} are not under the same NAME=VALUE folders.")
        skipped = [printable(path.name) for path in found.skipped]
        notes = [f"Files not named like Parquet or CSV were left out: {listed(skipped)}."] if skipped else []
        return cls(found.name, parts, first.origin, notes)

    @property
    def rows(self) -> float:
        """The number of rows; an estimate unless all the files are Parquet."""
        return sum(part.rows for part in self.parts)

    @property
    def size(self) -> int:
        """An estimate of the bytes that all the cells take in memory."""
        return sum(part.size for part in self.parts)

    def read(self) -> Table:
        """Every row, in memory."""
        tables = list(self._tables(to_score=False))
        if not tables:
            raise InputError(f"There are no rows of data in {self.name}.")
        positions = np.concatenate([table.positions for table in tables])
        return Table(joined_cells([table.cells for table in tables]), positions, tables[0].origin)

    def stream(self, to_score: bool) -> Iterator[Table]:
        """Every row, a portion at a time. A column has the same type in all the portions."""
        schema = self._shared_schema()
        for table in self._tables(to_score):
            yield table if schema is None else replace(table, cells=converted(table.cells, schema, table.place(0)))

    def table(self, cells: pa.Table, positions: Ints, notes: Sequence[str]) -> Table:
        """Rows of these files, which still know their file and line."""
        return Table(cells, positions, self._joined_origin(notes))

    def _tables(self, to_score: bool) -> Iterator[Table]:
        """The parts' rows under one origin, which gathers what each file's own has learned."""
        joined = self._joined_origin(notes=())
        notes: dict[str, None] = {}
        for part in self.parts:
            own = Origin(part.name, part.reading, to_score=to_score)
            shift = part.number << FILE_SHIFT
            for table in part.tables(own):
                if own.blank_rows:
                    blank_rows = own.blank_rows.intersection(table.positions.tolist())
                    joined.blank_rows.update(shift + row for row in blank_rows)
                for name, written in own.formats.items():
                    joined.formats.setdefault(name, written)
                yield Table(table.cells, table.positions + shift, joined)
            notes |= dict.fromkeys(own.notes())
        joined.remarks += _abridged(list(notes))

    def _shared_schema(self) -> pa.Schema | None:
        """None if the types cannot differ, as all the cells of delimited files are strings."""
        are_delimited = self.origin.delimiter is not None and all(part.is_text for part in self.parts)
        if len(self.parts) == 1 or are_delimited:
            return None
        heads = (next(iter(part), None) for part in self.parts)
        # `take` copies, where a slice would keep each file's whole first batch in memory.
        samples = [head.cells.take(np.arange(min(head.n_rows, _TYPED_ROWS))) for head in heads if head is not None]
        return joined_cells(samples).schema if samples else None

    def _joined_origin(self, notes: Sequence[str]) -> Origin:
        return _JoinedOrigin(
            self.name,
            replace(self.origin.options, format=None),
            delimiter=self.origin.delimiter,
            has_header=self.origin.has_header,
            remarks=self.notes + _abridged(notes),
            files={part.number: ("line" if part.is_text else "row", part.name) for part in self.parts},
        )


def open_to_stream(found: Found, reading: ReadOptions, expected: Sequence[str]) -> FileSet | None:
    """One file as a set, if it can be read a portion at a time, and more than once.

    A file that cannot be read at all is left to the reader of whole files, which says why.
    """
    path = found.paths[0]
    try:
        kind = _kind(path, path.name, reading)
    except InputError:
        return None
    if kind != _TEXT:
        return None if kind in LOADED_WHOLE else FileSet.open(found, reading, expected)
    try:
        return FileSet.open(found, reading, expected)
    except InputError:
        return None


def folder_columns(path: Path, name: str, expected: Sequence[str]) -> dict[str, str | None]:
    """The columns that folders such as ``year=2024`` stand for.

    They are those in `name`, the path below the folder that all the files share, and any `expected` one above it: a
    model of all the years can score one year's folder.
    """
    below = _folder_pairs(Path(name))
    pairs = _folder_pairs(path.absolute())
    return {key: value for key, value in pairs.items() if key in below or key in expected}


def _folder_pairs(path: Path) -> dict[str, str | None]:
    pairs = (unquote(folder).partition("=") for folder in path.parts[:-1])
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, mark, value in pairs if mark and key}


def _abridged(notes: Sequence[str]) -> list[str]:
    if len(notes) <= _MOST_NOTES:
        return list(notes)
    return [*notes[:_MOST_NOTES], f"There are {len(notes) - _MOST_NOTES:,} more such notes on the other files."]


def _kind(path: Path, name: str, reading: ReadOptions) -> str:
    """A binary format's name, or `_TEXT`."""
    if not path.is_file():
        raise InputError(f"{name} can be read only once." if path.exists() else f"There is no file {str(path)!r}.")
    if reading.format:
        return reading.format if reading.format in ("parquet", "feather", *LOADED_WHOLE) else _TEXT
    with opened(path, name) as file:
        kind = binary_format(file.peek())
    if kind is None and path.suffix.lower() in PARQUET_SUFFIXES:
        return "parquet"  # one with no rows, or with a damaged start: its footer will tell
    return kind or _TEXT


def _of_kind(file: Part, kind: str) -> Part:
    if kind == _TEXT:
        return replace(file, is_text=True)
    return replace(file, reading=replace(file.reading, format=kind))


def _head(file: Part, expected: Sequence[str], to_score: bool) -> Table | None:
    """The first portion of a file that has rows."""
    tables = file_tables(file.path, Origin(file.name, file.reading, to_score=to_score), expected)
    head = next((table for table in tables if table.n_rows), None)
    if head is not None and head.matrix is not None:
        raise InputError(f"{file.name} is LIBSVM, which is fitted one file at a time and in memory only.")
    return head


def _parquet_parts(whole: Part, head: Table) -> list[Part]:
    with opened(whole.path, whole.name) as file:
        sizes = row_group_sizes(seekable(file, whole.name), whole.name)
    row_bytes = head.cells.nbytes / head.n_rows
    parts = []
    first = rows = 0
    for end, count in enumerate(sizes, 1):
        rows += count
        if rows and (rows * row_bytes >= _PART_BYTES or end == len(sizes)):
            parts.append(replace(whole, row_groups=range(first, end), rows=rows, size=int(rows * row_bytes)))
            first = end
            rows = 0
    return parts


def _measured(whole: Part, head: Table) -> Part:
    """With its rows estimated from its bytes."""
    row_bytes = head.cells.nbytes / head.n_rows
    # Arrow has four bytes between two cells where a text file has one.
    stored_row_bytes = row_bytes - 3 * len(head.columns) if whole.is_text else row_bytes
    rows = unpacked_size(whole.path, whole.name) / max(stored_row_bytes, 1)
    return replace(whole, rows=rows, size=int(rows * row_bytes))
