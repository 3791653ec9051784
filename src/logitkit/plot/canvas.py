"""What the charts share: axes, colours, safe text, and the reading of labelled probabilities."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from numpy.typing import ArrayLike

from logitkit.arrays import Floats, Ints
from logitkit.errors import InputError
from logitkit.evaluation import Evaluation
from logitkit.evaluation.models import final_estimator
from logitkit.evaluation.outcomes import Outcomes
from logitkit.evaluation.reading import read_probabilities
from logitkit.text import shorten

# Okabe and Ito's palette, without the yellow that is faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY = "#666666"
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 1, "linestyle": (0, (2, 3))}
STRENGTH = "C (a weaker penalty to the right)"
_DASHES = ("-", "--", "-.", ":", (0, (6, 1.5, 1, 1.5, 1, 1.5)))
_MARKERS = "o^sDvPX*"
# More points than this make a chart slower and its file larger, but no clearer.
_CURVE_POINTS = 600
_SCATTER_POINTS = 5000


def new_axes(columns: int = 1, height: float = 4.2) -> Any:
    """A new pyplot figure's axes. This is the only use of pyplot, so callers who bring axes never import it."""
    import matplotlib.pyplot as plt

    return plt.subplots(1, columns, figsize=(1.2 + 5.2 * columns, height), layout="constrained")[1]


def prepare(ax: Axes | None, title: str, x_label: str, y_label: str, *, grid: bool = True) -> Axes:
    axes: Axes = new_axes() if ax is None else ax
    axes.set(title=title, xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    if grid:
        axes.grid(color="#E6E6E6", linewidth=0.8)
        axes.set_axisbelow(True)
    return axes


def legend(ax: Axes, where: Any = "best", **options: Any) -> None:
    ax.legend(loc=where, fontsize="small", framealpha=0.9, edgecolor="#E6E6E6", **options)


def text(value: object, width: int = 32) -> str:
    """A user's label as Matplotlib must get it: dollars would start a formula, and a legend skips a leading ``_``."""
    escaped = shorten(value, width).replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped


def line_style(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": _DASHES[index % len(_DASHES)], "linewidth": 1.8}


def point_style(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "marker": _MARKERS[index % len(_MARKERS)]}


def series_drawn(ax: Axes) -> int:
    """How many named series the axes hold, so that a curve drawn over them gets the next style."""
    return sum(line.get_color() != GREY and not str(line.get_label()).startswith("_") for line in ax.lines)


def along_curve(x: Floats, y: Floats) -> Ints:
    """The points to keep of a curve in the unit square: evenly spaced along it, with both ends of every leap."""
    if x.size <= _CURVE_POINTS:
        return np.arange(x.size)
    length = np.cumsum(np.abs(np.diff(x, prepend=x[0])) + np.abs(np.diff(y, prepend=y[0])))
    reached = np.searchsorted(length, np.linspace(0, length[-1], _CURVE_POINTS // 2))
    return np.unique(np.r_[reached, np.maximum(reached - 1, 0), x.size - 1])


def on_log_scale(Cs: Floats) -> tuple[Floats, Ints]:
    """The finite strengths in increasing order, and where each came from."""
    order = np.argsort(Cs)[: np.count_nonzero(np.isfinite(Cs))]
    if not order.size:
        raise InputError("There is nothing to draw against C: no point has a penalty.")
    return Cs[order], order


def scatter_by_class(ax: Axes, x: Floats, y: Floats, outcomes: Outcomes) -> None:
    """One marker for each class. A class with very many rows is shown by a seeded sample, and the legend says so."""
    for index in np.flatnonzero(outcomes.class_weights).tolist():
        rows, label = np.flatnonzero(outcomes.actual == index), text(outcomes.classes[index])
        if rows.size > _SCATTER_POINTS:
            label += f" ({_SCATTER_POINTS:,} of {rows.size:,})"
            rows = np.random.default_rng(0).choice(rows, _SCATTER_POINTS, replace=False)
        size = 22 if x.size < 1000 else 5
        ax.scatter(x[rows], y[rows], size, label=label, alpha=0.8, linewidths=0, zorder=3, **point_style(index))


def heat_map(
    ax: Axes, shades: Floats, rows: Sequence[str], columns: Sequence[str], caption: Callable[[int, int], str]
) -> None:
    """A grid of shades from 0 to 1, with as many names and captions as there is room for."""
    ax.imshow(shades, cmap="Blues", norm=Normalize(0, 1), aspect="auto", interpolation="nearest")
    row_step, column_step = -(-len(rows) // 25), -(-len(columns) // 25)
    slanted: dict[str, Any] = {"rotation": 45, "ha": "right"} if sum(map(len, columns)) > 40 else {}
    ax.set_yticks(range(0, len(rows), row_step), rows[::row_step])
    ax.set_xticks(range(0, len(columns), column_step), columns[::column_step], **slanted)
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    if len(rows) <= 20 and len(columns) <= 12:
        size = "medium" if len(columns) <= 6 else "x-small"
        for row, column in np.ndindex(shades.shape):
            colour = "white" if shades[row, column] > 0.6 else "black"
            ax.text(column, row, caption(row, column), ha="center", va="center", color=colour, fontsize=size)


def outcomes_of(y: ArrayLike | Evaluation, probabilities: ArrayLike | None, options: dict[str, Any]) -> Outcomes:
    if isinstance(y, Evaluation):
        if probabilities is not None or options:
            raise InputError("An evaluation holds its own probabilities and settings: pass it alone.")
        return y.outcomes
    if probabilities is None:
        raise InputError("Pass the result of evaluate(model, X, y), or the true labels and their probabilities.")
    return read_probabilities(y, probabilities, **options)


def transformers(model: Any) -> list[Any]:
    """The steps that rows pass through on their way to the classifier, in any pipelines and searches."""
    model = getattr(model, "best_estimator_", model)
    if not hasattr(model, "steps"):
        return []
    *steps, last = (step for _, step in model.steps if step not in (None, "passthrough"))
    return [*steps, *transformers(last)]


def feature_names(model: Any) -> list[str]:
    """The names of the columns that reach the classifier: x0, x1, ... where they have none."""
    classifier, names = final_estimator(model), None
    for step in transformers(model):
        try:
            names = step.get_feature_names_out(names)
        except AttributeError:
            names = None
    names = getattr(classifier, "feature_names_in_", names)
    return [f"x{place}" for place in range(classifier.n_features_in_)] if names is None else list(map(str, names))
