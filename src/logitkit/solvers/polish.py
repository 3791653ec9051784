"""Digits that are cheap once a fit has converged.

The objective is flat at its minimum, so 8 digits of it are only 4 of the coefficients.
"""

import math

from logitkit.objective.problem import Point, Problem
from logitkit.solvers.line_search import line_search
from logitkit.solvers.selection import StepSelector
from logitkit.solvers.steps.base import Proposal
from logitkit.solvers.termination import DEFAULT_TOL, Settings

_UNNOTICED_PASS = 5e-4  # seconds
_UNNOTICED_STEP = 0.05  # seconds to build an exact step
_MOST_EXACT_STEPS = 12


def polish(problem: Problem, point: Point, selector: StepSelector, proposal: Proposal, settings: Settings) -> Point:
    """`proposal` is the step that was proposed at `point`, and not yet taken."""
    if settings.polish:
        return _down_to(settings.polish * point.value, problem, point, selector, proposal)
    # The proof showed that no row's curvature changes much along this step, so it gains without being checked.
    is_sure_to_gain = selector.is_fresh_and_exact and settings.needs_proof
    if selector.step.holds_hessian and (is_sure_to_gain or settings.is_start):
        theta = problem.moved(point.theta, proposal.direction)
        return point._replace(theta=theta, value=point.value - proposal.gain)
    if settings.tol <= DEFAULT_TOL and problem.pass_seconds < _UNNOTICED_PASS:
        return line_search(problem, point, proposal.direction) or point
    return point


def _down_to(goal: float, problem: Problem, point: Point, selector: StepSelector, proposal: Proposal) -> Point:
    last_gain = math.inf
    if selector.step.drop_damping():
        proposal = selector.step.propose(point, goal)
    for _ in range(_MOST_EXACT_STEPS):
        budget = selector.price_of_exact_step(point, most_seconds=_UNNOTICED_STEP)
        point, gain = _with_present_step(problem, point, selector, proposal, goal, budget)
        if gain <= goal or not selector.use_exact_step(point, most_seconds=_UNNOTICED_STEP):
            break
        proposal = selector.step.propose(point, goal)
        if not goal < proposal.gain < last_gain / 2:
            break
        last_gain = proposal.gain
    return point


def _with_present_step(
    problem: Problem, point: Point, selector: StepSelector, proposal: Proposal, goal: float, budget: float
) -> tuple[Point, float]:
    """Take the `proposal`, and go on if the step can finish within `budget` passes. Returns the gain that is left."""
    while moved := line_search(problem, point, proposal.direction):
        before, point = point, moved
        budget -= selector.option.move_passes
        if not selector.keep_step(before, point, proposal.gain, goal, most_passes=budget):
            break
        proposal = selector.step.propose(point, goal)
        if proposal.gain <= goal:
            return point, proposal.gain
    return point, math.inf
