"""How a column moves predictions, as a few changes in the data's own units."""

import math
from dataclasses import dataclass

import numpy as np

from logitkit.arrays import Floats

MOST_EFFECTS = 6
_NEGLIGIBLE = 0.05  # beside the largest effect shown for the same column


@dataclass(frozen=True)
class DriverEffect:
    """A change in one column, such as "each +10", and what it adds to each output's log-odds."""

    change: str
    log_odds: Floats


@dataclass(frozen=True)
class Driver:
    """`weight` is about the standard deviation, over the training rows, of the column's part of the log-odds."""

    column: str
    weight: float
    effects: list[DriverEffect]


def strongest(effects: Floats, shares: Floats, most: int) -> list[int]:
    """The positions of the effects that move the most rows the furthest, largest effect first."""
    sizes = effect_sizes(effects)
    chosen = np.argsort(-sizes * np.sqrt(shares), kind="stable")[:most]
    chosen = chosen[sizes[chosen] > _NEGLIGIBLE * sizes[chosen].max()]
    return sorted(chosen.tolist(), key=lambda position: -sizes[position])


def each_step(per_unit: Floats, step: float) -> DriverEffect:
    return DriverEffect(f"each +{step:,.10g}", per_unit * step)


def round_step(deviation: float) -> float:
    """The power of ten nearest to a typical difference between rows, erring low."""
    return float(10.0 ** math.floor(math.log10(2 * deviation)))


def effect_sizes(effects: Floats) -> Floats:
    """The root mean square, over the outputs, of each of (outputs, features) effects."""
    return np.asarray(np.sqrt(np.mean(effects**2, axis=0)))


def total_size(effects: Floats) -> float:
    """The norm of the `effect_sizes`."""
    return math.sqrt(np.vdot(effects, effects) / len(effects))
