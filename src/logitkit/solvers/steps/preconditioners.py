"""Approximate Hessians that cost far less than the real one."""

import math
from functools import cached_property, partial

import numpy as np
from array_api_compat import array_namespace
from scipy.linalg import lapack

from logitkit.arrays import Bools, Floats, Ints
from logitkit.data.matrix import Matrix
from logitkit.data.spans import even_slices
from logitkit.data.threads import fold
from logitkit.kernels.quasi_newton import solve_centred
from logitkit.kernels.triangular import solve_each
from logitkit.objective import sums
from logitkit.objective.penalties.base import Face
from logitkit.objective.penalties.quadratic import LinearMap, reciprocal
from logitkit.objective.problem import Centring, Point, Problem, finite
from logitkit.solvers.steps.base import floor_curvature, is_near_separation
from logitkit.solvers.steps.cholesky import Cholesky, equilibrate
from logitkit.solvers.steps.quasi_newton import Preconditioner

_CELLS_AT_ONCE = 1 << 20  # each thread holds two copies of the blocks that it is summing
_FEW_ROWS = 64
_LEAST_CURVATURE = 1e-3  # of a row's, roughly, near separation
_SHARE_OF_A_SHIFT = 0.35  # of its own Newton step, since correlated columns' shifts add up
_MOST_BATCHES = 8  # each works out the scores again
_LEAST_OF_DIAGONAL = 0.9
_SHARED_CURVATURE = 0.003  # of the classes' mean block, at most: near the optimum it would only slow those classes


def level_shares(problem: Problem) -> list[tuple[slice, Floats]]:
    """Each category's columns, and their shares of its ridge."""
    penalty = problem.penalty
    if not (problem.fit_intercept and penalty.is_smooth):
        return []
    l2 = penalty.quadratic.diagonal
    groups = [group for group in problem.rows.level_groups if l2[group].any() and penalty.quadratic.is_ridge_on(group)]
    return [(group, l2[group] / l2[group].sum()) for group in groups]


def centre_levels(theta: Floats, groups: list[tuple[slice, Floats]]) -> None:
    """Move to the intercept whatever a category's levels have in common.

    That changes no score, so only the penalty curves this way: far less than a diagonal says. The penalty is least
    where the levels' weighted mean is zero, and a fit whose start and steps are centred never has to find that out.
    """
    for group, shares in groups:
        common = theta[:, group] @ shares
        theta[:, group] -= common[:, None]
        theta[:, -1] += common


def shared_variance(matrix: Matrix) -> float:
    """Roughly, a dense column's squared correlations with all the others, summed, as a mean over the columns.

    With C their correlations, two standardised rows have a product whose mean square is the sum of C's squares.
    """
    rows, columns = matrix.shape[:2]
    few = matrix.take_rows(np.unique(np.arange(_FEW_ROWS) * rows // _FEW_ROWS)).to_host()
    few -= few.mean(axis=0)
    few *= reciprocal(np.sqrt((few**2).mean(axis=0)))
    products = (few @ few.T)[np.triu_indices(len(few), 1)]
    return float(products.var() / columns - 1)


def moments_near_separation(problem: Problem, point: Point) -> Floats | None:
    """Stand-ins for the `curvature_moments`, where no penalty holds the coefficients and the loss is nearly gone.

    All the rows of a rare column may then be certain. Once another move has undone that, their own curvature would
    throw the coefficient out to 1e20, where the intercept rounds the others away. So every row counts for a little.
    """
    if not (problem.penalty.may_run_away and is_near_separation(point.value, problem.null_value)):
        return None
    moments = problem.curvature_moments(point.theta)
    by_weight = problem.rows.reduce(sums.weighted_moments, seconds=2 * problem.pass_seconds)
    moments[1] += _LEAST_CURVATURE * point.value / problem.null_value * by_weight[1]
    return moments


def with_common_shifts(inverse: LinearMap, movable: Bools, curvatures: Floats, l2: Floats) -> LinearMap:
    """Add to a softmax's `inverse` a step for each column, in which all its `movable` coefficients shift together.

    To the loss, such a shift is the same as moving only the column's resting coefficients, which have these
    `curvatures`. If few rest, the shift has far less curvature than an inverse that goes class by class assumes. If
    none does, the penalty alone decides the shift, and `with_best_shift` finds it.
    """
    stiffness = np.sum(curvatures, axis=0, where=~movable) + l2 * np.count_nonzero(movable, axis=0)
    step_sizes = _SHARE_OF_A_SHIFT * reciprocal(stiffness) * ~movable.all(axis=0)

    def solve(slope: Floats) -> Floats:
        return np.asarray(inverse(slope) + movable * (step_sizes * np.sum(slope, axis=0, where=movable)))

    return solve


class CentredPreconditioner(Preconditioner):
    """One for the centred columns, whose steps add no shift that the loss cannot see."""

    centring: Centring

    def __init__(self, problem: Problem, intercept_lines: Floats) -> None:
        self.centring = Centring.of(intercept_lines)
        self._is_balanced = problem.loss.ignores_common_shift and bool(problem.penalty.balanced.all())
        self._groups = level_shares(problem)

    def _without_shifts(self, direction: Floats) -> Floats:
        centre_levels(direction, self._groups)
        if self._is_balanced:
            direction -= array_namespace(direction).mean(direction, axis=0)
        return direction


class Diagonal(CentredPreconditioner):
    """The Hessian's diagonal once the columns are centred, which is done here and never to the data."""

    def __init__(self, problem: Problem, point: Point, moments: Floats | None = None) -> None:
        """`moments` stand in for the problem's `curvature_moments`."""
        lines, squares = problem.curvature_moments(point.theta) if moments is None else moments
        super().__init__(problem, lines)
        self._own_centring = self.centring  # the duality gap reads `centring`, which has to be of the true curvatures
        variances = np.maximum(squares[:, :-1] - lines[:, :-1] * self.centring.means, 1e-10 * squares[:, :-1])
        self._quadratic = problem.penalty.quadratic
        self._diagonal = floor_curvature(variances + self._quadratic.diagonal[:-1], point.slope[:, :-1], point.value)
        self._inverse = reciprocal(self._diagonal)
        self._squares = squares

    def inverse_on(self, face: Face) -> LinearMap:
        if face.is_flat and self._quadratic.is_diagonal:
            inverse = self._inverse if face.movable is None else self._inverse * face.movable[:, :-1]
            solve = partial(self._solve_diagonal, inverse)
            if face.movable is None or len(inverse) == 1:
                return solve
            return with_common_shifts(solve, face.movable, self._squares, self._quadratic.diagonal)
        # The penalty ties columns together, and knows best how to solve with them.
        return partial(self._solve_with, face.inverse_from(self._smooth_inverse, self._diagonal))

    @cached_property
    def _smooth_inverse(self) -> LinearMap:
        return self._quadratic.inverse_with(self._diagonal)

    def _solve_with(self, inverse: LinearMap, slope: Floats) -> Floats:
        return self._without_shifts(self.centring.solve(inverse, slope))

    def _solve_diagonal(self, inverse: Floats, slope: Floats) -> Floats:
        return self._without_shifts(self._solve_centred(inverse, slope))

    def _solve_centred(self, inverse: Floats, slope: Floats) -> Floats:
        out = np.empty(slope.shape)
        solve_centred(slope, inverse, *self._own_centring, out)
        return out


def factor_block(problem: Problem, point: Point, output: int, gram: Floats, diagonal: Floats) -> tuple[Floats, Floats]:
    """Scales that equilibrate one class's `gram`, with this `diagonal` and the penalty, and its Cholesky factor."""
    quadratic = problem.penalty.quadratic
    floored = floor_curvature(diagonal + quadratic.diagonal, point.slope[output], point.value)
    quadratic.add_off_diagonal(gram, slice(None))
    scales = equilibrate(gram, floored)
    return scales, Cholesky(gram).lower


class ClassBlocks(Preconditioner):
    """For a softmax and a smooth penalty: each class's own block of the Hessian, with none of those between classes.

    A class has curvature only in the rows where it is in doubt, so few rows make each block, and the blocks differ far
    more than any one Gram shared among the classes could show.
    """

    @staticmethod
    def can_solve(problem: Problem) -> bool:
        return problem.loss.ignores_common_shift and problem.penalty.is_smooth

    def __init__(
        self, problem: Problem, point: Point, share: float, seconds: float, distance: float, is_slow: bool = False
    ) -> None:
        """`distance` is roughly what is left to gain, as a share of the objective.

        A `share` of the rows can miss the few in which a column is not zero. A fit that `is_slow` pays for the true
        diagonal, which shows that.
        """
        least_squares = None
        if is_slow and share < 1:
            least_squares = _LEAST_OF_DIAGONAL * problem.curvature_moments(point.theta)[1]
        outputs, size = point.theta.shape
        self._factors = np.empty((outputs, math.comb(size + 1, 2)), np.float32)  # a solve's time goes to reading them
        self._scales = np.empty(point.slope.shape)
        self._shares = even_slices(outputs, min(problem.rows.threads, math.ceil(self._factors.size / _CELLS_AT_ONCE)))
        intercept_lines = np.empty(point.slope.shape)
        on_diagonal = np.append(0, np.cumsum(np.arange(size, 1, -1)))
        with_intercept = np.append(on_diagonal[1:] - 1, -1)

        # A class with a row or two has almost no curvature in most directions, until its first move finds some. So each
        # gets a little of the mean block so far, to which the common classes come first.
        commonest_first = np.argsort(-problem.rows.class_weights)
        batches = even_slices(outputs, min(math.ceil(self._factors.size / _CELLS_AT_ONCE), _MOST_BATCHES))
        total = np.zeros(self._factors.shape[1])
        for batch in batches:
            classes = commonest_first[batch]
            grams = problem.rows.reduce(
                sums.class_grams, problem.loss, point.theta, classes, share, seconds=seconds / len(batches)
            )
            finite(grams[:, on_diagonal])
            if not problem.fit_intercept:
                grams[:, with_intercept] = 0
            intercept_lines[classes] = grams[:, with_intercept]
            if least_squares is not None:
                grams[:, on_diagonal] = np.maximum(grams[:, on_diagonal], least_squares[classes])
            total += grams.sum(axis=0)
            grams += min(_SHARED_CURVATURE, distance) / batch.stop * total
            self._keep_factors(problem, point, classes, grams)
            del grams  # before the next ones are summed
        self.centring = Centring.of(intercept_lines)

    def _keep_factors(self, problem: Problem, point: Point, classes: Ints, packed_grams: Floats) -> None:
        for output, packed in zip(classes, packed_grams, strict=True):
            gram = lapack.dtpttr(point.theta.shape[1], packed, uplo="L")[0].T
            self._scales[output], lower = factor_block(problem, point, output, gram, gram.diagonal())
            self._factors[output], _ = lapack.dtrttp(lower, uplo="L")

    def inverse_on(self, face: Face) -> LinearMap:
        return self._solve

    def _solve(self, slope: Floats) -> Floats:
        out: Floats = np.subtract(slope, slope.mean(axis=0), order="C")
        sizes = np.full(*out.shape)

        def solve_some(classes: slice) -> None:
            solve_each(
                self._factors[classes].ravel(), sizes[classes], self._scales[classes].ravel(), out[classes].ravel()
            )

        fold(solve_some, self._shares, lambda *_: None, len(self._shares))
        out -= out.mean(axis=0)
        return out
