"""A fitted term as the record that plots and reports are drawn from."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import ndtri

from logitkit.additive.terms import Axis, Curve, LevelAxis, LevelEffects, PairCells, PairGrid, Term, find
from logitkit.arrays import Floats, Ints
from logitkit.evaluation.effects import EffectAxis, EffectCurve, EffectLevels, MainEffect, PairEffect

_LEVEL = 0.95
_MOST_LEVELS_SHOWN = 30  # on each side of a pair of large categories
BLANK = "(blank)"
OTHER = "(other)"


def effect_of(
    term: Term,
    names: Sequence[Any] | Mapping[int, Any],
    level_names: Mapping[int, Sequence[str]],
    classes: Sequence[Any],
) -> MainEffect | PairEffect:
    """`names` goes by position, and `level_names` by position and then code. `classes` has every class."""
    shown = list(classes[1:] if len(term.values) == 1 else classes)
    titles = [str(names[position]) for position in term.columns]
    if isinstance(term, Curve):
        return _curve_effect(term, titles[0], shown)
    if isinstance(term, LevelEffects):
        seen = np.flatnonzero(term.shares)
        own = level_names[term.columns[0]]
        return MainEffect(
            titles[0], shown, levels=EffectLevels([own[code] for code in seen.tolist()], *_banded(term, seen))
        )
    grid = _commonest_cells(term) if isinstance(term, PairCells) else term
    shares = [grid.shares.sum(axis=1), grid.shares.sum(axis=0)]
    # The last slot is for blanks or other levels, which training may not have had.
    down, across = (len(own) if own[-1] else len(own) - 1 for own in shares)
    first = _effect_axis(titles[0], grid.axes[0], level_names.get(term.columns[0], ()), shares[0][:down])
    second = _effect_axis(titles[1], grid.axes[1], level_names.get(term.columns[1], ()), shares[1][:across])
    return PairEffect(first, second, shown, _by_class(grid.values[:, :down, :across]), grid.shares[:down, :across])


def strength(term: Term) -> float:
    """How far the term moves the log-odds of a typical training row: the mean size of its effect."""
    return float((np.abs(term.values).mean(axis=0) * term.shares).sum())


def _by_class(values: Floats) -> Floats:
    return np.asarray(values[0]) if len(values) == 1 else values


def _banded(term: Curve | LevelEffects, slots: Ints) -> tuple[Floats, Floats, Floats, Floats]:
    values = _by_class(term.values[:, slots])
    margins = ndtri((1 + _LEVEL) / 2) * _by_class(term.errors[:, slots])
    return values, values - margins, values + margins, term.shares[slots]


def _curve_effect(curve: Curve, title: str, classes: Sequence[Any]) -> MainEffect:
    knots = curve.axis.knots
    apart = np.append(curve.axis.specials, np.nan) if curve.shares[-1] else curve.axis.specials
    line = EffectCurve(knots, *_banded(curve, np.arange(len(knots))))
    if not len(apart):
        return MainEffect(title, classes, curve=line)
    levels = EffectLevels(_number_names(apart), *_banded(curve, len(knots) + np.arange(len(apart))), x=apart)
    return MainEffect(title, classes, curve=line, levels=levels)


def _number_names(numbers: Floats) -> list[str]:
    return [BLANK if np.isnan(number) else f"{number:.15g}" for number in numbers]


def _effect_axis(title: str, axis: Axis, level_names: Sequence[str], shares: Floats) -> EffectAxis:
    if isinstance(axis, LevelAxis):
        names = [*(level_names[code] for code in axis.levels), OTHER]
        return EffectAxis(title, names=names[: len(shares)], shares=shares)
    names = _number_names(np.append(axis.specials, np.nan))
    return EffectAxis(title, axis.knots, names[: len(shares) - len(axis.knots)], shares)


def _commonest_cells(pair: PairCells) -> PairGrid:
    """The part of a pair of large categories that a picture has room for."""
    axes, slots = [], []
    for codes in pair.cells.T:
        totals = np.bincount(codes, pair.shares)
        commonest = np.argsort(-totals, kind="stable")[:_MOST_LEVELS_SHOWN]
        axes.append(LevelAxis(np.sort(commonest[totals[commonest] > 0])))
        slots.append(find(axes[-1].levels, codes))
    is_shown = (slots[0] < len(axes[0].levels)) & (slots[1] < len(axes[1].levels))
    shares = np.zeros((axes[0].size, axes[1].size))
    values = np.zeros((len(pair.values), *shares.shape))
    shares[slots[0][is_shown], slots[1][is_shown]] = pair.shares[is_shown]
    values[:, slots[0][is_shown], slots[1][is_shown]] = pair.values[:, is_shown]
    return PairGrid(pair.columns, (axes[0], axes[1]), values, shares)
