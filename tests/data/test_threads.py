"""How threads share a pass. A fit leaves the process's thread limits as it found them, and free for any to change."""

import operator
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from reference import make_data
from threadpoolctl import threadpool_info, threadpool_limits

from logitkit import LogisticRegression
from logitkit.data.threads import fold, serial_blas


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def in_another_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


@pytest.fixture(autouse=True)
def two_threads():
    """Set by a thread that then ends, so that no living thread owns the limit."""
    limit = in_another_thread(lambda: threadpool_limits(2, "blas"))
    yield
    in_another_thread(limit.restore_original_limits)


def test_another_thread_can_set_a_limit_after_a_fit():
    def limited():
        with threadpool_limits(1, "blas"):
            return blas_threads()

    LogisticRegression().fit(*make_data(0, 60, 3))
    assert blas_threads() == {2}
    assert in_another_thread(limited) == {1}


def test_the_last_of_overlapping_fits_undoes_the_limit_of_the_first():
    entered, first_has_left = threading.Event(), threading.Event()

    def second_fit():
        with serial_blas:
            entered.set()
            assert first_has_left.wait(60)
            return blas_threads()

    with ThreadPoolExecutor(1) as pool:
        with serial_blas:
            second = pool.submit(second_fit)
            assert entered.wait(60)
        first_has_left.set()
        assert second.result() == {1}
    assert blas_threads() == {2}


def test_every_thread_ignores_the_floating_point_errors_that_the_caller_does():
    with np.errstate(over="ignore"):
        assert fold(lambda power: [np.float64(10) ** power], [1, 400], operator.add, threads=2) == [10, np.inf]


@pytest.mark.parametrize("threads", [1, 2, 3, 7, 16, 50])
def test_results_are_combined_in_order(threads):
    assert fold(lambda item: [item], range(37), operator.iadd, threads) == list(range(37))


@pytest.mark.parametrize("failing", [0, 5, 15])
def test_an_error_in_any_thread_reaches_the_caller(failing):
    with pytest.raises(ZeroDivisionError):
        fold(lambda item: 1 / (item - failing), range(16), operator.add, threads=16)


def test_more_shares_than_the_pool_has_threads_all_finish(monkeypatch):
    with ThreadPoolExecutor(2) as pool:
        monkeypatch.setattr("logitkit.data.threads._pool", lambda: pool)
        assert fold(int, range(100), operator.add, threads=16) == 4950


def test_sixteen_threads_take_the_same_whitened_steps_as_one():
    X, y = make_data(0, 4000, 400, 100)
    one, many = (LogisticRegression(C=0.01, n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 16))
    assert one.solver_ == many.solver_ == "whitened-l-bfgs"
    assert abs(one.n_iter_[0] - many.n_iter_[0]) <= 1
    np.testing.assert_allclose(many.coef_, one.coef_, atol=1e-5)
