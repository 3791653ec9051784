"""What one column, or a pair of columns, does to a prediction: the record that every kind of model gives to be shown.

Each array of effects has shape (points,) for one class's log-odds, or (classes, points) for several.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, runtime_checkable

from logitkit.arrays import Array, Floats


@dataclass(frozen=True, eq=False)
class EffectCurve:
    """The effect along a number, as points joined by straight lines.

    Attributes
    ----------
    x : ndarray
        Increasing, in the data's units. Dates are ``datetime64``.
    values : ndarray
        The effect at each point.
    low, high : ndarray or None
        The ends of the band, if the model knows its uncertainty.
    shares : ndarray or None
        The share of all training rows that lie nearest to each point.
    """

    x: Array
    values: Floats
    low: Floats | None = None
    high: Floats | None = None
    shares: Floats | None = None


@dataclass(frozen=True, eq=False)
class EffectLevels:
    """The whole effect of each level of a category, or of a number's blank and special values.

    Attributes
    ----------
    names : sequence of str
        Such as ``"Two year"``, ``"(blank)"`` or ``"-999"``.
    values, low, high, shares
        As in `EffectCurve`, with an entry for each name.
    x : ndarray or None
        For a number, the value that each name stands for, of the same type as the curve's. A blank is NaN or NaT.
    """

    names: Sequence[str]
    values: Floats
    low: Floats | None = None
    high: Floats | None = None
    shares: Floats | None = None
    x: Array | None = None


@dataclass(frozen=True, eq=False)
class MainEffect:
    """One column's effect. A category has only `levels`; a number has a `curve`, and `levels` for what lies off it.

    Attributes
    ----------
    column : str
    classes : sequence
        The class that each row of the effects is for: of two classes, the positive one alone.
    curve : EffectCurve or None
    levels : EffectLevels or None
    scale : {"log-odds", "odds ratio", "probability"}
        What the values are. Log-odds are measured from 0, and odds ratios from 1.
    level : float
        The bands' confidence level.
    """

    column: str
    classes: Sequence[Any]
    curve: EffectCurve | None = None
    levels: EffectLevels | None = None
    scale: Literal["log-odds", "odds ratio", "probability"] = "log-odds"
    level: float = 0.95


@dataclass(frozen=True, eq=False)
class EffectAxis:
    """One side of a pair's grid: first a number's points `x`, then the `names` of levels or of the blank.

    `shares` has the training rows' share for each of them, in that order.
    """

    column: str
    x: Array | None = None
    names: Sequence[str] = ()
    shares: Floats | None = None


@dataclass(frozen=True, eq=False)
class PairEffect:
    """What two columns add to the log-odds together, beyond their main effects.

    `values` has shape (first, second), or (classes, first, second). Between a number's points it is interpolated.
    `shares`, of shape (first, second), has the training rows' share in each cell. Without it, the columns are taken to
    be independent.
    """

    first: EffectAxis
    second: EffectAxis
    classes: Sequence[Any]
    values: Floats
    shares: Floats | None = None


@runtime_checkable
class HasEffects(Protocol):
    """A fitted model that `logitkit.plot.effect` can draw."""

    def effect(self, term: Any, /) -> MainEffect | PairEffect:
        """The effect of a column, or of a pair of columns. An unknown one is an `InputError` that names it."""
