import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit
from tables.applicants import applicants, random_model

from logitkit import train

pytestmark = pytest.mark.filterwarnings("ignore::logitkit.tables.model.DataWarning")


def effects_of(scored):
    return scored.filter(like="effect_").fillna(0).to_numpy()


def test_a_row_that_is_not_flagged_has_every_term_strongest_first(churn, later):
    scored = churn.predict(later, explain=20)
    rows, scored = later[scored["prediction"] == "No"], scored[scored["prediction"] == "No"]
    effects = effects_of(scored)
    assert_allclose(effects.sum(axis=1) + churn.file.intercepts[0], logit(scored["probability_Yes"]), atol=1e-3)
    assert (np.diff(np.abs(effects), axis=1) <= 0).all()
    for row, reasons in zip(rows.itertuples(), scored.filter(like="reason_").to_numpy().tolist(), strict=True):
        assert {f"tenure = {row.tenure}", f"contract = {row.contract}"} <= set(reasons)
        assert ("note has 'angry'" in reasons) == ("angry" in row.note)


@pytest.mark.parametrize("kind", ["linear", "additive"])
def test_a_flagged_row_has_just_the_terms_that_raised_its_risk(kind):
    model, rows = random_model(kind, 2), applicants(200, seed=4)
    never, always = (type(model)(model.file.model_copy(update={"threshold": cut})) for cut in (1.0, 0.0))
    every_term = effects_of(never.predict(rows, explain=20))
    assert (every_term[:, 0] < 0).any()
    expected = -np.sort(-np.maximum(every_term, 0), axis=1)
    flagged = always.predict(rows, explain=20)
    assert_allclose(effects_of(flagged), expected)
    assert (flagged.filter(like="reason_").notna().to_numpy() == (expected > 0)).all()


def test_a_curve_is_one_reason_and_a_pair_names_both_its_cells():
    model = random_model("additive", 2)
    never = type(model)(model.file.model_copy(update={"threshold": 1.0}))
    row = applicants(9)[:1].assign(age=np.nan, income=20000.5)
    reasons = never.predict(row, explain=20).filter(like="reason_").iloc[0].tolist()
    assert reasons.count("income = 20000.5") == reasons.count("age = (blank) and income = 20000.5") == 1


def test_reasons_of_three_classes_are_for_the_predicted_one():
    x = np.tile([-5.0, 0.1, 5.0], 20) + np.random.default_rng(0).normal(size=60)
    model = train(pd.DataFrame({"x": x, "y": ["low", "mid", "high"] * 20}), "y", C=1)
    scored = model.predict(pd.DataFrame({"x": [-6, 6]}), explain=True)
    assert scored["prediction"].tolist() == ["low", "high"]
    assert (scored["effect_1"] > 1).all()
    assert scored["reason_2"].isna().all()
