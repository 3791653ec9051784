"""Out of core, the test is fair and the files are read few times."""

import numpy as np
import pandas as pd
import pytest

from logitkit import train

pytest.importorskip("distributed")
from logitkit.tables.reading import file_set
from logitkit.tables.training import sampling

pytestmark = pytest.mark.filterwarnings("ignore::logitkit.tables.model.DataWarning")


def saved(folder, *frames):
    for index, frame in enumerate(frames):
        frame.to_parquet(folder / f"{index}.parquet")
    return folder


@pytest.mark.parametrize("kind", ["numbers", "levels", "words"])
def test_copies_in_other_files_do_not_let_random_labels_pass(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 600)
    rng = np.random.default_rng(0)
    codes = pd.DataFrame(rng.integers(150, size=(400, 6))).add_prefix("c")
    frame, role = {
        "numbers": (pd.DataFrame(rng.normal(size=(400, 200))).add_prefix("c"), "numeric"),
        "levels": (codes, "categorical"),
        "words": (pd.DataFrame({"note": [f"w{a} x{b} y{c} z{d}" for a, b, c, d, *_ in codes.to_numpy()]}), "text"),
    }[kind]
    labelled = frame.assign(y=rng.integers(2, size=400))
    folder = saved(tmp_path, *(labelled.sample(frac=1, random_state=seed) for seed in range(5)))
    model = train(folder, "y", C=10, roles=dict.fromkeys(frame, role), memory=1e-6)
    assert model.metrics["roc_auc"] < 0.65
    assert model.assessment.evaluation.rows == pytest.approx(400, rel=0.3)


@pytest.mark.parametrize("columns", [["shop"], ["shop", "street", "owner", "till"]], ids=len)
def test_different_cases_that_look_alike_are_on_both_sides(tmp_path, monkeypatch, columns):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 1500)
    rng = np.random.default_rng(0)
    shop = rng.integers(100, size=6000)
    frame = pd.DataFrame(dict.fromkeys(columns, shop)).assign(y=rng.normal(0, 2, 100)[shop] > rng.logistic(size=6000))
    model = train(saved(tmp_path, frame), "y", C=1, roles=dict.fromkeys(columns, "categorical"), memory=1e-6)
    assert model.metrics["roc_auc"] > 0.8


@pytest.mark.parametrize("shift", [0, 6], ids=["balanced", "rare"])
def test_few_passes_reach_the_in_memory_optimum(tmp_path, monkeypatch, shift):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 10_000)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(5, 3, size=(120_000, 12))).add_prefix("x")
    frame["y"] = (frame["x0"] - frame["x1"]) / 3 - shift > rng.logistic(size=len(frame))
    frame.loc[::9, "x0"] = np.nan
    reads, read = [], file_set.Part.__iter__
    monkeypatch.setattr(file_set.Part, "__iter__", lambda part: reads.append(part.number) or read(part))
    model = train(saved(tmp_path, frame[:50_000], frame[50_000:]), "y", C=100, memory=1e-6)
    # The first sample has too few rows of a rare class to stand for the Hessian, so each fit draws its own.
    assert reads.count(1) <= (15 if shift else 11)
    np.testing.assert_allclose(model.predict_proba(frame), train(frame, "y", C=100).predict_proba(frame), atol=1e-3)


def test_a_test_file_of_fitted_rows_is_warned_of(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 3))).add_prefix("x")
    frame["y"] = frame["x0"] > frame["x1"]
    model = train(saved(tmp_path, frame), "y", C=1, test=frame[:100], memory=1e-6)
    assert any("were also fitted" in warning for warning in model.warnings)


def test_rare_flags_and_a_lone_code_are_not_lost_with_the_rows_that_the_sample_misses(tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 100)
    rng, row = np.random.default_rng(0), np.arange(9000)
    is_rare = row % 1500 == 7
    frame = pd.DataFrame({"x": rng.normal(size=9000), "flag": is_rare * 1, "same": 1, "list": [[1]] * 9000})
    frame["word"], frame["late"] = np.where(np.roll(is_rare, 1), "odd", "even"), np.where(row == 8000, 2.5, np.nan)
    frame["y"], frame.loc[77, "x"] = is_rare | (frame["x"] - 2 > rng.logistic(size=9000)), 999999
    model = train(saved(tmp_path, frame[:4000], frame[4000:]), "y", C=10, ignore="list", memory=1e-6)
    assert dict(model.columns) == dict(train(tmp_path, "y", C=10, ignore="list").columns)
    assert (model.columns["flag"], model.columns["same"]) == ("numeric", "unused")
    assert model.predict_proba(frame[is_rare])[:, 1].min() > 0.9
    assert any("'x' has the value 999999" in warning for warning in model.warnings)
