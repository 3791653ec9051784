"""When a fit ends with no proof that its optimum is finite: ask whether the classes are separated."""

from dataclasses import replace

import numpy as np

from logitkit.arrays import Floats
from logitkit.data.threads import interruptibly
from logitkit.objective.problem import Problem
from logitkit.solvers.newton import Minimum
from logitkit.solvers.separation import Separation, find_separation
from logitkit.solvers.termination import Status

_SATURATED_SCORE = 15.0
_LONGEST_SEARCH = 10.0  # seconds: the linear programme grows steeply with the number of columns


def may_be_separated(problem: Problem, result: Minimum) -> bool:
    """A proven gap rules separation out, unless rounding has hidden the curvature of rows with saturated scores."""
    if result.status is Status.RUNAWAY:
        return True
    is_proof = result.status is Status.CONVERGED and not result.is_singular
    return not is_proof and problem.largest_score(result.theta) > _SATURATED_SCORE


def search_for_separation(problem: Problem, theta: Floats) -> tuple[bool, Separation | None]:
    """Whether the search came to an answer, and the separation if there is one. It needs the rows in memory."""
    if problem.rows.whole is None:
        return False, None
    matrix, targets = problem.rows.whole
    directions = problem.penalty.free_directions(theta)
    used = np.unique(directions.indices)
    if not len(used):
        return True, None
    rows, labels = problem.loss.observations(targets)
    scores = matrix.scores(theta).T[rows]
    if len(used) < matrix.shape.columns:
        matrix = matrix.take_columns(used)
    if not np.array_equal(rows, np.arange(matrix.shape.rows)):
        matrix = matrix.take_rows(rows)

    def search() -> Separation | None:
        X = matrix.to_host()
        is_by_column = directions.nnz == directions.shape[1] and np.array_equal(directions.indices, used)
        return find_separation(
            X if is_by_column else X @ directions[used],
            labels,
            problem.loss.n_classes,
            fit_intercept=problem.fit_intercept,
            scores=scores,
            seconds=_LONGEST_SEARCH,
        )

    try:
        found = interruptibly(search)
    except (TimeoutError, ArithmeticError):
        return False, None
    if found is None:
        return True, None
    columns = np.unique(directions[:, list(found.columns)].indices)
    return True, replace(found, columns=tuple(columns.tolist()))
