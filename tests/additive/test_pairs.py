"""Which pairs are kept, and what they hold."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from logitkit import AdditiveLogisticRegression


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(4000, 4)), columns=list("abcd"))
    X["b"] = 0.6 * X["a"] + 0.8 * X["b"]
    X["plan"] = rng.choice(["basic", "plus", "gold"], 4000, p=[0.6, 0.3, 0.1])
    log_odds = 0.8 * X["a"] * X["b"] + X["c"] * np.where(X["plan"] == "plus", 1.5, 0) + 0.5 * X["d"]
    return X, rng.logistic(size=4000) < log_odds


def test_the_true_pairs_are_found_and_hold_nothing_that_a_main_effect_could(table):
    X, y = table
    model = AdditiveLogisticRegression().fit(X, y)
    assert sorted(model.pairs_) == [("a", "b"), ("c", "plan")]
    parts = model.contributions(X)
    assert parts.mean().abs().max() < 1e-6
    assert parts.iloc[:, -2:].std().min() > 0.3
    with_plan = parts["c \u00d7 plan"]
    assert with_plan.groupby(X["plan"]).mean().abs().max() < 1e-6
    assert abs(np.corrcoef(with_plan, X["c"])[0, 1]) < 1e-6
    # The correlation of a and b gives their product a part that looks like a square of each.
    assert abs(np.corrcoef(parts["a \u00d7 b"], X["a"] ** 2)[0, 1]) < 0.05


def test_a_slope_that_differs_by_level_is_drawn_without_wiggles(table):
    pair = AdditiveLogisticRegression().fit(*table).effect(("c", "plan"))
    steps = np.diff(pair.values, axis=0)
    assert (steps[:, pair.second.names.index("plus")] > 0).all()
    assert (steps[:, pair.second.names.index("basic")] < 0).all()


def test_a_pair_is_found_where_neither_column_matters_alone():
    rng = np.random.default_rng(1)
    X = rng.integers(0, 2, (600, 6))
    y = rng.logistic(size=600) < np.where(X[:, 1] == X[:, 4], 2, -2)
    assert AdditiveLogisticRegression().fit(X, y).pairs_ == [(1, 4)]


@pytest.mark.parametrize("seed", range(4))
def test_no_pair_is_kept_on_shuffled_labels(table, seed):
    X, y = table
    assert AdditiveLogisticRegression().fit(X, np.random.default_rng(seed).permutation(y)).pairs_ == []


@pytest.mark.parametrize(("pairs", "count"), [(0, 0), ([], 0), (1, 1), (4, 4), (99, 10)])
def test_a_number_of_pairs_is_honoured(table, pairs, count):
    X, y = table
    assert len(AdditiveLogisticRegression(pairs=pairs).fit(X[:500], y[:500]).pairs_) == count


def test_named_pairs_are_the_only_ones(table):
    model = AdditiveLogisticRegression(pairs=[("d", "a"), ("a", "d")]).fit(*table)
    assert model.pairs_ == [("d", "a")]
    assert model.effect(("a", "d")).first.column == "d"


def test_two_large_categories_are_stored_by_the_cells_that_occur():
    rng = np.random.default_rng(2)
    cells = rng.integers(0, 100, (600, 2))
    effects = rng.normal(0, 1.5, 600)
    rows = rng.integers(0, 600, 16_000)
    X = pd.DataFrame({"user": pd.Categorical(cells[rows, 0]), "item": pd.Categorical(cells[rows, 1])})
    y = rng.logistic(size=len(rows)) < effects[rows]
    paired = AdditiveLogisticRegression(pairs=[("user", "item")]).fit(X[:12_000], y[:12_000])
    alone = AdditiveLogisticRegression(pairs=0).fit(X[:12_000], y[:12_000])
    losses = [log_loss(y[12_000:], model.predict_proba(X[12_000:])) for model in (paired, alone)]
    assert losses[0] < 0.99 * losses[1]
    assert paired._fit.terms[-1].values.shape == (1, len(X[:12_000].drop_duplicates()))
    assert paired.effect(("user", "item")).values.shape == (30, 30)


def test_several_classes_have_pairs_too():
    rng = np.random.default_rng(3)
    X = rng.normal(size=(2000, 3))
    scores = np.column_stack([X[:, 0] * X[:, 1], X[:, 2] ** 2 - 1, np.zeros(2000)])
    model = AdditiveLogisticRegression().fit(X, (scores + rng.gumbel(size=scores.shape)).argmax(axis=1))
    assert model.pairs_ == [(0, 1)]
    found = model.decision_function(X)
    assert np.median(np.abs(found - found[:, 2:] - scores)) < 0.15
