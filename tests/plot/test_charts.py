"""Each chart is checked by the numbers that it draws."""

import io
import subprocess
import sys

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from reference import make_data
from scipy import sparse
from sklearn import metrics
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from logitkit import (
    InputError,
    LogisticRegression,
    LogisticRegressionCV,
    SGDLogisticRegression,
    evaluate,
    logistic_loss,
    logistic_path,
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
]


def line(ax, label):
    return next(line for line in ax.lines if line.get_label().startswith(label)).get_xydata()


def drawn_text(ax):
    svg = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg, format="svg")
    return svg.getvalue()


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


def test_roc_and_precision_recall_are_scikit_learns(ax):
    weights = np.arange(200) % 3
    expected = metrics.roc_curve(Y, P, sample_weight=weights, drop_intermediate=False)[:2]
    np.testing.assert_allclose(line(plot.roc(Y, P, sample_weight=weights, ax=ax), "1").T, expected, atol=1e-12)
    ax.clear()
    precision, recall, _ = metrics.precision_recall_curve(Y, P)
    np.testing.assert_allclose(line(plot.precision_recall(Y, P, ax=ax), "1")[:0:-1].T, [recall[:-1], precision[:-1]])


def test_a_long_curve_is_thinned_and_keeps_its_area(ax):
    p = np.random.default_rng(0).random(100_000)
    y = np.random.default_rng(1).random(p.size) < p**3
    x, height = line(plot.roc(y, p, ax=ax), "True").T
    assert len(x) < 1000
    assert np.trapezoid(height, x) == pytest.approx(metrics.roc_auc_score(y, p), abs=1e-4)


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


def test_an_evaluation_brings_its_threshold(ax):
    result = evaluate(LogisticRegression(threshold=0.3).fit(X, Y), X, Y)
    cells = [int(cell.get_text().split()[0]) for cell in plot.confusion(result, ax=ax).texts]
    assert cells == result.confusion.to_numpy().ravel().tolist()
    ax.clear()
    assert line(plot.probabilities(result, ax=ax), "threshold")[0, 1] == 0.3


def test_metrics_by_threshold(ax):
    for cut, accuracy in line(plot.metrics_by_threshold(Y, P, ax=ax), "accuracy")[::20]:
        assert accuracy == pytest.approx(np.mean((cut <= P) == Y))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_the_boundary_lies_at_the_models_threshold(frame, ax):
    table = frame({"a": X[:, 0], "b": X[:, 1]})
    model = make_pipeline(PolynomialFeatures(2), LogisticRegression(threshold=0.3)).fit(table, Y)
    plot.decision_boundary(model, table, Y, ax=ax)
    (a, b) = next(c for c in ax.collections if getattr(c, "filled", True) is False).get_paths()[0].vertices.T
    np.testing.assert_allclose(model.predict_proba(frame({"a": a, "b": b}))[:, 1], 0.3, atol=1e-3)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("a", "b")


def test_the_descent_charts(ax):
    descent = SGDLogisticRegression(None, batch_size=None, record_coefs=True, record_losses=[2])
    model = make_pipeline(StandardScaler(), descent).fit(X, Y)
    assert np.array_equal(line(plot.cost_history([model], ax=ax), "learning rate")[:, 1], descent.cost_history_)
    assert np.array_equal(line(plot.row_losses(model, ax=ax), "epoch 2")[:, 1], descent.row_losses_[2])

    bowl, plateau = plot.cost_surface(model, X, Y, ax=Figure().subplots(1, 2))
    assert np.array_equal(line(bowl, "descent"), descent.coef_history_[:, 0])
    contours = bowl.collections[1]
    middle = len(contours.levels) // 4
    for coef in contours.get_paths()[middle].vertices[::10]:
        loss = logistic_loss([*descent.intercept_, *coef], model[0].transform(X), Y)
        assert loss == pytest.approx(contours.levels[middle], rel=1e-2)
    assert plateau.collections[0].zmax < 1 < contours.levels[-1]


def test_coefficients_are_named_through_a_pipeline_and_by_level(ax):
    table = pd.DataFrame(X, columns=["$a$", "b"])
    model = make_pipeline(PolynomialFeatures(2, include_bias=False), LogisticRegression()).fit(table, Y)
    plot.coefficients(model, top=3, ax=ax)
    expected = model[-1].coef_table(model[0].get_feature_names_out())["coef"][:3]
    assert [bar.get_width() for bar in ax.patches] == expected.tolist()
    assert all(f">{name}<" in drawn_text(ax) for name in expected.index)

    ax.clear()
    plot.coefficients(LogisticRegression().fit(pd.DataFrame({"plan": np.where(Y, "a", "b")}), Y), ax=ax)
    assert {name.get_text() for name in ax.get_yticklabels()} == {"plan=a", "plan=b"}


def test_the_path_is_drawn_in_order_of_strength(ax):
    path = logistic_path(X, Y, Cs=[1, np.inf, 0.05, 10])
    expected = [[0.05, 1, 10], path.coefs[[2, 0, 3], 0, 1]]
    np.testing.assert_allclose(line(plot.path(path, ax=ax), "x1").T, expected)


@pytest.mark.parametrize(("classes", "multi_class", "stars"), [(2, "auto", 1), (3, "ovr", 3)])
def test_tuning_curves_mark_the_chosen_points(classes, multi_class, stars, ax):
    search = LogisticRegressionCV(l1_ratios=[0, 1], multi_class=multi_class, cv=3).fit(*make_data(0, 200, 4, classes))
    best = np.nanmax(search.scores_.reshape(stars, 3, -1).mean(axis=1), axis=1)
    marked = plot.tuning_grid(search, ax=ax).collections[-1].get_offsets()
    np.testing.assert_allclose(marked.T, [np.ravel(search.C_), best])


def test_a_grid_search_is_a_table_of_its_scores(ax):
    search = GridSearchCV(LogisticRegression(), {"C": [0.01, 1], "penalty": ["l1", "l2"]}, cv=2).fit(X, Y)
    plot.tuning_grid(search, ax=ax)
    scores = search.cv_results_["mean_test_score"].reshape(2, 2).T.ravel()
    assert [cell.get_text() for cell in ax.texts] == [f"{score:.3f}" for score in scores]
    assert [name.get_text() for name in ax.get_yticklabels()] == ["penalty=l1", "penalty=l2"]


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plot.roc(Y), "evaluate"),
        (lambda: plot.roc([1, 1], [0.2, 0.4]), "two classes"),
        (lambda: plot.metrics_by_threshold(Y, P, metrics=["auc"]), "'auc'"),
        (lambda: plot.probabilities([0, 1, 2], np.eye(3)), "needs two classes"),
        (lambda: plot.decision_boundary(None, np.eye(3), [0, 1, 1]), "two features"),
        (lambda: plot.row_losses(SGDLogisticRegression().fit(X, Y)), "record_losses"),
        (lambda: plot.cost_surface(SGDLogisticRegression().fit(X, Y), X, Y), "record_coefs"),
        (lambda: plot.cost_history(LogisticRegression().fit(X, Y)), "SGDLogisticRegression"),
        (lambda: plot.coefficients(LogisticRegression()), "fitted"),
        (lambda: plot.tuning_grid(LogisticRegression()), "GridSearchCV"),
    ],
)
def test_what_cannot_be_drawn_is_explained(draw, message):
    with pytest.raises(InputError, match=message):
        draw()


@pytest.mark.parametrize("labels", [[0, 1], [1, 2], [False, True], ["no", "yes"], [0, 1, 2], [0.0, 1.0, 2.0]])
def test_confusion_takes_predicted_labels(ax, labels):
    actual, predicted = np.random.default_rng(0).choice(labels, (2, 60))
    drawn = [int(cell.get_text().split()[0]) for cell in plot.confusion(actual, predicted, ax=ax).texts]
    assert drawn == metrics.confusion_matrix(actual, predicted).ravel().tolist()


def test_scores_are_not_taken_for_labels(ax):
    with pytest.raises(InputError, match="predict or predict_proba"):
        plot.confusion(Y, X[:, 0], ax=ax)


def test_a_bare_list_of_costs_is_drawn(ax):
    assert plot.cost_history(np.array([0.7, 0.5]), ax=ax).lines[0].get_ydata().tolist() == [0.7, 0.5]


def test_the_cost_surface_takes_sparse_rows_and_refuses_categories(ax):
    model = SGDLogisticRegression(record_coefs=True).fit(X, Y)
    dense = plot.cost_surface(model, X, Y, loss="log_loss", ax=Figure().subplots())
    assert plot.cost_surface(model, sparse.csr_array(X), Y, loss="log_loss", ax=ax).get_xlim() == dense.get_xlim()
    frame = pd.DataFrame({"x": X[:, 0], "ward": pd.Categorical(np.arange(len(Y)) % 3)})
    with pytest.raises(InputError, match="numeric columns"):
        plot.cost_surface(model.fit(frame, Y), frame, Y, loss="log_loss", ax=ax)
