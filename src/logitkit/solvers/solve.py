"""From a problem to its solution: a good start, the Newton loop, and the verdict on separation."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from logitkit.arrays import Floats
from logitkit.data.rows import MemoryRows, Rows, Sample
from logitkit.data.threads import interruptibly, serial_blas
from logitkit.objective.losses import loss_for
from logitkit.objective.problem import Problem, finite
from logitkit.solvers.candidates import sample_size
from logitkit.solvers.newton import Progress, Result, Settings, Status, minimise
from logitkit.solvers.row_space import RowSpace, suits_row_space
from logitkit.solvers.selection import Ladder
from logitkit.solvers.steps.preconditioners import centre_levels, level_shares

if TYPE_CHECKING:
    from logitkit.solvers.separation import Separation

_POLISH_CELLS = 120_000
_SATURATED_SCORE = 15.0
_LONGEST_SEARCH = 10.0  # seconds: the linear programme grows steeply with the number of columns


@dataclass(frozen=True)
class Solution:
    theta: Floats  # for the centred columns, as a warm start wants it
    value: float
    status: Status
    gap: float
    iterations: int
    solver: str
    separation: "Separation | None" = None

    @property
    def converged(self) -> bool:
        return self.status is Status.CONVERGED


def settings_for(rows: Rows, tol: float, max_iter: int, progress: Progress | None = None) -> Settings:
    """A small problem at the default tolerance, or a tighter one, is polished to rounding."""
    is_small = rows.shape.rows * rows.shape.columns <= _POLISH_CELLS
    return Settings(tol, max_iter, polish=is_small and tol <= 1e-8, progress=progress)


def solve(problem: Problem, settings: Settings, start: Floats | None = None) -> Solution:
    # Overflow and NaN are caught where they matter, as a sum that is not finite or a trial that is no better.
    with serial_blas, np.errstate(all="ignore"):
        has_free_columns = bool(problem.penalty.free.any())
        result, sample = _descend(problem, settings, start, has_free_columns)
        separation = None
        if has_free_columns and _may_be_separated(problem, result):
            try:
                separation, is_decided = _find_separation(problem, result.theta), problem.rows.whole is not None
            except TimeoutError:
                is_decided = False
            if is_decided and separation is None and result.status is Status.RUNAWAY:
                rest = replace(settings, max_iter=settings.max_iter - result.iterations)
                more = minimise(problem, problem.at(result.theta), Ladder(problem, sample), rest, False)
                result = more._replace(iterations=result.iterations + more.iterations)
    status = Status.RUNAWAY if separation else result.status
    gap = np.inf if status is Status.RUNAWAY else result.gap
    return Solution(result.theta, result.value, status, gap, result.iterations, result.solver, separation)


def _descend(
    problem: Problem, settings: Settings, start: Floats | None, may_run_away: bool
) -> tuple[Result, Sample | None]:
    size = sample_size(problem)
    sample = problem.rows.sample(size) if size else None
    if sample and not sample.rows.class_weights.all():
        sample = None
    if start is None and sample:
        start = _optimum_of_sample(problem, sample, may_run_away)
    if start is None and isinstance(problem.rows, MemoryRows) and suits_row_space(problem):
        space = RowSpace(problem, problem.rows)
        start = space.widen(_descend(space.problem, Settings(settings.tol * 1e-4, 100), None, False)[0].theta)
    point = None if start is None else problem.at(_feasible(problem, start))
    if point is None or not point.value <= problem.null_value:
        point = problem.at(problem.null_theta)
    finite(point.gradient)
    return minimise(problem, point, Ladder(problem, sample), settings, may_run_away), sample


def _optimum_of_sample(problem: Problem, sample: Sample, may_run_away: bool) -> Floats | None:
    """Solved only as closely as it can stand for the whole: chance alone puts it about parameters / rows away."""
    small = Problem(sample.rows, loss_for(sample.rows), problem.penalty, problem.fit_intercept)
    tol = small.null_theta.size / sample.rows.shape.rows / 5
    result, _ = _descend(small, Settings(tol, 30, needs_proof=False), None, may_run_away)
    return result.theta if result.status is Status.CONVERGED else None


def _feasible(problem: Problem, start: Floats) -> Floats:
    """A start with no shift common to all classes, or to all levels of a category, since no step takes one out."""
    start = np.array(start, np.float64, order="C")
    if problem.loss.softmax:
        start -= start.mean(axis=0) * (problem.penalty.l1 == 0)
    if not problem.fit_intercept:
        start[:, -1] = 0
    centre_levels(start, level_shares(problem))
    return start


def _may_be_separated(problem: Problem, result: Result) -> bool:
    """A proven gap rules separation out, unless rounding has hidden the curvature of rows with saturated scores."""
    if result.status is Status.RUNAWAY:
        return True
    is_proof = result.status is Status.CONVERGED and not result.is_singular
    return not is_proof and problem.largest_score(result.theta) > _SATURATED_SCORE


def _find_separation(problem: Problem, theta: Floats) -> "Separation | None":
    from logitkit.solvers.separation import find_separation

    if problem.rows.whole is None:
        return None
    matrix, targets = problem.rows.whole
    scores, labels = matrix.scores(theta).T, targets.labels
    if targets.weights.size and not targets.weights.all():
        counted = np.flatnonzero(targets.weights)
        matrix, scores, labels = matrix.take_rows(counted), scores[counted], labels[counted]
    free = np.flatnonzero(problem.penalty.free)
    if len(free) < matrix.shape.columns:
        matrix = matrix.take_columns(free)
    n_classes = len(problem.rows.class_weights)
    found = interruptibly(
        lambda: find_separation(
            matrix.to_host(),
            labels,
            n_classes,
            fit_intercept=problem.fit_intercept,
            scores=scores,
            seconds=_LONGEST_SEARCH,
        )
    )
    return found and replace(found, columns=tuple(int(free[column]) for column in found.columns))
