"""Coordinate descent on a working set of columns, where a Gram would cost too much. It needs the rows in memory."""

import numpy as np

from logitkit.arrays import Array, Floats, Ints
from logitkit.data.matrix import Columns
from logitkit.data.rows import Block
from logitkit.kernels import anderson, lasso
from logitkit.kernels.small.model import TRUSTED_MOVE
from logitkit.kernels.softmax_columns import ClassLayout
from logitkit.objective.penalties.lasso import Lasso, SparsePenalty
from logitkit.objective.problem import Centring, Point, Problem, finite
from logitkit.solvers.steps.base import Proposal, Step, floor_curvature, is_near_separation
from logitkit.solvers.steps.lasso_rounds import LassoRounds

USUAL_SWEEPS = 20  # for one step
PRECISION = 4e-3  # of the gain so far, for one sweep
_MOVES_IN_A_QUICK_FIT = 30
_ROUNDS_FOR_A_SLOW_MOVE = 16  # each move beyond those allows the later ones so many more rounds with momentum
_MOST_WITH_MOMENTUM = 200
_NEAR_OPTIMUM = 1e-3  # of the objective: with less to gain, the local model is worth solving closely
_TRUSTED_MOVE_NEAR_SEPARATION = 3.0  # where few rows have any curvature to warn of an overshoot


class CoordinateStep(Step):
    """The rounds of sweeps, on the arrays that `kernels.anderson` describes. A subclass lays out the columns."""

    _local: SparsePenalty  # on the coefficients that are swept, as one line
    _places: Ints  # theirs, in theta.ravel()
    _stored: Columns
    _image_size: int
    _layout: ClassLayout | None = None
    earlier_moves = 0  # that the fit has made by sweeps

    @staticmethod
    def can_solve(problem: Problem) -> bool:
        return problem.rows.whole is not None and problem.penalty.quadratic.is_diagonal

    def __init__(self, problem: Problem, point: Point, columns: Ints) -> None:
        self._null_value = problem.null_value
        self._value = point.value

    @staticmethod
    def _block_of(problem: Problem) -> Block:
        assert problem.rows.whole is not None
        return problem.rows.whole

    def _steepest(self, point: Point) -> Floats:
        """The slope that is left along each swept coefficient, with the penalty's."""
        face = self._local.face(point.theta.take(self._places)[None], point.slope.take(self._places)[None])
        return np.asarray(face.steepest[0])

    def _terms(self, point: Point, slope: Floats, means: Floats, variances: Floats, entry_sizes: Floats) -> Floats:
        start = point.theta.take(self._places)
        # Along one column the curvature can grow by a factor of e for each unit that the scores move, so a Newton step
        # from a flat spot overshoots. This bounds the move in scores, and vanishes at the optimum.
        steepest = self._steepest(point)
        is_near = is_near_separation(point.value, self._null_value)
        trusted_move = _TRUSTED_MOVE_NEAR_SEPARATION if is_near else TRUSTED_MOVE
        l2 = self._local.quadratic.diagonal + np.abs(steepest) * entry_sizes / trusted_move
        diagonal = floor_curvature(variances + l2, slope, point.value) + 1e-300
        return np.array([start, slope, self._local.l1, l2, means, diagonal])

    def _descend(self, terms: Floats, total_curvature: float) -> tuple[Floats, float]:
        """The change in the swept coefficients, and what it gains in the local model."""
        xs = np.empty((anderson.LINES, terms.shape[1]))
        # The two parts of a softmax's Hessian nearly cancel, which float32 could not follow.
        dtype = self._stored.values.dtype if self._layout is None else np.float64
        images = np.empty((anderson.LINES, self._image_size), dtype)
        products = np.empty((anderson.LINES - 1, anderson.LINES - 2))
        gain = self._rounds(terms, total_curvature, xs, images, products)
        return xs[0] - terms[0], gain

    def _rounds(self, terms: Floats, total_curvature: float, xs: Floats, images: Array, products: Floats) -> float:
        """Leave the local minimum in xs[0], and return its gain. These are a lasso's rounds."""
        assert isinstance(self._local, Lasso)
        limits = self._local.limits(slice(None))
        rounds = LassoRounds(self._stored, self._layout, limits, terms, total_curvature, xs, images, products)
        rounds.until_settled(PRECISION)
        if self.earlier_moves > _MOVES_IN_A_QUICK_FIT and rounds.gain < _NEAR_OPTIMUM * self._value:
            allowed = _ROUNDS_FOR_A_SLOW_MOVE * (self.earlier_moves - _MOVES_IN_A_QUICK_FIT)
            rounds.with_momentum(min(allowed, _MOST_WITH_MOMENTUM))
        self.effort = max(rounds.count * anderson.SWEEPS_A_ROUND / USUAL_SWEEPS, 1)
        return rounds.gain


class BinaryCoordinateStep(CoordinateStep):
    """For one output. The intercept is eliminated by centring, and keeps only an empty place at the end."""

    centring: Centring

    @staticmethod
    def can_solve(problem: Problem) -> bool:
        return problem.loss.outputs == 1 and CoordinateStep.can_solve(problem)

    def __init__(self, problem: Problem, point: Point, columns: Ints) -> None:
        super().__init__(problem, point, columns)
        matrix, targets = self._block_of(problem)
        local = problem.penalty.take_columns(columns)
        assert isinstance(local, SparsePenalty)
        self._local = local
        self._places = np.append(columns, matrix.shape.columns)
        self._image_size = matrix.shape.rows
        curvatures = problem.loss.curvatures(matrix.scores(point.theta, targets.offset), targets)[0]
        roots = np.sqrt(curvatures)
        values, rows, starts = matrix.scaled_columns(columns, roots)
        self._stored = Columns(values, rows, np.append(starts, starts[-1]))
        moments = np.empty((3, len(self._places)))
        lasso.column_moments(*self._stored, roots, moments)
        sums, self._squares, self._entry_sizes = moments
        finite(self._squares)
        self._weight = float(curvatures.sum()) if problem.fit_intercept else 0.0
        self._inverse_weight = 1 / self._weight if self._weight > 0 else 0.0
        self._means = sums * self._inverse_weight
        all_means = np.zeros((1, matrix.shape.columns))
        all_means[0, columns] = self._means[:-1]
        self.centring = Centring(all_means, np.array([[self._inverse_weight]]))

    def propose(self, point: Point, goal: float) -> Proposal:
        imbalance = point.slope[0, -1]
        slope = point.slope.take(self._places) - self._means * imbalance
        slope[-1] = 0
        variances = np.maximum(self._squares - self._weight * self._means**2, 1e-6 * self._squares)
        terms = self._terms(point, slope, self._means, variances, self._entry_sizes)
        change, gain = self._descend(terms, self._weight)
        own_shift = imbalance * self._inverse_weight
        change[-1] = -own_shift - self._means @ change
        direction = np.zeros(point.theta.shape)
        direction[0, self._places] = change
        return Proposal(direction, max(gain + 0.5 * own_shift * imbalance, 0.0))


class LassoCoordinateStep(BinaryCoordinateStep):
    @staticmethod
    def can_solve(problem: Problem) -> bool:
        return isinstance(problem.penalty, Lasso) and BinaryCoordinateStep.can_solve(problem)
