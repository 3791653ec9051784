"""Give each column a role, with the reason. The rules never look at the target."""

import re
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logitkit.arrays import Floats
from logitkit.errors import InputError
from logitkit.tables.columns.encodings import rows_for_own_level
from logitkit.tables.columns.fields import SPARSE_COLUMN, UNSPACED, read_levels
from logitkit.tables.columns.schema import ROLES, ColumnRole, Role
from logitkit.tables.reading import CellFormat, Column, Table, shown

_ID_WORDS = {"id", "uuid", "guid"}
_ROW_LABELS = re.compile(r"unnamed \d+|row ?(names?|number|num|no)?|(user|customer|client|patient|order|account)id")
# "credit card number" is an id and "line number" may not be, so these count only where no value repeats.
_NUMBER_WORDS = {"no", "nr", "num", "number", "key", "index", "idx", "code", "ref", "phone"}
_COUNT_WORDS = {"no", "nr", "num", "number"}
_POSTCODE_WORDS = {"zip", "zipcode", "postcode", "postal"}
_FEWEST_ROWS = 20  # among fewer rows, distinct values are no sign of an id
_TEXT_WORDS = 3


def assign_roles(table: Table, target: str, chosen: Mapping[str, str]) -> list[ColumnRole]:
    """A role for every column but the target. `chosen` has the user's own, by the table's names."""
    if table.matrix is not None:
        if set(chosen) - {target}:
            raise InputError("A LIBSVM file has no named columns to give roles to.")
        return [ColumnRole(name=SPARSE_COLUMN, role="numeric", reason="sparse LIBSVM features")]
    roles = [_role(table.column(name), chosen.get(name)) for name in table.columns if name != target]
    if not any(column.is_used for column in roles):
        found = "; ".join(f"{shown(column.name)}: {column.reason}" for column in roles[:5]) or "only the target"
        raise InputError(f"{table.source} has no column to predict from ({found}). --role COLUMN=ROLE sets a role.")
    return roles


def check_role(name: str, role: str) -> None:
    """Refuse a role that does not exist."""
    if role not in ROLES:
        raise InputError(f"The role of {shown(name)} must be one of {', '.join(ROLES)}, not {shown(role)}.")


def _role(column: Column, chosen: str | None) -> ColumnRole:
    written = None
    if chosen is None:
        written = _detect(column)
        role, reason = _guess(column, written)
    else:
        role, reason = ROLES[ROLES.index(chosen)], "as asked"
    if role in ("id", "unused"):
        return ColumnRole(name=column.name, role=role, reason=reason)

    if role == "numeric":
        blanks = int(np.isnan(column.numbers()).sum())
    elif role == "date":
        blanks = int(np.isnat(column.dates()).sum())
    else:
        blanks, written = column.text().null_count, None
    if chosen in ("numeric", "date") or (written and role == "date" and written.kind != "date"):
        written = column.table.origin.formats.get(column.name)
    if blanks:
        reason += f"; {blanks:,} blank" + (", filled with the median and marked" if role in ("numeric", "date") else "")
    if blanks and role == "categorical" and (markers := column.markers()):
        reason += f" or {shown(markers[0])}"
    blank_share = blanks / column.table.n_rows
    return ColumnRole(name=column.name, role=role, reason=reason, format=written, blank_share=blank_share)


def _detect(column: Column) -> CellFormat:
    if column.is_categorical or _name_words(column.name) & _POSTCODE_WORDS:
        return CellFormat("text")
    try:
        return column.detect()
    except InputError as error:
        if _is_named_id(column.name):  # ids often mix 1042 with C1042
            return CellFormat("text")
        raise InputError(f"{error} (--role {shown(column.name + '=ROLE')} sets a role.)") from None


def _guess(column: Column, written: CellFormat) -> tuple[Role, str]:
    if written.kind == "empty":
        return "unused", "every cell is blank"
    if written.kind == "date":
        if len(np.unique(column.dates())) == 1:
            return "unused", "one value in every row"
        return "date", "its trend and, given enough rows, its month, weekday and hour"
    if written.kind == "number":
        numbers = column.numbers()
        known = numbers[~np.isnan(numbers)]
        whole = bool((known == np.rint(known)).all())
        if whole and not _is_named_id(column.name) and _are_compact_dates(column, known):
            return "date", "written as YYYYMMDD"
        if not (whole and (_is_named_id(column.name) or _has_leading_zeros(column))):
            return _guess_numbers(column, known, whole)
    return _guess_labels(column)


def _guess_numbers(column: Column, known: Floats, whole: bool) -> tuple[Role, str]:
    low, high, complete = known.min(), known.max(), len(known) == column.table.n_rows
    if low == high and complete:
        return "unused", "one value in every row"
    if whole and complete and len(known) >= _FEWEST_ROWS and len(np.unique(known)) == len(known):
        in_order = bool((np.diff(known) > 0).all())
        if high - low < len(known) * (1.5 if in_order and low <= 2 else 1):
            return "id", "a row counter"
        if _is_named_number(column.name) or _is_unnamed_first(column):
            return "id", "a different whole number in every row"
    return "numeric", f"from {_rounded(low)} to {_rounded(high)}"


def _guess_labels(column: Column) -> tuple[Role, str]:
    text, n_rows = column.text(), column.table.n_rows
    filled = text.drop_null()
    spellings = pc.count_distinct(filled).as_py()
    if not spellings:
        return "unused", "every cell is blank"
    if _is_named_id(column.name) and (spellings == n_rows or spellings > max(_FEWEST_ROWS, n_rows / 20)):
        return "id", "named like an id" + ("" if spellings == len(filled) else f"; {spellings:,} values, which repeat")
    if not column.is_categorical and spellings > min(len(filled) / 2, max(100, len(filled) / 20)) and spellings > 10:
        words = pc.mean(pc.count_substring_regex(filled, rf"[{UNSPACED}]|[^\s{UNSPACED}]+")).as_py()
        if words >= _TEXT_WORDS and not _are_phone_numbers(filled):
            return "text", f"about {words:.0f} words a cell"
    if spellings > n_rows / 2 and (n_rows >= _FEWEST_ROWS or spellings == n_rows):
        return "id", "a different value in " + ("every row" if spellings == n_rows else "most rows")
    counts = read_levels(filled).counts()
    levels, rare = len(counts), np.count_nonzero(counts < rows_for_own_level(n_rows))
    if levels == 1 and not text.null_count:
        return "unused", "one value in every row"
    merged = f" in {spellings:,} spellings" if levels < spellings else ""
    return "categorical", f"{levels:,} level{'s' * (levels > 1)}{merged}" + f", {rare:,} rare and pooled" * bool(rare)


def _rounded(number: float) -> str:
    return f"{number:,.0f}" if 1e5 <= abs(number) < 1e15 else f"{number:,.6g}"


def _split_name(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _name_words(name: str) -> set[str]:
    return set(_split_name(name))


def _is_named_id(name: str) -> bool:
    words = _split_name(name)
    return bool(_ID_WORDS & {*words[:1], *words[-1:]} or _ROW_LABELS.fullmatch(" ".join(words)))


def _is_named_number(name: str) -> bool:
    """As "order number" is, and the count "number of calls" is not."""
    words = _split_name(name)
    return bool(_NUMBER_WORDS & {*words[-1:], *(word for word in words if word not in _COUNT_WORDS)})


def _are_compact_dates(column: Column, known: Floats) -> bool:
    if not 19_000_101 <= known.min() < known.max() <= 20_991_231 or len(np.unique(known // 100)) < 2:
        return False
    try:
        column.dates()
    except InputError:
        return False
    return True


def _is_unnamed_first(column: Column) -> bool:
    """An index that pandas or R wrote, under an empty heading."""
    return column.name == column.table.columns[0] == "c1" and column.table.has_header


def _are_phone_numbers(cells: pa.StringArray) -> bool:
    return bool(pc.match_substring_regex(cells, r"^[-+()./x\d ]{7,22}$").true_count > 0.9 * len(cells))


def _has_leading_zeros(column: Column) -> bool:
    """Codes such as 00731, as opposed to a day written 07."""
    return bool(pc.match_substring_regex(column.text(), r"^0\d{3,}$").true_count)
