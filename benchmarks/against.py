"""Today's code beside another commit's, turn and turn about: `python against.py SOURCE_FOLDER [WORKLOAD ...]`.

SOURCE_FOLDER is the other commit's `src`. Each version is timed at its loosest tolerance that meets the workload's
target, and at the default. A ratio above one means that today's code is slower.
"""

import argparse
import multiprocessing
import pickle
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
from entrants import logitkit
from race import LADDER, timed
from workloads import BETWEEN, MAIN, WORKLOADS

DEFAULT = 1e-8
TURNS = 3


def serve(source, orders):
    """An order is a problem's file, which gets its loosest tolerance, or a tolerance, which gets a best time."""
    if source:
        sys.path.insert(0, source)
    warnings.simplefilter("ignore")
    while True:
        order = orders.recv()
        if isinstance(order, Path):
            problem = pickle.loads(order.read_bytes())
            solve = logitkit(problem)
            solved = problem.objectives(solve(DEFAULT)) * (1 + problem.target)
            orders.send(next(tol for tol in LADDER if (problem.objectives(solve(tol)) <= solved).all()))
        else:
            times = []
            while sum(times) < 0.1:
                times.append(timed(solve, order)[0])
            orders.send(min(times))


def ask(version, order):
    version.send(order)
    return version.recv()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    parser.add_argument("workloads", nargs="*", default=[make.__name__ for make in (*MAIN, *BETWEEN)])
    args = parser.parse_args()
    context, versions = multiprocessing.get_context("spawn"), []
    for source in (args.source, None):
        ours, theirs = context.Pipe()
        context.Process(target=serve, args=(source, theirs), daemon=True).start()
        versions.append(ours)
    with tempfile.TemporaryDirectory() as folder:
        for name in args.workloads:
            file = Path(folder, "problem.pickle")
            file.write_bytes(pickle.dumps(WORKLOADS[name](np.random.default_rng(0)), protocol=5))
            line = f"{name:20}"
            for label, tols in (("race", [ask(version, file) for version in versions]), ("default", [DEFAULT] * 2)):
                turns = [[ask(*pair) for pair in zip(versions, tols, strict=True)] for _ in range(TURNS)]
                then, now = np.min(turns, axis=0) * 1e3
                line += f"   {label} {then:8.2f} -> {now:8.2f} ms, {now / then:.2f}"
            print(line, flush=True)
