"""Folds and classes that are solved at the same time give what they give one at a time."""

import threading
import warnings

import numpy as np
import pytest
from reference import make_data
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold

from logitkit import LogisticRegression, LogisticRegressionCV, logistic_path
from logitkit.data.threads import in_turns
from logitkit.solvers import concurrency

pytestmark = pytest.mark.filterwarnings("ignore:The best score is at the edge")


@pytest.fixture
def shared_out(monkeypatch):
    """The number of jobs, each time that some run together."""
    counts = []

    def counting(jobs, threads):
        if threads > 1:
            counts.append(len(jobs))
        return in_turns(jobs, threads)

    monkeypatch.setattr("logitkit.tuning.search.in_turns", counting)
    monkeypatch.setattr("logitkit.estimators.tasks.in_turns", counting)
    return counts


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("n_jobs", [2, 16])
def test_folds_together_score_as_they_do_alone(shared_out, store, classes, n_jobs):
    X, y = make_data(0, 1500, 20, classes)
    alone = LogisticRegressionCV(l1_ratios=[0, 1], n_jobs=1).fit(store(X), y)
    assert not shared_out
    together = LogisticRegressionCV(l1_ratios=[0, 1], n_jobs=n_jobs).fit(store(X), y)
    assert 10 in shared_out
    np.testing.assert_allclose(together.scores_, alone.scores_, rtol=1e-7)
    assert (together.alpha_, together.l1_ratio_) == (alone.alpha_, alone.l1_ratio_)


def test_the_bits_do_not_follow_the_timing(shared_out):
    X, y = make_data(1, 3000, 60, 3)
    fits = [LogisticRegressionCV(Cs=6, l1_ratios=[0.5], n_jobs=3).fit(X, y) for _ in range(4)]
    assert shared_out == [5] * 4
    assert len({fit.scores_.tobytes() for fit in fits}) == 1


def test_a_scorer_is_called_on_the_callers_thread_fold_by_fold(shared_out):
    X, y = make_data(2, 1500, 20)
    calls = []

    def scoring(model, X_test, y_test):
        calls.append((threading.current_thread(), X_test[0, 0], model.C))
        return 0.0

    LogisticRegressionCV(Cs=[0.1, 1.0], cv=KFold(3), scoring=scoring, n_jobs=2).fit(X, y)
    assert shared_out == [3]
    assert calls == [(threading.current_thread(), X[first, 0], C) for first in (0, 500, 1000) for C in (0.1, 1.0)]


def test_a_fold_that_does_not_converge_warns_the_caller_once(shared_out):
    X, y = make_data(3, 1500, 20)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        LogisticRegressionCV(Cs=[10.0, 100.0], max_iter=1, n_jobs=2).fit(X, y)
    [of_folds] = [each for each in caught if each.category is ConvergenceWarning and "fold" in str(each.message)]
    assert shared_out == [5]
    assert "fold 1 " in str(of_folds.message)
    assert of_folds.filename == __file__


def test_many_folds_are_taken_a_few_at_a_time(shared_out):
    X, y = make_data(4, 1500, 20)
    LogisticRegressionCV(Cs=[0.1, 1.0], cv=KFold(70), n_jobs=2).fit(X, y)
    assert shared_out == [32, 32, 6]


@pytest.mark.parametrize("shape", [(60_000, 60, 2), (2000, 600, 20)], ids=["tall", "a probe"])
def test_a_fit_that_keeps_the_threads_busy_has_them_to_itself(shared_out, shape):
    LogisticRegressionCV(Cs=[1e-4, 1e-3], cv=2, n_jobs=2).fit(*make_data(0, *shape))
    assert not shared_out


def test_large_fits_are_scored_a_few_strengths_at_a_time(shared_out, monkeypatch, capsys):
    X, y = make_data(5, 1500, 20)
    whole = LogisticRegressionCV(Cs=7, n_jobs=2).fit(X, y)
    monkeypatch.setattr("logitkit.tuning.search._COEFFICIENTS_AT_ONCE", 3 * 21)
    batched = LogisticRegressionCV(Cs=7, n_jobs=2, verbose=1).fit(X, y)
    assert shared_out == [5, 5, 5, 5]
    np.testing.assert_allclose(batched.scores_, whole.scores_, rtol=1e-13)
    assert [line[:6] for line in capsys.readouterr().err.splitlines()] == [f"fold {fold}" for fold in range(1, 6)]


@pytest.mark.parametrize(("limit", "numbers"), [("_NUMBERS_IN_HAND", 60_000), ("_NUMBERS_AT_WORK", 30_000)])
def test_folds_that_would_take_too_much_memory_are_fitted_one_at_a_time(shared_out, monkeypatch, limit, numbers):
    X, y = make_data(5, 1500, 20)
    monkeypatch.setattr(concurrency, limit, numbers)
    LogisticRegressionCV(Cs=3, l1_ratios=[0, 1], n_jobs=2).fit(X, y)
    assert not shared_out


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_classes_against_the_rest_are_those_of_binary_fits(shared_out, l1_ratio):
    X, y = make_data(6, 2000, 30, 5)
    options = {"l1_ratio": l1_ratio, "multi_class": "ovr", "n_jobs": 2}
    model = LogisticRegression(**options).fit(X, y)
    path = logistic_path(X, y, Cs=[0.01, 1.0], **options)
    assert shared_out == [5, 5]
    expected = np.concatenate([LogisticRegression(l1_ratio=l1_ratio).fit(X, y == label).coef_ for label in range(5)])
    np.testing.assert_allclose(model.coef_, expected, atol=1e-9)
    np.testing.assert_allclose(path.coefs[1], expected, atol=1e-9)


def test_a_bad_cell_is_named_whichever_thread_meets_it():
    X, y = make_data(7, 2000, 30, 5)
    X[700, 11] = np.nan
    for model in (LogisticRegression(multi_class="ovr", n_jobs=2), LogisticRegressionCV(Cs=[1.0, 2.0], n_jobs=2)):
        with pytest.raises(ValueError, match=r"NaN.*700"):
            model.fit(X, y)


def test_reports_of_progress_come_one_class_at_a_time(shared_out, capsys):
    LogisticRegression(multi_class="ovr", n_jobs=2, verbose=1).fit(*make_data(8, 2000, 30, 3))
    assert capsys.readouterr().err
    assert not shared_out
