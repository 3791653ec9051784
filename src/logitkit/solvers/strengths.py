"""The range of a penalty's strengths over which the fit changes."""

import math
from typing import NamedTuple

import numpy as np

from logitkit.arrays import Floats
from logitkit.data.rows import Rows
from logitkit.objective import sums
from logitkit.objective.losses import loss_for
from logitkit.objective.penalties import Penalty
from logitkit.objective.problem import Problem, finite
from logitkit.solvers.solve import solve
from logitkit.solvers.termination import Settings

_LEADING_COLUMNS = 10


class StrengthRange(NamedTuple):
    strongest: float
    weakest: float


_ANY_RANGE = StrengthRange(1.0, 1e-3)


def useful_strengths(rows: Rows, unit: Penalty, fit_intercept: bool) -> tuple[StrengthRange, StrengthRange]:
    """For the L1 part of `unit` alone, then for its quadratic part alone. `unit` has both at strength one.

    A lasso is empty until its strength falls below some column's slope, and a ridge matters to a column until its
    strength falls below that column's curvature. The weak ends free the columns with the smallest units too: between
    two columns' scales the score is flat, and a grid that ended there would seem to have nothing more to gain.
    """
    problem = Problem(rows, loss_for(rows), unit, fit_intercept)
    theta = _at_infinite_strength(problem)
    gradient = finite(problem.at(theta).gradient)[:, :-1]
    sums_by_curvature, squares = problem.curvature_moments(theta).mean(axis=1)
    total = sums_by_curvature[-1]
    curvatures = squares[:-1] - (sums_by_curvature[:-1] ** 2 / total if total > 0 else 0)
    varies = curvatures > 1e-12 * squares[:-1]
    curvatures = np.where(varies, curvatures, 0)
    promise = np.divide(np.abs(gradient).max(axis=0) ** 2, curvatures, out=np.zeros(len(varies)), where=varies)

    def smallest(values: Floats, promises: Floats) -> float:
        """Not the least of all, which in sparse text belongs to a word too rare to matter."""
        leading = np.argsort(promises)[-_LEADING_COLUMNS:]
        return float(min(np.quantile(values, 0.1, method="lower"), values[leading].min()))

    lasso = ridge = _ANY_RANGE
    steepest_possible = np.sqrt(curvatures) * math.sqrt(rows.class_weights.sum())
    possible_pull = unit.pull(np.array([steepest_possible, -steepest_possible]))
    if (live := varies & (possible_pull > 0)).any():
        # The margin keeps rounding from letting a column in at the first strength.
        empty = float(max(unit.pull(gradient)[live].max(), 1e-6 * possible_pull[live].max())) * (1 + 1e-6)
        lasso = StrengthRange(empty, min(1e-3 * empty, 1e-2 * smallest(possible_pull[live], promise[live])))
    l2 = unit.quadratic.diagonal[:-1]
    if (live := varies & (l2 > 0)).any():
        ratios = curvatures[live] / l2[live]
        flat = 10 * float(ratios.sum())  # the trace bounds the curvature in every direction
        ridge = StrengthRange(flat, min(1e-7 * flat, 1e-2 * smallest(ratios, promise[live])))
    return lasso, ridge


def _at_infinite_strength(problem: Problem) -> Floats:
    """The optimum with only the columns that the L1 part leaves alone."""
    rows, unit = problem.rows, problem.penalty
    if not unit.sparse.any() or (unit.sparse.all() and not rows.has_offset and not problem.null_theta[:, :-1].any()):
        return problem.null_theta
    squares = finite(rows.reduce(sums.weighted_moments, seconds=2 * problem.pass_seconds))[1, 0]
    # No residual exceeds one, so by Cauchy-Schwarz no column's slope reaches this.
    steepest = np.sqrt(np.where(squares > 0, squares, 1)[:-1]) * math.sqrt(squares[-1])
    barrier = 2 * math.sqrt(problem.loss.outputs) * float(unit.pull(np.array([steepest, -steepest])).max())
    barred = Problem(rows, problem.loss, unit.times(barrier or 1.0), problem.fit_intercept)
    return solve(barred, Settings(tol=1e-14, max_iter=100)).theta
