"""Text, where many columns are empty, light, or copies of others."""

import tracemalloc

import numpy as np
import pytest
from reference import objective, violation, word_counts
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import log_loss

from logitkit import InputError, LogisticRegression, LogisticRegressionCV
from logitkit.data.sparse import Sparse
from logitkit.solvers.fewer_columns import FewerColumns, SharedAmongCopies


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


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_cell_is_named_even_in_a_copy_and_a_row_of_no_weight(bad, l1_ratio):
    X, y = twice(classes=3)
    X = X.tolil()
    X[5, 700] = bad
    with pytest.raises(InputError, match="column 700, row 5"):
        LogisticRegression(l1_ratio=l1_ratio).fit(X.tocsr(), y, np.arange(len(y)) != 5)


def with_copies(classes):
    """Each of 300 words stands from one to nine times, in a random order."""
    X, y = word_counts(0, 200, 300, classes)
    generator = np.random.default_rng(0)
    originals = generator.permutation(np.repeat(np.arange(300), generator.integers(1, 10, 300)))
    return X[:, originals], y, originals


@pytest.fixture
def widths(monkeypatch):
    """Of the problems in which copies were merged under a ridge."""
    seen, widen = [], SharedAmongCopies.widen
    monkeypatch.setattr(
        SharedAmongCopies, "widen", lambda self, theta: seen.append(theta.shape[1]) or widen(self, theta)
    )
    return seen


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("l1_ratio", [0, 0.5])
@pytest.mark.parametrize("options", [{}, {"fit_intercept": False}, {"standardize": True}], ids=str)
def test_under_a_ridge_copies_get_the_equal_shares_of_a_dense_fit(widths, classes, l1_ratio, options):
    X, y, _ = with_copies(classes)
    weights = np.arange(200) % 3
    model = LogisticRegression(l1_ratio=l1_ratio, tol=1e-14, warm_start=True, **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("logitkit.data.compression._FEWEST_CELLS", np.inf)
        expected = clone(model).fit(X.toarray(), y, weights)
    assert not widths
    np.testing.assert_allclose(model.fit(X, y, weights).coef_, expected.coef_, atol=1e-5)
    assert model.coef_.any()
    assert widths[0] <= 301
    assert model.set_params(tol=1e-10).fit(X, y, weights).n_iter_[0] == 0


def test_copies_under_unequal_ridges_share_by_their_penalties(widths):
    X, y, originals = with_copies(3)
    factors = np.linspace(1, 2, len(originals))
    weighted = LogisticRegression(penalty_factor=factors, tol=1e-14).fit(X, y).coef_ * factors
    assert not widths
    np.testing.assert_allclose(weighted, weighted[:, np.unique(originals, return_index=True)[1][originals]], atol=1e-5)


def test_columns_that_are_copies_only_in_a_fold_score_its_held_out_rows_rightly(widths):
    X, y, _ = with_copies(3)
    X = sparse.vstack([X, sparse.random_array((50, X.shape[1]), density=0.02, rng=0)], format="csr")
    y, train, test = np.append(y, y[:50]), np.arange(200), np.arange(200, 250)
    tuned = LogisticRegressionCV(Cs=[1.0], cv=[(train, test)], tol=1e-13).fit(X, y)
    assert widths
    expected = LogisticRegression(tol=1e-13).fit(X[train], y[train]).predict_proba(X[test])
    assert -tuned.scores_.item() == pytest.approx(log_loss(y[test], expected), rel=1e-6)


def test_a_copy_with_a_lighter_penalty_takes_it():
    model = LogisticRegression(l1_ratio=1, penalty_factor=np.repeat([1, 0.5], 400)).fit(*twice())
    assert not model.coef_[:, :400].any()
    assert model.coef_[:, 400:].any()


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("l1_ratio", [0.7, 1])
@pytest.mark.parametrize("sign", [1, -1])
def test_columns_too_light_to_enter_are_left_out(monkeypatch, classes, l1_ratio, sign):
    X, y = word_counts(0, 600, 4000, classes)
    X.data[::2] *= sign
    weights, factors = np.arange(600) % 3 / 2, np.linspace(2, 0.5, 4000)
    counts, widen = [], FewerColumns.widen
    monkeypatch.setattr(FewerColumns, "widen", lambda self, theta: counts.append(theta.shape[1]) or widen(self, theta))
    model = LogisticRegression(l1_ratio=l1_ratio, penalty_factor=factors, tol=1e-13).fit(X, y, weights)
    assert counts[-1] <= 2 + np.count_nonzero(weights @ abs(X) > l1_ratio * factors) < 2000
    assert violation(X, y, model.coef_, model.intercept_, l1_ratio * factors, (1 - l1_ratio) * factors, weights) < 1e-5


def test_a_column_just_heavy_enough_enters():
    """Its only row is of a class so rare that the residual is nearly one."""
    y = np.arange(2000) < 2
    X = sparse.diags_array(np.where(np.arange(2000) == 1, 1.01, 0.99), format="csr")
    assert LogisticRegression(l1_ratio=1).fit(X, y).coef_.nonzero()[1].tolist() == [1]


def test_a_bad_cell_is_named_in_a_light_column_and_a_row_of_no_weight():
    X, y = word_counts(0, 600, 4000, 3)
    X = X.tolil()
    X[5, 3999] = np.nan
    with pytest.raises(InputError, match="column 3999, row 5"):
        LogisticRegression(l1_ratio=1, warm_start=True).fit(X[6:].tocsr(), y[6:]).fit(X.tocsr(), y, np.arange(600) != 5)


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
