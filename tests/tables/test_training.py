import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from tables.customers import customers

from logitkit import InputError, train
from logitkit.tables.model import DataWarning
from logitkit.tables.reading import read_table
from logitkit.tables.training import folds
from logitkit.tables.training.examples import read_examples

pytestmark = pytest.mark.filterwarnings("ignore::logitkit.tables.model.DataWarning")
PLAIN = ["tenure", "charges", "contract", "Churn"]


def test_the_known_drivers_are_found(churn):
    effects = {(driver.column, e.change): e.log_odds[0] for driver in churn.drivers() for e in driver.effects}
    assert effects["tenure", "each +10"] == pytest.approx(-0.4, abs=0.12)
    assert effects["charges", "each +10"] == pytest.approx(0.25, abs=0.1)
    assert effects["contract", "Two year, against Monthly"] < -0.7
    assert max((size, change) for (column, change), size in effects.items() if column == "note")[1] == "has 'angry'"
    assert (churn.positive, churn.threshold, churn.warnings) == ("Yes", 1 / 6, [])
    assert churn.metrics["cost"] < churn.metrics["baseline_cost"]


@pytest.mark.filterwarnings("ignore:'C' was deprecated")
@pytest.mark.parametrize("target", ["Churn", "contract"])
def test_the_saved_model_is_the_optimum_on_all_rows(target):
    frame = customers()[PLAIN]
    model = train(frame, target)
    other = "contract" if target == "Churn" else "Churn"
    encoder = make_column_transformer((StandardScaler(), ["tenure", "charges"]), (OneHotEncoder(), [other]))
    exact = LogisticRegression(C=1 / model.file.training.alpha, tol=1e-12, solver="newton-cg")
    expected = make_pipeline(encoder, exact).fit(frame, frame[target]).predict_proba(frame)
    assert_allclose(model.predict_proba(frame), expected, atol=1e-6)


def test_the_coefficients_are_in_the_units_of_the_data():
    frame = customers()[PLAIN]
    model = train(frame, "Churn", C=1)
    coef = model.coef_table()["Yes"]
    scores = coef["(intercept)"] + coef["tenure"] * frame["tenure"] + coef["charges"] * frame["charges"]
    scores += coef["contract = " + frame["contract"]].to_numpy()
    assert_allclose(model.predict_proba(frame)[:, 1], 1 / (1 + np.exp(-scores)))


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


@pytest.mark.parametrize("rows_to_nest", [10**6, 10])
def test_nothing_about_a_test_fold_reaches_the_model_that_scores_it(monkeypatch, rows_to_nest):
    """Spoil all but 20 rows of the first test fold, labels too. Those 20 must keep their scores and decisions."""
    monkeypatch.setattr(folds, "MOST_ROWS_TO_NEST", rows_to_nest)
    frame = customers(400)
    plan = read_examples(read_table(frame), "Churn", {}, None, None).plan(None, None, 0)
    monkeypatch.setattr("logitkit.tables.training.examples.plan_by_row", lambda *_: plan)
    spoiled, rows = frame.copy(), plan.rows(0)[20:]
    spoiled.loc[rows, ["tenure", "age", "contract", "note", "Churn"]] = [900, 200, "Other", "angry zebra bill", "Yes"]
    first, second = (train(table, "Churn", threshold="f1").assessment.evaluation.outcomes for table in (frame, spoiled))
    assert_array_equal(first.probabilities[:20], second.probabilities[:20])
    assert_array_equal(first.predicted[:20], second.predicted[:20])
    assert len(first.actual) == (400 if rows_to_nest > 400 else 80)


def test_folds_are_seeded_and_stratified():
    y = (np.arange(1000) < 50).astype(int)
    plans = [folds.plan_by_row(y, seed).fold_of_row for seed in (0, 0, 1)]
    assert plans[0].tolist() == plans[1].tolist() != plans[2].tolist()
    assert np.bincount(plans[0], y).tolist() == [10] * 5


def test_groups_stop_a_model_from_recognising_them():
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(60), 8)
    frame = pd.DataFrame(rng.normal(size=(60, 30))[person]).add_prefix("x")
    frame = frame.assign(patient_id=person, y=rng.permutation(60)[person] % 2)
    frame["x0"] += rng.normal(0, 0.01, len(frame))  # exact copies would stay together unasked
    naive, grouped = train(frame, "y"), train(frame, "y", group="patient_id")
    assert naive.metrics["roc_auc"] > 0.85
    assert any("--group 'patient_id'" in warning for warning in naive.warnings)
    assert grouped.metrics["roc_auc"] < 0.68


def test_by_time_the_future_is_scored_by_the_past():
    rng = np.random.default_rng(0)
    day, x = rng.permutation(500) // 5, rng.normal(size=500)
    frame = pd.DataFrame({"day": np.datetime64("2024-01-01") + day, "x": x, "y": (x > 0) ^ (day >= 80)})
    model = train(frame, "y", time="day")
    assert (model.assessment.evaluation.rows, model.assessment.rows) == (100, 500)
    assert model.metrics["roc_auc"] < 0.1
    plan = folds.plan_by_time(day, "day")
    for split in (*plan.tuning, *plan.tests, *next(iter(plan.tests.values()))):
        assert day[plan.rows(*split.train)].max() < day[plan.rows(split.test)].min()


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


def test_the_lasso_drops_noise():
    coef = train(customers(), "Churn", penalty="l1").coef_table()["Yes"]
    assert (coef.filter(like="note has") == 0).sum() >= 4
    assert coef["note has 'angry'"] > 0


@pytest.mark.parametrize(
    "leak",
    [
        lambda left: np.where(left, "gone", "here"),
        lambda left: left * 100 + np.arange(len(left)) % 7,
        lambda left: np.where(left, "2024-05-01", None),
    ],
)
def test_a_column_that_gives_the_answer_away_is_named(leak):
    frame = customers(300)[PLAIN]
    with pytest.warns(DataWarning, match="'closed' alone predicts the target almost perfectly"):
        train(frame.assign(closed=leak((frame["Churn"] == "Yes").to_numpy())), "Churn")


def test_a_column_that_dominates_is_named():
    frame = customers()[PLAIN]
    hint = 2.5 * (frame["Churn"] == "Yes") + np.random.default_rng(0).normal(size=len(frame))
    with pytest.warns(DataWarning, match="'duration' dominates all the others"):
        train(frame.assign(duration=hint), "Churn")


def test_a_code_that_drowns_a_column_is_named():
    frame = customers(200)[PLAIN]
    frame.loc[6, "tenure"] = 99999
    with pytest.warns(DataWarning, match="'tenure', row 7 .*'99999' is far beyond"):
        train(frame, "Churn", C=1)


def test_separation_without_a_penalty_is_reported():
    x = np.linspace(-1, 1, 40)
    with pytest.warns(DataWarning, match="separate the classes"):
        assert train(pd.DataFrame({"x": x, "y": x > 0}), "y", penalty="none").metrics["accuracy"] >= 0.95


@pytest.mark.parametrize("labels", [[0] * 4 + [1] * 2, [0] * 30 + [1] * 2, [0] * 15 + [1] * 15 + [2] * 2])
def test_a_class_may_be_missing_from_a_fold(labels):
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(size=len(labels)), "y": labels})
    with pytest.warns(DataWarning, match="Fewer than 10 rows"):
        assert np.isfinite(train(frame, "y").metrics["log_loss"])


def test_progress_runs_to_its_end():
    calls = []
    train(customers(100)[PLAIN], "Churn", progress=lambda _, done, total: calls.append((done, total)))
    assert calls[1:] == [(done, 17) for done in range(17)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "Chrun"}, "Did you mean 'Churn'"),
        ({"target": None}, "--target"),
        ({"cost": "miss=-1"}, "--cost takes"),
        ({"cost": "mis=5"}, "--cost takes"),
        ({"cost": {"miss": float("nan")}}, "--cost takes"),
        ({"threshold": 1.5}, "from 0 to 1"),
        ({"threshold": "roc_auc"}, "roc_auc"),
        ({"target": "contract", "cost": "miss=2"}, "need two classes"),
        ({"penalty": "l3"}, "--penalty must be"),
        ({"C": 0}, "--C must be"),
        ({"penalty": "l2", "l1_ratio": 0.5}, "--l1-ratio"),
        ({"seed": -1}, "--seed"),
        ({"group": "country"}, "at least 3 groups"),
        ({"group": "age"}, "'age', row .* is blank"),
        ({"time": "contract"}, "dates or numbers"),
        ({"time": "joined", "group": "contract"}, "not both"),
        ({"test": "absent.csv"}, "no test file"),
    ],
)
def test_bad_choices_are_named(options, message):
    with pytest.raises(InputError, match=message):
        train(customers(60), **{"target": "Churn"} | options)
