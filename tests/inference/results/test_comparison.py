import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from logitkit import InputError, infer


def test_a_larger_formula_is_compared_on_the_rows_that_both_can_use(people):
    people.loc[::4, "age"] = np.nan
    small, large = (infer(formula, people.dropna()) for formula in ("y ~ x", "y ~ x + age + group"))
    statistic = small.deviance - large.deviance
    test = [statistic, 3, stats.chi2.sf(statistic, 3)]
    assert_allclose(infer("y ~ x", people).compare(large.formula), [*test, small.aic, large.aic, 225])
    assert_allclose(infer(large.formula, people).compare("y ~ x"), [*test, large.aic, small.aic, 225])


def test_nesting_is_judged_by_the_columns_and_not_their_names(people):
    result = infer("y ~ ns(age, 3) + x", people)
    assert result.compare("y ~ I(2 * age) + x")["df"] == 2
    rival = result.compare("y ~ log(age) + x")
    assert np.isnan(rival["p"])
    assert rival["other_aic"] == pytest.approx(infer("y ~ log(age) + x", people).aic)


def test_a_curve_is_straightened_in_its_interactions_too(people):
    people["my age"] = people["age"]
    result = infer("y ~ ns(log(`my age`), 3) * group", people, cluster="site")
    assert_allclose(
        result.nonlinearity_tests().iloc[0], result.compare("y ~ log(age) * group")[["df", "statistic", "p"]]
    )


def test_another_outcome_is_refused(people):
    with pytest.raises(InputError, match="same outcome"):
        infer("y ~ x", people).compare("kind ~ x")
