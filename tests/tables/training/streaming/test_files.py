"""`logitkit fit` on folders and patterns, in memory, out of core and on a cluster."""

import gzip
import json
import socket
import tempfile

import numpy as np
import pandas as pd
import pytest

from logitkit import load, train
from logitkit.cli import main
from logitkit.errors import InputError
from logitkit.tables.reading import file_set
from logitkit.tables.training import memory

pytest.importorskip("distributed")
from logitkit.tables.training.streaming import batches, sampling
from logitkit.tables.training.streaming import cluster as connection

pytestmark = pytest.mark.filterwarnings("ignore::logitkit.tables.model.DataWarning")

ROWS = 6000
OUT_OF_CORE = {"memory": 1e-6}


@pytest.fixture(scope="module")
def table():
    """Sorted by class. One town and all the blanks are too few for a sample to be sure of them."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.normal(40, 10, ROWS).round(1), "town": rng.choice(["bath", "ely", "york"], ROWS)})
    frame["shop"], frame["day"] = rng.integers(60, size=ROWS), rng.integers(1000, size=ROWS)
    score = (frame["age"] - 45) / 10 + (frame["town"] == "ely") + rng.logistic(size=ROWS)
    frame = frame.assign(left=np.where(score > 0, "yes", "no")).sort_values("left", kind="stable", ignore_index=True)
    frame.loc[100:105, "town"], frame.loc[4000, "age"], frame.loc[7, "left"] = "hull", np.nan, None
    return frame


@pytest.fixture
def folder(table, tmp_path, monkeypatch):
    """Uneven files of both kinds, two of them with no rows, beside what other tools leave there."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(file_set, "_PART_BYTES", 50_000)
    (folder := tmp_path / "data").mkdir()
    table[:3000].to_parquet(folder / "a.parquet", row_group_size=700)
    table[:0].to_parquet(folder / "b.parquet")
    table[3000:3001].to_csv(folder / "c.csv", index=False)
    table[:0].to_csv(folder / "d.csv", index=False)
    table[3001:][table.columns[::-1]].to_csv(folder / "e.csv.gz", index=False)
    (folder / "_SUCCESS").touch()
    (folder / "README.md").write_text("Not data.")
    return folder


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(["fit", *map(str, arguments)])
    return stop.value.code, *capsys.readouterr()


def assert_same_model(model, expected, tolerance=1e-6):
    pd.testing.assert_frame_equal(model.coef_table(), expected.coef_table(), atol=tolerance)


def test_a_folder_that_fits_is_the_one_table(table, folder):
    model, expected = train(folder, "left"), train(table, "left")
    assert_same_model(model, expected)
    assert model.metrics == pytest.approx(expected.metrics)
    assert model.assessment.notes == ["Files not named like Parquet or CSV were left out: 'README.md'."]


@pytest.mark.parametrize("options", [{}, {"penalty": "l1"}, {"target": "town", "ignore": "left"}], ids=str)
def test_out_of_core_gives_the_in_memory_model(table, folder, options):
    options = {"target": "left", "C": 0.1} | options
    assert_same_model(train(folder, **options, **OUT_OF_CORE), train(table, **options))


def test_with_a_small_sample_the_fit_and_the_figures_use_all_rows(table, folder, monkeypatch, capsys):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 400)
    monkeypatch.setattr(tempfile, "tempdir", str(scratch := folder.with_name("scratch")))
    scratch.mkdir()
    arguments = "--memory", "1e-6", "--C", "100", "--threshold", "f1", "--out", "m.json", "--report", "r.html", "--json"
    code, out, err = run(capsys, "data", "--target", "LEFT", *arguments)
    result, expected = json.loads(out), train(table, "left", C=100)
    assert (code, result["rows"], result["rows_left_out"], list(scratch.iterdir())) == (0, ROWS - 1, 1, [])
    assert "data was fitted out of core" in err
    assert "sample of 400 rows" in err
    assert result["rows_evaluated"] == pytest.approx(ROWS / 5, rel=0.25)
    low, high = result["intervals"]["roc_auc"]
    assert low < expected.metrics["roc_auc"] < high
    assert {"town = hull", "age is blank"} < set(result["coefficients"]["yes"])
    # A blank is filled with the sample's median, and its one row cannot quite make that up against the penalty.
    model, is_blank = load("m.json"), table["age"].isna()
    differences = np.abs(model.predict_proba(table) - expected.predict_proba(table))
    assert differences[~is_blank].max() < 1e-5
    shift = (model.file.encodings[0].median - expected.file.encodings[0].median) * model.coef_table()["yes"]["age"]
    assert differences[is_blank].max() < 1e-5 + abs(shift) / 100


@pytest.mark.parametrize("split", [{}, {"group": "shop"}, {"time": "day"}], ids=str)
def test_held_out_rows_are_whole_groups_or_the_latest_and_teach_the_tested_model_nothing(
    table, folder, monkeypatch, split
):
    held = set()
    held_out_rows = batches.Parser.held_out_rows

    def recording(self, rows, *rest):
        answer = held_out_rows(self, rows, *rest)
        held.update(rows.column("row").numbers()[answer.is_held_out].astype(int))
        return answer

    monkeypatch.setattr(batches.Parser, "held_out_rows", recording)
    numbered = table.dropna(subset="left").assign(row=lambda frame: frame.index)
    numbered.to_parquet("all.parquet", row_group_size=1000)
    model = train("all.parquet", "left", C=1, ignore="row", **split, **OUT_OF_CORE)
    test, rest = numbered.loc[sorted(held)], numbered.drop(index=held)
    ignored = ["row", "shop"] if "group" in split else "row"
    assert model.metrics == pytest.approx(train(rest, "left", C=1, ignore=ignored, test=test).metrics, abs=2e-3)
    assert model.assessment.evaluation.rows == len(test) == pytest.approx(ROWS / 5, rel=0.1)
    assert set(test["shop"]).isdisjoint(rest["shop"]) == ("group" in split)
    assert (test["day"].min() > rest["day"].max()) == ("time" in split)


def test_text_dates_a_rare_class_and_a_test_file(table, folder, monkeypatch):
    frame = table.dropna().assign(when=lambda rows: pd.Timestamp("2020-01-01") + pd.to_timedelta(rows["day"], "D"))
    frame["note"] = [
        f"word{a} word{b} and {town}" for a, b, town in zip(frame.shop, frame.day, frame.town, strict=True)
    ]
    frame.loc[[50, 5000], "left"] = "maybe"
    frame.to_csv("all.csv", index=False)
    options = {"C": 0.1, "test": frame[::7], "ignore": "day"}
    model, expected = train("all.csv", "left", **options, **OUT_OF_CORE), train("all.csv", "left", **options)
    assert (model.columns["note"], model.columns["when"]) == ("text", "date")
    assert model.metrics == pytest.approx(expected.metrics, abs=1e-3)
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 300)
    assert train("all.csv", "left", C=0.1, **OUT_OF_CORE).classes == ["maybe", "no", "yes"]


def test_patterns_lists_and_folders_named_by_value(table, folder, capsys):
    for pattern in (["data/[ac].*"], ["data/a.parquet", "data/c.csv", "./data/../data/c.csv"]):
        code, out, _ = run(capsys, *pattern, "--target", "town", "--C", "1", "--json")
        assert (code, json.loads(out)["rows"]) == (0, 3001)
    table.to_parquet("by_town", partition_cols=["town"])
    found, expected = (train(source, "left", C=1).predict_proba(table) for source in ("by_town", table))
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_on_a_cluster(table, folder, cluster, capsys):
    arguments = "data", "--target", "left", "--C", "1", "--scheduler", cluster.scheduler_address
    code, _, err = run(capsys, *arguments, "--out", "m.json")
    assert code == 0
    assert f"on the cluster at {cluster.scheduler_address}" in err
    assert_same_model(load("m.json"), train(table, "left", C=1))
    (folder / "z.csv").write_text("age,town,shop,day,left\n30,ely,1,1,no\n31,ely\n32,ely,1,1,no\n")
    code, _, err = run(capsys, *arguments)
    assert code == 1
    assert "z.csv" in err


def test_the_additive_model_on_a_cluster(table, folder, cluster):
    model = train(folder, "left", scheduler=cluster.scheduler_address)
    assert model.file.training.kind == "additive"
    np.testing.assert_allclose(model.predict_proba(table), train(table, "left").predict_proba(table), atol=1e-3)


def test_an_unreachable_scheduler_is_named(folder, monkeypatch, capsys):
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        code, _, err = run(capsys, "data", "--target", "left", "--scheduler", address)
    assert code == 1
    assert f"Cannot reach a Dask scheduler at '{address}'" in err


def test_a_scheduler_with_no_workers_is_named(folder, monkeypatch):
    from distributed import LocalCluster

    monkeypatch.setattr(connection, "WORKER_SECONDS", 0.2)
    with (
        LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as empty,
        pytest.raises(InputError, match="has no workers"),
    ):
        train(folder, "left", scheduler=empty.scheduler_address)


@pytest.mark.parametrize("where", [{}, OUT_OF_CORE], ids=["in memory", "out of core"])
@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("z.parquet", lambda good: good[:-100], "z.parquet is not a whole Parquet"),
        ("z.parquet", lambda good: good[:20] + bytes(5000) + good[5020:], "z.parquet is not a whole Parquet"),
        ("z.parquet", lambda good: b"", "z.parquet is not a whole Parquet"),
        ("z.csv.gz", lambda _: gzip.compress(b"age,town,shop,day,left\n" * 99)[:-9], "z.csv.gz is not a whole gzip"),
        ("z.csv", lambda _: b"age,town,shop,day,left\n30,ely,1,1,no\nold,ely,1,1,no\n", "line 3 of z.csv"),
        ("z.csv", lambda _: b"age,town,shop,left\n30,ely,1,no\n", "z.csv .* same columns: 'day'"),
    ],
)
def test_a_damaged_file_is_named(folder, where, name, damage, message):
    (folder / name).write_bytes(damage((folder / "a.parquet").read_bytes()))
    with pytest.raises(InputError, match=message):
        train(folder, "left", **where)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("data", "--out", "data/c.csv"), "is an input of this run"),
        (("data", "--test", "data/c.csv"), "--test is the training data"),
        (("data/*.xlsx",), "No file matches"),
        (("empty",), "no Parquet or CSV file in the folder 'empty'"),
        (("data", "--memory", "0"), "--memory must be"),
        (("data", "--memory", "1e-6", "--time", "town"), "--time needs a column of dates"),
    ],
)
def test_bad_requests(folder, capsys, arguments, message):
    folder.with_name("empty").mkdir()
    code, _, err = run(capsys, *arguments, "--target", "left")
    assert code == 1
    assert message in err


def test_without_dask_a_folder_that_fits_works_and_one_that_does_not_says_what_to_install(folder, monkeypatch):
    monkeypatch.setattr(memory, "find_spec", lambda _: None)
    assert train(folder, "left", C=1).assessment.rows == ROWS - 1
    with pytest.raises(InputError, match=r"out of core.*pip install 'dask\[array,dataframe,distributed\]"):
        train(folder, "left", **OUT_OF_CORE)
