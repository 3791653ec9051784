"""Measures of fit, as R's `glm` reports them."""

from typing import NamedTuple

import numpy as np
from scipy import special

from logitkit.inference.models.likelihood import Likelihood, inverse_root, variances
from logitkit.inference.models.refits import Estimate, Point, climb


class Goodness(NamedTuple):
    log_likelihood: float
    deviance: float
    null_deviance: float
    aic: float
    bic: float
    mcfadden_r2: float


def goodness_of_fit(estimate: Estimate, has_intercept: bool) -> Goodness:
    """Counts are compared with a model that fits each row exactly. McFadden's ratio is the same, grouped or not."""
    likelihood, sample = estimate.likelihood, estimate.likelihood.sample
    fitted, null = likelihood.unpenalised(estimate.scores), _null_likelihood(likelihood, has_intercept)
    saturated = orderings = 0.0
    if (n := sample.trials) is not None:
        counts = np.array([sample.events[:, 0], n - sample.events[:, 0]])
        saturated = float(likelihood.weights @ special.xlogy(counts, counts / n).sum(axis=0))
        orderings = float(likelihood.weights @ (special.gammaln(n + 1) - special.gammaln(counts + 1).sum(axis=0)))
    total = fitted + orderings
    return Goodness(
        log_likelihood=total,
        deviance=max(2 * (saturated - fitted), 0.0),
        null_deviance=2 * (saturated - null),
        aic=-2 * total + 2 * likelihood.size,
        bic=-2 * total + float(np.log(sample.n_observations)) * likelihood.size,
        mcfadden_r2=1 - fitted / null,
    )


class Dispersion(NamedTuple):
    ratio: float
    p: float


def dispersion(estimate: Estimate) -> Dispersion | None:
    """How much more the counts vary than independent trials would. A single trial cannot show that."""
    likelihood = estimate.likelihood
    units = likelihood.weights * (likelihood.trials > 1)
    freedom = units.sum() - likelihood.size
    if freedom < 1:
        return None
    expected = np.maximum(likelihood.trials * variances(estimate.scores), 1e-100)
    pearson = units @ (likelihood.residuals(estimate.scores)[:, 0] ** 2 / expected)
    return Dispersion(float(pearson / freedom), float(special.chdtrc(freedom, pearson)))


def _null_likelihood(likelihood: Likelihood, has_intercept: bool) -> float:
    """With only the intercept and the offset, where the model has them."""
    null = Likelihood(np.ones((len(likelihood.Z), 1)), likelihood.sample)
    if not has_intercept:
        return null.evaluate(np.zeros(null.size))[0]
    events = null.weights @ null.sample.events
    theta = np.log(events / (null.draws.sum() - events.sum()))
    if null.sample.offset is None:
        return null.evaluate(theta)[0]
    start = Point.at(null, theta - np.median(null.sample.offset))
    return climb(null, start, inverse_root(np.array([[null.draws.sum() / 4]]))).value
