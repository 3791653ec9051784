"""What each threshold would do, and the best one for a purpose."""

import math
import re
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from logitkit.arrays import Floats
from logitkit.errors import InputError
from logitkit.evaluation.reading import read_numbers, read_probabilities
from logitkit.evaluation.sweep import Counts

if TYPE_CHECKING:
    import pandas as pd

_COUNTS = ("tp", "fp", "fn", "tn")
_PLAIN_METRICS = ("accuracy", "balanced_accuracy", "youden")
_F_METRIC = re.compile(r"f(\d+(?:\.\d+)?)")
_CHOICES = (
    "Choose 'accuracy', 'balanced_accuracy', 'youden', 'f1' (or 'f2', 'f0.5', ...), or call best_threshold with "
    "'cost' and the cost of each error, or with 'recall' and min_precision."
)
_MEANINGLESS = {
    "it ranks the rows over all thresholds at once, so no threshold changes it": (
        "roc_auc auc roc_auc_ovr roc_auc_ovo pr_auc average_precision"
    ),
    "it scores the probabilities and not the decisions, so no threshold changes it": (
        "log_loss neg_log_loss logloss brier brier_score neg_brier_score"
    ),
    "on its own it is always best when every row is flagged": "recall sensitivity",
    "on its own it is best when only the one surest row is flagged": "precision",
    "on its own it is always best when no row is flagged": "specificity",
}
# Merits that differ by less than this share are the same figure, summed in another order.
_ROUNDING = 1e-13
# Between nearer neighbours than this the midpoint could round onto the lower one, even more so against float32 values.
_NARROWEST_GAP = 1e-6


class Costs(NamedTuple):
    """What each kind of mistake costs."""

    miss: float
    false_alarm: float


def threshold_table(
    y: ArrayLike,
    probabilities: ArrayLike,
    thresholds: ArrayLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    classes: ArrayLike | None = None,
    miss_cost: float | None = None,
    false_alarm_cost: float | None = None,
) -> "pd.DataFrame":
    """Tabulate the confusion counts and metrics at each threshold.

    A row is flagged when its probability is at least the threshold, as in ``predict``.

    Parameters
    ----------
    y : array-like of shape (n_rows,)
        The true labels, of two classes.
    probabilities : array-like of shape (n_rows,) or (n_rows, 2)
        The probability of the positive class, or the result of ``predict_proba``.
    thresholds : float or array-like, optional
        Kept in the order given. The default is 0.05, 0.10, ..., 0.95.
    sample_weight : array-like of shape (n_rows,), optional
        The counts become sums of weights.
    pos_label : label, optional
        The positive class. The default is the second of ``classes``.
    classes : array-like of shape (2,), optional
        The labels, in the order of the columns. The default is the sorted labels of ``y``.
    miss_cost, false_alarm_cost : float, optional
        The cost of a false negative and of a false positive. With one given, the other is 1.

    Returns
    -------
    pandas.DataFrame
        A row for each threshold: ``threshold``, ``tp``, ``fp``, ``fn``, ``tn``, ``accuracy``, ``balanced_accuracy``,
        ``precision``, ``recall``, ``specificity``, ``f1``, ``youden`` and, given costs, the mean ``cost`` of a row.
        A share of nothing, such as the precision when no row is flagged, is NaN.

    Examples
    --------
    >>> from logitkit import threshold_table
    >>> table = threshold_table(["no", "no", "yes", "yes"], [0.1, 0.6, 0.4, 0.9], [0.4, 0.7])
    >>> table[["threshold", "tp", "fp", "fn", "tn", "accuracy"]]
       threshold  tp  fp  fn  tn  accuracy
    0        0.4   2   1   0   1      0.75
    1        0.7   1   0   1   2      0.75
    """
    import pandas as pd

    cuts = np.arange(1, 20) / 20 if thresholds is None else np.atleast_1d(read_numbers(thresholds, "thresholds"))
    if cuts.ndim != 1 or not np.all((cuts >= 0) & (cuts <= 1)):
        raise InputError(f"thresholds must be a list of probabilities from 0 to 1, not {cuts}.")
    costs = read_costs(miss_cost, false_alarm_cost)
    outcomes = read_probabilities(y, probabilities, classes=classes, pos_label=pos_label, sample_weight=sample_weight)
    table = pd.DataFrame({"threshold": cuts} | tabulate(outcomes.positive_sweep.at(cuts), costs))
    return table.astype(dict.fromkeys(_COUNTS, np.int64)) if sample_weight is None else table


def tabulate(counts: Counts, costs: Costs | None) -> dict[str, Floats]:
    """The counts and every metric that follows from them."""
    names = (*_COUNTS, "accuracy", "balanced_accuracy", "precision", "recall", "specificity")
    columns = {name: getattr(counts, name) for name in names} | {"f1": counts.fbeta(1), "youden": counts.youden}
    return columns | {"cost": counts.cost(*costs)} if costs else columns


def best_threshold(
    y: ArrayLike,
    probabilities: ArrayLike,
    metric: str = "accuracy",
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    classes: ArrayLike | None = None,
    beta: float | None = None,
    miss_cost: float | None = None,
    false_alarm_cost: float | None = None,
    min_precision: float | None = None,
) -> float:
    """Find the threshold that is best for a metric, by trying every way to cut the rows.

    Give it out-of-fold or validation probabilities, never those of the test rows: a threshold chosen on them
    flatters the test result.

    Parameters
    ----------
    y, probabilities, sample_weight, pos_label, classes
        As in :func:`threshold_table`.
    metric : str, default="accuracy"
        ``"accuracy"``, ``"balanced_accuracy"``, ``"youden"``; ``"f1"``, ``"f2"``, ``"f0.5"`` and so on, or ``"fbeta"``
        with ``beta``; ``"cost"`` with the costs; or ``"recall"`` with ``min_precision``.
    beta : float, optional
        How many times more recall matters than precision.
    miss_cost, false_alarm_cost : float, optional
        The cost of a false negative and of a false positive. With one given, the other is 1.
    min_precision : float, optional
        The least precision to accept.

    Returns
    -------
    float
        Midway between the lowest probability flagged and the highest one not flagged. Of equally good cuts it takes
        the one nearest 0.5 (for ``"cost"``, nearest the threshold that the costs imply; for ``"recall"``, the most
        precise).

    Examples
    --------
    >>> from logitkit import best_threshold
    >>> y, probabilities = [0, 1, 0, 0, 1, 1], [0.1, 0.3, 0.4, 0.5, 0.7, 0.9]
    >>> best_threshold(y, probabilities, "accuracy")
    0.6
    >>> best_threshold(y, probabilities, "cost", miss_cost=5, false_alarm_cost=1)
    0.2
    """
    check_threshold_metric(
        metric, beta=beta, miss_cost=miss_cost, false_alarm_cost=false_alarm_cost, min_precision=min_precision
    )
    outcomes = read_probabilities(y, probabilities, classes=classes, pos_label=pos_label, sample_weight=sample_weight)
    sweep = outcomes.positive_sweep
    if not sweep.has_both_classes:
        only = outcomes.classes[outcomes.actual[0]]
        raise InputError(f"Choosing a threshold needs rows of both classes, but every row that counts is {only!r}.")

    # Cut k flags the first k groups: any threshold in (below[k], above[k]] makes it.
    above = np.r_[1.0, sweep.scores]
    below = np.r_[sweep.scores, 0.0]
    cuts = np.where(above - below > _NARROWEST_GAP * above, (above + below) / 2, above)
    counts = sweep.counts
    preferred = 0.5
    if min_precision is not None:
        return float(cuts[_most_recall(counts, min_precision)])
    if costs := read_costs(miss_cost, false_alarm_cost):
        merit = -counts.cost(*costs)
        preferred = costs.false_alarm / (costs.false_alarm + costs.miss)
    elif metric in _PLAIN_METRICS:
        merit = getattr(counts, "accuracy" if metric == "accuracy" else "balanced_accuracy")  # J is twice it, less 1
    else:
        merit = counts.fbeta(beta or float(metric[1:]))
    if sweep.scores[0] == 1:
        merit[0] = -np.inf  # No threshold leaves a probability of 1 unflagged.
    best = cuts[merit >= merit.max() - _ROUNDING * abs(merit.max())]
    return float(best[np.abs(best - preferred).argmin()])


def check_threshold_metric(
    metric: str,
    *,
    beta: float | None = None,
    miss_cost: float | None = None,
    false_alarm_cost: float | None = None,
    min_precision: float | None = None,
) -> None:
    """Refuse, with the reason, what :func:`best_threshold` would refuse, before any long work is done.

    Parameters
    ----------
    metric, beta, miss_cost, false_alarm_cost, min_precision
        As in :func:`best_threshold`.

    Examples
    --------
    >>> check_threshold_metric("f2")
    >>> check_threshold_metric("roc_auc")
    Traceback (most recent call last):
    logitkit.errors.InputError: A threshold cannot be tuned for 'roc_auc': it ranks the rows over all thresholds ...
    """
    if not isinstance(metric, str):
        raise InputError(f"A threshold metric is given by name, not as a {type(metric).__name__}. {_CHOICES}")
    if not (metric == "recall" and min_precision is not None):
        for reason, names in _MEANINGLESS.items():
            if metric.lower().replace("-", "_") in names.split():
                raise InputError(f"A threshold cannot be tuned for {metric!r}: {reason}. {_CHOICES}")
    named_beta = _F_METRIC.fullmatch(metric)
    if metric not in (*_PLAIN_METRICS, "fbeta", "cost", "recall") and not (named_beta and float(named_beta[1]) > 0):
        raise InputError(f"Unknown threshold metric {metric!r}. {_CHOICES}")

    costs = read_costs(miss_cost, false_alarm_cost)
    settings = [
        ("fbeta", "beta", beta),
        ("cost", "miss_cost or false_alarm_cost", costs),
        ("recall", "min_precision", min_precision),
    ]
    for owner, name, value in settings:
        if metric == owner and value is None:
            raise InputError(f"The threshold metric {owner!r} needs {name}. {_CHOICES}")
        if metric != owner and value is not None:
            raise InputError(f"{name} has no effect on {metric!r}: leave it out, or pass metric={owner!r}.")
    if beta is not None and not (isinstance(beta, Real) and 0 < beta < math.inf):
        raise InputError(f"beta must be a positive number, not {beta!r}.")
    if min_precision is not None and not (isinstance(min_precision, Real) and 0 < min_precision <= 1):
        raise InputError(f"min_precision must be above 0 and at most 1, not {min_precision!r}.")


def read_costs(miss_cost: float | None, false_alarm_cost: float | None) -> Costs | None:
    """The cost of a miss and of a false alarm, or None when neither is given."""
    if miss_cost is None and false_alarm_cost is None:
        return None
    for name, cost in (("miss_cost", miss_cost), ("false_alarm_cost", false_alarm_cost)):
        if cost is not None and not (isinstance(cost, Real) and 0 < cost < math.inf):
            raise InputError(f"{name} must be a positive number, not {cost!r}.")
    return Costs(float(miss_cost or 1), float(false_alarm_cost or 1))


def _most_recall(counts: Counts, min_precision: float) -> int:
    precision: Floats = np.nan_to_num(counts.precision)
    allowed = precision >= min_precision * (1 - _ROUNDING)
    if not allowed.any():
        raise InputError(
            f"No threshold reaches min_precision={min_precision}: the highest precision is {precision.max():.4g}."
        )
    return int(np.where(allowed, counts.tp, -1).argmax())
