"""What a single column's term learns."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss

from logitkit import AdditiveLogisticRegression
from logitkit.additive.knots import NumberSummary


def labels(log_odds, rng):
    return rng.logistic(size=len(log_odds)) < log_odds


def is_straight(curve):
    line = np.polyval(np.polyfit(curve.x, curve.values, 1), curve.x)
    return np.abs(curve.values - line).max() < 1e-9


@pytest.mark.parametrize("n_rows", [80, 5000])
def test_a_straight_truth_gives_straight_lines(n_rows):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=n_rows), rng.uniform(-2, 2, n_rows), rng.exponential(size=n_rows)])
    model = AdditiveLogisticRegression().fit(X, labels(X @ [1, -0.7, 0.5], rng))
    assert model.pairs_ == []
    assert all(is_straight(effect.curve) for effect in model.effects())


def test_a_bend_is_found_and_its_neighbour_stays_straight():
    rng = np.random.default_rng(1)
    X = rng.uniform(-3, 3, (6000, 2))
    model = AdditiveLogisticRegression().fit(X, labels(np.sin(2 * X[:, 0]) + 0.5 * X[:, 1], rng))
    curve = model.effect(0).curve
    assert np.sqrt(np.mean((curve.values - np.sin(2 * curve.x)) ** 2)) < 0.15
    assert is_straight(model.effect(1).curve)


def test_a_curve_is_flat_beyond_the_training_range():
    rng = np.random.default_rng(2)
    x = rng.normal(size=500)
    model = AdditiveLogisticRegression().fit(x[:, None], labels(x, rng))
    scores = model.decision_function([[x.max()], [1e12], [x.min()], [-1e12]])
    assert scores[0] == scores[1] > scores[2] == scores[3]


def test_bands_cover_a_known_curve_at_about_their_level():
    covered = []
    for seed in range(15):
        rng = np.random.default_rng(seed)
        X = rng.uniform(-2, 2, (1500, 2))
        model = AdditiveLogisticRegression(pairs=0).fit(X, labels(np.sin(1.5 * X[:, 0]) + 0.3 * X[:, 1], rng))
        curve = model.effect(0).curve
        truth = np.sin(1.5 * curve.x) - np.sin(1.5 * X[:, 0]).mean()
        covered.append(np.mean((curve.low <= truth) & (truth <= curve.high)))
    assert 0.9 <= np.mean(covered) <= 0.995


def test_columns_that_stand_in_for_each_other_get_wider_bands():
    rng = np.random.default_rng(3)
    x = rng.normal(size=3000)
    y = labels(x, rng)
    alone = AdditiveLogisticRegression().fit(np.column_stack([x, rng.normal(size=3000)]), y).effect(0).curve
    twinned = AdditiveLogisticRegression().fit(np.column_stack([x, x + rng.normal(0, 0.05, 3000)]), y).effect(0).curve
    assert np.mean(twinned.high - twinned.low) > 2 * np.mean(alone.high - alone.low)


@pytest.mark.parametrize("share", [0.001, 0.02, 0.2])
@pytest.mark.parametrize("codes", [[-999], [99999], [-999, 99998, 99999]])
def test_codes_cost_no_more_than_blanks(share, codes):
    rng = np.random.default_rng(4)
    age = rng.uniform(18, 90, 6000).round()
    y = labels((age - 50) / 12, rng)
    is_missing = rng.random(6000) < share
    losses = []
    for filler in (np.nan, rng.choice(codes, 6000)):
        X = np.where(is_missing, filler, age)[:, None]
        model = AdditiveLogisticRegression().fit(X[:3000], y[:3000])
        losses.append(log_loss(y[3000:], model.predict_proba(X[3000:])))
    assert losses[1] < 1.003 * losses[0]


@pytest.mark.parametrize(
    ("ordinary", "codes"),
    [(np.arange(50.0), [-999, -999]), (np.arange(50.0), [99999]), ([0.0, 1.0] * 9, [-99]), (10.0 ** np.arange(5), [])],
)
def test_only_values_far_from_the_rest_are_codes(ordinary, codes):
    assert NumberSummary.of(np.concatenate([ordinary, codes]), None).codes.tolist() == sorted(set(codes))


def test_a_blank_and_a_common_value_get_effects_of_their_own():
    rng = np.random.default_rng(5)
    x = rng.uniform(0, 10, 6000)
    kind = rng.choice(3, 6000, p=[0.7, 0.15, 0.15])
    y = labels(np.choose(kind, [0.2 * x - 1, 2.0, -2.0]), rng)
    model = AdditiveLogisticRegression().fit(np.choose(kind, [x, np.nan, 5.0])[:, None], y)
    assert model.decision_function([[np.nan], [5.0], [5.01]]) == pytest.approx([2, -2, 0], abs=0.25)
    assert model.effect(0).levels.names == ["5", "(blank)"]


def test_a_blank_that_training_never_saw_gets_the_average_effect():
    rng = np.random.default_rng(6)
    x = rng.normal(size=400)
    model = AdditiveLogisticRegression().fit(x[:, None], labels(x + 1, rng))
    assert model.decision_function([[np.nan]]) == pytest.approx(model.decision_function(x[:, None]).mean())


def test_levels_are_shrunk_by_their_evidence_however_many_they_are():
    rng = np.random.default_rng(7)
    effects = rng.normal(0, 1, 30_000)
    codes = np.concatenate([np.arange(30_000), rng.integers(0, 30_000, 30_000), np.repeat(np.arange(20), 400)])
    X = pd.DataFrame({"shop": pd.Categorical(codes)})
    levels = AdditiveLogisticRegression().fit(X, labels(effects[codes], rng)).effect("shop").levels
    assert len(levels.names) == 30_000
    assert levels.values[:20] == pytest.approx(effects[:20], abs=0.5)
    assert levels.values[20:].std() < 0.7
    assert np.corrcoef(levels.values[20:], effects[20:])[0, 1] > 0.45


def test_separable_classes_give_a_finite_proven_fit():
    x = np.linspace(-1, 1, 200)
    model = AdditiveLogisticRegression().fit(x[:, None], x > 0)
    assert model.converged_
    assert 0.99 < expit(model.decision_function([[1.0]]))[0] <= 1
    assert model.score(x[:, None], x > 0) == 1
