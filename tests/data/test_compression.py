"""Indicators and word counts often arrive as a dense array, as they do from `pandas.get_dummies`."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from reference import breach, excess

from logitkit import InputError, LogisticRegression, LogisticRegressionCV, SeparationWarning, SGDLogisticRegression
from logitkit.data import compression
from logitkit.data.compression import compressed
from logitkit.data.sparse import Sparse
from logitkit.inputs.training_set import prepare


def indicators(rows=5000, classes=2):
    """Two numbers, and three categories of 40 levels."""
    rng = np.random.default_rng(0)
    X = np.hstack([rng.normal(size=(rows, 2)), *np.eye(40)[rng.integers(40, size=(3, rows))]])
    scores = X @ rng.normal(size=(X.shape[1], classes))
    return X, (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def is_stored_sparsely(X, y, **options):
    return isinstance(prepare(X, y, **options).rows.whole.matrix, Sparse)


@pytest.mark.parametrize("n_jobs", [1, 3])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", "CF")
def test_the_values_are_those_of_x_less_its_centre(order, dtype, n_jobs):
    X = np.array((indicators(30_000)[0] + 0.1) * 3, dtype, order=order)
    centre = np.median(X, axis=0).astype(np.float64)
    X[[0, 2048, -1]] = centre
    X[[1, 2047, -2]] = 7
    stored = compressed(X, centre, 2, n_jobs)
    np.testing.assert_array_equal(stored.to_host().toarray(), X - centre)
    assert stored.shape.entries == pytest.approx(np.count_nonzero(X - centre))


def test_what_is_stored_sparsely():
    X, y = indicators()
    standardised = (X - X.mean(axis=0)) / X.std(axis=0)
    assert is_stored_sparsely(X, y)
    assert is_stored_sparsely(pd.DataFrame(X > 0), y)
    assert is_stored_sparsely(standardised, y)
    assert not is_stored_sparsely(standardised, y, fit_intercept=False)
    assert not is_stored_sparsely(X[:1000], y[:1000])
    assert not is_stored_sparsely(X + (np.random.default_rng(0).random(X.shape) < 0.2), y)


def test_a_sample_that_misleads_does_not_cost_a_large_copy(monkeypatch):
    monkeypatch.setattr(compression, "_filled_share", lambda *_: 0.0)
    assert compressed(np.ones((3000, 200)), np.zeros(200), 2, None) is None


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("classes", [2, 3])
def test_the_fit_is_the_optimum(classes, l1_ratio, fit_intercept):
    X, y = indicators(classes=classes)
    weights = np.arange(len(y)) % 3
    model = LogisticRegression(l1_ratio=l1_ratio, fit_intercept=fit_intercept).fit(X, y, weights)
    assert model.converged_
    assert breach(model, X, y, weights, measure=excess) <= 1e-8


def test_a_column_whose_values_share_many_digits_keeps_the_rest():
    X, y = indicators()
    X[:, 0] = np.round(X[:, 0], 2)
    plain = LogisticRegression().fit(X, y)
    X[:, 0] += 1e9
    np.testing.assert_allclose(LogisticRegression().fit(X, y).coef_, plain.coef_, atol=1e-3)


def test_tuning_chooses_as_it_does_on_dense_columns(monkeypatch):
    X, y = indicators()
    found = LogisticRegressionCV(Cs=[0.01, 1, 100], cv=3).fit(X, y)
    monkeypatch.setattr(compression, "_FEWEST_CELLS", np.inf)
    dense = LogisticRegressionCV(Cs=[0.01, 1, 100], cv=3).fit(X, y)
    np.testing.assert_allclose(found.predict_proba(X), dense.predict_proba(X), atol=1e-3)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_gradient_descent_keeps_it_dense(monkeypatch):
    X, y = indicators()
    found = SGDLogisticRegression(random_state=0, n_epochs=2).fit(X, y)
    monkeypatch.setattr(compression, "_FEWEST_CELLS", np.inf)
    np.testing.assert_array_equal(found.coef_, SGDLogisticRegression(random_state=0, n_epochs=2).fit(X, y).coef_)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("cell", [np.nan, np.inf])
@pytest.mark.parametrize("rows", [7, slice(7, None)])
def test_a_bad_cell_is_still_named(rows, cell, order):
    X, y = indicators()
    X[rows, 30] = cell
    with pytest.raises(InputError, match="column 30, row 7"):
        LogisticRegression().fit(np.array(X, order=order), y)


def test_the_copy_takes_less_room_than_x():
    X, y = indicators(50_000)
    X = X.astype(np.float32)
    LogisticRegression().fit(X, y)
    tracemalloc.start()
    LogisticRegression().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2


@pytest.mark.parametrize("seed", [1, 7])
def test_separated_rows_keep_coefficients_that_can_classify_them(seed):
    rng = np.random.default_rng(seed)
    X = (rng.random((200, 8000)) < 0.004) * 1.0
    y = (X @ rng.normal(size=(8000, 2)) + rng.gumbel(size=(200, 2))).argmax(axis=1)
    X = (X - X.mean(axis=0)) / np.maximum(X.std(axis=0), 1e-9)
    with pytest.warns(SeparationWarning):
        model = LogisticRegression(penalty=None).fit(X, y)
    assert np.abs(model.coef_).max() < 100
    assert model.score(X, y) == 1
