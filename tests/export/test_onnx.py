import json

import numpy as np
import pandas as pd
import pytest
from export.spelled import WRITTEN_DATES, model_of
from numpy.testing import assert_allclose
from tables.applicants import awkward_applicants, random_model

from logitkit import InputError, train
from logitkit.tables.reading import ReadOptions

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")


def session_of(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.to_onnx(), options)


def run(session, rows):
    inputs = {}
    for column in session.get_inputs():
        cells = rows[column.name]
        if column.type == "tensor(string)":
            values = np.array(["" if pd.isna(cell) else str(cell) for cell in cells], dtype=object)
        else:
            values = pd.to_numeric(cells, errors="coerce").to_numpy(float)
        inputs[column.name] = values.reshape(-1, 1)
    return session.run(["probabilities"], inputs)[0]


def test_every_kind_of_term_and_cell_agrees_with_predict(generated):
    model, rows = generated
    onnx.checker.check_model(onnx.load_from_string(model.to_onnx()), full_check=True)
    session = session_of(model)
    expected = model.predict_proba(rows)
    assert_allclose(run(session, rows), expected, rtol=0, atol=1e-9)
    assert_allclose(run(session, rows[:1]), expected[:1], rtol=0, atol=1e-9)
    assert run(session, rows[:0]).shape == (0, len(model.classes))


def test_public_tables_agree_with_predict(public):
    model, rows = public
    assert_allclose(run(session_of(model), rows), model.predict_proba(rows), rtol=0, atol=1e-9)


def test_the_inputs_are_the_used_columns_and_the_metadata_has_the_decision():
    model = random_model("additive", 2)
    session = session_of(model)
    inputs = {column.name: (column.type, column.shape[1]) for column in session.get_inputs()}
    assert list(inputs) == [name for name, role in model.columns.items() if role != "id"]
    assert (inputs["age"], inputs["town"]) == (("tensor(double)", 1), ("tensor(string)", 1))
    metadata = session.get_modelmeta().custom_metadata_map
    assert (json.loads(metadata["classes"]), json.loads(metadata["threshold"])) == (model.classes, model.threshold)


def test_dates_over_eight_centuries():
    model = random_model("additive", 2)
    session = session_of(model)
    seconds = np.random.default_rng(0).integers(-(10**10), 15 * 10**9, 150)
    rows = awkward_applicants().assign(opened=np.datetime_as_string(seconds.astype("datetime64[s]"), timezone="UTC"))
    assert_allclose(run(session, rows), model.predict_proba(rows), rtol=0, atol=1e-9)


@pytest.mark.parametrize("cells", WRITTEN_DATES, ids=lambda cells: cells[0])
def test_dates_as_people_write_them(cells):
    model = model_of(cells, roles={"x": "date"})
    rows = pd.DataFrame({"x": cells})
    expected = model.predict_proba(rows)
    assert len(np.unique(expected[:, 1])) == len(cells)
    assert_allclose(run(session_of(model), rows), expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("bad", ["01/02/2024", "2024-13-01", "2023-02-29", "2024-01-31 13:00 pm", "soon"])
def test_what_is_no_date_stops_the_run_and_names_the_column(bad):
    session = session_of(model_of(["2024-01-01", "2024-06-01"]))
    with pytest.raises(Exception, match="Column x must hold dates"):
        run(session, pd.DataFrame({"x": ["2024-02-29", "NA", bad]}))


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1%", "12.5%", "40%"], [0.01, 0.125, 0.4]),
        (["1.200,50 €", "7,25 €", "2.000 €"], [1200.5, 7.25, 2000]),
        (["50 kg", "72.5 kg", "90 kg"], [50, 72.5, 90]),
        (["9:30", "1:45 pm", "22:00:36"], [9.5, 13.75, 22.01]),
    ],
)
def test_a_number_with_a_unit_comes_as_a_double(cells, numbers):
    model = model_of(cells, roles={"x": "numeric"})
    expected = model.predict_proba(pd.DataFrame({"x": cells}))
    assert len(np.unique(expected[:, 1])) == len(cells)
    assert_allclose(run(session_of(model), pd.DataFrame({"x": numbers})), expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        ([45000.0, 45100.75, 45400.0], {"roles": {"x": "date"}}),
        ([1_600_000_000, 1_650_003_600, 1_700_000_000], {"roles": {"x": "date"}}),
        ([1_600_000_000 * 10**9, 1_650_002_400 * 10**9, 1_700_000_000 * 10**9], {"roles": {"x": "date"}}),
        ([1e-5, 2.5e-10, 1 / 3], {"roles": {"x": "categorical"}}),
        (["CC", "Cc", "cc"], {}),
        ([1.0, 5.0, -99.0], {"reading": ReadOptions(missing=["-99"])}),
    ],
)
def test_the_ways_of_writing_a_column_that_training_recorded(cells, options):
    frame = pd.DataFrame({"x": cells * 40, "y": [0, 0, 1, 0, 1, 1, 1, 0, 1, 0, 1, 0] * 10})
    model = train(frame, "y", C=1, **options)
    expected = model.predict_proba(frame[:3])
    assert len(np.unique(expected[:, 1])) == 3
    assert_allclose(run(session_of(model), frame[:3]), expected, rtol=0, atol=1e-9)


def test_text_and_libsvm_are_refused_by_name(with_text, tmp_path):
    with pytest.raises(InputError, match="Column 'note' is text"):
        with_text.to_onnx()
    (tmp_path / "train").write_text("+1 1:1 3:0.5\n-1 2:1 3:0.5\n" * 10)
    with pytest.raises(InputError, match="LIBSVM"):
        train(tmp_path / "train", C=1).to_onnx()
