"""Parquet files and DataFrames, whose columns have names and types already."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from logitkit.errors import InputError
from logitkit.tables.reading import limits
from logitkit.tables.reading.names import column_names
from logitkit.tables.reading.table import Origin, Table

_BATCH_CELLS = 2_000_000


def parquet_tables(
    file: BinaryIO, origin: Origin, expected: Sequence[str], row_groups: range | None = None
) -> Iterator[Table]:
    """Stream a Parquet file, or a run of its row groups."""
    import pyarrow.parquet as pq

    try:
        parquet = pq.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
        stored = parquet.schema_arrow.names
        limits.check_columns(len(stored), origin.name)
        # pandas stores the row labels of a filtered frame, which are not data.
        kept = [position for position, name in enumerate(stored) if not name.startswith("__index_level_")]
        names = column_names([stored[position] for position in kept], expected)
        done = sum(parquet.metadata.row_group(group).num_rows for group in range(row_groups.start if row_groups else 0))
        for batch in parquet.iter_batches(min(65_536, _BATCH_CELLS // max(len(stored), 1)), row_groups):
            cells = pa.Table.from_batches([batch]).select(kept).rename_columns(names)
            cells.validate(full=True)  # Damage can leave text that is not UTF-8.
            yield Table(cells, np.arange(done, done + len(batch)) + 1, origin)
            done += len(batch)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise _damaged(origin.name) from error


def row_group_sizes(path: Path, name: str) -> list[int]:
    """The number of rows in each, from the file's footer."""
    import pyarrow.parquet as pq

    try:
        footer = pq.read_metadata(path)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise _damaged(name) from error
    return [footer.row_group(group).num_rows for group in range(footer.num_row_groups)]


def _damaged(name: str) -> InputError:
    return InputError(f"{name} is not a whole Parquet file: it is cut off or damaged.")


def frame_table(frame: Any, origin: Origin, expected: Sequence[str]) -> Table:
    """Wrap a pandas, Polars or Arrow table. A pandas index becomes a column if it has a name."""
    import narwhals as nw

    if nw.dependencies.is_pandas_dataframe(frame):
        named = [level for level in frame.index.names if level is not None and level not in frame.columns]
        frame = frame.reset_index(named) if named else frame
        limits.check_columns(frame.shape[1], origin.name)
        arrays = [_from_pandas(series) for _, series in frame.items()]
        names = [str(name) for name in frame.columns]
    else:
        try:
            wrapped = nw.from_native(frame)
        except TypeError:
            raise InputError(f"Expected a file's path or a DataFrame, not {type(frame).__name__}.") from None
        arrow = (wrapped.collect() if isinstance(wrapped, nw.LazyFrame) else wrapped).to_arrow()
        limits.check_columns(arrow.num_columns, origin.name)
        arrays, names = arrow.columns, arrow.column_names
    cells = pa.table(arrays, names=column_names(names, expected))
    return Table(cells, np.arange(cells.num_rows) + 1, origin)


def _from_pandas(series: Any) -> pa.Array:
    import pandas as pd

    if isinstance(series.dtype, pd.SparseDtype):
        series = series.sparse.to_dense()
    try:
        values = pa.array(series, from_pandas=True)
        kind = values.type.value_type if pa.types.is_dictionary(values.type) else values.type
        if not isinstance(kind, pa.BaseExtensionType):
            return values
    except (pa.ArrowException, OverflowError, TypeError):
        pass
    # Mixed Python objects, periods and intervals are read as they print.
    text = pa.array([str(cell) for cell in series], pa.string(), mask=series.isna().to_numpy())
    return text.dictionary_encode() if isinstance(series.dtype, pd.CategoricalDtype) else text
