"""The linear model, which `linear`, `penalty`, `C` and `l1_ratio` ask for."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from tables.customers import customers

from logitkit import train
from logitkit.tables.columns.encodings import category
from logitkit.tables.model import DataWarning
from logitkit.tables.training import linear

pytestmark = pytest.mark.filterwarnings("ignore::logitkit.tables.model.DataWarning")
PLAIN = ["tenure", "charges", "contract", "Churn"]


def test_the_known_drivers_are_found():
    churn = train(customers(), "Churn", cost={"miss": 5, "false_alarm": 1}, linear=True)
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
    model = train(frame, target, linear=True)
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


def test_the_lasso_drops_noise():
    coef = train(customers(), "Churn", penalty="l1").coef_table()["Yes"]
    assert (coef.filter(like="note has") == 0).sum() >= 4
    assert coef["note has 'angry'"] > 0


def test_a_code_that_drowns_a_column_is_named():
    frame = customers(200)[PLAIN]
    frame.loc[6, "tenure"] = 99999
    with pytest.warns(DataWarning, match="'tenure', row 7 .*'99999' is far beyond"):
        train(frame, "Churn", C=1)


def test_separation_without_a_penalty_is_reported():
    x = np.linspace(-1, 1, 40)
    with pytest.warns(DataWarning, match="separate the classes"):
        assert train(pd.DataFrame({"x": x, "y": x > 0}), "y", penalty="none").metrics["accuracy"] >= 0.95


def test_levels_just_large_enough_for_their_own_effect_have_one_in_the_folds_too():
    rng = np.random.default_rng(0)
    ad = np.repeat(np.arange(600), 5)
    frame = pd.DataFrame({"ad": [f"a{i}" for i in ad], "y": rng.normal(size=600)[ad] > rng.logistic(size=3000)})
    assert train(frame, "y", linear=True).metrics["roc_auc"] > 0.6


def test_levels_beyond_the_limit_are_counted_among_the_pooled(monkeypatch):
    monkeypatch.setattr(category, "MAX_LEVELS", 20)
    level = np.concatenate([np.repeat(np.arange(60), 10), [60, 61, 62]])
    frame = pd.DataFrame({"shop": [f"s{i}" for i in level], "y": np.arange(len(level)) % 2})
    assert train(frame, "y", C=1).file.columns[0].reason == "63 levels; 43 rare and pooled"


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_wide_ridge_has_the_same_figures_in_its_row_space(monkeypatch, n_classes):
    rng = np.random.default_rng(0)
    y = np.arange(45) % n_classes
    numbers = rng.normal(size=(45, 250)) + 0.3 * rng.normal(size=(n_classes, 250))[y]
    numbers[rng.random(numbers.shape) < 0.01] = np.nan
    frame = pd.DataFrame(numbers).add_prefix("x").assign(y=y, w=rng.choice([0, 0.5, 1.5, 2], 45))
    narrowed = train(frame, "y", weight="w", C=0.05)
    monkeypatch.setattr(linear, "_MOST_ROWS_IN_A_ROW_SPACE", 0)
    direct = train(frame, "y", weight="w", C=0.05)
    assert narrowed.metrics["log_loss"] == pytest.approx(direct.metrics["log_loss"], rel=5e-3)


def test_a_number_that_gives_many_classes_away_is_still_named():
    rng = np.random.default_rng(0)
    y = np.arange(600) % 30
    labels = [f"c{number}" for number in y]
    frame = pd.DataFrame({"code": y + rng.uniform(0, 0.3, 600), "noise": rng.normal(size=600), "y": labels})
    assert any("'code' alone predicts" in warning for warning in train(frame, "y", linear=True).warnings)


@pytest.mark.filterwarnings("ignore:'C' was deprecated")
@pytest.mark.parametrize("spread", [0.1, 1, 10])
def test_no_fit_on_one_number_passes_the_limit_on_its_auc(spread):
    rng = np.random.default_rng(0)
    y = rng.choice(4, 400, p=[0.7, 0.1, 0.1, 0.1])
    numbers = np.round(y + spread * rng.normal(size=400), 1)
    probabilities = LogisticRegression(C=1e4).fit(numbers[:, None], y).predict_proba(numbers[:, None])
    limit = linear._best_auc_of_lines(numbers, y)
    assert roc_auc_score(y, probabilities, multi_class="ovr") <= limit + 1e-12
    assert (limit > 0.97) == (spread < 1)
