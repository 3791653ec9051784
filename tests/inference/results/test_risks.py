import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from logitkit import InputError, infer


def test_a_two_by_two_table_gives_the_textbook_figures():
    risks = infer("ill ~ x", {"x": [0, 1], "ill": [10, 30], "n": [100, 120]}, trials="n").risks("x")
    assert list(risks.index) == [0, 1, "difference", "ratio"]
    assert_allclose(risks["estimate"], [0.1, 0.25, 0.15, 2.5])
    ends = stats.norm.ppf([0.025, 0.975])
    assert_allclose(risks.loc["difference", ["ci_low", "ci_high"]], 0.15 + ends * np.sqrt(0.09 / 100 + 0.1875 / 120))
    assert_allclose(risks.loc["ratio", ["ci_low", "ci_high"]], 2.5 * np.exp(ends * np.sqrt(0.9 / 10 + 0.75 / 30)))


def test_risks_are_mean_predictions_within_each_subgroup(people):
    people["old"] = people["age"] > 45
    result = infer("y ~ group * x", people, weights="count")
    risks = result.risks("group", by="old")["estimate"]
    old = people[people["old"]]
    a, c = (np.average(result.predict(old.assign(group=level))["probability"], weights=old["count"]) for level in "ac")
    assert_allclose(risks[True][["a", "c", "difference: c vs a", "ratio: c vs a"]], [a, c, c - a, c / a])


def test_a_number_needs_its_values_and_classes_sum_to_one(people):
    result = infer("kind ~ ns(age, 2)", people)
    with pytest.raises(InputError, match=r"at=\["):
        result.risks("age")
    with pytest.raises(InputError, match="Did you mean 'age'"):
        result.risks("agee")
    assert result.risks("age", at=[30, 60])["estimate"].xs(60, level="age").sum() == pytest.approx(1)
