"""The digits that a small fit gains after it has converged."""

import pytest
from reference import breach, make_data

from logitkit import LogisticRegression
from logitkit.objective.problem import Problem


@pytest.mark.parametrize("shape", [(300, 150, 5), (300, 40, 20)])
def test_a_step_that_is_converging_quickly_reaches_rounding_with_no_hessian(without_kernel, monkeypatch, shape):
    summed, hessian = [], Problem.hessian
    monkeypatch.setattr(Problem, "hessian", lambda *args: summed.append(1) or hessian(*args))
    X, y = make_data(0, *shape)
    model = LogisticRegression(C=0.01).fit(X, y)
    assert not summed
    assert breach(model, X, y) < 1e-11
