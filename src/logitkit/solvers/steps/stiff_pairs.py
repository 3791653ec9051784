"""A preconditioner for a softmax whose classes can almost be separated, under a weak penalty.

The Hessian is a sum over rows and pairs of classes, of p_a p_b (e_a - e_b)(e_a - e_b)' times x x'. Near separation a
few thousand of those terms hold nearly all of it. Class blocks then take it as dear to move two classes together, which
those terms cannot see, and only the penalty resists. Here the largest terms, U U', are kept whole, and only the rest go
into blocks, L L'. With Z = inverse(L) U, Woodbury's identity inverts I + Z Z' through I + Z'Z, of a row for each term.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from logitkit.arrays import Floats, Ints
from logitkit.data import costs
from logitkit.data.matrix import Matrix
from logitkit.objective import sums
from logitkit.objective.losses import Multinomial
from logitkit.objective.penalties.base import Face
from logitkit.objective.penalties.quadratic import LinearMap
from logitkit.objective.problem import Centring, Point, Problem, finite
from logitkit.solvers.steps.cholesky import LARGEST_HESSIAN, Cholesky, equilibrate
from logitkit.solvers.steps.preconditioners import ClassBlocks, factor_block
from logitkit.solvers.steps.quasi_newton import Preconditioner

_MOST_SQUARE_CELLS = 2 * LARGEST_HESSIAN**2  # its blocks are whole squares of float64
_LEFT_IN_BLOCKS = 1e-9  # of the terms' diagonal. It bounds Z'Z, so that the subtraction in a solve keeps some digits.


def _term_count(problem: Problem) -> int:
    return min(LARGEST_HESSIAN, problem.null_theta.size, problem.rows.shape.rows * (problem.loss.outputs - 1))


def stiff_pairs_seconds(problem: Problem) -> float:
    """Beyond the price of class blocks."""
    terms, size = _term_count(problem), problem.rows.shape.columns + 1
    products = terms * size * (size + 4 * terms / problem.loss.outputs)
    return costs.product_seconds(products) + costs.factor_seconds(terms)


class Terms(NamedTuple):
    """Each pairs a row's likeliest class with a rival."""

    rows: Ints
    leaders: Ints
    rivals: Ints
    curvatures: Floats

    @classmethod
    def largest(
        cls, probabilities: Floats, leading_weights: Floats, count: int, lengths: Floats | float = 1.0
    ) -> "Terms":
        """By their curvatures times the rows' squared `lengths`."""
        leaders = probabilities.argmax(axis=0)
        sizes = probabilities * (leading_weights * lengths)
        np.put_along_axis(sizes, leaders[None], -1.0, axis=0)
        rivals, rows = np.unravel_index(np.argpartition(sizes, -count, axis=None)[-count:], sizes.shape)
        return cls(rows, leaders[rows], rivals, probabilities[rivals, rows] * leading_weights[rows])

    def subtract_from(self, curvatures: Floats, share: float = 1.0) -> None:
        """Take this share of each term out of the `curvatures` of both its classes, which are (classes, rows)."""
        for classes in (self.leaders, self.rivals):
            np.subtract.at(curvatures, (classes, self.rows), share * self.curvatures)

    def factors(self, output: int, matrix: Matrix) -> tuple[Ints, Floats]:
        """The terms that involve this class, and its part of their columns of U, as rows."""
        places = np.flatnonzero((self.leaders == output) | (self.rivals == output))
        factors = np.ones((len(places), matrix.shape.columns + 1))
        if len(places):
            factors[:, :-1] = matrix.take_rows(self.rows[places]).to_array()
        signs = np.where(self.leaders[places] == output, 1, -1)
        return places, factors * (signs * np.sqrt(self.curvatures[places]))[:, None]


class _ClassPart(NamedTuple):
    scales: Floats
    lower: Floats  # L, for the scaled coefficients
    places: Ints  # among the terms
    whitened: Floats  # those columns of Z


class StiffPairs(Preconditioner):
    @staticmethod
    def can_solve(problem: Problem) -> bool:
        block_cells = problem.loss.outputs * problem.rows.shape.columns**2
        return ClassBlocks.can_solve(problem) and problem.rows.whole is not None and block_cells <= _MOST_SQUARE_CELLS

    def __init__(self, problem: Problem, point: Point, share: float) -> None:
        """The blocks come from about `share` of the rows."""
        assert problem.rows.whole is not None
        matrix, targets = problem.rows.whole
        scores = matrix.scores(point.theta, targets.offset)
        probabilities = Multinomial.probabilities(scores)
        terms = Terms.largest(probabilities, targets.weighted(probabilities.max(axis=0)), _term_count(problem))
        rest = problem.loss.curvatures(scores, targets)
        intercept_lines = finite(np.column_stack([matrix.transposed(rest), rest.sum(axis=1)]))
        self.centring = Centring.of(intercept_lines * problem.fit_intercept)
        terms.subtract_from(rest)

        core = np.eye(len(terms.rows))
        self._parts = []
        for output, gram in enumerate(sums.sampled_grams(matrix, np.maximum(rest, 0), share)):
            places, factors = terms.factors(output, matrix)
            if not problem.fit_intercept:
                gram[-1] = gram[:, -1] = factors[:, -1] = 0
            diagonal = finite(gram.diagonal() + _LEFT_IN_BLOCKS * (factors**2).sum(axis=0))
            scales, lower = factor_block(problem, point, output, gram, diagonal)
            whitened = linalg.solve_triangular(lower, (factors * scales).T, lower=True, check_finite=False)
            core[np.ix_(places, places)] += whitened.T @ whitened
            self._parts.append(_ClassPart(scales, lower, places, whitened))
        self._core_scales = equilibrate(core, core.diagonal().copy())
        self._core = Cholesky(core)

    def inverse_on(self, face: Face) -> LinearMap:
        return self._solve

    def _solve(self, slope: Floats) -> Floats:
        out: Floats = slope - slope.mean(axis=0)
        by_term = np.zeros(len(self._core_scales))
        for line, part in zip(out, self._parts, strict=True):
            line[:] = linalg.blas.dtrsv(part.lower, line * part.scales, lower=True)
            by_term[part.places] += line @ part.whitened
        by_term = self._core_scales * self._core.solve(self._core_scales * by_term)
        for line, part in zip(out, self._parts, strict=True):
            line -= part.whitened @ by_term[part.places]
            line[:] = linalg.blas.dtrsv(part.lower, line, lower=True, trans=True) * part.scales
        out -= out.mean(axis=0)
        return out
