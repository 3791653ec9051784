"""Charts. Each draws on the axes given as ``ax``, or on a new pyplot figure, and returns the axes.

Series differ by line style or marker as well as by colour, and the colours are safe for the colour-blind. Legends
lie outside the plotted area.

Examples
--------
>>> from matplotlib.figure import Figure
>>> from logitkit import plot
>>> ax = plot.roc([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9], ax=Figure().subplots())
>>> ax.get_title()
'ROC curve'
"""

from logitkit.plot.decisions import confusion, decision_boundary, decision_curve, metrics_by_threshold, probabilities
from logitkit.plot.descent import cost_history, row_losses, sigmoid
from logitkit.plot.effects import effect
from logitkit.plot.odds import forest
from logitkit.plot.ranking import gains, precision_recall, roc
from logitkit.plot.reliability import calibration
from logitkit.plot.surface import cost_surface
from logitkit.plot.tuning import tuning_grid
from logitkit.plot.weights import coefficients, path

__all__ = [
    "calibration",
    "coefficients",
    "confusion",
    "cost_history",
    "cost_surface",
    "decision_boundary",
    "decision_curve",
    "effect",
    "forest",
    "gains",
    "metrics_by_threshold",
    "path",
    "precision_recall",
    "probabilities",
    "roc",
    "row_losses",
    "sigmoid",
    "tuning_grid",
]
