"""Decide whether a column holds numbers, dates or text."""

import numpy as np
import pyarrow as pa

from logitkit.arrays import Bools, Ints
from logitkit.tables.reading.cells import CORRECT_IT, Distinct
from logitkit.tables.reading.dates import is_typed_date, look_like_dates, read_dates
from logitkit.tables.reading.numbers import is_typed_number, look_like_numbers, read_numbers, read_plain
from logitkit.tables.reading.table import CellFormat, Column

_MOST_LEVELS = 20
_MOST_MARKERS = 3
_MANY_VALUES = 100


def detect(column: Column) -> CellFormat:
    """Give a column's format, having checked that every cell can be read in it."""
    kind = column.values.type
    if column.values.null_count == len(column.values):
        return CellFormat("empty")
    if is_typed_date(kind):
        return CellFormat("date")
    plain = read_plain(column) if pa.types.is_string(kind) else None
    if plain or is_typed_number(kind):
        numbers, written = read_numbers(column, plain=plain)
        return CellFormat("empty") if np.isnan(numbers).all() else written

    distinct = Distinct.of(column.original())
    if not len(distinct.values):
        return CellFormat("empty" if column.text().null_count == len(column.values) else "text")
    counts = distinct.counts()
    for look_like, read, noun in ((look_like_numbers, read_numbers, "number"), (look_like_dates, read_dates, "date")):
        fits = look_like(distinct.values)
        if fits.all():
            return read(column)[1]
        if _are_slips(~fits, counts):
            raise column.error(
                distinct.first_row(~fits),
                f"is not a {noun}, though {counts[fits].sum():,} of the column's {counts.sum():,} values are. "
                f"{CORRECT_IT} If the column holds codes, give it another role.",
            )
    return CellFormat("text")


def _are_slips(misfits: Bools, counts: Ints) -> bool:
    """Whether the misfits are a few mistakes, rather than a sign of codes or of levels such as 0, 1, 2, 3+."""
    wrong, total = counts[misfits].sum(), counts.sum()
    values = np.count_nonzero(~misfits)
    if misfits.sum() <= _MOST_MARKERS and values > max(_MOST_LEVELS, min(_MANY_VALUES, (total - wrong) / 2)):
        return True  # Varied measurements and a word such as "Refused", however common: they would pass for ids.
    if len(counts) <= _MOST_LEVELS and counts[misfits].min() >= max(3, total / 100):
        return False
    return bool(wrong <= total / 10 or (wrong <= 2 and wrong <= total / 4))
