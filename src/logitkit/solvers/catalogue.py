"""The steps that can solve a problem, from cheap and rough to dear and exact, each with its cost in passes."""

import math
from functools import cached_property

import numpy as np

from logitkit.arrays import Ints
from logitkit.data import costs
from logitkit.data.matrix import Shape
from logitkit.data.rows import Sample
from logitkit.objective.penalties.base import Face
from logitkit.objective.problem import Point, Problem
from logitkit.solvers.dual_option import dual_option
from logitkit.solvers.hints import Hints
from logitkit.solvers.newton_options import NewtonOptions
from logitkit.solvers.option import AFFORDABLE, StepOption
from logitkit.solvers.steps import class_lassos, stiff_whitening
from logitkit.solvers.steps.base import Step
from logitkit.solvers.steps.cholesky import LARGEST_HESSIAN
from logitkit.solvers.steps.class_lassos import ClassLassos, ClassLassoStep
from logitkit.solvers.steps.conjugate import ConjugateStep
from logitkit.solvers.steps.coordinate import USUAL_SWEEPS, CoordinateStep, LassoCoordinateStep
from logitkit.solvers.steps.full_columns import FullColumnBlocks, correlated_full_columns
from logitkit.solvers.steps.group_lasso import GroupCoordinateStep
from logitkit.solvers.steps.preconditioners import ClassBlocks, Diagonal, moments_near_separation, shared_variance
from logitkit.solvers.steps.quasi_newton import CurvaturePairs, OneSolveStep, Preconditioner, QuasiNewtonStep
from logitkit.solvers.steps.softmax_coordinate import SoftmaxCoordinateStep
from logitkit.solvers.steps.stiff_diagonal import StiffDiagonal
from logitkit.solvers.steps.stiff_pairs import StiffPairs, stiff_pairs_seconds
from logitkit.solvers.steps.stiff_whitening import StiffWhitening
from logitkit.solvers.steps.whitening import (
    MOVES_TO_REBUILD,
    STALENESS,
    WHITENED,
    Whitening,
    is_sketched,
    whitening_seconds,
)
from logitkit.solvers.working_set import SMALLEST_WORKING_SET, working_set

COORDINATE_DESCENT = "coordinate-descent"
CONJUGATE_GRADIENTS = "newton-cg"
_CLASS_BLOCKS = "block-l-bfgs"
_MOST_BLOCK_CELLS = 4 * LARGEST_HESSIAN**2  # as triangles of float32, they take as much room as that Hessian
_DEAR_BLOCKS = 100  # passes
_PATIENCE_FOR_BLOCKS = 8  # builds
_BUILDS_IN_A_QUICK_FIT = 2  # of class blocks
_STIFF_MOVES = 30  # that a change to the stiff whitening commits a fit to, each with its solve
_MUCH_DEARER = 1.5
_LITTLE_SHARED = 1.0  # 0.7 if neighbouring columns have a correlation of 0.5, and over 30 in pixels
_ROWS_FOR_OWN_DIAGONAL = 15  # for each class
_THROUGH_THE_HOST = 10  # a device's class blocks need every score on the host, and a wait for each class
_PASS_WORTH_WHITENING = 3e-4  # seconds
_PASS_WORTH_LASSOS = 5e-4  # seconds
_ROWS_FOR_LASSOS = 8  # for each coefficient that a class has in play
_HESSIANS_FOR_DEAR_LASSOS = 4  # the most room that they take, which is what the largest Newton step does
_DEAR_LASSO_MOVES = 50  # that a change to those commits a fit to
_TOO_TALL_TO_SWEEP = 12  # rows for each coefficient of a class that wants to move
_PASSES_A_PRODUCT = 2
_DEAR_SWEEPS = 20  # passes a move
_MOVES_IN_A_CRAWL = 30  # that dear sweeps are priced at: they converge slowly, and each takes several rounds
_CLASSES_OVERLAP = 0.3  # of the null model's loss
_NEARLY_ALL = 0.8  # of the columns
_SWEEPING_MOVES_FOR_A_GRAM = 3  # on dense columns, a Gram that costs no more than these is the quicker way
_ROWS_FOR_A_LASTING_GRAM = 8  # a column: with fewer the classes nearly separate, and the curvature keeps changing
_CHEAP_GRAM_COLUMNS = 300  # of a sample or of sparse rows: fewer than this need no working set
_CHEAP_SPARSE_HESSIAN = 900  # coefficients: the same, for a softmax

# For a penalty that is not smooth, the first that can solve it is offered.
_COORDINATE_STEPS: tuple[type[CoordinateStep], ...] = (LassoCoordinateStep, GroupCoordinateStep, SoftmaxCoordinateStep)


def _needs_working_set(problem: Problem, is_sampled: bool) -> bool:
    """Without one there are no sweeps, which are all that sparse columns have once a Hessian is too large."""
    shape = problem.rows.shape
    if problem.penalty.is_smooth:
        return False
    if shape.sparse_width and not is_sampled and problem.null_theta.size > _CHEAP_SPARSE_HESSIAN:
        return True
    return shape.columns > (_CHEAP_GRAM_COLUMNS if is_sampled or shape.sparse_width else SMALLEST_WORKING_SET)


def _share_for_blocks(shape: Shape) -> float:
    """Of the rows, for each class's block."""
    return 1.0 if shape.sparse_width else min(1.0, (1.5 * shape.columns + 500) / shape.rows)


class StepCatalogue:
    """Builds the steps, and keeps what one step can hand to the next."""

    def __init__(self, problem: Problem, sample: Sample | None, hints: Hints | None) -> None:
        self._problem = problem
        self._hints = hints or Hints()
        vector_seconds = costs.PARAMETER * problem.null_theta.size
        summing_seconds = problem.pass_seconds / (2 if problem.rough.is_rough else 1)
        self.pass_seconds = summing_seconds + problem.rows.latency + costs.CALL + vector_seconds
        self.follows_working_set = _needs_working_set(problem, is_sampled=sample is not None)
        self._may_whiten = problem.pass_seconds > _PASS_WORTH_WHITENING and Whitening.can_solve(problem)
        self._newton = NewtonOptions(problem, sample, self._hints, self.pass_seconds)
        self._pairs = CurvaturePairs()
        self._is_whitened = False
        self._dual = dual_option(problem, self.pass_seconds)
        self._conjugate_step: ConjugateStep | None = None
        self._wants_stiff_pairs = False
        self._wants_dear_lassos = False
        self._sweeping_moves = 0
        self._block_builds = 0
        self._stiff_terms = 0  # that a stiff diagonal has had
        self._best_preconditioner: Preconditioner | None = None

    def at(self, point: Point, is_first: bool = False, passes_spent: float = 0) -> list[StepOption]:
        """With `follows_working_set`, the costs change from point to point."""
        columns, shape = self._working_set(point, is_first)
        sweeps = self._coordinate_descent(point, columns, shape)
        newtons = self._newtons(point, columns, shape, sweeps)
        blocks = [] if self._dual else self._class_blocks()  # on text they cost more than a stiff diagonal, and do less
        lassos = self._class_lassos(point, sweeps, passes_spent, has_newton=bool(newtons))
        if lassos and is_first and self._is_too_tall_to_sweep(point):
            if self._is_nearly_diagonal and self._has_rows_for_own_diagonals:
                sweeps = sweeps and sweeps._replace(allowance=0)
            else:
                lassos = lassos._replace(allowance=2 * AFFORDABLE)
        stiff_diagonal = None if newtons or blocks else self._stiff_diagonal()
        offered = [self._dual, stiff_diagonal, sweeps, lassos]
        others = [option for option in offered if option] + newtons
        whitening = self._whitening(others if self._is_whitening_affordable else blocks + others)
        stiff = self._stiff_whitening(blocks)
        if stiff:  # the blocks seldom do better than that, and are left for a fit that it does not help
            blocks = [option._replace(builds=_PATIENCE_FOR_BLOCKS) for option in blocks]
        options = [self._diagonal(), *whitening, *stiff, *blocks, *others]
        if self._problem.penalty.is_smooth or not options[-1].is_exact:
            options.append(self._conjugate_gradients(blocks, has_lassos=lassos is not None))
        return options

    def _working_set(self, point: Point, is_first: bool) -> tuple[Ints | None, Shape]:
        """The columns that a step will work on (None: all), and the shape that its cost follows."""
        penalty, shape = self._problem.penalty, self._problem.rows.shape
        if not self.follows_working_set:
            return None, shape
        room = SMALLEST_WORKING_SET if shape.dense_width else max(SMALLEST_WORKING_SET, shape.rows // 8)
        columns = working_set(point, penalty, least_room=room)
        if self._is_dense_binary and _NEARLY_ALL * shape.columns < len(columns) and shape.columns < LARGEST_HESSIAN:
            columns = np.arange(shape.columns)  # or each straggler that enters would need a new Gram
        count = len(columns)
        if is_first:  # go by the size that it may grow to
            wanting_in = int(np.count_nonzero(penalty.pull(point.slope[:, :-1]) > 1))
            count = max(count, min(wanting_in, shape.rows) // 2)
        # The columns that matter tend to be the fuller ones.
        sparse_width = shape.sparse_width * (count / shape.columns) ** 0.3
        return columns, Shape(shape.rows, count, min(shape.dense_width, count), sparse_width)

    @property
    def _is_dense_binary(self) -> bool:
        shape = self._problem.rows.shape
        return shape.dense_width == shape.columns and self._problem.loss.outputs == 1

    def _newtons(self, point: Point, columns: Ints | None, shape: Shape, sweeps: StepOption | None) -> list[StepOption]:
        if not self._is_dense_binary:
            return self._newton.at(point, columns, shape)
        is_whole = shape.columns == self._problem.rows.shape.columns
        options = self._newton.at(point, None if is_whole else columns, shape)
        if options and sweeps and shape.rows >= _ROWS_FOR_A_LASTING_GRAM * shape.columns:
            # Sweeps have one thread, and often need a Gram for their proof in any case.
            allowance = max(options[0].allowance, _SWEEPING_MOVES_FOR_A_GRAM * sweeps.passes)
            options[0] = options[0]._replace(allowance=allowance)
        return options

    def _diagonal(self) -> StepOption:
        problem = self._problem
        drifts = problem.loss.outputs > 1 and not problem.penalty.is_smooth

        def build(point: Point) -> Step:
            moments = moments_near_separation(problem, point)
            if (full := self._full_columns) is None:
                return self._quasi_newton(Diagonal(problem, point, moments))
            return self._quasi_newton(FullColumnBlocks(problem, point, full, moments))

        return StepOption("l-bfgs", 3, build, drifts=drifts)

    @cached_property
    def _full_columns(self) -> Ints | None:
        return correlated_full_columns(self._problem)

    def _stiff_diagonal(self) -> StepOption | None:
        """Never a fit's first step, since no row is stiff then. It also takes over from a dual that copies hold up."""
        problem = self._problem
        if not StiffDiagonal.can_solve(problem):
            return None
        terms = StiffDiagonal.term_count(problem, self.pass_seconds)

        def build(point: Point) -> Step:
            self._stiff_terms = terms
            return self._quasi_newton(StiffDiagonal(problem, point, terms))

        passes = 4 + StiffDiagonal.core_seconds(terms) / self.pass_seconds
        builds = 6 if problem.loss.outputs > 1 else 10
        return StepOption("stiff-l-bfgs", passes, build, allowance=0, drifts=True, builds=builds)

    @property
    def _whitening_passes(self) -> float:
        return 1 + whitening_seconds(self._problem) / self.pass_seconds

    @property
    def _is_whitening_affordable(self) -> bool:
        """It is then a better start than class blocks, which are at first all alike, and come from far fewer rows."""
        return self._may_whiten and self._whitening_passes <= AFFORDABLE

    def _whitening(self, better: list[StepOption]) -> list[StepOption]:
        """Offered only where the `better` steps cost much more."""
        problem = self._problem
        if not self._may_whiten:
            return []
        passes = self._whitening_passes
        close = _MUCH_DEARER * passes
        if any(option.passes <= max(close, option.allowance) for option in better):
            return []
        # The leading directions of columns that are hardly correlated are only noise. What is left is a diagonal that
        # the classes share, and that repays its price only if they have too few rows for their own.
        finds_only_noise = is_sketched(problem) and self._is_nearly_diagonal
        if finds_only_noise and self._has_rows_for_own_diagonals:
            return []

        def build(point: Point) -> Step:
            if self._is_whitened:  # the curvature has changed too much for the older ones to hold
                self._pairs.keep_newest()
            self._is_whitened = True
            self._best_preconditioner = whitening = Whitening(problem, point.theta, self._hints.covariance)
            self._hints.covariance = whitening.covariance
            return self._quasi_newton(whitening)

        option = StepOption(WHITENED, passes, build, rebuilding_passes=MOVES_TO_REBUILD, staleness=STALENESS)
        return [option._replace(allowance=0) if finds_only_noise else option]

    def _stiff_whitening(self, blocks: list[StepOption]) -> list[StepOption]:
        """Where class `blocks` are dear, or cannot be had. Never a first step: no row is stiff then."""
        problem = self._problem
        has_cheap_blocks = any(option.passes <= _DEAR_BLOCKS for option in blocks)
        if has_cheap_blocks or not (self._may_whiten and StiffWhitening.can_solve(problem)):
            return []

        def build(point: Point) -> Step:
            distance = self._distance(point)
            self._best_preconditioner = None  # free the last one before building the next
            whitening = StiffWhitening(problem, point, self._hints.covariance, distance)
            self._best_preconditioner, self._hints.covariance = whitening, whitening.covariance
            return OneSolveStep(problem, whitening, self._pairs)

        passes = 4 + stiff_whitening.building_seconds(problem) / self.pass_seconds
        solving = stiff_whitening.solving_seconds(problem) / self.pass_seconds
        option = StepOption("stiff-whitened-l-bfgs", passes, build, move_passes=1 + solving, staleness=STALENESS)
        return [option._replace(allowance=0, drifts=True, builds=2 + _STIFF_MOVES * solving / passes)]

    def _class_blocks(self) -> list[StepOption]:
        problem = self._problem
        shape = problem.rows.shape
        outputs = problem.loss.outputs
        if not ClassBlocks.can_solve(problem) or outputs * shape.columns**2 > _MOST_BLOCK_CELLS:
            return []
        share = _share_for_blocks(shape)
        summing = outputs * costs.gram_seconds(shape._replace(rows=int(share * shape.rows))) + problem.pass_seconds
        factoring = outputs * (costs.factor_seconds(shape.columns) + costs.CALL)
        allowance = 0 if self._is_whitening_affordable else 3 * AFFORDABLE
        passes = (summing + factoring) / self.pass_seconds
        if problem.rows.is_on_device:
            passes *= _THROUGH_THE_HOST
        if AFFORDABLE < passes <= allowance and self._is_nearly_diagonal:
            allowance = AFFORDABLE

        def build(point: Point) -> Step:
            distance = self._distance(point)
            self._best_preconditioner = None  # free the last one before building the next
            self._block_builds += 1
            is_slow = self._block_builds > _BUILDS_IN_A_QUICK_FIT
            self._best_preconditioner = ClassBlocks(problem, point, share, summing, distance, is_slow)
            return self._quasi_newton(self._best_preconditioner)

        return [StepOption(_CLASS_BLOCKS, passes, build, allowance=allowance, drifts=True, builds=2)]

    def _class_lassos(
        self, point: Point, sweeps: StepOption | None, passes_spent: float, has_newton: bool
    ) -> StepOption | None:
        """They cost about a pass while the rows far outnumber a class's coefficients in play.

        Dearer ones, and any on sparse columns, are offered only where no Hessian is. A fit that has sweeps must first
        have spent their price.
        """
        problem, rows = self._problem, self._problem.rows.shape.rows
        is_small = problem.pass_seconds < _PASS_WORTH_LASSOS
        is_dense = problem.rows.shape.dense_width == problem.rows.shape.columns
        is_needless = is_small and (has_newton or self.follows_working_set) if is_dense else has_newton
        if is_needless or not ClassLassos.can_solve(problem):
            return None
        if self.follows_working_set:
            counts = class_lassos.fewest_in_play(problem, point)
        else:  # it will not be priced again
            counts = np.full(len(point.theta), point.theta.shape[1])
        rows_needed = _ROWS_FOR_LASSOS * (2 if self._is_nearly_diagonal else 1) * class_lassos.usual_size(counts)
        option = StepOption(
            _CLASS_BLOCKS,
            passes=class_lassos.building_seconds(problem, counts) / self.pass_seconds,
            build=lambda at: ClassLassoStep(problem, at, self._pairs),
            move_passes=1 + class_lassos.solving_seconds(counts) / self.pass_seconds,
            drifts=True,
            # Cheap sweeps are the quicker, since they see how the classes affect one another.
            builds=math.inf if is_dense and sweeps and sweeps.passes <= _DEAR_SWEEPS else 4,
            allowance=0,
            rebuilding_passes=1,
            staleness=1.2,
            crosses_kinks=True,
        )
        if is_dense and not is_small and rows >= rows_needed and class_lassos.fit_in_memory(problem, counts):
            return option
        if has_newton or option.builds == math.inf:
            return None
        price = option.builds * option.passes + _DEAR_LASSO_MOVES * option.move_passes
        self._wants_dear_lassos |= passes_spent >= price or not self.follows_working_set
        if not (self._wants_dear_lassos and class_lassos.fit_in_memory(problem, counts, _HESSIANS_FOR_DEAR_LASSOS)):
            return None
        return option._replace(builds=2 * price / option.passes)

    def _is_too_tall_to_sweep(self, point: Point) -> bool:
        """Whether a softmax has more than a few columns, and many rows for each coefficient that wants to move."""
        problem, shape = self._problem, self._problem.rows.shape
        if shape.columns <= SMALLEST_WORKING_SET or problem.pass_seconds < 2 * _PASS_WORTH_LASSOS:
            return False
        movable = problem.penalty.face(point.theta, point.slope).movable
        assert movable is not None
        return shape.rows >= _TOO_TALL_TO_SWEEP * class_lassos.usual_size(np.count_nonzero(movable, axis=1))

    @property
    def _has_rows_for_own_diagonals(self) -> bool:
        return self._problem.rows.shape.rows >= _ROWS_FOR_OWN_DIAGONAL * self._problem.loss.outputs

    @cached_property
    def _is_nearly_diagonal(self) -> bool:
        """Whether dense columns are so little correlated, as principal components are, that a diagonal may well do."""
        block = self._problem.rows.whole
        if block is None or block.matrix.shape.dense_width < block.matrix.shape.columns:
            return False
        # With no intercept to take them up, the columns' means are a direction that they all share.
        return self._problem.fit_intercept and shared_variance(block.matrix) < _LITTLE_SHARED

    def _distance(self, point: Point) -> float:
        """What the last preconditioner leaves to gain, as a share of the objective."""
        if self._best_preconditioner is None:
            return 1.0
        step = self._best_preconditioner.inverse_on(Face(point.slope))(point.slope)
        return 0.5 * float(np.vdot(point.slope, step)) / (point.value or 1)

    def _coordinate_descent(self, point: Point, columns: Ints | None, shape: Shape) -> StepOption | None:
        problem = self._problem
        if columns is None or not (kinds := [kind for kind in _COORDINATE_STEPS if kind.can_solve(problem)]):
            return None
        sweep_seconds = costs.sweep_seconds(shape)
        if (outputs := problem.loss.outputs) > 1:
            per_column = max(np.count_nonzero(point.theta) / max(len(columns), 1), outputs**0.5)
            sweep_seconds = costs.softmax_sweep_seconds(shape, per_column, outputs)
        passes = 1 + USUAL_SWEEPS * sweep_seconds / self.pass_seconds
        if self._is_dense_binary:
            passes += costs.copy_seconds(shape.entries) / self.pass_seconds
        # Dense sweeps read a column for each class, on one thread, where a pass is one product. They repay that
        # only near separation, where few rows have curvature and L-BFGS needs thousands of passes.
        is_dear = outputs > 1 and shape.dense_width > 0 and passes > _DEAR_SWEEPS

        def build(point: Point) -> Step:
            step = kinds[0](problem, point, columns)
            step.earlier_moves = self._sweeping_moves
            self._sweeping_moves += 1
            return step

        return StepOption(
            COORDINATE_DESCENT,
            passes,
            build,
            is_reusable=False,
            builds=_MOVES_IN_A_CRAWL if is_dear else 6,
            is_in_reserve=is_dear and point.value > _CLASSES_OVERLAP * problem.null_value,
        )

    def _conjugate_gradients(self, blocks: list[StepOption], has_lassos: bool) -> StepOption:
        """L-BFGS gains nearly as much from one pass as this does from two, so it is for proofs and a last resort.

        Once one solve has cost more than stiff pairs would, each later one has them, where class `blocks` are on offer.
        """
        problem = self._problem

        def build(point: Point) -> Step:
            passes_taken = _PASSES_A_PRODUCT * self._conjugate_step.products if self._conjugate_step else 0
            follows_edges = has_lassos and self._conjugate_step is not None  # the first is often only a proof
            self._conjugate_step = None  # free its preconditioner before building the next
            if blocks and StiffPairs.can_solve(problem):
                price = blocks[0].passes + stiff_pairs_seconds(problem) / self.pass_seconds
                self._wants_stiff_pairs |= passes_taken > price
            if self._wants_stiff_pairs:
                self._best_preconditioner = self._newton.factor = None
                preconditioner: Preconditioner = StiffPairs(problem, point, _share_for_blocks(problem.rows.shape))
            elif self._stiff_terms:  # a new one, since a far cell's curvature in an old one could hide any gain
                preconditioner = StiffDiagonal(problem, point, self._stiff_terms)
            elif has_lassos:
                preconditioner = ClassLassos(problem, point)
            else:
                preconditioner = self._newton.factor or self._best_preconditioner or Diagonal(problem, point)
            self._conjugate_step = ConjugateStep(problem, preconditioner, follows_edges)
            return self._conjugate_step

        return StepOption(
            CONJUGATE_GRADIENTS, 12, build, is_exact=True, is_reusable=False, builds=math.inf, allowance=0
        )

    def _quasi_newton(self, preconditioner: Preconditioner) -> Step:
        """What the last moves showed about the curvature still holds under a new preconditioner."""
        return QuasiNewtonStep(self._problem, preconditioner, self._pairs)
