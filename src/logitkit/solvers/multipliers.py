"""The method of multipliers, for a softmax with a few far rows.

Each round descends the augmented objective with the ordinary loop, and then corrects the multipliers. The least of that
objective, less the multipliers' energy, is below the true optimum whatever they are. So a proof in the last round, and
one pass at the point that agrees with the far rows' copy, give a duality gap for the true problem.
"""

import math

import numpy as np

from logitkit.arrays import Floats
from logitkit.data.far_cells import FarCells
from logitkit.objective.far_rows import Augmented, FarRows, Springs
from logitkit.objective.losses import Multinomial
from logitkit.objective.penalties import Lasso
from logitkit.objective.problem import Point, Problem
from logitkit.solvers.agreement import Agreement, agreement_near
from logitkit.solvers.newton import Minimum, minimise, relative_gap
from logitkit.solvers.newton_options import sample_of
from logitkit.solvers.polish import polish
from logitkit.solvers.selection import StepSelector
from logitkit.solvers.steps.base import Proposal
from logitkit.solvers.termination import Settings, Status

_NAME = "multipliers"
_STIFFNESS = 2.5  # times the other rows' curvature. Stiffer springs need fewer rounds, but the steps do not see them.
_SHARED_CURVATURE = 0.03  # of the classes' mean, for a class that has next to none
_STALENESS = 1.5  # the fall in the objective after which that curvature is found again
_SLOW = 0.5  # of a direction's last disagreement: if this much is left, its spring is too soft
_FIRST_TOL = 1e-3
_AHEAD = 0.03  # a round's tolerance, as a share of the last one's disagreement
_UNSEEN = 0.1  # of a round's tolerance: its true disagreement may be this much, whatever it shows
_ROUNDS_TO_JUDGE = 4
_LEAST_PROGRESS = 0.25  # what those must multiply the distance by
_WORTH_A_PROOF = 10  # times the tolerance: the most that the gap may seem to be
_FINEST_ROUGH_TOL = 1e-8
_MOST_MOVES_IF_EXACT = 100
_MOST_NEWTON_MOVES_A_ROUND = 12  # they crawl where the springs hold all of some class's curvature
_UNPROVEN_ITERATIONS = 30


def suits_multipliers(problem: Problem) -> bool:
    """If it turns out to have far rows. With two classes each is only one wall, which costs the steps a few moves."""
    penalty = problem.penalty
    has_known_kinks = penalty.is_smooth or isinstance(penalty, Lasso)
    return type(problem.loss) is Multinomial and problem.rows.whole is not None and has_known_kinks


def _stiffness(far: FarRows, theta: Floats) -> Floats:
    others = far.others
    lines, squares = others.with_intercept.curvature_moments(theta)
    variances = np.maximum(squares - lines / (lines[:, -1:] + 1e-300) * lines, 0)
    curvatures = (variances + others.penalty.quadratic.diagonal)[:, far.columns]
    curvatures += _SHARED_CURVATURE * curvatures.mean(axis=0) + 1e-300
    return np.ascontiguousarray(_STIFFNESS / (far.directions**2 @ (1 / curvatures).T))


class Rounds:
    """Holds the springs and the point that they have led to."""

    agreement: Agreement  # near the last round's point

    def __init__(self, far: FarRows, start: Floats, settings: Settings) -> None:
        self._far = far
        self._settings = settings
        self._by_diagonal = stiffness = _stiffness(far, start)
        self._stiffening = np.ones(len(stiffness))
        self._disagreements = np.full(len(stiffness), math.inf)  # of each direction's copy with the fit
        self._augmented = Augmented(far, Springs(np.zeros(stiffness.shape), stiffness))
        self._point = self._at(start, may_be_rough=True)
        self._value_at_stiffness = self._point.value
        self._selector = StepSelector(far.others, sample_of(far.others), self._point)
        self._tol = max(_FIRST_TOL, settings.tol)
        self.lowest = -math.inf  # below the true optimum, if the last round had a proof
        self.iterations = 0
        self.is_last = False  # whether this round is expected to end the fit

    def _at(self, theta: Floats, may_be_rough: bool) -> Point:
        point = (self._augmented.rough if may_be_rough else self._augmented).at(theta)
        return point if np.isfinite(point.gradient).all() else self._augmented.at(theta)

    def descend(self, may_run_away: bool) -> Minimum:
        """One round. Only a last one has a proof."""
        settings, springs = self._settings, self._augmented.springs
        needs_proof = self.is_last and settings.needs_proof and not may_run_away
        moves = settings.max_iter - self.iterations
        own = Settings(self._tol, moves, needs_proof=needs_proof, most_newton_moves=_MOST_NEWTON_MOVES_A_ROUND)
        least = minimise(self._augmented, self._point, self._selector, own, may_run_away)
        self.iterations += least.iterations
        self._point = self._at(least.theta, self._point.is_rough and not self.is_last)
        self.lowest = least.value / (1 + least.gap) - springs.energy(springs.multipliers) - self._far.walls.dual_error()
        self.agreement = agreement_near(self._augmented, self._point)
        return least

    @property
    def are_no_quicker(self) -> bool:
        """Newton's step is blind to the springs, but sees the walls. In a long fit it does better with those."""
        return self._selector.option.is_exact and self.iterations >= _MOST_MOVES_IF_EXACT and not self.is_last

    def correct_multipliers(self, gap: float) -> float:
        """For the next round. Returns how far the last one seems to have been from the optimum, given its `gap`."""
        theta, value = self._point.theta, self._point.value
        stretch = self.agreement.stretch
        disagreements = np.abs((stretch.forces - self._augmented.springs.multipliers) * stretch.slack).sum(axis=1)
        disagreement = max(float(disagreements.sum()) / value, 0 if self.is_last else _UNSEEN * self._tol)
        self._augmented = Augmented(self._far, Springs(stretch.forces, self._next_stiffness(disagreements)))

        tol = self._settings.goal(1.0)
        self.is_last = disagreement < tol and gap < _WORTH_A_PROOF * tol
        self._tol = tol / 2 if self.is_last else min(self._tol, _AHEAD * disagreement)
        self._point = self._at(theta, self._point.is_rough and self._tol > _FINEST_ROUGH_TOL)
        return max(disagreement, gap)

    def _next_stiffness(self, disagreements: Floats) -> Floats:
        """Along several correlated columns the curvature exceeds the diagonal's, by up to their number."""
        if self._point.value < self._value_at_stiffness / _STALENESS:
            self._by_diagonal, self._value_at_stiffness = _stiffness(self._far, self._point.theta), self._point.value
        left = disagreements / self._disagreements
        is_soft = (left > _SLOW) & (left < 1) & (disagreements > self._tol * self._point.value)
        # A spring of c times the true curvature leaves 1 / (1 + c) of the slack, and the square of that is left here.
        self._stiffening[is_soft] *= _STIFFNESS / (left[is_soft] ** -0.5 - 1)
        self._stiffening = np.minimum(self._stiffening, np.count_nonzero(self._far.directions, axis=1))
        self._disagreements = disagreements
        return np.asarray(self._by_diagonal * self._stiffening[:, None])


def _is_stuck(distances: list[float]) -> bool:
    older, recent = distances[:-_ROUNDS_TO_JUDGE], distances[-_ROUNDS_TO_JUDGE:]
    return bool(older) and not min(recent) < _LEAST_PROGRESS * min(older)


def _by_rounds(problem: Problem, far: FarRows, start: Floats, settings: Settings, may_run_away: bool) -> Minimum:
    """The best point that they see. It is stalled where the ordinary loop has yet to finish, with half the moves."""
    rounds = Rounds(far, start, settings._replace(max_iter=settings.max_iter // 2))
    best = problem.at(start)
    distances: list[float] = []
    while not (_is_stuck(distances) or rounds.are_no_quicker):
        least = rounds.descend(may_run_away)
        agreed = problem.at(rounds.agreement.theta)
        best = agreed if agreed.value < best.value else best
        gap = relative_gap(max(best.value - rounds.lowest, 0.0), best.value)
        settings.report(rounds.iterations, best.value, gap * best.value, _NAME)
        has_ended_well = least.status is Status.CONVERGED
        is_done = has_ended_well and rounds.is_last and best.value - rounds.lowest <= settings.goal(best.value)
        if is_done or not has_ended_well:
            break
        distances.append(rounds.correct_multipliers(gap))
    # Only the ordinary loop's own proof rules out separation.
    status = Status.CONVERGED if is_done and not may_run_away else Status.STALLED
    solver = f"{_NAME}+{least.solver}"
    return Minimum(best.theta, best.value, status, gap, rounds.iterations, solver, least.is_singular)


def minimise_with_far_rows(
    problem: Problem, cells: FarCells, start: Floats, settings: Settings, may_run_away: bool
) -> Minimum:
    """By multipliers as far as they go. The ordinary loop polishes their result, or finishes it."""
    far = FarRows(problem, cells)
    found = _by_rounds(problem, far, start, settings, may_run_away)
    if found.status is Status.CONVERGED and not settings.polish:
        return found
    point = problem.at(found.theta)
    selector = StepSelector(problem, None, point)
    if found.status is Status.CONVERGED:
        point = polish(problem, point, selector, Proposal.to_stay(point), settings)
        return found._replace(theta=point.theta, value=point.value)

    rest = settings.after(found.iterations)
    if selector.can_hold_hessian:
        selector.use_exact_step(point)
    if not far.walls.has_ties_beyond_rounding:
        return found.then(minimise(problem, point, selector, rest, may_run_away))
    # No step can see past such a tie, so any proof would be false.
    rest = rest._replace(max_iter=min(rest.max_iter, _UNPROVEN_ITERATIONS), needs_proof=False)
    unproven = minimise(problem, point, selector, rest, may_run_away)
    return found.then(unproven._replace(status=Status.TOO_FAR, gap=math.inf))
