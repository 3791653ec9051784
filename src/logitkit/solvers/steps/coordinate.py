"""Coordinate descent on a working set of columns: the binomial L1 step where a Gram would cost too much.

It is the one step that needs the rows in memory.
"""

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.data.rows import Block
from logitkit.kernels import lasso
from logitkit.objective.problem import Centring, Point, Problem, finite
from logitkit.solvers.steps.base import Proposal, Step, floor_curvature

_PRECISION = 4e-3  # of the gain so far, for one sweep
_TRUSTED_MOVE = 5.0  # in scores
_MOST_ROUNDS = 40
_ENTRIES_PER_CALL = 2e8  # what Ctrl-C may have to wait for


class CoordinateStep(Step):
    def __init__(self, problem: Problem, block: Block, point: Point, columns: Ints) -> None:
        self._problem, self._columns = problem, columns
        scores = block.matrix.scores(point.theta, block.targets.offset)
        curvatures = problem.loss.curvatures(scores, block.targets)[0]
        roots = np.sqrt(curvatures)
        self._stored = block.matrix.scaled_columns(columns, roots)
        sums, self._squares, self._sizes = moments = np.empty((3, len(columns)))
        lasso.column_moments(*self._stored, roots, moments)
        finite(self._squares)
        self._weight = float(curvatures.sum()) if problem.fit_intercept else 0.0
        lines = np.zeros_like(point.theta)
        lines[0, columns], lines[0, -1] = sums, self._weight
        self.centring: Centring = Centring.of(lines)

    def _terms(self, point: Point) -> Floats:
        """The local model with the intercept eliminated, as `sweep_columns` takes it."""
        columns, penalty = self._columns, self._problem.penalty
        means, l2 = self.centring.means[0, columns], penalty.l2[columns]
        slope = point.slope[0, columns] - means * point.slope[0, -1]
        # Along one column the curvature can grow by a factor of e for each unit that the scores move, so a Newton step
        # from a flat spot overshoots. This bounds the move in scores, and vanishes at the optimum.
        steepest = penalty.steepest_slope(point.theta, point.slope)[0, columns]
        l2 = l2 + np.abs(steepest) * self._sizes / _TRUSTED_MOVE
        variances = np.maximum(self._squares - self._weight * means**2, 1e-6 * self._squares)
        diagonal = floor_curvature(variances + l2, slope, point.value) + 1e-300
        return np.array([point.theta[0, columns], slope, penalty.l1[columns], l2, means, diagonal])

    def propose(self, point: Point, goal: float) -> Proposal:
        terms, lines = self._terms(point), lasso.EXTRAPOLATION_SWEEPS + 2
        start, slope, l1, l2, means, _ = terms
        xs = np.empty((lines, len(start)))
        images = np.zeros((lines, self._problem.rows.shape.rows))
        xs[0] = start
        rounds = int(min(max(_ENTRIES_PER_CALL / lines / (len(self._stored.values) + 1), 1), _MOST_ROUNDS))
        room = np.empty((lines - 1, lines - 2))
        for _ in range(_MOST_ROUNDS // rounds):
            sweeps = lasso.sweep_columns(*self._stored, terms, self._weight, xs, images, room, rounds, _PRECISION)
            if sweeps < rounds * (lines - 1):
                break
        change, imbalance = xs[0] - start, point.slope[0, -1]
        own_shift, mean_change = imbalance * self.centring.inverse_weights[0, 0], means @ change
        direction = np.zeros_like(point.theta)
        direction[0, self._columns], direction[0, -1] = change, -own_shift - mean_change
        curvature = images[0] @ images[0] - self._weight * mean_change**2 + l2 @ change**2
        gain = 0.5 * (own_shift * imbalance - curvature) - slope @ change - l1 @ (np.abs(xs[0]) - np.abs(start))
        return Proposal(direction, max(float(gain), 0.0))
