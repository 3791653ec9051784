"""Decide whether a column holds numbers, dates or text."""

from functools import lru_cache

import numpy as np
import pyarrow as pa

from logitkit.arrays import Bools, Floats, Ints
from logitkit.tables.reading.cells import Distinct, correct_it
from logitkit.tables.reading.origin import CellFormat
from logitkit.tables.reading.raw_column import RawColumn
from logitkit.tables.reading.values.clock import look_like_times
from logitkit.tables.reading.values.date_spellings import look_like_dates
from logitkit.tables.reading.values.dates import is_typed_date, read_dates
from logitkit.tables.reading.values.number_spellings import Spellings, look_like_numbers, start_like_numbers
from logitkit.tables.reading.values.numbers import Parsed, has_stray_word, is_typed_number, read_numbers, read_plain

_MOST_LEVELS = 20
_MOST_MARKERS = 3
_MANY_VALUES = 100
_FEWEST_ROWS_OF_A_LEVEL = 3
_FEWEST_MEASUREMENTS = 5  # "36 months" and "60 months" are levels, and a later file may well add "flexible"


def detect(column: RawColumn) -> tuple[CellFormat, Floats | None]:
    """Give a column's format, having checked that every cell can be read in it, and its numbers if it has them."""
    kind = column.values.type
    if column.values.null_count == len(column.values):
        return CellFormat("empty"), None
    if is_typed_date(kind):
        return CellFormat("date"), None
    plain = read_plain(column) if pa.types.is_string(kind) else None
    if plain or is_typed_number(kind) or pa.types.is_time(kind):
        return _as_numbers(column, plain)

    distinct = Distinct.of(column.original())
    if not len(distinct.values):
        return CellFormat("empty" if column.text().null_count == len(column.values) else "text"), None
    if len(distinct.values) <= _MOST_LEVELS and _are_plain_words(frozenset(distinct.values.to_pylist())):
        return CellFormat("text"), None
    if _all_fit(column, distinct, look_like_numbers(distinct.values), "number"):
        return _as_numbers(column)
    if _all_fit(column, distinct, look_like_dates(distinct.values), "date"):
        return read_dates(column)[1], None
    if _are_measurements(column, distinct):
        return _as_numbers(column)
    return CellFormat("text"), None


@lru_cache(maxsize=256)
def _are_plain_words(values: frozenset[str]) -> bool:
    """Whether none is anything like a number or a date. Columns of genotypes or of answers share their values."""
    cells = pa.array(values, pa.string())
    return not any(looks_alike(cells).any() for looks_alike in (start_like_numbers, look_like_numbers, look_like_dates))


def _as_numbers(column: RawColumn, plain: Parsed | None = None) -> tuple[CellFormat, Floats | None]:
    numbers, written = read_numbers(column, plain=plain)
    return (CellFormat("empty"), None) if np.isnan(numbers).all() else (written, numbers)


def _are_measurements(column: RawColumn, distinct: Distinct) -> bool:
    """Whether the values are times of day or numbers with a unit, rather than levels that look like them."""
    if np.count_nonzero(start_like_numbers(distinct.values)) < max(_FEWEST_MEASUREMENTS, len(distinct.values) / 2):
        return False
    are_times = look_like_times(distinct.values)
    spellings = Spellings.of(distinct.values, allows_units=True)
    have_units = spellings.readable() & ~has_stray_word(spellings, distinct)
    if len(distinct.values) <= _MOST_LEVELS:
        # So few do well as levels, so anything irregular ("6 months", "1 year", "10+ years") leaves them as they are.
        return bool(are_times.all() or (have_units.all() and len(set(spellings.units.tolist())) == 1))
    return _all_fit(column, distinct, are_times, "time") or _all_fit(column, distinct, have_units, "number")


def _all_fit(column: RawColumn, distinct: Distinct, fits: Bools, noun: str) -> bool:
    """Whether every value fits. If all but a few mistakes do, the first of those is refused."""
    if fits.all():
        return True
    counts = distinct.counts()
    if _are_mistakes(~fits, counts):
        raise column.error(
            distinct.first_row(~fits),
            f"is not a {noun}, though {counts[fits].sum():,} of the column's {counts.sum():,} values are. "
            f"{correct_it()} If the column holds codes, give it another role.",
        )
    return False


def _are_mistakes(misfits: Bools, counts: Ints) -> bool:
    """Whether the misfits are a few mistakes, rather than a sign of codes or of levels such as 0, 1, 2, 3+."""
    total = counts.sum()
    wrong = counts[misfits].sum()
    are_varied = np.count_nonzero(~misfits) > max(_MOST_LEVELS, min(_MANY_VALUES, (total - wrong) / 2))
    if are_varied and np.count_nonzero(misfits) <= _MOST_MARKERS:
        return True  # Measurements and a word such as "Refused", however common: as text they would pass for ids.
    are_levels = len(counts) <= _MOST_LEVELS and counts[misfits].min() >= max(_FEWEST_ROWS_OF_A_LEVEL, total / 100)
    if are_levels:
        return False
    return bool(wrong <= total / 10 or (wrong <= 2 and wrong <= total / 4))
