"""A result in words and formatted cells, which the terminal, the notebook and the report all show."""

import html
import math
from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.cells import cell_len

from logitkit.errors import InputError
from logitkit.inference.formula.columns import is_categorical, listed

if TYPE_CHECKING:
    from logitkit.inference.results.result import Inference

_ENOUGH_CLUSTERS = 30
_OVERDISPERSED = 1.5
_MARGINS = "Average marginal effects"


@dataclass(frozen=True)
class Section:
    """A table whose first column is a name and whose others are numbers."""

    title: str
    note: str
    header: list[str]
    rows: list[list[str]]


@dataclass(frozen=True, repr=False, eq=False)
class Summary:
    """Prints as text, and shows as HTML in a notebook. `tables` holds the DataFrames that `sections` format.

    Examples
    --------
    >>> from logitkit import infer
    >>> summary = infer("ill ~ group", {"group": ["a", "b"], "ill": [10, 30], "n": [50, 50]}, trials="n").summary()
    >>> summary.facts["Reference levels"]
    'group = a'
    """

    title: str
    facts: dict[str, str]
    sections: list[Section]
    tables: dict[str, Any]

    def __repr__(self) -> str:
        width = max(map(len, self.facts))
        lines = [self.title, *(f"  {name:{width}}  {_printable(fact)}" for name, fact in self.facts.items())]
        for section in self.sections:
            lines += ["", _printable(section.title), *_aligned(section)]
            lines += [f"  {_printable(section.note)}"] if section.note else []
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        def row(name: str, cells: list[str], tag: str = "td", side: str = "right") -> str:
            others = "".join(f'<{tag} style="text-align:{side}">{html.escape(cell)}</{tag}>' for cell in cells)
            return f'<tr><th style="text-align:left">{html.escape(name)}</th>{others}</tr>'

        facts = "".join(row(name, [fact], side="left") for name, fact in self.facts.items())
        parts = [f"<h3>{html.escape(self.title)}</h3><table>{facts}</table>"]
        for section in self.sections:
            head = row(section.header[0], section.header[1:], "th") if section.rows else ""
            body = "".join(row(name, cells) for name, *cells in section.rows)
            parts.append(
                f"<h4>{html.escape(section.title)}</h4><table><thead>{head}</thead><tbody>{body}</tbody></table>"
            )
            parts.append(f"<p>{html.escape(section.note)}</p>")
        # The classes keep a notebook from typesetting dollar signs in a label.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def summarise(result: "Inference", brief: bool) -> Summary:
    tables, sections = {"coefficients": result.table}, _coefficients(result)
    if not brief and result.sample.formula.predictors:
        tests = result.wald_tests() if result.is_robust else result.lr_tests()
        tables["wald_tests" if result.is_robust else "lr_tests"] = tests
        sections.append(_tests(result, tests))
        try:
            tables["margins"] = result.margins()
            sections += _margins(result, tables["margins"])
        except InputError as error:
            sections.append(Section(_MARGINS, str(error), [], []))
        if result.has_intercept and len(tests) > 1:
            tables["vif"] = result.vif()
            note = "Above about 5 per df, a term is largely predictable from the others."
            headers = {"df": "df", "vif": "VIF", "vif_per_df": "per df"}
            sections.append(_section("Variance inflation", note, tables["vif"], headers))
    kind = (
        "Firth's penalised logistic" if result.firth else "Multinomial logistic" if result.event is None else "Logistic"
    )
    return Summary(f"{kind} regression", _facts(result), sections, tables)


def cautions(result: "Inference") -> list[str]:
    """What a reader must know before trusting the table."""
    found = []
    if result.aliased:
        found.append(f"Aliased, and left out as combinations of earlier terms: {listed(result.aliased, 20)}.")
    frame = result.sample.frame
    for name in frame:
        if is_categorical(frame[name]) and (twins := _same_but_for_spelling(frame[name].cat.categories)):
            found.append(f"{name!r} has the separate levels {listed(twins)}. If they are one, spell them alike.")
    if result.n_clusters is not None and result.n_clusters < _ENOUGH_CLUSTERS:
        found.append(
            f"There are only {result.n_clusters} clusters. With fewer than about {_ENOUGH_CLUSTERS}, clustered "
            "intervals are too narrow and p-values too small."
        )
    if unseen := list(dict.fromkeys(result.table.index.get_level_values("term")[result.table["se"].isna()])):
        unit = "row" if result.n_clusters is None else "cluster"
        found.append(
            f"No standard error, p-value or interval is given for {listed(unseen, 5)}. Each rests mostly on one "
            f"{unit}, which the fit follows so closely that a robust error would be far too small."
        )
    excess = None if result.is_robust else result.dispersion
    if excess and excess.ratio > _OVERDISPERSED and excess.p < 0.001:
        found.append(
            f"The counts vary {excess.ratio:,.1f} times as much as independent trials would, so the intervals are too "
            "narrow and the p-values too small. Use cov='HC3' (--cov HC3), or add the terms that the model lacks."
        )
    return found


def _same_but_for_spelling(levels: Any) -> list[str]:
    """Single letters may differ in case on purpose, and so may the alleles of a genotype."""
    spellings = defaultdict(list)
    for level in levels:
        text = " ".join(str(level).split())
        spellings[text.casefold() if len(text) > 2 else text].append(level)
    return next((alike for alike in spellings.values() if len(alike) > 1), [])


def _facts(result: "Inference") -> dict[str, str]:
    sample, outcome = result.sample, result.sample.formula.outcome.expr
    facts = {"Formula": " ".join(result.formula.split())}
    weights = np.ones(len(sample.events)) if sample.weights is None else sample.weights
    events = weights @ sample.events
    if sample.trials is not None:
        facts["Event"] = f"a success counted in {outcome} ({events[0]:,.0f} of {weights @ sample.trials:,.0f} trials)"
    elif result.event is not None:
        counts = f"{events[0]:,.0f} of {result.n_observations:,}"
        facts["Event"] = f"{outcome} = {result.event}, against {result.classes[0]} ({counts})"
    else:
        facts["Classes"] = f"{', '.join(map(str, result.classes[1:]))}, each against the reference {result.classes[0]}"
    if result.reference_levels:
        facts["Reference levels"] = "; ".join(f"{name} = {level}" for name, level in result.reference_levels.items())
    facts["Rows"] = f"{len(sample.events):,} used, {result.n_incomplete:,} incomplete left out"
    if sample.n_weightless:
        facts["Rows"] += f", {sample.n_weightless:,} with no weight or trials left out"
    details = {
        "weights": f" ({result.n_observations:,} observations)",
        "cluster": f" ({result.n_clusters or 0:,} clusters)",
    }
    for role, source in sample.sources.items():
        facts[role.capitalize()] = (source or "given as values") + details.get(role, "")
    if result.aliased:
        facts["Aliased, left out"] = ", ".join(result.aliased)
    errors = f"clustered ({result.cov or 'HC0'})" if result.n_clusters else result.cov or "classical"
    penalised = "penalised " if result.firth else ""
    interval = f"{penalised}profile-likelihood" if result.interval == "profile" else "Wald"
    facts["Uncertainty"] = f"{errors} standard errors, {_percent(result)} {interval} intervals"
    facts["Deviance"] = f"{result.deviance:,.2f} (null model {result.null_deviance:,.2f})"
    facts["Fit"] = f"AIC {result.aic:,.2f}, BIC {result.bic:,.2f}, McFadden's R-squared {result.mcfadden_r2:.4f}"
    return facts


def _coefficients(result: "Inference") -> list[Section]:
    headers = {"coef": "coef", "se": "se", "z": "z", "p": "p", "odds_ratio": "odds ratio"} | _limits(result, "or")
    note = "z and p are from penalised likelihood-ratio tests." if result.firth else ""
    if result.table["se"].isna().any():
        note = "A dash: the term rests mostly on one cluster or row, so it has no robust error."
    if result.event is not None:
        return [_section("Coefficients", note, result.table, headers)]
    return [
        _section(f"Coefficients: {label} against {result.classes[0]}", note, result.table.xs(label), headers)
        for label in result.classes[1:]
    ]


def _tests(result: "Inference", table: Any) -> Section:
    title = f"{'Penalised likelihood' if result.firth else 'Likelihood'}-ratio tests"
    if result.is_robust:
        title = "Wald tests, with the robust errors"
    note = "Each term is tested after all others, except those that contain it."
    return _section(title, note, table, {"df": "df", "statistic": "chi-squared", "p": "p"})


def _margins(result: "Inference", table: Any) -> list[Section]:
    headers = {name: name for name in ("effect", "se", "z", "p") if name in table} | _limits(result, "ci")
    note = "The change in probability for one unit, or from the reference level."
    if table["se"].isna().any():
        note += " A dash: aliased, with no slope, or with no robust error."
    if result.event is not None:
        return [_section(_MARGINS, note, table, headers)]
    return [
        _section(f"{_MARGINS}: {label}", note if label == result.classes[-1] else "", table.xs(label), headers)
        for label in result.classes
    ]


def _limits(result: "Inference", prefix: str) -> dict[str, str]:
    return {f"{prefix}_low": f"{_percent(result)} low", f"{prefix}_high": f"{_percent(result)} high"}


def _percent(result: "Inference") -> str:
    return f"{100 * result.level:.10g}%"


def _section(title: str, note: str, table: Any, headers: dict[str, str]) -> Section:
    cells = [[_number(value, column) for value in table[column]] for column in headers]
    rows = [[str(name), *row] for name, *row in zip(table.index, *cells, strict=True)]
    return Section(title, note, ["term", *headers.values()], rows)


def _number(value: float, column: str) -> str:
    if math.isnan(value):
        return "-"
    if column == "df":
        return str(value)
    if column == "p":
        return "<1e-16" if value < 1e-16 else f"{value:.1e}" if value < 1e-4 else f"{value:.4f}"
    if column in ("z", "statistic", "vif", "vif_per_df") and abs(value) < 1e9:
        return f"{value:,.2f}"
    if column.startswith("o") and 0 < abs(value - 1) < 0.01:
        # An odds ratio for a small unit shows the digits in which it differs from one.
        return f"{value:.{min(2 - math.floor(math.log10(abs(value - 1))), 12)}f}"
    return f"{value:,.0f}" if 999.5 <= abs(value) < 1e7 else f"{value:#.4g}"


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def _aligned(section: Section) -> list[str]:
    if not section.rows:
        return []
    names, *numbers = zip(section.header, *section.rows, strict=True)
    shown = [_printable(name) for name in names]
    width = max(map(cell_len, shown))
    columns = [[name + " " * (width - cell_len(name)) for name in shown]]
    columns += [[cell.rjust(max(map(len, column))) for cell in column] for column in numbers]
    return ["  " + "  ".join(cells) for cells in zip(*columns, strict=True)]
