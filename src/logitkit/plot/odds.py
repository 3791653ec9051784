"""Odds ratios with their intervals."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from logitkit.errors import InputError
from logitkit.plot.canvas import GUIDE, new_axes, point_style, prepare, text

if TYPE_CHECKING:
    from logitkit.inference import Inference

_MOST_TERMS = 40
# Beyond these log-odds the other intervals would shrink to dots, so a wider one ends in an arrow.
_WIDEST = np.log(1e6)


def forest_height(result: "Inference") -> float:
    """The inches that give each interval room."""
    outputs = len(result.classes) - 1
    terms = min(len(result.table) // outputs - result.has_intercept, _MOST_TERMS)
    return 1.4 + min(terms * (0.16 + 0.14 * outputs), 24) + (0.25 * (outputs // 3 + 1) if outputs > 1 else 0)


def forest(result: "Inference", *, ax: Axes | None = None) -> Axes:
    """Draw each term's odds ratio and interval on a log scale. A marker is filled where the interval excludes 1.

    Parameters
    ----------
    result : Inference
        What `infer` returned. The intercept is left out; of more than 40 terms, those with the smallest p are shown.
    ax : Axes, optional

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from logitkit import infer, plot
    >>> result = infer("ill ~ group", {"group": ["a", "b"], "ill": [10, 30], "n": [50, 50]}, trials="n")
    >>> [label.get_text() for label in plot.forest(result, ax=Figure().subplots()).get_yticklabels()]
    ['group[T.b]']
    """
    if not hasattr(result, "table"):
        raise InputError(f"result must come from infer, not be a {type(result).__name__}: see plot.coefficients.")
    classes = result.classes[1:]
    tables = [result.table] if len(classes) == 1 else [result.table.xs(label) for label in classes]
    tables = [table.iloc[int(result.has_intercept) :] for table in tables]
    if tables[0].empty:
        raise InputError("The model has only an intercept, so there is no odds ratio to draw.")
    shown = np.sort(np.argsort(-np.max([table["z"].abs() for table in tables], axis=0), kind="stable")[:_MOST_TERMS])

    outcome = text(result.sample.formula.outcome.expr)
    if len(classes) > 1:
        title = f"Odds of {outcome} against {text(result.classes[0])}"
    else:
        title = f"Odds of {outcome}" + ("" if result.sample.trials is not None else f" = {text(result.event)}")
    if len(shown) < len(tables[0]):
        title += f" ({len(shown)} of {len(tables[0]):,} terms)"
    label = f"Odds ratio, with {100 * result.level:.10g}% interval"
    ax = prepare(new_axes(height=forest_height(result)) if ax is None else ax, title, label, "")
    ax.axvline(1, **GUIDE)
    for index, table in enumerate(tables):
        rows = np.arange(len(shown)) + 0.7 * ((index + 0.5) / len(tables) - 0.5)
        logs = table[["ci_low", "coef", "ci_high"]].to_numpy()[shown].T
        low, middle, high = np.exp(np.clip(logs, -_WIDEST, _WIDEST))
        style, holds_one, is_inside = point_style(index), ~((low > 1) | (high < 1)), np.abs(logs[1]) <= _WIDEST
        ax.hlines(rows, low, high, color=style["color"], linewidth=1.6)
        for chosen, face, name in ((~holds_one, style["color"], text(classes[index])), (holds_one, "white", None)):
            ax.plot(middle[chosen & is_inside], rows[chosen & is_inside], ls="", ms=5, mfc=face, label=name, **style)
        for ends, is_cut, arrow in ((low, logs[0] < -_WIDEST, "<"), (high, logs[2] > _WIDEST, ">")):
            ax.plot(ends[is_cut], rows[is_cut], arrow, color=style["color"], ms=5)
    ax.set_yticks(range(len(shown)), [text(name, 44) for name in tables[0].index[shown]])
    ax.set_ylim(len(shown) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    _log_axis(ax)
    if len(classes) > 1:
        ax.set_title(title, pad=8 + 16 * -(-len(classes) // 3))
        ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False, fontsize="small", borderpad=0)
    return ax


def _log_axis(ax: Axes) -> None:
    """Ticks in plain numbers, at a density that suits the range."""
    ax.set_xscale("log")
    low, high = ax.get_xlim()
    decades = np.log10(high / low)
    steps = (1, 2, 5) if decades < 2.5 else (1,)
    ax.xaxis.set_major_locator(MaxNLocator(5) if decades < 0.9 else LogLocator(subs=steps, numticks=7))
    ax.xaxis.set_minor_locator(NullLocator())
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
