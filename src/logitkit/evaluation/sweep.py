"""The confusion counts at every threshold, from one sort."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from logitkit.arrays import Array, Bools, Floats, Ints


def ratio(top: Floats | float, bottom: Floats | float) -> Floats:
    """Divide, giving NaN where there is nothing to take a share of."""
    quotient = np.full(np.broadcast(top, bottom).shape, np.nan)
    np.divide(top, bottom, out=quotient, where=np.asarray(bottom) > 0)
    return quotient


@dataclass(frozen=True, eq=False)
class Counts:
    """Weighted true and false positives and negatives, one entry for each threshold or class."""

    tp: Floats
    fp: Floats
    fn: Floats
    tn: Floats

    @property
    def total(self) -> Floats:
        return self.tp + self.fp + self.fn + self.tn

    @property
    def accuracy(self) -> Floats:
        return ratio(self.tp + self.tn, self.total)

    @property
    def precision(self) -> Floats:
        return ratio(self.tp, self.tp + self.fp)

    @property
    def recall(self) -> Floats:
        return ratio(self.tp, self.tp + self.fn)

    @property
    def specificity(self) -> Floats:
        return ratio(self.tn, self.tn + self.fp)

    @property
    def balanced_accuracy(self) -> Floats:
        return (self.recall + self.specificity) / 2

    @property
    def youden(self) -> Floats:
        return self.recall + self.specificity - 1

    def fbeta(self, beta: float) -> Floats:
        precision_share = 1 / (1 + beta * beta)
        return ratio(self.tp, self.tp + (1 - precision_share) * self.fn + precision_share * self.fp)

    def cost(self, miss: float, false_alarm: float) -> Floats:
        return ratio(miss * self.fn + false_alarm * self.fp, self.total)


@dataclass(frozen=True, eq=False)
class Sweep:
    """Rows grouped by equal score, highest first. No threshold can part a group, so ties are exact.

    Entry ``k`` of ``counts`` is for flagging the first ``k`` groups, so it has one entry more than ``scores``.
    """

    scores: Floats
    group_of_row: Ints
    is_positive: Bools
    counts: Counts

    @classmethod
    def of(cls, is_positive: Bools, scores: Floats, weights: Floats) -> Self:
        negated, group = np.unique(-scores, return_inverse=True)
        tp = np.cumsum(np.bincount(group + 1, weights * is_positive, negated.size + 1), dtype=np.float64)
        fp = np.cumsum(np.bincount(group + 1, weights * ~is_positive, negated.size + 1), dtype=np.float64)
        return cls(-negated, group, is_positive, Counts(tp, fp, tp[-1] - tp, fp[-1] - fp))

    @property
    def score_of_row(self) -> Floats:
        return self.scores[self.group_of_row]

    @property
    def has_both_classes(self) -> bool:
        return bool(self.counts.tp[-1] > 0 and self.counts.fp[-1] > 0)

    def at(self, thresholds: Array) -> Counts:
        """The counts when a score of at least the threshold is flagged."""
        flagged = np.searchsorted(-self.scores, -thresholds, side="right")
        counts = self.counts
        return Counts(counts.tp[flagged], counts.fp[flagged], counts.fn[flagged], counts.tn[flagged])

    def roc_auc(self) -> tuple[float, Floats]:
        """The area under the ROC curve, and its derivative by each row's weight (DeLong's placements, centred)."""
        tp = self.counts.tp
        fp = self.counts.fp
        negatives_below = 1 - (fp[1:] + fp[:-1]) / (2 * fp[-1])
        positives_above = (tp[1:] + tp[:-1]) / (2 * tp[-1])
        area = float(np.sum(np.diff(tp) * negatives_below) / tp[-1])
        return area, self._by_row((negatives_below - area) / tp[-1], (positives_above - area) / fp[-1])

    def pr_auc(self) -> tuple[float, Floats]:
        """Average precision, and its derivative by each row's weight.

        The area is ``sum_k gain_k * precision_k``, where ``gain_k`` is the recall that group ``k`` adds. A row moves
        the precision of its own group and of every later one; a positive row also moves its group's gain.
        """
        tp = self.counts.tp[1:]
        fp = self.counts.fp[1:]
        gain = np.diff(self.counts.tp) / tp[-1]
        precision = tp / (tp + fp)
        area = float(np.sum(gain * precision))
        raised = _sums_from(gain * (1 - precision) / (tp + fp))
        lowered = _sums_from(gain * precision / (tp + fp))
        return area, self._by_row((precision - area) / tp[-1] + raised, -lowered)

    def _by_row(self, if_positive: Floats, if_negative: Floats) -> Floats:
        return np.concatenate([if_negative, if_positive])[self.group_of_row + len(self.scores) * self.is_positive]


def _sums_from(values: Floats) -> Floats:
    """Each entry plus all the later ones."""
    return np.cumsum(values[::-1])[::-1]
