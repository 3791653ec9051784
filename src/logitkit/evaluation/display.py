"""An evaluation as text for a terminal and as HTML for a notebook."""

import html
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

    from logitkit.evaluation.summary import Evaluation

_TITLES = {
    "cost": "Cost of a row",
    "baseline_cost": "  flagging all or none",
    "accuracy": "Accuracy",
    "baseline_accuracy": "  majority baseline",
    "balanced_accuracy": "Balanced accuracy",
    "log_loss": "Log-loss",
    "brier": "Brier score",
    "roc_auc": "ROC AUC",
    "pr_auc": "PR AUC",
    "calibration_error": "Calibration error",
}


def label_text(label: Any) -> str:
    """A label on one line, with any control character spelled out so that it cannot act on a terminal."""
    text = str(label)
    return text if text.isprintable() else repr(text)


def count_text(count: float) -> str:
    """A count, which is a fraction only when the rows are weighted."""
    return f"{count:,.0f}" if count == round(count) or count >= 100 else f"{count:.3g}"


def as_text(evaluation: "Evaluation") -> str:
    tables = (f"{title}\n{table.to_string(line_width=100)}" for title, table in _tables(evaluation))
    return "\n\n".join([_heading(evaluation), *tables])


def as_html(evaluation: "Evaluation") -> str:
    tables = "".join(f"<p><b>{html.escape(title)}</b></p>{table.to_html()}" for title, table in _tables(evaluation))
    # The two classes stop a notebook from typesetting a label such as $5$.
    return f'<div class="tex2jax_ignore mathjax_ignore"><p>{html.escape(_heading(evaluation))}</p>{tables}</div>'


def _heading(evaluation: "Evaluation") -> str:
    if evaluation.positive is None:
        return f"{len(evaluation.classes)} classes. Each AUC is the mean over the classes, one against the rest."
    threshold = "" if evaluation.threshold is None else f" Threshold: {evaluation.threshold:.4g}."
    return f"Positive class: {label_text(evaluation.positive)}.{threshold}"


def _tables(evaluation: "Evaluation") -> Iterator[tuple[str, "pd.DataFrame"]]:
    import pandas as pd

    sets = {"": evaluation} if evaluation.train is None else {"train": evaluation.train, "test": evaluation}
    labels = [label_text(label) for label in evaluation.classes]

    def beside(tables: list["pd.DataFrame"]) -> "pd.DataFrame":
        return tables[0] if len(tables) == 1 else pd.concat(tables, axis=1, keys=list(sets))

    yield f"Overall, with {evaluation.level * 100:g}% intervals", beside([_overall(part) for part in sets.values()])
    by_class = [
        part.per_class.map(_figure_text).assign(support=part.per_class["support"].map(count_text)).set_axis(labels)
        for part in sets.values()
    ]
    yield "By class", beside(by_class)
    cells = [np.vectorize(count_text, otypes=[object])(part.outcomes.confusion) for part in sets.values()]
    yield "Confusion (rows: actual, columns: predicted)", beside([pd.DataFrame(c, labels, labels) for c in cells])


def _overall(evaluation: "Evaluation") -> "pd.DataFrame":
    import pandas as pd

    rows = {"Rows": (f"{evaluation.rows:,}", "")}
    for name, title in _TITLES.items():
        if name in evaluation.metrics:
            ends = evaluation.intervals.get(name, ())
            rows[title] = _figure_text(evaluation.metrics[name]), " to ".join(map(_figure_text, ends))
    return pd.DataFrame.from_dict(rows, orient="index", columns=["value", "interval"])


def _figure_text(value: float) -> str:
    if math.isnan(value):
        return "undefined"
    return f"{value:.2g}" if 0 < value < 0.001 else f"{value:,.3f}"
