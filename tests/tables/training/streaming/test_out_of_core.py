"""Out of core, the test is fair and the files are read few times."""

import numpy as np
import pandas as pd
import pytest

from logitkit import train

pytest.importorskip("distributed")
from logitkit.tables.reading import file_set
from logitkit.tables.training.streaming import dataset, sampling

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


def curved(n_rows, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.uniform(-2, 2, n_rows), "z": rng.normal(size=n_rows)})
    shop = rng.integers(400, size=n_rows)
    frame["shop"] = [f"s{number}" for number in shop]
    score = frame["x"] ** 2 - 1.5 + frame["z"] + np.random.default_rng(0).normal(size=400)[shop]
    return frame.assign(y=score > rng.logistic(size=n_rows))


def test_the_additive_model_is_the_in_memory_one_if_the_sample_has_every_row(tmp_path):
    frame = curved(3000, seed=1)
    model = train(saved(tmp_path, frame[:1000], frame[1000:]), "y", memory=1e-6)
    assert model.file.training.kind == "additive"
    np.testing.assert_allclose(model.predict_proba(frame), train(frame, "y").predict_proba(frame), atol=1e-3)


def test_curves_from_a_sample_are_fitted_on_every_row_with_every_level(tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 1500)
    frame, later = curved(12_000, seed=1), curved(6000, seed=2)
    model = train(saved(tmp_path, frame[:5000], frame[5000:]), "y", monotone={"z": "up"}, memory=1e-6)
    assert model.file.columns[2].reason.startswith("400 levels")
    assert model.coef_table().index.str.startswith("shop = ").sum() == 400
    assert model.assessment.log_loss_saved_by_curves.low > 0.05
    assert model.evaluate(later).metrics["log_loss"] < 1.01 * train(frame, "y").evaluate(later).metrics["log_loss"]


@pytest.mark.parametrize("options", [{}, {"C": 1}], ids=["additive", "linear"])
def test_weights_and_a_base_rate_reach_every_part(tmp_path, monkeypatch, options):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 1000)
    frame = curved(4000, seed=1).drop(columns="shop")
    frame["w"] = np.where(frame["y"], 1, 9)
    folder = saved(tmp_path, frame[:1500], frame[1500:])
    rate = np.average(frame["y"], weights=frame["w"])
    for asked in {"weight": "w"}, {"base_rate": rate, "ignore": "w"}:
        model = train(folder, "y", memory=1e-6, **asked, **options)
        assert np.average(model.predict_proba(frame)[:, 1], weights=frame["w"]) == pytest.approx(rate, rel=0.05)
        assert model.metrics["baseline_accuracy"] == pytest.approx(1 - rate, abs=0.015)


def test_a_group_is_found_in_the_sample_and_kept_whole_in_every_file(tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 500)
    rng = np.random.default_rng(0)
    person = rng.permutation(np.repeat(np.arange(500), 8))
    frame = pd.DataFrame(rng.normal(size=(500, 150))[person] + 0.1 * rng.normal(size=(4000, 150))).add_prefix("x")
    frame = frame.assign(email=[f"u{number}@example.org" for number in person], y=rng.integers(2, size=500)[person])
    model = train(saved(tmp_path, frame[:2000], frame[2000:]), "y", C=1, memory=1e-6)
    assert "'email'" in model.assessment.split_reason
    assert model.assessment.evaluation.rows % 8 == 0
    assert model.metrics["roc_auc"] < 0.62


def test_a_group_called_na_is_a_group(tmp_path):
    frame = curved(900, seed=1).assign(shop=np.resize(["NA", "EU", "AS", "SA", "AF", "OC"], 900))
    frame.to_csv(tmp_path / "a.csv", index=False)
    assert train(tmp_path / "a.csv", "y", group="shop", C=1, memory=1e-6).assessment.evaluation.rows in (150, 300)


def test_a_test_fold_too_large_to_rank_is_thinned(tmp_path, monkeypatch):
    monkeypatch.setattr(dataset, "MOST_SCORED", 400)
    model = train(saved(tmp_path, curved(4000, seed=1)), "y", C=1, memory=1e-6)
    assert model.assessment.evaluation.rows == pytest.approx(200, rel=0.25)
