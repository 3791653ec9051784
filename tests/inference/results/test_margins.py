import numpy as np
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy.special import expit
from study_data import numerical_errors

from logitkit import infer


def test_margins_agree_with_statsmodels(people):
    people["member"] = np.where(people["group"] == "b", "yes", "no")
    theirs = smf.logit("y ~ member + x + age", people).fit(disp=0).get_margeff(dummy=True)
    ours = infer("y ~ member + x + age", people).margins()
    assert list(ours.index) == ["member: yes vs no", "x", "age"]
    assert_allclose(ours[["effect", "se", "p"]].T, [theirs.margeff, theirs.margeff_se, theirs.pvalues], rtol=1e-6)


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


@pytest.mark.parametrize(("values", "effect"), [([0, 1], 0.19), ([1, 2], 0.19), ([0, 10], 0.019)])
def test_a_column_with_two_values_has_a_difference_and_no_slope(values, effect):
    margins = infer("y ~ x", {"x": values, "y": [100, 20], "n": [10_000, 100]}, trials="n").margins()
    assert margins["effect"]["x"] == pytest.approx(effect)


def test_ordinal_margins_follow_the_delta_method(voters):
    result = infer("leaning ~ vote + age", voters, ordinal=True)

    def shares(coef, vote=voters["vote"], age=voters["age"]):
        below = expit(coef[:4, None] - np.asarray(coef[4] * vote + coef[5] * age)).mean(axis=1)
        return np.diff(below, prepend=0, append=1)

    def effects(coef):
        slopes = (shares(coef, age=voters["age"] + 0.01) - shares(coef, age=voters["age"] - 0.01)) / 0.02
        return np.column_stack([shares(coef, vote=1) - shares(coef, vote=0), slopes]).ravel()

    expected = [effects(result.table["coef"].to_numpy()), numerical_errors(effects, result)]
    assert_allclose(result.margins()[["effect", "se"]].T, expected, rtol=1e-5)
