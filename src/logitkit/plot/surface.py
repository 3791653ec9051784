"""The loss over two parameters, and the way down it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import expit

from logitkit.arrays import Floats
from logitkit.errors import InputError
from logitkit.evaluation.models import final_estimator
from logitkit.evaluation.reading import read_numbers, read_probabilities
from logitkit.plot import canvas, sources
from logitkit.plot.descent import recorded

_GRID_POINTS = 60
_MOST_ROWS = 5000
_MOST_STEPS = 5000
_CONTOURS = 20
# The grid is wide enough to move a typical score by this much, which is where the two losses part.
_SCORE_RANGE = 5


class _MarginLoss(NamedTuple):
    """A row's loss and its derivative, as functions of its margin: the score, negated for the first class."""

    title: str
    value: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]


_LOSSES = {
    "log_loss": _MarginLoss("Log-loss", lambda m: np.logaddexp(0, -m), lambda m: -expit(-m)),
    "squared_error": _MarginLoss("Squared error", lambda m: expit(-m) ** 2, lambda m: -2 * expit(-m) ** 2 * expit(m)),
}


class _Plane(NamedTuple):
    """Each row's margin is `held + free @ point`, where the point has the two parameters that are drawn."""

    held: Floats
    free: Floats

    def mean_losses(self, loss: _MarginLoss, across: Floats, up: Floats) -> Floats:
        along = self.held + np.outer(across, self.free[:, 0])
        return np.array([loss.value(along + value * self.free[:, 1]).mean(axis=1) for value in up])

    def descend(self, loss: _MarginLoss, start: Floats, rate: float, steps: int) -> Floats:
        track = [start]
        for _ in range(steps):
            gradient = loss.slope(self.held + self.free @ track[-1]) @ self.free / self.held.size
            track.append(track[-1] - rate * gradient)
        return np.array(track)


def cost_surface(
    model: Any,
    X: ArrayLike,
    y: ArrayLike,
    *,
    loss: str | Sequence[str] = ("log_loss", "squared_error"),
    terms: tuple[int, int] | None = None,
    start: tuple[float, float] | None = None,
    ax: Any = None,
) -> Any:
    """Draw the mean loss over two parameters, with the track of a descent on that loss.

    Log-loss is one bowl. Squared error, beside it, has plateaus on which a descent stalls.

    Parameters
    ----------
    model : SGDLogisticRegression
        Fitted on two classes with ``record_coefs=True``, or a pipeline that ends in one.
    X, y : array-like
        The training rows. Beyond 5,000 rows, a seeded sample is used.
    loss : {"log_loss", "squared_error"} or a sequence of them
        A panel for each. Log-loss shows the model's own track. Squared error shows batch descent on the surface
        drawn, from the same start, with the model's learning rate and number of steps (at most 5,000).
    terms : (int, int), optional
        The two parameters: 0 is the intercept, 1 the first coefficient, and so on. The others stay at their fitted
        values. The default is the first two coefficients or, with one feature, the intercept and its coefficient.
    start : (float, float), optional
        Start from here instead, and show batch descent on log-loss too.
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
    history = _parameter_history(model)
    pair = _read_terms(terms, history.shape[1])
    origin = history[0, pair] if start is None else read_numbers(start, "start")
    if origin.shape != (2,) or not np.isfinite(origin).all():
        raise InputError(f"start must be two finite numbers, not {start!r}.")

    signed = _signed_rows(model, X, y)
    plane = _Plane(held=np.delete(signed, pair, axis=1) @ np.delete(history[-1], pair), free=signed[:, pair])
    descent = final_estimator(model)
    steps_an_epoch = 1 if descent.batch_size is None else -(-np.size(y) // descent.batch_size)
    steps = min((len(history) - 1) * steps_an_epoch, _MOST_STEPS)
    tracks = {name: plane.descend(_LOSSES[name], origin, descent.learning_rate_, steps) for name in losses}
    if start is None and "log_loss" in tracks:
        tracks["log_loss"] = history[:, pair]

    across, up = _grid(plane, np.vstack([history[:, pair], *tracks.values()]))
    unit = sources.unit_of(model)
    names = ["Intercept", *(f"Coefficient of {canvas.text(name)}, per {unit}" for name in sources.feature_names(model))]
    panels = np.ravel(canvas.new_axes(len(losses)) if ax is None else ax)
    for panel, name in zip(panels, losses, strict=True):
        title = _LOSSES[name].title
        canvas.prepare(panel, title, names[pair[0]], names[pair[1]], grid=False)
        filled = panel.contourf(across, up, plane.mean_losses(_LOSSES[name], across, up), _CONTOURS, cmap="cividis")
        panel.contour(filled, colors="white", linewidths=0.3, alpha=0.6)
        panel.figure.colorbar(filled, ax=panel, label=f"Mean {title.lower()}")
        _draw_track(panel, tracks[name], f"descent on {title.lower()}")
    return panels[0] if isinstance(loss, str) else panels


def _draw_track(ax: Axes, track: Floats, label: str) -> None:
    ax.plot(*track.T, color=canvas.COLOURS[1], linewidth=2, label=label)
    ax.plot(*track[0], "o", color="white", markeredgecolor="black", markersize=7, label="start")
    ax.plot(*track[-1], "*", color="white", markeredgecolor="black", markersize=13, label="end")
    canvas.legend(ax)
    canvas.finish(ax)


def _parameter_history(model: Any) -> Floats:
    """The intercept and the coefficients, at the start and after each epoch."""
    coefs = recorded(model, "coef_history_", " with record_coefs=True")
    if coefs.shape[1] != 1:
        raise InputError(f"A cost surface is drawn for two classes, and the model has {coefs.shape[1]}.")
    return np.hstack([recorded(model, "intercept_history_"), coefs[:, 0]])


def _read_terms(terms: tuple[int, int] | None, n_parameters: int) -> list[int]:
    if terms is None:
        return [0, 1] if n_parameters == 2 else [1, 2]
    if len(terms) != 2 or len(set(terms) & set(range(n_parameters))) != 2:
        raise InputError(f"terms must be two different numbers from 0 to {n_parameters - 1}, not {terms!r}.")
    return list(terms)


def _grid(plane: _Plane, visited: Floats) -> Floats:
    """The values of the two parameters, as two rows that reach well beyond every point visited."""
    low = visited.min(axis=0)
    high = visited.max(axis=0)
    typical = np.sqrt(np.mean(plane.free**2, axis=0))
    margin = np.maximum(0.25 * (high - low), _SCORE_RANGE / np.where(typical > 0, typical, 1))
    return np.asarray(np.linspace(low - margin, high + margin, _GRID_POINTS).T)


def _signed_rows(model: Any, X: ArrayLike, y: ArrayLike) -> Floats:
    """`[1, x]` as the descent saw it, negated for the first class, so that a product with theta is a margin."""
    actual = read_probabilities(y, model.predict_proba(X), classes=model.classes_).actual
    for transformer in sources.transformers(model):
        X = transformer.transform(X)
    rows = np.random.default_rng(0).permutation(actual.size)[:_MOST_ROWS]
    table = sparse.csr_array(X)[rows].toarray() if sparse.issparse(X) else read_numbers(X, "X")[rows]
    if table.shape[1] != final_estimator(model).coef_.shape[1]:
        raise InputError("A cost surface needs numeric columns. Encode the categorical ones in a pipeline.")
    return np.asarray(np.column_stack([np.ones(rows.size), table]) * (2.0 * actual[rows, None] - 1))
