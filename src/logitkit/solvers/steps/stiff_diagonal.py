"""A preconditioner for many sparse columns under a weak ridge.

Such columns separate nearly all the rows. The few that stay in doubt, such as copies with different labels, then have a
thousand times the curvature of the rest. As in `stiff_pairs`, the Hessian's largest terms, U U', are kept whole. Here
the rest go into a diagonal D, and Woodbury's identity needs the factor of I + U' inverse(D) U.
"""

import math

import numpy as np
from scipy import sparse

from logitkit.arrays import Floats
from logitkit.data import costs
from logitkit.objective import sums
from logitkit.objective.losses import Binomial, Multinomial
from logitkit.objective.penalties.base import Face
from logitkit.objective.penalties.quadratic import LinearMap
from logitkit.objective.problem import Centring, Point, Problem, finite
from logitkit.solvers.steps.cholesky import LARGEST_HESSIAN, Cholesky, equilibrate
from logitkit.solvers.steps.preconditioners import Diagonal
from logitkit.solvers.steps.stiff_pairs import Terms

_MOST_ROWS_A_COLUMN = 3  # with more, few rows stand out, and their probabilities would dwarf the coefficients
_TERMS_IN_A_SECOND = 6500  # as a root of a pass's price, so that a solve with their factor costs a fixed share of it
_FEWEST_TERMS = 400  # whose factor costs no more than the Python around it
_TOO_LONG = 1e6  # times a long row's squared length: such a row's curvature changes wholly from move to move
_LEANING = 0.15
_LEFT_IN_DIAGONAL = 1e-6  # of the terms' curvature. It bounds the core, so that a solve keeps some digits.
# A row curves in only one direction among its words, where a diagonal counts it once for each.
_SHARE_OF_DIAGONAL = 0.3


class StiffDiagonal(Diagonal):
    @staticmethod
    def can_solve(problem: Problem) -> bool:
        shape, penalty = problem.rows.shape, problem.penalty
        is_wide = shape.dense_width == 0 and shape.rows <= _MOST_ROWS_A_COLUMN * shape.columns
        is_ridge = penalty.is_smooth and penalty.quadratic.is_diagonal and penalty.quadratic.is_definite
        return (
            isinstance(problem.loss, Binomial | Multinomial) and problem.rows.whole is not None and is_wide and is_ridge
        )

    @staticmethod
    def term_count(problem: Problem, pass_seconds: float) -> int:
        affordable = max(math.ceil(_TERMS_IN_A_SECOND * math.sqrt(pass_seconds)), _FEWEST_TERMS)
        return min(affordable, LARGEST_HESSIAN, problem.rows.shape.rows)

    @staticmethod
    def core_seconds(terms: int) -> float:
        return 3 * costs.factor_seconds(terms) + 200 * costs.CALL

    def __init__(self, problem: Problem, point: Point, count: int) -> None:
        assert problem.rows.whole is not None
        matrix, targets = problem.rows.whole
        X = matrix.to_host()
        # Two classes are a softmax whose first class has no coefficients, so its lines are dropped below.
        scores = problem.loss.class_scores(matrix.scores(point.theta, targets.offset))
        probabilities = Multinomial.leaning_probabilities(scores, targets, _LEANING)
        l2 = problem.penalty.quadratic.diagonal[:-1]
        # Rough lengths will do, and `X.power` would first sort every row to sum any repeated entries.
        lengths = sparse.csr_array((X.data**2, X.indices, X.indptr), X.shape) @ (l2.min() / l2)
        lengths[lengths > _TOO_LONG * np.quantile(lengths, 0.9)] = 0
        terms = Terms.largest(probabilities, targets.weighted(probabilities.max(axis=0)), count, lengths)

        rest = targets.weighted(probabilities * (1 - probabilities))
        del scores, probabilities
        terms.subtract_from(rest, share=1 - _LEFT_IN_DIAGONAL)
        rest = np.maximum(rest[-len(point.theta) :], 0)
        moments = finite(sums.moments(problem.rows.whole, rest))
        moments[0] *= problem.fit_intercept
        super().__init__(problem, point, _SHARE_OF_DIAGONAL * moments)
        self.centring = Centring.of(problem.intercept_lines(point.theta))

        self._factors = _factors(X, terms, problem.loss.n_classes)[:, -point.theta.size :]
        core = self._products(self._factors)
        self._core_scales = equilibrate(core, 1 + core.diagonal())
        self._core = Cholesky(core)

    def _products(self, factors: sparse.csr_array) -> Floats:
        """U' inverse(D) U. Centring would fill U in, so the means come in as a correction for each class."""
        means, inverse_weights = self._own_centring
        inverse, centres = np.pad(self._inverse, ((0, 0), (0, 1))), np.pad(means, ((0, 0), (0, 1)))
        classes, size = inverse.shape
        scaled = factors.copy()
        scaled.data *= inverse.take(scaled.indices)
        by_class = sparse.csr_array((centres.ravel(), np.arange(classes).repeat(size), np.arange(centres.size + 1)))
        ones = factors[:, size - 1 :: size]
        of_means = (centres**2 * inverse).sum(axis=1) + inverse_weights[:, 0]
        half = ones @ (ones * (of_means / 2) - scaled @ by_class).T.toarray()
        products: Floats = (scaled @ factors.T).toarray()
        products += half
        products += half.T
        return products

    def inverse_on(self, face: Face) -> LinearMap:
        return self._solve

    def _solve(self, slope: Floats) -> Floats:
        by_term = self._factors @ self._solve_centred(self._inverse, slope).ravel()
        by_term = self._core_scales * self._core.solve(self._core_scales * by_term)
        return self._solve_diagonal(self._inverse, slope - (by_term @ self._factors).reshape(slope.shape))


def _factors(X: sparse.csr_array, terms: Terms, n_classes: int) -> sparse.csr_array:
    """U', with a row for each term and a column for each coefficient of each class."""
    cells = sparse.hstack([X[terms.rows], np.ones((len(terms.rows), 1))], format="coo")
    values = cells.data * np.sqrt(terms.curvatures)[cells.row]
    size = cells.shape[1]
    places = np.concatenate([classes[cells.row] * size + cells.col for classes in (terms.leaders, terms.rivals)])
    entries = np.append(values, -values), (np.tile(cells.row, 2), places)
    return sparse.csr_array(entries, (len(terms.rows), n_classes * size))
