"""Sums that one fit hands to the next change only the speed."""

import numpy as np
import pytest
from reference import make_data, objective

from logitkit import LogisticRegression, logistic_path
from logitkit.objective import sums
from logitkit.objective.problem import Problem


def assert_path_is_optimal(X, y, alphas, path, l1_ratio):
    assert path.converged.all()
    for place in (1, -1):
        terms = alphas[place] * l1_ratio, alphas[place] * (1 - l1_ratio)
        alone = LogisticRegression(alpha=alphas[place], l1_ratio=l1_ratio, tol=1e-11).fit(X, y)
        best = objective(X, y, alone.coef_, alone.intercept_, *terms)
        assert objective(X, y, path.coefs[place], path.intercepts[place], *terms) == pytest.approx(best, rel=1e-8)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_close_fits_share_a_sampled_hessian(monkeypatch, l1_ratio):
    X, y = make_data(0, 40_000, 20)
    alphas, summed, hessian = np.geomspace(3, 0.01, 10), [], Problem.hessian
    monkeypatch.setattr(Problem, "hessian", lambda *arguments: summed.append(1) or hessian(*arguments))
    path = logistic_path(X, y, alphas=alphas, l1_ratio=l1_ratio)
    assert 0 < len(summed) < len(alphas)
    assert_path_is_optimal(X, y, alphas, path, l1_ratio)


@pytest.mark.parametrize(("units", "is_shared"), [(1, True), (np.geomspace(1e-2, 1e4, 150), False)])
def test_a_path_keeps_its_covariance_while_that_suits_every_column(monkeypatch, units, is_shared):
    X, y = make_data(1, 2000, 150, 25)
    X *= units
    alphas, summed, pooled_gram = np.geomspace(1e4, 10, 4), [], sums.pooled_gram
    monkeypatch.setattr(sums, "pooled_gram", lambda *arguments: summed.append(1) or pooled_gram(*arguments))
    path = logistic_path(X, y, alphas=alphas, l1_ratio=0, n_jobs=1)
    assert summed
    assert (len(summed) == 1) == is_shared
    assert_path_is_optimal(X, y, alphas, path, 0)
