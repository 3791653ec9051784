"""Newton's step by conjugate gradients: the exact step where no Hessian can be held, or none keeps enough digits."""

import math

import numpy as np

from logitkit.arrays import Floats
from logitkit.objective.penalties.base import Face
from logitkit.objective.problem import Point, Problem
from logitkit.solvers.steps.base import Proposal, Step, newton_bound
from logitkit.solvers.steps.quasi_newton import Preconditioner
from logitkit.solvers.working_set import gap_outside

_MOST_PRODUCTS = 1000
_ROUGH = 1e-3  # of the first residual
_FEW_PRODUCTS = 30
_DIMINISHED = 0.2  # of a product's mean gain so far: a new local model will then give more
_THOROUGH = 1e-7  # of the gain
_NEGLIGIBLE_GAIN = 1e-3  # of the goal
_MOST_SOLVES = 20  # in a move that follows the edges
_LENGTHS = 0.25 ** np.arange(6)


class ConjugateStep(Step):
    def __init__(self, problem: Problem, preconditioner: Preconditioner, follows_edges: bool = False) -> None:
        self._problem = problem
        self._preconditioner = preconditioner
        self._follows_edges = follows_edges
        self.centring = preconditioner.centring
        self.is_singular = True  # nothing here can show that it is not
        self._solved: Proposal | None = None
        self._gap_outside = 0.0
        self.products = 0  # that the last proposal took

    def propose(self, point: Point, goal: float) -> Proposal:
        face = self._problem.penalty.face(point.theta, point.slope)
        if self._problem.loss.ignores_common_shift:
            face.block_false_shifts()
        self.products = 0
        direction, gain = self._solve(face, point, goal, -face.steepest)
        plain = Proposal(face.confine(direction), gain)
        if not (self._follows_edges and gain > goal):
            return plain
        along_edges = self._along_edges(face, point, goal, direction)
        return along_edges if along_edges.gain > 0 else plain

    def _along_edges(self, face: Face, point: Point, goal: float, onward: Floats) -> Proposal:
        """For a flat face, on which a solve moves many coefficients in concert and is ruined if a few stop at an edge.

        So go only as far as the model still falls, hold those that have met an edge, and solve again for the rest.
        """
        assert face.movable is not None
        direction, gain = np.zeros_like(onward), 0.0
        for _ in range(_MOST_SOLVES):
            whole = face.stop_at_edges(direction + onward)
            crosses = (whole != direction + onward) & face.movable
            to_edges = np.divide(whole - direction, onward, out=np.full(onward.shape, np.inf), where=crosses)
            to_first = min(float(to_edges.min()), 1.0)  # up to there the model is sure to fall
            for length in [*_LENGTHS[to_first < _LENGTHS], to_first]:
                at_edge = to_edges <= length
                trial = np.where(at_edge, whole, direction + length * onward)
                product = self._problem.hessian_times(point.theta, trial)
                if (trial_gain := -float(np.vdot(face.steepest + product / 2, trial))) > gain:
                    break
            direction, gain = trial, trial_gain
            if not at_edge.any():
                break
            face.movable &= ~at_edge
            onward, _ = self._solve(face, point, goal, -face.restrict(face.steepest + product))
        self._solved = None  # the face has been narrowed, so this proves nothing
        return Proposal(direction, gain)

    def _solve(self, face: Face, point: Point, goal: float, residual: Floats) -> Proposal:
        """On the face, with no regard to its edges."""
        precondition = self._preconditioner.inverse_on(face)
        direction = np.zeros_like(point.theta)
        slope_after = point.slope.copy()
        gain = 0.0
        search = precondition(residual)
        size = first_size = float(np.vdot(residual, search))
        self._solved = None
        self.has_given_up = False
        for products in range(1, _MOST_PRODUCTS + 1):
            # A far point needs only a rough step. A gain that will be believed needs a residual that hides nothing.
            least_gain = _NEGLIGIBLE_GAIN * goal
            if size <= (_ROUGH * first_size if gain > goal else _THOROUGH * max(gain, least_gain)):
                if face.is_quadratic_along(direction):
                    self._solved = Proposal(direction, max(gain, least_gain) if size > 0 else gain)
                if face.movable is not None:
                    is_left_out = ~face.movable & (point.theta == 0)
                    self._gap_outside = gap_outside(self._problem.penalty, slope_after * is_left_out, point.value)
                # In a column of large values, a slope that holds no gain can still pull a resting coefficient in.
                if gain > goal or self._gap_outside <= goal or size <= _THOROUGH * first_size:
                    break
                self._solved = None
            whole_product = self._problem.hessian_times(point.theta, search)
            product = face.restrict(whole_product + face.curvature_times(search))
            curvature = float(np.vdot(search, product))
            is_flat = size / (20 * point.value + 1e-300) * size > curvature
            if is_flat:  # follow it as far as any gain can last
                direction = direction + point.value / size * search
                gain += point.value
                break
            direction = direction + size / curvature * search
            residual = residual - size / curvature * product
            slope_after += size / curvature * whole_product
            added = 0.5 * size / curvature * size
            gain += added
            if gain > goal and products >= _FEW_PRODUCTS and products * added <= _DIMINISHED * gain:
                break
            preconditioned = precondition(residual)
            last_size, size = size, float(np.vdot(residual, preconditioned))
            search = preconditioned + size / last_size * search
        else:
            self.has_given_up = True
        self.products += products
        return Proposal(direction, gain)

    def bound(self, point: Point, proposal: Proposal, goal: float) -> float:
        if self._solved is None or self._solved.gain > goal:
            return math.inf
        reaches = self._problem.reaches(point.theta, self._solved.direction)
        return newton_bound(self._solved.gain, *reaches) + self._gap_outside
