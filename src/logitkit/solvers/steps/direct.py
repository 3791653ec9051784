"""The Hessian itself, of every row or of a sample, and Newton's step from its Cholesky factor."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from logitkit.arrays import Floats
from logitkit.objective.penalties.base import Face
from logitkit.objective.penalties.quadratic import LinearMap
from logitkit.objective.problem import Centring, Point, Problem
from logitkit.solvers.steps.base import Proposal, floor_curvature, newton_bound
from logitkit.solvers.steps.cholesky import Cholesky, equilibrate
from logitkit.solvers.steps.quasi_newton import CurvaturePairs, Preconditioner, QuasiNewtonStep
from logitkit.solvers.working_set import WorkingSet

_NEAR = 0.3  # in scores, as a root mean square by curvature


class SummedHessian(NamedTuple):
    """The loss's Hessian at `theta`, over the coefficients of `working_set`."""

    theta: Floats
    working_set: WorkingSet
    matrix: Floats

    def centring(self) -> Centring:
        """For one of all the columns."""
        outputs, size = self.theta.shape
        each = np.arange(outputs)
        return Centring.of(self.matrix.reshape(outputs, size, outputs, size)[each, -1, each])

    def serves(self, theta: Floats) -> bool:
        """For one of all the columns: whether the scores at `theta` are so near that summing again gains nothing."""
        move = (theta - self.theta).ravel()
        size = theta.shape[1]
        total_curvature = self.matrix.diagonal()[size - 1 :: size].sum()
        return bool(move @ self.matrix @ move < _NEAR**2 * total_curvature)


class FactoredHessian(Preconditioner):
    """The smooth part's Hessian, scaled to a unit diagonal. It takes over the matrix that was `summed`.

    `source` has the problem's own rows or a sample of them, whose weights were raised by at most `inflation`.
    """

    def __init__(self, source: Problem, inflation: float, point: Point, summed: SummedHessian) -> None:
        self._source = source
        self.inflation = inflation
        self.point = point
        self._summed_at = summed.theta
        self.matrix = summed.matrix
        outputs, size = point.theta.shape
        self.places = summed.working_set.places(point.theta)
        self.columns = self.places % size  # of each coefficient
        self.is_partial = summed.working_set.columns is not None
        penalty = source.penalty
        if source.loss.ignores_common_shift:
            self._curve_common_shift(outputs)
        if not penalty.quadratic.is_diagonal:  # so no coefficient of a column has been left out
            kept = self.columns[: len(self.columns) // outputs] if self.is_partial else slice(None)
            for output, lines in enumerate(self.matrix.reshape(outputs, -1, outputs, len(self.matrix) // outputs)):
                penalty.quadratic.add_off_diagonal(lines[:, output], kept)
        self.diagonal = self.matrix.diagonal() + penalty.quadratic.diagonal[self.columns]

        slope = penalty.face(point.theta, point.slope).steepest.take(self.places)
        floored = floor_curvature(self.diagonal, slope, point.value)
        self.is_floored = floored.tobytes() != self.diagonal.tobytes()
        unused_intercepts = 0 if source.fit_intercept else outputs
        self.has_flat_column = int(np.count_nonzero(self.diagonal)) < self.diagonal.size - unused_intercepts
        if self.has_flat_column:
            self.is_floored |= bool(slope[self.diagonal == 0].any())  # too small to square
        self.scales = equilibrate(self.matrix, floored)

    def _curve_common_shift(self, outputs: int) -> None:
        """Where the classes are balanced the slope along their common shift is zero.

        So any curvature there gives the same step, and makes the matrix definite.
        """
        lines = np.flatnonzero(self._source.penalty.balanced[self.columns]).reshape(outputs, -1)
        self.matrix[lines[:, None], lines] += self.matrix.diagonal()[lines].min(axis=0)

    @cached_property
    def factor(self) -> Cholesky:
        return Cholesky(self.matrix)

    def inverse_on(self, face: Face) -> LinearMap:
        return self._solve

    def _solve(self, slope: Floats) -> Floats:
        solution = (self.scales * self.factor.solve(self.scales * slope.ravel())).reshape(slope.shape)
        return solution - solution.mean(axis=0) if self._source.loss.ignores_common_shift else solution

    def times_in_all_columns(self, direction: Floats) -> Floats:
        return self._source.hessian_times(self._summed_at, direction)

    def bound(self, point: Point, newton: Proposal, goal: float) -> float:
        """The sampled rows are among the real ones, so the real Hessian is at least this one over `inflation`."""
        decrement = newton.gain * self.inflation
        if decrement > goal or self.is_floored:
            return math.inf
        moved = [] if point.theta is self._summed_at else [point.theta - self._summed_at]
        reaches = self._source.reaches(self._summed_at, self.inflation * newton.direction, *moved)
        return newton_bound(decrement, *reaches)


class CholeskyStep(QuasiNewtonStep):
    """Newton's step for a smooth penalty, and L-BFGS from there while the factor is kept."""

    holds_hessian = True

    @staticmethod
    def can_solve(problem: Problem) -> bool:
        return problem.penalty.is_smooth

    def __init__(self, problem: Problem, hessian: FactoredHessian, once_stale: Centring | None) -> None:
        """A stale Hessian's own bound may fail. With the centring `once_stale`, a duality gap can spare a new one."""
        super().__init__(problem, hessian, CurvaturePairs())
        self._once_stale = once_stale
        self._hessian = hessian
        self.is_guess = hessian.is_floored
        self.is_singular = hessian.has_flat_column or hessian.factor.damping > 0

    def learn(self, before: Point, after: Point) -> None:
        super().learn(before, after)
        self.centring = self._once_stale

    def bound(self, point: Point, proposal: Proposal, goal: float) -> float:
        scales, factor = self._hessian.scales, self._hessian.factor
        if not (self.pairs.count or factor.damping):
            return self._hessian.bound(point, proposal, goal)
        slope = scales * point.slope.ravel()
        solution = factor.solve(slope)
        gain = 0.5 * float(slope @ solution) + factor.hidden_gain(solution)
        return self._hessian.bound(point, Proposal((-scales * solution).reshape(point.theta.shape), gain), goal)
