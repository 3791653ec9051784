"""How threads share a pass. A fit leaves the process's thread limits as it found them, and free for any to change."""

import operator
import threading
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor

import numpy as np
import pytest
from reference import make_data
from threadpoolctl import threadpool_info, threadpool_limits

from logitkit import LogisticRegression
from logitkit.data.threads import fold, in_turns, interruptibly, serial_blas, stop_if_abandoned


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


@pytest.mark.parametrize("threads", [1, 2, 3, 16])
def test_jobs_in_turns_give_all_their_items_in_order(threads):
    lengths = [0, 7, 1, 300, 2, 0, 40, 40, 5]
    assert in_turns([iter(range(length)) for length in lengths], threads) == [list(range(n)) for n in lengths]


def test_only_the_last_few_jobs_are_under_way_together():
    under_way, counts = set(), []

    def job(name):
        under_way.add(name)
        for _ in range(5):
            counts.append(len(under_way))
            yield name
        under_way.remove(name)

    in_turns([job(name) for name in range(100)], threads=2)
    assert 2 < max(counts) <= 6


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
@pytest.mark.parametrize("fails_on_caller", [True, False])
def test_an_error_in_one_job_reaches_the_caller_and_stops_the_other_within_its_item(error, fails_on_caller):
    both_running, has_stopped, caller = threading.Barrier(2), threading.Event(), threading.current_thread()

    def job():
        both_running.wait(60)
        if (threading.current_thread() is caller) == fails_on_caller:
            raise error
        try:
            for _ in range(60_000):
                stop_if_abandoned()
                time.sleep(0.001)
        except CancelledError:
            has_stopped.set()
            raise
        yield

    with pytest.raises(error):
        in_turns([job(), job()], threads=2)
    assert has_stopped.wait(60)
    stop_if_abandoned()  # the caller's own later work goes on


def test_an_abandoned_job_leaves_a_long_native_call_behind():
    both_running, has_stopped, may_end = threading.Barrier(2), threading.Event(), threading.Event()
    caller = threading.current_thread()

    def job():
        both_running.wait(60)
        if threading.current_thread() is caller:
            raise KeyboardInterrupt
        try:
            yield interruptibly(lambda: may_end.wait(60))
        finally:
            has_stopped.set()

    with pytest.raises(KeyboardInterrupt):
        in_turns([job(), job()], threads=2)
    assert has_stopped.wait(30)
    may_end.set()


def test_sixteen_threads_take_the_same_whitened_steps_as_one():
    X, y = make_data(0, 4000, 400, 100)
    one, many = (LogisticRegression(C=0.01, n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 16))
    assert one.solver_ == many.solver_ == "whitened-l-bfgs"
    assert abs(one.n_iter_[0] - many.n_iter_[0]) <= 1
    np.testing.assert_allclose(many.coef_, one.coef_, atol=1e-5)
