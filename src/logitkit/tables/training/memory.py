"""Whether a table is fitted in memory or out of core."""

import os
from collections.abc import Sequence
from importlib.util import find_spec
from numbers import Real

from logitkit.errors import InputError, option
from logitkit.tables.reading import ReadOptions, limits
from logitkit.tables.reading.file_names import Found
from logitkit.tables.reading.file_set import FileSet, open_to_stream

_COPIES = 6  # of the cells: as read, parsed, encoded, and the folds' shares of those
_NOT_WORTH_MEASURING = 5_000_000  # bytes on disk
_ALWAYS_FITS = 0.5  # gigabytes; to ask how much is free means importing Dask


def open_files(
    found: Found | None, reading: ReadOptions, expected: Sequence[str], scheduler: str | None, memory: float | None
) -> tuple[FileSet | None, str | None]:
    """The files as a set, unless they are one that is read whole, and the reason for going out of core, if any."""
    if memory is not None and not (isinstance(memory, Real) and memory > 0):
        raise InputError(f"{option('memory')} must be a number of gigabytes above zero, not {memory!r}.")
    if found is None:
        if scheduler is not None:
            raise InputError(f"{option('scheduler')} needs files that the workers can read. Save the table as Parquet.")
        return None, None
    is_one = len(found.paths) == 1 and not found.skipped
    if is_one and scheduler is None:
        path = found.paths[0]
        is_small = memory is None and path.is_file() and path.stat().st_size < _NOT_WORTH_MEASURING
        files = None if is_small else open_to_stream(found, reading, expected)
        if files is None:
            return None, None
    else:
        files = FileSet.open(found, reading, expected)
    need = _COPIES * files.size / 1e9
    if scheduler is not None:
        reason = f"on the cluster at {scheduler}"
    elif need > (memory or _ALWAYS_FITS) and need > (room := memory or _room() / 1e9):
        reason = f"as in memory it would take about {need:.3g} GB, and {room:.3g} GB is the most allowed"
    else:
        return None if is_one else files, None
    if not _has_dask():
        raise InputError(
            f"{files.name} is to be fitted out of core, {reason}. That needs Dask, which is logitkit's extra "
            "[dask]. Install it with: pip install 'dask[array,dataframe,distributed]>=2025.12'"
        )
    return files, reason


def _has_dask() -> bool:
    return all(map(find_spec, ("dask", "distributed")))


def _room() -> float:
    """The free memory, within the limits of a container and of the reader."""
    room = _COPIES * limits.MAX_COLUMN_BYTES
    if _has_dask():
        import psutil  # type: ignore[import-untyped]
        from distributed.system import memory_limit

        return float(min(room, psutil.virtual_memory().available, memory_limit()))
    return min(room, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")) if hasattr(os, "sysconf") else room
