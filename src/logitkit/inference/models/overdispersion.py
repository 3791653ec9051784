"""Counts that vary more than independent trials would: the test, and errors that allow for it."""

from typing import NamedTuple

import numpy as np
from scipy import special

from logitkit.inference.models.covariance import Covariance
from logitkit.inference.models.engine import gram
from logitkit.inference.models.estimate import MaximumLikelihood
from logitkit.inference.models.logistic import variances

_LARGE_RATIO = 1.5
_SMALL_P = 0.001
_LEAST_VARIANCE = 1e-100


class Dispersion(NamedTuple):
    """The `ratio` of Pearson's chi-squared to its degrees of freedom, and its `p`."""

    ratio: float
    p: float

    @property
    def is_excessive(self) -> bool:
        return self.ratio > _LARGE_RATIO and self.p < _SMALL_P


def dispersion_of(estimate: MaximumLikelihood) -> Dispersion | None:
    """None where no degree of freedom is left. A single trial cannot show dispersion, so it gives none."""
    sample, freedom = estimate.likelihood.sample, _freedom(estimate)
    if freedom < 1:
        return None
    scores = estimate.likelihood.by_row(estimate.theta).scores(estimate.theta)[:, 0]
    residuals = sample.events[:, 0] - sample.row_trials * special.expit(scores)
    expected = np.maximum(sample.row_trials * variances(scores), _LEAST_VARIANCE)
    pearson = (sample.row_weights * (sample.row_trials > 1)) @ (residuals**2 / expected)
    return Dispersion(float(pearson / freedom), float(special.chdtrc(freedom, pearson)))


def overdispersed_covariance(estimate: MaximumLikelihood, dispersion: Dispersion) -> Covariance:
    """If a row's n trials share a correlation r, its variance is 1 + (n - 1) r times the binomial's (Williams, 1982).

    With equal n that is R's quasibinomial. With unequal n the large rows, which weigh most, are also inflated most.
    """
    likelihood = estimate.likelihood.by_row(estimate.theta)
    sample = likelihood.sample
    others = sample.row_trials - 1
    correlation = (dispersion.ratio - 1) / np.average(others, weights=sample.row_weights * (others > 0))
    curvatures = sample.draws * variances(likelihood.scores(estimate.theta)[:, 0])
    meat = gram(likelihood.Z, curvatures * (1 + others * correlation))
    return Covariance.from_meat("overdispersed", estimate, meat, seen=None, df=_freedom(estimate))


def _freedom(estimate: MaximumLikelihood) -> float:
    likelihood = estimate.likelihood
    n_counts = likelihood.sample.row_weights @ (likelihood.sample.row_trials > 1)
    return float(n_counts - likelihood.size - likelihood.n_absorbed)
