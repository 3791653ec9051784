"""Intervals in closed form, for independent rows and for rows that come in groups or periods.

Every figure is a smooth function of the rows' weights. A row's *influence* is its weight times the figure's derivative
by that weight, and the figure's variance is about the sum of the squared influences of the units that were sampled:
what a bootstrap of those units would find, in one pass. Multiplying every weight by a constant changes nothing.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy import special

from logitkit.arrays import Array, Bools, Floats, Ints

# Two units give one degree of freedom, and an interval too wide to say anything.
FEWEST_CLUSTERS = 3
# Errors run on from one period to the next, so periods are joined into this many long, nearly independent blocks.
_BLOCKS = 10
_FEWEST_BLOCKS_FOR_CORRELATION = 5
_HIGHEST_CORRELATION = 0.7
_ROUNDING = 1e-12


class Estimate(NamedTuple):
    """A figure and the ends of its interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Clusters:
    """Rows that may share their errors. `codes` numbers each row's group, or its period in order of time."""

    kind: Literal["groups", "periods"]
    codes: Ints

    def take(self, rows: Array | slice) -> Self:
        return replace(self, codes=self.codes[rows])

    @cached_property
    def count(self) -> int:
        return int(np.count_nonzero(np.bincount(self.codes)))

    @property
    def widens_intervals(self) -> bool:
        """False where there are too few to compare, or where each group is a single row."""
        return self.count >= FEWEST_CLUSTERS and (self.kind == "periods" or self.count < self.codes.size)

    def as_units(self) -> Self:
        """The units that are taken as independent: the groups themselves, or blocks of consecutive periods."""
        if self.kind == "groups" or self.count <= _BLOCKS:
            return self
        is_present = np.bincount(self.codes) > 0
        place = np.cumsum(is_present) - 1
        return replace(self, codes=place[self.codes] * _BLOCKS // self.count)


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """How the rows were sampled, and the intervals that follow from it.

    `are_counts` says that a weight counts independent rows. Otherwise a row is one observation, whatever its weight.
    """

    weights: Floats
    level: float
    units: tuple[Clusters, ...] = ()
    are_counts: bool = False

    def among(self, rows: Bools | Ints) -> Self:
        # Positions are several times quicker to take than a mask that follows no pattern.
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return replace(self, weights=self.weights[rows], units=tuple(units.take(rows) for units in self.units))

    @cached_property
    def shares(self) -> Floats:
        return np.asarray(self.weights / self.weights.sum())

    @property
    def z(self) -> float:
        return float(special.ndtri((1 + self.level) / 2))

    @cached_property
    def effective_rows(self) -> float:
        """Kish's count: how many equally weighted rows would be as informative."""
        return float(self.weights.sum() if self.are_counts else 1 / np.sum(self.shares**2))

    @property
    def effective_units(self) -> float:
        """The same, if the rows of each cluster were all alike."""
        by_cluster = [float(1 / np.sum(np.bincount(units.codes, self.shares) ** 2)) for units in self.units]
        return min([self.effective_rows, *by_cluster])

    def share(self, hits: Bools) -> Estimate:
        """The share of rows that are hits, with Wilson's interval at the number of rows that it is worth."""
        share = float(self.weights.compress(hits).sum() / self.weights.sum())
        rows = self.effective_rows
        if hits.all() or not hits.any():
            return self.wilson(float(hits.all()), self.effective_units)
        if self.units and (margin := self._clustered_margin(self.shares * (hits - share), None)):
            rows = min(rows, self.rows_for_margin(share, margin))
        return self.wilson(share, rows)

    def mean(self, values: Array) -> Estimate:
        mean = float(np.sum(self.shares * values))
        return self.around(mean, self.shares * (values - mean))

    def loss(self, losses: Array) -> Estimate:
        """A mean with a normal interval for its logarithm, because a few bad rows skew a loss upwards."""
        mean = float(np.sum(self.shares * losses)) + 0.0
        factor = math.exp(self.margin(self.shares * (losses / mean - 1))) if mean > 0 else 1.0
        return Estimate(mean, mean / factor, mean * factor)

    def around(self, value: float, influence: Floats) -> Estimate:
        margin = self.margin(influence)
        return Estimate(value, value - margin, value + margin)

    def wilson(self, share: float, rows: float) -> Estimate:
        """Wilson's interval, which stays within 0 and 1 and keeps a width at either end."""
        share = min(max(share, 0.0), 1.0)
        pull = self.z**2 / rows
        centre = (share + pull / 2) / (1 + pull)
        half_width = math.sqrt(pull * share * (1 - share) + pull * pull / 4) / (1 + pull)
        return Estimate(share, min(max(centre - half_width, 0.0), share), max(min(centre + half_width, 1.0), share))

    def rows_for_margin(self, share: float, margin: float) -> float:
        """How many independent rows would give a share this margin."""
        return max(share * (1 - share), _ROUNDING) * (self.z / margin) ** 2

    def margin(self, influence: Floats, strata: Ints | None = None) -> float:
        """Half the width of a normal interval. Clusters can widen it, and never narrow it.

        `strata` numbers the sets of rows within which the influence was centred, such as the classes of an AUC.
        """
        return max(self._independent_margin(influence, strata), self._clustered_margin(influence, strata))

    def widening(self, influence: Floats) -> float:
        """How many times wider the clusters make an interval."""
        independent = self._independent_margin(influence, None)
        return self.margin(influence) / independent if independent > 0 else 1.0

    def _independent_margin(self, influence: Floats, strata: Ints | None) -> float:
        shares = self.shares if strata is None else self.shares / np.bincount(strata, self.shares)[strata]
        if self.are_counts:
            shares = shares / self.weights
            influence = influence / np.sqrt(self.weights)
        return self.z * float(np.linalg.norm(_uncentred(influence, shares)))

    def _clustered_margin(self, influence: Floats, strata: Ints | None) -> float:
        strata = np.zeros(influence.size, np.intp) if strata is None else strata
        return max((self._margin_between(units, influence, strata) for units in self.units), default=0.0)

    def _margin_between(self, units: Clusters, influence: Floats, strata: Ints) -> float:
        """From the clusters' total influences, with Student's t at Welch's degrees of freedom."""
        import pandas as pd

        n_strata = int(strata.max()) + 1
        cell_of_row, cells = pd.factorize(units.codes.astype(np.int64) * n_strata + strata)
        cluster, stratum = np.divmod(cells, n_strata)
        shares = np.bincount(cell_of_row, self.shares) / np.bincount(strata, self.shares)[stratum]
        cell_totals = _uncentred(np.bincount(cell_of_row, influence), shares)
        totals = np.bincount(cluster, cell_totals)[np.bincount(cluster) > 0]
        variance = float(np.sum(totals**2))
        if variance <= _ROUNDING**2:
            return 0.0
        if units.kind == "periods":
            variance *= _serial_inflation(totals)

        is_present = np.bincount(stratum) > 0
        parts = np.bincount(stratum, cell_totals**2)[is_present]
        # A few large clusters among many small ones count as few.
        effective = 1 / np.bincount(stratum, shares**2)[is_present]
        degrees = min(parts.sum() ** 2 / np.sum(parts**2 / np.maximum(effective - 1, 1)), max(totals.size - 1, 1))
        return float(special.stdtrit(degrees, (1 + self.level) / 2)) * math.sqrt(variance)


def _uncentred(influence: Array, shares: Array) -> Floats:
    """Undo the shrinking that comes of centring on a mean in which the unit itself has this share.

    For m equal rows this turns the variance's divisor from m into m - 1, as in DeLong's formula.
    """
    left = 1.0 - shares
    left[left <= _ROUNDING] = 1
    return np.asarray(np.divide(influence, np.sqrt(left, out=left), out=left))


def _serial_inflation(totals: Array) -> float:
    """The variance of a mean of a first-order autoregression, over that of independent terms."""
    if totals.size < _FEWEST_BLOCKS_FOR_CORRELATION:
        return 1.0
    correlation = float(np.clip(totals[1:] @ totals[:-1] / (totals @ totals), 0, _HIGHEST_CORRELATION))
    return (1 + correlation) / (1 - correlation)
