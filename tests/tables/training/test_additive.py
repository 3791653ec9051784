"""The additive model, which `train` fits by default."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from tables.customers import customers

from logitkit import load, train
from logitkit.additive.fitting import fit_additive
from logitkit.additive.terms import Categories
from logitkit.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::logitkit.tables.model.DataWarning")


def bent(n_rows, seed=0):
    """A U in `age`, and a slope in `debt` whose sign depends on `plan`."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"age": rng.uniform(20, 80, n_rows), "debt": rng.normal(size=n_rows)})
    frame["plan"] = rng.choice(["basic", "plus", "top"], n_rows)
    frame["noise"] = rng.normal(size=n_rows)
    score = ((frame["age"] - 50) / 18) ** 2 - 1 + frame["debt"] * np.where(frame["plan"] == "top", -1, 1.5)
    return frame.assign(y=(score > rng.logistic(size=n_rows)).astype(int))


def terms(model):
    return [encoding.columns for encoding in model.file.encodings]


@pytest.fixture(scope="module")
def model():
    return train(bent(2500), "y")


def test_the_curves_gain_over_straight_lines_is_measured_on_the_same_rows(model):
    assert (model.file.training.kind, model.file.training.alpha) == ("additive", None)
    assert ("debt", "plan") in terms(model)
    straight = train(bent(2500), "y", linear=True)
    assert straight.assessment.straight_lines is None
    assert model.assessment.straight_lines.log_loss == pytest.approx(straight.metrics["log_loss"], rel=2e-3)
    assert model.metrics["log_loss"] < 0.85 * straight.metrics["log_loss"]


def test_the_saved_model_scores_as_the_fitted_terms_do(model, tmp_path):
    def columns(rows):
        plans = Categories(pd.Index(["basic", "plus", "top"]).get_indexer(rows["plan"]), 3)
        return [rows["age"].to_numpy(), rows["debt"].to_numpy(), plans, rows["noise"].to_numpy()]

    frame, later = bent(2500), bent(300, seed=1)
    later.loc[:4, "age"] = [np.nan, 5, 500, 20, 80]
    later.loc[4:9, "plan"] = "new"
    expected = fit_additive(columns(frame), frame["y"].to_numpy(), 2).scores(columns(later), 300)
    model.save(tmp_path / "model.json")
    assert_allclose(load(tmp_path / "model.json").predict_proba(later)[:, 1:], expit(expected), atol=1e-6)


def test_shuffled_labels_keep_no_pair_and_an_interval_that_holds_a_half():
    frame = bent(1500)
    model = train(frame.assign(y=np.random.default_rng(0).permutation(frame["y"])), "y")
    low, high = model.assessment.evaluation.intervals["roc_auc"]
    assert low < 0.5 < high
    assert max(map(len, terms(model)), default=1) == 1


@pytest.mark.parametrize(("code", "share"), [(99999, 0.001), (-999, 0.2)])
def test_a_code_costs_no_more_than_a_blank_and_needs_no_warning(code, share):
    frame = bent(2000)[["age", "noise", "y"]]
    is_unknown = np.arange(2000) < share * 2000
    coded, blank = (train(frame.assign(age=frame["age"].mask(is_unknown, cell)), "y") for cell in (code, np.nan))
    assert coded.metrics["log_loss"] < 1.003 * blank.metrics["log_loss"]
    assert not coded.warnings


def test_every_level_has_its_own_shrunken_effect():
    rng = np.random.default_rng(0)
    ad = np.repeat(np.arange(800), 4)
    frame = pd.DataFrame({"ad": [f"a{number}" for number in ad]})
    model = train(frame.assign(y=1.2 * rng.normal(size=800)[ad] > rng.logistic(size=3200)), "y")
    assert (len(model.file.encodings[0].levels), model.file.encodings[0].rare) == (800, [])
    assert model.metrics["roc_auc"] > 0.6


def test_text_stays_linear_beside_the_curves(churn):
    kinds = {encoding.columns[0]: encoding.kind for encoding in churn.file.encodings if len(encoding.columns) == 1}
    assert (kinds["note"], kinds["tenure"], kinds["contract"]) == ("words", "curve", "category")
    assert churn.coef_table()["Yes"].filter(like="note has").idxmax() == "note has 'angry'"


def test_a_table_too_wide_for_curves_gets_the_linear_model_and_says_so():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(40, 700))).add_prefix("x").assign(y=np.arange(40) % 2)
    model = train(frame, "y")
    assert model.file.training.kind == "linear"
    assert any("too many for curves" in note for note in model.assessment.notes)


def test_monotone_holds_for_every_row_and_for_a_new_level():
    model = train(bent(1500), "y", monotone={"DEBT": "up"}, pairs=[("debt", "plan"), ("debt", "age")])
    grid = pd.MultiIndex.from_product([["basic", "top", "new"], [20, 45, 90], np.linspace(-5, 5, 41)])
    rows = grid.to_frame(index=False, name=["plan", "age", "debt"]).assign(noise=0.0)
    risks = model.predict_proba(rows)[:, 1].reshape(-1, 41)
    assert np.diff(risks).min() > -1e-9
    assert (risks[:, -1] - risks[:, 0]).max() > 0.5


def test_max_columns_counts_a_date_once_and_leaves_out_text():
    model = train(customers(), "Churn", max_columns=2)
    assert len({name for columns in terms(model) for name in columns}) == 2
    assert model.columns["note"] == "unused"


def test_a_named_pair_of_two_large_categories():
    rng = np.random.default_rng(0)
    user, item = rng.integers(40, size=(2, 6000))
    frame = pd.DataFrame({"u": np.char.add("u", user.astype(str)), "i": np.char.add("i", item.astype(str))})
    frame["y"] = 1.5 * rng.normal(size=(40, 40))[user, item] > rng.logistic(size=6000)
    model = train(frame, "y", pairs=[("u", "i")])
    assert model.metrics["roc_auc"] > 0.68
    assert model.evaluate(frame).metrics["roc_auc"] > model.metrics["roc_auc"]


def test_three_classes():
    frame = bent(900)
    model = train(frame, "plan")
    assert model.metrics["log_loss"] < model.metrics["baseline_log_loss"]
    assert_allclose(model.predict_proba(frame).mean(axis=0), frame["plan"].value_counts(True).sort_index(), atol=1e-3)


def test_the_flags_reach_the_model(tmp_path, capsys):
    bent(600).rename(columns={"debt": "debt, net"}).assign(w=2).to_csv(tmp_path / "a.csv", index=False)

    def fit(*flags):
        with pytest.raises(SystemExit) as stop:
            main(["fit", str(tmp_path / "a.csv"), "--target", "y", "--json", "--out", str(tmp_path / "m.json"), *flags])
        out, err = capsys.readouterr()
        return err if stop.value.code else json.loads(out)

    result = fit("--pair", '"debt, net", plan', "--monotone", "age=UP", "--weight", "w", "--base-rate", "0.1")
    assert (result["training"]["weight"], result["training"]["base_rate"]) == ("w", 0.1)
    assert terms(load(tmp_path / "m.json"))[-1] == ("debt, net", "plan")
    fit("--pairs", "0", "--max-columns", "1")
    assert len(terms(load(tmp_path / "m.json"))) == 1
    result = fit("--linear", "--shuffle")
    assert (result["training"]["kind"], result["split_reason"]) == ("linear", "The rows were shuffled, as asked.")
    assert "not both" in fit("--pairs", "1", "--pair", "age,plan")
    assert "--pair takes two columns" in fit("--pair", "age")
    assert "--monotone takes COLUMN=up" in fit("--monotone", "age")
    assert "--monotone shapes the additive model" in fit("--monotone", "age=up", "--linear")
