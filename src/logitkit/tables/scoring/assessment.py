"""How a model did on rows that it had not seen, with what the reader should be told beside the figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from logitkit.arrays import Floats, Ints
from logitkit.evaluation import Evaluation, evaluate_probabilities
from logitkit.evaluation.baseline import Baseline
from logitkit.evaluation.metrics import log_loss_saved
from logitkit.evaluation.uncertainty import Estimate
from logitkit.tables.columns.schema import Cost
from logitkit.tables.reading import shown
from logitkit.tables.saving.model_file import ModelFile

if TYPE_CHECKING:
    import pandas as pd

_FEW_CLUSTERS = 10


@dataclass(frozen=True, repr=False)
class Assessment:
    """The result of `train` or of `Model.evaluate`.

    Attributes
    ----------
    model : ModelFile
    evaluation : Evaluation
        The figures, with intervals. `metrics`, `gains` and `segments` are short for its attributes.
    source : str
        The name of the file.
    rows, rows_left_out : int
        Its rows with a label, and without.
    method : str
        Which rows the figures come from.
    cost : Cost or None
        The costs that the figures use.
    warnings, notes : list of str
        What may be wrong, and what was decided or assumed on the way.
    inputs : list of Path
        The files that it came from, which no output may replace.
    split_reason : str
        A sentence on how the rows were split for testing, and why. Empty for a file of test rows.
    straight_lines : Evaluation or None
        For an additive model, how a linear one did on the same test rows.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from logitkit import train
    >>> assessment = train(load_wine(as_frame=True).frame, "target").assessment
    >>> assessment.method, assessment.metrics["accuracy"] > 0.95
    ('nested 5-fold cross-validation', True)
    """

    model: ModelFile
    evaluation: Evaluation
    source: str
    rows: int
    rows_left_out: int
    method: str
    cost: Cost | None
    warnings: list[str]
    notes: list[str]
    inputs: list[Path]
    split_reason: str = ""
    straight_lines: Evaluation | None = None

    @property
    def metrics(self) -> dict[str, float]:
        return self.evaluation.metrics

    @property
    def gains(self) -> "pd.DataFrame":
        return self.evaluation.gains

    @property
    def segments(self) -> "pd.DataFrame | None":
        return self.evaluation.segments

    @property
    def log_loss_saved_by_curves(self) -> Estimate | None:
        """How much lower the log-loss is than with straight lines, with its interval."""
        if self.straight_lines is None:
            return None
        return log_loss_saved(self.evaluation.outcomes, self.straight_lines.outcomes, self.evaluation.level)

    def to_dict(self) -> dict[str, Any]:
        """What ``--json`` prints, as plain Python values."""
        figures = self.evaluation.to_dict()
        return {
            "rows": self.rows,
            "rows_left_out": self.rows_left_out,
            "rows_evaluated": figures.pop("rows"),
            "method": self.method,
            "split_reason": self.split_reason,
            "target": self.model.target,
            **figures,
            "straight_lines": self._straight_lines_figures(),
            "cost": self.cost.model_dump() if self.cost else None,
            "columns": {column.name: column.role for column in self.model.columns},
            "warnings": self.warnings,
            "notes": self.notes,
        }

    def _straight_lines_figures(self) -> dict[str, Any] | None:
        saved = self.log_loss_saved_by_curves
        if self.straight_lines is None or saved is None:
            return None
        metrics = self.straight_lines.to_dict()["metrics"]
        return {"log_loss": metrics["log_loss"], "roc_auc": metrics["roc_auc"], "log_loss_saved": saved._asdict()}

    def __repr__(self) -> str:
        heading = f"From {self.method}. {self.split_reason}".rstrip()
        return "\n".join([heading, repr(self.evaluation), *(f"Warning: {text}" for text in self.warnings)])


def measure(
    model: ModelFile,
    y: Ints,
    probabilities: Floats,
    predicted: Ints,
    cost: Cost | None,
    *,
    weights: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    periods: ArrayLike | None = None,
    baseline: ArrayLike | None = None,
    by: "pd.Series | None" = None,
) -> Evaluation:
    """Evaluate decisions already made. `y` and `predicted` are positions among the model's classes.

    `baseline` has the classes' shares or counts among the training rows, and `by` is named for its column.
    """
    classes = np.array(model.classes, dtype=object)
    return evaluate_probabilities(
        classes[y],
        probabilities,
        classes=classes,
        predicted=classes[predicted],
        threshold=model.threshold,
        sample_weight=weights,
        groups=groups,
        periods=periods,
        baseline=baseline,
        by=by,
        miss_cost=cost.miss if cost else None,
        false_alarm_cost=cost.false_alarm if cost else None,
    )


def entropy(counts: Sequence[float] | Floats | Ints) -> float:
    """The log-loss of answering the classes' shares for every row."""
    return float(special.entr(np.divide(counts, np.sum(counts))).sum())


def has_signal(evaluation: Evaluation) -> bool:
    """Whether the model ranks rows better than chance, beyond doubt."""
    return evaluation.intervals.get("roc_auc", (0.0, 1.0))[0] > 0.5


def baseline_warnings(evaluation: Evaluation) -> list[str]:
    """Say so if the model does no better than a rule that ignores the data, or if the classes' rates have shifted."""
    counts = evaluation.outcomes.class_weights
    if np.count_nonzero(counts) < 2:
        only = shown(evaluation.classes[int(counts.argmax())])
        return [f"Every row that was scored is of the class {only}, so the figures say little, and AUC nothing."]
    warnings = _shortfalls(evaluation) if has_signal(evaluation) else [_no_signal_warning(evaluation)]
    if shift := evaluation.rate_shift:
        warnings.append(shift + _drift_of_probabilities(evaluation))
    return warnings


def left_out_warnings(count: int, target: str, source: str) -> list[str]:
    """Count the rows that had no label."""
    if count == 1:
        return [f"1 row of {source} has no {shown(target)} and was left out."]
    return [f"{count:,} rows of {source} have no {shown(target)} and were left out."] if count else []


def _no_signal_warning(evaluation: Evaluation) -> str:
    low, high = evaluation.intervals["roc_auc"]
    few = [part for part in evaluation.outcomes.clusters if part.widens_intervals and part.count < _FEW_CLUSTERS]
    evidence = f", on the evidence of only {few[0].count} {few[0].kind}" if few else ""
    return (
        f"The model is no better than the baseline{evidence}: its AUC of {evaluation.roc_auc:.2f} ({low:.2f} to "
        f"{high:.2f}) is not clearly above the 0.5 of guessing. Do not base decisions on it."
    )


def _shortfalls(evaluation: Evaluation) -> list[str]:
    """Where a model that ranks well still fails. With two classes, a low accuracy only reflects the threshold."""
    warnings = []
    if evaluation.costs and evaluation.cost >= evaluation.baseline_cost:
        warnings.append("At these costs the model is no better than the baseline of flagging every row, or none.")
    if evaluation.positive is None and evaluation.accuracy <= evaluation.baseline_accuracy:
        commonest = shown(evaluation.classes[Baseline.of(evaluation.outcomes).commonest])
        warnings.append(
            f"The model's accuracy is no better than the baseline of always answering {commonest}, though it does "
            "rank rows better than chance."
        )
    if evaluation.log_loss >= evaluation.baseline_log_loss:
        warnings.append("The probabilities are no better than the baseline of giving every row the classes' shares.")
    return warnings


def _drift_of_probabilities(evaluation: Evaluation) -> str:
    """Whether the columns explain a shift in the rate: if they do, the probabilities follow it."""
    if evaluation.positive is None:
        return ""
    low, high = evaluation.intervals["calibration_intercept"]
    if low > 0 or high < 0:
        return f" The model's probabilities run too {'low' if low > 0 else 'high'} on them."
    return ""
