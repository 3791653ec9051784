"""From what `LogisticRegressionCV.fit` is given to the folds, and the way to score them."""

import math
from functools import partial
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.utils.metadata_routing import process_routing

from logitkit.arrays import Floats
from logitkit.errors import InputError
from logitkit.estimators.logistic import LogisticRegression
from logitkit.estimators.prediction import Finish
from logitkit.inputs.indices import check_row_order
from logitkit.inputs.location import fetched, is_dask, is_on_device
from logitkit.inputs.options import FitOptions
from logitkit.inputs.training_set import TrainingSet, uncentred
from logitkit.inputs.warning import warn_caller
from logitkit.tuning.folds import Folds
from logitkit.tuning.scorers import RemoteRows, Scoring, read_scorer, takes_weights
from logitkit.tuning.search import Candidate
from logitkit.tuning.splits import read_splits


class _FoldModel(LogisticRegression):
    """What a scorer is given. Scorers know nothing of offsets, so it brings those of the rows that it is scored on."""

    _held_out_offset: Floats | None = None

    def _from_scores(self, X: Any, offset: Any, finish: Finish) -> Any:
        if isinstance(X, RemoteRows):
            return finish(X.scores())
        return super()._from_scores(X, self._held_out_offset if offset is None else offset, finish)


def plan_folds(
    tuner: Any, options: FitOptions, data: TrainingSet, X: Any, y: Any, groups: Any, params: dict[str, Any]
) -> tuple[Folds, Scoring | None]:
    """The scoring is None for the built-in log-loss. `tuner` is the estimator, whose metadata requests count."""
    source = data.source
    if not source.keeps_order:
        raise InputError(
            "The rows of X cannot be dealt into folds: after a merge, shuffle or sort, Dask gives them in a new order "
            "each time. Call .persist() on that DataFrame before you take X and y from it."
        )
    scorer = read_scorer(tuner.scoring, data.classes.tolist())
    targets = source.rows.all_targets()
    user_rows = _rows_in_memory(data, X)
    check_row_order(user_rows, {"groups": groups, **params})
    for_splitter, for_scorer = _route(tuner, scorer, targets.weights, groups, params)
    rows_to_split = np.empty((len(targets.labels), 0)) if user_rows is None else user_rows
    splits = read_splits(tuner.cv, rows_to_split, source.classes, targets.labels, for_splitter)
    folds = Folds(data, targets, splits, options.class_weight)
    if tuner.scoring == "neg_log_loss":
        return folds, None
    is_series = hasattr(y, "iloc") and y.ndim == 1
    is_soft_table = options.soft_labels and (hasattr(y, "iloc") or isinstance(y, np.ndarray))
    user_labels = y if (is_series or is_soft_table) and not (is_dask(y) or data.one_vs_rest) else None
    is_named = isinstance(tuner.scoring, str | None)
    threshold = 0.5 if isinstance(tuner.threshold, str) else tuner.threshold
    return folds, Scoring(
        scorer, is_named, user_rows, user_labels, for_scorer, partial(_fold_model, options, threshold)
    )


def states_requests(helper: Any) -> bool:
    """Whether a splitter or a scorer takes part in scikit-learn's metadata routing."""
    return hasattr(helper, "get_metadata_routing")


def _rows_in_memory(data: TrainingSet, X: Any) -> Any:
    """X in a form whose rows can be taken, or None if it is on Dask or on a device."""
    features = data.source.features
    if features is None or is_on_device(X):
        return None
    return features.numbers if features.layout.names is None else X


def _on_host(name: str, values: Any) -> Any:
    if is_dask(values):
        from logitkit.inputs.dask_blocks import computed_column

        return computed_column(name, values)
    return fetched(values)


def _route(
    tuner: Any, scorer: Any, weights: Floats, groups: Any, params: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The keywords of the splitter and of the scorer. One that can state no request gets what it accepts."""
    params = {name: _on_host(name, values) for name, values in params.items()}
    for_splitter = {} if groups is None else {"groups": _on_host("groups", groups)}
    for_scorer = {"sample_weight": weights} if weights.size else {}
    if get_config()["enable_metadata_routing"]:
        routed = process_routing(tuner, "fit", **for_splitter, **for_scorer, **params)
        if states_requests(tuner.cv):
            for_splitter = dict(routed["splitter"]["split"])
        if states_requests(tuner.scoring):
            return for_splitter, dict(routed["scorer"]["score"])
    elif params:
        raise InputError(
            f"fit does not take {', '.join(params)}. To pass metadata to the splitter or the scorer, first call "
            "sklearn.set_config(enable_metadata_routing=True)."
        )
    if for_scorer and not takes_weights(scorer):
        warn_caller("scoring takes no sample_weight, so the held-out rows count equally.")
        return for_splitter, {}
    return for_splitter, for_scorer


def _fold_model(
    options: FitOptions, threshold: float, training: TrainingSet, candidate: Candidate, offset: Floats | None
) -> _FoldModel:
    C = 1 / candidate.alpha if candidate.alpha else math.inf
    model = _FoldModel(C=C, l1_ratio=candidate.l1_ratio, threshold=threshold, **options._asdict())
    model._store(training.as_if_complete(), *uncentred(candidate.theta, training.rows.centre))
    model._held_out_offset = offset
    return model
