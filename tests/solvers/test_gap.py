"""`converged_` and `gap_` can be believed, on the data that fool a Newton decrement."""

import numpy as np
import pytest
from reference import breach, excess, make_data, objective
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from logitkit import LogisticRegression, logistic_path

ROUNDING = 1e-13  # of an objective in float64, once the intercept has been moved back to the user's columns


def outlier(X, y, rng):
    """It is on its own class's side, so its curvature hides the column until its loss has all but vanished."""
    X[0, 0] = 1e10 * np.sign(X[y == y[0], 0].mean() - X[:, 0].mean())


def contrary_outlier(X, y, rng):
    outlier(X, y, rng)
    X[0, 0] *= -1


def outlying_rows(X, y, rng):
    X[:3] *= [[1e4], [1e7], [1e10]]


def near_duplicates(X, y, rng):
    """What tells the classes apart is the difference between the two."""
    X[:, 1] = X[:, 0] + 1e-6 * (y + rng.normal(size=len(y)))


def raw_polynomial(X, y, rng):
    X[:, :5] = (50 + 10 * X[:, :1]) ** np.arange(1, 6)


def powers_of_years(X, y, rng):
    X[:, :3] = np.round(2000 + 8 * X[:, :1]) ** np.arange(1, 4)


def nearly_separated(X, y, rng):
    X[:, 0] = y + rng.uniform(-0.49, 0.49, len(y))
    for label in range(y.max()):
        lower, upper = np.flatnonzero(y == label)[: X.shape[1] + 1], np.flatnonzero(y == label + 1)[-X.shape[1] - 1 :]
        X[lower, 0] = label + 0.5 + rng.normal(0, 1e-3, len(lower))
        X[upper] = X[lower]


def rare_levels(X, y, rng):
    X[:, 2:5] = 0
    for column in range(2, 5):
        for label in range(y.max() + 1):
            X[rng.choice(np.flatnonzero(y == label), 1 + 3 * (label == 0)), column] = 1


def mixed_units(X, y, rng):
    X[:, :5] *= [1e-8, 1e-3, 1, 1e4, 1e9]


def heavy_tails(X, y, rng):
    X[:] = np.sinh(4 * X)


TRAPS = [
    outlier, contrary_outlier, outlying_rows, near_duplicates, raw_polynomial, powers_of_years, nearly_separated,
    rare_levels, mixed_units, heavy_tails,
]  # fmt: skip
PENALTIES = {"none": {"penalty": None}, "l2": {}, "weak l2": {"C": 1e9}, "l1": {"l1_ratio": 1}}
PENALTIES["weak l1"] = {"l1_ratio": 1, "C": 1e7}


def trapped(trap, rows, classes, columns=5, seed=0):
    X, y = make_data(seed, rows, columns, classes)
    trap(X, y, np.random.default_rng(seed))
    return X, y


def assert_honest(model, X, y):
    assert model.converged_
    assert model.gap_ <= model.tol
    assert breach(model, X, y, measure=excess) <= max(10 * model.gap_, ROUNDING)


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("trap", TRAPS)
def test_the_gap_is_never_ten_times_too_small(trap, classes, penalty):
    X, y = trapped(trap, 150, classes)
    for tol in (1e-2, 1e-5, 1e-8):
        assert_honest(LogisticRegression(**PENALTIES[penalty], tol=tol).fit(X, y), X, y)


@pytest.mark.parametrize("penalty", [name for name in PENALTIES if name != "none"])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("trap", TRAPS)
def test_nor_is_it_in_the_ordinary_loop(without_kernel, trap, classes, penalty):
    test_the_gap_is_never_ten_times_too_small(trap, classes, penalty)


@pytest.mark.parametrize("penalty", ["l1", "weak l1"])
def test_a_far_rows_lost_curvature_does_not_go_on_damping_a_lasso(without_kernel, penalty):
    fits = [LogisticRegression(**PENALTIES[penalty]).fit(*trapped(outlying_rows, 150, 2, seed=n)) for n in range(20)]
    assert all(model.converged_ for model in fits)
    assert np.mean([model.n_iter_[0] for model in fits]) < 45


@pytest.mark.parametrize("penalty", ["l2", "weak l2"])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("trap", TRAPS)
def test_nor_is_it_after_a_dear_hessian_has_gone_stale(without_kernel, monkeypatch, trap, classes, penalty):
    for module in ("catalogue", "newton_options"):
        monkeypatch.setattr(f"logitkit.solvers.{module}.AFFORDABLE", 0)
    monkeypatch.setattr("logitkit.data.costs.factor_seconds", lambda _: 3e-4)
    test_the_gap_is_never_ten_times_too_small(trap, classes, penalty)


@pytest.mark.parametrize("seed", [1, 6, 9, 12, 19])
def test_scores_that_cancel_do_not_stop_the_line_search(seed):
    """Coefficients of a million put more rounding in the objective than the last moves have to gain."""
    X, y = trapped(near_duplicates, 150, 3, seed=seed)
    assert_honest(LogisticRegression(**PENALTIES["weak l1"]).fit(X, y), X, y)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("trap", TRAPS)
def test_the_gap_holds_for_sparse_storage(either_route, trap, classes):
    X, y = trapped(trap, 150, classes, seed=1)
    for parameters in ({"C": 1e9, "tol": 1e-3}, {"l1_ratio": 1, "tol": 1e-7}):
        assert_honest(LogisticRegression(**parameters).fit(sparse.csr_array(X), y), X, y)


@pytest.mark.parametrize("penalty", ["none", "l2", "l1"])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_tolerance_near_rounding_is_met(classes, penalty):
    X, y = trapped(mixed_units, 150, classes)
    assert_honest(LogisticRegression(**PENALTIES[penalty], tol=0).fit(X, y).set_params(tol=1e-15), X, y)


@pytest.mark.parametrize("max_iter", [0, 1, 2])
@pytest.mark.parametrize("penalty", ["none", "l2", "l1"])
def test_a_fit_cut_short_says_so_and_still_bounds_its_distance(either_route, penalty, max_iter):
    X, y = trapped(outlier, 150, 2)
    with pytest.warns(ConvergenceWarning, match=f"max_iter={max_iter}"):
        model = LogisticRegression(**PENALTIES[penalty], max_iter=max_iter).fit(X, y)
    assert not model.converged_
    assert model.n_iter_.tolist() == [max_iter]
    assert 1e-8 < breach(model, X, y, measure=excess) <= 10 * model.gap_


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("trap", [outlier, contrary_outlier, outlying_rows, raw_polynomial, rare_levels])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_the_gap_holds_when_the_hessian_comes_from_a_sample(l1_ratio, trap, classes):
    X, y = trapped(trap, 40_000 if classes == 2 else 12_000, classes, columns=12)
    loose, tight = (LogisticRegression(l1_ratio=l1_ratio, tol=tol).fit(X, y) for tol in (1e-3, 1e-8))
    assert "sampled" in loose.solver_
    X = X.astype(np.longdouble)  # an outlier's scores are about 1e9, and only their differences count
    values = [objective(X, y, model.coef_, model.intercept_, l1_ratio, 1 - l1_ratio) for model in (loose, tight)]
    for model, value in zip((loose, tight), values, strict=True):
        assert model.converged_
        assert value / min(values) - 1 <= max(10 * model.gap_, ROUNDING)


@pytest.mark.parametrize("size", [1e6, 1e10, 1e14])
def test_one_huge_row_on_its_own_side_changes_nothing(size):
    X, y = make_data(5, 40_000, 12)
    clean = LogisticRegression().fit(X[1:], y[1:])
    X[0] = size * clean.coef_[0] * (2 * y[0] - 1)
    np.testing.assert_allclose(LogisticRegression().fit(X, y).coef_, clean.coef_, atol=1e-3)


@pytest.mark.parametrize(("seed", "parameters"), [(1, {"tol": 1e-5}), (2, {"C": 1e9})])
def test_one_huge_cell_among_three_classes(either_route, seed, parameters):
    X, y = trapped(outlier, 150, 3, seed=seed)
    assert_honest(LogisticRegression(**parameters).fit(X, y), X, y)


@pytest.mark.parametrize("seed", [1, 2, 5, 21])
def test_a_column_outside_the_working_set_may_want_in_only_after_the_step(without_kernel, seed):
    X, y = make_data(seed, 400, 60, correlation=0.999)
    best, loose = (LogisticRegression(l1_ratio=1, C=3, tol=tol).fit(X, y) for tol in (1e-12, 1e-4))
    least, found = (objective(X, y, model.coef_, model.intercept_, l1=1 / 3) for model in (best, loose))
    assert loose.converged_
    assert found / least - 1 <= loose.gap_ + ROUNDING


def test_a_screened_path_allows_for_the_step_that_its_proof_did_not_take():
    X, y = make_data(8, 200, 1500, correlation=0.999)
    best, loose = (logistic_path(X, y, Cs=[2, 3], l1_ratio=1, tol=tol) for tol in (1e-11, 1e-4))
    assert loose.converged.all()
    for place, C in enumerate(best.Cs):
        least, found = (
            objective(X, y, np.atleast_2d(path.coefs[place]), path.intercepts[place], l1=1 / C)
            for path in (best, loose)
        )
        assert found / least - 1 <= 1e-4


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_gap_does_not_depend_on_the_unit_of_the_weights(either_route, unit, classes):
    X, y = make_data(0, 60, 5, classes)
    plain, scaled = (LogisticRegression(alpha=each, tol=1e-2).fit(X, y, np.full(60, each)) for each in (1, unit))
    assert scaled.gap_ == pytest.approx(plain.gap_, rel=1e-3, abs=0)
