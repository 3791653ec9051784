"""How a model did on rows that it had not seen, with what the reader should be told beside the figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import special

from logitkit.arrays import Floats, Ints
from logitkit.evaluation import Evaluation, evaluate_probabilities
from logitkit.tables.columns.schema import Cost
from logitkit.tables.reading import shown
from logitkit.tables.saving.model_file import ModelFile


@dataclass(frozen=True, repr=False)
class Assessment:
    """The result of `train` or of `Model.evaluate`.

    Attributes
    ----------
    model : ModelFile
    evaluation : Evaluation
        The figures, with intervals. `metrics` is short for ``evaluation.metrics``.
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

    @property
    def metrics(self) -> dict[str, float]:
        return self.evaluation.metrics

    def to_dict(self) -> dict[str, Any]:
        """What ``--json`` prints, as plain Python values."""
        figures = self.evaluation.to_dict()
        return {
            "rows": self.rows,
            "rows_left_out": self.rows_left_out,
            "rows_evaluated": figures.pop("rows"),
            "method": self.method,
            "target": self.model.target,
            **figures,
            "cost": self.cost.model_dump() if self.cost else None,
            "columns": {column.name: column.role for column in self.model.columns},
            "warnings": self.warnings,
            "notes": self.notes,
        }

    def __repr__(self) -> str:
        return "\n".join(
            [f"From {self.method}.", repr(self.evaluation), *(f"Warning: {text}" for text in self.warnings)]
        )


def measure(model: ModelFile, y: Ints, probabilities: Floats, predicted: Ints, cost: Cost | None) -> Evaluation:
    """Evaluate decisions already made. `y` and `predicted` are positions among the model's classes."""
    classes = np.array(model.classes, dtype=object)
    return evaluate_probabilities(
        classes[y],
        probabilities,
        classes=classes,
        predicted=classes[predicted],
        threshold=model.threshold,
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
    """Say so if the model does no better than a rule that ignores the data."""
    metrics, counts = evaluation.metrics, evaluation.outcomes.class_weights
    commonest = shown(evaluation.classes[int(counts.argmax())])
    if np.count_nonzero(counts) < 2:
        return [f"Every row that was scored is of the class {commonest}, so the figures say little, and AUC nothing."]
    if not has_signal(evaluation):
        low, high = evaluation.intervals["roc_auc"]
        return [
            f"The model is no better than the baseline: its AUC of {metrics['roc_auc']:.2f} ({low:.2f} to {high:.2f}) "
            "is not clearly above the 0.5 of guessing. Do not base decisions on it."
        ]
    warnings = []
    if "cost" in metrics:
        if metrics["cost"] >= metrics["baseline_cost"]:
            warnings.append("At these costs the model is no better than the baseline of flagging every row, or none.")
    elif metrics["accuracy"] <= metrics["baseline_accuracy"] and evaluation.threshold in (None, 0.5):
        advice = " If a miss costs more than a false alarm, say so with --cost." * (evaluation.threshold is not None)
        warnings.append(
            f"The model's accuracy is no better than the baseline of always answering {commonest}, though it does "
            f"rank rows better than chance.{advice}"
        )
    if metrics["log_loss"] >= entropy(counts):
        warnings.append("The probabilities are no better than the baseline of giving every row the classes' shares.")
    return warnings


def left_out_warnings(count: int, target: str, source: str) -> list[str]:
    """Count the rows that had no label."""
    rows = "1 row of {} has no {} and was" if count == 1 else f"{count:,} rows of {{}} have no {{}} and were"
    return [rows.format(source, shown(target)) + " left out."] if count else []
