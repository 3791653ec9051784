"""What the solvers ask of a loss. Scores are (outputs, rows), and every result includes the rows' weights."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from array_api_compat import array_namespace, device

from logitkit.arrays import Floats, Ints
from logitkit.data.matrix import Matrix
from logitkit.data.targets import NO_OFFSET, Targets
from logitkit.kernels import link
from logitkit.kernels.link import SCRATCH_LINES, Link


class Loss(ABC):
    """The cross-entropy between each row's labels and the probabilities that its scores give."""

    outputs: int
    n_classes: int
    ignores_common_shift: bool  # whether adding one number to all of a row's scores changes nothing

    def link(self, targets: Targets) -> Link | None:
        """What a kernel needs to compute this loss in the same pass as the scores, if there is such a kernel."""
        return None

    def evaluate(self, scores: Any, targets: Targets) -> tuple[Any, Any]:
        """Each row's loss, and its derivatives in the scores, in any array library. `scores` may be overwritten."""
        if isinstance(scores, np.ndarray) and (compiled := self.link(targets)) is not None:
            scores = np.ascontiguousarray(scores)
            scratch = np.empty((SCRATCH_LINES, scores.shape[1]), scores.dtype)
            link.residuals(compiled, scores, scratch, np.zeros((self.outputs, 2)))
            return scratch[0], scores
        losses, residuals = self._unweighted(scores, targets)
        if not targets.weights.shape[0]:
            return losses, residuals
        weights = array_namespace(scores).astype(targets.weights, scores.dtype, copy=False)
        residuals *= weights
        return losses * weights, residuals

    @abstractmethod
    def _unweighted(self, scores: Any, targets: Targets) -> tuple[Any, Any]:
        """`evaluate` in the scores' own library. Each operation on them is a sweep over a device's memory."""

    def evaluate_several(self, scores: Floats, targets: Targets) -> tuple[Floats, Floats]:
        """For several models, whose scores are (models, outputs, rows) and already hold any offset.

        They count as one model on a copy of the rows for each, since many short calls would keep other threads waiting.
        """
        models = len(scores)
        copies = Targets.joined([targets._replace(offset=NO_OFFSET)] * models)
        losses, residuals = self.evaluate(scores.swapaxes(0, 1).reshape(self.outputs, -1), copies)
        return losses.reshape(models, -1), residuals.reshape(self.outputs, models, -1).swapaxes(0, 1)

    def null_curvatures(self, intercepts: Floats) -> Floats:
        """Those of a row of unit weight whose scores are the `intercepts` alone: (outputs, 1)."""
        return self.curvatures(intercepts.copy(), Targets(np.zeros(1, np.int32)))

    def rough_curvatures(self, scores: Any, targets: Targets) -> tuple[Any, Any]:
        """Each row's total curvature, and `curvatures`: as quick and portable as `evaluate`, but with fewer digits."""
        xp = array_namespace(scores)
        # The residuals of rows that all belong to the first class are the probabilities, less one in that class.
        unweighted = Targets(xp.zeros_like(targets.labels))
        _, residuals = self.with_hard_labels().evaluate(scores, unweighted)
        sizes = xp.abs(residuals)
        sizes *= 1 - sizes
        if targets.weights.shape[0]:
            sizes *= xp.astype(targets.weights, sizes.dtype, copy=False)
        curvatures = xp.abs(sizes)
        return xp.sum(curvatures, axis=0), curvatures

    def with_hard_labels(self) -> "Loss":
        return self

    def shares(self, targets: Targets) -> Any:
        """How much of each row belongs to each class: (classes, rows)."""
        return indicators(targets.labels, self.n_classes)

    def observations(self, targets: Targets) -> tuple[Ints, Ints]:
        """Each row that counts, and a class that was seen in it."""
        rows = np.flatnonzero(targets.weights) if targets.weights.size else np.arange(len(targets.labels))
        return rows, targets.labels[rows]

    def null_value(self, class_weights: Floats, fit_intercept: bool) -> float:
        """The least loss with no columns and no offset."""
        total = float(class_weights.sum())
        if fit_intercept:
            return float(class_weights @ np.log(total / class_weights))
        return total * math.log(self.n_classes)

    @abstractmethod
    def null_intercepts(self, class_weights: Floats) -> Floats:
        """The intercepts that give `null_value`."""

    @abstractmethod
    def class_scores(self, scores: Any) -> Any:
        """A score for every class, whose softmax is the probabilities: (classes, rows)."""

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


def indicators(labels: Any, n_classes: int) -> Any:
    classes = array_namespace(labels).arange(n_classes, dtype=labels.dtype, device=device(labels))
    return classes[:, None] == labels
