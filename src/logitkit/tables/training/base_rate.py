"""Undo sampling by class, as when a file keeps every default and a tenth of the good loans.

Such sampling multiplies every row's odds by one factor and changes nothing else (Bayes' rule). So the model is fitted
to the rows as they are, which uses them best, and then its intercept is moved. The figures weight each class back up.
"""

from dataclasses import dataclass, replace

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.tables.columns.encoder import LinearModel


@dataclass(frozen=True)
class RateCorrection:
    """`factors` are each class's true share over its share of the file, or None if the file is as the world is."""

    factors: Floats | None

    @classmethod
    def of(cls, base_rate: float | None, class_totals: Floats) -> "RateCorrection":
        if base_rate is None:
            return cls(None)
        return cls(np.array([1 - base_rate, base_rate]) * class_totals.sum() / class_totals)

    def model(self, model: LinearModel) -> LinearModel:
        if self.factors is None:
            return model
        return replace(model, intercept=model.intercept + np.log(self.factors[1] / self.factors[0]))

    def shares(self, amounts: Floats) -> Floats:
        """From class totals, or from each row's probabilities."""
        corrected = amounts if self.factors is None else amounts * self.factors
        return np.asarray(corrected / corrected.sum(axis=-1, keepdims=True))

    def weights(self, y: Ints, weights: Floats | None) -> Floats | None:
        if self.factors is None:
            return weights
        return self.factors[y] if weights is None else self.factors[y] * weights
