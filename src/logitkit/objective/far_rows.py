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

from logitkit.arrays import Floats
from logitkit.data.far_cells import FarCells
from logitkit.data.rows import Rows
from logitkit.objective.problem import Point, Problem
from logitkit.objective.walls import walls_of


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
    def __init__(self, problem: Problem, cells: FarCells) -> None:
        rows = problem.rows
        assert rows.whole is not None
        matrix, targets = rows.whole
        counts = np.ones(rows.shape.rows, np.intp)
        counts[cells.rows] = 0
        # A class may have only far rows. Its total is kept, since the totals only guide samples and starts.
        self.others = problem.on(rows.with_targets(lambda whole: whole.repeated(counts), rows.class_weights))
        self.columns, self.usual_sizes = cells.columns, cells.usual_sizes
        self._targets = targets.take(cells.rows)
        self.walls = walls_of(cells, self._targets, problem.loss.outputs)
        self.directions = self.walls.directions
        self._ordinary_cells = sparse.csr_array(matrix.take_rows(cells.rows).to_host())
        large_rows, large_places = cells.values.nonzero()
        self._ordinary_cells[large_rows, cells.columns[large_places]] = 0

    def stretch(self, theta: Floats, springs: Springs) -> Stretch:
        own = self.directions @ theta[:, self.columns].T
        at_rest = own + springs.multipliers / springs.stiffness
        offset = self._targets.offset if self._targets.offset.size else 0
        rest = self._ordinary_cells @ theta[:, :-1].T + theta[:, -1] + offset
        copy, scores = self.walls.proximal_point(rest, at_rest, springs.stiffness)
        losses, residuals = self.others.loss.evaluate(scores.T, self._targets)
        return Stretch(copy - own, springs.stiffness * (at_rest - copy), float(losses.sum()), residuals)

    def gradient(self, stretch: Stretch) -> Floats:
        """Along the directions it comes from the springs, since a far cell times a residual has too few digits."""
        gradient = np.column_stack([stretch.residuals @ self._ordinary_cells, stretch.residuals.sum(axis=1)])
        gradient[:, self.columns] += stretch.forces.T @ self.directions
        return gradient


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
