"""A wide ridge problem, restated with as many columns as it has rows.

At the optimum l2 * w = -X' residuals, so w lies in a space of that size. With X diag(1 / l2) X' = L L', the scores L v
and the penalty |v|^2 / 2 are those of w = diag(1 / l2) X' inverse(L') v.
"""

import math
import operator

import numpy as np
from scipy.linalg import solve, solve_triangular

from logitkit.arrays import Floats, Ints
from logitkit.data import costs
from logitkit.data.dense import Dense
from logitkit.data.matrix import Shape
from logitkit.data.rows import Block, MemoryRows
from logitkit.data.threads import fold
from logitkit.objective.penalties import elastic_net
from logitkit.objective.penalties.quadratic import reciprocal
from logitkit.objective.problem import Centring, Problem, finite
from logitkit.solvers.newton import Minimum, relative_gap
from logitkit.solvers.steps.cholesky import Cholesky, equilibrate
from logitkit.solvers.termination import Settings, Status

_NAME = "row-space"
_CLOSER = 1e-4
_MOST_ITERATIONS = 100
_MOST_ROWS = 2000
_FEWEST_COLUMNS = 300
_COLUMNS_PER_ROW = 3
_WORTH = 25  # passes that it saves
_CHUNK_CELLS = 1 << 20
_RIDGE = 0.01  # of the kernel's diagonal
_NO_WEIGHT_RIDGE = 1e6
_MARGINS = np.geomspace(3, 100, 13)
_WORTH_STARTING_FROM = 0.1  # of the null model's loss


class RowSpace:
    @classmethod
    def of(cls, problem: Problem) -> "RowSpace | None":
        """None unless it is a wide, dense ridge in memory."""
        rows = problem.rows
        shape = rows.shape
        is_wide = shape.dense_width == shape.columns > max(_COLUMNS_PER_ROW * shape.rows, _FEWEST_COLUMNS)
        if not (is_wide and shape.rows <= _MOST_ROWS and problem.penalty.is_ridge and isinstance(rows, MemoryRows)):
            return None
        turned = Shape(shape.columns, shape.rows, shape.rows, 0.0)
        return cls(problem, rows) if costs.gram_seconds(turned) <= _WORTH * problem.pass_seconds else None

    def __init__(self, problem: Problem, rows: MemoryRows) -> None:
        self._matrix, targets = rows.whole
        self._targets = targets
        size = rows.shape.rows
        self._inverse_l2 = 1 / problem.penalty.quadratic.diagonal[:-1]

        def products(columns: Ints) -> Floats:
            turned = Dense(self._matrix.take_columns(columns).to_host().T, np.zeros(size))
            return turned.gram(self._inverse_l2[columns])

        chunks = np.array_split(np.arange(rows.shape.columns), 2 * (size * rows.shape.columns // _CHUNK_CELLS // 2 + 1))
        kernel = finite(fold(products, chunks, operator.iadd, rows.threads)[:-1, :-1].copy())
        self._scales = equilibrate(kernel, kernel.diagonal().copy())
        self._kernel = kernel
        self._lower = np.tril(Cholesky(kernel).lower)
        design = self._lower * reciprocal(self._scales)[:, None]
        square = MemoryRows(Block(Dense(design, np.zeros(size)), targets), len(rows.class_weights), rows.threads)
        self.problem = Problem(square, problem.loss, elastic_net(1.0, 0.0, np.ones(size)), problem.fit_intercept)

    @staticmethod
    def settings_for(settings: Settings) -> Settings:
        """Much closer than those, so that the whole problem's duality gap has closed too."""
        return Settings(settings.tol * _CLOSER, min(settings.max_iter, _MOST_ITERATIONS), settings.polish)

    def start(self) -> Floats | None:
        """The least-squares fit to the labels, times the margin that suits the log-loss best.

        Wide rows can be separated, and under a weak penalty the optimum gives most of them about the same margin. Steps
        from zero would need a move or more for each factor of e in the loss. None where the penalty is too strong.
        """
        problem = self.problem
        loss, targets = problem.loss, self._targets
        shares = np.asarray(loss.shares(targets), np.float64)
        wanted = (shares - 1 / loss.n_classes)[-loss.outputs :] * self._scales
        ridge = np.where(targets.weighted(np.ones(len(self._scales))) > 0, _RIDGE, _NO_WEIGHT_RIDGE)
        by_row = solve(self._kernel + np.diag(ridge), wanted.T, assume_a="pos", check_finite=False)
        direction = np.pad(by_row.T @ self._lower, ((0, 0), (0, 1)))
        best, least = None, _WORTH_STARTING_FROM * problem.null_value
        for margin in _MARGINS:
            theta = np.ascontiguousarray(margin * direction)
            if (value := problem.at(theta).value) < least:
                best, least = theta, value
            elif best is not None:
                break
        return best

    def widen(self, theta: Floats) -> Floats:
        by_row = solve_triangular(self._lower, theta[:, :-1].T, trans="T", lower=True, check_finite=False).T
        coef = self._matrix.transposed(np.ascontiguousarray(by_row * self._scales)) * self._inverse_l2
        return np.column_stack([coef, theta[:, -1]])


def if_proven(problem: Problem, theta: Floats, settings: Settings) -> Minimum | None:
    """A widened optimum, if its duality gap shows that no step need be built for it."""
    theta = problem.balanced(theta)
    if settings.wants_every_digit:
        return None
    point = problem.at(theta)
    gap = problem.duality_gap(point, Centring.of(problem.intercept_lines(point.theta)))
    if not gap <= settings.goal(point.value) < math.inf:
        return None
    settings.report(0, point.value, gap, _NAME)
    return Minimum(point.theta, point.value, Status.CONVERGED, relative_gap(gap, point.value), 0, _NAME, False)
