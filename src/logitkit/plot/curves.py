"""Drawing an effect along a number: its curve and band, where the rows lie, and the values that stand apart."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.ticker import MaxNLocator

from logitkit.arrays import Floats
from logitkit.evaluation.shapes import EffectParts, Points, number_text
from logitkit.plot import canvas
from logitkit.text import percent

_FINE_POINTS = 120
# An axis is stretched where nine rows in ten would otherwise lie in this share of its length.
_CROWDED_SHARE = 0.25
# These are shares of the axes' length or height.
_APART_WIDTH = 0.14
_ROWS_HEIGHT = 0.12
_TICK_GAP = 0.14
_MARGIN = 0.02
_VISIBLE_GAP = 0.03
_ROW_BINS = 30
_TICK_CHARACTERS = 36
_ROWS_COLOUR = "#C8C8C8"
_SECONDS_A_DAY = 86_400


def draw_curves(ax: Axes, parts: EffectParts, labels: Sequence[str | None], is_date: bool, shows_rows: bool) -> None:
    """Draw a curve for each series of `parts`, under that label."""
    curve = parts.curve
    is_stretched = not is_date and _stretch_if_crowded(ax, curve.x, parts.row_shares)
    if is_stretched:
        ax.set_xlabel(f"{ax.get_xlabel()} (stretched near 0)")
    scale = _Scale(ax, curve.x)
    # Straight pieces bend on a stretched axis.
    x = np.union1d(curve.x, scale.values(np.linspace(0, 1, _FINE_POINTS))) if is_stretched else curve.x
    reach = 1 + _MARGIN + _apart_width(parts.apart) * len(parts.apart)

    for index, label in enumerate(labels):
        style = canvas.line_style(index)
        if curve.has_band:
            low, high = (np.interp(x, curve.x, ends[index]) for ends in (curve.low, curve.high))
            ax.fill_between(x, low, high, color=style["color"], alpha=0.18, linewidth=0)
        marker = "o" if len(curve) == 1 else None
        ax.plot(x, np.interp(x, curve.x, curve.values[index]), label=label, marker=marker, **style)
    _draw_along(ax, parts)
    ax.set_xlim(*scale.values(np.array([-_MARGIN, reach])))
    _set_ticks(ax, scale, curve.x, is_date, is_stretched)
    if len(parts.apart):
        _draw_apart(ax, parts.apart, scale, shows_rows)
    if shows_rows:
        _draw_rows(ax, parts, scale)


class _Scale:
    """Converts between values and places along the curve, from 0 at its first point to 1 at its last."""

    def __init__(self, ax: Axes, x: Floats) -> None:
        self.transform = ax.xaxis.get_transform()
        ends = x[[0, -1]] if x[-1] > x[0] else x[0] + np.array([-1.0, 1.0])
        self.start, self.end = self.transform.transform(ends)

    def places(self, values: Floats) -> Floats:
        return np.asarray((self.transform.transform(values) - self.start) / (self.end - self.start))

    def values(self, places: Floats) -> Floats:
        return np.asarray(self.transform.inverted().transform(self.start + places * (self.end - self.start)))


def _stretch_if_crowded(ax: Axes, x: Floats, shares: Floats) -> bool:
    """Give a long-tailed number an axis that is even near zero and logarithmic beyond, if that spreads its rows."""
    if not shares.any() or x.size < 3:
        return False
    middle = np.quantile(x, [0.05, 0.95], weights=shares, method="inverted_cdf")
    is_nonzero = (x != 0) & (shares > 0)
    if np.ptp(middle) >= _CROWDED_SHARE * np.ptp(x) or not is_nonzero.any():
        return False
    typical = float(np.quantile(np.abs(x[is_nonzero]), 0.25, weights=shares[is_nonzero], method="inverted_cdf"))
    if np.abs(x).max() < 10 * typical:
        return False
    ax.set_xscale("asinh", linear_width=typical)
    return True


def _set_ticks(ax: Axes, scale: _Scale, x: Floats, is_date: bool, is_stretched: bool) -> None:
    """Ticks within the curve's own range, which leaves the room beyond it to the values that stand apart."""
    if is_date:
        # Matplotlib counts days from 1970 too, unless it has been told otherwise.
        shift = date2num(np.datetime64("1970-01-01"))  # type: ignore[no-untyped-call]
        locator = AutoDateLocator(minticks=2, maxticks=6)  # type: ignore[no-untyped-call]
        ends = (np.datetime64(round(day * _SECONDS_A_DAY), "s").item() for day in (x[0], max(x[-1], x[0] + 1)))
        ticks = _within(locator.tick_values(*ends) - shift, x)  # type: ignore[no-untyped-call]
        ax.set_xticks(ticks, ConciseDateFormatter(locator).format_ticks(ticks + shift))  # type: ignore[no-untyped-call]
        return
    if is_stretched:
        ticks = _round_ticks(scale, x)
    else:
        is_whole = bool(np.all(x == np.round(x)))
        ticks = _within(MaxNLocator(6, steps=[1, 2, 5, 10], integer=is_whole).tick_values(x[0], x[-1]), x)
    labels = [number_text(tick, digits=12) for tick in ticks.tolist()]
    step = 1 if is_stretched else math.ceil(len(labels) * (1 + max(map(len, labels))) / _TICK_CHARACTERS)
    ax.set_xticks(ticks[::step], labels[::step])
    ax.set_xticks([], minor=True)


def _within(ticks: Sequence[float] | Floats, x: Floats) -> Floats:
    slack = _MARGIN * (x[-1] - x[0])
    inside = np.array([tick for tick in ticks if x[0] - slack <= tick <= x[-1] + slack])
    return inside if inside.size else x[:1]


def _round_ticks(scale: _Scale, x: Floats) -> Floats:
    """Zero, then powers of ten, then three times those, each where it does not crowd the ones before."""
    powers = 10.0 ** (np.floor(np.log10(np.abs(x).max())) - np.arange(7))
    candidates = np.r_[0, powers, -powers, 3 * powers, -3 * powers]
    chosen: list[int] = []
    places = scale.places(candidates)
    for index, place in enumerate(places):
        if -_MARGIN <= place <= 1 + _MARGIN and np.all(np.abs(places[chosen] - place) > _TICK_GAP):
            chosen.append(index)
    return np.asarray(np.sort(candidates[chosen]))


def _draw_along(ax: Axes, parts: EffectParts) -> None:
    """Special values within the range, as dots where they lie visibly off the curve."""
    along = parts.along
    gaps = np.abs(along.values - parts.curve.at(along.x))
    for index, is_off in enumerate(gaps > _VISIBLE_GAP * np.ptp(parts.curve.values)):
        if is_off.any():
            ax.scatter(along.x[is_off], along.values[index, is_off], 9, zorder=3, **canvas.point_style(index))


def _apart_width(apart: Points) -> float:
    """More of them squeeze the whole axis, so each needs a larger share of the curve's length."""
    return _APART_WIDTH * (1 + 0.2 * len(apart))


def _draw_apart(ax: Axes, apart: Points, scale: _Scale, shows_rows: bool) -> None:
    width = _apart_width(apart)
    border = 1 + 1.5 * _MARGIN
    places = border + width * (np.arange(len(apart)) + 0.5)
    n_series = len(apart.values)
    ax.axvline(scale.values(np.array([border]))[0], color=canvas.GREY, linewidth=0.8)
    for index in range(n_series):
        x = scale.values(places + 0.5 * width * ((index + 0.5) / n_series - 0.5))
        style = canvas.point_style(index)
        ax.vlines(x, apart.low[index], apart.high[index], color=style["color"], alpha=0.4, linewidth=2)
        ax.scatter(x, apart.values[index], 26, zorder=3, **style)
    names = [canvas.text(name, 9) for name in apart.names]
    if shows_rows:
        names = [f"{name}\n{percent(share, decimals=0)}" for name, share in zip(names, apart.shares, strict=True)]
    ax.set_xticks(scale.values(places), names, minor=True, fontsize="x-small")


def _draw_rows(ax: Axes, parts: EffectParts, scale: _Scale) -> None:
    """A histogram of the training rows, in a strip below the lowest effect."""
    places = scale.places(parts.curve.x)
    edges = np.linspace(0, 1, _ROW_BINS + 1)
    # Each point's rows are spread over the stretch that is nearest to it.
    borders = np.r_[0, (places[1:] + places[:-1]) / 2, 1]
    shares = np.diff(np.interp(edges, borders, np.r_[0, np.cumsum(parts.curve.shares)]))
    shares += np.histogram(scale.places(parts.along.x), edges, weights=parts.along.shares)[0]
    if not shares.any():
        return
    axis = ax.yaxis.get_transform()
    bottom, top = axis.transform(np.array(ax.get_ylim()))
    bottom -= (top - bottom) * _ROWS_HEIGHT / (1 - _ROWS_HEIGHT)
    heights = _ROWS_HEIGHT * shares / shares.max()
    strip = ax.get_xaxis_transform()
    ax.fill_between(
        scale.values(edges), np.r_[heights, 0], step="post", transform=strip, color=_ROWS_COLOUR, linewidth=0
    )
    ax.set_ylim(*axis.inverted().transform(np.array([bottom, top])))
