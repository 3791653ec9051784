"""The order of a factor's levels."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from logitkit.errors import InputError

LARGEST_EXACT_INTEGER = 2**53

# The start of a band such as "40-79", "120+", "<18", "(19,39]" or "$1,000 to $1,999".
_BAND = re.compile(
    r"""\s*(?:(?P<below><=?|≤|under|below|less\ than|up\ to)|(?P<above>>=?|≥|over|above|more\ than))?
    \s*(?P<bracket>[(\[])?\s*[$€£]?\s*
    (?P<number>-inf\b|-?(?(bracket)\d+|(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+))(?:\.\d+)?(?:e[-+]\d+)?)""",
    re.IGNORECASE | re.VERBOSE,
)
# Words whose order is in no doubt, from the lowest up.
_SCALES = (
    ("none", "very low", "low", "medium", "high", "very high"),
    ("none", "very low", "low", "moderate", "high", "very high"),
    ("very low", "low", "middle", "high", "very high"),
    ("none", "mild", "moderate", "severe", "very severe"),
    ("very poor", "poor", "fair", "good", "very good", "excellent"),
    ("never", "rarely", "sometimes", "often", "always"),
    ("strongly disagree", "disagree", "neutral", "agree", "strongly agree"),
    ("very dissatisfied", "dissatisfied", "neutral", "satisfied", "very satisfied"),
)


def as_categories(column: Any) -> Any:
    """The levels that occur: in the order that someone gave them, or else in their natural order.

    Whole numbers are labelled as integers.
    """
    try:
        column = column.astype("category").cat.remove_unused_categories()
    except TypeError as error:
        raise InputError(f"The column {column.name!r} holds neither numbers nor labels: {error}.") from error
    levels = column.cat.categories
    if levels.dtype.kind == "f" and np.all((np.abs(levels) <= LARGEST_EXACT_INTEGER) & (levels == np.round(levels))):
        return column.cat.rename_categories(levels.astype(np.int64))
    if levels.inferred_type == "string" and not column.cat.ordered and _is_alphabetical(levels.tolist()):
        return column.cat.reorder_categories(natural_order(levels.tolist()))
    return column


def natural_order(levels: Sequence[str]) -> list[str]:
    """Bands by where they start, and then other text with its numbers by value: "stage 2" before "stage 10".

    >>> natural_order(["120+", "40-79", "80-119", "<40", "unknown"])
    ['<40', '40-79', '80-119', '120+', 'unknown']
    """
    bands = sorted((level for level in levels if _BAND.match(level)), key=_band_start)
    others = [level for level in levels if not _BAND.match(level)]
    if any(re.search(r"\d", level) for level in others):
        others.sort(key=_words_and_numbers)
    return bands + others


def evident_order(levels: Sequence[Any]) -> list[Any] | None:
    """From the lowest up, if the labels themselves say so: numbers, bands, or a common scale of words.

    >>> evident_order(["High", "Low", "Medium"]), evident_order(["bus", "car", "train"])
    (['Low', 'Medium', 'High'], None)
    """
    if not any(isinstance(level, str) for level in levels):
        return list(levels)
    by_text = {str(level): level for level in levels}
    stems = {re.sub(r"\d+", "0", text) for text in by_text}
    if len(stems) == 1 or all(_BAND.match(text) for text in by_text):
        return [by_text[text] for text in natural_order(list(by_text))]
    by_word = {" ".join(text.casefold().replace("_", " ").split()): level for text, level in by_text.items()}
    for scale in _SCALES:
        if len(by_word) == len(levels) and set(by_word) <= set(scale):
            return [by_word[word] for word in scale if word in by_word]
    return None


def has_given_order(categories: Any) -> bool:
    """Whether someone chose the order of a categorical column's levels, which was not just sorted."""
    levels = [str(level) for level in categories.cat.categories]
    sortings = [natural_order(sorted(levels, key=key)) for key in (str, str.casefold)]
    return bool(categories.cat.ordered) or not (_is_alphabetical(levels) or levels in sortings)


def _is_alphabetical(levels: list[str]) -> bool:
    return levels in (sorted(levels), sorted(levels, key=str.casefold))


def _band_start(level: str) -> tuple[float, int, list[Any]]:
    band = _BAND.match(level)
    assert band is not None
    start = -math.inf if band["below"] else float(band["number"].replace(",", ""))
    return start, int(band["above"] is not None), _words_and_numbers(level)


def _words_and_numbers(text: str) -> list[Any]:
    """Text and numbers in turn, starting with text, so that any two such lists can be compared."""
    parts = re.split(r"(\d+(?:\.\d+)?)", text)
    return [float(part) if place % 2 else part for place, part in enumerate(parts)]
