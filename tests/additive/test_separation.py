"""Tables whose classes are nearly separated, where the marginal likelihood asks for too little variance."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.datasets import load_wine
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from logitkit import AdditiveLogisticRegression
from logitkit.additive import learning


def steep(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 8))
    log_odds = 5 * X.sum(axis=1)
    return X, rng.logistic(size=n_rows) < log_odds, expit(log_odds)


@pytest.fixture
def factors(monkeypatch):
    """Those that fits choose from now on."""
    chosen = []
    choose = learning.held_out_factor

    def recorded(*arguments):
        chosen.append(choose(*arguments))
        return chosen[-1]

    monkeypatch.setattr(learning, "held_out_factor", recorded)
    return chosen


def test_wider_priors_predict_the_wines_better(monkeypatch):
    X, y = load_wine(return_X_y=True)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)

    def held_out_loss():
        return log_loss(y, cross_val_predict(AdditiveLogisticRegression(), X, y, cv=folds, method="predict_proba"))

    widened = held_out_loss()
    monkeypatch.setattr(learning, "_NEARLY_SEPARATED", 0)
    assert widened < 0.85 * held_out_loss()


@pytest.mark.parametrize("monotone", [None, {0: "up"}])
def test_a_steep_truth_is_approached(monkeypatch, monotone):
    X, y, _ = steep(200, seed=0)
    later, _, truth = steep(2000, seed=1)

    def error():
        model = AdditiveLogisticRegression(monotone=monotone).fit(X, y)
        return np.abs(model.predict_proba(later)[:, 1] - truth).mean()

    widened = error()
    monkeypatch.setattr(learning, "_NEARLY_SEPARATED", 0)
    assert widened < 0.9 * error()


def test_copies_of_rows_do_not_pass_for_separation(factors):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 15))
    y = np.arange(40) % 2
    AdditiveLogisticRegression().fit(np.tile(X, (8, 1)), np.tile(y, 8))
    assert factors == [1]


def test_a_noisy_table_needs_no_folds(factors):
    X, y, _ = steep(200, seed=0)
    AdditiveLogisticRegression().fit(X[:, :3], y)
    assert factors == []
