"""`evaluate` and `evaluate_probabilities`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import narwhals as nw
from numpy.typing import ArrayLike

from logitkit.errors import InputError
from logitkit.evaluation.models import ScoresRows, TableModel, held_evaluation, score_rows
from logitkit.evaluation.outcomes import ScoredRows
from logitkit.evaluation.reading import read_outcomes
from logitkit.evaluation.segments import read_segments
from logitkit.evaluation.summary import Evaluation, summarise
from logitkit.evaluation.thresholds import read_costs


def evaluate(
    model: Any,
    X: Any = None,
    y: ArrayLike | None = None,
    *,
    train: "tuple[Any, ArrayLike] | Evaluation | None" = None,
    sample_weight: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    groups: ArrayLike | str | None = None,
    periods: ArrayLike | str | None = None,
    by: ArrayLike | str | None = None,
    pos_label: Any = None,
    threshold: float | None = None,
    miss_cost: float | None = None,
    false_alarm_cost: float | None = None,
    label_map: Mapping[Any, Any] | None = None,
    level: float = 0.95,
) -> Evaluation:
    """Measure a fitted model on labelled rows.

    Parameters
    ----------
    model : classifier, or the result of `train`, `load` or `infer`
        A classifier is anything with ``classes_``, ``predict`` and ``predict_proba``: a pipeline or a grid search too.
    X, y
        The rows and their true labels. The result of `train`, `load` or `infer` finds the labels in ``X`` if ``y`` is
        left out. With neither, `train`'s gives its held-out rows, and `infer`'s the rows that it was fitted on.
    train : (X, y) or Evaluation, optional
        The training rows, to show beside these and to set the baselines. If they have weights or offsets, pass their
        own evaluation.
    sample_weight, offset : array-like of shape (n_rows,), optional
        The rows' weights, and their offsets for an estimator that was fitted with them.
    groups, periods : array-like of shape (n_rows,) or str, optional
        Each row's group, such as its patient, or its time; or that column's name. The intervals allow for them.
    by : array-like of shape (n_rows,) or str, optional
        Each row's segment or date, or that column's name. The result's ``segments`` has the figures for each.
    pos_label : label, optional
        The positive one of two classes. The default is the model's second class.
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
    costs = read_costs(miss_cost, false_alarm_cost)
    if isinstance(train, tuple | list) and len(train) == 2:
        shared: dict[str, Any] = {"pos_label": pos_label, "threshold": threshold, "label_map": label_map}
        train = evaluate(model, *train, miss_cost=miss_cost, false_alarm_cost=false_alarm_cost, level=level, **shared)
    elif not (train is None or isinstance(train, Evaluation)):
        raise InputError("train must be the pair (X_train, y_train), or the evaluation of those rows.")

    table_options: dict[str, Any] = {}
    if isinstance(model, TableModel) and X is not None and y is None:
        table_options["label_map"] = label_map
        label_map = None
        if isinstance(by, str):
            table_options["by"] = by
            by = None
    scored = score_rows(model, X, y, offset, **table_options)
    if costs is None and pos_label is None and (held := held_evaluation(model)) is not None:
        costs = held.costs

    given = {"weights": sample_weight, "groups": groups, "periods": periods, "segments": by}
    scored = _with_columns(scored, X, {name: values for name, values in given.items() if values is not None})
    if threshold is not None:
        scored = replace(scored, threshold=threshold, predicted=None)
    elif scored.threshold is not None and pos_label is not None and pos_label != scored.positive_label:
        scored = replace(scored, threshold=1 - scored.threshold)
    if pos_label is not None:
        scored = replace(scored, pos_label=pos_label)

    outcomes = read_outcomes(scored, label_map)
    if train is not None:
        if (train.outcomes.classes, train.outcomes.positive) != (outcomes.classes, outcomes.positive):
            raise InputError("train must be an evaluation with the same classes and the same pos_label.")
        counts = train.outcomes.class_weights
        outcomes = replace(outcomes, training_shares=counts / counts.sum())
    is_of_fitted_rows = X is None and isinstance(model, ScoresRows)
    return replace(summarise(outcomes, level, costs), train=train, is_of_fitted_rows=is_of_fitted_rows)


def evaluate_probabilities(
    y: ArrayLike,
    probabilities: ArrayLike,
    *,
    classes: ArrayLike | None = None,
    threshold: float | None = None,
    predicted: ArrayLike | None = None,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    periods: ArrayLike | None = None,
    by: ArrayLike | None = None,
    baseline: ArrayLike | None = None,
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
    baseline : array-like of shape (n_classes,), optional
        The classes' shares or counts among the training rows, which the baselines are made from. The default is
        their shares in ``y``.
    pos_label, sample_weight, groups, periods, by, miss_cost, false_alarm_cost, label_map, level
        As in :func:`evaluate`.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> evaluate_probabilities([0, 0, 1, 1], [0.1, 0.6, 0.7, 0.9], threshold=0.7).accuracy
    1.0
    """
    scored = ScoredRows(
        classes,
        probabilities,
        y,
        weights=sample_weight,
        groups=groups,
        periods=periods,
        segments=None if by is None else read_segments(by),
        predicted=predicted,
        threshold=threshold,
        pos_label=pos_label,
        baseline=baseline,
    )
    return summarise(read_outcomes(scored, label_map), level, read_costs(miss_cost, false_alarm_cost))


def _with_columns(scored: ScoredRows, X: Any, given: dict[str, Any]) -> ScoredRows:
    """Add what the caller says of each row. Text names a column of `X`."""
    columns: dict[str, Any] = {}
    for field, values in given.items():
        option = {"weights": "sample_weight", "segments": "by"}.get(field, field)
        if isinstance(values, str):
            frame = nw.from_native(X, eager_only=True, pass_through=True)
            if not isinstance(frame, nw.DataFrame) or values not in frame.columns:
                raise InputError(f"{option} names the column {values!r}, and X is not a DataFrame that has it.")
            values = frame[values].to_pandas()
        columns[field] = scored.aligned(option, read_segments(values) if field == "segments" else values)
    if "weights" in columns and scored.weights is not None:
        raise InputError("These rows already have weights of their own, so leave sample_weight out.")
    return replace(scored, **columns)
