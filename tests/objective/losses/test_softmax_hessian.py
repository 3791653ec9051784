import numpy as np
import pytest
from scipy import sparse, special

from logitkit.data.dense import Dense
from logitkit.data.matrix import Shape
from logitkit.data.sparse import Sparse
from logitkit.data.targets import Targets
from logitkit.objective.losses import softmax_hessian

STORAGES = {
    "by row": lambda X: Dense(X, np.zeros(X.shape[1])),
    "by column": lambda X: Dense(np.asfortranarray(X), np.zeros(X.shape[1])),
    "sparse": lambda X: Sparse.from_csr(sparse.csr_array(X), np.zeros(X.shape[1])),
}


def by_definition(X, p, weights):
    """In extended precision, with 1 - p as the sum of the others."""
    cells, p = np.column_stack([X, np.ones(len(X))]).astype(np.longdouble), p.astype(np.longdouble)

    def block(a, b):
        other = np.delete(p, a, axis=0).sum(axis=0) if a == b else -p[b]
        return (cells.T * weights * p[a] * other) @ cells

    return np.block([[block(a, b) for b in range(len(p))] for a in range(len(p))])


@pytest.mark.parametrize("share", [1, 0.6])
@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("method", [softmax_hessian._by_pairs, softmax_hessian._by_products])
def test_both_ways_keep_their_digits_where_a_class_is_nearly_certain(monkeypatch, method, storage, share):
    monkeypatch.setattr(softmax_hessian, "_CELLS_AT_ONCE", 0)
    monkeypatch.setattr(softmax_hessian, "_LINES_AT_ONCE", 7)
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(1000, 6)) * (rng.random((1000, 6)) < 0.5), rng.integers(3, size=1000) * 1.5
    scores = rng.normal(size=(5, 1000))
    scores[2] += 60
    p = special.softmax(scores, axis=0)
    chosen = rng.random((5, 7)) < share
    chosen[3] = share == 1
    chosen[:, -1] = True
    found = method(chosen, STORAGES[storage](X), p, Targets(np.zeros(1000, np.int32), weights))
    expected = by_definition(X, p, weights)[np.ix_(chosen.ravel(), chosen.ravel())]
    scales = np.sqrt(expected.diagonal())
    assert np.abs((found - expected) / scales / scales[:, None]).max() < 1e-13


def test_products_are_priced_for_many_classes_but_not_on_a_device():
    shape = Shape(2000, 8, 8, 0.0)

    def saving(classes):
        on_host, on_device = (softmax_hessian.summing_seconds(shape, classes, 1.0, each) for each in (False, True))
        return on_device / on_host

    assert saving(3) == 1
    assert saving(30) > 2
