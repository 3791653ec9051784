"""What a column's name suggests that it holds."""

import re
from functools import lru_cache

_ID_WORDS = {"id", "uuid", "guid"}
_ROW_LABELS = re.compile(r"unnamed \d+|row ?(names?|number|num|no)?|(user|customer|client|patient|order|account)id")
# "credit card number" is an id and "line number" may not be, so these count only where no value repeats.
_NUMBER_WORDS = {"no", "nr", "num", "number", "key", "index", "idx", "code", "ref", "phone"}
_COUNT_WORDS = {"no", "nr", "num", "number"}
_POSTCODE_WORDS = {"zip", "zipcode", "postcode", "postal"}
_DATE_WORD = re.compile(r"(?!candidate|mandate|validate)\w*(date|datum|timestamp)|datetime|fecha|dob|birth(day)?|born")
# These suit a count of seconds or of days as well as a date.
_MOMENT_WORD = re.compile(
    r"dt|ts|epoch|unix\w*|time|day|when|at|since|until|start|end|due|expiry|signup|created|updated|modified|joined|"
    r"opened|closed|ordered|shipped|registered|hired"
)
_QUANTITY_WORD = re.compile(
    r"amount|amt|total|sum|count|size|bytes|salary|income|pay|wages?|price|cost|revenue|sales|spend|balance|value|"
    r"profit|budget|cap|gdp|population|volume|mileage|miles|km|distance|weight|steps|views|days|duration|elapsed|per|"
    r"to|usd|eur|gbp|port|mobile|tel"
)


def is_named_id(name: str) -> bool:
    """As "customerID" and "row number" are."""
    words = _words(name)
    return bool(_ID_WORDS & {*words[:1], *words[-1:]} or _ROW_LABELS.fullmatch(" ".join(words)))


def is_named_number(name: str) -> bool:
    """As "order number" is, and the count "number of calls" is not."""
    words = _words(name)
    telling = {*words[-1:], *(word for word in words if word not in _COUNT_WORDS)}
    return bool(_NUMBER_WORDS & telling)


def is_named_postcode(name: str) -> bool:
    """As "zip" and "postal code" are."""
    return not _POSTCODE_WORDS.isdisjoint(_words(name))


def is_named_date(name: str) -> bool:
    """As "order_date" is, and "sales to date" is not."""
    return any(map(_DATE_WORD.fullmatch, _words(name))) and not is_named_quantity(name)


def is_named_moment(name: str) -> bool:
    """As "createdAt" and "start" are, which may well be dates."""
    return any(map(_MOMENT_WORD.fullmatch, _words(name))) and not is_named_quantity(name)


def is_named_quantity(name: str) -> bool:
    """As "salary" and "file size" are. The last word decides in "price_date"."""
    words = _words(name)
    ends_as_date = words[-1:] in (("date",), ("timestamp",), ("at",)) and "to" not in words
    return any(map(_QUANTITY_WORD.fullmatch, words)) and not ends_as_date


@lru_cache(maxsize=1)  # each name is asked about several times in a row
def _words(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))
