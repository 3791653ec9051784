"""Scored rows as CSV, gzipped CSV or Parquet."""

import gzip
import shutil
import sys
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from logitkit.errors import InputError
from logitkit.tables.reading.cells import as_strings
from logitkit.tables.saving.output import STANDARD_OUTPUT, PathLike, atomic_output, naming_errors

# A spreadsheet runs a cell that starts with one of these, or with their full-width forms. Some trim the cell first,
# and where the list separator is a semicolon or a tab, a new cell starts after one.
_FORMULA = '(^|[;\t\r\n])([ "\xa0]*[-=+@\uff0d\uff1d\uff0b\uff20])'
_NUMBER = r"^\s*[-+]?(\d[\d.,]*|\.\d+)([eE][-+]?\d+)?%?\s*$"
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\x{202a}-\x{202e}\x{2066}-\x{2069}]"
# A CSV file under one of these names would not open.
_UNWRITABLE = {
    ".xlsx", ".xls", ".ods", ".json", ".jsonl", ".ndjson", ".feather", ".arrow", ".arff", ".dta", ".sav", ".sas7bdat",
    ".xpt", ".zip", ".bz2", ".xz",
}  # fmt: skip


def write_rows(batches: Iterable[pa.Table], path: PathLike, inputs: Iterable[PathLike | None]) -> None:
    """Write atomically, in the format that the name's ending asks for."""
    ending = Path(path).suffix.lower()
    if ending in _UNWRITABLE:
        raise InputError(f"Scores cannot be written as {ending}. End the name in .csv, .csv.gz or .parquet.")
    with atomic_output(path, inputs) as scratch, scratch.open("wb") as file:
        if ending == ".parquet":
            _write_parquet(batches, file)
        elif ending == ".gz":
            with gzip.GzipFile(filename="", mode="wb", compresslevel=3, fileobj=file, mtime=0) as packed:
                write_csv(batches, packed)
        else:
            write_csv(batches, file)


def print_rows(batches: Iterable[pa.Table]) -> None:
    """Write CSV to standard output, once it is complete: a fault may come to light only at the last row."""
    with tempfile.TemporaryFile() as held:
        with naming_errors(tempfile.gettempdir()):
            write_csv(batches, held, for_terminal=True)
            held.seek(0)
        with naming_errors(STANDARD_OUTPUT):
            shutil.copyfileobj(held, sys.stdout.buffer)
            sys.stdout.buffer.flush()


def write_csv(batches: Iterable[pa.Table], file: IO[bytes] | gzip.GzipFile, for_terminal: bool = False) -> None:
    """Write UTF-8 with every digit of each number. No cell is a formula, nor, `for_terminal`, an escape sequence."""
    for index, batch in enumerate(batches):
        if index == 0:
            file.write(",".join(_cells(pa.array(batch.column_names), for_terminal).to_pylist()).encode() + b"\n")
        columns = (_cells(column.combine_chunks(), for_terminal) for column in batch.columns)
        lines = pc.binary_join_element_wise(*columns, ",")
        file.write(pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_buffer())
        file.write(b"\n")


def _cells(values: pa.Array, for_terminal: bool) -> pa.Array:
    if pa.types.is_boolean(values.type):
        values = pc.if_else(values, "True", "False")
    if pa.types.is_integer(values.type):
        return values.cast(pa.string()).fill_null("")
    text = as_strings(values).fill_null("")
    if pa.types.is_floating(values.type):
        return text
    if pc.match_substring_regex(text, _FORMULA).true_count:
        defused = pc.replace_substring_regex(text, _FORMULA, r"\1'\2")
        text = pc.if_else(pc.match_substring_regex(text, _NUMBER), text, defused)
    if for_terminal:
        text = pc.replace_substring_regex(text, _CONTROL, "\ufffd")
    needs_quotes = pc.match_substring_regex(text, '[",;\t\r\n]')
    if not needs_quotes.true_count:
        return text
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(needs_quotes, quoted, text)


def _write_parquet(batches: Iterable[pa.Table], file: IO[bytes]) -> None:
    import pyarrow.parquet as pq

    with ExitStack() as stack:
        writer: Any = None
        for batch in batches:
            writer = writer or stack.enter_context(pq.ParquetWriter(file, batch.schema))
            writer.write_table(batch)
