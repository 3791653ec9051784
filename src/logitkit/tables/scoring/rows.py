"""Score a row that comes as a dict, in microseconds.

Only plain cells are read here: numbers, levels, ISO dates and blanks. A row with anything else, such as "1.200,50 €" or
a text, goes to the reader of tables, so that it gets the same answer, or the same error, as in a batch.
"""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from logitkit.arrays import Floats
from logitkit.errors import InputError
from logitkit.estimators.probabilities import probabilities
from logitkit.export.evaluator import Evaluator
from logitkit.export.formula import ColumnInput, Formula
from logitkit.tables.columns.encodings.base import FieldEncoding
from logitkit.tables.columns.fields import BLANK, LARGEST_NUMBER, level_key
from logitkit.tables.columns.schema import ColumnRole
from logitkit.tables.columns.watches import far_number_warning, new_level_warning
from logitkit.tables.reading import listed
from logitkit.tables.reading.cells import MISSING, PADDING
from logitkit.tables.reading.names import name_key
from logitkit.tables.saving.model_file import ModelFile
from logitkit.tables.scoring.formula import formula_of
from logitkit.tables.scoring.inspection import blanks_warning, main_encodings, main_field

if TYPE_CHECKING:
    import pandas as pd

Rows = Sequence[Mapping[str, Any]]
_Value = TypeVar("_Value")
ROWS_NAME = "the input"

_MOST_ROWS = 20  # more are a batch, whose shifts are worth looking for
_REMEMBERED_CELLS = 2**16
_PLAIN_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_MAY_BE_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")
_ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}:[0-9]{2}(?::[0-9]{2})?)?")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SECOND = timedelta(seconds=1)


class _NotPlain(Exception):
    """The cell needs the reader of tables."""


class _Strange(Exception):
    """The cell has a `value`, which deserves a `warning`."""

    def __init__(self, value: Any, warning: str) -> None:
        self.value = value
        self.warning = warning


class RowScorer:
    """Made once for a model. It keeps no state between rows, so threads can share it."""

    def __init__(self, model: ModelFile) -> None:
        self._readers: list[tuple[str, Callable[[Any], Any]]] = []
        self._evaluator = None
        try:
            formula = formula_of(model)
        except InputError:  # a model of text or of LIBSVM features has only the way of a batch
            return
        self._evaluator = Evaluator(formula)
        columns = [column for column in model.columns if column.name in formula.inputs]
        encodings = main_encodings(model, columns)
        for column in columns:
            cells = _CellReader(column, formula, encodings.get(main_field(column)), model.missing)
            self._readers.append((column.name, cells.reader()))

    def probabilities(self, rows: Rows) -> tuple[Floats, list[str]] | None:
        """(rows, classes) and the warnings; or None if the rows must be scored as a table."""
        if self._evaluator is None or len(rows) > _MOST_ROWS:
            return None
        scores = []
        warnings = []
        for row in rows:
            values = []
            for name, read in self._readers:
                try:
                    values.append(read(row[name]))
                except _Strange as strange:
                    values.append(strange.value)
                    warnings.append(strange.warning)
                except (_NotPlain, KeyError, TypeError, ValueError, OverflowError):
                    return None
            scores.append(self._evaluator.scores(values))
            if not math.isfinite(sum(scores[-1])):
                return None
        if warnings and len(rows) > 1:  # a table's warnings count the rows
            return None
        return probabilities(np.array(scores)), warnings


class _CellReader:
    """Reads one column's cells into the values that an `Evaluator` takes."""

    def __init__(self, column: ColumnRole, formula: Formula, encoding: FieldEncoding | None, missing: list[str]):
        self._column = column
        self._input: ColumnInput = formula.inputs[column.name]
        self._named_missing = set(map(level_key, missing))
        self._blank_numbers = set(self._input.blank_numbers)
        self._blank_warning = blanks_warning(column, encoding, blanks=1, rows=1, source=ROWS_NAME)
        self._known_keys = encoding.known_keys() if encoding else ()
        low, high = encoding.watch().usual_range() if encoding else (-math.inf, math.inf)
        self._low = max(low, -LARGEST_NUMBER)
        self._high = min(high, LARGEST_NUMBER)
        self._decimal = column.format.decimal if column.format else None

    def reader(self) -> Callable[[Any], Any]:
        if self._input.kind == "level":
            return lru_cache(_REMEMBERED_CELLS, typed=True)(self._level)
        return self._number if self._input.kind == "number" else self._seconds

    def _level(self, cell: Any) -> str:
        if isinstance(cell, str):
            text = cell.strip(PADDING)
        elif isinstance(cell, bool | np.bool_):
            text = "true" if cell else "false"
        elif _is_absent(cell):
            text = BLANK
        elif isinstance(cell, int | np.integer) or (isinstance(cell, float) and cell == np.int64(int(cell))):
            text = str(int(cell))
        else:
            raise _NotPlain
        if text.lower() in MISSING or text.lower() in self._named_missing:
            return self._blank(BLANK)
        key = level_key(text, self._input.keeps_case)
        if not key or key.lower() in self._named_missing:
            raise _NotPlain
        if key not in self._known_keys:
            raise _Strange(key, new_level_warning(self._column.name, count=1, rows=1, examples=[text]))
        return key

    def _number(self, cell: Any) -> float:
        if isinstance(cell, (float, int, np.floating, np.integer)):
            number = float(cell)
        elif isinstance(cell, str) and _PLAIN_NUMBER.fullmatch(cell):
            if self._decimal != "." and _MAY_BE_THOUSANDS.fullmatch(cell):
                raise _NotPlain
            number = float(cell)
        elif self._is_blank(cell):
            number = math.nan
        else:
            raise _NotPlain

        if math.isnan(number) or number in self._blank_numbers:
            return self._blank(math.nan)
        if self._input.needs_unit or abs(number) > LARGEST_NUMBER:
            raise _NotPlain
        if not self._low <= number <= self._high:
            raise _Strange(number, far_number_warning(self._column.name, count=1, rows=1))
        return number

    def _seconds(self, cell: Any) -> float:
        if self._is_blank(cell):
            return self._blank(math.nan)
        if isinstance(cell, str) and _ISO_DATE.fullmatch(cell):
            cell = datetime.fromisoformat(cell)
        elif type(cell) is date:
            cell = datetime(cell.year, cell.month, cell.day)
        if not isinstance(cell, datetime) or str(cell.date()) in self._named_missing:
            raise _NotPlain
        return float(((cell if cell.tzinfo else cell.replace(tzinfo=UTC)) - _EPOCH) // _SECOND)

    def _is_blank(self, cell: Any) -> bool:
        return cell.strip(PADDING).lower() in self._input.blanks if isinstance(cell, str) else _is_absent(cell)

    def _blank(self, value: _Value) -> _Value:
        if not self._column.blank_share:
            raise _Strange(value, self._blank_warning)
        return value


def _is_absent(cell: Any) -> bool:
    """None, NaN or NaT. The last two differ from themselves."""
    return cell is None or bool(cell != cell)


def as_rows(source: Any) -> Rows | None:
    """The rows, if `source` is a dict or a list of dicts."""
    if isinstance(source, Mapping):
        return [source]
    if isinstance(source, list | tuple) and source and all(isinstance(row, Mapping) for row in source):
        return source
    return None


def frame_of_rows(rows: Rows, needed: Sequence[str]) -> "pd.DataFrame":
    """The rows as a table. A key that is left out is an error, as it is in a row by itself, and never a blank."""
    import pandas as pd

    checked = set()
    for number, row in enumerate(rows, 1):
        if (keys := tuple(row)) not in checked and len(rows) > 1:
            checked.add(keys)
            present = {name_key(str(key)) for key in keys}
            if absent := [name for name in needed if name_key(name) not in present]:
                raise InputError(f"Row {number} lacks {listed(absent)}, which the model needs. For a blank, give None.")
    if lists := [key for key, cell in rows[0].items() if key in needed and np.ndim(cell)]:
        raise InputError(
            f"A dict is one row, and {listed(lists)} holds several values. Give a list of dicts, or a DataFrame."
        )
    spelling = {name_key(name): name for name in needed}
    renamed = {key: spelling.get(name_key(str(key)), key) for keys in checked for key in keys}
    if len(checked) > 1:  # rows may spell one column in different ways
        rows = [{key if renamed[key] in row else renamed[key]: cell for key, cell in row.items()} for row in rows]
    return pd.DataFrame([dict(row) for row in rows], dtype=object)
