"""A term's effect in a few words, such as "rises to 45, then level"."""

import math
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import numpy as np

from logitkit.arrays import Floats
from logitkit.evaluation.effects import EffectAxis, MainEffect, PairEffect
from logitkit.evaluation.shapes import (
    EffectParts,
    Points,
    grids_of,
    holds_dates,
    number_text,
    shown_slots,
    slot_shares,
    strongest_grid,
)
from logitkit.text import shorten

# Rows and levels rarer than this are left out of the words, though not out of the pictures.
_RARE_SHARE = 0.005
# A change smaller than this in log-odds, or than this share of the curve's whole range, is called level.
_SMALLEST_CHANGE = 0.05
_LEVEL_SHARE = 0.15
# One more bend is described only if it takes this share of the curve's variance out of the error.
_WORTH_A_BEND = 0.02
_MOST_BENDS = 2
_MOST_POINTS = 25
_MOST_LEVELS = 50
_LARGEST_LOG_ODDS = 700


class Description(NamedTuple):
    """`odds` is how many times the odds differ between the term's two ends, for the class `towards`."""

    term: str
    shape: str
    odds: str
    towards: str


def describe(effect: MainEffect | PairEffect) -> Description:
    """Of three or more classes, it speaks of the one that the term moves the most."""
    if isinstance(effect, PairEffect):
        return _describe_pair(effect)
    parts = EffectParts.of(effect)
    output = int(parts.strongest_series(1)[0])
    parts = parts.series([output])
    apart = _common(parts.apart) if effect.curve is None else parts.apart.take(parts.apart.shares >= _RARE_SHARE)
    values = apart.values[0]
    if effect.curve is None:
        shape = _levels_shape(apart)
    else:
        curve = _where_rows_lie(parts)
        usual = float(np.average(curve.values[0], weights=curve.shares))
        shape = "; ".join([_curve_shape(curve, holds_dates(effect.curve.x)), *_apart_shapes(apart, usual)])
        values = np.r_[values, curve.values[0]]
    return Description(
        shorten(effect.column, 40), shape, odds_text(np.ptp(values)), _class_text(effect.classes[output])
    )


def odds_text(log_odds: float) -> str:
    r"""What a change in the log-odds multiplies the odds by.

    >>> [odds_text(change).removeprefix("\u00d7") for change in (0.5, -4, 6)]
    ['1.65', '0.018', '403']
    """
    ratio = math.exp(min(log_odds, _LARGEST_LOG_ODDS))
    if 0.1 <= ratio < 100:
        return f"\u00d7{ratio:,.2f}"
    return f"\u00d7{ratio:,.0f}" if 1 < ratio < 1e6 else f"\u00d7{ratio:.2g}"


def _class_text(label: Any) -> str:
    return shorten(label, 30)


def _common(levels: Points) -> Points:
    """Leave out the rare levels, unless there are hardly any others."""
    is_common = levels.shares >= _RARE_SHARE
    return levels.take(is_common) if np.count_nonzero(is_common) >= 2 else levels


def _levels_shape(levels: Points) -> str:
    values = levels.values[0]
    if np.ptp(values) < _SMALLEST_CHANGE:
        return "about the same for every level"
    highest, lowest = (shorten(levels.names[at], 30) for at in (values.argmax(), values.argmin()))
    if len(levels) == 2:
        return f"higher for {highest} than for {lowest}"
    return f"highest for {highest}, lowest for {lowest}"


def _apart_shapes(apart: Points, usual: float) -> list[str]:
    """The blanks and special values that clearly differ from the curve's average."""
    shapes = []
    for name, value, low, high in zip(apart.names, apart.values[0], apart.low[0], apart.high[0], strict=True):
        if abs(value - usual) >= 2 * _SMALLEST_CHANGE and not low < usual < high:
            place = "when blank" if name == "(blank)" else f"at exactly {shorten(name, 20)}"
            shapes.append(f"{'higher' if value > usual else 'lower'} {place}")
    return shapes


def _where_rows_lie(parts: EffectParts) -> Points:
    """The curve without its thinly held ends, on few enough points to try every way of bending it."""
    curve = parts.curve
    shares = parts.row_shares + np.finfo(float).eps
    curve = Points(curve.x, curve.names, curve.values, curve.low, curve.high, shares / shares.sum())
    below = np.cumsum(curve.shares)
    kept = np.flatnonzero((below > _RARE_SHARE) & (below - curve.shares < 1 - _RARE_SHARE))
    return curve.take(kept[np.unique(np.linspace(0, kept.size - 1, _MOST_POINTS).round().astype(int))])


def _curve_shape(curve: Points, is_date: bool) -> str:
    values = curve.values[0]
    spread = float(np.ptp(values))
    if spread < _SMALLEST_CHANGE:
        return "level"
    corners = _corners(curve)
    margins = (curve.high[0] - curve.low[0]) / 2
    stretches: list[tuple[str, int]] = []
    for start, end in pairwise(corners):
        change = values[end] - values[start]
        doubt = min(max(margins[start], margins[end]), spread / 2)
        is_level = abs(change) < max(_SMALLEST_CHANGE, _LEVEL_SHARE * spread, doubt)
        word = "level" if is_level else "rises" if change > 0 else "falls"
        if stretches and stretches[-1][0] == word:
            stretches.pop()
        stretches.append((word, end))
    if len(stretches) == 1:
        return {"level": "no clear trend"}.get(stretches[0][0], f"{stretches[0][0]} throughout")
    earlier = [
        f"{word} to {number_text(curve.x[end], is_date, digits=_digits(curve.x))}" for word, end in stretches[:-1]
    ]
    return f"{', '.join(earlier)}, then {stretches[-1][0]}"


def _digits(x: Floats) -> int:
    """Two, or as many more as it takes to tell places apart on a range that lies far from zero."""
    return 2 + max(0, math.floor(math.log10(np.abs(x).max())) - math.floor(math.log10(np.ptp(x))))


def _corners(curve: Points) -> list[int]:
    """The ends, and the fewest bends between them through which straight pieces follow the curve."""
    values = curve.values[0]
    # Distance is counted in rows, so that a long thin tail is one short stretch.
    ranks = np.cumsum(curve.shares) - curve.shares / 2
    weights = (curve.shares + curve.shares.mean()) / 2

    def error(corners: list[int]) -> float:
        return float(weights @ (values - np.interp(ranks, ranks[corners], values[corners])) ** 2)

    last = len(curve) - 1
    price = _WORTH_A_BEND * float(weights @ (values - np.average(values, weights=weights)) ** 2)
    ways = [[0, *bends, last] for count in range(_MOST_BENDS + 1) for bends in combinations(range(1, last), count)]
    return min(ways, key=lambda corners: error(corners) + price * len(corners))


def _describe_pair(pair: PairEffect) -> Description:
    output = strongest_grid(pair)
    first, first_names = _common_slots(pair.first)
    second, second_names = _common_slots(pair.second)
    grid = grids_of(pair)[output][np.ix_(first, second)]
    row, column = np.unravel_index(grid.argmax(), grid.shape)
    shape = f"adds most where {first_names[row]} and {second_names[column]}"
    term = f"{shorten(pair.first.column, 25)} and {shorten(pair.second.column, 25)}"
    return Description(term, shape, odds_text(np.ptp(grid)), _class_text(pair.classes[output]))


def _common_slots(axis: EffectAxis) -> tuple[list[int], list[str]]:
    """A pair's slots along one side, without the rare ones, and a clause for each."""
    slots, names = shown_slots(axis, _MOST_LEVELS)
    shares = slot_shares(axis)[slots]
    n_points = 0 if axis.x is None else len(axis.x)
    kept = np.flatnonzero(shares >= min(_RARE_SHARE, shares.max() / 2)).tolist()
    column = shorten(axis.column, 25)
    clauses = [f"{column} is {'near ' if slots[at] < n_points else ''}{shorten(names[at], 25)}" for at in kept]
    return slots[kept].tolist(), clauses
