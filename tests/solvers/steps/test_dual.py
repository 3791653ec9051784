"""The dual's ascent for a softmax, and which rows suit the dual of either loss."""

import numpy as np
import pytest
from reference import documents, objective, violation, word_counts
from scipy import sparse
from scipy.special import softmax
from sklearn.preprocessing import normalize

from logitkit import LogisticRegression
from logitkit.inputs.training_set import prepare
from logitkit.objective.losses import loss_for
from logitkit.objective.penalties import elastic_net
from logitkit.objective.problem import Problem
from logitkit.solvers.steps.softmax_dual import SoftmaxDualStep

pytestmark = pytest.mark.usefixtures("without_kernel")


def assert_same_optimum(X, y, *models):
    found, expected = (objective(X, y, model.coef_, model.intercept_, l2=1) for model in models)
    assert found == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("classes", [3, 8, 21])  # less than a quad, whole quads, and a vector with a part of one
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_a_softmax_takes_weights_offsets_factors_and_a_warm_start(classes, fit_intercept):
    X, y = word_counts(0, 1500, 6000, classes, per_row=15)
    generator = np.random.default_rng(0)
    weights, offset = generator.integers(0, 4, len(y)), generator.normal(size=(len(y), classes))
    factors = generator.uniform(0.5, 2, 6000)
    model = LogisticRegression(fit_intercept=fit_intercept, penalty_factor=factors, warm_start=True, tol=1e-13)
    for C in (0.1, 1):
        model.set_params(C=C).fit(X, y, weights, offset)
        assert model.solver_ == "dual-ascent"
        assert violation(X, y, model.coef_, model.intercept_, 0, factors / C, weights, offset, fit_intercept) < 1e-4


@pytest.mark.parametrize("alpha", [1e-6, 1e-2, 1, 100])
def test_rows_that_share_no_column_reach_their_beliefs_at_any_strength(alpha):
    """Each row is then a problem of its own, however far a visit has to go."""
    y, offset = np.arange(60) % 6, 20 * np.random.default_rng(0).normal(size=(60, 6))
    X = sparse.diags_array(np.geomspace(0.1, 100, 60), format="csr")
    rows = prepare(X, y, offset=offset, fit_intercept=False).rows
    problem = Problem(rows, loss_for(rows), elastic_net(alpha, 0, np.ones(60)), fit_intercept=False)
    point = problem.at(problem.null_theta)
    with np.errstate(divide="ignore"):
        step = SoftmaxDualStep(problem, point)
    for _ in range(3):
        theta = step.propose(point, goal=0).direction
    beliefs = np.eye(6)[y] - alpha * theta[:, :-1].T / X.diagonal()[:, None]
    np.testing.assert_allclose(softmax(X @ theta[:, :-1].T + offset, axis=1), beliefs, atol=1e-5)


def test_rare_classes_do_not_hold_it_up(monkeypatch):
    X, y = documents(0, 3000, 20_000, 12)
    X, y[:6] = normalize(X), [12, 12, 13, 13, 14, 15]
    model = LogisticRegression().fit(X, y)
    monkeypatch.setattr("logitkit.solvers.dual_option._WEAK_ENOUGH", np.inf)
    plain = LogisticRegression().fit(X, y)
    assert (model.solver_, plain.solver_) == ("dual-ascent", "l-bfgs")
    assert model.n_iter_[0] <= 2
    assert_same_optimum(X, y, model, plain)


def test_repeated_entries_of_a_cell_still_give_the_optimum():
    X, y = word_counts(1, 1500, 6000, 4)
    thrice = sparse.csr_array((np.repeat(X.data / 3, 3), np.repeat(X.indices, 3), 3 * X.indptr), X.shape)
    model = LogisticRegression().fit(thrice, y)
    assert model.converged_
    assert_same_optimum(X, y, model, LogisticRegression().fit(X, y))


@pytest.mark.parametrize("size", [1e3, 1e5, 999_999_999])
def test_a_few_huge_cells_hide_no_gain(size):
    X, y = documents(0, 600, 4000, 12)
    X.data[np.random.default_rng(0).integers(X.nnz, size=3)] = size
    loose, close = (LogisticRegression(tol=tol).fit(X, y) for tol in (1e-4, 1e-8))
    found, least = (objective(X, y, model.coef_, model.intercept_, l2=1) for model in (loose, close))
    assert loose.solver_.startswith("dual-ascent")
    assert found / least - 1 <= loose.gap_


def test_a_few_thousand_words_need_no_class_blocks():
    X, y = documents(0, 2000, 1500, 8)
    assert LogisticRegression(C=1000).fit(X, y).solver_.startswith("dual-ascent+stiff-l-bfgs")


@pytest.mark.parametrize("classes", [2, 5])
def test_a_number_in_raw_units_beside_the_words_rules_out_the_dual(classes):
    X, y = word_counts(2, 1500, 12_000, classes, per_row=30)
    ages = np.random.default_rng(0).uniform(20, 80, (1500, 1))
    assert LogisticRegression().fit(X, y).solver_.startswith("dual-ascent")
    assert "dual-ascent" not in LogisticRegression().fit(sparse.hstack([X, ages], format="csr"), y).solver_
