"""What the solvers ask of a penalty. Its arrays have an entry for each column, and a last one for the intercept."""

from functools import cached_property
from typing import Any

import numpy as np

from logitkit.arrays import Bools, Floats, Ints
from logitkit.objective.penalties.quadratic import LinearMap, Quadratic


class Face:
    """The part of the space around a point on which the objective is smooth. Under a smooth penalty, all of it."""

    movable: Bools | None = None  # the coefficients that a step may change. None: all.
    is_flat = True  # whether the penalty's non-smooth part is linear here

    def __init__(self, steepest: Floats) -> None:
        self.steepest = steepest  # the objective's shortest subgradient, which is zero at the optimum

    def restrict(self, vector: Floats) -> Floats:
        """The part of `vector` that lies along the face."""
        return vector if self.movable is None else vector * self.movable

    def curvature_times(self, direction: Floats) -> Floats | float:
        """The non-smooth part's own Hessian on the face, times `direction`."""
        return 0.0

    def inverse_from(self, inverse: LinearMap, diagonal: Floats) -> LinearMap:
        """A rough inverse Hessian on the face, over the columns, from the smooth part's `inverse` or its `diagonal`."""
        if self.movable is None:
            return inverse
        movable = self.movable[:, :-1]
        return lambda slope: inverse(slope * movable) * movable

    def block_false_shifts(self) -> None:
        """For a softmax: narrow the face where a shift common to all classes would descend only past its edge."""

    def is_quadratic_along(self, direction: Floats) -> bool:
        """Whether the face's own curvature holds over this move."""
        return True

    def confine(self, direction: Floats) -> Floats:
        """`direction`, stopped at the face's edges and shortened until it still descends."""
        if self.movable is None:
            return direction
        for _ in range(40):
            move = self.stop_at_edges(direction)
            if np.vdot(self.steepest, move) <= 0.1 * np.vdot(self.steepest, direction):
                break
            direction = direction / 2
        return move

    def stop_at_edges(self, direction: Floats) -> Floats:
        return direction


class Penalty:
    """A quadratic alone. A subclass adds a part that is not smooth, and overrides what that changes."""

    is_smooth = True

    def __init__(self, quadratic: Quadratic) -> None:
        self.quadratic = quadratic

    @property
    def is_ridge(self) -> bool:
        """Whether it is only a sum of squares, with a strength above zero for every column."""
        return self.is_smooth and self.quadratic.is_diagonal and self.quadratic.is_definite

    def times(self, alpha: float) -> "Penalty":
        """The same penalty at `alpha` times the strength."""
        return Penalty(self.quadratic.times(alpha))

    def take_columns(self, columns: Ints) -> "Penalty":
        """For these columns, while the others stay at zero."""
        return Penalty(self.quadratic.take(np.append(columns, -1)))

    def nonsmooth_value(self, theta: Floats) -> float:
        return 0.0

    def nonsmooth_change(self, theta: Floats, direction: Floats) -> float:
        """How `nonsmooth_value` changes along `direction`, summed so that a tiny change keeps its digits."""
        return 0.0

    def feasible(self, theta: Floats) -> Floats:
        """The nearest coefficients that it allows."""
        return theta

    def moved(self, theta: Floats, direction: Floats) -> Floats:
        """theta + direction, where rounding must not leave a coefficient just beside an edge."""
        return theta + direction

    def face(self, theta: Floats, slope: Floats) -> Face:
        """`slope` is the gradient of the loss and the quadratic part."""
        return Face(slope)

    def duality_gap(self, theta: Floats, gradient: Floats, slope: Floats, smooth_value: float) -> float:
        """An upper bound on the distance to the optimum, or infinity.

        `gradient` is the loss's at a dual point, and `slope` adds the quadratic's. With the residuals as that point the
        loss adds no gap, which leaves penalty(w) + conjugate(-gradient) + w . gradient.
        """
        return self.quadratic.conjugate(slope[:, :-1])

    # Which columns are held at zero.

    @cached_property
    def sparse(self) -> Bools:
        """The columns that it can hold at exactly zero."""
        return np.zeros(len(self.quadratic.diagonal) - 1, bool)

    @cached_property
    def is_all_sparse(self) -> bool:
        return False

    def pull(self, slope: Floats) -> Floats:
        """How hard `slope` pulls each `sparse` column away from zero, where over 1 is enough. Zero for the others.

        `slope` is (outputs, columns), or a stack of those.
        """
        return np.zeros(slope.shape[:-2] + slope.shape[-1:])

    def with_companions(self, chosen: Bools) -> Bools:
        """The `chosen` columns, and those that enter only together with them."""
        return chosen

    # A softmax's probabilities do not change when all its classes are shifted alike, so the penalty decides the shift.

    @cached_property
    def balanced(self) -> Bools:
        """The columns, and the intercept, whose coefficients can be taken to sum to zero over the classes."""
        return np.ones(len(self.quadratic.diagonal), bool)

    def best_shift(self, theta: Floats) -> Floats:
        """For each column, what to take from all the classes alike to lower the penalty."""
        return np.asarray(theta.mean(axis=0))

    # Where the penalty does not hold the coefficients back, separated classes have no optimum.

    @cached_property
    def free(self) -> Bools:
        """The columns that its strength does not touch."""
        return np.asarray((self.quadratic.diagonal[:-1] == 0) & ~self.sparse)

    @property
    def may_run_away(self) -> bool:
        """Whether any direction is free of it."""
        return not self.quadratic.is_definite

    def free_directions(self, theta: Floats) -> Any:
        """A sparse (columns, directions) basis of the directions in which `theta` could go on for ever at no cost."""
        return self.quadratic.null_space()

    def _null_space_within(self, allowed: Bools) -> Any:
        columns = np.flatnonzero(allowed)
        basis = self.quadratic.take(np.append(columns, -1)).null_space().tocoo()
        return type(basis)((basis.data, (columns[basis.row], basis.col)), (len(allowed), basis.shape[1])).tocsc()
