"""The engine's view of some terms: their matrix and their penalty, and one vector of their coefficients."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from logitkit.additive.shrunken import Predictors, ShrunkenTerm
from logitkit.additive.smooths import Smooth
from logitkit.additive.terms import Axis
from logitkit.arrays import Floats
from logitkit.data.binned import Binned, Bins
from logitkit.data.matrix import Matrix
from logitkit.data.rows import Rows
from logitkit.data.side_by_side import SideBySide
from logitkit.objective.losses import loss_for
from logitkit.objective.penalties import elastic_net
from logitkit.objective.problem import Problem

LearnedTerm = Smooth | ShrunkenTerm
ColumnAxis = tuple[int, Axis]


class Binning:
    """Some rows' places on up to `room` axes. Each axis is worked out once, when a term first needs it."""

    def __init__(self, predictors: Predictors, room: int) -> None:
        self._columns = predictors.columns
        self._lines: dict[ColumnAxis, int] = {}
        self._sizes: list[int] = []
        shape = (room, predictors.n_rows)
        self._bins = Bins(np.zeros(shape, np.uint8), np.zeros(shape, np.float32), self._sizes)

    def _line(self, position: int, axis: Axis) -> int:
        if (position, axis) not in self._lines:
            line = self._lines[position, axis] = len(self._sizes)
            self._bins.slots[line], self._bins.fractions[line] = axis.locate(self._columns[position])
            self._sizes.append(axis.size)
        return self._lines[position, axis]

    def on_axes(self, terms: Iterable[Iterable[ColumnAxis]], bases: Sequence[Floats] | None = None) -> Binned:
        return Binned(self._bins, [[self._line(*side) for side in sides] for sides in terms], bases)

    def matrix(self, smooths: Sequence[Smooth]) -> Binned:
        return self.on_axes(map(axes_of, smooths), [smooth.basis for smooth in smooths])


def axes_of(smooth: Smooth) -> list[ColumnAxis]:
    return list(zip(smooth.columns, smooth.axes, strict=True))


@dataclass
class TermSet:
    """The smooth terms' columns come first, then the shrunken terms', then the intercept."""

    intercept: Floats
    smooths: list[Smooth] = field(default_factory=list)
    shrunken: list[ShrunkenTerm] = field(default_factory=list)

    @property
    def all(self) -> list[LearnedTerm]:
        return [*self.smooths, *self.shrunken]

    def copy(self) -> "TermSet":
        """With coefficients of its own."""
        return TermSet(self.intercept, list(map(copy.copy, self.smooths)), list(map(copy.copy, self.shrunken)))

    def spans(self) -> Iterator[tuple[LearnedTerm, slice]]:
        first = 0
        for term in self.all:
            yield term, slice(first, first + term.coef.shape[1])
            first += term.coef.shape[1]

    def matrix(self, binning: Binning, shrunken_columns: Matrix | None) -> Matrix:
        binned = binning.matrix(self.smooths)
        if shrunken_columns is None:
            return binned
        if not self.smooths:
            return shrunken_columns
        is_binned = np.arange(binned.shape.columns + shrunken_columns.shape.columns) < binned.shape.columns
        return SideBySide(binned, shrunken_columns, is_binned)

    def precisions(self) -> Floats:
        """For each coefficient. A monotone term's are multiplied by its part of `couplings`."""
        smooth = np.ones(sum(smooth.coef.shape[1] for smooth in self.smooths))
        return np.concatenate([smooth, *(np.full(term.width, 1 / term.variance) for term in self.shrunken)])

    def couplings(self) -> Any:
        """A sparse matrix that is the identity but for the monotone terms, or None if there are none."""
        own = {smooth: smooth.precision for smooth in self.smooths if smooth.precision is not None}
        if not own:
            return None
        blocks = [own[term] if term in own else sparse.eye_array(term.coef.shape[1]) for term in self.all]
        return sparse.block_diag(list(map(sparse.csr_array, blocks)), format="csr")

    def problem(self, rows: Rows, strength: float = 1.0) -> Problem:
        lower = np.full(rows.shape.columns, -np.inf)
        for term, span in self.spans():
            if isinstance(term, Smooth) and term.is_bounded is not None:
                lower[span][term.is_bounded] = 0
        bounds = (lower, np.full(len(lower), np.inf))
        penalty = elastic_net(strength, 0.0, self.precisions(), bounds=bounds, matrix=self.couplings())
        return Problem(rows, loss_for(rows), penalty, fit_intercept=True)

    def theta(self) -> Floats:
        return np.hstack([*(term.coef for term in self.all), self.intercept[:, None]])

    def set_theta(self, theta: Floats) -> None:
        for term, span in self.spans():
            term.set_coef(theta[:, span].copy())
        self.intercept = theta[:, -1].copy()
