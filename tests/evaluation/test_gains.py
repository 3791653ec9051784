import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from logitkit import InputError
from logitkit.evaluation import evaluate_probabilities
from logitkit.evaluation.gains import net_benefit

P = np.random.default_rng(0).random(1000)
Y = np.random.default_rng(1).random(1000) < P**3


def test_each_tenth_is_counted_from_the_top():
    gains = evaluate_probabilities(Y, P).gains
    positives = Y[np.argsort(-P)].reshape(10, 100).sum(axis=1)
    assert gains["rows"].tolist() == [100] * 10
    assert gains["positives"].tolist() == positives.tolist()
    np.testing.assert_allclose(gains["lift"], positives / 100 / Y.mean())
    np.testing.assert_allclose(gains["caught"], positives.cumsum() / Y.sum())
    assert gains["lowest_probability"].tolist() == np.sort(P)[::-1][99::100].tolist()


def test_ties_cannot_be_broken_by_the_order_of_the_rows():
    gains = evaluate_probabilities(np.sort(Y), np.full(1000, 0.3)).gains
    np.testing.assert_allclose(gains["lift"], 1)


def test_weights_count_as_rows():
    weights = np.where(Y, 1, 10)
    weights[0] += -weights.sum() % 10
    repeated = evaluate_probabilities(np.repeat(Y, weights), np.repeat(P, weights)).gains
    pd.testing.assert_frame_equal(
        evaluate_probabilities(Y, P, sample_weight=weights).gains, repeated, check_dtype=False
    )


def test_fewer_than_ten_rows_have_a_line_each():
    assert evaluate_probabilities([0, 1, 1], [0.1, 0.5, 0.9]).gains["positives"].tolist() == [1, 1, 0]


def test_gains_need_two_classes():
    with pytest.raises(InputError, match="two classes"):
        _ = evaluate_probabilities([0, 1, 2], np.eye(3)).gains


def test_ks_gini_recall_and_specificity():
    p = P.round(1)
    result = evaluate_probabilities(Y, p)
    assert result.ks == pytest.approx(stats.ks_2samp(p[Y], p[~Y]).statistic)
    assert result.gini == pytest.approx(stats.somersd(Y, p).statistic)
    for name, hits in (("recall", p[Y] >= 0.5), ("specificity", p[~Y] < 0.5)):
        assert result.metrics[name] == pytest.approx(hits.mean())
        assert result.intervals[name] == pytest.approx(proportion_confint(hits.sum(), hits.size, method="wilson"))


def test_net_benefit():
    of_model, of_everyone = net_benefit(evaluate_probabilities(Y, P).outcomes.positive_sweep, np.array([0.2]))
    flagged = P >= 0.2
    assert of_model[0] == pytest.approx(np.mean(flagged & Y) - np.mean(flagged & ~Y) / 4)
    assert of_everyone[0] == pytest.approx(Y.mean() - (1 - Y.mean()) / 4)
