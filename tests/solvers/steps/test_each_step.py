"""Each kind of step reaches the optimum, and so does a path on wide data."""

import numpy as np
import pytest
from reference import make_data, objective, violation, word_counts
from scipy.special import expit, softmax, xlogy
from starting import minimum_from

from logitkit import LogisticRegression
from logitkit.inputs.training_set import prepare, uncentred
from logitkit.objective.losses import loss_for
from logitkit.objective.penalties import elastic_net
from logitkit.objective.problem import Problem
from logitkit.solvers.path import PathSolver
from logitkit.solvers.selection import StepSelector
from logitkit.solvers.solve import settings_for
from logitkit.solvers.steps.preconditioners import shared_variance
from logitkit.solvers.steps.softmax_coordinate import SoftmaxCoordinateStep


def lower_bound(X, y, coef, intercept, l1, l2):
    """The dual objective at this model's residuals. No coefficients can go below it."""
    scores, own = X @ coef.T + intercept, np.eye(y.max() + 1)[y]
    scores = np.column_stack([np.zeros(len(y)), scores]) if len(coef) == 1 else scores
    for _ in range(3):  # the residuals of each class must sum to zero
        p = softmax(scores, axis=1)
        scores = scores + np.linalg.lstsq(np.diag(p.sum(axis=0)) - p.T @ p, (own - p).sum(axis=0), rcond=1e-10)[0]
    residuals = softmax(scores, axis=1) - own
    pull = np.abs(X.T @ residuals[:, -len(coef) :])
    if l2:
        return -xlogy(own + residuals, own + residuals).sum() - (np.maximum(pull - l1, 0) ** 2).sum() / (2 * l2)
    p = own + residuals * min(1, l1 / pull.max())
    return -xlogy(p, p).sum()


def assert_within_tolerance(X, y, coef, intercept, alpha, l1_ratio):
    """A much tighter fit supplies the dual point, but the bound holds whatever that fit is worth."""
    terms = alpha * l1_ratio, alpha * (1 - l1_ratio)
    tight = LogisticRegression(alpha=alpha, l1_ratio=l1_ratio, tol=1e-14).fit(X, y)
    value, best = objective(X, y, coef, intercept, *terms), objective(X, y, tight.coef_, tight.intercept_, *terms)
    assert value <= best * (1 + 1e-8)
    # A lasso's dual gap falls only as the square root of the primal one.
    assert -1e-12 < best / lower_bound(X, y, tight.coef_, tight.intercept_, *terms) - 1 < (1e-10 if terms[1] else 1e-5)


STEPS = [
    ("l-bfgs", make_data, (300, 500, 2), 0),
    ("l-bfgs", word_counts, (1500, 4000, 3), 0),
    ("l-bfgs", word_counts, (1000, 400, 3), 1),
    ("stiff-l-bfgs", word_counts, (1500, 4000, 3), 0),
    ("block-l-bfgs", make_data, (1500, 40, 6), 0),
    ("whitened-l-bfgs", make_data, (2000, 900, 2), 0),
    ("whitened-l-bfgs", make_data, (2000, 300, 40), 0),
    ("stiff-whitened-l-bfgs", make_data, (800, 600, 20), 0),
    ("dual-ascent", word_counts, (1500, 4600, 2), 0),
    ("dual-ascent", word_counts, (1500, 4000, 3), 0),
    ("coordinate-descent", word_counts, (1000, 400, 5), 1),
    ("coordinate-descent", make_data, (200, 150, 3), 0.5),
    ("coordinate-descent", make_data, (300, 60, 12), 1),
    ("l-bfgs", make_data, (500, 30, 4), 0.5),
    ("coordinate-descent", word_counts, (1500, 2000, 2), 1),
    ("coordinate-descent", word_counts, (1500, 2000, 2), 0.5),
    ("coordinate-descent", make_data, (300, 500, 2), 1),
    ("sampled-newton", make_data, (40_000, 20, 2), 0),
    ("sampled-newton", make_data, (40_000, 20, 2), 1),
    ("sampled-newton", make_data, (20_000, 10, 3), 0.5),
    ("newton", make_data, (300, 500, 2), 0),
    ("newton", make_data, (300, 500, 2), 1),
    ("newton", word_counts, (1000, 150, 3), 0.5),
    ("newton-cg", word_counts, (1500, 4000, 2), 0),
    ("newton-cg", make_data, (1500, 40, 6), 0),
]


@pytest.mark.parametrize(("step", "make", "shape", "l1_ratio"), STEPS)
def test_each_step_gets_to_the_optimum(monkeypatch, step, make, shape, l1_ratio):
    """The fit starts on the step under test, so that this does not hang on the cost model."""
    X, y = make(0, *shape)
    rows = prepare(X, y).rows
    theta = minimum_from(step, Problem(rows, loss_for(rows), elastic_net(1, l1_ratio, np.ones(shape[1])), True)).theta
    assert_within_tolerance(X, y, *uncentred(theta, rows.centre), 1, l1_ratio)


@pytest.mark.parametrize(
    ("make", "shape", "alpha", "l1_ratio"),
    [
        (make_data, (100, 2000, 2), 1, 0),
        (make_data, (100, 2000, 2), 1, 1),
        (make_data, (100, 1200, 3), 1, 1),
        (make_data, (1500, 100, 2), 0.01, 0.5),
        (word_counts, (2000, 5000, 2), 0.1, 0.5),
        (word_counts, (1500, 3500, 3), 1, 1),
    ],
)
def test_the_steps_chosen_from_the_shape_get_there_too(either_route, make, shape, alpha, l1_ratio):
    X, y = make(1, *shape)
    model = LogisticRegression(alpha=alpha, l1_ratio=l1_ratio).fit(X, y)
    assert_within_tolerance(X, y, model.coef_, model.intercept_, alpha, l1_ratio)


def late_entrant(seed, rows, columns):
    """Column 1 says nothing alone, so screening drops it, but it is needed to cancel the noise in column 0."""
    rng = np.random.default_rng(seed)
    X, signal = rng.normal(size=(rows, columns)), rng.normal(size=rows)
    y = (rng.random(rows) < expit(4 * signal)).astype(int)
    X[:, 1] = 3 * (X[:, 1] - np.array([X[y == label, 1].mean() for label in (0, 1)])[y])
    X[:, 0] = 3 * signal + X[:, 1]
    return X, y


@pytest.mark.parametrize("order", ["falling", "rising", "shuffled with repeats"])
@pytest.mark.parametrize(
    ("make", "shape", "l1_ratio"),
    [(late_entrant, (100, 3000), 1), (make_data, (80, 1500), 0.5), (word_counts, (500, 4000), 1)],
)
def test_a_path_on_wide_data_equals_separate_fits(either_route, make, shape, l1_ratio, order):
    X, y = make(2, *shape)
    rows = prepare(X, y).rows
    alphas = np.abs(X.T @ (y - y.mean())).max() / l1_ratio * np.geomspace(1.05, 0.02, 12)
    alphas = {"falling": alphas, "rising": alphas[::-1]}.get(order, alphas[[5, 5, 11, 0, 7, 2, 9, 9, 1, 10]])
    solver = PathSolver(rows, elastic_net(1, l1_ratio, np.ones(shape[1])), True, settings_for(rows, 1e-8, 1000))
    solutions = [*solver.solve(alphas[:9].tolist()), *solver.solve(alphas[9:].tolist())]
    for alpha, solution in zip(alphas, solutions, strict=True):
        terms = alpha * l1_ratio, alpha * (1 - l1_ratio)
        alone = LogisticRegression(alpha=alpha, l1_ratio=l1_ratio, tol=1e-11).fit(X, y)
        value = objective(X, y, *uncentred(solution.theta, rows.centre), *terms)
        assert solution.converged
        assert value == pytest.approx(solution.value, rel=1e-8)  # its last step may be forecast, not measured
        assert value == pytest.approx(objective(X, y, alone.coef_, alone.intercept_, *terms), rel=1e-8)


@pytest.mark.parametrize("unit", [1, 1e-30, 1e36])
def test_float32_passes_guide_a_fit_and_float64_ones_prove_it(monkeypatch, unit):
    """In the other two units float32 underflows or overflows, and the fit goes on without it."""
    X, y = make_data(3, 8000, 64, 30)
    X = (X + 3) * unit
    evaluated, at = [], Problem.at
    monkeypatch.setattr(Problem, "at", lambda problem, theta: evaluated.append(problem.is_rough) or at(problem, theta))
    model = LogisticRegression(alpha=unit**2).fit(X, y)
    monkeypatch.undo()
    assert (evaluated[0], evaluated[-1]) == (True, False)
    assert unit != 1 or sum(evaluated) > len(evaluated) / 2
    assert model.converged_
    assert_within_tolerance(X / unit, y, model.coef_ * unit, model.intercept_, 1, 0)


@pytest.mark.parametrize(("unit", "weight"), [(1e45, 1), (1e-45, 1), (1, 1e40), (1, 1e-50)])
def test_whitening_takes_numbers_that_float32_cannot_hold(unit, weight):
    X, y = make_data(3, 1500, 200, 60)
    offset = np.random.default_rng(0).normal(size=(1500, 60))
    model = LogisticRegression(alpha=weight * unit**2).fit(X * unit, y, np.full(1500, weight), offset)
    expected = LogisticRegression(alpha=1).fit(X, y, offset=offset)
    assert model.converged_
    assert model.solver_.startswith("whitened-l-bfgs")
    np.testing.assert_allclose(model.coef_ * unit, expected.coef_, atol=1e-4)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_dual_ascent_takes_weights_offsets_and_a_warm_start(without_kernel, fit_intercept):
    X, y = word_counts(4, 3200, 12_000, per_row=20)
    rng = np.random.default_rng(0)
    weights, offset = rng.integers(0, 4, len(y)), rng.normal(size=len(y))
    model = LogisticRegression(fit_intercept=fit_intercept, warm_start=True, tol=1e-13)
    for C in (1, 30):
        model.set_params(C=C).fit(X, y, weights, offset)
        assert model.solver_.startswith("dual-ascent")
        assert violation(X, y, model.coef_, model.intercept_, 0, 1 / C, weights, offset, fit_intercept) < 1e-3


@pytest.mark.parametrize("step", ["l-bfgs", "coordinate-descent", "newton"])
def test_one_move_of_a_softmax_under_l1_finds_the_best_common_shift(step):
    X, y = make_data(5, 300, 50, 5)
    rows = prepare(X, y).rows
    problem = Problem(rows, loss_for(rows), elastic_net(0.01, 1, np.ones(50)), True)
    point = problem.at(np.full((5, 51), 3.0))
    end = point.theta + StepSelector(problem, None, point, first=step).step.propose(point, goal=1e-6).direction
    assert not np.median(end[:, :-1], axis=0).any()


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("make", [make_data, word_counts])
def test_a_softmax_that_no_column_wants_to_enter_is_the_null_model(either_route, make, fit_intercept):
    X, y = make(6, 120, 200, 3)
    y = np.arange(len(y)) % 3  # with equal classes the intercepts are zero too
    model = LogisticRegression(alpha=1e4, l1_ratio=0.5, fit_intercept=fit_intercept).fit(X, y)
    assert model.converged_
    assert not model.coef_.any()


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("make", [make_data, word_counts])
def test_softmax_sweeps_take_the_newton_step(monkeypatch, make, fit_intercept):
    """Near the optimum, where the damping has vanished, one closely solved step leaves almost nothing to gain."""
    monkeypatch.setattr("logitkit.solvers.steps.coordinate.PRECISION", 1e-8)
    X, y = make(0, 300, 60, 4)
    rows = prepare(X, y, np.arange(300) % 3, fit_intercept=fit_intercept).rows
    problem = Problem(rows, loss_for(rows), elastic_net(2, 0.5, np.ones(60)), fit_intercept)
    best = minimum_from("newton", problem, tol=1e-14)
    point = problem.at(best.theta * np.random.default_rng(0).uniform(0.999, 1.001, best.theta.shape))
    direction, gain = SoftmaxCoordinateStep(problem, point, np.arange(60)).propose(point, 0.0)
    assert gain == pytest.approx(point.value - best.value, rel=0.01)
    assert problem.at(point.theta + direction).value - best.value < 1e-3 * gain


def test_many_separable_classes_are_swept_only_in_the_rows_where_they_are_in_doubt():
    X, y = make_data(0, 400, 60, 80, spread=8, correlation=0)
    rows = prepare(X, y).rows
    problem = Problem(rows, loss_for(rows), elastic_net(0.01, 1, np.ones(60)), True)
    minimum = minimum_from("coordinate-descent", problem)
    assert minimum.iterations < 30
    assert violation(X, y, *uncentred(minimum.theta, rows.centre), l1=0.01) < 1e-6
    step = SoftmaxCoordinateStep(problem, problem.at(minimum.theta), np.arange(60))
    assert len(step._layout.pair_rows) < 400 * 80 / 2


@pytest.mark.parametrize(("correlation", "expected"), [(0, 0), (0.1, 0.01 * 399), (0.5, 0.25 * 399)])
def test_a_few_rows_show_how_correlated_the_columns_are(correlation, expected):
    X, y = make_data(0, 3000, 400, correlation=correlation)
    matrix = prepare(X * np.geomspace(1e-3, 1e3, 400) + 5, y).rows.whole.matrix
    assert shared_variance(matrix) == pytest.approx(expected, rel=0.5, abs=0.1)


@pytest.mark.parametrize("scale", [1e-50, 1e40])
def test_softmax_sweeps_do_not_depend_on_the_scale_of_the_weights(scale):
    X, y = make_data(0, 300, 60, 12)
    minima = []
    for weight in (1, scale):
        rows = prepare(X, y, np.full(300, weight)).rows
        problem = Problem(rows, loss_for(rows), elastic_net(weight, 1, np.ones(60)), True)
        minima.append(minimum_from("coordinate-descent", problem))
    assert minima[1].solver == minima[0].solver
    assert minima[1].value == pytest.approx(scale * minima[0].value, rel=1e-8, abs=0)
