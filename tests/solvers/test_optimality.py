"""Every combination of options, against optimality conditions that are computed independently."""

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from reference import breach, excess, make_data
from scipy import sparse
from sklearn import linear_model

from logitkit import LogisticRegression

PENALTIES = {
    "none": {"penalty": None},
    "l2": {"C": 0.3},
    "l1": {"penalty": "l1", "alpha": 2.5},
    "elastic": {"l1_ratio": 0.4, "C": 0.2},
}
MODELS = {"binomial": (2, "auto"), "multinomial": (3, "auto"), "ovr": (3, "ovr")}
STORAGE = {
    "c64": lambda X: X,
    "f64": np.asfortranarray,
    "c32": lambda X: X.astype(np.float32),
    "f32": lambda X: np.asfortranarray(X, np.float32),
    "csr": sparse.csr_array,
    "csc32": lambda X: sparse.csc_matrix(X, dtype=np.float32),
    "pandas": lambda X: pd.DataFrame(as_columns(X)),
    "polars": lambda X: pl.DataFrame(as_columns(X)),
}
OPTIONS = ("weights", "offset", "factors", "standardize", "no intercept", "warm start", "class weights")


def as_columns(X):
    return {"a": X[:, 0], "group": np.array(list("pqr"))[X[:, 1:4].argmax(axis=1)], "b": X[:, 4], "c": X[:, 5]}


def mixed_data(classes, rows=150):
    """A number, three dummies and two numbers in other units, all exact in float32."""
    X, y = make_data(classes, rows, 6, classes, spread=1.0)
    X[:, 1:4] = np.eye(3)[X[:, 1:4].argmax(axis=1)]
    X[:, 4] = 30 * X[:, 4] + 100
    X[:, 5] *= 0.05 * (X[:, 5] > 0)
    return X.astype(np.float32).astype(np.float64), y


def check(penalty, model, storage, options):
    classes, multi_class = MODELS[model]
    X, y = mixed_data(classes)
    rng = np.random.default_rng(0)
    weights = rng.exponential(size=len(y)) * (rng.random(len(y)) > 0.1) if "weights" in options else None
    offset = rng.normal(size=(len(y), classes) if classes > 2 else len(y)) if "offset" in options else None
    estimator = LogisticRegression(
        **PENALTIES[penalty],
        multi_class=multi_class,
        penalty_factor=[0, 1, 2, 0.5, 3, 1] if "factors" in options else None,
        standardize="standardize" in options,
        fit_intercept="no intercept" not in options,
        class_weight={1: 2.5} if "class weights" in options else None,
        warm_start="warm start" in options,
    )
    if "warm start" in options:
        estimator.fit(X[:100], y[:100])
    stored = STORAGE[storage](X)
    estimator.fit(stored, y, weights, offset)
    assert estimator.converged_, options
    assert breach(estimator, X, y, weights, offset) < 1e-9, options
    assert estimator.fit_intercept or not estimator.intercept_.any()
    scores = (X @ estimator.coef_.T + estimator.intercept_).squeeze() + (0 if offset is None else offset)
    np.testing.assert_allclose(estimator.decision_function(stored, offset), scores, atol=1e-10)


@pytest.mark.parametrize("storage", STORAGE)
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("penalty", PENALTIES)
def test_every_combination_is_optimal(penalty, model, storage):
    """Each penalty and model meets all 128 sets of options, dealt out among the kinds of storage."""
    sets = [set(itertools.compress(OPTIONS, flags)) for flags in itertools.product((0, 1), repeat=len(OPTIONS))]
    np.random.default_rng([list(PENALTIES).index(penalty), list(MODELS).index(model)]).shuffle(sets)
    for options in sets[list(STORAGE).index(storage) :: len(STORAGE)]:
        check(penalty, model, storage, options)


@pytest.mark.parametrize("storage", ["c64", "f32", "csr"])
@pytest.mark.parametrize("penalty", ["l2", "l1", "elastic"])
@pytest.mark.parametrize("model", ["binomial", "multinomial"])
def test_so_is_every_combination_in_the_ordinary_loop(without_kernel, model, penalty, storage):
    test_every_combination_is_optimal(penalty, model, storage)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("penalty", PENALTIES)
def test_the_checks_notice_a_fit_that_is_slightly_wrong(penalty, model):
    classes, multi_class = MODELS[model]
    X, y = mixed_data(classes)
    fitted = LogisticRegression(**PENALTIES[penalty], multi_class=multi_class).fit(X, y)
    assert breach(fitted, X, y, measure=excess) < 1e-14
    fitted.coef_[0, 4] += 1e-5
    assert breach(fitted, X, y) > 1e-5
    assert 1e-8 < breach(fitted, X, y, measure=excess) < 1e-6


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 3}])
def test_c_and_the_weights_mean_what_they_do_in_scikit_learn(classes, class_weight):
    X, y = make_data(1, 200, 4, classes)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    ours = LogisticRegression(C=0.2, class_weight=class_weight).fit(X, y, weights)
    peer = linear_model.LogisticRegression(class_weight=class_weight, solver="newton-cg", tol=1e-10)
    peer.set_params(**{"alpha": 5.0} if "alpha" in peer.get_params() else {"C": 0.2}).fit(X, y, weights)
    np.testing.assert_allclose(ours.coef_, peer.coef_, atol=1e-7)
    np.testing.assert_allclose(ours.predict_proba(X), peer.predict_proba(X), atol=1e-7)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({}, {"penalty": "l2", "C": 1, "l1_ratio": 0.7}),
        ({"C": 0.25}, {"alpha": 4}),
        ({"penalty": None}, {"penalty": "none", "C": 0.1}),
        ({"penalty": None}, {"C": np.inf, "penalty": "l1"}),
        ({"penalty": None}, {"alpha": 0}),
        ({"penalty": None}, {"penalty_factor": [0, 0, 0]}),
        ({"penalty": "l1", "l1_ratio": 0.2}, {"l1_ratio": 1}),
        ({"penalty": "elasticnet", "l1_ratio": 0.3}, {"l1_ratio": 0.3}),
        ({}, {"solver": "liblinear", "random_state": 3}),
        ({"multi_class": "ovr"}, {"multi_class": "multinomial"}),
    ],
)
def test_two_spellings_of_one_objective_give_the_same_bits(one, other):
    X, y = make_data(2, 80, 3)
    assert np.array_equal(LogisticRegression(**one).fit(X, y).coef_, LogisticRegression(**other).fit(X, y).coef_)


@pytest.mark.parametrize("model", MODELS)
def test_a_warm_start_at_the_optimum_takes_no_step(model):
    classes, multi_class = MODELS[model]
    X, y = mixed_data(classes)
    fitted = LogisticRegression(warm_start=True, multi_class=multi_class).fit(X, y)
    assert fitted.n_iter_.all()
    assert not fitted.fit(X, y).n_iter_.any()


@pytest.mark.parametrize("penalty", PENALTIES)
def test_a_warm_start_survives_other_units_columns_classes_and_models(penalty):
    fitted = LogisticRegression(**PENALTIES[penalty], warm_start=True)
    for classes, columns, unit, multi_class in [
        (2, 6, 1e-3, "auto"), (2, 6, 1e6, "auto"), (3, 6, 1, "ovr"), (3, 6, 1, "auto"), (3, 3, 1, "auto"),
    ]:  # fmt: skip
        X, y = make_data(3, 150, columns, classes, spread=1)
        fitted.set_params(multi_class=multi_class).fit(X * unit, y)
        assert breach(fitted, X * unit, y) < 1e-9
