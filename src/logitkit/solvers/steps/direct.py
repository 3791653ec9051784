"""Steps that hold the Hessian itself, of every row or of a sample."""

import math
from functools import cached_property

import numpy as np

from logitkit.arrays import Bools, Floats, Ints
from logitkit.objective.problem import Point, Problem
from logitkit.solvers.steps.base import Proposal, Step, floor_curvature, newton_bound, wants_other_columns
from logitkit.solvers.steps.cholesky import Cholesky, equilibrate
from logitkit.solvers.steps.gram_lasso import minimise_lasso
from logitkit.solvers.steps.quasi_newton import History, Preconditioner, QuasiNewtonStep
from logitkit.solvers.steps.trust import Trust


class Hessian(Preconditioner):
    """The smooth part's Hessian at one point, over `columns` (None: all), scaled to a unit diagonal.

    `source` has the problem's own rows or a sample of them, whose weights were raised by at most `inflation`.
    """

    def __init__(self, source: Problem, inflation: float, point: Point, columns: Ints | None, seconds: float) -> None:
        self._source, self._inflation, self.point = source, inflation, point
        self.kept = slice(None) if columns is None else np.append(columns, -1)
        self.matrix = source.hessian(point.theta, columns, seconds)
        outputs = len(point.theta)
        l2, slope = source.penalty.l2[self.kept], point.slope[:, self.kept]
        if source.loss.softmax:
            # Adding the same to every class changes no probability. Where no L1 penalty prefers a shift, the slope is
            # zero that way, so any curvature there gives the same step and makes the matrix definite.
            blocks = self.matrix.reshape(outputs, -1, outputs, len(self.matrix) // outputs)
            places = np.flatnonzero(source.penalty.l1[self.kept] == 0)
            typical = self.matrix.diagonal().reshape(outputs, -1).min(axis=0)[places]
            blocks[:, places, :, places] += typical[:, None, None]
        self.diagonal = diagonal = self.matrix.diagonal().reshape(outputs, -1) + l2
        if not source.penalty.is_smooth:  # the penalty pulls even where the loss is flat
            slope = np.abs(slope) + source.penalty.l1[self.kept] * (point.theta[:, self.kept] != 0)
        floored = floor_curvature(diagonal, slope, point.value)
        self.is_floored = floored.tobytes() != diagonal.tobytes()
        self.has_flat_column = int(np.count_nonzero(diagonal)) < diagonal.size - outputs * (not source.fit_intercept)
        if self.has_flat_column:
            self.is_floored |= bool(slope[diagonal == 0].any())  # too small to square
        self.scales = equilibrate(self.matrix, floored.ravel())

    @cached_property
    def factor(self) -> Cholesky:
        return Cholesky(self.matrix)

    def solve(self, slope: Floats, movable: Bools | None = None) -> Floats:
        solution = (self.scales * self.factor.solve(self.scales * slope.ravel())).reshape(slope.shape)
        # Rounding must not start a shift common to all classes: this matrix would never see the need to take it out.
        return solution if len(solution) == 1 else solution - solution.mean(axis=0)

    def bound(self, point: Point, newton: Proposal, goal: float) -> float:
        """The sampled rows are among the real ones, so the real Hessian is at least this one over `inflation`."""
        decrement = newton.gain * self._inflation
        if decrement > goal or self.is_floored:
            return math.inf
        moved = [] if point is self.point else [point.theta - self.point.theta]
        return newton_bound(
            decrement, *self._source.reaches(self.point.theta, self._inflation * newton.direction, *moved)
        )


class CholeskyStep(QuasiNewtonStep):
    """Newton's step for a smooth penalty, and L-BFGS from there while the factor is kept."""

    holds_hessian = True

    def __init__(self, problem: Problem, hessian: Hessian) -> None:
        super().__init__(problem.penalty, hessian, History(len(hessian.matrix)))
        self._hessian = hessian
        self.is_guess, self.is_singular = hessian.is_floored, hessian.has_flat_column or hessian.factor.damping > 0

    def bound(self, point: Point, proposal: Proposal, goal: float) -> float:
        if not (self.history.count or self._hessian.factor.damping):
            return self._hessian.bound(point, proposal, goal)
        scales, factor = self._hessian.scales, self._hessian.factor
        slope = scales * point.slope.ravel()
        solution = factor.solve(slope)
        gain = 0.5 * float(slope @ solution) + factor.hidden_gain(solution)
        return self._hessian.bound(point, Proposal((-scales * solution).reshape(point.theta.shape), gain), goal)


class GramLassoStep(Step):
    """The proximal Newton step for an L1 penalty, with BFGS updates to the matrix while it is kept."""

    holds_hessian = True

    def __init__(self, problem: Problem, hessian: Hessian, columns: Ints | None, trust: Trust) -> None:
        self._trust, self._sizes = trust, trust.sizes(hessian.diagonal, hessian.kept) * hessian.scales**2
        self._penalty, self._hessian, self._columns = problem.penalty, hessian, columns
        self._matrix, self.is_guess = hessian.matrix, hessian.is_floored
        self._units = np.where(hessian.scales > 0, hessian.scales, 1)
        self._l1 = np.tile(problem.penalty.l1[hessian.kept], problem.loss.outputs) * self._units

    def _scaled(self, point: Point) -> tuple[Floats, Floats]:
        kept = self._hessian.kept
        return point.theta[:, kept].ravel() / self._units, point.slope[:, kept].ravel() * self._hessian.scales

    def _solve(self, matrix: Floats, point: Point, exact_below: float, damping: float = 0.0) -> Proposal:
        start, slope = self._scaled(point)
        units: Floats | float = 1.0
        if damping:
            matrix = matrix.copy()
            units = equilibrate(matrix, matrix.diagonal() + damping * self._sizes)
        end, gain, hidden = minimise_lasso(matrix, self._l1 * units, start / units, slope * units, exact_below)
        end *= units
        self.is_singular, self._hidden_gain = hidden is not None or self._hessian.has_flat_column, hidden or 0.0
        direction = np.zeros_like(point.theta)
        kept = self._hessian.kept
        change = np.where(end == 0, -point.theta[:, kept].ravel(), (end - start) * self._units)
        direction[:, kept] = change.reshape(len(direction), -1)
        if len(direction) > 1:
            # A shift common to all classes meets only the penalty, whose curvature may be lost beside the loss's.
            end = point.theta + direction
            shift = self._penalty.best_shift(end)
            back = np.broadcast_to(-shift, end.shape)
            gain -= self._penalty.l1_change(end, back) + float(((end + back / 2) * back * self._penalty.l2).sum())
            direction = np.where(end == shift, -point.theta, direction - shift)
        return Proposal(direction, gain)

    def propose(self, point: Point, goal: float) -> Proposal:
        return self._solve(self._matrix, point, goal, self._trust.damping)

    def learn(self, before: Point, after: Point) -> None:
        (start, slope), (end, new_slope) = self._scaled(before), self._scaled(after)
        move, change = end - start, new_slope - slope
        expected = self._matrix @ move
        if 1e-8 * (move @ move) < move @ change and 1e-8 * (move @ move) < move @ expected:
            gained, lost = change / math.sqrt(move @ change), expected / math.sqrt(move @ expected)
            self._matrix = self._matrix + np.array([gained, -lost]).T @ np.array([gained, lost])

    def covers(self, point: Point) -> bool:
        return self._columns is None or not wants_other_columns(point, self._penalty, self._columns)

    def bound(self, point: Point, proposal: Proposal, goal: float) -> float:
        # Columns chosen at an earlier point may leave out one that is now about to enter.
        spare = 0.0 if point is self._hessian.point else 0.01
        if self._columns is not None and wants_other_columns(point, self._penalty, self._columns, spare):
            return math.inf
        is_exact = self._matrix is self._hessian.matrix and proposal.gain <= goal and not self._trust.damping
        direction, gain = proposal if is_exact else self._solve(self._hessian.matrix, point, math.inf)
        return self._hessian.bound(point, Proposal(direction, gain + self._hidden_gain), goal)
