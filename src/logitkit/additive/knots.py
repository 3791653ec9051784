"""Where a number's knots go, and which of its values stand apart from the curve."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage

from logitkit.arrays import Floats, Ints, commonest

_MOST_CODES = 4  # at each end of a column
_FAR = 10.0  # times the spread of the other values: further out than this, a value is no part of their scale
_FEW_VALUES = 8  # the spread of fewer than this says little about how far is far
_LEAST_REPEATS = 5  # rows that a value needs for an effect of its own
_MOST_REPEATED = 100
_MOST_SPIKES = 4
_SPIKE_HEIGHT = 5  # times the rows of the neighbouring values
_LEAST_SPIKE_SHARE = 0.002
_TIE_CAP = 0.1  # of the knots that follow the rows, no one value claims more than about this share
# How much the knots follow the rows, the distinct values and the range. The last two put knots in thin tails.
_BY_ROWS = 0.6
_BY_VALUES = 0.25
_BY_RANGE = 0.15


@dataclass(frozen=True, eq=False)
class NumberSummary:
    """A numeric column's training values."""

    values: Floats  # distinct and increasing, without the codes
    counts: Floats  # the weight of each
    ranks: Floats  # from 0 to 1: the scale on which knots are evenly spaced and a curve is smooth
    limits: tuple[float, float]  # a straight line ends here, so that wild values cannot set its slope
    codes: Floats  # values far beyond the rest, such as -999, which are treated as blanks are
    spikes: Floats  # values far commoner than their neighbours, such as an amount of zero
    repeated: Floats  # other common values, in a column that is mostly repeats
    has_blanks: bool

    @classmethod
    def of(cls, numbers: Any, weights: Floats | None) -> "NumberSummary":
        """Of a column that has some number."""
        values, counts = _distinct(numbers, weights)
        has_blanks = bool(np.isnan(numbers).any())
        ordinary = _without_codes(values, counts)
        codes = np.delete(values, ordinary)
        values, counts = values[ordinary], counts[ordinary]
        low, high = values[len(values) // 20], values[-1 - len(values) // 20]
        limits = (low - _FAR * (high - low), high + _FAR * (high - low))
        spikes = _spikes(counts)
        repeated = np.setdiff1d(_repeated(counts), spikes)
        ranks = _ranks(values.clip(*limits), counts)
        return cls(values, counts, ranks, limits, codes, values[spikes], values[repeated], has_blanks)

    def knots(self, most: int) -> Floats:
        """Training values that are evenly spaced in rank, with both ends among them."""
        if len(self.values) <= most:
            return self.values
        nearest = np.interp(np.linspace(0, 1, most), self.ranks, np.arange(len(self.ranks)))
        return np.asarray(self.values[np.unique(np.rint(nearest).astype(np.intp))])

    def shares(self, values: Floats) -> Floats:
        """The share of the ordinary rows that hold each of these training values."""
        return np.asarray(self.counts[np.searchsorted(self.values, values)] / self.counts.sum())


def _distinct(numbers: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    is_known = ~np.isnan(numbers)
    if weights is None:
        values, counts = np.unique(numbers[is_known], return_counts=True)
        return values, counts.astype(np.float64)
    values, places = np.unique(numbers[is_known], return_inverse=True)
    return values, np.bincount(places, weights[is_known], len(values)).astype(np.float64)


def _without_codes(values: Floats, counts: Floats) -> slice:
    """What is left once the values at each end that lie far from all the others are set aside.

    Both ends are tried together, since a code at one end would otherwise hide a code at the other.
    """
    size = len(values)
    best = slice(0, size)
    ends = values[: _MOST_CODES + 1].tolist(), values[::-1][: _MOST_CODES + 1].tolist()
    for below, low in enumerate(ends[0]):
        for above, high in enumerate(ends[1]):
            left = size - below - above
            if not 2 <= left < best.stop - best.start:
                continue
            gaps = []
            if below:
                gaps.append((low - ends[0][below - 1], counts[:below].max()))
            if above:
                gaps.append((ends[1][above - 1] - high, counts[-above:].max()))
            # A long tail often ends in a lone value that doubles the range, but seldom in a repeated one.
            needed = [1.0 if rows > 1 and left >= _FEW_VALUES else _FAR for _, rows in gaps]
            if all(gap > times * (high - low) for (gap, _), times in zip(gaps, needed, strict=True)):
                best = slice(below, size - above)
    return best


def _spikes(counts: Floats) -> Ints:
    least = max(_LEAST_REPEATS, _LEAST_SPIKE_SHARE * counts.sum())
    if len(counts) < _FEW_VALUES or counts.max() < least:
        return np.empty(0, np.intp)
    around = ndimage.median_filter(counts, size=7, mode="mirror")
    return commonest(counts, least=np.maximum(least, _SPIKE_HEIGHT * around), most=_MOST_SPIKES)


def _repeated(counts: Floats) -> Ints:
    common = commonest(counts, least=_LEAST_REPEATS, most=_MOST_REPEATED)
    is_mostly_repeats = len(counts) > 2 and 2 * counts[common].sum() >= counts.sum()
    return common if is_mostly_repeats else np.empty(0, np.intp)


def _ranks(values: Floats, counts: Floats) -> Floats:
    if len(values) == 1:
        return np.zeros(1)
    capped = np.minimum(counts, _TIE_CAP * counts.sum())
    capped = np.minimum(capped, 2 * _TIE_CAP * capped.sum())
    by_rows = capped[1:] + capped[:-1]
    by_range = np.diff(values)
    steps = _BY_ROWS * by_rows / by_rows.sum() + _BY_VALUES / len(by_rows) + _BY_RANGE * by_range / by_range.sum()
    return np.concatenate([[0.0], np.cumsum(steps)])
