"""Which rows of files too large for memory must stay on the same side of a test as any copies that they have.

A sample seldom has both a row and its copy, so copies are never looked for. A row too unusual to have a look-alike by
chance takes its side from its own values instead. Its copies then follow it, and without copies that is a fair draw.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from logitkit.arrays import Array, Bools, Floats, Ints
from logitkit.tables.columns.copies import BY_CHANCE, LARGEST_FAMILY, LEAST_AGREEMENT, fingerprints, hashes
from logitkit.tables.columns.fields import Bag, FieldName, Fields, Values

_MOST_LISTED = 1000  # values of a field: the lists travel with every task
_ENOUGH_LOOK_ALIKES = 20


class _Shares(NamedTuple):
    """The logs of the sample's shares of a field's commonest values or words, and last an upper limit for any other."""

    common: Array
    logs: Floats

    @classmethod
    def of(cls, values: Values, n_rows: int) -> "_Shares":
        distinct, counts = np.unique(_items(values), return_counts=True)
        order = np.argsort(-counts, kind="stable")
        listed = order[: min(np.count_nonzero(counts > 1), _MOST_LISTED)]
        rest = counts[order[len(listed) :]].max(initial=1)
        return cls(distinct[listed], np.log(np.append(counts[listed], rest) / n_rows))

    def of_rows(self, values: Values) -> Floats:
        logs: Floats = self.logs[pd.Index(self.common).get_indexer(pd.Index(_items(values)))]
        if isinstance(values, Bag):
            words = np.diff(values.matrix.indptr)
            return np.asarray(np.bincount(np.repeat(np.arange(len(words)), words), logs, len(words)), np.float64)
        return logs


def _items(values: Values) -> Array:
    if isinstance(values, Bag):
        return np.asarray(pd.util.hash_array(np.array(values.terms, object))[values.matrix.indices])
    return hashes(values)


@dataclass(frozen=True)
class Families:
    shares: dict[FieldName, _Shares]
    limit: float  # the log of the chance under which a row is unusual
    kinds: Array  # the fingerprints of families so large that they are a kind of case

    @classmethod
    def learn(cls, sample: Fields, y: Ints, n_rows: int) -> "Families | None":
        """None if the sample's look-alikes often differ in their label, and so are separate cases."""
        whole = {name: values for name, values in sample.values.items() if name.part in ("value", "time")}
        shares = {name: _Shares.of(values, sample.n_rows) for name, values in whole.items()}
        prints = fingerprints(sample)
        distinct, first, family, sizes = np.unique(prints, return_index=True, return_inverse=True, return_counts=True)
        families = cls(shares, np.log(BY_CHANCE / n_rows), distinct[sizes > max(3, LARGEST_FAMILY * len(y))])
        originals = first[family]
        agree = (y == y[originals])[families._are_unusual(sample, prints) & (originals != np.arange(len(y)))]
        return None if len(agree) >= _ENOUGH_LOOK_ALIKES and agree.mean() < LEAST_AGREEMENT else families

    def identities(self, fields: Fields, positions: Ints) -> Array:
        """A number for each row, which only its copies share."""
        prints = fingerprints(fields)
        return np.where(self._are_unusual(fields, prints), prints, positions.astype(np.uint64))

    def _are_unusual(self, fields: Fields, prints: Array) -> Bools:
        log_chance = np.zeros(fields.n_rows)
        for name, shares in self.shares.items():
            log_chance += shares.of_rows(fields.values[name])
            if (log_chance < self.limit).all():  # it can only fall further
                break
        return (log_chance < self.limit) & ~np.isin(prints, self.kinds)
