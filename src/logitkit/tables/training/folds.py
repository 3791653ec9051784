"""Which rows fit, which tune and which test."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from logitkit.arrays import Array, Ints
from logitkit.errors import InputError

N_FOLDS = 5
MOST_ROWS_TO_NEST = 50_000
_ENOUGH_OF_RAREST_CLASS = 5_000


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
    description: str

    def rows(self, *folds: int) -> Ints:
        return np.flatnonzero(np.isin(self.fold_of_row, folds))


def plan_by_row(y: Ints, seed: int) -> Plan:
    """Seeded folds with the same mix of classes."""
    return _shuffled_plan(_deal(np.random.default_rng(seed).permutation(len(y)), y), y, "")


def plan_by_group(y: Ints, groups: Ints, kept_whole: str, seed: int) -> Plan:
    """Seeded folds that keep each group whole, and spread large groups and the rarest class evenly."""
    groups = np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(groups)
    if len(sizes) < 3:
        raise InputError(f"--group needs at least 3 groups, to fit, tune and test on, and there are {len(sizes)}.")
    has_rarest = np.bincount(groups, y == np.bincount(y).argmin()) > 0
    fold_of_group = _deal(np.random.default_rng(seed).permutation(len(sizes)), np.ceil(np.log2(sizes)), has_rarest)
    return _shuffled_plan(fold_of_group[groups], y, f", keeping {kept_whole} in one fold")


def plan_by_time(times: Array, name: str) -> Plan:
    """Runs of time, each scored by a fit on the earlier ones. Rows of the same time stay together."""
    moment, counts = np.unique(times, return_inverse=True, return_counts=True)[1:]
    middles = (np.cumsum(counts) - counts / 2) / len(times)
    folds = np.unique((middles * N_FOLDS).astype(int), return_inverse=True)[1]
    if len(counts) < 3:
        raise InputError(
            f"--time needs at least 3 different times, to fit, tune and test on; {name} has {len(counts)}."
        )
    if folds.max() < 2:  # one moment holds most of the rows
        folds = np.arange(len(counts)) * 3 // len(counts)
    splits = [Split(frozenset(range(fold)), fold) for fold in range(1, folds.max() + 1)]
    share = np.mean(folds[moment] == folds.max())
    description = f"the latest {share:.0%} of the rows by {name}, with the fit and the tuning on earlier rows only"
    return Plan(folds[moment], splits[-3:], {splits[-1]: splits[:-1]}, description)


def _deal(shuffled: Ints, *strata: Array) -> Ints:
    """Sort by the strata, with ties in shuffled order, and deal the items round the folds like cards."""
    folds = np.empty(len(shuffled), np.int8)
    folds[np.lexsort((shuffled, *strata))] = np.arange(len(shuffled)) % N_FOLDS
    return folds


def _shuffled_plan(folds: Ints, y: Ints, detail: str) -> Plan:
    everything = frozenset(range(folds.max() + 1))
    outer = _leave_one_out(everything)
    if len(y) <= MOST_ROWS_TO_NEST:
        tests = {split: _leave_one_out(split.train) for split in outer}
        return Plan(folds, outer, tests, f"nested {len(outer)}-fold cross-validation{detail}")
    needed = int(np.ceil(_ENOUGH_OF_RAREST_CLASS * len(outer) / np.bincount(y).min()))
    tuning = _leave_one_out(outer[0].train)[:needed]
    return Plan(folds, tuning, {outer[0]: tuning}, f"a held-out {np.mean(folds == 0):.0%} of the rows{detail}")


def _leave_one_out(folds: frozenset[int]) -> list[Split]:
    return [Split(folds - {fold}, fold) for fold in sorted(folds)]
