"""What is wrong or strange about a later file, beside the training rows, counted over all its batches."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import special

from logitkit.arrays import Floats
from logitkit.errors import InputError, option
from logitkit.tables.columns.encodings.base import FieldEncoding
from logitkit.tables.columns.fields import BLANK, FieldName, Fields, Levels
from logitkit.tables.columns.schema import ColumnRole
from logitkit.tables.columns.watches import BY_CHANCE, of_rows
from logitkit.tables.reading import Table, shown
from logitkit.tables.saving.model_file import ModelFile
from logitkit.tables.scoring.drift import DriftCounts

_LEAST_BLANK_RATE = 0.01  # so that one or two blanks are plausible, however complete training was
_NOTABLE_RISE = 0.05  # in the share of blanks
_LOST_RISE = 0.25
_LOST_PART_OF_THE_WAY = 0.9  # from training's share of blanks to all blank
_ROWS_OF_AN_EXPORT = 50  # fewer may be a few applicants who left the same box empty


class Inspection:
    """Counts blanks, new levels, numbers far out of range and shifts, in the `columns` that are read."""

    def __init__(self, model: ModelFile, columns: Sequence[ColumnRole], counts_drift: bool = False) -> None:
        self._model = model
        self._columns = columns
        self._encodings = main_encodings(model, columns)
        known = {distribution.bins.field: distribution for distribution in model.distributions}
        self._watches = {name: encoding.watch(known.get(name)) for name, encoding in self._encodings.items()}
        self._blanks = Counter[str]()
        self._counts_drift = counts_drift
        self._empty_rows = 0
        self._first_empty = ""
        self.rows = 0
        self.drift = DriftCounts(model, self._encodings, levels_only=not counts_drift)

    def count(self, table: Table, fields: Fields, probabilities: Floats) -> None:
        """Add a batch. Empty rows, which spreadsheets leave behind, say nothing about any one column."""
        if table.origin.blank_rows:
            is_empty = np.array([number in table.origin.blank_rows for number in table.positions.tolist()])
            self._empty_rows += int(is_empty.sum())
            self._first_empty = table.origin.place(min(table.origin.blank_rows))
            filled = np.flatnonzero(~is_empty)
            table, fields, probabilities = table.take(filled), fields.take(filled), probabilities[filled]
        self.rows += table.n_rows
        for column in self._columns:
            self._blanks[column.name] += _count_blanks(column, table, fields)
        for name, watch in self._watches.items():
            watch.add(fields.values[name])
        self.drift.add(fields, probabilities)

    def conclude(self, source: str, refuses_lost_columns: bool) -> list[str]:
        """The warnings for the whole file. May raise `InputError` if a column seems not to have arrived."""
        if not self.rows:
            raise InputError(f"There are no rows of data in {source}.")
        warnings = []
        if self._empty_rows:
            warnings.append(
                f"Empty rows keep their places, and are scored as if every cell were blank: {self._empty_rows:,} "
                f"(from {self._first_empty})."
            )
        for column in self._columns:
            warnings += self._about_blanks(column, source, refuses_lost_columns)
        for name, watch in self._watches.items():
            warnings += watch.warnings(self.rows, self._model.training.rows)
            if not self._counts_drift:  # which is then told in full
                warnings += self.drift.warnings(name)
        return warnings

    def _about_blanks(self, column: ColumnRole, source: str, refuses_lost_columns: bool) -> Iterator[str]:
        blanks = self._blanks[column.name]
        rise = self._rise_in_blanks(column)
        is_lost = rise > min(_LOST_RISE, _LOST_PART_OF_THE_WAY * (1 - column.blank_share))
        if is_lost and refuses_lost_columns and self.rows >= _ROWS_OF_AN_EXPORT:
            raise InputError(
                f"{blanks_warning(column, None, blanks, self.rows, source)} Scores from it would mislead: check the "
                f"export. If the blanks are real, add {option('allow_blanks', True)}."
            )
        if is_lost or rise >= _NOTABLE_RISE or (blanks and not column.blank_share):
            yield blanks_warning(column, self._encodings.get(main_field(column)), blanks, self.rows, source)

    def _rise_in_blanks(self, column: ColumnRole) -> float:
        """How far the share of blanks is above training's, or 0 where chance explains it."""
        blanks = self._blanks[column.name]
        trained = self._model.training.rows
        rate = max(_LEAST_BLANK_RATE, (column.blank_share * trained + 1) / (trained + 2))
        if not blanks or special.bdtrc(blanks - 1, self.rows, rate) > BY_CHANCE:
            return 0.0
        return blanks / self.rows - column.blank_share


def main_field(column: ColumnRole) -> FieldName:
    """The field that holds a column's own values, and not a part of them."""
    return FieldName(column.name, "time" if column.role == "date" else "value")


def main_encodings(model: ModelFile, columns: Sequence[ColumnRole]) -> dict[FieldName, FieldEncoding]:
    """For the main field of each of `columns`, its own encoding, or else its side of a pair."""
    found: dict[FieldName, FieldEncoding] = {}
    for encoding in sorted(model.encodings, key=lambda encoding: len(encoding.sides)):
        for side in encoding.sides:
            found.setdefault(side.field, side)
    return {name: found[name] for name in map(main_field, columns) if name in found}


def blanks_warning(column: ColumnRole, encoding: FieldEncoding | None, blanks: int, rows: int, source: str) -> str:
    before = f"against {column.blank_share:.1%} in training" if column.blank_share else "and never in training"
    found = f"Column {shown(column.name)} is blank in {of_rows(blanks, rows)} of {source}, {before}."
    return f"{found} {encoding.blank_note}" if encoding and encoding.blank_note else found


def _count_blanks(column: ColumnRole, table: Table, fields: Fields) -> int:
    values = fields.values[main_field(column)]
    if isinstance(values, np.ndarray):
        return int(np.isnan(values).sum())
    if isinstance(values, Levels):
        return int(values.counts()[0]) if values.keys[:1] == [BLANK] else 0
    return int(table.column(column.name).text().null_count) if column.role == "text" else 0
