"""Coordinate descent on a working set of columns: the step for one output where a Gram would cost too much.

It is the one step that needs the rows in memory.
"""

from abc import abstractmethod

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.kernels import anderson, lasso
from logitkit.objective.penalties.lasso import Lasso, SparsePenalty
from logitkit.objective.problem import Centring, Point, Problem, finite
from logitkit.solvers.steps.base import Proposal, Step, floor_curvature

PRECISION = 4e-3  # of the gain so far, for one sweep
_TRUSTED_MOVE = 5.0  # in scores
_MOST_ROUNDS = 40
_ENTRIES_PER_CALL = 2e8  # what Ctrl-C may have to wait for


class CoordinateStep(Step):
    """A subclass sweeps for its penalty."""

    centring: Centring

    @staticmethod
    def can_solve(problem: Problem) -> bool:
        return problem.loss.outputs == 1 and problem.rows.whole is not None and problem.penalty.quadratic.is_diagonal

    def __init__(self, problem: Problem, point: Point, columns: Ints) -> None:
        assert problem.rows.whole is not None
        assert isinstance(problem.penalty, SparsePenalty)
        matrix, targets = problem.rows.whole
        self._penalty = problem.penalty
        self._columns = columns
        self._n_rows = matrix.shape.rows
        curvatures = problem.loss.curvatures(matrix.scores(point.theta, targets.offset), targets)[0]
        roots = np.sqrt(curvatures)
        self._stored = matrix.scaled_columns(columns, roots)
        moments = np.empty((3, len(columns)))
        lasso.column_moments(*self._stored, roots, moments)
        sums, self._squares, self._entry_sizes = moments
        finite(self._squares)
        self._weight = float(curvatures.sum()) if problem.fit_intercept else 0.0
        intercept_line = np.zeros_like(point.theta)
        intercept_line[0, columns] = sums
        intercept_line[0, -1] = self._weight
        self.centring = Centring.of(intercept_line)

    @abstractmethod
    def _sweep(self, terms: Floats, xs: Floats, images: Floats, products: Floats, rounds: int) -> int:
        """Up to `rounds` rounds of sweeps, on the arrays that `kernels.anderson` describes. Returns the sweeps."""

    def _terms(self, point: Point) -> Floats:
        """The local model with the intercept eliminated."""
        columns, penalty = self._columns, self._penalty
        means = self.centring.means[0, columns]
        slope = point.slope[0, columns] - means * point.slope[0, -1]
        # Along one column the curvature can grow by a factor of e for each unit that the scores move, so a Newton step
        # from a flat spot overshoots. This bounds the move in scores, and vanishes at the optimum.
        steepest = penalty.face(point.theta, point.slope).steepest[0, columns]
        l2 = penalty.quadratic.diagonal[columns] + np.abs(steepest) * self._entry_sizes / _TRUSTED_MOVE
        variances = np.maximum(self._squares - self._weight * means**2, 1e-6 * self._squares)
        diagonal = floor_curvature(variances + l2, slope, point.value) + 1e-300
        return np.array([point.theta[0, columns], slope, penalty.l1[columns], l2, means, diagonal])

    def propose(self, point: Point, goal: float) -> Proposal:
        terms = self._terms(point)
        start, slope, _, l2, means, _ = terms
        xs = np.empty((anderson.LINES, len(start)))
        xs[0] = start
        images = np.zeros((anderson.LINES, self._n_rows))
        products = np.empty((anderson.LINES - 1, anderson.LINES - 2))
        entries_a_round = anderson.LINES * (len(self._stored.values) + 1)
        rounds = int(min(max(_ENTRIES_PER_CALL / entries_a_round, 1), _MOST_ROUNDS))
        for _ in range(_MOST_ROUNDS // rounds):
            if self._sweep(terms, xs, images, products, rounds) < rounds * anderson.SWEEPS_A_ROUND:
                break

        change = xs[0] - start
        mean_change = means @ change
        imbalance = point.slope[0, -1]
        own_shift = imbalance * self.centring.inverse_weights[0, 0]
        direction = np.zeros_like(point.theta)
        direction[0, self._columns] = change
        direction[0, -1] = -own_shift - mean_change
        curvature = images[0] @ images[0] - self._weight * mean_change**2 + l2 @ change**2
        smooth_gain = 0.5 * (own_shift * imbalance - curvature) - slope @ change
        gain = float(smooth_gain) - self._penalty.nonsmooth_change(point.theta, direction)
        return Proposal(direction, max(gain, 0.0))


class LassoCoordinateStep(CoordinateStep):
    _penalty: Lasso

    @staticmethod
    def can_solve(problem: Problem) -> bool:
        return isinstance(problem.penalty, Lasso) and CoordinateStep.can_solve(problem)

    def _sweep(self, terms: Floats, xs: Floats, images: Floats, products: Floats, rounds: int) -> int:
        limits = self._penalty.limits(self._columns)
        return lasso.sweep_columns(*self._stored, terms, limits, self._weight, xs, images, products, rounds, PRECISION)
