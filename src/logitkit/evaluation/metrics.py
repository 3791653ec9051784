"""The figures of an evaluation, each with an interval in closed form.

Every figure is a smooth function of the rows' weights, so its variance is about ``sum((weight * derivative)**2)``:
what a bootstrap of the rows would find, in one pass. The rows are the units that were sampled, so multiplying every
weight by a constant changes nothing.
"""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from logitkit.arrays import Array, Floats
from logitkit.evaluation.outcomes import Outcomes
from logitkit.evaluation.sweep import Counts, Sweep, ratio

CALIBRATION_BINS = 10


class Estimate(NamedTuple):
    """A figure and the ends of its interval."""

    value: float
    low: float
    high: float


class Calibration(NamedTuple):
    """For each bin of rows: the mean probability, how often it came true, that share's interval, and the weight."""

    predicted: Floats
    observed: Floats
    low: Floats
    high: Floats
    weight: Floats

    @property
    def error(self) -> float:
        """The expected calibration error: how far the two lie apart for the average row."""
        return float(np.average(np.abs(self.predicted - self.observed), weights=self.weight))


def headline_figures(outcomes: Outcomes, level: float, costs: tuple[float, float] | None) -> dict[str, Estimate]:
    """The figures that have intervals. The two areas are absent when the rows are all of one class."""
    z = _normal_quantile(level)
    actual, weights = outcomes.actual, outcomes.weights
    correct = actual == outcomes.predicted
    of_actual = outcomes.probabilities[np.arange(actual.size), actual]
    if outcomes.positive is None:
        squares = np.einsum("ij,ij->i", outcomes.probabilities, outcomes.probabilities)
        squared_errors = (1 - of_actual) ** 2 + (squares - of_actual**2)
    else:
        squared_errors = (outcomes.probabilities[:, outcomes.positive] - (actual == outcomes.positive)) ** 2

    figures = {
        "accuracy": _share(float(np.average(correct, weights=weights)), _effective_rows(weights), z),
        # A probability that underflowed to 0 would make the mean infinite; scikit-learn has the same floor.
        "log_loss": _mean_loss(-np.log(np.maximum(of_actual, np.finfo(np.float64).eps)), weights, z),
        "brier": _mean_loss(squared_errors, weights, z),
    }
    if outcomes.ranked_classes:
        figures |= _areas(outcomes, z, roc_auc=Sweep.roc_auc, pr_auc=Sweep.pr_auc)
    if costs:
        figures["cost"] = _mean_loss(np.where(actual == outcomes.positive, *costs) * ~correct, weights, z)
        if correct.all():
            figures["cost"] = Estimate(0.0, 0.0, max(costs) * (1 - figures["accuracy"].low))
    return figures


def counts_by_class(outcomes: Outcomes) -> Counts:
    """Each class against the rest."""
    confusion = outcomes.confusion
    tp = np.diag(confusion)
    fp, fn = confusion.sum(axis=0) - tp, confusion.sum(axis=1) - tp
    return Counts(tp, fp, fn, confusion.sum() - tp - fp - fn)


def calibration(outcomes: Outcomes, level: float = 0.95, bins: int = CALIBRATION_BINS) -> Calibration:
    """Bin the rows by probability, into equal weights, so that rare events are resolved as well as common ones.

    With three or more classes the probability is that of the likeliest class.
    """
    weights = outcomes.weights
    if outcomes.positive is None:
        came_true = outcomes.probabilities.argmax(axis=1) == outcomes.actual
        sweep = Sweep.of(came_true, outcomes.probabilities.max(axis=1), weights)
    else:
        sweep = outcomes.positive_sweep
    flagged = sweep.counts.tp + sweep.counts.fp
    middle_rank = 1 - (flagged[1:] + flagged[:-1]) / (2 * flagged[-1])
    bin_of_row = np.minimum((middle_rank * bins).astype(np.intp), bins - 1)[sweep.group_of_row]

    filled = np.bincount(bin_of_row) > 0
    shares = weights / weights.max()
    total, squares, events, expected = (
        np.bincount(bin_of_row, shares * values)[filled].astype(np.float64)
        for values in (1, shares, sweep.is_positive, sweep.scores[sweep.group_of_row])
    )
    z = _normal_quantile(level)
    observed = np.array([_share(*pair, z) for pair in zip(events / total, ratio(total**2, squares), strict=True)])
    return Calibration(expected / total, observed[:, 0], observed[:, 1], observed[:, 2], total * weights.max())


def _normal_quantile(level: float) -> float:
    return NormalDist().inv_cdf((1 + level) / 2)


def _effective_rows(weights: Floats) -> float:
    """Kish's count: how many equally weighted rows would be as informative."""
    return float(1 / np.sum((weights / weights.sum()) ** 2))


def _share(share: float, rows: float, z: float) -> Estimate:
    """Wilson's interval, which stays within 0 and 1 and keeps a width at either end."""
    share = min(max(share, 0.0), 1.0)
    pull = z * z / rows
    centre = (share + pull / 2) / (1 + pull)
    half_width = math.sqrt(pull * share * (1 - share) + pull * pull / 4) / (1 + pull)
    return Estimate(share, min(max(centre - half_width, 0.0), share), max(min(centre + half_width, 1.0), share))


def _mean_loss(losses: Array, weights: Floats, z: float) -> Estimate:
    """A normal interval for the logarithm of the mean, because a few bad rows skew a loss upwards."""
    shares = weights / weights.sum()
    mean = float(np.sum(shares * losses)) + 0.0
    factor = math.exp(z * math.sqrt(np.sum((shares * (losses / mean - 1)) ** 2))) if mean > 0 else 1.0
    return Estimate(mean, mean / factor, mean * factor)


def _areas(outcomes: Outcomes, z: float, **measures: Callable[[Sweep], tuple[float, Floats]]) -> dict[str, Estimate]:
    """The mean area over the classes, with Wilson's interval for a share of the same variance."""
    columns, weights = outcomes.ranked_classes, outcomes.weights
    areas = np.zeros(len(measures))
    derivatives = np.zeros((len(measures), weights.size))
    for column in columns:
        sweep = outcomes.ranking(column)
        for index, measure in enumerate(measures.values()):
            area, derivative = measure(sweep)
            areas[index] += area
            derivatives[index] += derivative

    figures = {}
    for name, area, derivative in zip(measures, (areas / len(columns)).tolist(), derivatives, strict=True):
        variance = float(np.sum((weights * derivative / len(columns)) ** 2))
        if variance > 1e-24 and 0 < area < 1:
            rows = area * (1 - area) / variance
        else:
            # A perfect ranking, or one big tie, shows no spread. The smallest class then bounds the variance.
            rows = min(_effective_rows(weights[outcomes.actual == c]) for c in np.flatnonzero(outcomes.class_weights))
        figures[name] = _share(area, rows, z)
    return figures
