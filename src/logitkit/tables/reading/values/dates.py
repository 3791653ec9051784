"""Read a column as dates, in one order of day, month and year."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logitkit.arrays import Array
from logitkit.errors import option
from logitkit.tables.reading.cells import Distinct, matches
from logitkit.tables.reading.options import DATE_ORDERS
from logitkit.tables.reading.origin import CellFormat
from logitkit.tables.reading.raw_column import RawColumn
from logitkit.tables.reading.values.date_spellings import NAT, DateReadings, look_like_dates
from logitkit.tables.reading.values.numbered_dates import as_dates, likeliest_unit
from logitkit.text import shown

_ISO = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d)?)?"
_COMPACT = r"((?:19|20)\d\d)(\d\d)(\d\d)"
_NUMBER = r"-?\d+(?:[.,]\d+)?(?:[eE]\+?\d+)?"
_NOT_A_DATE = "is not a date. Write it like 2024-01-31, or leave it blank."
_HEAD_ROWS = 100


def is_typed_date(kind: pa.DataType) -> bool:
    """Whether a column of this Arrow type holds dates that need no parsing."""
    return bool(pa.types.is_timestamp(kind) or pa.types.is_date(kind))


def read_dates(column: RawColumn, trained: CellFormat | None = None) -> tuple[Array, CellFormat]:
    """Read a column as dates, and say how they were written."""
    if is_typed_date(column.values.type):
        return column.values.to_numpy(zero_copy_only=False).astype("datetime64[s]"), CellFormat("date")
    distinct = Distinct.of(column.original())
    if matches(distinct.values, _ISO).all():
        try:
            return distinct.spread(distinct.values.cast(pa.timestamp("s")).to_numpy(), NAT), CellFormat("date")
        except pa.ArrowInvalid:
            pass  # There is no such day: the general reading below names the cell.

    if matches(distinct.values, _NUMBER).all() and not matches(distinct.values, _COMPACT).all():
        dates, written = _read_numbered(column, distinct, trained)
    else:
        dates, written = _read_spelled(column, distinct, trained)
    column.origin.formats[column.name] = written
    return distinct.spread(dates, NAT), written


def _read_numbered(column: RawColumn, distinct: Distinct, trained: CellFormat | None) -> tuple[Array, CellFormat]:
    numbers = pc.replace_substring(distinct.values, ",", ".").cast(pa.float64()).to_numpy()
    earlier = column.origin.formats.get(column.name, CellFormat("date")).date_unit
    unit = earlier or likeliest_unit(numbers) or (trained.date_unit if trained else None)
    if unit is None:
        raise column.error(distinct.first_row(np.ones(len(numbers), dtype=bool)), _NOT_A_DATE)
    dates = as_dates(numbers, unit)
    if np.isnat(dates).any():
        raise column.error(distinct.first_row(np.isnat(dates)), _NOT_A_DATE)
    if trained and unit != trained.date_unit:
        column.origin.note(
            f"The numbers in column {shown(column.name)} of {column.origin.name} were read as "
            f"{'serial dates' if unit == 'D' else 'Unix times'}, unlike in training."
        )
    return dates, CellFormat("date", date_unit=unit)


def _read_spelled(column: RawColumn, distinct: Distinct, trained: CellFormat | None) -> tuple[Array, CellFormat]:
    origin = column.origin
    trained_order = trained.date_order if trained else None
    values = pc.replace_substring_regex(distinct.values, f"^{_COMPACT}$", r"\1-\2-\3")
    year_first = "ymd" in (origin.options.date_order, trained_order)
    readings = DateReadings.of(values, year_first)
    if not readings.readable().all() and not year_first:
        readings = DateReadings.of(values, year_first=True)
    if not (readable := readings.readable()).all():
        raise column.error(distinct.first_row(~readable), _NOT_A_DATE)

    earlier = origin.formats.get(column.name, CellFormat("date")).date_order
    order = earlier or _date_order(column, distinct, readings, trained_order)
    dates = readings.under[order or readings.fitting_orders()[0]]
    if np.isnat(dates).any():
        raise column.error(
            distinct.first_row(np.isnat(dates)),
            f"does not fit the column, whose other dates were read in the order {order}. "
            f"Correct the cell; if the order is another throughout, give it with {option('date_order')}.",
        )
    if pc.match_substring_regex(values, r"\d{4}").false_count:
        origin.note(f"Two-digit years in column {shown(column.name)} of {origin.name} were read as 1969 to 2068.")
    return dates, CellFormat("date", date_order=order)


def _date_order(column: RawColumn, distinct: Distinct, readings: DateReadings, trained: str | None) -> str | None:
    """Find the order from the best evidence there is; None if no cell depends on it."""
    origin = column.origin
    fitting = readings.fitting_orders()
    if not fitting:
        counts = distinct.counts()
        return min(DATE_ORDERS, key=lambda order: counts[np.isnat(readings.under[order])].sum())
    if len(fitting) == 1:
        return fitting[0]
    doubtful = np.any([readings.under[order] != readings.under[fitting[0]] for order in fitting], axis=0)
    if origin.options.date_order in fitting:
        return origin.options.date_order if doubtful.any() or len(fitting) < len(DATE_ORDERS) else None
    if not doubtful.any():
        return None

    elsewhere = _proven_orders(column) & set(fitting)
    if len(elsewhere) == 1:
        order = elsewhere.pop()
        reason = "like the other columns"
    elif "dmy" in fitting and readings.dotted[doubtful].all() and trained != "ymd":
        order = "dmy"
        reason = "as is usual with dots"
    elif not elsewhere and trained is not None and trained in fitting:
        order = trained
        reason = "as in training"
    else:
        choices = " or ".join(option("date_order", order) for order in fitting)
        raise column.error(
            distinct.first_row(doubtful), f"could be more than one date, and no cell shows which. Use {choices}."
        )
    origin.note(
        f"Dates in column {shown(column.name)} of {origin.name} were read in the order {order}, {reason}. "
        f"{option('date_order')} changes that."
    )
    return order


def _proven_orders(column: RawColumn) -> set[str]:
    """The orders that the file's columns of dates prove."""
    origin = column.origin
    if origin.proven_orders is None:
        origin.proven_orders = set()
        for name in column.all_cells.column_names:
            cells = RawColumn(name, column.all_cells, column.positions, origin).values
            if not pa.types.is_string(cells.type):
                continue
            head = Distinct.of(cells.slice(0, _HEAD_ROWS)).values
            if len(head) and look_like_dates(head).all():
                fitting = DateReadings.of(Distinct.of(cells).values).fitting_orders()
                if len(fitting) == 1:
                    origin.proven_orders.add(fitting[0])
    return origin.proven_orders
