"""Each column's role."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from tables.customers import customers

from logitkit import InputError, train
from logitkit.tables.reading import read_table
from logitkit.tables.training.examples import read_examples

pytestmark = pytest.mark.filterwarnings("ignore::logitkit.tables.model.DataWarning")

N = 200
RNG = np.random.default_rng(0)


def examples(frame, target="y", roles=None):
    return read_examples(read_table(frame), target, roles or {}, None, None)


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


def test_roles_of_compact_dates_counts_and_phone_numbers():
    frame, rng = customers(200), np.random.default_rng(0)
    distinct = rng.permutation(10_000)[:200]
    table = pd.DataFrame(
        {
            "joined": frame["joined"].str.replace("-", "").astype(int),
            "revenue": 20_000_000 + 50 * distinct,
            "number of calls": distinct,
            "order number": distinct,
            "contact": [f"+1 (555) 123-{number:04}" for number in distinct],
        }
    )
    model = train(table.assign(y=frame["Churn"]), "y", C=1)
    assert list(model.columns.values()) == ["date", "numeric", "numeric", "id", "id"]
    assert_array_equal(model.predict_proba(table), model.predict_proba(table.assign(joined=frame["joined"])))


def test_a_date_with_blanks_and_no_time_of_day_has_no_hours():
    frame = customers()[["joined", "Churn"]]
    frame.loc[::2, "joined"] = None
    model = train(frame, "Churn", C=1)
    assert [encoding.part for encoding in model.file.encodings] == ["time", "weekday"]
    assert not any("(blank)" in effect.change for effect in model.drivers()[0].effects)
