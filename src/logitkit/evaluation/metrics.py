"""The figures of an evaluation that have intervals."""

from collections.abc import Callable

import numpy as np

from logitkit.arrays import Floats
from logitkit.evaluation.calibration import calibration_figures
from logitkit.evaluation.outcomes import Outcomes
from logitkit.evaluation.sweep import Counts, Sweep
from logitkit.evaluation.thresholds import Costs
from logitkit.evaluation.uncertainty import Estimate, Uncertainty

_NO_MARGIN = 1e-12


def estimates(outcomes: Outcomes, level: float, costs: Costs | None) -> dict[str, Estimate]:
    """Each figure that the rows define. The areas, for one, are absent when the rows are all of one class."""
    uncertainty = outcomes.uncertainty(level)
    is_correct = outcomes.actual == outcomes.predicted
    figures = {
        "accuracy": uncertainty.share(is_correct),
        "log_loss": uncertainty.loss(outcomes.log_losses),
        "brier": uncertainty.loss(_squared_errors(outcomes)),
    }
    if outcomes.ranked_classes:
        figures |= _areas(outcomes, uncertainty, roc_auc=Sweep.roc_auc, pr_auc=Sweep.pr_auc)
    if outcomes.positive is None:
        return figures

    is_positive = outcomes.actual == outcomes.positive
    subsets = {"recall": is_positive, "specificity": ~is_positive, "precision": outcomes.predicted == outcomes.positive}
    figures |= {
        name: uncertainty.among(rows).share(is_correct.compress(rows)) for name, rows in subsets.items() if rows.any()
    }
    if outcomes.ranked_classes:
        figures["gini"] = Estimate(*(2 * area - 1 for area in figures["roc_auc"]))
        figures |= calibration_figures(outcomes, uncertainty)
    if costs and is_correct.all():
        figures["cost"] = Estimate(0.0, 0.0, max(costs) * (1 - figures["accuracy"].low))
    elif costs:
        figures["cost"] = uncertainty.loss(np.where(is_positive, costs.miss, costs.false_alarm) * ~is_correct)
    return figures


def log_loss_saved(outcomes: Outcomes, rival: Outcomes, level: float) -> Estimate:
    """How much lower the log-loss is than a rival model's on the same rows. Pairing the rows narrows the interval."""
    return outcomes.uncertainty(level).mean(rival.log_losses - outcomes.log_losses)


def counts_by_class(outcomes: Outcomes) -> Counts:
    """Each class against the rest."""
    confusion = outcomes.confusion
    tp = np.diag(confusion)
    fp = confusion.sum(axis=0) - tp
    fn = confusion.sum(axis=1) - tp
    return Counts(tp, fp, fn, confusion.sum() - tp - fp - fn)


def _squared_errors(outcomes: Outcomes) -> Floats:
    probabilities = outcomes.probabilities
    if outcomes.positive is not None:
        return np.asarray((probabilities[:, outcomes.positive] - (outcomes.actual == outcomes.positive)) ** 2)
    of_actual = outcomes.probability_of_actual
    of_others = np.einsum("ij,ij->i", probabilities, probabilities) - of_actual**2
    return np.asarray((1 - of_actual) ** 2 + of_others)


def _areas(
    outcomes: Outcomes, uncertainty: Uncertainty, **measures: Callable[[Sweep], tuple[float, Floats]]
) -> dict[str, Estimate]:
    """The mean area over the classes, with Wilson's interval for a share of the same variance."""
    columns = outcomes.ranked_classes
    areas = np.zeros(len(measures))
    derivatives = np.zeros((len(measures), outcomes.actual.size))
    for column in columns:
        sweep = outcomes.ranking(column)
        for index, measure in enumerate(measures.values()):
            area, derivative = measure(sweep)
            areas[index] += area
            derivatives[index] += derivative

    present = np.flatnonzero(outcomes.class_weights)
    smallest_class = min(uncertainty.among(outcomes.actual == label).effective_units for label in present)
    # One positive row, or one group of them, says nothing of how positives vary.
    hides_spread = present.size == 2 and smallest_class < 1 + _NO_MARGIN
    figures = {}
    for name, area, derivative in zip(measures, (areas / len(columns)).tolist(), derivatives, strict=True):
        margin = uncertainty.margin(outcomes.weights * derivative / len(columns), strata=outcomes.actual)
        # Nor does a perfect ranking or one big tie show any spread. The smallest class then bounds the variance.
        is_measurable = margin > _NO_MARGIN and 0 < area < 1 and not hides_spread
        rows = uncertainty.rows_for_margin(area, margin) if is_measurable else smallest_class
        figures[name] = uncertainty.wilson(area, rows)
    return figures
