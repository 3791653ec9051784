import numpy as np
import pandas as pd
import pytest
from optimality import Objective, data_of
from reference import make_data
from sklearn.model_selection import cross_val_score

from logitkit import InputError, LogisticRegression, LogisticRegressionCV, logistic_path

LOWER = np.array([0, -0.01, 0.2, -np.inf, -0.1])
UPPER = np.array([np.inf, 0.01, 0.2, -0.05, 0.1])


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("kind", "l1", "l2"), [("dense", 0, 0), ("dense", 0, 1), ("sparse", 2, 0), ("frame", 1, 1), ("dask", 1, 1)]
)
def test_the_fit_is_the_optimum_within_them(kind, l1, l2, classes):
    given, X, y = data_of(kind, classes)
    model = LogisticRegression(alpha=l1 + l2, l1_ratio=l1 / (l1 + l2 or 1), bounds=(LOWER, UPPER))
    Objective(X, y, l1, l2, LOWER, UPPER).assert_honest(model, given, y)


def test_they_are_in_the_datas_units_under_standardize():
    _, X, y = data_of("dense", 2)
    model = LogisticRegression(alpha=5, standardize=True, bounds=(LOWER, UPPER))
    Objective(X, y, 0, 5, LOWER, UPPER, scales=X.std(axis=0)).assert_honest(model, X, y)


def test_each_class_against_the_rest():
    _, X, y = data_of("dense", 3)
    model = LogisticRegression(multi_class="ovr", bounds=(0, None)).fit(X, y)
    for label in range(3):
        Objective(X, 1 * (y == label), l2=1, lower=0).assert_optimal(model.coef_[[label]], model.intercept_[[label]])


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_path_and_the_tuner(classes, l1_ratio):
    given, X, y = data_of("frame", classes)
    path = logistic_path(given, y, Cs=4, l1_ratio=l1_ratio, bounds=(0, 0.5))
    for alpha, coef, intercept in zip(path.alphas, path.coefs, path.intercepts, strict=True):
        Objective(X, y, alpha * l1_ratio, alpha * (1 - l1_ratio), 0, 0.5).assert_optimal(coef, intercept)
    tuner = LogisticRegressionCV(Cs=[0.5], l1_ratios=[l1_ratio], cv=2, bounds=(0, 0.5)).fit(given, y)
    model = LogisticRegression(C=0.5, l1_ratio=l1_ratio, bounds=(0, 0.5))
    np.testing.assert_allclose(tuner.scores_.ravel(), cross_val_score(model, X, y, cv=2, scoring="neg_log_loss"), 1e-6)


@pytest.mark.parametrize(
    "bounds",
    [
        {"town=q": (0.1, 0.1), "town": (0.1, None), "b": (None, -0.2)},
        {"town": (0.1, [None, 0.1, np.inf]), "b": [-np.inf, -0.2]},
        ([None, None, 0.1], [None, -0.2, None, 0.1, None]),
        (pd.Series({"town": 0.1, "b": -np.inf, "a": -np.inf}), np.array([np.inf, -0.2, np.inf, 0.1, np.inf])),
    ],
)
def test_every_spelling(bounds):
    given, X, y = data_of("frame", 2)
    model = LogisticRegression(bounds=bounds).fit(given, y)
    lower, upper = np.array([-np.inf, -np.inf, 0.1, 0.1, 0.1]), np.array([np.inf, -0.2, np.inf, 0.1, np.inf])
    Objective(X, y, 0, 1, lower, upper).assert_optimal(model.coef_, model.intercept_)


def test_an_arrays_columns_go_by_number():
    _, X, y = data_of("dense", 2)
    assert LogisticRegression(bounds={3: (7, 7), "x0": (2, 2)}).fit(X, y).coef_[0, [0, 3]].tolist() == [2, 7]


@pytest.mark.parametrize(
    ("bounds", "cause"),
    [
        ((1, 0), "bounds of 'a' are crossed"),
        ({"town": (0, [1, -1, 1])}, "bounds of 'town=q' are crossed"),
        ((np.inf, None), "crossed"),
        ({"age": (0, 1)}, "names 'age'"),
        ({"a": 0}, r"bounds\['a'\] must be a pair"),
        ({"a": ([0, 0], 1)}, "must be a number"),
        ([(0, 1)] * 3, "must be a pair"),
        (([0, 0], None), "3 columns of X, or for each of the 5 coefficients"),
        ((np.nan, 1), "NaN"),
        (("low", 1), "must hold numbers"),
    ],
)
def test_bad_bounds_are_named(bounds, cause):
    given, _, y = data_of("frame", 2)
    with pytest.raises(InputError, match=cause):
        LogisticRegression(bounds=bounds).fit(given, y)


def test_a_series_of_pairs_is_read_as_a_dict():
    X, y = make_data(0, 100, 2)
    frame, bounds = pd.DataFrame(X, columns=["a", "b"]), {"b": (5, 6), "a": (-8, -7)}
    assert LogisticRegression(bounds=pd.Series(bounds)).fit(frame, y).coef_.tolist() == [[-7, 5]]


@pytest.mark.parametrize("bounds", ["01", {0, 1}, {0: {0: 1, 1: 2}}], ids=str)
def test_two_items_that_are_no_pair_are_refused(bounds):
    with pytest.raises(InputError, match="must be a pair"):
        LogisticRegression(bounds=bounds).fit(*make_data(0, 100, 2))
