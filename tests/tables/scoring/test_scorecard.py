import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import log_loss, roc_auc_score

from logitkit import InputError, load, train
from logitkit.tables.model import Model

pytestmark = pytest.mark.filterwarnings("ignore::logitkit.tables.model.DataWarning")


def loans(n_rows=4000, seed=0):
    rng = np.random.default_rng(seed)
    age = np.where(rng.random(n_rows) < 0.1, np.nan, rng.integers(18, 80, n_rows))
    debt = rng.uniform(0, 1, n_rows)
    home = rng.choice(["own", "rent", "other"], n_rows)
    region = rng.integers(0, 40, n_rows)
    log_odds = np.nan_to_num(np.abs(age - 50) / 12, nan=2.5) - 3 + 2 * debt + region % 3 / 2
    log_odds += 5 * (debt - 0.5) * (home == "rent")
    columns = {"age": age, "debt": debt, "home": home, "region": [f"r{code}" for code in region]}
    return pd.DataFrame(columns).assign(bad=(rng.logistic(size=n_rows) < log_odds).astype(int))


def is_within(text, cells, others):
    """Read a range as a clerk would. `others` are the column's other ranges."""
    if text == "(blank)":
        return cells.isna()
    if text == "any other":
        return ~cells.isin([level for other in others for level in other.split(", ")])
    if cells.dtype.kind != "f":
        return cells.isin(text.split(", "))
    low, high = re.search(r"^(\S+) (to|or more)", text), re.search(r"under (\S+)", text)
    return (cells >= (float(low[1]) if low else -np.inf)) & (cells < (float(high[1]) if high else np.inf))


def totals(card, rows):
    total = np.full(len(rows), card["points"].iloc[0])
    for title, lines in card[1:].groupby("column"):
        ranges = lines["range"].str.split(" \u00d7 ", expand=True)
        matches = np.ones((len(lines), len(rows)), dtype=bool)
        for side, column in enumerate(title.split(" \u00d7 ")):
            matches &= [is_within(text, rows[column], ranges[side]) for text in ranges[side]]
        assert (matches.sum(axis=0) == 1).all(), title
        total += lines["points"].to_numpy() @ matches
    return total


def risks(card, rows, points=600, odds=50, doubling=20):
    return expit(-np.log(odds) - (totals(card, rows) - points) * np.log(2) / doubling)


@pytest.fixture(scope="module", params=[{"C": 1}, {"pairs": [("debt", "home")]}], ids=["linear", "additive"])
def model(request):
    return train(loans(), "bad", positive=1, test=loans(200, seed=9), **request.param)


def test_a_few_ranges_a_column_with_whole_points(model):
    card = model.scorecard()
    assert list(card) == ["column", "range", "points"]
    assert card["points"].dtype.kind == "i"
    sizes = card["column"].value_counts()
    assert sizes[["age", "debt", "home", "region"]].max() <= 9
    assert (sizes.index.str.contains("\u00d7").sum() == 1) == (model.file.training.kind == "additive")


def test_the_stated_cost_is_that_of_adding_up_the_printed_card(model):
    rows = loans()
    card = model.scorecard()
    cost = card.attrs["cost"]
    for name, risk in (("scorecard", risks(card, rows)), ("model", model.predict_proba(rows)[:, 1])):
        assert cost[name]["roc_auc"] == pytest.approx(roc_auc_score(rows["bad"], risk))
        assert cost[name]["log_loss"] == pytest.approx(log_loss(rows["bad"], risk))
    assert cost["model"]["roc_auc"] - cost["scorecard"]["roc_auc"] < 0.01
    assert f"AUC of {cost['scorecard']['roc_auc']:.4f}" in " ".join(card.attrs["summary"])


def test_another_scale_measured_on_other_rows(model):
    rows, scale = loans(1500, seed=1), {"points": 100, "odds": 3, "doubling": 1.5}
    card = model.scorecard(**scale, data=rows)
    pd.testing.assert_frame_equal(card, model.scorecard(**scale))
    risk = risks(card, rows, **scale)
    assert card.attrs["cost"]["scorecard"]["log_loss"] == pytest.approx(log_loss(rows["bad"], risk))
    cut_off = int(re.search(r"total of (\d+) or less", " ".join(card.attrs["summary"]))[1])
    assert ((totals(card, rows) <= cut_off) == (risk >= model.threshold)).all()
    assert "measured with 2 to double" in " ".join(model.scorecard(**scale).attrs["summary"])


def test_a_monotone_curve_gives_monotone_points():
    card = train(loans(), "bad", positive=1, monotone={"age": "down"}, pairs=0, test=loans(200, seed=9)).scorecard()
    points = card["points"][(card["column"] == "age") & (card["range"] != "(blank)")]
    assert len(points) > 1
    assert points.is_monotonic_increasing


def test_three_classes_each_have_a_total():
    rows = loans(1500).drop(columns="region")
    rows = rows.assign(grade=np.where(rows["debt"] + rows.index % 7 / 7 > 1.3, 2, rows["bad"])).drop(columns="bad")
    card = train(rows, "grade", C=1).scorecard()
    points = np.column_stack([totals(lines, rows) for _, lines in card.groupby("class")])
    found = log_loss(rows["grade"], softmax(points * np.log(2) / 20, axis=1))
    assert card.attrs["cost"]["scorecard"]["log_loss"] == pytest.approx(found)
    assert found < card.attrs["cost"]["model"]["log_loss"] + 0.01


def test_a_file_that_holds_no_ranges_takes_them_from_rows(model):
    bare = Model(model.file.model_copy(update={"scorecard": None}))
    with pytest.raises(InputError, match=r"format 1.*data="):
        bare.scorecard()
    pd.testing.assert_frame_equal(bare.scorecard(data=loans()), model.scorecard())


def test_text_and_a_bad_scale_are_refused(churn, model):
    for with_text in (churn, load(Path(__file__).parents[1] / "saving" / "format_1" / "model.json")):
        with pytest.raises(InputError, match="Column 'note' is text"):
            with_text.scorecard()
    for name, value in (("doubling", 0), ("odds", -1), ("points", np.nan)):
        with pytest.raises(InputError, match=f"{name}= must be a number"):
            model.scorecard(**{name: value})
