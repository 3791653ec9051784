"""How a later file differs from the training rows, counted over all its batches."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from scipy import special

from logitkit.errors import InputError
from logitkit.tables.encodings import CategoryEncoding, Encoding, NumberEncoding
from logitkit.tables.fields import BLANK, FieldName, Fields, Levels
from logitkit.tables.labels import listed
from logitkit.tables.model_file import ModelFile
from logitkit.tables.reading import Table, shown
from logitkit.tables.schema import ColumnRole

_BY_CHANCE = 1e-6
_LEAST_BLANK_RATE = 0.01  # so that one or two blanks are plausible, however complete training was
_EXAMPLES = 3


@dataclass
class Drift:
    """Counts of blanks, new levels and numbers far out of range."""

    model: ModelFile
    rows: int = 0
    blanks: Counter[str] = field(default_factory=Counter)
    new_levels: Counter[str] = field(default_factory=Counter)
    far_numbers: Counter[str] = field(default_factory=Counter)
    examples: dict[str, dict[str, None]] = field(default_factory=dict)

    def count(self, table: Table, fields: Fields) -> None:
        """Add a batch."""
        self.rows += table.n_rows
        for column in self.model.columns:
            values = fields.values.get(FieldName(column.name, "time" if column.role == "date" else "value"))
            if isinstance(values, np.ndarray):
                self.blanks[column.name] += int(np.isnan(values).sum())
            elif isinstance(values, Levels):
                self.blanks[column.name] += int(values.counts()[0]) if values.keys[0] == BLANK else 0
            elif values is not None and column.role == "text":
                self.blanks[column.name] += table.column(column.name).text().null_count
        for encoding in self.model.encodings:
            if encoding.part == "value":
                self._count_strangers(encoding, fields)

    def _count_strangers(self, encoding: Encoding, fields: Fields) -> None:
        values = fields.values[encoding.field]
        if isinstance(encoding, CategoryEncoding) and isinstance(values, Levels):
            new = [index for index in np.flatnonzero(encoding.features_of_keys(values) < 0) if values.keys[index]]
            self.new_levels[encoding.column] += int(values.counts()[new].sum())
            examples = self.examples.setdefault(encoding.column, {})
            if len(examples) < _EXAMPLES:
                examples.update(dict.fromkeys(values.names[index] for index in new[:_EXAMPLES]))
        elif isinstance(encoding, NumberEncoding) and isinstance(values, np.ndarray):
            reach = 2 * (encoding.high - encoding.low)
            far = (values < encoding.low - reach) | (values > encoding.high + reach)
            self.far_numbers[encoding.column] += int(far.sum())

    def conclude(self, source: str, allow_blanks: bool) -> list[str]:
        """The warnings for the whole file. Raises `InputError` if a column seems not to have arrived."""
        warnings = []
        for column in self.model.columns:
            name, blanks = shown(column.name), self.blanks[column.name]
            found = f"Column {name} is blank in {self._of_rows(blanks)} of {source}"
            before = f"against {column.blank_share:.1%} in training" if column.blank_share else "and never in training"
            excess = self._excess_of_blanks(column)
            if excess > min(0.25, 0.9 * (1 - column.blank_share)) and not allow_blanks:
                raise InputError(
                    f"{found}, {before}. Scores from it would mislead: check the export. "
                    "If the blanks are real, add --allow-blanks."
                )
            if excess >= 0.05 or (blanks and not column.blank_share):
                taken = {"categorical": "", "text": " Those have no words."}.get(column.role, " Those get the median.")
                warnings.append(f"{found}, {before}.{taken}")
            if count := self.new_levels[column.name]:
                warnings.append(
                    f"Column {name} has a new category in {self._of_rows(count)}, such as "
                    f"{listed(list(self.examples[column.name])[:_EXAMPLES])}. Those get the training average effect."
                )
            if count := self.far_numbers[column.name]:
                warnings.append(
                    f"Column {name} is far outside its training range in {self._of_rows(count)}. Check its unit."
                )
        return warnings

    def _excess_of_blanks(self, column: ColumnRole) -> float:
        """How far the share of blanks is above training's, or 0 where chance explains it."""
        blanks, trained = self.blanks[column.name], self.model.training.rows
        rate = max(_LEAST_BLANK_RATE, (column.blank_share * trained + 1) / (trained + 2))
        if not blanks or special.bdtrc(blanks - 1, self.rows, rate) > _BY_CHANCE:
            return 0.0
        return blanks / self.rows - column.blank_share

    def _of_rows(self, count: int) -> str:
        return f"{count:,} of {self.rows:,} row{'s' * (self.rows > 1)}"
