"""A lasso on text, where many columns are copies of others."""

import numpy as np
import pytest
from reference import objective, violation, word_counts
from scipy import sparse

from logitkit import InputError, LogisticRegression
from logitkit.data.sparse import Sparse


def twice(classes=2):
    X, y = word_counts(0, 500, 400, classes)
    return sparse.hstack([X, X], format="csr"), y


def test_only_equal_columns_count_as_copies():
    columns = [[1, 2, 0], [2, 1, 0], [1, 2, 0], [0, 1, 2], [-1, -2, 0], [1, 2, 5], [0, 0, 0], [0, 0, 7]]
    matrix = Sparse.from_csr(sparse.csr_array(np.transpose(columns).astype(float)), np.zeros(8))
    assert matrix.first_copies(np.empty(0)).tolist() == [0, 1, 0, 3, 4, 5, 6, 7]
    assert matrix.first_copies(np.array([1.0, 2, 0])).tolist() == [0, 1, 0, 3, 4, 0, 6, 6]


@pytest.mark.parametrize("classes", [2, 3])
def test_the_first_copy_takes_the_whole_coefficient(classes):
    X, y = twice(classes)
    model = LogisticRegression(l1_ratio=1, warm_start=True).fit(X, y)
    assert model.coef_[:, :400].any()
    assert not model.coef_[:, 400:].any()
    assert violation(X, y, model.coef_, model.intercept_, 1, 0) < 1e-3

    best = objective(X, y, model.coef_, model.intercept_, 1)
    model.coef_ = np.tile(model.coef_[:, :400] / 2, 2)
    assert model.fit(X, y).n_iter_[0] <= 1
    assert objective(X, y, model.coef_, model.intercept_, 1) == pytest.approx(best, rel=1e-8)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_cell_is_named_even_in_a_copy_and_a_row_of_no_weight(bad):
    X, y = twice()
    X = X.tolil()
    X[5, 700] = bad
    with pytest.raises(InputError, match="column 700, row 5"):
        LogisticRegression(l1_ratio=1).fit(X.tocsr(), y, np.arange(len(y)) != 5)


def test_an_elastic_net_still_shares_it():
    model = LogisticRegression(l1_ratio=0.9, tol=1e-13).fit(*twice())
    assert model.coef_.any()
    np.testing.assert_allclose(model.coef_[:, :400], model.coef_[:, 400:], atol=1e-4)


def test_a_copy_with_a_lighter_penalty_takes_it():
    model = LogisticRegression(l1_ratio=1, penalty_factor=np.repeat([1, 0.5], 400)).fit(*twice())
    assert not model.coef_[:, :400].any()
    assert model.coef_[:, 400:].any()
