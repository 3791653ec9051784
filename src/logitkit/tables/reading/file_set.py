"""Several Parquet or CSV files as one table: its parts, its size, and its rows joined."""

import os
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from logitkit.errors import InputError
from logitkit.tables.columns.labels import listed
from logitkit.tables.reading import ReadOptions, Table
from logitkit.tables.reading.columnar import row_group_sizes
from logitkit.tables.reading.file_names import Found, printable
from logitkit.tables.reading.sources import binary_format, iter_part
from logitkit.tables.reading.table import Origin

FILE_SHIFT = 40  # in a joined table, a row's position has its file's number above this bit, and its line below
_PART_BYTES = 128_000_000
_MOST_NOTES = 10


@dataclass(frozen=True)
class Part:
    """What one task reads: a text file, or a run of a Parquet file's row groups. Its rows are streamed."""

    path: Path
    name: str
    number: int  # of its file
    reading: ReadOptions
    columns: tuple[str, ...]  # that the first file stores
    constants: dict[str, str | None]  # from folders named like `year=2024`
    row_groups: range | None = None
    rows: float = 0  # for text, an estimate
    size: int = 0  # an estimate of the bytes of its cells

    def __iter__(self) -> Iterator[Table]:
        for table in iter_part(self.path, self.name, self.reading, self.columns, self.row_groups):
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
    name: str
    parts: list[Part]
    origin: Origin  # of the first file
    notes: list[str]

    @classmethod
    def open(cls, found: Found, reading: ReadOptions, expected: Sequence[str]) -> "FileSet":
        """Reads the first rows and every Parquet footer, so that a file that was cut off is named at once."""
        paths = [path.absolute() for path in found.paths]
        root = os.path.commonpath([path.parent for path in paths])
        names = [printable(os.path.relpath(path, root)) for path in paths]
        kinds = [_kind(path, name, reading) for path, name in zip(paths, names, strict=True)]
        heads: dict[str, Table] = {}
        for path, name, kind in zip(paths, names, kinds, strict=True):
            options = replace(reading, format="parquet") if kind == "parquet" else reading
            if kind not in heads and (head := next(iter_part(path, name, options, expected), None)) is not None:
                heads[kind] = head
                if head.matrix is not None:
                    raise _not_streamed(name)
        if not heads:
            raise InputError(f"There are no rows of data in {found.name}.")
        first, parts = next(iter(heads.values())), []
        for number, (path, name, kind) in enumerate(zip(paths, names, kinds, strict=True)):
            constants = {key: value for key, value in _constants(name).items() if key not in first.columns}
            whole = Part(path, name, number, reading, first.columns, constants)
            head = heads.get(kind, first)
            parts += _parquet_parts(whole, head) if kind == "parquet" else [_text_part(whole, head)]
        if odd := [part for part in parts if list(part.constants) != list(parts[0].constants)]:
            raise InputError(f"{odd[0].name} and {parts[0].name} are not under the same NAME=VALUE folders.")
        skipped = [printable(path.name) for path in found.skipped]
        notes = [f"Files not named like Parquet or CSV were left out: {listed(skipped)}."] if skipped else []
        return cls(found.name, parts, first.origin, notes)

    @property
    def rows(self) -> float:
        return sum(part.rows for part in self.parts)

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)

    def read(self) -> Table:
        """Every row, in memory."""
        tables = [(part, table) for part in self.parts for table in part]
        cells = joined_cells([table.cells for _, table in tables])
        positions = pa.chunked_array([table.positions + (part.number << FILE_SHIFT) for part, table in tables])
        origins = {id(table.origin): table.origin for _, table in tables}
        return self.table(cells, positions.to_numpy(), [note for origin in origins.values() for note in origin.notes()])

    def table(self, cells: pa.Table, positions: Any, notes: Sequence[str]) -> Table:
        """Rows of these files, which still know their file and line."""
        shown, rest = list(notes[:_MOST_NOTES]), len(notes) - _MOST_NOTES
        origin = _JoinedOrigin(
            self.name,
            self.origin.options,
            delimiter=self.origin.delimiter,
            has_header=self.origin.has_header,
            remarks=self.notes + shown + [f"There are {rest:,} more such notes on the other files."] * (rest > 0),
            files={part.number: ("line" if part.row_groups is None else "row", part.name) for part in self.parts},
        )
        return Table(cells, positions, origin)


def joined_cells(tables: Sequence[pa.Table]) -> pa.Table:
    """A column whose type differs between files takes the wider type, or else is read as text."""
    for name in tables[0].column_names:
        kinds = {table.schema.field(name).type for table in tables}
        try:
            pa.unify_schemas([pa.schema([(name, kind)]) for kind in kinds], promote_options="permissive")
        except pa.ArrowException:
            place = tables[0].column_names.index(name)
            tables = [table.set_column(place, name, table[name].cast(pa.string())) for table in tables]
    return pa.concat_tables(tables, promote_options="permissive")


def can_be_streamed(path: Path, reading: ReadOptions) -> bool:
    """Whether this is a Parquet or delimited file that can be read more than once."""
    try:
        kind = _kind(path, path.name, reading)
        return kind == "parquet" or next(iter_part(path, path.name, reading, ())).matrix is None
    except (InputError, StopIteration):
        return False


def _kind(path: Path, name: str, reading: ReadOptions) -> str:
    if not path.is_file():
        raise InputError(f"{name} can be read only once." if path.exists() else f"There is no file {str(path)!r}.")
    with path.open("rb") as file:
        kind = reading.format or binary_format(file.read(8)) or "csv"
    if kind in ("xlsx", "libsvm"):
        raise _not_streamed(name)
    if kind != "parquet" and not reading.format and path.suffix.lower() in (".parquet", ".parq", ".pq"):
        return "parquet"  # one with no rows, or with a damaged start: its footer will tell
    return kind


def _not_streamed(name: str) -> InputError:
    return InputError(f"{name} is a workbook or LIBSVM, which are fitted one file at a time and in memory only.")


def _constants(name: str) -> dict[str, str | None]:
    pairs = (unquote(folder).partition("=") for folder in Path(name).parts[:-1])
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, mark, value in pairs if mark and key}


def _parquet_parts(whole: Part, head: Table) -> list[Part]:
    row_bytes, parts, first, rows = head.cells.nbytes / head.n_rows, [], 0, 0
    sizes = row_group_sizes(whole.path, whole.name)
    for end, count in enumerate(sizes, 1):
        rows += count
        if rows and (rows * row_bytes >= _PART_BYTES or end == len(sizes)):
            reading = replace(whole.reading, format="parquet")
            parts.append(
                replace(whole, reading=reading, row_groups=range(first, end), rows=rows, size=int(rows * row_bytes))
            )
            first, rows = end, 0
    return parts


def _text_part(whole: Part, head: Table) -> Part:
    size = float(whole.path.stat().st_size)
    with whole.path.open("rb") as file:
        start = file.read(1 << 16)
    if start.startswith(b"\x1f\x8b"):
        try:
            size *= len(zlib.decompressobj(wbits=31).decompress(start)) / len(start)
        except zlib.error:
            raise InputError(f"{whole.name} is not a whole gzip file: it is cut off or damaged.") from None
    row_bytes = head.cells.nbytes / head.n_rows
    rows = size / max(row_bytes - 3 * len(head.columns), 1)  # Arrow has four bytes a cell where the file has one
    return replace(whole, rows=rows, size=int(rows * row_bytes))
