import numpy as np
import pytest
from scipy import sparse

from logitkit.data.dense import Dense, centre_of
from logitkit.data.far_cells import find_far_cells
from logitkit.data.sparse import Sparse
from logitkit.data.targets import NO_WEIGHTS, Targets


def table(rows=2000):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 6)) * [1, 1e-4, 1e5, 1, 1, 1]
    X[:, 4] = rng.random(rows) < 0.002
    return X


def found_in(X, weights=NO_WEIGHTS, storage="dense"):
    centre = np.zeros(X.shape[1])
    matrix = Sparse.from_csr(sparse.csr_array(X), centre) if storage == "sparse" else Dense(X, centre_of(X, weights))
    return find_far_cells(matrix, Targets(np.zeros(len(X), np.int32), weights))


@pytest.mark.parametrize("storage", ["dense", "sparse"])
def test_a_cell_is_far_by_its_own_column(storage):
    X = table()
    X[[10, 20], 0] = 1e4, -1e6
    X[30, 1] = 1.0
    X[40, 2] = 1e6
    X[[50, 60], 3], X[[50, 60], 5] = 9999, 9999
    cells = found_in(X, storage=storage)
    assert cells.columns.tolist() == [0, 1, 3, 5]
    assert cells.rows.tolist() == [10, 20, 30, 50, 60]
    expected = [[1e4, 0, 0, 0], [-1e6, 0, 0, 0], [0, 1, 0, 0], [0, 0, 9999, 9999], [0, 0, 9999, 9999]]
    np.testing.assert_allclose(cells.values, expected, rtol=1e-3)


def test_ordinary_columns_and_rare_flags_have_none():
    assert found_in(table()) is None


def test_a_row_without_weight_is_not_far():
    X, weights = table(), np.ones(2000)
    X[[10, 20], 0], weights[10] = 1e6, 0
    assert found_in(X, weights).rows.tolist() == [20]


def test_one_among_the_rows_that_give_the_usual_size_is_still_found():
    for row in range(100):
        X = table(100)
        X[row, 0] = 1e6
        assert found_in(X).rows.tolist() == [row]


def test_too_many_are_no_exceptions():
    X = np.random.default_rng(0).normal(size=(10_000, 250))
    X[7::40] *= 1e6
    assert found_in(X) is None
    assert len(found_in(X[:, :150]).rows) == 250
    assert len(found_in(X[:6000]).rows) == 150
