"""The files that a folder, a pattern or a list stands for."""

import glob
import os
from pathlib import Path
from typing import Any, NamedTuple

from logitkit.errors import InputError

_SUFFIXES = (".parquet", ".parq", ".pq", ".csv", ".tsv", ".csv.gz", ".tsv.gz")


class Found(NamedTuple):
    name: str  # of them all
    paths: list[Path]
    skipped: list[Path]  # a folder's files that are not named like data


def find_files(source: Any) -> Found | None:
    """None for a DataFrame. A path that names nothing is kept, so that opening it says what is wrong."""
    entries = list(source) if isinstance(source, list | tuple) else [source]
    if not entries or not all(isinstance(entry, str | os.PathLike) for entry in entries):
        return None
    paths: list[Path] = []
    skipped: list[Path] = []
    for entry in (Path(entry).expanduser() for entry in entries):
        matches = [entry]
        if not entry.exists() and any(mark in str(entry) for mark in "*?["):
            matches = sorted(Path(match) for match in glob.glob(str(entry), recursive=True))
            if not (matches := [match for match in matches if _is_visible(match.name)]):
                raise InputError(f"No file matches {str(entry)!r}.")
        for match in matches:
            if match.is_dir():
                for path in _files_under(match):
                    (paths if path.name.lower().endswith(_SUFFIXES) else skipped).append(path)
            else:
                paths.append(match)
    name = str(entries[0]) if len(entries) == 1 else f"{entries[0]} and {len(entries) - 1:,} more"
    if not paths:
        raise InputError(
            f"There is no Parquet or CSV file in {name!r}. If they are named otherwise, give a pattern in quotes, "
            "such as 'data/*.txt'."
        )
    distinct = {path.resolve(): path for path in reversed(paths)}  # a row read twice could be both fitted and tested
    return Found(printable(name), [path for path in dict.fromkeys(paths) if distinct[path.resolve()] == path], skipped)


def printable(name: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in name)


def _files_under(folder: Path) -> list[Path]:
    files = []
    for entry in sorted(folder.iterdir()):
        if _is_visible(entry.name):
            files += _files_under(entry) if entry.is_dir() else [entry]
    return files


def _is_visible(name: str) -> bool:
    """Spark, Hive and Dask keep their bookkeeping under names such as _SUCCESS and .part-0.crc."""
    return not name.startswith(("_", "."))
