"""A number, or a date's time, on a curve: straight between its knots, and level beyond them."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from logitkit.arrays import Floats, Ints, commonest
from logitkit.evaluation.effects import EffectAxis, EffectCurve, EffectLevels, MainEffect
from logitkit.export.formula import Knots, Lookup
from logitkit.tables.columns.bins import BLANK_NAME, check_rising
from logitkit.tables.columns.drivers import MOST_EFFECTS, Driver, DriverEffect, strongest, total_size
from logitkit.tables.columns.encodings.base import Slots, lookup_of, with_band
from logitkit.tables.columns.encodings.number import NumericEncoding, summarise
from logitkit.tables.columns.fields import FieldName
from logitkit.tables.columns.schema import Share

_DESCRIBED_AT = (0.05, 0.25, 0.75, 0.95)  # the quantiles whose effects are told, each against the median's
_SHORT = 4  # significant digits, in words about the curve


class CurveEncoding(NumericEncoding):
    """A feature for each of `knots`, then for each of `specials`, and last for a blank.

    A special value or a blank has its own feature alone. Any other number is shared between the knots on either side
    of it, so that each coefficient is the whole effect at its knot. `shares` has each feature's training average.
    """

    blank_note: ClassVar[str] = "Those get the effect of a blank."

    kind: Literal["curve"] = "curve"
    knots: list[float] = Field(min_length=1)
    specials: list[float]
    shares: list[Share]

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_rising(self.knots, "knots")
        if len(set(self.specials)) != len(self.specials):
            raise ValueError("its special values must be distinct")
        if len(self.shares) != self.width:
            raise ValueError("knots, specials and shares differ in length")
        return self

    @classmethod
    def on_knots(
        cls,
        name: FieldName,
        numbers: Floats,
        knots: Sequence[float] | Floats,
        specials: Sequence[float] | Floats = (),
        weights: Floats | None = None,
    ) -> Self:
        """The encoding with these knots and special values, and with the summary of these training numbers."""
        summary = summarise(numbers)
        if summary is None:
            raise ValueError(f"{name.column} has no number to put on a curve")
        curve = cls(
            column=name.column,
            part=name.part,
            knots=[float(knot) for knot in knots],
            specials=[float(special) for special in specials],
            shares=[0.0] * (len(knots) + len(specials) + 1),
            **summary,
        )
        totals = (np.ones(len(numbers)) if weights is None else weights) @ curve.encode(numbers)
        return curve.model_copy(update={"shares": (totals / totals.sum()).tolist()})

    @property
    def width(self) -> int:
        return len(self.knots) + len(self.specials) + 1

    def feature_names(self) -> list[str]:
        knots = [f"{self.column} at {self.written(knot)}" for knot in self.knots]
        specials = [f"{self.column} = {self.written(special)}" for special in self.specials]
        return [*knots, *specials, f"{self.column} is blank"]

    def slot_names(self) -> list[str]:
        knots = [self.written(knot, _SHORT) for knot in self.knots]
        return [*knots, *map(self.written, self.specials), BLANK_NAME]

    def slots(self, numbers: Any) -> Slots:
        knots = np.array(self.knots)
        inside = np.clip(numbers, knots[0], knots[-1])
        below = np.searchsorted(knots, inside, side="right") - 1
        gaps = np.append(np.diff(knots), 1.0)  # the last knot has no neighbour, and a number there is no way along
        along = (inside - knots[below]) / gaps[below]

        own = self._own_features(numbers)
        along[own >= 0] = 0
        features = np.column_stack([np.where(own >= 0, own, below), np.where(along > 0, below + 1, -1)])
        return Slots(features, np.column_stack([1 - along, along]))

    def encode(self, values: Any) -> Any:
        return self.slots(values).matrix(self.width)

    def drivers(self, coef: Floats) -> list[Driver]:
        shares = np.array(self.shares)
        on_curve = np.cumsum(shares[: len(self.knots)])
        usual = int(on_curve.searchsorted(on_curve[-1] / 2))
        told = shares.copy()
        told[: len(self.knots)] = 0
        told[on_curve.searchsorted(on_curve[-1] * np.array(_DESCRIBED_AT))] = on_curve[-1] / len(_DESCRIBED_AT)

        differences = (coef - coef[:, [usual]]) * (told > 0)
        names = self.slot_names()
        effects = [
            DriverEffect(f"{names[position]}, against {names[usual]}", differences[:, position])
            for position in strongest(differences, told, MOST_EFFECTS)
        ]
        centred = coef - (coef @ shares)[:, None]
        return [Driver(self.column, total_size(centred * np.sqrt(shares)), effects)]

    def effect(self, coef: Floats, errors: Floats | None, classes: Sequence[Any]) -> MainEffect:
        def band_and_shares(features: Ints) -> tuple[Floats, Floats | None, Floats | None, Floats]:
            band = with_band(coef[:, features], None if errors is None else errors[:, features])
            return *band, np.array(self.shares)[features]

        axis, features = self.drawn_axis(self.width)
        on_curve, apart = np.split(features, [len(self.knots)])
        curve = EffectCurve(self.on_axis(np.array(self.knots)), *band_and_shares(on_curve))
        places = self.on_axis(np.array([*self.knots, *self.specials, np.nan])[apart])
        levels = EffectLevels(axis.names, *band_and_shares(apart), x=places) if apart.size else None
        return MainEffect(self.title, classes, curve, levels)

    def drawn_axis(self, most: int) -> tuple[EffectAxis, Ints]:
        """The side of a picture, and its features: the knots, and at most the `most` commonest of the others."""
        shares = np.array(self.shares)
        end = self.width if self.blank_share else self.width - 1  # a blank that training never had is left out
        apart = len(self.knots) + commonest(shares[len(self.knots) : end], least=0, most=most)
        features = np.concatenate([np.arange(len(self.knots)), apart])
        names = self.slot_names()
        knots = self.on_axis(np.array(self.knots))
        return EffectAxis(self.title, knots, [names[feature] for feature in apart], shares[features]), features

    def exported_axis(self) -> Knots:
        return Knots(self.source, self.knots, self.specials)

    def exported(self, coef: Floats) -> Lookup:
        return lookup_of(self.exported_axis(), coef)

    def _own_features(self, numbers: Floats) -> Ints:
        """The feature of each blank or special value, and -1 for a number on the curve."""
        own = np.where(np.isnan(numbers), self.width - 1, -1)
        if self.specials:
            order = np.argsort(self.specials)
            ordered = np.array(self.specials)[order]
            nearest = np.minimum(ordered.searchsorted(numbers), len(ordered) - 1)
            own = np.where(ordered[nearest] == numbers, len(self.knots) + order[nearest], own)
        return own
