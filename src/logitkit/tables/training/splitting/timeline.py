"""What could put rows in order of time: a date, a year with its finer parts, a running index or the file's order."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.errors import InputError
from logitkit.tables.columns.fields import CALENDAR, FieldName, is_whole, read_levels
from logitkit.tables.columns.schema import ColumnRole
from logitkit.tables.reading import CellFormat, Column, Table, shown
from logitkit.tables.training.examples import Examples

_TIME_NAME = re.compile(r"(?<![a-z])(t|time|timestamp|date|hour|day|week|month|quarter|year|period|step)(?![a-z])")
_BIRTH_NAME = re.compile(r"birth|born|(?<![a-z])dob(?![a-z])")  # an age, which new rows do not have later
_PART_NAME = re.compile(
    r"(?<![a-z])(?:(?P<year>year|yr|yyyy|yy)|(?P<quarter>quarter|qtr)|(?P<month>month|mnth|mon|mo|mm)|(?P<week>week|wk)"
    r"|(?P<day>dayofmonth|dayofyear|doy|dd|day(?!.*week))|(?P<hour>hour|hr))(?![a-z])"
)
_PART_BASE = 1000  # above any day of the year
_MONTH_NUMBERS = {name.lower(): number for number, name in enumerate(CALENDAR["month"], start=1)}
_ROWS_AT_A_GLANCE = 1_000
_FEWEST_STEPS = 50
_MOST_UNEVEN = 0.1  # as a share of the range
_MOST_INDEXES = 3


@dataclass(frozen=True)
class Timeline:
    """A column of dates or numbers that puts rows in order, or else the `parts` of a date from its year down.

    With neither, it is the order of the file.
    """

    column: str | None = None
    written: CellFormat | None = None
    parts: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        if self.parts:
            return f"{', '.join(map(shown, self.parts[:-1]))} and {shown(self.parts[-1])}"
        return "their order in the file" if self.column is None else shown(self.column)

    def times(self, table: Table, positions: Ints) -> Floats:
        """NaN for a blank."""
        if self.parts:
            times = np.zeros(table.n_rows)
            for name in self.parts:
                times = times * _PART_BASE + _part_numbers(table.column(name))
            return times
        if self.column is None or self.written is None:
            return positions.astype(np.float64)
        column = table.column(self.column)
        if self.written.kind == "number":
            return column.numbers(self.written)
        dates = column.dates(self.written)
        return np.where(np.isnat(dates), np.nan, dates.astype(np.float64))


def is_named_time(name: str) -> bool:
    words = _words(name)
    return bool(_TIME_NAME.search(words) or _PART_NAME.search(words)) and not _BIRTH_NAME.search(words)


def timeline_of(table: Table, column: ColumnRole) -> Timeline | None:
    """For a date, or a number that is named like a time."""
    name = _words(column.name)
    if _BIRTH_NAME.search(name) or table.matrix is not None:
        return None
    is_named_so = bool(_TIME_NAME.search(name))
    if column.role == "date":
        is_known = column.format is not None and column.format.kind == "date"
        return Timeline(column.name, column.format if is_known else CellFormat("date"))
    if column.role == "numeric":
        return Timeline(column.name, column.format) if is_named_so else None
    if column.role == "unused" or (column.role == "id" and is_named_so):
        written = _written(table.column(column.name))
        if written.kind == "date" or (written.kind == "number" and is_named_so):
            return Timeline(column.name, written)
    return None


def dates_in_parts(columns: list[ColumnRole]) -> Iterator[Timeline]:
    """Columns belong to one date if their names begin alike, as `sale_year` and `sale_month` do."""
    dates: dict[str, dict[str | None, str]] = {}
    for column in columns:
        words = _words(column.name)
        if (match := _PART_NAME.search(words)) and not _BIRTH_NAME.search(words) and column.role != "date":
            dates.setdefault(words[: match.start()], {}).setdefault(match.lastgroup, column.name)
    for names in dates.values():
        season = [unit for unit in ("month", "week", "quarter") if unit in names][:1]
        units = ["year", *season, "day", "hour"] if "day" in names else ["year", *season]
        parts = tuple(names[unit] for unit in units if unit in names)
        if "year" in names and len(parts) > 1:
            yield Timeline(parts=parts)


def running_indexes(examples: Examples) -> list[Timeline]:
    """Whole numbers that are spread evenly over their range, whatever their name. The finest come first."""
    steps = {}
    for column in examples.columns:
        values = examples.fields.values.get(FieldName(column.name))
        written = column.format
        if column.role in ("id", "unused"):
            written = _written(examples.table.column(column.name))
            values = examples.table.column(column.name).numbers(written) if written.kind == "number" else None
        if not isinstance(values, np.ndarray) or _BIRTH_NAME.search(_words(column.name)):
            continue
        few = values[:: 1 + len(values) // _ROWS_AT_A_GLANCE]
        if not is_whole(few):
            continue
        few = np.sort(few[~np.isnan(few)])
        n_steps = np.count_nonzero(np.diff(few))
        if n_steps < _FEWEST_STEPS:
            continue
        if np.abs(few - np.linspace(few[0], few[-1], len(few))).max() <= _MOST_UNEVEN * np.ptp(few):
            steps[Timeline(column.name, written or CellFormat("number"))] = n_steps
    return sorted(steps, key=lambda timeline: -steps[timeline])[:_MOST_INDEXES]


def _written(column: Column) -> CellFormat:
    try:
        return column.detect()
    except InputError:  # a column that is left out may hold anything
        return CellFormat("text")


def _part_numbers(column: Column) -> Floats:
    """Of whole numbers, quarters such as Q3, and the English names of months. NaN for anything else."""
    if column.stored.type.num_fields:  # lists and records have no text
        return np.full(column.table.n_rows, np.nan)
    levels = read_levels(column.text())
    keys = [key.removeprefix("q") for key in levels.keys]
    numbers = [float(key) if key.isdecimal() else _MONTH_NUMBERS.get(key[:3], np.nan) for key in keys]
    return np.array(numbers, np.float64)[levels.codes]


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
