"""Coordinate ascent on the dual: the step for a ridge on sparse rows with many columns.

Such rows share few columns, so the dual's Hessian is nearly diagonal however weak the penalty, while the primal's has
a condition number that grows with C.
"""

import math
from abc import abstractmethod
from typing import ClassVar

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.data.sparse import Sparse
from logitkit.kernels import dual
from logitkit.objective.losses import Binomial, Loss
from logitkit.objective.problem import Centring, Point, Problem, finite
from logitkit.solvers.steps.base import Proposal, Step

_MOST_ROUNDS = 10
_INTERCEPT_GIVE = 0.03  # as a share of the rows' mean squared length
_USUAL_ROWS = 0.99  # the share of the rows in that mean
_CAUTION = 10  # each move that ends early makes the next this much harder to end
_SLOW = 0.4  # an epoch gains this share of what the last but one did
_MOST_STRAGGLERS = 1 / 8  # of the rows
_LEAST_GAIN = 0.3  # for a straggler, as a share of their mean
_VISITS_A_REACH = 0.1  # after one epoch


def _mean_without_largest(values: Floats) -> float:
    """A row with a huge cell is no trouble to the dual, unless it sets the scale for the others."""
    kept = math.ceil(_USUAL_ROWS * len(values))
    return float(np.partition(values, kept - 1)[:kept].mean())


class DualStep(Step):
    """It keeps its own iterate, and proposes a move to wherever that has got to. A subclass has one loss's iterate."""

    loss_type: ClassVar[type[Loss]]
    fewest_epochs: ClassVar[int]  # for one move, as is the next
    most_epochs: ClassVar[int]

    @classmethod
    def can_solve(cls, problem: Problem) -> bool:
        block = problem.rows.whole
        is_sparse = block is not None and isinstance(block.matrix, Sparse)
        return is_sparse and problem.penalty.is_ridge and type(problem.loss) is cls.loss_type

    def __init__(self, problem: Problem, point: Point) -> None:
        assert problem.rows.whole is not None
        matrix, self._targets = problem.rows.whole
        assert isinstance(matrix, Sparse)
        self._problem = problem
        self._matrix = matrix
        self._inverse_l2 = 1 / problem.penalty.quadratic.diagonal[:-1]
        self._lengths = np.empty(matrix.shape.rows)
        dual.row_lengths(*matrix.stored, self._inverse_l2, self._lengths)
        self._weights = self._targets.weighted(np.ones(matrix.shape.rows))
        self._reaches = self._weights * finite(self._lengths)  # how far a unit of doubt moves each row's own score
        usual_length = _mean_without_largest(self._lengths)
        self._give = _INTERCEPT_GIVE * usual_length * problem.fit_intercept
        # The primal's duality gap is at least about this many times the last epoch's gain.
        self._gap_for_gain = 1 + usual_length * float(self._weights.mean())
        self._runs = np.arange(0, matrix.shape.rows, dual.ROWS_IN_A_RUN)
        self._random = np.random.default_rng(0)
        self._epoch_gains: list[float] = []
        self._is_slow = False

    @abstractmethod
    def _theta(self) -> Floats: ...

    @abstractmethod
    def _curvatures(self) -> Floats:
        """(outputs, rows)"""

    @abstractmethod
    def _visit(self, runs: Ints, run_length: int) -> None:
        """That many rows from each of `runs` on."""

    @abstractmethod
    def _visit_all(self, runs: Ints, run_length: int) -> Floats:
        """Returns roughly what each row gained.

        A free intercept needs the residuals to sum to zero, so it first takes a step of the method of multipliers.
        """

    def propose(self, point: Point, goal: float) -> Proposal:
        # The primal objective does not fall at every epoch, so the ascent goes on until it offers a way down.
        for _ in range(_MOST_ROUNDS):
            self._ascend(goal)
            direction = self._theta() - point.theta
            if (gain := -0.5 * float(np.vdot(point.slope, direction))) > 0:
                break
        curvatures = self._curvatures()
        totals = curvatures.sum(axis=1) * self._problem.fit_intercept
        self.centring = Centring.of(np.column_stack([self._matrix.transposed(curvatures), totals]))
        return Proposal(direction, max(gain, 0.0))

    def _ascend(self, goal: float) -> None:
        for epochs in range(1, self.most_epochs + 1):
            self._epoch()
            if epochs >= self.fewest_epochs and self._gap_for_gain * self._epoch_gains[-1] <= goal:
                self._gap_for_gain *= _CAUTION  # any further move will mean that this was too soon
                break

    def _epoch(self) -> None:
        self._random.shuffle(self._runs)
        gains = self._visit_all(self._runs, dual.ROWS_IN_A_RUN)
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
            self._visit(np.tile(self._random.permutation(chosen), visits), run_length=1)


class BinomialDualStep(DualStep):
    loss_type = Binomial
    fewest_epochs = most_epochs = 4

    def __init__(self, problem: Problem, point: Point) -> None:
        super().__init__(problem, point)
        targets = self._targets
        signed_weights = self._weights * (2.0 * targets.labels - 1)
        doubts = np.zeros(len(signed_weights))
        self._coef = np.zeros(self._matrix.shape.columns)
        if point.theta[0, :-1].any():
            _, residuals = problem.loss.evaluate(self._matrix.scores(point.theta, targets.offset), targets)
            np.divide(-residuals[0], signed_weights, out=doubts, where=signed_weights != 0)
            self._coef = -point.gradient[0, :-1] * self._inverse_l2
        offsets = targets.offset[:, 0] if targets.offset.size else np.zeros(len(doubts))
        self._rows = np.column_stack([doubts, signed_weights, offsets, self._lengths])
        self._intercept = float(point.theta[0, -1])

    def _theta(self) -> Floats:
        return np.append(self._coef, self._intercept)[None]

    def _curvatures(self) -> Floats:
        doubts = self._rows[:, 0]
        return np.asarray(self._weights * doubts * (1 - doubts))[None]

    def _visit_all(self, runs: Ints, run_length: int) -> Floats:
        doubts, signed_weights = self._rows.T[:2]
        self._intercept += self._give * float(doubts @ signed_weights)
        before = doubts.copy()
        self._visit(runs, run_length)
        return np.asarray((doubts - before) ** 2 * self._reaches * self._weights)

    def _visit(self, runs: Ints, run_length: int) -> None:
        self._intercept = dual.ascend(
            *self._matrix.stored,
            runs,
            run_length,
            self._rows,
            self._inverse_l2,
            self._coef,
            self._intercept,
            self._give,
        )
