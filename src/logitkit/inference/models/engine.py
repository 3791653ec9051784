"""What inference takes from the shared engine: the fit, its passes, and threaded Gram matrices."""

import operator

import numpy as np

from logitkit.arrays import Array, Floats, Ints
from logitkit.data.dense import Dense
from logitkit.data.rows import Block, MemoryRows
from logitkit.data.targets import NO_OFFSET, NO_WEIGHTS, Targets
from logitkit.data.threads import fold, serial_blas, thread_count
from logitkit.inference.formula.sample import Sample
from logitkit.objective.losses import loss_for
from logitkit.objective.penalties import elastic_net
from logitkit.objective.problem import Problem
from logitkit.solvers.separation import Separation
from logitkit.solvers.solve import solve
from logitkit.solvers.termination import Settings

_SETTINGS = Settings(tol=1e-14, max_iter=200)
_BLOCK_CELLS = 1 << 17


def blocks(X: Floats) -> list[slice]:
    """Runs of rows that fit in the cache."""
    size = max(_BLOCK_CELLS // max(X.shape[1], 1), 4 * X.shape[1])
    return [slice(first, first + size) for first in range(0, len(X), size)]


def gram(X: Floats, weights: Floats | None = None) -> Floats:
    """X' diag(weights) X, for weights that are not negative."""

    def of_block(rows: slice) -> Floats:
        scaled = X[rows] if weights is None else X[rows] * np.sqrt(weights[rows])[:, None]
        return scaled.T @ scaled

    with serial_blas:
        return fold(of_block, blocks(X), operator.add, thread_count(None))


def single_draws(sample: Sample) -> tuple[slice | Ints, Targets]:
    """The rows with one label each. A row with both successes and failures appears once for each."""
    rows: slice | Ints
    labels: Array
    if sample.trials is None:
        rows, labels = slice(None), sample.events @ np.arange(1, len(sample.classes))
        weights = NO_WEIGHTS if sample.weights is None else sample.weights
    else:
        counts = np.column_stack([sample.trials - sample.events[:, 0], sample.events])
        rows, labels = np.nonzero(counts)
        weights = counts[rows, labels] * (1 if sample.weights is None else sample.weights[rows])
    offset = NO_OFFSET if sample.offset is None else sample.offset[rows].reshape(-1, 1)
    return rows, Targets(labels.astype(np.int32), weights, offset)


def problem_of(Z: Floats, sample: Sample, has_intercept: bool = False) -> Problem:
    """`has_intercept` says that Z starts with ones, which the engine then treats as its intercept."""
    rows, targets = single_draws(sample)
    X = np.asfortranarray(Z[rows, int(has_intercept) :])
    block = Block(Dense(X, np.zeros(X.shape[1])), targets)
    penalty = elastic_net(0.0, 0.0, np.ones(X.shape[1]))
    rows = MemoryRows(block, len(sample.classes), thread_count(None))
    return Problem(rows, loss_for(rows), penalty, has_intercept)


def evaluate(problem: Problem, theta: Floats) -> tuple[float, Floats]:
    """The log-likelihood and its gradient in one pass, for a problem with no intercept of its own."""
    lines, first = np.zeros_like(problem.null_theta), int(problem.loss.ignores_common_shift)
    lines[first:, :-1] = theta.reshape(len(lines) - first, -1)
    with np.errstate(all="ignore"):
        point = problem.at(lines)
    return -point.loss, -point.gradient[first:, :-1].ravel()


def fit(Z: Floats, sample: Sample, has_intercept: bool) -> tuple[Floats, Separation | None]:
    """Coordinates against the reference class, and any separation."""
    solution = solve(problem_of(Z, sample, has_intercept), _SETTINGS)
    # The engine's intercept is last, and its multinomial has a line for every class.
    theta = np.roll(solution.theta, 1, axis=1) if has_intercept else solution.theta[:, :-1]
    return (theta[1:] - theta[0] if len(theta) > 1 else theta).ravel(), solution.separation
