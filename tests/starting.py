"""Runs the Newton loop from a chosen kind of step."""

import numpy as np

from logitkit.solvers.newton import minimise
from logitkit.solvers.newton_options import sample_size
from logitkit.solvers.selection import StepSelector
from logitkit.solvers.termination import Settings, Status


def minimum_from(step, problem, tol=1e-8, if_offered=False):
    """With no `step`, the cost model chooses."""
    size = sample_size(problem)
    with np.errstate(all="ignore"):
        point = problem.at(problem.null_theta)
        sample = problem.rows.sample(size) if size else None
        if if_offered and step not in (None, *(option.name for option in StepSelector(problem, sample, point).options)):
            return None
        selector = StepSelector(problem, sample, point, first=step)
        minimum = minimise(problem, point, selector, Settings(tol, 1000), may_run_away=False)
    assert step in (None, minimum.solver.split("+")[0])
    assert minimum.status is Status.CONVERGED
    return minimum
