"""Give each column a role, with the reason. No role depends on the target."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logitkit.arrays import Floats
from logitkit.errors import InputError, option
from logitkit.tables.columns.column_names import (
    is_named_date,
    is_named_id,
    is_named_moment,
    is_named_number,
    is_named_postcode,
    is_named_quantity,
)
from logitkit.tables.columns.fields import SPARSE_COLUMN, UNSPACED, is_whole, read_levels
from logitkit.tables.columns.letter_case import case_matters
from logitkit.tables.columns.schema import ROLES, ColumnRole, Role
from logitkit.tables.reading import CellFormat, Column, Table, shown
from logitkit.tables.reading.origin import DateUnit
from logitkit.tables.reading.values.numbered_dates import (
    SECONDS_A_DAY,
    likeliest_unit,
    seconds_since_1970,
    unit_between,
)
from logitkit.tables.reading.values.units import CLOCK, is_suffix

_FEWEST_ROWS = 20  # among fewer rows, distinct values are no sign of an id
_TEXT_WORDS = 3  # in the average cell
_FEWEST_TEXTS = 10
_LEAST_DATE = 7_000  # 1920 as a serial number, the smallest way to write a date
_NO_END = (2_958_465, 2_958_466)  # 31 December 9999 as a serial number, which databases write for "no end"
_COMPACT_DATES = (19_000_101, 20_991_231)
# Numbers are dates if they all fall between these years. The less their name says, the narrower the span.
_YEARS_IF_NAMED = (1920, 2100)
_YEARS_IF_HINTED = (1990, 2050)
_YEARS_IF_UNNAMED = (2005, 2036)
_CONSTANT = "one value in every row"
_BLANK = "every cell is blank"

Guess = tuple[Role, str]  # a role and its reason


def assign_roles(table: Table, target: str, chosen: Mapping[str, str]) -> list[ColumnRole]:
    """A role for every column but the target. `chosen` has the user's own, by the table's names."""
    if table.matrix is not None:
        if set(chosen) - {target}:
            raise InputError("A LIBSVM file has no named columns to give roles to.")
        return [ColumnRole(name=SPARSE_COLUMN, role="numeric", reason="sparse LIBSVM features")]
    roles = [column_role(table.column(name), target, chosen.get(name)) for name in table.columns if name != target]
    if not any(column.is_used for column in roles):
        found = "; ".join(f"{shown(column.name)}: {column.reason}" for column in roles[:5]) or "only the target"
        advice = f"{option('roles', {'COLUMN': 'ROLE'})} sets a role."
        raise InputError(f"{table.source} has no column to predict from ({found}). {advice}")
    return roles


def check_role(name: str, role: str) -> None:
    """Refuse a role that does not exist."""
    if role not in ROLES:
        raise InputError(f"The role of {shown(name)} must be one of {', '.join(ROLES)}, not {shown(role)}.")


def column_role(column: Column, target: str, chosen: str | None = None) -> ColumnRole:
    """One column's role: the one that is `chosen`, or else the one that its cells and its name suggest."""
    if chosen is None:
        written = _detect(column)
        role, reason = _guess(column, written)
    else:
        written = None
        role = ROLES[ROLES.index(chosen)]
        reason = "as asked"
    if role in ("id", "unused"):
        return ColumnRole(name=column.name, role=role, reason=reason)

    if role in ("numeric", "date"):
        values = column.numbers() if role == "numeric" else column.dates()
        blanks = np.count_nonzero(np.isnan(values))
        if written is None or (role == "date" and written.kind != "date"):
            written = column.origin.formats.get(column.name)  # as the line above found them to be written
    else:
        blanks = column.text().null_count
        written = None
    if role == "categorical":
        written, levels = _level_format(column, target)
        reason = reason or levels
    if blanks:
        reason += f"; {blanks:,} blank"
        if role == "categorical" and (markers := column.markers()):
            reason += f" or {shown(markers[0])}"
    blank_share = blanks / column.table.n_rows
    return ColumnRole(name=column.name, role=role, reason=reason, format=written, blank_share=blank_share)


def _detect(column: Column) -> CellFormat:
    if column.is_categorical or is_named_postcode(column.name):
        return CellFormat("text")
    try:
        return column.detect()
    except InputError as error:
        if is_named_id(column.name):  # ids often mix 1042 with C1042
            return CellFormat("text")
        raise InputError(f"{error} ({option('roles', {column.name[:60]: 'ROLE'})} sets a role.)") from None


def _guess(column: Column, written: CellFormat) -> Guess:
    if written.kind == "empty":
        return "unused", _BLANK
    if written.kind == "date":
        if len(np.unique(column.dates())) == 1:
            return "unused", _CONSTANT
        return "date", "its trend and, given enough rows, its month, weekday and hour"
    if written.kind == "text":
        return _guess_labels(column)

    numbers = column.numbers()
    known = numbers[~np.isnan(numbers)]
    are_whole = is_whole(known)
    is_id = is_named_id(column.name)
    if written.unit is None and not is_id and (spelling := _date_spelling(column, known, are_whole)):
        return "date", f"written as {spelling}"
    if are_whole and written.unit != CLOCK and (is_id or _has_leading_zeros(column)):
        return _guess_labels(column)
    return _guess_numbers(column, known, are_whole, written.unit)


def _guess_numbers(column: Column, known: Floats, are_whole: bool, unit: str | None) -> Guess:
    low, high = float(known.min()), float(known.max())
    is_complete = len(known) == column.table.n_rows
    if low == high and is_complete:
        return "unused", _CONSTANT
    if are_whole and is_complete and unit is None and _are_all_different(known):
        if _is_counter(known):
            return "id", "a row counter"
        if is_named_number(column.name) or _is_unnamed_first(column):
            return "id", "a different whole number in every row"
    span = f"from {_rounded(low)} to {_rounded(high)}"
    if unit == CLOCK:
        return "numeric", f"times, in hours {span}"
    return "numeric", f"{span} {unit}" if is_suffix(unit) else span


def _guess_labels(column: Column) -> Guess:
    """The reason for a categorical column is left to `_level_format`."""
    n_rows = column.table.n_rows
    filled = column.text().drop_null()
    spellings = pc.count_distinct(filled).as_py()
    if not spellings:
        return "unused", _BLANK
    if is_named_id(column.name) and (spellings == n_rows or spellings > max(_FEWEST_ROWS, n_rows / 20)):
        repeats = "" if spellings == len(filled) else f"; {spellings:,} values, which repeat"
        return "id", f"named like an id{repeats}"
    seldom_repeat = spellings > max(_FEWEST_TEXTS, min(len(filled) / 2, max(100, len(filled) / 20)))
    if seldom_repeat and not column.is_categorical:
        words = pc.mean(pc.count_substring_regex(filled, rf"[{UNSPACED}]|[^\s{UNSPACED}]+")).as_py()
        if words >= _TEXT_WORDS and not _are_phone_numbers(filled):
            return "text", f"about {words:.0f} words a cell"
    if spellings == n_rows:
        return "id", "a different value in every row"
    if spellings > n_rows / 2 and n_rows >= _FEWEST_ROWS:
        return "id", "a different value in most rows"
    if len(filled) == n_rows and len(read_levels(filled.unique()).keys) == 1 and not case_matters(filled):
        return "unused", _CONSTANT
    return "categorical", ""


def _level_format(column: Column, target: str) -> tuple[CellFormat | None, str]:
    """A categorical column's format, which it needs only if its letter case matters, and a count of its levels."""
    spellings = column.text().drop_null().unique()
    levels = len(read_levels(spellings).keys)
    if levels == len(spellings):
        return None, f"{levels:,} level" if levels == 1 else f"{levels:,} levels"
    outcome = read_levels(column.table.column(target).text()).codes if column.table.has_column(target) else None
    if case_matters(column.text(), outcome):
        levels = len(read_levels(spellings, keeps_case=True).keys)
        return CellFormat("text", keeps_case=True), f"{levels:,} levels, some of which differ only in case"
    return None, f"{levels:,} {'level' if levels == 1 else 'levels'} in {len(spellings):,} spellings"


def _date_spelling(column: Column, known: Floats, are_whole: bool) -> str | None:
    """How these numbers spell dates, if they do."""
    low, high = known.min(), known.max()
    if low == high or max(-low, high) < _LEAST_DATE:
        return None
    if are_whole and _COMPACT_DATES[0] <= low and high <= _COMPACT_DATES[1] and low // 100 != high // 100:
        try:
            column.dates()
        except InputError:
            return None
        return "YYYYMMDD"

    if is_named_date(column.name):
        unit = unit_between(_without_no_end(known), *_YEARS_IF_NAMED) or _unit_of_birthdays(known)
    elif is_named_moment(column.name):
        unit = unit_between(known, *_YEARS_IF_HINTED)
    elif are_whole and not is_named_quantity(column.name) and not is_named_number(column.name):
        is_counter = _are_all_different(known) and _is_counter(known)
        is_varied = len(np.unique(known)) >= _FEWEST_ROWS
        unit = unit_between(known, *_YEARS_IF_UNNAMED) if is_varied and not is_counter else None
    else:
        unit = None
    if unit is None:
        return None
    column.origin.formats[column.name] = CellFormat("date", date_unit=unit)
    return "a spreadsheet's serial numbers" if unit == "D" else "Unix times"


def _without_no_end(known: Floats) -> Floats:
    is_no_end = (_NO_END[0] <= known) & (known < _NO_END[1])
    return known if is_no_end.all() else known[~is_no_end]


def _unit_of_birthdays(known: Floats) -> DateUnit | None:
    """Unix times around 1970 are as small as any other numbers, but those of whole days fall on midnights."""
    unit = likeliest_unit(known)
    if unit is None or unit == "D" or (seconds_since_1970(known, unit) % SECONDS_A_DAY).any():
        return None
    return unit


def _are_all_different(known: Floats) -> bool:
    return len(known) >= _FEWEST_ROWS and len(np.unique(known)) == len(known)


def _is_counter(known: Floats) -> bool:
    """Whether different whole numbers leave no gaps or, if they count up from the start, few."""
    counts_from_start = known[0] <= 2 and bool((np.diff(known) > 0).all())
    return bool(np.ptp(known) < len(known) * (1.5 if counts_from_start else 1))


def _rounded(number: float) -> str:
    return f"{number:,.0f}" if 1e5 <= abs(number) < 1e15 else f"{number:,.6g}"


def _is_unnamed_first(column: Column) -> bool:
    """An index that pandas or R wrote, under an empty heading."""
    return column.name == column.table.columns[0] == "c1" and column.table.has_header


def _are_phone_numbers(cells: pa.StringArray) -> bool:
    return bool(pc.match_substring_regex(cells, r"^[-+()./x\d ]{7,22}$").true_count > 0.9 * len(cells))


def _has_leading_zeros(column: Column) -> bool:
    """Codes such as 00731, as opposed to a day written 07."""
    if not pa.types.is_string(column.values.type):
        return False
    return bool(pc.match_substring_regex(column.values, r"^[\s\xa0]*0\d{3,}[\s\xa0]*$").true_count)
