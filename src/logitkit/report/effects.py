"""A term's effect in a few words, such as "rises to 45, then level"."""

import math
from itertools import combinations, groupby
from typing import Any, NamedTuple

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.evaluation.effects import EffectAxis, MainEffect, PairEffect
from logitkit.evaluation.shapes import (
    EffectParts,
    Points,
    cell_shares,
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
_THIN_END_SHARE = 0.03
# A change smaller than this in log-odds, or than this share of the curve's largest change, is called level.
_SMALLEST_CHANGE = 0.05
_LEVEL_SHARE = 0.15
# A stretch that goes on the same way is called level only if its slope falls below this share.
_LEVEL_SLOPE = 0.25
_SEVERAL = 3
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
    if effect.curve is None:
        levels = _common(parts.apart)
        shape = _levels_shape(levels)
        spread = float(np.ptp(levels.values))
    else:
        curve = _where_rows_lie(parts)
        usual = float(np.average(curve.values[0], weights=curve.shares))
        clauses = [_curve_shape(curve, holds_dates(effect.curve.x)), *_special_shapes(parts, usual)]
        shape = "; ".join(clauses)
        spread = _spread(parts)
    return Description(shorten(effect.column, 40), shape, odds_text(spread), _class_text(effect.classes[output]))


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
    ends = levels.take(np.array([values.argmax(), values.argmin()]))
    if np.ptp(values) < np.min(ends.high - ends.low) / 2:
        return "no clear difference between levels"
    highest, lowest = (shorten(name, 30) for name in ends.names)
    if len(levels) == 2:
        return f"higher for {highest} than for {lowest}"
    return f"highest for {highest}, lowest for {lowest}"


def _spread(parts: EffectParts) -> float:
    """From a number's lowest effect to its highest, without the few rows at either extreme."""
    every = (parts.curve, parts.along, parts.apart)
    values = np.concatenate([points.values[0] for points in every])
    shares = np.concatenate([points.shares for points in every])
    return float(np.ptp(np.quantile(values, [_RARE_SHARE, 1 - _RARE_SHARE], weights=shares, method="inverted_cdf")))


def _special_shapes(parts: EffectParts, usual: float) -> list[str]:
    """The blanks and special values that clearly differ from the curve, or from its average, `usual`."""
    shapes = []
    on_curve = parts.curve.at(parts.along.x)[0]
    is_off_curve = (on_curve < parts.along.low[0]) | (on_curve > parts.along.high[0])
    if np.count_nonzero(is_off_curve) >= _SEVERAL:
        shapes.append("several exact values stand out")
    apart = parts.apart.take(parts.apart.shares >= _RARE_SHARE)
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
    if np.ptp(values) < _SMALLEST_CHANGE:
        return "level"
    places = [number_text(x, is_date, digits=_digits(curve.x)) for x in curve.x.tolist()]
    if len(curve) == 2:
        return f"higher at {places[values.argmax()]} than at {places[values.argmin()]}"
    corners = _corners(curve)
    # Of neighbouring stretches that go the same way, only the last one's end is named.
    stretches = zip(_directions(curve.take(np.array(corners))), corners[1:], strict=True)
    *earlier, (last, _) = (list(run)[-1] for _, run in groupby(stretches, key=lambda stretch: stretch[0]))
    if not earlier:
        return "no clear trend" if last == "level" else f"{last} throughout"
    return f"{', '.join(f'{word} to {places[end]}' for word, end in earlier)}, then {last}"


def _directions(corners: Points) -> list[str]:
    """Whether each stretch between corners rises, falls or is level, judged beside the one that changes most."""
    changes = np.diff(corners.values[0])
    slopes = changes / np.diff(corners.x)
    margins = (corners.high[0] - corners.low[0]) / 2
    main = int(np.abs(changes).argmax())
    largest = abs(changes[main])
    if largest < max(_SMALLEST_CHANGE, margins[main : main + 2].min()):
        return ["level"] * changes.size

    words = []
    for index, change in enumerate(changes):
        if change * changes[main] > 0:
            is_level = slopes[index] / slopes[main] < _LEVEL_SLOPE and abs(change) < 2 * _LEVEL_SHARE * largest
        else:
            is_level = abs(change) < max(_SMALLEST_CHANGE, _LEVEL_SHARE * largest, margins[index : index + 2].max())
        direction = "rises" if change > 0 else "falls"
        words.append("level" if is_level else direction)
    return words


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
    first, first_names = _slot_clauses(pair.first)
    second, second_names = _slot_clauses(pair.second)
    grid = grids_of(pair)[output][np.ix_(first, second)]
    shares = cell_shares(pair)[np.ix_(first, second)]
    is_common = shares >= min(_RARE_SHARE / 2, shares.max() / 2)
    row, column = np.unravel_index(np.where(is_common, grid, -np.inf).argmax(), grid.shape)
    shape = f"adds most where {first_names[row]} and {second_names[column]}"
    term = f"{shorten(pair.first.column, 25)} and {shorten(pair.second.column, 25)}"
    return Description(term, shape, odds_text(np.ptp(grid[is_common])), _class_text(pair.classes[output]))


def _slot_clauses(axis: EffectAxis) -> tuple[Ints, list[str]]:
    """A pair's slots along one side, and a clause for each.

    A number's end point is its most extreme row, far from the others that share it, so a thinly held one is left out.
    """
    n_points = 0 if axis.x is None else len(axis.x)
    ends = (0, n_points - 1) if n_points > _SEVERAL else ()
    thin_ends = [end for end in ends if slot_shares(axis)[end] < _THIN_END_SHARE]
    clauses = {
        slot: f"{shorten(axis.column, 25)} {'is near' if slot < n_points else 'is'} {shorten(name, 25)}"
        for slot, name in zip(*shown_slots(axis, _MOST_LEVELS), strict=True)
        if slot not in thin_ends
    }
    return np.array(list(clauses)), list(clauses.values())
