import pickle

import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from logitkit import InputError, infer


@pytest.mark.parametrize(
    "term",
    ["I((x > 0) + (age > 40) + flag)", "I(np.add(x > 0, age > 40) + flag)", "I(-(x <= 0) + 1 + (age > 40) + flag)"],
)
def test_conditions_add_up(people, term):
    people["flag"] = people["count"] > 1
    people["total"] = (people["x"] > 0).astype(int) + (people["age"] > 40) + people["flag"]
    assert_allclose(infer(f"y ~ {term}", people).table, infer("y ~ total", people).table)


def test_conditions_add_up_in_the_outcome(people):
    assert infer("I((x > 0) + (age > 40)) ~ shift", people, ordinal=True).classes == [0, 1, 2]


@pytest.mark.parametrize(
    ("term", "fixed"),
    [
        ("I(age > age.median())", "I(age > {median})"),
        ("np.minimum(age, np.median(age))", "np.minimum(age, {median})"),
        ("I((`my age` - `my age`.median()) / len(x))", "I((age - {median}) / 300)"),
        ("cut(age, np.r_[0, age.quantile([0.5]), 200])", "cut(age, [0, {median}, 200])"),
        ("I(np.digitize(age, np.quantile(age, [0.5])))", "I(age >= {median})"),
    ],
)
def test_a_statistic_is_that_of_the_fitted_rows(people, term, fixed):
    people["my age"] = people["age"]
    new = people[people["age"] > 55]
    result, expected = (infer(f"y ~ {code}", people) for code in (term, fixed.format(median=people["age"].median())))
    assert_frame_equal(pickle.loads(pickle.dumps(result)).predict(new), expected.predict(new))


@pytest.mark.parametrize(
    "term", ["I(x.rank() > 290)", "I(x.cumsum())", "I(x.groupby(site).transform('mean'))", "I(x.shift(1).fillna(0))"]
)
def test_a_term_that_needs_the_other_rows_is_fitted_but_not_predicted(people, term):
    result = infer(f"I(age > 45) ~ {term}", people)
    assert "depends on the other rows" in str(result.summary())
    with pytest.raises(InputError, match="depends on the other rows"):
        result.predict(people[:20])


@pytest.mark.parametrize("term", ["I(age > 40 & flag)", "I(flag | age > 40)", "I(count == 1 & flag)"])
def test_a_comparison_that_python_would_split_is_refused(people, term):
    with pytest.raises(InputError, match="Put each comparison in brackets"):
        infer(f"y ~ {term}", people.assign(flag=people["x"] > 0))
