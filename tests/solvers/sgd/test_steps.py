"""The compiled steps against a plain loop."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import make_data
from scipy import sparse
from scipy.special import expit, softmax

from logitkit import SGDLogisticRegression
from logitkit.solvers.sgd import epochs

# The arithmetic must agree however poor the settings are.
pytestmark = pytest.mark.filterwarnings("ignore:The descent")


def by_hand(X, y, weights, *, alpha, l1_ratio, learning_rate, schedule, batch_size, n_epochs, fit_intercept):
    n_classes, size = y.max() + 1, batch_size or len(y)
    wanted = y[:, None] if n_classes == 2 else np.eye(n_classes)[y]
    coef, intercept = np.zeros((wanted.shape[1], X.shape[1])), np.zeros(wanted.shape[1])
    l1, l2 = alpha * l1_ratio / weights.sum(), alpha * (1 - l1_ratio) / weights.sum()
    weights, steps, costs, losses = weights / weights.mean(), 0, [], np.empty(len(y))

    def probabilities(rows):
        scores = X[rows] @ coef.T + intercept
        return expit(scores) if n_classes == 2 else softmax(scores, axis=1)

    for _ in range(n_epochs):
        penalty = (l1 * np.abs(coef) + l2 / 2 * coef**2).sum()
        anchor = weights[:, None] * (probabilities(slice(None)) - wanted) * (schedule == "auto")
        for first in range(0, len(y), size):
            rows = slice(first, first + size)
            p = probabilities(rows)
            losses[rows] = -np.log(np.abs(1 - y[rows] - p[:, 0]) if n_classes == 2 else (p * wanted[rows]).sum(axis=1))
            errors = (weights[rows, None] * (p - wanted[rows]) - anchor[rows]) / (
                size if schedule == "auto" else len(p)
            )
            step = learning_rate / (np.sqrt(2 ** int(np.log2(1 + steps / 100))) if schedule == "decaying" else 1)
            coef = coef - step * (errors.T @ X[rows] + anchor.T @ X / len(y) + l2 * coef)
            coef = np.sign(coef) * np.maximum(np.abs(coef) - step * l1, 0)
            intercept = intercept - fit_intercept * step * (errors.sum(axis=0) + anchor.mean(axis=0))
            steps += 1
        costs.append(weights @ losses / len(y) + penalty)
    return coef, intercept, costs, losses


def thinned(seed, rows, columns, classes=2):
    X, y = make_data(seed, rows, columns, classes)
    return X * (np.random.default_rng(seed).random(X.shape) < 0.2), y


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("schedule", ["constant", "decaying", "auto"])
@given(
    seed=st.integers(0, 100),
    columns=st.sampled_from([3, 37]),
    settings=st.fixed_dictionaries(
        {
            "batch_size": st.sampled_from([1, 1, 2, 7, None]),
            "alpha": st.sampled_from([0.3, 0.0, 3.0]),
            "l1_ratio": st.sampled_from([0.0, 0.5, 1.0]),
            "fit_intercept": st.booleans(),
        }
    ),
)
def test_steps_equal_a_plain_loop(store, classes, schedule, seed, columns, settings):
    X, y = thinned(seed, 45, columns, classes)
    weights = np.random.default_rng(seed).uniform(0.5, 3, 45)
    settings = settings | {"learning_rate": 0.1, "schedule": schedule, "n_epochs": 8}
    model = SGDLogisticRegression(shuffle=False, tol=0, record_losses=[8], **settings).fit(store(X), y, weights)
    found = model.coef_, model.intercept_, model.cost_history_, model.row_losses_[8]
    for ours, expected in zip(found, by_hand(X, y, weights, **settings), strict=True):
        np.testing.assert_allclose(ours, expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("batch_size", [1, 7, None])
def test_an_epoch_cut_into_short_calls_is_the_same_epoch(monkeypatch, store, batch_size):
    X, y = thinned(0, 150, 6)
    model = SGDLogisticRegression(l1_ratio=0.1, schedule="decaying", batch_size=batch_size, n_epochs=6, tol=0)
    whole = model.fit(store(X), y).coef_, model.cost_history_
    monkeypatch.setattr(epochs, "_CELLS_A_CALL", 400)
    np.testing.assert_allclose(model.fit(store(X), y).coef_, whole[0], rtol=1e-12)
    np.testing.assert_allclose(model.cost_history_, whole[1], rtol=1e-12)


def with_repeated_entries(X):
    halves = sparse.csr_array(X / 2)
    return sparse.csr_array((halves.data.repeat(2), halves.indices.repeat(2), 2 * halves.indptr), shape=X.shape)


@pytest.mark.parametrize("store", [np.asfortranarray, pd.DataFrame, sparse.csc_matrix, with_repeated_entries])
def test_storage_does_not_change_the_default_fit(store):
    X, y = thinned(1, 200, 8)
    stored, expected = store(X), SGDLogisticRegression(l1_ratio=0.5).fit(X, y)
    np.testing.assert_allclose(SGDLogisticRegression(l1_ratio=0.5).fit(stored, y).coef_, expected.coef_, rtol=1e-8)
    assert stored.size == store(X).size


def test_a_categorical_column_equals_its_dummies():
    X, y = make_data(2, 120, 2)
    frame = pd.DataFrame({"plan": pd.Categorical(np.where(X[:, 0] > 0, "b", "a")), "age": X[:, 1]})
    dummies = np.column_stack([X[:, 0] <= 0, X[:, 0] > 0, X[:, 1]])
    coefs = [SGDLogisticRegression().fit(table, y).coef_ for table in (frame, dummies)]
    np.testing.assert_allclose(*coefs, rtol=1e-8)


def test_a_sparse_step_does_not_visit_every_column():
    """Ten billion cells an epoch would not finish, were each step to shrink every coefficient."""
    rows, columns = 50_000, 200_000
    rng = np.random.default_rng(0)
    X = sparse.csr_array((np.ones(rows), rng.integers(0, 50, rows) * 4000, np.arange(rows + 1)), (rows, columns))
    y = rng.random(rows) < np.where(X.indices < 100_000, 0.2, 0.8)
    model = SGDLogisticRegression(l1_ratio=0.5).fit(X, y)
    assert model.converged_
    assert set(np.flatnonzero(model.coef_)) <= set(X.indices)
