import numpy as np
import pytest
from sklearn.metrics import log_loss

from logitkit import LogisticRegression, evaluate
from logitkit.evaluation import evaluate_probabilities

Y = np.arange(500) < 300
P = np.where(Y, 0.4, 0.2)


def test_the_baselines_know_only_the_training_rows():
    result = evaluate_probabilities(Y, P, baseline=[90, 10], miss_cost=2)
    assert result.baseline_accuracy == pytest.approx(0.4)
    assert result.baseline_log_loss == pytest.approx(log_loss(Y, np.full(500, 0.1)))
    # Flagging none looked cheaper in training, though on these rows flagging all would have been.
    assert result.baseline_cost == pytest.approx(2 * 0.6)
    assert "from 10.0% of the training rows to 60.0%" in result.rate_shift


@pytest.mark.parametrize(("rows", "baseline"), [(500, None), (500, [0.42, 0.58]), (10, [0.7, 0.3])])
def test_a_shift_that_is_small_or_may_be_chance_is_not_stated(rows, baseline):
    step = 500 // rows
    assert evaluate_probabilities(Y[::step], P[::step], baseline=baseline).rate_shift is None


def test_training_rows_that_are_shown_set_the_baseline():
    X = np.random.default_rng(0).normal(size=(500, 1))
    train = X[250:], Y[250:]
    assert evaluate(LogisticRegression().fit(*train), X, Y, train=train).baseline_accuracy == pytest.approx(0.4)
