import numpy as np
import pandas as pd
import pytest
from reference import make_data, objective, violation
from scipy import sparse

from logitkit import LogisticRegression, SeparationWarning, logistic_path


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize(("classes", "multi_class"), [(2, "auto"), (3, "auto"), (3, "ovr")])
def test_each_point_is_a_single_fit_in_the_order_given(l1_ratio, classes, multi_class):
    X, y = make_data(0, 150, 6, classes)
    weights, Cs = 1.0 + np.arange(150) % 3, [0.3, 0.01, np.inf, 49.0, 0.3]
    options = {"l1_ratio": l1_ratio, "multi_class": multi_class, "standardize": True, "class_weight": "balanced"}
    path = logistic_path(X + 100, y, Cs=Cs, sample_weight=weights, **options)
    assert path.Cs.tolist() == Cs
    np.testing.assert_allclose(path.alphas, 1 / np.array(Cs))
    for C, coef, intercept in zip(Cs, path.coefs, path.intercepts, strict=True):
        fit = LogisticRegression(C=C, **options).fit(X + 100, y, weights)
        np.testing.assert_allclose(coef, fit.coef_, atol=1e-7)
        # A softmax is the same model whatever is added to all its intercepts.
        shift = (intercept - fit.intercept_).mean() if (classes, multi_class) == (3, "auto") else 0
        np.testing.assert_allclose(intercept - shift, fit.intercept_, atol=1e-5)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "options",
    [{}, {"l1_ratio": 0.3}, {"fit_intercept": False}, {"standardize": True}, {"offset": True},
     {"penalty_factor": [0, 1, 2, 1, 0.1]}, {"sample_weight": np.arange(200) % 4}],
    ids=lambda options: "-".join(options) or "plain",
)  # fmt: skip
def test_a_counted_path_starts_just_where_the_model_is_empty(classes, options):
    X, y = make_data(1, 200, 5, classes)
    if "offset" in options:
        options = {"offset": X[:, :3] if classes == 3 else X[:, 0]}
    X = X * [1, 10, 1, 0.1, 1] + 2
    penalised = np.array(options.get("penalty_factor", np.ones(5))) > 0
    path = logistic_path(X, y, Cs=7, **options)
    assert path.coefs.shape == (7, 1 if classes == 2 else 3, 5)
    assert (np.diff(path.alphas) < 0).all()
    assert not path.coefs[0][:, penalised].any()
    assert logistic_path(X, y, alphas=[0.999 * path.alphas[0]], **options).coefs[0][:, penalised].any()


@pytest.mark.parametrize("l1_ratio", [0.5, 1])
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_a_wide_path_leaves_out_no_column_that_matters(storage, l1_ratio):
    X, y = make_data(2, 60, 1500, correlation=0.3)
    X *= np.abs(X) > 0.8
    path = logistic_path(storage(X), y, alphas=30, l1_ratio=l1_ratio)
    assert path.converged.all()
    for alpha, coef, intercept in zip(path.alphas, path.coefs, path.intercepts, strict=True):
        assert violation(X, y, coef, intercept, alpha * l1_ratio, alpha * (1 - l1_ratio)) < 1e-6


def test_a_tall_path_is_within_tol_of_each_optimum():
    X, y = make_data(3, 20_000, 30)
    path = logistic_path(X, y, Cs=8, l1_ratio=0.5)
    for alpha, coef, intercept in zip(path.alphas, path.coefs, path.intercepts, strict=True):
        exact = LogisticRegression(alpha=alpha, l1_ratio=0.5, tol=1e-13).fit(X, y)
        least = objective(X, y, exact.coef_, exact.intercept_, alpha / 2, alpha / 2)
        assert objective(X, y, coef, intercept, alpha / 2, alpha / 2) <= least * (1 + 1e-8)


def test_categories_are_named_and_the_default_is_a_hundred_strengths():
    frame = pd.DataFrame({"age": [23, 35, 47, 52, 61, 30], "plan": pd.Categorical(list("aabbab"))})
    path = logistic_path(frame, list("nnyyny"), l1_ratio=0)
    assert path.feature_names == ["age", "plan=a", "plan=b"]
    assert path.classes.tolist() == ["n", "y"]
    assert path.coefs.shape == (100, 1, 3)


def test_separation_is_reported_with_its_strength():
    with pytest.warns(SeparationWarning, match="at C=inf"):
        path = logistic_path([[1], [2], [3], [4]], [0, 0, 1, 1], alphas=[0, 1])
    assert path.converged.tolist() == [False, True]
