"""How far to go along a direction."""

import math
from collections.abc import Callable
from typing import Protocol, TypeVar

import numpy as np

from logitkit.arrays import Floats
from logitkit.kernels.small.line_search import LONGEST_STRETCH, SUFFICIENT, VALUE_ROUNDING, WORTH_STRETCHING
from logitkit.objective.problem import Point, Problem

_MOST_TRIALS = 60
_FLOAT32_ROUNDING = 1e-6
_ROUNDING_IF_SCORES_CANCEL = 1e-9  # as those of near-duplicate columns do
_MOST_FLOAT32_TRIALS = 5
_GROWTH = 1.6
_STILL_STEEP = 0.4  # of the first slope


class HasValue(Protocol):
    @property
    def value(self) -> float: ...


Trial = TypeVar("Trial", bound=HasValue)


def line_search(problem: Problem, point: Point, direction: Floats, may_stretch: bool = False) -> Point | None:
    """A better point along `direction`, nearly always the first tried, or None if rounding leaves none to find."""
    penalty = problem.penalty

    def slope_at(at: Point, length: float) -> float:
        mean_kink_slope = penalty.nonsmooth_change(point.theta, length * direction) / length
        return float(np.vdot(at.slope, direction)) + mean_kink_slope

    promised = slope_at(point, 1.0)
    found = backtrack(
        point.value,
        promised,
        point.is_rough,
        trial_at=lambda length: problem.at(problem.moved(point.theta, length * direction)),
        mean_slope=lambda trial, length: 0.5 * (slope_at(point, length) + slope_at(trial, length)),
    )
    if found is None:
        return None
    trial, length = found
    if not (may_stretch and penalty.is_smooth):
        return trial
    if length == 1:
        return _stretched(problem, point, direction, trial, promised)
    return _lengthened(problem, point, direction, trial, length, promised)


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
    rounding = _FLOAT32_ROUNDING if is_rough else VALUE_ROUNDING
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


def _stretched(problem: Problem, point: Point, direction: Floats, best: Point, promised: float) -> Point:
    """On the loss's exponential tail a Newton step falls short, and going further saves whole Hessians."""
    length = 1.0
    last_length = 0.0
    last_slope = promised
    while length < LONGEST_STRETCH:
        slope = float(np.vdot(best.slope, direction))
        if not last_slope < slope < WORTH_STRETCHING * promised:
            break
        distance_by_secant = (length - last_length) * slope / (last_slope - slope)
        last_length, last_slope = length, slope
        length = min(length + 2 * distance_by_secant, 3 * length)
        trial = problem.at(problem.moved(point.theta, length * direction))
        if not trial.value < best.value:
            break
        best = trial
    return best


def _lengthened(
    problem: Problem, point: Point, direction: Floats, best: Point, length: float, promised: float
) -> Point:
    """A full step that misplaces a few rows is so much worse that backtracking cuts it far more than it needs to."""
    while _GROWTH * length < 1 and np.vdot(best.slope, direction) < _STILL_STEEP * promised:
        length *= _GROWTH
        trial = problem.at(problem.moved(point.theta, length * direction))
        if not trial.value < best.value:
            break
        best = trial
    return best
