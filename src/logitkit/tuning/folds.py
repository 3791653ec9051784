"""Folds as weights: each one is the whole matrix, with no weight on the rows that it does not train on."""

import warnings
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv
from sklearn.utils import _safe_indexing

from logitkit.arrays import Array, Floats, Ints
from logitkit.data.rows import Block, MemoryRows
from logitkit.data.targets import Targets
from logitkit.errors import InputError
from logitkit.inputs import parameters
from logitkit.inputs.features import read_features
from logitkit.inputs.targets import class_multipliers
from logitkit.inputs.training_set import TrainingSet, without_empty_classes


class Split(NamedTuple):
    train: Ints
    test: Ints


@dataclass(frozen=True)
class Fold:
    """One model's share of a split. `training` has only the classes that its rows hold."""

    training: TrainingSet
    test: Ints  # the held-out rows that count
    weights: Floats  # their sample weights, without class weights
    labels: Ints  # their places among `training.classes`, or -1
    is_complete: bool  # whether every class is on both sides
    open_columns: list[int]  # the categorical columns whose levels are just those that the rows hold

    def for_new_rows(self, theta: Floats) -> Floats:
        """A level that only held-out rows have gets the average effect, as it would from a fit on the others alone."""
        if not self.open_columns:
            return theta
        layout, theta = self.training.layout, theta.copy()
        ends = np.cumsum(layout.widths)
        for place in self.open_columns:
            shares = layout.shares[place]
            effects = theta[:, ends[place] - len(shares) : ends[place]]
            effects[:, shares == 0] = (effects @ shares)[:, None]
        return theta


def read_splits(cv: Any, X: Any, y: Array, metadata: dict[str, Any]) -> list[Split]:
    """Drawn once, since a shuffling splitter with no seed gives other folds each time."""
    if cv is None or isinstance(cv, Integral):
        count = _fold_count(parameters.whole_number("cv", 5 if cv is None else cv, 2), y)
        cv = StratifiedKFold(count) if metadata.get("groups") is None else StratifiedGroupKFold(count)
    rows = np.arange(len(y), dtype=np.min_scalar_type(len(y)))
    try:
        pairs = check_cv(cv).split(X, y, **metadata)
        splits = [Split(*(rows[np.asarray(part)] if len(part) else rows[:0] for part in pair)) for pair in pairs]
    except (IndexError, TypeError, ValueError) as error:
        raise InputError(f"cv could not split the {len(y)} rows into training and test rows: {error}") from error
    if not splits:
        raise InputError("cv gave no splits. A generator is used up by one fit: pass the splitter, or a list.")
    return splits


def _fold_count(asked: int, y: Array) -> int:
    largest = int(np.unique(y, return_counts=True)[1].max())
    if largest < 2:
        raise InputError("Every class has one row, so none can be held out. Use LogisticRegression, or add rows.")
    if largest < asked:
        warnings.warn(f"No class has cv={asked} rows, so there are {largest} folds.", stacklevel=4)
    return min(asked, largest)


class Folds:
    """Builds each fold when it is wanted, so that only one holds memory at a time."""

    def __init__(self, data: TrainingSet, X: Any, splits: list[Split], weights: Floats, class_weight: Any) -> None:
        self.data, self.splits, self._class_weight = data, splits, class_weight
        self.n_tasks = len(data.classes) if data.one_vs_rest else 1
        self._weights = weights if weights.size else np.ones(data.features.n_rows)
        if (fitted := data.rows.whole.targets.weights).size:
            self._weights = self._weights * (fitted > 0)  # a class of weight zero is left out of the scores too
        self._open_columns: list[int] = []
        if data.layout.levels:
            of_one_row = read_features(_safe_indexing(X, [0]), data.layout).layout.levels
            self._open_columns = [place for place, levels in data.layout.levels.items() if levels != of_one_row[place]]

    def build(self, index: int, task: int) -> Fold | None:
        """None if it has fewer than two classes to learn from, or no row to score."""
        data, (train, test) = self.data, self.splits[index]
        matrix, targets = data.rows.whole
        classes = data.classes
        targets = targets._replace(weights=self._training_weights(train))
        if data.one_vs_rest:
            targets, classes = Block(matrix, targets).one_against_rest(task).targets, np.arange(2)
        totals = targets.class_totals(len(classes))
        present, test = totals > 0, test[self._weights[test] > 0].astype(np.intp)
        if np.count_nonzero(present) < 2 or not len(test):
            return None
        held_out = targets.labels[test]
        is_complete = bool(present.all() and np.bincount(held_out, minlength=len(classes)).all())
        if not present.all():
            targets = without_empty_classes(targets, present, "multinomial")
        training = replace(
            data,
            layout=data.features.learned_layout(targets.weights),
            classes=classes[present],
            rows=MemoryRows(Block(matrix, targets), int(present.sum()), data.rows.threads, totals[present]),
            one_vs_rest=False,
        )
        labels = np.where(present[held_out], targets.labels[test], -1)
        return Fold(training, test, self._weights[test], labels, is_complete, self._open_columns)

    def _training_weights(self, train: Ints) -> Floats:
        """A row counts as often as the split lists it."""
        labels, classes = self.data.rows.whole.targets.labels, self.data.classes
        weights: Floats = np.bincount(train.astype(np.intp), minlength=len(labels)) * self._weights
        if self._class_weight is None:
            return weights
        if isinstance(self._class_weight, str):
            totals = Targets(labels, weights).class_totals(len(classes))
            return weights * class_multipliers(self._class_weight, classes, totals)[labels]
        multipliers: Floats = np.array([self._class_weight.get(label, 1.0) for label in classes.tolist()])[labels]
        return weights * multipliers
