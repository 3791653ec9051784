"""The proximal Newton loop: propose a step from a local model, search along it, and stop on a proof."""

import math
from typing import NamedTuple

from logitkit.arrays import Floats
from logitkit.objective.problem import Point, Problem
from logitkit.solvers.line_search import line_search
from logitkit.solvers.polish import polish
from logitkit.solvers.selection import StepSelector
from logitkit.solvers.steps.base import Proposal
from logitkit.solvers.termination import Settings, Status, Termination


class Minimum(NamedTuple):
    theta: Floats
    value: float
    status: Status
    gap: float  # relative to the objective
    iterations: int
    solver: str
    is_singular: bool
    by_decrement: bool = False  # whether the proof may rest on the residuals after a Newton step, and not on its own

    def then(self, later: "Minimum") -> "Minimum":
        """The result of a `later` stage of the same fit, with this one's work counted in."""
        solver = joined_names(self.solver, later.solver)
        return later._replace(iterations=self.iterations + later.iterations, solver=solver)


def joined_names(first: str, then: str) -> str:
    """Each step once, in the order in which they first ran."""
    return "+".join(dict.fromkeys(f"{first}+{then}".split("+")))


def minimise(problem: Problem, point: Point, selector: StepSelector, settings: Settings, may_run_away: bool) -> Minimum:
    """Descend from `point`, with the steps that `selector` chooses."""
    termination = Termination(problem, selector, settings, may_run_away, point.is_rough)
    while True:
        goal = termination.goal(point)
        proposal = selector.step.propose(point, goal)
        status = termination.check(point, proposal, goal)
        if status is not None:
            break

        moved = None
        if not termination.needs_better_step(point, proposal, goal):
            moved = line_search(
                termination.objective, point, proposal.direction, may_stretch=selector.is_fresh_and_exact
            )
        if moved is None and point.is_rough:
            point = termination.in_full_precision(point)
            continue
        if moved is None:
            if not selector.escalate(point, is_far=proposal.gain > goal):
                status = Status.STALLED
                break
            termination.note_better_step()
            continue

        gain_to_reach = termination.gain_to_reach(point, proposal, goal)
        before, point = point, moved
        if termination.check_move(point):
            status = Status.CONVERGED
            proposal = Proposal.to_stay(point)
            break
        selector.advance(before, point, proposal.gain, gain_to_reach, hurry=termination.is_running_out)

    by_decrement = selector.step.holds_hessian or selector.option.is_exact
    if status is Status.CONVERGED:
        gap = relative_gap(termination.gap, point.value)
        point = polish(problem, point, selector, proposal, settings)
    else:
        point = termination.in_full_precision(point)
        gap = relative_gap(termination.proven_gap(point, proposal, goal=math.inf), point.value)
    solver = "+".join(selector.names_used)
    is_singular = selector.step.is_singular
    return Minimum(point.theta, point.value, status, gap, termination.iterations, solver, is_singular, by_decrement)


def relative_gap(gap: float, value: float) -> float:
    """As a share of the minimum, which is at least value - gap."""
    if gap < value:
        return gap / (value - gap)
    return math.inf if value else 0.0
