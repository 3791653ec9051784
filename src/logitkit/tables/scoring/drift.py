"""How a later file differs from the training rows, counted over all its batches."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy import special

from logitkit.errors import InputError
from logitkit.tables.columns.encodings import CategoryEncoding, Encoding, NumberEncoding
from logitkit.tables.columns.fields import BLANK, FieldName, Fields, Levels
from logitkit.tables.columns.labels import listed
from logitkit.tables.columns.schema import ColumnRole
from logitkit.tables.reading import Table, shown
from logitkit.tables.saving.model_file import ModelFile

_BY_CHANCE = 1e-6
_LEAST_BLANK_RATE = 0.01  # so that one or two blanks are plausible, however complete training was
_EXAMPLES = 3
_ROWS_FOR_A_MEAN = 30
_LEAST_SHIFT = 0.5  # standard deviations
_STANDARD_ERRORS = 6


@dataclass
class Drift:
    """Counts of blanks, new levels and numbers far out of range."""

    model: ModelFile
    rows: int = 0
    empty_rows: int = 0
    first_empty: str = ""
    sums: dict[str, tuple[int, float]] = field(default_factory=dict)  # how many numbers, and their sum
    blanks: Counter[str] = field(default_factory=Counter)
    new_levels: Counter[str] = field(default_factory=Counter)
    far_numbers: Counter[str] = field(default_factory=Counter)
    examples: dict[str, dict[str, None]] = field(default_factory=dict)

    def count(self, table: Table, fields: Fields) -> None:
        """Add a batch. Empty rows, which spreadsheets leave behind, say nothing about any one column."""
        if table.origin.blank_rows:
            empty = np.array([number in table.origin.blank_rows for number in table.positions.tolist()])
            self.empty_rows += int(empty.sum())
            self.first_empty = table.origin.place(min(table.origin.blank_rows))
            table, fields = table.take(~empty), fields.take(np.flatnonzero(~empty))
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
            known = values[~np.isnan(values)]
            count, total = self.sums.get(encoding.column, (0, 0.0))
            self.sums[encoding.column] = count + len(known), total + float(known.sum())

    def conclude(self, source: str, allow_blanks: bool) -> list[str]:
        """The warnings for the whole file. Raises `InputError` if a column seems not to have arrived."""
        if not self.rows:
            raise InputError(f"There are no rows of data in {source}.")
        warnings = []
        if self.empty_rows:
            warnings.append(
                f"Empty rows keep their places, and are scored as if every cell were blank: {self.empty_rows:,} "
                f"(from {self.first_empty})."
            )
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
        return warnings + list(self._shifted_numbers())

    def _shifted_numbers(self) -> Iterator[str]:
        """Thousands in place of units, or zeros in place of blanks, stay within the training range."""
        for encoding in self.model.encodings:
            count, total = self.sums.get(encoding.column, (0, 0.0))
            if (
                isinstance(encoding, NumberEncoding)
                and count >= _ROWS_FOR_A_MEAN
                and not self.far_numbers[encoding.column]
            ):
                filled = 1 - encoding.blank_share
                trained = encoding.median + (encoding.mean - encoding.median) / filled
                shift = abs(total / count - trained) / encoding.scale * np.sqrt(filled)
                error = np.sqrt(1 / count + 1 / (filled * self.model.training.rows))
                if shift > max(_LEAST_SHIFT, _STANDARD_ERRORS * error):
                    yield (
                        f"Column {shown(encoding.column)} averages {total / count:,.4g}, against {trained:,.4g} in "
                        "training. Check its unit, and that these rows are of the same kind."
                    )

    def _excess_of_blanks(self, column: ColumnRole) -> float:
        """How far the share of blanks is above training's, or 0 where chance explains it."""
        blanks, trained = self.blanks[column.name], self.model.training.rows
        rate = max(_LEAST_BLANK_RATE, (column.blank_share * trained + 1) / (trained + 2))
        if not blanks or special.bdtrc(blanks - 1, self.rows, rate) > _BY_CHANCE:
            return 0.0
        return blanks / self.rows - column.blank_share

    def _of_rows(self, count: int) -> str:
        return f"{count:,} of {self.rows:,} row{'s' * (self.rows > 1)}"
