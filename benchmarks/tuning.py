"""`LogisticRegressionCV` against scikit-learn's, on two cores.

    python benchmarks/tuning.py [tall | embeddings] [--rows N] [--strengths N] [--folds 5] [--repeats 3]
                                [--tol T] [--peer-tol T] [--solver auto]

`tall` is `tall_enet` at 50,000 x 100, with an L1 share of 0.5 and 20 values of C from 1e-4 to 10. `embeddings` is that
workload at 10,000 x 768 with 100 classes, a ridge, and 10 values of C from 1e-3 to 10. Each library has its default
tolerance unless one is given. Both are warmed up on a few rows, which starts scikit-learn's workers, then timed in
turn, and each one's best time counts. Exits with 1 if their held-out scores disagree or the lead is under the target.
Needs scikit-learn 1.10.
"""

import argparse
import sys
import time
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn import linear_model
from workloads import embeddings, tall_enet

from logitkit import LogisticRegressionCV


class Setup(NamedTuple):
    make: Callable
    rows: int
    smallest_C: float
    strengths: int
    l1_ratio: float
    target: float


SETUPS = {
    "tall": Setup(lambda rng, rows: tall_enet(rng, rows, 100), 50_000, 1e-4, strengths=20, l1_ratio=0.5, target=8),
    "embeddings": Setup(embeddings, 10_000, 1e-3, strengths=10, l1_ratio=0.0, target=10),
}
LARGEST_C = 10
WARM_UP_ROWS = 1000
AGREEMENT = 1e-3  # between the two libraries' held-out log-losses, relative to the larger of those and one


def read_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workload", nargs="?", choices=SETUPS, default="tall")
    parser.add_argument("--rows", type=int)
    parser.add_argument("--strengths", type=int)
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--tol", type=float, default=LogisticRegressionCV().tol)
    parser.add_argument("--peer-tol", type=float, default=linear_model.LogisticRegressionCV().tol)
    parser.add_argument("--solver", default="auto", help="scikit-learn's solver")
    return parser.parse_args()


def main():
    args = read_arguments()
    setup = SETUPS[args.workload]
    warnings.filterwarnings("ignore", "The best score is at the edge")
    problem = setup.make(np.random.default_rng(0), args.rows or setup.rows)
    Cs = np.geomspace(setup.smallest_C, LARGEST_C, args.strengths or setup.strengths)  # strongest first
    options = {"alphas": 1 / Cs, "l1_ratios": [setup.l1_ratio], "cv": args.folds, "scoring": "neg_log_loss"}
    ours = LogisticRegressionCV(**options, n_jobs=2, tol=args.tol)
    peer = linear_model.LogisticRegressionCV(**options, n_jobs=2, tol=args.peer_tol, solver=args.solver, max_iter=1000)

    seconds = {ours: [], peer: []}
    for model in seconds:
        model.set_params(alphas=1 / Cs[:2]).fit(problem.X[:WARM_UP_ROWS], problem.y[:WARM_UP_ROWS])
        model.set_params(alphas=1 / Cs)
    for _ in range(args.repeats):
        for model, times in seconds.items():
            start = time.perf_counter()
            model.fit(problem.X, problem.y)
            times.append(time.perf_counter() - start)

    for name, model in (("logitkit", ours), (f"scikit-learn {peer.solver_}", peer)):
        loss = -model.scores_.mean(axis=0).max()
        print(f"{name:30} {min(seconds[model]):6.2f} s   alpha {model.alpha_:<8.3g} held-out log-loss {loss:.6f}")
    lead = min(seconds[peer]) / min(seconds[ours])
    difference = (np.abs(ours.scores_ - peer.scores_) / np.maximum(np.abs(ours.scores_), 1)).max()
    print(f"lead {lead:.1f}x (target {setup.target:g}x); largest difference between scores {difference:.1e}")
    return int(lead < setup.target or difference > AGREEMENT)


if __name__ == "__main__":
    sys.exit(main())
