import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from study_data import assert_estimates

from logitkit import infer


def test_estimates_tests_and_predictions_agree_with_r(voters):
    """clm(leaning ~ vote + age + band), with drop1, nominal_test, predict and confint."""
    result = infer("leaning ~ vote + age + band", voters, ordinal=True)
    assert list(result.table.index[:5]) == ["2|3", "3|4", "4|5", "5|6", "vote"]
    coef = [-1.10974292, 0.0940941703, 1.71526604, 2.85239417, 2.74476714, 0.00678400745, -0.394730809, 0.315042229]
    se = [0.214259939, 0.208312165, 0.220119347, 0.232000902, 0.149381718, 0.00373594297, 0.148662685, 0.156999248]
    assert_estimates(result, coef, se)
    assert result.log_likelihood == pytest.approx(-1266.45564)
    assert_allclose(result.lr_tests()["statistic"], [408.977665, 3.30475089, 23.6804599], rtol=1e-6)
    assert_allclose(result.proportional_odds_tests()["statistic"], [3.32124579, 9.85806248, 31.6356074], rtol=1e-6)
    predicted = result.predict({"vote": 1, "age": 40, "band": "degree"}).iloc[0]
    assert_allclose(predicted[::3], [0.023404607, 0.0505615961, 0.213826087, 0.269701668, 0.442506042], rtol=1e-6)
    assert_allclose(predicted[1::3], [0.0168523156, 0.0376792963, 0.177416301, 0.234758383, 0.383627369], rtol=1e-6)
    profile = infer("leaning ~ vote + age + band", voters, ordinal=True, interval="profile")
    assert_allclose(profile.table.loc["vote", ["ci_low", "ci_high"]], [2.45554527, 3.04133517], rtol=1e-4)


def test_an_offset_agrees_with_r(voters):
    result = infer("leaning ~ vote", voters, ordinal=True, offset="shift")
    coef = [-0.99839736, 0.168878936, 1.76166026, 2.89435194, 2.6653105]
    assert_estimates(result, coef, [0.104112038, 0.085187343, 0.101652221, 0.125066209, 0.146273205])


@pytest.mark.filterwarnings("ignore:There are only 24 clusters")
def test_clustered_and_survey_errors_agree_with_r(voters):
    """polr with vcovCL, and svyolr. Both stop early, and take their Hessian by differences."""
    formula = "leaning ~ vote + I(age / 10)"
    clustered = infer(formula, voters, ordinal=True, cluster="income")
    assert_allclose(
        clustered.table["se"], [0.209295456, 0.211127599, 0.200639501, 0.229623537, 0.126123864, 0.0439898225], 1e-3
    )
    survey = infer(formula, voters, ordinal=True, sampling_weights="w", strata="region", cluster="educ", fpc="N")
    coef = [-0.837330143, 0.261546402, 1.89671407, 3.01534074, 2.50754389, 0.108270703]
    assert_estimates(survey, coef, [0.188113546, 0.2036168, 0.201947964, 0.245005029, 0.178971281, 0.0332409276], 1e-3)


def test_two_classes_give_the_binary_model(people):
    ordinal, binary = (infer("y ~ x", people, ordinal=flag) for flag in (True, False))
    assert_estimates(ordinal, binary.table["coef"] * [-1, 1], binary.table["se"])
    assert_frame_equal(ordinal.predict(), binary.predict())


def test_a_term_that_splits_one_cut_is_no_separation(voters):
    result = infer("leaning ~ side", voters.assign(side=(voters["leaning"] > 3) * voters["age"]), ordinal=True)
    assert result.table["z"]["side"] > 10


def test_the_score_test_serves_robust_fits_and_crossing_cuts(voters):
    plain, robust = (infer("leaning ~ vote + age", voters, ordinal=True, cov=cov) for cov in (None, "HC0"))
    assert set(robust.proportional_odds_tests()["test"]) == {"score"}
    assert_allclose(
        robust.proportional_odds_tests()["statistic"], plain.proportional_odds_tests()["statistic"], rtol=0.2
    )
    hollow = {"drug": [0, 0, 0, 1, 1], "pain": [1, 2, 3, 1, 3], "n": [20, 40, 20, 30, 30]}
    test = infer("pain ~ drug", hollow, weights="n", ordinal=True).proportional_odds_tests().iloc[0]
    assert test["test"] == "score"
    assert test["p"] < 1e-4
