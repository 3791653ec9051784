"""What a fit at the default tolerance takes: `python resources.py [WORKLOAD ...]`, `--growth` or `--threads`.

Time is the best of several warm fits. The floor is one read of X at the bandwidth that BLAS reaches here. Memory is the
peak of what NumPy and Python allocate during a fit, which is all of it but the room that a compiled small fit takes.
"""

import argparse
import time
import timeit
import tracemalloc
import warnings
from functools import partial

import numpy as np
from entrants import logitkit
from joblib import cpu_count
from scipy import sparse
from tuning import FOLDS, SETUPS
from workloads import MAIN, WORKLOADS, categorical, embeddings, sparse_l2, tall

from logitkit import LogisticRegression, LogisticRegressionCV


def best_time(function):
    function()
    once = timeit.timeit(function, number=1)
    return min(once, *timeit.repeat(function, number=1, repeat=int(min(max(1 / once, 2), 200))))


def bandwidth():
    X = np.ones((100_000, 1000))
    speed = X.nbytes / best_time(lambda: X @ X[0])
    time.sleep(0.5)  # BLAS's threads spin for a while
    return speed


def stored_bytes(problem):
    if problem.frame is not None:
        return problem.frame.memory_usage().sum()
    X = problem.X
    return X.data.nbytes + X.indices.nbytes + X.indptr.nbytes if sparse.issparse(X) else X.nbytes


def measure(problem):
    """Seconds, and extra bytes at the peak."""
    solve = logitkit(problem)
    seconds = best_time(lambda: solve(1e-8))
    tracemalloc.start()
    solve(1e-8)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak


def growth():
    def fortran(rng, n):
        problem = tall(rng, n)
        problem.X = np.asfortranarray(problem.X)
        return problem

    for make, rows in ((tall, 100_000), (fortran, 100_000), (categorical, 100_000), (sparse_l2, 40_000)):
        (small_time, small_peak), (seconds, peak) = (
            measure(problem := make(np.random.default_rng(0), n)) for n in (rows, 10 * rows)
        )
        print(
            f"{make.__name__:12} {rows:,} to {10 * rows:,} rows: time x{seconds / small_time:.1f}, "
            f"memory x{peak / small_peak:.1f}, ending at {seconds:.3f} s and {peak / stored_bytes(problem):.1%} of X"
        )


def by_threads():
    counts = [count for count in (1, 2, 4, 8, 16) if count <= cpu_count()]
    print(f"{'threads':12}", *(f"{count:7}" for count in counts))

    def show(name, model, problem):
        seconds = [best_time(partial(model.set_params(n_jobs=count).fit, problem.X, problem.y)) for count in counts]
        print(f"{name:12}", *(f"{each:7.2f}" for each in seconds), flush=True)

    for make in (tall, sparse_l2, embeddings):
        problem = make(np.random.default_rng(0))
        show(make.__name__, LogisticRegression(C=problem.Cs[0]), problem)
    setup = SETUPS["tall"]
    problem = setup.make(np.random.default_rng(0), setup.rows)
    with warnings.catch_warnings(action="ignore"):
        show("tuning", LogisticRegressionCV(Cs=setup.Cs, l1_ratios=[problem.l1_ratio], cv=FOLDS), problem)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=[make.__name__ for make in MAIN])
    parser.add_argument("--growth", action="store_true", help="time and memory at ten times the rows")
    parser.add_argument("--threads", action="store_true", help="seconds on 1 to 16 threads, as far as there are cores")
    args = parser.parse_args()
    if args.growth:
        growth()
    elif args.threads:
        by_threads()
    else:
        print(f"bandwidth {(speed := bandwidth()) / 1e9:.1f} GB/s")
        for name in args.workloads:
            problem = WORKLOADS[name](np.random.default_rng(0))
            (seconds, peak), size = measure(problem), stored_bytes(problem)
            print(
                f"{name:20} {seconds:8.4f} s  {seconds * speed / size:7.1f} reads of X  "
                f"extra memory {peak / 1e6:7.1f} MB ({peak / size:.0%} of X)",
                flush=True,
            )
