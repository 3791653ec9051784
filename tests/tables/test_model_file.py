import json
import os
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from logitkit import InputError, load
from logitkit.tables.saving.output import atomic_output, check_outputs, write_text, write_texts

FORMAT_1 = Path(__file__).parent / "format_1"


def test_a_loaded_model_predicts_the_same_bits(churn, later, tmp_path):
    churn.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert_array_equal(loaded.predict_proba(later), churn.predict_proba(later))
    assert loaded.to_json() == churn.to_json()


@pytest.mark.filterwarnings("ignore::logitkit.tables.model.DataWarning")
def test_a_format_1_file_keeps_its_predictions():
    """These files are never regenerated: they stand for the models that users have saved."""
    expected = pd.read_csv(FORMAT_1 / "scored.csv")
    scored = load(FORMAT_1 / "model.json").predict(FORMAT_1 / "rows.csv")
    assert scored["prediction"].tolist() == expected["prediction"].tolist()
    assert_allclose(scored["probability_Yes"], expected["probability_Yes"], rtol=1e-12)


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


def test_an_output_never_replaces_an_input_by_any_of_its_names(tmp_path):
    source = tmp_path / "data.csv"
    source.write_text("precious")
    (tmp_path / "soft").symlink_to(source)
    os.link(source, tmp_path / "hard")
    for name in ("data.csv", "soft", "hard", f"../{tmp_path.name}/data.csv"):
        with pytest.raises(InputError, match="is an input"):
            write_text(tmp_path / name, "lost", [source])
    assert source.read_text() == "precious"
    with pytest.raises(InputError, match="two outputs"):
        check_outputs([tmp_path / "a", tmp_path / "a"])


def test_a_failed_write_leaves_everything_as_it_was(tmp_path):
    def interrupted():
        with atomic_output(tmp_path / "old") as scratch:
            scratch.write_text("half")
            raise KeyboardInterrupt

    (tmp_path / "old").write_text("whole")
    with pytest.raises(KeyboardInterrupt):
        interrupted()
    with pytest.raises(InputError, match="no folder"):
        write_texts({tmp_path / "new": "a", tmp_path / "absent" / "new": "b"})
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old": "whole"}


@pytest.mark.skipif(os.name == "nt", reason="Windows has no permission bits")
def test_a_replaced_file_stays_private(tmp_path):
    (tmp_path / "scores").touch(0o600)
    write_text(tmp_path / "scores", "new")
    assert (tmp_path / "scores").stat().st_mode & 0o777 == 0o600
