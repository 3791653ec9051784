"""The fitted terms of an additive model, as plain data that scores with NumPy alone.

An axis gives each value of a column a slot, and a fraction of the way to the next slot. A term holds an effect for each
slot, and interpolates between them. Effects are in log-odds, with a line for each output: one for two classes, and one
for each class where there are more. Terms name their columns by position.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from logitkit.arrays import Floats, Ints


class Categories(NamedTuple):
    """A categorical column. A blank is a level like any other, and -1 is a level that training never saw."""

    codes: Ints
    n_levels: int


Column = Floats | Categories  # numbers have NaN for a blank


def row_count(column: Column) -> int:
    return len(column.codes if isinstance(column, Categories) else column)


def take_rows(column: Column, rows: Ints | slice) -> Column:
    if isinstance(column, Categories):
        return Categories(column.codes[rows], column.n_levels)
    return column[rows]


def find(ordered: Any, wanted: Any) -> Ints:
    """Where each of `wanted` stands in an increasing array, or its length for those that it lacks."""
    if not len(ordered):
        return np.zeros(len(wanted), np.intp)
    places = np.searchsorted(ordered, wanted)
    return np.where(ordered.take(places, mode="clip") == wanted, places, len(ordered))


@dataclass(frozen=True, eq=False)
class NumberAxis:
    """Slots for the `knots`, then for the `specials`, then one for a blank.

    A number that equals a special value takes that slot. Any other lies between two knots, or takes the nearer end.
    """

    knots: Floats  # increasing, and at least one
    specials: Floats  # increasing

    @property
    def size(self) -> int:
        return len(self.knots) + len(self.specials) + 1

    def locate(self, numbers: Any) -> tuple[Ints, Floats]:
        """Each number's slot, and how far it lies towards the next."""
        is_blank = np.isnan(numbers)
        inside = np.clip(np.where(is_blank, self.knots[0], numbers), self.knots[0], self.knots[-1])
        slots = np.searchsorted(self.knots, inside, side="right") - 1
        fractions = (inside - self.knots[slots]) / np.append(np.diff(self.knots), 1.0)[slots]
        special = find(self.specials, numbers)  # a blank equals none of them, and so gets the slot after theirs
        is_apart = is_blank | (special < len(self.specials))
        return np.where(is_apart, len(self.knots) + special, slots), np.where(is_apart, 0.0, fractions)


@dataclass(frozen=True, eq=False)
class LevelAxis:
    """A slot for each of `levels`, then one for every other level, whether rare or new."""

    levels: Ints  # codes, increasing

    @property
    def size(self) -> int:
        return len(self.levels) + 1

    def locate(self, column: Any) -> tuple[Ints, Floats]:
        return find(self.levels, column.codes), np.zeros(len(column.codes))


Axis = NumberAxis | LevelAxis


@dataclass(frozen=True, eq=False)
class Curve:
    """A number's effect: straight between knots and flat beyond them. A special value's slot has its whole effect.

    It averages zero over the training rows. Where they had no blank, a blank's effect is zero.
    """

    columns: tuple[int]
    axis: NumberAxis
    values: Floats  # (outputs, slots)
    errors: Floats  # the standard errors of `values`
    shares: Floats  # of the training rows' weight, by slot. A row between two knots is shared between them.

    def scores(self, columns: Sequence[Column]) -> Floats:
        """(rows, outputs)"""
        slots, fractions = self.axis.locate(columns[self.columns[0]])
        rises = np.diff(self.values, append=0.0)
        return np.asarray((self.values[:, slots] + fractions * rises[:, slots]).T)


@dataclass(frozen=True, eq=False)
class LevelEffects:
    """A category's effects, by code. They average zero over the training rows, and a new level's is zero."""

    columns: tuple[int]
    values: Floats  # (outputs, levels)
    errors: Floats
    shares: Floats

    def scores(self, columns: Sequence[Any]) -> Floats:
        codes = columns[self.columns[0]].codes
        return np.asarray(np.where(codes >= 0, self.values[:, codes], 0.0).T)


@dataclass(frozen=True, eq=False)
class PairGrid:
    """What two columns do together beyond their own effects, interpolated along both axes."""

    columns: tuple[int, int]
    axes: tuple[Axis, Axis]
    values: Floats  # (outputs, first axis's slots, second axis's slots)
    shares: Floats  # (first axis's slots, second axis's slots)

    def scores(self, columns: Sequence[Column]) -> Floats:
        first, down = self.axes[0].locate(columns[self.columns[0]])
        second, across = self.axes[1].locate(columns[self.columns[1]])
        grid = np.pad(self.values, ((0, 0), (0, 1), (0, 1)))  # the last slots have no next, and a fraction of zero
        near = grid[:, first, second] * (1 - across) + grid[:, first, second + 1] * across
        far = grid[:, first + 1, second] * (1 - across) + grid[:, first + 1, second + 1] * across
        return np.asarray((near * (1 - down) + far * down).T)


@dataclass(frozen=True, eq=False)
class PairCells:
    """A pair of large categories: an effect for each combination that training saw, and zero for any other."""

    columns: tuple[int, int]
    cells: Ints  # (cells, 2): the two codes, sorted by the first and then by the second
    values: Floats  # (outputs, cells)
    shares: Floats

    def scores(self, columns: Sequence[Any]) -> Floats:
        first, second = (columns[position].codes for position in self.columns)
        places = find(cell_keys(self.cells[:, 0], self.cells[:, 1]), cell_keys(first, second))
        return np.asarray(np.pad(self.values, ((0, 0), (0, 1)))[:, places].T)


def cell_keys(first: Ints, second: Ints) -> Ints:
    """One whole number for each pair of codes, in the same order as the pairs."""
    return ((first.astype(np.int64) + 1) << 32) + second + 1


Term = Curve | LevelEffects | PairGrid | PairCells


@dataclass(frozen=True, eq=False)
class AdditiveFit:
    """The log-odds are the intercept, plus every term, plus the linear block times `linear_coef`."""

    terms: list[Term]  # main effects in column order, then pairs. A constant or unselected column has none.
    intercept: Floats  # (outputs,)
    linear_coef: Floats  # (outputs, the linear block's columns)
    converged: bool

    def scores(self, columns: Sequence[Column], n_rows: int, linear_block: Any = None) -> Floats:
        """(rows, outputs)"""
        total = np.tile(self.intercept, (n_rows, 1))
        for term in self.terms:
            total += term.scores(columns)
        if linear_block is not None:
            total += linear_block @ self.linear_coef.T
        return total
