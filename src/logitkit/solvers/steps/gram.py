"""The proximal Newton step from a Hessian that is held, for a penalty that is not smooth."""

import math
from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from logitkit.arrays import Floats
from logitkit.objective.problem import Point, Problem
from logitkit.solvers.steps.base import Proposal, Step, with_best_shift
from logitkit.solvers.steps.cholesky import equilibrate
from logitkit.solvers.steps.direct import FactoredHessian
from logitkit.solvers.steps.trust import Trust
from logitkit.solvers.working_set import gap_outside, outside

_HOPELESS = 1.5  # times the goal: an exact solve seldom finds much less to gain than the proposal did
_LEAST_CURVATURE = 1e-8  # for a BFGS update, on a matrix whose diagonal is one


class LocalMinimum(NamedTuple):
    x: Floats
    gain: float  # over the start
    hidden_gain: float | None = None  # if the matrix was singular on the coefficients in use, what that may hide


class GramStep(Step):
    """A subclass minimises the local model for its penalty. The matrix gets BFGS updates while it is kept."""

    holds_hessian = True

    def __init__(self, problem: Problem, hessian: FactoredHessian, trust: Trust) -> None:
        self._penalty = problem.penalty
        self._has_common_shift = problem.loss.ignores_common_shift
        self._hessian = hessian
        self._places = hessian.places
        self._trust = trust
        self._damping_sizes = trust.sizes(hessian.diagonal, hessian.columns) * hessian.scales**2
        self._matrix = hessian.matrix
        self._units = np.where(hessian.scales > 0, hessian.scales, 1)
        self._hidden_gain = 0.0
        self.is_guess = hessian.is_floored

    @abstractmethod
    def _minimise(
        self, matrix: Floats, start: Floats, slope: Floats, units: Floats, exact_below: float
    ) -> LocalMinimum:
        """Minimise the quadratic with this `matrix` and `slope` at `start`, plus the penalty on units * x.

        A gain above `exact_below` may be a few digits short, which is all that a Newton step needs.
        """

    def propose(self, point: Point, goal: float) -> Proposal:
        return self._solve(self._matrix, point, goal, self._trust.damping)

    def _solve(self, matrix: Floats, point: Point, exact_below: float, damping: float = 0.0) -> Proposal:
        theta = point.theta.take(self._places)
        slope = point.slope.take(self._places) * self._hessian.scales
        units = self._units
        if damping:
            matrix = matrix.copy()
            rescaling = equilibrate(matrix, matrix.diagonal() + damping * self._damping_sizes)
            units = units * rescaling
            slope *= rescaling
        start = theta / units
        end, gain, hidden_gain = self._minimise(matrix, start, slope, units, exact_below)
        self.is_singular = hidden_gain is not None or self._hessian.has_flat_column
        self._hidden_gain = hidden_gain or 0.0
        direction = np.zeros_like(point.theta)
        direction.put(self._places, np.where(end == 0, -theta, (end - start) * units))
        proposal = Proposal(direction, gain)
        return with_best_shift(self._penalty, point, proposal) if self._has_common_shift else proposal

    def learn(self, before: Point, after: Point) -> None:
        move = (after.theta - before.theta).take(self._places) / self._units
        change = (after.slope - before.slope).take(self._places) * self._hessian.scales
        expected = self._matrix @ move
        if min(move @ change, move @ expected) > _LEAST_CURVATURE * (move @ move):
            gained = change / math.sqrt(move @ change)
            lost = expected / math.sqrt(move @ expected)
            self._matrix = self._matrix + np.array([gained, -lost]).T @ np.array([gained, lost])

    def review(self, before: Point, after: Point, promised: float) -> None:
        self._trust.review(before, after, promised)

    def drop_damping(self) -> bool:
        was_damped = self._trust.damping > 0
        self._trust.damping = 0.0
        return was_damped

    def covers(self, point: Point) -> bool:
        if not self._hessian.is_partial:
            return True
        wants_others = (self._penalty.pull(outside(point.slope, self._places)[:, :-1]) > 1).any()
        return not (wants_others or self._reaches_outside(point.theta))

    def _reaches_outside(self, coefficients: Floats) -> bool:
        """As a shift that is common to all the classes can."""
        return bool(np.count_nonzero(coefficients.take(self._places)) < np.count_nonzero(coefficients))

    def bound(self, point: Point, proposal: Proposal, goal: float) -> float:
        if proposal.gain * self._hessian.inflation > _HOPELESS * goal:
            return math.inf
        if not self.covers(point):
            return math.inf
        is_exact = self._matrix is self._hessian.matrix and proposal.gain <= goal and not self._trust.damping
        direction, gain = proposal if is_exact else self._solve(self._hessian.matrix, point, math.inf)
        bound = self._hessian.bound(point, Proposal(direction, gain + self._hidden_gain), goal)
        if not (self._hessian.is_partial and bound <= goal):
            return bound
        if self._reaches_outside(direction):
            return math.inf
        slope = point.slope + self._hessian.times_in_all_columns(direction)
        return bound + gap_outside(self._penalty, outside(slope, self._places), point.value)
