"""The table that a paper prints: counts, and crude and adjusted odds ratios."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from logitkit.arrays import Bools
from logitkit.errors import InputError
from logitkit.inference.formula.columns import suggestion
from logitkit.inference.formula.design import Term
from logitkit.inference.models.fit import StudyFit, fit_model
from logitkit.inference.results.coefficients import compared_classes, tabulate
from logitkit.inference.results.comparison import layout_of
from logitkit.inference.results.documents import PublicationTable
from logitkit.inference.results.facts import percent_level, title_of, uncertainty
from logitkit.inference.results.ratios import REFERENCE_TEXT, RatioLine, odds_of, ratio_lines, ratio_text
from logitkit.inference.results.terms import term_tests
from logitkit.text import percent

_NONE = "\u2014"
_SMALLEST_P = 0.001


class _TableRow(NamedTuple):
    line: RatioLine
    level: str
    members: Bools | None  # the rows of data that it counts
    is_reference: bool = False


def publication_table(fit: StudyFit, table: Any, labels: Mapping[str, str] | None) -> PublicationTable:
    _check(fit, labels or {})
    lines = ratio_lines(fit, dict(labels or {}))
    terms = list({line.term.name: line.term for line in lines}.values())
    # An interaction has no crude estimate, and a curve no odds ratio.
    crude = {term.name: _crude_table(fit, term) for term in terms if len(term.factors) == 1 and not term.is_curve}
    curves = [term for term in terms if term.is_curve]
    curve_p = term_tests(fit, by_likelihood=not fit.options.is_robust, terms=curves)["p"]
    table_rows = list(_table_rows(fit, lines))

    classes, interval = compared_classes(fit), f"OR ({percent_level(fit)} CI)"
    rows = []
    for place, label in enumerate(classes):
        for line, level, is_member, is_reference in table_rows:
            row = {"Outcome": str(label)} if len(classes) > 1 else {}
            row |= {"Variable": line.variable, "Level": level, **_counts(fit, is_member, place)}
            if is_reference:
                cells = [REFERENCE_TEXT, REFERENCE_TEXT, ""]
            elif line.column is None:
                cells = [_NONE, _NONE, _p_text(curve_p[line.term.name])]
            else:
                key = (label, fit.design.names[line.column]) if len(classes) > 1 else fit.design.names[line.column]
                p = _p_text(table["p"].get(key, np.nan))
                cells = [_ratio_cell(crude.get(line.term.name), key), _ratio_cell(table, key), p]
            rows.append(row | dict(zip([f"Crude {interval}", f"Adjusted {interval}", "p"], cells, strict=True)))
    return PublicationTable(pd.DataFrame(rows), f"Odds ratios for {odds_of(fit)}", _notes(fit, lines))


def _check(fit: StudyFit, labels: Mapping[str, str]) -> None:
    if not fit.design.has_intercept and not fit.options.has_group_intercepts:
        raise InputError("Without an intercept, a level's coefficient is no odds ratio. Take the 0 out of the formula.")
    if not fit.slope_columns:
        raise InputError("The model has only an intercept, so there is no odds ratio to list.")
    known = [fit.design.formula.plain_name(factor) for factor in fit.design.formula.factor_columns]
    for name in labels:
        if name not in known:
            raise InputError(f"labels: the table has no variable {name!r}. {suggestion(str(name), known)}")


def _crude_table(fit: StudyFit, term: Term) -> Any:
    """The term alone, in the same design and on the same rows. None if it has no estimate there."""
    formula = fit.sample.formula
    pairs = zip(formula.terms, fit.design.terms, strict=True)
    alone = formula.with_terms(parsed for parsed, other in pairs if other is term or not other.factors)
    # Counts that the other terms would explain look overdispersed without them. Only the full model can tell.
    options = replace(fit.options, cov="classical") if fit.covariance.kind == "classical" else fit.options
    try:
        return tabulate(fit_model(layout_of(fit, alone), options))[1]
    except InputError:
        return None


def _table_rows(fit: StudyFit, lines: list[RatioLine]) -> Iterator[_TableRow]:
    """A 0/1 column gets two rows, as a factor would."""
    frame = fit.counted.frame
    for term, own_lines in groupby(lines, key=lambda line: line.term):
        is_one = fit.design.matrix(frame, [term]) == 1
        for line in own_lines:
            if line.kind == "indicator":
                is_number = term.name in frame and frame[term.name].dtype != bool
                yield _TableRow(line, "0" if is_number else "no", ~is_one[:, 0], is_reference=True)
                yield _TableRow(line, "1" if is_number else "yes", is_one[:, 0])
            elif line.kind == "reference":
                yield _TableRow(line, line.level, ~is_one.any(axis=1), is_reference=True)
            elif line.kind == "level" and line.column is not None:
                yield _TableRow(line, line.level, is_one[:, term.columns.index(line.column)])
            elif len(term.factors) > 1:
                yield _TableRow(line, "curve" if term.is_curve else line.level, members=None)
            else:
                yield _TableRow(line, "curve" if term.is_curve else line.level or "per unit", np.ones(len(frame), bool))


def _counts(fit: StudyFit, is_member: Bools | None, place: int) -> dict[str, str]:
    """A survey's counts are of the people sampled, and its percentages are of the population."""
    sample = fit.counted
    cells = {"N": ""} if fit.options.ordinal else {"N": "", "Events (%)": ""}
    if is_member is None:
        return cells
    weights = is_member * sample.row_weights
    counted = weights if sample.survey is None else is_member.astype(float)
    cells["N"] = f"{counted @ sample.row_trials:,.0f}"
    if not fit.options.ordinal and is_member.any():
        share = float(weights @ sample.events[:, place]) / float(weights @ sample.row_trials)
        cells["Events (%)"] = f"{counted @ sample.events[:, place]:,.0f} ({percent(share).removesuffix('%')})"
    return cells


def _ratio_cell(table: Any, key: Any) -> str:
    return ratio_text(table.loc[key]) if table is not None and key in table.index else _NONE


def _p_text(p: float) -> str:
    if np.isnan(p):
        return _NONE
    return f"<{_SMALLEST_P}" if p < _SMALLEST_P else f"{p:.3f}"


def _notes(fit: StudyFit, lines: list[RatioLine]) -> list[str]:
    sample = fit.counted
    method = f"{title_of(fit)}; {uncertainty(fit)}."
    if sample.groupings:
        method += f" All odds ratios are within {' and '.join(grouping.name for grouping in sample.groupings)}."
    if sample.n_incomplete:
        method += f" {sample.n_incomplete:,} incomplete rows were left out."
    if len(sample) < len(fit.drawn):
        method += f" {len(fit.drawn) - len(sample):,} rows were left out as their groups decide the outcome."
    notes = [
        "OR, odds ratio; CI, confidence interval. Adjusted ratios and p allow for all the variables listed.",
        method,
    ]
    if sample.survey is not None:
        notes.append("Counts are of those sampled, and percentages are weighted.")
    if domain := sample.sources.get("domain"):
        notes.append(f"Restricted to {domain}.")
    if any(len(line.term.factors) > 1 for line in lines):
        notes.append(
            "An interaction (\u00d7) is a ratio of odds ratios. The adjusted ratio of a variable in one holds where "
            "the others in it are zero or at their reference."
        )
    if any(line.kind == "curve" for line in lines):
        notes.append("A curve has no single odds ratio. Its p tests the whole of it.")
    return notes
