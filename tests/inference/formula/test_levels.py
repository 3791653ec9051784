import pandas as pd
import pytest

from logitkit import infer
from logitkit.inference.formula.levels import natural_order


@pytest.mark.parametrize(
    "levels",
    [
        ["0-39g/day", "40-79", "80-119", "120+"],
        ["Under 18", "18-64", "65", ">65", "unknown"],
        ["(-inf,-5]", "(-5,0]", "(0,100]", "(100,200]", "(1000,inf]"],
        ["$900-$999", "$1,000-$9,999", "$10,000+"],
        ["week 2", "week 10"],
    ],
)
def test_natural_order(levels):
    assert natural_order(sorted(levels)) == levels


def test_the_lowest_band_is_the_reference_unless_an_order_was_given(people):
    people["band"] = people["group"].map({"a": "5-9", "b": "10-14", "c": "100+"})
    assert list(infer("y ~ band", people).table.index[1:]) == ["band[T.10-14]", "band[T.100+]"]
    people["band"] = pd.Categorical(people["band"], ["100+", "10-14", "5-9"])
    assert infer("y ~ band", people).reference_levels == {"band": "100+"}
