"""Rows that are copies of other rows, as a join, a double export or oversampling leaves them.

A copy on both sides of a test lets a model pass it from memory. But where the columns have few values, different cases
look alike by chance, and are a fair test of each other. Only rows too unusual for that count as copies.
"""

from dataclasses import dataclass

import numpy as np

from logitkit.arrays import Array, Bools, Floats, Ints
from logitkit.tables.columns.fields import Bag, Fields, Levels, Values

BY_CHANCE = 0.01  # the most look-alikes that a row may expect, were the columns independent
_LEAST_COPIES = 0.01  # as a share of the rows; fewer cannot move a figure
LARGEST_FAMILY = 0.05  # as a share of the rows; a larger one is a kind of case, told by columns that overlap
LEAST_AGREEMENT = 0.9
_MIX = np.uint64(0x9E3779B97F4A7C15)


def find_copies(fields: Fields, y: Ints) -> Ints | None:
    """For each row, the first of its copies or else itself; None if there are too few copies to matter."""
    rows, prints = np.arange(len(y)), fingerprints(fields)
    if np.count_nonzero(np.diff(np.sort(prints)) == 0) < _LEAST_COPIES * len(y):
        return None
    _, first, family, sizes = np.unique(prints, return_index=True, return_inverse=True, return_counts=True)
    is_small = sizes[family] <= max(3, LARGEST_FAMILY * len(y))
    originals = np.where(is_small & _are_unusual(fields), first[family], rows)
    copies = originals != rows
    # Copies share their label too. Look-alikes that often differ in it are separate cases.
    if copies.sum() < _LEAST_COPIES * len(y) or (y == y[originals])[copies].mean() < LEAST_AGREEMENT:
        return None
    return originals if len(y) - copies.sum() >= 3 else None


@dataclass(frozen=True)
class KnownRows:
    """Fingerprints of the unusual rows that a model was fitted on, with their labels."""

    prints: Array

    @classmethod
    def of(cls, fields: Fields, y: Ints) -> "KnownRows":
        return cls((fingerprints(fields) + y.astype(np.uint64))[_are_unusual(fields)])

    def count_among(self, fields: Fields, y: Ints) -> int:
        """How many of these rows are known."""
        return int(np.isin(fingerprints(fields) + y.astype(np.uint64), self.prints).sum())


def fingerprints(fields: Fields) -> Array:
    """64 bits for each row, the same for the same values in any file."""
    prints = np.zeros(fields.n_rows, np.uint64)
    for values in fields.values.values():
        prints = (prints + hashes(values)) * _MIX
    return prints


def hashes(values: Values) -> Array:
    from pandas.util import hash_array

    if isinstance(values, Levels):
        return np.asarray(hash_array(np.array(values.keys, dtype=object))[values.codes])
    if isinstance(values, Bag):
        matrix = values.matrix
        terms = hash_array(np.array(list(map(str, values.terms)), dtype=object))
        running = np.cumsum(np.append(np.uint64(0), hash_array(terms[matrix.indices] + hash_array(matrix.data))))
        return np.asarray(np.diff(running[matrix.indptr]))
    return np.asarray(hash_array(np.nan_to_num(values, nan=np.inf) + 0.0))


def _are_unusual(fields: Fields) -> Bools:
    log_chance = np.zeros(fields.n_rows)
    for name, values in fields.values.items():
        if name.part in ("value", "time"):  # the other parts of a date follow from its time
            log_chance += _log_shares(values)
    return np.asarray(log_chance < np.log(BY_CHANCE / fields.n_rows))


def _log_shares(values: Values) -> Floats:
    """The log of the share of rows that have each row's value, or each of its words."""
    if isinstance(values, Bag):
        matrix = values.matrix.copy()
        matrix.data = np.log(np.bincount(matrix.indices)[matrix.indices] / matrix.shape[0])
        return np.asarray(matrix.sum(axis=1))
    codes = values.codes if isinstance(values, Levels) else np.unique(values, return_inverse=True)[1]
    return np.asarray(np.log(np.bincount(codes)[codes] / len(codes)))
