import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from logitkit import train
from logitkit.errors import command_line
from logitkit.report import wording
from logitkit.tables.scoring.assessment import measure

pytestmark = pytest.mark.filterwarnings("ignore::logitkit.tables.model.DataWarning")


@pytest.fixture(scope="module")
def loans():
    rng = np.random.default_rng(0)
    debt = rng.normal(size=3000)
    return pd.DataFrame({"debt": debt, "default": (rng.logistic(size=3000) < debt - 3.5).astype(int)})


@pytest.fixture(scope="module")
def rare(loans):
    return train(loans, "default", C=1).assessment


def with_probabilities(result, probabilities, **options):
    outcomes = result.evaluation.outcomes
    both = np.column_stack([1 - probabilities, probabilities])
    return measure(result.model, outcomes.actual, both, (probabilities >= 0.5).astype(int), None, **options)


def test_a_rare_class_leads_with_the_riskiest_tenth_and_not_with_accuracy(rare):
    outcomes = rare.evaluation.outcomes
    top = outcomes.actual[np.argsort(-outcomes.probabilities[:, 1])[:300]]
    share = top.sum() / outcomes.actual.sum()
    assert wording.headline(rare).startswith(
        f"The riskiest 10% of the rows hold {share:.0%} of those with default = 1."
    )
    assert wording.against_baselines(rare)[1][0].figure == f"{top.mean():.1%}"
    assert rare.warnings == []
    with command_line():
        assert "--cost" in wording.threshold_advice(rare)


def test_three_classes_of_which_one_dominates_do_not_lead_with_accuracy(loans):
    status = np.where(loans["default"] == 1, "late", np.where(loans.index % 100 == 0, "fraud", "paid"))
    result = train(loans[["debt"]].assign(status=status), "status", C=1).assessment
    outcomes = result.evaluation.outcomes
    late = outcomes.classes.index("late")
    top = outcomes.actual[np.argsort(-outcomes.probabilities[:, late])[:300]] == late
    share = top.sum() / (outcomes.actual == late).sum()
    assert wording.headline(result).endswith(f"likeliest to have status = late hold {share:.0%} of those that do.")
    assert wording.against_baselines(result)[1][0].figure == f"{top.mean():.1%}"


@pytest.mark.parametrize("choice", [{"cost": "miss=10"}, {"threshold": 0.1}])
def test_a_chosen_threshold_leads_with_what_it_catches(loans, choice):
    result = train(loans, "default", C=1, **choice).assessment
    assert wording.headline(result).startswith("To find default = 1, flagging")
    assert wording.threshold_advice(result) == ""


def test_noise_is_not_praised(rare):
    noise = with_probabilities(rare, np.random.default_rng(0).uniform(0, 0.1, 3000))
    assert "cannot be told from guessing" in wording.headline(replace(rare, evaluation=noise))


def test_weighted_counts_say_so(rare):
    evaluation = with_probabilities(rare, rare.evaluation.outcomes.probabilities[:, 1], weights=np.full(3000, 2.5))
    assert re.search(
        r"of 7,500 catches .*\(counting by weight\)", wording.decision(replace(rare, evaluation=evaluation))
    )


def test_the_gain_over_straight_lines_is_paired_and_can_be_a_loss(rare):
    flat = with_probabilities(rare, np.full(3000, 0.04))
    better = replace(rare, straight_lines=flat)
    paired = stats.ttest_rel(flat.outcomes.log_losses, rare.evaluation.outcomes.log_losses).confidence_interval()
    assert better.log_loss_saved_by_curves[1:] == pytest.approx(paired, rel=1e-3)
    assert f"by {1 - rare.metrics['log_loss'] / flat.log_loss:.1%} (" in wording.curves_gain(better)
    assert "linear=True" in wording.curves_gain(replace(rare, evaluation=flat, straight_lines=rare.evaluation))
    assert "no clear difference" in wording.curves_gain(replace(rare, straight_lines=rare.evaluation))
    assert wording.curves_gain(rare) == ""
