"""What may stand beside a number: a currency, a percent sign, or a unit of measure."""

import re

CURRENCY = (
    r"(?:US|CA|AU|NZ|HK|[ACR])?\$|[€£¥₹₩₽₺₦₱₪฿₫₴]|"
    r"USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY|SEK|NOK|DKK|PLN|BRL|kr\.?|zł|Rs\.?"
)
# Where these are the money, the decimal mark is a point.
POINT_CURRENCIES = ("$", "£", "¥", "₹")
CLOCK = "h:mm"

_SYMBOLS = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹"}
# Only these may touch their number, since 12A is a seat and 12kg a weight. NFKC has made m² into m2, and µ Greek.
_MEASURE = (
    r"(?i:(?:[kmcdμun]?[gml]|kgs|kms|mcg|lbs?|oz|mi|miles?|ft|in|yd|sq\.? ?(?:ft|m)|ha|[kmgt]i?b|[km]?[wv]h?|"
    r"[kh]?pa|psi|bar|mmhg|[mμ]?mol|iu|bpm|rpm|mph|kmh|kph|cc|hp|px|db|ppm|[mμn]?s|secs?|mins?|h|hrs?|d|days?|wks?|"
    r"weeks?|mos?|months?|y|yrs?|years?|[kmg]?hz|k?cal|[km]j|k|bn|mn|bhp|mpg|kmpl|m?ah|kva|kts?|[kmg]bps|fps|dpi|"
    r"sqft|sqm|acres?|gal|tons?|gms?|meq|pts|pcs)[23]?(?:/[\d.]*[a-zμ]{1,4}[23]?){0,2}\.?|° ?[cf]?|‰)"
)
_LETTER = r"A-Za-z\x{c0}-\x{d7ff}"  # RE2 takes far longer to compile its own class of letters
_WORD = rf"[{_LETTER}][{_LETTER}/.]*[23]?(?: [{_LETTER}.]+)?"
# RE2's syntax. It follows a number's last digit.
UNIT = rf" ?(?:{_MEASURE})| {_WORD}|[歳岁세円元年人个個件원]"
# Beside these a bare number is in doubt: 12 may be 12% or 1200%, and 950 among 1.2k may be 950 or 950k.
_SCALING = {"%", "k", "m", "mn", "b", "bn", "thousand", "million", "billion", CLOCK}


def unit_key(unit: str) -> str:
    """One spelling for each unit.

    Examples
    --------
    >>> [unit_key(unit) for unit in ("USD", " Years", "KG", "ms")]
    ['$', 'year', 'kg', 'ms']
    """
    unit = unit.strip()
    if is_currency(unit):
        return _SYMBOLS.get(unit, unit)
    unit = unit.casefold().rstrip(".").replace("° ", "°")
    is_plural = len(unit) > len("ms") and unit.endswith("s") and "/" not in unit
    return unit[:-1] if is_plural else unit


def unit_spellings(key: str) -> tuple[str, ...]:
    """The usual lower-case spellings that `unit_key` brings to this key. None comes after one that it contains.

    Examples
    --------
    >>> unit_spellings("$"), unit_spellings("year")
    (('usd', 'us$', '$'), ('years', 'year.', 'year'))
    """
    codes = [code for code, symbol in _SYMBOLS.items() if symbol == key]
    longer = [f"{key}s", f"{key}."] if is_suffix(key) else []
    return tuple(spelling.lower() for spelling in [*codes, *longer, key])


def is_currency(unit: str | None) -> bool:
    """Whether this is a currency's sign or code."""
    return bool(unit and re.fullmatch(CURRENCY, unit))


def is_measure(unit: str) -> bool:
    """Whether this is a common unit of measure, rather than any word that follows a number."""
    return bool(re.fullmatch(_MEASURE, unit))


def is_suffix(unit: str | None) -> bool:
    """Whether this is a unit of measure or a word, as opposed to a currency, a percent sign or a time of day."""
    return bool(unit) and unit not in ("%", CLOCK) and not is_currency(unit)


def is_scaling(unit: str | None) -> bool:
    """Whether a number could mean something else if this unit were left off."""
    return unit in _SCALING
