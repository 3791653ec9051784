"""The page that `logitkit infer --report` writes."""

import contextlib
from collections.abc import Sequence
from functools import partial

from matplotlib.axes import Axes

from logitkit.errors import InputError
from logitkit.inference import Inference, Summary
from logitkit.plot.effects import effect
from logitkit.plot.odds import forest, forest_height, has_estimates
from logitkit.report.page import chart, render_page

_CHART_WIDTH = 7.6  # inches
_CURVE_HEIGHT = 3.6
_MOST_CURVES = 6
_MOST_NAMED = 5


def inference_page(result: Inference, summary: Summary, source: str, notes: Sequence[str] = ()) -> str:
    """One self-contained page. `source` names the data, and `notes` say how it was read."""
    ratios = result.odds_ratios()
    forest_chart = None
    if has_estimates(ratios):
        forest_chart = chart(lambda ax: forest(result, ax=ax), size=(_CHART_WIDTH, forest_height(ratios)))
    return render_page(
        "infer.html",
        title=f"Odds ratios for {result.odds_of}",
        source=source,
        summary=summary,
        headline=_headline(result, summary),
        chart=forest_chart,
        curves=_curves(result),
        warnings=[caution for caution in result.cautions if caution not in summary.facts.values()],
        notes=notes,
    )


def _headline(result: Inference, summary: Summary) -> str:
    """A term counts once, by the test of all its columns together, be it a spline or a factor."""
    if not result.sample.formula.predictors:
        return ""
    tests = summary.tables.get("lr_tests", summary.tables.get("wald_tests"))
    if tests is None:
        tests = result.lr_tests() if result.firth else result.wald_tests()
    p = tests["p"].dropna()
    if p.empty:
        return ""
    threshold = 1 - result.level
    clear = [result.sample.formula.plain_name(term) for term in p.index[p < threshold]]
    evidence = f"a clear association with the outcome (p < {threshold:.10g})"
    if len(p) == 1:
        return f"The model's one term {'has' if clear else 'does not have'} {evidence}."
    named = f": {', '.join(clear)}" if 0 < len(clear) <= _MOST_NAMED else ""
    return f"{len(clear)} of the {len(p)} terms {'has' if len(clear) == 1 else 'have'} {evidence}{named}."


def _curves(result: Inference) -> dict[str, str]:
    formula = result.sample.formula
    names = dict.fromkeys(name for curve in formula.curves for name in formula.factor_columns[curve])
    charts = {}
    for name in list(names)[:_MOST_CURVES]:
        # A term that depends on the other rows has no value at a new point, which the summary says.
        with contextlib.suppress(InputError):
            charts[name] = chart(partial(_draw_effect, result, name), size=(_CHART_WIDTH, _CURVE_HEIGHT))
    return charts


def _draw_effect(result: Inference, name: str, ax: Axes) -> None:
    effect(result, name, ax=ax)
