"""Whether a few huge cells have rounded the other rows out of a Hessian, so that it can prove nothing."""

import numpy as np

from logitkit.data.far_cells import sampled_sizes
from logitkit.objective.problem import Point, Problem

_SWAMPED = 1e10  # times a column's ordinary cells. A singular Hessian's proof allows for about the square of this.


def is_swamped(problem: Problem, point: Point, goal: float) -> bool:
    """Only rows in memory are judged. It takes two passes."""
    rows, penalty = problem.rows, problem.penalty
    if rows.whole is None:
        return False
    matrix, targets = rows.whole
    sizes = sampled_sizes(matrix, targets.weights)
    ordinary = sizes.min(axis=0, where=sizes > 0, initial=np.inf)
    lines, squares = problem.with_intercept.curvature_moments(point.theta)
    is_lost = (np.sqrt(squares / (lines[:, -1:] + 1e-300))[:, :-1] > _SWAMPED * ordinary).any(axis=0)
    # No residual exceeds one, so cells that are merely tiny cannot pull against the penalty.
    steepest = ordinary * rows.class_weights.sum()
    can_pull = ~penalty.sparse | (penalty.pull(np.array([steepest, -steepest])) > 1)
    can_gain = steepest > np.sqrt(goal) * np.sqrt(penalty.quadratic.diagonal[:-1])
    return bool((is_lost & can_pull & can_gain).any())
