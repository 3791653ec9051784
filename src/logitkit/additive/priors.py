"""The shapes that a curve or a pair is made of.

A term's values are a sum of components. Each is a set of shapes times independent normal coefficients, and has one
variance, which the data chooses and which may be zero. With only its slope left, a curve is a straight line.
"""

from typing import NamedTuple

import numpy as np

from logitkit.additive.knots import Distribution
from logitkit.additive.terms import Axis, LevelAxis, NumberAxis
from logitkit.arrays import Floats

_FEWEST_KNOTS, _MOST_KNOTS = 10, 32
_FEWEST_PAIR_KNOTS, _MOST_PAIR_KNOTS = 6, 12
_PAIR_SPIKE_SHARE = 0.02
MOST_PAIR_LEVELS = 24
_MOST_PAIR_SHAPES = 64
_NEGLIGIBLE = 1e-10
POWER = 1.0


class Component(NamedTuple):
    kind: str  # components of one kind learn from each other what variances are likely
    shapes: Floats  # (slots, shapes)


class PairSide(NamedTuple):
    """One column as it enters pairs."""

    axis: Axis
    shapes: Floats  # (slots, shapes): uncorrelated over the rows, each with mean 0 and variance 1, smoothest first
    variances: Floats  # their shares of the prior's variance


def curve_axis(column: Distribution, is_monotone: bool, is_straight: bool) -> NumberAxis:
    """A monotone curve has no special values, since it must hold at every number: its codes are knots."""
    most = int(np.clip(2.5 * np.cbrt(column.counts.sum()), _FEWEST_KNOTS, _MOST_KNOTS))
    knots = column.knots(most)
    if is_monotone:
        return NumberAxis(np.union1d(knots, column.codes), np.empty(0))
    if is_straight:
        return NumberAxis(knots, column.codes)
    return NumberAxis(knots, np.sort(np.concatenate([column.codes, column.spikes, column.repeated])))


def curve_components(column: Distribution, axis: NumberAxis, is_straight: bool) -> list[Component]:
    """In the order in which they get to explain the data: the simplest first."""
    points = np.concatenate([axis.knots, axis.specials, [np.nan]])
    spread = _spread_over_slots(column, axis)
    weights = _knot_shares(column, axis.knots)
    ranks = np.interp(axis.knots, column.values, column.ranks)
    components = []
    if len(column.values) > 1:
        line = axis.knots.clip(column.values[0], column.values[-1]).clip(*column.limits)
        line = (line - line[0]) / (line[-1] - line[0])
        components.append(Component("slope", spread @ _standardised(line[:, None], weights)))
    apart = np.isin(points, column.codes)
    apart[-1] = column.has_blanks
    if apart.any():
        components.append(Component("blank", np.eye(axis.size)[:, apart]))
    if is_straight or len(column.values) < 3:
        return components
    inner = np.unique(ranks)
    widths = np.sqrt(np.diff(inner))
    hinges = np.maximum(ranks[:, None] - inner[1:-1], 0) * np.sqrt(inner[2:] - inner[:-2])
    steps = (ranks[:, None] >= inner[1:]) * widths
    trend = _standardised(ranks[:, None], weights)
    components.append(Component("trend", spread @ trend))
    for kind, shapes in (("bend", hinges), ("rough", steps)):
        beyond_trend = shapes - trend @ ((trend.T * weights) @ shapes)
        components.append(Component(kind, spread @ _standardised(beyond_trend, weights)))
    for kind, values in (("spike", column.spikes), ("repeat", column.repeated)):
        own = np.flatnonzero(np.isin(axis.specials, values)) + len(axis.knots)
        if len(own):
            components.append(Component(kind, np.eye(axis.size)[:, own]))
    return components


def _spread_over_slots(column: Distribution, axis: NumberAxis) -> Floats:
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


def _knot_shares(column: Distribution, knots: Floats) -> Floats:
    nearest = np.searchsorted(column.values, (knots[1:] + knots[:-1]) / 2)
    totals = np.concatenate([[0], np.cumsum(column.counts)])[[0, *nearest, len(column.values)]]
    return np.asarray(np.diff(totals) / totals[-1])


def _standardised(shapes: Floats, weights: Floats) -> Floats:
    """Centred, and scaled so that their variances over the rows add up to one."""
    centred = shapes - weights @ shapes
    return np.asarray(centred / np.sqrt(max(float((weights @ centred**2).sum()), _NEGLIGIBLE)))


def number_side(column: Distribution, curve: NumberAxis, is_monotone: bool) -> NumberAxis:
    """A pair's knots and special values are some of its curve's, so that the curve can hold any function of them."""
    most = int(np.clip(0.6 * np.cbrt(column.counts.sum()), _FEWEST_PAIR_KNOTS, _MOST_PAIR_KNOTS))
    knots = np.setdiff1d(curve.knots, column.codes)
    knots = knots[np.unique(np.rint(np.linspace(0, len(knots) - 1, most)).astype(np.intp))]
    if is_monotone:
        return NumberAxis(knots, np.empty(0))
    spikes = column.spikes[column.shares(column.spikes) >= _PAIR_SPIKE_SHARE]
    return NumberAxis(knots, np.union1d(column.codes, spikes))


def number_shapes(column: Distribution, axis: NumberAxis, shares: Floats) -> PairSide:
    """A random walk along the ranks, and a departure from it for each special value and for a blank."""
    ranks = np.interp(axis.knots, column.values, column.ranks)
    steps = np.tri(len(ranks), k=-1)[:, :-1] * np.sqrt(np.diff(ranks))
    walk = _spread_over_slots(column, axis) @ _standardised(steps, _knot_shares(column, axis.knots))
    apart = np.eye(axis.size)[:, len(ranks) :] * (shares[len(ranks) :] > 0)
    return _principal_shapes(axis, np.hstack([walk, apart]), shares)


def level_side(counts: Floats) -> LevelAxis:
    commonest = np.argsort(-counts, kind="stable")[:MOST_PAIR_LEVELS]
    return LevelAxis(np.sort(commonest[counts[commonest] > 0]))


def level_shapes(axis: LevelAxis, shares: Floats) -> PairSide:
    return _principal_shapes(axis, np.diag((shares > 0).astype(np.float64)), shares)


def _principal_shapes(axis: Axis, shapes: Floats, shares: Floats) -> PairSide:
    centred = shapes - shares @ shapes
    variances, rotation = np.linalg.eigh((centred.T * shares) @ centred)
    kept = np.flatnonzero(variances > _NEGLIGIBLE)[::-1]
    variances = variances[kept]
    return PairSide(axis, centred @ rotation[:, kept] / np.sqrt(variances), variances**POWER / (variances**POWER).sum())


def pair_components(first: PairSide, second: PairSide) -> list[Component]:
    """Products of the two columns' shapes: the smoothest one alone, and then the likeliest of all of them."""
    variances = np.outer(first.variances, second.variances)
    likeliest = np.argsort(-variances, axis=None, kind="stable")[:_MOST_PAIR_SHAPES]
    down, across = np.unravel_index(likeliest, variances.shape)
    products = (first.shapes[:, None, down] * second.shapes[None, :, across]).reshape(-1, len(likeliest))
    whole = Component("pair", products * np.sqrt(variances[down, across]))
    return [whole, Component("product", products[:, :1])] if len(likeliest) > 1 else [whole]
