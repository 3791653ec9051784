"""Solving each task of a training set: one model in all, or one for each class against the rest."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from logitkit.arrays import Floats
from logitkit.data.rows import Rows
from logitkit.data.threads import in_turns
from logitkit.inputs.training_set import TrainingSet
from logitkit.objective.losses import loss_for
from logitkit.objective.penalties import Penalty
from logitkit.objective.problem import Problem
from logitkit.solvers.concurrency import Concurrency
from logitkit.solvers.path import PathSolver
from logitkit.solvers.solve import Solution, solve
from logitkit.solvers.termination import Settings


def solve_tasks(
    data: TrainingSet,
    penalties: Sequence[Penalty],
    fit_intercept: bool,
    settings: Settings,
    start: Floats | None = None,
) -> list[Solution]:
    """There is a penalty for each task, or one for all."""

    def solve_task(task: int, rows: Rows) -> Iterator[Solution]:
        problem = Problem(rows, loss_for(rows), penalties[task if len(penalties) > 1 else 0], fit_intercept)
        yield solve(problem, settings, None if start is None else start[data.outputs_of(task)])

    return [solution for [solution] in _for_each_task(data, solve_task, penalties[0], settings, fits=1)]


def solve_paths(
    data: TrainingSet, unit: Penalty, alphas: Sequence[float], fit_intercept: bool, settings: Settings
) -> Iterable[Iterable[Solution]]:
    """By task and then by strength."""

    def solve_path(task: int, rows: Rows) -> Iterator[Solution]:
        return PathSolver(rows, unit, fit_intercept, settings).solve(alphas)

    return _for_each_task(data, solve_path, unit, settings, fits=len(alphas))


def _for_each_task(
    data: TrainingSet,
    solve_task: Callable[[int, Rows], Iterator[Solution]],
    penalty: Penalty,
    settings: Settings,
    fits: int,
) -> Iterable[Iterable[Solution]]:
    """Where the tasks run one at a time, each solution is made when it is asked for."""
    at_once = threads = 1
    if data.n_tasks > 1 and not settings.progress:  # reports from several at once could not be told apart
        rows = data.rows_of(task=0)
        like = Problem(rows, loss_for(rows), penalty, fit_intercept=True)
        at_once, threads = Concurrency.of(like, fits).for_jobs(data.n_tasks)
    if at_once == 1:
        return (solve_task(task, rows) for task, rows in enumerate(data.tasks()))

    def job(task: int) -> Iterator[Solution]:
        yield from solve_task(task, data.rows_of(task).on_threads(threads))

    return in_turns([job(task) for task in range(data.n_tasks)], at_once)
