"""Results of R 4.2, each with its call, to ten digits."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from logitkit import infer

# fmt: off
R = {
    "admissions": {
        "file": "binary.csv",
        "call": "glm(admit ~ gre + gpa + factor(rank), binomial)",
        "terms": ["(Intercept)", "gre", "gpa", "factor(rank)2", "factor(rank)3", "factor(rank)4"],
        "coef": [-3.989979073, 0.002264425786, 0.8040375493, -0.675442928, -1.340203916, -1.551463677],
        "se": [1.139950936, 0.001093997638, 0.3318192979, 0.316489661, 0.3453064182, 0.4178316331],
        "p": [0.0004650273259, 0.03846512838, 0.01538789735, 0.03282881883, 0.0001039415157, 0.0002047106868],
        "deviance": 458.5174925,
        "null_deviance": 499.9765176,
        "aic": 470.5174925,
        "bic": 494.4662798,
        "profile_low": [-6.271620233, 0.000137592142, 0.1602959439, -1.3008888, -2.027671313, -2.400026538],
        "profile_high": [-1.79254708, 0.004435874145, 1.464142727, -0.05674572163, -0.6703723462, -0.7535426053],
        "se_hc0": [1.136665477, 0.001101308547, 0.3447041838, 0.3140752694, 0.34409482, 0.4155339828],
        "se_hc3": [1.158297056, 0.001123074966, 0.3514271145, 0.3204241781, 0.3506435471, 0.4246348517],
        "lr_test": {"terms": ["gre", "gpa", "factor(rank)"], "df": [1, 1, 3], "statistic": [4.357759321, 6.014295362,
            21.82648921], "p": [0.03684073184, 0.01419044361, 7.088456178e-05]},
    },
    "heart": {
        "file": "SAheart.data",
        "call": "glm(chd ~ sbp + tobacco + ldl + famhist + obesity + alcohol + age, binomial)",
        "terms": ["(Intercept)", "sbp", "tobacco", "ldl", "famhistPresent", "obesity", "alcohol", "age"],
        "coef": [-4.12959973, 0.005760676691, 0.07952563069, 0.184779334, 0.9391854892, -0.03454343376,
            0.0006065017264, 0.04254120986],
        "se": [0.96418718, 0.005632669779, 0.02621530253, 0.057412392, 0.224873712, 0.02910577322, 0.004455057036,
            0.01017534869],
        "p": [1.844021769e-05, 0.3064375105, 0.002416885532, 0.001288821437, 2.960262504e-05, 0.2352970017,
            0.8917123345, 2.904712143e-05],
        "deviance": 483.1740324,
        "null_deviance": 596.10842,
        "aic": 499.1740324,
        "bic": 532.2585515,
        "profile_low": [-6.049536181, -0.005266457758, 0.02942028058, 0.07440171982, 0.5007088195, -0.09274761704,
            -0.008285257022, 0.0228731934],
        "profile_high": [-2.260849292, 0.01689520449, 0.1325545175, 0.3003508686, 1.383485724, 0.0217117246,
            0.009304219743, 0.0628594704],
        "se_hc0": [0.9992903261, 0.005624157491, 0.02521150161, 0.0571840707, 0.2245039653, 0.0310443626,
            0.004293894963, 0.009540991472],
        "se_hc3": [1.025392019, 0.005813379923, 0.02598443173, 0.05958608824, 0.2291935048, 0.03210020496,
            0.004507816043, 0.009748481479],
    },
    "firth": {
        "file": "endometrial.csv",
        "call": "glm(HG ~ NV + PI + EH, binomial, method = 'brglmFit', type = 'AS_mean')",
        "terms": ["(Intercept)", "NV", "PI", "EH"],
        "coef": [3.774559714, 2.929273353, -0.03475175987, -2.604163925],
        "se": [1.488691663, 1.550763729, 0.03957814735, 0.7760176425],
    },
    "multinomial": {
        "file": "hsbdemo.csv",
        "call": "nnet::multinom(prog ~ ses + write), reference class 'academic'",
        "classes": ["general", "vocation"],
        "terms": ["(Intercept)", "seslow", "sesmiddle", "write"],
        "coef": [[1.689354233, 1.162831997, 0.6295409838, -0.05792840915], [4.235529827, 0.9826703272, 1.274063442,
            -0.1136026391]],
        "se": [[1.226937698, 0.5142194521, 0.4650281552, 0.021410946], [1.204685263, 0.5955669361, 0.5111087711,
            0.02221989901]],
        "deviance": 359.9634524,
    },
    "clustered": {
        "file": "titanic_train.csv",
        "call": "glm(Survived ~ Sex * factor(Pclass) + SibSp + Fare, binomial); "
            "sandwich::vcovCL(cluster = Ticket), its defaults",
        "terms": ["(Intercept)", "Sexmale", "factor(Pclass)2", "factor(Pclass)3", "SibSp", "Fare",
            "Sexmale:factor(Pclass)2", "Sexmale:factor(Pclass)3"],
        "coef": [3.289699892, -3.929985843, -0.765432369, -3.12549645, -0.2378913159, 0.002589935399, -0.2460997793,
            1.973003371],
        "se": [0.6283525076, 0.6206992, 0.7460666831, 0.6418214876, 0.09704382919, 0.002347262444, 0.7970792448,
            0.6617929712],
        "p": [1.645950685e-07, 2.427160071e-10, 0.3049118322, 1.11751636e-06, 0.01423095718, 0.269859781, 0.757510215,
            0.002870274807],
        "deviance": 790.7629517,
        "null_deviance": 1186.655137,
        "aic": 806.7629517,
        "bic": 845.1017071,
        "se_cluster": [0.784220281, 0.7976590676, 0.8813641447, 0.8009976457, 0.1131878391, 0.002526504526,
            0.9413180927, 0.8333942121],
    },
}
# fmt: on

FORMULAS = {
    "admissions": "admit ~ gre + gpa + factor(rank)",
    "heart": "chd ~ sbp + tobacco + ldl + famhist + obesity + alcohol + age",
    "clustered": "Survived ~ Sex * factor(Pclass) + SibSp + Fare",
    "firth": "HG ~ NV + PI + EH",
    "multinomial": "prog ~ ses + write",
}


@pytest.fixture
def fit(shared_data):
    return lambda name, **options: infer(FORMULAS[name], pd.read_csv(shared_data / R[name]["file"]), **options)


def r_names(terms):
    return [term.replace("[T.", "").replace("]", "").replace("Intercept", "(Intercept)") for term in terms]


@pytest.mark.parametrize("name", ["admissions", "heart", "clustered"])
def test_estimates_and_measures_of_fit(fit, name):
    result = fit(name)
    assert r_names(result.table.index) == R[name]["terms"]
    assert_allclose(result.table["coef"], R[name]["coef"], rtol=1e-6)
    assert_allclose(result.table["se"], R[name]["se"], rtol=1e-6)
    assert_allclose(result.table["p"], R[name]["p"], rtol=1e-5)
    for measure in ("deviance", "null_deviance", "aic", "bic"):
        assert getattr(result, measure) == pytest.approx(R[name][measure], rel=1e-9)
    assert result.mcfadden_r2 == pytest.approx(1 - R[name]["deviance"] / R[name]["null_deviance"])


@pytest.mark.parametrize("name", ["admissions", "heart"])
def test_profile_intervals_and_robust_errors(fit, name):
    table = fit(name, interval="profile").table
    # R interpolates its limits.
    assert_allclose((table["ci_low"] - R[name]["profile_low"]) / table["se"], 0, atol=1e-3)
    assert_allclose((table["ci_high"] - R[name]["profile_high"]) / table["se"], 0, atol=1e-3)
    for cov in ("HC0", "HC3"):
        assert_allclose(fit(name, cov=cov).table["se"], R[name][f"se_{cov.lower()}"], rtol=1e-6)


def test_likelihood_ratio_tests_and_inflation(fit):
    result, expected = fit("admissions"), R["admissions"]["lr_test"]
    tests = result.lr_tests()
    assert list(tests.index) == expected["terms"]
    for column in ("df", "statistic", "p"):
        assert_allclose(tests[column], expected[column], rtol=1e-7)
    assert_allclose(result.vif()["vif"], [1.134377074, 1.155901722, 1.025759073], rtol=1e-7)


def test_clustered_errors(fit):
    assert_allclose(fit("clustered", cluster="Ticket").table["se"], R["clustered"]["se_cluster"], rtol=1e-6)


def test_firth(fit):
    table = fit("firth", firth=True).table
    assert r_names(table.index) == R["firth"]["terms"]
    assert_allclose(table[["coef", "se"]].T, [R["firth"]["coef"], R["firth"]["se"]], rtol=1e-6)
    assert_allclose(table.loc["NV", ["odds_ratio", "or_low", "or_high"]], [18.7, 1.84, 2578], rtol=1e-3)
    assert round(table.loc["NV", "p"], 3) == 0.009


def test_multinomial(fit):
    result, expected = fit("multinomial"), R["multinomial"]
    assert result.classes == ["academic", *expected["classes"]]
    assert r_names(result.table.loc["general"].index) == expected["terms"]
    # R stops this fit early.
    assert_allclose(result.table[["coef", "se"]].T, [np.ravel(expected["coef"]), np.ravel(expected["se"])], rtol=1e-3)
    assert result.deviance == pytest.approx(expected["deviance"], rel=1e-8)
