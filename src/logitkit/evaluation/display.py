"""An evaluation's `to_dict()` as text for a terminal and as HTML for a notebook."""

import html
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from logitkit.text import count_text, number, visible

if TYPE_CHECKING:
    import pandas as pd

Figures = dict[str, Any]

_TITLES = {
    "cost": "Cost of a row",
    "baseline_cost": "  flagging all or none",
    "accuracy": "Accuracy",
    "baseline_accuracy": "  majority baseline",
    "balanced_accuracy": "Balanced accuracy",
    "recall": "Recall",
    "specificity": "Specificity",
    "log_loss": "Log-loss",
    "baseline_log_loss": "  constant baseline",
    "brier": "Brier score",
    "roc_auc": "ROC AUC",
    "gini": "Gini",
    "ks": "KS",
    "pr_auc": "PR AUC",
    "calibration_error": "Calibration error",
    "calibration_intercept": "Calibration intercept",
    "calibration_slope": "Calibration slope",
}


def as_text(figures: Figures) -> str:
    tables = (f"{title}\n{table.to_string(line_width=100)}" for title, table in _tables(figures))
    return "\n\n".join([_heading(figures), *tables])


def as_html(figures: Figures) -> str:
    tables = "".join(f"<p><b>{html.escape(title)}</b></p>{table.to_html()}" for title, table in _tables(figures))
    # The two classes stop a notebook from typesetting a label such as $5$.
    return f'<div class="tex2jax_ignore mathjax_ignore"><p>{html.escape(_heading(figures))}</p>{tables}</div>'


def _heading(figures: Figures) -> str:
    if figures["positive"] is None:
        heading = f"{len(figures['classes'])} classes. Each AUC is the mean over the classes, one against the rest."
    else:
        heading = f"Positive class: {visible(figures['positive'])}."
    if figures["threshold"] is not None:
        heading += f" Threshold: {figures['threshold']:.4g}."
    return " ".join([heading, *figures["cautions"]])


def _tables(figures: Figures) -> Iterator[tuple[str, "pd.DataFrame"]]:
    import pandas as pd

    makers = {
        f"Overall, with {figures['level'] * 100:g}% intervals": _overall,
        "By class": _by_class,
        "Confusion (rows: actual, columns: predicted)": _confusion,
    }
    for title, make in makers.items():
        if "train" in figures:
            yield title, pd.concat({"train": make(figures["train"]), "test": make(figures)}, axis=1)
        else:
            yield title, make(figures)
    if "segments" in figures:
        yield f"By {visible(figures['by'])}", _lines(figures["segments"], counts="rows")


def _overall(figures: Figures) -> "pd.DataFrame":
    import pandas as pd

    rows = {"Rows": (f"{figures['rows']:,}", "")}
    for name, title in _TITLES.items():
        if name in figures["metrics"]:
            ends = figures["intervals"].get(name, ())
            rows[title] = number(figures["metrics"][name]), " to ".join(map(number, ends))
    return pd.DataFrame.from_dict(rows, orient="index", columns=["value", "interval"])


def _by_class(figures: Figures) -> "pd.DataFrame":
    return _lines(figures["per_class"], counts="support")


def _confusion(figures: Figures) -> "pd.DataFrame":
    import pandas as pd

    labels = [visible(label) for label in figures["classes"]]
    return pd.DataFrame([map(count_text, row) for row in figures["confusion"]], labels, labels)


def _lines(lines: dict[Any, dict[str, Any]], counts: str) -> "pd.DataFrame":
    """A table in which the column named `counts` is shown as counts, and the rest as figures."""
    import pandas as pd

    cells = [
        {name: count_text(value) if name == counts else number(value) for name, value in line.items()}
        for line in lines.values()
    ]
    return pd.DataFrame(cells, index=[visible(label) for label in lines])
