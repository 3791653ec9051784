"""Labels that are probabilities. They change the loss's value and gradient, and leave its curvature as it is."""

from typing import Any

import numpy as np
from array_api_compat import array_namespace, device

from logitkit.arrays import Ints
from logitkit.data.targets import Targets
from logitkit.kernels.link import LOWEST_EXPONENT
from logitkit.objective.losses.base import Loss, indicators
from logitkit.objective.losses.binomial import Binomial
from logitkit.objective.losses.multinomial import Multinomial


class SoftLabels(Loss):
    def link(self, targets: Targets) -> None:
        """The kernels take one class a row."""

    def _unweighted(self, scores: Any, targets: Targets) -> tuple[Any, Any]:
        """The leading class is kept out of the sums, so that a tiny loss and a tiny residual keep their digits."""
        xp = array_namespace(scores)
        shares = xp.astype(self.shares(targets), scores.dtype, copy=False)
        scores = self.class_scores(scores)
        zero = xp.zeros((), dtype=scores.dtype, device=device(scores))
        leads = indicators(xp.argmax(scores, axis=0), self.n_classes)
        behind = scores - xp.max(scores, axis=0)
        odds = xp.where(leads | (behind <= LOWEST_EXPONENT), zero, xp.exp(behind))
        others = xp.sum(odds, axis=0)
        losses = xp.log1p(others) - xp.sum(shares * behind, axis=0)
        residuals = xp.where(leads, zero, odds / (1 + others) - shares)
        # A row's residuals sum to zero, which gives the leading class's.
        return losses, xp.where(leads, -xp.sum(residuals, axis=0), residuals)[-self.outputs :, :]

    def shares(self, targets: Targets) -> Any:
        return targets.shares.T

    def observations(self, targets: Targets) -> tuple[Ints, Ints]:
        """A row stands once for each class that has a share of it."""
        rows, labels = np.nonzero(targets.weighted(targets.shares.T).T)
        return rows, labels


class SoftBinomial(SoftLabels, Binomial):
    def with_hard_labels(self) -> Loss:
        return Binomial()


class SoftMultinomial(SoftLabels, Multinomial):
    def with_hard_labels(self) -> Loss:
        return Multinomial(self.n_classes)
