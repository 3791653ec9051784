"""Gradient descent, watched."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.special import expit

from logitkit.errors import InputError
from logitkit.evaluation.models import final_estimator
from logitkit.evaluation.reading import read_numbers
from logitkit.plot import canvas

_FEW_EPOCHS = 10
_MANY_ROWS = 5000
# A fit that diverges, and ends this many times above the others, would flatten them.
_WIDEST_LINEAR_RANGE = 20


def sigmoid(*, threshold: float = 0.5, ax: Axes | None = None) -> Axes:
    """Draw the curve that turns a score into a probability.

    Parameters
    ----------
    threshold : float, default=0.5
        Marked by a line.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> sigmoid().get_ylabel()
    'Probability'
    """
    ax = canvas.prepare(ax, "The sigmoid", "Score z (log-odds)", "Probability")
    scores = np.linspace(-8, 8, 201)
    ax.plot(scores, expit(scores), label="1 / (1 + exp(-z))", **canvas.line_style(0))
    ax.axhline(threshold, label=f"threshold {threshold:.3g}", **canvas.GUIDE)
    canvas.legend(ax)
    return canvas.finish(ax)


def cost_history(models: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the mean loss of each epoch (`cost_history_`), for one fit or for several.

    Parameters
    ----------
    models : SGDLogisticRegression, list or dict
        One fitted model, or a pipeline that ends in one; a list of them, named by their learning rates; or a dict from
        a name to a model or to a list of costs. A list of costs alone will do too.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> cost_history({"by hand": [0.69, 0.5, 0.45]}).lines[0].get_xdata()
    array([1, 2, 3])
    """
    if isinstance(models, Mapping):
        named = list(models.items())
    elif isinstance(models, list | tuple | np.ndarray) and len(models) and isinstance(models[0], Real):
        named = [("loss", models)]
    else:
        fits = models if isinstance(models, list | tuple) else [models]
        named = [(f"learning rate {recorded(fit, 'learning_rate_'):.3g}", fit) for fit in fits]
    if not named:
        raise InputError("models is empty: pass at least one fitted SGDLogisticRegression.")
    costs = [read_numbers(recorded(fit, "cost_history_") if hasattr(fit, "fit") else fit, "costs") for _, fit in named]

    ax = canvas.prepare(ax, "Loss by epoch", "Epoch", "Mean loss")
    for (name, _), history in zip(named, costs, strict=True):
        style = canvas.line_style(canvas.series_drawn(ax))
        ax.plot(
            np.arange(1, history.size + 1),
            history,
            marker="o" if history.size <= _FEW_EPOCHS else None,
            label=canvas.text(name),
            **style,
        )
    ax.locator_params(axis="x", integer=True, nbins=5)
    every = np.concatenate(costs)
    if every.max() > _WIDEST_LINEAR_RANGE * every.min() > 0:
        ax.set(yscale="log", ylabel="Mean loss (log scale)")
    canvas.legend(ax)
    return canvas.finish(ax)


def row_losses(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw each row's loss at the epochs that a fit recorded.

    Parameters
    ----------
    model : SGDLogisticRegression
        Fitted with ``record_losses``, or a pipeline that ends in one.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from logitkit import SGDLogisticRegression
    >>> model = SGDLogisticRegression(record_losses=[1, 3]).fit([[-2], [-1], [1], [2]], [0, 1, 0, 1])
    >>> row_losses(model).get_legend_handles_labels()[1]
    ['epoch 1', 'epoch 3']
    """
    by_epoch = recorded(model, "row_losses_", " with record_losses=[...], naming epochs that it reaches")
    ax = canvas.prepare(ax, "Loss by row", "Row", "Log-loss")
    for index, (epoch, losses) in enumerate(by_epoch.items()):
        style: dict[str, Any] = {
            **canvas.point_style(index),
            "markersize": 3.5,
            "alpha": 0.8,
            "rasterized": losses.size > _MANY_ROWS,
        }
        ax.plot(losses, linestyle="none", markeredgewidth=0, label=f"epoch {epoch:,}", **style)
    ax.locator_params(axis="x", integer=True, nbins=5)
    canvas.legend(ax, markerscale=2)
    return canvas.finish(ax)


def recorded(model: Any, attribute: str, advice: str = "") -> Any:
    """What a descent kept, or an error that says how to have it kept."""
    kept = getattr(final_estimator(model), attribute, None)
    if kept is None or (isinstance(kept, dict) and not kept):
        raise InputError(f"The model has no {attribute}: fit an SGDLogisticRegression{advice}.")
    return kept
