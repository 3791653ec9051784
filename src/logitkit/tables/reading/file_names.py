"""The files that a folder, a pattern or a list stands for."""

import glob
import os
from pathlib import Path
from typing import Any, NamedTuple

from logitkit.errors import InputError

PARQUET_SUFFIXES = (".parquet", ".parq", ".pq")
_USUAL_SUFFIXES = (*PARQUET_SUFFIXES, ".csv", ".tsv", ".csv.gz", ".tsv.gz")
# Beside Parquet or CSV files, one of these is more likely a data dictionary or the archive that they came in.
_OTHER_SUFFIXES = (
    ".jsonl", ".ndjson", ".jsonl.gz", ".ndjson.gz", ".json", ".json.gz", ".feather", ".arrow", ".arff", ".xlsx",
    ".dta", ".sav", ".zsav", ".sas7bdat", ".xpt", ".zip", ".bz2", ".xz",
)  # fmt: skip
# Such a table keeps its overwritten and deleted rows on disk. Only its log says which files are live.
_LOGGED_TABLES = {"Delta": "_delta_log", "Hudi": ".hoodie", "Iceberg": "metadata/*.metadata.json"}


class Found(NamedTuple):
    """The files behind one source."""

    name: str  # of them all
    paths: list[Path]
    skipped: list[Path]  # a folder's files that are not named like data


def find_files(source: Any) -> Found | None:
    """None for a DataFrame. A path that names nothing is kept, so that opening it says what is wrong."""
    entries = list(source) if isinstance(source, list | tuple) else [source]
    if not entries or not all(isinstance(entry, str | os.PathLike) for entry in entries):
        return None
    given = [Path(entry).expanduser() for entry in entries]
    paths: list[Path] = []
    skipped: list[Path] = []
    for match in (match for entry in given for match in _matches(entry)):
        if match.is_dir():
            tables, others = _tables_under(match)
            paths += tables
            skipped += others
        else:
            paths.append(match)
    name = printable(str(entries[0]) if len(entries) == 1 else f"{entries[0]} and {len(entries) - 1:,} more")
    if not paths:
        raise InputError(
            f"There is no Parquet or CSV file in the folder {name!r}, nor one named like another table. "
            "If they are named otherwise, give a pattern in quotes, such as 'data/*.txt'."
        )
    if len(paths) > 1 or paths != given:
        _refuse_logged_tables(paths)
    distinct: dict[Path, Path] = {}
    for path in paths:
        distinct.setdefault(path.resolve(), path)  # a row read twice could be both fitted and tested
    return Found(name, list(distinct.values()), skipped)


def printable(name: str) -> str:
    """A file's name, safe to put in a message."""
    return "".join(letter if letter.isprintable() else "?" for letter in name)


def _matches(entry: Path) -> list[Path]:
    """A path that exists is only a path, whatever marks it holds. One that does not may be a pattern."""
    if entry.exists() or not any(mark in str(entry) for mark in "*?["):
        return [entry]
    found = sorted(Path(match) for match in glob.glob(str(entry), recursive=True))
    visible = [match for match in found if all(_is_visible(part) or part in entry.parts for part in match.parts)]
    if not visible:
        raise InputError(f"No file matches {str(entry)!r}.")
    return visible


def _tables_under(folder: Path) -> tuple[list[Path], list[Path]]:
    """The files that are named like tables, and the rest."""
    files = _files_under(folder)
    has_usual = any(path.name.lower().endswith(_USUAL_SUFFIXES) for path in files)
    suffixes = _USUAL_SUFFIXES if has_usual else _OTHER_SUFFIXES
    tables = [path for path in files if path.name.lower().endswith(suffixes)]
    return tables, sorted(set(files).difference(tables))


def _files_under(folder: Path) -> list[Path]:
    files = []
    for entry in sorted(folder.iterdir()):
        if _is_visible(entry.name):
            files += _files_under(entry) if entry.is_dir() else [entry]
    return files


def _is_visible(name: str) -> bool:
    """Spark, Hive and Dask keep their bookkeeping under names such as _SUCCESS and .part-0.crc, but not _day=3."""
    return not name.startswith(".") and (not name.startswith("_") or "=" in name)


def _refuse_logged_tables(paths: list[Path]) -> None:
    parts = [path.absolute() for path in paths if path.name.lower().endswith(PARQUET_SUFFIXES)]
    for folder in sorted({folder for path in parts for folder in path.parents}):
        for kind, log in _LOGGED_TABLES.items():
            if next(glob.iglob(log, root_dir=folder), None):
                raise InputError(
                    f"{printable(str(folder))} is a table in the {kind} format. Its Parquet files include rows that "
                    "were overwritten or deleted, and only its log says which. Export the table as plain Parquet or, "
                    "in Python, load it with its own library and pass the DataFrame."
                )
