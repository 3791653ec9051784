"""How to bring a cell to its level's key with only what every target has: replacing text, and lower-casing ASCII.

A key is a cell after Unicode normalisation and case folding, which few targets offer and no two do alike. But a cell
matters only if it turns into one of the model's keys, so only the characters that could end up in one are replaced.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from logitkit.export.formula import Formula

_SPACES = ["\t", "\n", "\r", "\xa0"]
_WIDE_SPACE = "\u3000"
_WIDE_AND_NARROW_FORMS = [chr(code) for code in range(0xFF01, 0xFFA0)]
_OTHER_SMALL_FORMS = ["\xdf", "\u03c2", "\u0130"]  # sharp s, final sigma and dotted I, which `upper` does not lead to
_WHOLE_NUMBER = re.compile(r"-?[0-9]+")
_DECIMAL_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+(e[-+]?[0-9]+)?|e[-+]?[0-9]+)")


class Replacement(NamedTuple):
    """No key needs it more than `most` times."""

    old: str
    new: str
    most: int


@dataclass(frozen=True)
class Respelling:
    """In order: make the `replacements`, lower-case, close up the spaces, and shorten any whole number."""

    replacements: Sequence[Replacement]
    most_words: int
    has_whole_numbers: bool

    @classmethod
    def of(cls, formula: Formula, column: str) -> "Respelling":
        axes = formula.level_slots_of(column)
        keys = {key for axis in axes for key in axis.slots}
        spellings = {spelling for axis in axes for spelling in axis.spellings}
        most_words = max(len(key.split()) for key in [*keys, *formula.inputs[column].blanks])
        all_keys = "\n".join(keys)
        is_east_asian = any(unicodedata.east_asian_width(letter) == "W" for letter in set(all_keys))

        spaces = [*_SPACES, _WIDE_SPACE] if is_east_asian else _SPACES
        # A space may be doubled anywhere, and stand at either end.
        replacements = [Replacement(space, " ", most=2 * (most_words + 1)) for space in spaces]
        letters = set(all_keys).union(*spellings, _OTHER_SMALL_FORMS, _WIDE_AND_NARROW_FORMS if is_east_asian else ())
        decomposed = [unicodedata.normalize("NFD", key) for key in keys if not key.isascii()]
        for old in _other_spellings(letters):
            new = unicodedata.normalize("NFKC", old)
            new = new if formula.inputs[column].keeps_case else new.casefold()
            if new != old and (new in all_keys or any(new in key for key in decomposed)):
                replacements.append(Replacement(old, new, most=max(key.count(new) for key in [*keys, *decomposed])))
        return cls(replacements, most_words, has_whole_numbers=any(map(_WHOLE_NUMBER.fullmatch, keys)))


def with_float_spellings(slots: Mapping[str, int]) -> dict[str, int]:
    """The slots, also under the text that a database or Python makes of a level that it stores as a double.

    >>> with_float_spellings({"0.00001": 0, "0.5": 1, "1.50": 2})
    {'1e-05': 0, '1.0e-05': 0, '0.5': 1, '0.00001': 0, '1.50': 2}
    """
    others: dict[str, int] = {}
    for key, slot in slots.items():
        is_padded = key.endswith("0") and "e" not in key  # 1.50 was text, and is not the level 1.5
        if _DECIMAL_NUMBER.fullmatch(key) and not is_padded:
            number = float(key)
            if not number.is_integer():
                of_sqlite = re.sub(r"^(-?[0-9])e", r"\1.0e", f"{number:.15g}")
                others |= {repr(number): slot, of_sqlite: slot}
    return others | dict(slots)


def _other_spellings(letters: Iterable[str]) -> Iterator[str]:
    """Each letter beyond ASCII in either case, and then each with its accents apart, the most accents first."""
    cased = {form for letter in letters for form in (letter, letter.upper(), letter.lower())}
    single = sorted(form for form in cased if len(form) == 1 and not form.isascii() and not form.isspace())
    yield from single
    apart = {unicodedata.normalize("NFD", letter) for letter in single}
    accented = [form for form in apart if len(form) > 1 and unicodedata.combining(form[-1])]
    # An upper-case base beyond ASCII has been replaced by now, unless the case is kept.
    yield from sorted(accented, key=lambda form: (-len(form), form))
