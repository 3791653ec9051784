"""A wide ridge is solved with as many columns as it has rows, and proven on its own."""

import numpy as np
import pytest
from reference import make_data, objective
from sklearn.exceptions import ConvergenceWarning

from logitkit import LogisticRegression, logistic_path
from logitkit.solvers import row_space

CS = [1e-4, 1e-2, 1, 100]


@pytest.fixture
def spaces(monkeypatch):
    built, build = [], row_space.RowSpace.__init__
    monkeypatch.setattr(row_space.RowSpace, "__init__", lambda self, *args: built.append(build(self, *args)))
    return built


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("classes", [2, 4])
def test_one_space_serves_a_whole_path(monkeypatch, spaces, classes, fit_intercept):
    X, y = make_data(0, 80, 3000, classes)
    X[1], weights, factors = X[0], np.arange(80) % 4, np.geomspace(0.1, 10, 3000)
    options = {"l1_ratio": 0, "fit_intercept": fit_intercept, "penalty_factor": factors}
    path = logistic_path(X, y, Cs=CS, sample_weight=weights, **options)
    assert len(spaces) == 1
    assert path.converged.all()

    monkeypatch.setattr(row_space, "_MOST_ROWS", 0)
    for C, coef, intercept in zip(CS, path.coefs, path.intercepts, strict=True):
        plain = LogisticRegression(C=C, tol=1e-11, **options).fit(X, y, weights)
        found, least = (
            objective(X, y, *fit, l2=factors / C, weights=weights)
            for fit in ((coef, intercept), (plain.coef_, plain.intercept_))
        )
        assert found == pytest.approx(least, rel=1e-8)


def test_a_start_that_is_not_the_optimum_is_not_called_one(monkeypatch):
    X, y = make_data(0, 80, 3000)
    exact, exact_path = LogisticRegression().fit(X, y), logistic_path(X, y, Cs=[0.01, 1], l1_ratio=0)
    assert exact.solver_ == "row-space"
    monkeypatch.setattr(row_space, "_MOST_ITERATIONS", 0)
    model, path = LogisticRegression().fit(X, y), logistic_path(X, y, Cs=[0.01, 1], l1_ratio=0)
    assert model.solver_ != "row-space"
    np.testing.assert_allclose(model.coef_, exact.coef_, atol=1e-4)
    np.testing.assert_allclose(path.coefs, exact_path.coefs, atol=1e-4)


def test_a_path_keeps_to_max_iter():
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        logistic_path(*make_data(0, 80, 3000), Cs=[1, 1e4], l1_ratio=0, max_iter=1)
