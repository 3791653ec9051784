"""Folds of the user's rows. Each is the whole matrix, wherever it lives, with no weight on the rows left out."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from logitkit.arrays import Array, Bools, Floats, Ints
from logitkit.data.rows import Rows
from logitkit.data.targets import Targets
from logitkit.inputs.training_set import TrainingSet, weigh_classes
from logitkit.objective.losses import loss_for
from logitkit.tuning.held_out import scores_of
from logitkit.tuning.splits import RowSplit


class FoldKey(NamedTuple):
    task: int  # with "ovr", the class that is fitted against the rest
    split: int


@dataclass(frozen=True)
class FoldData:
    """One model's share of a split."""

    training: TrainingSet  # has only the classes that its rows hold
    test: Ints  # the held-out rows that count, as the split lists them
    test_targets: Targets  # theirs, with the classes of `training.source` and without class weights
    test_rows: Rows  # the same rows

    @property
    def held_out_classes(self) -> Bools:
        """Which of the source's classes are on both sides."""
        return np.asarray(self.training.has_weight & (self.test_rows.class_weights > 0))

    def comparable_rows(self) -> Rows:
        """The held-out rows, less any of a class that the fold never saw: their loss is always infinite."""
        seen = self.training.has_weight
        if seen.all():
            return self.test_rows
        return self.test_rows.with_class_weights(seen.astype(np.float64)).of_classes(seen)

    def observations(self) -> tuple[Ints, Ints, Floats]:
        """Places in `test`, with a class and a weight for each. A row with soft labels stands once for each class."""
        targets = self.test_targets
        places, labels = loss_for(self.test_rows).observations(targets)
        shares = targets.shares[places, labels] if targets.has_soft_labels else np.ones(len(places))
        return places, labels, targets.take(places).weighted(shares)

    def scores(self, theta: Floats) -> Floats:
        """(rows of `test`, outputs)"""
        in_row_order = scores_of(self.test_rows.of_classes(self.training.has_weight), theta)
        return np.asarray(in_row_order[np.unique(self.test, return_inverse=True)[1]])


class Folds:
    """`targets` are those of every row of the source."""

    def __init__(self, data: TrainingSet, targets: Targets, splits: list[RowSplit], class_weight: Any) -> None:
        self.data = data
        self.splits = splits
        self._class_weight = class_weight
        self._scored_rows = data.source.rows
        self._scored_targets = targets
        if not data.has_weight.all():  # a class of weight zero is left out of the scores too
            multipliers = data.has_weight.astype(np.float64)
            self._scored_rows = data.source.rows.with_class_weights(multipliers)
            self._scored_targets = targets.with_class_weights(multipliers)

    def keys(self, task: int) -> list[FoldKey]:
        return [FoldKey(task, split) for split in range(len(self.splits))]

    def build(self, key: FoldKey) -> FoldData | None:
        """None if it has fewer than two classes to learn from, or no row to score."""
        train, test = self.splits[key.split]
        test = test.astype(np.intp)
        if self._scored_targets.weights.size:
            test = test[self._scored_targets.weights[test] > 0]
        if not len(test):
            return None
        source = self.data.source
        rows = source.rows.fold(self._counts(train))
        if not rows.class_weights.any():
            return None
        rows = weigh_classes(rows, source.classes, self._class_weight)
        test_rows = self._scored_rows.fold(self._counts(test))
        test_targets = self._scored_targets.take(test)
        if self.data.one_vs_rest:
            label = int(np.flatnonzero(self.data.has_weight)[key.task])
            source = source._replace(classes=np.arange(2))
            rows = rows.one_against_rest(label)
            test_rows = test_rows.one_against_rest(label)
            test_targets = test_targets.one_against_rest(label)
        training = TrainingSet.of(source, rows, class_weight=None, one_vs_rest=False)
        return FoldData(training, test, test_targets, test_rows) if len(training.classes) > 1 else None

    def _counts(self, listed: Ints) -> Array:
        """A row counts as often as the split lists it."""
        return np.bincount(listed.astype(np.intp), minlength=self.data.rows.shape.rows)
