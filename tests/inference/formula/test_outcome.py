import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from logitkit import InputError, infer

COUNTS = {"exposed": [1, 1, 0, 0], "ill": [1, 0, 1, 0], "count": [30, 10, 10, 40]}


@pytest.mark.parametrize(
    ("no", "yes"), [("no", "yes"), (False, True), ("no", "Yes"), (-1, 1), (1, 2), ("none", "flu"), ("<=50K", ">50K")]
)
def test_the_event_is_the_obvious_class_and_is_stated(no, yes):
    result = infer("ill ~ exposed", COUNTS | {"ill": [yes, no, yes, no]}, weights="count")
    assert result.event == yes
    assert f"ill = {yes}, against {no}" in str(result)
    assert result.table.loc["exposed", "odds_ratio"] == pytest.approx(12)


@pytest.mark.parametrize("labels", [("fraud", "not fraud"), ("Diabetic", "Non-diabetic"), ("smoker", "nonsmoker")])
def test_a_label_that_denies_the_other_is_the_reference(people, labels):
    result = infer("said ~ x", people.assign(said=np.where(people["y"], *labels)))
    assert result.event == labels[0]
    assert_frame_equal(result.table, infer("y ~ x", people).table)


def test_reference_levels_can_be_chosen_and_are_stated(people):
    people["size"] = pd.Categorical(people["group"], ["unused", "c", "b", "a"])
    result = infer("C(kind, Treatment('mid')) ~ size + C(count, Treatment(2))", people)
    assert result.classes == ["mid", "high", "low"]
    assert result.reference_levels == {"size": "c", "C(count, Treatment(2))": 2}
    assert "size = c" in str(result)
    assert infer("C(y, Treatment(1)) ~ x", people).event == 0


@pytest.mark.parametrize(("common", "rare"), [(1, 2), ("control", "case"), ("stay", "churn"), ("benign", "Malignant")])
def test_the_event_is_the_class_that_train_flags(people, common, rare):
    assert infer("said ~ x", people.assign(said=np.where(people["age"] > 55, rare, common))).event == rare


def test_an_event_in_doubt_is_asked_for(people):
    people["said"] = np.where(people["age"] > 55, "bad", "good")
    with pytest.raises(InputError, match="event='bad' or event='good'"):
        infer("said ~ x", people)
    bad, good = (infer("said ~ x", people, event=event) for event in ("bad", "good"))
    assert_allclose(bad.table["coef"], -good.table["coef"])
    assert_frame_equal(bad.table, infer("I(age > 55) ~ x", people).table)
    assert infer("y ~ x", people, event="0").event == 0
    assert infer("said ~ x", people.assign(said=pd.Categorical(people["said"], ["good", "bad"]))).event == "bad"


@pytest.mark.parametrize(
    ("formula", "event", "message"),
    [("y ~ x", 2, "classes are 0 and 1"), ("kind ~ x", "low", "two classes"), ("C(y, Treatment(1)) ~ x", 1, "once")],
)
def test_an_event_that_cannot_be_is_refused(people, formula, event, message):
    with pytest.raises(InputError, match=message):
        infer(formula, people, event=event)


@pytest.mark.parametrize(
    "order", [["Low", "Medium", "High"], ["<5", "5-9", "10+"], ["stage 2", "stage 9", "stage 10"], [-1, 2, 10]]
)
def test_ordinal_classes_take_their_evident_order(people, order):
    people["grade"] = people["kind"].map(dict(zip(["low", "mid", "high"], order, strict=True)))
    assert infer("grade ~ x", people, ordinal=True).classes == order


def test_ordinal_classes_are_never_put_in_alphabetical_order(people):
    order = ["low", "mid", "high"]
    with pytest.raises(InputError, match=r"C\(kind, levels="):
        infer("kind ~ x", people, ordinal=True)
    assert infer(f"C(kind, levels={order}) ~ x", people, ordinal=True).classes == order
    assert infer("kind ~ x", people.assign(kind=pd.Categorical(people["kind"], order)), ordinal=True).classes == order
    assert infer("C(group, levels=['a', 'b', 'c']) ~ x", people, ordinal=True).classes == ["a", "b", "c"]
