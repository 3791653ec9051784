"""Numbers as people write them: either decimal mark, thousands separators, signs, currencies and units."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logitkit.arrays import Array, Bools, Floats
from logitkit.tables.reading.cells import mask, matches
from logitkit.tables.reading.values.units import CURRENCY, UNIT, unit_key

OTHER_MARK = {".": ",", ",": "."}
EITHER_WAY = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"  # 1,200 is a whole number or has three decimals
PLAIN_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_INFINITY = r"(?i)[-+]?(?:inf|infinity|∞)"
_LONGEST = 400  # characters; the largest float has 309 digits


def _parts_pattern(allows_units: bool) -> str:
    after = f" ?%| ?(?:{CURRENCY})" + (f"|{UNIT}" if allows_units else "")
    return (
        rf"^(?P<open>\(?)(?P<sign>[-+]?) ?(?P<before>(?:{CURRENCY})?) ?(?P<inner>[-+(]?) ?"
        r"(?P<body>[.,]?\d(?:[\d.,' ]*[\d.])?(?:[eE][-+]?\d+)?)"
        rf"(?P<after>(?:{after})?) ?(?P<close>[-)]?)$"
    )


def _grammar(decimal: str) -> str:
    """A pattern for the digits and marks of a number that has this decimal mark."""
    grouped = [rf"[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+" for mark in (OTHER_MARK[decimal], " ", "'")]
    if decimal == ".":
        grouped.append(r"[1-9]\d?(?:,\d\d)+,\d{3}")  # India's twos before a last three
    fraction = r"\.\d*" if decimal == "." else r",\d+"
    return rf"(?:(?:\d+|{'|'.join(grouped)})(?:{fraction})?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"


@dataclass(frozen=True)
class Spellings:
    """Values split into sign, digits and unit; `fits` says which are numbers under each decimal mark."""

    bodies: pa.StringArray
    negative: Bools
    units: Array  # of strings, empty where there is none
    fits: dict[str, Bools]

    @classmethod
    def of(cls, values: pa.StringArray, allows_units: bool = False) -> "Spellings":
        """Take tidied values apart. Currencies and percent signs are always allowed."""
        if matches(values, r"-?[\d.,]+").all():  # Capturing groups are ten times slower than matching.
            bodies = pc.ascii_ltrim(values, "-")
            negative = mask(pc.starts_with(values, "-"))
            units = np.full(len(values), "")
            sound = np.ones(len(values), dtype=bool)
        else:
            values = pc.if_else(pc.greater(pc.binary_length(values), _LONGEST), "", values)
            values = pc.replace_substring(pc.replace_substring_regex(values, "[\u2212\u2013]", "-"), "\u2019", "'")
            parts = pc.extract_regex(values, _parts_pattern(allows_units))
            opening, sign, before, inner, bodies, after, closing = parts.flatten()
            signs = pc.binary_join_element_wise(opening, sign, inner, closing, "")
            negative = matches(signs, r"-|\(\)")
            units = _unit_keys(pc.binary_join_element_wise(before, after, ""))
            has_two_units = matches(before, ".+") & matches(after, ".+")
            sound = matches(signs, r"[-+]?|\(\)") & ~has_two_units
        fits = {mark: sound & matches(bodies, _grammar(mark)) for mark in OTHER_MARK}
        return cls(bodies, negative, units, fits)

    def readable(self) -> Bools:
        """Which values are numbers under one decimal mark or the other."""
        return self.fits["."] | self.fits[","]

    def proven_marks(self) -> list[str]:
        """The decimal marks that some value needs."""
        return [mark for mark, other in OTHER_MARK.items() if (self.fits[mark] & ~self.fits[other]).any()]

    def numbers(self, decimal: str) -> Floats:
        """The values, which must all fit this decimal mark. A percentage becomes a fraction."""
        digits = self.bodies
        for separator in (OTHER_MARK[decimal], " ", "'"):
            digits = pc.replace_substring(digits, separator, "")
        sizes = pc.replace_substring(digits, ",", ".").cast(pa.float64()).to_numpy()
        return np.asarray(np.where(self.negative, -sizes, sizes) / np.where(self.units == "%", 100, 1))


def _unit_keys(units: pa.StringArray) -> Array:
    coded = units.fill_null("").dictionary_encode()
    keys = np.array([unit_key(unit) for unit in coded.dictionary.to_pylist()], dtype=str)
    return np.asarray(keys[coded.indices.to_numpy()])


def start_like_numbers(values: pa.StringArray) -> Bools:
    """A quick test that spares ids and sentences the slow one."""
    signs = r"[-+( \x{2212}\x{2013}]*"
    return mask(pc.match_substring_regex(values, rf"^{signs}(?:{CURRENCY})?{signs}[.,]?\d"))


def look_like_numbers(values: pa.StringArray) -> Bools:
    """Which tidied values are numbers in some convention, without a unit of measure.

    Examples
    --------
    >>> look_like_numbers(pa.array(["-1.5e3", "(€1.200,50)", "1,2,3", "12 kg"])).tolist()
    [True, True, False, False]
    """
    found = matches(values, f"{PLAIN_NUMBER}|(?:{_INFINITY})")
    rest = ~found & start_like_numbers(values)
    found[rest] = Spellings.of(values.filter(rest)).readable()
    return found
