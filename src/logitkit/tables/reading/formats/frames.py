"""pandas, Polars and Arrow tables that are already in memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from logitkit.errors import InputError
from logitkit.tables.reading import limits
from logitkit.tables.reading.names import column_names
from logitkit.tables.reading.origin import Origin
from logitkit.tables.reading.table import Table

# The row labels that pandas and Dask store for a frame that was filtered or split, which are not data.
_ROW_LABELS = ("__index_level_", "__null_dask_index__")


def frame_table(frame: Any, origin: Origin, expected: Sequence[str]) -> Table:
    """Wrap a pandas, Polars or Arrow table. A pandas index becomes a column if it has a name."""
    import narwhals as nw

    if nw.dependencies.is_pandas_dataframe(frame):
        named = [level for level in frame.index.names if level is not None and level not in frame.columns]
        if named:
            frame = frame.reset_index(named)
        limits.check_columns(frame.shape[1], origin.name)
        arrays = [from_pandas(series) for _, series in frame.items()]
        cells = pa.table(arrays, names=[str(name) for name in frame.columns])
    else:
        try:
            wrapped = nw.from_native(frame)
        except TypeError:
            raise InputError(f"Expected a file's path or a DataFrame, not {type(frame).__name__}.") from None
        cells = (wrapped.collect() if isinstance(wrapped, nw.LazyFrame) else wrapped).to_arrow()
        limits.check_columns(cells.num_columns, origin.name)
    return Table(data_columns(cells, expected), np.arange(cells.num_rows) + 1, origin)


def data_columns(cells: pa.Table, expected: Sequence[str]) -> pa.Table:
    """An Arrow table without its row labels, with tidy names, and in types that Arrow can select rows of."""
    periods_and_intervals = _periods_and_intervals(cells.schema)
    kept = [position for position, name in enumerate(cells.column_names) if not name.startswith(_ROW_LABELS)]
    names = column_names([cells.field(position).name for position in kept], expected)
    fields = []
    arrays = []
    for position, name in zip(kept, names, strict=True):
        field = cells.field(position)
        array = cells.column(position)
        if field.name in periods_and_intervals:
            array = from_pandas(cells.select([position]).to_pandas().reset_index()[field.name])
            field = field.remove_metadata()
        elif pa.types.is_string_view(field.type):
            array = array.cast(pa.large_string())
        elif pa.types.is_binary_view(field.type):
            array = array.cast(pa.large_binary())
        fields.append(pa.field(name, array.type, metadata=field.metadata))
        arrays.append(array)
    return pa.table(arrays, schema=pa.schema(fields))


def _periods_and_intervals(schema: pa.Schema) -> set[str]:
    """pandas stores these as ordinals and pairs, which only it can turn back."""
    described = (schema.pandas_metadata or {}).get("columns", [])
    return {
        column.get("field_name")
        for column in described
        if str(column.get("numpy_type")).startswith(("period[", "interval["))
    }


def from_pandas(series: Any) -> pa.Array:
    """A pandas column as an Arrow array, whatever it holds."""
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
    if isinstance(series.dtype, pd.CategoricalDtype):
        levels = pa.array([str(level) for level in series.cat.categories], pa.string())
        codes = series.cat.codes.to_numpy()
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), levels, ordered=series.cat.ordered)
    return pa.array([str(cell) for cell in series], pa.string(), mask=series.isna().to_numpy())
