"""The scores of a search over settings."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from logitkit.errors import InputError
from logitkit.plot import canvas


def tuning_grid(search: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the cross-validated score of every setting that was tried, and mark the chosen one.

    Parameters
    ----------
    search : LogisticRegressionCV or GridSearchCV
        Fitted, or a pipeline that ends in one. The first gives a curve for each ``l1_ratio`` (and class, with
        ``"ovr"``), with a band of one standard error. The second gives a shaded table.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from logitkit import LogisticRegressionCV
    >>> tuning_grid(LogisticRegressionCV().fit(*load_iris(return_X_y=True))).get_legend_handles_labels()[1]
    ['l1_ratio 0', 'chosen']
    """
    while hasattr(search, "steps"):
        search = search.steps[-1][1]
    if hasattr(search, "cv_results_"):
        return _search_table(search, ax)
    if not hasattr(search, "scores_"):
        name = type(search).__name__
        raise InputError(
            f"search must be a fitted LogisticRegressionCV or GridSearchCV, and this {name} has no scores."
        )
    return _score_curves(search, ax)


def _score_curves(search: Any, ax: Axes | None) -> Axes:
    Cs, order = canvas.on_log_scale(search.Cs_)
    ratios = list(search.l1_ratios_)
    by_task = np.ma.masked_invalid(search.scores_.reshape(-1, *search.scores_.shape[-3:]))
    metric = canvas.text(search.scoring) if isinstance(search.scoring, str) else "score"
    ax = canvas.prepare(ax, "Tuning", canvas.STRENGTH, f"Cross-validated {metric}")
    ax.set_xscale("log")
    chosen = []
    for task, scores in enumerate(by_task):
        means = scores.mean(axis=0).filled(np.nan)
        errors = (scores.std(axis=0, ddof=1) / np.sqrt(np.maximum(scores.count(axis=0), 1))).filled(0)
        whose = f"{canvas.text(search.classes_[task], 16)}, " if len(by_task) > 1 else ""
        for ratio, mean, error in zip(ratios, means[:, order], errors[:, order], strict=True):
            style = canvas.line_style(canvas.series_drawn(ax))
            ax.plot(Cs, mean, label=f"{whose}l1_ratio {ratio:g}", marker="." if len(Cs) < 8 else None, **style)
            ax.fill_between(Cs, mean - error, mean + error, color=style["color"], alpha=0.12, linewidth=0)
        C = np.ravel(search.C_)[task]
        ratio = np.ravel(search.l1_ratio_)[task]
        chosen.append((C, means[ratios.index(ratio), list(search.Cs_).index(C)]))
    across, up = np.transpose(chosen)
    ax.scatter(across, up, 170, "white", marker="*", edgecolors="black", label="chosen", zorder=3)
    canvas.legend(ax)
    return canvas.finish(ax)


def _search_table(search: Any, ax: Axes | None) -> Axes:
    results = search.cv_results_
    metric = "score" if "mean_test_score" in results else search.refit
    if f"mean_test_{metric}" not in results:
        raise InputError("This search has several scores: name the one to draw as its refit.")
    across, row_of, column_of = _row_and_column_names(results["params"])
    rows = list(dict.fromkeys(row_of))
    columns = list(dict.fromkeys(column_of))
    scores = np.full((len(rows), len(columns)), np.nan)
    cells = [rows.index(row) for row in row_of], [columns.index(column) for column in column_of]
    np.fmax.at(scores, cells, results[f"mean_test_{metric}"])

    title = search.scoring if isinstance(search.scoring, str) else metric
    ax = canvas.prepare(ax, f"Cross-validated {canvas.text(title)}", canvas.text(across), "", grid=False)
    # Shading by rank keeps the good settings apart when a few are very bad.
    levels = np.unique(scores[np.isfinite(scores)])
    shades = np.where(np.isfinite(scores), 0.9 * (np.searchsorted(levels, scores) + 1) / max(levels.size, 1), 0)
    row_names = [canvas.text(row, 48) for row in rows]
    column_names = [canvas.text(column) for column in columns]
    canvas.heat_map(ax, shades, row_names, column_names, lambda *cell: f"{scores[cell]:.3f}".replace("nan", ""))
    if hasattr(search, "best_index_"):
        corner = cells[1][search.best_index_] - 0.5, cells[0][search.best_index_] - 0.5
        ax.add_patch(Rectangle(corner, 1, 1, fill=False, edgecolor=canvas.COLOURS[4], linewidth=3, clip_on=False))
        ax.set_title(f"{ax.get_title()} (chosen: outlined)")
    return canvas.finish(ax)


def _row_and_column_names(settings: list[dict[str, Any]]) -> tuple[str, list[str], list[str]]:
    """The parameter that goes across, which is the strength if it is tuned, and each setting's row and column."""
    short = {name: name.rpartition("__")[2] for setting in settings for name in setting}
    across = next((name for name in short if short[name] in ("C", "alpha")), next(iter(short), ""))
    spelled = [
        {name: f"{value:g}" if isinstance(value, float) else str(value) for name, value in setting.items()}
        for setting in settings
    ]
    down = [name for name in reversed(short) if name != across and len({one.get(name) for one in spelled}) > 1]
    rows = [", ".join(f"{short[name]}={one[name]}" for name in down if name in one) for one in spelled]
    return short.get(across, ""), rows, [one.get(across, "default") for one in spelled]
