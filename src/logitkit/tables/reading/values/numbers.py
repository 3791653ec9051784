"""Read a column as numbers, in one convention and one unit."""

import re
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logitkit.arrays import Bools, Floats
from logitkit.errors import option
from logitkit.tables.reading.cells import Distinct, correct_it, matches, tidy
from logitkit.tables.reading.origin import CellFormat
from logitkit.tables.reading.raw_column import RawColumn
from logitkit.tables.reading.value_labels import unanswered_codes
from logitkit.tables.reading.values.clock import look_like_times, read_hours
from logitkit.tables.reading.values.decimal_mark import decimal_mark
from logitkit.tables.reading.values.number_spellings import EITHER_WAY, OTHER_MARK, Spellings
from logitkit.tables.reading.values.units import CLOCK, is_measure, is_scaling, is_suffix
from logitkit.text import shown

Parsed = tuple[Floats, CellFormat]

_PLAIN = CellFormat("number")
_HEAD_ROWS = 256
_CELLS_AT_A_GLANCE = 16
_LONG_COLUMN = 1024
_TO_FLOATS = pc.CastOptions(pa.float64())
_SHARE_WITH_THE_WORD = 0.9  # of a column's cells, for a word that is no known unit to count as its unit


def is_typed_number(kind: pa.DataType) -> bool:
    """Whether a column of this Arrow type holds numbers that need no parsing."""
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def read_numbers(column: RawColumn, trained: CellFormat | None = None, plain: Parsed | None = None) -> Parsed:
    """Read a column as numbers, and say how they were written. `plain` is `read_plain`'s result, if it is at hand."""
    formats = column.origin.formats
    earlier = formats.get(column.name, _PLAIN)  # in this file's earlier batches
    if is_typed_number(column.values.type) or pa.types.is_boolean(column.values.type):
        numbers = _read_typed(column)
        written = earlier
    else:
        numbers, written = plain or read_plain(column) or _read_spelled(column, earlier, trained)
    if np.isinf(numbers).any():
        raise column.error(int(np.argmax(np.isinf(numbers))), f"is not a finite number. {correct_it()}")
    if trained is not None:
        _check_same_unit(column, numbers, written.unit, trained.unit)
    if column.name in formats:
        _check_same_unit(column, numbers, written.unit, earlier.unit)
    if not np.isnan(numbers).all():
        formats[column.name] = CellFormat("number", written.decimal, written.unit or earlier.unit)
    return numbers, written


def read_plain(column: RawColumn) -> Parsed | None:
    """Read numbers without separators or units in one cast; None if the column needs a closer look."""
    decimal = column.origin.formats.get(column.name, _PLAIN).decimal
    strings = column.original()
    if decimal == ",":
        if pc.match_substring(strings, ".").true_count:
            return None
        strings = pc.replace_substring(strings, ",", ".")
    # A cast is slow to fail, so the first rows of a long column vouch for the rest.
    head = strings.slice(0, _HEAD_ROWS) if len(strings) > _LONG_COLUMN else strings
    numbers = _cast(head)
    if numbers is None:
        head = tidy(head)
        if _cast(head) is None:
            return None
    elif len(head) < len(strings):
        numbers = _cast(strings)
    if decimal is None and _proves_a_point(head):
        decimal = "."
    if decimal is None and pc.match_substring(strings, ".").true_count:
        return None
    if numbers is None:
        numbers = _cast(tidy(strings))
    return None if numbers is None else (numbers, CellFormat("number", decimal))


def _proves_a_point(cells: pa.StringArray) -> bool:
    """Whether one of these plain numbers has a point that cannot separate thousands."""
    # In a table of many short columns, most of the time would go on Arrow's compiling the patterns.
    first_cells = (cell.as_py() or "" for cell in islice(cells, _CELLS_AT_A_GLANCE))
    if any("." in cell and not re.fullmatch(EITHER_WAY, cell) for cell in first_cells):
        return True
    pointed = cells.filter(pc.match_substring(cells, "."))
    return len(pointed) > 0 and not matches(pointed, EITHER_WAY).all()


def _cast(strings: pa.StringArray) -> Floats | None:
    try:
        numbers = pc.call_function("cast", [strings], _TO_FLOATS)
        return np.asarray(numbers.to_numpy(zero_copy_only=False, writable=True))
    except pa.ArrowInvalid:
        return None


def _read_typed(column: RawColumn) -> Floats:
    numbers: Floats = column.values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False, writable=True)
    for code in unanswered_codes(column.value_labels):
        if (is_code := numbers == code).any():
            numbers[is_code] = np.nan
            column.origin.note(
                f"In column {shown(column.name)} of {column.origin.name}, the code {code:g} "
                f"({shown(column.value_labels[code])}) was read as blank."
            )
    return numbers


def _read_spelled(column: RawColumn, earlier: CellFormat, trained: CellFormat | None) -> Parsed:
    distinct = Distinct.of(column.original())
    if trained is None:
        are_times = 2 * int(look_like_times(distinct.values).sum()) > len(distinct.values)
    else:
        are_times = trained.unit == CLOCK
    if are_times:
        return read_hours(column, distinct), CellFormat("number", unit=CLOCK)

    spellings = Spellings.of(distinct.values, allows_units=trained is None or is_suffix(trained.unit))
    unreadable = ~spellings.readable()
    if trained is None:
        unreadable |= has_stray_word(spellings, distinct)
    if unreadable.any():
        raise column.error(distinct.first_row(unreadable), f"is not a finite number. {correct_it()}")

    decimal = earlier.decimal or decimal_mark(column, distinct, spellings, trained)
    if decimal and not spellings.fits[decimal].all():
        other = OTHER_MARK[decimal]
        raise column.error(
            distinct.first_row(~spellings.fits[decimal]),
            f"does not fit the column, whose other numbers were read with {decimal!r} as the decimal mark. "
            f"Correct the cell; if the mark is {other!r} throughout, use {option('decimal', other)}.",
        )
    numbers = spellings.numbers(decimal or ".")
    unit = _one_unit(column, distinct, spellings, numbers)
    return distinct.spread(numbers, np.nan), CellFormat("number", decimal, unit)


def has_stray_word(spellings: Spellings, distinct: Distinct) -> Bools:
    """Which values end in a word that is neither a known unit nor the whole column's, as "3 approx" does."""
    units, codes = np.unique(spellings.units, return_inverse=True)
    rows = np.bincount(codes, weights=distinct.counts(), minlength=len(units))
    is_word = np.array([is_suffix(unit) and not is_measure(unit) for unit in units.tolist()], dtype=bool)
    return np.asarray((is_word & (rows < _SHARE_WITH_THE_WORD * rows.sum()))[codes])


def _one_unit(column: RawColumn, distinct: Distinct, spellings: Spellings, numbers: Floats) -> str | None:
    """The column's unit. It may be left off some cells, or only off zeros where that would leave a doubt."""
    units = spellings.units
    must_agree = units != ""
    if not must_agree.any():
        return None
    if any(map(is_scaling, np.unique(units).tolist())):
        must_agree |= numbers != 0
    found, codes = np.unique(units[must_agree], return_inverse=True)
    usual = str(found[np.bincount(codes, weights=distinct.counts()[must_agree]).argmax()])
    if (odd := must_agree & (units != usual)).any():
        raise column.error(
            distinct.first_row(odd),
            f"is in another unit than the rest of the column ({usual or 'plain numbers'}). Write them all alike.",
        )
    return usual


def _check_same_unit(column: RawColumn, numbers: Floats, unit: str | None, before: str | None) -> None:
    """Refuse a change of unit, and a percent sign that comes or goes: 12 may then mean 12% or 1200%."""
    may_be_left_off = not (unit and before) and not is_scaling(unit or before)
    if unit == before or may_be_left_off:
        return
    if (is_nonzero := np.nan_to_num(numbers) != 0).any():
        raise column.error(
            int(np.argmax(is_nonzero)),
            f"is in another unit than the column had before ({before or 'plain numbers'}). Write it as before.",
        )
