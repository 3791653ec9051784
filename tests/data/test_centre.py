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


@pytest.mark.parametrize(
    ("others", "expected"), [([0, 0], 1e9), ([3, 4], 3), ([3, 4, 1e9 + 60], 1e9), ([-1e9, 3, 4], 3), ([3e4, 4e4], 1e9)]
)
def test_a_repeated_value_gives_way_only_to_cells_that_it_would_round_away(others, expected):
    column = np.full((100, 1), 1e9)
    column[: len(others), 0] = others
    assert centre_of(column, NO_WEIGHTS) == [expected]
    assert centre_of(column, 1.0 * (np.arange(100) >= len(others))) == [1e9]
