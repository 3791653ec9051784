"""Gradient descent, watched."""

from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import expit

from logitkit.arrays import Floats
from logitkit.errors import InputError
from logitkit.evaluation.models import final_estimator
from logitkit.evaluation.reading import read_numbers, read_probabilities
from logitkit.plot import canvas

_LOSSES: dict[str, tuple[str, Callable[[Floats], Floats]]] = {
    "log_loss": ("Log-loss", lambda margins: np.logaddexp(0, -margins)),
    "squared_error": ("Squared error", lambda margins: expit(-margins) ** 2),
}
_SURFACE_POINTS = 60
_SURFACE_ROWS = 5000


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
    canvas.legend(ax, "upper left")
    return ax


def cost_history(models: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the cost of each epoch, for one fit or for several.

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
        named = [("cost", models)]
    else:
        fits = models if isinstance(models, list | tuple) else [models]
        named = [(f"learning rate {_kept(fit, 'learning_rate_'):.3g}", fit) for fit in fits]
    if not named:
        raise InputError("models is empty: pass at least one fitted SGDLogisticRegression.")
    costs = [read_numbers(_kept(fit, "cost_history_") if hasattr(fit, "fit") else fit, "costs") for _, fit in named]

    ax = canvas.prepare(ax, "Cost by epoch", "Epoch", "Cost")
    for (name, _), history in zip(named, costs, strict=True):
        style = canvas.line_style(canvas.series_drawn(ax))
        ax.plot(
            np.arange(1, history.size + 1),
            history,
            marker="o" if history.size <= 10 else None,
            label=canvas.text(name),
            **style,
        )
    ax.locator_params(axis="x", integer=True, nbins=5)
    every = np.concatenate(costs)
    if every.max() > 20 * every.min() > 0:  # A fit that diverges would flatten all the others.
        ax.set(yscale="log", ylabel="Cost (log scale)")
    canvas.legend(ax)
    return ax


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
    recorded = _kept(model, "row_losses_", " with record_losses=[...], naming epochs that it reaches")
    ax = canvas.prepare(ax, "Loss by row", "Row", "Log-loss")
    for index, (epoch, losses) in enumerate(recorded.items()):
        style: dict[str, Any] = {
            **canvas.point_style(index),
            "markersize": 3.5,
            "alpha": 0.8,
            "rasterized": losses.size > 5000,
        }
        ax.plot(losses, linestyle="none", markeredgewidth=0, label=f"epoch {epoch:,}", **style)
    ax.locator_params(axis="x", integer=True, nbins=5)
    canvas.legend(ax, markerscale=2)
    return ax


def cost_surface(
    model: Any,
    X: ArrayLike,
    y: ArrayLike,
    *,
    loss: str | Sequence[str] = ("log_loss", "squared_error"),
    terms: tuple[int, int] | None = None,
    ax: Any = None,
) -> Any:
    """Draw the mean loss over two parameters, with the track that the descent took.

    Log-loss is one bowl. Squared error, beside it, has plateaus on which a descent would stall.

    Parameters
    ----------
    model : SGDLogisticRegression
        Fitted on two classes with ``record_coefs=True``, or a pipeline that ends in one.
    X, y : array-like
        The training rows. Beyond 5,000 rows, a seeded sample is used.
    loss : {"log_loss", "squared_error"} or a sequence of them
        A panel for each. The track is the same in all: the descent is always on log-loss.
    terms : (int, int), optional
        The two parameters: 0 is the intercept, 1 the first coefficient, and so on. The others stay at their fitted
        values. The default is the first two coefficients or, with one feature, the intercept and its coefficient.
    ax : matplotlib.axes.Axes or a sequence of them, optional
        One for each loss.

    Returns
    -------
    matplotlib.axes.Axes or an array of them
        One for each loss.

    Examples
    --------
    >>> from logitkit import SGDLogisticRegression
    >>> X, y = [[-2], [-1], [1], [2]], [0, 1, 0, 1]
    >>> model = SGDLogisticRegression(record_coefs=True).fit(X, y)
    >>> [panel.get_title() for panel in cost_surface(model, X, y)]
    ['Log-loss', 'Squared error']
    """
    losses = [loss] if isinstance(loss, str) else list(loss)
    if not losses or not set(losses) <= set(_LOSSES):
        raise InputError(f"loss must be 'log_loss', 'squared_error' or a list of them, not {loss!r}.")
    if ax is not None and np.size(ax) != len(losses):
        raise InputError(f"ax must hold one axes for each of {losses}; for a single panel pass loss='log_loss'.")
    coefs = _kept(model, "coef_history_", " with record_coefs=True")
    if coefs.shape[1] != 1:
        raise InputError(f"A cost surface is drawn for two classes, and the model has {coefs.shape[1]}.")
    track = np.hstack([_kept(model, "intercept_history_"), coefs[:, 0]])
    pair = list(terms or ((0, 1) if track.shape[1] == 2 else (1, 2)))
    if len(pair) != 2 or len(set(pair) & set(range(track.shape[1]))) != 2:
        raise InputError(f"terms must be two different numbers from 0 to {track.shape[1] - 1}, not {terms!r}.")

    signed = _signed_rows(model, X, y)
    held = np.delete(signed, pair, axis=1) @ np.delete(track[-1], pair)
    low, high = track[:, pair].min(axis=0), track[:, pair].max(axis=0)
    # Wide enough to move a typical score by several units, which is where the two losses part.
    typical = np.sqrt(np.mean(signed[:, pair] ** 2, axis=0))
    margin = np.maximum(0.5 * (high - low), 5 / np.where(typical > 0, typical, 1))
    across, up = np.linspace(low - margin, high + margin, _SURFACE_POINTS).T
    along = held + np.outer(across, signed[:, pair[0]])

    names = ["Intercept", *(f"Coefficient of {canvas.text(name)}" for name in canvas.feature_names(model))]
    panels = np.ravel(canvas.new_axes(len(losses)) if ax is None else ax)
    for panel, (title, of_margins) in zip(panels, (_LOSSES[name] for name in losses), strict=True):
        surface = np.array([of_margins(along + value * signed[:, pair[1]]).mean(axis=1) for value in up])
        canvas.prepare(panel, title, names[pair[0]], names[pair[1]], grid=False)
        filled = panel.contourf(across, up, surface, 20, cmap="cividis")
        panel.contour(filled, colors="white", linewidths=0.3, alpha=0.6)
        panel.figure.colorbar(filled, ax=panel, label=f"Mean {title.lower()}")
        panel.plot(*track[:, pair].T, color=canvas.COLOURS[4], linewidth=2, label="descent on log-loss")
        for row, marker, size, label in ((0, "o", 7, "start"), (-1, "*", 13, "end")):
            panel.plot(*track[row, pair], marker, color="white", mec="black", markersize=size, label=label)
        canvas.legend(panel, "lower left")
    return panels[0] if isinstance(loss, str) else panels


def _kept(model: Any, attribute: str, advice: str = "") -> Any:
    kept = getattr(final_estimator(model), attribute, None)
    if kept is None or (isinstance(kept, dict) and not kept):
        raise InputError(f"The model has no {attribute}: fit an SGDLogisticRegression{advice}.")
    return kept


def _signed_rows(model: Any, X: ArrayLike, y: ArrayLike) -> Floats:
    """`[1, x]` as the descent saw it, negated for the first class, so that a product with theta is a margin."""
    actual = read_probabilities(y, model.predict_proba(X), classes=model.classes_).actual
    for transformer in canvas.transformers(model):
        X = transformer.transform(X)
    rows = np.random.default_rng(0).permutation(actual.size)[:_SURFACE_ROWS]
    table = sparse.csr_array(X)[rows].toarray() if sparse.issparse(X) else read_numbers(X, "X")[rows]
    if table.shape[1] != final_estimator(model).coef_.shape[1]:
        raise InputError("A cost surface needs numeric columns. Encode the categorical ones in a pipeline.")
    return np.asarray(np.column_stack([np.ones(rows.size), table]) * (2.0 * actual[rows, None] - 1))
