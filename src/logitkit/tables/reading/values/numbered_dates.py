"""Dates that are written as numbers: a spreadsheet's serial numbers, and Unix times."""

import numpy as np

from logitkit.arrays import Array, Floats
from logitkit.tables.reading.origin import DateUnit

SECONDS_A_DAY = 86_400
SERIAL_OF_1970 = 25_569  # serial numbers count the days since 1899-12-30
TICKS_A_SECOND: dict[DateUnit, int] = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
DATE_UNITS: tuple[DateUnit, ...] = ("D", *TICKS_A_SECOND)


def seconds_since_1970(numbers: Floats, unit: DateUnit) -> Floats:
    """Whole seconds, as floats.

    Examples
    --------
    >>> seconds_since_1970(np.array([25_570.5]), "D"), seconds_since_1970(np.array([2_500.0]), "ms")
    (array([129600.]), array([2.]))
    """
    if unit == "D":
        return np.rint((numbers - SERIAL_OF_1970) * SECONDS_A_DAY)
    # Nanoseconds are rounded on their way into a float, which must not put a time into the second before.
    return np.floor(np.round(numbers / TICKS_A_SECOND[unit], 5))


def as_dates(numbers: Floats, unit: DateUnit) -> Array:
    """As ``datetime64[s]``, with NaT for NaN and for what lies outside the years 1 to 9999."""
    seconds = seconds_since_1970(numbers, unit)
    is_date = (seconds >= _start_of(1)) & (seconds < _start_of(10_000))
    dates = np.where(is_date, seconds, 0).astype(np.int64).astype("datetime64[s]")
    return np.where(is_date, dates, np.datetime64("NaT", "s"))


def unit_between(numbers: Floats, first_year: int, end_year: int) -> DateUnit | None:
    """The unit in which all these numbers are dates from `first_year` until `end_year`, if there is one.

    Examples
    --------
    >>> [unit_between(np.array([number]), 1980, 2100) for number in (45_000.0, 1.7e9, 1.7e12, 250.0)]
    ['D', 's', 'ms', None]
    """
    ends = np.array([numbers.min(), numbers.max()])
    for unit in DATE_UNITS:
        earliest, latest = seconds_since_1970(ends, unit)
        # Any small number is a Unix time in early 1970, so those years are no evidence.
        start = _start_of(first_year if unit == "D" else max(first_year, 1974))
        if start <= earliest and latest < _start_of(end_year):
            return unit
    return None


def likeliest_unit(numbers: Floats) -> DateUnit | None:
    """The unit of numbers that are known to be dates, going by their usual size. Birthdays before 1970 are negative."""
    return unit_between(np.array([np.median(np.abs(numbers))]), first_year=1920, end_year=2100)


def _start_of(year: int) -> int:
    return int(np.datetime64(year - 1970, "Y").astype("datetime64[s]").astype(np.int64))
