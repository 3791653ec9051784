"""A lasso restated without the columns that are copies of others.

Any way to share a coefficient among copies has the same objective, so the first takes it all. Left in, every copy of a
column in use is on the edge of entering: they crowd the working set and make its Hessian singular.
"""

import numpy as np

from logitkit.arrays import Floats
from logitkit.data.rows import DistinctColumns, MemoryRows
from logitkit.objective.penalties import Lasso
from logitkit.objective.problem import Problem


class MergedCopies:
    @classmethod
    def of(cls, problem: Problem) -> "MergedCopies | None":
        """None unless the penalty is L1 alone, and alike for a column and its copies."""
        penalty, rows = problem.penalty, problem.rows
        if type(penalty) is not Lasso or not isinstance(rows, MemoryRows) or rows.shape.dense_width:
            return None
        if penalty.quadratic.diagonal.any() or penalty.may_run_away or not (distinct := rows.distinct_columns):
            return None
        return cls(problem, distinct) if np.array_equal(penalty.l1[distinct.firsts], penalty.l1[:-1]) else None

    def __init__(self, problem: Problem, distinct: DistinctColumns) -> None:
        self._firsts = np.append(distinct.firsts, len(distinct.firsts))
        self._kept = np.append(distinct.kept, -1)
        penalty = problem.penalty.take_columns(distinct.kept)
        self.problem = Problem(distinct.rows, problem.loss, penalty, problem.fit_intercept)

    def narrow(self, theta: Floats) -> Floats:
        return np.array([np.bincount(self._firsts, line)[self._kept] for line in theta])

    def widen(self, theta: Floats) -> Floats:
        wide = np.zeros((len(theta), len(self._firsts)))
        wide[:, self._kept] = theta
        return wide
