"""An assessment in words and rounded figures, the same on the terminal and in the report."""

import math
from typing import NamedTuple

from logitkit.tables.columns.drivers import DriverEffect
from logitkit.tables.saving.model_file import ModelFile
from logitkit.tables.scoring.assessment import Assessment
from logitkit.text import number, percent, shorten

_QUALITY = {
    "cost": ("Cost per row", "The average cost of the mistakes. Lower is better."),
    "accuracy": ("Accuracy", "The share of rows given the right class."),
    "roc_auc": ("ROC AUC", "How well rows are ranked: 0.5 is guessing and 1 is perfect."),
    "pr_auc": ("PR AUC", "The share of flags that are right, averaged over thresholds."),
    "log_loss": ("Log-loss", "How far off the probabilities are. Lower is better."),
    "brier": ("Brier score", "The probabilities' mean squared error. Lower is better."),
}


class Option(NamedTuple):
    """A way to decide, and its result."""

    name: str
    figure: str


class Quality(NamedTuple):
    """A line of the table of figures."""

    name: str
    figure: str
    interval: str
    meaning: str


class EffectText(NamedTuple):
    """An effect as it is shown. Of three or more classes, `towards` is the one that it favours most."""

    change: str
    towards: str
    coefficient: str
    odds: str
    raises: bool


def decision(result: Assessment) -> str:
    """What using the model would have done on the held-out rows, in one sentence."""
    confusion, rows = result.evaluation.outcomes.confusion.astype(int), result.evaluation.rows
    if result.model.positive is None:
        return (
            f"Choosing the likeliest of {len(confusion)} classes is right for {confusion.trace():,} of {rows:,} rows."
        )
    (_, false_alarms), (missed, caught) = confusion.tolist()
    return (
        f"To find {positive_class(result.model)}, flagging {caught + false_alarms:,} of {rows:,} catches {caught:,} of "
        f"{caught + missed:,}, with {false_alarms:,} false alarm{'s' * (false_alarms != 1)}."
    )


def positive_class(model: ModelFile) -> str:
    return f"{shorten(model.target)} = {shorten(model.positive)}"


def rule(model: ModelFile) -> str:
    """Which class is positive, and when a row is flagged."""
    if model.threshold is None:
        names = ", ".join(shorten(label, 30) for label in model.classes[:12])
        return f"The classes of {shorten(model.target)} are {names}{' and more' * (len(model.classes) > 12)}."
    return (
        f"The positive class is {positive_class(model)} ({model.positive_reason}). "
        f"A row is flagged from a probability of {model.threshold:.3g} ({model.threshold_reason})."
    )


def against_baselines(result: Assessment) -> tuple[str, list[Option]]:
    """The model beside the rules that need no model: by cost if mistakes have prices, and else by accuracy."""
    evaluation, counts = result.evaluation, result.evaluation.outcomes.class_weights
    if result.cost:
        negatives, positives = counts / counts.sum()
        return "Cost per row", [
            Option("This model", number(evaluation.cost)),
            Option("Flagging every row", number(negatives * result.cost.false_alarm)),
            Option("Flagging none", number(positives * result.cost.miss)),
        ]
    commonest = shorten(evaluation.classes[int(counts.argmax())], 30)
    return "Accuracy", [
        Option("This model", percent(evaluation.accuracy)),
        Option(f"Baseline: always {commonest}", percent(evaluation.baseline_accuracy)),
    ]


def quality(result: Assessment) -> list[Quality]:
    """The figures with their intervals."""
    lines, evaluation = [], result.evaluation
    for key, (name, meaning) in _QUALITY.items():
        if key in evaluation.metrics:
            show = percent if key == "accuracy" else number
            interval = " to ".join(map(show, evaluation.intervals.get(key, ())))
            lines.append(Quality(name, show(evaluation.metrics[key]), interval, meaning))
        if key == "accuracy":
            baseline = percent(evaluation.baseline_accuracy)
            lines.append(Quality("Majority baseline", baseline, "", "The accuracy of always the commonest class."))
    return lines


def effect_text(effect: DriverEffect, model: ModelFile) -> EffectText:
    output = int(effect.log_odds.argmax())
    log_odds, towards = float(effect.log_odds[output]), model.classes[-len(effect.log_odds) :][output]
    return EffectText(
        shorten(effect.change, 80), shorten(towards, 30), f"{log_odds:+.4g}", _odds(log_odds), log_odds > 0
    )


def penalty(model: ModelFile) -> str:
    """The penalty and its strength."""
    training = model.training
    if not training.alpha:
        return "no penalty"
    kind = {0.0: "a ridge", 1.0: "a lasso"}.get(training.l1_ratio, f"an elastic net ({training.l1_ratio:g} L1)")
    return f"{kind} penalty, C = {1 / training.alpha:.3g}" + " (tuned by log-loss)" * training.is_tuned


def _odds(log_odds: float) -> str:
    ratio = math.exp(min(log_odds, 700))
    return (
        f"\u00d7{ratio:,.2f}"
        if 0.1 <= ratio < 100
        else f"\u00d7{ratio:,.0f}"
        if 1 < ratio < 1e6
        else f"\u00d7{ratio:.2g}"
    )
