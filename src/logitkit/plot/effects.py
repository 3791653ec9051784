"""What a column, or a pair of columns, does to the prediction."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.ticker import FuncFormatter, MaxNLocator

from logitkit.errors import InputError
from logitkit.evaluation.effects import EffectCurve, EffectLevels, HasEffects, MainEffect, PairEffect
from logitkit.evaluation.models import final_estimator
from logitkit.evaluation.shapes import (
    EffectParts,
    Points,
    cell_shares,
    grids_of,
    holds_dates,
    shown_slots,
    slot_shares,
    strongest_grid,
)
from logitkit.plot import canvas
from logitkit.plot.curves import draw_curves
from logitkit.text import percent

_MOST_LEVELS = 15
_MOST_SPECIAL_CELLS = 4
_MOST_CURVES = 5
_NO_ROWS_COLOUR = "0.7"
# In log-odds. On an axis fitted to it, an effect of next to nothing would look as large as any other.
_SMALLEST_REACH = 0.5
_NO_EFFECT = {"log-odds": 0.0, "odds ratio": 1.0}


def effect(model: Any, term: Any = None, *, of_class: Any = None, ax: Axes | None = None) -> Axes:
    """Draw what a column does to the prediction, or what a pair of columns adds to their own effects.

    A number is a curve with its band. The grey strip shows where the training rows lie, and blanks and special values
    stand apart on the right, with their shares of the rows. A category shows the levels that matter most. A pair is a
    few curves, or else a heat map, which is grey where no training row lies.

    Parameters
    ----------
    model : AdditiveLogisticRegression, or the result of ``train``, ``load`` or ``infer``
        An effect that such a model's ``effect`` method returned will do too, with no ``term``.
    term : column or (column, column)
    of_class : label, optional
        With three or more classes, the one to draw. By default a column shows the five that it moves the most, and a
        pair the one.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from logitkit import AdditiveLogisticRegression
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> model = AdditiveLogisticRegression().fit(X[["mean radius", "mean texture"]], y)
    >>> effect(model, "mean texture").get_ylabel()
    'Effect on log-odds of 1'
    """
    record = _record_of(model, term)
    classes = list(record.classes)
    if of_class is not None and of_class not in classes:
        raise InputError(f"of_class must be one of {classes}, not {of_class!r}.")
    chosen = None if of_class is None else classes.index(of_class)
    if isinstance(record, MainEffect):
        return canvas.finish(_main_effect(record, chosen, ax))
    return canvas.finish(_pair(record, strongest_grid(record) if chosen is None else chosen, ax))


def _record_of(model: Any, term: Any) -> MainEffect | PairEffect:
    if isinstance(model, MainEffect | PairEffect):
        return model
    source = final_estimator(model)
    if not isinstance(source, HasEffects):
        raise InputError(
            "model must be an AdditiveLogisticRegression, or the result of train, load or infer, not a "
            f"{type(source).__name__}. For a linear estimator, see plot.coefficients."
        )
    if term is None:
        raise InputError("Name the column to draw, or a pair of them: plot.effect(model, 'age').")
    return source.effect(tuple(term) if isinstance(term, list) else term)


def _main_effect(record: MainEffect, chosen: int | None, ax: Axes | None) -> Axes:
    record = _flag_as_levels(record)
    parts = EffectParts.of(record)
    series = np.sort(parts.strongest_series(_MOST_CURVES)).tolist() if chosen is None else [chosen]
    parts = parts.series(series)
    names = [canvas.text(record.classes[index], 20) for index in series]
    labels: Sequence[str | None] = names if len(names) > 1 else [None]
    measure = _measure(record.scale, names[0] if len(names) == 1 else "each class")
    column = canvas.text(record.column)

    if record.curve is None:
        ax = canvas.prepare(ax, column, measure, "")
        ax.set_xlabel(measure, loc="right")  # Long names on the left would push a centred label off the figure.
        _format_effects(ax, "x", record.scale, parts)
        has_shares = record.levels is not None and record.levels.shares is not None
        _draw_levels(ax, parts.apart, labels, _NO_EFFECT.get(record.scale, 0.0), has_shares)
    else:
        ax = canvas.prepare(ax, column, column, measure)
        _format_effects(ax, "y", record.scale, parts)
        draw_curves(ax, parts, labels, holds_dates(record.curve.x), shows_rows=record.curve.shares is not None)
    if len(names) > 1:
        canvas.legend(ax)
    return ax


def _flag_as_levels(record: MainEffect) -> MainEffect:
    """No row of a column of 0 and 1 lies between them, so a line would show what is not there."""
    if record.curve is None or record.curve.shares is None or record.curve.x.tolist() != [0, 1]:
        return record
    flag, others = (Points.of(part, len(record.classes)) for part in (record.curve, record.levels))
    levels = EffectLevels(
        names=["0", "1", *others.names],
        values=np.hstack([flag.values, others.values]),
        low=np.hstack([flag.low, others.low]),
        high=np.hstack([flag.high, others.high]),
        shares=np.r_[flag.shares, others.shares],
    )
    return replace(record, curve=None, levels=levels)


def _measure(scale: str, subject: str) -> str:
    return {
        "log-odds": f"Effect on log-odds of {subject}",
        "odds ratio": f"Odds ratio for {subject}",
        "probability": f"Probability of {subject}",
    }[scale]


def _format_effects(ax: Axes, side: str, scale: str, parts: EffectParts) -> None:
    """Set up the axis of the effects, with a guide at no effect."""
    axis = ax.xaxis if side == "x" else ax.yaxis
    axis.set_major_locator(MaxNLocator(7 if side == "y" else 5, steps=[1, 2, 5, 10]))
    if scale in _NO_EFFECT:
        (ax.axvline if side == "x" else ax.axhline)(_NO_EFFECT[scale], **canvas.GUIDE)
    if scale == "log-odds":
        reach = np.array([-_SMALLEST_REACH, _SMALLEST_REACH])
        ax.update_datalim(np.column_stack([reach, reach]), updatex=side == "x", updatey=side == "y")
    if scale == "probability":
        # The strip of rows lies below the lowest value, where there may be no probabilities to name.
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:.6g}%" if value >= 0 else ""))
    if scale == "odds ratio":
        ax.set(**{f"{side}scale": "log"})
        ends = np.concatenate([ends.ravel() for part in (parts.curve, parts.apart) for ends in (part.low, part.high)])
        ends = ends[(ends > 0) & np.isfinite(ends)]
        canvas.log_ticks(axis, min(ends.min(), 1), max(ends.max(), 1))


def _draw_levels(ax: Axes, levels: Points, labels: Sequence[str | None], no_effect: float, has_shares: bool) -> None:
    if len(levels) > _MOST_LEVELS:
        ax.set_title(f"{ax.get_title()} ({_MOST_LEVELS} of {len(levels):,} levels)")
    shown = levels.strongest(_MOST_LEVELS, no_effect)
    shown = shown.take(np.argsort(-shown.values[0], kind="stable"))
    places = np.arange(len(shown))
    for index, label in enumerate(labels):
        rows = places + 0.6 * ((index + 0.5) / len(labels) - 0.5)
        style = canvas.point_style(index)
        ax.hlines(rows, shown.low[index], shown.high[index], color=style["color"], alpha=0.4, linewidth=2)
        ax.scatter(shown.values[index], rows, 26, label=label, zorder=3, **style)
    names = [canvas.text(name, 22) for name in shown.names]
    if has_shares:
        names = [f"{name} ({percent(share, decimals=0)})" for name, share in zip(names, shown.shares, strict=True)]
    ax.set_yticks(places, names, fontsize="small")
    ax.set_ylim(len(shown) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)


def _pair(pair: PairEffect, output: int, ax: Axes | None) -> Axes:
    title = f"{canvas.text(pair.first.column, 22)} and {canvas.text(pair.second.column, 22)}"
    measure = f"Added to log-odds of {canvas.text(pair.classes[output], 20)}"
    pair = replace(pair, values=grids_of(pair)[output])
    first_points, second_points = (0 if side.x is None else len(side.x) for side in (pair.first, pair.second))
    if first_points <= _MOST_CURVES and second_points > first_points:
        pair = PairEffect(pair.second, pair.first, pair.classes, pair.values.T, cell_shares(pair).T)

    across = canvas.text(pair.first.column)
    has_few_levels = len(shown_slots(pair.second, _MOST_LEVELS)[0]) <= _MOST_CURVES
    if pair.first.x is not None and has_few_levels:
        ax = canvas.prepare(ax, title, across, measure)
        _pair_as_curves(ax, pair)
    else:
        ax = canvas.prepare(ax, title, across, canvas.text(pair.second.column), grid=False)
        _pair_as_heat_map(ax, pair, measure)
    return ax


def _pair_as_curves(ax: Axes, pair: PairEffect) -> None:
    """Along the first column, with a curve for each level of the second."""
    slots, names = shown_slots(pair.second, _MOST_CURVES)
    values = pair.values[:, slots].T
    shares = slot_shares(pair.first)
    x = np.asarray(pair.first.x)
    curve = EffectCurve(x, values[:, : x.size], shares=shares[: x.size])
    levels = EffectLevels(pair.first.names, values[:, x.size :], shares=shares[x.size :])
    parts = EffectParts.of(MainEffect(pair.first.column, names, curve, levels))
    _format_effects(ax, "y", "log-odds", parts)
    labels = [canvas.text(name, 20) for name in names]
    draw_curves(ax, parts, labels, holds_dates(x), shows_rows=pair.first.shares is not None)
    canvas.legend(ax)


def _pair_as_heat_map(ax: Axes, pair: PairEffect, measure: str) -> None:
    """A cell for each point or level. A number's points are quantiles, so the cells hold like numbers of rows."""
    columns, column_names = shown_slots(pair.first, _MOST_LEVELS if pair.first.x is None else _MOST_SPECIAL_CELLS)
    rows, row_names = shown_slots(pair.second, _MOST_LEVELS if pair.second.x is None else _MOST_SPECIAL_CELLS)
    shown = np.ix_(columns, rows)
    # Where no row lies the values are extrapolated, and would often be the strongest colours on the map.
    grid = np.ma.masked_array(pair.values[shown], cell_shares(pair)[shown] == 0).T
    reach = np.abs(grid.filled(0)).max() or 1
    colours = colormaps["RdBu_r"].with_extremes(bad=_NO_ROWS_COLOUR)
    across = np.arange(len(columns) + 1) - 0.5
    up = np.arange(len(rows) + 1) - 0.5
    cells = ax.pcolormesh(across, up, grid, cmap=colours, norm=CenteredNorm(halfrange=reach))
    row_names = [canvas.text(name, 18) for name in row_names]
    canvas.name_cells(ax, row_names, [canvas.text(name, 14) for name in column_names])
    ax.tick_params(labelsize="small")
    for side, rule in ((pair.first, ax.axvline), (pair.second, ax.axhline)):
        if side.x is not None and len(side.names):
            rule(len(side.x) - 0.5, color="white", linewidth=3)
    # As a child of the axes, the bar is measured with them by any layout.
    bar = ax.figure.colorbar(cells, cax=ax.inset_axes((1.03, 0, 0.04, 1)), label=measure, ticks=MaxNLocator(5))
    canvas.finish(bar.ax)
