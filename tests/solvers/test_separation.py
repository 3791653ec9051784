import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog
from sklearn.datasets import load_breast_cancer, load_iris

from logitkit.solvers.separation import Separation, find_separation

STORAGES = pytest.mark.parametrize("store", [np.asarray, sparse.csr_matrix], ids=["dense", "csr"])


def noise(rows=500, columns=6):
    rng = np.random.default_rng(0)
    return rng.normal(size=(rows, columns)), rng.integers(0, 2, rows)


def find(X, y, **options):
    return find_separation(X, y, y.max() + 1, **{"fit_intercept": True, **options})


@STORAGES
def test_overlap_is_not_separation_whatever_the_columns(store):
    X, y = noise()
    year = 2000 + np.round(10 * X[:, 1])
    X[0, 2] = 1e13
    X = np.column_stack([X, X[:, 0], 0 * y, 0 * y + 7, 1.7e9 + X[:, 3], 1e-12 * X[:, 4], year, year**2, year**3])
    assert find(store(X), y) is None
    assert find(store(X), y, fit_intercept=False) is None


@STORAGES
def test_only_the_columns_of_a_joint_cause_are_named(store):
    X, _ = noise(2000, 12)
    y = (X[:, 2] - 2 * X[:, 7] > 0.3).astype(int)
    X = X * np.logspace(-6, 6, 12) + np.where(np.arange(12) == 7, 1.7e9, 0)
    assert find(store(X), y) == Separation((2, 7), (0, 1), complete=True)


@STORAGES
def test_each_independent_cause_is_named(store):
    X, y = noise()
    rare_events, rare_others = np.zeros((2, len(y)))
    rare_events[np.flatnonzero(y)[:3]] = 1
    rare_others[np.flatnonzero(y == 0)[:4]] = 1
    X = np.column_stack([X, rare_events, X[:, 1] + rare_others])
    assert find(store(X), y) == Separation((1, 6, 7), (0, 1), complete=False)


def test_one_swapped_pair_among_many_rows_restores_the_maximum():
    x = np.arange(100_000.0)[:, None]
    y = (x[:, 0] >= 60_000).astype(int)
    assert find(x, y).complete
    y[[59_999, 60_000]] = 1, 0
    assert find(x, y) is None
    x[59_999] = x[60_000]
    assert find(x, y) == Separation((0,), (0, 1), complete=False)


def test_without_an_intercept_the_boundary_passes_through_zero():
    x, y = np.array([[1.0], [2], [3], [4]]), np.array([0, 0, 1, 1])
    assert find(x, y, fit_intercept=False) is None
    assert find(x - 2.5, y, fit_intercept=False).complete


def test_real_tables():
    assert find(*load_iris(return_X_y=True)) == Separation((2, 3), (0,), complete=False)
    X, y = load_breast_cancer(return_X_y=True)
    found = find(X, y)
    assert found.complete
    assert find(X[:, found.columns], y).complete
    assert find(X[:, :10], y) is None


def test_more_columns_than_rows():
    X, y = noise(30, 200)
    found = find(X, y)
    assert found.complete
    assert len(found.columns) < 15


def test_a_misleading_hint_changes_nothing():
    X, y = noise()
    assert find(X, y, scores=100.0 * (2 * y[:, None] - 1)) is None


def test_running_out_of_time_is_never_taken_for_overlap():
    with pytest.raises(TimeoutError):
        find(*noise(), seconds=0)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_agrees_with_one_whole_programme(fit_intercept):
    rng = np.random.default_rng(1)
    verdicts = set()
    for _ in range(40):
        n_classes, rows = rng.integers(2, 4), rng.integers(5, 16)
        X, y = rng.integers(-1, 3, (rows, 3)).astype(float), np.arange(rows) % n_classes
        Z, unit = np.column_stack([X, np.full(rows, float(fit_intercept))]), np.eye(n_classes)
        A = np.array([np.kron(unit[y[i]] - unit[k], Z[i]) for i in range(rows) for k in range(n_classes) if k != y[i]])
        # Each margin earns up to one, so the optimum counts those that can be positive.
        cost = np.r_[np.zeros(A.shape[1]), -np.ones(len(A))]
        bounds = [(None, None)] * A.shape[1] + [(0, 1)] * len(A)
        positive = round(-linprog(cost, np.c_[-A, np.eye(len(A))], np.zeros(len(A)), bounds=bounds).fun)
        expected = None if positive == 0 else positive == len(A)
        found = find(X, y, fit_intercept=fit_intercept)
        assert (found and found.complete) == expected
        verdicts.add(expected)
    assert verdicts == {None, False, True}


def test_a_short_cause_is_found_among_many_columns():
    X, _ = noise(5000, 120)
    assert find(X, (X[:, 2] - 2 * X[:, 77] + X[:, 100] > 0.3).astype(int)).columns == (2, 77, 100)


def test_a_long_list_of_causes_is_not_trimmed_at_great_cost(monkeypatch):
    widths = []

    def counted(cost, **arguments):
        widths.append(len(cost))
        return linprog(cost, **arguments)

    monkeypatch.setattr("scipy.optimize.linprog", counted)
    X, y = noise(350, 200)
    X[:, 5], X[:, 6] = 0, 3
    found = find(X, y)
    assert found.complete
    assert not {5, 6} & set(found.columns)
    assert max(widths) == 201
    assert len(widths) < 10
