import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from logitkit import InputError, infer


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
        ("y ~ I(x.rank())", {}, "depends on the other rows"),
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
