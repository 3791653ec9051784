"""A preconditioner for dense, correlated columns: one covariance, which all the outputs share.

Output k's block of the Hessian is taken as c_k * covariance + diag(l2) about its own means, where c_k is its total
curvature. One decomposition then serves any number of classes, and only the c_k and the means follow the fit.
"""

import math
import operator
from copy import copy
from typing import Any

import numpy as np
from array_api_compat import array_namespace
from scipy import linalg

from logitkit.arrays import Floats
from logitkit.data import costs
from logitkit.data.rows import Rows
from logitkit.data.spans import even_slices
from logitkit.data.threads import fold, threads_worth_waking
from logitkit.data.tiled import on_host
from logitkit.objective import sums
from logitkit.objective.penalties.base import Face
from logitkit.objective.penalties.quadratic import LinearMap, reciprocal
from logitkit.objective.problem import Centring, Problem
from logitkit.solvers.steps.cholesky import Cholesky, equilibrate
from logitkit.solvers.steps.preconditioners import CentredPreconditioner

WHITENED = "whitened-l-bfgs"
STALENESS = 1.5  # it is built again once the objective has fallen by this factor
MOVES_TO_REBUILD = 2
_MOST_DIRECTIONS = 256
_ROWS_PER_DIRECTION = 32  # so that applying the directions costs a small part of a pass
_MOST_COLUMNS_IN_FULL = 1024
_ROWS_PER_COLUMN_IN_FULL = 8
_LEAST_SAMPLE = 6000
_LARGEST_COPY = 0.25  # of the rows, for a sample beyond the fewest
_SHARE_OF_A_PASS = 0.5  # that the covariance's sums may cost, where the fewest rows would cost less
_MOST_UNEVEN = 10
_FEWEST_OUTPUTS_A_THREAD = 12  # with fewer, a product's time goes to reading the axes
_WORTH_A_DEVICE = 20_000  # coefficients: the host takes less time over fewer than it would to launch the work
_LEAST_OWN_VARIANCE = 1e-4  # as a share: float32 cannot resolve less
_NEGLIGIBLE_CURVATURE = 0.2  # as a share of the diagonal part's


def rank_of(problem: Problem) -> int:
    """How many of the covariance's leading directions are worth finding."""
    rows, columns = problem.rows.shape[:2]
    if columns <= min(_MOST_COLUMNS_IN_FULL, rows // _ROWS_PER_COLUMN_IN_FULL):
        return columns
    return min(rows // _ROWS_PER_DIRECTION, _MOST_DIRECTIONS, columns)


def is_sketched(problem: Problem) -> bool:
    return rank_of(problem) < problem.rows.shape.columns


def _multiplications_a_row(problem: Problem) -> float:
    rank, columns = rank_of(problem), problem.rows.shape.columns
    return columns * (columns / 2 if rank == columns else 2 * rank)


def _rows_needed(problem: Problem) -> int:
    """Chance spreads a sample's variances over (1 +- sqrt(columns / rows))^2. At eight rows a column that is a factor
    of four, which can treble the passes. With many classes a pass is so dear that far more rows cost little.

    A sample is a copy, and so is kept small. All the rows need none.
    """
    rows, columns = problem.rows.shape[:2]
    in_a_pass = 2 * rows * columns * problem.loss.outputs
    affordable = _SHARE_OF_A_PASS * in_a_pass / _multiplications_a_row(problem)
    if 2 * affordable >= rows:
        return rows
    ample = min(affordable, _LARGEST_COPY * rows)
    wanted = int(min(max(_ROWS_PER_COLUMN_IN_FULL * columns, _LEAST_SAMPLE, ample), problem.rows.largest_sample))
    return wanted if 2 * wanted < rows else rows


def is_for_device(problem: Problem) -> bool:
    return problem.rows.is_on_device and problem.null_theta.size >= _WORTH_A_DEVICE


def whitening_seconds(problem: Problem) -> float:
    multiplications = _rows_needed(problem) * _multiplications_a_row(problem)
    return costs.rough_product_seconds(multiplications) + costs.eigen_seconds(rank_of(problem))


class SharedCovariance:
    """The columns' covariance by curvature, as diag(own) + scale * axes diag(spectrum) axes' * scale.

    The axes are orthonormal, and `scale` is the root of the Hessian's diagonal part, so that the two invert together.
    """

    def __init__(self, problem: Problem, theta: Floats) -> None:
        size = _rows_needed(problem)
        rows = problem.rows if size == problem.rows.shape.rows else problem.rows.passing_sample(size).rows
        self._l2 = problem.penalty.quadratic.diagonal[:-1]
        seconds = whitening_seconds(problem)
        if is_sketched(problem):
            self._sketch(problem, rows, theta, seconds)
        else:
            self._decompose_in_full(problem, rows.reduce(sums.pooled_gram, problem.loss, theta, seconds=seconds))

    def _decompose_in_full(self, problem: Problem, gram: Floats) -> None:
        weight = max(float(gram[-1, -1]), 1e-300)
        gram = np.nan_to_num(gram / weight, posinf=0, neginf=0)
        self.means = means = gram[-1, :-1] * problem.fit_intercept
        covariance = gram[:-1, :-1] - np.outer(means, means)
        self._set_diagonal(_LEAST_OWN_VARIANCE * gram.diagonal()[:-1], weight / problem.loss.outputs)
        covariance *= np.outer(self.inverse_scale, self.inverse_scale)
        self.spectrum, self.axes = linalg.eigh(covariance, driver="evd", check_finite=False)

    def _sketch(self, problem: Problem, rows: Rows, theta: Floats, seconds: float) -> None:
        """Nystrom's approximation, from products with a few vectors. Mixes of rows already lean the right way."""
        few = rows.sample(2 * rank_of(problem)).rows
        mixes = np.nan_to_num(few.reduce(sums.random_mixes, rank_of(problem), seconds=seconds / 20), posinf=0, neginf=0)
        vectors = np.pad(mixes * reciprocal((mixes**2).mean(axis=0)), ((0, 0), (0, 1)))
        totals = rows.reduce(sums.pooled_gram_times, problem.loss, theta, vectors, seconds=seconds)
        weight = max(float(totals[0, -1]), 1e-300)
        totals = np.nan_to_num(totals / weight, posinf=0, neginf=0)
        self.means = means = totals[0, :-1] * problem.fit_intercept
        products = totals[2:, :-1] - totals[2:, -1:] * means

        core = products @ vectors[:, :-1].T
        scales = equilibrate(core, core.diagonal() * (1 + _LEAST_OWN_VARIANCE))
        lower = Cholesky(core).lower
        factor = linalg.solve_triangular(lower, products * scales[:, None], lower=True, check_finite=False)
        squares = totals[1, :-1]
        own = np.maximum(squares - means**2 - (factor**2).sum(axis=0), _LEAST_OWN_VARIANCE * squares)
        self._set_diagonal(own, weight / problem.loss.outputs)
        self._decompose_factor(factor)

    def _decompose_factor(self, factor: Floats) -> None:
        factor *= self.inverse_scale
        self.spectrum, mixing = linalg.eigh(factor @ factor.T, driver="evd", check_finite=False)
        self.axes = (mixing.T @ factor).T * np.sqrt(reciprocal(self.spectrum))

    def _set_diagonal(self, own: Floats, curvature: float) -> None:
        self._own = own
        self._inverse_diagonal = reciprocal(curvature * own + self._l2)
        self.inverse_scale = np.sqrt(self._inverse_diagonal)
        # The diagonal part at another curvature is taken as a multiple of this one: these give that multiple.
        self.own_share = float((own * self._inverse_diagonal).mean())
        self.ridge_share = float((self._l2 * self._inverse_diagonal).mean())

    def diagonal_multiples(self, curvatures: Floats) -> Floats:
        return curvatures * self.own_share + self.ridge_share

    def leverages(self, curvatures: Floats) -> Floats:
        """A usual row's squared length, once it is whitened for each of these total `curvatures`: (outputs, 1)."""
        diagonal = self.diagonal_multiples(curvatures)
        along_axes = self.spectrum * reciprocal(curvatures * self.spectrum + diagonal)
        elsewhere = len(self.axes) * self.own_share * reciprocal(diagonal)
        return np.asarray(along_axes.sum(axis=1, keepdims=True) + elsewhere)

    def exactly_under(self, problem: Problem, curvature: float) -> "SharedCovariance":
        """A sketch, decomposed again so that its diagonal part is the true one at this penalty and curvature."""
        other = copy(self)
        other._l2 = problem.penalty.quadratic.diagonal[:-1]
        other._set_diagonal(self._own, curvature)
        other._decompose_factor((self.axes * np.sqrt(np.maximum(self.spectrum, 0))).T * reciprocal(self.inverse_scale))
        return other

    def under(self, problem: Problem, curvature: float) -> "SharedCovariance | None":
        """The same under another penalty and mean curvature, unless they change the diagonal part very unevenly."""
        l2 = problem.penalty.quadratic.diagonal[:-1]
        multiples = (curvature * self._own + l2) * self._inverse_diagonal
        if not 0 < multiples.max() <= _MOST_UNEVEN * multiples.min():
            return None
        other = copy(self)
        other.ridge_share = float((l2 * self._inverse_diagonal).mean())
        return other


class Whitening(CentredPreconditioner):
    @staticmethod
    def can_solve(problem: Problem) -> bool:
        shape, penalty = problem.rows.shape, problem.penalty
        is_dense = shape.dense_width == shape.columns and shape.rows >= 4 * _ROWS_PER_DIRECTION
        return is_dense and penalty.is_smooth and penalty.quadratic.is_diagonal

    def __init__(self, problem: Problem, theta: Floats, earlier: SharedCovariance | None) -> None:
        """It keeps the `earlier` covariance while that suits every column."""
        covariance = earlier or SharedCovariance(problem, theta)
        lines = self._intercept_lines(problem, theta, covariance)
        if earlier:
            covariance = earlier.under(problem, float(lines[:, -1].mean())) or SharedCovariance(problem, theta)
        self.covariance = covariance
        super().__init__(problem, lines * problem.fit_intercept)
        self._curvatures = lines[:, -1:].copy()  # each output's total
        self._whiten(problem, covariance, self._curvatures)

    def _whiten(self, problem: Problem, covariance: SharedCovariance, curvatures: Floats) -> None:
        diagonal = covariance.diagonal_multiples(curvatures)
        along_axes = curvatures * covariance.spectrum * reciprocal(diagonal)
        matters = along_axes.max(axis=0) > _NEGLIGIBLE_CURVATURE
        self._upload = upload = problem.rows.upload if is_for_device(problem) else np.asarray
        self._axes = upload(np.ascontiguousarray(covariance.axes[:, matters]))
        self._shrinkage = upload(along_axes[:, matters] / (1 + along_axes[:, matters]))
        self._inverse_scale = upload(covariance.inverse_scale)
        self._inverse_diagonal = upload(reciprocal(diagonal))
        self._own_centring = Centring(*map(upload, self.centring))
        # On many threads, a solve's products would otherwise take as long as a pass. A device's rows have one thread.
        seconds = costs.product_seconds(2 * len(curvatures) * len(covariance.axes) * int(matters.sum()))
        most_threads = min(threads_worth_waking(seconds), math.ceil(len(curvatures) / _FEWEST_OUTPUTS_A_THREAD))
        self._shares = even_slices(len(curvatures), min(problem.rows.threads, most_threads))

    @staticmethod
    def _intercept_lines(problem: Problem, theta: Floats, covariance: SharedCovariance) -> Floats:
        """With an intercept or without, since they also give each output's total curvature."""
        if problem.rows.has_offset or theta[:, :-1].any():
            return problem.with_intercept.intercept_lines(theta)
        # Every row has the same scores, so no pass is needed.
        curvatures = problem.loss.null_curvatures(theta[:, -1:]) * problem.rows.class_weights.sum()
        return np.asarray(curvatures * np.append(covariance.means, 1))

    def inverse_on(self, face: Face) -> LinearMap:
        return lambda slope: on_host(self.solve(self._upload(slope)))

    def solve(self, slope: Any) -> Any:
        """For a slope that is where its own arrays are."""
        return self._without_shifts(self._own_centring.solve(self._inverse, slope))

    def _inverse(self, slope: Any) -> Any:
        scaled = slope * self._inverse_scale

        def excess(outputs: slice) -> list[Any]:
            return [(scaled[outputs, :] @ self._axes * self._shrinkage[outputs, :]) @ self._axes.T]

        scaled -= array_namespace(scaled).concat(fold(excess, self._shares, operator.add, len(self._shares)))
        scaled *= self._inverse_scale
        scaled *= self._inverse_diagonal
        return scaled
