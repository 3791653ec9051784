"""Odds ratios between settings of the variables: any two, or each value of one variable against its reference."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from logitkit.arrays import Floats
from logitkit.errors import InputError
from logitkit.evaluation.effects import EffectCurve, EffectLevels, MainEffect
from logitkit.inference.models.fit import StudyFit
from logitkit.inference.results.coefficients import RATIO_COLUMNS, compared_classes, log_odds_table
from logitkit.inference.results.ratios import odds_of
from logitkit.inference.results.variables import Variable
from logitkit.text import listed

_CURVE_POINTS = 61
# Some rows are left off each end of a curve, where its band would dwarf the rest.
_ROWS_IN_A_TAIL = 10
_LEAST_TAIL = 0.005
_MOST_TAIL = 0.05


def contrast(fit: StudyFit, a: Mapping[str, Any], b: Mapping[str, Any]) -> Any:
    """The odds at `a` over the odds at `b`. A variable that cancels may be left out."""
    if not isinstance(a, Mapping) or not isinstance(b, Mapping):
        raise InputError('Give two dicts of settings, as in contrast({"age": 60}, {"age": 50}).')
    variables = {name: Variable(fit, name) for name in (*a, *b)}
    if one_sided := sorted(set(a) ^ set(b)):
        raise InputError(f"Only one of the two settings gives {listed(one_sided)}. Give it in both, or in neither.")
    for name, variable in variables.items():
        for settings in (a, b):
            variable.check(settings[name])
    changed = {name for name in a if a[name] != b[name]}
    terms = [term for term in fit.design.terms if term.variables & changed]
    needed = {name for term in terms for name in term.variables}
    if lacking := sorted(needed.difference(a)):
        raise InputError(
            f"This odds ratio depends on {listed(lacking)}, through an interaction. Give it in both settings."
        )
    difference = np.zeros((1, len(fit.design.names)))
    if terms:
        frame = pd.DataFrame(
            {name: pd.Series([a[name], b[name]], dtype=variables[name].values.dtype) for name in needed}
        )
        rows = fit.design.matrix(frame, terms)
        if not np.isfinite(rows).all():
            raise InputError("The formula has no finite value at one of these settings.")
        difference[0, [column for term in terms for column in term.columns]] = rows[0] - rows[1]
    if not difference.any():
        raise InputError("The model does not tell these two settings apart, so their odds ratio is exactly 1.")
    if not fit.basis.is_estimable(difference)[0]:
        raise InputError(f"This odds ratio needs the coefficient of an aliased term: {listed(fit.aliased)}.")
    table = log_odds_table(fit, fit.likelihood.gradients(fit.basis.coordinates(difference)), ["contrast"])
    table = table[[*RATIO_COLUMNS, *table.columns.drop(RATIO_COLUMNS)]]
    return table.iloc[0] if len(table) == 1 else table.droplevel("term")


def main_effect(fit: StudyFit, name: str) -> MainEffect:
    """Against the reference level or the median, with Wald bands. Interactions are averaged on the log scale."""
    variable = Variable(fit, name)
    shares = fit.sample.draws / fit.sample.draws.sum()
    has_levels = variable.is_categorical or variable.is_two_valued
    if has_levels:
        points = variable.levels
        reference = points[0]
    else:
        tail = min(max(_ROWS_IN_A_TAIL / fit.sample.n_observations, _LEAST_TAIL), _MOST_TAIL)
        low, reference, high = np.quantile(
            variable.values, [tail, 0.5, 1 - tail], weights=shares, method="inverted_cdf"
        )
        points = np.union1d(np.linspace(low, high, _CURVE_POINTS), reference).tolist()

    def mean_columns(value: Any) -> Floats:
        columns = variable.columns_if_all(value)
        return np.asarray(columns[0] if len(columns) == 1 else shares @ columns)

    differences = np.zeros((len(points), len(fit.design.names)))
    differences[:, variable.columns] = np.array([mean_columns(point) for point in points]) - mean_columns(reference)
    differences[~fit.basis.is_estimable(differences)] = np.nan
    gradients = fit.likelihood.gradients(fit.basis.coordinates(differences))
    logs = gradients @ fit.estimate.theta
    margin = fit.covariance.half_width(fit.options.level) * fit.covariance.errors(gradients)
    shape = (-1,) if fit.likelihood.n_outputs == 1 else (fit.likelihood.n_outputs, -1)
    with np.errstate(over="ignore"):
        ratios, lows, highs = (np.exp(values).reshape(shape) for values in (logs, logs - margin, logs + margin))

    curve = levels = None
    if has_levels:
        level_shares = np.array([shares @ (variable.values == level).to_numpy() for level in points])
        levels = EffectLevels([str(level) for level in points], ratios, lows, highs, level_shares)
    else:
        x = np.array(points)
        nearest = np.searchsorted((x[1:] + x[:-1]) / 2, variable.values)
        curve = EffectCurve(x, ratios, lows, highs, np.bincount(nearest, shares, len(x)).astype(float))
    classes = [odds_of(fit)] if fit.likelihood.n_outputs == 1 else compared_classes(fit)
    return MainEffect(name, classes, curve, levels, scale="odds ratio", level=fit.options.level)
