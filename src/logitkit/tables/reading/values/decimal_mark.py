"""Whether 1,200 is twelve hundred or 1.2: the evidence, from the strongest down."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logitkit.arrays import Bools
from logitkit.errors import option
from logitkit.tables.reading.cells import Distinct, matches
from logitkit.tables.reading.origin import CellFormat
from logitkit.tables.reading.raw_column import RawColumn
from logitkit.tables.reading.values.number_spellings import EITHER_WAY, OTHER_MARK, Spellings
from logitkit.tables.reading.values.units import POINT_CURRENCIES, is_currency
from logitkit.text import shown

# Where the decimal mark is a comma, spreadsheets separate cells with semicolons and never with commas.
_CUSTOMARY_MARKS = {",": ".", ";": ","}
_SAMPLE_COLUMNS = 1_000
_SAMPLE_ROWS = 1_000
_MANY_MARKED = 30
_SEVERAL_UNMARKED = 5
_THREE_DECIMALS = "as every cell has three digits after a point"


def decimal_mark(column: RawColumn, distinct: Distinct, spellings: Spellings, trained: CellFormat | None) -> str | None:
    """The column's decimal mark, or None if no cell depends on it. Raises `InputError` if nothing settles it."""
    origin = column.origin
    if proven := spellings.proven_marks():
        counts = distinct.counts()
        return max(proven, key=lambda mark: counts[spellings.fits[mark]].sum())
    doubtful = matches(spellings.bodies, EITHER_WAY)
    if not doubtful.any():
        return None
    if origin.options.decimal:
        return origin.options.decimal

    inferred = _from_context(column, spellings, doubtful, trained.decimal if trained else None)
    if inferred is None:
        raise column.error(
            distinct.first_row(doubtful),
            "could have a decimal mark or a thousands separator. "
            f"Say which with {option('decimal', '.')} or {option('decimal', ',')}.",
        )
    decimal, reason = inferred
    is_plain_point = decimal == "." and _mark_in(spellings) == "."
    if not is_plain_point or reason == _THREE_DECIMALS:
        example = int(doubtful.argmax())
        origin.note(
            f"Column {shown(column.name)} of {origin.name} was read with {decimal!r} as the decimal mark, {reason}, so "
            f"{shown(distinct.values[example])} is {spellings.numbers(decimal)[example]:.12g}. "
            f"{option('decimal')} changes that."
        )
    return decimal


def _from_context(
    column: RawColumn, spellings: Spellings, doubtful: Bools, trained: str | None
) -> tuple[str, str] | None:
    """The mark and the reason for it, where no cell of the column proves one."""
    elsewhere = _marks_elsewhere(column)
    customary = _CUSTOMARY_MARKS.get(column.origin.delimiter or "")
    if len(elsewhere) == 1:
        return next(iter(elsewhere)), "like the other columns"
    if trained and customary in (None, trained):
        return trained, "as in training"
    if elsewhere:
        return None

    mark = _mark_in(spellings)
    units = set(spellings.units.tolist())
    unmarked = np.count_nonzero(matches(spellings.bodies, r"[1-9]\d{0,2}"))
    if units.intersection(POINT_CURRENCIES) and customary != "," and not trained:
        return ".", "as is usual with this currency"
    if mark and unmarked and any(map(is_currency, units)) and not trained:
        return OTHER_MARK[mark], "as the smaller amounts have no decimals"
    if customary == "." and not trained:
        return ".", "as is usual where commas separate the cells"
    if customary is None and mark == "." and doubtful.all():
        return ".", _THREE_DECIMALS
    # Whoever writes 950 without decimals would write 1,2 and not 1,200, were that a fraction.
    if mark and unmarked >= _SEVERAL_UNMARKED and np.count_nonzero(doubtful) >= _MANY_MARKED and not trained:
        return OTHER_MARK[mark], "as the smaller numbers have no decimals"
    return None


def _mark_in(spellings: Spellings) -> str | None:
    """The one mark that the values hold, or None if they hold both."""
    found = [mark for mark in OTHER_MARK if pc.match_substring(spellings.bodies, mark).true_count]
    return found[0] if len(found) == 1 else None


def _marks_elsewhere(column: RawColumn) -> set[str]:
    """The decimal marks that the file's columns of numbers prove in their first rows."""
    origin = column.origin
    if origin.proven_marks is None:
        origin.proven_marks = set()
        head = column.all_cells.slice(0, _SAMPLE_ROWS)
        for position in range(min(head.num_columns, _SAMPLE_COLUMNS)):
            cells = head.column(position)
            if pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type):
                spellings = Spellings.of(Distinct.of(cells.cast(pa.string()).combine_chunks()).values)
                origin.proven_marks.update(mark for mark in spellings.proven_marks() if spellings.fits[mark].all())
    return origin.proven_marks
