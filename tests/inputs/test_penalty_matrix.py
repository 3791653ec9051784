import numpy as np
import pandas as pd
import pytest
from optimality import Objective, data_of
from reference import make_data
from scipy import sparse
from sklearn.model_selection import cross_val_score

from logitkit import InputError, LogisticRegression, LogisticRegressionCV, logistic_path

DIFFERENCES = np.diff(np.eye(5), axis=0)
SMOOTH = DIFFERENCES.T @ DIFFERENCES  # singular: it leaves a common level free
DEFINITE = SMOOTH + np.diag([1.0, 2, 3, 4, 5])


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("kind", "matrix", "l1"),
    [("dense", SMOOTH, 0), ("dense", DEFINITE, 2), ("sparse", SMOOTH, 2), ("frame", SMOOTH, 0), ("dask", DEFINITE, 0)],
)
def test_the_fit_is_the_optimum(kind, matrix, l1, classes):
    given, X, y = data_of(kind, classes)
    stored = sparse.dia_array(matrix) if kind == "sparse" else matrix
    model = LogisticRegression(alpha=l1 + 6, l1_ratio=l1 / (l1 + 6), penalty_matrix=stored)
    Objective(X, y, l1, 6, matrix=matrix).assert_honest(model, given, y)


@pytest.mark.parametrize("classes", [2, 3])
def test_with_standardize_and_with_bounds_or_groups(classes):
    _, X, y = data_of("dense", classes)
    shared = {"alpha": 6, "l1_ratio": 0.5, "standardize": True, "penalty_matrix": SMOOTH}
    terms = {"l1": 3, "l2": 3, "matrix": SMOOTH, "scales": X.std(axis=0)}
    Objective(X, y, lower=0, **terms).assert_honest(LogisticRegression(bounds=(0, None), **shared), X, y)
    groups = [0, 0, 1, 1, 2]
    Objective(X, y, groups=groups, **terms).assert_honest(LogisticRegression(penalty_groups=groups, **shared), X, y)


def test_a_path_and_the_tuner():
    _, X, y = data_of("dense", 2)
    path = logistic_path(X, y, Cs=4, l1_ratio=0, penalty_matrix=SMOOTH)
    for alpha, coef, intercept in zip(path.alphas, path.coefs, path.intercepts, strict=True):
        Objective(X, y, l2=alpha, matrix=SMOOTH).assert_optimal(coef, intercept)
    tuner = LogisticRegressionCV(Cs=[0.1], cv=2, penalty_matrix=SMOOTH).fit(X, y)
    model = LogisticRegression(C=0.1, penalty_matrix=SMOOTH)
    np.testing.assert_allclose(tuner.scores_.ravel(), cross_val_score(model, X, y, cv=2, scoring="neg_log_loss"), 1e-6)


def test_a_labelled_matrix_is_matched_by_name():
    given, X, y = data_of("frame", 2)
    names = ["a", "b", "town=p", "town=q", "town=r"]
    model = LogisticRegression(penalty_matrix=pd.DataFrame(DEFINITE, names, names).iloc[::-1, [1, 0, 4, 2, 3]])
    Objective(X, y, l2=1, matrix=DEFINITE).assert_honest(model, given, y)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"penalty_matrix": np.eye(3)}, r"shape \(5, 5\)"),
        ({"penalty_matrix": np.ones(5)}, r"shape \(5, 5\)"),
        ({"penalty_matrix": "identity"}, "matrix of numbers"),
        ({"penalty_matrix": np.full((5, 5), np.nan)}, "NaN"),
        ({"penalty_matrix": np.triu(DEFINITE)}, r"symmetric, but its entries \[0, 1\]"),
        ({"penalty_matrix": SMOOTH - 1e-4 * np.eye(5)}, "negative eigenvalue"),
        ({"penalty_matrix": -sparse.eye_array(5)}, "negative eigenvalue"),
        ({"penalty_matrix": SMOOTH, "l1_ratio": 1}, "L2 part"),
        ({"penalty_matrix": SMOOTH, "penalty": None}, "L2 part"),
    ],
)
def test_what_cannot_work_is_refused(options, cause):
    given, _, y = data_of("frame", 2)
    with pytest.raises(InputError, match=cause):
        LogisticRegression(**options).fit(given, y)


@pytest.mark.parametrize("size", [4, 60])
def test_a_singular_matrix_made_in_float32_is_accepted(size):
    X, y = make_data(0, 600, size)
    root = np.random.default_rng(0).normal(size=(2, size))
    rounded = root.astype(np.float32).T @ root.astype(np.float32)
    assert np.linalg.eigvalsh(rounded.astype(float)).min() < -1e-9
    found, exact = (LogisticRegression(penalty_matrix=P).fit(X, y).coef_ for P in (rounded, root.T @ root))
    np.testing.assert_allclose(found, exact, atol=1e-4)
    with pytest.raises(InputError, match="negative eigenvalue"):
        LogisticRegression(penalty_matrix=rounded - np.float32(1e-4) * np.diag(rounded.diagonal())).fit(X, y)


@pytest.mark.parametrize("axis", ["index", "columns"])
def test_a_frame_with_names_on_one_axis_is_matched_by_them(axis):
    X, y = make_data(0, 100, 3)
    frame = pd.DataFrame(X, columns=list("abc"))
    named = pd.DataFrame(np.diag([1e3, 1, 10]), **{axis: list("bca")})
    found, expected = (LogisticRegression(penalty_matrix=P).fit(frame, y).coef_ for P in (named, np.diag([10, 1e3, 1])))
    np.testing.assert_allclose(found, expected)


def test_complex_entries_are_refused():
    with pytest.raises(InputError, match="real numbers"):
        LogisticRegression(penalty_matrix=np.eye(3) * 1j).fit(*make_data(0, 100, 3))
