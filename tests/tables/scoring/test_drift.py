from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from tables.applicants import applicants, random_model
from tables.customers import customers

from logitkit import load, train
from logitkit.tables.model import DataWarning
from logitkit.tables.scoring import scorer

FORMAT_1 = Path(__file__).parents[1] / "saving" / "format_1" / "model.json"

pytestmark = pytest.mark.filterwarnings("error::logitkit.tables.model.DataWarning")


def psi(before, now):
    return float(np.sum((now - before) * np.log(now / before)))


def shares(values):
    return pd.Series(values).value_counts(normalize=True).sort_index().to_numpy()


@pytest.mark.parametrize("n_classes", [2, 3])
def test_rows_like_the_training_rows_are_stable(n_classes):
    table = random_model("additive", n_classes).drift(applicants(3000, seed=7).drop(columns="outcome"))
    assert table.index[0] == "score"
    assert len(table) == 8
    assert (table["status"] == "stable").all()


def test_psi_is_the_textbook_sum_for_a_category_a_number_and_the_score(churn, monkeypatch):
    monkeypatch.setattr(scorer, "_BATCH_ROWS", 300)
    trained, later = customers(), customers(2000, seed=2)
    later = later[(later["contract"] == "Monthly") | (later.index % 5 == 0)]
    later = later.assign(charges=20 + (later["charges"] - 20) ** 2 / 100)
    table = churn.drift(later)

    def by_tenths(before, now):
        cuts = np.quantile(before, np.arange(1, 10) / 10)
        return psi(shares(np.digitize(before, cuts)), shares(np.digitize(now, cuts)))

    with pytest.warns(DataWarning):
        risks = [churn.predict_proba(rows)[:, 1] for rows in (trained, later)]
    assert table["psi"]["contract"] == pytest.approx(psi(shares(trained["contract"]), shares(later["contract"])))
    assert table["psi"]["charges"] == pytest.approx(by_tenths(trained["charges"], later["charges"]), rel=0.03)
    assert table["psi"]["score"] == pytest.approx(by_tenths(*risks), rel=0.1)
    assert table["status"][["contract", "charges", "tenure"]].tolist() == ["large", "large", "stable"]
    assert table["change"]["contract"].startswith("Monthly: 49.5% in training, 8")


def test_lost_columns_new_levels_and_new_words_are_large_shifts(churn, later):
    table = churn.drift(later.assign(tenure=None, contract="Weekly", note="quite other words"))
    assert (table["status"][["tenure", "contract", "note"]] == "large").all()
    assert np.isfinite(table["psi"]).all()


def test_a_few_rows_are_not_taken_for_a_shift(churn, later):
    assert set(churn.drift(later[:15])["status"]) <= {"stable", "too few rows"}


def test_thousands_of_rare_levels_are_stable_until_they_shift():
    def rows(seed, levels):
        rng = np.random.default_rng(seed)
        return pd.DataFrame(
            {"shop": [f"s{code:04}" for code in rng.integers(0, levels, 4000)], "y": rng.random(4000) < 0.5}
        )

    with pytest.warns(DataWarning, match="no better"):
        model = train(rows(0, 2000), "y", C=1, roles={"shop": "categorical"})
    assert model.drift(rows(1, 2000))["status"]["shop"] == "stable"
    assert model.drift(rows(1, 500))["status"]["shop"] == "large"


def test_predict_warns_of_a_shifted_category_and_of_a_frozen_number(churn, later):
    with pytest.warns(DataWarning, match=r"'contract' has shifted .*Two year: \d+\.\d% in training, 100\.0% now"):
        churn.predict(later.assign(contract="Two year"))
    with pytest.warns(DataWarning, match="'charges' is frozen: it is 70 in all 200 rows"):
        churn.predict(later.assign(charges=70))
    churn.predict(later[:10].assign(contract="Two year", charges=70))


def test_a_number_that_was_nearly_always_zero_is_not_frozen_at_zero():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=1000), "claims": np.where(np.arange(1000) < 20, 3.0, 0)})
    model = train(frame.assign(y=frame["x"] + frame["claims"] + rng.logistic(size=1000) > 0), "y", C=1)
    assert len(model.predict(frame[-100:])) == 100
    with pytest.warns(DataWarning, match="'claims' is frozen"):
        model.predict(frame[-100:].assign(claims=3))


def test_a_format_1_model_checks_its_categories_and_says_what_it_cannot(later):
    table = load(FORMAT_1).drift(later.assign(contract="Monthly"))
    assert table["status"]["contract"] == "large"
    unchecked = table.loc[["score", "tenure", "charges"]]
    assert unchecked["psi"].isna().all()
    assert unchecked["change"].str.contains("format 1").all()
