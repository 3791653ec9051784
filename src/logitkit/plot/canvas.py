"""What the charts share: axes, colours, legends and safe text."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator, PercentFormatter

from logitkit.arrays import Floats, Ints
from logitkit.errors import InputError
from logitkit.evaluation.outcomes import Outcomes
from logitkit.plot.fonts import add_fallback_fonts
from logitkit.text import shorten

# Okabe and Ito's palette, without the yellow that is faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY = "#666666"
FAINT = "#E6E6E6"
UNIT_LIMITS = (-0.02, 1.02)
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 1, "linestyle": (0, (2, 3))}
STRENGTH = "C (a weaker penalty to the right)"
_DASHES = ("-", "--", "-.", ":", (0, (6, 1.5, 1, 1.5, 1, 1.5)))
_MARKERS = "o^sDvPX*"
# More points than this make a chart slower and its file larger, but no clearer.
_CURVE_POINTS = 600
_SCATTER_POINTS = 5000
_FEW_POINTS = 1000
# A legend's measures, in points, at the size that it is drawn.
_LEGEND_CHARACTER = 4.5
_LEGEND_HANDLE = 31
_LEGEND_LINE = 13
# A grid's names and captions are left out beyond these counts.
_MOST_NAMES = 25
_MOST_UPRIGHT_CHARACTERS = 40
_MOST_CAPTIONED_ROWS = 20
_MOST_CAPTIONED_COLUMNS = 12
_DARK_SHADE = 0.6
_FEWEST_DECADES = 0.7
_MOST_DECADES_WITH_STEPS = 2.5


def new_axes(columns: int = 1, height: float = 4.2) -> Any:
    """A new pyplot figure's axes. This is the only use of pyplot, so callers who bring axes never import it."""
    import matplotlib.pyplot as plt

    return plt.subplots(1, columns, figsize=(1.2 + 5.2 * columns, height), layout="constrained")[1]


def prepare(ax: Axes | None, title: str, x_label: str, y_label: str, *, grid: bool = True) -> Axes:
    axes: Axes = new_axes() if ax is None else ax
    axes.set(title=title, xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    if grid:
        axes.grid(color=FAINT, linewidth=0.8)
        axes.set_axisbelow(True)
    return axes


def finish(ax: Axes) -> Axes:
    """The last step of every chart."""
    add_fallback_fonts(ax)
    return ax


def legend(ax: Axes, **options: Any) -> None:
    """Between the title and the plot, where it can cover nothing, in as many columns as fit."""
    widths = [_LEGEND_HANDLE + _LEGEND_CHARACTER * len(label) for label in ax.get_legend_handles_labels()[1]]
    room = ax.bbox.width * 72 / ax.figure.dpi
    columns = len(widths)
    while columns > 1 and sum(part.max() for part in np.array_split(widths, columns)) > room:
        columns -= 1
    spacing = {"borderpad": 0, "borderaxespad": 0.4, "columnspacing": 1.2, "handletextpad": 0.5}
    style = {"frameon": False, "fontsize": "small", **spacing, **options}
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=columns, **style)
    ax.set_title(ax.get_title(), pad=8 + _LEGEND_LINE * math.ceil(len(widths) / columns))


def side_legend(ax: Axes) -> None:
    """To the right of the plot, for a long list."""
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize="small")


def text(value: object, width: int = 32) -> str:
    """A user's label as Matplotlib must get it: dollars would start a formula, and a legend skips a leading ``_``."""
    escaped = shorten(value, width).replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped


def positive_text(outcomes: Outcomes) -> str:
    return "the likeliest class" if outcomes.positive is None else text(outcomes.classes[outcomes.positive])


def in_percent(*axes: Any) -> None:
    for axis in axes:
        axis.set_major_formatter(PercentFormatter(xmax=1))


def log_ticks(axis: Any, low: float, high: float) -> None:
    """Ticks in plain numbers on a logarithmic axis, at a density that suits its range."""
    decades = math.log10(high / low)
    steps = (1, 2, 5) if decades < _MOST_DECADES_WITH_STEPS else (1,)
    # Over so short a range each of these steps divides 1, so that the ratio of no effect has a tick.
    even = MaxNLocator(6, steps=[1, 2, 2.5, 5, 10])
    axis.set_major_locator(even if decades < _FEWEST_DECADES else LogLocator(subs=steps, numticks=7))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))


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
        rows = np.flatnonzero(outcomes.actual == index)
        label = text(outcomes.classes[index])
        if rows.size > _SCATTER_POINTS:
            label += f" ({_SCATTER_POINTS:,} of {rows.size:,})"
            rows = np.random.default_rng(0).choice(rows, _SCATTER_POINTS, replace=False)
        size = 22 if x.size < _FEW_POINTS else 5
        ax.scatter(x[rows], y[rows], size, label=label, alpha=0.8, linewidths=0, zorder=3, **point_style(index))


def heat_map(
    ax: Axes, shades: Floats, rows: Sequence[str], columns: Sequence[str], caption: Callable[[int, int], str]
) -> None:
    """A grid of shades from 0 to 1, with as many names and captions as there is room for."""
    ax.imshow(shades, cmap="Blues", norm=Normalize(0, 1), aspect="auto", interpolation="nearest")
    name_cells(ax, rows, columns)
    if len(rows) <= _MOST_CAPTIONED_ROWS and len(columns) <= _MOST_CAPTIONED_COLUMNS:
        size = "medium" if len(columns) <= _MOST_CAPTIONED_COLUMNS / 2 else "x-small"
        for row, column in np.ndindex(shades.shape):
            colour = "white" if shades[row, column] > _DARK_SHADE else "black"
            ax.text(column, row, caption(row, column), ha="center", va="center", color=colour, fontsize=size)


def name_cells(ax: Axes, rows: Sequence[str], columns: Sequence[str]) -> None:
    """Name a grid's rows and columns, or as many of them as there is room for."""
    row_step = math.ceil(len(rows) / _MOST_NAMES)
    column_step = math.ceil(len(columns) / _MOST_NAMES)
    is_crowded = len(columns) * (1 + max(map(len, columns))) > _MOST_UPRIGHT_CHARACTERS
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    ax.set_yticks(range(0, len(rows), row_step), rows[::row_step])
    ax.set_xticks(range(0, len(columns), column_step), columns[::column_step], **slant)
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
