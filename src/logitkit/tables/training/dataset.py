"""Where the training rows are. The pipeline sees a sample of them, and asks here for whatever needs them all."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from logitkit.arrays import Array, Floats, Ints
from logitkit.tables.columns.labels import idle_rule_notes
from logitkit.tables.columns.schema import ColumnRole
from logitkit.tables.reading import Table
from logitkit.tables.training.choices import Choices
from logitkit.tables.training.counts import as_cases
from logitkit.tables.training.doubts import extreme_values
from logitkit.tables.training.examples import Examples, read_examples
from logitkit.tables.training.folds import Split
from logitkit.tables.training.splitting.scheme import Placement, Splitter
from logitkit.tables.training.trainer import Fit, Trainer


class Predictions(NamedTuple):
    """Held-out rows, each with what a model that never saw it said."""

    y: Ints
    probabilities: Floats
    weights: Floats | None
    units: Array
    times: Floats | None

    @classmethod
    def joined(cls, parts: Sequence["Predictions"]) -> "Predictions":
        columns = zip(*parts, strict=True)
        return cls._make(None if column[0] is None else np.concatenate(column) for column in columns)


class Dataset(ABC):
    """The labelled rows. `sample` has all of them if they are in memory."""

    is_streamed: bool
    name: str
    n_rows: int
    rows_left_out: int
    sample: Examples

    @abstractmethod
    def split(self, sample: Examples, splitter: Splitter, placement: Placement, test_fold: int | None) -> None:
        """Settle the roles and the folds, as the rest needs. `test_fold` is the first that will be tested."""

    @abstractmethod
    def predict(self, trainer: Trainer, split: Split, tuning: Sequence[Split]) -> Predictions:
        """Fit on all the rows of a split's training folds, and score those of its test fold."""

    @abstractmethod
    def fit(self, trainer: Trainer) -> Fit:
        """The exact fit on every row."""

    @abstractmethod
    def class_totals(self, without: Split | None = None) -> Floats:
        """The weight of each class, in all the rows or without a split's test fold."""

    @abstractmethod
    def columns(self) -> list[ColumnRole]: ...

    @abstractmethod
    def extreme_values(self) -> list[str]:
        """Warnings of values that would drown their columns in a linear model."""

    @abstractmethod
    def notes(self) -> list[str]: ...


class MemoryDataset(Dataset):
    is_streamed = False

    def __init__(self, table: Table, choices: Choices) -> None:
        self.sample = as_cases(examples_of(table, choices))
        self.name = table.source
        self.n_rows = len(self.sample.y)
        self.rows_left_out = self.sample.rows_left_out
        self._idle_rules = idle_rule_notes(table.column(self.sample.target), choices.label_map)
        self._has_test_file = choices.test is not None

    def split(self, sample: Examples, splitter: Splitter, placement: Placement, test_fold: int | None) -> None:
        self.sample = sample
        self._placement = placement

    def predict(self, trainer: Trainer, split: Split, tuning: Sequence[Split]) -> Predictions:
        rows = trainer.plan.rows(split.test)
        _, units, times = self._placement.take(rows)
        probabilities = trainer.held_out(split, tuning)
        return Predictions(self.sample.y[rows], probabilities, self.sample.weights_of(rows), units, times)

    def fit(self, trainer: Trainer) -> Fit:
        return trainer.fit(trainer.plan.tuning)

    def class_totals(self, without: Split | None = None) -> Floats:
        if without is None:
            return self.sample.class_totals(np.arange(self.n_rows))
        return self.sample.class_totals(np.flatnonzero(self._placement.folds != without.test))

    def columns(self) -> list[ColumnRole]:
        return self.sample.columns

    def extreme_values(self) -> list[str]:
        return list(extreme_values(self.sample))

    def notes(self) -> list[str]:
        # A rule that changes nothing here may be meant for the test file.
        return [*self.sample.table.notes, *([] if self._has_test_file else self._idle_rules)]


def examples_of(table: Table, choices: Choices) -> Examples:
    return read_examples(table, choices.target, choices.roles, choices.positive, choices.label_map, choices.weight)
