"""Small fits inside one kernel, and paths whose strengths are solved in pairs."""

import re
from functools import partial

import numpy as np
import pytest
from reference import breach, excess, make_data, objective, violation, word_counts
from scipy import sparse

from logitkit import InputError, LogisticRegression, logistic_path
from logitkit.inputs.training_set import prepare
from logitkit.objective.losses import loss_for
from logitkit.objective.penalties import elastic_net
from logitkit.objective.problem import Centring, Problem
from logitkit.solvers import compiled, path
from logitkit.solvers.newton import relative_gap
from logitkit.solvers.termination import Settings

LOCAL_METHODS = {
    "cholesky": (make_data, (300, 37), 0),
    "dense conjugate gradients": (make_data, (120, 260), 0),
    "sparse conjugate gradients": (word_counts, (400, 600), 0),
    "sweeps of a hessian": (make_data, (300, 37), 1),
    "sweeps of dense columns": (partial(make_data, correlation=0), (600, 400), 0.5),
    "sweeps of sparse columns": (word_counts, (3000, 100), 1),
    "a softmax's cholesky": (make_data, (700, 21, 5), 0),
    "a softmax's dense conjugate gradients": (make_data, (120, 60, 5), 0),
    "a softmax's sparse conjugate gradients": (word_counts, (1200, 100, 3), 0),
    "an active set of dense columns": (make_data, (600, 40, 4), 0.5),
    "an active set of sparse columns": (word_counts, (300, 100, 5), 1),
}


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("method", LOCAL_METHODS)
def test_each_local_method_reaches_the_optimum_unaided(method, fit_intercept):
    make, shape, l1_ratio = LOCAL_METHODS[method]
    X, y = make(0, *shape)
    rng = np.random.default_rng(0)
    weights, offset = rng.integers(0, 3, len(y)), rng.normal(size=(len(y), *shape[2:]))
    model = LogisticRegression(alpha=2, l1_ratio=l1_ratio, fit_intercept=fit_intercept, tol=1e-7)
    model.fit(X, y, weights, offset)
    assert model.solver_ == "compiled-newton"
    assert model.gap_ <= 1e-7
    terms = 2 * l1_ratio, 2 * (1 - l1_ratio)
    assert violation(X, y, model.coef_, model.intercept_, *terms, weights, offset, fit_intercept) < 1e-2


@pytest.mark.parametrize("moves", [0, 1, 2])
@pytest.mark.parametrize("method", LOCAL_METHODS)
def test_the_kernel_s_duality_gap_is_the_problem_s(method, moves):
    make, shape, l1_ratio = LOCAL_METHODS[method]
    rows = prepare(*make(0, *shape), np.arange(shape[0]) % 3).rows
    problem = Problem(rows, loss_for(rows), elastic_net(2, l1_ratio, np.linspace(1, 2, shape[1])), True)
    plan = compiled.plan_kernel(problem, Settings(1e-4, 100), has_start=False)
    start = compiled.minimise_in_kernel(problem, plan, Settings(1e-2, 100), None).theta
    start[0, -1] += 0.01
    found = compiled.minimise_in_kernel(problem, plan, Settings(0, 2 * moves), start)
    point = problem.at(found.theta)
    lines = problem.curvature_moments(found.theta)[0]
    centring = Centring(Centring.of(lines.sum(axis=0, keepdims=True)).means, 1 / lines[:, -1:])
    assert found.value == pytest.approx(point.value, rel=1e-12)
    assert found.gap == pytest.approx(relative_gap(problem.duality_gap(point, centring), point.value), 1e-4, 1e-13)


def test_a_softmax_with_too_many_coefficients_in_play_is_handed_on():
    X, y = make_data(0, 150, 50, 10)
    model = LogisticRegression(C=10, l1_ratio=0.5).fit(X, y)
    assert model.solver_.startswith("compiled-newton+")
    assert breach(model, X, y) < 1e-9


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_the_ordinary_loop_goes_on_from_where_the_kernel_stops(monkeypatch, capsys, l1_ratio, classes):
    X, y = make_data(1, 200, 8, classes)
    whole = LogisticRegression(l1_ratio=l1_ratio).fit(X, y)
    monkeypatch.setattr(compiled, "_MOST_MOVES", 2)
    model = LogisticRegression(l1_ratio=l1_ratio, verbose=1).fit(X, y)
    assert model.solver_ == "compiled-newton+newton"
    np.testing.assert_allclose(model.coef_, whole.coef_, atol=1e-11)
    printed = re.findall(r"(\d+) +objective (\S+)", capsys.readouterr().err)
    assert [int(iteration) for iteration, _ in printed] == list(range(model.n_iter_[0] + 1))
    values = [float(value) for _, value in printed]
    assert values == sorted(values, reverse=True)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_a_bad_cell_is_named_even_in_a_column_that_stays_out(store, classes, l1_ratio, bad):
    X, y = make_data(2, 100, 4, classes)
    X[:, 3] *= 1e-6
    X[5, 3] = bad
    with pytest.raises(InputError, match="column 3, row 5"):
        LogisticRegression(l1_ratio=l1_ratio).fit(store(X), y)


@pytest.mark.parametrize("bad", [np.inf, -np.inf])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_an_infinite_cell_is_named_after_a_warm_start(l1_ratio, bad):
    X, y = make_data(2, 100, 4)
    model = LogisticRegression(l1_ratio=l1_ratio, warm_start=True).fit(X, y)
    X[5, np.abs(model.coef_).argmax()] = bad
    with pytest.raises(InputError, match=r"infinity in column \d, row 5"):
        model.fit(X, y)


@pytest.mark.parametrize("wild", [1e10, 1e200, 1e308])
@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_wild_warm_start_ends_at_the_same_optimum(classes, l1_ratio, wild):
    X, y = make_data(2, 100, 4, classes)
    model = LogisticRegression(l1_ratio=l1_ratio, warm_start=True).fit(X, y)
    expected = model.coef_.copy()
    model.coef_ = np.full_like(expected, wild)
    assert model.fit(X, y).converged_
    np.testing.assert_allclose(model.coef_, expected, atol=1e-10)


@pytest.mark.filterwarnings("ignore:The fit stopped")
@pytest.mark.parametrize("max_iter", [2, 4, 8, 1000])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_the_gap_holds_after_a_long_move_down_the_tail(l1_ratio, max_iter):
    """The offset separates the classes, so the intercept is far out and loses curvature at every move."""
    X, y = make_data(0, 10, 1)
    offset = 20.0 * (2 * y - 1) - 14
    model = LogisticRegression(alpha=30, l1_ratio=l1_ratio, tol=0.1, max_iter=max_iter).fit(X, y, offset=offset)
    assert breach(model, X, y, offset=offset, measure=excess) <= model.gap_ + 1e-12


def test_a_path_solved_in_pairs_is_the_same_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr(path, "_PASS_WORTH_PAIRING", 0)
    sizes, fold = [], path.fold
    monkeypatch.setattr(path, "fold", lambda solve, batch, *rest: sizes.append(len(batch)) or fold(solve, batch, *rest))
    X, y = make_data(3, 300, 200)
    alphas = np.geomspace(20, 4, 21)
    one, two = (logistic_path(X, y, alphas=alphas, tol=1e-6, n_jobs=n_jobs) for n_jobs in (1, 2))
    assert sizes == 2 * [1, 1, *[2] * 9, 1]
    assert np.array_equal(one.coefs, two.coefs)
    for alpha, coef, intercept in zip(alphas, two.coefs, two.intercepts, strict=True):
        alone = LogisticRegression(alpha=alpha, l1_ratio=1).fit(X, y)
        best = objective(X, y, alone.coef_, alone.intercept_, alpha)
        assert objective(X, y, coef, intercept, alpha) == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_warm_start_that_is_worse_than_none_is_dropped(l1_ratio, classes):
    X, y = make_data(0, 150, 5, classes)
    warm = LogisticRegression(l1_ratio=l1_ratio, warm_start=True).fit(X, y).fit(X * 1e3, y)
    assert np.array_equal(warm.coef_, LogisticRegression(l1_ratio=l1_ratio).fit(X * 1e3, y).coef_)


def test_a_wide_ridge_that_the_kernel_leaves_is_finished_in_its_row_space():
    X, y = make_data(0, 10, 400, 4)
    X[3, 7] = 1e4
    model = LogisticRegression().fit(X, y)
    assert model.solver_.startswith("compiled-newton+")
    assert breach(model, X, y) < 1e-9
