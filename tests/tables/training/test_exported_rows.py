"""Copied rows and odd groups, as exports have them, must not flatter or stop a fit."""

import numpy as np
import pandas as pd
import pytest
from tables.customers import customers

from logitkit import InputError, train

pytestmark = pytest.mark.filterwarnings("ignore::logitkit.tables.model.DataWarning")


@pytest.mark.parametrize("copied", ["every row", "the rarer class"])
def test_copies_of_rows_cannot_flatter_shuffled_labels(copied):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(200, 80))).assign(y=rng.random(200) < 0.25)
    extra = frame if copied == "every row" else frame[frame["y"]]
    model = train(pd.concat([frame, extra, extra]), "y")
    assert model.metrics["roc_auc"] < 0.62
    assert f"copies ({2 * len(extra)} in all)" in model.assessment.method


def test_rows_alike_by_chance_are_no_copies():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, 4, (600, 4))).add_prefix("x")
    assert "copies" not in train(frame.assign(y=frame["x0"] > 1), "y", C=1).assessment.method


def test_training_rows_in_a_test_file_are_counted(later):
    known = customers(300)
    model = train(known, "Churn", test=pd.concat([later, known[:50]]), C=1)
    assert any(warning.startswith("50 of the 250 rows") for warning in model.warnings)
    assert not any("also fitted" in warning for warning in train(known, "Churn", test=later, C=1).warnings)


def test_a_region_called_na_is_a_group():
    model = train(customers(200).replace({"Monthly": "NA"}), "Churn", C=1, group="contract")
    assert "3-fold" in model.assessment.method


def test_a_bad_threshold_gets_advice_for_this_command(later):
    with pytest.raises(InputError, match=r"'30%'\. threshold= takes a probability"):
        train(later, "Churn", threshold="30%")
