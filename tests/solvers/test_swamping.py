"""Fill values such as 1e20 round the other rows out of a Hessian. A fit must find the optimum anyway, or say so."""

import warnings

import numpy as np
import pytest
from reference import make_data
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from logitkit import LogisticRegression

PLACES = {
    "a cell": np.s_[11, 0],
    "cells": np.s_[11:15, 0],
    "a row": np.s_[11],
    "rows": np.s_[11:15],
    "two columns": np.s_[11:13, :2],
    "a tenth of the rows": np.s_[3::10],
    "two fifths of the rows": np.arange(410) % 5 < 2,
    "most rows": np.arange(410) % 5 < 4,
}


def filled(place, value, classes):
    X, y = make_data(0, 410, 6, classes, correlation=0)
    X[PLACES[place]] = value
    return X, y


@pytest.mark.parametrize("options", [{}, {"l1_ratio": 1}, {"penalty": None}], ids=["ridge", "lasso", "none"])
@pytest.mark.parametrize("classes", [2, 6])
@pytest.mark.parametrize("place", PLACES)
def test_a_fit_that_converges_is_the_one_for_a_million(place, classes, options):
    expected = LogisticRegression(**options).fit(*filled(place, 1e6, classes)).predict_proba(np.eye(6))
    for value in (1e15, 1e20, 1e30):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            model = LogisticRegression(**options).fit(*filled(place, value, classes))
        if model.converged_:
            np.testing.assert_allclose(model.predict_proba(np.eye(6)), expected, atol=1e-3)
        else:
            assert caught
            assert model.gap_ > model.tol


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_the_warning_names_the_cause(storage):
    X, y = filled("a tenth of the rows", 1e20, classes=2)
    with pytest.warns(ConvergenceWarning, match="far beyond their column's usual size"):
        LogisticRegression().fit(storage(X), y)


def test_cells_that_are_merely_tiny_do_not_spoil_a_proof(without_kernel):
    X, y = make_data(0, 400, 6)
    X[:, 0] = np.where(X[:, 0] > 1, 1, 1e-14 * X[:, 0])
    X[:, 1] = X[:, 0]
    X[:, 3] = X[:, 2]
    assert LogisticRegression(l1_ratio=1, penalty_factor=[1, 1, 0, 0, 1, 1]).fit(X, y).converged_


def test_fill_values_in_a_rare_flag():
    X, y = make_data(0, 5000, 4, 5, correlation=0)
    X[:, 0] = np.arange(5000) % 250 == 3
    y[X[:, 0] == 1] = 1
    X[10:14, 0], y[10:14] = 1e20, [0, 1, 1, 2]
    with pytest.warns(ConvergenceWarning, match="far beyond their column's usual size"):
        LogisticRegression().fit(X, y)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("value", [1e9, 1e13, 1e20])
def test_a_fill_value_in_most_rows_of_one_class_leaves_the_others_their_own_fit(storage, value):
    X, y = make_data(0, 1000, 4)
    is_ordinary = np.arange(1000) % 5 == 2
    expected = LogisticRegression().fit(X[is_ordinary], y[is_ordinary]).coef_
    X[~is_ordinary, 0], y[~is_ordinary] = value * np.sign(expected[0, 0]), 1
    model = LogisticRegression().fit(storage(X), y)
    np.testing.assert_allclose(model.coef_, expected, atol=1e-3)


@pytest.mark.parametrize("options", [{}, {"l1_ratio": 1}, {"penalty": None}], ids=["ridge", "lasso", "none"])
@pytest.mark.parametrize("classes", [2, 12])
@pytest.mark.parametrize("kind", ["rounding errors", "p-values"])
def test_a_column_of_nearly_zeros_has_no_fill_values(monkeypatch, without_kernel, kind, classes, options):
    monkeypatch.setattr("logitkit.solvers.far_row_watch._BROKEN_PROMISES_TO_LOOK", 0)
    monkeypatch.setattr("logitkit.solvers.far_row_watch._PROXIMAL_POINTS", 0)
    X, y = make_data(0, 6000, 4, classes, correlation=0)
    rng = np.random.default_rng(0)
    price, tax = np.round(100 * rng.random((2, 6000)), 2)
    fee = 5.0 * (rng.random(6000) < 0.04)
    column = (price + tax + fee) - price - tax if kind == "rounding errors" else 10 ** -rng.exponential(20, 6000)
    levels = np.eye(3)[rng.integers(3, size=6000)]
    assert LogisticRegression(**options).fit(np.column_stack([X, column, levels]), y).converged_


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("time", "step"), [(20240101, 1), (1.7e9, 60), (1.7e12, 1), (1.7e18, 1e6)])
def test_a_repeated_time_is_no_fill_value(storage, time, step):
    X, y = make_data(0, 1000, 4)
    X[:, 0] = step * (X[:, 0] > 0.8)
    weights = np.arange(1000) > 1
    expected = LogisticRegression().fit(X, y, weights).coef_
    X[:, 0] += time
    X[:2, 0] = 1, 2
    np.testing.assert_allclose(LogisticRegression().fit(storage(X), y, weights).coef_, expected, rtol=1e-3)
