"""Judging a fold's fits by any scikit-learn scorer."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.metrics import get_scorer, make_scorer
from sklearn.utils import _safe_indexing

from logitkit.arrays import Array, Floats, Ints
from logitkit.errors import InputError
from logitkit.inputs.training_set import TrainingSet
from logitkit.tuning.folds import FoldData
from logitkit.tuning.search import Candidate, Judge

_NEED_POSITIVE = ("average_precision", "f1", "jaccard", "precision", "recall")


def read_scorer(scoring: Any, classes: list[Any]) -> Any:
    """scikit-learn's named scorers take 1 as the positive label. Where there is none, it is the second class."""
    if isinstance(scoring, str) and scoring in _NEED_POSITIVE and len(classes) == 2 and 1 not in classes:
        method = "decision_function" if scoring == "average_precision" else "predict"
        return make_scorer(getattr(metrics, f"{scoring}_score"), response_method=method, pos_label=classes[1])
    try:
        return get_scorer("accuracy" if scoring is None else scoring)
    except ValueError:
        raise InputError(
            f"scoring must be one scorer, or a name from sklearn.metrics.get_scorer_names() such as 'neg_log_loss' "
            f"or 'roc_auc', not {scoring!r}."
        ) from None


def only_ranks(scorer: Any) -> bool:
    """Whether the score is blind to the size of the coefficients, and so to what a penalty does to probabilities."""
    return getattr(scorer, "_score_func", None) in (metrics.roc_auc_score, metrics.average_precision_score)


def takes_weights(scorer: Any) -> bool:
    """A scorer from `make_scorer` takes any keyword, so it is the metric inside that decides."""
    accepted = inspect.signature(getattr(scorer, "_score_func", scorer)).parameters
    return "sample_weight" in accepted or any(each.kind is each.VAR_KEYWORD for each in accepted.values())


@dataclass(frozen=True)
class RemoteRows:
    """Stands for held-out rows that stay on Dask or on a device. A scorer can only hand it to the model."""

    shape: tuple[int, int]
    scores: Callable[[], Floats]

    def __len__(self) -> int:
        return self.shape[0]


@dataclass(frozen=True)
class Scoring:
    """Calls the scorer as a plain loop would: with a fitted model, and the user's own rows and labels."""

    scorer: Any
    is_named: bool  # one of scikit-learn's, which all want class labels
    X: Any  # None where the rows are not in memory
    y: Any  # None for the fold's own labels
    metadata: dict[str, Any]
    make_model: Callable[[TrainingSet, Candidate, Floats | None], Any]  # the last is the held-out rows' offset

    def judge(self, fold: FoldData, is_complete: bool) -> Judge:
        """`is_complete` says whether every class is on both sides of the fold."""
        training, test = fold.training, fold.test
        metadata = {
            name: _safe_indexing(value, test) if np.shape(value)[:1] == (training.rows.shape.rows,) else value
            for name, value in self.metadata.items()
        }
        offset = fold.test_targets.of_classes(training.has_weight, is_softmax=True).offset
        places: slice | Ints = slice(None)
        if self.is_named and fold.test_targets.has_soft_labels:
            places, labels, metadata["sample_weight"] = fold.observations()
            X, y = None, training.source.classes[labels]
        else:
            X = None if self.X is None else _safe_indexing(self.X, test)
            y = _own_labels(fold) if self.y is None else _safe_indexing(self.y, test)

        def score(candidate: Candidate) -> float:
            model = self.make_model(training, candidate, offset if offset.size else None)
            remote = RemoteRows((len(y), training.layout.n_features), lambda: fold.scores(candidate.theta)[places])
            try:
                value = self.scorer(model, remote if X is None else X, y, **metadata)
            except ValueError:
                if is_complete:
                    raise
                return math.nan  # many metrics are undefined without every class
            if not isinstance(np.asarray(value)[()], Real):
                raise InputError(f"scoring must return one number, not {value!r}.")
            return float(value)

        return lambda candidates: [score(candidate) for candidate in candidates]


def _own_labels(fold: FoldData) -> Array:
    targets = fold.test_targets
    if not targets.has_soft_labels:
        return np.asarray(fold.training.source.classes[targets.labels])
    return targets.shares[:, 1] if targets.shares.shape[1] == 2 else targets.shares
