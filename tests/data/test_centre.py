"""The centre of dense columns."""

import numpy as np
import pytest

from logitkit.data.dense import centre_of, typical_rows
from logitkit.data.targets import NO_WEIGHTS


@pytest.mark.parametrize("rows", [1, 2, 5, 37])
@pytest.mark.parametrize("seed", range(3))
def test_it_is_the_median_of_five_rows_that_have_weight(seed, rows):
    rng = np.random.default_rng(seed)
    X, weights = rng.integers(-4, 5, (rows, 300)).astype(float), rng.integers(0, 2, rows).astype(float)
    weights[rng.integers(rows)] = 1
    for given, counted in ((NO_WEIGHTS, np.arange(rows)), (weights, np.flatnonzero(weights))):
        expected = counted[np.arange(1, 10, 2) * len(counted) // 10]
        assert np.array_equal(typical_rows(rows, given), expected)
        assert np.array_equal(centre_of(X, given), np.median(X[expected], axis=0))
