"""Text under a weak ridge, where a few rows have nearly all the curvature."""

import numpy as np
import pytest
from reference import breach, documents, excess, objective
from scipy import sparse
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfTransformer

from logitkit import LogisticRegression
from logitkit.inputs.training_set import prepare
from logitkit.objective.losses import loss_for
from logitkit.objective.penalties import elastic_net
from logitkit.objective.penalties.base import Face
from logitkit.objective.problem import Problem
from logitkit.solvers import catalogue
from logitkit.solvers.catalogue import StepCatalogue
from logitkit.solvers.steps import stiff_diagonal
from logitkit.solvers.steps.stiff_diagonal import StiffDiagonal

pytestmark = pytest.mark.usefixtures("without_kernel")


@pytest.fixture
def on_few_columns(monkeypatch):
    """A problem that is small enough to check exactly would have steps that hold more of the Hessian."""
    monkeypatch.setattr(catalogue, "_MOST_BLOCK_CELLS", 0)
    monkeypatch.setattr("logitkit.solvers.newton_options.LARGEST_HESSIAN", 0)
    monkeypatch.setattr("logitkit.solvers.solve._POLISH_CELLS", 0)
    monkeypatch.setattr(StiffDiagonal, "core_seconds", lambda terms: 0)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_it_inverts_the_largest_terms_plus_a_centred_diagonal_of_the_rest(monkeypatch, fit_intercept):
    monkeypatch.setattr(stiff_diagonal, "_LEANING", 0)
    monkeypatch.setattr(stiff_diagonal, "_SHARE_OF_DIAGONAL", 1)
    X, y = documents(0, 60, 30, 3)
    rows = prepare(X, y, fit_intercept=fit_intercept).rows
    problem = Problem(rows, loss_for(rows), elastic_net(0.1, 0, np.ones(30)), fit_intercept)
    theta = np.random.default_rng(0).normal(size=(3, 31)) / 3 * np.append(np.ones(30), fit_intercept)
    point = problem.at(theta)

    Z = np.column_stack([X.toarray(), np.ones(60)])
    p = softmax(Z @ theta.T, axis=1)
    rest, hessian = p * (1 - p), np.zeros((3, 31, 3, 31))
    terms = [(i, p[i].argmax(), b) for i in range(60) for b in range(3) if b != p[i].argmax()]
    terms.sort(key=lambda term: p[term[0], term[1]] * p[term[0], term[2]] * (Z[term[0], :-1] ** 2).sum())
    for i, a, b in terms[-10:]:
        factor = np.outer(np.eye(3)[a] - np.eye(3)[b], Z[i])
        hessian += p[i, a] * p[i, b] * np.multiply.outer(factor, factor)
        rest[i, [a, b]] -= p[i, a] * p[i, b]
    for k, curvatures in enumerate(rest.T):
        means = curvatures @ Z / curvatures.sum() * fit_intercept
        variances = np.append(curvatures @ (Z - means)[:, :-1] ** 2 + 0.1, 0)
        hessian[k, :, k] += np.diag(variances) + curvatures.sum() * np.outer(means, means)
    fitted = np.tile(np.append(np.ones(30, bool), fit_intercept), 3)
    expected = np.zeros(93)
    expected[fitted] = np.linalg.solve(hessian.reshape(93, 93)[np.ix_(fitted, fitted)], point.slope.ravel()[fitted])
    expected = expected.reshape(3, 31)

    found = StiffDiagonal(problem, point, 10).inverse_on(Face(point.slope))(point.slope)
    np.testing.assert_allclose(found, expected - expected.mean(axis=0), atol=1e-4)


@pytest.fixture
def without_dual(monkeypatch):
    monkeypatch.setattr("logitkit.solvers.dual_option._WEAK_ENOUGH", np.inf)


@pytest.fixture
def with_every_copy(monkeypatch):
    """Merged, these documents' rare words would leave too few columns for the dual."""
    monkeypatch.setattr("logitkit.solvers.fewer_columns._ENTRIES_A_COEFFICIENT", 0)


def test_it_takes_under_half_the_moves_of_the_diagonal(monkeypatch, without_dual):
    X, y = documents(0, 2000, 4000, 12)
    model = LogisticRegression(C=100).fit(X, y)
    monkeypatch.setattr(stiff_diagonal, "_MOST_ROWS_A_COLUMN", 0)
    plain = LogisticRegression(C=100).fit(X, y)
    assert model.solver_ == "l-bfgs+stiff-l-bfgs"
    assert 2 * model.n_iter_[0] < plain.n_iter_[0]
    np.testing.assert_allclose(model.predict_proba(X), plain.predict_proba(X), atol=2e-3)


@pytest.mark.parametrize("tol", [1e-3, 1e-8])
@pytest.mark.parametrize(
    "options",
    [{}, {"fit_intercept": False}, {"class_weight": "balanced"}, {"penalty_factor": np.geomspace(0.01, 100, 80)}],
    ids=["plain", "no intercept", "class weights", "factors"],
)
@pytest.mark.parametrize("classes", [2, 4])
def test_the_gap_holds(on_few_columns, classes, options, tol):
    X, y = documents(1, 150, 80, classes)
    weights, offset = np.arange(150) % 4, np.random.default_rng(0).normal(size=(150, classes if classes > 2 else 1))
    model = LogisticRegression(C=300, tol=tol, **options).fit(X, y, weights, offset)
    assert "stiff-l-bfgs" in model.solver_
    assert breach(model, X.toarray(), y, weights, offset, measure=excess) <= max(2 * model.gap_, 1e-12) <= 2 * tol


def test_an_easy_fit_does_without_it(without_dual):
    X, y = documents(0, 2000, 4000, 12)
    assert (
        LogisticRegression().fit(sparse.csr_array(X / np.sqrt(X.power(2).sum(axis=1))[:, None]), y).solver_ == "l-bfgs"
    )


def test_a_few_huge_cells_hide_no_gain(without_dual, with_every_copy):
    X, y = documents(0, 600, 4000, 12)
    X.data[np.random.default_rng(0).integers(X.nnz, size=3)] = 999_999_999
    loose, close = (LogisticRegression(C=100, tol=tol).fit(X, y) for tol in (1e-4, 1e-8))
    found, least = (objective(X, y, model.coef_, model.intercept_, l2=0.01) for model in (loose, close))
    assert "stiff-l-bfgs" in loose.solver_
    assert found / least - 1 <= loose.gap_


def test_it_takes_over_from_a_dual_that_copies_hold_up(monkeypatch, with_every_copy):
    X, y = documents(0, 6000, 200_000)
    X = TfidfTransformer().fit_transform(X)
    model = LogisticRegression(C=10_000).fit(X, y)
    assert model.solver_ == "dual-ascent+stiff-l-bfgs"
    monkeypatch.setattr(StepCatalogue, "_stiff_diagonal", lambda _: None)
    plain = LogisticRegression(C=10_000).fit(X, y)
    assert plain.solver_.startswith("dual-ascent")
    assert model.n_iter_[0] < plain.n_iter_[0]
    found, least = (objective(X, y, each.coef_, each.intercept_, l2=1e-4) for each in (model, plain))
    assert found == pytest.approx(least, rel=1e-8)


def test_text_goes_to_the_dual_only_if_it_is_very_wide(with_every_copy):
    assert LogisticRegression().fit(*documents(0, 12_000, 20_000)).solver_ == "l-bfgs"
    assert LogisticRegression().fit(*documents(0, 3000, 200_000)).solver_.startswith("dual-ascent")


def test_the_dual_revisits_copies_that_have_other_labels(monkeypatch, with_every_copy):
    X, y = documents(0, 6000, 200_000)
    X = TfidfTransformer().fit_transform(X)
    monkeypatch.setattr(StepCatalogue, "_stiff_diagonal", lambda _: None)
    model = LogisticRegression(C=100).fit(X, y)
    monkeypatch.setattr("logitkit.solvers.steps.dual._SLOW", np.inf)
    plain = LogisticRegression(C=100).fit(X, y)
    assert model.solver_ == "dual-ascent"
    assert 3 * model.n_iter_[0] < plain.n_iter_[0]
    found, least = (objective(X, y, each.coef_, each.intercept_, l2=0.01) for each in (model, plain))
    assert found == pytest.approx(least, rel=1e-8)
