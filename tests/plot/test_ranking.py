import numpy as np
import pytest
from plot.charts import P, Y, line
from sklearn import metrics

from logitkit import (
    plot,
)
from logitkit.evaluation import evaluate_probabilities


def test_roc_and_precision_recall_are_scikit_learns(ax):
    weights = np.arange(200) % 3
    expected = metrics.roc_curve(Y, P, sample_weight=weights, drop_intermediate=False)[:2]
    np.testing.assert_allclose(line(plot.roc(Y, P, sample_weight=weights, ax=ax), "1").T, expected, atol=1e-12)
    ax.clear()
    precision, recall, _ = metrics.precision_recall_curve(Y, P)
    np.testing.assert_allclose(line(plot.precision_recall(Y, P, ax=ax), "1")[:0:-1].T, [recall[:-1], precision[:-1]])


def test_a_long_curve_is_thinned_and_keeps_its_area(ax):
    p = np.random.default_rng(0).random(100_000)
    y = np.random.default_rng(1).random(p.size) < p**3
    x, height = line(plot.roc(y, p, ax=ax), "True").T
    assert len(x) < 1000
    assert np.trapezoid(height, x) == pytest.approx(metrics.roc_auc_score(y, p), abs=1e-4)


def test_the_gains_curve_passes_through_the_table(ax):
    result = evaluate_probabilities(Y, P)
    taken, caught = line(plot.gains(result, ax=ax), "model").T
    np.testing.assert_allclose(np.interp(np.arange(1, 11) / 10, taken, caught), result.gains["caught"])
