"""A survey's design-based covariance, by linearisation (Binder, 1983), as in R's `svyglm`."""

import numpy as np

from logitkit.inference.formula.survey import SurveyDesign
from logitkit.inference.models.covariance import Covariance
from logitkit.inference.models.engine import gram
from logitkit.inference.models.estimate import MaximumLikelihood
from logitkit.inference.models.sandwich import cluster_gradients, share_seen
from logitkit.kernels.strata import add_rows_by_group


def survey_covariance(estimate: MaximumLikelihood, design: SurveyDesign) -> Covariance:
    """The meat is the variance of the clusters' gradients within each stratum, less for the share that was sampled."""
    likelihood = estimate.likelihood.by_row(estimate.theta)
    gradients = cluster_gradients(likelihood, estimate.theta, design.clusters)
    means = np.zeros((len(design.n_drawn), likelihood.size))
    add_rows_by_group(design.strata, gradients, means)
    means /= design.n_drawn[:, None]
    factors = (1 - design.sampled_shares) * design.n_drawn / np.maximum(design.n_drawn - 1, 1)
    # A cluster with no row in the fit has a gradient of zero.
    n_empty = design.n_drawn - np.bincount(design.strata, minlength=len(means))
    meat = gram(gradients - means[design.strata], factors[design.strata]) + gram(means, factors * n_empty)
    seen = share_seen(likelihood, estimate, design.clusters)
    df = residual_freedom(design, likelihood.Z.shape[1])
    return Covariance.from_meat("survey", estimate, meat, seen, df if df >= 1 else design.degrees_of_freedom)


def residual_freedom(design: SurveyDesign, n_columns: int) -> int:
    """R's cautious rule, which is exact if the terms vary only between clusters: each but the intercept costs one."""
    return design.degrees_of_freedom + 1 - n_columns
