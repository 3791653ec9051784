"""Coordinate ascent on the dual: the step for a ridge on sparse rows that are far fewer than their columns.

Such rows share few columns, so the dual's Hessian is nearly diagonal however weak the penalty, while the primal's has
a condition number that grows with C.
"""

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.data.matrix import Shape
from logitkit.data.sparse import Sparse
from logitkit.kernels import dual
from logitkit.objective.losses import Binomial
from logitkit.objective.problem import Centring, Point, Problem, finite
from logitkit.solvers.steps.base import Proposal, Step

EPOCHS = 4  # for one move
_COLUMNS_A_ROW = 3
_MOST_ROUNDS = 10
_FEW_ROWS = 100
_INTERCEPT_GIVE = 0.03  # as a share of the rows' mean squared length
_SLOW = 0.4  # an epoch gains this share of what the last but one did
_MOST_STRAGGLERS = 1 / 8  # of the rows
_LEAST_GAIN = 0.3  # for a straggler, as a share of their mean
_VISITS_A_REACH = 0.1  # after one epoch


def is_wide_enough(shape: Shape) -> bool:
    """With fewer columns the rows share too many of them, and the primal is the quicker."""
    return shape.columns >= _COLUMNS_A_ROW * shape.rows


def penalty_weakness(problem: Problem) -> float:
    """How far a typical row's doubt moves its own score, in a problem that the dual can solve.

    Where that is little, the primal is well conditioned too, and a pass costs less than an epoch.
    """
    rows = problem.rows
    assert rows.whole is not None
    few = rows.whole.matrix.take_rows(np.arange(_FEW_ROWS) * rows.shape.rows // _FEW_ROWS)
    assert isinstance(few, Sparse)
    lengths = np.empty(_FEW_ROWS)
    dual.row_lengths(*few.stored, 1 / problem.penalty.quadratic.diagonal[:-1], lengths)
    return float(lengths.mean() * rows.class_weights.sum() / rows.shape.rows)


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
        self._reaches = np.abs(signed_weights) * lengths  # how far a unit of doubt moves each row's own score
        self._epoch_gains: list[float] = []
        self._is_slow = False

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
        doubts, signed_weights = self._rows.T[:2]
        before = doubts.copy()
        self._ascend(self._runs, dual.ROWS_IN_A_RUN)
        gains = (doubts - before) ** 2 * self._reaches * np.abs(signed_weights)  # roughly
        self._epoch_gains.append(float(gains.sum()))
        self._is_slow |= len(self._epoch_gains) > 2 and self._epoch_gains[-1] > _SLOW * self._epoch_gains[-3]
        if self._is_slow:
            self._revisit_stragglers(gains)

    def _revisit_stragglers(self, gains: Floats) -> None:
        """Where a few rows made most of an epoch's gain, spend up to another epoch's time on them alone.

        Near copies with different labels must raise their doubts together. A visit to one undoes nearly all that the
        other's did, so the visits that they need grow with their reach.
        """
        count = int(_MOST_STRAGGLERS * len(gains))
        chosen = np.argpartition(-gains, count)[:count]
        if not gains[chosen].sum() > gains.sum() / 2:
            return
        chosen = chosen[gains[chosen] > _LEAST_GAIN * gains[chosen].mean()]
        visits = int(min(_VISITS_A_REACH * self._reaches[chosen].mean(), len(gains) / len(chosen)))
        if visits > 1:
            self._ascend(np.tile(self._random.permutation(chosen), visits), run_length=1)

    def _ascend(self, runs: Ints, run_length: int) -> None:
        self._intercept = dual.ascend(
            *self._stored, runs, run_length, self._rows, self._inverse_l2, self._coef, self._intercept, self._give
        )

    def _centring(self) -> Centring:
        assert self._problem.rows.whole is not None
        doubts, signed_weights = self._rows.T[:2]
        curvatures = (np.abs(signed_weights) * doubts * (1 - doubts))[None]
        sums = self._problem.rows.whole.matrix.transposed(curvatures)
        return Centring.of(np.append(sums, curvatures.sum() * self._problem.fit_intercept)[None])
