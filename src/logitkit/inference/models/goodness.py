"""Measures of fit, as R's `glm` reports them."""

from typing import NamedTuple

import numpy as np
from scipy import special

from logitkit.inference.formula.sample import StudySample
from logitkit.inference.models.estimate import MaximumLikelihood
from logitkit.inference.models.logistic import Logistic
from logitkit.inference.models.maximiser import maximise

_NULL_PRECISION = 1e-6  # in standard errors


class Goodness(NamedTuple):
    log_likelihood: float
    deviance: float
    aic: float
    bic: float


def goodness_of_fit(estimate: MaximumLikelihood, n_observations: int, *, is_conditional: bool) -> Goodness:
    """Counts are compared with a model that fits each row exactly. A conditional likelihood has no such model."""
    likelihood = estimate.likelihood
    saturated, orderings = (0.0, 0.0) if is_conditional else _binomial_constants(likelihood.sample)
    fitted = estimate.unpenalised_value
    n_parameters = likelihood.size + likelihood.n_absorbed
    return Goodness(
        log_likelihood=fitted + orderings,
        deviance=max(2 * (saturated - fitted), 0.0),
        aic=-2 * (fitted + orderings) + 2 * n_parameters,
        bic=-2 * (fitted + orderings) + float(np.log(n_observations)) * n_parameters,
    )


def null_likelihood(estimate: MaximumLikelihood, has_intercept: bool) -> float:
    """With no terms. The model keeps its intercept, cuts or groups, and its offset."""
    likelihood = estimate.likelihood
    if not isinstance(likelihood, Logistic):
        return estimate.best_within(likelihood.submodel(np.eye(likelihood.Z.shape[1], int(has_intercept))))
    # This needs one column and not all of them, and has no penalty.
    sample = likelihood.sample
    null = Logistic(np.ones((len(sample), 1)), sample)
    if not has_intercept:
        return null.evaluate(null.neutral())[0]
    events = sample.row_weights @ sample.events
    theta = np.log(events / (sample.draws.sum() - events.sum()))
    if sample.offset is None:
        return null.evaluate(theta)[0]
    return maximise(null, theta - np.median(sample.offset), _NULL_PRECISION).value


def _binomial_constants(sample: StudySample) -> tuple[float, float]:
    """The log-likelihood of the model that fits each count exactly, and the logs of the binomial coefficients."""
    if (trials := sample.trials) is None:
        return 0.0, 0.0
    counts = np.array([sample.events[:, 0], trials - sample.events[:, 0]])
    saturated = special.xlogy(counts, counts / trials).sum(axis=0)
    orderings = special.gammaln(trials + 1) - special.gammaln(counts + 1).sum(axis=0)
    return float(sample.row_weights @ saturated), float(sample.row_weights @ orderings)
