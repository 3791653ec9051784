"""How well the rows are ranked, whatever the threshold."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from logitkit.arrays import Floats
from logitkit.evaluation.gains import gains_curve
from logitkit.evaluation.outcomes import Outcomes
from logitkit.evaluation.sweep import Counts, Sweep
from logitkit.plot import canvas, sources

_MOST_CURVES = 100  # more would only cover each other


def roc(
    y: Any,
    probabilities: Any = None,
    *,
    label: str | None = None,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Draw the ROC curve: of the positive class, with a dot at the threshold, or of each class against the rest.

    Parameters
    ----------
    y : Evaluation, model or array-like of shape (n_rows,)
        The result of ``evaluate``; of ``train``, for its held-out rows; of ``infer``, for its own rows; or the true
        labels.
    probabilities : array-like of shape (n_rows,) or (n_rows, n_classes), optional
        Given with the true labels. After the result of ``train``, ``load`` or ``infer``, a table of labelled rows may
        stand here.
    label : str, optional
        Names the curve, for comparing several on the same axes.
    ax : matplotlib.axes.Axes, optional
    **options
        With the true labels: ``classes``, ``pos_label``, ``sample_weight`` and ``threshold``, as in ``evaluate``.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> roc([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9], label="test").get_legend_handles_labels()[1]
    ['chance', 'test (AUC 0.750)']
    """
    outcomes = sources.ranked_outcomes_of(y, probabilities, options)
    ax = canvas.prepare(ax, "ROC curve", "False positive rate", "True positive rate (recall)")
    if not ax.lines:
        ax.plot([0, 1], [0, 1], label="chance", **canvas.GUIDE)
    _draw_curves(ax, outcomes, label, lambda counts: (1 - counts.specificity, counts.recall), Sweep.roc_auc, "default")
    canvas.legend(ax)
    return canvas.finish(ax)


def precision_recall(
    y: Any,
    probabilities: Any = None,
    *,
    label: str | None = None,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Draw precision against recall, as steps whose area is the average precision.

    Parameters
    ----------
    y, probabilities, label, ax, **options
        As in :func:`roc`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> precision_recall([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9], label="test").get_legend_handles_labels()[1]
    ['chance', 'test (AUC 0.833)']
    """
    outcomes = sources.ranked_outcomes_of(y, probabilities, options)
    ax = canvas.prepare(ax, "Precision and recall", "Recall", "Precision")
    if outcomes.positive is not None and not ax.lines:
        ax.axhline(outcomes.positive_sweep.counts.precision[-1], label="chance", **canvas.GUIDE)
    _draw_curves(ax, outcomes, label, lambda counts: (counts.recall, counts.precision), Sweep.pr_auc, "steps-pre")
    canvas.legend(ax)
    return canvas.finish(ax)


def gains(
    y: Any, probabilities: Any = None, *, label: str | None = None, ax: Axes | None = None, **options: Any
) -> Axes:
    """Draw the share of the positives that is caught by taking the rows from the highest score down.

    Parameters
    ----------
    y, probabilities, label, ax, **options
        As in :func:`roc`, for two classes.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> gains([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9]).lines[-1].get_ydata().tolist()
    [0.0, 0.5, 0.5, 1.0, 1.0]
    """
    outcomes = sources.ranked_outcomes_of(y, probabilities, options)
    sweep = outcomes.positive_sweep
    taken, caught = gains_curve(sweep)
    y_label = f"Share of class {canvas.positive_text(outcomes)} caught"
    ax = canvas.prepare(ax, "Gains", "Share of rows taken, riskiest first", y_label)
    if not ax.lines:
        ax.plot([0, 1], [0, 1], label="chance", **canvas.GUIDE)
        rate = sweep.counts.precision[-1]
        ax.plot([0, rate, 1], [0, 1, 1], label="perfect", color=canvas.GREY, linewidth=0.8)
    style = canvas.line_style(canvas.series_drawn(ax))
    kept = canvas.along_curve(taken, caught)
    ax.plot(taken[kept], caught[kept], label="model" if label is None else canvas.text(label), **style)
    tenths = np.arange(1, 10) / 10
    ax.scatter(tenths, np.interp(tenths, taken, caught), 14, color=style["color"], zorder=3)
    ax.set(xlim=canvas.UNIT_LIMITS, ylim=canvas.UNIT_LIMITS)
    canvas.in_percent(ax.xaxis, ax.yaxis)
    canvas.legend(ax)
    return canvas.finish(ax)


def _draw_curves(
    ax: Axes,
    outcomes: Outcomes,
    label: str | None,
    coordinates: Callable[[Counts], tuple[Floats, Floats]],
    area: Callable[[Sweep], tuple[float, Floats]],
    drawstyle: str,
) -> None:
    columns = outcomes.ranked_classes
    drawn = columns[:: math.ceil(len(columns) / _MOST_CURVES)]
    for column in drawn:
        sweep = outcomes.ranking(column)
        x, y = coordinates(sweep.counts)
        y[0] = y[1] if np.isnan(y[0]) else y[0]  # Precision is undefined until a row is flagged.
        kept = canvas.along_curve(x, y)
        if len(columns) > len(canvas.COLOURS):
            style: dict[str, Any] = {"color": canvas.COLOURS[0], "linewidth": 1, "alpha": 0.4}
            how_many = "each" if len(drawn) == len(columns) else len(drawn)
            name = f"{how_many} of {len(columns):,} classes" if column == columns[0] else None
        else:
            style = canvas.line_style(canvas.series_drawn(ax))
            names = [] if label is None else [label]
            if label is None or outcomes.positive is None:
                names.append(outcomes.classes[column])
            name = f"{', '.join(map(canvas.text, names))} (AUC {area(sweep)[0]:.3f})"
        ax.plot(x[kept], y[kept], label=name, drawstyle=drawstyle, **style)
        if outcomes.threshold is not None:
            x, y = coordinates(sweep.at(np.array([outcomes.threshold])))
            name = f"threshold {outcomes.threshold:.3g}" if label is None else None
            ax.scatter(x, y, color=style["color"], edgecolors="white", label=name, zorder=3)
    ax.set(xlim=canvas.UNIT_LIMITS, ylim=canvas.UNIT_LIMITS)
