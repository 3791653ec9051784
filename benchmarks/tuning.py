"""`LogisticRegressionCV` against scikit-learn's: `tall_enet` at 50,000 x 100, 20 strengths, l1_ratio 0.5, 5 folds.

    python benchmarks/tuning.py [--grid Cs] [--solver auto] [--rows 50000] [--repeats 3]

The strengths run from 1e-4 to 10, as values of C or of alpha. Both run on two cores at their default tolerance. They
are warmed up on a few rows, which starts scikit-learn's workers, then timed in turn, and each one's best time counts.
Exits with 1 if their held-out scores disagree or the lead is under three times. Needs scikit-learn 1.10.
"""

import argparse
import sys
import time
import warnings

import numpy as np
from sklearn import linear_model
from workloads import tall_enet

from logitkit import LogisticRegressionCV

TARGET = 3.0


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--grid", choices=["Cs", "alphas"], default="Cs")
    parser.add_argument("--solver", default="auto", help="scikit-learn's solver")
    parser.add_argument("--rows", type=int, default=50_000)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    warnings.filterwarnings("ignore", "The best score is at the edge")

    problem = tall_enet(np.random.default_rng(0), args.rows, 100)
    strengths = np.geomspace(1e-4, 10, 20)
    alphas = 1 / strengths if args.grid == "Cs" else strengths[::-1]  # strongest first, which suits a warm start
    options = {"alphas": alphas, "l1_ratios": [0.5], "cv": 5, "scoring": "neg_log_loss", "n_jobs": 2}
    ours, peer = LogisticRegressionCV(**options), linear_model.LogisticRegressionCV(**options, solver=args.solver)
    seconds = {ours: [], peer: []}
    for model in seconds:
        model.fit(problem.X[:2000], problem.y[:2000])
    for _ in range(args.repeats):
        for model, times in seconds.items():
            start = time.perf_counter()
            model.fit(problem.X, problem.y)
            times.append(time.perf_counter() - start)

    for name, model in (("logitkit", ours), (f"scikit-learn {peer.solver_}", peer)):
        loss = -model.scores_.mean(axis=0).max()
        print(f"{name:30} {min(seconds[model]):6.2f} s   alpha {model.alpha_:<8.3g} held-out log-loss {loss:.6f}")
    lead, difference = min(seconds[peer]) / min(seconds[ours]), np.abs(ours.scores_ - peer.scores_).max()
    print(f"lead {lead:.1f}x (target {TARGET:g}x); largest difference between scores {difference:.1e}")
    return int(lead < TARGET or difference > 1e-3)


if __name__ == "__main__":
    sys.exit(main())
