"""The engine's view of some terms: their matrix and their penalty, and one vector of their coefficients."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from logitkit.additive.ridges import Features, Ridge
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


class Binning:
    """Some rows' places on up to `room` axes. Each axis is worked out once, when a term first needs it."""

    def __init__(self, features: Features, room: int) -> None:
        self._columns = features.columns
        self._lines: dict[tuple[int, Axis], int] = {}
        self._sizes: list[int] = []
        shape = (room, features.n_rows)
        self.bins = Bins(np.zeros(shape, np.uint8), np.zeros(shape, np.float32), self._sizes)

    def line(self, position: int, axis: Axis) -> int:
        if (position, axis) not in self._lines:
            line = self._lines[position, axis] = len(self._sizes)
            self.bins.slots[line], self.bins.fractions[line] = axis.locate(self._columns[position])
            self._sizes.append(axis.size)
        return self._lines[position, axis]

    def matrix(self, smooths: Sequence[Smooth]) -> Binned:
        lines = [[self.line(*side) for side in zip(smooth.columns, smooth.axes, strict=True)] for smooth in smooths]
        return Binned(self.bins, lines, [smooth.basis for smooth in smooths])


@dataclass
class Design:
    """The smooth terms' columns come first, then the ridges', then the intercept."""

    intercept: Floats
    smooths: list[Smooth] = field(default_factory=list)
    ridges: list[Ridge] = field(default_factory=list)

    def spans(self) -> Iterator[tuple[Smooth | Ridge, slice]]:
        first = 0
        for term in [*self.smooths, *self.ridges]:
            yield term, slice(first, first + term.coef.shape[1])
            first += term.coef.shape[1]

    def matrix(self, binning: Binning, ridge_columns: Matrix | None) -> Matrix:
        binned = binning.matrix(self.smooths)
        if ridge_columns is None:
            return binned
        if not self.smooths:
            return ridge_columns
        is_binned = np.arange(binned.shape.columns + ridge_columns.shape.columns) < binned.shape.columns
        return SideBySide(binned, ridge_columns, is_binned)

    def precisions(self) -> Floats:
        """One over each coefficient's prior variance."""
        smooth = np.ones(sum(smooth.coef.shape[1] for smooth in self.smooths))
        return np.concatenate([smooth, *(np.full(ridge.width, 1 / ridge.variance) for ridge in self.ridges)])

    def problem(self, rows: Rows, strength: float = 1.0) -> Problem:
        penalty = elastic_net(strength, 0.0, self.precisions())
        return Problem(rows, loss_for(rows), penalty, fit_intercept=True)

    def theta(self) -> Floats:
        return np.hstack([*(term.coef for term, _ in self.spans()), self.intercept[:, None]])

    def set_theta(self, theta: Floats) -> None:
        for term, span in list(self.spans()):
            term.set_coef(theta[:, span].copy())
        self.intercept = theta[:, -1].copy()
