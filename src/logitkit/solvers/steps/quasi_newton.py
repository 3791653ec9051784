"""Limited-memory BFGS on top of a preconditioner. Under a penalty that is not smooth, it works face by face."""

from abc import ABC, abstractmethod

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.kernels import quasi_newton
from logitkit.objective.penalties.base import Face
from logitkit.objective.penalties.quadratic import LinearMap
from logitkit.objective.problem import Centring, Point, Problem
from logitkit.solvers.steps.base import Proposal, Step, with_best_shift

FEWEST_PAIRS = 5
_MOST_PAIRS = 20
_CELLS_IN_CACHE = 50_000


class CurvaturePairs:
    """Recent moves, each with the change in slope that it brought. Fewer are kept the longer they are."""

    moves: Floats
    changes: Floats
    count = 0

    def add(self, before: Point, after: Point) -> None:
        if not self.count:
            capacity = min(max(_CELLS_IN_CACHE // after.theta.size, FEWEST_PAIRS), _MOST_PAIRS)
            self.moves, self.changes = np.empty((2, capacity, after.theta.size))
        slot = self.count % len(self.moves)
        np.subtract(after.theta.ravel(), before.theta.ravel(), out=self.moves[slot])
        np.subtract(after.slope.ravel(), before.slope.ravel(), out=self.changes[slot])
        self.count += 1

    def keep_newest(self) -> None:
        if self.count > 1:
            newest = self.newest_first()[0]
            self.moves[0], self.changes[0] = self.moves[newest], self.changes[newest]
            self.count = 1

    def newest_first(self) -> Ints:
        return np.arange(self.count - 1, max(self.count - len(self.moves), 0) - 1, -1) % len(self.moves)


class Preconditioner(ABC):
    """An approximate Hessian of the smooth part."""

    centring: Centring | None = None

    @abstractmethod
    def inverse_on(self, face: Face) -> LinearMap:
        """Multiplies a slope by its inverse, along the face."""


class QuasiNewtonStep(Step):
    def __init__(self, problem: Problem, preconditioner: Preconditioner, pairs: CurvaturePairs) -> None:
        self._penalty = problem.penalty
        # Under a smooth penalty the classes start balanced, and stay so.
        self._has_shift_to_find = problem.loss.ignores_common_shift and not problem.penalty.is_smooth
        self._preconditioner = preconditioner
        self.pairs = pairs
        self.centring = preconditioner.centring

    def learn(self, before: Point, after: Point) -> None:
        self.pairs.add(before, after)

    def propose(self, point: Point, goal: float) -> Proposal:
        face = self._penalty.face(point.theta, point.slope)
        precondition = self._preconditioner.inverse_on(face)
        if not self.pairs.count:
            direction = precondition(-face.steepest)
        elif face.movable is None:
            direction, _ = self._two_loops(self.pairs.moves, self.pairs.changes, -face.steepest, precondition)
        else:
            direction, _ = self._on_face(face, np.flatnonzero(face.movable), precondition)
        gain = -0.5 * float(np.vdot(face.steepest, direction))
        proposal = Proposal(face.confine(direction), gain)
        return with_best_shift(self._penalty, point, proposal) if self._has_shift_to_find else proposal

    def _on_face(self, face: Face, movable: Ints, precondition: LinearMap) -> tuple[Floats, float]:
        """The recursion on the movable coefficients alone, which may be few."""
        shape = face.steepest.shape

        def spread(part: Floats) -> Floats:
            whole = np.zeros(shape)
            whole.reshape(-1)[movable] = part
            return whole

        moves, changes = self.pairs.moves[: self.pairs.count], self.pairs.changes[: self.pairs.count]
        if not face.is_flat:  # the pairs know only the smooth part's curvature, and the face's own is known exactly
            moves = face.restrict(moves.reshape(-1, *shape))
            changes = face.restrict(changes.reshape(moves.shape) + face.curvature_times(moves))
        moves, changes = (pairs.reshape(len(pairs), -1).take(movable, axis=1) for pairs in (moves, changes))
        downhill = -face.steepest.take(movable)
        part, scale = self._two_loops(moves, changes, downhill, lambda part: precondition(spread(part)).take(movable))
        return spread(part), scale

    def _two_loops(
        self, moves: Floats, changes: Floats, slope: Floats, precondition: LinearMap
    ) -> tuple[Floats, float]:
        """The inverse Hessian times `slope`, which is overwritten, and the multiple of `precondition` that it took."""
        order = self.pairs.newest_first()
        terms = np.empty((2, len(moves)))
        quasi_newton.first_loop(moves, changes, order, slope.reshape(-1), terms)
        direction = precondition(slope)
        change = changes[order[0]].reshape(slope.shape)
        scale = _agreeing_scale(terms[0, order[0]], change, precondition(change))
        direction *= scale
        quasi_newton.second_loop(moves, changes, order, direction.reshape(-1), terms)
        return direction, scale


class OneSolveStep(QuasiNewtonStep):
    """The same moves under a smooth penalty, from one solve each and not two, for a preconditioner that is dear.

    A solve is linear. So that of a pair's change is the difference between those of its two slopes, and the first loop
    can be applied to vectors that are already solved. Each pair then takes a third vector.
    """

    def __init__(self, problem: Problem, preconditioner: Preconditioner, pairs: CurvaturePairs) -> None:
        super().__init__(problem, preconditioner, pairs)
        self._solved_changes: dict[int, Floats] = {}  # by their pairs' places
        self._last: tuple[Point, Floats] | None = None  # where it last proposed, and the solve of that slope

    def learn(self, before: Point, after: Point) -> None:
        super().learn(before, after)
        newest = int(self.pairs.newest_first()[0])
        self._solved_changes.pop(newest, None)
        if self._last and self._last[0] is before:
            solved_before = self._last[1]
            self._solved_changes[newest] = self._solved_slope(after) - solved_before

    def _solve(self, slope: Floats) -> Floats:
        return self._preconditioner.inverse_on(Face(slope))(slope)

    def _solved_slope(self, point: Point) -> Floats:
        if not (self._last and self._last[0] is point):
            self._last = point, self._solve(point.slope)
        return self._last[1]

    def propose(self, point: Point, goal: float) -> Proposal:
        direction = -self._solved_slope(point)
        if self.pairs.count:
            moves, changes, order = self.pairs.moves, self.pairs.changes, self.pairs.newest_first()
            terms = np.empty((2, len(moves)))
            quasi_newton.first_loop(moves, changes, order, -point.slope.ravel(), terms)
            for pair in order.tolist():
                if pair not in self._solved_changes:
                    self._solved_changes[pair] = self._solve(changes[pair].reshape(direction.shape))
                direction -= terms[1, pair] * self._solved_changes[pair]
            direction *= _agreeing_scale(terms[0, order[0]], changes[order[0]], self._solved_changes[order[0]])
            quasi_newton.second_loop(moves, changes, order, direction.reshape(-1), terms)
        return Proposal(direction, -0.5 * float(np.vdot(point.slope, direction)))


def _agreeing_scale(curvature: float, change: Floats, solved_change: Floats) -> float:
    """The multiple of a preconditioner's inverse that agrees with a pair."""
    size = np.vdot(change, solved_change)
    return float(curvature / size) if curvature and size > 0 else 1.0
