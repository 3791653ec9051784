"""Each row's fold, and which folds fit, tune and test."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from logitkit.arrays import Array, Floats, Ints
from logitkit.tables.columns.copies import places_in

N_FOLDS = 5
FEWEST_FOLDS = 3  # to fit, tune and test on
MOST_ROWS_TO_NEST = 50_000
_MOST_ROWS_TO_NEST_CURVES = 25_000
_ENOUGH_OF_EACH_CLASS = 5_000  # so that one fold has a thousand, and its AUC is good to about 0.01
_MOST_SCORES_TO_NEST = 500_000  # rows times classes
_ENOUGH_TO_TUNE = 5_000  # rows outside the commonest class


def uniform(values: Array, seed: int, purpose: int) -> Floats:
    """A number from 0 to 1 that depends only on the value, so that every pass and every worker draws the same."""
    salt = np.random.SeedSequence([seed, purpose]).generate_state(1, np.uint64)
    return np.asarray(pd.util.hash_array(pd.util.hash_array(values) ^ salt) / 2.0**64)


@dataclass(frozen=True)
class FoldRule:
    """Gives any row its fold from that row alone, so it serves a table in memory and each part of a large file.

    A unit is what stays whole: a group, a row with its copies, or one row. The units of the sample are dealt round the
    folds, and any other is drawn by lot. With `cutoffs`, folds are runs of time instead.
    """

    units: Array  # sorted
    folds: Ints
    seed: int
    cutoffs: Floats | None = None

    @classmethod
    def dealt(cls, units: Array, y: Ints, seed: int) -> "FoldRule":
        """Seeded folds that spread each class, and the large units, evenly."""
        codes, distinct = pd.factorize(units)
        commonest_first = np.argsort(-np.bincount(y)[y], kind="stable")
        rarest_class = np.empty(len(distinct), y.dtype)
        rarest_class[codes[commonest_first]] = y[commonest_first]  # the last assignment stands
        size_class = np.ceil(np.log2(np.bincount(codes)))
        shuffled = np.random.default_rng(seed).permutation(len(distinct))
        folds = np.empty(len(distinct), np.int8)
        folds[np.lexsort((shuffled, size_class, rarest_class))] = np.arange(len(distinct)) % N_FOLDS
        order = np.argsort(distinct)
        return cls(distinct[order], folds[order], seed)

    @classmethod
    def by_time(cls, times: Floats, units: Array | None) -> "FoldRule":
        """Even runs of time. Rows of one time stay together, and each of the `units` goes where it began."""
        moments, counts = np.unique(times, return_counts=True)
        middles = (np.cumsum(counts) - counts / 2) / len(times)
        fold_of_moment = (middles * N_FOLDS).astype(int)
        if len(np.unique(fold_of_moment)) < FEWEST_FOLDS:  # one moment holds most of the rows
            fold_of_moment = np.arange(len(moments)) * FEWEST_FOLDS // len(moments)
        cutoffs = moments[1:][np.diff(fold_of_moment) > 0]
        if units is None:
            return cls(np.empty(0, np.uint64), np.empty(0, np.int8), 0, cutoffs)
        earliest_first = np.argsort(times, kind="stable")
        distinct, firsts = np.unique(units[earliest_first], return_index=True)
        began = times[earliest_first[firsts]]
        return cls(distinct, np.searchsorted(cutoffs, began, side="right").astype(np.int8), 0, cutoffs)

    def assign(self, units: Array, times: Floats | None) -> Ints:
        if self.cutoffs is not None and times is not None:
            folds = np.searchsorted(self.cutoffs, times, side="right").astype(np.int8)
        else:
            folds = (uniform(units, self.seed, purpose=1) * N_FOLDS).astype(np.int8) % N_FOLDS
        places = places_in(self.units, units)
        folds[places >= 0] = self.folds[places[places >= 0]]
        return folds


class Split(NamedTuple):
    """Fit on the folds `train`, and score the fold `test`."""

    train: frozenset[int]
    test: int


@dataclass(frozen=True)
class Plan:
    """`tuning` chooses the saved model's settings. Each of the `tests` has its own splits, which never see its fold.

    In nested cross-validation the inner folds are the other outer folds. The fit that leaves out folds a and b then
    serves both a's tuning and b's, and the outer fits are the saved model's tuning: 15 paths do the work of 30.
    """

    fold_of_row: Ints
    tuning: list[Split]
    tests: dict[Split, list[Split]]

    @classmethod
    def shuffled(cls, fold_of_row: Ints, y: Ints, is_streamed: bool, has_curves: bool = False) -> "Plan":
        """Every fold is tested in turn, unless there are so many rows that one says enough.

        Curves cost several times as much to fit as lines, so they make do with one fold sooner.
        """
        outer = _leave_one_out(frozenset(range(fold_of_row.max() + 1)))
        class_counts = np.bincount(y)
        is_small = len(y) <= MOST_ROWS_TO_NEST and len(y) * len(class_counts) <= _MOST_SCORES_TO_NEST
        if has_curves and len(y) > _MOST_ROWS_TO_NEST_CURVES and class_counts.min() >= _ENOUGH_OF_EACH_CLASS:
            is_small = False
        if is_small and not is_streamed:
            return cls(fold_of_row, outer, {split: _leave_one_out(split.train) for split in outer})
        # With many classes each row informs many coefficients' common strength, so fewer rows settle it.
        informative_rows = (len(y) - class_counts.max()) * np.log2(len(class_counts))
        needed = int(np.ceil(_ENOUGH_TO_TUNE * len(outer) / informative_rows))
        tuning = _leave_one_out(outer[0].train)[:needed]
        return cls(fold_of_row, tuning, {outer[0]: tuning})

    @classmethod
    def forwards(cls, fold_of_row: Ints) -> "Plan":
        """Each run of time is scored by a fit on the earlier ones, and the last is the test."""
        splits = [Split(frozenset(range(fold)), fold) for fold in range(1, fold_of_row.max() + 1)]
        return cls(fold_of_row, splits[-3:], {splits[-1]: splits[:-1]})

    @property
    def all_folds(self) -> frozenset[int]:
        """Out of core a row may draw a fold that no row of the sample has."""
        return frozenset(range(N_FOLDS))

    @property
    def splits(self) -> set[Split]:
        return {*self.tuning, *self.tests, *(split for inner in self.tests.values() for split in inner)}

    def rows(self, *folds: int) -> Ints:
        return np.flatnonzero(np.isin(self.fold_of_row, folds))


def _leave_one_out(folds: frozenset[int]) -> list[Split]:
    return [Split(folds - {fold}, fold) for fold in sorted(folds)]
