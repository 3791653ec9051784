"""What a row's own group adds to its prediction, and to the uncertainty of that."""

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.errors import InputError
from logitkit.inference.formula.columns import NamedColumns
from logitkit.inference.models.absorbed import AbsorbedLikelihood
from logitkit.inference.models.fit import StudyFit
from logitkit.inference.models.groups import GroupRegression
from logitkit.inference.models.logistic import variances
from logitkit.inference.models.random_intercept import RandomInterceptLikelihood

UNKNOWN = -1


def group_codes(fit: StudyFit, table: NamedColumns) -> list[Ints]:
    """Each row's code in each of the fit's groupings. A row whose intercept the fit lacks has `UNKNOWN` in all."""
    codes = []
    for grouping in fit.sample.groupings:
        if grouping.source in table.names:
            codes.append(grouping.labels.get_indexer(np.asarray(table.labels(grouping.source))))
        elif fit.options.has("random_intercept"):
            codes.append(np.full(len(table.rows), UNKNOWN))
        elif grouping.source is None:
            raise InputError("The absorbed groups were given as values, so a new row's is unknown. Name their column.")
        else:
            raise InputError(f"A prediction needs the row's absorbed group. {table.advice(grouping.source)}")
    if isinstance(fit.likelihood, AbsorbedLikelihood) and len(codes) == 2:
        groups = fit.likelihood.groups
        # Two intercepts have a known sum only if a chain of fitted rows joins their groups.
        parts = [components[codes[place]] for components, place in zip(groups.components, groups.order, strict=True)]
        is_known = (codes[0] != UNKNOWN) & (codes[1] != UNKNOWN) & (parts[0] == parts[1])
        return [np.where(is_known, each, UNKNOWN) for each in codes]
    return codes


def remove_fitted_groups(fit: StudyFit, likelihood: AbsorbedLikelihood, X: Floats, codes: list[Ints]) -> None:
    """Take from new rows of X what their groups explained in the fitted rows, as was done to make the basis."""
    regression = GroupRegression(likelihood.groups, np.ones(len(fit.sample)))
    for fitted, new in zip(fit.design.matrix(fit.sample.frame).T, X.T, strict=True):
        middle = np.median(fitted)
        new -= middle
        new -= regression.predicted(fitted - middle, codes)


def with_absorbed_intercepts(
    fit: StudyFit, likelihood: AbsorbedLikelihood, Z: Floats, scores: Floats, codes: list[Ints]
) -> tuple[Floats, Floats]:
    """Log-odds and their errors. A group's intercept rests on that group alone, so it has no robust error."""
    theta = fit.estimate.theta
    regression = likelihood.regression(theta)
    intercepts = likelihood.by_row(theta).scores(theta) - fit.estimate.scores
    log_odds = scores + regression.predicted(intercepts[:, 0], codes)
    if fit.covariance.kind != "classical" or not len(Z):
        return log_odds, np.full(len(Z), np.nan)
    # About its groups' weighted means, a row's slopes and its intercepts have independent errors.
    within = Z - np.column_stack([regression.predicted(column, codes) for column in likelihood.Z.T])
    return log_odds, np.sqrt(fit.covariance.errors(within) ** 2 + regression.variances(codes))


def with_random_intercepts(
    fit: StudyFit, likelihood: RandomInterceptLikelihood, Z: Floats, scores: Floats, codes: Ints
) -> tuple[Floats, Floats]:
    """Log-odds at each group's likeliest intercept. The errors allow for its own, and for how it follows theta."""
    theta, fitted_codes = fit.estimate.theta, fit.sample.groupings[0].codes
    sd = theta[-1]
    modes, scales = likelihood.modes(theta)
    curvatures = fit.sample.draws * variances(fit.estimate.scores[:, 0] + sd * modes[fitted_codes])
    # The intercept u = sd * mode solves u = sd^2 * (the sum of its group's residuals). These are its derivatives.
    pulls = np.column_stack([np.bincount(fitted_codes, curvatures * column) for column in likelihood.Z.T])
    by_coordinates = -((sd * scales) ** 2)[:, None] * pulls
    by_sd = 2 * modes * scales**2
    errors = fit.covariance.errors(np.column_stack([Z + by_coordinates[codes], by_sd[codes]]))
    return scores + sd * modes[codes], np.hypot(errors, sd * scales[codes])
