"""A step that is on offer, and what it costs in passes."""

from collections.abc import Callable
from typing import NamedTuple

from logitkit.objective.problem import Point
from logitkit.solvers.steps.base import Step

AFFORDABLE = 10  # passes that a first step may cost


class StepOption(NamedTuple):
    name: str
    passes: float  # what building it costs
    build: Callable[[Point], Step]
    is_exact: bool = False
    is_reusable: bool = True  # whether later moves need no new build
    move_passes: float = 1  # what each of those costs
    drifts: bool = False  # whether it can go stale while the objective hardly falls
    builds: float = 1  # how many builds a change to it commits the fit to
    allowance: float = AFFORDABLE  # a fit starts on it, and does not outgrow it, if it costs no more
    rebuilding_passes: float | None = None  # where a second build costs less than the first
    staleness: float = 1.1  # a step is stale once the objective has fallen by this factor since it was built
    crosses_kinks: bool = False  # whether it is reusable, and yet lets coefficients enter and leave within a move
    is_in_reserve: bool = False  # for a fit that stalls or is short of iterations: the step before it is quicker
