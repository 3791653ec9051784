"""The small vocabulary in which every encoding writes itself, and from which every export is rendered.

A model's log-odds are its intercepts plus a sum of terms. A term is a straight `Line`, or a `Lookup` of effects on one
or two axes. An axis puts a row in one slot (`LevelSlots`), or shares it between two neighbouring slots (`Knots`).
"""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, NamedTuple

Effects = tuple[float, ...]  # one for each output: a single log-odds for two classes, and else one a class

SECONDS_IN_A_DAY = 86_400
FIRST_SHORT_YEAR = 69  # two-digit years run from 1969 to 2068
MONTH_NAMES = [
    ("jan", "january"),
    ("feb", "february"),
    ("mar", "march"),
    ("apr", "april"),
    ("may",),
    ("jun", "june"),
    ("jul", "july"),
    ("aug", "august"),
    ("sep", "sept", "september"),
    ("oct", "october"),
    ("nov", "november"),
    ("dec", "december"),
]


class CalendarStep(NamedTuple):
    """``floor((times * x + plus) / over)``, and then its remainder on division by any `modulo`."""

    times: int = 1
    plus: int = 0
    over: int = 1
    modulo: int | None = None


# From seconds since 1970 to the position of each part of a date, in arithmetic that every target has. For the month,
# years begin on 1 March, which puts the leap day last. Four centuries have 146,097 days, and four years 1,461, so in
# quarter days the first remainder is the place in the century, and the second the place in the year. From March on,
# every five months have 153 days.
DAYS_BEFORE_1970 = 719_468  # since 1 March of the year 0
CALENDAR_STEPS = {
    "hour": [CalendarStep(over=3600, modulo=24)],
    "weekday": [CalendarStep(over=SECONDS_IN_A_DAY, modulo=7)],
    "month": [
        CalendarStep(over=SECONDS_IN_A_DAY),
        CalendarStep(times=4, plus=4 * DAYS_BEFORE_1970 + 3, modulo=146_097),
        CalendarStep(over=4),
        CalendarStep(times=4, plus=3, modulo=1461),
        CalendarStep(over=4),
        CalendarStep(times=5, plus=2 + 2 * 153, over=153, modulo=12),  # March is two months after January
    ],
}


class FieldSource(NamedTuple):
    """A column, or a part of a date: its "time" in days since 1970, or its "month", "weekday" or "hour"."""

    column: str
    part: str = "value"


class DateScale(NamedTuple):
    """A date that is stored as a number is ``floor((x - origin) * times / over + nudge)`` seconds since 1970."""

    origin: float
    times: float
    over: float
    nudge: float


@dataclass(frozen=True)
class ColumnInput:
    """How a column's cells are read.

    `blanks` are the lower-case spellings of no value. A number may be written with its `unit`, in any of the
    `unit_spellings`, and must be if it `needs_unit`, as 12% must. `decimal` is the decimal mark, and `date_order` the
    order within 01/02/2024, if training showed them.
    """

    kind: Literal["number", "level", "date"]
    blanks: tuple[str, ...]
    keeps_case: bool = False
    unit: str | None = None
    needs_unit: bool = False
    unit_spellings: tuple[str, ...] = ()
    decimal: str | None = None
    date_order: str | None = None
    date_scale: DateScale | None = None

    @property
    def date_example(self) -> str:
        """How a date may be written, for a message."""
        in_order = {"dmy": "31/01/2024", "mdy": "01/31/2024", "ymd": "24/01/31"}
        return f"2024-01-31 or {in_order.get(self.date_order or '', '31 Jan 2024')}"

    @property
    def blank_numbers(self) -> list[float]:
        """The `blanks` that are numbers, such as -999."""
        numbers = []
        for marker in self.blanks:
            with suppress(ValueError):
                numbers.append(float(marker))
        return sorted({number for number in numbers if math.isfinite(number)})


@dataclass(frozen=True)
class Line:
    """``effects * (x - mean) / scale``. A blank counts as `median` and adds `blank`. Any `limits` clip x first."""

    source: FieldSource
    mean: float
    scale: float
    median: float
    effects: Effects
    blank: Effects
    limits: tuple[float, float] | None = None

    @property
    def sources(self) -> tuple[FieldSource, ...]:
        return (self.source,)


@dataclass(frozen=True)
class Knots:
    """The slots are the knots, then the special values, then the blank.

    Any other number is shared between the knots on either side of it, and beyond the knots it has the nearest alone.
    """

    source: FieldSource
    knots: Sequence[float]
    specials: Sequence[float]

    @property
    def blank_slot(self) -> int:
        return len(self.knots) + len(self.specials)

    @property
    def size(self) -> int:
        return self.blank_slot + 1


@dataclass(frozen=True)
class LevelSlots:
    """The slot of each level's key. A blank has the key "", and a key that is not here has the slot `others`, if any.

    The keys of a date's parts are their positions from 0, as text: January, Thursday and midnight come first.
    `spellings` are some ways in which the training file wrote the keys.
    """

    source: FieldSource
    slots: Mapping[str, int]
    size: int
    others: int | None = None
    spellings: Sequence[str] = ()


Axis = Knots | LevelSlots


@dataclass(frozen=True)
class Lookup:
    """Effects by slot on each axis. A cell that is not listed, and a row that has no slot, add nothing."""

    axes: tuple[Axis, ...]
    cells: Mapping[tuple[int, ...], Effects]

    @property
    def sources(self) -> tuple[FieldSource, ...]:
        return tuple(axis.source for axis in self.axes)


Term = Line | Lookup


@dataclass(frozen=True)
class Formula:
    """A whole model. With a `threshold` there is one output, the log-odds of the last class; else it is a softmax."""

    inputs: Mapping[str, ColumnInput]
    terms: Sequence[Term]
    intercepts: Effects
    classes: Sequence[bool | int | str]
    threshold: float | None

    def level_slots_of(self, column: str) -> list[LevelSlots]:
        """Every axis that looks up this column's levels."""
        axes = [axis for term in self.terms if isinstance(term, Lookup) for axis in term.axes]
        return [axis for axis in axes if isinstance(axis, LevelSlots) and axis.source == FieldSource(column)]
