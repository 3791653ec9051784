"""How far rows that share a key share their outcome."""

from dataclasses import dataclass

import numpy as np

from logitkit.arrays import Ints

SHARED = 0.6  # of the way from chance to full agreement; stores with very unlike rates reach about 0.4
_STANDARD_ERRORS = 4.5  # a wide table offers thousands of keys, so chance must be ruled out by far
_FEWEST_DISAGREEMENTS = 10  # that chance would give, for their number to be about normal


@dataclass(frozen=True)
class Agreement:
    """`repeats` counts the rows whose key an earlier row has.

    `within` is the chance that two rows of one key differ in their outcome, and `overall` that any two rows do.
    """

    repeats: int
    within: float
    overall: float

    @classmethod
    def of(cls, codes: Ints, y: Ints) -> "Agreement":
        """`codes` number the keys from 0. Rows that are alone with their key say nothing, and are left out."""
        sizes = np.bincount(codes)
        has_company = sizes[codes] > 1
        codes = codes[has_company].astype(np.int64)
        y = y[has_company]
        n_rows = len(y)
        if not n_rows:
            return cls(repeats=0, within=0.0, overall=0.0)
        n_classes = int(y.max()) + 1
        cells, counts = np.unique(codes * n_classes + y, return_counts=True)
        # A key of m rows has m - 1 repeats. Times its share of unlike pairs, that is m - sum(count^2) / m.
        unlike_repeats = n_rows - np.sum(counts**2 / sizes[cells // n_classes])
        repeats = n_rows - int(np.count_nonzero(sizes > 1))
        unlike_pairs = n_rows**2 - np.sum(np.bincount(y) ** 2.0)
        return cls(repeats, float(unlike_repeats / repeats), float(unlike_pairs / n_rows / (n_rows - 1)))

    @property
    def correlation(self) -> float:
        """The intraclass correlation of the outcome: 0 by chance, and 1 if the rows of a key always agree."""
        return 1 - self.within / self.overall if self.overall else 0.0

    @property
    def is_beyond_chance(self) -> bool:
        has_enough = self.repeats * self.overall >= _FEWEST_DISAGREEMENTS
        return has_enough and self.correlation * self.repeats**0.5 > _STANDARD_ERRORS

    @property
    def is_shared(self) -> bool:
        return self.is_beyond_chance and self.correlation >= SHARED
