"""One use of every dependency. CI also runs this file alone, at the lowest versions that pyproject.toml allows."""

import gzip
import json
import pickle
import sqlite3
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from scipy import sparse

import logitkit
from logitkit.report import write_report
from logitkit.tables.reading import read_table


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    age, city = rng.uniform(20, 80, 900), rng.integers(0, 3, 900)
    outcome = rng.logistic(size=900) < ((age - 50) / 15) ** 2 + city - 2.3
    return pd.DataFrame({"age": age.round(1), "city": np.array(["Москва", "Казань", "Омск"])[city], "y": outcome * 1})


def run(*words):
    done = subprocess.run([sys.executable, "-m", "logitkit", *words], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_commands(table):
    table.to_csv("a.csv", index=False, encoding="cp1251")
    assert "--target" in run("fit", "--help")
    assert json.loads(run("fit", "a.csv", "--target", "y", "--out", "m.json", "--json"))["metrics"]["roc_auc"] > 0.75
    run("predict", "m.json", "a.csv", "--out", "scored.parquet")
    assert len(pd.read_parquet("scored.parquet")) == len(table)
    assert "Омск" in run("infer", "a.csv", "y ~ ns(age, df=3) + city")


def test_every_format_is_read(table):
    table.to_parquet("a.parquet")
    table.to_feather("a.feather")
    table.to_excel("a.xlsx", index=False)
    table.to_json("a.jsonl", orient="records", lines=True)
    table.to_stata("a.dta", write_index=False, version=118)
    table.to_csv("a.csv.zip", index=False)
    pyreadstat.write_sav(table, "a.sav")
    header = "@relation a\n@attribute age real\n@attribute city string\n@attribute y {0,1}\n@data\n"
    Path("a.arff").write_text(header + table.to_csv(index=False, header=False), "utf-8")
    Path("a.csv.gz").write_bytes(gzip.compress(table.to_csv(index=False).encode()))
    for path in Path().iterdir():
        read = read_table(path)
        assert (read.columns, read.n_rows) == (("age", "city", "y"), 900), path


def test_a_model_is_reported_and_shipped(table):
    import onnx

    model = logitkit.train(table, "y")
    write_report(model, "report.html")
    assert "Омск" in Path("report.html").read_text("utf-8")
    with sqlite3.connect(":memory:") as database:
        table.to_sql("rows", database, index=False)
        scored = pd.read_sql(model.to_sql("rows", dialect="sqlite"), database)
    database.close()
    np.testing.assert_allclose(scored["probability_1"], model.predict_proba(table)[:, 1], atol=1e-9)
    onnx.checker.check_model(onnx.load_from_string(model.to_onnx()))
    assert model.drift(table).psi.max() < 0.01


def test_a_fit_out_of_core_predicts_as_one_in_memory(table):
    table.to_parquet("a.parquet")
    streamed, held = (logitkit.train("a.parquet", "y", C=1, memory=memory) for memory in (1e-6, None))
    np.testing.assert_allclose(streamed.predict_proba(table), held.predict_proba(table), atol=1e-6)


def test_the_estimators_agree(table):
    import dask.array as da

    X, y = (table[["age"]].to_numpy() / 50 - 1) ** [1, 2], table.y.to_numpy()
    exact = pickle.loads(pickle.dumps(logitkit.LogisticRegression().fit(X, y)))
    others = [
        logitkit.LogisticRegression().fit(sparse.csr_array(X), y),
        logitkit.LogisticRegression(penalty_matrix=np.eye(2) + 1e-12, bounds=(-50, 50)).fit(da.from_array(X, 300), y),
        logitkit.LogisticRegressionCV(Cs=[1], scoring="roc_auc").fit(X, y),
        exact.to_sklearn(),
    ]
    for other in others:
        np.testing.assert_allclose(other.predict_proba(X), exact.predict_proba(X), atol=1e-6)
