"""Separable classes under a weak ridge take few moves, though the loss has to fall through many powers of e."""

import numpy as np
import pytest
from reference import make_data, violation
from starting import minimum_from

from logitkit import LogisticRegression
from logitkit.inputs.training_set import prepare
from logitkit.objective.losses import loss_for
from logitkit.objective.penalties import elastic_net
from logitkit.objective.problem import Problem
from logitkit.solvers.line_search import line_search
from logitkit.solvers.row_space import RowSpace
from logitkit.solvers.solve import solve
from logitkit.solvers.termination import Settings


def wide_problem(classes, alpha, weights=None):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 900)) * 10 ** rng.uniform(0, 2, 900)
    rows = prepare(X, np.arange(120) % classes, weights).rows
    return Problem(rows, loss_for(rows), elastic_net(alpha, 0, np.ones(900)), fit_intercept=True)


@pytest.mark.parametrize("weights", [None, np.arange(120) % 7])
@pytest.mark.parametrize("classes", [2, 10])
def test_a_wide_fit_starts_near_its_optimum(classes, weights):
    space = RowSpace.of(wide_problem(classes, 0.01, weights))
    start = space.start()
    solution = solve(space.problem, Settings(1e-8, 100), start)
    assert solution.converged
    assert solution.value < 1e-5 * space.problem.null_value
    assert space.problem.at(start).value < 2 * solution.value


def test_a_strong_penalty_gets_no_such_start():
    assert RowSpace.of(wide_problem(2, 1e7)).start() is None


def test_a_move_that_promises_more_than_the_whole_objective_is_shortened():
    problem = wide_problem(2, 0.01)
    point = problem.at(problem.null_theta)
    direction = solve(problem, Settings(1e-8, 100)).theta * 100
    assert problem.at(point.theta + direction).value < point.value
    moved = line_search(problem, point, direction)
    assert -np.vdot(point.slope, moved.theta - point.theta) == pytest.approx(2 * point.value)


def test_many_classes_on_one_column_take_few_moves():
    """Neighbouring classes move together, which blocks that were built early on do not show."""
    rng = np.random.default_rng(0)
    y = np.arange(1600) % 400
    X = (rng.normal(size=400)[y] + 0.3 * rng.normal(size=1600))[:, None]
    model = LogisticRegression(alpha=0.01).fit(X, y)
    assert violation(X, y, model.coef_, model.intercept_, l2=0.01) < 1e-3
    assert model.n_iter_[0] < 70


@pytest.mark.parametrize("step", ["whitened-l-bfgs", "l-bfgs"])
def test_a_step_follows_the_curvature_as_it_falls_below_the_ridge(monkeypatch, step):
    """In raw units the columns pass from being held by the loss to being held by the penalty, one after another."""
    if step == "whitened-l-bfgs":  # it is not offered for columns as uncorrelated as these
        monkeypatch.setattr("logitkit.solvers.catalogue._LITTLE_SHARED", -np.inf)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 1200)) * 10 ** rng.uniform(-1, 3, 1200)
    rows = prepare(X, np.arange(500) % 5).rows
    minimum = minimum_from(step, Problem(rows, loss_for(rows), elastic_net(100, 0, np.ones(1200)), True))
    assert minimum.iterations < 200


def test_many_classes_pay_for_a_covariance_of_every_row(monkeypatch):
    """It takes 17 moves. With a sample of eight rows a column, it takes over 20."""
    monkeypatch.setattr("logitkit.solvers.steps.whitening._LEAST_SAMPLE", 0)
    monkeypatch.setattr("logitkit.solvers.catalogue.StepCatalogue._class_blocks", lambda _: [])
    rng = np.random.default_rng(0)
    y = np.arange(20_000) % 200
    X = (rng.normal(size=(20_000, 64)) + 0.4 * rng.normal(size=(200, 64))[y]) @ rng.normal(size=(64, 64))
    model = LogisticRegression(tol=1e-2).fit(X.astype(np.float32), y)
    assert (model.solver_, model.converged_) == ("whitened-l-bfgs", True)
    assert model.n_iter_[0] <= 20


def test_the_polish_does_not_start_conjugate_gradients_after_a_long_fit():
    """They would take longer than the fit did."""
    X, y = make_data(0, 500, 60, 100, spread=4)
    model = LogisticRegression(C=0.1, l1_ratio=0.5).fit(X * np.geomspace(0.1, 1000, 60), y)
    assert model.converged_
    assert "newton-cg" not in model.solver_


def test_no_move_leaves_a_shift_that_is_common_to_all_classes():
    """Rounding starts one when a class of almost no weight is thrown far out, and Newton's proof would not see it."""
    problem = wide_problem(10, 1.0)
    point = problem.at(problem.null_theta)
    direction = solve(problem, Settings(1e-8, 100)).theta - point.theta
    moved = line_search(problem, point, direction + 0.01)
    np.testing.assert_allclose(moved.theta.mean(axis=0), 0, atol=1e-15)


@pytest.mark.parametrize("seed", range(12))
def test_damping_from_earlier_moves_does_not_spoil_the_polish(seed):
    """Only the penalty decides a shift that is common to the classes, and with it which coefficients are zero."""
    X, y = make_data(seed, 1500, 8, 3, 10)
    X /= np.abs(np.random.default_rng(seed + 1000).normal(size=X.shape))
    differences = np.diff(np.eye(8), axis=0)
    options = {"C": 1e5, "l1_ratio": 0.5, "penalty_matrix": differences.T @ differences}
    default, tight = (LogisticRegression(tol=tol, **options).fit(X, y) for tol in (1e-8, 1e-15))
    np.testing.assert_allclose(default.coef_, tight.coef_, atol=1e-6)
    np.testing.assert_array_equal(default.coef_ == 0, tight.coef_ == 0)


@pytest.mark.parametrize("seed", [0, 1])
def test_class_blocks_allow_for_rare_indicators_that_their_sample_misses(seed):
    X, y = make_data(seed, 6000, 60, 20, spread=2)
    X[:, 15:] = np.random.default_rng(seed).random((6000, 45)) < np.geomspace(5e-4, 1e-2, 45)
    model = LogisticRegression(C=1000).fit(X, y)
    assert model.converged_
    assert "block-l-bfgs" in model.solver_
    assert model.n_iter_[0] < 80
