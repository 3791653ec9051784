"""The report of a fit or an evaluation: what the model is good for first, and how it was made last."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from matplotlib.axes import Axes

from logitkit import plot
from logitkit.evaluation.effects import MainEffect, PairEffect
from logitkit.report import wording
from logitkit.report.drivers import shown_terms
from logitkit.report.effects import describe
from logitkit.report.page import chart, render_page
from logitkit.report.scorecard import scorecard_page
from logitkit.tables.scoring.assessment import Assessment
from logitkit.text import count_text, percent, shorten

_MOST_DRIVERS = 10
_MOST_DRAWN_COLUMNS = 24
_MOST_DRAWN_PAIRS = 4
_MOST_ROWS = 100
_CHART_INCHES = (4.6, 3.7)
_EFFECT_INCHES = (4.0, 3.1)
_PAIR_INCHES = (5.8, 4.2)


class Chart(NamedTuple):
    uri: str
    caption: str


def decision_page(result: Assessment) -> str:
    """The whole page."""
    model = result.model
    terms = shown_terms(model)
    columns = [effect for effect in terms.shapes if isinstance(effect, MainEffect)][:_MOST_DRAWN_COLUMNS]
    pairs = [effect for effect in terms.shapes if isinstance(effect, PairEffect)][:_MOST_DRAWN_PAIRS]
    gains = wording.gains(result.evaluation)
    return render_page(
        "decision.html",
        title=f"Predicting {shorten(model.target)}",
        result=result,
        model=model,
        wording=wording,
        percent=percent,
        count_text=count_text,
        gains=gains,
        gains_chart=chart(partial(_draw, plot.gains, result.evaluation), _CHART_INCHES) if gains else None,
        segments=wording.segments(result.evaluation),
        charts=list(_quality_charts(result)),
        column_charts=[_effect_chart(effect, _EFFECT_INCHES) for effect in columns],
        pair_charts=[_effect_chart(effect, _PAIR_INCHES) for effect in pairs],
        shapes=[describe(effect) for effect in terms.shapes[:_MOST_ROWS]],
        n_shapes=len(terms.shapes),
        drivers=terms.drivers[:_MOST_DRIVERS],
        n_drivers=len(terms.drivers),
        scorecard=scorecard_page(model),
        by_class=list(result.evaluation.per_class.itertuples()),
        most_rows=_MOST_ROWS,
    )


def _draw(function: Callable[..., Axes], subject: Any, ax: Axes, **options: Any) -> None:
    function(subject, ax=ax, **options)


def _effect_chart(effect: MainEffect | PairEffect, size: tuple[float, float]) -> Chart:
    words = describe(effect)
    whose = f", for {words.towards}" if len(effect.classes) > 1 else ""
    return Chart(chart(partial(_draw, plot.effect, effect), size), f"{words.term}{whose}: {words.shape}.")


def _quality_charts(result: Assessment) -> Iterator[Chart]:
    def drawn(function: Callable[..., Axes], caption: str, **options: Any) -> Chart:
        return Chart(chart(partial(_draw, function, result.evaluation, **options), _CHART_INCHES), caption)

    yield drawn(plot.confusion, "Each row's true class against the decision. The diagonal is right.")
    if not result.evaluation.outcomes.ranked_classes:
        return
    if result.cost:
        yield drawn(
            plot.metrics_by_threshold,
            "What the mistakes would cost at each threshold.",
            metrics=["cost"],
            miss_cost=result.cost.miss,
            false_alarm_cost=result.cost.false_alarm,
        )
    elif result.model.positive is not None:
        yield drawn(
            plot.metrics_by_threshold,
            "A lower threshold catches more (recall), but fewer of its flags are right (precision).",
            metrics=["precision", "recall"],
        )
    else:
        yield drawn(plot.precision_recall, "For each class: the more of it is found, the fewer answers are right.")
    yield drawn(plot.roc, "Catches against false alarms at every threshold. Guessing follows the diagonal.")
    yield drawn(plot.calibration, "Whether the probabilities come true. On the diagonal, they mean what they say.")
