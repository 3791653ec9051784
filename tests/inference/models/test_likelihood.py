import numpy as np
import pytest
from numpy.testing import assert_allclose

from logitkit import infer


@pytest.mark.filterwarnings("ignore:The groups are short")
@pytest.mark.parametrize(
    ("outcome", "options"),
    [
        ("kind", {}),
        ("C(kind, levels=['low', 'mid', 'high'])", {"ordinal": True, "offset": "shift"}),
        ("y", {"matched": "site", "offset": "shift"}),
        ("y", {"absorb": ["site", "group"], "offset": "shift"}),
        ("y", {"random_intercept": "site", "offset": "shift"}),
    ],
)
def test_derivatives_are_those_of_the_value_away_from_the_maximum(people, outcome, options):
    estimate = infer(f"{outcome} ~ x + age", people, weights="count", **options)._fit.estimate
    likelihood, axes = estimate.likelihood, estimate.root
    theta = estimate.theta + axes @ np.ones(len(axes))
    sides = [[likelihood.evaluate(theta + sign * 1e-3 * axis) for axis in axes.T] for sign in (1, -1)]
    slopes = [(above[0] - below[0]) / 2e-3 for above, below in zip(*sides, strict=True)]
    bends = [(below[1] - above[1]) @ axes / 2e-3 for above, below in zip(*sides, strict=True)]
    assert_allclose(likelihood.evaluate(theta)[1] @ axes, slopes, atol=1e-6)
    assert_allclose(axes.T @ likelihood.information(theta) @ axes, bends, atol=1e-5)
