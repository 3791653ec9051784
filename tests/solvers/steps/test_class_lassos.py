"""Class blocks for a softmax under L1 or bounds."""

import numpy as np
import pytest
from reference import make_data, objective, violation
from scipy.fft import dct
from starting import minimum_from

from logitkit import LogisticRegression
from logitkit.inputs.training_set import prepare, uncentred
from logitkit.kernels.class_factors import ClassFactors
from logitkit.objective.losses import loss_for
from logitkit.objective.penalties import elastic_net
from logitkit.objective.problem import Problem
from logitkit.solvers import catalogue, selection
from logitkit.solvers.steps import class_lassos, preconditioners
from logitkit.solvers.steps.conjugate import ConjugateStep
from logitkit.solvers.steps.quasi_newton import CurvaturePairs


def embeddings(rows, columns, classes, spread=2):
    X, y = make_data(0, rows, columns, classes, spread=spread, correlation=0)
    return dct(X * 4 * np.arange(1, columns + 1) ** -0.5, norm="ortho"), y


def lasso_of(X, y, alpha, weights=None):
    rows = prepare(X, y, weights).rows
    return Problem(rows, loss_for(rows), elastic_net(alpha, 1, np.ones(X.shape[1])), True)


@pytest.fixture(autouse=True)
def at_any_size(monkeypatch):
    monkeypatch.setattr(catalogue, "_PASS_WORTH_LASSOS", 0)


def never_upgrade(monkeypatch):
    monkeypatch.setattr(selection.StepSelector, "_upgrade_pays", lambda *_: False)
    monkeypatch.setattr(selection.StepSelector, "is_worth_proving", lambda *_: False)


FACTORS = np.arange(50) % 3


@pytest.mark.parametrize(
    "options",
    [
        {"l1_ratio": 1},
        {"l1_ratio": 1, "C": 0.02},
        {"l1_ratio": 0.5, "fit_intercept": False},
        {"l1_ratio": 1, "penalty_factor": 1 + FACTORS, "standardize": True},
        {"l1_ratio": 1, "penalty_factor": FACTORS},
        {"bounds": (0, None)},
        {"bounds": (-0.1, 0.2), "l1_ratio": 0.5},
        {"bounds": (0.1 * FACTORS, np.full(50, 0.2))},
    ],
)
@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, np.float32])
def test_a_fit_with_them_reaches_the_optimum(monkeypatch, without_kernel, options, layout):
    X, y = embeddings(1500, 50, 6)
    X[:, 3], X[:, 4], X[:, 5] = 7, X[:, 6], np.arange(1500) % 400 == 0
    X = layout(X)
    weights, offset = np.arange(1500) % 3, np.random.default_rng(0).normal(size=(1500, 6))
    monkeypatch.setattr(
        "logitkit.solvers.solve.StepSelector", lambda *args: selection.StepSelector(*args, first="newton")
    )
    expected = LogisticRegression(**options, tol=1e-12).fit(X, y, weights, offset)
    monkeypatch.setattr(
        "logitkit.solvers.solve.StepSelector", lambda *args: selection.StepSelector(*args, first="block-l-bfgs")
    )
    monkeypatch.setattr(selection.StepSelector, "_upgrade_pays", lambda *_: False)
    model = LogisticRegression(**options).fit(X, y, weights, offset)
    assert model.converged_
    assert model.n_iter_[0] < 200
    np.testing.assert_allclose(
        model.predict_proba(X, offset=offset), expected.predict_proba(X, offset=offset), atol=2e-4
    )


def test_on_correlated_columns_they_take_under_a_third_of_a_diagonal_s_moves(monkeypatch):
    never_upgrade(monkeypatch)
    X, y = embeddings(3000, 120, 10)
    problem = lasso_of(X, y, alpha=1)
    blocks, diagonal = (minimum_from(step, problem) for step in ("block-l-bfgs", "l-bfgs"))
    assert blocks.solver == "block-l-bfgs"
    assert 3 * blocks.iterations < diagonal.iterations
    assert violation(X, y, *uncentred(blocks.theta, problem.rows.centre), l1=1) < 1e-7


@pytest.mark.parametrize(("step", "shape"), [("block-l-bfgs", (3000, 60, 40)), ("l-bfgs", (3000, 4, 200))])
def test_a_step_for_each_column_s_common_shift_saves_moves_under_a_weak_lasso(monkeypatch, step, shape):
    never_upgrade(monkeypatch)
    problem = lasso_of(*make_data(0, *shape, correlation=0), alpha=0.1)
    with_shifts = minimum_from(step, problem)
    monkeypatch.setattr(preconditioners, "_SHARE_OF_A_SHIFT", 0)
    assert with_shifts.iterations < 0.75 * minimum_from(step, problem).iterations


def test_they_make_room_for_few_coefficients_beyond_those_in_use():
    problem = lasso_of(*embeddings(2000, 400, 4), alpha=30)
    point = problem.at(minimum_from("block-l-bfgs", problem).theta)
    in_play = class_lassos.ClassLassos(problem, point).in_play
    assert in_play[point.theta != 0].all()
    assert in_play.sum() < in_play.size / 4


def test_they_are_built_again_once_those_left_out_have_much_to_gain():
    problem = lasso_of(*embeddings(2000, 200, 4), alpha=1)
    null, best = problem.at(problem.null_theta), problem.at(minimum_from("newton", problem).theta)
    nearby = problem.at(0.999 * best.theta)
    assert not class_lassos.ClassLassoStep(problem, null, CurvaturePairs()).covers(null)
    assert class_lassos.ClassLassoStep(problem, best, CurvaturePairs()).covers(nearby)


def test_a_fit_keeps_them_while_their_price_grows():
    assert LogisticRegression(l1_ratio=0.5, C=10).fit(*embeddings(4000, 300, 12)).solver_ == "block-l-bfgs"


def test_conjugate_gradients_take_fewer_products_with_them():
    problem = lasso_of(*embeddings(3000, 120, 30), alpha=1)
    point = problem.at(1.001 * minimum_from("block-l-bfgs", problem).theta)
    chosen = selection.StepSelector(problem, None, point, first="newton-cg").step
    plain = ConjugateStep(problem, preconditioners.Diagonal(problem, point))
    for step in (chosen, plain):
        step.propose(point, goal=point.value)
    assert 2 * chosen.products < plain.products


def test_a_fit_leaves_them_once_they_outgrow_their_memory(monkeypatch):
    X, y = embeddings(2000, 100, 20)
    cells, of_sizes = [], ClassFactors.of_sizes
    monkeypatch.setattr(
        ClassFactors,
        "of_sizes",
        lambda counts: cells.append(counts @ counts) or of_sizes(counts),
    )
    monkeypatch.setattr(class_lassos, "LARGEST_HESSIAN", 0)
    model = LogisticRegression(l1_ratio=1).fit(X, y)
    assert model.solver_.startswith("block-l-bfgs+")
    assert 12 * max(cells) <= 4 * X.size
    assert violation(X, y, model.coef_, model.intercept_, l1=1) < 1e-5


@pytest.mark.parametrize(
    "options", [{"bounds": (-5, 5)}, {"l1_ratio": 1, "penalty_factor": 1.0 * (np.arange(100) < 5)}]
)
def test_zeros_that_nothing_holds_count_against_their_memory(monkeypatch, options):
    monkeypatch.setattr(class_lassos, "LARGEST_HESSIAN", 0)
    model = LogisticRegression(**options, tol=1e-2).fit(*embeddings(2000, 100, 20))
    assert "block-l-bfgs" not in model.solver_


def test_as_a_preconditioner_they_move_the_coefficients_that_are_not_in_play():
    """Or conjugate gradients would prove an optimum that leaves those out."""
    problem = lasso_of(*embeddings(2000, 100, 4), alpha=0.1)
    point = problem.at(problem.null_theta)
    blocks, face = class_lassos.ClassLassos(problem, point), problem.penalty.face(point.theta, point.slope)
    left_out = face.movable & ~blocks.in_play
    assert left_out.any()
    for place in np.flatnonzero(left_out):
        slope = np.eye(1, point.theta.size, place).reshape(point.theta.shape)
        assert np.vdot(slope, blocks.inverse_on(face)(slope)) > 0


def test_l_bfgs_that_is_stuck_at_a_kink_turns_to_them():
    """Conjugate gradients keep to one face too, and would be stuck there as well."""
    problem = lasso_of(*make_data(0, 2000, 4, 700), alpha=0.01)
    point = problem.at(problem.null_theta)
    selector = selection.StepSelector(problem, None, point, first="l-bfgs")
    assert selector.escalate(point, is_far=True)
    assert selector.option.name == "block-l-bfgs"


@pytest.mark.parametrize("unit", [1e-50, 1e40])
def test_they_do_not_depend_on_the_unit_of_the_weights(monkeypatch, unit):
    never_upgrade(monkeypatch)
    X, y = embeddings(1000, 50, 5)
    plain, scaled = (minimum_from("block-l-bfgs", lasso_of(X, y, each, np.full(1000, each))) for each in (1, unit))
    assert scaled.value == pytest.approx(unit * plain.value, rel=1e-8, abs=0)
    assert scaled.iterations < 1.3 * plain.iterations


def test_they_reach_the_same_optimum_on_many_threads():
    X, y = embeddings(4000, 120, 40)
    models = [LogisticRegression(l1_ratio=0.5, n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 7)]
    assert {model.solver_ for model in models} == {"block-l-bfgs"}
    values = [objective(X, y, model.coef_, model.intercept_, 0.5, 0.5) for model in models]
    assert values[0] == pytest.approx(values[1], rel=1e-8)
