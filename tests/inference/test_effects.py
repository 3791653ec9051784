import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.special import expit

from logitkit import InputError, infer


@pytest.fixture
def smf():
    return pytest.importorskip("statsmodels.formula.api")


def test_margins_agree_with_statsmodels(people, smf):
    people["member"] = np.where(people["group"] == "b", "yes", "no")
    theirs = smf.logit("y ~ member + x + age", people).fit(disp=0).get_margeff(dummy=True)
    ours = infer("y ~ member + x + age", people).margins()
    assert list(ours.index) == ["member: yes vs no", "x", "age"]
    assert_allclose(ours[["effect", "se", "p"]].T, [theirs.margeff, theirs.margeff_se, theirs.pvalues], rtol=1e-6)


def test_multinomial_agrees_with_statsmodels(people, smf):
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


def test_a_margin_moves_every_term_of_its_variable(people):
    result = infer("y ~ group * x + log(age)", people, cluster="site")
    x, age = people["x"].to_numpy(), people["age"].to_numpy()

    def mean_probability(coef, group=people["group"], x=x, age=age):
        b, c = (np.broadcast_to(group == level, len(x)) for level in "bc")
        return expit(coef @ [np.ones(len(x)), b, c, x, np.log(age), b * x, c * x]).mean()

    def effects(coef):
        levels = [mean_probability(coef, group=level) - mean_probability(coef, group="a") for level in "bc"]
        slopes = [
            mean_probability(coef, **{name: v + 1e-4}) - mean_probability(coef, **{name: v - 1e-4})
            for name, v in (("x", x), ("age", age))
        ]
        return np.array([*levels, *np.divide(slopes, 2e-4)])

    coef = result.table["coef"].to_numpy()
    jacobian = np.array([effects(coef + step) - effects(coef - step) for step in 1e-4 * np.eye(7)]).T / 2e-4
    errors = np.sqrt(np.diag(jacobian @ result.covariance.to_numpy() @ jacobian.T))
    assert_allclose(result.margins()[["effect", "se"]].T, [effects(coef), errors], rtol=1e-4)


def test_margins_of_coded_numbers_steps_and_splines(people):
    effects = infer("y ~ C(count, Treatment(2)) + I(age > 40) + bs(x, df=4)", people).margins()["effect"]
    assert list(effects.index) == ["count: 0 vs 2", "count: 1 vs 2", "count: 3 vs 2", "age", "x"]
    assert effects.isna().tolist() == [False, False, False, True, False]


def test_new_rows_keep_their_order_and_the_fitted_transforms(people):
    result = infer("y ~ bs(age, df=5) + scale(x) * group", people)
    new = people.iloc[[200, 3, 77]].copy()
    new.loc[3, "x"] = np.nan
    predicted = result.predict(new[["x", "group", "age"]])
    assert_frame_equal(predicted.loc[[200, 77]], result.predict().loc[[200, 77]])
    assert list(predicted.index) == [200, 3, 77]
    assert predicted.loc[3].isna().all()
    assert result.predict(new[:0]).shape == (0, 3)


def test_class_intervals_match_the_binary_model_when_both_are_saturated(people):
    new = {"group": ["a", "b", "c"]}
    for label in ("high", "mid"):
        many = infer("kind ~ group", people).predict(new, level=0.9).filter(regex=f"_{label}$")
        assert_allclose(many, infer(f"I(kind == '{label}') ~ group", people, level=0.9).predict(new))


@pytest.mark.parametrize(
    ("formula", "change", "message"),
    [
        ("y ~ group", {"group": "z"}, "'z', which the fitted rows did not"),
        ("y ~ C(count)", {"count": 9}, "'9', which the fitted rows did not"),
        ("y ~ x", {"x": "text"}, "held numbers"),
        ("y ~ log(age)", {"age": 0}, "is -inf in the row with index 0"),
        ("y ~ I(x - x.mean())", {}, "depends on the other rows"),
    ],
)
def test_rows_that_cannot_be_predicted_are_refused(people, formula, change, message):
    with pytest.raises(InputError, match=message):
        infer(formula, people).predict(people.assign(**change))


def test_an_offset_is_never_forgotten_or_ignored(people):
    by_name, by_array = (infer("y ~ x", people, offset=offset) for offset in ("shift", people["shift"].to_numpy()))
    assert_frame_equal(by_name.predict(people), by_array.predict(people, offset="shift"))
    with pytest.raises(InputError, match="fitted with an offset"):
        by_array.predict(people)
    with pytest.raises(InputError, match="without an offset"):
        infer("y ~ x", people).predict(people, offset="shift")


def test_an_empty_cell_gets_no_prediction_or_margin(people):
    people["old"] = np.where((people["age"] > 45) & (people["group"] != "c"), "yes", "no")
    with pytest.warns(UserWarning, match="Aliased"):
        result = infer("y ~ group * old", people)
    with pytest.warns(UserWarning, match="aliased"):
        predicted = result.predict({"group": ["b", "c", "c"], "old": ["yes", "yes", "no"]})
    assert predicted["probability"].isna().tolist() == [False, True, False]
    assert result.margins()["effect"].isna().tolist() == [False, True, True]
