"""The search alone, on folds that share nothing: each has its own columns, and several sets of held-out rows."""

import numpy as np
import pytest
from reference import make_data
from sklearn.metrics import log_loss

from logitkit import LogisticRegression
from logitkit.inputs.training_set import prepare
from logitkit.objective.penalties import elastic_net
from logitkit.solvers.termination import Settings
from logitkit.tuning.choice import choose
from logitkit.tuning.held_out import negative_log_loss
from logitkit.tuning.search import Fold, StrengthSearch

X, y = make_data(0, 300, 5)
PARTS = np.arange(300) % 3


@pytest.fixture
def built():
    return []


@pytest.fixture
def search(built):
    def build_fold(width):
        built.append(width)
        if not width:
            return None
        rows = prepare(X[:, :width], y, fit_intercept=False).rows
        judges = {part: negative_log_loss(rows.fold(part == PARTS)) for part in (1, 2)}
        return Fold(rows.fold(PARTS == 0), lambda l1_ratio: elastic_net(1.0, l1_ratio, np.ones(width)), judges)

    return StrengthSearch(build_fold, [0.0], Settings(1e-14, 100), keeps_fits=True)


def test_splits_that_train_alike_share_their_fits(search, built):
    splits, alphas = [(2, 1), (5, 1), (2, 2)], np.array([10.0, 1.0])
    scores = search.scores(splits, alphas)
    for (width, part), line in zip(splits, scores[:, 0], strict=True):
        for alpha, score in zip(alphas, line, strict=True):
            model = LogisticRegression(alpha=alpha).fit(X[PARTS == 0, :width], y[PARTS == 0])
            held_out = part == PARTS
            assert score == pytest.approx(-log_loss(y[held_out], model.predict_proba(X[held_out, :width])))
            np.testing.assert_allclose(search.theta(width, alpha, 0.0)[:, :-1], model.coef_, atol=1e-6)
    assert built == [2, 5]


def test_stretches_are_taken_only_while_they_gain(search):
    stretches = [np.array([100.0, 1.0, 1e-3]), np.array([1e-4])]
    alphas = search.grow([[(5, 1), (0, 1)]], np.array([1e4, 1e3]), weaker=stretches, stronger=[np.array([1e5])])
    assert alphas.tolist() == [1e4, 1e3, 100, 1, 1e-3]
    assert np.isnan(search.scores([(0, 1)], alphas)).all()


def test_a_wider_tie_prefers_the_stronger_penalty():
    scores = np.array([[[-0.6, -0.5002, -0.5]]])
    assert (choose(scores, [0.0]), choose(scores, [0.0], tie=5e-4)) == ((0, 2), (0, 1))
