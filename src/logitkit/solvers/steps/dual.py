"""Coordinate ascent on the dual: the step for a ridge on sparse rows that are fewer than their columns.

Such rows share few columns, so the dual's Hessian is nearly diagonal however weak the penalty, while the primal's has
a condition number that grows with C.
"""

import numpy as np

from logitkit.arrays import Floats
from logitkit.data.sparse import Sparse
from logitkit.kernels import dual
from logitkit.objective.losses import Binomial
from logitkit.objective.problem import Centring, Point, Problem, finite
from logitkit.solvers.steps.base import Proposal, Step

EPOCHS = 4  # for one move
_MOST_ROUNDS = 10
_FEW_ROWS = 100
_INTERCEPT_GIVE = 0.03  # as a share of the rows' mean squared length


def _few_rows(problem: Problem) -> tuple[Sparse, Floats]:
    """And their squared lengths, in the penalty's metric."""
    rows = problem.rows
    assert rows.whole is not None
    few = rows.whole.matrix.take_rows(np.arange(_FEW_ROWS) * rows.shape.rows // _FEW_ROWS)
    assert isinstance(few, Sparse)
    lengths = np.empty(_FEW_ROWS)
    dual.row_lengths(*few.stored, 1 / problem.penalty.quadratic.diagonal[:-1], lengths)
    return few, lengths


def penalty_weakness(problem: Problem) -> float:
    """How far a typical row's doubt moves its own score, in a problem that the dual can solve.

    Where that is little, the primal is well conditioned too, and a pass costs less than an epoch.
    """
    _, lengths = _few_rows(problem)
    return float(lengths.mean() * problem.rows.class_weights.sum() / problem.rows.shape.rows)


def row_overlap(problem: Problem) -> float:
    """The mean product of two rows, over that of a row with itself. The dual is slow where common words raise it."""
    few, lengths = _few_rows(problem)
    total = few.transposed(np.ones((1, _FEW_ROWS)))[0]
    squared_total = total**2 @ (1 / problem.penalty.quadratic.diagonal[:-1])
    return float((squared_total / (lengths.sum() + 1e-300) - 1) / (_FEW_ROWS - 1))


class DualStep(Step):
    """It keeps its own iterate, and proposes a move to wherever that has got to."""

    @staticmethod
    def can_solve(problem: Problem) -> bool:
        block = problem.rows.whole
        is_sparse = block is not None and isinstance(block.matrix, Sparse)
        return is_sparse and problem.penalty.is_ridge and type(problem.loss) is Binomial

    def __init__(self, problem: Problem, point: Point) -> None:
        assert problem.rows.whole is not None
        matrix, targets = problem.rows.whole
        assert isinstance(matrix, Sparse)
        self._problem = problem
        self._stored = matrix.stored
        self._inverse_l2 = 1 / problem.penalty.quadratic.diagonal[:-1]
        lengths = np.empty(matrix.shape.rows)
        dual.row_lengths(*self._stored, self._inverse_l2, lengths)
        signed_weights = targets.weighted(2.0 * targets.labels - 1)
        doubts = np.zeros(len(lengths))
        self._coef = np.zeros(matrix.shape.columns)
        if point.theta[0, :-1].any():
            _, residuals = problem.loss.evaluate(matrix.scores(point.theta, targets.offset), targets)
            np.divide(-residuals[0], signed_weights, out=doubts, where=signed_weights != 0)
            self._coef = -point.gradient[0, :-1] * self._inverse_l2
        offsets = targets.offset[:, 0] if targets.offset.size else np.zeros(len(lengths))
        self._rows = np.column_stack([doubts, signed_weights, offsets, finite(lengths)])
        self._runs = np.arange(0, len(lengths), dual.ROWS_IN_A_RUN)
        self._random = np.random.default_rng(0)
        self._intercept = float(point.theta[0, -1])
        self._give = _INTERCEPT_GIVE * float(lengths.mean()) * problem.fit_intercept

    def propose(self, point: Point, goal: float) -> Proposal:
        # The primal objective does not fall at every epoch, so the ascent goes on until it offers a way down.
        for _ in range(_MOST_ROUNDS):
            for _ in range(EPOCHS):
                self._epoch()
            direction = np.append(self._coef, self._intercept) - point.theta
            if (gain := -0.5 * float(np.vdot(point.slope, direction))) > 0:
                break
        self.centring = self._centring()
        return Proposal(direction, max(gain, 0.0))

    def _epoch(self) -> None:
        self._random.shuffle(self._runs)
        # A free intercept needs the signed doubts to sum to zero. This is the method of multipliers for that.
        self._intercept += self._give * float(self._rows[:, 0] @ self._rows[:, 1])
        self._intercept = dual.ascend(
            *self._stored, self._runs, self._rows, self._inverse_l2, self._coef, self._intercept, self._give
        )

    def _centring(self) -> Centring:
        assert self._problem.rows.whole is not None
        doubts, signed_weights = self._rows.T[:2]
        curvatures = (np.abs(signed_weights) * doubts * (1 - doubts))[None]
        sums = self._problem.rows.whole.matrix.transposed(curvatures)
        return Centring.of(np.append(sums, curvatures.sum() * self._problem.fit_intercept)[None])
