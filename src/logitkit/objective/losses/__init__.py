"""The two losses, defined on scores alone. Their values and gradients are the kernels in `kernels/link.py`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from logitkit.arrays import Floats
from logitkit.data.matrix import Matrix
from logitkit.data.rows import Rows
from logitkit.data.targets import Targets
from logitkit.kernels.link import binomial_curvature

_VANISHED = 230.0  # a score this far behind has probability zero in the kernels


class Loss(ABC):
    outputs: int
    softmax: bool

    @abstractmethod
    def null_intercepts(self, class_weights: Floats) -> Floats:
        """The best intercepts with no columns and no offset."""

    @abstractmethod
    def curvatures(self, scores: Floats, targets: Targets) -> Floats:
        """Each row's second derivative in each of its scores."""

    @abstractmethod
    def curvature_times(self, scores: Floats, changes: Floats, targets: Targets) -> Floats:
        """How each row's residuals move when its scores change."""

    @abstractmethod
    def hessian(self, matrix: Matrix, scores: Floats, targets: Targets) -> Floats:
        """In the order of `theta.ravel()`."""

    @abstractmethod
    def reach(self, scores: Floats, changes: Floats) -> float:
        """The most that `changes` move the log-odds of two classes, in any row that has curvature or may gain it."""


class Binomial(Loss):
    outputs, softmax = 1, False

    def null_intercepts(self, class_weights: Floats) -> Floats:
        return np.asarray(np.log(class_weights[1:] / class_weights[0]))

    def curvatures(self, scores: Floats, targets: Targets) -> Floats:
        curvatures = scores.copy()
        binomial_curvature(curvatures[0], targets.weights)
        return curvatures

    def curvature_times(self, scores: Floats, changes: Floats, targets: Targets) -> Floats:
        return self.curvatures(scores, targets) * changes

    def hessian(self, matrix: Matrix, scores: Floats, targets: Targets) -> Floats:
        return matrix.gram(self.curvatures(scores, targets)[0])

    def reach(self, scores: Floats, changes: Floats) -> float:
        sizes = np.abs(changes)
        return float((sizes * (np.abs(scores) - sizes < _VANISHED)).max(initial=0))


@dataclass(frozen=True)
class Multinomial(Loss):
    outputs: int
    softmax = True

    def null_intercepts(self, class_weights: Floats) -> Floats:
        logs = np.log(class_weights)
        return np.asarray(logs - logs.mean())

    @staticmethod
    def probabilities(scores: Floats) -> Floats:
        behind = scores - scores.max(axis=0)
        odds = np.exp(np.maximum(behind, -_VANISHED)) * (behind > -_VANISHED)
        return np.asarray(odds / odds.sum(axis=0))

    def curvatures(self, scores: Floats, targets: Targets) -> Floats:
        p = self.probabilities(scores)
        # 1 - p loses its digits as p nears one, so there it is the sum of the other probabilities.
        leads = p > 0.5
        return targets.weighted(p * np.where(leads, p.sum(axis=0, where=~leads), 1 - p))

    def curvature_times(self, scores: Floats, changes: Floats, targets: Targets) -> Floats:
        p = self.probabilities(scores)
        # Measured from the leading class's change, so that nothing cancels as its probability nears one.
        changes = changes - np.take_along_axis(changes, p.argmax(axis=0)[None], axis=0)
        return targets.weighted(p * (changes - (p * changes).sum(axis=0)))

    def hessian(self, matrix: Matrix, scores: Floats, targets: Targets) -> Floats:
        # diag(p) - pp' is the sum over pairs of p_a p_b (e_a - e_b)(e_a - e_b)': one Gram a pair, and no cancellation.
        p, size = self.probabilities(scores), matrix.shape.columns + 1
        blocks = np.zeros((self.outputs, size, self.outputs, size))
        for a in range(self.outputs):
            for b in range(a):
                gram = matrix.gram(targets.weighted(p[a] * p[b]))
                blocks[a, :, b] = blocks[b, :, a] = -gram
                blocks[a, :, a] += gram
                blocks[b, :, b] += gram
        return blocks.reshape(self.outputs * size, -1)

    def reach(self, scores: Floats, changes: Floats) -> float:
        moved = scores + changes
        live = np.maximum(scores - scores.max(axis=0), moved - moved.max(axis=0)) > -_VANISHED
        spread = changes.max(axis=0, initial=-np.inf, where=live) - changes.min(axis=0, initial=np.inf, where=live)
        return float(spread.max(initial=0))


def loss_for(rows: Rows) -> Loss:
    """The log-loss that suits these rows' labels."""
    n_classes = len(rows.class_weights)
    return Binomial() if n_classes == 2 else Multinomial(n_classes)
