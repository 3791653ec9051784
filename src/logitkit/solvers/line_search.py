"""How far to go along a direction."""

import math

import numpy as np

from logitkit.arrays import Floats
from logitkit.kernels.newton import LONGEST_STRETCH, SUFFICIENT, VALUE_ROUNDING, WORTH_STRETCHING
from logitkit.objective.problem import Point, Problem

_MOST_TRIALS = 60
_FLOAT32_ROUNDING = 1e-6
_MOST_FLOAT32_TRIALS = 5


def line_search(problem: Problem, point: Point, direction: Floats, may_stretch: bool = False) -> Point | None:
    """A better point along `direction`, nearly always the first tried, or None if rounding leaves none to find."""
    penalty = problem.penalty

    def slope_at(at: Point, length: float) -> float:
        mean_kink_slope = penalty.nonsmooth_change(point.theta, length * direction) / length
        return float(np.vdot(at.slope, direction)) + mean_kink_slope

    promised = slope_at(point, 1.0)
    if not promised < 0:
        return None
    # A quadratic gains half of what its slope promises, and no move can gain more than the objective's value. One that
    # claims to can still descend, by making every score huge, and the penalty then takes many moves to undo that.
    length = min(1.0, 2 * point.value / -promised)
    rounding = _FLOAT32_ROUNDING if point.is_rough else VALUE_ROUNDING
    for _ in range(_MOST_FLOAT32_TRIALS if point.is_rough else _MOST_TRIALS):
        trial = problem.at(problem.moved(point.theta, length * direction))
        change = trial.value - point.value
        if abs(change) <= rounding * point.value:
            # Values no longer tell points apart, but slopes still do: by the trapezium rule the mean of the two end
            # slopes is the change.
            change = 0.5 * length * (slope_at(point, length) + slope_at(trial, length))
        if change <= SUFFICIENT * length * promised:
            if may_stretch and length == 1 and penalty.is_smooth:
                return _stretched(problem, point, direction, trial, promised)
            return trial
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
