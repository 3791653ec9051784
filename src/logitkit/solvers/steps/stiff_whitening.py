"""A preconditioner for dense columns that nearly separate the classes, as good embeddings do.

Each class's curvature then lies in the few rows where it is in doubt, and no shared covariance can show which
directions those leave out. So a class's block of the Hessian keeps its stiffest rows whole, as U U', and only the rest
are whitened, as W. Woodbury's identity needs the factor of I + U' inverse(W) U, which has a line for each such *term*.
That factor is all that is held: U is read from X at each solve.
"""

import math
import operator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from logitkit.arrays import Array, Floats, Ints
from logitkit.data import costs
from logitkit.data.dense import Dense
from logitkit.data.spans import even_slices
from logitkit.data.threads import fold, threads_worth_waking
from logitkit.kernels.triangular import solve_each
from logitkit.objective import sums
from logitkit.objective.problem import Point, Problem
from logitkit.solvers.steps.cholesky import LARGEST_HESSIAN, Cholesky, equilibrate
from logitkit.solvers.steps.whitening import SharedCovariance, Whitening, is_sketched, rank_of

_TERMS_A_ROW = 2  # on average: a row in doubt is mostly so between two classes
_LEAST_LEVERAGE = 0.5  # a term with less changes no direction's curvature by much
_LEFT_WHITENED = 1e-3  # of the terms' curvature. It bounds the factor, so that float32 keeps some of its digits.
_ROUNDING_MARGIN = 1e-4  # were the factor too small, a solve would subtract more than there is
_LONGEST_ROW = 1e12  # squared, against W's diagonal part: float32 could not whiten a longer one
_CELLS_AT_ONCE = 1 << 19


def _most_terms_a_class(problem: Problem) -> int:
    """With no more than a line for each column, the factors take no more room than X does in float32."""
    return min(problem.rows.shape.columns, LARGEST_HESSIAN)


def _usual_terms_a_class(problem: Problem) -> int:
    return min(math.ceil(_TERMS_A_ROW * problem.rows.shape.rows / problem.loss.outputs), _most_terms_a_class(problem))


def building_seconds(problem: Problem) -> float:
    terms, columns = _usual_terms_a_class(problem), problem.rows.shape.columns
    products = terms * columns * (2 * rank_of(problem) + terms / 2)
    one_class = costs.rough_product_seconds(products) + costs.factor_seconds(terms) / 2 + 4 * costs.CALL
    return problem.loss.outputs * one_class


def solving_seconds(problem: Problem) -> float:
    terms, columns = _usual_terms_a_class(problem), problem.rows.shape.columns
    whitening = costs.product_seconds(4 * columns * rank_of(problem))
    return problem.loss.outputs * (whitening + costs.block_solve_seconds(terms * (columns + terms / 2)) / 3)


def _largest_terms(problem: Problem, point: Point) -> sparse.csr_array:
    """Their curvatures, as (rows, classes)."""
    assert problem.rows.whole is not None
    block, rows = problem.rows.whole, problem.rows.shape.rows

    def among(span: slice) -> list[Any]:  # with some to spare, since the stiff rows may lie together
        window = block.window(span.start, span.stop)
        return sums.largest_curvatures(window, problem.loss, point.theta, 2 * _TERMS_A_ROW, point.is_rough)

    spans = even_slices(rows, min(problem.rows.threads, threads_worth_waking(problem.pass_seconds)))
    terms = sparse.hstack(fold(among, spans, operator.add, len(spans)), format="csr")
    for of_one_class in np.split(terms.data, terms.indptr[1:-1]):
        _keep_largest(of_one_class, _most_terms_a_class(problem))
    _keep_largest(terms.data, _TERMS_A_ROW * rows)
    terms.eliminate_zeros()
    return terms.T.tocsr()


def _keep_largest(values: Floats, count: int) -> None:
    if count < len(values):
        values[np.argpartition(values, -count)[:-count]] = 0


class _Run(NamedTuple):
    """One thread's rows."""

    matrix: Dense
    terms: sparse.csr_array
    places: slice  # of those, among all the terms


class _Factors(NamedTuple):
    """Those of one thread's classes, one after another."""

    places: Ints  # of their terms, among all the terms
    sizes: Ints
    scales: Floats  # that give each a unit diagonal, times the roots of the terms' curvatures
    packed: Array


class StiffWhitening(Whitening):
    @staticmethod
    def can_solve(problem: Problem) -> bool:
        block = problem.rows.whole
        is_dense = block is not None and isinstance(block.matrix, Dense)
        is_softmax_ridge = problem.loss.ignores_common_shift and problem.penalty.is_ridge
        return is_dense and is_softmax_ridge and Whitening.can_solve(problem)

    def __init__(self, problem: Problem, point: Point, earlier: SharedCovariance | None, distance: float) -> None:
        """`distance` is roughly what is left to gain, as a share of the objective."""
        super().__init__(problem, point.theta, earlier)
        assert problem.rows.whole is not None
        assert isinstance(problem.rows.whole.matrix, Dense)
        self._matrix = problem.rows.whole.matrix

        terms = _largest_terms(problem, point)
        covariance, rest = self.covariance, self._curvatures_left(terms, distance)
        if is_sketched(problem):  # so little curvature is left that the ridge may now be most of the diagonal part
            covariance = covariance.exactly_under(problem, float(np.median(rest)))
        terms.data *= terms.data * covariance.leverages(rest)[terms.indices, 0] > _LEAST_LEVERAGE
        terms.eliminate_zeros()
        self._whiten(problem, covariance, self._curvatures_left(terms, distance))

        self._count = terms.nnz
        self._factors = self._factor_all(terms, problem.rows.threads) if terms.nnz else []
        threads = min(problem.rows.threads, threads_worth_waking(solving_seconds(problem) / 4))
        self._runs = [
            _Run(self._matrix.window(span.start, span.stop), terms[span], slice(*terms.indptr[[span.start, span.stop]]))
            for span in even_slices(terms.shape[0], threads)
        ]

    def _curvatures_left(self, terms: sparse.csr_array, distance: float) -> Floats:
        """Far from the optimum a move finds curvature in new rows, so each class gets some of the mean."""
        rest: Floats = np.maximum(self._curvatures - terms.sum(axis=0)[:, None], _LEFT_WHITENED * self._curvatures)
        return rest + min(distance, 1) * float(self._curvatures.mean())

    def _factor_all(self, terms: sparse.csr_array, threads: int) -> list[_Factors]:
        rows = np.repeat(np.arange(terms.shape[0]), np.diff(terms.indptr))
        sizes = np.bincount(terms.indices, minlength=terms.shape[1])
        places = np.split(np.argsort(terms.indices, kind="stable"), np.cumsum(sizes)[:-1])
        largest_first = np.argsort(-sizes)[: np.count_nonzero(sizes)]
        threads = min(threads, len(largest_first))

        def factor_some(thread: int) -> list[_Factors]:
            classes = largest_first[thread::threads]
            own_places = np.concatenate([places[output] for output in classes])
            cells = sizes[classes] * (sizes[classes] + 1) // 2
            factors = _Factors(own_places, sizes[classes], np.empty(len(own_places)), np.empty(cells.sum(), np.float32))
            all_scales = np.split(factors.scales, np.cumsum(factors.sizes)[:-1])
            all_packed = np.split(factors.packed, np.cumsum(cells)[:-1])
            for output, scales, packed in zip(classes, all_scales, all_packed, strict=True):
                scales[:], packed[:] = self._factor(output, rows[places[output]], np.sqrt(terms.data[places[output]]))
            return [factors]

        return fold(factor_some, range(threads), operator.add, threads)

    def _factor(self, output: int, rows: Ints, roots: Floats) -> tuple[Floats, Array]:
        """One class's scales and packed factor, for its `rows` with these `roots` of their curvatures."""
        row_scales = roots * math.sqrt(self._inverse_diagonal[output, 0])
        scaled = self._matrix.scaled_rows(rows, self.centring.means[output], row_scales, self._inverse_scale)
        is_too_long = ~(np.vecdot(scaled, scaled) < _LONGEST_ROW)
        scaled[is_too_long] = roots[is_too_long] = 0
        core = self._whitened_products(output, scaled)
        del scaled
        scales = equilibrate(core, (1 + _ROUNDING_MARGIN) * (1 + core.diagonal().astype(np.float64)))
        lower = Cholesky(core).lower
        del core
        return scales * roots * math.sqrt(1 - _ROUNDING_MARGIN), lapack.strttp(lower, uplo="L")[0]

    def _whitened_products(self, output: int, scaled: Array) -> Array:
        """U' inverse(W) U. Each row gets half of the whitening, in place, so that a product of two has all of it."""
        axes = self._axes.astype(np.float32)
        shrinkage = (1 - np.sqrt(1 - self._shrinkage[output])).astype(np.float32)
        for some in np.array_split(scaled, math.ceil(scaled.size / _CELLS_AT_ONCE)):
            some -= (some @ axes * shrinkage) @ axes.T
        return np.asarray(scaled @ scaled.T)

    def _inverse(self, slope: Floats) -> Floats:
        whitened: Floats = super()._inverse(slope)
        if not self._factors:
            return whitened
        means, by_term, threads = self.centring.means, np.empty(self._count), len(self._runs)
        theta = np.column_stack([whitened, -np.vecdot(means, whitened)])

        def score(run: _Run) -> None:
            by_term[run.places] = run.matrix.chosen_scores(run.terms, theta)

        def solve(factors: _Factors) -> None:
            own = by_term[factors.places]
            solve_each(factors.packed, factors.sizes, factors.scales, own)
            by_term[factors.places] = own

        def transposed(run: _Run) -> Floats:
            return run.matrix.chosen_transposed(run.terms, by_term[run.places])

        fold(score, self._runs, lambda *_: None, threads)
        fold(solve, self._factors, lambda *_: None, threads)
        taken = fold(transposed, self._runs, operator.iadd, threads)
        whitened -= super()._inverse(taken[:, :-1] - taken[:, -1:] * means)
        return whitened
