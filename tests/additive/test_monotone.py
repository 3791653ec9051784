"""A monotone column moves the risk one way at every input, even against the data."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from logitkit import AdditiveLogisticRegression, InputError


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({name: rng.normal(size=2500).round(1) for name in ("debt", "income", "age")})
    X["plan"] = rng.choice(["basic", "plus"], 2500)
    log_odds = np.sin(2 * X["debt"]) + X["debt"] * (X["age"] + np.where(X["plan"] == "plus", 1, -1))
    log_odds += X["debt"] * X["income"] - X["income"] + 2 * (X["debt"] == 0.5)
    X.loc[:99, "debt"] = -999
    X.loc[100:199, "debt"] = np.nan
    X.loc[150:249, "income"] = np.nan
    return X, rng.logistic(size=2500) < log_odds.to_numpy()


def changes_along(model, X, column):
    grid = np.concatenate([[-1e6, -999, -998], np.arange(-40, 41) / 10, [1e6]])
    rows = X.loc[X.index.repeat(len(grid))].assign(**{column: np.tile(grid, len(X))})
    return np.diff(model.decision_function(rows).reshape(len(X), -1))


@pytest.mark.parametrize("pairs", [0, "auto", [("debt", "age"), ("plan", "debt"), ("debt", "income")]])
def test_the_direction_holds_for_every_input(table, pairs):
    X, y = table
    model = AdditiveLogisticRegression(monotone={"debt": "up", "income": "down"}, pairs=pairs).fit(X, y)
    assert model.converged_
    assert bool(model.pairs_) == bool(pairs)
    unusual = X[:20].assign(age=np.nan, plan="new")
    probes = pd.concat([X[::15], unusual, unusual.assign(age=50.0)], ignore_index=True)
    with pytest.warns(UserWarning, match="not seen"):
        rises, falls = changes_along(model, probes, "debt"), changes_along(model, probes, "income")
    assert rises.min() > -1e-12
    assert falls.max() < 1e-12
    assert rises.max() > 0.01
    assert falls.min() < -0.01
    assert np.diff(model.effect("debt").curve.values).min() > -1e-12


def test_the_same_data_is_not_monotone_by_itself(table):
    X, y = table
    assert changes_along(AdditiveLogisticRegression().fit(X, y), X[::50], "debt").min() < -0.05


def test_a_true_direction_costs_nothing():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(8000, 2))
    y = rng.logistic(size=8000) < np.tanh(2 * X[:, 0]) * (1.2 + np.tanh(X[:, 1])) - 0.5 * X[:, 1]
    models = [AdditiveLogisticRegression(monotone=monotone).fit(X[:4000], y[:4000]) for monotone in (None, {0: "up"})]
    free, held = (log_loss(y[4000:], model.predict_proba(X[4000:])) for model in models)
    assert held < 1.005 * free
    assert models[1].pairs_ == [(0, 1)]


def test_a_false_direction_gives_a_flat_line():
    rng = np.random.default_rng(2)
    X = rng.normal(size=(500, 1))
    model = AdditiveLogisticRegression(monotone={0: "down"}).fit(X, rng.logistic(size=500) < X[:, 0])
    assert np.ptp(model.decision_function(X)) < 1e-9


def test_it_needs_two_classes():
    with pytest.raises(InputError, match=r"monotone=.*two classes"):
        AdditiveLogisticRegression(monotone={0: "up"}).fit(np.arange(9.0)[:, None], [0, 1, 2] * 3)
