import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize_scalar
from scipy.special import expit

from logitkit import InputError, infer

COUNTS = {"exposed": [1, 1, 0, 0], "ill": [1, 0, 1, 0], "count": [30, 10, 10, 40]}


def test_firth_adds_a_half_to_each_cell_of_a_table():
    row = infer("ill ~ exposed", COUNTS | {"count": [5, 0, 2, 9]}, weights="count", firth=True).table.loc["exposed"]
    assert row["odds_ratio"] == pytest.approx(5.5 * 9.5 / (0.5 * 2.5), rel=1e-8)


def test_firth_limits_and_tests_meet_their_definition():
    x, y = np.arange(8.0), np.arange(8) >= 4
    X = np.column_stack([np.ones(8), x])

    def profile(slope):
        def loss(middle):
            p = expit(middle + slope * (x - 3.5))
            return -np.log(np.where(y, p, 1 - p)).sum() - np.linalg.slogdet(X.T * p * (1 - p) @ X)[1] / 2

        best = min(np.linspace(-8, 8, 161), key=loss)
        return minimize_scalar(loss, bounds=(best - 0.1, best + 0.1), options={"xatol": 1e-9}).fun

    result = infer("y ~ x", {"x": x, "y": y}, firth=True)
    row = result.table.loc["x"]
    drops = [2 * (profile(slope) - profile(row["coef"])) for slope in (row["ci_low"], row["ci_high"], 0)]
    assert_allclose(drops, [3.841458821, 3.841458821, result.lr_tests()["statistic"]["x"]], rtol=1e-6)
    assert row["p"] == pytest.approx(result.lr_tests()["p"]["x"])


def test_no_ordinary_p_value_for_a_penalised_fit(people):
    wald, profile = (infer("y ~ x", people[:30], firth=True, interval=kind) for kind in ("wald", "profile"))
    assert_allclose(wald.table["p"], profile.table["p"])
    assert "p" not in wald.margins()
    with pytest.raises(InputError, match="penalised"):
        wald.wald_tests()


def awkward_sample(seed):
    """Few rows or a steep model, often with a rare dummy or a long-tailed column."""
    rng = np.random.default_rng(seed)
    rows, columns = int(rng.choice([5, 10, 25, 80, 600])), rng.integers(1, 5)
    X = rng.normal(size=(rows, columns))
    if seed % 3 == 0:
        X[:, 0] = rng.random(rows) < 0.15
    if seed % 5 == 0:
        X[:, -1] = np.exp(2 * X[:, -1])
    y = rng.random(rows) < expit(X @ rng.normal(size=columns) * rng.choice([1, 5, 100]) + rng.normal())
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


@pytest.mark.parametrize(("seed", "firth"), [*((seed, True) for seed in (70, 85, 220, 270, 323, 420)), (267, False)])
def test_profiles_hold_on_flat_or_many_peaked_likelihoods(seed, firth):
    table = infer("y ~ .", awkward_sample(seed), firth=firth, interval="profile").table
    assert table["coef"].between(table["ci_low"], table["ci_high"]).all()
    if firth:
        assert ((table["ci_low"] * table["ci_high"] > 0) == (table["p"] < 0.05)).all()


def test_firth_finds_the_higher_of_two_peaks():
    frame = awkward_sample(85)
    X, y = np.column_stack([np.ones(len(frame)), frame["x0"]]), frame["y"].to_numpy()

    def penalised(coef):
        p = expit(X @ coef)
        return np.log(np.where(y, p, 1 - p)).sum() + np.linalg.slogdet(X.T * p * (1 - p) @ X)[1] / 2

    grid = [(intercept, slope) for intercept in np.linspace(-1, 2, 31) for slope in np.linspace(0, 8, 41)]
    assert penalised(infer("y ~ x0", frame, firth=True).table["coef"]) >= max(map(penalised, grid))
