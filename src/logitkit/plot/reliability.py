"""Whether the probabilities come true."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from logitkit.evaluation.calibration import CALIBRATION_BINS, binned_calibration, smooth_calibration
from logitkit.inputs.parameters import whole_number
from logitkit.plot import canvas, sources


def calibration(
    y: Any,
    probabilities: Any = None,
    *,
    bins: int = CALIBRATION_BINS,
    smooth: bool = False,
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
    smooth : bool, default=False
        Draw a smooth curve with its band, and the bins as points: they show where the rows lie.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> calibration([0, 1, 1, 1], [0.4, 0.4, 0.9, 0.9]).lines[-1].get_xydata().tolist()
    [[0.4, 0.5], [0.9, 1.0]]
    """
    bins = whole_number("bins", bins, 1)
    outcomes = sources.outcomes_of(y, probabilities, options)
    binned = binned_calibration(outcomes, bins=min(bins, outcomes.actual.size))
    curve = smooth_calibration(outcomes) if smooth else binned

    x_label = f"Predicted probability of {canvas.positive_text(outcomes)}"
    ax = canvas.prepare(ax, "Calibration", x_label, "Observed share")
    reach = min(1.0, 1.1 * max(curve.high.max(), curve.predicted.max()))  # Rare events would huddle in a corner.
    if ax.lines:
        reach = max(reach, ax.get_xlim()[1] / canvas.UNIT_LIMITS[1])
    else:
        ax.plot([0, 1], [0, 1], label="perfect", **canvas.GUIDE)

    index = canvas.series_drawn(ax)
    line = canvas.line_style(index)
    name = f"{'model' if label is None else canvas.text(label)} (mean gap {curve.error:.3f})"
    if smooth:
        ax.fill_between(curve.predicted, curve.low, curve.high, color=line["color"], alpha=0.15, linewidth=0)
        ax.scatter(binned.predicted, binned.observed, 16, zorder=3, **canvas.point_style(index))
    else:
        ax.vlines(curve.predicted, curve.low, curve.high, color=line["color"], alpha=0.35, linewidth=2)
        line |= canvas.point_style(index)
    ax.plot(curve.predicted, curve.observed, label=name, markersize=5, **line)
    limits = tuple(np.multiply(canvas.UNIT_LIMITS, reach))
    ax.set(xlim=limits, ylim=limits)
    canvas.legend(ax)
    return canvas.finish(ax)
