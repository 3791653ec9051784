import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import integrate, stats
from scipy.special import expit
from study_data import assert_estimates

from logitkit import InputError, SeparationError, infer

pytestmark = pytest.mark.filterwarnings("ignore:There are only 7 groups")


def test_a_large_variance_agrees_with_r(voters):
    """glmer(vote ~ ClinLR + I(age / 10) + (1 | PID), binomial, nAGQ = 25), with ranef and fitted."""
    result = infer("vote ~ ClinLR + I(age / 10)", voters, random_intercept="PID")
    assert_estimates(result, [1.28226026, -0.770952614, 0.0495504141], [1.02923679, 0.107875811, 0.077022292], 1e-4)
    assert_allclose([result.random_sd, result.log_likelihood], [2.37114534, -246.804553], rtol=1e-5)
    modes = [-3.34038857, -1.91276687, -1.84776184, 0.0999485903, 1.62800866, 2.2730622, 3.26359609]
    assert_allclose(result.random_effects.sort_index(), modes, atol=1e-4)
    assert_allclose(result.predict(voters[:3])["probability"], [0.981169831, 0.0549785966, 0.113700126], rtol=1e-4)


def test_a_small_variance_and_an_offset_agree_with_r(voters):
    result = infer("vote ~ selfLR", voters, random_intercept="age", offset="shift")
    assert_estimates(result, [-6.18288344, 1.20986477], [0.380994639, 0.0796145775], 1e-4)
    assert_allclose([result.random_sd, result.log_likelihood], [0.0955341314, -456.135315], rtol=1e-3)


def test_no_variance_gives_the_plain_model_and_a_smaller_model_finds_its_own():
    table = pd.DataFrame({"ward": range(12), "x": [0, 1] * 6, "ill": [4, 16] * 6})
    result = infer("ill ~ x", table, trials=20, random_intercept="ward")
    assert result.random_sd == pytest.approx(0, abs=1e-6)
    assert_frame_equal(result.table, infer("ill ~ x", table, trials=20).table)
    without = infer("ill ~ 1", table, trials=20, random_intercept="ward")
    assert without.random_sd > 1
    assert result.lr_tests()["statistic"]["x"] == pytest.approx(without.deviance - result.deviance)


def test_a_huge_variance_in_pairs_gets_the_nodes_that_it_needs():
    counts = np.repeat([0, 1, 2], [46, 8, 46])
    result = infer("k ~ 1", {"k": counts, "pair": range(100)}, trials=2, random_intercept="pair")
    discordant = integrate.quad(lambda u: 2 * expit(u) * expit(-u) * stats.norm.pdf(u, 0, result.random_sd), -60, 60)[0]
    assert result.random_sd > 5
    assert discordant == pytest.approx(0.08, rel=1e-3)


def test_a_new_group_gets_the_mean_risk_over_all_groups(voters):
    result = infer("vote ~ ClinLR", voters, random_intercept="PID")
    score = result.table["coef"] @ [1, 2]
    expected = integrate.quad(lambda u: expit(score + u) * stats.norm.pdf(u, 0, result.random_sd), -30, 30)[0]
    assert result.predict({"ClinLR": 2})["probability"].item() == pytest.approx(expected)
    assert result.predict({"ClinLR": 2, "PID": 99})["probability"].item() == pytest.approx(expected)
    assert result.risks("ClinLR", at=[2])["estimate"].item() == pytest.approx(expected)


def test_a_known_group_s_interval_is_near_that_of_its_own_dummy(voters):
    random = infer("vote ~ ClinLR", voters, random_intercept="PID").predict({"ClinLR": 2, "PID": 4})
    assert_allclose(random, infer("vote ~ ClinLR + C(PID)", voters).predict({"ClinLR": 2, "PID": 4}), atol=0.01)


@pytest.mark.parametrize(("groups", "message"), [(range(300), "both outcomes"), ([1] * 300, "same value")])
def test_groups_that_cannot_show_a_variance_are_refused(people, groups, message):
    with pytest.raises(InputError, match=message):
        infer("y ~ x", people, random_intercept=list(groups))


@pytest.mark.parametrize("option", ["random_intercept", "cluster"])
def test_firth_is_not_advised_where_it_would_be_refused(people, option):
    people["sure"] = people["y"] * (people["age"] > 50)
    with pytest.raises(SeparationError, match=r"'sure'.*Drop the term, or pool"):
        infer("y ~ x + sure", people, **{option: "site"})
