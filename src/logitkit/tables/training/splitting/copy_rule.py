"""Which rows are copies of each other, and so stay on one side of a test.

A sample of a large file seldom has both a row and its copy, so the rule never looks one up. A row too unusual to have a
look-alike by chance is known by the fingerprint of its own values. Its copies then follow it, wherever they are.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from logitkit.arrays import Array, Ints
from logitkit.tables.columns.copies import Rarity, fingerprints, has_repeats, hashes
from logitkit.tables.columns.fields import Fields
from logitkit.tables.training.splitting.agreement import Agreement

_LEAST_COPIES = 0.01  # as a share of the rows; fewer cannot move a figure
_LEAST_NEAR_COPIES = 0.05
_MOST_ALIKE = 0.05  # as a share of the rows; so many alike are a kind of case, told by columns that overlap
_MOST_DISAGREEMENT = 0.1
_ENOUGH_LOOK_ALIKES = 20
_FEWEST_ORIGINALS = 3  # to fit, tune and test on
_ANCHORS = 3


@dataclass(frozen=True)
class CopyRule:
    """Copies agree in all `columns`, and may differ in the `differing` ones, such as the time of loading."""

    columns: list[str]
    differing: list[str]
    rarity: Rarity
    common: Array  # the fingerprints of the kinds of case
    copies: int = 0  # in the sample

    def units(self, fields: Fields, positions: Ints) -> Array:
        """A number for each row, which only its copies share."""
        compared = fields.of_columns(self.columns)
        prints = fingerprints(compared)
        can_be_told = self.rarity.are_unusual(compared) & ~np.isin(prints, self.common)
        return np.where(can_be_told, prints, positions.astype(np.uint64))


def find_copy_rule(sample: Fields, y: Ints, n_rows: int) -> CopyRule | None:
    """None if there are too few copies to matter, or if look-alikes differ in their label and so are separate cases."""
    columns = list(dict.fromkeys(name.column for name in sample.values))
    best = _exact_copies(sample, y, n_rows, columns)
    # A sample of a tenth of the rows has a hundredth of the pairs.
    least = _LEAST_NEAR_COPIES * len(y) * len(y) / n_rows
    for shared in _columns_of_near_copies(sample, columns, least):
        rule, agreement = _measured(sample, y, n_rows, columns, shared)
        gain = rule.copies - (best.copies if best else 0)
        if gain >= least and agreement.is_shared and len(y) - rule.copies >= _FEWEST_ORIGINALS:
            best = rule
    return best


def _exact_copies(sample: Fields, y: Ints, n_rows: int, columns: list[str]) -> CopyRule | None:
    is_whole = len(y) == n_rows
    if is_whole and not has_repeats(sample, least=_LEAST_COPIES * n_rows):
        return None
    rule, agreement = _measured(sample, y, n_rows, columns, columns)
    if not is_whole and rule.copies < _ENOUGH_LOOK_ALIKES:
        return rule  # the sample cannot tell, and without copies a fingerprint is a fair draw
    has_enough = not is_whole or rule.copies >= _LEAST_COPIES * n_rows
    leaves_enough = len(y) - rule.copies >= _FEWEST_ORIGINALS
    return rule if has_enough and leaves_enough and agreement.within <= _MOST_DISAGREEMENT else None


def _measured(
    sample: Fields, y: Ints, n_rows: int, columns: list[str], shared: list[str]
) -> tuple[CopyRule, Agreement]:
    compared = sample.of_columns(shared)
    prints, sizes = np.unique(fingerprints(compared), return_counts=True)
    common = prints[sizes > max(3, _MOST_ALIKE * len(y))]
    kept = set(shared)
    differing = [name for name in columns if name not in kept]
    rule = CopyRule(shared, differing, Rarity.learn(compared, n_rows), common)
    agreement = Agreement.of(pd.factorize(rule.units(sample, np.arange(len(y))))[0], y)
    return replace(rule, copies=agreement.repeats), agreement


def _columns_of_near_copies(sample: Fields, columns: list[str], least: float) -> Iterator[list[str]]:
    """Sets of columns in which at least `least` rows repeat another, though they differ elsewhere.

    Two columns that spoil a copy leave one third of the columns untouched. Rows that match in that third, or in all but
    the dates, then show which of the other columns they share.
    """
    dates = {name.column for name in sample.values if name.part == "time"}
    anchors = [third.tolist() for third in np.array_split(np.array(columns, object), _ANCHORS)]
    if dates:
        anchors.insert(0, [name for name in columns if name not in dates])
    tried = [columns]
    for anchor in filter(None, anchors):
        anchored = sample.of_columns(anchor)
        if not has_repeats(anchored, least=max(least, 1)):
            continue
        prints = fingerprints(anchored)
        order = np.argsort(prints, kind="stable")
        matches = np.flatnonzero(np.diff(prints[order]) == 0)
        one = sample.take(order[matches])
        other = sample.take(order[matches + 1])
        differing = {
            name.column
            for name in sample.values
            if np.mean(hashes(one.values[name]) != hashes(other.values[name])) > _MOST_DISAGREEMENT
        }
        shared = [name for name in columns if name not in differing]
        # Rows that share only a few of their columns are a group at most, and its key tells that better.
        if shared not in tried and len(shared) >= len(differing):
            tried.append(shared)
            yield shared
