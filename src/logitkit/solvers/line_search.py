"""How far to go along a direction."""

import math

import numpy as np

from logitkit.arrays import Floats
from logitkit.objective.problem import Point, Problem

_SUFFICIENT = 1e-4  # Armijo's share of the promised decrease
_ROUNDING = 1e-12  # of the objective
_MOST_TRIALS = 60
_LONGEST = 8.0


def line_search(problem: Problem, point: Point, direction: Floats, stretch: bool) -> Point | None:
    """A better point along `direction`, nearly always the first tried, or None if rounding leaves none to find."""

    def promise(at: Point, length: float) -> float:
        return float(np.vdot(at.slope, direction)) + problem.penalty.l1_change(point.theta, length * direction) / length

    promised, length = promise(point, 1.0), 1.0
    if not promised < 0:
        return None
    for _ in range(_MOST_TRIALS):
        trial = problem.at(point.theta + length * direction)
        change = trial.value - point.value
        if abs(change) <= _ROUNDING * point.value:
            # Values no longer tell points apart, but slopes still do: by the trapezium rule the mean of the two end
            # slopes is the change.
            change = 0.5 * length * (promise(point, length) + promise(trial, length))
        if change <= _SUFFICIENT * length * promised:
            return _stretched(problem, point, direction, trial, promised) if stretch and length == 1 else trial
        parabola = 0.5 * promised * length / (promised * length - change) if math.isfinite(change) else 0.0
        length *= min(max(parabola, 0.1), 0.5)
    return None


def _stretched(problem: Problem, point: Point, direction: Floats, best: Point, promised: float) -> Point:
    """On the loss's exponential tail a Newton step falls short, and going further saves whole Hessians."""
    length, last_length, last_slope = 1.0, 0.0, promised
    while length < _LONGEST and last_slope < (slope := float(np.vdot(best.slope, direction))) < 0.15 * promised:
        secant = (length - last_length) * slope / (last_slope - slope)
        length, last_length, last_slope = min(length + 2 * secant, 3 * length), length, slope
        trial = problem.at(point.theta + length * direction)
        if not trial.value < best.value:
            break
        best = trial
    return best
