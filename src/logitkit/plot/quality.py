"""How good the probabilities are, whatever the threshold."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from logitkit.arrays import Floats
from logitkit.errors import InputError
from logitkit.evaluation import Evaluation
from logitkit.evaluation.calibration import CALIBRATION_BINS, binned_calibration
from logitkit.evaluation.outcomes import Outcomes
from logitkit.evaluation.sweep import Counts, Sweep
from logitkit.plot import canvas

_UNIT = (-0.02, 1.02)


def roc(
    y: ArrayLike | Evaluation,
    probabilities: ArrayLike | None = None,
    *,
    label: str | None = None,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Draw the ROC curve: of the positive class, with a dot at the threshold, or of each class against the rest.

    Parameters
    ----------
    y : Evaluation or array-like of shape (n_rows,)
        The result of ``evaluate``, or the true labels.
    probabilities : array-like of shape (n_rows,) or (n_rows, n_classes), optional
        Given with the true labels.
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
    outcomes = _rankable(canvas.outcomes_of(y, probabilities, options))
    ax = canvas.prepare(ax, "ROC curve", "False positive rate", "True positive rate (recall)")
    if not ax.lines:
        ax.plot([0, 1], [0, 1], label="chance", **canvas.GUIDE)
    _draw_curves(ax, outcomes, label, lambda counts: (1 - counts.specificity, counts.recall), Sweep.roc_auc, "default")
    canvas.legend(ax, "lower right")
    return ax


def precision_recall(
    y: ArrayLike | Evaluation,
    probabilities: ArrayLike | None = None,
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
    outcomes = _rankable(canvas.outcomes_of(y, probabilities, options))
    ax = canvas.prepare(ax, "Precision and recall", "Recall", "Precision")
    if outcomes.positive is not None and not ax.lines:
        ax.axhline(outcomes.positive_sweep.counts.precision[-1], label="chance", **canvas.GUIDE)
    _draw_curves(ax, outcomes, label, lambda counts: (counts.recall, counts.precision), Sweep.pr_auc, "steps-pre")
    canvas.legend(ax)
    return ax


def calibration(
    y: ArrayLike | Evaluation,
    probabilities: ArrayLike | None = None,
    *,
    bins: int = CALIBRATION_BINS,
    label: str | None = None,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Draw how often each level of probability came true, with 95% intervals.

    Parameters
    ----------
    y, probabilities, label, ax, **options
        As in :func:`roc`. With three or more classes the probability is that of the likeliest class.
    bins : int, default=10
        The number of bins, each of an equal share of the rows.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> calibration([0, 1, 1, 1], [0.4, 0.4, 0.9, 0.9]).lines[-1].get_xydata().tolist()
    [[0.4, 0.5], [0.9, 1.0]]
    """
    if not (isinstance(bins, int | np.integer) and bins >= 1):
        raise InputError(f"bins must be a whole number from 1 up, not {bins!r}.")
    outcomes = canvas.outcomes_of(y, probabilities, options)
    curve = binned_calibration(outcomes, bins=min(bins, outcomes.actual.size))
    subject = "the likeliest class" if outcomes.positive is None else canvas.text(outcomes.classes[outcomes.positive])
    ax = canvas.prepare(ax, "Calibration", f"Predicted probability of {subject}", "Observed share")
    reach = min(1.0, 1.1 * max(curve.high.max(), curve.predicted.max()))  # Rare events would huddle in a corner.
    if ax.lines:
        reach = max(reach, ax.get_xlim()[1] / _UNIT[1])
    else:
        ax.plot([0, 1], [0, 1], label="perfect", **canvas.GUIDE)
    index = canvas.series_drawn(ax)
    style = canvas.line_style(index) | canvas.point_style(index)
    ax.vlines(curve.predicted, curve.low, curve.high, color=style["color"], alpha=0.35, linewidth=2)
    name = "model" if label is None else canvas.text(label)
    ax.plot(curve.predicted, curve.observed, label=f"{name} (mean gap {curve.error:.3f})", markersize=5, **style)
    limits = (_UNIT[0] * reach, _UNIT[1] * reach)
    ax.set(xlim=limits, ylim=limits)
    canvas.legend(ax)
    return ax


def _rankable(outcomes: Outcomes) -> Outcomes:
    if not outcomes.ranked_classes:
        raise InputError(f"A curve needs rows of two classes, but all are {outcomes.classes[outcomes.actual[0]]!r}.")
    return outcomes


def _draw_curves(
    ax: Axes,
    outcomes: Outcomes,
    label: str | None,
    coordinates: Callable[[Counts], tuple[Floats, Floats]],
    area: Callable[[Sweep], tuple[float, Floats]],
    drawstyle: str,
) -> None:
    columns = outcomes.ranked_classes
    for column in columns:
        sweep = outcomes.ranking(column)
        x, y = coordinates(sweep.counts)
        y[0] = y[1] if np.isnan(y[0]) else y[0]  # Precision is undefined until a row is flagged.
        kept = canvas.along_curve(x, y)
        if len(columns) > len(canvas.COLOURS):
            style: dict[str, Any] = {"color": canvas.COLOURS[0], "linewidth": 1, "alpha": 0.4}
            name = f"each of {len(columns)} classes" if column == columns[0] else None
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
    ax.set(xlim=_UNIT, ylim=_UNIT)
