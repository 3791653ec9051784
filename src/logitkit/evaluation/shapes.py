"""An effect's arrays in one regular form, and the parts of it that are worth showing."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from logitkit.arrays import Array, Bools, Floats, Ints
from logitkit.evaluation.effects import EffectAxis, EffectCurve, EffectLevels, MainEffect, PairEffect

_FIRST_YEAR = 1900
_LAST_YEAR = 2100
_MOST_APART = 4
# A special value within the curve's range is set apart if it is this common, and this far off it in log-odds.
_COMMON_SHARE = 0.05
_CLEAR_GAP = 0.3


@dataclass(frozen=True, eq=False)
class Points:
    """Points of a curve, or levels. `values`, `low` and `high` have a row for each class or other series.

    Where there is no band, `low` and `high` equal the values. `x` is NaN for what is not a number, and counts dates
    in days from 1970.
    """

    x: Floats
    names: Array
    values: Floats
    low: Floats
    high: Floats
    shares: Floats

    @classmethod
    def of(cls, part: EffectCurve | EffectLevels | None, n_series: int) -> Self:
        if part is None:
            nothing = np.empty((n_series, 0))
            return cls(np.empty(0), np.empty(0, object), nothing, nothing, nothing, np.empty(0))
        values = np.atleast_2d(np.asarray(part.values, np.float64))
        size = values.shape[1]
        return cls(
            x=np.full(size, np.nan) if part.x is None else as_numbers(part.x),
            names=np.array(part.names if isinstance(part, EffectLevels) else [""] * size, dtype=object),
            values=values,
            low=values if part.low is None else np.atleast_2d(part.low),
            high=values if part.high is None else np.atleast_2d(part.high),
            shares=np.full(size, 1 / max(size, 1)) if part.shares is None else np.asarray(part.shares),
        )

    def __len__(self) -> int:
        return self.x.size

    @property
    def has_band(self) -> bool:
        return bool(np.any(self.low != self.high))

    def take(self, points: Ints | Bools) -> Self:
        return type(self)(
            x=self.x[points],
            names=self.names[points],
            values=self.values[:, points],
            low=self.low[:, points],
            high=self.high[:, points],
            shares=self.shares[points],
        )

    def series(self, rows: Ints | list[int]) -> Self:
        return replace(self, values=self.values[rows], low=self.low[rows], high=self.high[rows])

    def at(self, x: Floats) -> Floats:
        """A curve's values at other points."""
        return np.array([np.interp(x, self.x, row) for row in self.values])

    def strongest(self, most: int, reference: Floats | float = 0.0) -> Self:
        """The points that move the most rows the furthest from a reference, in their own order."""
        sizes = np.abs(self.values - reference).max(axis=0) * np.sqrt(self.shares)
        return self.take(np.sort(np.argsort(-sizes, kind="stable")[:most]))


@dataclass(frozen=True, eq=False)
class EffectParts:
    """A main effect's `curve`, the special values that lie `along` it, and the values or levels that stand `apart`."""

    curve: Points
    along: Points
    apart: Points

    @classmethod
    def of(cls, effect: MainEffect) -> Self:
        curve = Points.of(effect.curve, len(effect.classes))
        levels = Points.of(effect.levels, len(effect.classes))
        if effect.scale == "log-odds":
            levels = levels.take(levels.shares > 0)  # such as a blank, where training had none
        if not len(curve):
            return cls(curve, curve, levels)

        is_within = (levels.x >= curve.x[0]) & (levels.x <= curve.x[-1])
        gaps = np.abs(levels.values - curve.at(np.nan_to_num(levels.x))).max(axis=0)
        stands_apart = ~is_within | ((levels.shares >= _COMMON_SHARE) & (gaps >= _CLEAR_GAP))
        candidates = np.flatnonzero(stands_apart)
        # A blank comes first, then what cannot be drawn along the curve, then the commonest.
        order = np.lexsort((-levels.shares[candidates], is_within[candidates], ~np.isnan(levels.x[candidates])))
        is_apart = np.isin(np.arange(len(levels)), candidates[order[:_MOST_APART]])
        return cls(curve, levels.take(is_within & ~is_apart), levels.take(is_apart))

    def series(self, rows: Ints | list[int]) -> Self:
        return type(self)(self.curve.series(rows), self.along.series(rows), self.apart.series(rows))

    @property
    def row_shares(self) -> Floats:
        """The share of the rows at each of the curve's points, with the special values along it."""
        middles = (self.curve.x[1:] + self.curve.x[:-1]) / 2
        return self.curve.shares + np.bincount(
            np.searchsorted(middles, self.along.x), self.along.shares, len(self.curve)
        )

    def strongest_series(self, most: int) -> Ints:
        """The classes whose log-odds move the most, strongest first."""
        spreads = sum(part.values**2 @ part.shares for part in (self.curve, self.along, self.apart))
        return np.argsort(-spreads, kind="stable")[:most]


def as_numbers(x: Any) -> Floats:
    """Numbers as they are, and dates as days from 1970."""
    values = np.asarray(x)
    if values.dtype.kind != "M":
        return values.astype(np.float64)
    return np.asarray((values - np.datetime64("1970-01-01")) / np.timedelta64(1, "D"))


def holds_dates(x: Any) -> bool:
    return x is not None and np.asarray(x).dtype.kind == "M"


def number_text(value: float, is_date: bool = False, digits: int = 3) -> str:
    """A place on an axis, in few digits. What may be a year is written as one.

    >>> number_text(45.04), number_text(1987), number_text(123456), number_text(0.012345), number_text(19723, True)
    ('45', '1987', '123,000', '0.0123', '2024-01-01')
    """
    if is_date:
        return str(np.datetime64(round(value), "D"))
    if _FIRST_YEAR <= value <= _LAST_YEAR:
        return f"{value:.0f}"
    return f"{float(f'{value:.{digits}g}'):z,.12g}"


def slot_shares(axis: EffectAxis) -> Floats:
    size = (0 if axis.x is None else len(axis.x)) + len(axis.names)
    return np.full(size, 1 / size) if axis.shares is None else np.asarray(axis.shares)


def shown_slots(axis: EffectAxis, most_names: int) -> tuple[Ints, list[str]]:
    """The slots of a pair's side to show, and their names: a number's points, and the commonest levels."""
    x = np.empty(0) if axis.x is None else as_numbers(axis.x)
    shares = slot_shares(axis)[x.size :]
    commonest = np.sort(np.argsort(-shares, kind="stable")[: min(most_names, np.count_nonzero(shares))])
    points = [number_text(value, holds_dates(axis.x)) for value in x.tolist()]
    return np.r_[np.arange(x.size), x.size + commonest], points + [axis.names[at] for at in commonest]


def grids_of(pair: PairEffect) -> Floats:
    """A pair's values, always as (classes, first, second)."""
    return np.reshape(pair.values, (-1, *np.shape(pair.values)[-2:]))


def cell_shares(pair: PairEffect) -> Floats:
    """(first, second): the training rows' share in each cell of a pair."""
    return np.outer(slot_shares(pair.first), slot_shares(pair.second)) if pair.shares is None else pair.shares


def strongest_grid(pair: PairEffect) -> int:
    """The class whose log-odds a pair moves the most."""
    return int(np.argmax((grids_of(pair) ** 2 * cell_shares(pair)).sum(axis=(1, 2))))
