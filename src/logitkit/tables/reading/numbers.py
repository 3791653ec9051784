"""Numbers as people write them: either decimal mark, thousands separators, currencies and percentages."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logitkit.arrays import Bools, Floats
from logitkit.tables.reading.cells import CORRECT_IT, Distinct, mask, matches, tidy
from logitkit.tables.reading.names import shown
from logitkit.tables.reading.table import CellFormat, Column

_CURRENCY = r"(?:US|CA|AU|NZ|HK|[ACR])?\$|[€£¥₹₩₽₺]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY|SEK|NOK|DKK|PLN|BRL|kr\.?|zł"
_SYMBOLS = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹"}
_WRAPPED = (
    rf"^(?P<open>\(?)(?P<sign>[-+]?) ?(?P<before>(?:{_CURRENCY})?) ?(?P<inner>[-+(]?) ?"
    r"(?P<body>[.,]?\d(?:[\d.,' ]*[\d.])?(?:[eE][-+]?\d+)?)"
    rf" ?(?P<after>(?:%|{_CURRENCY})?)(?P<close>[-)]?)$"
)
_OTHER = {".": ",", ",": "."}
_EITHER_WAY = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"
PLAIN_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_INFINITY = r"(?i)[-+]?(?:inf|infinity|∞)"


def _grammar(decimal: str) -> str:
    # Groups of three, or India's twos before a last three.
    grouped = "|".join(
        rf"[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+" + (r"|[1-9]\d?(?:,\d\d)+,\d{3}" if mark == "," else "")
        for mark in (_OTHER[decimal], " ", "'")
    )
    fraction = r"\.\d*" if decimal == "." else r",\d+"
    return rf"(?:(?:\d+|{grouped})(?:{fraction})?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"


@dataclass(frozen=True)
class Spellings:
    """Values split into sign, digits and unit; `fits` says which are numbers under each decimal mark."""

    bodies: pa.StringArray
    negative: Bools
    units: pa.StringArray
    fits: dict[str, Bools]

    @classmethod
    def of(cls, values: pa.StringArray) -> "Spellings":
        """Take tidied values apart."""
        if matches(values, r"-?[\d.,]+").all():  # Capturing groups are ten times slower than matching.
            bodies, negative = pc.ascii_ltrim(values, "-"), mask(pc.starts_with(values, "-"))
            units, sound = pa.repeat("", len(values)), np.ones(len(values), dtype=bool)
        else:
            values = pc.replace_substring(pc.replace_substring_regex(values, "[\u2212\u2013]", "-"), "\u2019", "'")
            opening, sign, before, inner, bodies, after, closing = pc.extract_regex(values, _WRAPPED).flatten()
            signs = pc.binary_join_element_wise(opening, sign, inner, closing, "")
            units = pc.binary_join_element_wise(before, after, "")
            negative = matches(signs, r"-|\(\)")
            sound = matches(signs, r"[-+]?|\(\)") & matches(units, f"%?|{_CURRENCY}")
        return cls(bodies, negative, units, {mark: sound & matches(bodies, _grammar(mark)) for mark in _OTHER})

    def proven_marks(self) -> list[str]:
        """The decimal marks that some value needs."""
        return [mark for mark in _OTHER if (self.fits[mark] & ~self.fits[_OTHER[mark]]).any()]

    def numbers(self, decimal: str) -> Floats:
        """The values, which must all fit this decimal mark. A percentage becomes a fraction."""
        digits = self.bodies
        for separator in (_OTHER[decimal], " ", "'"):
            digits = pc.replace_substring(digits, separator, "")
        sizes = pc.replace_substring(digits, ",", ".").cast(pa.float64()).to_numpy()
        return np.asarray(np.where(self.negative, -sizes, sizes) / np.where(mask(pc.equal(self.units, "%")), 100, 1))


def look_like_numbers(values: pa.StringArray) -> Bools:
    """Which tidied values are numbers in some convention.

    Examples
    --------
    >>> look_like_numbers(pa.array(["-1.5e3", "(€1.200,50)", "1,2,3", "12 kg"])).tolist()
    [True, True, False, False]
    """
    found = matches(values, f"{PLAIN_NUMBER}|(?:{_INFINITY})")
    rest = ~found & mask(pc.match_substring_regex(values, r"^.{0,7}\d"))
    fits = Spellings.of(values.filter(rest)).fits
    found[rest] = fits["."] | fits[","]
    return found


def is_typed_number(kind: pa.DataType) -> bool:
    """Whether a column of this Arrow type holds numbers that need no parsing."""
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def read_numbers(
    column: Column, trained: CellFormat | None = None, plain: tuple[Floats, CellFormat] | None = None
) -> tuple[Floats, CellFormat]:
    """Read a column as numbers, and say how they were written. `plain` is `read_plain`'s result, if it is at hand."""
    if trained not in column.parsed:
        column.parsed[trained] = _read_numbers(column, trained, plain)
    return column.parsed[trained]


def _read_numbers(
    column: Column, trained: CellFormat | None, plain: tuple[Floats, CellFormat] | None
) -> tuple[Floats, CellFormat]:
    origin = column.table.origin
    settled = origin.formats.get(column.name, CellFormat("number"))
    if is_typed_number(column.values.type) or pa.types.is_boolean(column.values.type):
        numbers, written = column.values.cast(pa.float64(), safe=False).to_numpy(False, writable=True), settled
    else:
        numbers, written = plain or read_plain(column) or _read_spelled(column, settled, trained)
    if np.isinf(numbers).any():
        raise column.error(int(np.argmax(np.isinf(numbers))), f"is not a finite number. {CORRECT_IT}")
    _check_unit(column, numbers, written.unit, trained)
    if written.unit or settled.unit:
        _check_unit(column, numbers, written.unit, settled if column.name in origin.formats else None)
    if not np.isnan(numbers).all():
        origin.formats[column.name] = CellFormat("number", written.decimal, written.unit or settled.unit)
    return numbers, written


def read_plain(column: Column) -> tuple[Floats, CellFormat] | None:
    """Read numbers without separators or units in one cast; None if the column needs a closer look."""
    decimal = column.table.origin.formats.get(column.name, CellFormat("number")).decimal
    strings = column.original()
    if decimal == "," and not pc.match_substring(strings, ".").true_count:
        strings = pc.replace_substring(strings, ",", ".")
    elif decimal == ",":
        return None
    head = tidy(strings.slice(0, 256)).drop_null()
    if not matches(head, PLAIN_NUMBER).all():
        return None
    if decimal is None and (mask(pc.match_substring(head, ".")) & ~matches(head, _EITHER_WAY)).any():
        decimal = "."
    if decimal is None and pc.match_substring(strings, ".").true_count:
        return None
    untouched = head.equals(strings.slice(0, 256))
    for needs_tidying in (False, True) if untouched else (True,):
        try:
            numbers = (tidy(strings) if needs_tidying else strings).cast(pa.float64())
        except pa.ArrowInvalid:
            continue
        return numbers.to_numpy(False, writable=True), CellFormat("number", decimal)
    return None


def _read_spelled(column: Column, settled: CellFormat, trained: CellFormat | None) -> tuple[Floats, CellFormat]:
    distinct = Distinct.of(column.original())
    spellings = Spellings.of(distinct.values)
    unreadable = ~(spellings.fits["."] | spellings.fits[","])
    if unreadable.any():
        raise column.error(distinct.first_row(unreadable), f"is not a finite number. {CORRECT_IT}")

    decimal = settled.decimal or _decimal_mark(column, distinct, spellings, trained)
    if decimal and not spellings.fits[decimal].all():
        raise column.error(
            distinct.first_row(~spellings.fits[decimal]),
            f"does not fit the column, whose other numbers were read with {decimal!r} as the decimal mark. "
            f"Correct the cell; if the mark is {_OTHER[decimal]!r} throughout, use --decimal {_OTHER[decimal]!r}.",
        )
    numbers = spellings.numbers(decimal or ".")
    return distinct.spread(numbers, np.nan), CellFormat("number", decimal, _unit(column, distinct, spellings, numbers))


def _decimal_mark(column: Column, distinct: Distinct, spellings: Spellings, trained: CellFormat | None) -> str | None:
    """Find the decimal mark from the best evidence there is; None if no cell depends on it."""
    origin = column.table.origin
    if proven := spellings.proven_marks():
        counts = distinct.counts()
        return max(proven, key=lambda mark: counts[spellings.fits[mark]].sum())
    doubtful = matches(spellings.bodies, _EITHER_WAY)
    if not doubtful.any():
        return None
    if origin.options.decimal:
        return origin.options.decimal

    row, value = distinct.first_row(doubtful), int(doubtful.argmax())
    only_points = not pc.match_substring(spellings.bodies, ",").true_count
    # Where the decimal mark is a comma, spreadsheets separate cells with semicolons and never with commas.
    customary = {",": ".", ";": ","}.get(origin.delimiter or "")
    elsewhere = _marks_elsewhere(column)
    if len(elsewhere) == 1:
        decimal, reason = elsewhere.pop(), "like the other columns"
    elif trained and trained.decimal and customary in (None, trained.decimal):
        decimal, reason = trained.decimal, "as in training"
    elif not elsewhere and not (trained and trained.decimal == ",") and customary == ".":
        decimal, reason = ".", "as is usual where commas separate the cells"
    elif not elsewhere and customary is None and only_points and doubtful.all():
        decimal, reason = ".", "as every cell has three digits after a point"
    else:
        raise column.error(
            row, "could have a decimal mark or a thousands separator. Say which with --decimal '.' or --decimal ','."
        )
    if decimal != "." or not only_points or reason.startswith("as every"):
        origin.note(
            f"Column {shown(column.name)} of {origin.name} was read with {decimal!r} as the decimal mark, {reason}, so "
            f"{shown(distinct.values[value])} is {spellings.numbers(decimal)[value]:.12g}. "
            "--decimal changes that."
        )
    return decimal


def _marks_elsewhere(column: Column) -> set[str]:
    """The decimal marks that the file's columns of numbers prove in their first rows."""
    origin = column.table.origin
    if origin.proven_marks is None:
        origin.proven_marks = set()
        for cells in column.table.cells.slice(0, 1000).columns:
            if pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type):
                spellings = Spellings.of(Distinct.of(cells.cast(pa.string()).combine_chunks()).values)
                origin.proven_marks.update(mark for mark in spellings.proven_marks() if spellings.fits[mark].all())
    return set(origin.proven_marks)


def _unit(column: Column, distinct: Distinct, spellings: Spellings, numbers: Floats) -> str | None:
    """The column's one unit. A currency sign may be left off some cells; a percent sign only off zeros."""
    coded = spellings.units.dictionary_encode()
    units = np.array([_SYMBOLS.get(unit, unit) for unit in coded.dictionary.to_pylist()] or [""])
    units = units[coded.indices.to_numpy()]
    if not (units != "").any():
        return None
    counts = distinct.counts()
    telling = (units != "") | ((numbers != 0) & (units == "%").any())
    usual = max(np.unique(units[telling]).tolist(), key=lambda unit: counts[telling & (units == unit)].sum())
    if (odd := telling & (units != usual)).any():
        raise column.error(
            distinct.first_row(odd),
            f"is in another unit than the rest of the column ({usual or 'plain numbers'}). Write them all alike.",
        )
    return str(usual)


def _check_unit(column: Column, numbers: Floats, unit: str | None, before: CellFormat | None) -> None:
    """Refuse a change of currency, and a percent sign that comes or goes: 12 may then mean 12% or 1200%."""
    if before is None or unit == before.unit or not ("%" in (unit, before.unit) or (unit and before.unit)):
        return
    if (telling := np.nan_to_num(numbers) != 0).any():
        raise column.error(
            int(np.argmax(telling)),
            f"is in another unit than the column had before ({before.unit or 'plain numbers'}). Write it as before.",
        )
