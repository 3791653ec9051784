"""Dates and times as people write them."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logitkit.arrays import Array, Bools, Ints
from logitkit.tables.reading.cells import mask, matches

# English, German, French, Spanish, Italian, Portuguese and Dutch. Any start of a name that fits one month will do.
_MONTH_NAMES = (
    "january januar jänner janvier enero gennaio janeiro januari",
    "february februar février febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
)
_MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in range(3, len(name) + 1)
    if name[:length] != "jui"
}
_PART, _GAP = r"\d{1,4}|[a-zà-ü]{3,10}", r"(?:st|nd|rd|th|er)?(?: de | of |[-/.,年月년월] ?|\., | )"
_DATE = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
    rf"(?P<a>{_PART})(?P<gap>{_GAP})(?P<b>{_PART})(?:{_GAP}(?P<c>\d{{1,4}})[日일.]?)?"
    r"(?:(?:t|,? +| at )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)? ?(?P<half>[ap]\.?m\.?)?"
    r" ?(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?)?$"
)
_LONGEST = 100  # bytes
NAT = np.datetime64("NaT", "s")


def _spaced(values: pa.StringArray) -> pa.StringArray:
    """Lower-case the values, and part SAS's 31JAN2024 and 31JAN2024:09:30."""
    values = pc.if_else(pc.greater(pc.binary_length(values), _LONGEST), "", values)
    values = pc.replace_substring_regex(pc.utf8_lower(values), r"^(\d\d[a-z]{3}\d{4}):", r"\1 ")
    return pc.replace_substring_regex(values, r"^(\d\d)([a-z]{3})(\d{4})", r"\1 \2 \3")


def _integers(strings: pa.StringArray) -> Ints:
    """Digits as a number, and -1 for anything else."""
    return np.asarray(pc.if_else(pc.ascii_is_decimal(strings), strings, "-1").cast(pa.int64()).fill_null(-1))


def _named_months(strings: pa.StringArray) -> Ints:
    found = pc.index_in(strings, pa.array(list(_MONTHS))).fill_null(-1).to_numpy()
    return np.asarray(np.array([*_MONTHS.values(), 0])[found])


def _calendar(year: Ints, year_digits: Ints, month: Ints, day: Ints) -> Array:
    """Days from their parts, NaT where there is no such day. Two-digit years run from 1969 to 2068, as in POSIX."""
    sound = (year >= 0) & np.isin(year_digits, (2, 4)) & (month >= 1) & (month <= 12) & (day >= 1)
    year = np.where(year_digits == 2, year + np.where(year < 69, 2000, 1900), year)
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    return np.where(sound & (days.astype("datetime64[M]") == months), days.astype("datetime64[s]"), NAT)


def _time_of_day(parts: dict[str, pa.StringArray]) -> Array:
    hour, minute, second, zone_hour, zone_minute = (
        np.maximum(_integers(parts[name]), 0) for name in ("hour", "minute", "second", "zone_hour", "zone_minute")
    )
    morning, afternoon = (mask(pc.starts_with(parts["half"], letter)) for letter in "ap")
    sound = (hour <= np.where(morning | afternoon, 12, 24)) & (minute < 60) & (second <= 60)
    hour = np.where(morning | afternoon, hour % 12 + 12 * afternoon, hour)
    zone = (zone_hour * 60 + zone_minute) * np.where(mask(pc.equal(parts["sign"], "-")), -1, 1)
    seconds = ((hour * 60 + minute - zone) * 60 + second).astype("timedelta64[s]")
    return np.where(sound, seconds, np.timedelta64("NaT", "s"))


@dataclass(frozen=True)
class DateReadings:
    """Values read under each order, NaT where they do not fit. An ISO date or a month's name fits every order."""

    under: dict[str, Array]
    dotted: Bools

    @classmethod
    def of(cls, values: pa.StringArray, year_first: bool = False) -> "DateReadings":
        """Read tidied values. `year_first` allows 24/01/31, which is otherwise tried only with hyphens."""
        found = pc.extract_regex(_spaced(values), _DATE)
        parts = dict(zip((part.name for part in found.type), found.flatten(), strict=True))
        # The date's three parts, from left to right.
        a, b, c = (_integers(parts[name]) for name in "abc")
        a_digits, b_digits, c_digits = (pc.utf8_length(parts[name]).fill_null(0).to_numpy() for name in "abc")
        a_month, b_month = _named_months(parts["a"]), _named_months(parts["b"])
        hyphened = mask(pc.equal(parts["gap"], "-"))
        dotted = mask(pc.starts_with(parts["gap"], "."))
        first = np.ones_like(a)

        shapes = [
            # 2024-01-31 and 2024 Jan 31; then 2024-01; Jan 2024; Jan 31, 2024; 31 Jan 2024.
            ((a >= 1000) & (c >= 0), _calendar(a, a_digits, np.maximum(b, b_month), c)),
            ((a >= 1900) & (a < 2100) & hyphened & (b_digits == 2), _calendar(a, a_digits, b, first)),
            ((a_month > 0) & (c < 0) & (b_digits == 4), _calendar(b, b_digits, a_month, first)),
            (a_month > 0, _calendar(c, c_digits, a_month, b)),
            (b_month > 0, _calendar(c, c_digits, b_month, a)),
        ]
        # 1.2.10 is a version, and 1 2 10 a list.
        numeric = (a_digits <= 2) & (b_digits <= 2) & matches(parts["gap"], "[-/.] ?")
        numeric &= ~dotted | (c_digits == 4) | (a_digits + b_digits == 4)
        orders = {
            "dmy": _calendar(c, c_digits, b, a),
            "mdy": _calendar(c, c_digits, a, b),
            "ymd": np.where((hyphened | year_first) & (c_digits <= 2), _calendar(a, a_digits, b, c), NAT),
        }
        conditions, days = zip(*shapes, strict=True)
        time = _time_of_day(parts)
        under = {order: np.select([*conditions, numeric], [*days, day], NAT) + time for order, day in orders.items()}
        return cls(under, dotted)

    def readable(self) -> Bools:
        """Which values are dates in some order."""
        return np.asarray(~np.isnat(np.array(list(self.under.values()))).all(axis=0))

    def fitting_orders(self) -> list[str]:
        """The orders in which every value is a date."""
        return [order for order, dates in self.under.items() if not np.isnat(dates).any()]


def look_like_dates(values: pa.StringArray) -> Bools:
    """Which tidied values are dates in some order.

    Examples
    --------
    >>> look_like_dates(pa.array(["2024-01-31", "3 Feb 2024 9:30 pm", "31/31/2024", "1.2.10"])).tolist()
    [True, True, False, False]
    """
    found = matches(_spaced(values), _DATE)
    if found.any():
        found[found] = DateReadings.of(values.filter(found), year_first=True).readable()
    return found
