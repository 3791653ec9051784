"""The linear model's features in one fold, learned from its training rows alone.

A fold's encodings are never saved, so they need only give the same fit as the saved kind would. In a table of thousands
of columns, making an encoding for each in every fold would take far longer than the fits.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse

from logitkit.arrays import Floats, Ints
from logitkit.data.threads import serial_blas
from logitkit.tables.columns.encoder import Encoder
from logitkit.tables.columns.fields import Fields, Levels, column_blocks

_FEW_LEVELS = 10
_MANY_CATEGORIES = 100
_ENCODINGS_AT_ONCE = 200


class FoldColumns:
    """The fields of all the rows. The numbers are set apart, to be encoded many at a time, and so are small categories
    where there are many of them."""

    def __init__(self, fields: Fields) -> None:
        values = fields.values.items()
        numbers = {name: own for name, own in values if name.part == "value" and isinstance(own, np.ndarray)}
        codes = {
            name: own.codes
            for name, own in values
            if name.part == "value" and isinstance(own, Levels) and len(own.keys) <= _FEW_LEVELS
        }
        if len(codes) < _MANY_CATEGORIES:
            codes = {}
        self._numbers = list(numbers.values())
        self._codes = list(codes.values())
        in_blocks = {*numbers, *codes}
        self.others = Fields(fields.n_rows, {name: own for name, own in values if name not in in_blocks})
        self.have_blanks = [np.flatnonzero(np.isnan(block).any(axis=1)) for block in column_blocks(self._numbers)]

    def numbers(self, rows: Ints) -> Iterator[Floats]:
        """New arrays of (some columns, rows)."""
        return (block.take(rows, axis=1) for block in column_blocks(self._numbers))

    def codes(self, rows: Ints) -> Iterator[Ints]:
        """Likewise."""
        return (block.take(rows, axis=1) for block in column_blocks(self._codes))


class _Scaling(NamedTuple):
    """`NumberEncoding` for a block of numbers. Those that `have_blanks` are measured from their medians."""

    have_blanks: Ints
    indicated: Ints  # the numbers that have a blank among the training rows
    origins: Floats  # taken off first, so that a constant is exactly zero
    means: Floats
    inverse_scales: Floats

    @classmethod
    def learn(cls, block: Floats, have_blanks: Ints) -> "_Scaling":
        """The block is overwritten."""
        n_rows = block.shape[1]
        ordered = np.sort(block[have_blanks], axis=1)
        n_known = n_rows - np.count_nonzero(np.isnan(ordered), axis=1)
        middles = np.take_along_axis(ordered, np.column_stack([(n_known - 1) // 2, n_known // 2]), axis=1)
        origins = block[:, 0].copy()
        origins[have_blanks] = np.nan_to_num(middles.mean(axis=1))
        indicated = have_blanks[(n_known > 0) & (n_known < n_rows)]

        _measure_from(origins, block, have_blanks)
        means = block.mean(axis=1)
        block -= means[:, None]
        deviations = np.sqrt(np.einsum("ij,ij->i", block, block) / n_rows)
        inverse_scales = np.divide(1, deviations, out=np.zeros_like(deviations), where=deviations > 0)
        return cls(have_blanks, indicated, origins, means, inverse_scales)

    @property
    def width(self) -> int:
        return len(self.origins) + len(self.indicated)

    def encode(self, block: Floats) -> Floats:
        """(features, rows). The block is overwritten."""
        indicators = np.isnan(block[self.indicated])
        _measure_from(self.origins, block, self.have_blanks)
        block -= self.means[:, None]
        block *= self.inverse_scales[:, None]
        return np.vstack([block, indicators]) if indicators.size else block


def _measure_from(origins: Floats, block: Floats, have_blanks: Ints) -> None:
    block -= origins[:, None]
    if have_blanks.size:
        block[np.isnan(block)] = 0


class _Indicators(NamedTuple):
    """`CategoryEncoding` for a block of small categories."""

    features: Ints  # by column and code, with -1 for a level that has no indicator
    width: int

    @classmethod
    def learn(cls, block: Ints, least_rows: int) -> "_Indicators":
        starts = _FEW_LEVELS * np.arange(len(block))[:, None]
        counts = np.bincount((starts + block).ravel(), minlength=_FEW_LEVELS * len(block)).reshape(-1, _FEW_LEVELS)
        is_own = counts >= least_rows
        is_rare = (counts > 0) & ~is_own
        is_feature = np.column_stack([is_own, is_rare.any(axis=1)])
        is_feature[is_feature.sum(axis=1) < 2] = False  # a constant
        places = np.where(is_feature, is_feature.cumsum().reshape(is_feature.shape) - 1, -1)
        return cls(np.where(is_rare, places[:, -1:], places[:, :-1]), int(is_feature.sum()))

    def encode(self, block: Ints) -> Floats:
        """(features, rows)."""
        indicators = np.zeros((self.width + 1, block.shape[1]))  # the spare line takes those of -1
        np.put_along_axis(indicators, np.take_along_axis(self.features, block, axis=1), 1, axis=0)
        return indicators[:-1]


class FoldEncoder:
    """Levels of fewer than `least_rows` rows are pooled."""

    def __init__(self, columns: FoldColumns, rows: Ints, least_rows: int, is_dense: bool) -> None:
        self._columns = columns
        self._scalings = list(map(_Scaling.learn, columns.numbers(rows), columns.have_blanks))
        self._indicators = [_Indicators.learn(block, least_rows) for block in columns.codes(rows)]
        self._others = Encoder.learn(columns.others.take(rows), least_rows)
        n_numbers = sum(scaling.width for scaling in self._scalings)
        n_others = sum(indicators.width for indicators in self._indicators) + self._others.width
        self._width = n_numbers + n_others
        self._is_dense = is_dense or not n_others
        numbers_vary = any(scaling.inverse_scales.any() or scaling.indicated.size for scaling in self._scalings)
        self.is_empty = not (numbers_vary or n_others)

    def encode(self, rows: Ints) -> Any:
        if not self._is_dense:
            blocks = [sparse.csr_array(block.T) for block in self._blocks(rows)]
            others = self._others.encode(self._columns.others.take(rows))
            return sparse.hstack([*blocks, others], format="csr") if blocks else others
        features = np.empty((self._width, len(rows)))
        start = 0
        for block in self.dense_blocks(rows):
            features[start : start + len(block)] = block
            start += len(block)
        return features.T

    def dense_blocks(self, rows: Ints) -> Iterator[Floats]:
        """All the features, as arrays of (some features, rows)."""
        yield from self._blocks(rows)
        fields = self._columns.others.take(rows)
        for start in range(0, len(self._others.encodings), _ENCODINGS_AT_ONCE):
            yield Encoder(self._others.encodings[start : start + _ENCODINGS_AT_ONCE]).encode(fields, dense=True).T

    def _blocks(self, rows: Ints) -> Iterator[Floats]:
        yield from map(_Scaling.encode, self._scalings, self._columns.numbers(rows))
        yield from map(_Indicators.encode, self._indicators, self._columns.codes(rows))


class RowSpaceEncoder:
    """For a ridge: a wide fold's features, turned so that there are no more of them than training rows.

    A ridge's optimum lies in the span of the training rows X, and its penalty is the same in any orthonormal basis of
    that span. With X X' = L L', one such basis is X' inverse(L'). A row's coordinates in it need only its products
    with X, so the wide matrix is never held, and is passed over once for all the strengths.
    """

    def __init__(self, encoder: FoldEncoder, rows: Ints, n_rows: int) -> None:
        n_training = len(rows)
        order = np.concatenate([rows, np.setdiff1d(np.arange(n_rows), rows)])
        products = np.zeros((n_rows, n_training))
        with serial_blas:  # these products are so small that waking its threads takes longer
            for block in encoder.dense_blocks(order):
                training = block[:, :n_training]
                products[:n_training] += training.T @ training
                products[n_training:] += block[:, n_training:].T @ training
            # Pivoting leaves out the rows that others span, such as copies.
            lower, pivots, rank, _ = linalg.lapack.dpstrf(products[:n_training], lower=True)
            spanning = products[np.ix_(np.argsort(order), pivots[:rank] - 1)]
            self._features = linalg.solve_triangular(lower[:rank, :rank], spanning.T, lower=True, check_finite=False).T
        self.is_empty = encoder.is_empty

    def encode(self, rows: Ints) -> Floats:
        return np.asfortranarray(self._features[rows])
