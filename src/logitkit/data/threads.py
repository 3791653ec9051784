"""The threads that share a pass over the rows, or several fits."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextvars import ContextVar, copy_context
from functools import cache, reduce
from typing import Any, TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 256
_THREAD_OVERHEAD = 1e-4  # seconds, which threads cannot overlap: waking one, and its Python
_WORTH_SHARING = 6e-4  # seconds

_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


@cache
def _cores() -> int:
    return int(cpu_count())


def thread_count(n_jobs: int | None) -> int:
    """The threads for `n_jobs`. joblib's worker processes state their share of the cores in OMP_NUM_THREADS."""
    if n_jobs is not None:
        return min(n_jobs, _MOST_THREADS) if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(int(limit), _cores()) if limit.isdecimal() and int(limit) > 0 else _cores()


def threads_worth_waking(seconds: float) -> int:
    """For work that would take one thread this long. With t threads it takes seconds / t + t * _THREAD_OVERHEAD."""
    return 1 if seconds < _WORTH_SHARING else int(math.sqrt(seconds / _THREAD_OVERHEAD))


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_MOST_THREADS, "logitkit")


def fold(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    combine: Callable[[Result, Result], Result],
    threads: int,
) -> Result:
    """Combine `function` of every item, in order.

    Each thread takes a fixed run of items, so the bits never depend on timing. The threads combine their results in
    pairs, then fours, and so on, since for a wide gradient one thread would take as long over that as over its rows.
    """
    if len(items) == 1:
        return function(items[0])
    threads = min(threads, len(items))
    abandoned = threading.Event()

    others: dict[int, Future[Result]] = {}

    def share(index: int) -> Result:
        first, *rest = items[index * len(items) // threads : (index + 1) * len(items) // threads]
        result = reduce(combine, (function(item) for item in rest if not abandoned.is_set()), function(first))
        apart = 1
        while index % (2 * apart) == 0 and index + apart < threads:
            result = combine(result, others.pop(index + apart).result())
            apart *= 2
        return result

    try:
        # From the last, so that none can hold a thread of the pool while it waits for one that has none.
        for index in range(threads - 1, 0, -1):
            others[index] = _pool().submit(copy_context().run, share, index)  # the context has NumPy's `errstate`
        return share(0)
    finally:
        abandoned.set()  # after Ctrl-C or an error, the other threads stop at their next item


def in_turns(jobs: Sequence[Iterator[Item]], threads: int) -> list[list[Item]]:
    """All the items of each job. No job may depend on another, since the order of their turns follows the timing.

    The last few jobs take turns item by item, so that five of them keep two threads busy to the end. The earlier ones
    each run through, so that few hold memory at once.
    """
    if threads == 1:
        return [list(job) for job in jobs]
    items: list[list[Item]] = [[] for _ in jobs]
    waiting = deque(zip(jobs, items, strict=True))
    lock, abandoned = threading.Lock(), threading.Event()

    def work() -> None:
        _abandoned.set(abandoned)
        try:
            while True:
                with lock:
                    if not waiting:
                        return
                    job, done = waiting.popleft()
                for item in job:
                    done.append(item)
                    stop_if_abandoned()
                    if 0 < len(waiting) < 2 * threads:
                        waiting.append((job, done))
                        break
        except CancelledError:  # the thread that failed raises the cause
            return
        except BaseException:
            abandoned.set()
            raise

    own_pool = ThreadPoolExecutor(threads, "logitkit")  # since the jobs may wait for threads of the shared one
    try:
        with serial_blas:
            others = [own_pool.submit(copy_context().run, work) for _ in range(threads - 1)]
            copy_context().run(work)
            for other in others:
                other.result()
    finally:
        abandoned.set()
        own_pool.shutdown(wait=False)
    return items


def stop_if_abandoned() -> None:
    """Ends a job of `in_turns` after Ctrl-C, which only the main thread hears, or after an error in another job."""
    if (abandoned := _abandoned.get()) and abandoned.is_set():
        raise CancelledError


def interruptibly(function: Callable[[], Result]) -> Result:
    """Run a long native call on a thread that Ctrl-C can leave behind."""
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(function())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    while not wait([outcome], timeout=0.1).done:
        stop_if_abandoned()
    return outcome.result()


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (SciPy loads a BLAS of its own)

    return ThreadpoolController().select(user_api="blas")


@cache
def _empty_limit_block() -> Any:
    return _blas().select(user_api=[]).limit()


def _set_blas_threads(limits: list[tuple[Any, int]]) -> None:
    """From version 3.8, threadpoolctl ignores every thread but the last to set a limit, until that one leaves a `limit`
    block. Fits overlap in any order, so the block is left at once, and the last fit to end can undo the first's limit.
    """
    if limits:
        with _empty_limit_block():
            for library, threads in limits:
                library.set_num_threads(threads)


class _SerialBlas:
    """Holds BLAS to one thread while any fit runs. Its idle threads spin, and would take the cores from ours."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users: list[int] = []  # a thread's id for each block that it is in
        self._before: list[tuple[Any, int]] = []

    def __enter__(self) -> None:
        with self._lock:
            if not (self._users or self._before):
                found = [(library, library.get_num_threads()) for library in _blas().lib_controllers]
                self._before = [(library, threads) for library, threads in found if threads != 1]
                _set_blas_threads([(library, 1) for library, _ in self._before])
            self._users.append(threading.get_ident())

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users.remove(threading.get_ident())
            if not self._users:
                # A limit that someone else has set in the meantime is theirs to undo.
                _set_blas_threads([(library, was) for library, was in self._before if library.get_num_threads() == 1])
                self._before = []

    def forget_other_threads(self) -> None:
        """After a fork. The child's first fit to end then undoes the limit that theirs had set."""
        self._lock = threading.Lock()
        self._users = [user for user in self._users if user == threading.get_ident()]


serial_blas = _SerialBlas()

if hasattr(os, "register_at_fork"):
    # A child inherits the pool but not its threads, and perhaps a lock that one of them held.
    os.register_at_fork(after_in_child=_pool.cache_clear)
    os.register_at_fork(after_in_child=serial_blas.forget_other_threads)
