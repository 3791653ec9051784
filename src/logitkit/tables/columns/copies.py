"""How to recognise a copy of a row, as a join, a double export or oversampling leaves them.

A copy on both sides of a test lets a model pass it from memory. But where the columns have few values, different cases
look alike by chance, and are a fair test of each other. Only rows too unusual for that count as copies.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from logitkit.arrays import Array, Bools, Floats, Ints
from logitkit.tables.columns.fields import Bag, FieldName, Fields, Levels, Values

_BY_CHANCE = 0.01  # the most look-alikes that an unusual row may expect, were the columns independent
_MOST_LISTED = 1000  # values of a field: out of core, the lists travel with every task
_FIELDS_AT_FIRST_LOOK = 16
_MIX = np.uint64(0x9E3779B97F4A7C15)


class _ValueShares(NamedTuple):
    """The logs of the shares of a field's commonest values or words, and last an upper limit for any other."""

    common: Array  # sorted hashes
    logs: Floats

    @classmethod
    def learn(cls, values: Values, n_rows: int) -> "_ValueShares":
        distinct, counts = np.unique(_item_hashes(values), return_counts=True)
        commonest_first = np.argsort(-counts, kind="stable")
        n_listed = min(np.count_nonzero(counts > 1), _MOST_LISTED)
        listed = np.sort(commonest_first[:n_listed])
        most_of_any_other = counts[commonest_first[n_listed:]].max(initial=1)
        return cls(distinct[listed], np.log(np.append(counts[listed], most_of_any_other) / n_rows))

    def of_rows(self, values: Values) -> Floats:
        logs: Floats = self.logs[places_in(self.common, _item_hashes(values))]
        if not isinstance(values, Bag):
            return logs
        words = np.diff(values.matrix.indptr)
        row_of_word = np.repeat(np.arange(len(words)), words)
        return np.asarray(np.bincount(row_of_word, logs, len(words)), np.float64)


@dataclass(frozen=True)
class Rarity:
    """Tells the rows that are too unusual to have a look-alike by chance."""

    shares: dict[FieldName, _ValueShares]
    log_limit: float

    @classmethod
    def learn(cls, sample: Fields, n_rows: int) -> "Rarity":
        """From a sample of `n_rows` rows, which may be all of them."""
        log_limit = float(np.log(_BY_CHANCE / n_rows))
        log_chance = np.zeros(sample.n_rows)
        shares = {}
        for name, values in sample.values.items():
            if name.part not in ("value", "time"):  # the other parts of a date follow from its time
                continue
            shares[name] = _ValueShares.learn(values, sample.n_rows)
            log_chance += shares[name].of_rows(values)
            if log_chance.max() < 2 * log_limit:  # every row is far past the limit, and more fields only add to that
                break
        return cls(shares, log_limit)

    def are_unusual(self, fields: Fields) -> Bools:
        log_chance = np.zeros(fields.n_rows)
        for name, shares in self.shares.items():
            log_chance += shares.of_rows(fields.values[name])
        return log_chance < self.log_limit


@dataclass(frozen=True)
class KnownRows:
    """Fingerprints of the unusual rows that a model was fitted on, with their labels."""

    prints: Array

    @classmethod
    def of(cls, fields: Fields, y: Ints) -> "KnownRows":
        are_unusual = Rarity.learn(fields, fields.n_rows).are_unusual(fields)
        return cls((fingerprints(fields) + y.astype(np.uint64))[are_unusual])

    def count_among(self, fields: Fields, y: Ints) -> int:
        """How many of these rows are known."""
        return int(np.isin(fingerprints(fields) + y.astype(np.uint64), self.prints).sum())


def fingerprints(fields: Fields) -> Array:
    """64 bits for each row, the same for the same values in any file."""
    prints = np.zeros(fields.n_rows, np.uint64)
    for values in fields.values.values():
        prints = (prints + hashes(values)) * _MIX
    return prints


def has_repeats(fields: Fields, least: float) -> bool:
    """Whether at least so many rows repeat another. More fields only part rows, so a few of them often settle it."""
    prints = np.zeros(fields.n_rows, np.uint64)
    next_look = _FIELDS_AT_FIRST_LOOK
    for count, values in enumerate(fields.values.values(), 1):
        prints = (prints + hashes(values)) * _MIX
        if count == next_look:
            if _count_repeats(prints) < least:
                return False
            next_look *= 4
    return _count_repeats(prints) >= least


def hashes(values: Values) -> Array:
    """64 bits for each row's value in one field."""
    from pandas.util import hash_array

    if isinstance(values, Levels):
        return np.asarray(hash_array(np.array(values.keys, dtype=object))[values.codes])
    if isinstance(values, Bag):
        entries = hash_array(_item_hashes(values) + hash_array(values.matrix.data))
        running = np.cumsum(np.append(np.uint64(0), entries))
        return np.asarray(np.diff(running[values.matrix.indptr]))
    # Blanks and zeros each have several bit patterns, which must hash alike.
    return np.asarray(hash_array(np.where(np.isnan(values), np.inf, values + 0.0)))


def places_in(ordered: Array, wanted: Array) -> Ints:
    """Where each of `wanted` stands among sorted hashes, or -1."""
    if not len(ordered):
        return np.full(len(wanted), -1)
    places = np.minimum(np.searchsorted(ordered, wanted), len(ordered) - 1)
    return np.where(ordered[places] == wanted, places, -1)


def _count_repeats(prints: Array) -> int:
    return int(np.count_nonzero(np.diff(np.sort(prints)) == 0))


def _item_hashes(values: Values) -> Array:
    """A hash for each row's value, or for each word of each row."""
    from pandas.util import hash_array

    if isinstance(values, Bag):
        terms = np.array(list(map(str, values.terms)), dtype=object)
        return np.asarray(hash_array(terms)[values.matrix.indices])
    return hashes(values)
