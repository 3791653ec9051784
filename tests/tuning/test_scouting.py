"""The default grid ends early only where the rest of it is far worse."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.model_selection import KFold

from logitkit import LogisticRegressionCV
from logitkit.solvers.termination import Settings
from logitkit.tuning import scouting

ALPHAS = 10 ** (-np.arange(13) / 3)


def noisy(seed, classes=2, rows=800, columns=200):
    generator = np.random.default_rng(seed)
    X = generator.standard_normal((rows, columns))
    return X, (X[:, :classes] + generator.gumbel(size=(rows, classes))).argmax(axis=1)


def with_signal_in_small_units(seed):
    """The loss rises as the penalty frees the noise, and falls only decades later, when it frees the last column."""
    generator = np.random.default_rng(seed)
    X = generator.standard_normal((1000, 150))
    y = generator.random(1000) < expit(3 * X[:, -1])
    X[:, -1] *= 1e-5
    return X, y


def searched_whole(monkeypatch, X, y, **options):
    with monkeypatch.context() as patch:
        patch.setattr(scouting, "POOR_LOG_LOSS", np.inf)
        return LogisticRegressionCV(**options).fit(X, y)


@pytest.mark.parametrize(
    ("classes", "options"), [(2, {}), (3, {}), (2, {"l1_ratios": [0, 1]}), (3, {"multi_class": "ovr"})]
)
def test_a_grid_that_is_cut_short_gives_the_same_model(monkeypatch, classes, options):
    X, y = noisy(0, classes)
    model, whole = LogisticRegressionCV(**options).fit(X, y), searched_whole(monkeypatch, X, y, **options)
    count = len(model.alphas_)
    assert count <= len(whole.alphas_) - 3
    np.testing.assert_array_equal(model.alphas_, whole.alphas_[:count])
    np.testing.assert_allclose(model.scores_, whole.scores_[..., :count], rtol=1e-4)
    np.testing.assert_array_equal(model.coef_, whole.coef_)


@pytest.mark.parametrize("l1_ratio", [0, 0.5])
@pytest.mark.parametrize("seed", range(3))
def test_a_loss_that_rises_and_then_falls_is_followed_to_its_lowest(monkeypatch, seed, l1_ratio):
    X, y = with_signal_in_small_units(seed)
    model = LogisticRegressionCV(l1_ratios=[l1_ratio]).fit(X, y)
    losses = -model.scores_.mean(axis=0)[0]
    assert losses[: losses.argmin()].max() > 1.1 * losses[0] > 1.2 * losses.min()
    assert model.alpha_ == searched_whole(monkeypatch, X, y, l1_ratios=[l1_ratio]).alpha_


@pytest.mark.parametrize("seed", range(3))
def test_a_small_column_that_the_last_fold_lacks_is_still_found(seed):
    generator = np.random.default_rng(seed)
    X = generator.standard_normal((1000, 150))
    X[800:, -1] = 0
    y = generator.random(1000) < expit(4 * X[:, -1])
    X[:, -1] *= 1e-3
    assert -LogisticRegressionCV(cv=KFold(5)).fit(X, y).scores_.mean(axis=0).max() < 0.6


@pytest.mark.filterwarnings("ignore:scoring judges only")
def test_another_score_searches_the_whole_range(monkeypatch):
    X, y = noisy(1)
    whole = searched_whole(monkeypatch, X, y, scoring="accuracy")
    np.testing.assert_array_equal(LogisticRegressionCV(scoring="accuracy").fit(X, y).alphas_, whole.alphas_)


@pytest.mark.filterwarnings("error")
def test_a_rough_fit_that_runs_out_of_iterations_does_not_warn(monkeypatch):
    monkeypatch.setattr("logitkit.tuning.cross_validation.SCOUTS_SETTINGS", Settings(tol=1e-12, max_iter=1))
    assert LogisticRegressionCV().fit(*noisy(2)).converged_


def curve(losses):
    by_strength = dict(zip(ALPHAS, np.interp(np.arange(13), np.arange(0, 13, 3), losses), strict=True))
    return lambda alphas: np.array([[[by_strength[alpha] for alpha in alphas]]])


@pytest.mark.parametrize(
    ("of_one_fold", "of_all_folds", "count"),
    [
        ([2, 1, 2, 3, 4], [2, 1, 2, 3, 4], 7),
        ([1, 2, 3, 4, 5], [3, 2, 1, 2, 3], 10),
        ([1, 2, 3, 4, 5], [1, 1, 1, 1, 0.5], 13),
        ([1, 2, 2, 1.05, 2], [1, 2, 3, 4, 5], 13),
        ([1, 2, 3, 4, 5], [1, 2, 2, 1.05, 2], 13),
        ([np.nan] * 5, [1, 2, 3, 4, 5], 13),
    ],
    ids=["both agree", "the folds go further", "a plateau", "a dip in one fold", "a dip in the others", "no score"],
)
def test_one_fold_and_all_of_them_must_agree(of_one_fold, of_all_folds, count):
    assert len(scouting.without_hopeless(ALPHAS, curve(of_all_folds), curve(of_all_folds), curve(of_one_fold))) == count
