"""Users' text and figures, made fit to show."""

import math
import re
from collections.abc import Sequence

# Control characters, line separators, lone surrogates, and the marks that reverse the direction of what follows.
_HIDDEN = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_ROUNDING = 1e-12
_MOST_DECIMALS = 8


def visible(value: object) -> str:
    r"""Spell out the characters that a terminal or a page would act on.

    >>> print(visible("caf\u00e9\x1b[2J\n"))
    café\x1b[2J\n
    """
    return _HIDDEN.sub(lambda found: found[0].encode("unicode_escape").decode(), str(value))


def shorten(value: object, width: int = 60) -> str:
    """Cut the middle out of a long label.

    >>> shorten("a very long column name", 11)
    'a ver… name'
    """
    text = visible(value)
    return text if len(text) <= width else f"{text[: width // 2]}…{text[-((width - 1) // 2) :]}"


def number(value: float | None) -> str:
    """Three decimals, or three digits of what is very large or small.

    >>> number(0.84512), number(1234.6), number(0.000123), number(float("nan"))
    ('0.845', '1,235', '0.000123', 'undefined')
    """
    if value is None or math.isnan(value):
        return "undefined"
    if abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{value:.3g}" if 0 < value < 0.01 else f"{value:z.3f}"


def percent(share: float, decimals: int = 1) -> str:
    """A percentage that is rounded to 100% or 0% only when it is.

    >>> percent(0.7346), percent(0.7346, decimals=0), percent(0.99974)
    ('73.5%', '73%', '99.97%')
    """
    if math.isnan(share):
        return "undefined"
    gap = min(share, 1 - share)
    if gap > _ROUNDING:
        decimals = min(max(decimals, -2 - math.floor(math.log10(gap))), _MOST_DECIMALS)
    return f"{share:.{decimals}%}"


def count_text(count: float) -> str:
    """A count, which is a fraction only when the rows are weighted.

    >>> count_text(1200.0), count_text(2.5)
    ('1,200', '2.5')
    """
    return f"{count:,.0f}" if count == round(count) or count >= 100 else f"{count:.3g}"


def shown(text: object, width: int = 60) -> str:
    """Quote text from a file for a message: shortened, and with control characters escaped.

    Examples
    --------
    >>> print(shown("red\\x1b[31m"))
    'red\\x1b[31m'
    """
    text = str(text)
    return repr(text if len(text) <= width else text[: width - 3] + "...")


def listed(items: Sequence[object], most: int = 5, width: int = 60) -> str:
    """The first few of some names or labels, quoted.

    Examples
    --------
    >>> listed("abc", most=2)
    "'a', 'b' and 1 more"
    """
    first = ", ".join(shown(item, width) for item in items[:most])
    return f"{first} and {len(items) - most:,} more" if len(items) > most else first
