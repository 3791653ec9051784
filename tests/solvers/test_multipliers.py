"""A softmax with a few far rows, such as those with a 999999 for a blank."""

import numpy as np
import pandas as pd
import pytest
from reference import breach, excess, make_data, objective
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from logitkit import LogisticRegression, LogisticRegressionCV, SeparationWarning

pytestmark = pytest.mark.usefixtures("without_kernel")


def one_cell(X, size):
    X[20, 0] = size


def one_in_each_column(X, size):
    X[20 + np.arange(5), np.arange(5)] = size


def several_in_one_column(X, size):
    X[20:25, 0] = size


def on_both_sides(X, size):
    X[20:24, 0] = size * np.array([1, -1, 3, -0.2])


def whole_rows(X, size):
    X[20:23] = -size


def rows_in_other_units(X, size):
    X[20:23] *= size


def overlapping(X, size):
    """Three directions in two columns."""
    X[20:24, 0] = X[22:26, 1] = size


KINDS = [
    one_cell,
    one_in_each_column,
    several_in_one_column,
    on_both_sides,
    whole_rows,
    rows_in_other_units,
    overlapping,
]
PENALTIES = {
    "ridge": {},
    "lasso": {"l1_ratio": 1},
    "strong lasso": {"l1_ratio": 1, "C": 0.05},
    "net": {"l1_ratio": 0.5},
}


def with_far_rows(kind, size, rows=500, columns=6, classes=7):
    X, y = make_data(1, rows, columns, classes)
    kind(X, size)
    return X, y


@pytest.fixture
def at_once(monkeypatch):
    """A problem that is small enough to check exactly might otherwise end before it looks for far rows."""
    monkeypatch.setattr("logitkit.solvers.far_row_watch._BROKEN_PROMISES_TO_LOOK", 0)
    monkeypatch.setattr("logitkit.solvers.far_row_watch._PROXIMAL_POINTS", 0)


@pytest.fixture
def unpolished(monkeypatch):
    monkeypatch.setattr("logitkit.solvers.solve._POLISH_CELLS", 0)


@pytest.mark.parametrize("size", [1e4, 1e8])
@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("kind", KINDS)
def test_the_gap_holds(at_once, unpolished, kind, penalty, size):
    X, y = with_far_rows(kind, size, rows=300, columns=5, classes=5)
    for tol in (1e-3, 1e-8):
        model = LogisticRegression(**PENALTIES[penalty], tol=tol).fit(X, y)
        assert "multipliers" in model.solver_
        assert model.converged_
        assert breach(model, X, y, measure=excess) <= max(2 * model.gap_, 1e-12) <= 2 * tol


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("kind", KINDS)
def test_they_cost_few_more_moves_than_a_clean_table_and_no_hessian(kind, l1_ratio):
    X, y = make_data(0, 4000, 100, 20)
    clean = LogisticRegression(l1_ratio=l1_ratio).fit(X, y)
    kind(X, 1e6)
    model = LogisticRegression(l1_ratio=l1_ratio).fit(X, y)
    assert model.converged_
    assert "newton" not in model.solver_
    assert model.n_iter_[0] <= 3 * clean.n_iter_[0] + 30


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("size", [1e13, 1e30, 1e100])
def test_any_size_gives_what_a_billion_does(size, l1_ratio):
    near, far = (
        LogisticRegression(l1_ratio=l1_ratio).fit(*with_far_rows(one_in_each_column, each)) for each in (1e9, size)
    )
    assert far.converged_
    np.testing.assert_allclose(far.predict_proba(np.eye(6)), near.predict_proba(np.eye(6)), atol=1e-4)
    X, y = with_far_rows(one_in_each_column, size)
    np.testing.assert_array_equal(far.predict(X[20:25]), y[20:25])


@pytest.mark.parametrize("size", [1e14, 1e30])
def test_a_tie_that_float64_cannot_hold_is_not_called_the_optimum(size):
    X, y = with_far_rows(several_in_one_column, size, rows=1500, columns=20, classes=12)
    with pytest.warns(ConvergenceWarning, match="far beyond their column's usual size"):
        model = LogisticRegression().fit(X, y)
    assert not model.converged_
    assert model.n_iter_[0] < 200
    without_column = LogisticRegression().fit(X[:, 1:], y)
    most = objective(X[:, 1:], y, without_column.coef_, without_column.intercept_, l2=1)
    assert objective(X, y, model.coef_, model.intercept_, l2=1) <= 1.01 * most


def test_a_wall_among_zeros_frees_only_its_own_class(at_once, unpolished):
    X, y = with_far_rows(one_cell, 1e6)
    X[:, 0] *= np.where(X[:, 0] < 1e6, 1e-3, 1)
    model = LogisticRegression(l1_ratio=1).fit(X, y)
    assert "multipliers" in model.solver_
    # With a coefficient w, the row pulls by about 1e6 * 6 * exp(-1e6 * w), and the penalty by one.
    assert np.flatnonzero(model.coef_[:, 0]).tolist() == [y[20]]
    assert model.coef_[y[20], 0] == pytest.approx(np.log(6e6) / 1e6, rel=0.2)


@pytest.mark.parametrize("bounds", [(0, None), (-0.3, 0.2)])
@pytest.mark.parametrize("kind", KINDS)
def test_bounds_give_what_the_ordinary_loop_does(at_once, monkeypatch, kind, bounds):
    X, y = with_far_rows(kind, 1e4)
    model = LogisticRegression(bounds=bounds).fit(X, y)
    monkeypatch.setattr("logitkit.solvers.solve.suits_multipliers", lambda _: False)
    plain = LogisticRegression(bounds=bounds).fit(X, y)
    assert "multipliers" in model.solver_
    assert model.coef_.min() >= bounds[0]
    assert model.coef_.max() <= (bounds[1] or np.inf)
    found, least = (objective(X, y, each.coef_, each.intercept_, l2=1) for each in (model, plain))
    assert found == pytest.approx(least, rel=2e-8)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("storage", [np.asfortranarray, sparse.csr_array])
def test_weights_and_offsets(at_once, unpolished, storage, fit_intercept):
    X, y = with_far_rows(on_both_sides, 1e6)
    rng = np.random.default_rng(0)
    weights, offset = rng.integers(4, size=len(y)) * 1e3, rng.normal(size=(len(y), 7))
    model = LogisticRegression(C=1e-3, fit_intercept=fit_intercept).fit(storage(X), y, weights, offset=offset)
    assert "multipliers" in model.solver_
    assert breach(model, X, y, weights, offset, measure=excess) <= 1e-8


def test_beside_a_categorical_column(at_once):
    X, y = with_far_rows(one_in_each_column, 1e6)
    levels = np.arange(len(y)) % 3
    model = LogisticRegression().fit(pd.DataFrame(X).add_prefix("x").assign(level=pd.Categorical(levels)), y)
    assert "multipliers" in model.solver_
    assert breach(model, np.column_stack([X, np.eye(3)[levels]]), y, measure=excess) <= 1e-8


def test_a_small_fit_is_still_polished(at_once):
    X, y = with_far_rows(one_in_each_column, 1e4)
    assert breach(LogisticRegression().fit(X, y), X, y) < 1e-9


def test_a_class_with_only_a_far_row(at_once):
    X, y = with_far_rows(one_cell, 1e6)
    y[20] = 7
    model = LogisticRegression().fit(X, y)
    assert model.converged_
    assert breach(model, X, y, measure=excess) <= 1e-8


def test_without_a_penalty_the_optimum_is_proven_and_separation_is_still_found(at_once):
    X, y = with_far_rows(one_in_each_column, 1e6)
    model = LogisticRegression(penalty=None).fit(X, y)
    assert "multipliers" in model.solver_
    assert breach(model, X, y, measure=excess) <= 1e-8
    X[:, 5] += 20 * (y == 3)
    with pytest.warns(SeparationWarning):
        LogisticRegression(penalty=None).fit(X, y)


@pytest.mark.parametrize("max_iter", [1, 2, 5, 10])
def test_a_fit_cut_short_says_so(at_once, max_iter):
    X, y = with_far_rows(one_in_each_column, 1e6)
    with pytest.warns(ConvergenceWarning, match=f"max_iter={max_iter}"):
        model = LogisticRegression(max_iter=max_iter).fit(X, y)
    assert breach(model, X, y, measure=excess) <= model.gap_


def test_tuning_where_each_fold_has_its_own_far_rows():
    X, y = with_far_rows(one_in_each_column, 1e6, rows=3000, columns=30, classes=12)
    tuned = LogisticRegressionCV(Cs=[1e-3, 1.0, 1e3], cv=3).fit(X, y)
    single = LogisticRegression(C=float(np.ravel(tuned.C_)[0])).fit(X, y)
    np.testing.assert_allclose(tuned.coef_, single.coef_, atol=2e-3)


def test_thousands_of_scattered_rows_are_dearer_to_set_apart_than_to_keep():
    X, y = make_data(0, 50_000, 30, 10)
    X[np.random.default_rng(0).random(X.shape) < 0.0015] = 999_999
    model = LogisticRegression().fit(X, y)
    assert model.converged_
    assert "multipliers" not in model.solver_


@pytest.mark.parametrize(("l1_ratio", "tol"), [(0, 0.1), (1, 1e-4)])
@pytest.mark.parametrize("seed", [6, 12, 13])
def test_a_round_in_which_newton_crawls_is_given_up(at_once, seed, l1_ratio, tol):
    """Two classes have only far rows, so the other rows' Hessian has next to no curvature for them."""
    X, y = make_data(seed, 2000, 6, 4)
    rng = np.random.default_rng(seed)
    X[:40, :2] *= 10 ** rng.uniform(2.7, 3.5, (40, 2)) * (rng.random((40, 2)) < 0.8)
    y[:6], y[6:12] = 4, 5
    model = LogisticRegression(C=100, l1_ratio=l1_ratio, tol=tol).fit(X, y)
    assert "multipliers" in model.solver_
    assert model.converged_
    assert model.n_iter_[0] < 60
