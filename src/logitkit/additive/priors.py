"""The shapes that a curve or a pair is made of.

A term's values are a sum of components. Each is a set of shapes times independent normal coefficients, and has one
variance, which the data chooses and which may be zero. With only its slope left, a curve is a straight line.
"""

from typing import NamedTuple

import numpy as np

from logitkit.additive.knots import NumberSummary
from logitkit.additive.terms import Axis, LevelAxis, NumberAxis
from logitkit.arrays import Floats

_FEWEST_KNOTS, _MOST_KNOTS = 10, 32
_FEWEST_PAIR_KNOTS, _MOST_PAIR_KNOTS = 6, 12
_PAIR_SPIKE_SHARE = 0.02
_MOST_PAIR_LEVELS = 24
_NEGLIGIBLE = 1e-10


class Component(NamedTuple):
    kind: str  # components of one kind learn from each other what variances are likely
    shapes: Floats  # (slots, shapes)


class PairSide(NamedTuple):
    """One column as it enters pairs."""

    axis: Axis
    shapes: Floats  # (slots, shapes): uncorrelated over the rows, each with mean 0 and variance 1, smoothest first
    variances: Floats  # their shares of the prior's variance
    plain: dict[str, Floats]  # a number's straight line, and its trend along the ranks: (slots, 1) each


def curve_axis(column: NumberSummary, is_monotone: bool, is_straight: bool) -> NumberAxis:
    """A monotone curve has no special values, since it must hold at every number: its codes are knots."""
    most = int(np.clip(2.5 * np.cbrt(column.counts.sum()), _FEWEST_KNOTS, _MOST_KNOTS))
    knots = column.knots(most)
    if is_monotone:
        return NumberAxis(np.union1d(knots, column.codes), np.empty(0))
    if is_straight:
        return NumberAxis(knots, column.codes)
    return NumberAxis(knots, np.sort(np.concatenate([column.codes, column.spikes, column.repeated])))


def curve_components(column: NumberSummary, axis: NumberAxis, is_straight: bool) -> list[Component]:
    """In the order in which they get to explain the data. A line comes after the shapes that level off in the tails."""
    spread = _spread_over_slots(column, axis)
    weights = _knot_shares(column, axis.knots)
    on_knots: dict[str, Floats] = {}
    can_bend = not is_straight and len(column.values) > 2
    if can_bend:
        on_knots |= _bends(np.interp(axis.knots, column.values, column.ranks), weights)
    if len(column.values) > 1:
        on_knots["slope"] = _line(column, axis.knots, weights)
    components = [Component(kind, spread @ shapes) for kind, shapes in on_knots.items()]
    is_special = np.arange(axis.size) >= len(axis.knots)
    points = np.concatenate([axis.knots, axis.specials, [np.nan]])
    own_slots = {"blank": np.isin(points, column.codes) | (np.isnan(points) & column.has_blanks)}
    if can_bend:
        own_slots["spike"] = is_special & np.isin(points, column.spikes)
        own_slots["repeat"] = is_special & np.isin(points, column.repeated)
    return components + [Component(kind, np.eye(axis.size)[:, own]) for kind, own in own_slots.items() if own.any()]


def _line(column: NumberSummary, knots: Floats, weights: Floats) -> Floats:
    line = knots.clip(column.values[0], column.values[-1]).clip(*column.limits)
    return _standardised((line[:, None] - line[0]) / (line[-1] - line[0]), weights)


def _bends(ranks: Floats, weights: Floats) -> dict[str, Floats]:
    """A trend along the ranks, random changes in its slope, and random steps."""
    distinct = np.unique(ranks)
    trend = _standardised(ranks[:, None], weights)
    hinges = np.maximum(ranks[:, None] - distinct[1:-1], 0) * np.sqrt(distinct[2:] - distinct[:-2])
    steps = (ranks[:, None] >= distinct[1:]) * np.sqrt(np.diff(distinct))
    beyond_trend = np.eye(len(ranks)) - trend @ (trend.T * weights)
    return {
        "trend": trend,
        "bend": _standardised(beyond_trend @ hinges, weights),
        "rough": _standardised(beyond_trend @ steps, weights),
    }


def _spread_over_slots(column: NumberSummary, axis: NumberAxis) -> Floats:
    """(slots, knots): a special value starts from the curve at that value, but a code or a blank from zero."""
    on_curve = interpolation(NumberAxis(axis.knots, np.empty(0)), np.concatenate([axis.knots, axis.specials, [np.nan]]))
    on_curve[len(axis.knots) + np.flatnonzero(np.isin(axis.specials, column.codes))] = 0
    return on_curve[:, :-1]


def interpolation(axis: NumberAxis, numbers: Floats) -> Floats:
    """(numbers, slots): the weights that give a curve's values at these numbers."""
    slots, fractions = axis.locate(numbers)
    out = np.zeros((len(numbers), axis.size + 1))
    out[np.arange(len(numbers)), slots] = 1 - fractions
    out[np.arange(len(numbers)), slots + 1] = fractions
    return out[:, :-1]


def _knot_shares(column: NumberSummary, knots: Floats) -> Floats:
    nearest = np.searchsorted(column.values, (knots[1:] + knots[:-1]) / 2)
    totals = np.concatenate([[0], np.cumsum(column.counts)])[[0, *nearest, len(column.values)]]
    return np.asarray(np.diff(totals) / totals[-1])


def _standardised(shapes: Floats, weights: Floats) -> Floats:
    """Centred, and scaled so that their variances over the rows add up to one."""
    centred = shapes - weights @ shapes
    return np.asarray(centred / np.sqrt(max(float((weights @ centred**2).sum()), _NEGLIGIBLE)))


def number_side(column: NumberSummary, curve: NumberAxis, is_monotone: bool) -> NumberAxis:
    """A pair's knots and special values are some of its curve's, so that the curve can hold any function of them."""
    most = int(np.clip(0.6 * np.cbrt(column.counts.sum()), _FEWEST_PAIR_KNOTS, _MOST_PAIR_KNOTS))
    knots = np.setdiff1d(curve.knots, column.codes)
    knots = knots[np.unique(np.rint(np.linspace(0, len(knots) - 1, most)).astype(np.intp))]
    if is_monotone:
        return NumberAxis(knots, np.empty(0))
    spikes = column.spikes[column.shares(column.spikes) >= _PAIR_SPIKE_SHARE]
    return NumberAxis(knots, np.union1d(column.codes, spikes))


def number_shapes(column: NumberSummary, axis: NumberAxis, shares: Floats) -> PairSide:
    """A random walk along the ranks, and a departure from it for each special value and for a blank."""
    ranks = np.interp(axis.knots, column.values, column.ranks)
    steps = np.tri(len(ranks), k=-1)[:, :-1] * np.sqrt(np.diff(ranks))
    spread = _spread_over_slots(column, axis)
    weights = _knot_shares(column, axis.knots)
    apart = np.eye(axis.size)[:, len(ranks) :] * (shares[len(ranks) :] > 0)
    side = _principal_shapes(axis, np.hstack([spread @ _standardised(steps, weights), apart]), shares)
    if len(ranks) < 3:
        return side
    plain = {"lines": _line(column, axis.knots, weights), "trends": _standardised(ranks[:, None], weights)}
    return side._replace(plain={kind: spread @ shape for kind, shape in plain.items()})


def level_side(counts: Floats) -> LevelAxis:
    commonest = np.argsort(-counts, kind="stable")[:_MOST_PAIR_LEVELS]
    return LevelAxis(np.sort(commonest[counts[commonest] > 0]))


def level_shapes(axis: LevelAxis, shares: Floats) -> PairSide:
    return _principal_shapes(axis, np.diag((shares > 0).astype(np.float64)), shares)


def _principal_shapes(axis: Axis, shapes: Floats, shares: Floats) -> PairSide:
    centred = shapes - shares @ shapes
    variances, rotation = np.linalg.eigh((centred.T * shares) @ centred)
    kept = np.flatnonzero(variances > _NEGLIGIBLE)[::-1]
    variances = variances[kept]
    return PairSide(axis, centred @ rotation[:, kept] / np.sqrt(variances), variances / variances.sum(), {})


def pair_components(first: PairSide, second: PairSide, most: int) -> list[Component]:
    """Products of the two columns' shapes: first those that are plain along each number, then the `most` likeliest."""
    components = []
    for kind in first.plain or second.plain:
        factors = [side.plain.get(kind, side.shapes * np.sqrt(side.variances)) for side in (first, second)]
        components.append(Component(kind, np.asarray(np.kron(*factors), np.float64)))
    variances = np.outer(first.variances, second.variances)
    likeliest = np.argsort(-variances, axis=None, kind="stable")[:most]
    down, across = np.unravel_index(likeliest, variances.shape)
    products = (first.shapes[:, None, down] * second.shapes[None, :, across]).reshape(-1, len(likeliest))
    return [*components, Component("pair", products * np.sqrt(variances[down, across]))]
