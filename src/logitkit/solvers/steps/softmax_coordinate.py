"""Coordinate descent for a softmax under L1, on its whole Hessian and only the coefficients that are in play."""

import numpy as np

from logitkit.arrays import Bools, Floats, Ints
from logitkit.data.matrix import Columns
from logitkit.kernels.softmax_columns import ClassLayout, class_moments, copy_pairs, set_pairs
from logitkit.objective.losses import Multinomial
from logitkit.objective.penalties import Lasso
from logitkit.objective.penalties.quadratic import reciprocal
from logitkit.objective.problem import Centring, Point, Problem, finite
from logitkit.solvers.steps.base import Proposal, with_best_shift
from logitkit.solvers.steps.coordinate import CoordinateStep
from logitkit.solvers.working_set import WorkingSet, coefficients_in_play

_NEGLIGIBLE = 0.01  # of a class's mean curvature: most rows are in no doubt about most classes
_WORTH_COPYING = 0.5  # of the entries that a sweep would read
_MOST_COPIED = 4e6  # entries, or as many as X has
_MOST_LEANING = 0.3  # to the labels
_FAR_FROM_OPTIMAL = 2.0  # times the L1 penalty's slope
_LITTLE_CURVATURE = 0.15  # of all the classes'


class SoftmaxCoordinateStep(CoordinateStep):
    _local: Lasso
    _layout: ClassLayout

    @staticmethod
    def can_solve(problem: Problem) -> bool:
        is_softmax_lasso = isinstance(problem.loss, Multinomial) and isinstance(problem.penalty, Lasso)
        return is_softmax_lasso and CoordinateStep.can_solve(problem)

    def __init__(self, problem: Problem, point: Point, columns: Ints) -> None:
        super().__init__(problem, point, columns)
        matrix, targets = self._block_of(problem)
        self._penalty = penalty = problem.penalty
        assert isinstance(penalty, Lasso)
        in_play = coefficients_in_play(point, penalty, columns)
        self._places = WorkingSet(columns, in_play).places(point.theta)
        self._local = penalty.take_coefficients(self._places % point.theta.shape[1])
        self._counts = np.count_nonzero(in_play, axis=1)

        ones = np.ones(matrix.shape.rows)
        leaning = 0.0 if targets.offset.size else self._leaning(point)  # offsets can keep rows surely wrong to the end
        probabilities = Multinomial.leaning_probabilities(matrix.scores(point.theta, targets.offset), targets, leaning)
        weights = targets.weighted(ones)
        self._unit = float(weights.max())  # of the layout's curvatures, so that float32 holds them for any weights
        self._stored = matrix.scaled_columns(columns, ones)
        self._layout = self._every_pair(
            in_play.nonzero()[1], probabilities, weights / self._unit, problem.fit_intercept
        )
        self._whole_moments = self._moments = self._sum_moments()
        curvatures = self._layout.curvatures.reshape(probabilities.shape)
        totals = self._whole_moments[2, self._layout.starts[1:] - 1, None]
        self.centring = _centring(problem, curvatures.sum(axis=0, keepdims=True).astype(np.float64), totals)
        if self._stored.rows is None:
            # A class that is all but certain has no curvature of its own, but its rivals' moves depend on it.
            shares = self._layout.image_weights[: curvatures.size].reshape(curvatures.shape)
            self._narrow(
                shares > _NEGLIGIBLE * totals / self._unit / len(ones), max(_MOST_COPIED, matrix.shape.entries)
            )
        else:
            self._layout = self._layout._replace(crowded=_crowded(in_play, point.theta[:, columns] != 0, totals))
        self._image_size = len(self._layout.image_weights)

    def _leaning(self, point: Point) -> float:
        """It falls as the square of the steepest slope left, which may be as small as a wrong row's true curvature."""
        violation = float(np.max(np.abs(self._steepest(point)) * reciprocal(self._local.l1)))
        return _MOST_LEANING * min(violation / _FAR_FROM_OPTIMAL, 1.0) ** 2

    def _every_pair(self, columns: Ints, probabilities: Floats, weights: Floats, fit_intercept: bool) -> ClassLayout:
        n_classes, n_rows = probabilities.shape
        layout = ClassLayout(
            starts=np.append(0, np.cumsum(self._counts)),
            columns=columns,
            pair_starts=np.arange(n_classes + 1) * n_rows,
            pair_rows=np.tile(np.arange(n_rows, dtype=np.uint32), n_classes),
            probabilities=probabilities.ravel(),
            curvatures=np.empty(probabilities.size, np.float32),
            image_weights=np.empty(probabilities.size + n_rows),
            residuals=np.empty((2, n_rows), np.float32),
            fit_intercept=fit_intercept,
            crowded=np.empty((0, n_classes), np.intp),
        )
        set_pairs(layout, weights)
        return layout

    def _sum_moments(self) -> Floats:
        moments = np.empty((3, len(self._places)))
        class_moments(*self._stored, self._layout, moments)
        return finite(moments * self._unit)

    def _narrow(self, matters: Bools, most_entries: float) -> None:
        """Where it pays, give each coefficient its own copy of its dense column, in only the pairs that matter."""
        whole, n_rows = self._layout, matters.shape[1]
        pair_counts = np.count_nonzero(matters, axis=1)
        starts = np.append(0, np.cumsum(pair_counts.repeat(self._counts)))
        if starts[-1] > min(_WORTH_COPYING * n_rows * len(self._places), most_entries):
            return
        pairs = np.flatnonzero(matters)
        self._layout = whole._replace(
            columns=np.arange(len(self._places)),
            pair_starts=np.append(0, np.cumsum(pair_counts)),
            pair_rows=whole.pair_rows[pairs],
            probabilities=whole.probabilities[pairs],
            curvatures=whole.curvatures[pairs],
            image_weights=np.append(whole.image_weights[pairs], whole.image_weights[-n_rows:]),
        )
        values = np.empty(starts[-1], self._stored.values.dtype)
        copy_pairs(self._stored.values.reshape(-1, n_rows), whole.columns, self._layout, starts, values)
        self._stored = Columns(values, None, starts)
        self._moments = self._sum_moments()

    def propose(self, point: Point, goal: float) -> Proposal:
        sums, squares, _ = self._moments
        _, whole_squares, weights = self._whole_moments
        entry_sizes = np.sqrt(whole_squares / (weights + 1e-300))
        terms = self._terms(point, point.slope.take(self._places), np.zeros(len(sums)), whole_squares, entry_sizes)
        _, slope, l1, l2, means, diagonal = terms
        l2 += np.maximum(whole_squares - squares, 0)  # the pairs that were left out keep their diagonal
        if self._layout.fit_intercept:
            intercepts = self._layout.starts[1:] - 1
            means[:] = sums / diagonal[intercepts].repeat(self._counts)
            means[intercepts] = 0
            diagonal -= np.minimum(means * sums, (1 - 1e-6) * squares)
        for line in (slope, l1, l2, diagonal):
            line /= self._unit
        change, gain = self._descend(terms, total_curvature=0.0)
        direction = np.zeros(point.theta.shape)
        direction.put(self._places, change)
        return with_best_shift(self._penalty, point, Proposal(direction, max(gain * self._unit, 0.0)))


def _crowded(in_play: Bools, in_use: Bools, totals: Floats) -> Ints:
    """As `ClassLayout` has it, for the columns in which few classes rest, and with little of the curvature."""
    most_are_in_use = 2 * np.count_nonzero(in_use, axis=0) > len(in_use)
    crowded = np.flatnonzero(most_are_in_use & (totals[:, 0] @ ~in_use < _LITTLE_CURVATURE * totals.sum()))
    places = np.where(in_play, np.cumsum(in_play).reshape(in_play.shape) - 1, -1)
    return np.ascontiguousarray(places[:, crowded].T)


def _centring(problem: Problem, by_row: Floats, by_class: Floats) -> Centring:
    """From the curvatures' totals. All the classes share one set of means, which is all that the duality gap uses."""
    assert problem.rows.whole is not None
    means = problem.rows.whole.matrix.transposed(by_row) / max(float(by_row.sum()), 1e-300)
    return Centring(means, Centring.of(by_class * problem.fit_intercept).inverse_weights)
