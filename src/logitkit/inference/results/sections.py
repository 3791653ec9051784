"""Which tables a summary has, and how their numbers are written."""

import math
from typing import Any

import numpy as np

from logitkit.errors import InputError
from logitkit.inference.models.fit import StudyFit
from logitkit.inference.results.assumptions import nonlinearity_tests, proportional_odds_tests
from logitkit.inference.results.coefficients import RATIO_COLUMNS, compared_classes, n_cuts, predicted_classes
from logitkit.inference.results.facts import facts_of, percent_level, title_of
from logitkit.inference.results.margins import marginal_effects
from logitkit.inference.results.summary import Section, Summary
from logitkit.inference.results.terms import term_tests, variance_inflation

_MARGINS = "Average marginal effects"
_NEAR_ONE = 0.01
_MOST_DECIMALS = 12


def summarise(fit: StudyFit, table: Any, *, brief: bool) -> Summary:
    """`brief` leaves out whatever needs refits or further passes."""
    tables, sections = {"coefficients": table}, _coefficients(fit, table)
    if brief or not fit.sample.formula.predictors:
        return Summary(title_of(fit), facts_of(fit), sections, tables)

    by_likelihood = not fit.options.is_robust
    tests = tables["lr_tests" if by_likelihood else "wald_tests"] = term_tests(fit, by_likelihood=by_likelihood)
    title = "Penalised likelihood-ratio tests" if fit.options.firth else "Likelihood-ratio tests"
    note = "Each term is tested after all others, except those that contain it."
    sections.append(_tests(fit, title if by_likelihood else "Wald tests, with the robust errors", note, tests))
    if fit.sample.formula.curves:
        tables["nonlinearity_tests"] = nonlinearity_tests(fit)
        note = "A small p says that a straight line would not do."
        sections.append(_tests(fit, "Tests of non-linearity", note, tables["nonlinearity_tests"]))
    if n_cuts(fit) > 1:
        tables["proportional_odds_tests"] = proportional_odds_tests(fit)
        note = "A small p says that the term's odds ratio differs from cut to cut."
        sections.append(_tests(fit, "Tests of proportional odds", note, tables["proportional_odds_tests"]))
    if not fit.options.has("matched"):
        try:
            tables["margins"] = marginal_effects(fit)
            sections += _margins(fit, tables["margins"])
        except InputError as error:
            sections.append(Section(_MARGINS, str(error), [], []))
    if fit.design.has_intercept and len(tests) > 1:
        tables["vif"] = variance_inflation(fit)
        note = "Above about 5 per df, a term is largely predictable from the others."
        headers = {"df": "df", "vif": "VIF", "vif_per_df": "per df"}
        sections.append(_section("Variance inflation", note, tables["vif"], headers))
    return Summary(title_of(fit), facts_of(fit), sections, tables)


def _coefficients(fit: StudyFit, table: Any) -> list[Section]:
    headers = {"coef": "coef", "se": "se", "z": _z_name(fit), "p": "p", "odds_ratio": "odds ratio"} | _limits(fit, "or")
    notes = ["z and p are from penalised likelihood-ratio tests."] if fit.options.firth else []
    if table["se"].isna().any():
        notes.append("A dash: the term rests mostly on one cluster or row, so it has no robust error.")
    curves = [fit.design.names[column] for term in fit.design.terms if term.is_curve for column in term.columns]
    if curves:
        table = table.copy()
        table.loc[table.index.get_level_values("term").isin(curves), RATIO_COLUMNS] = np.nan
        notes.append("A spline's columns mean nothing one by one, so they have no odds ratios.")
    note = " ".join(notes)
    classes = compared_classes(fit)
    if len(classes) > 1:
        reference = fit.sample.classes[0]
        return [
            _section(f"Coefficients: {label} against {reference}", note, table.xs(label), headers) for label in classes
        ]
    sections = [_section("Coefficients", note, table.iloc[n_cuts(fit) :], headers)]
    if n_cuts(fit):
        note = "Each is the log-odds of lying below the cut, where every term is zero."
        sections.append(
            _section("Cuts", note, table.iloc[: n_cuts(fit)], {"coef": "coef", "se": "se"} | _limits(fit, "ci"))
        )
    return sections


def _tests(fit: StudyFit, title: str, note: str, table: Any) -> Section:
    statistic = "chi-squared" if _z_name(fit) == "z" else "F"
    return _section(title, note, table, {"df": "df", "statistic": statistic, "p": "p"})


def _margins(fit: StudyFit, table: Any) -> list[Section]:
    headers = {"effect": "effect", "se": "se", "z": _z_name(fit), "p": "p"} | _limits(fit, "ci")
    headers = {column: header for column, header in headers.items() if column in table}
    note = "The change in probability for one unit, or from the reference level."
    if len(fit.sample) < len(fit.drawn):
        note += " Rows whose groups decide the outcome count too, with no change."
    if table["se"].isna().any():
        note += " A dash: aliased, with no slope, or with no robust error."
    classes = predicted_classes(fit)
    if len(classes) == 1 or table.empty:
        return [_section(_MARGINS, note, table, headers)]
    return [
        _section(f"{_MARGINS}: {label}", note if label == classes[-1] else "", table.xs(label), headers)
        for label in classes
    ]


def _z_name(fit: StudyFit) -> str:
    return "z" if np.isinf(fit.covariance.degrees_of_freedom) else "t"


def _limits(fit: StudyFit, prefix: str) -> dict[str, str]:
    return {f"{prefix}_low": f"{percent_level(fit)} low", f"{prefix}_high": f"{percent_level(fit)} high"}


def _section(title: str, note: str, table: Any, headers: dict[str, str]) -> Section:
    cells = [[_cell(value, column) for value in table[column]] for column in headers]
    rows = [[str(name), *row] for name, *row in zip(table.index, *cells, strict=True)]
    return Section(title, note, ["term", *headers.values()], rows)


def _cell(value: float, column: str) -> str:
    if math.isnan(value):
        return "-"
    if column == "df":
        return str(value)
    if column == "p":
        if value < 1e-16:
            return "<1e-16"
        return f"{value:.1e}" if value < 1e-4 else f"{value:.4f}"
    if column in ("z", "statistic", "vif", "vif_per_df") and abs(value) < 1e9:
        return f"{value:,.2f}"
    if column in RATIO_COLUMNS and 0 < abs(value - 1) < _NEAR_ONE:
        # An odds ratio for a small unit shows the digits in which it differs from one.
        decimals = 2 - math.floor(math.log10(abs(value - 1)))
        return f"{value:.{min(decimals, _MOST_DECIMALS)}f}"
    return f"{value:,.0f}" if 999.5 <= abs(value) < 1e7 else f"{value:#.4g}"
