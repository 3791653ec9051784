"""Cells as text: trimming, and the markers of a missing value."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logitkit.arrays import Array, Bools, Ints
from logitkit.errors import option

_ASCII_PADDING = " \t\n\r\0\x0b\x0c"
PADDING = _ASCII_PADDING + "\xa0\u2007\u2009\u200b\u200e\u200f\u202f\u3000\ufeff"
_SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!")
MISSING = ("", "?", "na", "n/a", "nan", "null", "<na>", "\\n", *_SPREADSHEET_ERRORS)
# Among words these are levels like any other; among numbers or dates they can only mean "no value".
MISSING_AMONG_VALUES = (*MISSING, "none", "nat", "n.a.", "missing", "unknown", ".", "-", "--", "\u2013", "\u2014")


def correct_it() -> str:
    """The advice that ends an error about one cell."""
    return f"Correct it or, if it stands for no value, name it with {option('missing')}."


def plain_array(column: pa.ChunkedArray) -> pa.Array:
    """Join a column's chunks, undoing dictionary coding. All strings get one type, and durations become seconds."""
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if pa.types.is_large_string(kind) or pa.types.is_string_view(kind) or pa.types.is_null(kind):
        kind = pa.string()
    if pa.types.is_dictionary(column.type):
        column = pa.chunked_array([part.dictionary.cast(kind).take(part.indices) for part in column.chunks], kind)
    if column.type != kind:
        column = column.cast(kind)
    if pa.types.is_duration(kind):
        return pa.array(column.to_numpy() / np.timedelta64(1, "s"), from_pandas=True)
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def as_strings(values: pa.Array) -> pa.StringArray:
    """Write cells of any type as text. Whole floats are written as integers, so that 1 and 1.0 are one label."""
    if pa.types.is_string(values.type):
        return values
    if pa.types.is_floating(values.type):
        numbers = values.to_numpy(zero_copy_only=False).astype(np.float64)
        whole = (numbers == np.trunc(numbers)) & (np.abs(numbers) < 2.0**63)
        integers = pa.array(np.where(whole, numbers, 0).astype(np.int64)).cast(pa.string())
        fractions = pa.array(values.to_numpy(zero_copy_only=False), from_pandas=True).cast(pa.string())
        return pc.if_else(whole, integers, fractions)
    if pa.types.is_timestamp(values.type):
        return pc.replace_substring_regex(values.cast(pa.string()), r"( 00:00:00(\.0+)?|\.0+)$", "")
    try:
        return values.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # Lists, records and raw bytes have no cast to text.
        return pa.array([None if cell is None else str(cell) for cell in values.to_pylist()], pa.string())


def without(values: pa.Array, markers: Sequence[str]) -> pa.Array:
    """Make null the cells that are one of these markers, whatever their letter case, padding or trailing ``.0``.

    Examples
    --------
    >>> without(pa.array(["-99.0", " refused", "99"]), ["-99", "Refused"]).to_pylist()
    [None, None, '99']
    """
    if not markers:
        return values
    is_marker = pc.is_in(_marker_keys(as_strings(values)), _marker_keys(pa.array(markers, pa.string())))
    return pc.if_else(is_marker, pa.scalar(None, values.type), values)


def _marker_keys(strings: pa.StringArray) -> pa.StringArray:
    return pc.replace_substring_regex(pc.utf8_lower(tidy(strings, markers=("",))), r"^(-?\d+)[.,]00?$", r"\1")


def mask(flags: pa.Array) -> Bools:
    """Turn Arrow booleans into NumPy's, with null as false."""
    if flags.null_count:
        flags = flags.fill_null(False)
    return np.asarray(flags.to_numpy(zero_copy_only=False), dtype=bool)


def matches(strings: pa.Array, pattern: str) -> Bools:
    """Which strings match a regular expression from end to end."""
    return mask(pc.match_substring_regex(strings, f"^(?:{pattern})$"))


@cache
def _marker_array(markers: tuple[str, ...]) -> pa.StringArray:
    return pa.array(markers, pa.string())


def tidy(strings: pa.StringArray, markers: tuple[str, ...] = MISSING, form: str = "NFC") -> pa.StringArray:
    """Trim cells, bring them to one Unicode form, and make the markers null.

    Examples
    --------
    >>> tidy(pa.array([" a ", "N/A", "None"])).to_pylist()
    ['a', None, 'None']
    """
    if pc.all(pc.string_is_ascii(strings)).as_py() is False:
        coded = strings.dictionary_encode()
        distinct = coded.dictionary
        foreign = pc.invert(pc.string_is_ascii(distinct))
        # Arrow's own `utf8_normalize` does not compose accents in every supported version.
        normal = [unicodedata.normalize(form, cell) for cell in distinct.filter(foreign).to_pylist()]  # type: ignore[arg-type]
        distinct = pc.replace_with_mask(distinct, foreign, pa.array(normal, pa.string()))
        strings = pc.utf8_trim(pc.replace_substring(distinct, "\xa0", " "), PADDING).take(coded.indices)
    else:
        strings = pc.ascii_trim(strings, _ASCII_PADDING)
    missing = pc.is_in(pc.ascii_lower(strings), _marker_array(markers))
    return pc.if_else(missing, None, strings) if missing.true_count else strings


@dataclass(frozen=True)
class Distinct:
    """A column's distinct values, in order of appearance, so that each is parsed once.

    `codes` gives each row's value, and is ``len(values)`` where the cell is missing.
    """

    values: pa.StringArray
    codes: Ints

    @classmethod
    def of(cls, strings: pa.StringArray) -> "Distinct":
        """Collect the values of a column that may hold numbers or dates."""
        coded = strings.dictionary_encode(null_encoding="encode")
        tidied = tidy(coded.dictionary, MISSING_AMONG_VALUES, "NFKC")
        present = mask(tidied.is_valid())
        renumbered = np.where(present, np.cumsum(present) - 1, present.sum())
        return cls(tidied.drop_null(), renumbered[coded.indices.to_numpy()])

    def counts(self) -> Ints:
        """How many rows hold each value."""
        return np.bincount(self.codes, minlength=len(self.values) + 1)[:-1]

    def first_row(self, chosen: Bools) -> int:
        """The first row that holds one of the chosen values."""
        return int(np.argmax(self.spread(chosen, False)))

    def spread(self, per_value: Array, missing: object) -> Array:
        """Give each row the result for its value."""
        return np.append(per_value, np.array(missing, dtype=per_value.dtype))[self.codes]
