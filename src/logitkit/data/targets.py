"""What goes with each row of a matrix: its label, weight and offset."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from logitkit.arrays import Bools, Floats, Ints

NO_LABELS: Ints = np.empty(0, np.int32)
NO_WEIGHTS: Floats = np.empty(0)
NO_OFFSET: Floats = np.empty((0, 1))
NO_SHARES: Floats = np.empty((0, 2))


class Targets(NamedTuple):
    """A part that was not given is an empty array, so that a kernel has one signature with it and without it."""

    labels: Ints  # int32, from 0. With soft labels, each row's likeliest class.
    weights: Floats = NO_WEIGHTS
    offset: Floats = NO_OFFSET  # (rows, 1) or (rows, outputs)
    shares: Floats = NO_SHARES  # soft labels: (rows, classes), where each row sums to one

    @classmethod
    def of_shares(cls, shares: Floats, weights: Floats = NO_WEIGHTS, offset: Floats = NO_OFFSET) -> "Targets":
        return cls(shares.argmax(axis=1).astype(np.int32), weights, offset, np.ascontiguousarray(shares))

    @classmethod
    def joined(cls, runs: Sequence["Targets"]) -> "Targets":
        # A run with no rows cannot show how wide its offset or its shares would be.
        filled = [run for run in runs if len(run.labels)] or runs[:1]
        return cls._make(np.concatenate(parts) for parts in zip(*filled, strict=True))

    @property
    def has_soft_labels(self) -> bool:
        return self.shares.size > 0

    def take(self, rows: slice | Ints) -> "Targets":
        return Targets(self.labels[rows], *(part[rows] if part.size else part for part in self[1:]))

    def weighted(self, values: Floats) -> Floats:
        return values * self.weights if self.weights.size else values

    def class_totals(self, n_classes: int) -> Floats:
        """The total weight of each class."""
        if self.has_soft_labels:
            return np.asarray(self.weighted(self.shares.T).sum(axis=1))
        if n_classes == 2 and not self.weights.size:
            events = np.count_nonzero(self.labels)
            return np.array([len(self.labels) - events, events], np.float64)
        return np.bincount(self.labels, self.weights if self.weights.size else None, n_classes).astype(np.float64)

    def one_against_rest(self, label: int) -> "Targets":
        """The same rows with two classes: the others, and this one."""
        offset = self.offset if self.offset.shape[1] == 1 else self.offset[:, label : label + 1].copy()
        if self.has_soft_labels:
            own = self.shares[:, label]
            return Targets.of_shares(np.column_stack([1 - own, own]), self.weights, offset)
        return Targets((self.labels == label).astype(np.int32), self.weights, offset)

    def repeated(self, counts: Ints) -> "Targets":
        """As if each row stood here `counts` times."""
        return self._replace(weights=self.weighted(counts.astype(np.float64)))

    def with_class_weights(self, multipliers: Floats) -> "Targets":
        """A row with soft labels counts as a row of each class, weighted by its share."""
        if self.has_soft_labels:
            scaled = self.shares * multipliers
            totals = scaled.sum(axis=1, keepdims=True)
            shares = np.divide(scaled, totals, out=self.shares.copy(), where=totals > 0)
            return Targets.of_shares(shares, self.weighted(totals[:, 0]), self.offset)
        return self._replace(weights=self.weighted(multipliers[self.labels]))

    def of_classes(self, kept: Bools, is_softmax: bool) -> "Targets":
        """Numbered among the `kept` classes. The rows of any other must have no weight: their labels mean nothing."""
        offset = self.offset
        if offset.shape[1] > 1:
            offset = np.ascontiguousarray(offset[:, kept])
            if is_softmax and offset.shape[1] == 2:  # two classes have one score, the log-odds of the second
                offset = offset[:, 1:] - offset[:, :1]
        if self.has_soft_labels:
            return Targets.of_shares(self.shares[:, kept], self.weights, offset)
        places = np.maximum(np.cumsum(kept) - 1, 0).astype(np.int32)
        return Targets(places[self.labels], self.weights, offset)
