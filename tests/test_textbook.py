import numpy as np
import pandas as pd
import pytest
from reference import make_data
from scipy import optimize, sparse
from sklearn.metrics import log_loss

from logitkit import InputError, logistic_gradient, logistic_loss, sigmoid

X, Y = make_data(0, 50, 3)
THETA = np.array([0.3, -1.0, 2.0, 0.5])


@pytest.mark.parametrize("store", [np.asarray, np.ndarray.tolist, pd.DataFrame, sparse.csr_matrix, sparse.coo_array])
def test_loss_and_its_gradient(store):
    assert logistic_loss(THETA, store(X), Y == 1) == pytest.approx(log_loss(Y, sigmoid(THETA[0] + X @ THETA[1:])))
    slopes = optimize.approx_fprime(THETA, logistic_loss, 1e-7, X, Y)
    np.testing.assert_allclose(logistic_gradient(THETA, store(X), Y[:, None]), slopes, atol=1e-6)


@pytest.mark.parametrize("score", [40, 700, 1e300])
def test_extreme_scores_keep_their_digits(score):
    tiny = pytest.approx(np.exp(-score), rel=1e-12, abs=0)
    assert (sigmoid(-score), sigmoid(score)) == (tiny, 1)
    assert logistic_loss([score, 0], [[0]], [0]) == score
    assert logistic_loss([score, 0], [[0]], [1]) == tiny
    assert -logistic_gradient([score, 0], [[0]], [1])[0] == tiny


@pytest.mark.parametrize(
    ("theta", "table", "labels", "message"),
    [
        (THETA[1:], X, Y, "4 finite numbers"),
        (THETA, X, 2 * Y - 1, "0 or 1, but row 0 is -1"),
        (THETA, X, Y[1:], "50 rows"),
        (THETA, X[0], Y, "table"),
        (THETA, np.vstack([X[1:], [0, np.nan, 0]]), Y, "Row 49"),
    ],
)
def test_bad_input_is_named(theta, table, labels, message):
    with pytest.raises(InputError, match=message):
        logistic_gradient(theta, table, labels)
