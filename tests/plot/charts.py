"""Data to draw, and ways to read a chart back."""

import io

import matplotlib
import numpy as np
from reference import make_data

from logitkit import (
    plot,
)

X, Y = make_data(0, 200, 2)
P = np.clip(0.3 * Y + np.random.default_rng(0).random(200) * 0.7, 0, 1).round(2)
FROM_PROBABILITIES = [
    plot.roc,
    plot.precision_recall,
    plot.calibration,
    plot.confusion,
    plot.metrics_by_threshold,
    plot.probabilities,
    plot.gains,
    plot.decision_curve,
]


def line(ax, label):
    return next(line for line in ax.lines if line.get_label().startswith(label)).get_xydata()


def drawn_text(ax):
    svg = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg, format="svg")
    return svg.getvalue()
