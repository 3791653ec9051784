"""Binned storage against the same matrix written out."""

import numpy as np
import pytest

from logitkit.data.binned import Binned, Bins


@pytest.fixture(scope="module")
def both():
    rng = np.random.default_rng(0)
    sizes = [5, 2, 4]
    slots = np.array([rng.integers(0, size, 700) for size in sizes], np.uint8)
    fractions = (rng.random(slots.shape) * (slots + 1 < np.array(sizes)[:, None])).astype(np.float32)
    hats = [
        np.maximum(1 - np.abs((own + along.astype(float))[:, None] - np.arange(size)), 0)
        for own, along, size in zip(slots, fractions, sizes, strict=True)
    ]
    axes = [[0], [0, 1], [2], [1, 2]]
    terms = [hats[own[0]] if len(own) == 1 else np.einsum("ri,rj->rij", *(hats[axis] for axis in own)) for own in axes]
    terms = [term.reshape(700, -1) for term in terms]
    bases = [rng.normal(size=(term.shape[1], 3)) for term in terms]
    dense = np.hstack([term @ basis for term, basis in zip(terms, bases, strict=True)])
    return Binned(Bins(slots, fractions, sizes), axes, bases), dense


ROWS = np.array([3, 3, 90, 17])
COLUMNS = np.array([1, 2, 9, 11])


@pytest.mark.parametrize(
    ("change", "part"),
    [
        (lambda matrix: matrix, np.s_[:]),
        (lambda matrix: matrix.window(100, 600).window(5, 400), np.s_[105:500]),
        (lambda matrix: matrix.window(100, 600).take_rows(ROWS), ROWS + 100),
        (lambda matrix: matrix.window(100, 600).take_columns(COLUMNS), np.s_[100:600, COLUMNS]),
    ],
)
def test_every_product_matches(both, change, part):
    matrix, dense = change(both[0]), both[1][part]
    rng = np.random.default_rng(1)
    theta, weights = rng.normal(size=(2, dense.shape[1] + 1)), rng.random((2, len(dense)))
    bordered = np.column_stack([dense, np.ones(len(dense))])
    assert matrix.to_host() == pytest.approx(dense)
    assert matrix.scores(theta) == pytest.approx(theta @ bordered.T)
    assert matrix.transposed(weights) == pytest.approx(weights @ dense)
    assert matrix.moments(weights) == pytest.approx(np.array([weights @ dense, weights @ dense**2]))
    assert matrix.gram(weights[0]) == pytest.approx((bordered.T * weights[0]) @ bordered)
