"""The kinds of model that can be evaluated, and their predictions in one form."""

from dataclasses import replace
from numbers import Real
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from logitkit.errors import InputError
from logitkit.evaluation.outcomes import Outcomes, ScoredRows
from logitkit.evaluation.summary import Evaluation
from logitkit.inputs.location import fetched

_THRESHOLD_NAMES = ("threshold", "threshold_", "best_threshold_")
_FLOAT32_ROUNDING = 1e-7


@runtime_checkable
class ScoresRows(Protocol):
    """A model that keeps the rows that it was fitted on, as the result of `infer` does."""

    def scored_rows(self, data: Any = None, *, with_labels: bool = True) -> ScoredRows:
        """The predictions for `data`, or else for its own rows."""


@runtime_checkable
class TableModel(Protocol):
    """A model that finds its columns and labels in a table or a file, as the result of `train` does."""

    @property
    def classes(self) -> list[Any]: ...

    @property
    def threshold(self) -> float | None: ...

    def predict_proba(self, source: Any, /) -> Any: ...

    def evaluate(self, source: Any, /, **options: Any) -> Any: ...


def held_evaluation(result: Any) -> Evaluation | None:
    """The evaluation that this is, or that an assessment or a freshly trained model holds."""
    holder = getattr(result, "assessment", result)
    evaluation = getattr(holder, "evaluation", holder)
    return evaluation if isinstance(evaluation, Evaluation) else None


def score_rows(model: Any, X: Any, y: ArrayLike | None, offset: ArrayLike | None, **table_options: Any) -> ScoredRows:
    """A model's predictions for `X` beside the labels. A model that reads a table's own labels gets `table_options`."""
    knows_its_labels = isinstance(model, ScoresRows | TableModel) or held_evaluation(model) is not None
    if not knows_its_labels:
        return _classifier_rows(model, X, y, offset)
    if offset is not None:
        raise InputError("offset is for an estimator. A model from train or infer reads all that it needs from X.")
    if X is None and y is not None:
        raise InputError("Pass the rows X that the labels y belong to.")

    if isinstance(model, ScoresRows):
        scored = model.scored_rows(X, with_labels=y is None)
        return scored if y is None else replace(scored, y=scored.aligned("y", y))
    if X is None:
        if (evaluation := held_evaluation(model)) is None:
            raise InputError("A model that was loaded holds no rows: pass a table or a file of labelled rows too.")
        return evaluation.outcomes.as_scored_rows()
    if not isinstance(model, TableModel):
        raise InputError("An evaluation holds its own rows: pass it alone.")
    if y is None:
        outcomes: Outcomes = model.evaluate(X, **table_options).evaluation.outcomes
        return outcomes.as_scored_rows()
    return ScoredRows(model.classes, model.predict_proba(X), y, threshold=model.threshold)


def final_estimator(model: Any) -> Any:
    """The classifier at the end of any pipelines and searches."""
    if hasattr(model, "best_estimator_"):
        return final_estimator(model.best_estimator_)
    return final_estimator(model.steps[-1][1]) if hasattr(model, "steps") else model


def _classifier_rows(model: Any, X: Any, y: ArrayLike | None, offset: ArrayLike | None) -> ScoredRows:
    if not hasattr(model, "predict_proba"):
        raise InputError(f"model must be a fitted classifier with predict_proba, and {type(model).__name__} has none.")
    if X is None or y is None:
        raise InputError(
            f"To evaluate a {type(model).__name__}, pass the rows and their labels: evaluate(model, X, y)."
        )
    offsets = {} if offset is None else {"offset": offset}
    probabilities = np.asarray(fetched(model.predict_proba(X, **offsets)))
    predicted = np.asarray(fetched(model.predict(X, **offsets)))
    threshold = _own_threshold(model, probabilities, predicted) if len(model.classes_) == 2 else None
    return ScoredRows(model.classes_, probabilities, y, predicted=predicted, threshold=threshold)


def _own_threshold(model: Any, probabilities: Any, predicted: Any) -> float | None:
    """The threshold that the model states, or else 0.5, provided that it explains the model's decisions."""
    classifier = final_estimator(model)
    stated = (getattr(classifier, name, None) for name in _THRESHOLD_NAMES)
    threshold = next((float(value) for value in stated if isinstance(value, Real)), 0.5)
    chances = probabilities[:, -1].astype(np.float64)
    disagrees = (chances >= threshold) != (predicted == model.classes_[1])
    is_contradicted = np.any(disagrees & (np.abs(chances - threshold) > _FLOAT32_ROUNDING))
    return None if is_contradicted or not 0 <= threshold <= 1 else threshold
