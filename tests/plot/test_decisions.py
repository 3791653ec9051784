import numpy as np
import pandas as pd
import polars as pl
import pytest
from plot.charts import P, X, Y, line
from sklearn import metrics
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from logitkit import (
    InputError,
    LogisticRegression,
    evaluate,
    plot,
)


def test_an_evaluation_brings_its_threshold(ax):
    result = evaluate(LogisticRegression(threshold=0.3).fit(X, Y), X, Y)
    cells = [int(cell.get_text().split()[0]) for cell in plot.confusion(result, ax=ax).texts]
    assert cells == result.confusion.to_numpy().ravel().tolist()
    ax.clear()
    assert line(plot.probabilities(result, ax=ax), "threshold")[0, 1] == 0.3


def test_metrics_by_threshold(ax):
    for cut, accuracy in line(plot.metrics_by_threshold(Y, P, ax=ax), "accuracy")[::20]:
        assert accuracy == pytest.approx(np.mean((cut <= P) == Y))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_the_boundary_lies_at_the_models_threshold(frame, ax):
    table = frame({"a": X[:, 0], "b": X[:, 1]})
    model = make_pipeline(PolynomialFeatures(2), LogisticRegression(threshold=0.3)).fit(table, Y)
    plot.decision_boundary(model, table, Y, ax=ax)
    (a, b) = next(c for c in ax.collections if getattr(c, "filled", True) is False).get_paths()[0].vertices.T
    np.testing.assert_allclose(model.predict_proba(frame({"a": a, "b": b}))[:, 1], 0.3, atol=1e-3)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("a", "b")


@pytest.mark.parametrize("labels", [[0, 1], [1, 2], [False, True], ["no", "yes"], [0, 1, 2], [0.0, 1.0, 2.0]])
def test_confusion_takes_predicted_labels(ax, labels):
    actual, predicted = np.random.default_rng(0).choice(labels, (2, 60))
    drawn = [int(cell.get_text().split()[0]) for cell in plot.confusion(actual, predicted, ax=ax).texts]
    assert drawn == metrics.confusion_matrix(actual, predicted).ravel().tolist()


def test_scores_are_not_taken_for_labels(ax):
    with pytest.raises(InputError, match="predict or predict_proba"):
        plot.confusion(Y, X[:, 0], ax=ax)


def test_the_decision_curve_is_catches_less_priced_false_alarms(ax):
    for cut, benefit in line(plot.decision_curve(Y, P, ax=ax), "model")[::20]:
        flagged = cut <= P
        assert benefit == pytest.approx(np.mean(flagged * (Y == 1)) - np.mean(flagged * (Y == 0)) * cut / (1 - cut))
