"""Several fits on the same rows that share every pass over them.

A pass for one fit spends its time waiting for X, from memory or from Dask, and a product with twenty sets of
coefficients takes only a few times as long. Each fit runs the ordinary `solve` on a thread of its own, which stops
whenever it wants a pass. When all have stopped, one pass serves them. A pass's members, and so the bits of every
result, never depend on timing.
"""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, Future
from queue import SimpleQueue

import numpy as np

from logitkit.arrays import Floats
from logitkit.data import costs
from logitkit.data.device_rows import DeviceRows
from logitkit.data.rows import Block
from logitkit.data.targets import NO_OFFSET, Targets
from logitkit.objective.losses import Loss
from logitkit.objective.problem import Point, Problem
from logitkit.solvers.catalogue import sample_size
from logitkit.solvers.solve import Solution, solve
from logitkit.solvers.termination import Settings

MOST_FITS = 24
_MOST_PARAMETERS = 500  # every fit holds a few copies of its Hessian
_SHORTEST_PASS = 1e-3  # seconds: below this a fit's time goes to its steps
_LEAST_SAVING = 2.5  # a fit that cannot start from its neighbour's result takes more passes
_ROWS_AT_ONCE = 8192


def suits_lockstep(problem: Problem, count: int) -> bool:
    """Whether `count` fits would be quicker together. A device's current stream belongs to the caller's thread."""
    rows = problem.rows
    if isinstance(rows, DeviceRows) or problem.null_theta.size > _MOST_PARAMETERS or not sample_size(problem):
        return False
    alone = problem.pass_seconds + rows.latency
    together = costs.pass_seconds(rows.shape, count * problem.loss.outputs) + rows.latency
    return alone > _SHORTEST_PASS and count * alone > _LEAST_SAVING * together


class _SteppedFit(Problem):
    """A problem that is solved on its own thread, one stretch between passes at a time."""

    def __init__(self, problem: Problem, settings: Settings, start: Floats | None) -> None:
        super().__init__(problem.rows, problem.loss, problem.penalty, problem.fit_intercept)
        self.solution: Future[Solution] = Future()
        self.requests: SimpleQueue[Floats | None] = SimpleQueue()  # a theta, or None once the fit has ended
        self.answers: SimpleQueue[Floats | None] = SimpleQueue()  # its sums, or None to give up
        self.thread = threading.Thread(target=self._run, args=(settings, start), daemon=True)

    def _run(self, settings: Settings, start: Floats | None) -> None:
        try:
            self.solution.set_result(solve(self, settings, start))
        except Exception as error:
            self.solution.set_exception(error)
        self.requests.put(None)

    def at(self, theta: Floats) -> Point:
        self.requests.put(theta)
        total = self.answers.get()
        if total is None:
            raise CancelledError
        return self.point(theta, float(total[0, -1]), total[:, :-1])


def solve_in_lockstep(
    problems: Sequence[Problem], settings: Settings, starts: Sequence[Floats | None]
) -> list[Solution]:
    """The problems differ only in their penalties. One thread runs at a time, so they can share the rows' caches."""
    rows, loss = problems[0].rows, problems[0].loss
    fits = [_SteppedFit(problem, settings, start) for problem, start in zip(problems, starts, strict=True)]
    try:
        wanted = {}
        for fit in fits:
            fit.thread.start()
            wanted[fit] = fit.requests.get()
        while waiting := {fit: theta for fit, theta in wanted.items() if theta is not None}:
            seconds = costs.pass_seconds(rows.shape, len(waiting) * loss.outputs)
            totals = rows.reduce(_losses_and_gradients, loss, np.stack(list(waiting.values())), seconds=seconds)
            for fit, total in zip(waiting, totals, strict=True):
                fit.answers.put(total)
                wanted[fit] = fit.requests.get()
    finally:
        for fit in fits:
            fit.answers.put(None)  # after Ctrl-C or an error, each stops at its next pass
    return [fit.solution.result() for fit in fits]


def _losses_and_gradients(block: Block, loss: Loss, thetas: Floats) -> Floats:
    """`Matrix.loss_and_gradient` for a stack of models."""
    models, outputs, size = thetas.shape
    losses = np.zeros(models)

    def evaluate_all(scores: Floats, targets: Targets) -> tuple[Floats, Floats]:
        """As one model on a copy of the rows for each, since twenty short calls would keep other threads waiting."""
        side_by_side = scores.reshape(models, outputs, -1).swapaxes(0, 1).reshape(outputs, -1)
        copies = Targets.joined([targets._replace(offset=NO_OFFSET)] * models)
        row_losses, residuals = loss.evaluate(side_by_side, copies)
        losses[:] += row_losses.reshape(models, -1).sum(axis=1)
        return row_losses[:0], residuals.reshape(outputs, models, -1).swapaxes(0, 1).reshape(scores.shape)

    totals = np.zeros((models, outputs, size + 1))
    for matrix, targets in _weighted_runs(block):
        if targets.offset.size:
            targets = targets._replace(offset=np.tile(targets.offset, models))
        totals += matrix.sums_by_score(thetas.reshape(-1, size), targets, evaluate_all).reshape(totals.shape)
    totals[:, 0, -1] = losses
    return totals


def _weighted_runs(block: Block) -> Iterator[Block]:
    """Short runs of rows, less any weightless rows at their ends: an unshuffled fold leaves many in a row."""
    n_rows, weights = block.matrix.shape.rows, block.targets.weights
    for first in range(0, n_rows, _ROWS_AT_ONCE):
        end = min(first + _ROWS_AT_ONCE, n_rows)
        if not weights.size:
            yield block.window(first, end)
        elif len(counted := first + np.flatnonzero(weights[first:end] > 0)):
            yield block.window(int(counted[0]), int(counted[-1]) + 1)
