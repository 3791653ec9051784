"""Newton's step by conjugate gradients: the exact step where no Hessian can be held, or none keeps enough digits."""

import math

import numpy as np

from logitkit.objective.problem import Point, Problem
from logitkit.solvers.steps.base import Proposal, Step, newton_bound
from logitkit.solvers.steps.quasi_newton import Preconditioner, movable_coefficients, within_orthant

_MOST_PRODUCTS = 1000


class ConjugateStep(Step):
    def __init__(self, problem: Problem, preconditioner: Preconditioner) -> None:
        self._problem, self._preconditioner = problem, preconditioner
        self.centring = preconditioner.centring
        self.is_singular = True  # nothing here can show that it is not
        self._solved: Proposal | None = None

    def propose(self, point: Point, goal: float) -> Proposal:
        penalty = self._problem.penalty
        steepest = penalty.steepest_slope(point.theta, point.slope)
        movable = movable_coefficients(point, penalty, steepest)
        direction, residual, gain = np.zeros_like(steepest), -steepest, 0.0
        search = self._preconditioner.solve(residual, movable)
        size = first_size = float(np.vdot(residual, search))
        self._solved = None
        for _ in range(_MOST_PRODUCTS):
            # A far point needs only a rough step. A gain that will be believed needs a residual that hides nothing.
            if size <= (1e-3 * first_size if gain > goal else 1e-7 * max(gain, 1e-3 * goal)):
                self._solved = Proposal(direction, max(gain, 1e-3 * goal * (size > 0)))
                break
            product = self._problem.hessian_times(point.theta, search)
            if movable is not None:
                product *= movable
            curvature = float(np.vdot(search, product))
            if size * size > 20 * point.value * curvature:  # flat this way: follow it as far as any gain can last
                direction, gain = direction + point.value / size * search, gain + point.value
                break
            direction = direction + size / curvature * search
            residual = residual - size / curvature * product
            gain += 0.5 * size * size / curvature
            preconditioned = self._preconditioner.solve(residual, movable)
            size, before = float(np.vdot(residual, preconditioned)), size
            search = preconditioned + size / before * search
        return Proposal(within_orthant(point, penalty, steepest, direction), gain)

    def bound(self, point: Point, proposal: Proposal, goal: float) -> float:
        if self._solved is None or self._solved.gain > goal:
            return math.inf
        return newton_bound(self._solved.gain, *self._problem.reaches(point.theta, self._solved.direction))
