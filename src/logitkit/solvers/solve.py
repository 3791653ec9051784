"""From a problem to its solution: a good start, the Newton loop, and whether the classes are separated."""

from typing import NamedTuple

import numpy as np

from logitkit.arrays import Floats
from logitkit.data.rows import Rows, Sample
from logitkit.data.threads import serial_blas
from logitkit.kernels.small.newton import ROUNDING
from logitkit.objective.problem import Point, Problem, finite
from logitkit.solvers.compiled import minimise_in_kernel, plan_kernel
from logitkit.solvers.fewer_columns import without_copies, without_empty_columns, without_light_columns
from logitkit.solvers.hints import Hints
from logitkit.solvers.multipliers import minimise_with_far_rows, suits_multipliers
from logitkit.solvers.newton import Minimum, minimise
from logitkit.solvers.newton_options import sample_of
from logitkit.solvers.null import null_if_optimal
from logitkit.solvers.on_device import minimise_on_device, suits_device
from logitkit.solvers.row_space import RowSpace, if_proven
from logitkit.solvers.runaway import may_be_separated, search_for_separation
from logitkit.solvers.selection import StepSelector
from logitkit.solvers.separation import Separation
from logitkit.solvers.steps.preconditioners import centre_levels, level_shares
from logitkit.solvers.termination import DEFAULT_TOL, ProgressReport, Settings, Status

_POLISH_CELLS = 120_000
_SAMPLE_ITERATIONS = 30


class Solution(NamedTuple):
    theta: Floats  # for the centred columns, as a warm start wants it
    value: float
    status: Status
    gap: float
    iterations: int
    solver: str
    separation: Separation | None = None
    by_decrement: bool = False

    @property
    def converged(self) -> bool:
        return self.status is Status.CONVERGED


def settings_for(rows: Rows, tol: float, max_iter: int, progress: ProgressReport | None = None) -> Settings:
    """A small problem at the default tolerance, or a tighter one, is polished to rounding."""
    is_small = rows.shape.rows * rows.shape.columns <= _POLISH_CELLS
    return Settings(tol, max_iter, polish=ROUNDING if is_small and tol <= DEFAULT_TOL else 0.0, progress=progress)


# Overflow and NaN are caught where they matter, as a sum that is not finite or a trial that is no better.
@np.errstate(all="ignore")
def solve(problem: Problem, settings: Settings, start: Floats | None = None, hints: Hints | None = None) -> Solution:
    may_run_away = problem.penalty.may_run_away
    result = descend(problem, settings, start, may_run_away, hints)
    separation = None
    if may_run_away:
        with serial_blas:
            result, separation = _with_separation(problem, settings, result)
    status = Status.RUNAWAY if separation else result.status
    gap = np.inf if status is Status.RUNAWAY else result.gap
    return Solution(
        result.theta, result.value, status, gap, result.iterations, result.solver, separation, result.by_decrement
    )


def _with_separation(problem: Problem, settings: Settings, result: Minimum) -> tuple[Minimum, Separation | None]:
    if not may_be_separated(problem, result):
        return result, None
    is_decided, separation = search_for_separation(problem, result.theta)
    if is_decided and separation is None and result.status is Status.RUNAWAY:
        return _resume(problem, settings, result), None
    return result, separation


def descend(
    problem: Problem, settings: Settings, start: Floats | None, may_run_away: bool, hints: Hints | None = None
) -> Minimum:
    """The quickest way to the minimum, with no search for separation."""
    fewer = without_empty_columns(problem)
    if start is None and not fewer and (null := null_if_optimal(problem, settings)):
        return null
    if not fewer and (start is None or problem.loss.outputs > 1):  # a binary path has its own screening
        fewer = without_light_columns(problem)
    if fewer := fewer or without_copies(problem):
        # The hints are about the whole problem's columns, so they stay behind.
        minimum = descend(fewer.problem, settings, None if start is None else fewer.narrow(start), may_run_away)
        return minimum._replace(theta=fewer.widen(minimum.theta))
    first = _without_steps(problem, settings, start, hints)
    if first and first.status is Status.CONVERGED:
        return first
    with serial_blas:
        space = RowSpace.of(problem) if first or start is None else None
        if first:
            settings, start = settings.after(first.iterations), first.theta
        later = None
        if space:
            narrow = descend(space.problem, space.settings_for(settings), space.start(), may_run_away=False)
            start = space.widen(narrow.theta)
            later = if_proven(problem, start, settings)
        later = later or _descend_by_steps(problem, settings, start, may_run_away, hints)
    return first.then(later) if first else later


def _without_steps(problem: Problem, settings: Settings, start: Floats | None, hints: Hints | None) -> Minimum | None:
    """As far as a kernel or a device gets by itself, where one suits the problem."""
    if plan := plan_kernel(problem, settings, has_start=start is not None):
        return minimise_in_kernel(problem, plan, settings, None if start is None else _normalised(problem, start))
    if suits_device(problem):
        with serial_blas:
            return minimise_on_device(problem, _first_point(problem, start), settings, hints)
    return None


def _descend_by_steps(
    problem: Problem, settings: Settings, start: Floats | None, may_run_away: bool, hints: Hints | None
) -> Minimum:
    sample = sample_of(problem)
    if start is None and sample:
        start = _optimum_of_sample(problem, sample, may_run_away)
    point = _first_point(problem, start)
    settings = settings._replace(stops_for_far_rows=suits_multipliers(problem))
    first = minimise(problem, point, StepSelector(problem, sample, point, hints), settings, may_run_away)
    has_stopped = first.status in (Status.SLOWED_BY_FAR_ROWS, Status.STALLED, Status.TOO_FAR)
    if has_stopped and settings.stops_for_far_rows and (cells := problem.rows.far_cells):
        rest = settings.after(first.iterations)._replace(stops_for_far_rows=False)
        return first.then(minimise_with_far_rows(problem, cells, first.theta, rest, may_run_away))
    return first


def _resume(problem: Problem, settings: Settings, stopped: Minimum) -> Minimum:
    """The scores seemed to run away, but the classes are not separated: the optimum is only far out."""
    point = problem.at(stopped.theta)
    selector = StepSelector(problem, sample_of(problem), point)
    return stopped.then(minimise(problem, point, selector, settings.after(stopped.iterations), may_run_away=False))


def start_settings(problem: Problem, rows: Rows, closeness: float = 0.2) -> Settings:
    """For a start from other `rows`. Chance puts their optimum about parameters / rows away, and the fit goes only to
    a share of that."""
    tol = closeness * problem.null_theta.size / rows.shape.rows
    return Settings(tol, _SAMPLE_ITERATIONS, needs_proof=False, is_start=True)


def _optimum_of_sample(problem: Problem, sample: Sample, may_run_away: bool) -> Floats | None:
    result = descend(problem.on(sample.rows), start_settings(problem, sample.rows), None, may_run_away)
    return result.theta if result.status is Status.CONVERGED else None


def _first_point(problem: Problem, start: Floats | None) -> Point:
    point = _start_or_null(problem.rough, start)
    if point.is_rough and not np.isfinite(point.gradient).all():  # X may only be too large for float32
        point = _start_or_null(problem, start)
    finite(point.gradient)
    return point


def _start_or_null(problem: Problem, start: Floats | None) -> Point:
    """Whichever is better."""
    point = None if start is None else problem.at(_normalised(problem, start))
    if point is None or not point.value <= problem.null_value:
        null_point = problem.at(problem.null_theta)
        if point is None or not point.value < null_point.value:
            point = null_point
    return point


def _normalised(problem: Problem, start: Floats) -> Floats:
    """With no shift common to all classes, or to all levels of a category, since no step takes one out."""
    start = problem.balanced(np.array(start, np.float64, order="C"))
    if not problem.fit_intercept:
        start[:, -1] = 0
    centre_levels(start, level_shares(problem))
    return problem.penalty.feasible(start)
