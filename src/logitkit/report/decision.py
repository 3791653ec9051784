"""The report of a fit or an evaluation: the decision first, and how it was made last."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from logitkit import plot
from logitkit.report import wording
from logitkit.report.page import chart_uri, render_page
from logitkit.tables.model import Model
from logitkit.tables.scoring.assessment import Assessment
from logitkit.text import shorten

_MOST_DRIVERS = 10
_MOST_ROWS = 100


class Chart(NamedTuple):
    uri: str
    caption: str


def decision_page(result: Assessment) -> str:
    """The whole page."""
    model, drivers = result.model, Model(result.model).drivers()
    return render_page(
        "decision.html",
        title=f"Predicting {shorten(model.target)}",
        result=result,
        model=model,
        wording=wording,
        charts=list(_charts(result)),
        drivers=drivers[:_MOST_DRIVERS],
        n_drivers=len(drivers),
        by_class=list(result.evaluation.per_class.itertuples()),
        most_rows=_MOST_ROWS,
    )


def _charts(result: Assessment) -> Iterator[Chart]:
    def chart(draw: Callable[..., Axes], caption: str, **labels: str) -> Chart:
        # The browser draws the text, so a glyph that Matplotlib's own font lacks is no fault.
        with matplotlib.style.context("default"), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            figure = Figure(figsize=(4.6, 3.7), layout="constrained")
            draw(result.evaluation, ax=figure.subplots()).set(**labels)
            return Chart(chart_uri(figure), caption)

    yield chart(plot.confusion, "Each row's true class against the decision. The diagonal is right.")
    if not result.evaluation.outcomes.ranked_classes:
        return
    if result.cost:
        prices: dict[str, Any] = {"miss_cost": result.cost.miss, "false_alarm_cost": result.cost.false_alarm}
        yield chart(
            partial(plot.metrics_by_threshold, metrics=["cost"], **prices),
            "What the mistakes would cost at each threshold.",
            title="Cost by threshold",
            ylabel="Cost per row",
        )
    elif result.model.positive is not None:
        yield chart(
            partial(plot.metrics_by_threshold, metrics=["precision", "recall", "accuracy"]),
            "A lower threshold catches more (recall), but fewer of its flags are right (precision).",
        )
    else:
        yield chart(plot.precision_recall, "For each class: the more of it is found, the fewer answers are right.")
    yield chart(plot.roc, "Catches against false alarms at every threshold. Guessing follows the diagonal.")
    yield chart(plot.calibration, "Whether the probabilities come true. On the diagonal, they mean what they say.")
