import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from study_data import assert_estimates

from logitkit import infer

COUNTS = {"exposed": [1, 1, 0, 0], "ill": [1, 0, 1, 0], "count": [30, 10, 10, 40]}


def test_two_by_two_table():
    row = infer("ill ~ exposed", COUNTS, weights="count").table.loc["exposed"]
    assert_allclose(row[["odds_ratio", "se"]], [12, np.sqrt(1 / 30 + 1 / 10 + 1 / 10 + 1 / 40)], rtol=1e-9)


def test_multinomial_agrees_with_statsmodels(people):
    people["code"] = pd.factorize(people["kind"], sort=True)[0]
    model, ours = smf.mnlogit("code ~ x + age", people), infer("kind ~ x + age", people)
    theirs = model.fit(disp=0)
    assert_allclose(ours.table[["coef", "se"]].T, [np.ravel(theirs.params.T), np.ravel(theirs.bse.T)], rtol=1e-7)
    margins = theirs.get_margeff()
    assert_allclose(ours.margins()[["effect", "se"]].T, [margins.margeff.T.ravel(), margins.margeff_se.T.ravel()], 1e-6)
    assert_allclose(ours.predict(people).filter(like="probability"), theirs.predict(), rtol=1e-7)
    assert ours.null_deviance == pytest.approx(-2 * theirs.llnull)
    robust = infer("kind ~ x + age", people, cov="HC0").table["se"]
    assert_allclose(robust, np.ravel(model.fit(disp=0, cov_type="HC0").bse.T), rtol=1e-7)
    lost = infer("kind ~ x", people).deviance - ours.deviance
    assert ours.lr_tests().loc["age", ["df", "statistic"]].tolist() == pytest.approx([2, lost])


class TestCounts:
    """glm(cbind(dead, n - dead) ~ sex * log2(dose) + offset(shift), binomial), with sandwich 3.0 and car 3.1."""

    @pytest.fixture
    def fit(self, doses):
        return lambda **options: infer("dead ~ sex * log2(dose)", doses, trials="n", offset="shift", **options)

    def test_estimates(self, fit):
        result = fit()
        assert_allclose(result.table["coef"], [-3.827511733, 0.3610494878, 1.020156783, 0.2398219236])
        assert_allclose(result.table["se"], [0.5709881206, 0.7981917391, 0.1757777663, 0.2661718942])
        measures = [result.deviance, result.null_deviance, result.aic, result.bic, result.log_likelihood]
        assert_allclose(measures, [7.372723313, 140.9955086, 45.91184802, 47.85147461, -18.95592401])

    @pytest.mark.filterwarnings("ignore:There are only 4 clusters")
    @pytest.mark.parametrize(
        ("cov", "cluster", "errors"),
        [
            ("HC0", None, [0.294745031, 0.3767213799, 0.09241079814, 0.1510749387]),
            ("HC1", None, [0.3609874651, 0.4613875779, 0.1131796511, 0.1850282563]),
            ("HC2", None, [0.3517549902, 0.4552857472, 0.1158699491, 0.1844769523]),
            ("HC3", None, [0.4251761536, 0.5567887193, 0.147333697, 0.2278932334]),
            (None, "batch", [0.284537806, 0.3643395448, 0.07853586303, 0.0823250599]),
            ("HC1", "batch", [0.3336501524, 0.4272259858, 0.09209146241, 0.0965346896]),
        ],
    )
    def test_sandwiches(self, fit, cov, cluster, errors):
        assert_allclose(fit(cov=cov, cluster=cluster).table["se"], errors)

    def test_type_two_tests_and_inflation(self, fit):
        assert_allclose(fit().lr_tests()["statistic"], [9.049686336, 126.2423177, 0.8210590977])
        assert_allclose(fit(cov="HC1").wald_tests()["statistic"], [7.876873377, 153.6601248, 1.679970485])
        assert_allclose(fit().vif()["vif"], [5.44168615, 1.837284234, 5.506345629])

    def test_predictions(self, fit):
        predicted = fit().predict({"sex": ["F", "M"], "dose": [3, 40], "shift": [0, 0.5]})
        expected = [[0.09880250344, 0.05380344393, 0.1744963111], [0.9767756077, 0.9255762626, 0.9930183653]]
        assert_allclose(predicted, expected)


def test_a_survey_of_voters_agrees_with_r(voters):
    """glm(vote ~ selfLR + age + band, binomial), with drop1, vcovHC, vcovCL and the influence measures."""
    formula = "vote ~ selfLR + age + band"
    result = infer(formula, voters)
    coef = [-5.94951113, 1.20636743, 0.00312633124, 0.470589119, -0.451932592]
    assert_estimates(result, coef, [0.452694253, 0.0781296414, 0.00509927565, 0.208809706, 0.21283083])
    measures = [result.deviance, result.null_deviance, result.aic, result.bic]
    assert_allclose(measures, [879.426637, 1282.09209, 889.426637, 913.677267])
    assert_allclose(result.lr_tests()["statistic"], [390.75707, 0.375875428, 20.9998187])
    assert_estimates(
        infer(formula, voters, cov="HC3"), coef, [0.470323163, 0.0818806966, 0.00521980506, 0.200021801, 0.221152752]
    )
    with pytest.warns(UserWarning, match="only 24 clusters"):
        clustered = infer(formula, voters, cluster="income")
    assert_estimates(clustered, coef, [0.359385036, 0.0669429286, 0.00557374455, 0.171954765, 0.221267739])
    rows = result.diagnostics().iloc[[0, 1, 499, 943]]
    assert_allclose(rows["leverage"], [0.00543881936, 0.00484075382, 0.00402359449, 0.006293622], rtol=1e-6)
    assert_allclose(rows["cooks_distance"], [0.000127371816, 0.000101211322, 0.000144033028, 0.00202480203], rtol=1e-6)
    assert_allclose(rows["deviance_residual"], [0.468174967, -0.44388112, -0.571724377, 1.3791675])
    assert_allclose(rows["pearson_residual"], [0.340330489, -0.321762653, -0.42136455, 1.26032931])
