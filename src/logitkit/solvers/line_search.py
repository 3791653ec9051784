"""How far to go along a direction."""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from logitkit.arrays import Floats
from logitkit.kernels.small.line_search import LONGEST_STRETCH, SUFFICIENT, VALUE_ROUNDING, WORTH_STRETCHING
from logitkit.objective.problem import Point, Problem

_MOST_TRIALS = 60
FLOAT32_ROUNDING = 1e-6  # of the objective: a larger change is a real one
_ROUNDING_IF_SCORES_CANCEL = 1e-9  # as those of near-duplicate columns do
_MOST_FLOAT32_TRIALS = 5
_GROWTH = 1.6
_STILL_STEEP = 0.4  # of the first slope


class HasValue(Protocol):
    @property
    def value(self) -> float: ...


Trial = TypeVar("Trial", bound=HasValue)


class _Probe(NamedTuple):
    length: float
    slope: float  # along the direction


def line_search(problem: Problem, point: Point, direction: Floats, may_stretch: bool = False) -> Point | None:
    """A better point along `direction`, nearly always the first tried, or None if rounding leaves none to find."""
    penalty = problem.penalty

    def slope_at(at: Point, length: float) -> float:
        mean_kink_slope = penalty.nonsmooth_change(point.theta, length * direction) / length
        return float(np.vdot(at.slope, direction)) + mean_kink_slope

    def trial_at(length: float) -> Point:
        return problem.at(problem.moved(point.theta, length * direction))

    promised = slope_at(point, 1.0)
    found = backtrack(
        point.value,
        promised,
        point.is_rough,
        trial_at,
        mean_slope=lambda trial, length: 0.5 * (slope_at(point, length) + slope_at(trial, length)),
    )
    if found is None:
        return None
    trial, length = found
    if not (may_stretch and penalty.is_smooth):
        return trial
    further = _beyond_full_step if length == 1 else _short_of_full_step
    last, here = _Probe(0.0, promised), _Probe(length, float(np.vdot(trial.slope, direction)))
    while (longer := further(last, here, promised)) is not None:
        next_trial = trial_at(longer)
        if not next_trial.value < trial.value:
            break
        trial = next_trial
        last, here = here, _Probe(longer, float(np.vdot(trial.slope, direction)))
    return trial


def backtrack(
    value: float,
    promised: float,
    is_rough: bool,
    trial_at: Callable[[float], Trial],
    mean_slope: Callable[[Trial, float], float],
) -> tuple[Trial, float] | None:
    """The first trial that gains enough of the `promised` slope, and its length. `mean_slope` is that of its ends."""
    if not promised < 0:
        return None
    # A quadratic gains half of what its slope promises, and no move can gain more than the objective's value. One that
    # claims to can still descend, by making every score huge, and the penalty then takes many moves to undo that.
    length = min(1.0, 2 * value / -promised)
    rounding = FLOAT32_ROUNDING if is_rough else VALUE_ROUNDING
    for _ in range(_MOST_FLOAT32_TRIALS if is_rough else _MOST_TRIALS):
        trial = trial_at(length)
        change = trial.value - value
        if abs(change) <= rounding * value:
            # Values no longer tell points apart, but slopes still do, by the trapezium rule.
            change = length * mean_slope(trial, length)
        elif SUFFICIENT * length * promised < change <= _ROUNDING_IF_SCORES_CANCEL * value:
            by_slopes = length * mean_slope(trial, length)
            if change > 2 * by_slopes - length * promised:  # more than the last slope allows a convex function
                change = by_slopes
        if change <= SUFFICIENT * length * promised:
            return trial, length
        lowest_on_parabola = 0.5 * promised * length / (promised * length - change) if math.isfinite(change) else 0.0
        length *= min(max(lowest_on_parabola, 0.1), 0.5)
    return None


def _beyond_full_step(last: _Probe, here: _Probe, promised: float) -> float | None:
    """On the loss's exponential tail a Newton step falls short, and going further saves whole Hessians."""
    if not (here.length < LONGEST_STRETCH and last.slope < here.slope < WORTH_STRETCHING * promised):
        return None
    distance_by_secant = (here.length - last.length) * here.slope / (last.slope - here.slope)
    return min(here.length + 2 * distance_by_secant, 3 * here.length)


def _short_of_full_step(last: _Probe, here: _Probe, promised: float) -> float | None:
    """A full step that misplaces a few rows is so much worse that backtracking cuts it far more than it needs to."""
    longer = _GROWTH * here.length
    return longer if longer < 1 and here.slope < _STILL_STEEP * promised else None
