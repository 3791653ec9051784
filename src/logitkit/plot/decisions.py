"""What a threshold does to the rows."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from logitkit.errors import InputError
from logitkit.evaluation import Evaluation, evaluate
from logitkit.evaluation.reading import certainties, read_numbers
from logitkit.evaluation.sweep import ratio
from logitkit.evaluation.thresholds import read_costs, tabulate
from logitkit.plot import canvas
from logitkit.text import count_text

_GRID_POINTS = 250


def probabilities(
    y: ArrayLike | Evaluation, probabilities: ArrayLike | None = None, *, ax: Axes | None = None, **options: Any
) -> Axes:
    """Draw each row's probability, marked by its true class, with the threshold as a line.

    Parameters
    ----------
    y, probabilities, ax, **options
        As in :func:`roc`, for two classes.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> probabilities(["no", "yes"], [0.2, 0.7], threshold=0.35).get_legend_handles_labels()[1]
    ['no', 'yes', 'threshold 0.35']
    """
    outcomes = canvas.outcomes_of(y, probabilities, options)
    sweep = outcomes.positive_sweep
    positive = canvas.text(outcomes.classes[outcomes.positive or 0])
    ax = canvas.prepare(ax, "Probabilities by row", "Row", f"Probability of {positive}")
    canvas.scatter_by_class(ax, np.arange(float(outcomes.actual.size)), sweep.scores[sweep.group_of_row], outcomes)
    if outcomes.threshold is not None:
        ax.axhline(outcomes.threshold, color="black", linestyle="--", label=f"threshold {outcomes.threshold:.3g}")
    ax.set_ylim(-0.04, 1.04)
    ax.locator_params(axis="x", integer=True, nbins=4)
    canvas.legend(ax, "center left", bbox_to_anchor=(1, 0.5))
    return ax


def metrics_by_threshold(
    y: ArrayLike | Evaluation,
    probabilities: ArrayLike | None = None,
    *,
    metrics: Sequence[str] = ("accuracy", "precision", "recall", "f1"),
    miss_cost: float | None = None,
    false_alarm_cost: float | None = None,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Draw metrics against the threshold, with a line at the threshold in use.

    Parameters
    ----------
    y, probabilities, ax, **options
        As in :func:`roc`, for two classes.
    metrics : sequence of str, default=("accuracy", "precision", "recall", "f1")
        Columns of ``threshold_table``.
    miss_cost, false_alarm_cost : float, optional
        Add the mean cost of a row: as a share of its highest or, with ``metrics=["cost"]``, in its own units.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> metrics_by_threshold([0, 1], [0.2, 0.7], metrics=["recall"], miss_cost=5).get_legend_handles_labels()[1]
    ['recall', 'cost, over its highest', 'threshold 0.5']
    """
    outcomes = canvas.outcomes_of(y, probabilities, options)
    sweep, costs = outcomes.positive_sweep, read_costs(miss_cost, false_alarm_cost)
    # An even grid alone would miss the detail when all the probabilities are small.
    cuts = np.union1d(np.linspace(0, 1, 201), sweep.scores[:: sweep.scores.size // 200 + 1])
    table = tabulate(sweep.at(cuts), costs)
    names = [metrics] if isinstance(metrics, str) else list(metrics)
    if unknown := [name for name in names if name not in table]:
        raise InputError(f"metrics holds {unknown[0]!r}; choose from {', '.join(table)} (cost needs miss_cost).")

    positive = canvas.text(outcomes.classes[outcomes.positive or 0])
    ax = canvas.prepare(ax, "Metrics by threshold", f"Threshold on the probability of {positive}", "Value")
    names = list(dict.fromkeys([*names, "cost"] if costs else names))
    for index, name in enumerate(names):
        values, label = table[name], name.replace("_", " ")
        if name == "cost" and len(names) > 1:  # In its own units it could flatten the shares beside it.
            values, label = ratio(values, values.max()), "cost, over its highest"
        ax.plot(cuts, values, label=label, **canvas.line_style(index))
    if outcomes.threshold is not None:
        ax.axvline(outcomes.threshold, label=f"threshold {outcomes.threshold:.3g}", **canvas.GUIDE)
    ax.set_xlim(0, 1)
    canvas.legend(ax)
    return ax


def confusion(
    y: ArrayLike | Evaluation, probabilities: ArrayLike | None = None, *, ax: Axes | None = None, **options: Any
) -> Axes:
    """Draw the confusion matrix. A cell is shaded by its share of the actual class, so that a rare class shows.

    Parameters
    ----------
    y, probabilities, ax, **options
        As in :func:`roc`. Predicted labels may stand in for the probabilities.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> [cell.get_text().split() for cell in confusion([0, 0, 1], [0.1, 0.6, 0.9]).texts]
    [['1', '50%'], ['1', '50%'], ['0', '0%'], ['1', '100%']]
    """
    if probabilities is not None and not isinstance(y, Evaluation) and _are_labels(probabilities):
        probabilities, classes = certainties(y, probabilities, options.get("classes"))
        options = options | {"classes": classes}
    outcomes = canvas.outcomes_of(y, probabilities, options)
    counts = outcomes.confusion
    shares = np.nan_to_num(ratio(counts, outcomes.class_weights[:, None]))
    names = [canvas.text(label, 20) for label in outcomes.classes]

    def caption(row: int, column: int) -> str:
        return count_text(counts[row, column]) + (f"\n{shares[row, column]:.0%}" if len(names) <= 6 else "")

    ax = canvas.prepare(ax, "Confusion matrix", "Predicted", "Actual", grid=False)
    canvas.heat_map(ax, shares, names, names, caption)
    return ax


def _are_labels(values: ArrayLike) -> bool:
    column = np.asarray(values)
    return column.ndim == 1 and (column.dtype.kind != "f" or not np.all(np.abs(column - 0.5) <= 0.5))


def decision_boundary(model: Any, X: Any, y: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw rows of two features, over the regions where a model predicts each class.

    Parameters
    ----------
    model : classifier
        Fitted on two numeric features. A pipeline may expand them, which curves the boundary.
    X : array-like or DataFrame of shape (n_rows, 2)
    y : array-like of shape (n_rows,)
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from logitkit import LogisticRegression
    >>> X, y = [[0, 0], [1, 0], [1, 1], [2, 2]], ["no", "no", "yes", "yes"]
    >>> decision_boundary(LogisticRegression().fit(X, y), X, y).get_title()
    'Decision boundary'
    """
    points = read_numbers(X, "X")
    if points.ndim != 2 or points.shape[1] != 2:
        raise InputError(f"A decision boundary is drawn for two features, but X has shape {points.shape}.")
    outcomes = evaluate(model, X, y).outcomes
    low, high = points.min(axis=0), points.max(axis=0)
    margin = np.where(high > low, 0.06 * (high - low), 1.0)
    across, up = np.linspace(low - margin, high + margin, _GRID_POINTS).T
    grid = np.stack(np.meshgrid(across, up), axis=-1).reshape(-1, 2)

    frame = nw.from_native(X, eager_only=True, pass_through=True)
    names = ["Feature 1", "Feature 2"]
    if isinstance(frame, nw.DataFrame):
        names = frame.columns
        grid = nw.from_dict(dict(zip(names, grid.T, strict=True)), backend=frame.implementation).to_native()
    chances = model.predict_proba(grid).reshape(_GRID_POINTS, _GRID_POINTS, -1)
    if (threshold := outcomes.threshold) is not None:
        chances = chances - [1 - threshold, threshold]

    ax = canvas.prepare(ax, "Decision boundary", canvas.text(names[0]), canvas.text(names[1]), grid=False)
    for index in range(len(outcomes.classes)):
        lead = chances[..., index] - np.delete(chances, index, axis=-1).max(axis=-1)
        ax.contourf(across, up, lead, [0, 3], colors=[canvas.point_style(index)["color"]], alpha=0.12)
        if lead.min() < 0 < lead.max():
            ax.contour(across, up, lead, [0], colors="black", linewidths=1.2)
    canvas.scatter_by_class(ax, points[:, 0], points[:, 1], outcomes)
    canvas.legend(ax, "center left", bbox_to_anchor=(1, 0.5))
    return ax
