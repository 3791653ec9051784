"""The target's classes, their spellings, and which is positive."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from tables.customers import customers

from logitkit import InputError, train
from logitkit.tables.columns.labels import find_classes, read_labels
from logitkit.tables.reading import read_table
from logitkit.tables.training.examples import read_examples

pytestmark = pytest.mark.filterwarnings("ignore::logitkit.tables.model.DataWarning")


def labelled(labels, roles=None, positive=None, label_map=None):
    frame = pd.DataFrame({"x": np.linspace(0, 1, len(labels)), "y": labels})
    return read_examples(read_table(frame), "y", roles or {}, positive, label_map)


def classes_of(source, positive=None):
    column = read_table(source).column("y")
    return find_classes(column, read_labels(column, None), positive, trusted=False)[0]


@pytest.mark.parametrize(
    ("common", "rare", "classes"),
    [
        ("Yes", "No", ["No", "Yes"]),
        (1, 0, [0, 1]),
        ("+1", "-1", [-1, 1]),
        (1.0, 0.0, [0, 1]),
        (True, False, [False, True]),
        ("TRUE", "FALSE", ["FALSE", "TRUE"]),
        ("Y", "N", ["N", "Y"]),
        ("stay", "leave", ["stay", "leave"]),
        ("benign", "malignant", ["benign", "malignant"]),
        (4, 2, [4, 2]),
    ],
)
def test_the_positive_class_is_the_obvious_one_or_else_the_rarer(common, rare, classes):
    found = labelled([common] * 7 + [rare] * 3).classes
    assert [(type(label), label) for label in found] == [(type(label), label) for label in classes]


def test_the_positive_class_can_be_set():
    found = labelled(["Yes"] * 3 + ["No"] * 7, positive=" no")
    assert (found.classes, found.y.tolist()) == (["Yes", "No"], [0] * 3 + [1] * 7)
    with pytest.raises(InputError, match="positive= is 'maybe', but the classes are 'No' and 'Yes'"):
        labelled(["Yes", "No"] * 5, positive="maybe")


def test_spellings_of_a_label_are_one_class_and_rows_without_one_are_counted():
    labels = ["fire ", "Fire", "fire", "not  fire", "not fire", "not fire", "NOT FIRE", None, "?", " "]
    found = labelled(labels)
    assert (found.classes, found.rows_left_out, found.fields.n_rows) == (["not fire", "fire"], 3, 7)
    model = train(pd.DataFrame({"x": np.linspace(0, 1, 10), "y": labels}), "y", C=1)
    assert "3 rows of the DataFrame have no 'y' and were left out." in model.warnings


def test_labels_can_be_mapped_even_when_they_hold_an_equals_sign():
    found = labelled(["<=5", "<=5.", ">5", ">5.", "x"] * 3, label_map=["<=5.=<=5", ">5.=>5", "x="])
    assert (found.classes, found.rows_left_out) == (["<=5", ">5"], 3)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a"] * 10, "holds only 'a'"),
        ([None] * 10, "holds nothing"),
        (np.linspace(0, 1, 50), "looks continuous"),
        (np.arange(300) % 60, "looks continuous"),
        ([f"${row},000.50" for row in range(1, 30)], "looks continuous"),
        ([f"k{row // 2}" for row in range(2002)], "the limit is 1,000 classes"),
        (["Yes", "No"] * 5 + ["Yse"], "row 11 .*'Yse' is the only row of its class"),
        ([0, 0, 1, 1], "4 labelled rows"),
    ],
)
def test_unusable_targets(labels, message):
    with pytest.raises(InputError, match=message):
        labelled(labels)


def test_many_numbered_classes_are_allowed_on_request():
    assert labelled(np.arange(300) % 60, roles={"y": "categorical"}).classes == list(range(60))


def test_labels_that_look_blank_can_be_named():
    frame = customers(200)[["tenure", "contract"]].replace({"Monthly": "NA"})
    assert "label_map={'NA': 'NAME'}" in train(frame, "contract", C=1).assessment.notes[0]
    assert train(frame, "contract", C=1, label_map=["NA=Americas"]).classes == ["Americas", "One year", "Two year"]
    frame = customers(200)[["tenure", "Churn"]].replace({"No": ""})
    with pytest.raises(InputError, match=r"label_map={'': 'NAME'}"):
        train(frame, "Churn")
    model = train(frame, "Churn", C=1, label_map=["=No", "Yse=Yes"])
    assert (model.classes, model.assessment.rows) == (["No", "Yes"], 200)
    assert "changed nothing for 'yse'" in model.assessment.notes[0]


def test_a_rule_for_the_test_file_is_not_called_idle(later):
    model = train(customers(200), "Churn", C=1, test=later.replace({"Yes": "Left"}), label_map=["Left=Yes"])
    assert model.assessment.notes == []


def test_classes_that_differ_only_in_case_are_not_merged_silently():
    with pytest.raises(InputError, match="differ only in letter case"):
        classes_of(pd.DataFrame({"y": ["AA", "Aa", "aa"] * 9}))


def test_a_labelled_one_is_positive_though_it_is_the_commoner(tmp_path):
    labels = {"y": {0: "stayed", 1: "moved"}}
    pyreadstat.write_dta(pd.DataFrame({"y": [1] * 7 + [0] * 3}), str(tmp_path / "a"), variable_value_labels=labels)
    assert classes_of(tmp_path / "a") == ["stayed", "moved"]
    assert classes_of(tmp_path / "a", positive="0") == classes_of(tmp_path / "a", "Stayed") == ["moved", "stayed"]


@pytest.fixture
def two_spellings():
    x = np.random.default_rng(0).normal(size=120) + np.tile([0, 2, 0.5, 2.5], 30)
    return pd.DataFrame({"x": x, "y": np.tile(["0", "1", "false", "true"], 30)})


def test_a_flag_in_two_spellings_is_refused_with_the_mapping_that_settles_it(two_spellings):
    with pytest.raises(InputError, match=r"label_map={'0': 'false', '1': 'true'}"):
        train(two_spellings, "y")
    assert list(train(two_spellings, "y", label_map=["0=false", "1=true"], C=1).classes) == ["false", "true"]


def test_a_role_accepts_both_spellings_as_classes(two_spellings):
    assert len(train(two_spellings, "y", roles={"y": "categorical"}, C=1).classes) == 4
