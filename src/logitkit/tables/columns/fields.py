"""Cells parsed into numbers, levels and word counts.

Each row is parsed on its own and nothing is learned here, so a file is parsed once and every fold takes rows from it.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from logitkit.arrays import Array, Floats, Ints
from logitkit.errors import InputError
from logitkit.tables.columns.schema import ColumnRole
from logitkit.tables.reading import CellFormat, Column, Table

Part = Literal["value", "time", "month", "weekday", "hour"]

BLANK = ""
# A database, a spreadsheet and a person each write the same flag in their own way.
FLAG_SPELLINGS = [("false", "true"), ("no", "yes"), ("0", "1"), ("n", "y"), ("f", "t")]
SPARSE_COLUMN = "features"
# Chinese and Japanese put no spaces between words, so each of their characters counts as one.
UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = rf"[{UNSPACED}]|(?:[^\W{UNSPACED}]|[\u0900-\u0963\u0966-\u0dff]){{2,}}"  # `\w` lacks the Indic vowel signs
_WHOLE_NUMBER = re.compile(r"(?:\+|(-))?0*([0-9]+)(?:[.,]00?)?")
_CELLS_IN_A_BLOCK = 1 << 17  # 1 MB, which stays in cache
LARGEST_NUMBER = 1e100  # squares and sums of these stay finite
CALENDAR = {
    "month": ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"],
    "weekday": ["Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed"],  # 1970 began on a Thursday
    "hour": [f"{hour:02}:00" for hour in range(24)],
}


class FieldName(NamedTuple):
    """A column gives one field, except a date, which gives its time, month, weekday and hour."""

    column: str
    part: Part = "value"


@dataclass(frozen=True)
class Levels:
    """Each row's position among the distinct `keys`. `names` has their commonest spellings."""

    codes: Ints
    keys: list[str]
    names: list[str]

    def __getitem__(self, rows: Array) -> "Levels":
        return Levels(self.codes[rows], self.keys, self.names)

    def counts(self) -> Ints:
        return np.bincount(self.codes, minlength=len(self.keys))


@dataclass(frozen=True)
class Bag:
    """A sparse matrix with a column for each of the sorted `terms`: words, or a LIBSVM file's indices."""

    matrix: Any
    terms: list[Any]

    def __getitem__(self, rows: Array) -> "Bag":
        return Bag(self.matrix[rows], self.terms)


Values = Floats | Levels | Bag


@dataclass(frozen=True)
class Fields:
    """The parsed columns of some rows."""

    n_rows: int
    values: dict[FieldName, Values]

    def take(self, rows: Ints) -> "Fields":
        return Fields(len(rows), {name: values[rows] for name, values in self.values.items()})

    def of_columns(self, columns: Iterable[str]) -> "Fields":
        wanted = set(columns)
        return Fields(self.n_rows, {name: values for name, values in self.values.items() if name.column in wanted})


def column_blocks(columns: Sequence[Array]) -> Iterator[Array]:
    """Columns of one length, in order, as arrays of (some columns, rows) that are only to be read.

    On a short column, a call to NumPy costs more than its arithmetic.
    """
    step = max(_CELLS_IN_A_BLOCK // len(columns[0]), 1) if columns else 1
    for start in range(0, len(columns), step):
        some = columns[start : start + step]
        yield (np.concatenate(some) if len(some) > 1 else some[0]).reshape(len(some), -1)


def is_whole(numbers: Floats) -> bool:
    """Whether all are whole numbers, blanks apart."""
    if len(numbers) and float(numbers[0]) % 1 > 0:  # which spares most of a wide table's columns the rest
        return False
    return not (np.abs(numbers - np.rint(numbers)) > 0).any()


def level_key(text: str, keeps_case: bool = False) -> str:
    """What is left of a label once letter case, spacing and the spelling of a whole number are ignored.

    >>> level_key(" Month-To-Month "), level_key("+1.0")
    ('month-to-month', '1')
    """
    key = unicodedata.normalize("NFKC", text)
    key = " ".join((key if keeps_case else key.casefold()).split())
    whole = _WHOLE_NUMBER.fullmatch(key)
    return "".join(whole.groups("")) if whole else key


def read_levels(text: pa.StringArray, keeps_case: bool = False) -> Levels:
    """Group cells by their key. A missing cell has the key `BLANK`."""
    coded = text.fill_null(BLANK).dictionary_encode()
    spellings = coded.dictionary.to_pylist()
    codes = coded.indices.to_numpy()
    key_of_spelling = [level_key(spelling, keeps_case) for spelling in spellings]
    rarest_first = sorted(zip(np.bincount(codes).tolist(), spellings, key_of_spelling, strict=True))
    names = {key: spelling for _, spelling, key in rarest_first}
    keys = sorted(names)
    return Levels(positions_in(keys, key_of_spelling)[codes], keys, [names[key] for key in keys])


def positions_in(known: list[Any], wanted: list[Any]) -> Ints:
    """Where each of `wanted` stands in `known`, or -1."""
    position = {item: index for index, item in enumerate(known)}
    return np.array([position.get(item, -1) for item in wanted], dtype=np.int32)


def read_fields(table: Table, columns: Iterable[ColumnRole]) -> Fields:
    """Parse the columns that a model uses, each in its role."""
    values: dict[FieldName, Values] = {}
    for column in columns:
        name = FieldName(column.name)
        if table.matrix is not None:
            values[name] = _read_sparse(table)
        elif column.role == "numeric":
            values[name] = _read_numbers(table.column(column.name), column.format)
        elif column.role == "categorical":
            keeps_case = column.format is not None and column.format.keeps_case
            values[name] = read_levels(table.column(column.name).text(), keeps_case)
        elif column.role == "text":
            values[name] = _read_words(table.column(column.name).text())
        elif column.role == "date":
            values |= _date_fields(column.name, table.column(column.name).dates(column.format))
    return Fields(table.n_rows, values)


def _read_numbers(column: Column, written: CellFormat | None) -> Floats:
    numbers = column.numbers(written)
    if (huge := np.abs(numbers) > LARGEST_NUMBER).any():
        raise column.error(
            int(huge.argmax()), f"is beyond the limit of {LARGEST_NUMBER:g}. If it means 'missing', blank it."
        )
    return numbers


def _read_words(text: pa.StringArray) -> Bag:
    from sklearn.feature_extraction.text import CountVectorizer

    cells = text.fill_null(BLANK).to_pylist()
    if not any(re.search(_WORD, cell.casefold()) for cell in cells):  # CountVectorizer refuses to find nothing
        return Bag(sparse.csr_array((len(cells), 0)), [])
    counter = CountVectorizer(token_pattern=_WORD, preprocessor=str.casefold, dtype=np.float64)
    return Bag(sparse.csr_array(counter.fit_transform(cells)), counter.get_feature_names_out().tolist())


def _read_sparse(table: Table) -> Bag:
    matrix = table.matrix
    if (huge := np.abs(matrix.data) > LARGEST_NUMBER).any():
        row = int(np.searchsorted(matrix.indptr, huge.argmax(), side="right")) - 1
        raise InputError(f"A value on {table.place(row)} is beyond the limit of {LARGEST_NUMBER:g}. Correct it.")
    terms, columns = np.unique(matrix.indices, return_inverse=True)
    compact = sparse.csr_array(
        (matrix.data.astype(np.float64), columns.astype(matrix.indptr.dtype), matrix.indptr.copy()),
        shape=(table.n_rows, len(terms)),
    )
    compact.eliminate_zeros()
    return Bag(compact, terms.tolist())


def _date_fields(column: str, dates: Array) -> dict[FieldName, Values]:
    missing = np.isnat(dates)
    known = np.where(missing, np.datetime64(0, "s"), dates)
    fields: dict[FieldName, Values] = {
        FieldName(column, "time"): np.where(missing, np.nan, known.astype(np.int64) / 86_400)
    }
    units: dict[Part, str] = {"month": "M", "weekday": "D", "hour": "h"}
    for part, unit in units.items():
        names = [*CALENDAR[part], BLANK]
        codes = known.astype(f"datetime64[{unit}]").astype(np.int64) % (len(names) - 1)
        fields[FieldName(column, part)] = Levels(np.where(missing, len(names) - 1, codes), names, names)
    return fields
