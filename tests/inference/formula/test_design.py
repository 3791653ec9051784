import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from logitkit import infer


@pytest.mark.parametrize(
    "terms", ["bs(age, df=5)", "scale(x) * group", "poly(x, 2) + I(center(`my age`)**2)", "cr(x, df=3) - 1"]
)
def test_weights_place_knots_and_centres_as_repeated_rows_do(people, terms):
    people["my age"], people["count"] = people["age"], people["count"] * (1 + 3 * (people["age"] > 50))
    weighted = infer(f"y ~ {terms}", people, weights="count")
    repeated = infer(f"y ~ {terms}", people.loc[people.index.repeat(people["count"])])
    assert_frame_equal(weighted.table, repeated.table, rtol=1e-6)


def test_huge_weights_are_not_written_out(people):
    people["count"] += 1
    few, many = (infer("y ~ center(x)", people, frequency_weights=people["count"] * times) for times in (1, 10**9))
    assert_allclose(many.table["coef"], few.table["coef"], atol=1e-4)
