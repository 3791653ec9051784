import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from logitkit import InputError
from logitkit.evaluation import ScoredRows, evaluate_probabilities
from logitkit.evaluation.reading import read_outcomes
from logitkit.evaluation.summary import summarise
from logitkit.evaluation.uncertainty import Clusters, Uncertainty

FIGURES = ("roc_auc", "log_loss", "accuracy", "recall", "calibration_slope")


def grouped(rng, sizes):
    """Rows that share most of their score, and part of their luck, with their group."""
    group = np.repeat(np.arange(len(sizes)), sizes)
    x = rng.normal(size=len(sizes))[group] + 0.3 * rng.normal(size=group.size)
    y = rng.logistic(size=group.size) < x + 2 * rng.normal(size=len(sizes))[group]
    return y, expit(0.6 * x), group


def coverage(results, truth, name):
    return np.mean([low <= truth[name] <= high for low, high in (result.intervals[name] for result in results)])


@pytest.fixture(scope="module")
def truth():
    return evaluate_probabilities(*grouped(np.random.default_rng(0), np.ones(200_000, int))[:2]).metrics


def test_the_aucs_variance_is_delongs():
    rng = np.random.default_rng(0)
    y = np.arange(60) < 6
    p = expit(y + rng.normal(size=60)).round(1)
    wins = (p[y, None] > p[~y]) + 0.5 * (p[y, None] == p[~y])
    variance = wins.mean(axis=1).var(ddof=1) / 6 + wins.mean(axis=0).var(ddof=1) / 54
    area = wins.mean()
    rows = area * (1 - area) / variance
    # The ends of Wilson's interval are z of their own standard errors from the estimate.
    for end in evaluate_probabilities(y, p).intervals["roc_auc"]:
        assert abs(end - area) == pytest.approx(stats.norm.ppf(0.975) * np.sqrt(end * (1 - end) / rows))


def test_one_positive_row_proves_nothing():
    assert evaluate_probabilities(np.arange(100) == 90, np.arange(100) / 100).intervals["roc_auc"][0] < 0.5


def test_equal_groups_give_the_t_interval_of_their_means():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(6, 1)) + rng.normal(size=(6, 10))
    groups = Clusters("groups", np.repeat(np.arange(6), 10))
    estimate = Uncertainty(np.ones(60), 0.95, (groups,)).mean(values.ravel())
    assert estimate[1:] == pytest.approx(stats.ttest_1samp(values.mean(axis=1), 0).confidence_interval())


@pytest.mark.parametrize(
    ("kind", "sizes"), [("groups", [20] * 12), ("groups", [150, 60] + [8] * 30), ("periods", [20] * 20)]
)
def test_intervals_cover_the_truth_when_rows_come_in_clusters(truth, kind, sizes):
    rng = np.random.default_rng(1)
    samples = [grouped(rng, sizes) for _ in range(60)]
    allowed = [evaluate_probabilities(y, p, **{kind: group}) for y, p, group in samples]
    assert min(coverage(allowed, truth, name) for name in FIGURES) > 0.85
    ignored = [evaluate_probabilities(y, p) for y, p, _ in samples[:30]]
    assert coverage(ignored, truth, "roc_auc") < 0.7


def test_intervals_allow_for_errors_that_run_on_in_time():
    rng = np.random.default_rng(0)

    def days(count):
        x, luck = signal.lfilter([np.sqrt(1 - 0.97**2)], [1, -0.97], rng.normal(size=(2, count + 200)))[:, 200:]
        return rng.logistic(size=count) < x + 2 * luck, expit(x)

    true_area = {"roc_auc": roc_auc_score(*days(300_000))}
    dates = pd.date_range("2020-01-01", periods=600)
    results = [evaluate_probabilities(*days(600), periods=dates) for _ in range(60)]
    assert coverage(results, true_area, "roc_auc") > 0.85


def test_groups_that_share_nothing_cost_little_width():
    y, p, _ = grouped(np.random.default_rng(0), np.ones(4000, int))
    plain = evaluate_probabilities(y, p).intervals["roc_auc"]
    in_groups = evaluate_probabilities(y, p, groups=np.arange(4000) // 10).intervals["roc_auc"]
    assert 1 <= np.ptp(in_groups) / np.ptp(plain) < 1.15


def test_one_period_is_said_to_be_too_few():
    y, p, _ = grouped(np.random.default_rng(0), np.ones(200, int))
    result = evaluate_probabilities(y, p, periods=np.zeros(200))
    assert result.intervals == evaluate_probabilities(y, p).intervals
    assert "too few periods (1)" in str(result)


def test_counts_are_worth_their_rows():
    y, p, _ = grouped(np.random.default_rng(0), np.ones(40, int))
    counts = np.arange(40) % 7 + 1
    counted = summarise(read_outcomes(ScoredRows(None, p, y, weights=counts, are_counts=True)), 0.95, None)
    for name, ends in evaluate_probabilities(np.repeat(y, counts), np.repeat(p, counts)).intervals.items():
        assert counted.intervals[name] == pytest.approx(ends, rel=1e-6), name


@pytest.mark.parametrize("option", ["groups", "periods", "by", "baseline"])
def test_a_column_of_the_wrong_length_is_named(option):
    with pytest.raises(InputError, match=option):
        evaluate_probabilities([0, 1], [0.2, 0.7], **{option: [1, 2, 3]})
