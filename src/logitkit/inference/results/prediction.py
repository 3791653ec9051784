"""Probabilities for rows, with intervals made on the log-odds scale so that they stay between 0 and 1."""

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from logitkit.arrays import Bools, Floats, Ints
from logitkit.errors import InputError
from logitkit.inference.formula.columns import NamedColumns, is_categorical
from logitkit.inference.formula.levels import as_categories
from logitkit.inference.formula.rows import complete_rows, formula_columns, numbers_of, plain_frame, row_values
from logitkit.inference.models.absorbed import AbsorbedLikelihood
from logitkit.inference.models.engine import blocks
from logitkit.inference.models.fit import StudyFit
from logitkit.inference.models.random_intercept import RandomInterceptLikelihood
from logitkit.inference.results.coefficients import predicted_classes
from logitkit.inference.results.group_prediction import (
    UNKNOWN,
    group_codes,
    remove_fitted_groups,
    with_absorbed_intercepts,
    with_random_intercepts,
)
from logitkit.inference.results.margins import require_risks


class _UsableRows(NamedTuple):
    """Those of a table's rows that can be predicted."""

    usable: Bools  # of the table's rows
    Z: Floats
    offset: Floats
    groups: list[Ints]  # each row's code in each of the fit's groupings


def predictions(fit: StudyFit, table: NamedColumns | None, offset: Any, level: float) -> Any:
    """For the rows of `table`, or else for the fitted rows."""
    require_risks(fit)
    if table is None and offset is not None:
        raise InputError("offset applies to new rows. Pass them as data.")
    rows = _fitted_rows(fit) if table is None else _new_rows(fit, table, offset)
    half_width = fit.covariance.half_width(level)
    classes = predicted_classes(fit)
    columns = {}
    for label, (log_odds, errors) in zip(classes, _log_odds(fit, rows), strict=True):
        suffix = "" if len(classes) == 1 else f"_{label}"
        estimates = {
            "probability": log_odds,
            "ci_low": log_odds - half_width * errors,
            "ci_high": log_odds + half_width * errors,
        }
        for name, values in estimates.items():
            columns[name + suffix] = np.full(len(rows.usable), np.nan)
            columns[name + suffix][rows.usable] = special.expit(values)
    return pd.DataFrame(columns, index=fit.sample.row_name.index if table is None else table.rows.index)


def _log_odds(fit: StudyFit, rows: _UsableRows) -> Iterator[tuple[Floats, Floats]]:
    """For each predicted class, with their standard errors."""
    likelihood, theta = fit.likelihood, fit.estimate.theta
    scores = rows.Z @ likelihood.coordinates(theta) + rows.offset[:, None]
    if isinstance(likelihood, AbsorbedLikelihood):
        yield with_absorbed_intercepts(fit, likelihood, rows.Z, scores[:, 0], rows.groups)
        return
    for values, by_score, by_extra in likelihood.log_odds(scores, theta):
        errors = np.empty(len(scores))
        for block in blocks(rows.Z):
            by_output = [rows.Z[block] * slope[:, None] for slope in by_score[block].T]
            errors[block] = fit.covariance.errors(np.hstack([*by_output, by_extra[block]]))
        if isinstance(likelihood, RandomInterceptLikelihood):
            known = rows.groups[0] != UNKNOWN
            own = with_random_intercepts(fit, likelihood, rows.Z[known], scores[known, 0], rows.groups[0][known])
            values[known], errors[known] = own
        yield values, errors


def _fitted_rows(fit: StudyFit) -> _UsableRows:
    sample = fit.sample
    offset = np.zeros(len(sample)) if sample.offset is None else sample.offset
    return _UsableRows(
        np.ones(len(sample), dtype=bool), fit.basis.Z, offset, [groups.codes for groups in sample.groupings]
    )


def _new_rows(fit: StudyFit, table: NamedColumns, offset: Any) -> _UsableRows:
    fit.design.require_independent_rows()
    sample = fit.sample
    used = formula_columns(sample.formula.predictors, sample.formula, table)
    offsets = _offset_column(fit, table, offset)
    usable = complete_rows([*used.values(), offsets], len(table.rows))
    groups = group_codes(fit, table)
    if isinstance(fit.likelihood, AbsorbedLikelihood):
        _leave_out(usable, groups[0][usable] == UNKNOWN, "their group has no finite intercept, or was not in the fit")
    if not usable.any():
        return _UsableRows(usable, fit.basis.Z[:0], np.empty(0), [codes[:0] for codes in groups])

    X = fit.design.matrix(_like_fitted(plain_frame(used, usable), sample.frame))
    fit.design.require_finite(X, table.rows.among(usable))
    if isinstance(fit.likelihood, AbsorbedLikelihood):
        remove_fitted_groups(fit, fit.likelihood, X, [codes[usable] for codes in groups])
    centred = fit.basis.centred(X)
    is_estimable = fit.basis.is_estimable(centred)
    _leave_out(usable, ~is_estimable, "they would need the coefficient of an aliased term")
    offset_values = numbers_of("offset", offsets, usable, table.rows)[usable]
    return _UsableRows(
        usable, fit.basis.coordinates(centred[is_estimable]), offset_values, [codes[usable] for codes in groups]
    )


def _offset_column(fit: StudyFit, table: NamedColumns, offset: Any) -> Any:
    if offset is not None and fit.sample.offset is None:
        raise InputError("The model was fitted without an offset, so it takes none to predict.")
    if offset is None and fit.sample.offset is not None:
        offset = fit.sample.sources["offset"]
        if offset is None:
            raise InputError("The model was fitted with an offset. Give the new rows' with offset=.")
    return row_values("offset", 0 if offset is None else offset, table)


def _like_fitted(frame: Any, fitted: Any) -> Any:
    for name in frame:
        if is_categorical(frame[name]) and not is_categorical(fitted[name]):
            raise InputError(f"The column {name!r} held numbers in the fitted rows, but now holds labels.")
        if is_categorical(fitted[name]):
            frame[name] = as_categories(frame[name])
    return frame


def _leave_out(usable: Bools, is_lost: Bools, reason: str) -> None:
    """`is_lost` has an entry for each row that is still usable."""
    if is_lost.any():
        warnings.warn(f"{is_lost.sum():,} rows get no prediction: {reason}.", stacklevel=5)
        usable[usable] = ~is_lost
