"""Fits past one machine's memory.

python benchmarks/scale.py write FOLDER     8 GB of Parquet: 100 files of 100,000 x 100
python benchmarks/scale.py parquet FOLDER   time, peak memory and passes, from a tenth of the files to all
python benchmarks/scale.py command FOLDER   time, peak memory and passes of `logitkit fit` on all of them
python benchmarks/scale.py race             `tall` on two workers, beside dask-ml (pip install dask-ml)
python benchmarks/scale.py traffic          the bytes and round trips of one pass on two workers
"""

import argparse
import io
import json
import multiprocessing
import os
import resource
import signal
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout, suppress
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import workloads
from distributed import Client, wait
from scipy.optimize import fmin_l_bfgs_b
from scipy.special import expit
from sklearn.base import clone

from logitkit import LogisticRegression
from logitkit.cli import main
from logitkit.data.partitions import Partitions

COLUMNS = 100
# Each solver's own tolerances, loosest first. ADMM stops by `reltol` and `abstol`, and not by `tol`.
PEERS = {
    "newton": [{"tol": tol} for tol in (1e-1, 1e-2, 1e-3)],
    "lbfgs": [{"tol": tol, "max_iter": 500} for tol in (1e2, 3e1, 1e1, 1)],
    "admm": [{"solver_kwargs": {"reltol": tol, "abstol": tol / 100}} for tol in (1e-2, 1e-4)],
    "proximal_grad": [{"tol": tol, "max_iter": 500} for tol in (1e-4, 1e-7)],
    "gradient_descent": [{"tol": tol, "max_iter": 500} for tol in (1e-4, 1e-7)],
}


def write(args):
    args.folder.mkdir(exist_ok=True)
    coef = np.random.default_rng(0).standard_normal(COLUMNS) / 5
    for index in range(args.files):
        rng = np.random.default_rng([1, index])
        X = workloads.correlated(rng, 100_000, COLUMNS, 0.8)
        frame = pd.DataFrame(X).add_prefix("x").assign(y=(rng.random(len(X)) < expit(X @ coef - 1)).astype(np.int8))
        frame.to_parquet(args.folder / f"part-{index:04}.parquet", use_dictionary=False)


def gigabytes(usage):
    return usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def fit_files(paths):
    """Runs in a process of its own, whose peak memory is then this fit's."""
    rows_read = []

    def counted(partition):
        rows_read.append(len(partition))
        return partition

    def fit(some):
        frame = dd.read_parquet(some)
        frame = frame.map_partitions(counted, meta=frame._meta)
        return LogisticRegression().fit(frame.drop(columns="y"), frame["y"])

    fit(paths[:1])  # loads the kernels
    rows_read.clear()
    start = time.perf_counter()
    model = fit(paths)
    seconds = time.perf_counter() - start
    return seconds, gigabytes(resource.getrusage(resource.RUSAGE_SELF)), sum(rows_read), model.gap_


def parquet(args):
    paths = sorted(map(str, args.folder.glob("*.parquet")))
    for count in (len(paths) // 10, len(paths) * 3 // 10, len(paths)):
        size, rows = sum(map(os.path.getsize, paths[:count])) / 1e9, len(dd.read_parquet(paths[:count]))
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            seconds, peak, read, gap = pool.submit(fit_files, paths[:count]).result()
        print(
            f"{size:4.1f} GB {rows:>11,} rows {seconds:6.1f} s {seconds / size:5.1f} s/GB   peak {peak:.2f} GB   "
            f"{read / rows:g} passes   gap {gap:.0e}",
            flush=True,
        )


def command(args):
    """A pass is counted whenever Dask is asked for a result, since each reads every file again."""
    passes, gather, printed = [], Partitions.gather, io.StringIO()
    Partitions.gather = lambda partitions: passes.append(None) or gather(partitions)
    start = time.perf_counter()
    with redirect_stdout(printed), suppress(SystemExit):
        main(["fit", str(args.folder), "--target", "y", "--linear", "--json", *args.small * ["--memory", "1e-3"]])
    result = json.loads(printed.getvalue())
    print(
        f"{result['rows']:,} rows, {result['rows_evaluated']:,} held out   {time.perf_counter() - start:.0f} s   "
        f"{len(passes)} passes   peak {gigabytes(resource.getrusage(resource.RUSAGE_SELF)):.2f} GB   "
        f"AUC {result['metrics']['roc_auc']:.4f}"
    )


def two_workers():
    return Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0", silence_logs=50)


def on_workers(client, values, blocks):
    """Equal blocks, dealt to the workers in turn."""
    workers, parts = sorted(client.nthreads()), np.array_split(values, blocks)
    futures = [client.scatter(part, workers=[workers[index % 2]], hash=False) for index, part in enumerate(parts)]
    arrays = [da.from_delayed(future, part.shape, part.dtype) for future, part in zip(futures, parts, strict=True)]
    array = da.concatenate(arrays).persist()
    wait(array)
    return array


def timed_fit(model, X, y, cap):
    """Seconds, or None past the cap."""

    def give_up(*_):
        raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, cap)
    start = time.perf_counter()
    try:
        model.fit(X, y)
        return time.perf_counter() - start
    except KeyboardInterrupt:
        return None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def race(args):
    """Each solver is timed, at the best of its runs, at its loosest tolerance that comes within the target."""
    from dask_glm import algorithms
    from dask_ml.linear_model import LogisticRegression as DaskMl
    from sklearn.linear_model import LogisticRegression as Referee

    warnings.simplefilter("ignore")
    # dask-glm 0.4 passes an option that SciPy has dropped, and its L-BFGS would not run at all.
    algorithms.fmin_l_bfgs_b = lambda *given, iprint=None, **options: fmin_l_bfgs_b(*given, **options)
    problem = workloads.tall(np.random.default_rng(0), args.rows)

    def objective(model):
        return problem.objectives([(model.coef_, model.intercept_)])[0]

    optimum = objective(Referee(solver="newton-cholesky", tol=1e-10).fit(problem.X, problem.y))
    entrants = {"logitkit": [LogisticRegression()]}
    entrants |= {name: [DaskMl(solver=name, **options) for options in PEERS[name]] for name in args.solvers}
    results = {}
    for name, models in entrants.items():
        with two_workers() as client:  # of its own, since a run that is given up leaves tasks behind
            X, y = (on_workers(client, values, args.blocks) for values in (problem.X, problem.y))
            warm_up = clone(models[0]).set_params(max_iter=2)
            timed_fit(warm_up, X[:: args.rows // 8000], y[:: args.rows // 8000], 60)
            for model in models:
                if (seconds := timed_fit(model, X, y, args.cap)) is None:
                    break
                gap = objective(model) / optimum - 1
                if gap <= problem.target:
                    repeats = [timed_fit(model, X, y, args.cap) or seconds for _ in range(4 if seconds < 3 else 1)]
                    seconds = min(seconds, *repeats)
                results[name] = max(gap, problem.target), seconds, gap
                if gap <= problem.target or seconds > args.cap / 2:
                    break
        _, seconds, gap = results.get(name, (None, None, None))
        print(f"{name:17}", f"{seconds:7.2f} s   gap {gap:8.1e}" if seconds else f"over {args.cap:g} s", flush=True)
    _, ours, _ = results.pop("logitkit")
    if results:
        best = min(results, key=results.get)
        print(f"lead {results[best][1] / ours:.1f}x over {best}")


def traffic(args):
    """The bytes are all that crossed the loopback interface, headers and heartbeats included."""
    passes, gather = [], Partitions.gather

    def loopback_bytes():
        return next(card.bytes_sent for name, card in psutil.net_io_counters(True).items() if name.startswith("lo"))

    def watched(partitions):
        before, start = loopback_bytes(), time.perf_counter()
        result = gather(partitions)
        seconds = time.perf_counter() - start
        time.sleep(0.05)  # the messages that release the tasks
        passes.append((seconds, loopback_bytes() - before, list(partitions.graph)))
        return result

    problem = workloads.tall(np.random.default_rng(0), args.rows)
    with two_workers() as client:
        for blocks in (args.blocks, 8 * args.blocks):
            X, y = (on_workers(client, values, blocks) for values in (problem.X, problem.y))
            LogisticRegression().fit(X, y)
            passes.clear()
            Partitions.gather = watched
            LogisticRegression().fit(X, y)
            Partitions.gather = gather
            print(f"{blocks} blocks: {len(passes)} round trips from the client")
            for seconds, size, keys in passes:
                names = [key[0].split("-")[1] for key in keys if str(key[0]).startswith("logitkit")]
                name = next(name for name in reversed(names) if name != "combine")
                print(f"  {name:18} {seconds * 1e3:6.0f} ms {size / 1e3:10,.0f} kB", flush=True)
            del X, y


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    jobs = {job.__name__: job for job in (write, parquet, command, race, traffic)}
    parser.add_argument("job", choices=jobs)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("scale-data"))
    parser.add_argument("--files", type=int, default=100)
    parser.add_argument("--small", action="store_true", help="make `command` go out of core on files that would fit")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--blocks", type=int, default=8)
    parser.add_argument("--cap", type=float, default=25, help="seconds allowed for one run of a peer")
    parser.add_argument("--solvers", nargs="*", choices=PEERS, default=list(PEERS))
    arguments = parser.parse_args()
    jobs[arguments.job](arguments)
