"""The log-loss of a softmax, with a score for each class."""

from typing import Any

import numpy as np
from array_api_compat import array_namespace

from logitkit.arrays import Bools, Floats
from logitkit.data.matrix import Matrix
from logitkit.data.targets import Targets
from logitkit.kernels import softmax
from logitkit.kernels.link import Link, MultinomialLink
from logitkit.objective.losses import softmax_hessian
from logitkit.objective.losses.base import Loss, indicators


class Multinomial(Loss):
    ignores_common_shift = True

    def __init__(self, n_classes: int) -> None:
        self.outputs = self.n_classes = n_classes

    def link(self, targets: Targets) -> Link | None:
        return MultinomialLink(targets.labels, targets.weights, targets.offset, self.outputs)

    def _unweighted(self, scores: Any, targets: Targets) -> tuple[Any, Any]:
        """The other classes are summed apart from a row's own, so that a tiny loss keeps its digits."""
        xp = array_namespace(scores)
        scores -= xp.max(scores, axis=0)
        own = xp.take_along_axis(scores, xp.astype(targets.labels, xp.int64)[None, :], axis=0)[0, :]
        is_own = indicators(targets.labels, self.n_classes)
        odds = xp.where(is_own, xp.zeros_like(own), xp.exp(scores))
        others = xp.sum(odds, axis=0)
        residuals = xp.where(is_own, -others, odds)
        residuals /= others + xp.exp(own)
        return xp.log1p(others + xp.expm1(own)) - own, residuals

    def null_intercepts(self, class_weights: Floats) -> Floats:
        logs = np.log(class_weights)
        return np.asarray(logs - logs.mean())

    def class_scores(self, scores: Any) -> Any:
        return scores

    @staticmethod
    def probabilities(scores: Floats) -> Floats:
        out = np.empty(scores.shape)
        softmax.probabilities(np.ascontiguousarray(scores), np.empty((2, scores.shape[1])), out)
        return out

    @classmethod
    def leaning_probabilities(cls, scores: Floats, targets: Targets, share: float) -> Floats:
        """With this `share` of each row's label mixed in, for a Hessian that is safer far from the optimum.

        A row that is surely wrong has all of its slope and no curvature, so a local model would promise without limit
        for it, and the line search would cut the whole step short. A row that is right keeps nearly its own curvature.
        """
        probabilities = cls.probabilities(scores)
        probabilities *= 1 - share
        probabilities[targets.labels, np.arange(scores.shape[1])] += share
        return probabilities

    def curvatures(self, scores: Floats, targets: Targets) -> Floats:
        p = self.probabilities(scores)
        softmax.curvatures(p, targets.weights, np.empty(p.shape[1]), p)
        return p

    def curvature_times(self, scores: Floats, changes: Floats, targets: Targets) -> Floats:
        out = changes.copy()
        softmax.residual_changes(self.probabilities(scores), targets.weights, np.empty((3, out.shape[1])), out)
        return out

    def hessian(self, matrix: Matrix, scores: Floats, targets: Targets) -> Floats:
        return self.hessian_among(np.ones((self.outputs, matrix.shape.columns + 1), bool), matrix, scores, targets)

    def hessian_among(self, chosen: Bools, matrix: Matrix, scores: Floats, targets: Targets) -> Floats:
        """Over only the `chosen` entries of `theta`, which include the intercepts."""
        return softmax_hessian.summed(chosen, matrix, self.probabilities(scores), targets)

    def reach(self, scores: Floats, changes: Floats) -> float:
        return softmax.reach(
            np.ascontiguousarray(scores), np.ascontiguousarray(changes), np.empty((4, scores.shape[1]))
        )
