"""Piecewise-linear functions of one column or two, stored as each row's place among the knots.

A pass costs two reads for a curve and four for a pair, however many basis functions each has, and a column is stored
once however many pairs use it.
"""

import copy
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

from logitkit.arrays import Array, Floats, Ints
from logitkit.data.matrix import Matrix, Shape
from logitkit.kernels import binned

MOST_SLOTS = 256  # on one axis, since a slot is stored in a byte
_CACHE_CELLS = 1 << 17
_FEWEST_GRAM_ROWS = 256


class Bins(NamedTuple):
    """Where each row lies on each axis."""

    slots: Array  # (axes, rows) of uint8
    fractions: Array  # (axes, rows) of float32: how far towards the next slot
    sizes: Sequence[int]  # each axis's number of slots


class BandedGram(NamedTuple):
    """One term's weighted Gram, over its slots."""

    bands: Floats
    stride: int

    def times(self, right: Floats) -> Floats:
        out = np.zeros(right.shape)
        binned.add_banded_product(self.bands, self.stride, np.ascontiguousarray(right), out)
        return out

    def totals(self) -> Floats:
        """The weight in each slot. A row's shares of its slots add up to one."""
        return self.times(np.ones((len(self.bands), 1)))[:, 0]


class Binned(Matrix):
    """A run of columns for each term: the columns of its basis, interpolated at each row.

    `axes` names each term's one or two axes in `bins`. A basis is (slots, functions), with a pair's slots ordered by
    its first axis. With no `bases` there are no columns, and only the sums by slot are of use.
    """

    def __init__(self, bins: Bins, axes: Sequence[Sequence[int]], bases: Sequence[Floats] | None = None) -> None:
        self._bins, self._axes = bins, axes
        self._first = 0
        self._layout = np.zeros((len(axes) + 1, 5), np.int64)
        for line, own in zip(self._layout, axes, strict=False):
            line[:3] = (own[0], -1, 1) if len(own) == 1 else (*own, bins.sizes[own[1]])
        sizes = [bins.sizes[line[binned.AXIS]] * line[binned.STRIDE] for line in self._layout[:-1]]
        self._bases = [np.empty((size, 0)) for size in sizes] if bases is None else bases
        self._layout[1:, binned.FIRST_SLOT] = np.cumsum(sizes)
        self._layout[1:, binned.FIRST_COEFFICIENT] = np.cumsum([basis.shape[1] for basis in self._bases])
        self._flat_bases = np.concatenate([np.empty(0), *(basis.ravel() for basis in self._bases)])
        self._room = int(sum(sizes)) + MOST_SLOTS + 1
        columns = int(self._layout[-1, binned.FIRST_COEFFICIENT])
        self.shape = Shape(bins.slots.shape[1], columns, columns, 0)
        self.centre = np.zeros(columns)

    @property
    def _stored(self) -> tuple[Array, Array, int, Ints]:
        return self._bins.slots, self._bins.fractions, self._first, self._layout

    def _spans(self, field: int) -> list[slice]:
        return [slice(first, end) for first, end in pairwise(self._layout[:, field].tolist())]

    def window(self, first: int, end: int) -> "Binned":
        part = copy.copy(self)
        part._first = self._first + first
        part.shape = self.shape._replace(rows=end - first)
        return part

    def take_rows(self, rows: Ints) -> "Binned":
        slots, fractions, sizes = self._bins
        bins = Bins(slots.take(rows + self._first, axis=1), fractions.take(rows + self._first, axis=1), sizes)
        return Binned(bins, self._axes, self._bases)

    def take_columns(self, columns: Ints) -> "Binned":
        is_kept = np.zeros(self.shape.columns, bool)
        is_kept[columns] = True
        spans = self._spans(binned.FIRST_COEFFICIENT)
        terms = [term for term, span in enumerate(spans) if is_kept[span].any()]
        bases = [self._bases[term][:, is_kept[spans[term]]] for term in terms]
        whole = Binned(self._bins, [self._axes[term] for term in terms], bases)
        return whole.window(self._first, self._first + self.shape.rows)

    def add_scores(self, coef: Floats, out: Floats) -> None:
        values = np.zeros(self._room)
        for own, scores in zip(coef, out, strict=True):
            binned.to_slots(self._layout, self._flat_bases, np.array(own), values)
            binned.add_scores(*self._stored, values, scores)

    def _sums(self, values: Floats) -> Floats:
        sums = np.zeros((len(values), self._room))
        for amounts, own in zip(values, sums, strict=True):
            binned.add_sums(*self._stored, np.ascontiguousarray(amounts), own)
        return sums

    def slot_sums(self, values: Floats) -> list[Floats]:
        """For each term, the sums of each line of `values` by slot: (lines, slots)."""
        sums = self._sums(values)
        return [sums[:, span] for span in self._spans(binned.FIRST_SLOT)]

    def slot_grams(self, weights: Floats) -> list[BandedGram]:
        """Each term's Gram with itself."""
        bands = np.zeros((self._room, binned.BANDS))
        binned.add_bands(*self._stored, np.ascontiguousarray(weights), bands)
        strides = self._layout[:-1, binned.STRIDE].tolist()
        spans = self._spans(binned.FIRST_SLOT)
        return [BandedGram(bands[span], stride) for span, stride in zip(spans, strides, strict=True)]

    def transposed(self, values: Floats) -> Floats:
        out = np.zeros((len(values), self.shape.columns))
        for sums, own in zip(self._sums(values), out, strict=True):
            binned.add_from_slots(self._layout, self._flat_bases, sums, own)
        return out

    def moments(self, weights: Floats) -> Floats:
        out = np.empty((2, len(weights), self.shape.columns))
        spans = self._spans(binned.FIRST_COEFFICIENT)
        for line, own in enumerate(weights):
            for gram, basis, span in zip(self.slot_grams(own), self._bases, spans, strict=True):
                product = gram.times(basis)
                out[0, line, span] = product.sum(axis=0)
                out[1, line, span] = np.einsum("ij,ij->j", product, basis)
        return out

    def gram(self, weights: Floats) -> Floats:
        size = self.shape.columns + 1
        upper = np.zeros((size, size), order="F")
        run = max(_CACHE_CELLS // size, _FEWEST_GRAM_ROWS)
        for first in range(0, self.shape.rows, run):
            end = min(first + run, self.shape.rows)
            rows = self.window(first, end)._dense_rows(size)
            rows[:, -1] = 1
            rows *= np.sqrt(weights[first:end, None])
            upper = blas.dsyrk(1.0, rows.T, 1.0, upper, overwrite_c=True)
        return np.ascontiguousarray(upper + np.triu(upper, 1).T)

    def _dense_rows(self, width: int) -> Floats:
        out = np.zeros((self.shape.rows, width))
        binned.write_rows(*self._stored, self._flat_bases, out)
        return out

    def to_host(self) -> Floats:
        return self._dense_rows(self.shape.columns)
