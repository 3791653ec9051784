"""The proximal Newton loop. It sees a problem and a ladder of steps, and never the data."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from logitkit.arrays import Floats
from logitkit.objective.problem import Point, Problem
from logitkit.solvers.line_search import line_search
from logitkit.solvers.selection import Ladder
from logitkit.solvers.steps.base import Proposal, Step

_PATIENCE = 1e-4  # how far below the goal an estimate may fall, unproven, before an exact step is paid for
_NEAR = 1e-3  # further from the optimum than this, a Newton decrement seldom proves anything
_FINEST = 1e-15  # relative to the objective: no gap is promised below its rounding
_UNNOTICED = 5e-4  # seconds: a pass this short is worth the digit that it adds to the coefficients
_POLISHED = 1e-26

Progress = Callable[[int, float, float, str], None]  # iteration, objective, estimated gap, step


class Status(Enum):
    CONVERGED = auto()
    RUNAWAY = auto()  # the objective has levelled off but the scores still grow, as they do under separation
    STALLED = auto()
    OUT_OF_ITERATIONS = auto()


@dataclass(frozen=True)
class Settings:
    tol: float
    max_iter: int
    polish: bool = False
    needs_proof: bool = True  # a start for another fit does not
    progress: Progress | None = None


class Result(NamedTuple):
    theta: Floats
    value: float
    status: Status
    gap: float  # relative to the objective
    iterations: int
    solver: str
    is_singular: bool


def minimise(problem: Problem, point: Point, ladder: Ladder, settings: Settings, may_run_away: bool) -> Result:
    """Stops on a proven gap only: a duality gap, or a Newton decrement that `newton_bound` accepts."""
    tol, step = max(settings.tol, _FINEST), ladder.first(point)
    iteration, waited, unproven, status, is_fresh = 0, 0, 0, Status.OUT_OF_ITERATIONS, True
    while True:
        goal = (min(tol, _NEAR) if step.holds_hessian and settings.needs_proof else tol) * point.value / (1 + tol)
        proposal = step.propose(point, goal)
        is_exact = is_fresh and ladder.rung.is_exact
        if settings.progress:
            settings.progress(iteration, point.value, proposal.gain / (point.value or 1), ladder.rung.name)
        gap = proposal.gain
        if gap <= goal and settings.needs_proof:
            gap = _proven_gap(problem, step, point, proposal, goal)
        if gap <= goal:
            status = Status.CONVERGED
            break
        # Exact steps that find nothing left to gain, and yet cannot prove it, are following scores that keep growing.
        unproven = unproven + is_exact if proposal.gain <= min(goal, 1e-6 * point.value) else 0
        if may_run_away and (unproven >= 2 or point.value < 1e-7 * problem.null_value):
            status = Status.RUNAWAY
            break
        if iteration >= settings.max_iter:
            break
        waited = waited + 1 if proposal.gain <= goal else 0
        wants_proof = proposal.gain <= goal * (1 if ladder.rung.is_exact else _PATIENCE) and (
            gap == math.inf or ladder.is_worth_proving(point, waited)
        )
        after = None
        if is_exact or not wants_proof:
            after = line_search(problem, point, proposal.direction, is_exact and problem.penalty.is_smooth)
        if after is None or unproven > 60:
            if (better := ladder.exact(point, beyond=is_exact)) is None:
                status = Status.STALLED
                break
            step, is_fresh, unproven = better, True, min(unproven, 30)
            continue
        iteration += 1
        before, point, used = point, after, step
        # The duality gap needs no new step, so it is tried before paying for one.
        if step.centring and not ladder.rung.is_reusable:
            gap = problem.duality_gap(point, step.centring)
            if gap <= tol * point.value / (1 + tol):
                status, proposal = Status.CONVERGED, Proposal(0 * point.theta, 0.0)
                break
        # Exact steps need the fewest iterations, so a fit that is running out of them pays for those.
        hurried = ladder.exact(point) if 2 * iteration >= settings.max_iter else None
        step = hurried or ladder.next(step, before, point, proposal.gain, goal)
        is_fresh = step is not used
    if status is not Status.CONVERGED:
        gap = min(_proven_gap(problem, step, point, proposal, math.inf), point.value)
    relative_gap = gap / max(point.value - gap, 1e-300) if gap < point.value else math.inf if gap else 0.0
    if status is Status.CONVERGED and settings.polish:
        point = _polish(problem, point, ladder, step, proposal)
    elif status is Status.CONVERGED and is_exact and step.holds_hessian and settings.needs_proof:
        # The proof showed that no row's curvature changes much along this step, so it gains without being checked.
        point = point._replace(theta=point.theta + proposal.direction, value=point.value - proposal.gain)
    elif status is Status.CONVERGED and tol <= 1e-8 and problem.pass_seconds < _UNNOTICED:
        point = line_search(problem, point, proposal.direction, False) or point
    return Result(point.theta, point.value, status, relative_gap, iteration, "+".join(ladder.names), step.is_singular)


def _proven_gap(problem: Problem, step: Step, point: Point, proposal: Proposal, goal: float) -> float:
    gap = math.inf if step.centring is None else problem.duality_gap(point, step.centring)
    return gap if gap <= goal < math.inf else min(gap, step.bound(point, proposal, goal))


def _polish(problem: Problem, point: Point, ladder: Ladder, step: Step, proposal: Proposal) -> Point:
    """Go on until rounding: the objective is flat at its minimum, so 8 digits of it are only 4 of the coefficients."""
    last_gain = math.inf
    for _ in range(12):
        point = line_search(problem, point, proposal.direction, False) or point
        step = ladder.exact(point) or step
        proposal = step.propose(point, _POLISHED * point.value)
        if not _POLISHED * point.value < proposal.gain < last_gain / 2:
            break
        last_gain = proposal.gain
    return point
