"""Odds ratios with their intervals."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from logitkit.arrays import Floats
from logitkit.errors import InputError
from logitkit.plot import canvas

if TYPE_CHECKING:
    from logitkit.inference import Inference

_MOST_LINES = 40
# Beyond these log-odds the other intervals would shrink to dots, so a wider one ends in an arrow.
_WIDEST = np.log(1e6)
# With more classes than this, their numbers would overlap.
_MOST_CLASSES_WITH_NUMBERS = 4
_LEGEND_COLUMNS = 3
_LABEL_WIDTH = 40


def forest(result: "Inference", *, ax: Axes | None = None) -> Axes:
    """Draw each odds ratio and its interval on a log scale, with the numbers beside them.

    A marker is filled where the interval excludes 1. A grey square is a reference level. A spline has no single odds
    ratio: draw it with `effect`.

    Parameters
    ----------
    result : Inference
        What `infer` returned. Of more than 40 odds ratios, those with the smallest p are shown.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from logitkit import infer, plot
    >>> result = infer("ill ~ group", {"group": ["a", "b"], "ill": [10, 30], "n": [50, 50]}, trials="n")
    >>> [label.get_text() for label in plot.forest(result, ax=Figure().subplots()).get_yticklabels()]
    ['group: a', 'group: b']
    """
    if not hasattr(result, "odds_ratios"):
        raise InputError(f"result must come from infer, not be a {type(result).__name__}: see plot.coefficients.")
    ratios = result.odds_ratios()
    if not has_estimates(ratios):
        raise InputError("The model has no term with an odds ratio to draw. For a spline, use plot.effect.")
    tables = _shown_by_class(ratios)
    first = tables[0]
    title = f"Odds of {canvas.text(result.odds_of, width=60)}"
    if len(first) * len(tables) < len(ratios):
        title += f" ({len(first)} of {len(ratios) // len(tables):,} rows)"
    ax = canvas.new_axes(height=forest_height(ratios)) if ax is None else ax
    ax = canvas.prepare(ax, title, f"Odds ratio, with {100 * result.level:.10g}% interval", "")
    ax.axvline(1, **canvas.GUIDE)

    lines = np.arange(len(first))
    is_estimate = ~first["kind"].isin(["reference", "curve"]).to_numpy()
    numbers = dict(zip(lines[~is_estimate].tolist(), first["text"][~is_estimate], strict=True))
    for index, table in enumerate(tables):
        heights = lines[is_estimate] + 0.8 * ((index + 0.5) / len(tables) - 0.5)
        _draw_intervals(ax, table[is_estimate], heights, index)
        if len(tables) <= _MOST_CLASSES_WITH_NUMBERS:
            numbers |= dict(zip(heights.tolist(), table["text"][is_estimate], strict=True))
    references = lines[first["kind"] == "reference"]
    ax.plot(np.ones(len(references)), references, "s", color=canvas.GREY, ms=4)
    for height, number in numbers.items():
        beside = ax.get_yaxis_transform()
        ax.annotate(number, (1, height), (6, 0), beside, "offset points", va="center", fontsize="small")

    labels = [
        f"{name}: {level}" if level else name for name, level in zip(first["variable"], first["level"], strict=True)
    ]
    ax.set_yticks(lines, [canvas.text(label, _LABEL_WIDTH) for label in labels])
    ax.set_ylim(len(lines) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    ax.set_xscale("log")
    canvas.log_ticks(ax.xaxis, *ax.get_xlim())
    if len(tables) > 1:
        canvas.legend(ax)
    return canvas.finish(ax)


def has_estimates(ratios: Any) -> bool:
    """Whether a result's `odds_ratios` leave a forest plot anything to draw."""
    return not ratios["kind"].isin(["reference", "curve"]).all()


def forest_height(ratios: Any) -> float:
    """The inches that give each of a result's `odds_ratios` room."""
    n_classes = ratios["class"].nunique()
    n_lines = len(_shown_by_class(ratios)[0])
    legend = 0.25 * math.ceil(n_classes / _LEGEND_COLUMNS) if n_classes > 1 else 0
    return float(1.4 + min(n_lines * (0.1 + 0.2 * n_classes), 24) + legend)


def _shown_by_class(ratios: Any) -> list[Any]:
    """The lines with the clearest effects, in their own order, and the references of those that have one."""
    tables = [table.reset_index(drop=True) for _, table in ratios.groupby("class", sort=False)]
    first = tables[0]
    clearness = np.max([table["z"].abs().fillna(0) for table in tables], axis=0)
    estimates = np.flatnonzero(first["kind"] != "reference")
    is_shown = np.zeros(len(first), dtype=bool)
    is_shown[estimates[np.argsort(-clearness[estimates], kind="stable")[:_MOST_LINES]]] = True
    is_shown |= (first["kind"] == "reference") & first["variable"].isin(first["variable"][is_shown])
    return [table[np.asarray(is_shown)] for table in tables]


def _draw_intervals(ax: Axes, table: Any, heights: Floats, index: int) -> None:
    logs = table[["ci_low", "coef", "ci_high"]].to_numpy(dtype=float).T
    low, middle, high = np.exp(np.clip(logs, -_WIDEST, _WIDEST))
    style = canvas.point_style(index)
    ax.hlines(heights, low, high, color=style["color"], linewidth=1.6)
    excludes_one = (low > 1) | (high < 1)
    is_inside = np.abs(logs[1]) <= _WIDEST
    name = canvas.text(table["class"].iloc[0])
    for chosen, face, label in ((excludes_one, style["color"], name), (~excludes_one, "white", None)):
        ax.plot(middle[chosen & is_inside], heights[chosen & is_inside], ls="", ms=5, mfc=face, label=label, **style)
    for ends, is_cut, arrow in ((low, logs[0] < -_WIDEST, "<"), (high, logs[2] > _WIDEST, ">")):
        ax.plot(ends[is_cut], heights[is_cut], arrow, color=style["color"], ms=5)
