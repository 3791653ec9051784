"""A fit beside another formula on the same rows."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from logitkit.arrays import Floats
from logitkit.errors import InputError
from logitkit.inference.formula.columns import FrameColumns, NamedColumns
from logitkit.inference.formula.drawing import reserved_columns
from logitkit.inference.formula.parsing import ParsedFormula, parse_formula, possible_names, require_text
from logitkit.inference.formula.rows import complete_rows, formula_columns, plain_frame
from logitkit.inference.formula.sample import StudySample
from logitkit.inference.models.engine import gram
from logitkit.inference.models.fit import DesignOnRows, StudyFit, fit_model, lay_out
from logitkit.inference.results.terms import JointTest, nested_test

_WITHIN_SPAN = 1e-6  # the share of a column's length that may lie outside


def compare(fit: StudyFit, text: str, table: NamedColumns | None) -> Any:
    """Without the user's table, only the columns of the fit's own formula are known."""
    own, other = _on_common_rows(fit, text, table)
    if len(own) < len(fit.drawn):
        fit = fit_model(lay_out(own, fit.options, is_users_formula=False), fit.options)
    layout = lay_out(other, fit.options)
    # Matched sets with no terms have a likelihood, but nothing to estimate.
    other_fit = fit_model(layout, fit.options) if layout.basis.kept else None
    by_likelihood = not fit.options.is_robust
    name = "likelihood-ratio test" if by_likelihood else "Wald test"
    if (span := span_within(fit, layout.basis.Z)) is not None:
        test = nested_test(fit, span, by_likelihood=by_likelihood)
    elif other_fit is not None and (span := span_within(other_fit, fit.basis.Z)) is not None:
        test = nested_test(other_fit, span, by_likelihood=by_likelihood)
    else:
        test = JointTest(0, np.nan, np.nan)
        name = "no test, as neither model contains the other"
    aic = other_aic = np.nan
    if fit.sample.survey is None:
        aic = fit.goodness.aic
        if other_fit is None:
            other_aic = aic + 2 * (fit.estimate.value - fit.null_value - fit.likelihood.size)
        else:
            other_aic = other_fit.goodness.aic
    figures = {"statistic": test.statistic, "df": test.df, "p": test.p, "aic": aic, "other_aic": other_aic}
    return pd.Series(figures | {"n_observations": fit.counted.n_observations}, name=name)


def layout_of(fit: StudyFit, formula: ParsedFormula) -> DesignOnRows:
    """For a formula that was made from the fit's own."""
    return lay_out(replace(fit.drawn, formula=formula), fit.options, is_users_formula=False)


def span_within(fit: StudyFit, columns: Floats) -> Floats | None:
    """The submodel that has just these columns, or None if the fit's own do not span them."""
    Z = fit.basis.Z
    products = gram(Z)
    lengths = np.sqrt(np.diag(products))[:, None]
    span = np.linalg.solve(products / lengths / lengths.T, Z.T @ columns / lengths) / lengths
    outside = np.linalg.norm(columns - Z @ span, axis=0)
    return fit.likelihood.submodel(span) if np.all(outside <= _WITHIN_SPAN * np.linalg.norm(columns, axis=0)) else None


def _on_common_rows(fit: StudyFit, text: str, table: NamedColumns | None) -> tuple[StudySample, StudySample]:
    require_text(text)
    own = fit.drawn
    source = FrameColumns(own.frame) if table is None else table
    source.adopt_spellings(possible_names(text))
    try:
        formula = parse_formula(
            text, source, reserved_columns(fit.options, len(source.rows)), is_ordinal=fit.options.ordinal
        )
    except InputError as error:
        if table is None:
            raise InputError(f"{error}\nA result that was pickled keeps only the columns that it used.") from error
        raise
    if formula.outcome.expr != own.formula.outcome.expr:
        raise InputError(f"Both formulas must have the same outcome, {own.formula.outcome.expr!r}.")
    columns = formula_columns([name for name in formula.predictors if name not in own.frame], formula, source)
    columns = {name: column.iloc[own.positions].reset_index(drop=True) for name, column in columns.items()}
    complete = complete_rows(list(columns.values()), len(own))
    common = own.take(complete) if complete.any() else None
    if common is None or not common.has_every_class:
        raise InputError("The rows that have every value for both formulas do not include every class of the outcome.")
    frame = pd.concat([common.frame, plain_frame(columns, complete)], axis=1)
    return common, replace(common, formula=formula, frame=frame)
