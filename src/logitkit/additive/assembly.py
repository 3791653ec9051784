"""From the engine's coefficients to terms that can be read: pairs purified, and main effects centred."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from logitkit.additive.design import Design
from logitkit.additive.lines import LineRidge
from logitkit.additive.priors import interpolation
from logitkit.additive.purifying import additive_part, average_slices
from logitkit.additive.ridges import BlockRidge, CellRidge, Ridge
from logitkit.additive.smooths import Smooth
from logitkit.additive.terms import (
    AdditiveFit,
    Axis,
    Curve,
    LevelAxis,
    LevelEffects,
    NumberAxis,
    PairCells,
    PairGrid,
    find,
)
from logitkit.arrays import Floats
from logitkit.data.binned import BandedGram

_ROUNDING = 1e-9  # log-odds

MainTerm = Curve | LevelEffects


def assemble(
    design: Design,
    row_grams: Sequence[BandedGram],
    column_means: Floats,
    covariances: Mapping[Smooth | Ridge, Floats],
    unmodelled: Sequence[Floats],
    monotone: Collection[int],
    converged: bool,
) -> AdditiveFit:
    """`row_grams` and `unmodelled` go with the design's smooths. The Grams' weights add up to one."""
    mains: dict[int, MainTerm] = {}
    pairs: list[PairGrid | PairCells] = []
    linear_coef = np.empty((len(design.intercept), 0))
    for smooth, gram, extra in zip(design.smooths, row_grams, unmodelled, strict=True):
        if len(smooth.columns) == 1:
            mains[smooth.columns[0]] = _curve(smooth, gram.totals(), covariances[smooth], extra)
    for term, span in design.spans():
        if isinstance(term, BlockRidge):
            linear_coef = term.coef
        elif isinstance(term, LineRidge):
            mains |= {curve.columns[0]: curve for curve in term.curves(np.sqrt(covariances[term]))}
        elif isinstance(term, CellRidge):
            pairs.append(PairCells((term.columns[0], term.columns[1]), term.cells, term.coef, column_means[span]))
        elif isinstance(term, Ridge):
            errors = _level_errors(covariances[term], column_means[span])
            mains[term.columns[0]] = LevelEffects((term.columns[0],), term.coef, errors, column_means[span])
    for smooth, gram in zip(design.smooths, row_grams, strict=True):
        if len(smooth.columns) == 2:
            pairs.append(_purified(smooth, gram, mains, any(position in monotone for position in smooth.columns)))
    intercept = design.intercept + sum(main.values @ main.shares for main in mains.values())
    centred = [_centred(mains[position]) for position in sorted(mains)]
    return AdditiveFit([*centred, *pairs], intercept, linear_coef, converged)


def _curve(smooth: Smooth, shares: Floats, covariance: Floats, unmodelled: Floats) -> Curve:
    [axis] = smooth.axes
    assert isinstance(axis, NumberAxis)
    basis = smooth.basis - shares @ smooth.basis
    variances = covariance @ basis.T**2 if covariance.ndim == 2 else ((basis @ covariance) * basis).sum(axis=2)
    return Curve((smooth.columns[0],), axis, smooth.values, np.sqrt(np.maximum(variances, 0) + unmodelled), shares)


def _level_errors(covariance: Floats, shares: Floats) -> Floats:
    """Of each level's effect less the average effect."""
    if covariance.ndim == 2:
        own, with_average = covariance, covariance * shares
    else:
        own, with_average = np.einsum("kii->ki", covariance), covariance @ shares
    return np.asarray(np.sqrt(np.maximum(own - 2 * with_average + (with_average @ shares)[:, None], 0)))


def _purified(smooth: Smooth, gram: BandedGram, mains: dict[int, MainTerm], is_monotone: bool) -> PairGrid:
    """The pair without its additive part, which is added to `mains`."""
    first, second = smooth.axes
    grid = smooth.values.reshape(-1, first.size, second.size)
    shares = gram.totals().reshape(first.size, second.size)
    parts = average_slices(grid, shares) if is_monotone else additive_part(grid, gram)
    for position, axis, part in zip(smooth.columns, smooth.axes, parts, strict=True):
        main = mains[position]
        mains[position] = replace(main, values=main.values + _on_slots_of(main, axis, part))
    pure = grid - parts[0][:, :, None] - parts[1][:, None, :]
    # The last slot is for blanks or other levels. If training had none, they get the average effect.
    pure[:, -1] *= shares[-1].any()
    pure[:, :, -1] *= shares[:, -1].any()
    return PairGrid((smooth.columns[0], smooth.columns[1]), (first, second), pure, shares)


def _on_slots_of(main: MainTerm, axis: Axis, values: Floats) -> Floats:
    """A function on a pair's axis, at each slot of that column's main effect."""
    if isinstance(axis, LevelAxis):
        return values[:, find(axis.levels, np.arange(len(main.shares)))]
    assert isinstance(main, Curve)
    at_knots = [np.interp(main.axis.knots, axis.knots, line[: len(axis.knots)]) for line in values]
    return np.hstack([at_knots, values @ interpolation(axis, np.append(main.axis.specials, np.nan)).T])


def _centred(main: MainTerm) -> MainTerm:
    values = main.values - (main.values @ main.shares)[:, None]
    if isinstance(main, LevelEffects):
        return replace(main, values=values * (main.shares > 0))
    values[:, -1] *= main.shares[-1] > 0
    return _without_plain_specials(replace(main, values=values))


def _without_plain_specials(curve: Curve) -> Curve:
    """A value whose effect turned out to be the curve's own is not special."""
    knots, specials = curve.axis.knots, curve.axis.specials
    if not len(specials):
        return curve
    on_curve = interpolation(NumberAxis(knots, np.empty(0)), specials)[:, :-1]
    departures = curve.values[:, len(knots) : -1] - curve.values[:, : len(knots)] @ on_curve.T
    is_plain = np.abs(departures).max(axis=0) < _ROUNDING
    shares = curve.shares.copy()
    shares[: len(knots)] += shares[len(knots) : -1][is_plain] @ on_curve[is_plain]
    kept = np.concatenate([np.ones(len(knots), bool), ~is_plain, [True]])
    axis = NumberAxis(knots, specials[~is_plain])
    return Curve(curve.columns, axis, curve.values[:, kept], curve.errors[:, kept], shares[kept])
