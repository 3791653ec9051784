"""Times of day, such as 09:30 and 2:15 pm, and durations that are written like them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logitkit.arrays import Bools, Floats
from logitkit.tables.reading.cells import Distinct, correct_it, matches
from logitkit.tables.reading.raw_column import RawColumn

_SECONDS = r"[0-5]\d(?:[.,]\d+)?"
_DAYS = r"-?\d{1,6} days?,? \+?"  # as pandas and Python write a duration
_BY_24_HOURS = rf"(?:{_DAYS})?\d{{1,4}}:[0-5]\d(?::{_SECONDS})?(?: ?(?:h|hrs?|uhr|z|utc))?"
_BY_12_HOURS = rf"(?:0?\d|1[0-2])(?::[0-5]\d(?::{_SECONDS})?)? ?[ap]\.?m\.?"
_TIME = f"(?i){_BY_24_HOURS}|{_BY_12_HOURS}"
_PARTS = r"(?i)^(?:(?P<day>-?\d+) days?,? \+?)?(?P<hour>\d+):?(?P<minute>\d*):?(?P<second>[\d.,]*) ?(?P<half>[ap]?)"


def look_like_times(values: pa.StringArray) -> Bools:
    """Which tidied values are times of day or durations.

    Examples
    --------
    >>> look_like_times(pa.array(["9:30", "14:05:59.5", "7 PM", "1:80", "13:00 pm"])).tolist()
    [True, True, True, False, False]
    """
    return matches(values, _TIME)


def read_hours(column: RawColumn, distinct: Distinct) -> Floats:
    """The hours since midnight, or that each duration lasts."""
    if not (readable := look_like_times(distinct.values)).all():
        raise column.error(distinct.first_row(~readable), f"is not a time such as 14:30. {correct_it()}")
    *digits, half = pc.extract_regex(distinct.values, _PARTS).flatten()
    days, hours, minutes, seconds = map(_numbers, digits)

    # A stopwatch writes 59:30 and then 1:00:10, where a clock's 59:30 would be the longer.
    has_seconds = matches(digits[-1], ".+")
    could_be_minutes = ~has_seconds & (hours > 24)
    if has_seconds.any() and could_be_minutes.any():
        raise column.error(
            distinct.first_row(could_be_minutes),
            "could be hours and minutes, or minutes and seconds. Write every cell with all three, as in 0:59:30.",
        )
    hours = np.where(matches(half, ".+"), hours % 12 + 12 * matches(half, "[pP]"), hours)
    return distinct.spread(24 * days + hours + minutes / 60 + seconds / 3600, np.nan)


def _numbers(digits: pa.StringArray) -> Floats:
    """A part that is left out is zero."""
    padded = pc.utf8_lpad(pc.replace_substring(digits, ",", "."), width=1, padding="0")
    return np.asarray(padded.cast(pa.float64()))
