"""`LogisticRegressionCV` against scikit-learn's, on two cores.

    python benchmarks/tuning.py [tall | embeddings] [--tol T] [--peer-tol T] [--defaults] [--repeats 3] [--solver auto]
    python benchmarks/tuning.py --real SET ...

`tall` is `tall_enet` at 50,000 x 100, with an L1 share of 0.5 and 20 values of C from 1e-4 to 10. `embeddings` is that
workload at 10,000 x 768 with 100 classes, a ridge, and 10 values of C from 1e-3 to 10. Both have five folds.

As in the race, each library is timed at the loosest tolerance that brings every fit, of every fold and strength, within
the workload's target of its optimum. `--tol` and `--peer-tol` say where each starts down the ladder. With `--defaults`
each keeps its own tolerance instead. Exits with 1 if the lead is under the target. Needs scikit-learn 1.10.

`--real` runs each library once at its defaults, with its own grid, on sets of `real_sets.py`. The work is then not the
same, so it also gives each one's log-loss on a quarter of the rows that neither saw.
"""

import argparse
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from entrants import fitted
from race import LADDER
from real_sets import REAL_SETS
from sklearn import linear_model
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, train_test_split
from workloads import embeddings, tall_enet

from logitkit import LogisticRegressionCV, logistic_path


class Setup(NamedTuple):
    make: Callable
    rows: int
    Cs: np.ndarray  # strongest first
    target: float


SETUPS = {
    "tall": Setup(lambda rng, rows: tall_enet(rng, rows, 100), 50_000, np.geomspace(1e-4, 10, 20), target=8),
    "embeddings": Setup(embeddings, 10_000, np.geomspace(1e-3, 10, 10), target=10),
}
FOLDS = StratifiedKFold(5)
WARM_UP_ROWS = 1000


def timed_fit(model, problem):
    start = time.perf_counter()
    model.fit(problem.X, problem.y)
    return time.perf_counter() - start


def fold_fits(model, problem):
    """By fold and then by strength. logitkit keeps none, so a scorer collects them from the same search again."""
    if hasattr(model, "coefs_paths_"):
        return [[(theta[:, :-1], theta[:, -1]) for theta in fold[0]] for fold in model.coefs_paths_]
    fits = []

    def collect(estimator, X, y):
        fits.append(fitted(estimator))
        return 0.0

    clone(model).set_params(scoring=collect).fit(problem.X, problem.y)
    return [fits[first : first + len(model.alphas)] for first in range(0, len(fits), len(model.alphas))]


class Referee:
    def __init__(self, problem, Cs):
        self.problem = problem
        self.folds = [
            replace(problem, X=problem.X[train], y=problem.y[train], strengths=1 / (Cs * len(train)))
            for train, _ in FOLDS.split(problem.X, problem.y)
        ]
        paths = [logistic_path(fold.X, fold.y, Cs=Cs, l1_ratio=fold.l1_ratio) for fold in self.folds]
        self.optima = self.objectives([zip(path.coefs, path.intercepts, strict=True) for path in paths])

    def objectives(self, fits):
        return np.array([fold.objectives(own) for fold, own in zip(self.folds, fits, strict=True)])

    def worst_gap(self, model):
        return (self.objectives(fold_fits(model, self.problem)) / self.optima - 1).max()


def at_defaults(name):
    X, y = REAL_SETS[name]()
    X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)
    print(f"{name:16}", end="")
    for label, tuner in (("logitkit", LogisticRegressionCV), ("scikit-learn", linear_model.LogisticRegressionCV)):
        model = tuner(scoring="neg_log_loss", n_jobs=2)
        with warnings.catch_warnings(action="ignore"):
            model.fit(X_train, y_train)  # this loads the kernels, or starts the workers
            start = time.perf_counter()
            model.fit(X_train, y_train)
        seconds = time.perf_counter() - start
        print(f"{label} {seconds:6.2f} s, log-loss {log_loss(y_test, model.predict_proba(X_test)):.4f}", end="    ")
    print(flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workload", nargs="?", choices=SETUPS, default="tall")
    parser.add_argument("--rows", type=int)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--tol", type=float, default=LADDER[0])
    parser.add_argument("--peer-tol", type=float, default=LADDER[0])
    parser.add_argument("--defaults", action="store_true")
    parser.add_argument("--solver", default="auto", help="scikit-learn's solver")
    parser.add_argument("--real", nargs="+", choices=REAL_SETS, metavar="SET")
    args = parser.parse_args()
    if args.real:
        for name in args.real:
            at_defaults(name)
        return 0
    warnings.filterwarnings("ignore", "The best score is at the edge")
    setup = SETUPS[args.workload]
    problem = setup.make(np.random.default_rng(0), args.rows or setup.rows)
    referee = Referee(problem, setup.Cs)

    options = {"alphas": 1 / setup.Cs, "l1_ratios": [problem.l1_ratio], "cv": FOLDS, "scoring": "neg_log_loss"}
    ours = LogisticRegressionCV(**options, n_jobs=2)
    peer = linear_model.LogisticRegressionCV(**options, n_jobs=2, solver=args.solver, max_iter=1000)
    seconds, gaps = {}, {}
    for model, loosest in ((ours, args.tol), (peer, args.peer_tol)):
        clone(model).fit(problem.X[:WARM_UP_ROWS], problem.y[:WARM_UP_ROWS])  # this starts scikit-learn's workers
        for tol in [model.tol] if args.defaults else [tol for tol in LADDER if tol <= 1.01 * loosest]:
            seconds[model] = [timed_fit(model.set_params(tol=tol), problem)]
            gaps[model] = referee.worst_gap(model)
            if gaps[model] <= problem.target:
                break
    for _ in range(args.repeats - 1):
        for model, times in seconds.items():
            times.append(timed_fit(model, problem))

    for name, model in (("logitkit", ours), (f"scikit-learn {peer.solver_}", peer)):
        print(
            f"{name:28} {min(seconds[model]):7.2f} s   tol {model.tol:<6.0e} worst gap {gaps[model]:.1e}   "
            f"alpha {model.alpha_:<8.3g} held-out log-loss {-model.scores_.mean(axis=0).max():.6f}"
        )
    lead = min(seconds[peer]) / min(seconds[ours])
    print(f"lead {lead:.1f}x (target {setup.target:g}x)")
    return int(lead < setup.target or gaps[ours] > problem.target)


if __name__ == "__main__":
    sys.exit(main())
