"""The table of coefficients, and of any other linear combinations of them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from logitkit.arrays import Floats
from logitkit.inference.models.firth import FirthLikelihood, HigherPeakError, firth_estimate
from logitkit.inference.models.fit import StudyFit, covariance_of

RATIO_COLUMNS = ["odds_ratio", "or_low", "or_high"]


def reported(fit: StudyFit) -> tuple[list[str], Floats]:
    """The names of the table's rows for one class, and what multiplies theta to give every class's rows."""
    names = [fit.design.names[column] for column in fit.basis.kept]
    return fit.likelihood.reported(names, fit.basis.to_coef[fit.basis.kept])


def n_cuts(fit: StudyFit) -> int:
    """The rows at the top of the table that are an ordinal model's cuts."""
    return len(fit.sample.classes) - 1 if fit.options.ordinal else 0


def tabulate(fit: StudyFit) -> tuple[StudyFit, Any]:
    """The fit and its table. The refits for Firth's table may come upon a higher peak, which then becomes the fit."""
    while True:
        names, contrasts = reported(fit)
        try:
            table = log_odds_table(fit, contrasts, names)
        except HigherPeakError as peak:
            assert isinstance(fit.likelihood, FirthLikelihood)
            estimate = firth_estimate(fit.likelihood, peak.theta)
            fit = replace(fit, estimate=estimate, covariance=covariance_of(estimate, fit.options))
        else:
            table.iloc[: n_cuts(fit), -len(RATIO_COLUMNS) :] = np.nan  # a cut is no ratio
            return fit, table


def log_odds_table(fit: StudyFit, contrasts: Floats, names: Sequence[str]) -> Any:
    """Each of `contrasts` times theta, with its test and its interval, also as an odds ratio."""
    estimate, covariance = fit.estimate, fit.covariance
    half_width = covariance.half_width(fit.options.level)
    coef = contrasts @ estimate.theta
    errors = covariance.errors(contrasts)
    # What the likelihood shows is too sharp by this factor if the counts are overdispersed. Otherwise it is one.
    inflations = errors / np.linalg.norm(contrasts @ covariance.classical, axis=1)
    if fit.options.firth:
        losses = np.array([estimate.value - estimate.best_without(contrast) for contrast in contrasts])
        z = np.sign(coef) * np.sqrt(np.maximum(2 * losses, 0)) / inflations
    else:
        z = coef / errors
    low, high = coef - half_width * errors, coef + half_width * errors
    if fit.options.interval_kind == "profile":
        for row, contrast in enumerate(contrasts):
            low[row] = estimate.profile_limit(contrast, -half_width * inflations[row])
            high[row] = estimate.profile_limit(contrast, half_width * inflations[row])
    columns = {"coef": coef, "se": errors, "z": z, "p": covariance.p_values(z), "ci_low": low, "ci_high": high}
    with np.errstate(over="ignore"):
        columns |= dict(zip(RATIO_COLUMNS, np.exp([coef, low, high]), strict=True))
    return pd.DataFrame(columns, index=index_by_class(compared_classes(fit), names))


def compared_classes(fit: StudyFit) -> list[Any]:
    """The classes that have coefficients of their own. With one set of coefficients, the last class stands for it."""
    return fit.sample.classes[-fit.likelihood.n_outputs :]


def predicted_classes(fit: StudyFit) -> list[Any]:
    """The classes whose probabilities are shown: of two, only the event."""
    classes = fit.sample.classes
    return classes[1:] if len(classes) == 2 else classes


def index_by_class(classes: Sequence[Any], names: Sequence[Any], name: str = "term") -> Any:
    if len(classes) == 1:
        return pd.Index(names, name=name)
    return pd.MultiIndex.from_product([classes, pd.Index(names, dtype=object)], names=["class", name])
