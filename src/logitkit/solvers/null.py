"""An L1 penalty so strong that no column enters. One pass shows that, where storing them by column takes several."""

from logitkit.objective.penalties import Lasso
from logitkit.objective.problem import Problem
from logitkit.solvers.newton import Minimum
from logitkit.solvers.termination import Settings, Status

_NAME = "null"
_FEWEST_COLUMNS = 300
_MOST_ENTRIES = 500_000  # larger fits start with this pass anyway


def null_if_optimal(problem: Problem, settings: Settings) -> Minimum | None:
    """None too where the pass would not pay. With an offset the null model's intercepts are not their optimum."""
    rows, penalty = problem.rows, problem.penalty
    if rows.shape.dense_width or rows.shape.columns < _FEWEST_COLUMNS or rows.shape.entries > _MOST_ENTRIES:
        return None
    if rows.whole is None or rows.has_offset or type(penalty) is not Lasso or not penalty.is_all_sparse:
        return None
    point = problem.at(problem.null_theta)
    if not penalty.pull(point.slope[:, :-1]).max() <= 1:
        return None
    settings.report(0, point.value, 0.0, _NAME)
    return Minimum(point.theta, point.value, Status.CONVERGED, 0.0, 0, _NAME, False)
