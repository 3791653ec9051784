"""Soft labels with weights are grouped counts: a row stands once for each class, weighted by its share."""

import numpy as np
import pandas as pd
import pytest
from optimality import ROWS, Objective, data_of
from sklearn.model_selection import PredefinedSplit

from logitkit import InputError, LogisticRegression, LogisticRegressionCV, logistic_path

WEIGHTS = np.arange(ROWS) % 4
PARTS = np.arange(ROWS) % 3


def soft_data(kind, classes):
    given, X, labels = data_of(kind, classes)
    noise = np.random.default_rng(0).dirichlet(np.ones(classes), ROWS)
    blend = (np.arange(ROWS) % 5 / 4)[:, None]  # a fifth of the rows are certain
    return given, X, (1 - blend) * np.eye(classes)[labels] + blend * noise


def expanded(X, shares):
    classes = shares.shape[1]
    return np.repeat(X, classes, axis=0), np.tile(np.arange(classes), ROWS), (WEIGHTS[:, None] * shares).ravel()


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(("kind", "l1", "l2"), [("dense", 0, 0), ("sparse", 2, 0), ("frame", 1, 1), ("dask", 0, 1)])
def test_the_fit_is_the_optimum(kind, l1, l2, classes):
    given, X, shares = soft_data(kind, classes)
    model = LogisticRegression(alpha=l1 + l2, l1_ratio=l1 / (l1 + l2 or 1), soft_labels=True)
    y = shares[:, 1] if classes == 2 else shares
    Objective(X, shares, l1, l2, weights=WEIGHTS).assert_honest(model, given, y, WEIGHTS)
    assert model.classes_.tolist() == list(range(classes))
    chances = shares[np.arange(ROWS), np.asarray(model.predict(given))]
    assert model.score(given, y, WEIGHTS) == pytest.approx(np.average(chances, weights=WEIGHTS))


@pytest.mark.parametrize(
    "options",
    [
        {"class_weight": "balanced", "standardize": True},
        {"class_weight": {1: 0, 2: 3}},
        {"multi_class": "ovr", "bounds": (0, None)},
    ],
    ids=str,
)
def test_options_act_as_on_the_expanded_rows(options):
    _, X, shares = soft_data("dense", 3)
    model = LogisticRegression(soft_labels=True, **options).fit(X, shares, WEIGHTS)
    expected = LogisticRegression(**options).fit(*expanded(X, shares))
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-6)


@pytest.mark.filterwarnings("ignore:The best score is at the edge")
@pytest.mark.parametrize(
    ("kind", "classes", "options"),
    [
        ("dense", 2, {"threshold": "f1", "Cs": None}),
        ("dense", 2, {"scoring": "roc_auc", "class_weight": "balanced"}),
        ("dense", 3, {"scoring": "accuracy"}),
        ("dense", 3, {"multi_class": "ovr", "l1_ratios": [1]}),
        ("dask", 3, {"Cs": [0.1]}),
    ],
    ids=str,
)
def test_the_tuner_scores_as_on_the_expanded_rows(kind, classes, options):
    given, X, shares = soft_data(kind, classes)
    y = shares if kind == "dense" else pytest.importorskip("dask.array").from_array(shares, chunks=(50, 1))
    options = {"Cs": [0.01, 1]} | options
    model = LogisticRegressionCV(cv=PredefinedSplit(PARTS), soft_labels=True, **options).fit(given, y, WEIGHTS)
    expected = LogisticRegressionCV(cv=PredefinedSplit(np.repeat(PARTS, classes)), **options).fit(*expanded(X, shares))
    np.testing.assert_allclose(model.scores_, expected.scores_, rtol=1e-6)
    np.testing.assert_allclose(model.coef_, expected.coef_, atol=1e-6)
    assert model.threshold_ == pytest.approx(expected.threshold_, rel=1e-5)


def test_a_users_scorer_gets_the_probabilities_as_they_were_given():
    _, X, shares = soft_data("dense", 2)
    tuner = LogisticRegressionCV(
        Cs=[1.0], cv=PredefinedSplit(PARTS), scoring=lambda model, X, y: y.sum(), soft_labels=True
    )
    np.testing.assert_allclose(tuner.fit(X, shares[:, 1]).scores_.ravel(), np.bincount(PARTS, shares[:, 1]))


def test_a_path():
    given, X, shares = soft_data("sparse", 2)
    path = logistic_path(given, shares, Cs=4, soft_labels=True)
    for alpha, coef, intercept in zip(path.alphas, path.coefs, path.intercepts, strict=True):
        Objective(X, shares, l1=alpha).assert_optimal(coef, intercept)
    assert np.count_nonzero(path.coefs[0]) == 0 < np.count_nonzero(path.coefs[1])


def test_a_frames_columns_name_the_classes():
    _, X, shares = soft_data("dense", 3)
    y = pd.DataFrame(shares, columns=["low", "mid", "high"])
    model, numbered = (LogisticRegression(soft_labels=True).fit(X, labels) for labels in (y, shares))
    np.testing.assert_allclose(model.predict_proba(X), numbered.predict_proba(X))
    assert model.predict(X).tolist() == y.columns[numbered.predict(X)].tolist()
    assert numbered.score(X, shares, WEIGHTS) == pytest.approx(numbered.score(*expanded(X, shares)))
    assert model.score(X, y[["high", "low", "mid"]]) == pytest.approx(numbered.score(X, shares))


def test_a_class_that_is_never_the_likeliest_is_fitted():
    X = np.linspace(-1, 1, 9)[:, None]
    model = LogisticRegression(None, soft_labels=True).fit(X, 1 / (1 + np.exp(4 - 2 * X[:, 0])))
    np.testing.assert_allclose([model.coef_.item(), model.intercept_.item()], [2, -4], rtol=1e-6)


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        ([0.2, 1.5, 0], "from 0 to 1, and has 1.5 in row 1"),
        ([[3, 1], [0, 2], [1, 1]], "For counts"),
        ([[0.5, 0.5], [0.5, 0.5], [0.5, 0.4]], "row 2 .* sums to 0.9"),
        ([0.2, np.nan, 0], "NaN"),
        ([0.2, 0.3], "each of X's 3 rows"),
        (["a", "b", "a"], "y must hold numbers"),
        ([0, 0, 0], "Class 1 has a total weight of zero"),
        (None, "y is None"),
    ],
)
def test_bad_labels_are_named(y, cause):
    with pytest.raises(InputError, match=cause):
        LogisticRegression(soft_labels=True).fit([[0], [1], [2]], y)


def test_probabilities_without_the_option_point_to_it():
    with pytest.raises(InputError, match="soft_labels=True"):
        LogisticRegression().fit([[0], [1]], [0.2, 0.7])
