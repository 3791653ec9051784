"""How well fits do on a fold's held-out rows: by the built-in log-loss, or by any scikit-learn scorer."""

import inspect
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy.special import log_softmax
from sklearn import metrics
from sklearn.metrics import get_scorer, make_scorer
from sklearn.utils import _safe_indexing

from logitkit.arrays import Array, Floats
from logitkit.errors import InputError
from logitkit.estimators.logistic import LogisticRegression
from logitkit.inputs.training_set import uncentred
from logitkit.objective.problem import finite
from logitkit.tuning.folds import Fold

_CELLS_AT_ONCE = 1 << 18
_WORST_LOSS = -math.log(np.finfo(np.float64).eps)  # scikit-learn's log_loss clips probabilities here
_NEED_POSITIVE = ("average_precision", "f1", "jaccard", "precision", "recall")


class Candidate(NamedTuple):
    alpha: float
    l1_ratio: float
    theta: Floats


Judge = Callable[[Sequence[Candidate]], Sequence[float]]
Scoring = Callable[[Fold], Judge]


def held_out_scores(fold: Fold, thetas: Floats) -> Iterator[tuple[slice, Floats]]:
    """(fits, outputs, rows), for one short run of the held-out rows at a time."""
    matrix, targets = fold.training.rows.whole
    lines = thetas.reshape(-1, thetas.shape[-1])
    step = max(int(_CELLS_AT_ONCE / (matrix.shape.dense_width + matrix.shape.sparse_width + len(lines))), 32)
    for first in range(0, len(fold.test), step):
        rows = fold.test[first : first + step]
        scores = finite(matrix.take_rows(rows).scores(lines)).reshape(*thetas.shape[:2], -1)
        yield slice(first, first + step), scores + targets.offset[rows].T if targets.offset.size else scores


def negative_log_loss(fold: Fold) -> Judge:
    """Rows of a class that the fold never saw are left out: their loss is infinite at every strength."""
    weights = fold.weights * (fold.labels >= 0)

    def judge(candidates: Sequence[Candidate]) -> Sequence[float]:
        totals = np.zeros(len(candidates))
        for span, scores in held_out_scores(fold, np.stack([candidate.theta for candidate in candidates])):
            labels = fold.labels[span]
            if scores.shape[1] == 1:
                against = scores[:, 0] * (1 - 2 * labels)
                losses = np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against)))
            else:
                losses = -log_softmax(scores, axis=1)[:, labels, np.arange(len(labels))]
            totals -= np.minimum(losses, _WORST_LOSS) @ weights[span]
        return list(totals / (weights.sum() or math.nan))

    return judge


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


class _FoldModel(LogisticRegression):
    """Scorers know nothing of offsets, so this model brings those of the rows that it is scored on."""

    _held_out_offset: Floats | None = None

    def _from_scores(self, X: Any, offset: Any, finish: Callable[[Floats], Array]) -> Array:
        return super()._from_scores(X, self._held_out_offset if offset is None else offset, finish)


@dataclass(frozen=True)
class WithScorer:
    """Calls the scorer as a plain loop would: with a fitted model, and the user's own rows and labels."""

    scorer: Any
    X: Any
    y: Any
    metadata: dict[str, Any]
    options: dict[str, Any]  # of the models
    one_vs_rest: bool

    def __call__(self, fold: Fold) -> Judge:
        X = _safe_indexing(self.X, fold.test)
        y = fold.labels if self.one_vs_rest else _safe_indexing(self.y, fold.test)
        metadata = {
            name: _safe_indexing(value, fold.test) if np.shape(value)[:1] == (len(self.y),) else value
            for name, value in self.metadata.items()
        }
        rows = fold.training.rows
        offset = rows.whole.targets.offset[fold.test] if rows.has_offset else None

        def score(candidate: Candidate) -> float:
            C = 1 / candidate.alpha if candidate.alpha else math.inf
            model = _FoldModel(C=C, l1_ratio=candidate.l1_ratio, **self.options)
            model._store(fold.training, *uncentred(candidate.theta, rows.centre))
            model._held_out_offset = offset
            try:
                value = self.scorer(model, X, y, **metadata)
            except ValueError:
                if fold.is_complete:
                    raise
                return math.nan  # many metrics are undefined without every class
            if not isinstance(np.asarray(value)[()], Real):
                raise InputError(f"scoring must return one number, not {value!r}.")
            return float(value)

        return lambda candidates: [score(candidate) for candidate in candidates]
