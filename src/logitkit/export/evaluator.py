"""A formula in plain Python, for one row at a time, where NumPy's overhead would be nearly all of the work.

Each product is formed, and added, in the order in which a batch's sparse product does it, so the bits are the same.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

from logitkit.export.formula import (
    CALENDAR_STEPS,
    SECONDS_IN_A_DAY,
    Axis,
    Effects,
    FieldSource,
    Formula,
    Knots,
    LevelSlots,
    Line,
    Lookup,
)

Row = Sequence[Any]
_Parts = Sequence[tuple[float, Effects]]  # each is a weight, and the effects that it multiplies
_Slots = Sequence[tuple[int, float]]  # each is a slot, and the row's weight in it


class Evaluator:
    """Scores a row that has a value for each of the formula's inputs, in order.

    That is a level's key, a number, or a date's seconds since 1970. A blank is "" or NaN.
    """

    def __init__(self, formula: Formula) -> None:
        self._positions = {column: position for position, column in enumerate(formula.inputs)}
        self._intercepts = list(enumerate(formula.intercepts))
        self._terms = [self._line(term) if isinstance(term, Line) else self._lookup(term) for term in formula.terms]

    def scores(self, row: Row) -> list[float]:
        """The log-odds, for each output."""
        parts: list[tuple[float, Effects]] = []
        for term in self._terms:
            parts += term(row)
        scores = []
        for output, intercept in self._intercepts:
            total = 0.0
            for weight, effects in parts:  # and not `sum`, which compensates for rounding
                total += weight * effects[output]
            scores.append(total + intercept)
        return scores

    def _line(self, line: Line) -> Callable[[Row], _Parts]:
        value_of = self._getter(line.source)
        low, high = line.limits or (-math.inf, math.inf)
        blank = (((line.median - line.mean) / line.scale, line.effects), (1.0, line.blank))

        def parts(row: Row) -> _Parts:
            number = value_of(row)
            if math.isnan(number):
                return blank
            inside = low if number < low else high if number > high else number
            return (((inside - line.mean) / line.scale, line.effects),)

        return parts

    def _lookup(self, lookup: Lookup) -> Callable[[Row], _Parts]:
        cells = lookup.cells
        first = self._axis(lookup.axes[0])
        if len(lookup.axes) == 2:
            second = self._axis(lookup.axes[1])

            def pair_parts(row: Row) -> _Parts:
                others = second(row)
                return [
                    (weight * other_weight, cells[slot, other])
                    for slot, weight in first(row)
                    for other, other_weight in others
                    if (slot, other) in cells
                ]

            return pair_parts

        (axis,) = lookup.axes
        effects = [cells[(slot,)] for slot in range(axis.size)]
        if isinstance(axis, LevelSlots) and axis.others is None:  # the commonest term, worth a shortcut
            key_of = self._getter(axis.source)
            parts_of_key = {key: ((1.0, effects[slot]),) for key, slot in axis.slots.items()}
            return lambda row: parts_of_key.get(key_of(row), ())
        return lambda row: [(weight, effects[slot]) for slot, weight in first(row)]

    def _axis(self, axis: Axis) -> Callable[[Row], _Slots]:
        if isinstance(axis, Knots):
            return self._knots(axis)
        key_of = self._getter(axis.source)
        slots = {key: ((slot, 1.0),) for key, slot in axis.slots.items()}
        others = () if axis.others is None else ((axis.others, 1.0),)
        return lambda row: slots.get(key_of(row), others)

    def _knots(self, axis: Knots) -> Callable[[Row], _Slots]:
        value_of = self._getter(axis.source)
        knots = list(axis.knots)
        last = len(knots) - 1
        specials = {special: ((slot, 1.0),) for slot, special in enumerate(axis.specials, len(knots))}
        blank = ((axis.blank_slot, 1.0),)

        def slots(row: Row) -> _Slots:
            number = value_of(row)
            if math.isnan(number):
                return blank
            if number in specials:
                return specials[number]
            below = bisect_right(knots, number) - 1
            if below < 0 or below == last:
                return ((max(below, 0), 1.0),)
            along = (number - knots[below]) / (knots[below + 1] - knots[below])
            return (below, 1 - along), (below + 1, along)

        return slots

    def _getter(self, source: FieldSource) -> Callable[[Row], Any]:
        position = self._positions[source.column]
        if source.part == "value":
            return itemgetter(position)
        if source.part == "time":
            return lambda row: row[position] / SECONDS_IN_A_DAY
        return lambda row: _calendar_key(row[position], source.part)


def _calendar_key(seconds: float, part: str) -> str:
    if math.isnan(seconds):
        return ""
    value = int(seconds)
    for times, plus, over, modulo in CALENDAR_STEPS[part]:
        value = (times * value + plus) // over
        if modulo:
            value %= modulo
    return str(value)
