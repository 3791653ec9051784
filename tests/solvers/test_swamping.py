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
