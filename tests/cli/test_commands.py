import gzip
import io
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from tables.customers import customers

from logitkit import load, train
from logitkit.cli import main

FIT = "fit", "churn.csv", "--target", "Churn"


@pytest.fixture(scope="module")
def saved():
    return train(customers(300), "Churn", cost="miss=5").to_json()


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, saved):
    """Run the command in a folder that holds churn.csv and churn.json."""
    monkeypatch.chdir(tmp_path)
    customers(300).to_csv("churn.csv", index=False)
    Path("churn.json").write_text(saved)

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main(arguments)
        return stopped.value.code, *capsys.readouterr()

    return run


def folder():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def test_from_a_raw_file_to_a_scored_one(run):
    code, out, err = run(*FIT, "--cost", "miss=5,false-alarm=1", "--out", "new.json", "--report", "churn.html")
    assert (code, err) == (0, "Wrote new.json\nWrote churn.html\n")
    parts = "named like an id", "falls", "Majority baseline", "Log-loss", "ROC AUC", "class is Churn = Yes", "0.167"
    assert [part for part in parts if part not in out] == []
    assert load("new.json").file.coefficients == load("churn.json").file.coefficients
    assert run("predict", "new.json", "churn.csv", "--out", "scored.csv")[:2] == (0, "")
    assert run("predict", "new.json", "churn.csv")[1] == Path("scored.csv").read_text()
    assert len(pd.read_csv("scored.csv")) == 300
    assert "seems to be the training file" in run("evaluate", "new.json", "churn.csv")[2]


def test_json_is_one_object_and_warnings_go_to_standard_error(run):
    customers(300).assign(Churn=customers(300)["Churn"][5:]).to_csv("churn.csv", index=False)
    code, out, err = run(
        *FIT, "--json", "--ignore", "note", "--role", "age=categorical", "--positive", "No", "--C", "1"
    )
    result = json.loads(out)
    assert (code, result["classes"], result["positive"], result["threshold"]) == (0, ["Yes", "No"], "No", 0.5)
    assert (result["rows"], result["rows_left_out"]) == (295, 5)
    assert (result["columns"]["note"], result["columns"]["age"]) == ("unused", "categorical")
    assert all(0 < result["metrics"][key] < 1 for key in ("accuracy", "baseline_accuracy", "log_loss", "roc_auc"))
    assert result["coefficients"]["No"]["tenure"] > 0
    assert err == "".join(f"Warning: {text}\n" for text in result["warnings"]) != ""


def test_explain_and_keep(run):
    scored = pd.read_csv(io.StringIO(run("predict", "churn.json", "churn.csv", "--explain", "--keep", "churn")[1]))
    assert [*scored.columns[:3], *scored.columns[-2:]] == ["customerID", "Churn", "prediction", "reason_3", "effect_3"]


def test_evaluate_takes_reading_options_and_a_mapping(run):
    other = customers(300).replace({"Churn": {"Yes": "left"}}).rename(columns={"Churn": "Outcome"})
    Path("other.gz").write_bytes(gzip.compress(other.to_csv(index=False, sep="|").encode()))
    options = "--target", "Outcome", "--map", "left=Yes", "--delimiter", "|", "--json"
    found = json.loads(run("evaluate", "churn.json", "other.gz", *options)[1])
    assert (found["metrics"], found["threshold"]) == (load("churn.json").evaluate("churn.csv").metrics, 1 / 6)
    code, out, _ = run("evaluate", "churn.json", "churn.csv", "--report", "later.html")
    assert (code, "flagging" in out, "flagging" in Path("later.html").read_text(encoding="utf-8")) == (0, True, True)


def test_text_from_a_file_cannot_act_on_the_terminal(run):
    evil = "\x1b[2J[bold]\x7f\x9b\u202e"
    frame = customers(100)[["customerID", "contract", "tenure", "Churn"]].replace({"Yes": evil, "Two year": evil})
    frame.assign(customerID=frame["customerID"] + evil).rename(columns={"tenure": evil}).to_csv(
        "churn.csv", index=False
    )
    fitted, scored = run(*FIT, "--out", "new.json"), run("predict", "new.json", "churn.csv", "--explain")
    refused = run("evaluate", "churn.json", "churn.csv")
    assert (fitted[0], scored[0], refused[0]) == (0, 0, 1)
    assert r"\x1b[2J[bold]\x7f" in fitted[1]
    assert not set("\x1b\x7f\x9b\u202e") & set("".join(fitted[1:] + scored[1:] + refused[1:]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"x,Churn\n", "no rows"),
        (bytes(range(256)) * 40, "bad.csv"),
        (gzip.compress(b"x,Churn\n" + b"1.5,a\n2.5,b\n" * 5000)[:-12], "cut off"),
        (b"x,z,Churn\n" + b"1.5,2,a\n2.5,3,b\n" * 20 + b"1.", "line 42"),
        (b"x,Chrun\n" + b"1.5,a\n2.5,b\n" * 20, "Did you mean 'Chrun'"),
        (b"x,Churn\n" + b"1.5,a\n2.5,a\n" * 20, "only 'a'"),
        (b"x,Churn\n" + b"".join(b"1.5,%d.25\n" % row for row in range(40)), "continuous"),
    ],
    ids=["empty", "header", "binary", "cut gzip", "cut line", "misspelled", "one class", "continuous"],
)
def test_a_bad_file_gets_a_short_message_and_no_output(run, content, message):
    Path("bad.csv").write_bytes(content)
    before = folder()
    code, out, err = run("fit", "bad.csv", "--target", "Churn", "--out", "churn.json", "--report", "bad.html")
    assert (code, out, folder()) == (1, "", before)
    assert (err[:7], message in err, err.count("\n"), len(err) < 400) == ("Error: ", True, 1, True), err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((*FIT, "--out", "churn.csv"), "is an input"),
        ((*FIT, "--out", "a", "--report", "a"), "two outputs"),
        ((*FIT, "--out", "a.json", "--report", "absent/a.html"), "no folder"),
        ((*FIT, "--test", "churn.csv"), "the training data itself"),
        ((*FIT, "--role", "tenure"), "COLUMN=ROLE"),
        (("fit", "absent.csv", "--target", "y"), "no file"),
        (("predict", "churn.json", "churn.csv", "--out", "churn.json"), "is an input"),
        (("predict", "churn.json", "churn.csv", "--out", "a.xlsx"), ".parquet"),
        (("predict", "churn.csv", "churn.json"), "not a logitkit model"),
        (("evaluate", "churn.json", "churn.csv", "--report", "churn.csv"), "is an input"),
    ],
)
def test_a_bad_command_changes_nothing(run, arguments, message):
    before = folder()
    code, out, err = run(*arguments)
    assert (code, out, folder()) == (1, "", before)
    assert message in err


def test_a_fault_in_the_last_batch_leaves_no_partial_output(run, monkeypatch):
    monkeypatch.setattr("logitkit.tables.scoring.scorer._BATCH_ROWS", 100)
    frame = customers(300).astype({"tenure": str})
    frame.loc[299, "tenure"] = "long"
    frame.to_csv("churn.csv", index=False)
    code, out, err = run("predict", "churn.json", "churn.csv")
    assert (code, out, "line 301" in err) == (1, "", True)


def test_the_demo_leaves_another_file_alone_and_reuses_its_own(run):
    code, out, _ = run("demo")
    assert (code, "logitkit fit breast_cancer.csv --target diagnosis" in out, "malignant" in out) == (0, True, True)
    Path("breast_cancer.csv").rename("breast_cancer_2.csv")
    Path("breast_cancer.csv").write_text("mine")
    before = folder()
    assert "logitkit fit breast_cancer_2.csv" in run("demo")[1]
    assert folder() == before


def test_help_imports_no_heavy_library():
    script = """
import contextlib, sys
from logitkit.cli import main
for command in [], ["fit"], ["predict"], ["evaluate"], ["infer"], ["demo"]:
    with contextlib.suppress(SystemExit):
        main([*command, "--help"])
print(*sys.modules, file=sys.stderr)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    heavy = {"numpy", "scipy", "sklearn", "numba", "pandas", "pyarrow", "duckdb", "matplotlib", "jinja2"}
    assert (done.stdout.count("Usage:"), heavy & set(done.stderr.split())) == (6, set())
