"""The covariance of an estimate, and the reference distribution that goes with it."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from logitkit.arrays import Floats
from logitkit.inference.models.estimate import MaximumLikelihood

# Below this share of the variance, a robust standard error is less than half of what it should be.
LEAST_SEEN = 0.25


@dataclass(frozen=True)
class Covariance:
    """Of theta, as ``root @ root.T``.

    Attributes
    ----------
    kind : str
        "classical", "overdispersed", "survey", or a sandwich's name such as "HC0".
    classical : ndarray
        The root of the inverse information.
    seen : ndarray or None
        A sandwich is made of residuals, and a fit leaves none in a direction that one cluster or row decides alone: the
        error of a dummy for one cluster comes out near zero. This says how much of the variance the sandwich would
        find if the model were true, in units where the classical covariance is the identity. None stands for all of it.
    degrees_of_freedom : float
        Of Student's t. Infinity stands for the normal distribution.
    """

    kind: str
    root: Floats
    classical: Floats
    seen: Floats | None = None
    degrees_of_freedom: float = np.inf

    @classmethod
    def from_meat(
        cls, kind: str, estimate: MaximumLikelihood, meat: Floats, seen: Floats | None, df: float = np.inf
    ) -> "Covariance":
        """`meat` is the variance of the gradient. In standard units the bread is the identity, and the meat near it."""
        variances, axes = np.linalg.eigh(estimate.root.T @ meat @ estimate.root)
        return cls(kind, estimate.root @ axes * np.sqrt(np.maximum(variances, 0)), estimate.root, seen, df)

    def errors(self, gradients: Floats) -> Floats:
        """The standard error of each row's product with theta. NaN where the residuals cannot show it."""
        errors = np.linalg.norm(gradients @ self.root, axis=1)
        if self.seen is not None:
            standard = gradients @ self.classical
            errors[np.sum((standard @ self.seen - LEAST_SEEN * standard) * standard, axis=1) < 0] = np.nan
        return np.asarray(errors)

    def half_width(self, level: float) -> float:
        """Of a two-sided interval, in standard errors."""
        tail = (1 - level) / 2
        if np.isinf(self.degrees_of_freedom):
            return float(-special.ndtri(tail))
        return float(-special.stdtrit(self.degrees_of_freedom, tail))

    def p_values(self, z: Floats) -> Floats:
        if np.isinf(self.degrees_of_freedom):
            return np.asarray(2 * special.ndtr(-np.abs(z)))
        return np.asarray(2 * special.stdtr(self.degrees_of_freedom, -np.abs(z)))

    def joint_test(self, chi_squared: float, df: int) -> tuple[float, float]:
        """The statistic and its p-value: chi-squared itself, or F where the intervals use t."""
        if df == 0:
            return np.nan, np.nan
        if np.isinf(self.degrees_of_freedom):
            return chi_squared, float(special.chdtrc(df, chi_squared))
        return chi_squared / df, float(special.fdtrc(df, self.degrees_of_freedom, chi_squared / df))
