"""What inference takes from the shared engine: the fit, its passes, its Hessian and its Gram matrices."""

import operator
from dataclasses import replace

import numpy as np

from logitkit.arrays import Array, Floats, Ints
from logitkit.data.dense import Dense
from logitkit.data.rows import Block, MemoryRows
from logitkit.data.targets import NO_OFFSET, NO_WEIGHTS, Targets
from logitkit.data.threads import fold, thread_count
from logitkit.inference.formula.sample import StudySample
from logitkit.objective.losses import loss_for
from logitkit.objective.losses.binomial import Binomial
from logitkit.objective.penalties import elastic_net
from logitkit.objective.problem import Problem
from logitkit.solvers.separation import Separation
from logitkit.solvers.solve import settings_for, solve

_TOLERANCE = 1e-14
_MOST_ITERATIONS = 200
_BLOCK_CELLS = 1 << 17
_GRAM_PRODUCTS = 1 << 24  # for one task: a millisecond's work or two
_LEAST_TASK_ROWS = 1024


def blocks(X: Floats) -> list[slice]:
    """Runs of rows that fit in the cache."""
    size = max(_BLOCK_CELLS // max(X.shape[1], 1), 4 * X.shape[1])
    return [slice(first, first + size) for first in range(0, len(X), size)]


def gram(X: Floats, weights: Floats | None = None) -> Floats:
    """X' diag(weights) X, for weights that are not negative."""
    if not X.size:
        return np.zeros((X.shape[1], X.shape[1]))
    by_row = np.ones(len(X)) if weights is None else np.ascontiguousarray(weights)
    task_rows = max(_GRAM_PRODUCTS // (X.shape[1] + 1) ** 2, _LEAST_TASK_ROWS)
    if len(X) <= task_rows:
        return _matrix(X).gram(by_row)[:-1, :-1]
    windows = list(_matrix(X).windows(task_rows))
    with_ones = fold(lambda window: window[1].gram(by_row[window[0]]), windows, operator.add, thread_count(None))
    return np.asarray(with_ones[:-1, :-1])


def single_draws(sample: StudySample) -> tuple[slice | Ints, Targets]:
    """The rows with one label each. A row with both successes and failures appears once for each."""
    rows: slice | Ints = slice(None)
    labels: Array
    if sample.trials is None:
        labels = sample.labels
        weights = NO_WEIGHTS if sample.weights is None else sample.weights
    else:
        counts = np.column_stack([sample.trials - sample.events[:, 0], sample.events])
        rows, labels = np.nonzero(counts)
        weights = counts[rows, labels] * sample.row_weights[rows]
    offset = NO_OFFSET if sample.offset is None else sample.offset[rows].reshape(-1, 1)
    return rows, Targets(labels.astype(np.int32, copy=False), weights, offset)


def problem_of(Z: Floats, sample: StudySample, has_intercept: bool = False) -> Problem:
    """`has_intercept` says that Z starts with ones, which the engine then treats as its intercept."""
    taken, targets = single_draws(sample)
    X = np.asfortranarray(Z[taken, int(has_intercept) :])
    rows = MemoryRows(Block(_matrix(X), targets), len(sample.classes), thread_count(None))
    return Problem(rows, loss_for(rows), elastic_net(0.0, 0.0, np.ones(X.shape[1])), has_intercept)


def evaluate(problem: Problem, theta: Floats) -> tuple[float, Floats]:
    """The log-likelihood and its gradient in one pass, for a problem with no intercept of its own."""
    lines, is_ours = _in_engine_layout(problem, theta)
    with np.errstate(all="ignore"):
        point = problem.at(lines)
    return -point.loss, -point.gradient[is_ours]


def information(problem: Problem, theta: Floats) -> Floats:
    """Minus the log-likelihood's Hessian, for a problem with no intercept of its own."""
    lines, is_ours = _in_engine_layout(problem, theta)
    hessian = problem.hessian(lines, None, problem.hessian_seconds(problem.rows.shape))
    return np.asarray(hessian[np.ix_(is_ours.ravel(), is_ours.ravel())])


def fit(Z: Floats, sample: StudySample, has_intercept: bool) -> tuple[Floats, Separation | None]:
    """Coordinates against the reference class, and any separation among the columns after the intercept."""
    problem = problem_of(Z, sample, has_intercept)
    solution = solve(problem, settings_for(problem.rows, _TOLERANCE, _MOST_ITERATIONS))
    theta = np.roll(solution.theta, 1, axis=1) if has_intercept else solution.theta[:, :-1]
    return (theta[1:] - theta[0] if len(theta) > 1 else theta).ravel(), solution.separation


class BinomialRows:
    """The engine's loss for a model that makes its own scores."""

    def __init__(self, sample: StudySample) -> None:
        self._rows, self._targets = single_draws(replace(sample, offset=None))
        self._totals = Targets(self._targets.labels, sample.draws)

    def value_and_residuals(self, scores: Floats) -> tuple[float, Floats]:
        """The log-likelihood, and each row's successes less those expected."""
        losses, slopes = Binomial().evaluate(np.array([scores[self._rows]]), self._targets)
        by_row = slopes[0] if isinstance(self._rows, slice) else np.bincount(self._rows, slopes[0])
        return -float(losses.sum()), -np.asarray(by_row, np.float64)

    def curvatures(self, scores: Floats) -> Floats:
        return np.asarray(Binomial().curvatures(scores[None], self._totals)[0])


def _matrix(X: Floats) -> Dense:
    return Dense(X, np.zeros(X.shape[1]))


def _in_engine_layout(problem: Problem, theta: Floats) -> tuple[Floats, Array]:
    """The engine has an intercept last, and its multinomial a line for the reference. Here those are zero."""
    is_ours = np.zeros(problem.null_theta.shape, dtype=bool)
    is_ours[int(len(is_ours) > 1) :, :-1] = True
    lines = np.zeros(is_ours.shape)
    lines[is_ours] = theta
    return lines, is_ours
