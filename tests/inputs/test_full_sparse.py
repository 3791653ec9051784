"""Dense data often arrive as CSR, as they do from an svmlight file."""

import tracemalloc

import numpy as np
import pytest
from reference import make_data
from scipy import sparse

from logitkit import InputError, LogisticRegression, SGDLogisticRegression


def stored_sparsely(density):
    X, y = make_data(0, 3000, 200, 5)
    X *= np.random.default_rng(0).random(X.shape) < density
    return X, sparse.csr_array(X), y


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_it_takes_the_steps_that_an_array_does(fit_intercept):
    X, stored, y = stored_sparsely(0.7)
    dense, found = (LogisticRegression(fit_intercept=fit_intercept).fit(each, y) for each in (X, stored))
    assert found.solver_ == dense.solver_
    np.testing.assert_array_equal(found.coef_, dense.coef_)


def test_it_is_not_made_dense_where_that_would_take_more_memory():
    X, y = make_data(0, 100_000, 20)
    stored = sparse.csr_array(X * (np.random.default_rng(0).random(X.shape) < 0.6))
    LogisticRegression().fit(stored, y)
    tracemalloc.start()
    LogisticRegression().fit(stored, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_gradient_descent_keeps_it_sparse(monkeypatch):
    _, stored, y = stored_sparsely(1)
    found = SGDLogisticRegression(random_state=0, n_epochs=3).fit(stored, y)
    monkeypatch.setattr("logitkit.inputs.features._FEWEST_ENTRIES_TO_FILL", np.inf)
    np.testing.assert_array_equal(found.coef_, SGDLogisticRegression(random_state=0, n_epochs=3).fit(stored, y).coef_)


def test_a_bad_cell_is_still_named():
    X, _, y = stored_sparsely(1)
    X[7, 3] = np.nan
    with pytest.raises(InputError, match="column 3, row 7"):
        LogisticRegression().fit(sparse.csr_array(X), y)
