import numpy as np
import pandas as pd
import pytest
from tables.customers import customers

from logitkit import InputError
from logitkit.tables.reading import read_table
from logitkit.tables.training.examples import read_examples

N = 200
RNG = np.random.default_rng(0)


def examples(frame, target="y", roles=None, positive=None, label_map=None):
    return read_examples(read_table(frame), target, roles or {}, positive, label_map)


def labelled(labels, **options):
    return examples(pd.DataFrame({"x": np.linspace(0, 1, len(labels)), "y": labels}), **options)


def test_every_role_is_found():
    found = {column.name: column.role for column in examples(customers(), "Churn").columns}
    assert found == {
        "customerID": "id",
        "tenure": "numeric",
        "charges": "numeric",
        "contract": "categorical",
        "age": "numeric",
        "joined": "date",
        "note": "text",
        "country": "unused",
    }


@pytest.mark.parametrize(
    ("name", "cells", "role"),
    [
        ("n", np.arange(N), "id"),
        ("n", RNG.permutation(N) + 1, "id"),
        ("Unnamed: 0", RNG.permutation(10 * N)[:N], "id"),
        ("Account Number", RNG.permutation(10**6)[:N], "id"),
        ("salary", RNG.permutation(10**6)[:N], "numeric"),
        ("paid", RNG.permutation(10**6)[:N], "numeric"),
        ("number of calls", RNG.integers(0, 9, N), "numeric"),
        ("store_id", RNG.integers(100, 105, N), "categorical"),
        ("patient_id", np.arange(N) // 4, "id"),
        ("invoice_id", [f"C{row}" if row == 7 else str(row) for row in range(N)], "id"),
        ("zip", RNG.choice([10001, 94110, 60601], N), "categorical"),
        ("area", RNG.choice(["00731", "10001"], N), "categorical"),
        ("email", [f"user{row}@example.com" for row in range(N)], "id"),
        ("dependants", RNG.choice(["0", "1", "2", "3+"], N), "categorical"),
        ("grade", pd.Categorical(RNG.integers(1, 5, N)), "categorical"),
        ("member", RNG.random(N) < 0.5, "categorical"),
        ("method", RNG.choice(["Bank transfer by post", "Credit card by phone"], N), "categorical"),
        ("review", ["".join(RNG.choice(list("好坏很不吃贵快慢"), 8)) for _ in range(N)], "text"),
        ("ticked", RNG.choice(["x", ""], N), "categorical"),
        ("nothing", [" "] * N, "unused"),
    ],
)
def test_role_of_a_column(name, cells, role):
    frame = pd.DataFrame({name: cells, "x": np.linspace(0, 1, N), "y": np.arange(N) % 2})
    assert examples(frame).columns[0].role == role


def test_roles_can_be_overridden_and_mistakes_are_named():
    chosen = {"Tenure": "categorical", "note": "unused", "customerID": "numeric"}
    found = {column.name: column.role for column in examples(customers(), "Churn", chosen).columns}
    assert (found["tenure"], found["note"], found["customerID"]) == ("categorical", "unused", "numeric")
    for roles, message in [
        ({"tenur": "id"}, "Did you mean 'tenure'"),
        ({"tenure": "float"}, "must be one of numeric"),
        ({"contract": "numeric"}, "'contract', row 1 .* not a finite number"),
        ({"Churn": "unused"}, "is the target"),
    ]:
        with pytest.raises(InputError, match=message):
            examples(customers(), "Churn", roles)


def test_a_slip_in_a_column_of_numbers_does_not_make_it_categorical():
    frame = customers().astype({"charges": str})
    frame.loc[17, "charges"] = "12o.5"
    with pytest.raises(InputError, match=r"row 18 .*'12o.5' is not a number.*roles="):
        examples(frame, "Churn")


def test_a_table_of_ids_alone_is_refused():
    with pytest.raises(InputError, match=r"no column to predict from .*'id': named like an id"):
        examples(pd.DataFrame({"id": range(50), "y": [0, 1] * 25}))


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
    found = labelled(["fire ", "Fire", "fire", "not  fire", "not fire", "not fire", "NOT FIRE", None, "?", " "])
    assert (found.classes, found.rows_left_out, found.fields.n_rows) == (["not fire", "fire"], 3, 7)
    assert "3 rows of the DataFrame have no 'y' and were left out." in found.warnings(False)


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
