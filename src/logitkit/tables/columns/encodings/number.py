"""A number, or a date's time, on a straight line; and what that shares with a curve."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np

from logitkit.arrays import Array, Floats
from logitkit.evaluation.effects import EffectCurve, EffectLevels, MainEffect
from logitkit.export.formula import Line
from logitkit.export.ranges import MOST_RANGES, number_cuts
from logitkit.tables.columns.bins import BLANK_NAME, Distribution, NumberBins, Ranges, as_dates, decile_cuts
from logitkit.tables.columns.drivers import Driver, DriverEffect, each_step, round_step, total_size
from logitkit.tables.columns.encodings.base import BaseEncoding, FieldEncoding, effects_by_feature, with_band
from logitkit.tables.columns.fields import FieldName, Fields, is_whole
from logitkit.tables.columns.schema import Positive, Share
from logitkit.tables.columns.watches import NumberWatch, Watch

_DAYS_IN = {"year": 365, "month": 30}


class NumericEncoding(FieldEncoding):
    """An encoding of numbers. `mean` and `scale` are of the training values, with the median in place of a blank."""

    suits: ClassVar[frozenset[tuple[str, str]]] = frozenset({("numeric", "value"), ("date", "time")})
    binned_as: ClassVar[str] = "numbers"

    median: float
    mean: float
    scale: Positive
    low: float
    high: float
    whole: bool
    blank_share: Share

    def distribution(self, values: Any, weights: Floats | None) -> Distribution:
        # A later file has later dates, so only their blanks are compared.
        cuts = [] if self.part == "time" else decile_cuts(values)
        return Distribution.of(NumberBins(column=self.column, part=self.part, cuts=cuts), values, weights)

    def watch(self, known: Distribution | None = None) -> Watch:
        known_share = 1 - self.blank_share
        if self.part == "time" or not known_share:
            return Watch()
        mean = self.median + (self.mean - self.median) / known_share
        deviation = self.scale / math.sqrt(known_share)
        return NumberWatch(self.column, self.low, self.high, mean, deviation, known_share, known)

    def ranges(self, fields: Fields, coef: Floats, weights: Floats) -> list[Ranges]:
        return [self.side_ranges(fields, coef, weights, MOST_RANGES)]

    def side_ranges(self, fields: Fields, coef: Floats, weights: Floats, most: int) -> Ranges:
        numbers: Any = fields.values[self.field]
        cuts = number_cuts(numbers, self.encode(numbers) @ coef.T, weights, most)
        return NumberBins(column=self.column, part=self.part, cuts=cuts)

    def on_axis(self, numbers: Floats) -> Array:
        return as_dates(numbers) if self.part == "time" else numbers


class NumberEncoding(NumericEncoding):
    """``(x - mean) / scale``, with the median for a blank, and then an indicator if training had blanks."""

    is_dense: ClassVar[bool] = True
    may_be_dense: ClassVar[bool] = True
    blank_note: ClassVar[str] = "Those get the median."

    kind: Literal["number"] = "number"

    @classmethod
    def learn(cls, name: FieldName, numbers: Floats) -> Self | None:
        summary = summarise(numbers)
        if summary is None or (summary["low"] == summary["high"] and not summary["blank_share"]):
            return None
        return cls(column=name.column, part=name.part, **summary)

    @property
    def width(self) -> int:
        return 2 if self.blank_share else 1

    def feature_names(self) -> list[str]:
        name = f"{self.column} (days since 1970)" if self.part == "time" else self.column
        return [name, f"{self.column} is blank"][: self.width]

    def encode(self, values: Any) -> Floats:
        is_blank = np.isnan(values)
        if self.part == "time":  # later files lie ever further past the training dates, where no trend was tested
            values = np.clip(values, self.low, self.high)
        standardised = (np.where(is_blank, self.median, values) - self.mean) / self.scale
        return np.column_stack([standardised, is_blank]) if self.blank_share else standardised[:, None]

    def drivers(self, coef: Floats) -> list[Driver]:
        effects = [self._each_step(coef[:, 0] / self.scale)]
        weight = total_size(coef[:, :1])
        if self.blank_share:
            effects.append(DriverEffect("blank", coef[:, 1]))
            weight = math.hypot(weight, total_size(coef[:, 1:]) * math.sqrt(self.blank_share * (1 - self.blank_share)))
        return [Driver(self.column, weight, [effect for effect in effects if np.count_nonzero(effect.log_odds)])]

    def effect(self, coef: Floats, errors: Floats | None, classes: Sequence[Any]) -> MainEffect:
        ends = np.unique([self.low, self.high])
        curve = EffectCurve(self.on_axis(ends), *with_band(coef @ self.encode(ends).T, None))
        if not self.blank_share:
            return MainEffect(self.title, classes, curve)
        blank = with_band(coef @ self.encode(np.array([np.nan])).T, None)
        levels = EffectLevels([BLANK_NAME], *blank, np.array([self.blank_share]), x=self.on_axis(np.array([np.nan])))
        return MainEffect(self.title, classes, curve, levels)

    def exported(self, coef: Floats) -> Line:
        effects = effects_by_feature(coef)
        return Line(
            self.source,
            mean=self.mean,
            scale=self.scale,
            median=self.median,
            effects=effects[0],
            blank=effects[1] if self.blank_share else (0.0,) * len(coef),
            limits=(self.low, self.high) if self.part == "time" else None,
        )

    def in_data_units(self, coef: Floats) -> tuple[Floats, Floats]:
        per_unit = coef.copy()
        per_unit[:, 0] /= self.scale
        return per_unit, -per_unit[:, 0] * self.mean

    def carried_over(self, old: BaseEncoding, coef: Floats) -> Floats:
        carried = super().carried_over(old, old.in_data_units(coef)[0])
        carried[:, 0] *= self.scale
        return carried

    def _each_step(self, per_unit: Floats) -> DriverEffect:
        if self.part != "time":
            step = round_step(self.scale)
            return each_step(per_unit, max(step, 1) if self.whole else step)
        for unit, days in _DAYS_IN.items():
            if 2 * self.scale > days:
                return DriverEffect(f"each {unit} later", per_unit * days)
        return DriverEffect("each day later", per_unit)


def summarise(numbers: Floats) -> dict[str, Any] | None:
    """The fields of a `NumericEncoding`, or None if every number is blank."""
    ordered = np.sort(numbers)
    known = ordered[: ordered.searchsorted(np.nan)]
    if not known.size:
        return None
    blanks = len(numbers) - len(known)
    median = float(known[(len(known) - 1) // 2] + known[len(known) // 2]) / 2
    offsets = known - median  # exactly zero for a constant, as they are for the blanks
    shift = float(offsets.sum()) / len(numbers)
    squares = float(np.square(offsets - shift).sum()) + blanks * shift**2
    return {
        "median": median,
        "mean": median + shift,
        "scale": math.sqrt(squares / len(numbers)) or 1.0,
        "low": float(known[0]),
        "high": float(known[-1]),
        "whole": is_whole(known),
        "blank_share": blanks / len(numbers),
    }
