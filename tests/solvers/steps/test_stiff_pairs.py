"""Conjugate gradients on a softmax that can almost be separated."""

import numpy as np
import pytest
from reference import make_data, objective, word_counts
from starting import minimum_from

from logitkit import LogisticRegression
from logitkit.inputs.training_set import prepare
from logitkit.objective.losses import loss_for
from logitkit.objective.penalties import elastic_net
from logitkit.objective.problem import Problem
from logitkit.solvers import catalogue, line_search, selection
from logitkit.solvers.steps import stiff_pairs
from logitkit.solvers.steps.conjugate import ConjugateStep
from logitkit.solvers.steps.preconditioners import ClassBlocks


def problem_of(X, y, alpha):
    rows = prepare(X, y).rows
    return Problem(rows, loss_for(rows), elastic_net(alpha, 0, np.ones(X.shape[1])), True)


@pytest.fixture
def builds(monkeypatch):
    """One item for each time that stiff pairs are built."""
    built, build = [], stiff_pairs.StiffPairs.__init__
    monkeypatch.setattr(stiff_pairs.StiffPairs, "__init__", lambda *args: built.append(True) or build(*args))
    return built


def test_they_take_under_half_the_products_that_class_blocks_do():
    problem = problem_of(*make_data(0, 600, 40, 8, spread=6), alpha=1e-4)
    point = problem.at(1.01 * minimum_from("newton", problem).theta)
    products = []
    for preconditioner in (stiff_pairs.StiffPairs(problem, point, 1), ClassBlocks(problem, point, 1, 0, 0)):
        step = ConjugateStep(problem, preconditioner)
        step.propose(point, goal=point.value)
        products.append(step.products)
    assert 2 * products[0] < products[1]


def test_they_are_built_once_a_solve_has_cost_more_than_they_would(builds):
    X, y = make_data(0, 600, 40, 8, spread=6)
    hard = problem_of(X, y, alpha=1e-4)
    assert minimum_from("newton-cg", hard).value == pytest.approx(minimum_from("newton", hard).value, rel=2e-8)
    assert builds
    builds.clear()
    minimum_from("newton-cg", problem_of(X, y, alpha=1e3))
    assert not builds


@pytest.mark.parametrize("terms", [2, 3000])
@pytest.mark.parametrize(
    ("make", "options"),
    [
        (make_data, {"C": 1e4}),
        (make_data, {"C": 100, "fit_intercept": False}),
        (make_data, {"penalty": None}),
        (make_data, {"penalty_matrix": np.eye(12) + 0.5}),
        (word_counts, {"C": 100}),
    ],
)
def test_a_fit_with_them_reaches_the_optimum(monkeypatch, without_kernel, builds, make, options, terms):
    X, y = make(0, 500, 12, 4)
    weights, offset = np.arange(500) % 3, np.random.default_rng(0).normal(size=(500, 4))
    expected = LogisticRegression(**options).fit(X, y, weights, offset)
    monkeypatch.setattr(stiff_pairs, "LARGEST_HESSIAN", terms)
    monkeypatch.setattr(catalogue, "stiff_pairs_seconds", lambda _: -np.inf)
    monkeypatch.setattr(
        "logitkit.solvers.solve.StepSelector", lambda *args: selection.StepSelector(*args, first="newton-cg")
    )
    model = LogisticRegression(tol=2e-8, **options).fit(X, y, weights, offset)
    assert builds
    assert (model.solver_, model.converged_) == ("newton-cg", True)
    found, least = (objective(X, y, fit.coef_, fit.intercept_, 0, 0, weights, offset) for fit in (model, expected))
    assert found == pytest.approx(least, rel=1e-5)
    np.testing.assert_allclose(model.coef_, expected.coef_, atol=2e-3 * np.abs(expected.coef_).max())


def test_a_step_that_backtracking_cuts_to_a_tenth_is_lengthened_again():
    """The first row's loss falls steadily along the step, and from a length of 0.5 the second's soars."""
    X, y, offset = np.array([[1.0], [1000]]), np.array([1, 0]), np.array([-100.0, -5e3])
    rows = prepare(X, y, offset=offset, fit_intercept=False).rows
    problem = Problem(rows, loss_for(rows), elastic_net(0, 0, np.ones(1)), False)
    point, direction = problem.at(np.zeros((1, 2))), np.array([[10.0, 0]])
    cut, lengthened = (line_search.line_search(problem, point, direction, may).theta[0, 0] for may in (False, True))
    assert cut == pytest.approx(1)
    assert 4 < lengthened < 5
