"""Text, where many columns are empty or are copies of others."""

import tracemalloc

import numpy as np
import pytest
from reference import objective, violation, word_counts
from scipy import sparse

from logitkit import InputError, LogisticRegression, LogisticRegressionCV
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


def hashed(classes, columns=20_000):
    """The words of `X` scattered over many columns, and the places where they fell."""
    X, y = word_counts(0, 300, 60, classes)
    places = np.sort(np.random.default_rng(0).choice(columns, 60, replace=False))
    return X, sparse.csr_array((X.data, places[X.indices], X.indptr), (300, columns)), y, places


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_empty_columns_change_nothing(classes, l1_ratio):
    X, wide, y, places = hashed(classes)
    factors, weights = np.linspace(0.5, 2, 20_000), np.arange(300) % 3
    expected = LogisticRegression(l1_ratio=l1_ratio, penalty_factor=factors[places], tol=1e-13).fit(X, y, weights)
    model = LogisticRegression(l1_ratio=l1_ratio, penalty_factor=factors, tol=1e-13, warm_start=True)
    for _ in range(2):
        model.fit(wide, y, weights)
        np.testing.assert_allclose(model.predict_proba(wide), expected.predict_proba(X), atol=1e-6)
        assert not np.delete(model.coef_, places, axis=1).any()
        model.coef_ += 0.01


def test_empty_columns_do_not_change_the_scores_of_folds():
    X, wide, y, _ = hashed(3)
    narrow, scattered = (LogisticRegressionCV(Cs=[0.1, 1, 10], cv=3).fit(each, y) for each in (X, wide))
    np.testing.assert_allclose(scattered.scores_, narrow.scores_, atol=1e-4)


def test_an_empty_column_still_obeys_its_bounds():
    _, wide, y, _ = hashed(2)
    assert LogisticRegression(bounds=(0.1, None)).fit(wide, y).coef_.min() == 0.1


def test_empty_columns_take_no_room_in_the_solver():
    _, wide, y, _ = hashed(10, columns=1 << 17)
    LogisticRegression().fit(wide, y)
    tracemalloc.start()
    model = LogisticRegression().fit(wide, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * model.coef_.nbytes


def test_a_bad_cell_among_empty_columns_is_named_by_its_own_column():
    _, wide, y, _ = hashed(2)
    wide.data[wide.indptr[5]] = np.nan
    with pytest.raises(InputError, match=f"column {wide.indices[wide.indptr[5]]}, row 5"):
        LogisticRegression().fit(wide, y)
