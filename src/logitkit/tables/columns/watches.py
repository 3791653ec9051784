"""What is strange about one column of a later file, beside the training rows, counted over all the file's batches."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from logitkit.arrays import Ints
from logitkit.tables.columns.bins import Distribution
from logitkit.tables.columns.fields import Levels
from logitkit.tables.reading import listed, shown

_EXAMPLES = 3
_ROWS_FOR_A_MEAN = 30
_LEAST_SHIFT = 0.5  # standard deviations
_STANDARD_ERRORS = 6
_FAR = 2  # times the training range, beyond either end of it
BY_CHANCE = 1e-6


class Watch:
    """Sees nothing, which is right for a field in which no value is strange."""

    def add(self, values: Any) -> None:
        """Count a batch of the field's values."""

    def warnings(self, rows: int, trained_rows: int) -> Iterator[str]:
        """What the reader should know, once all `rows` have been added."""
        return iter(())

    def usual_range(self) -> tuple[float, float]:
        """The numbers that draw no warning in a row by itself."""
        return -math.inf, math.inf


@dataclass
class LevelWatch(Watch):
    """Counts the levels that training did not have. `slots_of` gives -1 for each such key."""

    column: str
    slots_of: Callable[[Levels], Ints]
    new_rows: int = 0
    examples: dict[str, None] = field(default_factory=dict)

    def add(self, values: Any) -> None:
        counts = values.counts()
        is_new = (self.slots_of(values) < 0) & (counts > 0)
        new = [position for position in np.flatnonzero(is_new) if values.keys[position]]
        self.new_rows += int(counts[new].sum())
        if len(self.examples) < _EXAMPLES:
            self.examples.update(dict.fromkeys(values.names[position] for position in new[:_EXAMPLES]))

    def warnings(self, rows: int, trained_rows: int) -> Iterator[str]:
        if self.new_rows:
            yield new_level_warning(self.column, self.new_rows, rows, list(self.examples)[:_EXAMPLES])


@dataclass
class NumberWatch(Watch):
    """Counts numbers far out of range, and follows the mean. The first figures are of the known training values."""

    column: str
    low: float
    high: float
    mean: float
    deviation: float
    known_share: float
    distribution: Distribution | None
    count: int = 0
    total: float = 0.0
    far_rows: int = 0
    least: float = math.inf
    most: float = -math.inf

    def usual_range(self) -> tuple[float, float]:
        reach = _FAR * (self.high - self.low)
        return self.low - reach, self.high + reach

    def add(self, values: Any) -> None:
        known = values[~np.isnan(values)]
        low, high = self.usual_range()
        self.far_rows += int(np.count_nonzero((known < low) | (known > high)))
        self.count += len(known)
        self.total += float(known.sum())
        self.least = float(known.min(initial=self.least))
        self.most = float(known.max(initial=self.most))

    def warnings(self, rows: int, trained_rows: int) -> Iterator[str]:
        if self.far_rows:
            yield far_number_warning(self.column, self.far_rows, rows)
        elif self._is_frozen():
            yield (
                f"Column {shown(self.column)} is frozen: it is {self.least:.15g} in all {self.count:,} rows that have "
                f"it, and ran from {self.low:,.6g} to {self.high:,.6g} in training. Check that it is still filled in."
            )
        elif self._has_moved(trained_rows):
            yield (
                f"Column {shown(self.column)} averages {self.total / self.count:,.4g}, against {self.mean:,.4g} in "
                "training. Check its unit, and that these rows are of the same kind."
            )

    def _is_frozen(self) -> bool:
        if self.count < _ROWS_FOR_A_MEAN or self.least != self.most or self.low == self.high:
            return False
        # The training rows that were not this value made up the mean square about it, each by at most `reach` squared.
        reach = max(self.high - self.least, self.least - self.low)
        others = min(1.0, (self.deviation**2 + (self.mean - self.least) ** 2) / reach**2)
        if self.distribution is not None:
            its_bin = int(self.distribution.bins.counts(np.array([self.least])).argmax())
            others = max(others, 1 - self.distribution.shares[its_bin] / self.known_share)
        return (1 - others) ** self.count < BY_CHANCE

    def _has_moved(self, trained_rows: int) -> bool:
        """Thousands in place of units, or zeros in place of blanks, stay within the training range."""
        if self.count < _ROWS_FOR_A_MEAN:
            return False
        shift = abs(self.total / self.count - self.mean) / self.deviation
        error = math.sqrt(1 / self.count + 1 / (self.known_share * trained_rows))
        return shift > max(_LEAST_SHIFT, _STANDARD_ERRORS * error)


def new_level_warning(column: str, count: int, rows: int, examples: list[str]) -> str:
    return (
        f"Column {shown(column)} has a new category in {of_rows(count, rows)}, such as {listed(examples)}. "
        "Those get the training average effect."
    )


def far_number_warning(column: str, count: int, rows: int) -> str:
    return f"Column {shown(column)} is far outside its training range in {of_rows(count, rows)}. Check its unit."


def of_rows(count: int, rows: int) -> str:
    return f"{count:,} of {rows:,} {'row' if rows == 1 else 'rows'}"
