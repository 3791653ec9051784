"""Dense columns that nearly separate the classes, so that each class has its curvature in a few rows."""

import numpy as np
import pytest
from reference import breach, excess, objective
from scipy.special import softmax

from logitkit import LogisticRegression, LogisticRegressionCV
from logitkit.inputs.training_set import prepare
from logitkit.objective.losses import loss_for
from logitkit.objective.penalties import elastic_net
from logitkit.objective.penalties.base import Face
from logitkit.objective.problem import Problem
from logitkit.solvers import catalogue
from logitkit.solvers.steps import stiff_whitening, whitening
from logitkit.solvers.steps.preconditioners import Diagonal
from logitkit.solvers.steps.quasi_newton import CurvaturePairs, OneSolveStep, QuasiNewtonStep
from logitkit.solvers.steps.stiff_whitening import StiffWhitening

pytestmark = pytest.mark.usefixtures("without_kernel")

STIFF = "stiff-whitened-l-bfgs"


def embeddings(seed, rows, columns, classes):
    """Classes in close pairs, with correlated columns whose means are not zero."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(rows) % classes
    centres = 5 * rng.normal(size=(classes, columns))[np.arange(classes) // 2] + rng.normal(size=(classes, columns))
    mixing = rng.normal(size=(columns, columns)) / np.arange(1, columns + 1)[:, None] ** 0.5
    return (rng.normal(size=(rows, columns)) + centres[y] / columns**0.5) @ mixing / 3 + 1, y


def ridge(X, y, alpha, fit_intercept=True):
    rows = prepare(X, y, fit_intercept=fit_intercept).rows
    return Problem(rows, loss_for(rows), elastic_net(alpha, 0, np.ones(X.shape[1])), fit_intercept)


@pytest.fixture
def on_small_data(monkeypatch):
    """A problem that is small enough to check exactly would have steps that hold more of the Hessian."""
    monkeypatch.setattr(catalogue, "_MOST_BLOCK_CELLS", 0)
    monkeypatch.setattr(catalogue, "_PASS_WORTH_WHITENING", 0)
    monkeypatch.setattr("logitkit.solvers.newton_options.LARGEST_HESSIAN", 0)
    monkeypatch.setattr("logitkit.solvers.solve._POLISH_CELLS", 0)
    monkeypatch.setattr(stiff_whitening, "building_seconds", lambda problem: 0)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_it_inverts_each_class_s_stiff_rows_plus_a_covariance_for_the_rest(monkeypatch, fit_intercept, order):
    monkeypatch.setattr(stiff_whitening, "_LEAST_LEVERAGE", 0)
    monkeypatch.setattr(stiff_whitening, "_ROUNDING_MARGIN", 0)
    monkeypatch.setattr(whitening, "_NEGLIGIBLE_CURVATURE", 0)
    monkeypatch.setattr(whitening, "_LEAST_OWN_VARIANCE", 0)
    X, y = embeddings(0, 200, 12, 4)
    problem = ridge(np.asarray(X, order=order), y, 0.1, fit_intercept)
    theta = np.random.default_rng(0).normal(size=(4, 13)) * np.append(np.ones(12), fit_intercept)
    point = problem.at(theta)

    Z = X - problem.rows.centre
    p = softmax(Z @ theta[:, :-1].T + theta[:, -1], axis=1)
    curvatures = p * (1 - p)
    shared = np.cov(Z.T, aweights=curvatures.sum(axis=1), bias=True)
    if not fit_intercept:
        shared = Z.T * curvatures.sum(axis=1) @ Z / curvatures.sum()
    expected = np.zeros((4, 13))
    for k, own in enumerate(curvatures.T):
        means = own @ Z / own.sum() * fit_intercept
        stiff = np.argsort(own)[-12:]
        block = (Z[stiff] - means).T * own[stiff] @ (Z[stiff] - means) + np.delete(own, stiff).sum() * shared
        imbalance = point.slope[k, -1]
        expected[k, :-1] = np.linalg.solve(block + 0.1 * np.eye(12), point.slope[k, :-1] - imbalance * means)
        expected[k, -1] = imbalance / own.sum() - means @ expected[k, :-1]

    found = StiffWhitening(problem, point, None, distance=0).inverse_on(Face(point.slope))(point.slope)
    np.testing.assert_allclose(found, expected - expected.mean(axis=0), atol=1e-4 * np.abs(expected).max())


@pytest.mark.parametrize("alpha", [1, 1e-8])
@pytest.mark.parametrize("columns", [15, 40], ids=["in full", "sketched"])
@pytest.mark.parametrize("far_cell", [0, 1e6, 1e25])
def test_it_is_symmetric_and_never_points_uphill(far_cell, columns, alpha):
    """Conjugate gradients rest their proof on that, and float32 factors are what could break it."""
    X, y = embeddings(1, 160, columns, 6)
    X[100:130] = X[:30]
    theta = np.zeros((6, columns + 1))
    theta[:, 1:-1] = LogisticRegression(C=100).fit(X[:, 1:], y).coef_
    X[::50, 0] += far_cell
    problem = ridge(X, y, alpha)
    with np.errstate(all="ignore"):
        solve = StiffWhitening(problem, problem.at(theta), None, distance=0).solve
        contrasts = np.kron(np.linalg.svd(np.ones((1, 6)))[2][1:], np.eye(columns + 1))
        inverse = np.array([solve(line.reshape(theta.shape)).ravel() for line in contrasts]) @ contrasts.T
    inverse /= np.sqrt(np.outer(inverse.diagonal(), inverse.diagonal()))
    np.testing.assert_allclose(inverse, inverse.T, atol=1e-6)
    assert np.linalg.eigvalsh(inverse + inverse.T).min() > -1e-9


def test_one_solve_a_move_gives_the_moves_of_two():
    problem = ridge(*embeddings(2, 200, 12, 4), alpha=0.1)
    point = problem.at(problem.null_theta)
    diagonal = Diagonal(problem, point)
    plain, pairs = QuasiNewtonStep(problem, diagonal, CurvaturePairs()), CurvaturePairs()
    for move in range(30):  # more than the pairs that are kept
        if move % 12 == 0:  # a new step inherits the pairs
            step = OneSolveStep(problem, diagonal, pairs)
        expected, found = plain.propose(point, 0), step.propose(point, 0)
        np.testing.assert_allclose(found.direction, expected.direction, atol=1e-8 * np.abs(expected.direction).max())
        assert found.gain == pytest.approx(expected.gain, rel=1e-8)
        before, point = point, problem.at(point.theta + 0.3 * expected.direction)
        plain.learn(before, point)
        step.learn(before, point)


@pytest.mark.parametrize("tol", [1e-3, 1e-8])
@pytest.mark.parametrize(
    "options",
    [{}, {"fit_intercept": False}, {"class_weight": "balanced"}, {"penalty_factor": np.geomspace(0.01, 100, 40)}],
    ids=["plain", "no intercept", "class weights", "factors"],
)
def test_the_gap_holds(on_small_data, options, tol):
    X, y = embeddings(3, 160, 40, 6)
    weights, offset = np.arange(160) % 4, np.random.default_rng(0).normal(size=(160, 6))
    model = LogisticRegression(C=300, tol=tol, **options).fit(X, y, weights, offset)
    assert STIFF in model.solver_
    assert breach(model, X, y, weights, offset, measure=excess) <= max(2 * model.gap_, 1e-12) <= 2 * tol


@pytest.mark.parametrize("n_jobs", [1, 16])
def test_it_takes_under_half_the_moves_of_the_whitening_alone(monkeypatch, n_jobs):
    X, y = embeddings(4, 2000, 600, 20)
    model = LogisticRegression(C=1e4, n_jobs=n_jobs).fit(X, y)
    monkeypatch.setattr(StiffWhitening, "can_solve", lambda problem: False)
    monkeypatch.setattr(catalogue, "_MOST_BLOCK_CELLS", 0)
    plain = LogisticRegression(C=1e4).fit(X, y)
    assert model.solver_ == f"whitened-l-bfgs+{STIFF}"
    assert 2 * model.n_iter_[0] < plain.n_iter_[0]
    found, least = (objective(X, y, each.coef_, each.intercept_, l2=1e-4) for each in (model, plain))
    assert found == pytest.approx(least, rel=1e-8)


def test_an_easy_fit_does_without_it():
    assert LogisticRegression(C=1e-3).fit(*embeddings(4, 2000, 600, 20)).solver_ == "whitened-l-bfgs"


def test_folds_that_use_it_score_as_those_that_do_not(on_small_data, monkeypatch):
    X, y = embeddings(5, 300, 40, 6)
    built, build = [], StiffWhitening.__init__
    monkeypatch.setattr(StiffWhitening, "__init__", lambda *args: built.append(build(*args)))
    tuner = LogisticRegressionCV(Cs=[1e-4, 0.1, 30, 1000], cv=3, scoring="neg_log_loss", tol=1e-10)
    scores = tuner.fit(X, y).scores_[0]
    assert built
    monkeypatch.setattr(StiffWhitening, "can_solve", lambda problem: False)
    np.testing.assert_allclose(scores, tuner.fit(X, y).scores_[0], rtol=1e-3)
