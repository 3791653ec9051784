"""Coordinate descent for a softmax under L1, on its whole Hessian and only the coefficients that are in play."""

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.data.matrix import Columns
from logitkit.kernels.softmax_columns import SoftmaxFactors, sparse_columns
from logitkit.objective.losses import Multinomial
from logitkit.objective.penalties import Lasso
from logitkit.objective.problem import Centring, Point, Problem, finite
from logitkit.solvers.steps.base import Proposal, with_best_shift
from logitkit.solvers.steps.coordinate import CoordinateStep
from logitkit.solvers.working_set import coefficients_in_play

_NEGLIGIBLE = 0.01  # of a column's mean curvature: most rows are in no doubt about most classes


class SoftmaxCoordinateStep(CoordinateStep):
    _local: Lasso

    @staticmethod
    def can_solve(problem: Problem) -> bool:
        is_softmax_lasso = isinstance(problem.loss, Multinomial) and isinstance(problem.penalty, Lasso)
        return is_softmax_lasso and CoordinateStep.can_solve(problem)

    def __init__(self, problem: Problem, point: Point, columns: Ints) -> None:
        super().__init__(problem, point, columns)
        matrix, targets = self._block_of(problem)
        self._penalty = penalty = problem.penalty
        assert isinstance(penalty, Lasso)
        kept = np.append(columns, matrix.shape.columns)
        in_play = coefficients_in_play(point, penalty, kept)
        in_play[:, -1] = problem.fit_intercept
        own_columns, classes = np.nonzero(in_play.T)  # a column's classes together, while its entries are in cache
        self._places = classes * point.theta.shape[1] + kept[own_columns]
        self._local = penalty.take_coefficients(kept[own_columns])

        n_rows = matrix.shape.rows
        probabilities = Multinomial.probabilities(matrix.scores(point.theta, targets.offset))
        weights = targets.weighted(np.ones(n_rows))
        curvatures = weights * probabilities * (1 - probabilities)
        plain = matrix.scaled_columns(columns, np.ones(n_rows))
        places = own_columns.copy(), classes.copy()
        if plain.rows is None:
            self._share_dense(plain, *places, probabilities, weights)
            squares = problem.curvature_moments(point.theta)[1].take(self._places)
            self._moments = np.array([squares, np.sqrt(squares / (curvatures.sum(axis=1)[classes] + 1e-300))])
        else:
            self._copy_sparse(plain, *places, probabilities, weights)
        self._image_size = probabilities.size + n_rows
        self._coupled_size = n_rows
        self.centring = _centring(problem, curvatures)

    def _share_dense(self, plain: Columns, columns: Ints, classes: Ints, p: Floats, weights: Floats) -> None:
        self._stored = plain._replace(values=np.append(plain.values, np.ones(len(weights), plain.values.dtype)))
        self._factors = SoftmaxFactors(columns, classes, np.sqrt(weights * p), np.sqrt(weights) * p)

    def _copy_sparse(self, plain: Columns, columns: Ints, classes: Ints, p: Floats, weights: Floats) -> None:
        values, rows, starts = _with_ones(plain, len(weights))
        entries = int(np.diff(starts)[columns].sum())
        stored = np.empty((2, entries))
        stored_rows = np.empty((2, entries), np.uint32)
        stored_starts = np.zeros(len(classes) + 1, np.intp)
        self._moments = np.empty((2, len(classes)))
        sparse_columns(
            values, rows, starts, columns, classes, p, weights, _NEGLIGIBLE,
            stored, stored_rows, stored_starts, self._moments,
        )  # fmt: skip
        finite(self._moments)
        self._stored = Columns(stored[0], stored_rows[0], stored_starts)
        self._coupling = stored[1], stored_rows[1]

    def propose(self, point: Point, goal: float) -> Proposal:
        direction = np.zeros(point.theta.shape)
        if not len(self._places):
            return Proposal(direction, 0.0)
        curvatures, entry_sizes = self._moments
        terms = self._terms(point, point.slope.take(self._places), np.zeros(len(curvatures)), curvatures, entry_sizes)
        change, gain = self._descend(terms, total_curvature=0.0)
        direction.put(self._places, change)
        return with_best_shift(self._penalty, point, Proposal(direction, max(gain, 0.0)))


def _with_ones(columns: Columns, n_rows: int) -> tuple[Floats, Ints, Ints]:
    """With a last column for the intercepts."""
    values, rows, starts = columns
    assert rows is not None
    rows = np.append(rows, np.arange(n_rows, dtype=np.uint32))
    return np.append(values, np.ones(n_rows)), rows, np.append(starts, starts[-1] + n_rows)


def _centring(problem: Problem, curvatures: Floats) -> Centring:
    """All the classes share one set of means, which is all that the duality gap uses."""
    assert problem.rows.whole is not None
    by_row = curvatures.sum(axis=0, keepdims=True)
    means = problem.rows.whole.matrix.transposed(by_row) / max(float(by_row.sum()), 1e-300)
    return Centring(means, Centring.of(curvatures.sum(axis=1, keepdims=True) * problem.fit_intercept).inverse_weights)
