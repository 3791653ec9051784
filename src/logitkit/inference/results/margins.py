"""Mean probabilities over the fitted rows, and average marginal effects, with their gradients for the delta method."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from logitkit.arrays import Floats
from logitkit.errors import InputError
from logitkit.inference.models.absorbed import AbsorbedLikelihood
from logitkit.inference.models.fit import StudyFit
from logitkit.inference.models.logistic import variances
from logitkit.inference.results.coefficients import index_by_class, predicted_classes
from logitkit.inference.results.variables import Variable

_STEP = 1e-5  # in standard deviations of the variable
_SCORE_STEP = 1e-4
# A column that moves by this share of its range over one step has jumped.
_JUMP = 2e-3


class Average(NamedTuple):
    """A mean over the rows for each predicted class, and its gradient. NaN if it does not exist.

    The gradient is in theta, and then in any absorbed intercepts.
    """

    values: Floats
    gradients: Floats

    def less(self, other: "Average", per: float = 1.0) -> "Average":
        return Average((self.values - other.values) / per, (self.gradients - other.gradients) / per)


def require_risks(fit: StudyFit) -> None:
    if fit.options.has("matched"):
        raise InputError(
            "A matched design estimates odds ratios and no risks: the share of cases in each set was chosen, and the "
            "sets' intercepts drop out. Use contrast() to compare two settings."
        )


def errors_of_averages(fit: StudyFit, gradients: Floats) -> Floats:
    """About their groups' weighted means, the slopes and the absorbed intercepts have independent errors.

    An intercept rests on its own group alone and so has no robust error. Its part is always the model's.
    """
    likelihood = fit.likelihood
    errors = fit.covariance.errors(gradients[:, : likelihood.size])
    if not isinstance(likelihood, AbsorbedLikelihood):
        return errors
    regression = likelihood.regression(fit.estimate.theta)
    dispersion = fit.dispersion.ratio if fit.dispersion and fit.covariance.kind == "overdispersed" else 1.0
    for row in np.flatnonzero(np.isfinite(errors)):
        by_intercept = gradients[row, likelihood.size :]
        solved = regression.solve(np.split(by_intercept, np.cumsum(likelihood.groups.counts)[:-1]))
        errors[row] = np.sqrt(errors[row] ** 2 + dispersion * by_intercept @ np.concatenate(solved))
    return errors


def marginal_effects(fit: StudyFit) -> Any:
    """A slope for each numeric variable, and a difference from the reference for each level of the others."""
    require_risks(fit)
    # A row whose absorbed groups decide its outcome counts too, with an effect of zero.
    shares = fit.sample.draws / fit.drawn.draws.sum()
    effects = [
        effect for name in fit.sample.formula.predictors for effect in _effects(fit, Variable(fit, name), shares)
    ]
    classes = predicted_classes(fit)
    places = [(label, effect) for label in range(len(classes)) for _, effect in effects]
    change = np.array([effect.values[label] for label, effect in places])
    gradients = np.array([effect.gradients[label] for label, effect in places])
    errors = errors_of_averages(fit, gradients.reshape(len(change), _gradient_size(fit)))
    columns = {"effect": change, "se": errors}
    if not fit.options.firth:
        columns |= {"z": change / errors, "p": fit.covariance.p_values(change / errors)}
    half_width = fit.covariance.half_width(fit.options.level) * errors
    columns |= {"ci_low": change - half_width, "ci_high": change + half_width}
    return pd.DataFrame(columns, index=index_by_class(classes, [name for name, _ in effects]))


def mean_risks(fit: StudyFit, variable: Variable, change: Floats, shares: Floats) -> Average:
    """With the variable's columns moved by `change`. `shares` are the rows' weights in the mean."""
    theta, likelihood = fit.estimate.theta, fit.likelihood
    Z, scores = _columns_and_scores(fit)
    scores = scores + change @ (variable.to_coef @ likelihood.coordinates(theta))
    means, gradients = [], []
    for log_odds in likelihood.log_odds(scores, theta):
        slopes = shares * variances(log_odds.values)
        by_score = (slopes[:, None] * log_odds.by_score).T
        means.append(shares @ special.expit(log_odds.values))
        by_theta = np.append(by_score @ Z + by_score @ change @ variable.to_coef, slopes @ log_odds.by_extra)
        gradients.append(_with_intercepts(fit, by_theta, by_score[0]))
    return Average(np.array(means), np.array(gradients))


def undefined_average(fit: StudyFit) -> Average:
    n_classes = len(predicted_classes(fit))
    return Average(np.full(n_classes, np.nan), np.full((n_classes, _gradient_size(fit)), np.nan))


def _columns_and_scores(fit: StudyFit) -> tuple[Floats, Floats]:
    """Absorbed intercepts are part of the scores. They follow theta, so the columns are taken within the groups."""
    if not isinstance(fit.likelihood, AbsorbedLikelihood):
        return fit.likelihood.Z, fit.estimate.scores
    rows = fit.likelihood.by_row(fit.estimate.theta)
    return rows.Z, rows.scores(fit.estimate.theta)


def _with_intercepts(fit: StudyFit, by_theta: Floats, by_score: Floats) -> Floats:
    if not isinstance(fit.likelihood, AbsorbedLikelihood):
        return by_theta
    return np.concatenate([by_theta, *(np.bincount(codes, by_score) for codes in fit.likelihood.groups.codes)])


def _gradient_size(fit: StudyFit) -> int:
    likelihood = fit.likelihood
    return likelihood.size + (sum(likelihood.groups.counts) if isinstance(likelihood, AbsorbedLikelihood) else 0)


def _effects(fit: StudyFit, variable: Variable, shares: Floats) -> Iterator[tuple[str, Average]]:
    if not variable.is_categorical and not variable.is_two_valued:
        yield variable.name, _mean_slope(fit, variable, shares)
        return
    reference, *levels = variable.levels
    observed, base_columns = variable.observed_columns(), variable.columns_if_all(reference)
    base = mean_risks(fit, variable, base_columns - observed, shares)
    for level in levels:
        name = f"{variable.name}: {level} vs {reference}" if variable.is_categorical else variable.name
        columns = variable.columns_if_all(level)
        if not np.array_equal(columns[:, variable.is_aliased], base_columns[:, variable.is_aliased]):
            yield name, undefined_average(fit)
        else:
            units = 1 if variable.is_categorical else level - reference
            yield name, mean_risks(fit, variable, columns - observed, shares).less(base, per=units)


def _mean_slope(fit: StudyFit, variable: Variable, shares: Floats) -> Average:
    """With d the scores' slope and J a probability's gradient in the scores, the probability's slope is J . d.

    Its own gradient needs the change in J along d, which is taken over a short step on each side.
    """
    column_slopes = _column_slopes(variable)
    if column_slopes is None:
        return undefined_average(fit)
    theta, likelihood = fit.estimate.theta, fit.likelihood
    d = column_slopes @ (variable.to_coef @ likelihood.coordinates(theta))
    steps = _SCORE_STEP / np.maximum(np.abs(d).max(axis=1, keepdims=True), np.finfo(float).tiny ** 0.5)
    Z, scores = _columns_and_scores(fit)
    sides = [likelihood.log_odds(scores + sign * steps * d, theta) for sign in (1, -1)]
    means, gradients = [], []
    for above, below in zip(*sides, strict=True):
        upper, lower = ((shares * variances(side.values) / 2)[:, None] for side in (above, below))
        by_score = upper * above.by_score + lower * below.by_score
        bend = (upper * above.by_score - lower * below.by_score) / steps
        by_extra = np.sum((upper * above.by_extra - lower * below.by_extra) / steps, axis=0)
        means.append(np.vdot(by_score, d))
        by_theta = np.append(bend.T @ Z + by_score.T @ column_slopes @ variable.to_coef, by_extra)
        gradients.append(_with_intercepts(fit, by_theta, bend[:, 0]))
    return Average(np.array(means), np.array(gradients))


def _column_slopes(variable: Variable) -> Floats | None:
    """None if a column jumps, as a band's does, or if an aliased one moves."""
    x = variable.values.to_numpy(dtype=float)
    # The step stays inside the data, where a spline is defined, and shrinks towards zero, where a logarithm is not.
    step = _STEP * (np.minimum(x.std(), x) if x.min() > 0 else x.std())
    step = np.maximum(step, 4 * np.spacing(np.abs(x)))
    low, high = np.maximum(x - step, x.min()), np.minimum(x + step, x.max())
    upper = variable.columns_at(high)
    rise = upper - variable.columns_at(low)
    largest = np.abs(rise).max(axis=0, initial=0)
    is_smooth = np.all(largest <= _JUMP * np.ptp(upper, axis=0)) and largest.any()
    if not is_smooth or largest[variable.is_aliased].any():
        return None
    return np.asarray(rise / (high - low)[:, None])
