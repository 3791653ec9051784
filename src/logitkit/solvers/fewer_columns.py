"""A sparse problem, restated without columns whose coefficients can be left at zero.

Hashed text fills a few thousand of a million columns. An empty one costs a pass nothing, but has its place in every
vector.

Under a lasso, any way to share a coefficient among copies of a column has the same objective, so the first takes it
all. Left in, every copy of a column in use is on the edge of entering: they crowd the working set and make its Hessian
singular.
"""

import numpy as np

from logitkit.arrays import Floats
from logitkit.data.rows import KeptColumns, MemoryRows
from logitkit.objective.penalties import Lasso, Penalty
from logitkit.objective.problem import Problem


class FewerColumns:
    @classmethod
    def without_empty(cls, problem: Problem) -> "FewerColumns | None":
        """None unless many are empty, and the penalty holds each coefficient towards zero on its own."""
        penalty, rows = problem.penalty, problem.rows
        if not isinstance(rows, MemoryRows) or type(penalty) not in (Penalty, Lasso):
            return None
        filled = rows.filled_columns if penalty.quadratic.is_diagonal else None
        return cls(problem, filled) if filled else None

    @classmethod
    def without_copies(cls, problem: Problem) -> "FewerColumns | None":
        """None unless the penalty is L1 alone, and alike for a column and its copies."""
        penalty, rows = problem.penalty, problem.rows
        if type(penalty) is not Lasso or not isinstance(rows, MemoryRows) or rows.shape.dense_width:
            return None
        if penalty.quadratic.diagonal.any() or penalty.may_run_away or not (distinct := rows.distinct_columns):
            return None
        return cls(problem, distinct) if np.array_equal(penalty.l1[distinct.firsts], penalty.l1[:-1]) else None

    def __init__(self, problem: Problem, columns: KeptColumns) -> None:
        self._size = problem.rows.shape.columns + 1
        self._firsts = columns.firsts
        self._kept = np.append(columns.kept, -1)
        self.problem = Problem(
            columns.rows, problem.loss, problem.penalty.take_columns(columns.kept), problem.fit_intercept
        )

    def narrow(self, theta: Floats) -> Floats:
        if self._firsts is None:
            return theta.take(self._kept, axis=1)
        firsts = np.append(self._firsts, self._size - 1)
        return np.array([np.bincount(firsts, line)[self._kept] for line in theta])

    def widen(self, theta: Floats) -> Floats:
        wide = np.zeros((len(theta), self._size))
        wide[:, self._kept] = theta
        return wide
