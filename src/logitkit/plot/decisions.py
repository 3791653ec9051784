"""What a threshold does to the rows."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from logitkit.errors import InputError
from logitkit.evaluation import evaluate
from logitkit.evaluation.gains import net_benefit
from logitkit.evaluation.reading import certainties, read_numbers
from logitkit.evaluation.sweep import ratio
from logitkit.evaluation.thresholds import read_costs, tabulate
from logitkit.plot import canvas, sources
from logitkit.text import count_text, percent

_GRID_POINTS = 250
_CUTS = 200
_MOST_CLASSES_WITH_SHARES = 6
_HIGHEST_THRESHOLD = 0.95


def probabilities(y: Any, probabilities: Any = None, *, ax: Axes | None = None, **options: Any) -> Axes:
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
    outcomes = sources.outcomes_of(y, probabilities, options)
    sweep = outcomes.positive_sweep
    positive = canvas.positive_text(outcomes)
    ax = canvas.prepare(ax, "Probabilities by row", "Row", f"Probability of {positive}")
    canvas.scatter_by_class(ax, np.arange(float(outcomes.actual.size)), sweep.score_of_row, outcomes)
    if outcomes.threshold is not None:
        ax.axhline(outcomes.threshold, color="black", linestyle="--", label=f"threshold {outcomes.threshold:.3g}")
    ax.set_ylim(-0.04, 1.04)
    ax.locator_params(axis="x", integer=True, nbins=4)
    canvas.side_legend(ax)
    return canvas.finish(ax)


def metrics_by_threshold(
    y: Any,
    probabilities: Any = None,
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
    outcomes = sources.outcomes_of(y, probabilities, options)
    sweep = outcomes.positive_sweep
    costs = read_costs(miss_cost, false_alarm_cost)
    # An even grid alone would miss the detail when all the probabilities are small.
    cuts = np.union1d(np.linspace(0, 1, _CUTS + 1), sweep.scores[:: sweep.scores.size // _CUTS + 1])
    table = tabulate(sweep.at(cuts), costs)
    names = [metrics] if isinstance(metrics, str) else list(metrics)
    if unknown := [name for name in names if name not in table]:
        raise InputError(f"metrics holds {unknown[0]!r}; choose from {', '.join(table)} (cost needs miss_cost).")

    positive = canvas.positive_text(outcomes)
    names = list(dict.fromkeys([*names, "cost"] if costs else names))
    title, y_label = ("Cost by threshold", "Cost per row") if names == ["cost"] else ("Metrics by threshold", "Value")
    ax = canvas.prepare(ax, title, f"Threshold on the probability of {positive}", y_label)
    for index, name in enumerate(names):
        values = table[name]
        label = name.replace("_", " ")
        if name == "cost" and len(names) > 1:  # In its own units it could flatten the shares beside it.
            values = ratio(values, values.max())
            label = "cost, over its highest"
        ax.plot(cuts, values, label=label, **canvas.line_style(index))
    if outcomes.threshold is not None:
        ax.axvline(outcomes.threshold, label=f"threshold {outcomes.threshold:.3g}", **canvas.GUIDE)
    ax.set_xlim(0, 1)
    canvas.legend(ax)
    return canvas.finish(ax)


def decision_curve(
    y: Any, probabilities: Any = None, *, label: str | None = None, ax: Axes | None = None, **options: Any
) -> Axes:
    """Draw the net benefit of acting on the model at each threshold, beside acting on every row and on none.

    A threshold t says that a false alarm costs t / (1 - t) of a catch. The model is worth using at the thresholds
    where its curve lies above both others.

    Parameters
    ----------
    y, probabilities, label, ax, **options
        As in :func:`roc`, for two classes.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> decision_curve([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9]).get_legend_handles_labels()[1]
    ['flag all', 'flag none', 'model']
    """
    outcomes = sources.ranked_outcomes_of(y, probabilities, options)
    sweep = outcomes.positive_sweep
    rate = float(sweep.counts.precision[-1])
    # Above the highest score nothing is flagged, and rare events would huddle in a corner.
    reach = min(1.1 * max(sweep.scores[0], rate), _HIGHEST_THRESHOLD)
    cuts = np.linspace(0, reach, _CUTS + 1)
    of_model, of_everyone = net_benefit(sweep, cuts)

    x_label = f"Threshold on the probability of {canvas.positive_text(outcomes)}"
    ax = canvas.prepare(ax, "Decision curve", x_label, "Net benefit (catches a row)")
    if ax.lines:
        reach = max(reach, ax.get_xlim()[1])
    else:
        ax.plot(cuts, of_everyone, label="flag all", **canvas.GUIDE)
        ax.axhline(0, label="flag none", color=canvas.GREY, linewidth=0.8)
    name = "model" if label is None else canvas.text(label)
    ax.plot(cuts, of_model, label=name, **canvas.line_style(canvas.series_drawn(ax)))
    ax.set(xlim=(0, reach), ylim=(-0.25 * rate, 1.05 * rate))
    canvas.legend(ax)
    return canvas.finish(ax)


def confusion(y: Any, probabilities: Any = None, *, ax: Axes | None = None, **options: Any) -> Axes:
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
    if probabilities is not None and np.ndim(probabilities) == 1 and _are_labels(probabilities):
        probabilities, classes = certainties(y, probabilities, options.get("classes"))
        options = options | {"classes": classes}
    outcomes = sources.outcomes_of(y, probabilities, options)
    counts = outcomes.confusion
    shares = np.nan_to_num(ratio(counts, outcomes.class_weights[:, None]))
    names = [canvas.text(label, 20) for label in outcomes.classes]

    def caption(row: int, column: int) -> str:
        count = count_text(counts[row, column])
        return (
            count if len(names) > _MOST_CLASSES_WITH_SHARES else f"{count}\n{percent(shares[row, column], decimals=0)}"
        )

    ax = canvas.prepare(ax, "Confusion matrix", "Predicted", "Actual", grid=False)
    canvas.heat_map(ax, shares, names, names, caption)
    return canvas.finish(ax)


def _are_labels(values: ArrayLike) -> bool:
    column = np.asarray(values)
    return column.dtype.kind != "f" or not np.all((column >= 0) & (column <= 1))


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
    low = points.min(axis=0)
    high = points.max(axis=0)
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
    canvas.side_legend(ax)
    return canvas.finish(ax)
