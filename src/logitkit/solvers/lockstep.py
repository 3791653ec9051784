"""Several fits on the same rows that share every pass over them.

A pass for one fit spends its time waiting for X, from memory or from Dask, and a product with twenty sets of
coefficients takes only a few times as long. Each fit runs the ordinary `solve` on a thread of its own, which stops
whenever it wants a pass. When all have stopped, one pass serves them. A pass's members, and so the bits of every
result, never depend on timing.
"""

import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import CancelledError, Future
from copy import copy
from queue import SimpleQueue
from typing import NamedTuple

import numpy as np

from logitkit.arrays import Floats
from logitkit.data import costs
from logitkit.data.rows import Block, Rows
from logitkit.data.targets import Targets
from logitkit.objective.losses import Loss
from logitkit.objective.problem import Point, Problem
from logitkit.solvers.hints import Hints
from logitkit.solvers.newton_options import sample_of, sample_size
from logitkit.solvers.solve import Solution, solve, start_settings
from logitkit.solvers.termination import Settings

MOST_FITS = 24
_MOST_PARAMETERS = 500  # every fit holds a few copies of its Hessian
_SHORTEST_PASS = 1e-3  # seconds: below this a fit's time goes to its steps
_LEAST_SAVING = 2.5  # a fit that cannot start from its neighbour's result takes more passes
_PYTHON_IN_A_FIT = 1.5e-3  # seconds
_ROWS_AT_ONCE = 8192
_FITS_A_LEADER = 4
_LEADERS_CLOSENESS = 0.01
_BEGIN: Floats = np.empty(0)


def suits_lockstep(problem: Problem, count: int) -> bool:
    """Whether `count` fits would be quicker together. A device's current stream belongs to the caller's thread."""
    rows = problem.rows
    if rows.is_on_device or problem.null_theta.size > _MOST_PARAMETERS or not sample_size(problem):
        return False
    alone = problem.pass_seconds + rows.latency
    together = costs.pass_seconds(rows.shape, count * problem.loss.outputs) + rows.latency
    return alone > _SHORTEST_PASS and count * alone > _LEAST_SAVING * together


class Member(NamedTuple):
    problem: Problem
    start: Floats | None = None
    hints: Hints | None = None


class _Turns:
    """Lets a few fits run at a time. Each that stops wakes the next, since a thread woken only to wait is dear."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._waiting: deque[tuple[_SteppedFit, Floats]] = deque()

    def answer(self, answers: dict["_SteppedFit", Floats]) -> dict["_SteppedFit", Floats]:
        """Returns the theta at which each wants its next pass, for those that have not ended."""
        self._waiting = deque(answers.items())
        for _ in range(self._count):
            self.pass_on()
        # Waiting for the last one first, this thread is woken only once or twice.
        requests = {fit: fit.requests.get() for fit in reversed(answers)}
        return {fit: theta for fit in answers if (theta := requests[fit]) is not None}

    def pass_on(self) -> None:
        try:
            fit, answer = self._waiting.popleft()
        except IndexError:
            return
        fit.answers.put(answer)


class _SteppedFit(Problem):
    """A problem that is solved on its own thread, one stretch between passes at a time."""

    def __init__(self, member: Member, rows: Rows, null_value: float, settings: Settings, turns: _Turns) -> None:
        super().__init__(rows, member.problem.loss, member.problem.penalty, member.problem.fit_intercept)
        # With an offset this takes a pass. Python 3.11 has one lock for a cached property of all instances, so a fit
        # that waited for the pass there would keep the others from ever asking for it.
        self.null_value = null_value
        self._turns = turns
        self.solution: Future[Solution] = Future()
        self.requests: SimpleQueue[Floats | None] = SimpleQueue()  # a theta, or None once the fit has ended
        self.answers: SimpleQueue[Floats | None] = SimpleQueue()  # _BEGIN, then sums, or None to give up
        self.thread = threading.Thread(target=self._run, args=(settings, member), daemon=True)

    def _run(self, settings: Settings, member: Member) -> None:
        try:
            self._await_answer()
            self.solution.set_result(solve(self, settings, member.start, member.hints))
        except Exception as error:
            self.solution.set_exception(error)
        self._turns.pass_on()
        self.requests.put(None)

    def at(self, theta: Floats) -> Point:
        self._turns.pass_on()
        self.requests.put(theta)
        total = self._await_answer()
        return self.point(theta, float(total[0, -1]), total[:, :-1])

    def _await_answer(self) -> Floats:
        answer = self.answers.get()
        if answer is None:
            raise CancelledError
        return answer


def solve_in_lockstep(members: Sequence[Member], settings: Settings) -> list[Solution]:
    """The problems differ only in their penalties."""
    first = members[0].problem
    rows, loss = first.rows, first.loss
    # In memory the threads go to the fits, whose own sums between passes are too short to share out well.
    own_rows = rows.on_threads(1)
    sample = sample_of(first.on(own_rows))  # which the rows then keep for them all
    # Only a fit's sums run without the GIL. More fits at once than those can keep busy would just contend for it.
    summing = first.hessian_seconds((sample.rows if sample else rows).shape)
    turns = _Turns(min(rows.threads, 2 + int(summing / _PYTHON_IN_A_FIT)))
    fits = [_SteppedFit(member, own_rows, first.null_value, settings, turns) for member in members]
    try:
        for fit in fits:
            fit.thread.start()
        waiting = turns.answer(dict.fromkeys(fits, _BEGIN))
        while waiting:
            seconds = costs.pass_seconds(rows.shape, len(waiting) * loss.outputs)
            totals = rows.reduce(_losses_and_gradients, loss, np.stack(list(waiting.values())), seconds=seconds)
            waiting = turns.answer(dict(zip(waiting, totals, strict=True)))
    finally:
        for fit in fits:
            fit.answers.put(None)  # after Ctrl-C or an error, each stops at its next pass
    return [fit.solution.result() for fit in fits]


def solve_in_two_waves(members: Sequence[Member], settings: Settings) -> list[Solution]:
    """For members in order of strength, whose starts lie on a similar path.

    A start's error changes slowly along the path. So a few fits go first, roughly, and all correct their starts by what
    those found. They then need fewer passes, and can often use a leader's Hessian.
    """
    starts = [member.start for member in members if member.start is not None]
    if len(starts) < max(len(members), 2 * _FITS_A_LEADER):
        return solve_in_lockstep(members, settings)
    leaders = np.linspace(0, len(members) - 1, len(members) // _FITS_A_LEADER).round().astype(int)
    roughly = start_settings(members[0].problem, members[0].problem.rows, _LEADERS_CLOSENESS)
    found = solve_in_lockstep([members[place] for place in leaders], roughly)
    errors = np.array(
        [(each.theta - starts[place]) * each.converged for place, each in zip(leaders, found, strict=True)]
    )
    corrected = []
    for place, (member, start) in enumerate(zip(members, starts, strict=True)):
        shares = np.array([np.interp(place, leaders, one) for one in np.eye(len(leaders))])
        nearest = members[leaders[shares.argmax()]]
        corrected.append(Member(member.problem, start + np.tensordot(shares, errors, 1), copy(nearest.hints)))
    return solve_in_lockstep(corrected, settings)


def _losses_and_gradients(block: Block, loss: Loss, thetas: Floats) -> Floats:
    """`Matrix.loss_and_gradient` for a stack of models."""
    models, outputs, size = thetas.shape
    lines = thetas.reshape(-1, size)
    link = loss.link(block.targets)
    if link is not None and (sums := block.matrix.fused_pass(lines, link)) is not None:
        return sums.reshape(models, outputs, -1)
    losses = np.zeros(models)

    def evaluate_all(scores: Floats, targets: Targets) -> tuple[Floats, Floats]:
        row_losses, residuals = loss.evaluate_several(scores.reshape(models, outputs, -1), targets)
        losses[:] += row_losses.sum(axis=1)
        return np.zeros(0), residuals.reshape(scores.shape)

    totals = np.zeros((models, outputs, size + 1))
    for span, matrix in block.matrix.windows(_ROWS_AT_ONCE):
        targets = block.targets.take(span)
        if targets.offset.size:
            targets = targets._replace(offset=np.tile(targets.offset, models))
        totals += matrix.sums_by_score(lines, targets, evaluate_all).reshape(totals.shape)
    totals[:, 0, -1] = losses
    return totals
