"""The log-loss of two classes, whose one score is the log-odds of the second."""

import math
from typing import Any

import numpy as np
from array_api_compat import array_namespace

from logitkit.arrays import Floats
from logitkit.data.matrix import Matrix
from logitkit.data.targets import Targets
from logitkit.kernels.link import LOWEST_EXPONENT, BinomialLink, Link, binomial_curvature
from logitkit.objective.losses.base import Loss


class Binomial(Loss):
    outputs = 1
    n_classes = 2
    ignores_common_shift = False

    def link(self, targets: Targets) -> Link | None:
        return BinomialLink(targets.labels, targets.weights, targets.offset)

    def _unweighted(self, scores: Any, targets: Targets) -> tuple[Any, Any]:
        xp = array_namespace(scores)
        signs = 1 - 2 * xp.astype(targets.labels, scores.dtype)
        against = signs * scores  # the log-odds of the class that was not seen
        losses = xp.logaddexp(xp.zeros_like(against), against)
        # That class's probability is 1 - exp(-loss).
        return losses[0, :], -signs * xp.expm1(-losses)

    def null_intercepts(self, class_weights: Floats) -> Floats:
        return np.array([math.log(class_weights[1]) - math.log(class_weights[0])])

    def class_scores(self, scores: Any) -> Any:
        xp = array_namespace(scores)
        return xp.concat([xp.zeros_like(scores), scores], axis=0)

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
        sizes *= sizes - np.abs(scores) > LOWEST_EXPONENT
        return float(sizes.max(initial=0))
