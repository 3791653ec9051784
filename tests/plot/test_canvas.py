import io
import subprocess
import sys

import numpy as np
import pytest
from plot.charts import FROM_PROBABILITIES, P, Y, drawn_text

from logitkit import (
    plot,
)


@pytest.mark.parametrize("draw", FROM_PROBABILITIES)
def test_charts_are_labelled_and_keep_labels_as_text(draw, ax):
    assert draw(np.where(Y, r"_$5\frac$", "$1$"), P, ax=ax) is ax
    assert all([ax.get_title(), ax.get_xlabel(), ax.get_ylabel()])
    assert r"_$5\frac$" in drawn_text(ax)


def test_axes_from_the_caller_need_no_pyplot():
    script = (
        "import sys; from matplotlib.figure import Figure; from logitkit import plot\n"
        f"for name in {[draw.__name__ for draw in FROM_PROBABILITIES]}:\n"
        "    getattr(plot, name)([0, 1], [0.2, 0.7], ax=Figure().subplots())\n"
        "plot.coefficients({'a': 1}, ax=Figure().subplots())\n"
        "sys.exit('matplotlib.pyplot' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_curves_on_the_same_axes_differ_by_more_than_colour(ax):
    plot.roc(Y, P, label="a", ax=ax)
    handles, labels = plot.roc(Y, 1 - P, label="b", ax=ax).get_legend_handles_labels()
    assert [label.split()[0] for label in labels] == ["chance", "a", "b"]
    assert handles[1].get_linestyle() != handles[2].get_linestyle()


@pytest.mark.parametrize("classes", [3, 30])
@pytest.mark.parametrize("draw", FROM_PROBABILITIES[:4])
def test_many_classes_stay_legible(draw, classes, ax):
    probabilities = np.random.default_rng(0).dirichlet(np.ones(classes), 300)
    draw(np.arange(300) % classes, probabilities, ax=ax)
    assert len(ax.get_legend_handles_labels()[1]) <= 4
    assert len(ax.texts) <= 9


@pytest.mark.parametrize("draw", [draw for draw in FROM_PROBABILITIES if draw is not plot.confusion])
def test_no_legend_covers_the_plot_or_its_title(draw, ax):
    draw(Y, 1 - P, ax=ax).figure.draw_without_rendering()
    legend = ax.get_legend().get_window_extent()
    assert not legend.overlaps(ax.bbox)
    assert not legend.overlaps(ax.title.get_window_extent())
    assert all(ax.figure.bbox.contains(*corner) for corner in legend.corners())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("draw", [plot.roc, plot.confusion, plot.probabilities, plot.gains])
def test_other_scripts_draw_with_no_font_warning(draw, ax):
    draw(np.where(Y, "해지 解約", "継続"), P, ax=ax).figure.savefig(io.BytesIO(), format="png")
    assert "해지 解約" in drawn_text(ax)
