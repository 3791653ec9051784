"""When the Newton loop stops, and why. It converges only on a proof: a duality gap, or a step's own bound."""

import math
from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from logitkit.objective.problem import Point, Problem
from logitkit.solvers.far_row_watch import FarRowWatch
from logitkit.solvers.line_search import FLOAT32_ROUNDING
from logitkit.solvers.selection import StepSelector
from logitkit.solvers.steps.base import Proposal
from logitkit.solvers.swamping import is_swamped

DEFAULT_TOL = 1e-8
_FINEST_TOL = 1e-15  # no gap is promised below the objective's rounding
_POLISH_FOR_SCORING = 1e-15
_LOOSEST_DECREMENT = 1e-3  # further from the optimum than this, a Newton decrement seldom proves anything
PATIENCE = 1e-4  # how far below the goal a rough step's estimate may fall before an exact step is paid for
_LEVELLED_OFF = 1e-6  # a gain of this share of the objective is as good as none
_SEPARATED = 1e-7  # of the null model's loss: every row is classified with near certainty
_UNPROVEN_TO_RUN_AWAY = 2
_UNPROVEN_TO_GIVE_UP = 60
_FLOAT32_FLOOR = 1e-10  # of the objective: a smaller gain is lost in float32's rounding
_ONE_MOVE_SHORT = 2  # a gap this many times the goal is likely to meet it after the next move
_ROUGH_MOVES_WITHOUT_PROGRESS = 10

ProgressReport = Callable[[int, float, float, str], None]  # iteration, objective, estimated gap, step


class Status(Enum):
    CONVERGED = auto()
    RUNAWAY = auto()  # the objective has levelled off but the scores still grow, as they do under separation
    STALLED = auto()
    OUT_OF_ITERATIONS = auto()
    SLOWED_BY_FAR_ROWS = auto()  # and to be taken over by the method of multipliers
    TOO_FAR = auto()  # a few cells are so huge that float64 cannot hold both their rows and the others


class Settings(NamedTuple):
    tol: float
    max_iter: int
    polish: float = 0.0  # unless zero, a proven fit goes on until it has this share of the objective left to gain
    needs_proof: bool = True
    is_start: bool = False  # for another fit, which will check it
    stops_for_far_rows: bool = False
    most_newton_moves: float = math.inf
    progress: ProgressReport | None = None
    iterations_done: int = 0  # by an earlier stage of the same fit

    def after(self, iterations: int) -> "Settings":
        return self._replace(max_iter=self.max_iter - iterations, iterations_done=self.iterations_done + iterations)

    def for_scoring(self) -> "Settings":
        """A fit that is only scored is polished to half of the digits, which often saves a third of the time."""
        return self._replace(polish=_POLISH_FOR_SCORING) if self.polish else self

    @property
    def wants_every_digit(self) -> bool:
        return 0 < self.polish < _POLISH_FOR_SCORING

    def report(self, iteration: int, value: float, gain: float, step: str) -> None:
        if self.progress:
            self.progress(self.iterations_done + iteration, value, gain / (value or 1), step)

    def goal(self, value: float) -> float:
        """The gap to get under, in the objective's units."""
        tol = max(self.tol, _FINEST_TOL)
        return tol * value / (1 + tol)


def is_separated(problem: Problem, value: float) -> bool:
    return value < _SEPARATED * problem.null_value


class Float32Limit:
    """Watches a fit for the moment when float32 passes have no more to give."""

    def __init__(self) -> None:
        self._least_gain = math.inf
        self._value_at_progress = math.inf
        self._iteration_of_progress = 0

    def is_reached(self, iteration: int, value: float, gain: float, gap: float, goal: float) -> bool:
        # L-BFGS's estimates can stay level for dozens of moves while the objective falls.
        if gain < self._least_gain or value < (1 - FLOAT32_ROUNDING) * self._value_at_progress:
            self._least_gain = min(gain, self._least_gain)
            self._value_at_progress = value
            self._iteration_of_progress = iteration
        is_stuck = iteration - self._iteration_of_progress >= _ROUGH_MOVES_WITHOUT_PROGRESS
        return is_stuck or gap <= _ONE_MOVE_SHORT * goal or gain <= _FLOAT32_FLOOR * value


class Termination:
    def __init__(
        self, problem: Problem, selector: StepSelector, settings: Settings, may_run_away: bool, is_rough: bool
    ) -> None:
        self._problem = problem
        self.objective = problem.rough if is_rough else problem  # what the next points are to come from
        self._float32_limit = Float32Limit()
        self._selector = selector
        self._settings = settings
        self._may_run_away = may_run_away
        self._far_row_watch = FarRowWatch(problem, selector) if settings.stops_for_far_rows else None
        self._is_swamped = False  # whether that has voided a proof
        self.iterations = 0
        self._newton_moves = 0
        self.gap = math.inf  # from the latest check, in the objective's units
        self._unproven_exact_steps = 0  # in a row, that found nothing to gain and yet could not prove it
        self._moves_awaiting_proof = 0  # in a row, whose estimate had already met the goal

    @property
    def is_running_out(self) -> bool:
        return 2 * self.iterations >= self._settings.max_iter

    def goal(self, point: Point) -> float:
        goal = self._settings.goal(point.value)
        if self._selector.step.holds_hessian and self._settings.needs_proof:
            return min(goal, _LOOSEST_DECREMENT * point.value)
        return goal

    def check(self, point: Point, proposal: Proposal, goal: float) -> Status | None:
        """Why to stop at this point, or None to go on."""
        self._settings.report(self.iterations, point.value, proposal.gain, self._selector.option.name)

        # The step's estimate is often optimistic, so it only says when to look for a proof.
        looks_done = proposal.gain <= goal
        self.gap = proposal.gain
        if looks_done and self._settings.needs_proof:
            self.gap = self.proven_gap(point, proposal, goal)
        if self.gap <= goal and not (point.is_rough and self._settings.needs_proof):
            return Status.CONVERGED
        if self._is_swamped:
            return Status.TOO_FAR
        if self.objective.is_rough and self._has_outgrown_float32(point, proposal, goal):
            self.objective = self._problem

        self._moves_awaiting_proof = self._moves_awaiting_proof + 1 if looks_done else 0
        has_levelled_off = looks_done and proposal.gain <= _LEVELLED_OFF * point.value
        if not has_levelled_off:
            self._unproven_exact_steps = 0
        elif self._selector.is_fresh_and_exact:
            self._unproven_exact_steps += 1

        keeps_growing = self._unproven_exact_steps >= _UNPROVEN_TO_RUN_AWAY
        if self._may_run_away and (keeps_growing or is_separated(self._problem, point.value)):
            return Status.RUNAWAY
        if self.iterations >= self._settings.max_iter or self._newton_moves >= self._settings.most_newton_moves:
            return Status.OUT_OF_ITERATIONS
        if self._far_row_watch and self._far_row_watch.is_due(self.iterations):
            return Status.SLOWED_BY_FAR_ROWS
        return None

    def _has_outgrown_float32(self, point: Point, proposal: Proposal, goal: float) -> bool:
        has_looked_for_proof = self._settings.needs_proof and proposal.gain <= goal
        gap = self.gap if has_looked_for_proof else math.inf
        is_at_limit = self._float32_limit.is_reached(self.iterations, point.value, proposal.gain, gap, goal)
        return is_at_limit or self._selector.option.is_exact or self.is_running_out

    def in_full_precision(self, point: Point) -> Point:
        self.objective = self._problem
        return self._problem.at(point.theta) if point.is_rough else point

    def needs_better_step(self, point: Point, proposal: Proposal, goal: float) -> bool:
        """Whether more moves with this step would be wasted, because it has no gain left and no proof in sight."""
        if self._selector.is_back_at_sweeps:
            return False
        if self._unproven_exact_steps > _UNPROVEN_TO_GIVE_UP:
            return True
        if self._selector.is_fresh_and_exact:
            return False
        negligible = goal if self._selector.option.is_exact else goal * PATIENCE
        if not proposal.gain <= negligible:
            return False
        if self._is_early(point, proposal):
            return False
        return self.gap == math.inf or self._selector.is_worth_proving(point, self._moves_awaiting_proof)

    def _is_early(self, point: Point, proposal: Proposal) -> bool:
        """Whether only a loose tolerance makes this gain look small, and this step's own proof is still to come.

        A proof needs nearly as close a point at any tolerance, and a loose fit must not take a dearer way there.
        """
        selector = self._selector
        if selector.option.is_exact or proposal.gain <= PATIENCE * DEFAULT_TOL * point.value:
            return False
        return selector.step.holds_hessian or (self.gap < math.inf and not selector.can_hold_hessian)

    def gain_to_reach(self, point: Point, proposal: Proposal, goal: float) -> float:
        """`goal`, unless a proof has failed at a loose one. The gain will then have to fall as far as the gap does."""
        if not 0 < proposal.gain <= goal < self.gap:
            return goal
        return max(proposal.gain * goal / self.gap, min(goal, DEFAULT_TOL * point.value))

    def note_better_step(self) -> None:
        self._unproven_exact_steps = min(self._unproven_exact_steps, _UNPROVEN_TO_GIVE_UP // 2)

    def check_move(self, point: Point) -> bool:
        """Count a move. Where the next step is dear to build, see first whether the duality gap has closed."""
        self.iterations += 1
        self._newton_moves += self._selector.option.is_exact and self._selector.step.holds_hessian
        centring = self._selector.step.centring
        if centring is None or self._selector.option.is_reusable or point.is_rough:
            return False
        self.gap = self._problem.duality_gap(point, centring)
        return self.gap <= self._settings.goal(point.value)

    def proven_gap(self, point: Point, proposal: Proposal, goal: float) -> float:
        """The better of the two proofs. The step's is dearer, so it is skipped if the duality gap meets `goal`."""
        step = self._selector.step
        gap = math.inf if step.centring is None else self._problem.duality_gap(point, step.centring)
        if gap <= goal < math.inf:
            return gap
        bound = step.bound(point, proposal, goal)
        if step.is_singular and bound < gap and bound <= goal:
            self._is_swamped = is_swamped(self._problem, point)
        return gap if self._is_swamped else min(gap, bound)
