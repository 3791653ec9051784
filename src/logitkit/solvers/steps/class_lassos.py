"""Class blocks for a softmax under L1 or bounds.

A Newton step on correlated columns moves many coefficients in concert, and is ruined if those that cross zero are
merely stopped there. So each class solves a lasso with its own block, over only its own coefficients in play. L-BFGS
learns what the blocks leave out, which is how the classes affect one another.
"""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from logitkit.arrays import Bools, Floats, Ints
from logitkit.data import costs
from logitkit.data.matrix import Matrix, Shape
from logitkit.data.spans import even_slices
from logitkit.data.threads import fold, threads_worth_waking
from logitkit.kernels import class_factors
from logitkit.kernels.small.model import TRUSTED_MOVE
from logitkit.objective import sums
from logitkit.objective.penalties import Lasso
from logitkit.objective.penalties.base import Face
from logitkit.objective.penalties.quadratic import LinearMap, reciprocal
from logitkit.objective.problem import Centring, Point, Problem
from logitkit.solvers.steps.base import Proposal, floor_curvature, with_best_shift
from logitkit.solvers.steps.cholesky import LARGEST_HESSIAN, equilibrate
from logitkit.solvers.steps.preconditioners import with_common_shifts
from logitkit.solvers.steps.quasi_newton import CurvaturePairs, Preconditioner, QuasiNewtonStep

_ROWS_PER_COEFFICIENT = 4
_FEWEST_ROWS = 500
_SHARED_CURVATURE = 0.03  # of the classes' mean: a rare class has none in most directions until a move finds some
_LEAST_OF_DIAGONAL = 0.5  # a sample can miss the few rows in which a column is not zero
_DAMPING = 1e-5  # of the diagonal: float32 rounds the rest by less
_ROUNDS = 4  # of the active-set method, in one move
_LEAST_ROOM = 30  # for more coefficients, in each class
_SPARE_ROOM = 0.25  # of those in use, even if none wants to enter
_BYTES_A_CELL = 12  # of a block and its factor
_LEAST_PROMISE = 0.1  # of the slope of L-BFGS's own direction
_SHARES_OF_MOMENTUM = (1, 1 / 4, 1 / 16)  # tried in turn: along a flat valley, all of it may pass many kinks
_MOST_LEFT_OUT = 0.25  # of what the coefficients in play would gain, each by itself
_WORTH_A_THREAD = 40  # coefficients in a class: with fewer, its Gram is mostly Python


def _with_spare_room(in_use: Ints, size: int) -> Ints:
    room = np.maximum(_SPARE_ROOM * in_use, _LEAST_ROOM).astype(int)
    return np.asarray(np.minimum(in_use + room, size))


def fewest_in_play(problem: Problem, point: Point) -> Ints:
    """For each class. A zero is in use too, where no kink or limit holds it."""
    assert isinstance(problem.penalty, Lasso)
    in_use = np.count_nonzero(problem.penalty.in_use(point.theta), axis=1)
    return _with_spare_room(in_use, point.theta.shape[1])


def fit_in_memory(problem: Problem, counts: Ints, hessians: int = 1) -> bool:
    """Whether blocks of these sizes take no more than so many of the largest Hessian, or than X in float32."""
    room = max(hessians * 8 * LARGEST_HESSIAN**2, 4 * problem.rows.shape.entries)
    return bool(_BYTES_A_CELL * (counts @ counts) <= room)


def _rows_wanted(counts: Any) -> Any:
    return _ROWS_PER_COEFFICIENT * counts + _FEWEST_ROWS


def usual_size(counts: Ints) -> int:
    """Of blocks with these sizes: their root mean square, since the work follows their cells."""
    return round(math.sqrt(counts @ counts / len(counts)))


def _grams_seconds(problem: Problem, counts: Ints) -> float:
    size = usual_size(counts)
    shape = Shape(min(_rows_wanted(size), problem.rows.shape.rows), size, size, 0)
    return len(counts) * (costs.gram_seconds(shape) + costs.selection_seconds(shape))


def building_seconds(problem: Problem, counts: Ints) -> float:
    """The diagonal and the sample take two passes each."""
    return 4 * problem.pass_seconds + _grams_seconds(problem, counts)


def solving_seconds(counts: Ints) -> float:
    """For one move, which reads each block and its factor a few times."""
    return costs.block_solve_seconds(float(counts @ counts))


def _choose_in_play(problem: Problem, rates: Floats) -> Bools:
    """Those in use, and those that are nearest to entering: up to as many again, or the least room."""
    size = rates.shape[1]
    in_use = np.count_nonzero(rates == np.inf, axis=1)
    entering = np.count_nonzero(rates > 0, axis=1) - in_use
    fewest = _with_spare_room(in_use, size)
    counts = np.clip(in_use + np.minimum(3 * entering // 2, in_use), fewest, size)
    if not fit_in_memory(problem, counts):
        counts = fewest
    in_play = np.empty(rates.shape, bool)
    np.put_along_axis(in_play, np.argsort(-rates, axis=1), np.arange(size) < counts[:, None], axis=1)
    return in_play


def _rows_in_doubt(problem: Problem, theta: Floats, shared: float, least: Floats) -> Any:
    """For each class, a sample of the rows by their curvature: a sparse (classes, rows) array of weights."""
    assert problem.rows.whole is not None
    block = problem.rows.whole
    draws = np.random.default_rng(0).random(block.matrix.shape.rows)

    def sample(span: slice) -> list[Any]:
        some = block.window(span.start, span.stop)
        return sums.sampled_curvatures(some, problem.loss, theta, shared, least, draws[span])

    spans = even_slices(len(draws), min(problem.rows.threads, threads_worth_waking(problem.pass_seconds)))
    return sparse.hstack(fold(sample, spans, operator.add, len(spans)), format="csr")


def _gram_among(matrix: Matrix, rows: Ints, weights: Floats, columns: Ints) -> Floats:
    """Of these columns and the intercept."""
    if not (len(rows) and len(columns)):
        return np.diag(np.append(np.zeros(len(columns)), weights.sum()))
    return matrix.take_rows(rows).take_columns(columns).gram(weights)


class ClassLassos(Preconditioner):
    """Each class's block of the Hessian over its coefficients `in_play`, and the diagonal for the others."""

    @staticmethod
    def can_solve(problem: Problem) -> bool:
        penalty, shape = problem.penalty, problem.rows.shape
        is_plain_lasso = isinstance(penalty, Lasso) and penalty.quadratic.is_diagonal
        suits_blocks = shape.dense_width == shape.columns or shape.columns <= shape.rows
        return problem.loss.ignores_common_shift and is_plain_lasso and problem.rows.whole is not None and suits_blocks

    def __init__(self, problem: Problem, point: Point) -> None:
        assert isinstance(problem.penalty, Lasso)
        self._penalty = penalty = problem.penalty
        lines, squares = problem.with_intercept.curvature_moments(point.theta)
        self.centring = Centring.of(lines * problem.fit_intercept)
        steepest = penalty.face(point.theta, point.slope).steepest
        diagonal = floor_curvature(squares + penalty.quadratic.diagonal, steepest, point.value)
        self._squares = squares
        self.inverse_diagonal = reciprocal(diagonal)
        rates = penalty.leaving_rates(point.theta, point.slope)
        self.in_play = _choose_in_play(problem, rates * np.sqrt(self.inverse_diagonal + 1e-300))
        self._places = np.flatnonzero(self.in_play)
        self._columns = self._places % point.theta.shape[1]

        counts = np.count_nonzero(self.in_play, axis=1)
        self._factors = class_factors.ClassFactors.of_sizes(counts)
        self._scales = np.empty(len(self._places))
        self._sum_blocks(problem, point, squares, steepest, counts)
        self._units = np.where(self._scales > 0, self._scales, 1)
        limits = penalty.limits(self._columns)
        self._limits = None if limits is None else limits / self._units
        threads = min(problem.rows.threads, threads_worth_waking(solving_seconds(counts) / 2))
        self._shares = even_slices(len(counts), threads)

    def _sum_blocks(self, problem: Problem, point: Point, squares: Floats, steepest: Floats, counts: Ints) -> None:
        assert problem.rows.whole is not None
        matrix, factors = problem.rows.whole.matrix, self._factors
        # It fades near the optimum, where it would hide the flat directions of a class that is separated.
        distance = 0.5 * float(np.vdot(steepest * self.inverse_diagonal, steepest)) / (point.value or 1)
        shared = min(_SHARED_CURVATURE, distance)
        squares = squares + shared * squares.mean(axis=0)
        drawn = _rows_in_doubt(problem, point.theta, shared, least=squares[:, -1] / _rows_wanted(counts))
        # As in coordinate descent, a ridge that vanishes at the optimum bounds how far one column moves the scores.
        entry_sizes = np.sqrt(squares * reciprocal(squares[:, -1:]))
        ridges = self._penalty.quadratic.diagonal + np.abs(steepest) * entry_sizes / TRUSTED_MOVE

        def sum_block(k: int) -> None:
            own, sample = slice(*factors.starts[k : k + 2]), slice(*drawn.indptr[k : k + 2])
            columns = self._columns[own]
            gram = _gram_among(matrix, drawn.indices[sample], drawn.data[sample], columns[:-1])
            diagonal = np.maximum((1 + _DAMPING) * gram.diagonal(), _LEAST_OF_DIAGONAL * squares[k, columns])
            diagonal = floor_curvature(diagonal + ridges[k, columns], steepest[k, columns], point.value)
            diagonal[-1] *= problem.fit_intercept
            self._scales[own] = equilibrate(gram, diagonal)
            factors.matrices[slice(*factors.cell_starts[k : k + 2])] = gram.ravel()

        threads = min(problem.rows.threads, threads_worth_waking(_grams_seconds(problem, counts)))
        fold(sum_block, range(len(counts)), lambda *_: None, threads if counts.mean() > _WORTH_A_THREAD else 1)

    def _for_each_class(self, kernel: Callable[..., None], *args: object) -> None:
        def run(classes: slice) -> None:
            kernel(self._factors, classes.start, classes.stop, *args)

        fold(run, self._shares, lambda *_: None, len(self._shares))

    def inverse_on(self, face: Face) -> LinearMap:
        """It holds until the next call, or the next `proximal_step`: both change the factors."""
        assert face.movable is not None
        self._for_each_class(class_factors.follow_each, face.movable.take(self._places))
        blocks = partial(self.solve, face.movable)
        return with_common_shifts(blocks, face.movable, self._squares, self._penalty.quadratic.diagonal)

    def solve(self, movable: Bools, slope: Floats) -> Floats:
        """With the blocks alone, on the face that `inverse_on` last had."""
        scaled = slope.take(self._places) * self._scales
        self._for_each_class(class_factors.solve_each, scaled)
        solution = slope * self.inverse_diagonal
        solution.put(self._places, scaled * self._scales)
        solution *= movable
        return solution

    def proximal_step(self, point: Point, momentum: Floats, scale: float) -> Floats:
        """The move to the minimum of the penalty plus a quadratic.

        Its Hessian is the blocks over `scale`, and it has the point's slope at a move of `momentum` from the point.
        """
        theta, units = point.theta.take(self._places), self._units
        start = theta / units
        slope = scale * self._scales * point.slope.take(self._places)
        l1 = scale * units * self._penalty.l1[self._columns]
        terms = np.array([start, slope, l1, momentum.take(self._places) / units])
        end = np.empty(len(start))
        self._for_each_class(class_factors.minimise_each, terms, self._limits, _ROUNDS, end)
        direction = np.zeros(point.theta.shape)
        direction.put(self._places, np.where(end == 0, -theta, (end - start) * units))
        return direction


class ClassLassoStep(QuasiNewtonStep):
    """L-BFGS's direction over the coefficients in use is the blocks' own Newton step plus a momentum.

    The lassos are centred on that momentum. They return L-BFGS's direction while no coefficient enters or leaves, and
    where one does, the rest of its class make up for it.
    """

    _penalty: Lasso
    _preconditioner: ClassLassos

    def __init__(self, problem: Problem, point: Point, pairs: CurvaturePairs) -> None:
        super().__init__(problem, ClassLassos(problem, point), pairs)

    def covers(self, point: Point) -> bool:
        blocks = self._preconditioner
        gains = self._penalty.face(point.theta, point.slope).steepest ** 2 * blocks.inverse_diagonal
        return bool(gains.sum() <= (1 + _MOST_LEFT_OUT) * np.vdot(gains, blocks.in_play))

    def propose(self, point: Point, goal: float) -> Proposal:
        proposal = self._with_momentum(point) if self.pairs.count else None
        if proposal is None:
            proposal = self._to_minimum(point, np.zeros(point.theta.shape), scale=1.0)
        return with_best_shift(self._penalty, point, proposal)

    def _with_momentum(self, point: Point) -> Proposal | None:
        """None if no share of it descends."""
        blocks = self._preconditioner
        in_use = blocks.in_play & self._penalty.in_use(point.theta)
        face = Face(self._penalty.face(point.theta, point.slope).steepest * in_use)
        face.movable = in_use
        learned, scale = self._on_face(face, np.flatnonzero(in_use), blocks.inverse_on(face))
        momentum = learned + scale * blocks.solve(in_use, face.steepest)
        own_gain = -0.5 * float(np.vdot(face.steepest, learned))
        for share in _SHARES_OF_MOMENTUM:
            proposal = self._to_minimum(point, share * momentum, scale)
            if proposal.gain > _LEAST_PROMISE * share * own_gain:
                return proposal
        is_credible = own_gain < point.value  # no move can gain more
        return self._to_blocking_kink(point, learned, own_gain) if is_credible else None

    def _to_blocking_kink(self, point: Point, direction: Floats, gain: float) -> Proposal | None:
        """Shorter moves would only creep up on it. Once its coefficient rests there, L-BFGS keeps to the new face."""
        theta, l1 = point.theta, self._penalty.l1
        crossing = np.flatnonzero((theta * (theta + direction) < 0) & (l1 > 0))
        if not len(crossing):
            return None
        crossing = crossing[np.argsort(-theta.take(crossing) / direction.take(crossing))]
        lengths = -theta.take(crossing) / direction.take(crossing)
        # The quadratic's slope rises from -2 * gain to zero over the whole move, and each kink adds a jump.
        jumps = 2 * l1[crossing % len(l1)] * np.abs(direction.take(crossing))
        slopes_beyond = np.cumsum(jumps) - 2 * gain * (1 - lengths)
        blocking = min(int(np.searchsorted(slopes_beyond, 0)), len(crossing) - 1)
        move = lengths[blocking] * direction
        move.put(crossing[blocking], -theta.take(crossing[blocking]))
        move = self._penalty.feasible(theta + move) - theta
        return Proposal(move, gain) if self._slope_along(point, move) < 0 else None

    def _to_minimum(self, point: Point, momentum: Floats, scale: float) -> Proposal:
        direction = self._preconditioner.proximal_step(point, momentum, scale)
        return Proposal(direction, -0.5 * self._slope_along(point, direction))

    def _slope_along(self, point: Point, direction: Floats) -> float:
        return float(np.vdot(point.slope, direction)) + self._penalty.nonsmooth_change(point.theta, direction)
