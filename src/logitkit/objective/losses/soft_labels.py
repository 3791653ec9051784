"""Labels that are probabilities. They change the loss's value and gradient, and leave its curvature as it is."""

from typing import Any

import numpy as np

from logitkit.arrays import Ints
from logitkit.data.targets import Targets
from logitkit.objective.losses.base import Loss
from logitkit.objective.losses.binomial import Binomial
from logitkit.objective.losses.multinomial import Multinomial


class SoftLabels(Loss):
    def link(self, targets: Targets) -> None:
        """The kernels take one class a row."""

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
