"""Terms that can only rise, or only fall, along a column.

Such a term is rebuilt from shapes that each have the right direction, with coefficients that may not be negative. A
pair with a monotone column is monotone on its own, in every slice. So the whole model is, whatever the other columns
hold, and not only on average.
"""

from collections.abc import Mapping

import numpy as np
from scipy import linalg

from logitkit.additive.options import Direction
from logitkit.additive.smooths import Smooth
from logitkit.additive.terms import Axis, LevelAxis, NumberAxis
from logitkit.arrays import Floats

_LOOSENESS = 0.02  # the share of each step's variance that is its own, which keeps their covariance invertible
_NEGLIGIBLE = 1e-12
_MOST_RAMPS = 6
_LEAST_PAIR_VARIANCE = 0.01


def constrain(smooth: Smooth, shares: Floats, directions: Mapping[int, Direction]) -> None:
    """`shares` has the rows' weight in each of the term's slots."""
    if len(smooth.columns) == 1:
        _constrain_curve(smooth, shares, sign=1.0 if directions[smooth.columns[0]] == "up" else -1.0)
    else:
        _constrain_pair(smooth, shares, directions)


def _constrain_curve(smooth: Smooth, shares: Floats, sign: float) -> None:
    """The coefficients become the steps from knot to knot, under the prior that the curve had. A blank stays free."""
    knots = len(shares) - 1
    prior = smooth.shapes * smooth.deviations(smooth.variances)
    changes = np.diff(prior[:knots], axis=0)
    covariance = changes @ changes.T
    moving = np.flatnonzero(covariance.diagonal() > _NEGLIGIBLE * covariance.diagonal().max(initial=0))
    sizes = np.sqrt(covariance.diagonal()[moving])
    correlation = covariance[np.ix_(moving, moving)] / np.outer(sizes, sizes)
    steps = sign * sizes * (np.arange(knots)[:, None] > moving)
    start = np.maximum(sign * np.diff(smooth.values[:, :knots])[:, moving] / sizes, 0)
    if len(moving) and correlation.min() > 1 - _NEGLIGIBLE:  # a straight line, which has one coefficient
        steps = steps.sum(axis=1, keepdims=True)
        start = start.mean(axis=1, keepdims=True)
        correlation = np.ones((1, 1))
    else:
        correlation += _LOOSENESS * np.eye(len(moving))
    on_knots = shares[:knots] / shares[:knots].sum()
    basis = np.vstack([steps - on_knots @ steps, np.zeros(steps.shape[1])])
    precision = np.linalg.inv(correlation)
    is_bounded = np.ones(len(correlation), bool)
    if shares[-1]:
        deviation = np.linalg.norm(prior[-1])
        basis = np.column_stack([basis, deviation * (np.arange(knots + 1) == knots)])
        start = np.column_stack([start, (smooth.values[:, -1] - smooth.values[:, :knots] @ on_knots) / deviation])
        precision = linalg.block_diag(precision, 1.0)
        is_bounded = np.append(is_bounded, False)
    smooth.set_bounded_basis(basis - shares @ basis, start, (precision + precision.T) / 2, is_bounded)


def _constrain_pair(smooth: Smooth, shares: Floats, directions: Mapping[int, Direction]) -> None:
    grid = shares.reshape([axis.size for axis in smooth.axes])
    factors = []
    for position, axis, own in zip(smooth.columns, smooth.axes, (grid.sum(axis=1), grid.sum(axis=0)), strict=True):
        if position in directions and isinstance(axis, NumberAxis):
            rising = _ramps(axis) if directions[position] == "up" else 1 - _ramps(axis)
            rising[-1] = own[:-1] @ rising[:-1] / own[:-1].sum()  # a blank counts as an average value
            factors.append((rising, rising - own @ rising))
        else:
            factors.append((_regions(axis, own),) * 2)
    (first, first_centred), (second, second_centred) = factors
    if all(position in directions for position in smooth.columns):
        # "Both are high" and "either is high" each rise along both columns.
        basis = np.hstack([np.kron(first, second), -np.kron(1 - first, 1 - second)])
    else:
        basis = np.kron(first_centred, second_centred)
    basis -= shares @ basis
    variance = float(np.square(smooth.values[0]) @ shares) + _LEAST_PAIR_VARIANCE
    basis *= 2 * np.sqrt(variance / max(float((shares @ basis**2).sum()), _NEGLIGIBLE))
    width = basis.shape[1]
    smooth.set_bounded_basis(basis, np.zeros((1, width)), np.eye(width), np.ones(width, bool))


def _ramps(axis: NumberAxis) -> Floats:
    """(slots, ramps): each rises from 0 to 1 over its own run of knots, and is 0 in the slots off the curve."""
    knots = len(axis.knots)
    edges = np.linspace(0, knots - 1, min(knots - 1, _MOST_RAMPS) + 1)
    ramps = np.zeros((axis.size, max(knots - 1, 1) if knots <= _MOST_RAMPS else _MOST_RAMPS))
    ramps[:knots, : len(edges) - 1] = np.clip((np.arange(knots)[:, None] - edges[:-1]) / np.diff(edges), 0, 1)
    return ramps


def _regions(axis: Axis, shares: Floats) -> Floats:
    """Functions that are never negative, and so keep the direction of whatever they multiply."""
    indicators = np.eye(axis.size)
    if isinstance(axis, LevelAxis):
        return indicators[:, shares > 0]
    is_on_curve = np.arange(axis.size) < len(axis.knots)
    ramps = _ramps(axis)
    return np.hstack([ramps, is_on_curve[:, None] - ramps, indicators[:, ~is_on_curve & (shares > 0)]])
