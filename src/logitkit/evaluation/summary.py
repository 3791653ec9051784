"""``evaluate`` and its result."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from logitkit.errors import InputError
from logitkit.evaluation import display
from logitkit.evaluation.metrics import Calibration, calibration, counts_by_class, headline_figures
from logitkit.evaluation.outcomes import Outcomes, read_outcomes
from logitkit.evaluation.thresholds import read_costs

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """How well a model did on some rows. Print it, show it in a notebook, or hand it to ``logitkit.plot``.

    Attributes
    ----------
    metrics : dict of str to float
        ``accuracy``, ``baseline_accuracy`` (always answering these rows' commonest class), ``balanced_accuracy``,
        ``log_loss``, ``brier``, ``roc_auc``, ``pr_auc`` (average precision) and ``calibration_error``. Given costs,
        also ``cost`` and ``baseline_cost`` (the cheaper of flagging every row and none). Each is an attribute too.
        The two areas are NaN when the rows are all of one class.
    intervals : dict of str to (float, float)
        For ``accuracy``, ``log_loss``, ``brier``, ``roc_auc``, ``pr_auc`` and ``cost``.
    level : float
        The intervals' confidence level.
    per_class, confusion, calibration : pandas.DataFrame
    rows, classes, positive, threshold
        The number of rows of positive weight, the labels, the positive one, and the probability that flags it.
        The last two are None for three or more classes.
    train : Evaluation or None
        The training rows, when they are shown side by side.

    Examples
    --------
    >>> result = evaluate_probabilities(["no", "no", "yes", "yes"], [0.1, 0.6, 0.7, 0.9])
    >>> result.accuracy, result.baseline_accuracy, result.positive
    (0.75, 0.5, 'yes')
    >>> result.to_dict()["confusion"]
    [[1, 1], [0, 2]]
    """

    metrics: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    level: float
    outcomes: Outcomes
    bins: Calibration
    train: "Evaluation | None" = None

    def __getattr__(self, name: str) -> float:
        metrics: dict[str, float] = vars(self).get("metrics", {})
        if name not in metrics:
            raise AttributeError(f"an Evaluation has no {name!r}; its metrics are {', '.join(metrics)}")
        return metrics[name]

    @property
    def rows(self) -> int:
        return self.outcomes.actual.size

    @property
    def classes(self) -> list[Any]:
        return list(self.outcomes.classes)

    @property
    def positive(self) -> Any:
        return None if self.outcomes.positive is None else self.outcomes.classes[self.outcomes.positive]

    @property
    def threshold(self) -> float | None:
        return self.outcomes.threshold

    @cached_property
    def per_class(self) -> "pd.DataFrame":
        """``precision``, ``recall``, ``f1`` and ``support`` by class. A share of nothing is NaN."""
        import pandas as pd

        counts = counts_by_class(self.outcomes)
        columns = {"precision": counts.precision, "recall": counts.recall, "f1": counts.fbeta(1)}
        return pd.DataFrame(columns | {"support": self.confusion.to_numpy().sum(axis=1)}, index=self.classes)

    @cached_property
    def confusion(self) -> "pd.DataFrame":
        """A row for each actual class and a column for each predicted one."""
        import pandas as pd

        cells = self.outcomes.confusion.astype(np.int64 if np.all(self.outcomes.weights == 1) else np.float64)
        return pd.DataFrame(cells, pd.Index(self.classes, name="actual"), pd.Index(self.classes, name="predicted"))

    @cached_property
    def calibration(self) -> "pd.DataFrame":
        """The ``predicted`` and ``observed`` (``low`` to ``high``) shares, in up to ten bins of equal ``weight``."""
        import pandas as pd

        return pd.DataFrame(self.bins._asdict())

    def to_dict(self) -> dict[str, Any]:
        """Everything as plain Python values, ready for JSON. An undefined figure is None."""
        result = {
            "rows": self.rows,
            "classes": self.classes,
            "positive": self.positive,
            "threshold": self.threshold,
            "metrics": _without_nan(self.metrics),
            "level": self.level,
            "intervals": {name: list(ends) for name, ends in self.intervals.items()},
            "per_class": {label: _without_nan(row) for label, row in self.per_class.to_dict("index").items()},
            "confusion": self.confusion.to_numpy().tolist(),
            "calibration": self.calibration.to_dict("records"),
        }
        return result if self.train is None else result | {"train": self.train.to_dict()}

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        """So that ``dict(evaluation)`` is ``to_dict()``."""
        return iter(self.to_dict().items())

    def __repr__(self) -> str:
        return display.as_text(self)

    def _repr_html_(self) -> str:
        return display.as_html(self)


def evaluate(
    model: Any,
    X: Any,
    y: ArrayLike,
    *,
    train: "tuple[Any, ArrayLike] | Evaluation | None" = None,
    sample_weight: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    pos_label: Any = None,
    threshold: float | None = None,
    miss_cost: float | None = None,
    false_alarm_cost: float | None = None,
    label_map: Mapping[Any, Any] | None = None,
    level: float = 0.95,
) -> Evaluation:
    """Measure a fitted classifier on labelled rows.

    Parameters
    ----------
    model : classifier
        Anything with ``classes_``, ``predict`` and ``predict_proba``: a pipeline or a grid search too.
    X, y
        The rows and their true labels.
    train : (X, y) or Evaluation, optional
        The training rows, to show beside these. If they have weights or offsets, pass their own evaluation.
    sample_weight, offset : array-like of shape (n_rows,), optional
        The rows' weights, and their offsets for a model that was fitted with them.
    pos_label : label, optional
        The positive one of two classes. The default is ``classes_[1]``.
    threshold : float, optional
        Flag the positive class from this probability up. By default the model's own ``predict`` decides.
    miss_cost, false_alarm_cost : float, optional
        The cost of a false negative and of a false positive. With one given, the other is 1.
    label_map : mapping, optional
        Turns other spellings in ``y`` into the model's classes. A label that is still unknown is an error.
    level : float, default=0.95
        The intervals' confidence level.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from logitkit import LogisticRegression, evaluate
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = LogisticRegression().fit(X[::2], y[::2])
    >>> result = evaluate(model, X[1::2], y[1::2], train=(X[::2], y[::2]))
    >>> result.baseline_accuracy < 0.9 < result.accuracy < result.train.accuracy
    True
    """
    if not hasattr(model, "predict_proba"):
        raise InputError(f"model must be a fitted classifier with predict_proba, and {type(model).__name__} has none.")
    if isinstance(train, tuple | list) and len(train) == 2:
        costs = {"miss_cost": miss_cost, "false_alarm_cost": false_alarm_cost}
        shared: dict[str, Any] = {"pos_label": pos_label, "threshold": threshold, "label_map": label_map, **costs}
        train = evaluate(model, *train, level=level, **shared)
    elif not (train is None or isinstance(train, Evaluation)):
        raise InputError("train must be the pair (X_train, y_train), or the evaluation of those rows.")

    offsets = {} if offset is None else {"offset": offset}
    outcomes = read_outcomes(
        y,
        model.predict_proba(X, **offsets),
        classes=model.classes_,
        pos_label=pos_label,
        sample_weight=sample_weight,
        threshold=threshold,
        predictions=model.predict(X, **offsets) if threshold is None else None,
        label_map=label_map,
    )
    if threshold is None and outcomes.positive is not None:
        outcomes = replace(outcomes, threshold=_own_threshold(model, outcomes))
    if train is not None and (train.outcomes.classes, train.outcomes.positive) != (outcomes.classes, outcomes.positive):
        raise InputError("train must be an evaluation with the same classes and the same pos_label.")
    return replace(_summarise(outcomes, level, read_costs(miss_cost, false_alarm_cost)), train=train)


def evaluate_probabilities(
    y: ArrayLike,
    probabilities: ArrayLike,
    *,
    classes: ArrayLike | None = None,
    threshold: float | None = None,
    predicted: ArrayLike | None = None,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
    miss_cost: float | None = None,
    false_alarm_cost: float | None = None,
    label_map: Mapping[Any, Any] | None = None,
    level: float = 0.95,
) -> Evaluation:
    """Measure probabilities that are already at hand, such as out-of-fold ones.

    Parameters
    ----------
    y : array-like of shape (n_rows,)
        The true labels.
    probabilities : array-like of shape (n_rows, n_classes) or (n_rows,)
        A column for each class, or the probability of the positive class alone.
    classes : array-like, optional
        The labels, in the order of the columns. The default is the sorted labels of ``y``.
    threshold : float, optional
        Flag the positive class from this probability up; 0.5 by default. Of three or more, the likeliest class wins.
    predicted : array-like of shape (n_rows,), optional
        The decisions as labels, when no one threshold made them all. ``threshold`` is then only shown.
    pos_label, sample_weight, miss_cost, false_alarm_cost, label_map, level
        As in :func:`evaluate`.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> evaluate_probabilities([0, 0, 1, 1], [0.1, 0.6, 0.7, 0.9], threshold=0.7).accuracy
    1.0
    """
    outcomes = read_outcomes(
        y,
        probabilities,
        classes=classes,
        pos_label=pos_label,
        sample_weight=sample_weight,
        threshold=threshold,
        predictions=predicted,
        label_map=label_map,
    )
    return _summarise(outcomes, level, read_costs(miss_cost, false_alarm_cost))


def final_estimator(model: Any) -> Any:
    """The classifier at the end of any pipelines and searches."""
    if hasattr(model, "best_estimator_"):
        return final_estimator(model.best_estimator_)
    return final_estimator(model.steps[-1][1]) if hasattr(model, "steps") else model


def _own_threshold(model: Any, outcomes: Outcomes) -> float | None:
    """The threshold that the model states, or else 0.5, provided that it explains the model's decisions."""
    classifier = final_estimator(model)
    stated = (getattr(classifier, name, None) for name in ("threshold", "threshold_", "best_threshold_"))
    threshold = next((float(value) for value in stated if isinstance(value, Real)), 0.5)
    chances = outcomes.probabilities[:, 1]
    disagrees = ((chances >= threshold) != outcomes.predicted) & (np.abs(chances - threshold) > 1e-7)
    if disagrees.any() or not 0 <= threshold <= 1:
        return None
    return threshold if outcomes.positive == 1 else 1 - threshold


def _summarise(outcomes: Outcomes, level: float, costs: tuple[float, float] | None) -> Evaluation:
    if not (isinstance(level, Real) and 0 < level < 1):
        raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
    if costs and outcomes.positive is None:
        raise InputError(f"miss_cost and false_alarm_cost need two classes, and there are {len(outcomes.classes)}.")
    figures = headline_figures(outcomes, level, costs)
    bins = calibration(outcomes, level)
    shares = outcomes.class_weights / outcomes.class_weights.sum()
    metrics = {name: figure.value for name, figure in figures.items()}
    metrics = {"accuracy": metrics["accuracy"], "baseline_accuracy": float(shares.max())} | metrics
    metrics |= {name: metrics.get(name, math.nan) for name in ("roc_auc", "pr_auc")}
    metrics |= {
        "balanced_accuracy": float(np.nanmean(counts_by_class(outcomes).recall)),
        "calibration_error": bins.error,
    }
    if costs:
        positives = float(shares[outcomes.positive])
        metrics["baseline_cost"] = min(costs[0] * positives, costs[1] * (1 - positives))
    intervals = {name: (figure.low, figure.high) for name, figure in figures.items()}
    return Evaluation(metrics, intervals, level, outcomes, bins)


def _without_nan(figures: Mapping[str, float]) -> dict[str, float | None]:
    return {name: None if math.isnan(value) else value for name, value in figures.items()}
