import pytest
from numpy.testing import assert_allclose
from scipy.special import logit

from logitkit import InputError, infer


def test_a_contrast_within_an_interaction_is_a_coefficient_under_another_reference(people):
    for options in ({}, {"interval": "profile"}, {"matched": "site"}):
        result = infer("y ~ group * x + age", people, **options)
        expected = infer("y ~ C(group, Treatment('b')) * x + age", people, **options).table.loc["x"]
        assert_allclose(
            result.contrast({"x": 3, "group": "b"}, {"x": 2, "group": "b"})[expected.index], expected, rtol=1e-5
        )


def test_a_contrast_and_an_effect_follow_a_spline(people):
    result = infer("y ~ rcs(age, 4) + x", people)
    curve = result.effect("age").curve
    median = curve.x[curve.values == 1].item()
    assert median == people["age"].quantile(0.5, interpolation="lower")
    row = result.contrast({"age": curve.x[5]}, {"age": median})
    assert_allclose([curve.values[5], curve.low[5], curve.high[5]], row[["odds_ratio", "or_low", "or_high"]])
    log_odds = logit(result.predict({"age": [curve.x[5], median], "x": 0})["probability"])
    assert row["coef"] == pytest.approx(log_odds[0] - log_odds[1])


def test_a_multinomial_contrast_has_a_row_for_each_class(people):
    result = infer("kind ~ x", people)
    assert_allclose(result.contrast({"x": 2}, {"x": 0})["coef"], 2 * result.table["coef"].xs("x", level="term"))
    assert result.effect("x").curve.values.shape[0] == 2


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        ({"x": 1}, {"x": 0}, "depends on 'group'"),
        ({"age": 50, "x": 1}, {"age": 40}, "Only one of the two"),
        ({"agee": 50}, {"agee": 40}, "Did you mean 'age'"),
        ({"age": "old"}, {"age": 40}, "holds numbers"),
        ({"age": 0}, {"age": 40}, "no finite value"),
        ({"group": "z", "x": 0}, {"group": "a", "x": 0}, "no level 'z'"),
        ({"age": 40}, {"age": 40}, "exactly 1"),
    ],
)
def test_a_contrast_that_is_not_defined_is_refused(people, a, b, message):
    with pytest.raises(InputError, match=message):
        infer("y ~ group * x + log(age)", people).contrast(a, b)
