"""The page that `logitkit infer --report` writes."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from logitkit.inference import Inference, Summary
from logitkit.inference.results.summary import cautions
from logitkit.plot.odds import forest, forest_height
from logitkit.report.page import chart_uri, render_page


def inference_page(result: Inference, summary: Summary, source: str, notes: Sequence[str] = ()) -> str:
    """One self-contained page. `source` names the data, and `notes` say how it was read."""
    terms = result.table[result.table.index.get_level_values("term") != "Intercept"]
    chart = None
    if len(terms):
        figure = Figure(figsize=(7, forest_height(result)), layout="constrained")
        forest(result, ax=figure.subplots())
        chart = chart_uri(figure)
    return render_page(
        "infer.html",
        title=f"Odds ratios for {result.sample.formula.outcome.expr}",
        source=source,
        summary=summary,
        chart=chart,
        level=f"{100 * result.level:.10g}%",
        n_ratios=len(terms),
        n_above=int((terms["ci_low"] > 0).sum()),
        n_below=int((terms["ci_high"] < 0).sum()),
        warnings=cautions(result),
        notes=notes,
    )
