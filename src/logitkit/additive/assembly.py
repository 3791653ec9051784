"""From the engine's coefficients to terms that can be read: each averages zero over the training rows."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from logitkit.additive.design import LearnedTerm
from logitkit.additive.lines import LineTerm
from logitkit.additive.priors import interpolation
from logitkit.additive.purifying import average_slices
from logitkit.additive.shrunken import BlockTerm, CellTerm, LevelTerm
from logitkit.additive.smooths import CurveSmooth, Smooth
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

_ROUNDING = 1e-9  # log-odds

MainTerm = Curve | LevelEffects


class Assembly:
    """Takes the terms one at a time. A pair comes after its two main effects."""

    def __init__(self, intercept: Floats, covariances: Mapping[LearnedTerm, Floats]) -> None:
        self._intercept = intercept
        self._covariances = covariances
        self._mains: dict[int, MainTerm] = {}
        self._pairs: list[PairGrid | PairCells] = []
        self._linear_coef = np.empty((len(intercept), 0))

    def add_curve(self, smooth: CurveSmooth, shares: Floats, unmodelled: Floats) -> None:
        basis = smooth.basis - shares @ smooth.basis
        covariance = self._covariances[smooth]
        variances = covariance @ basis.T**2 if covariance.ndim == 2 else ((basis @ covariance) * basis).sum(axis=2)
        errors = np.sqrt(np.maximum(variances, 0) + unmodelled)
        [position] = smooth.columns
        self._mains[position] = Curve((position,), smooth.axis, smooth.values, errors, shares)

    def add_shrunken(self, term: LearnedTerm, column_means: Floats) -> None:
        covariance = self._covariances[term]
        if isinstance(term, BlockTerm):
            self._linear_coef = term.coef
        elif isinstance(term, LineTerm):
            self._mains |= {curve.columns[0]: curve for curve in term.curves(np.sqrt(covariance))}
        elif isinstance(term, CellTerm):
            self._pairs.append(PairCells((term.columns[0], term.columns[1]), term.cells, term.coef, column_means))
        elif isinstance(term, LevelTerm):
            [position] = term.columns
            errors = _level_errors(covariance, column_means)
            self._mains[position] = LevelEffects((position,), term.coef, errors, column_means)

    def add_grid(self, smooth: Smooth, slot_shares: Floats) -> None:
        first, second = smooth.axes
        grid = smooth.values.reshape(-1, first.size, second.size).copy()
        shares = slot_shares.reshape(first.size, second.size)
        if smooth.is_bounded is not None:  # a monotone pair has an additive part, unlike any other
            parts = average_slices(grid, shares)
            grid -= parts[0][:, :, None] + parts[1][:, None, :]
            for position, axis, part in zip(smooth.columns, smooth.axes, parts, strict=True):
                main = self._mains[position]
                self._mains[position] = replace(main, values=main.values + _on_slots_of(main, axis, part))
        means = (grid * shares).sum(axis=(1, 2))
        self._intercept = self._intercept + means
        grid -= means[:, None, None]
        # The last slot is for blanks or other levels. If training had none, they get the average effect.
        grid[:, -1] *= shares[-1].any()
        grid[:, :, -1] *= shares[:, -1].any()
        self._pairs.append(PairGrid((smooth.columns[0], smooth.columns[1]), (first, second), grid, shares))

    def finished(self, converged: bool) -> AdditiveFit:
        intercept = self._intercept + sum(main.values @ main.shares for main in self._mains.values())
        centred = [_centred(self._mains[position]) for position in sorted(self._mains)]
        return AdditiveFit([*centred, *self._pairs], intercept, self._linear_coef, converged)


def _level_errors(covariance: Floats, shares: Floats) -> Floats:
    """Of each level's effect less the average effect."""
    if covariance.ndim == 2:
        own, with_average = covariance, covariance * shares
    else:
        own, with_average = np.einsum("kii->ki", covariance), covariance @ shares
    return np.asarray(np.sqrt(np.maximum(own - 2 * with_average + (with_average @ shares)[:, None], 0)))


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
