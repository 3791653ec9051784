"""What the charts draw from: labelled probabilities, and the steps of a pipeline."""

from typing import Any

from logitkit.errors import InputError
from logitkit.evaluation import evaluate
from logitkit.evaluation.models import ScoresRows, TableModel, final_estimator, held_evaluation
from logitkit.evaluation.outcomes import Outcomes
from logitkit.evaluation.reading import read_probabilities


def outcomes_of(y: Any, probabilities: Any, options: dict[str, Any]) -> Outcomes:
    """From an evaluation, a model that knows its labels (with any new rows), or labels and their probabilities."""
    evaluation = held_evaluation(y)
    if evaluation is not None and probabilities is None and not options:
        return evaluation.outcomes
    if isinstance(y, ScoresRows | TableModel):
        return evaluate(y, probabilities, **options).outcomes
    if evaluation is not None:
        raise InputError("An evaluation holds its own probabilities and settings: pass it alone.")
    if probabilities is None or hasattr(y, "predict_proba"):
        raise InputError("Pass the result of evaluate(model, X, y), or the true labels and their probabilities.")
    return read_probabilities(y, probabilities, **options)


def ranked_outcomes_of(y: Any, probabilities: Any, options: dict[str, Any]) -> Outcomes:
    """The same, for a curve, which needs rows of two classes."""
    outcomes = outcomes_of(y, probabilities, options)
    if not outcomes.ranked_classes:
        raise InputError(f"A curve needs rows of two classes, but all are {outcomes.classes[outcomes.actual[0]]!r}.")
    return outcomes


def unit_of(model: Any) -> str:
    """What a coefficient is for each one of: a standard deviation, straight after a `StandardScaler`."""
    steps = transformers(model)
    return "standard deviation" if steps and getattr(steps[-1], "with_std", False) else "unit"


def transformers(model: Any) -> list[Any]:
    """The steps that rows pass through on their way to the classifier, in any pipelines and searches."""
    model = getattr(model, "best_estimator_", model)
    if not hasattr(model, "steps"):
        return []
    *steps, last = (step for _, step in model.steps if step not in (None, "passthrough"))
    return [*steps, *transformers(last)]


def feature_names(model: Any) -> list[str]:
    """The names of the columns that reach the classifier: x0, x1, ... where they have none."""
    classifier = final_estimator(model)
    names = None
    for step in transformers(model):
        try:
            names = step.get_feature_names_out(names)
        except AttributeError:
            names = None
    names = getattr(classifier, "feature_names_in_", names)
    return [f"x{place}" for place in range(classifier.n_features_in_)] if names is None else list(map(str, names))
