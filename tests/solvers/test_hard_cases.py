"""Inputs on which other tools go wrong at their default settings."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from reference import breach, excess, make_data, objective
from scipy import sparse
from scipy.special import expit
from sklearn.datasets import load_breast_cancer, load_iris

from logitkit import LogisticRegression, SeparationWarning

pytestmark = pytest.mark.filterwarnings("error::logitkit.SeparationWarning")
PENALTIES = [{}, {"penalty": None}, {"penalty": "l1"}]


@pytest.mark.parametrize("parameters", [{}, {"penalty": "l1"}, {"l1_ratio": 0.5, "C": 100}])
def test_raw_breast_cancer_reaches_the_optimum(parameters):
    X, y = load_breast_cancer(return_X_y=True)
    model = LogisticRegression(**parameters).fit(X, y)
    assert model.converged_
    assert breach(model, X, y, measure=excess) < 1e-13


@pytest.mark.parametrize("store", [np.asarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("parameters", [*PENALTIES, {"standardize": True}])
@pytest.mark.parametrize(("rows", "span"), [(500, 3e7), (500, 600), (40_000, 3e7)])
def test_unix_times_change_only_the_intercept(rows, span, parameters, store):
    X, y = make_data(0, rows, 4)
    X[:, 0] = np.round(span * expit(X[:, 0]))
    shifted = X + np.array([1.7e9, 0, 0, 0])
    plain, model = LogisticRegression(**parameters).fit(X, y), LogisticRegression(**parameters).fit(store(shifted), y)
    assert model.converged_
    closeness = 1e-7 if rows == 500 else 1e-3
    np.testing.assert_allclose(model.coef_ * X.std(axis=0), plain.coef_ * X.std(axis=0), atol=closeness)
    np.testing.assert_allclose(model.predict_proba(store(shifted)), plain.predict_proba(X), atol=closeness)


@pytest.mark.parametrize("store", [np.asarray, np.asfortranarray, sparse.csr_array, pd.DataFrame])
@pytest.mark.parametrize("classes", [2, 3])
def test_float32_years_equal_the_same_values_in_float64(classes, store):
    X, y = make_data(1, 2000, 4, classes)
    X[:, 0] = 2015 + np.round(1.5 * X[:, 0])
    X = X.astype(np.float32)
    single, double = LogisticRegression().fit(store(X), y), LogisticRegression().fit(X.astype(np.float64), y)
    np.testing.assert_allclose(single.coef_, double.coef_, atol=1e-10)
    np.testing.assert_allclose(single.predict_proba(store(X)), double.predict_proba(X.astype(np.float64)), atol=1e-9)


@pytest.mark.parametrize("parameters", PENALTIES)
def test_rare_events_sum_to_their_count(parameters):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(100_000, 6)), np.zeros(100_000, int)
    y[np.argsort(X[:, 0] - X[:, 1] + rng.gumbel(size=len(y)))[-26:]] = 1
    model = LogisticRegression(**parameters).fit(X, y)
    assert model.predict_proba(X)[:, 1].sum() == pytest.approx(26, abs=0.01)
    assert breach(model, X, y) < 1e-3


@pytest.mark.parametrize("unit", [1e-4, 1e-100, 1e100])
@pytest.mark.parametrize("classes", [2, 3])
def test_without_a_penalty_units_only_rescale_the_coefficients(classes, unit):
    X, y = make_data(2, 300, 4, classes)
    plain, scaled = (LogisticRegression(penalty=None).fit(data, y) for data in (X, X * unit))
    np.testing.assert_allclose(scaled.coef_ * unit, plain.coef_, atol=1e-10)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_sorted_rows_give_the_same_optimum(l1_ratio):
    X, y = make_data(3, 60_000, 8)
    values = []
    for order in (slice(None), np.argsort(y), np.argsort(X[:, 0])):
        model = LogisticRegression(l1_ratio=l1_ratio).fit(X[order], y[order])
        values.append(objective(X, y, model.coef_, model.intercept_, l1_ratio, 1 - l1_ratio))
    assert max(values) / min(values) - 1 < 1e-8


@pytest.mark.parametrize("parameters", [{}, {"penalty": None}, {"penalty": "l1"}])
def test_a_column_with_five_entries_in_a_million_is_fitted(parameters):
    X, y = make_data(4, 1_000_000, 2)
    X = np.column_stack([X, np.zeros(len(X))])
    rare = np.array([3, 77_777, 300_001, 654_321, 999_998])
    X[rare], y[rare] = [0, 0, 10], [1, 1, 1, 1, 0]
    model = LogisticRegression(**parameters).fit(X, y)
    l1, l2 = float(model.penalty == "l1"), float(model.penalty == "auto")
    candidates = [model.coef_ * [1, 1, 0] + [0, 0, value] for value in np.linspace(0, 0.3, 61)]
    best = min(objective(X[rare], y[rare], coef, model.intercept_, l1, l2) for coef in candidates)
    assert objective(X[rare], y[rare], model.coef_, model.intercept_, l1, l2) - best < 1e-8 * len(y) * np.log(2)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("junk", [1e6, 1e150])
def test_what_stands_in_rows_of_no_weight_does_not_matter(junk, standardize):
    X, y = make_data(5, 200, 3)
    weights = (np.arange(200) >= 120).astype(float)
    X[:120] *= junk
    model = LogisticRegression(standardize=standardize).fit(X, y, weights)
    np.testing.assert_allclose(model.coef_, LogisticRegression(standardize=standardize).fit(X[120:], y[120:]).coef_)


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_the_scale_of_the_weights_only_rescales_the_penalty(unit):
    X, y = make_data(5, 200, 3)
    model = LogisticRegression(C=1 / unit, l1_ratio=0.5).fit(X, y, np.full(200, unit))
    np.testing.assert_allclose(model.coef_, LogisticRegression(l1_ratio=0.5).fit(X, y).coef_, atol=1e-8)


@pytest.mark.parametrize(("classes", "empty"), [(3, 0), (3, 1), (3, 2), (4, 1)])
def test_a_class_of_no_weight_is_as_if_dropped(classes, empty):
    X, y = make_data(6, 200, 3, classes)
    kept, offset = y != empty, np.random.default_rng(0).normal(size=(200, classes))
    left = np.delete(offset[kept], empty, axis=1)
    if classes == 3:
        left = left[:, 1] - left[:, 0]
    model = LogisticRegression(class_weight="balanced").fit(X, y, kept * 1.0, offset)
    dropped = LogisticRegression(class_weight="balanced").fit(X[kept], y[kept], offset=left)
    expected = np.insert(dropped.predict_proba(X[kept], left), empty, 0, axis=1)
    np.testing.assert_allclose(model.predict_proba(X[kept], offset[kept]), expected, atol=1e-10)

    each = LogisticRegression(class_weight="balanced", multi_class="ovr").fit(X, y, kept * 1.0, offset)
    balanced = kept.sum() / (classes - 1) / np.bincount(y)[y[kept]]
    for label in set(y[kept]):
        alone = LogisticRegression().fit(X[kept], y[kept] == label, balanced, offset[kept, label])
        np.testing.assert_allclose(each.coef_[label], alone.coef_[0], atol=1e-10)


@pytest.mark.parametrize("parameters", [{"C": 1e-6}, {"C": 1e-6, "penalty": "l1"}, {"alpha": 1e200}])
def test_a_strong_penalty_keeps_the_base_rate(parameters):
    X, _ = make_data(7, 1000, 5)
    y = np.arange(1000) < 108
    assert LogisticRegression(**parameters).fit(X, y).predict_proba(X)[:, 1].mean() == pytest.approx(0.108, abs=1e-10)


@pytest.mark.parametrize("score", [40.0, 1000.0])
def test_extreme_scores_keep_their_digits(score):
    model = LogisticRegression().fit([[0], [1]], [0, 1])
    model.coef_, model.intercept_ = np.ones((1, 1)), np.zeros(1)
    tiny = -np.exp(-score)
    np.testing.assert_allclose(model.predict_log_proba([[score], [-score]]), [[-score, tiny], [tiny, -score]])
    np.testing.assert_allclose(model.predict_proba([[score], [-score]]), [[-tiny, 1], [1, -tiny]])


@pytest.mark.parametrize("multi_class", ["auto", "ovr"])
@pytest.mark.parametrize("score", [-1000, -40, 40, 1000])
def test_the_largest_of_three_extreme_scores_wins(score, multi_class):
    model = LogisticRegression(multi_class=multi_class).fit(np.eye(3), list("abc"))
    model.coef_, model.intercept_ = np.eye(3), np.zeros(3)
    X = [[score, score + 2, score + 1]]
    assert model.predict(X).tolist() == ["b"]
    expected = np.exp([0, 2, 1]) if multi_class == "auto" or score < 0 else np.ones(3)
    np.testing.assert_allclose(model.predict_proba(X)[0], expected / expected.sum())
    np.testing.assert_allclose(model.predict_log_proba(X)[0], np.log(expected / expected.sum()))


@pytest.mark.parametrize(
    ("labels", "wrap"),
    [
        (["no", "yes"], list),
        (["no", "yes"], pd.Categorical),
        (["no", "yes"], pl.Series),
        (["a", "b", "c"], lambda y: pd.Series(y, dtype="string")),
        ([False, True], np.array),
        ([False, True], lambda y: pd.Series(y, dtype="boolean")),
        ([False, True], lambda y: np.array(y, object)),
        ([-1, 1], np.array),
        ([-128, 0, 127], lambda y: np.array(y, np.int8)),
        ([3, 7], lambda y: pd.Series(y, dtype="Int64")),
        ([3, 7, 10], lambda y: np.array(y, object)),
        ([3, 7], pd.Categorical),
        ([2**62, 2**62 + 1], np.array),
        ([-(2**31) - 1, -(2**31) + 1], np.array),
        ([2**63 + 1, 2**63 + 2], lambda y: np.array(y, np.uint64)),
        ([1, 2**63 + 1, 2**63 + 2], lambda y: np.array(y, object)),
        ([0.0, 1.0], np.array),
        ([-1.0, 0.0, 2.0], lambda y: np.array(y, np.float32)),
    ],
)
def test_the_users_labels_are_kept(labels, wrap):
    X, places = make_data(8, 90, 3, len(labels))
    y = wrap([labels[place] for place in places])
    model, plain = LogisticRegression().fit(X, y), LogisticRegression().fit(X, places)
    assert repr(model.classes_.tolist()) == repr(labels)
    assert repr(model.predict(X).tolist()) == repr([labels[place] for place in plain.predict(X)])
    assert model.score(X, y) == plain.score(X, places)


@pytest.mark.parametrize("tol", [1e-2, 1e-8])
@pytest.mark.parametrize("rows", [60, 30_000])
def test_separated_classes_are_named_and_still_classified(rows, tol):
    X = pd.DataFrame(make_data(9, rows, 3)[0], columns=["age", "dose", "weight"])
    X["dose"] += 0.1 * np.sign(X["dose"])
    with pytest.warns(SeparationWarning, match="completely by 'dose',"):
        model = LogisticRegression(penalty=None, tol=tol).fit(X, X["dose"] > 0)
    assert not model.converged_
    assert model.score(X, X["dose"] > 0) == 1


@pytest.mark.parametrize("tol", [1e-2, 1e-8])
@pytest.mark.parametrize("parameters", [{"penalty": None}, {"penalty_factor": [1, 1, 0], "penalty": "l1"}])
@pytest.mark.parametrize("rows", [200, 60_000])
def test_a_rare_level_with_one_outcome_is_named(rows, parameters, tol):
    X, y = make_data(10, rows, 3)
    X[:, 2] = 0
    X[np.flatnonzero(y)[-3:], 2] = 1
    with pytest.warns(SeparationWarning, match="in some rows by 'x2',"):
        model = LogisticRegression(**parameters, tol=tol).fit(X, y)
    assert not model.converged_
    assert model.separation_.columns == (2,)


@pytest.mark.parametrize("multi_class", ["auto", "ovr"])
def test_the_separated_iris_is_named(multi_class):
    X, y = load_iris(return_X_y=True)
    names = np.array(["setosa", "versicolor", "virginica"])[y]
    with pytest.warns(SeparationWarning, match="setosa"):
        model = LogisticRegression(penalty=None, multi_class=multi_class).fit(X, names)
    assert model.score(X, names) > 0.96


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("rows", [300, 30_000])
@pytest.mark.parametrize("extra", ["duplicate", "multiple", "sum", "constant", "zero", "last dummy"])
def test_redundant_columns_predict_as_the_reduced_model(extra, rows, classes, store):
    X, y = make_data(11, rows, 5, classes, spread=1)
    X[:, 2:] = np.eye(3)[X[:, 2:].argmax(axis=1)]
    column = {
        "duplicate": X[:, 0], "multiple": 1e3 * X[:, 0] + 7, "sum": X[:, 0] + X[:, 1], "constant": np.full(rows, 0.1),
        "zero": np.zeros(rows), "last dummy": X[:, 4],
    }[extra]  # fmt: skip
    full = store(np.column_stack([X[:, :4], column]))
    model, reduced = (LogisticRegression(penalty=None).fit(data, y) for data in (full, X[:, :4]))
    assert model.converged_
    assert np.abs(model.coef_).max() < 100
    closeness = 1e-9 if rows == 300 else 1e-3
    np.testing.assert_allclose(model.predict_proba(full), reduced.predict_proba(X[:, :4]), atol=closeness)


@pytest.mark.parametrize("hardship", ["offsets", "weights"])
def test_a_lasso_converges_where_most_rows_have_no_curvature(hardship):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(30, 10)), np.arange(30) % 3
        given = {"offset": 50 * rng.normal(size=(30, 3))}
        if hardship == "weights":
            given = {"sample_weight": 10 ** rng.uniform(-6, 6, 30)}
        assert LogisticRegression(C=10.0 ** rng.integers(-3, 6), l1_ratio=1).fit(X, y, **given).converged_, seed


def test_a_strong_lasso_converges_against_a_limit_that_is_not_zero():
    model = LogisticRegression(alpha=1620, l1_ratio=1, bounds=(0.1, None)).fit(*make_data(0, 200, 4))
    assert model.converged_
    assert model.coef_.tolist() == [[0.1] * 4]


def test_a_search_for_separation_that_fails_numerically_still_gives_a_model(monkeypatch):
    monkeypatch.setattr("scipy.optimize.linprog", lambda *_, **__: SimpleNamespace(status=4))
    X, _ = make_data(0, 80, 3)
    y = X.sum(axis=1) > 0
    with pytest.warns(SeparationWarning, match="keep growing"):
        model = LogisticRegression(penalty=None).fit(X, y)
    assert model.score(X, y) == 1
    assert not model.converged_
