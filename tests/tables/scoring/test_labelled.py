import numpy as np
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from logitkit import InputError
from logitkit.tables.model import DataWarning, Model
from logitkit.tables.scoring import scorer

pytestmark = pytest.mark.filterwarnings("error::logitkit.tables.model.DataWarning")


def test_evaluate_uses_the_saved_threshold(churn, later):
    result, flagged = churn.evaluate(later), churn.predict(later)["prediction"]
    assert result.metrics["accuracy"] == (flagged == later["Churn"]).mean()
    missed, false = ((flagged != later["Churn"]) & (flagged == label) for label in ("No", "Yes"))
    assert result.metrics["cost"] == pytest.approx((5 * missed + false).mean())
    with pytest.warns(DataWarning, match="At these costs"):
        assert churn.evaluate(later, cost={"false_alarm": 9}).metrics["accuracy"] == result.metrics["accuracy"]


def test_evaluate_refuses_unknown_labels_and_offers_a_mapping(churn, later):
    dotted = later.assign(Churn=later["Churn"] + ".")
    with pytest.raises(InputError, match=r"'No\.', 'Yes\.'.*label_map={'No\.': 'No', 'Yes\.': 'Yes'}"):
        churn.evaluate(dotted)
    assert churn.evaluate(dotted, label_map={"No.": "No", "Yes.": "Yes"}).metrics == churn.evaluate(later).metrics
    later.loc[:4, "Churn"] = None
    with pytest.warns(DataWarning, match="5 rows .* left out"):
        assert churn.evaluate(later).rows == 195
    with pytest.raises(InputError, match="No row"):
        churn.evaluate(later.assign(Churn=None))


def test_the_weights_of_training_are_used_where_the_rows_have_them(churn, later, monkeypatch):
    monkeypatch.setattr(scorer, "_BATCH_ROWS", 70)
    rows = later.assign(exposure=np.arange(200) % 3 + 0.5)
    truth, risk = rows["Churn"] == "Yes", churn.predict_proba(rows)[:, 1]
    training = churn.file.training.model_copy(update={"weight": "exposure"})
    weighted = Model(churn.file.model_copy(update={"training": training}))
    for result in (weighted.evaluate(rows), churn.evaluate(rows, weight="Exposure")):
        assert result.metrics["roc_auc"] == pytest.approx(roc_auc_score(truth, risk, sample_weight=rows["exposure"]))
        assert result.metrics["log_loss"] == pytest.approx(log_loss(truth, risk, sample_weight=rows["exposure"]))
    assert "no column 'exposure', so its rows count equally" in weighted.evaluate(later).notes[-1]
    with pytest.raises(InputError, match=r"'exposure', row 150 .*negative"):
        weighted.evaluate(rows.assign(exposure=np.where(rows.index == 149, -1, 1)))


def test_copies_of_a_row_in_one_group_do_not_narrow_the_interval(churn, later):
    def width(result):
        low, high = result.evaluation.intervals["log_loss"]
        return high - low

    copies = later.loc[later.index.repeat(4)]
    once = width(churn.evaluate(later))
    assert width(churn.evaluate(copies)) < 0.6 * once
    assert width(churn.evaluate(copies, group="customerID")) == pytest.approx(once, rel=0.1)
