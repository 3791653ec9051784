import numpy as np
from plot.charts import line

from logitkit import plot


def test_the_smooth_curve_shows_probabilities_that_are_twice_too_high(ax):
    p = np.random.default_rng(0).uniform(0.1, 0.9, 20_000)
    y = np.random.default_rng(1).random(p.size) < p / 2
    predicted, observed = line(plot.calibration(y, p, smooth=True, ax=ax), "model").T
    assert len(predicted) > 50
    np.testing.assert_allclose(observed, predicted / 2, atol=0.03)
