import io
import json

import pandas as pd
import pytest
from tables.applicants import JOB, applicants, random_model

from logitkit.cli import main

MARKUP = "<script>alert(1)</script>"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command beside a saved model, and give its exit code, output and remarks."""
    monkeypatch.chdir(tmp_path)
    random_model("additive", 2).save("model.json")

    def run(*words):
        with pytest.raises(SystemExit) as stop:
            main(words)
        return stop.value.code, *capsys.readouterr()

    return run


def test_export_writes_what_the_model_gives(run, tmp_path):
    pytest.importorskip("sqlglot")
    pytest.importorskip("onnx")
    model = random_model("additive", 2)
    code, query, _ = run("export", "model.json", "--to", "sql", "--dialect", "sqlite", "--table", "risk.loans")
    assert (code, query) == (0, model.to_sql("risk.loans", "sqlite") + "\n")
    assert run("export", "model.json", "--to", "onnx", "--out", "model.onnx")[0] == 0
    assert (tmp_path / "model.onnx").read_bytes() == model.to_onnx()


def test_a_scorecard_is_csv_and_its_cost_is_told(run):
    code, table, remarks = run("export", "model.json", "--to", "scorecard", "--doubling", "40")
    expected = random_model("additive", 2).scorecard(doubling=40)
    assert code == 0
    assert pd.read_csv(io.StringIO(table))["points"].tolist() == expected["points"].tolist()
    assert remarks.splitlines() == expected.attrs["summary"]
    assert run("export", "model.json", "--to", "scorecard", "--doubling", "40", "--out", "card.csv")[0] == 0
    pd.testing.assert_frame_equal(pd.read_csv("card.csv"), pd.read_csv(io.StringIO(table)))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--to", "onnx", "--dialect", "spark"], "--dialect goes with --to sql"),
        (["--to", "scorecard", "--odds", "0"], "--odds must be a number above 0"),
        (["--to", "scorecard", "--out", "model.json"], "is an input"),
    ],
)
def test_export_refuses_bad_options(run, words, message):
    code, output, remarks = run("export", "model.json", *words)
    assert (code, output) == (1, "")
    assert message in remarks


def test_drift_as_text_json_and_a_page(run, tmp_path):
    rows = applicants(500, seed=3).drop(columns="outcome").assign(town=MARKUP)
    rows.to_csv("later.csv", index=False)
    code, text, _ = run("drift", "model.json", "later.csv", "--report", "drift.html")
    assert code == 0
    assert "A large shift in 'town'." in text

    result = json.loads(run("drift", "model.json", "later.csv", "--json")[1])
    expected = random_model("additive", 2).drift(rows)
    assert {name: column["psi"] for name, column in result["columns"].items()} == pytest.approx(dict(expected["psi"]))
    assert sum(share["now"] for share in result["columns"][JOB]["bins"]) == pytest.approx(1)

    page = (tmp_path / "drift.html").read_text("utf-8")
    assert "&lt;script&gt;" in page
    assert "<script" not in page
