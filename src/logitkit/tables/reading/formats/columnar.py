"""Parquet and Feather files, whose columns have names and types already."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from logitkit.errors import InputError
from logitkit.tables.reading import limits
from logitkit.tables.reading.formats.frames import data_columns
from logitkit.tables.reading.origin import Origin
from logitkit.tables.reading.table import Table

FEATHER_START = b"ARROW1"
FEATHER_1_START = b"FEA1"  # the first version, which R's feather package still writes
_BATCH_CELLS = 2_000_000
_FEWEST_BATCH_ROWS = 500  # each column of each batch has a fixed cost
_MOST_BATCH_ROWS = 65_536
_DAMAGE = (pa.ArrowException, OSError, UnicodeError, json.JSONDecodeError)  # pandas describes its columns in JSON


def parquet_tables(
    file: BinaryIO, origin: Origin, expected: Sequence[str], row_groups: range | None = None
) -> Iterator[Table]:
    """Stream a Parquet file, or a run of its row groups."""
    import pyarrow.parquet as pq

    try:
        # Spark's INT96 times overflow the default nanoseconds outside the years 1677 to 2262.
        parquet = pq.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False, coerce_int96_timestamp_unit="us")
        width = len(parquet.schema_arrow)
        limits.check_columns(width, origin.name)
        earlier_groups = range(row_groups.start if row_groups else 0)
        rows_before = sum(parquet.metadata.row_group(group).num_rows for group in earlier_groups)
        batch_rows = int(np.clip(_BATCH_CELLS // max(width, 1), _FEWEST_BATCH_ROWS, _MOST_BATCH_ROWS))
        yield from _tables(parquet.iter_batches(batch_rows, row_groups), origin, expected, rows_before)
    except _DAMAGE as error:
        raise _damaged(origin.name, "Parquet") from error


def feather_tables(file: BinaryIO, origin: Origin, expected: Sequence[str]) -> Iterator[Table]:
    """Stream a Feather file, which is Arrow's file format, or a file in Arrow's stream format."""
    from pyarrow import feather

    start = file.read(len(FEATHER_START))
    file.seek(0)
    try:
        if start == FEATHER_START:
            reader = pa.ipc.open_file(file)
            batches = map(reader.get_batch, range(reader.num_record_batches))
        else:
            is_first_version = start.startswith(FEATHER_1_START)
            reader = feather.read_table(file).to_reader() if is_first_version else pa.ipc.open_stream(file)
            batches = iter(reader)
        limits.check_columns(len(reader.schema), origin.name)
        yield from _tables(batches, origin, expected, rows_before=0)
    except _DAMAGE as error:
        raise _damaged(origin.name, "Feather") from error


def row_group_sizes(file: BinaryIO, name: str) -> list[int]:
    """The number of rows in each, from a Parquet file's footer."""
    import pyarrow.parquet as pq

    try:
        footer = pq.read_metadata(file)
    except _DAMAGE as error:
        raise _damaged(name, "Parquet") from error
    return [footer.row_group(group).num_rows for group in range(footer.num_row_groups)]


def _tables(
    batches: Iterable[pa.RecordBatch], origin: Origin, expected: Sequence[str], rows_before: int
) -> Iterator[Table]:
    for batch in batches:
        batch.validate(full=True)  # Damage can leave text that is not UTF-8.
        cells = data_columns(pa.Table.from_batches([batch]), expected)
        yield Table(cells, rows_before + np.arange(len(batch)) + 1, origin)
        rows_before += len(batch)


def _damaged(name: str, kind: str) -> InputError:
    return InputError(f"{name} is not a whole {kind} file: it is cut off or damaged.")
