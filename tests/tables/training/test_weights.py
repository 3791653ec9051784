"""`weight` and `base_rate`: the model and its figures describe the population, and not the file."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from logitkit import InputError, train
from logitkit.tables.training import counts

pytestmark = pytest.mark.filterwarnings("ignore::logitkit.tables.model.DataWarning")


@pytest.fixture(scope="module")
def everyone():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(12_000, 2)), columns=["a", "b"])
    return frame.assign(y=(frame["a"] - 0.5 * frame["b"] - 2.4 > rng.logistic(size=len(frame))).astype(int))


@pytest.fixture(scope="module")
def sampled(everyone):
    """Every positive row, and a tenth of the negatives."""
    kept = everyone[(everyone["y"] == 1) | (everyone.index % 10 == 0)]
    return kept.assign(w=np.where(kept["y"], 1, 10))


@pytest.mark.parametrize("linear", [False, True], ids=["additive", "linear"])
@pytest.mark.parametrize("by", ["weight", "base_rate"])
def test_sampling_by_class_is_undone(everyone, sampled, by, linear):
    rate = everyone["y"].mean()
    asked = {"weight": "w"} if by == "weight" else {"base_rate": rate, "ignore": "w"}
    model = train(sampled, "y", linear=linear, threshold="f1", **asked)
    assert model.columns["w"] == "unused"
    assert model.predict_proba(everyone)[:, 1].mean() == pytest.approx(rate, rel=0.05)
    truth = model.evaluate(everyone).metrics
    for name in "log_loss", "accuracy", "precision", "baseline_accuracy":
        assert model.metrics[name] == pytest.approx(truth[name], rel=0.1)


@pytest.mark.filterwarnings("ignore:'C' was deprecated")
def test_at_a_given_strength_weights_mean_what_they_do_in_scikit_learn(sampled):
    X = scale(sampled[["a", "b"]])
    expected = LogisticRegression(C=0.01, tol=1e-12, solver="newton-cg").fit(X, sampled["y"], sampled["w"])
    assert_allclose(
        train(sampled, "y", weight="w", C=0.01).predict_proba(sampled), expected.predict_proba(X), atol=1e-6
    )


@pytest.mark.parametrize("linear", [False, True], ids=["additive", "linear"])
def test_the_weights_unit_changes_nothing(sampled, linear):
    frame = sampled[:600]
    models = (train(frame.assign(w=frame["w"] * unit), "y", weight="w", linear=linear) for unit in (0.001, 1000.5))
    assert_allclose(*(model.predict_proba(frame) for model in models), atol=1e-4)


def test_a_row_of_weight_zero_teaches_nothing(sampled):
    frame = sampled[:600]
    padded = pd.concat([frame, frame[:100].assign(a=50.0, y=0, w=0)])
    assert_allclose(*(train(rows, "y", weight="w").predict_proba(frame) for rows in (frame, padded)), atol=1e-6)


@pytest.mark.parametrize("most_cases", [10**6, 1500])
def test_a_frequency_table_is_tested_as_its_cases(everyone, monkeypatch, most_cases):
    monkeypatch.setattr(counts, "MOST_CASES", most_cases)
    cases = everyone[:3000].clip(-2, 2).round()
    table = cases.value_counts().rename("n").reset_index()
    model, expected = train(table, "y", weight="n"), train(cases, "y")
    assert "counts cases in 'n'" in model.assessment.split_reason
    assert model.metrics["log_loss"] == pytest.approx(expected.metrics["log_loss"], rel=0.01)


def test_a_small_frequency_table_is_tested_as_its_cases_whatever_the_memory(everyone, tmp_path):
    pytest.importorskip("dask")
    path = tmp_path / "counts.csv"
    everyone[:1000].clip(-2, 2).round().value_counts().rename("n").to_csv(path)
    model, expected = train(path, "y", weight="n", memory=1e-9), train(path, "y", weight="n")
    assert model.metrics["log_loss"] == pytest.approx(expected.metrics["log_loss"])


def test_bad_weights_are_named(sampled):
    frame = sampled[:100].reset_index(drop=True)
    with pytest.raises(InputError, match=r"'w', row 8 .*'-1' is a negative weight"):
        train(frame.assign(w=frame["w"].mask(frame.index == 7, -1)), "y", weight="w")
    with pytest.raises(InputError, match=r"class '?1'? has a weight of zero in 'w'"):
        train(frame.assign(w=1 - frame["y"]), "y", weight="w")
