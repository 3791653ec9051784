import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from statsmodels.discrete.discrete_model import Logit

from logitkit import infer


def test_a_model_of_noise_looks_worse_once_corrected():
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(200, 15))).add_prefix("x").assign(y=rng.integers(0, 2, 200))
    table = infer("y ~ .", noise).validate(samples=30)
    assert table["optimism"]["auc"] > 0.05
    assert table["apparent"]["calibration_slope"] == pytest.approx(1)
    assert table["corrected"]["calibration_slope"] < 0.7


def test_the_optimism_is_that_of_a_plain_loop_over_the_same_resamples(people):
    X, y = np.c_[np.ones(300), people[["x", "age", "shift"]]], people["y"].to_numpy()

    def measures(scores, labels):
        slope = Logit(labels, np.c_[np.ones(300), scores]).fit(disp=0).params[1]
        return np.array([roc_auc_score(labels, scores), np.mean((labels - expit(scores)) ** 2), slope])

    rng, gaps = np.random.default_rng(5), []
    for _ in range(10):
        times = rng.multinomial(300, np.r_[1 - y, y] / 300).reshape(2, 300).sum(axis=0)
        drawn = np.repeat(np.arange(300), times)
        scores = X @ Logit(y[drawn], X[drawn]).fit(disp=0).params
        gaps.append(measures(scores[drawn], y[drawn]) - measures(scores, y))
    table = infer("y ~ x + age + shift", people).validate(samples=10, seed=5)
    assert_allclose(table["optimism"], np.mean(gaps, axis=0), rtol=0.02)


def test_clusters_are_resampled_whole(people):
    copies = pd.concat([people[:60]] * 5).rename_axis("person").reset_index()
    options = [{}, {"cluster": "person"}, {"cluster": "person", "sampling_weights": 1}]
    naive, *honest = (
        infer("y ~ x + age + group", copies, **each).validate(40)["optimism"]["brier"] for each in options
    )
    assert max(honest) < 2 * naive < 0


@pytest.mark.parametrize("firth", [False, True])
def test_resamples_that_lose_a_rare_level_are_kept_finite(people, firth):
    people["rare"] = people.index.isin([people["y"].idxmax(), people["y"].idxmin()])
    assert np.isfinite(infer("y ~ x + rare", people, firth=firth).validate(samples=10)).all(axis=None)
