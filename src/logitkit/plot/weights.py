"""The coefficients, and how the penalty shapes them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from logitkit.errors import InputError
from logitkit.evaluation.models import ScoresRows, final_estimator
from logitkit.evaluation.reading import read_numbers
from logitkit.inputs.parameters import whole_number
from logitkit.plot import canvas, sources
from logitkit.tables.model import Model

_FAINT_LINES = 500


def coefficients(
    model: Any, *, top: int = 20, feature_names: Sequence[str] | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the largest coefficients: as bars or, for three or more classes, with a marker for each class.

    Sizes are comparable only where the features are on one scale. A model of curves from ``train`` has no one
    coefficient for a column, so its bars show how much each term varies over the training rows.

    Parameters
    ----------
    model : estimator, mapping, Series or DataFrame
        A fitted model, pipeline or search; the result of ``train``; or values by name, with a column for each class
        if there are several.
    top : int, default=20
        How many features to show.
    feature_names : list of str, optional
        For a model that was fitted on an array.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> [name.get_text() for name in coefficients({"age": 0.2, "dose": -1.5}).get_yticklabels()]
    ['dose', 'age']
    """
    has_curves = isinstance(model, Model) and model.file.training.kind == "additive"
    table = _coefficient_table(
        {term.column: term.weight for term in model.drivers()} if has_curves else model, feature_names
    )
    values = read_numbers(table, "The coefficients")
    shown = np.argsort(-np.abs(values).max(axis=1), kind="stable")[: whole_number("top", top, 1)]
    notes = [f"largest {len(shown)} of {len(values):,}"] if len(shown) < len(values) else []
    notes += [f"{np.mean(values == 0):.0%} are zero"] if not values.all() else []
    title = "Terms" if has_curves else "Coefficients"
    if notes:
        title += f" ({'; '.join(notes)})"
    measure = f"Coefficient (log-odds for each {sources.unit_of(model)})"
    ax = canvas.new_axes(height=max(2.5, 1.2 + 0.22 * len(shown))) if ax is None else ax
    ax = canvas.prepare(ax, title, "Standard deviation of its log-odds" if has_curves else measure, "")

    places = np.arange(len(shown))
    if values.shape[1] == 1:
        ax.barh(places, values[shown, 0], color=[canvas.COLOURS[int(value < 0)] for value in values[shown, 0]])
        ax.grid(False, axis="y")
    else:
        for index, label in enumerate(table.columns):
            nudge = 0.5 * (index / (values.shape[1] - 1) - 0.5)  # Equal values must not hide each other.
            ax.scatter(values[shown, index], places + nudge, 22, label=canvas.text(label), **canvas.point_style(index))
        canvas.side_legend(ax)
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set_yticks(places, [canvas.text(name) for name in table.index[shown]])
    ax.set_ylim(len(shown) - 0.4, -0.6)
    return canvas.finish(ax)


def path(
    path: Any, *, feature_names: Sequence[str] | None = None, class_index: int | None = None, ax: Axes | None = None
) -> Axes:
    """Draw each coefficient against the penalty's strength, and name the largest.

    Parameters
    ----------
    path : object
        The result of ``logistic_path``. A point with no penalty has no place on the log scale, and is left out.
    feature_names : list of str, optional
        For a path that was fitted on an array.
    class_index : int, optional
        With three or more classes, the one to draw. The default is all of them.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from logitkit import logistic_path
    >>> fits = logistic_path([[0, 1], [1, 0], [2, 1], [3, 0]], [0, 0, 1, 1], Cs=[0.1, 1, 10])
    >>> path(fits, feature_names=["dose", "smoker"]).get_legend_handles_labels()[1][0]
    'dose'
    """
    if not hasattr(path, "coefs"):
        raise InputError(f"path must be the result of logistic_path, not a {type(path).__name__}.")
    Cs, order = canvas.on_log_scale(path.Cs)
    coefs = path.coefs.reshape(len(path.Cs), -1, path.coefs.shape[-1])[order]
    names = path.feature_names if feature_names is None else feature_names
    if len(names) != coefs.shape[2]:
        raise InputError(f"feature_names has {len(names)} names for {coefs.shape[2]} coefficients.")
    outputs = range(coefs.shape[1])
    if class_index is not None and class_index not in outputs:
        raise InputError(f"class_index must be from 0 to {outputs[-1]}, or unset, not {class_index!r}.")
    drawn = list(outputs) if class_index is None else [class_index]
    lines = coefs[:, drawn].reshape(len(Cs), -1)
    # The mean size favours what enters early, which matters more than what is largest once the penalty has gone.
    sizes = np.abs(lines)
    shares = (sizes / np.maximum(sizes.max(axis=1, keepdims=True), np.finfo(float).tiny)).mean(axis=0)
    ranked = np.argsort(-shares, kind="stable")[: max(np.count_nonzero(shares), 1)]

    ax = canvas.prepare(ax, "Coefficients along the path", canvas.STRENGTH, "Coefficient")
    ax.set_xscale("log")
    for index, line in enumerate(ranked[: len(canvas.COLOURS)]):
        output, column = divmod(line, len(names))
        label = canvas.text(names[column], 24)
        label += f" ({canvas.text(path.classes[drawn[output]], 12)})" if len(outputs) > 1 else ""
        ax.plot(Cs, lines[:, line], label=label, marker="o" if len(Cs) < 8 else None, **canvas.line_style(index))
    rest = ranked[len(canvas.COLOURS) :][:_FAINT_LINES]
    if rest.size:
        segments = [np.column_stack([Cs, lines[:, line]]) for line in rest]
        ax.add_collection(
            LineCollection(segments, colors="#BBBBBB", linewidths=0.8, label=f"{len(rest)} more", zorder=1)
        )
        ax.autoscale_view()
    canvas.side_legend(ax)
    return canvas.finish(ax)


def _coefficient_table(model: Any, names: Sequence[str] | None) -> Any:
    import pandas as pd

    if isinstance(model, pd.DataFrame):
        return model
    if hasattr(model, "keys"):
        return pd.Series(model).to_frame()
    if isinstance(model, Model):
        return model.coef_table().iloc[1:]  # The first line is the intercept.
    if isinstance(model, ScoresRows):
        raise InputError("The coefficients of infer's result are drawn, with their intervals, by plot.forest.")
    classifier = final_estimator(model)
    if not hasattr(classifier, "coef_"):
        advice = " Its curves are drawn by plot.effect." if hasattr(classifier, "effect") else ""
        raise InputError(f"model must be fitted and have coef_, and this {type(classifier).__name__} has none.{advice}")
    if names is None and hasattr(classifier, "feature_names_in_") and hasattr(classifier, "coef_table"):
        return classifier.coef_table()  # It names each level of a categorical column.
    names = sources.feature_names(model) if names is None else names
    if len(names) != classifier.coef_.shape[1]:
        raise InputError(f"feature_names has {len(names)} names for {classifier.coef_.shape[1]} coefficients.")
    return pd.DataFrame(classifier.coef_.T, list(names), classifier.classes_[-len(classifier.coef_) :])
