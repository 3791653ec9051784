"""The dual's ascent for a softmax. An epoch costs about a pass, with none of a move's work on long vectors."""

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.data.sparse import by_column_and_output
from logitkit.kernels import softmax_dual
from logitkit.kernels.link import LOWEST_EXPONENT
from logitkit.objective.losses import Multinomial
from logitkit.objective.problem import Point, Problem
from logitkit.solvers.steps.dual import DualStep

_ROWS_TO_MOVE_AN_INTERCEPT = 20  # under a strong penalty, a rare class's would otherwise be the last thing to settle


class SoftmaxDualStep(DualStep):
    loss_type = Multinomial
    fewest_epochs = 1
    most_epochs = 10

    def __init__(self, problem: Problem, point: Point) -> None:
        super().__init__(problem, point)
        targets, classes = self._targets, len(point.theta)
        if point.theta[:, :-1].any():
            beliefs = Multinomial.probabilities(self._matrix.scores(point.theta, targets.offset)).T
            coef = -point.gradient[:, :-1] * self._inverse_l2
        else:
            beliefs, coef = targets.labels[:, None] == np.arange(classes), point.theta[:, :-1]
        beliefs = np.ascontiguousarray(beliefs, np.float64)
        logs = np.maximum(np.log(beliefs), LOWEST_EXPONENT)
        self._iterate = softmax_dual.Iterate(beliefs, logs, by_column_and_output(coef), point.theta[:, -1].copy())
        self._gives = self._give + problem.fit_intercept * _ROWS_TO_MOVE_AN_INTERCEPT / problem.rows.class_weights
        self._gains = np.zeros(len(beliefs))
        self._room = np.zeros((softmax_dual.ROOM_LINES, self._iterate.coef.shape[1]))

    def _theta(self) -> Floats:
        _, _, coef, intercepts = self._iterate
        theta = np.empty((len(intercepts), len(coef) + 1))
        theta[:, :-1], theta[:, -1] = coef.T[: len(intercepts)], intercepts
        return theta

    def _curvatures(self) -> Floats:
        beliefs = self._iterate.beliefs.T
        return np.multiply(self._weights * beliefs, 1 - beliefs, order="C")

    def _visit_all(self, runs: Ints, run_length: int) -> Floats:
        beliefs, _, _, intercepts = self._iterate
        intercepts += self._gives * (self._problem.rows.class_weights - self._weights @ beliefs)
        self._visit(runs, run_length)
        return self._gains.copy()

    def _visit(self, runs: Ints, run_length: int) -> None:
        softmax_dual.ascend(
            *self._matrix.stored, runs, run_length, self._weights, self._lengths, self._targets.offset,
            self._inverse_l2, self._gives, self._iterate, self._gains, self._room,
        )  # fmt: skip
