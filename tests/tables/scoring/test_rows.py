import pickle
import warnings
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from tables.applicants import applicants, awkward_applicants, random_model

from logitkit import InputError, train
from logitkit.tables import model as model_module
from logitkit.tables.reading import ReadOptions

pytestmark = pytest.mark.filterwarnings("ignore::logitkit.tables.model.DataWarning")

ROW = applicants(9, seed=5).assign(zip="00007").iloc[0].to_dict()


def outcome(model, source):
    """The probabilities and the warnings, or the error, with the source's own name taken out."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            result = model.predict_proba(source).tolist()
        except InputError as error:
            result = str(error).replace("the DataFrame", "the input")
    return result, sorted(str(warning.message).replace("the DataFrame", "the input") for warning in caught)


@pytest.mark.parametrize("kind", ["linear", "additive"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_dict_gets_the_bits_of_a_batch_with_no_table_built(kind, n_classes, monkeypatch):
    model, rows = random_model(kind, n_classes), awkward_applicants()
    expected = model.predict_proba(rows)
    monkeypatch.setattr(model_module, "Scorer", None)
    assert_array_equal(np.vstack([model.predict_proba(row) for row in rows.to_dict("records")]), expected)


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("income", [None, pd.NA, "", " n/a", "12000", "1.200", "1,200.5", "lots", True, 1e9, 1e200, np.inf]),
        ("income", [np.float32(0.1), np.int8(3), Decimal("12000.5"), "unknown"]),
        ("zip", [7, 7.0, np.int64(7), 7.5, "007", None, np.nan, "none", 10**30]),
        ("owner", [True, np.False_, 0, "Y", "perhaps", "\u200byes", "ＮＡ"]),  # noqa: RUF001
        ("opened", ["2020-02-29", "2020-02-30", "2020-02-29T23:30", "29 Feb 2020", date(2020, 2, 29), pd.NaT, "", 5]),
        ("opened", [datetime(2020, 2, 29, 23, tzinfo=timezone(timedelta(hours=-5))), np.datetime64("2020-02-29T01")]),
    ],
)
def test_any_cell_gets_the_answer_warning_or_error_that_it_gets_in_a_table(column, cells):
    model = random_model("additive", 2)
    for cell in cells:
        row = ROW | {column: cell}
        assert outcome(model, row) == outcome(model, pd.DataFrame([row], dtype=object)), cell


def test_units_and_named_blanks_are_read_as_in_a_table():
    frame = pd.DataFrame({"rate": ["5%", "20%"] * 50, "n": [1, -99, 3, 4] * 25, "y": [0, 1, 0, 1, 1] * 20})
    model = train(frame, "y", C=1, reading=ReadOptions(missing=["-99"]))
    for row in ({"rate": "12%", "n": -99}, {"rate": 12, "n": 1}, {"rate": None, "n": -99.0}):
        assert outcome(model, row) == outcome(model, pd.DataFrame([row]))


def test_predict_takes_a_dict_or_a_list_even_of_a_model_with_text(churn, later):
    rows = later[:30].to_dict("records")
    expected = churn.predict(later[:30], explain=2)
    pd.testing.assert_frame_equal(churn.predict(rows, explain=2), expected)
    pd.testing.assert_frame_equal(churn.predict(rows[0], explain=2), expected[:1])
    assert_array_equal(churn.predict_proba(rows[0]), churn.predict_proba(later[:1]))


@pytest.mark.parametrize("name", ["application_id", "Application ID", "something else"])
@pytest.mark.parametrize("cell", ["A7", 7, 10**30])
def test_predict_gives_a_lone_dict_the_output_that_it_has_in_a_list(name, cell):
    model = random_model("additive", 3)
    row = {key: value for key, value in ROW.items() if key != "application_id"} | {name: cell}
    pd.testing.assert_frame_equal(model.predict(row), model.predict([row]))


def test_keys_are_matched_as_columns_are_and_one_left_out_is_never_a_blank():
    model = random_model("linear", 2)
    shouted = {name.upper(): cell for name, cell in ROW.items()}
    assert_array_equal(model.predict_proba([ROW, shouted]), np.tile(model.predict_proba(ROW), (2, 1)))
    without = {name: cell for name, cell in ROW.items() if name != "income"}
    with pytest.raises(InputError, match="no column 'income'"):
        model.predict_proba(without)
    with pytest.raises(InputError, match="Row 2 lacks 'income'"):
        model.predict_proba([ROW, without])
    with pytest.raises(InputError, match="A dict is one row"):
        model.predict_proba({name: [cell, cell] for name, cell in ROW.items()})


def test_a_model_that_has_scored_a_dict_still_pickles():
    model = random_model("additive", 2)
    expected = model.predict_proba(ROW)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(ROW), expected)
