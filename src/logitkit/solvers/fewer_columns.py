"""A sparse problem, restated without the columns that are empty, too light to enter, or copies of others.

Hashed text fills a few thousand of a million columns. An empty one costs a pass nothing, but has its place in every
vector. So has a copy, and most pairs of words are copies, since they stand in one document alone.

The scores see only the sum b of the coefficients of m copies. A ridge on them is least with equal shares, where it is
l2 / m * b^2 / 2. Under a lasso any way to share has the same objective, so the first takes it all. Left in, every copy
of a column in use is on the edge of entering: they crowd the working set and make its Hessian singular.
"""

import numpy as np

from logitkit.arrays import Floats
from logitkit.data.rows import KeptColumns, MemoryRows
from logitkit.data.sparse import Sparse
from logitkit.objective.penalties import Lasso, Penalty, Ridge
from logitkit.objective.problem import Problem

_ENTRIES_A_COEFFICIENT = 8  # with more, a ridge's fit saves less than the search for copies takes
_ENTRIES_A_LASSOS_COEFFICIENT = 20  # the same, for light columns
_FEWEST_COLUMNS = 1000
_WORTH_COPYING = 0.5  # the share of the columns that are left


def without_empty_columns(problem: Problem) -> "FewerColumns | None":
    """None unless many are empty."""
    rows = problem.rows
    filled = rows.filled_columns if isinstance(rows, MemoryRows) and _is_elastic_net(problem.penalty) else None
    return filled and FewerColumns(problem, filled)


def without_light_columns(problem: Problem) -> "FewerColumns | None":
    """None unless most can never enter. No residual exceeds one, so no slope exceeds its column's absolute sum."""
    penalty, rows = problem.penalty, problem.rows
    if not (isinstance(rows, MemoryRows) and isinstance(penalty, Lasso) and _is_elastic_net(penalty)):
        return None
    matrix, targets = rows.whole
    if not isinstance(matrix, Sparse) or rows.shape.columns < _FEWEST_COLUMNS or penalty.may_run_away:
        return None
    if rows.shape.entries > _ENTRIES_A_LASSOS_COEFFICIENT * problem.null_theta.size:
        return None
    weights = targets.weighted(np.ones(rows.shape.rows))
    is_light = matrix.absolute_sums(weights) <= penalty.l1[:-1]  # a column with a bad cell stays, to be found
    is_light[0] = False  # never none
    kept = np.flatnonzero(~is_light)
    if len(kept) > _WORTH_COPYING * len(is_light):
        return None
    return FewerColumns(problem, KeptColumns(rows.take_columns(kept), kept, None))


def without_copies(problem: Problem) -> "FewerColumns | None":
    """None unless many are copies, and the penalty is alike for a column and its copies."""
    penalty, rows = problem.penalty, problem.rows
    if not isinstance(rows, MemoryRows) or rows.shape.dense_width or not _is_elastic_net(penalty):
        return None
    l2 = penalty.quadratic.diagonal
    has_ridge = l2.any()
    has_long_columns = rows.shape.entries > _ENTRIES_A_COEFFICIENT * problem.null_theta.size
    if has_ridge and (rows.level_groups or has_long_columns):
        return None
    if penalty.may_run_away or not (distinct := rows.distinct_columns):
        return None
    strengths = [l2, penalty.l1] if isinstance(penalty, Lasso) else [l2]
    if not all(np.array_equal(each[distinct.firsts], each[:-1]) for each in strengths):
        return None
    return SharedAmongCopies(problem, distinct) if has_ridge else FewerColumns(problem, distinct)


def _is_elastic_net(penalty: Penalty) -> bool:
    """Whether it holds each coefficient towards zero on its own."""
    return type(penalty) in (Penalty, Lasso) and penalty.quadratic.is_diagonal


class FewerColumns:
    """The columns that are left out get zero."""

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


class SharedAmongCopies(FewerColumns):
    """A column that is kept stands for all its copies, which get equal shares of its coefficient."""

    def __init__(self, problem: Problem, columns: KeptColumns) -> None:
        super().__init__(problem, columns)
        places = np.empty(self._size, np.intp)
        places[self._kept] = np.arange(len(self._kept))
        self._places = np.append(places[self._firsts], places[-1])
        self._counts = np.bincount(self._places)
        penalty = self.problem.penalty
        ridge = Ridge(penalty.quadratic.diagonal / self._counts)
        self.problem.penalty = Lasso(ridge, penalty.l1) if isinstance(penalty, Lasso) else Penalty(ridge)

    def widen(self, theta: Floats) -> Floats:
        return np.asarray(theta / self._counts).take(self._places, axis=1)
