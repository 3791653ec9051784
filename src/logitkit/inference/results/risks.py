"""Standardised risks: the mean probability if every row had one value of an exposure, and all else stayed as it is."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from logitkit.arrays import Floats
from logitkit.errors import InputError
from logitkit.inference.formula.columns import NamedColumns, is_missing, plain
from logitkit.inference.formula.levels import as_categories
from logitkit.inference.models.fit import StudyFit
from logitkit.inference.results.coefficients import index_by_class, predicted_classes
from logitkit.inference.results.margins import Average, errors_of_averages, mean_risks, require_risks, undefined_average
from logitkit.inference.results.variables import Variable

_MOST_SUBGROUPS = 100


def standardised_risks(
    fit: StudyFit, name: str, by: str | None, at: Sequence[Any] | None, table: NamedColumns | None
) -> Any:
    require_risks(fit)
    variable = Variable(fit, name)
    if at is None and not variable.is_categorical and not variable.is_two_valued:
        low, high = np.quantile(variable.values, [0.25, 0.75])
        raise InputError(f"{name!r} is a number. Say which values to compare, as in at=[{low:.4g}, {high:.4g}].")
    levels = variable.levels if at is None else list(at)
    if not levels or len(set(levels)) < len(levels):
        raise InputError("at must list one value or more, each once.")
    if by is None:
        return _risk_table(fit, variable, levels, fit.drawn.draws)
    subgroups = _subgroups(fit, by, table)
    tables = {
        label: _risk_table(fit, variable, levels, fit.drawn.draws * (subgroups == label).to_numpy())
        for label in subgroups.cat.categories
    }
    return pd.concat(tables, names=[by])


def _subgroups(fit: StudyFit, by: str, table: NamedColumns | None) -> Any:
    if by in fit.drawn.frame:
        values = fit.drawn.frame[by]
    elif table is not None and by in table.names:
        values = table.labels(by).iloc[fit.drawn.positions].reset_index(drop=True)
        values = plain(values[~is_missing(values)]).reindex(values.index)
    else:
        raise InputError(f"by: {table.advice(by)}" if table else f"by: the fit has no column {by!r}.")
    subgroups = as_categories(values)
    if not 0 < len(subgroups.cat.categories) <= _MOST_SUBGROUPS:
        raise InputError(
            f"by: {by!r} has {len(subgroups.cat.categories):,} values, and may have {_MOST_SUBGROUPS}. "
            "Make a column of bands, and name that."
        )
    return subgroups


def _risk_table(fit: StudyFit, variable: Variable, levels: list[Any], weights: Floats) -> Any:
    """`weights` has an entry for each complete row."""
    observed = variable.observed_columns()
    risks = [_risk_at(fit, variable, variable.columns_if_all(level) - observed, weights) for level in levels]
    suffixes = [""] if len(levels) == 2 else [f": {level} vs {levels[0]}" for level in levels[1:]]
    names = [*levels, *(kind + suffix for suffix in suffixes for kind in ("difference", "ratio"))]
    half_width = fit.covariance.half_width(fit.options.level)

    def with_interval(estimate: float, gradient: Floats, scale: str) -> list[float]:
        """A risk's interval is made on the log-odds and a ratio's on the log, so that neither leaves its range."""
        error = float(errors_of_averages(fit, gradient[None])[0])
        ends = np.array([-half_width, half_width]) * error
        with np.errstate(all="ignore"):
            if scale == "risk":
                return [estimate, error, *special.expit(special.logit(estimate) + ends / estimate / (1 - estimate))]
            return [estimate, error, *(estimate * np.exp(ends / estimate) if scale == "ratio" else estimate + ends)]

    rows = []
    for label in range(len(predicted_classes(fit))):
        (base, base_gradient), *others = by_level = [(risk.values[label], risk.gradients[label]) for risk in risks]
        rows += [with_interval(value, gradient, "risk") for value, gradient in by_level]
        for value, gradient in others:
            rows.append(with_interval(value - base, gradient - base_gradient, "difference"))
            with np.errstate(invalid="ignore"):
                rows.append(with_interval(value / base, (gradient - value / base * base_gradient) / base, "ratio"))
    index = index_by_class(predicted_classes(fit), names, variable.name)
    return pd.DataFrame(rows, index=index, columns=["estimate", "se", "ci_low", "ci_high"])


def _risk_at(fit: StudyFit, variable: Variable, change: Floats, weights: Floats) -> Average:
    """A row whose absorbed groups decide its outcome keeps that outcome, whatever the exposure."""
    drawn = fit.drawn
    shares = weights / weights.sum()
    is_fitted = np.isin(drawn.positions, fit.sample.positions)
    if fit.aliased:
        is_counted = shares[is_fitted] > 0
        in_design = np.zeros((np.count_nonzero(is_counted), len(fit.design.names)))
        in_design[:, variable.columns] = change[is_counted]
        if not fit.basis.is_estimable(in_design).all():
            return undefined_average(fit)
    decided = shares[~is_fitted] @ (drawn.events[:, 0] / drawn.row_trials)[~is_fitted]
    risks = mean_risks(fit, variable, change, shares[is_fitted])
    return Average(risks.values + decided, risks.gradients)
