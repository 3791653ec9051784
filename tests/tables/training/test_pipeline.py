import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from tables.customers import customers

from logitkit import InputError, train
from logitkit.tables.model import DataWarning
from logitkit.tables.training import folds

pytestmark = pytest.mark.filterwarnings("ignore::logitkit.tables.model.DataWarning")
PLAIN = ["tenure", "charges", "contract", "Churn"]


def test_a_file_and_dataframes_give_the_same_model(churn, tmp_path):
    customers().to_csv(tmp_path / "a.csv", index=False, sep=";", decimal=",", encoding="utf-16")
    for source in (tmp_path / "a.csv", pl.from_pandas(customers())):
        model = train(source, "Churn", cost="miss=5")
        assert (model.file.coefficients, model.metrics) == (churn.file.coefficients, churn.metrics)


def test_shuffled_labels_score_about_a_half_however_many_columns_there_are():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(500, 40))).add_prefix("x").assign(level=rng.integers(0, 60, 500))
    with pytest.warns(DataWarning, match="no better than the baseline"):
        model = train(frame.assign(y=rng.random(500) < 0.3), "y", threshold="f1", roles={"level": "categorical"})
    assert model.metrics["roc_auc"] == pytest.approx(0.5, abs=0.07)


def test_a_test_file_is_measured_and_never_fitted(churn, later):
    model = train(customers(), "Churn", cost="miss=5", test=later)
    assert model.file.coefficients == churn.file.coefficients
    assert model.metrics == churn.evaluate(later).metrics


def test_thresholds():
    frame = customers()[PLAIN]
    assert train(frame, "Churn", threshold=0.3, cost="miss=9", C=1).threshold == 0.3
    plain, tuned = train(frame, "Churn"), train(frame, "Churn", threshold="balanced-accuracy")
    assert tuned.threshold < plain.threshold == 0.5
    assert tuned.metrics["balanced_accuracy"] > plain.metrics["balanced_accuracy"]


@pytest.mark.parametrize("labels", [[0] * 4 + [1] * 2, [0] * 30 + [1] * 2, [0] * 15 + [1] * 15 + [2] * 2])
def test_a_class_may_be_missing_from_a_fold(labels):
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(size=len(labels)), "y": labels})
    with pytest.warns(DataWarning, match="Fewer than 10 rows"):
        assert np.isfinite(train(frame, "y").metrics["log_loss"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "Chrun"}, "Did you mean 'Churn'"),
        ({"target": None}, "target="),
        ({"cost": "miss=-1"}, "cost= takes"),
        ({"cost": "mis=5"}, "cost= takes"),
        ({"cost": {"miss": float("nan")}}, "cost= takes"),
        ({"threshold": 1.5}, "from 0 to 1"),
        ({"threshold": "roc_auc"}, "roc_auc"),
        ({"target": "contract", "cost": "miss=2"}, "need two classes"),
        ({"penalty": "l3"}, "penalty= must be"),
        ({"C": 0}, "C= must be"),
        ({"penalty": "l2", "l1_ratio": 0.5}, "l1_ratio="),
        ({"seed": -1}, "seed="),
        ({"group": "country"}, "at least 3 groups"),
        ({"group": "age"}, "'age', row .* is blank"),
        ({"time": "contract"}, "dates or numbers"),
        ({"time": "joined", "group": "contract"}, "not both"),
        ({"shuffle": True, "group": "contract"}, "shuffle=True or group=, not both"),
        ({"base_rate": 12}, "above 0 and below 1"),
        ({"target": "contract", "base_rate": 0.1}, "base_rate= needs two classes"),
        ({"weight": "wieght"}, "wieght"),
        ({"weight": "age"}, "'age', row .* is blank"),
        ({"weight": "Churn"}, "is the target"),
        ({"monotone": {"tenrue": "up"}}, "Did you mean 'tenure'"),
        ({"monotone": {"contract": "up"}}, "'contract'"),
        ({"monotone": {"note": "up"}}, "'note', which has no curve"),
        ({"monotone": {"tenure": "sideways"}}, "sideways"),
        ({"monotone": {"tenure": "up"}, "C": 1}, "monotone= shapes the additive model"),
        ({"pairs": [("tenure", "plan")]}, "'plan'"),
        ({"pairs": ["tenure", "charges"]}, "takes pairs of columns"),
        ({"pairs": -1}, "pairs"),
        ({"max_columns": 0}, "max_columns"),
        ({"test": "absent.csv"}, "no test file"),
    ],
)
def test_bad_choices_are_named(options, message):
    with pytest.raises(InputError, match=message):
        train(customers(60), **{"target": "Churn"} | options)


@pytest.mark.parametrize("linear", [False, True], ids=["additive", "linear"])
@pytest.mark.parametrize("rows_to_nest", [10**6, 10])
def test_nothing_about_a_test_fold_reaches_the_model_that_scores_it(monkeypatch, rows_to_nest, linear):
    """Spoil all but 20 rows of the first test fold, labels too. Those 20 must keep their scores and decisions."""
    monkeypatch.setattr(folds, "MOST_ROWS_TO_NEST", rows_to_nest)
    frame = customers(400)
    fold_of_row = (np.arange(400) % 5).astype(np.int8)
    monkeypatch.setattr(folds.FoldRule, "assign", lambda *_: fold_of_row)
    spoiled = frame.copy()
    rows = np.flatnonzero(fold_of_row == 0)[20:]
    spoiled.loc[rows, ["tenure", "age", "contract", "note", "Churn"]] = [900, 200, "Other", "angry zebra bill", "Yes"]
    models = (train(table, "Churn", threshold="f1", linear=linear) for table in (frame, spoiled))
    first, second = (model.assessment.evaluation.outcomes for model in models)
    assert_array_equal(first.probabilities[:20], second.probabilities[:20])
    assert_array_equal(first.predicted[:20], second.predicted[:20])
    assert len(first.actual) == (400 if rows_to_nest > 400 else 80)


def test_progress_runs_to_its_end():
    calls = []
    train(customers(100)[PLAIN], "Churn", progress=lambda _, done, total: calls.append((done, total)))
    assert [call for call in calls if call[1]] == [(done, 8) for done in range(8)]


def test_the_baseline_knows_only_the_training_rows_and_a_shifted_rate_is_stated():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"t": np.arange(4000) // 800, "x": rng.normal(size=4000)})
    frame["y"] = frame["x"] - 3 + 2 * (frame["t"] == 4) > rng.logistic(size=4000)
    model = train(frame, "y", time="t")
    earlier, latest = frame["y"][:3200].mean(), frame["y"][3200:].mean()
    expected = -latest * np.log(earlier) - (1 - latest) * np.log(1 - earlier)
    assert model.metrics["baseline_log_loss"] == pytest.approx(expected)
    (warning,) = model.warnings
    assert model.assessment.evaluation.rate_shift in warning
