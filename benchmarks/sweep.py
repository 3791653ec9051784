"""Look for cliffs: `python sweep.py [--seed 0] [--fits 60]`, or `python sweep.py --real [SET ...]`.

Draws rows, columns, classes, storage, penalty and strength at random, or fits public data under nine penalties. Lists
every fit that does not converge at the default tolerance, or that a peer finishes sooner at the race's accuracy. It
exits with the length of that list.
"""

import argparse
import multiprocessing
import sys
import warnings
from itertools import product

import numpy as np
import workloads
from entrants import ENTRANTS, fitted
from race import LADDER, timed
from real_sets import REAL_SETS
from scipy.fft import dct

from logitkit import LogisticRegression

PEERS = [name for name in ENTRANTS if name.startswith("sklearn")] + ["liblinear"]
MOST_WORK = 1e8  # entries times outputs
SETTLING = 0.3  # seconds of repeats: a new process copies its pages, and the referee's BLAS threads spin for a while
LONG_RUN = 2  # seconds: it is not repeated


def draw(rng):
    """A problem, and a line that describes it."""
    while True:
        rows, columns = int(10 ** rng.uniform(1.7, 5)), int(10 ** rng.uniform(0.5, 4.5))
        classes = int(rng.choice([2, 2, 2, 3, 5, 10, 30, 200, 1000]))
        storage = rng.choice(["dense", "float32", "raw units", "sparse", "embeddings"])
        width = min(columns // 4 + 1, 40) if storage == "sparse" else columns
        if rows >= 3 * classes and max(rows * width * max(classes, 8), 100 * columns * classes) <= MOST_WORK:
            break
    if storage == "sparse":
        X, _ = workloads.bag_of_words(rng, rows, columns, width)
    else:
        X = workloads.correlated(rng, rows, columns, rng.choice([0, 0.5, 0.9]))
    if storage == "embeddings":  # a power-law spectrum, spread over all the columns
        X = dct(X * 4 * np.arange(1, columns + 1) ** -0.5, norm="ortho") + 0.3
    scores = X @ (rng.standard_normal((columns, classes)) * (rng.random((columns, classes)) < 0.1 + 2 / columns))
    y = (2 * (scores - scores.mean(axis=0)) / scores.std() + rng.gumbel(size=scores.shape)).argmax(axis=1)
    y[:classes] = np.arange(classes)
    if storage == "raw units":
        X = (X + rng.uniform(0, 5, columns)) * 10 ** rng.uniform(-1, 3, columns)
    l1_ratio, C = float(rng.choice([0, 0, 0.5, 1])), float(10.0 ** rng.integers(-2, 3))
    X = X.astype(np.float32) if storage in ("float32", "embeddings") else X
    return described(X, y, storage, l1_ratio, C)


def described(X, y, kind, l1_ratio, C):
    (rows, columns), classes = X.shape, y.max() + 1
    problem = workloads.at_C(X, y, C, l1_ratio=l1_ratio, target=1e-6 if classes == 2 else 1e-4)
    return problem, f"{rows:6} x {columns:<6} {classes:4} classes  {kind:15}  l1_ratio {l1_ratio:<3}  C {C:<5g}"


def drawn_fits(seed, numbers):
    for number in numbers:
        problem, description = draw(np.random.default_rng([seed, number]))
        yield problem, f"{number:3} {description}"


def real_fits(names):
    for name in names:
        X, y = REAL_SETS[name]()
        for l1_ratio, C in product((0.0, 0.5, 1.0), (0.1, 10.0, 1000.0)):
            yield described(X, y, name, l1_ratio, C)


def time_to_target(name, problem, optimum, report):
    """Reports None after each run, and at last the best time at the first tolerance that solves."""
    solve = ENTRANTS[name](problem)
    for tol in LADDER[::2] if solve else ():
        seconds, fits = timed(solve, tol)
        is_solved = problem.objectives(fits)[0] <= optimum * (1 + problem.target)
        report(None)
        if is_solved:
            times = [seconds]
            while sum(times[1:]) < SETTLING and seconds < LONG_RUN:
                times.append(timed(solve, tol)[0])
                report(None)
            report(min(times))
            return


def entrant_time(name, problem, optimum, limit=None):
    """In a process of its own. Infinity as soon as one run takes well over `limit`, as a tighter one would too."""
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=time_to_target, args=(name, problem, optimum, theirs.send))
    process.start()
    theirs.close()
    seconds = None
    loading = 3e-8 * problem.X.size if name == "liblinear" else 0
    patience = None if limit is None else 3 * min(limit, 0.1) + limit + 0.1 + loading
    try:
        while seconds is None and ours.poll(patience):
            seconds = ours.recv()
    except EOFError:
        pass
    process.kill()
    process.join()
    return seconds or np.inf


def is_cliff(problem, description):
    model = LogisticRegression(C=problem.Cs[0], l1_ratio=problem.l1_ratio).fit(problem.X, problem.y)
    default, _ = timed(ENTRANTS["logitkit"](problem), model.tol)
    optimum = problem.objectives([fitted(model)])[0]
    ours = entrant_time("logitkit", problem, optimum)
    seconds, peer = min((entrant_time(name, problem, optimum, limit=ours), name) for name in PEERS)
    fault = "NOT CONVERGED" if not model.converged_ else "SLOWER" if seconds < ours else ""
    rival = f"{peer} {seconds * 1e3:.2f} ms" if seconds < np.inf else "no peer near"
    times = f"{ours * 1e3:8.2f} ms, default {default * 1e3:8.2f}"
    print(f"{description} {times}  {rival:34} {model.solver_} {fault}", flush=True)
    return bool(fault)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--fits", type=int, default=60)
    parser.add_argument("--only", type=int, nargs="*", help="the numbers of the draws to run")
    parser.add_argument(
        "--real", nargs="*", choices=REAL_SETS, help="public sets in place of draws: all, if none is named"
    )
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in PEERS:  # imported once, and not in every child
        if solve := ENTRANTS[name](workloads.small(None)):
            solve(0.1)
    if args.real is None:
        fits = drawn_fits(args.seed, args.only or range(args.fits))
    else:
        fits = real_fits(args.real or REAL_SETS)
    cliffs = [description for problem, description in fits if is_cliff(problem, description)]
    print(f"{len(cliffs)} cliffs", *cliffs, sep="\n")
    sys.exit(len(cliffs))
