"""A few numbers beside categories with too many levels for a Hessian."""

import numpy as np
import pandas as pd
import pytest
from reference import make_data, objective
from scipy import sparse

from logitkit import LogisticRegression
from logitkit.inputs.training_set import prepare
from logitkit.objective.losses import loss_for
from logitkit.objective.penalties import elastic_net
from logitkit.objective.problem import Problem
from logitkit.solvers import catalogue
from logitkit.solvers.steps.full_columns import correlated_full_columns

pytestmark = pytest.mark.usefixtures("without_kernel")
ROWS, NUMBERS, LEVELS = 20_000, 12, 4000


def table(classes, correlation):
    """As a DataFrame, and as CSR."""
    numbers, y = make_data(0, ROWS, NUMBERS, classes, correlation=correlation)
    numbers *= np.geomspace(1, 100, NUMBERS)
    codes = np.random.default_rng(0).permutation(ROWS) % LEVELS
    indicators = sparse.csr_array((np.ones(ROWS), (np.arange(ROWS), codes)))
    frame = pd.DataFrame(numbers).add_prefix("x").assign(level=pd.Categorical(codes))
    return frame, sparse.hstack([numbers, indicators], format="csr"), y


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("is_frame", [True, False])
@pytest.mark.parametrize("classes", [2, 4])
def test_they_reach_the_same_optimum_in_half_the_moves(monkeypatch, classes, is_frame, fit_intercept):
    frame, X, y = table(classes, correlation=0.95)

    def fit():
        return LogisticRegression(C=0.1, fit_intercept=fit_intercept).fit(frame if is_frame else X, y)

    with_blocks = fit()
    monkeypatch.setattr(catalogue, "correlated_full_columns", lambda _: None)
    without = fit()
    assert with_blocks.converged_
    assert 2 * with_blocks.n_iter_[0] <= without.n_iter_[0]
    found, least = (objective(X, y, each.coef_, each.intercept_, l2=10) for each in (with_blocks, without))
    assert found == pytest.approx(least, rel=1e-8)


def test_only_correlated_numbers_get_a_block():
    def columns(correlation):
        _, X, y = table(2, correlation)
        rows = prepare(X, y).rows
        return correlated_full_columns(Problem(rows, loss_for(rows), elastic_net(1, 0, np.ones(X.shape[1])), True))

    assert columns(0.9).tolist() == list(range(NUMBERS))
    assert columns(0) is None
