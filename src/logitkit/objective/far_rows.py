"""A softmax's far rows, set apart from the others and tied to them by an augmented Lagrangian.

A row with a huge cell is nearly a constraint: along that column, no class may pass the row's own. Its curvature is nil
on one side of that wall and huge on the other, so no local model holds for more than one move.

Here the far rows get their own copy of the coefficients along their direction. A spring pulls it towards the fit's own,
and a multiplier holds the force that has been needed so far. With the copy minimised out, what is left is smooth and no
stiffer than the spring, so any step can descend it.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import entr

from logitkit.arrays import Floats
from logitkit.data.far_cells import FarCells
from logitkit.data.rows import Rows
from logitkit.kernels.far_rows import Bundles, proximal_points
from logitkit.objective.problem import Point, Problem

_LONGEST = 1e12  # times its column's usual size: a longer row's wall is thinner than the coefficients' rounding
_LOG_CERTAIN = -1e-3


class Springs(NamedTuple):
    """Each has a line for every direction, and a column for every class."""

    multipliers: Floats
    stiffness: Floats

    def energy(self, forces: Floats) -> float:
        return 0.5 * float(np.vdot(forces, forces / self.stiffness))


class Stretch(NamedTuple):
    """The far rows at their best copy."""

    slack: Floats  # the copy, less the fit's own coefficients
    forces: Floats  # that the springs bear
    loss: float
    residuals: Floats  # (classes, far rows)


class FarRows:
    """Rows of one direction share a copy. Where their labels differ, it then settles the tie between those classes."""

    def __init__(self, problem: Problem, cells: FarCells) -> None:
        rows = problem.rows
        assert rows.whole is not None
        matrix, targets = rows.whole
        counts = np.ones(rows.shape.rows, np.intp)
        counts[cells.rows] = 0
        # A class may have only far rows. Its total is kept, since the totals only guide samples and starts.
        self.others = problem.on(rows.with_targets(lambda whole: whole.repeated(counts), rows.class_weights))
        self.cells = cells
        self._targets = targets.take(cells.rows)
        self._rest = sparse.csr_array(matrix.take_rows(cells.rows).to_host())
        large_rows, large_places = cells.directions[cells.direction_of].nonzero()
        self._rest[large_rows, cells.columns[large_places]] = 0

        self._is_shortened = cells.relative_lengths > _LONGEST
        self._bundles = Bundles(
            edges=np.searchsorted(cells.direction_of, np.arange(len(cells.directions) + 1)),
            lengths=cells.lengths * np.minimum(_LONGEST / cells.relative_lengths, 1),
            labels=self._targets.labels,
            weights=self._targets.weighted(np.ones(len(cells.rows))),
        )
        self._log_chances = np.full((len(cells.rows), problem.loss.outputs), -np.log(problem.loss.outputs))

    def _over_own_class(self, scores: Floats) -> Floats:
        return np.ascontiguousarray(scores - np.take_along_axis(scores, self._targets.labels[:, None], axis=1))

    def stretch(self, theta: Floats, springs: Springs) -> Stretch:
        own = self.cells.directions @ theta[:, self.cells.columns].T
        at_rest = own + springs.multipliers / springs.stiffness
        offset = self._targets.offset if self._targets.offset.size else 0
        scores = self._over_own_class(self._rest @ theta[:, :-1].T + theta[:, -1] + offset)
        copies = np.empty(own.shape)
        proximal_points(self._bundles, scores, at_rest, springs.stiffness, self._log_chances, copies)
        scores += self._bundles.lengths[:, None] * self._over_own_class(copies[self.cells.direction_of])
        losses, residuals = self.others.loss.evaluate(scores.T, self._targets)
        return Stretch(copies - own, springs.stiffness * (at_rest - copies), float(losses.sum()), residuals)

    def gradient(self, stretch: Stretch) -> Floats:
        """Along the directions it comes from the springs, since a length times a residual has too few digits."""
        gradient = np.column_stack([stretch.residuals @ self._rest, stretch.residuals.sum(axis=1)])
        gradient[:, self.cells.columns] += stretch.forces.T @ self.cells.directions
        return gradient

    def shortening_error(self) -> float:
        """The most that shortening rows adds to the dual objective, at the last stretch: it is their entropy."""
        return float(entr(np.exp(self._log_chances)).sum(axis=1) @ (self._bundles.weights * self._is_shortened))

    @property
    def has_ties_beyond_rounding(self) -> bool:
        """Whether a shortened row's label has to share it with another class, which no float64 can then express."""
        own = np.take_along_axis(self._log_chances, self._targets.labels[:, None], axis=1)[:, 0]
        return bool((own[self._is_shortened] < _LOG_CERTAIN).any())


class Augmented(Problem):
    """The other rows' objective, plus the far rows' loss at their best copy, plus the springs' energy."""

    def __init__(self, far: FarRows, springs: Springs, rows: Rows | None = None) -> None:
        others = far.others
        super().__init__(rows or others.rows, others.loss, others.penalty, others.fit_intercept)
        self.far = far
        self.springs = springs

    def on(self, rows: Rows) -> Problem:
        return Augmented(self.far, self.springs, rows)

    def point(self, theta: Floats, loss: float, gradient: Floats) -> Point:
        stretch = self.far.stretch(theta, self.springs)
        loss += stretch.loss + self.springs.energy(stretch.forces)
        return super().point(theta, loss, gradient + self.far.gradient(stretch))
