"""`evaluate` and the charts take what `train`, `load` and `infer` return."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.metrics import roc_auc_score
from tables.customers import customers

from logitkit import InputError, evaluate, infer, load, plot, train

pytestmark = pytest.mark.filterwarnings("ignore::logitkit.tables.model.DataWarning")
ROWS = customers(900)
LATER = ROWS.iloc[600:]


@pytest.fixture(scope="module")
def model():
    return train(ROWS.iloc[:600], "Churn", C=1, cost="miss=4")


def test_a_trained_model_alone_gives_its_held_out_figures(model):
    assert evaluate(model).metrics == model.metrics
    assert evaluate(model, threshold=0.6).recall < model.metrics["recall"]


def test_the_labels_may_be_in_the_table_or_beside_it(model, tmp_path):
    LATER.to_csv(tmp_path / "later.csv", index=False)
    expected = roc_auc_score(LATER["Churn"], model.predict_proba(LATER)[:, 1])
    for rows in [(LATER,), (tmp_path / "later.csv",), (LATER.drop(columns="Churn"), LATER["Churn"])]:
        result = evaluate(model, *rows, by="contract")
        assert (result.roc_auc, result.threshold) == (pytest.approx(expected), 0.2)
        assert result.segments["rows"].to_dict() == LATER["contract"].value_counts().to_dict()


def test_the_other_class_can_be_made_positive(model):
    flipped = evaluate(model, LATER, pos_label="No")
    assert (flipped.threshold, flipped.recall) == (0.8, evaluate(model, LATER).specificity)


@pytest.mark.parametrize("draw", [plot.roc, plot.gains, plot.calibration, plot.decision_curve])
def test_charts_take_the_model_with_or_without_new_rows(model, draw):
    def curve(*subject):
        return draw(*subject, ax=Figure().subplots()).lines[-1].get_xydata()

    np.testing.assert_array_equal(curve(model), curve(model.assessment.evaluation))
    np.testing.assert_array_equal(curve(model, LATER), curve(model.evaluate(LATER)))


def test_a_loaded_model_asks_for_rows(model, tmp_path):
    model.save(tmp_path / "model.json")
    with pytest.raises(InputError, match="holds no rows"):
        plot.roc(load(tmp_path / "model.json"))


def test_an_inferred_model_on_its_own_rows_and_on_new_ones():
    result = infer("Churn ~ tenure + age", ROWS.iloc[:600])
    own = evaluate(result)
    assert own.rows == ROWS.iloc[:600]["age"].count()
    assert (own.calibration_intercept, own.calibration_slope) == pytest.approx((0, 1), abs=1e-6)

    assert "was fitted on" in str(own)

    complete = LATER.dropna(subset="age")
    beside = evaluate(result, LATER.drop(columns="Churn"), LATER["Churn"], by="contract")
    assert beside.metrics == evaluate(result, complete).metrics
    assert "was fitted on" not in str(beside)
    assert beside.segments["rows"].to_dict() == complete["contract"].value_counts().to_dict()
    assert plot.calibration(result, smooth=True, ax=Figure().subplots()).lines[-1].get_xdata().size > 50
