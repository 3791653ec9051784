"""Limited-memory BFGS on top of a preconditioner. Under an L1 penalty it works orthant by orthant."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from logitkit.arrays import Bools, Floats, Ints
from logitkit.kernels import quasi_newton
from logitkit.objective.penalties import Penalty
from logitkit.objective.problem import Centring, Point
from logitkit.solvers.steps.base import Proposal, Step


class History:
    """Recent moves, each with the change in slope that it brought. Fewer are kept the longer they are."""

    def __init__(self, parameters: int) -> None:
        self.moves, self.changes = np.empty((2, min(max(50_000 // parameters, 5), 20), parameters))
        self.count = 0

    def add(self, before: Point, after: Point) -> None:
        slot = self.count % len(self.moves)
        np.subtract(after.theta.ravel(), before.theta.ravel(), out=self.moves[slot])
        np.subtract(after.slope.ravel(), before.slope.ravel(), out=self.changes[slot])
        self.count += 1

    def newest_first(self) -> Ints:
        return np.arange(self.count - 1, max(self.count - len(self.moves), 0) - 1, -1) % len(self.moves)


class Preconditioner(ABC):
    """An approximate Hessian of the smooth part."""

    centring: Centring | None = None

    @abstractmethod
    def solve(self, slope: Floats, movable: Bools | None = None) -> Floats:
        """Its inverse times `slope`, over the coefficients that are `movable` (None: all)."""


def movable_coefficients(point: Point, penalty: Penalty, steepest: Floats) -> Bools | None:
    """All but the zeros that the L1 penalty holds in place."""
    return None if penalty.is_smooth else (point.theta != 0) | (steepest != 0) | (penalty.l1 == 0)


def within_orthant(point: Point, penalty: Penalty, steepest: Floats, direction: Floats) -> Floats:
    """Stop each coefficient at zero rather than let it change sign, shortening the move until it still descends."""
    if penalty.is_smooth:
        return direction
    sides = np.where(point.theta == 0, -steepest, point.theta) * (penalty.l1 > 0)
    held = (sides == 0) & (penalty.l1 > 0)
    for _ in range(40):
        move = np.where(((point.theta + direction) * sides < 0) | held, -point.theta, direction)
        if np.vdot(steepest, move) <= 0.1 * np.vdot(steepest, direction):
            break
        direction = direction / 2
    return move


class QuasiNewtonStep(Step):
    def __init__(self, penalty: Penalty, preconditioner: Preconditioner, history: History) -> None:
        self._penalty, self.preconditioner, self.history = penalty, preconditioner, history
        self.centring = preconditioner.centring

    def learn(self, before: Point, after: Point) -> None:
        self.history.add(before, after)

    def propose(self, point: Point, goal: float) -> Proposal:
        steepest = self._penalty.steepest_slope(point.theta, point.slope)
        movable = movable_coefficients(point, self._penalty, steepest)
        solve = self._inverse_times if self.history.count else self.preconditioner.solve
        direction = solve(-steepest, movable)
        gain = -0.5 * float(np.vdot(steepest, direction))
        return Proposal(within_orthant(point, self._penalty, steepest, direction), gain)

    def _inverse_times(self, slope: Floats, movable: Bools | None) -> Floats:
        """The two-loop recursion, on the movable coefficients alone. It overwrites `slope`."""
        kept: Any = slice(None) if movable is None else np.flatnonzero(movable)

        def spread(part: Floats) -> Floats:
            if movable is None:
                return part.reshape(slope.shape)
            whole = np.zeros_like(slope)
            whole.reshape(-1)[kept] = part
            return whole

        def precondition(part: Floats) -> Floats:
            return np.asarray(self.preconditioner.solve(spread(part), movable).reshape(-1)[kept])

        moves, changes, order = self.history.moves, self.history.changes, self.history.newest_first()
        if movable is not None:
            moves, changes = (pairs[: len(order)].take(kept, axis=1) for pairs in (moves, changes))
        vector, terms = slope.reshape(-1)[kept], np.empty((2, len(moves)))
        quasi_newton.first_loop(moves, changes, order, vector, terms)
        vector = precondition(vector)
        if (curvature := terms[0, order[0]]) and (size := changes[order[0]] @ precondition(changes[order[0]])) > 0:
            vector *= curvature / size
        quasi_newton.second_loop(moves, changes, order, vector, terms)
        return spread(vector)
