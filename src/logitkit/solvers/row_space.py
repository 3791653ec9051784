"""A wide ridge problem, restated with as many columns as it has rows.

At the optimum l2 * w = -X' residuals, so w lies in a space of that size. With X diag(1 / l2) X' = L L', the scores L v
and the penalty |v|^2 / 2 are those of w = diag(1 / l2) X' inverse(L') v.
"""

import operator

import numpy as np
from scipy.linalg import solve_triangular

from logitkit.arrays import Floats, Ints
from logitkit.data.dense import Dense
from logitkit.data.rows import Block, MemoryRows
from logitkit.data.threads import fold
from logitkit.objective.penalties import elastic_net
from logitkit.objective.penalties.quadratic import reciprocal
from logitkit.objective.problem import Problem, finite
from logitkit.solvers.steps.cholesky import Cholesky, equilibrate

_MOST_ROWS = 2000
_FEWEST_COLUMNS = 300
_COLUMNS_PER_ROW = 3
_CHUNK_CELLS = 1 << 20


class RowSpace:
    @classmethod
    def of(cls, problem: Problem) -> "RowSpace | None":
        """None unless it is a wide, dense ridge in memory."""
        rows = problem.rows
        shape = rows.shape
        is_wide = shape.dense_width == shape.columns > max(_COLUMNS_PER_ROW * shape.rows, _FEWEST_COLUMNS)
        if is_wide and shape.rows <= _MOST_ROWS and problem.penalty.is_ridge and isinstance(rows, MemoryRows):
            return cls(problem, rows)
        return None

    def __init__(self, problem: Problem, rows: MemoryRows) -> None:
        self._matrix, targets = rows.whole
        size = rows.shape.rows
        self._inverse_l2 = 1 / problem.penalty.quadratic.diagonal[:-1]

        def products(columns: Ints) -> Floats:
            turned = Dense(self._matrix.take_columns(columns).to_host().T, np.zeros(size))
            return turned.gram(self._inverse_l2[columns])

        chunks = np.array_split(np.arange(rows.shape.columns), 2 * (size * rows.shape.columns // _CHUNK_CELLS // 2 + 1))
        kernel = finite(fold(products, chunks, operator.iadd, rows.threads)[:-1, :-1].copy())
        self._scales = equilibrate(kernel, kernel.diagonal().copy())
        self._lower = np.tril(Cholesky(kernel).lower)
        design = self._lower * reciprocal(self._scales)[:, None]
        square = MemoryRows(Block(Dense(design, np.zeros(size)), targets), len(rows.class_weights), rows.threads)
        self.problem = Problem(square, problem.loss, elastic_net(1.0, 0.0, np.ones(size)), problem.fit_intercept)

    def widen(self, theta: Floats) -> Floats:
        by_row = solve_triangular(self._lower, theta[:, :-1].T, trans="T", lower=True, check_finite=False).T
        coef = self._matrix.transposed(np.ascontiguousarray(by_row * self._scales)) * self._inverse_l2
        return np.column_stack([coef, theta[:, -1]])
