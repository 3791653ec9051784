"""Threads, forks, Ctrl-C and read-only installs."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from reference import make_data, objective
from scipy import sparse
from threadpoolctl import threadpool_info, threadpool_limits

import logitkit
from logitkit import LogisticRegression
from logitkit.data.threads import thread_count

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork, signals and permission bits")


@pytest.fixture(scope="module")
def jobs():
    """Fits long enough for their passes to be shared among threads."""
    X, y = make_data(0, 60_000, 40)
    X3, y3 = make_data(1, 40_000, 30, 3)
    return [(X, y, 0), (np.asfortranarray(X), y, 1), (sparse.csr_array(X * (X > 0.5)), y, 0), (X3, y3, 0)]


def fit(job, n_jobs=3):
    X, y, l1_ratio = job
    return LogisticRegression(l1_ratio=l1_ratio, n_jobs=n_jobs).fit(X, y)


def bits(job):
    model = fit(job)
    return model.coef_.tobytes(), model.intercept_.tobytes(), model.predict_proba(job[0]).tobytes()


def test_fits_at_once_give_the_bits_of_fits_in_turn_and_leave_blas_as_it_was(jobs):
    expected = [bits(job) for job in jobs]
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(8) as pool:
        before = threadpool_info()
        assert list(pool.map(bits, 2 * jobs)) == 2 * expected
        assert threadpool_info() == before


def test_the_bits_do_not_depend_on_where_the_data_lie_in_memory():
    X, y = make_data(2, 3001, 13)
    found = set()
    for shift in range(8):
        moved = np.empty(X.size + 8)[shift : shift + X.size].reshape(X.shape)
        moved[:] = X
        found.add(bits((moved, y, 0.5)))
    assert len(found) == 1


def test_the_thread_count_does_not_change_the_optimum(jobs):
    for X, y, l1_ratio in jobs:
        one, many = (fit((X, y, l1_ratio), n_jobs) for n_jobs in (1, 5))
        values = [objective(X, y, model.coef_, model.intercept_, l1_ratio, 1 - l1_ratio) for model in (one, many)]
        assert values[0] == pytest.approx(values[1], rel=1e-8)


def test_the_default_thread_count_respects_the_environment(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert (thread_count(None), thread_count(3)) == (1, 3)
    monkeypatch.delenv("OMP_NUM_THREADS")
    assert thread_count(None) == thread_count(-1)


def run(script, **options):
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=200, **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


LIFE_OF_A_PROCESS = """
import contextlib, hashlib, json, os, signal, threading, time, warnings
import numpy as np
from threadpoolctl import threadpool_info
from logitkit import LogisticRegression
from logitkit.kernels.dense import fused_pass
from logitkit.solvers import runaway

warnings.simplefilter("ignore", DeprecationWarning)  # about forking with threads, which is the point
rng = np.random.default_rng(0)
X = rng.normal(size=(60_000, 40))
y = X[:, 0] + rng.logistic(size=len(X)) > 0
fit = lambda: LogisticRegression(n_jobs=2).fit(X, y).coef_.tobytes()
expected = fit()
report = {"threaded": threading.active_count() > 1, "compiled": len(fused_pass.stats.cache_misses)}
blas = lambda: [library["num_threads"] for library in threadpool_info()]
blas_before = blas()

def in_a_child():
    if (child := os.fork()) == 0:
        signal.alarm(30)
        os._exit(int(fit() != expected) + 2 * (blas() != blas_before))
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

report["fork when idle"] = in_a_child()

inside, resume = threading.Event(), threading.Event()

class Pausing:
    def write(self, text):
        inside.set()
        resume.wait()

with contextlib.redirect_stderr(Pausing()):
    other = threading.Thread(target=LogisticRegression(n_jobs=2, verbose=1).fit, args=(X, y))
    other.start()
    inside.wait()
    report["fork during a fit"] = in_a_child()
    resume.set()
    other.join()

signal.signal(signal.SIGINT, signal.default_int_handler)

def work_after_ctrl_c(X, y, is_time, **parameters):
    # The processor seconds from the signal until the fit stops, or a complaint if it ended by itself.
    sent, finished = [], threading.Event()
    def interrupt():
        while not finished.wait(0.02):
            if is_time():
                sent.append(time.process_time())
                return os.kill(os.getpid(), signal.SIGINT)
    threading.Thread(target=interrupt).start()
    try:
        model.set_params(**parameters).fit(X, y)
    except KeyboardInterrupt:
        return time.process_time() - sent[0]
    finished.set()
    return "the fit ended before the signal"

model = LogisticRegression(n_jobs=2).fit(X, y)
wide, classes, deadline = rng.random((12_000, 900)), np.arange(12_000) % 300, time.process_time() + 1
report["passes"] = work_after_ctrl_c(wide, classes, lambda: time.process_time() > deadline, multi_class="ovr", C=1e4)
report["intact"] = model.coef_.tobytes() == expected == fit() and blas() == blas_before

# Like a large linear programme, this is one native call of many seconds, which no signal can break into.
searching = threading.Event()
def endless_search(*arguments, **options):
    searching.set()
    hashlib.pbkdf2_hmac("sha512", b"", b"", 100_000_000)

runaway.find_separation = endless_search
report["separation"] = work_after_ctrl_c(X[:50, :2], X[:50, 0] > 0, searching.is_set, penalty=None)
print(json.dumps(report), flush=True)
os._exit(0)
"""


@pytest.fixture(scope="module")
def report(jobs):
    fit(jobs[0])  # so that the kernels are on disk
    return run(LIFE_OF_A_PROCESS)


@posix_only
def test_a_second_process_compiles_nothing(report):
    assert report["compiled"] == 0


@posix_only
@pytest.mark.parametrize("moment", ["fork when idle", "fork during a fit"])
def test_a_forked_child_fits_the_same_bits_and_gets_its_blas_threads_back(report, moment):
    assert report["threaded"]
    assert report[moment] == 0


@posix_only
@pytest.mark.parametrize("stage", ["passes", "separation"])
def test_ctrl_c_stops_a_fit_that_is_still_running(report, stage):
    assert isinstance(report[stage], float), report[stage]
    assert report[stage] < 3  # processor seconds, which a busy machine does not stretch


@posix_only
def test_ctrl_c_keeps_the_earlier_fit(report):
    assert report["intact"]


@posix_only
def test_a_read_only_install_with_no_cache_folder_fits(tmp_path):
    """A file stands wherever a cache folder would go, since permission bits alone do not stop root."""
    package, nowhere = tmp_path / "logitkit", tmp_path / "file"
    shutil.copytree(Path(logitkit.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for blocker in (nowhere, *(source.with_name("__pycache__") for source in package.rglob("__init__.py"))):
        blocker.touch()
    before = set(tmp_path.rglob("*"))
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment |= {"PYTHONPATH": str(tmp_path), "HOME": str(nowhere), "XDG_CACHE_HOME": str(nowhere)}
    script = """
import json, logitkit
model = logitkit.LogisticRegression(penalty=None).fit([[0], [0], [1], [1]], [0, 1, 0, 1], [30, 10, 5, 20])
print(json.dumps([logitkit.__file__, model.coef_.item()]))
"""
    source, coefficient = run(script, env=environment, cwd=tmp_path)
    assert Path(source).parent == package
    assert coefficient == pytest.approx(np.log(12))
    assert set(tmp_path.rglob("*")) == before
