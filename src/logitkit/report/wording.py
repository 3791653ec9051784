"""An assessment in words and rounded figures, the same on the terminal and in the report."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from logitkit.errors import option
from logitkit.evaluation import Evaluation
from logitkit.evaluation.baseline import Baseline
from logitkit.evaluation.gains import gains_curve
from logitkit.report.effects import odds_text
from logitkit.tables.columns.drivers import DriverEffect
from logitkit.tables.saving.model_file import ModelFile
from logitkit.tables.scoring.assessment import Assessment, has_signal
from logitkit.text import count_text, number, percent, shorten

_MOST_CLASS_NAMES = 12
_TOP_SHARE = 0.1
_MOST_OF_THE_POSITIVES = 0.8
_LOW_RECALL = 0.5
_DOMINANT_SHARE = 0.8  # a class this common makes any accuracy look high, and hardly better than the baseline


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


class TextTable(NamedTuple):
    """Cells as they are shown. The first column names the line, and the others hold figures."""

    header: list[str]
    lines: list[list[str]]


class _RareClass(NamedTuple):
    """Its `rate` among all rows, and the share of it that is `caught` among the tenth likeliest to be of it."""

    name: str
    rate: float
    caught: float


class _Measure(NamedTuple):
    name: str
    show: Callable[[float], str]
    meaning: str


def _signed(value: float) -> str:
    return number(value) if np.isnan(value) else f"{value:+z.3f}"


_MEASURES = {
    "cost": _Measure("Cost per row", number, "The average cost of the mistakes. Lower is better."),
    "roc_auc": _Measure("ROC AUC", number, "How well rows are ranked: 0.5 is guessing and 1 is perfect."),
    "gini": _Measure("Gini", number, "The same, from 0 for guessing: twice the AUC, less 1."),
    "ks": _Measure("KS", number, "The widest gap between the two classes' scores, from 0 to 1."),
    "pr_auc": _Measure("PR AUC", number, "The share of flags that are right, averaged over thresholds."),
    "log_loss": _Measure("Log-loss", number, "How far off the probabilities are. Lower is better."),
    "baseline_log_loss": _Measure("Constant baseline", number, "The log-loss of giving every row the training rate."),
    "brier": _Measure("Brier score", number, "The probabilities' mean squared error. Lower is better."),
    "calibration_intercept": _Measure("Calibration intercept", _signed, "0 is right. Above it, risks are understated."),
    "calibration_slope": _Measure("Calibration slope", number, "1 is right. Below it, probabilities are too extreme."),
    "recall": _Measure("Recall", percent, "The share of the positive rows that are flagged."),
    "specificity": _Measure("Specificity", percent, "The share of the other rows that are left alone."),
    "accuracy": _Measure("Accuracy", percent, "The share of rows given the right class."),
    "baseline_accuracy": _Measure("Majority baseline", percent, "The accuracy of always the commonest class."),
}


def leads_with_ranking(result: Assessment) -> bool:
    """With no costs or threshold given, no decision has been chosen yet, and the ranking is what there is to judge."""
    is_undecided = result.cost is None and result.model.threshold_reason == "the default"
    return is_undecided and result.model.positive is not None and bool(result.evaluation.outcomes.ranked_classes)


def _rare_class(result: Assessment) -> _RareClass | None:
    """Of three or more classes of which one dominates, the next commonest, as it has the most rows to judge by."""
    outcomes = result.evaluation.outcomes
    shares = outcomes.class_weights / outcomes.class_weights.sum()
    if outcomes.positive is not None or not outcomes.ranked_classes or shares.max() < _DOMINANT_SHARE:
        return None
    second = int(np.argsort(shares)[-2])
    caught = float(np.interp(_TOP_SHARE, *gains_curve(outcomes.sweep(second))))
    name = f"{shorten(result.model.target)} = {shorten(outcomes.classes[second])}"
    return _RareClass(name, float(shares[second]), caught)


def headline(result: Assessment) -> str:
    """What the model is good for, in a sentence or two."""
    evaluation = result.evaluation
    if evaluation.outcomes.ranked_classes and not has_signal(evaluation):
        return f"On these rows the model cannot be told from guessing at {shorten(result.model.target)}."
    if rare := _rare_class(result):
        return (
            f"The {_TOP_SHARE:.0%} of the rows likeliest to have {rare.name} hold "
            f"{percent(rare.caught, decimals=0)} of those that do."
        )
    if not leads_with_ranking(result):
        return decision(result)
    taken, caught = gains_curve(evaluation.outcomes.positive_sweep)
    top = float(np.interp(_TOP_SHARE, taken, caught))
    sentence = (
        f"The riskiest {_TOP_SHARE:.0%} of the rows hold {percent(top, decimals=0)} of those with "
        f"{positive_class(result.model)}."
    )
    tenths = np.arange(1, 11) / 10
    reach = float(tenths[np.argmax(np.interp(tenths, taken, caught) >= _MOST_OF_THE_POSITIVES)])
    if _TOP_SHARE < reach < _MOST_OF_THE_POSITIVES:
        sentence += f" The riskiest {reach:.0%} hold {percent(float(np.interp(reach, taken, caught)), decimals=0)}."
    return sentence


def decision(result: Assessment) -> str:
    """What using the model would have done on the held-out rows, in one sentence."""
    outcomes = result.evaluation.outcomes
    confusion = outcomes.confusion
    total = count_text(confusion.sum())
    by_weight = " (counting by weight)" if outcomes.is_weighted else ""
    if result.model.positive is None:
        right = count_text(confusion.trace())
        return f"Choosing the likeliest of {len(confusion)} classes is right for {right} of {total} rows{by_weight}."
    (_, false_alarms), (missed, caught) = confusion.tolist()
    return (
        f"To find {positive_class(result.model)}, flagging {count_text(caught + false_alarms)} of {total} catches "
        f"{count_text(caught)} of {count_text(caught + missed)}, with {count_text(false_alarms)} false "
        f"{'alarm' if false_alarms == 1 else 'alarms'}{by_weight}."
    )


def threshold_advice(result: Assessment) -> str:
    """Where the default threshold misses most of the positives, how to choose another. Otherwise nothing."""
    if not (leads_with_ranking(result) and has_signal(result.evaluation) and result.evaluation.recall < _LOW_RECALL):
        return ""
    return (
        "That threshold suits mistakes of equal cost. To catch more, train with what each mistake costs "
        f"({option('cost')}) or with a lower threshold ({option('threshold')})."
    )


def positive_class(model: ModelFile) -> str:
    return f"{shorten(model.target)} = {shorten(model.positive)}"


def rule(model: ModelFile) -> str:
    """Which class is positive, and when a row is flagged."""
    if model.threshold is None:
        names = ", ".join(shorten(label, 30) for label in model.classes[:_MOST_CLASS_NAMES])
        more = " and more" if len(model.classes) > _MOST_CLASS_NAMES else ""
        return f"The classes of {shorten(model.target)} are {names}{more}."
    return (
        f"The positive class is {positive_class(model)} ({model.positive_reason}). "
        f"A row is flagged from a probability of {model.threshold:.3g} ({model.threshold_reason})."
    )


def against_baselines(result: Assessment) -> tuple[str, list[Option]]:
    """The model beside the rules that need no model, by the measure that suits what was asked of it."""
    evaluation = result.evaluation
    baseline = Baseline.of(evaluation.outcomes)
    if result.cost:
        negatives, positives = baseline.actual
        return "Cost per row", [
            Option("This model", number(evaluation.cost)),
            Option("Flagging every row", number(negatives * result.cost.false_alarm)),
            Option("Flagging none", number(positives * result.cost.miss)),
        ]
    if rare := _rare_class(result):
        return f"Rate of {rare.name}", [
            Option("Likeliest tenth", percent(min(rare.rate * rare.caught / _TOP_SHARE, 1.0))),
            Option("All rows", percent(rare.rate)),
        ]
    if result.model.positive is None:
        commonest = shorten(evaluation.classes[baseline.commonest], 30)
        return "Accuracy", [
            Option("This model", percent(evaluation.accuracy)),
            Option(f"Baseline: always {commonest}", percent(evaluation.baseline_accuracy)),
        ]
    if leads_with_ranking(result) or np.isnan(evaluation.precision):
        rates = evaluation.gains["rate"]
        options = [Option("Riskiest tenth", percent(rates.iloc[0])), Option("Safest tenth", percent(rates.iloc[-1]))]
    else:
        options = [Option("Flagged rows", percent(evaluation.precision))]
    options.insert(1, Option("All rows", percent(baseline.actual[1])))
    return f"Rate of {positive_class(result.model)}", options


def curves_gain(result: Assessment) -> str:
    """What the curves gained over straight lines, on the same test rows. Nothing for a linear model."""
    saved = result.log_loss_saved_by_curves
    straight = result.straight_lines
    if saved is None or straight is None or not straight.log_loss > 0:
        return ""
    evaluation = result.evaluation
    figures = (
        f"log-loss {number(evaluation.log_loss)} against {number(straight.log_loss)}, "
        f"and AUC {number(evaluation.roc_auc)} against {number(straight.roc_auc)}"
    )
    if saved.low <= 0 <= saved.high:
        return f"Curves made no clear difference from straight lines: {figures}."
    share, *ends = (abs(end) / straight.log_loss for end in saved)
    size = f"{percent(share)} ({percent(min(ends))} to {percent(max(ends))})"
    if saved.value > 0:
        return f"Curves cut the log-loss of straight lines by {size}: {figures}."
    return f"Curves had {size} more log-loss than straight lines: {figures}. {option('linear', True)} fits those."


def quality(result: Assessment) -> list[Quality]:
    """The figures with their intervals."""
    evaluation = result.evaluation
    lines = []
    for key, (name, show, meaning) in _MEASURES.items():
        if key in evaluation.metrics:
            interval = " to ".join(map(show, evaluation.intervals.get(key, ())))
            lines.append(Quality(name, show(evaluation.metrics[key]), interval, meaning))
    return lines


def gains(evaluation: Evaluation) -> TextTable | None:
    """For two classes, both of which have rows."""
    if evaluation.positive is None or not evaluation.outcomes.ranked_classes:
        return None
    lines = [
        [
            str(tenth.Index),
            percent(tenth.lowest_probability),
            count_text(tenth.rows),
            count_text(tenth.positives),
            percent(tenth.rate),
            f"{tenth.lift:.1f}",
            percent(tenth.caught),
        ]
        for tenth in evaluation.gains.itertuples()
    ]
    return TextTable(["Tenth", "From", "Rows", "Positives", "Rate", "Lift", "Caught"], lines)


def segments(evaluation: Evaluation) -> TextTable | None:
    """The figures by segment, if they were asked for."""
    table = evaluation.segments
    if table is None:
        return None
    intervals = [
        "" if np.isnan(low) else f"{low:.2f} to {high:.2f}"
        for low, high in zip(table["roc_auc_low"], table["roc_auc_high"], strict=True)
    ]
    columns = {"Rows": table["rows"].map(count_text)}
    if evaluation.positive is not None:
        columns |= {"Rate": table["rate"].map(percent), "Predicted": table["predicted"].map(percent)}
    columns |= {"AUC": table["roc_auc"].map(number), "Interval": intervals, "Log-loss": table["log_loss"].map(number)}
    for key in ("accuracy",) if evaluation.positive is None else ("recall", "specificity", "cost"):
        if key in table:
            columns[_MEASURES[key].name] = table[key].map(_MEASURES[key].show)
    names = [shorten(name, 40) for name in table.index]
    lines = [list(line) for line in zip(names, *columns.values(), strict=True)]
    return TextTable([shorten(table.index.name, 40), *columns], lines)


def effect_text(effect: DriverEffect, model: ModelFile) -> EffectText:
    output = int(effect.log_odds.argmax())
    log_odds = float(effect.log_odds[output])
    towards = model.classes[-len(effect.log_odds) :][output]
    change = shorten(effect.change, 80)
    return EffectText(change, shorten(towards, 30), f"{log_odds:+.4g}", odds_text(log_odds), raises=log_odds > 0)


def penalty(model: ModelFile) -> str:
    """A linear model's penalty and its strength."""
    training = model.training
    if not training.alpha:
        return "no penalty"
    kind = {0.0: "a ridge", 1.0: "a lasso"}.get(training.l1_ratio, f"an elastic net ({training.l1_ratio:g} L1)")
    tuning = " (tuned by log-loss)" if training.is_tuned else ""
    return f"{kind} penalty, C = {1 / training.alpha:.3g}{tuning}"


def kind_of_model(model: ModelFile) -> str:
    if model.training.kind == "additive":
        return "An additive logistic regression, with a curve for each number, smoothed as far as the evidence asks"
    return f"A logistic regression on standardised numbers with {penalty(model)}"
