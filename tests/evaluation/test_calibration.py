import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit

from logitkit.evaluation import evaluate_probabilities
from logitkit.evaluation.calibration import calibration_line, smooth_calibration


def forecasts(rows, truth):
    rng = np.random.default_rng(0)
    scores = 1.5 * rng.normal(size=rows) - 1
    return rng.logistic(size=rows) < truth(scores), expit(scores)


def test_slope_and_intercept_equal_statsmodels():
    y, p = forecasts(2000, lambda scores: 0.6 * scores + 0.4)
    result = evaluate_probabilities(y, p)
    line = sm.GLM(y, sm.add_constant(logit(p)), sm.families.Binomial()).fit(cov_type="HC0")
    shift = sm.GLM(y, np.ones(y.size), sm.families.Binomial(), offset=logit(p)).fit(cov_type="HC0")
    assert (result.calibration_intercept, result.calibration_slope) == pytest.approx([shift.params[0], line.params[1]])
    assert result.intervals["calibration_slope"] == pytest.approx(line.conf_int()[1], abs=1e-4)
    assert result.intervals["calibration_intercept"] == pytest.approx(shift.conf_int()[0], abs=1e-4)
    assert calibration_line(y, logit(p), np.ones(y.size)) == pytest.approx([shift.params[0], line.params[1]])


@pytest.mark.parametrize("p", [[0.1, 0.2, 0.7, 0.9], [0.3] * 4, [0, 0, 1, 1], [1, 1, 0, 0]])
def test_there_is_no_slope_where_the_classes_do_not_overlap(p):
    result = evaluate_probabilities([0, 0, 1, 1], p)
    assert np.isnan(result.calibration_slope)
    assert np.isfinite(result.calibration_intercept)


def test_the_smooth_curve_finds_a_bend():
    def truth(scores):
        return scores - 0.15 * scores**2

    curve = smooth_calibration(evaluate_probabilities(*forecasts(100_000, truth)).outcomes)
    expected = expit(truth(logit(curve.predicted)))
    assert np.abs(curve.observed - expected).max() < 0.04
    assert np.mean((curve.low < expected) & (expected < curve.high)) > 0.8
    assert np.mean((curve.low < curve.predicted) & (curve.predicted < curve.high)) < 0.5


def test_the_smooth_curve_stays_finite_for_separated_classes():
    p = np.linspace(0.01, 0.99, 50)
    curve = smooth_calibration(evaluate_probabilities(p > 0.5, p).outcomes)
    assert np.all((curve.low > 0) & (curve.low < curve.high) & (curve.high < 1))
