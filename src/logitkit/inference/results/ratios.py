"""A fit's odds ratios as a reader wants them listed: in plain words, with reference levels, and no spline columns.

The publication table and the forest plot both show these lines.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from logitkit.inference.formula.design import Design, Term
from logitkit.inference.formula.levels import evident_order
from logitkit.inference.models.fit import StudyFit
from logitkit.inference.results.coefficients import compared_classes

REFERENCE_TEXT = "1 (reference)"

_DECIMALS = 2
_MOST_DECIMALS = 10
_LARGEST_WRITTEN_OUT = 1e5


@dataclass(frozen=True)
class RatioLine:
    """One line of such a list.

    Attributes
    ----------
    variable, level : str
        Its labels. A number has no level.
    kind : str
        A "level" or an "indicator" (a 0/1 column at 1) has rows of its own to count, as a "reference" has. A "slope" is
        any other column. A "curve" stands for a whole spline.
    column : int or None
        Of the design matrix. A reference and a curve have none.
    """

    term: Term
    variable: str
    level: str
    kind: Literal["reference", "level", "indicator", "slope", "curve"]
    column: int | None = None


def ratio_lines(fit: StudyFit, labels: dict[str, str] | None = None) -> list[RatioLine]:
    """`labels` renames columns of the data."""
    design = fit.design
    names = {factor: design.formula.plain_name(factor) for factor in design.formula.factor_columns}
    names = {factor: (labels or {}).get(name, name) for factor, name in names.items()}
    lines = []
    for term in design.terms:
        if not term.factors or not term.columns:
            continue
        if term.is_curve:
            lines.append(RatioLine(term, " \u00d7 ".join(names[factor] for factor in _in_order(term)), "", "curve"))
        elif term.name in design.references:
            lines += _level_lines(term, names[term.name], design)
        elif len(term.factors) == len(term.columns) == 1 and _is_indicator(fit, term):
            lines.append(RatioLine(term, names[next(iter(term.factors))], "", "indicator", term.columns[0]))
        else:
            lines += [_slope_line(term, column, names, design) for column in term.columns]
    return lines


def listed_ratios(fit: StudyFit, table: Any) -> Any:
    """The lines with their rows of the coefficient table, for each class in turn. An aliased column has none."""
    classes = compared_classes(fit)
    lines = ratio_lines(fit)
    rows = []
    for label in classes:
        own = table if len(classes) == 1 else table.xs(label)
        for line in lines:
            row = {"class": label, "variable": line.variable, "level": line.level, "kind": line.kind}
            if line.kind == "reference":
                rows.append(row | {"coef": 0.0, "odds_ratio": 1.0, "text": REFERENCE_TEXT})
            elif line.column is None:
                rows.append(row | {"text": "a curve"})
            elif (name := fit.design.names[line.column]) in own.index:
                rows.append(row | own.loc[name].to_dict() | {"text": ratio_text(own.loc[name])})
    return pd.DataFrame(rows, columns=["class", "variable", "level", "kind", *table.columns, "text"])


def odds_of(fit: StudyFit) -> str:
    """Whose odds the ratios compare, as in "odds of ill = yes"."""
    sample = fit.sample
    name = sample.formula.plain_name(sample.formula.outcome.expr)
    if fit.options.ordinal:
        return f"a higher {name}"
    if len(sample.classes) > 2:
        return f"{name} against {sample.classes[0]}"
    return name if sample.trials is not None or sample.classes[1] is True else f"{name} = {sample.classes[1]}"


def ratio_text(row: Any) -> str:
    """A row of the coefficient table as a ratio and its interval, with more decimals where two would hide something."""
    ratio, low, high = row["odds_ratio"], row["or_low"], row["or_high"]
    if math.isnan(low):
        return f"{_written(ratio, _DECIMALS)} (no interval)"
    decimals = _DECIMALS
    while decimals < _MOST_DECIMALS and len({_written(value, decimals) for value in (ratio, low, high)}) < 3:
        decimals += 1
    return f"{_written(ratio, decimals)} ({_written(low, decimals)}\u2013{_written(high, decimals)})"


def _written(value: float, decimals: int) -> str:
    if not 10.0**-decimals <= value < _LARGEST_WRITTEN_OUT:
        return f"{value:.{decimals}g}"
    return f"{value:.{decimals}f}"


def _in_order(term: Term) -> list[str]:
    return sorted(term.factors, key=lambda factor: (term.name.find(factor), factor))


def _level_lines(term: Term, variable: str, design: Design) -> list[RatioLine]:
    levels, reference = design.levels[term.name], design.references[term.name]
    columns = dict(zip([level for level in levels if level != reference], term.columns, strict=True))
    return [
        RatioLine(term, variable, str(level), "reference" if level == reference else "level", columns.get(level))
        for level in evident_order(levels) or [reference, *columns]
    ]


def _is_indicator(fit: StudyFit, term: Term) -> bool:
    column = term.columns[0]
    if (fit.design.lows[column], fit.design.highs[column]) != (0, 1) or not term.factors.isdisjoint(fit.design.levels):
        return False
    values = fit.design.matrix(fit.drawn.frame, [term])
    return bool(((values == 0) | (values == 1)).all())


def _slope_line(term: Term, column: int, names: dict[str, str], design: Design) -> RatioLine:
    """formulaic names a column by its factors' own columns, joined by colons: ``race[T.black]:age``."""
    pieces = {factor: (factor, "") for factor in term.factors}
    for factor in term.factors:
        for level in design.levels.get(factor, []):
            pieces |= dict.fromkeys((f"{factor}[T.{level}]", f"{factor}[{level}]"), (factor, str(level)))
    rest, found = design.names[column] + ":", []
    while matches := [piece for piece in pieces if rest.startswith(piece + ":")]:
        piece = max(matches, key=len)
        found.append(pieces[piece])
        rest = rest.removeprefix(piece + ":")
    if rest:  # another coding, such as sums or polynomials
        return RatioLine(term, design.names[column], "", "slope", column)
    variable = " \u00d7 ".join(names[factor] for factor, _ in found)
    return RatioLine(term, variable, ", ".join(level for _, level in found if level), "slope", column)
