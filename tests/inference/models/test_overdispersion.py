import numpy as np
import pytest
from numpy.testing import assert_allclose
from study_data import assert_estimates

from logitkit import infer

COUNTS = {"x": range(1, 11), "k": [3, 11, 2, 14, 9, 19, 6, 18, 12, 20]}


def test_with_equal_trials_the_default_is_r_s_quasibinomial(recwarn):
    """glm(cbind(k, 22 - k) ~ x, quasibinomial), and drop1's scaled deviance."""
    result = infer("k ~ x", COUNTS, trials=22)
    assert_estimates(result, [-1.40682548, 0.270963516], [0.766294927, 0.126360497])
    assert_allclose(result.table["p"], [0.103698378, 0.0643371403], rtol=1e-6)
    assert result.lr_tests()["statistic"]["x"] == pytest.approx(5.21008023)
    assert "times as much as independent trials" in str(result)
    assert not recwarn


def test_classical_errors_can_be_had_with_a_warning():
    with pytest.warns(UserWarning, match="too narrow"):
        classical = infer("k ~ x", COUNTS, trials=22, cov="classical")
    widened = infer("k ~ x", COUNTS, trials=22)
    assert_allclose(classical.table["se"] ** 2 * classical.dispersion.ratio, widened.table["se"] ** 2)
    p = classical.predict()["probability"]
    assert classical.dispersion.ratio == pytest.approx(((COUNTS["k"] - 22 * p) ** 2 / (22 * p * (1 - p))).sum() / 8)


@pytest.mark.parametrize("options", [{"interval": "profile"}, {"firth": True}])
def test_intervals_from_the_likelihood_are_widened_too(options):
    wald, other = (infer("k ~ x", COUNTS, trials=22, **each).table.loc["x"] for each in ({}, options))
    assert other["ci_high"] - other["ci_low"] == pytest.approx(wald["ci_high"] - wald["ci_low"], rel=0.1)


def test_intervals_cover_when_the_trials_differ_widely():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(60):
        trials = rng.choice([5, 20, 400], 60)
        counts = {"x": rng.normal(size=60), "n": trials, "k": rng.binomial(trials, rng.beta(4, 4, 60))}
        row = infer("k ~ x", counts, trials="n").table.loc["x"]
        covered += row["ci_low"] < 0 < row["ci_high"]
    assert covered >= 54
