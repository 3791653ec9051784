"""Limited-memory BFGS on top of a preconditioner. Under an L1 penalty it works orthant by orthant."""

from abc import ABC, abstractmethod
from collections import deque

import numpy as np
from scipy.linalg.blas import daxpy

from logitkit.arrays import Bools, Floats
from logitkit.objective.penalty import Penalty
from logitkit.objective.problem import Centring, Point
from logitkit.solvers.step import Proposal, Step

History = deque[tuple[Floats, Floats]]  # recent moves, each with the change in slope that it brought


class Preconditioner(ABC):
    """An approximate Hessian of the smooth part."""

    centring: Centring | None = None

    @abstractmethod
    def solve(self, slope: Floats, movable: Bools | None = None) -> Floats:
        """Its inverse times `slope`, over the coefficients that are `movable` (None: all)."""


def new_history(parameters: int) -> History:
    return deque(maxlen=min(max((1 << 21) // parameters, 4), 20))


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
        self.history.append(((after.theta - before.theta).ravel(), (after.slope - before.slope).ravel()))

    def propose(self, point: Point, goal: float) -> Proposal:
        steepest = self._penalty.steepest_slope(point.theta, point.slope)
        movable = movable_coefficients(point, self._penalty, steepest)
        direction = (
            -self._inverse_times(steepest, movable) if self.history else -self.preconditioner.solve(steepest, movable)
        )
        gain = -0.5 * float(np.vdot(steepest, direction))
        return Proposal(within_orthant(point, self._penalty, steepest, direction), gain)

    def _inverse_times(self, slope: Floats, movable: Bools | None) -> Floats:
        """The two-loop recursion, on the movable coefficients alone."""
        kept = slice(None) if movable is None else np.flatnonzero(movable)

        def spread(part: Floats) -> Floats:
            if movable is None:
                return part.reshape(slope.shape)
            whole = np.zeros_like(slope)
            whole.reshape(-1)[kept] = part
            return whole

        def precondition(part: Floats) -> Floats:
            return self.preconditioner.solve(spread(part), movable).reshape(-1)[kept]

        parts = [(move[kept], change[kept]) for move, change in self.history]
        pairs = [(move, change, curvature) for move, change in parts if (curvature := move @ change) > 1e-200]
        vector, shares = slope.reshape(-1)[kept].copy(), []
        for move, change, curvature in reversed(pairs):
            shares.append(move @ vector / curvature)
            vector = daxpy(change, vector, len(vector), -shares[-1])
        vector = precondition(vector)
        if pairs and (size := pairs[-1][1] @ precondition(pairs[-1][1])) > 0:
            vector *= pairs[-1][2] / size
        for (move, change, curvature), share in zip(pairs, reversed(shares), strict=True):
            vector = daxpy(move, vector, len(vector), share - change @ vector / curvature)
        return spread(vector)
