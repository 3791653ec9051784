"""The active-set solve is exact, whether its factor is updated or made anew."""

import numpy as np
import pytest

from logitkit.solvers.steps import gram_lasso


@pytest.mark.parametrize("updates", [0, 1e9])
@pytest.mark.parametrize("rows", [40, 200])
@pytest.mark.parametrize("seed", range(4))
def test_the_result_meets_the_optimality_conditions(monkeypatch, seed, rows, updates):
    """With 40 rows the matrix is singular."""
    monkeypatch.setattr(gram_lasso, "_UPDATES_PER_FACTOR", updates)
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 80)).cumsum(axis=1)
    X /= np.linalg.norm(X, axis=0)
    matrix, slope, l1 = X.T @ X, X.T @ rng.normal(size=rows), np.full(80, 0.01)
    x, gain, _ = gram_lasso.minimise_lasso(matrix, l1, None, np.zeros(80), slope, exact_below=np.inf)
    here = slope + matrix @ x
    assert 5 < np.count_nonzero(x) < 80
    np.testing.assert_allclose(here[x != 0], -0.01 * np.sign(x[x != 0]), atol=1e-8)
    assert np.abs(here).max() < 0.01 + 1e-8
    assert gain == pytest.approx(-(slope + matrix @ x / 2) @ x - l1 @ np.abs(x))
