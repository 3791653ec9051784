"""How well each row is fitted, and how much it moves the fit, as R's `glm` reports them."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from logitkit.errors import InputError
from logitkit.inference.models.absorbed import AbsorbedLikelihood
from logitkit.inference.models.fit import StudyFit
from logitkit.inference.models.logistic import Logistic, variances

_FITTED_EXACTLY = 1e-10


def row_diagnostics(fit: StudyFit) -> Any:
    """A row that has a frequency weight gets the figures of one of its copies."""
    likelihood = fit.likelihood
    theta = fit.estimate.theta
    sample = fit.sample
    if not isinstance(likelihood, Logistic | AbsorbedLikelihood) or likelihood.n_outputs > 1:
        raise InputError(f"diagnostics() needs a binary model of separate rows, and not this {likelihood.title}.")
    rows = likelihood.by_row(theta)
    assert isinstance(rows, Logistic)
    scores = rows.scores(theta)[:, 0]
    successes, trials = sample.events[:, 0], sample.row_trials
    failures = trials - successes
    residuals = successes * special.expit(-scores) - failures * special.expit(scores)
    row_variances = trials * variances(scores)
    exact_fit = special.xlogy(successes, successes / trials) + special.xlogy(failures, failures / trials)
    deviances = 2 * (exact_fit - successes * special.log_expit(scores) - failures * special.log_expit(-scores))
    leverages = rows.leverages(theta, fit.estimate.root)
    if isinstance(likelihood, AbsorbedLikelihood):
        codes = [grouping.codes for grouping in sample.groupings]
        leverages += row_variances * likelihood.regression(theta).variances(codes)
    # A survey's row is one unit that carries its whole weight.
    importance = 1.0 if sample.survey is None else sample.row_weights
    leverages = importance * leverages
    with np.errstate(all="ignore"):
        pearson = np.where(residuals == 0, 0, residuals / np.sqrt(row_variances))
        room = np.where(leverages < 1 - _FITTED_EXACTLY, 1 - leverages, np.nan)
        distances = importance * (pearson / room) ** 2 * leverages / (likelihood.size + likelihood.n_absorbed)
    columns = {
        "fitted": special.expit(scores),
        "deviance_residual": np.sign(residuals) * np.sqrt(np.maximum(deviances, 0)),
        "pearson_residual": pearson,
        "leverage": leverages,
        "cooks_distance": distances,
    }
    return pd.DataFrame(columns, index=sample.row_name.index)
