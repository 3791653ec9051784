"""The five study designs beside R, from a table in memory to the coefficients and their errors.

    python benchmarks/studies.py [DESIGN...] [--scale 1] [--cap 600]

It needs Rscript, with survival, ordinal, survey, lme4 and fixest. Both sides are warmed up on a few rows, and
then timed once. A peer that is still running after `--cap` seconds is stopped, and the ratio is then a lower bound.
Exits with 1 if a ratio misses its target or the two sides disagree.
"""

import argparse
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from logitkit import infer

N_TERMS = 10
TERMS = [f"x{number}" for number in range(N_TERMS)]
WARM_UP_GROUPS = 40
# In standard errors. R's own optimisers, at their defaults, stop about this near.
AGREEMENT = 0.02


class Study(NamedTuple):
    peer: str
    rows: int
    group_size: int
    options: dict
    target: float


STUDIES = {
    "matched": Study("clogit", 200_000, 5, {"matched": "group"}, target=3),
    "ordinal": Study("clm", 200_000, 50, {"ordinal": True}, target=3),
    "survey": Study(
        "svyglm", 200_000, 200, {"sampling_weights": "w", "strata": "stratum", "cluster": "group"}, target=3
    ),
    "random": Study("glmer", 200_000, 20, {"random_intercept": "group"}, target=10),
    "absorbed": Study("feglm", 1_000_000, 10, {"absorb": "group"}, target=1),
}


def make_table(design, rows):
    """Correlated columns, and groups that differ in their risk. The rows come in no order."""
    rng = np.random.default_rng(0)
    size = STUDIES[design].group_size
    group = np.arange(rows) // size
    X = rng.normal(size=(rows, N_TERMS)) + 0.7 * rng.normal(size=(rows, 1))
    latent = X @ rng.normal(size=N_TERMS) / np.sqrt(N_TERMS) + rng.logistic(size=rows)
    table = pd.DataFrame(X, columns=TERMS).assign(group=group, stratum=group // 10, w=rng.lognormal(3, 0.5, rows))
    if design == "ordinal":
        table["y"] = np.digitize(latent, [-1.5, -0.3, 0.5, 1.8])
    elif design == "matched":
        # One case in a set, or two.
        ranks = pd.Series(latent).groupby(group).rank(ascending=False)
        table["y"] = (ranks <= 1 + group % 2).astype(int)
    else:
        table["y"] = (latent + rng.normal(size=group.max() + 1)[group] > 0.5).astype(int)
    return table.sample(frac=1, random_state=0, ignore_index=True)


def time_logitkit(design, table):
    def fit(rows):
        return infer("y ~ " + " + ".join(TERMS), rows, **STUDIES[design].options).table.loc[TERMS]

    with warnings.catch_warnings(action="ignore", category=UserWarning):
        fit(table[table["group"] < WARM_UP_GROUPS])
        start = time.perf_counter()
        estimates = fit(table)
    return time.perf_counter() - start, estimates[["coef", "se"]].to_numpy().T


def time_r(design, table, cap):
    """The seconds and the estimates, or the cap and None."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.bin"
        table.to_numpy(dtype=float).T.tofile(path)
        command = ["Rscript", Path(__file__).with_suffix(".R"), design, path, *table.columns]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            if process.stdout.readline().strip() != "ready":
                sys.exit(f"R could not start the {design} fit.")
            try:
                process.wait(cap)
            except subprocess.TimeoutExpired:
                process.kill()
                return cap, None
            seconds, *estimates = (np.array(line.split(), dtype=float) for line in process.stdout)
    return seconds.item(), np.array(estimates)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("designs", nargs="*", metavar="DESIGN", help=f"any of {', '.join(STUDIES)}")
    parser.add_argument("--scale", type=float, default=1, help="the share of each study's rows to use")
    parser.add_argument("--cap", type=float, default=600, help="the most seconds that R may take for one fit")
    arguments = parser.parse_args()
    all_met = True
    for design in arguments.designs or STUDIES:
        study = STUDIES[design]
        table = make_table(design, int(study.rows * arguments.scale))
        our_seconds, ours = time_logitkit(design, table)
        their_seconds, theirs = time_r(design, table, arguments.cap)
        ratio = their_seconds / our_seconds
        if theirs is None:
            is_met = ratio >= study.target
            outcome = f"stopped at {their_seconds:.0f} s: at least {ratio:.1f} times"
        else:
            difference = np.max(np.abs(ours - theirs) / theirs[1])
            is_met = ratio >= study.target and difference < AGREEMENT
            outcome = f"{their_seconds:.2f} s: {ratio:.1f} times; they differ by {difference:.0e} standard errors"
        verdict = "" if is_met else "  missed"
        print(
            f"{design:9}{len(table):10,} rows  infer {our_seconds:.2f} s  {study.peer} {outcome}{verdict}", flush=True
        )
        all_met &= is_met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
