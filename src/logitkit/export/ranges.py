"""Cut a term into a few ranges within which its effect varies little, as a regression tree on one column would.

`effects` always has a row for each value and a column for each output.
"""

import math
from itertools import pairwise

import numpy as np

from logitkit.arrays import Floats

MOST_RANGES = 8
MOST_RANGES_IN_A_PAIR = 4
_CANDIDATES = 100
# A cut must lower the variance of the log-odds by this much. Log-loss gains at most an eighth of it.
_LEAST_GAIN = 2e-4


def number_cuts(numbers: Floats, effects: Floats, weights: Floats, most: int) -> list[float]:
    """The round numbers that part the rows into at most `most` ranges. Blanks take no part."""
    is_known = ~np.isnan(numbers)
    candidates = _round_candidates(numbers[is_known])
    steps = np.searchsorted(candidates, numbers[is_known], side="right")
    shares = weights[is_known] / weights.sum()
    size = len(candidates) + 1
    totals = np.array([np.bincount(steps, shares * output, size) for output in effects[is_known].T], np.float64).T
    step_shares = np.asarray(np.bincount(steps, shares, size), np.float64)
    return [candidates[start - 1] for start in _best_splits(totals, step_shares, most)]


def level_groups(effects: Floats, shares: Floats, most: int) -> list[list[int]]:
    """The positions of the levels in each of at most `most` groups. A few levels each have a group to themselves."""
    if len(effects) <= most:
        return [[position] for position in range(len(effects))]
    weighted = effects * np.sqrt(shares)[:, None]
    main_direction = np.linalg.eigh(weighted.T @ weighted)[1][:, -1]
    order = np.argsort(effects @ main_direction, kind="stable")
    starts = _best_splits((effects * shares[:, None])[order], shares[order], most)
    return [sorted(group.tolist()) for group in np.split(order, starts)]


def roundest_between(low: float, high: float) -> float:
    """The number with the fewest digits that is above `low`, and not above `high`.

    >>> roundest_between(23, 27), roundest_between(0.0491, 0.0512), roundest_between(-999, 18), roundest_between(0, 1)
    (25.0, 0.05, 0.0, 1.0)
    """
    if low < 0 <= high:
        return 0.0
    largest = math.ceil(math.log10(max(abs(low), abs(high))))
    for exponent in range(largest, max(largest - 15, -300), -1):
        for step in (10, 5):
            multiple = math.floor(high / (step * 10.0 ** (exponent - 1)) + 1e-9)
            number = float(f"{multiple * step}e{exponent - 1}")
            if low < number <= high:
                return number
    return float(high)


def _round_candidates(known: Floats) -> list[float]:
    """A round number between each two neighbouring quantiles, of the rows and of their distinct values."""
    if not known.size:
        return []
    ordered = np.sort(known)
    distinct = np.unique(ordered)
    marks = [values[np.arange(_CANDIDATES + 1) * (len(values) - 1) // _CANDIDATES] for values in (ordered, distinct)]
    return [roundest_between(low, high) for low, high in pairwise(np.union1d(*marks).tolist())]


def _best_splits(totals: Floats, shares: Floats, most: int) -> list[int]:
    """Where ranges start, after the first, among ordered steps that each have a share and a total of effects."""
    running_total = np.vstack([np.zeros(totals.shape[1]), np.cumsum(totals, axis=0)])
    running_share = np.append(0, np.cumsum(shares))

    def best_split(start: int, stop: int) -> tuple[float, int]:
        inner = np.arange(start + 1, stop)
        left = running_share[inner] - running_share[start]
        right = running_share[stop] - running_share[inner]
        is_split = (left > 0) & (right > 0)
        if not is_split.any():
            return 0.0, start
        inner, left, right = (array[is_split] for array in (inner, left, right))
        left_mean = (running_total[inner] - running_total[start]) / left[:, None]
        right_mean = (running_total[stop] - running_total[inner]) / right[:, None]
        gains = left * right / (left + right) * np.square(left_mean - right_mean).sum(axis=1)
        return float(gains.max()), int(inner[gains.argmax()])

    splits = {(0, len(shares)): best_split(0, len(shares))}
    while len(splits) < most:
        start, stop = max(splits, key=splits.__getitem__)
        gain, middle = splits[start, stop]
        if gain < _LEAST_GAIN:
            break
        del splits[start, stop]
        splits[start, middle] = best_split(start, middle)
        splits[middle, stop] = best_split(middle, stop)
    return sorted(start for start, _ in splits if start)
