"""Many classes under a weak lasso. The rare ones are separated, and move far along valleys that are full of kinks."""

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
from logitkit.solvers import catalogue, newton_options
from logitkit.solvers.line_search import line_search
from logitkit.solvers.selection import StepSelector
from logitkit.solvers.solve import solve
from logitkit.solvers.steps.class_lassos import ClassLassos, ClassLassoStep
from logitkit.solvers.steps.conjugate import ConjugateStep
from logitkit.solvers.steps.quasi_newton import CurvaturePairs
from logitkit.solvers.termination import Settings

pytestmark = pytest.mark.usefixtures("without_kernel")


def in_raw_units(seed, rows, columns, classes):
    X, y = make_data(seed, rows, columns, classes, spread=3, correlation=0.3)
    return X * np.geomspace(0.1, 1000, columns), y


def lasso_of(X, y, alpha):
    rows = prepare(X, y).rows
    return Problem(rows, loss_for(rows), elastic_net(alpha, 1, np.ones(X.shape[1])), True)


@pytest.fixture
def without_hessian(monkeypatch):
    """As in a fit with over 3,000 coefficients."""
    monkeypatch.setattr(newton_options, "LARGEST_HESSIAN", 0)
    monkeypatch.setattr("logitkit.solvers.solve._POLISH_CELLS", 0)


@pytest.mark.parametrize(
    ("data", "l1_ratio", "C"),
    [((9, 600, 25, 50), 0.5, 100), ((11, 400, 15, 50), 0.5, 1000), ((13, 1000, 25, 50), 1, 100)],
)
def test_it_reaches_newton_s_optimum_before_it_is_short_of_iterations(request, data, l1_ratio, C):
    X, y = in_raw_units(*data)
    by_newton = LogisticRegression(C=C, l1_ratio=l1_ratio).fit(X, y)
    request.getfixturevalue("without_hessian")
    model = LogisticRegression(C=C, l1_ratio=l1_ratio).fit(X, y)
    assert model.converged_
    assert model.n_iter_[0] < model.max_iter / 2
    found, least = (
        objective(X, y, each.coef_, each.intercept_, l1_ratio / C, (1 - l1_ratio) / C) for each in (model, by_newton)
    )
    assert found == pytest.approx(least, rel=1e-8)


def test_a_move_that_a_kink_blocks_lands_on_it():
    problem = lasso_of(*make_data(0, 200, 2, 3), alpha=1)
    point = problem.at(np.array([[1e-9, 30, 0], [-20, 0, 0], [0, -30, 0]]))
    direction = -problem.penalty.face(point.theta, point.slope).steepest * (point.theta != 0) * 1e-6
    direction[0, 0] = -1
    point.slope[0, 0] = -0.5  # so the objective falls up to that kink, and rises beyond it
    gain = -0.5 * np.vdot(problem.penalty.face(point.theta, point.slope).steepest, direction)
    move = ClassLassoStep(problem, point, CurvaturePairs())._to_blocking_kink(point, direction, gain).direction
    assert point.theta[0, 0] + move[0, 0] == 0
    assert np.abs(move).max() == 1e-9


@pytest.mark.parametrize(
    ("column", "slopes", "rests"),
    [
        ([-1, 0, 1], [1, -1.1, 0.1], True),
        ([-1, 0, 1], [1, -1.1, -1], False),
        ([-1, 0, 1, 2], [1, -1.1, -0.9 + 1e-13, -1], False),
    ],
    ids=["against the shift", "with the shift", "the shift is flat"],
)
def test_a_zero_rests_only_if_a_shift_would_push_it_the_wrong_way(column, slopes, rests):
    theta, slope = (np.column_stack([values, np.zeros(len(column))]) for values in (column, slopes))
    face = elastic_net(1.0, 1, np.ones(1)).face(theta, slope)
    assert face.movable.all()
    face.block_false_shifts()
    assert np.argwhere(~face.movable).tolist() == ([[1, 0]] if rests else [])
    assert (face.steepest[1, 0] == 0) == rests


@pytest.mark.parametrize(("promised", "then"), [(1, "newton-cg"), (100, "block-l-bfgs")])
def test_conjugate_gradients_that_are_cut_short_give_way_to_the_blocks(without_hessian, promised, then):
    problem = lasso_of(*in_raw_units(0, 400, 15, 20), alpha=0.01)
    before = problem.at(problem.null_theta)
    after = problem.at(before.theta - 1e-10 * before.slope)
    selector = StepSelector(problem, None, before, first="newton-cg")
    selector.advance(before, after, promised * (before.value - after.value), goal=0, hurry=True)
    assert selector.option.name == then
    assert selector.is_worth_proving(after, moves_waited=1000) == (then == "newton-cg")


def test_blocks_with_few_rows_each_are_offered_once_dear_sweeps_have_cost_as_much(without_hessian):
    problem = lasso_of(*make_data(0, 3000, 700, 10), alpha=0.01)
    point = problem.at(np.random.default_rng(0).normal(size=(10, 701)) / 100)
    steps = catalogue.StepCatalogue(problem, None, None)
    early, late = ([option.name for option in steps.at(point, passes_spent=spent)] for spent in (50, 5000))
    assert "block-l-bfgs" not in early
    assert "block-l-bfgs" in late


def test_a_table_with_few_columns_but_too_many_coefficients_for_a_hessian():
    """Houses in 30 districts, with their places in degrees, their sizes and four categories."""
    rng = np.random.default_rng(2)
    y = np.arange(900) % 30
    places = rng.normal(size=(30, 2))[y] + 0.3 * rng.normal(size=(900, 2))
    sizes = np.exp(rng.normal(size=30)[y, None] + rng.normal(size=(900, 4))) * [1e5, 1e4, 1e3, 100]
    table = pd.DataFrame(np.column_stack([0.02 * places + [42, -93], sizes])).add_prefix("x")
    for name in "abcd":
        table[name] = pd.Categorical((y * rng.integers(1, 9) + rng.geometric(0.3, 900)) % 25)
    model = LogisticRegression(C=100, l1_ratio=1).fit(table, y)
    assert model.converged_
    assert model.n_iter_[0] < 100


def test_sweeps_that_crawl_over_sparse_columns_give_way_to_class_blocks():
    rng = np.random.default_rng(0)
    X = (rng.random((3000, 400)) < 0.02) * 1.0
    y = (X @ rng.normal(size=(400, 8)) + rng.gumbel(size=(3000, 8))).argmax(axis=1)
    numbers = rng.normal(size=(3000, 1)) + 0.05 * rng.normal(size=(3000, 10)) + 0.02 * np.outer(y, range(10))
    X[:, :10] = numbers * 10.0 ** (np.arange(10) % 5)
    model = LogisticRegression(bounds=(-1, 1)).fit(sparse.csr_array(X), y)
    assert model.converged_
    assert model.solver_.endswith("coordinate-descent+block-l-bfgs")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(3))
def test_conjugate_gradients_that_follow_the_edges_gain_what_they_promise(without_hessian, seed):
    """A category's indicators sum to one, which leaves the face flat."""
    rng = np.random.default_rng(seed)
    y = np.arange(600) % 12
    X = np.hstack([np.eye(6)[(y * rng.integers(1, 9) + rng.geometric(0.4, 600)) % 6] for _ in range(5)])
    rows = prepare(X, y).rows
    problem = Problem(rows, loss_for(rows), elastic_net(0.1, 0.5, np.ones(30)), True)
    point = problem.at(solve(problem, Settings(1e-5, 1000, needs_proof=False)).theta)

    def promised_and_gained(follows_edges):
        step = ConjugateStep(problem, ClassLassos(problem, point), follows_edges)
        direction, gain = step.propose(point, goal=0.0)
        return gain, point.value - line_search(problem, point, direction).value

    (_, by_stopping), (promised, gained) = promised_and_gained(False), promised_and_gained(True)
    assert gained == pytest.approx(promised, rel=0.2)
    assert gained > 1.5 * by_stopping
