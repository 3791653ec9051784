import json
import re
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from tables.applicants import awkward_applicants, random_model

from logitkit import InputError, load

FORMAT_1 = Path(__file__).parent / "format_1"
FORMAT_2 = Path(__file__).parent / "format_2"
MANUAL = Path(__file__).parents[3] / "docs" / "model-file.md"

pytestmark = pytest.mark.filterwarnings("ignore::logitkit.tables.model.DataWarning")


def scored_by_the_manual(model, rows):
    """The manual's code imports nothing of logitkit."""
    code = re.search(r"```python\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[1]
    assert "logitkit" not in code
    namespace = {}
    exec(code, namespace)
    saved = json.loads(model.to_json())
    cells = rows.astype(object).where(rows.notna() & ~rows.isin(["N/A", "?"]), None)
    return [namespace["probabilities"](saved, row) for row in cells.to_dict("records")]


def first_of(model, kind):
    return next(encoding for encoding in model["encodings"] if encoding["kind"] == kind)


def test_a_loaded_model_predicts_the_same_bits(churn, later, tmp_path):
    churn.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert_array_equal(loaded.predict_proba(later), churn.predict_proba(later))
    assert loaded.to_json() == churn.to_json()


@pytest.mark.parametrize("folder", [FORMAT_1, FORMAT_2], ids=["1", "2"])
def test_a_file_of_each_format_keeps_its_predictions(folder, tmp_path):
    """These files are never regenerated: they stand for the models that users have saved."""
    expected = pd.read_csv(folder / "scored.csv")
    load(folder / "model.json").save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text("utf-8"))["format_version"] == 2
    for path in (folder / "model.json", tmp_path / "again.json"):
        scored = load(path).predict(folder / "rows.csv")
        assert scored["prediction"].tolist() == expected["prediction"].tolist()
        assert_allclose(scored["probability_Yes"], expected["probability_Yes"], rtol=1e-12)


def test_the_kept_format_2_file_has_every_part_of_the_format():
    model = load(FORMAT_2 / "model.json")
    assert {encoding.kind for encoding in model.file.encodings} == {"curve", "category", "pair"}
    assert any(encoding.kind == "curve" and encoding.specials for encoding in model.file.encodings)
    assert model.effect("tenure").curve.low is not None
    assert model.drift(FORMAT_2 / "rows.csv")["psi"].notna().all()
    pd.testing.assert_frame_equal(model.scorecard(), pd.read_csv(FORMAT_2 / "scorecard.csv"))


@pytest.mark.parametrize("kind", ["linear", "additive"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_manual_is_enough_to_score_a_file(kind, n_classes):
    model, rows = random_model(kind, n_classes), awkward_applicants()
    assert_allclose(scored_by_the_manual(model, rows), model.predict_proba(rows), rtol=1e-12)


def test_the_manual_is_enough_to_score_a_trained_model_with_text(churn, later):
    rows = later.assign(joined=pd.to_datetime(later["joined"]))
    assert_allclose(scored_by_the_manual(churn, rows), churn.predict_proba(rows), rtol=1e-12)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda model: first_of(model, "curve")["knots"].reverse(), "knots must rise"),
        (lambda model: first_of(model, "curve")["specials"].append(0.123), "differ in length"),
        (lambda model: first_of(model, "pair")["cells"].reverse(), "cells must rise"),
        (lambda model: first_of(model, "pair")["cells"][-1].__setitem__(1, 999), "features of its sides"),
        (lambda model: first_of(model, "pair")["first"].update(column="customerID"), "suit its column"),
        (lambda model: model["errors"][0].pop(), "errors do not match"),
        (lambda model: model["training"]["class_shares"].pop(), "class shares"),
        (lambda model: model["distributions"][0]["shares"].pop(), "do not match the bins"),
        (lambda model: model["distributions"][0]["bins"].update(column="contract"), "must suit its encoding"),
        (lambda model: model["scorecard"]["terms"][0]["effects"][0].pop(), "do not match the ranges"),
        (lambda model: model["scorecard"]["intercepts"].pop(), "scorecard does not match"),
    ],
)
def test_damage_to_what_format_2_added_is_refused(tmp_path, damage, message):
    model = json.loads((FORMAT_2 / "model.json").read_text("utf-8"))
    damage(model)
    (tmp_path / "model.json").write_text(json.dumps(model))
    with pytest.raises(InputError, match=message):
        load(tmp_path / "model.json")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda model: model.update(format_version=3, shiny=1), "format 3, which is newer.*Upgrade"),
        (lambda model: model.update(format_version="1"), "damaged at 'format_version'"),
        (lambda model: model.pop("format"), "not a logitkit model"),
        (lambda model: model.pop("threshold"), "damaged at 'threshold'"),
        (lambda model: model.update(threshold=1.5), "damaged at 'threshold'"),
        (lambda model: model.update(threshold=None), "need a threshold"),
        (lambda model: model.update(positive="No"), "second of two"),
        (lambda model: model.update(classes=["yes", "Yes"]), "must be distinct"),
        (lambda model: model["coefficients"][0].pop(), "do not match the encodings"),
        (lambda model: model["intercepts"].append(0.0), "do not match the classes"),
        (lambda model: model.update(intercepts=[float("nan")]), "damaged at 'intercepts.0'"),
        (lambda model: model["encodings"][0].update(scale=0.0), "scale"),
        (lambda model: model["encodings"][0].update(column="note"), "suit its column"),
        (lambda model: model["encodings"][2]["names"].pop(), "differ in length"),
        (lambda model: model["encodings"][-1]["idf"].pop(), "differ in length"),
        (lambda model: model["columns"][1]["format"].update(decimal="x"), "damaged at 'columns.1.format'"),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, damage, message):
    model = json.loads((FORMAT_1 / "model.json").read_text())
    damage(model)
    (tmp_path / "model.json").write_text(json.dumps(model))
    with pytest.raises(InputError, match=message):
        load(tmp_path / "model.json")


@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n", b"\x80\x04\x95pickle", b'{"format": "logi', b'{"a":' * 9999])
def test_other_files_are_not_models(tmp_path, content):
    (tmp_path / "model.json").write_bytes(content)
    with pytest.raises(InputError, match=r"not a logitkit model|is damaged"):
        load(tmp_path / "model.json")
