"""Fits that took many times too long on a step that did not suit them."""

import numpy as np
import pytest
from optimality import Objective
from reference import make_data, objective, violation, word_counts
from scipy import sparse
from scipy.fft import dct

from logitkit import LogisticRegression
from logitkit.objective.problem import Problem
from logitkit.solvers.termination import Float32Limit, Settings


@pytest.fixture
def without_class_lassos(monkeypatch):
    """As in a fit whose blocks would be too large."""
    monkeypatch.setattr("logitkit.solvers.catalogue.StepCatalogue._class_lassos", lambda *_, **__: None)


def test_a_lasso_on_classes_that_overlap_leaves_coordinate_descent(without_class_lassos):
    """The columns' spectrum falls as a power, as that of embeddings does, which makes the sweeps crawl."""
    X, y = make_data(0, 3000, 120, 30, spread=2, correlation=0)
    X = dct(X * 4 * np.arange(1, 121) ** -0.5, norm="ortho")
    model = LogisticRegression(l1_ratio=1, C=10, tol=1e-3).fit(X, y)
    assert model.converged_
    assert model.solver_.startswith("coordinate-descent+l-bfgs")


def test_a_fit_that_is_short_of_iterations_keeps_to_coordinate_descent():
    """Conjugate gradients, which keep to one face, would use up the rest."""
    X, y = make_data(0, 1500, 150, 30, spread=6, correlation=0)
    model = LogisticRegression(l1_ratio=1, C=100, max_iter=24).fit(X, y)
    assert model.converged_
    assert violation(X, y, model.coef_, model.intercept_, l1=0.01) < 1e-3


def test_newton_is_offered_while_the_coefficients_in_play_are_few_enough(monkeypatch):
    monkeypatch.setattr("logitkit.solvers.newton_options.LARGEST_HESSIAN", 500)
    X, y = make_data(0, 1000, 200, 6, spread=30, correlation=0.9)
    model = LogisticRegression(l1_ratio=1, C=0.5).fit(X, y)
    assert 6 * model.coef_.any(axis=0).sum() > 500
    assert model.solver_ == "coordinate-descent+newton"
    assert violation(X, y, model.coef_, model.intercept_, l1=2) < 1e-5


@pytest.mark.parametrize(
    ("make", "shape", "alpha", "l1_ratio"),
    [(word_counts, (30_000, 1100, 3), 0.1, 1), (make_data, (30_000, 6, 20, 2, 0), 100, 0.5)],
)
def test_a_loose_tolerance_takes_no_step_that_the_default_does_without(make, shape, alpha, l1_ratio):
    X, y = make(0, *shape)
    loose, default = (LogisticRegression(alpha=alpha, l1_ratio=l1_ratio, tol=tol).fit(X, y) for tol in (0.1, 1e-8))
    assert set(loose.solver_.split("+")) <= set(default.solver_.split("+"))
    values = [
        objective(X, y, m.coef_, m.intercept_, alpha * l1_ratio, alpha * (1 - l1_ratio)) for m in (loose, default)
    ]
    assert values[0] / values[1] - 1 <= loose.gap_ + 1e-12 <= 0.1


@pytest.mark.parametrize(("rows", "strong"), [(6000, "compiled-newton"), (30_000, "l-bfgs")])
def test_only_a_weak_ridge_on_wide_text_goes_to_the_dual(rows, strong):
    X, y = word_counts(0, rows, 3 * rows, per_row=20)
    X = sparse.hstack([X[:, np.unique(X.indices)], sparse.eye_array(rows)], format="csr")
    assert [LogisticRegression(C=C).fit(X, y).solver_ for C in (0.001, 1)] == [strong, "dual-ascent"]


def test_float32_is_kept_while_the_objective_falls_and_left_once_it_stops():
    limit = Float32Limit()
    assert not any(limit.is_reached(move, 0.99**move, gain=0.01, gap=1, goal=1e-8) for move in range(50))
    level = [limit.is_reached(move, 0.99**49, gain=0.01, gap=1, goal=1e-8) for move in range(50, 60)]
    assert level == [False] * 9 + [True]


def test_class_blocks_that_are_built_in_batches_take_about_as_few_moves(monkeypatch):
    X, y = make_data(0, 1500, 30, 20, spread=6)
    whole = LogisticRegression(C=10).fit(X, y)
    monkeypatch.setattr("logitkit.solvers.steps.preconditioners._CELLS_AT_ONCE", 1000)
    batched = LogisticRegression(C=10).fit(X, y)
    assert "block-l-bfgs" in batched.solver_
    assert batched.n_iter_[0] <= 1.2 * whole.n_iter_[0]
    np.testing.assert_allclose(batched.predict_proba(X), whole.predict_proba(X), atol=1e-4)


def test_the_units_of_standardised_text_do_not_change_the_step():
    """An empty column has no scale, so its penalty is in other units than the rest."""
    X, y = word_counts(0, 6000, 12_000, per_row=20)
    X = sparse.hstack(
        [X[:, np.unique(X.indices)], sparse.eye_array(6000), sparse.csr_array((6000, 1000))], format="csr"
    )
    assert {LogisticRegression(standardize=True).fit(X * unit, y).solver_ for unit in (1, 1e-4)} == {"dual-ascent"}


def test_dear_sweeps_are_not_taken_up_again_while_l_bfgs_is_converging(monkeypatch, without_class_lassos):
    """The objective falls so far that they are no longer in reserve."""
    X, y = make_data(0, 3000, 60, 40, spread=8, correlation=0)
    X = dct(X * 4 * np.arange(1, 61) ** -0.5, norm="ortho")
    monkeypatch.setattr("logitkit.solvers.catalogue._DEAR_SWEEPS", 10)
    steps = []
    monkeypatch.setattr(Settings, "report", lambda self, iteration, value, gain, step: steps.append(step))
    assert LogisticRegression(l1_ratio=0.5, C=10).fit(X, y).converged_
    assert set(steps[steps.index("l-bfgs") :][:200]) == {"l-bfgs"}


@pytest.mark.parametrize(
    ("shape", "first"),
    [
        ((3000, 120, 30), "block-l-bfgs"),
        ((3000, 120, 30, 1.5, 0), "l-bfgs"),
        ((600, 120, 150), "coordinate-descent"),
        ((9000, 6, 200), "l-bfgs"),
    ],
)
def test_a_softmax_lasso_starts_on_class_blocks_if_it_is_tall_and_has_many_correlated_columns(shape, first):
    X, y = make_data(0, *shape)
    assert LogisticRegression(l1_ratio=1, tol=0.1).fit(X, y).solver_.split("+")[0] == first


@pytest.mark.parametrize(
    ("correlation", "fit_intercept", "first"),
    [(0, True, "l-bfgs"), (0.3, True, "whitened-l-bfgs"), (0, False, "whitened-l-bfgs")],
)
def test_wide_columns_are_whitened_only_if_they_share_a_direction(correlation, fit_intercept, first):
    X, y = make_data(0, 1200, 1500, correlation=correlation)
    assert LogisticRegression(tol=1e-4, fit_intercept=fit_intercept).fit(X + 1, y).solver_ == first


def test_classes_of_a_few_rows_turn_to_the_whitening_even_on_uncorrelated_columns():
    X, y = make_data(0, 800, 200, 200, correlation=0)
    assert LogisticRegression(C=100, tol=1e-2).fit(X, y).solver_.startswith("l-bfgs+whitened-l-bfgs")


def test_a_small_wide_ridge_is_polished_in_its_row_space():
    X, y = make_data(0, 80, 1300, 3)
    model = LogisticRegression(C=100).fit(X, y)
    assert "newton-cg" not in model.solver_
    assert violation(X, y, model.coef_, model.intercept_, l2=0.01) < 1e-9


def test_a_softmax_with_one_wild_cell_soon_turns_to_newton_s_step():
    X, y = make_data(0, 2000, 80, 40, spread=3)
    X[5, 0] = 999_999
    model = LogisticRegression().fit(X, y)
    assert model.converged_
    assert model.n_iter_[0] < 200
    tight = LogisticRegression(tol=1e-13).fit(X, y)
    values = [objective(X, y, fit.coef_, fit.intercept_, l2=1) for fit in (model, tight)]
    assert values[0] == pytest.approx(values[1], rel=1e-8)


def test_cheap_sweeps_go_on_to_newton_past_the_class_blocks():
    X, y = make_data(0, 2500, 300, 8, spread=30, correlation=0.9)
    assert LogisticRegression(l1_ratio=1, C=0.2).fit(X, y).solver_ == "coordinate-descent+newton"


def test_a_few_classes_on_correlated_columns_start_whitened():
    """Priced in float32 passes, which save little with so few classes, the whitening seemed too dear."""
    X, y = make_data(0, 5000, 784, 5, correlation=0.9)
    assert LogisticRegression(tol=1e-3).fit(X, y).solver_.startswith("whitened-l-bfgs")


@pytest.mark.parametrize("groups", [None, np.arange(600) // 4], ids=["lasso", "groups"])
def test_a_weak_l1_on_many_dense_rows_keeps_to_newton_and_seldom_sums_a_large_gram(monkeypatch, groups):
    X, y = make_data(0, 12_000, 600, spread=2, correlation=0.8)
    X[:, 7] = 0
    sizes, hessian = [], Problem.hessian
    monkeypatch.setattr(Problem, "hessian", lambda *args: sizes.append(len(found := hessian(*args))) or found)
    model = LogisticRegression(l1_ratio=1, penalty_groups=groups).fit(X, y)
    assert (model.solver_, model.converged_, model.coef_[0, 7]) == ("newton", True, 0)
    assert [size for size in sizes if size > 0.8 * 600] in ([601], [601, 601])
    tight = LogisticRegression(l1_ratio=1, penalty_groups=groups, tol=1e-13).fit(X, y)
    objective = Objective(X, y, l1=1, groups=groups)
    assert objective.violation(tight.coef_, tight.intercept_) < 1e-3
    values = [objective.value(fit.coef_, fit.intercept_) for fit in (model, tight)]
    assert values[0] == pytest.approx(values[1], rel=1e-8)


def test_a_weak_group_lasso_follows_the_valley_between_copies_in_two_groups():
    X, y = make_data(126, 560, 40, spread=2, correlation=0.95)
    X[:, 20:30] = X[:, :10]
    model = LogisticRegression(C=1000, l1_ratio=1, penalty_groups=np.arange(40) // 4).fit(X, y)
    assert model.converged_
    assert model.n_iter_[0] < 40
