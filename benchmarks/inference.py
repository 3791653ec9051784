"""From a DataFrame to the coefficient table: `infer`, its separation check included, against statsmodels' `logit`.

    python benchmarks/inference.py [--rows 1000000] [--columns 50] [--repeats 3]

Both are warmed up on a few rows, then timed in turn, and each one's best time counts. Exits with 1 if the tables
disagree or `infer` is less than three times as fast.
"""

import argparse
import sys
import time

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from scipy.special import expit

from logitkit import infer

TARGET = 3.0


def make_frame(rows, columns):
    """Correlated columns in mixed units, away from zero."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns)) + 0.7 * rng.normal(size=(rows, 1))
    y = rng.random(rows) < expit(X @ rng.normal(size=columns) / np.sqrt(columns) - 1)
    X = (X + rng.uniform(-3, 3, columns)) * 10 ** rng.uniform(-1, 2, columns)
    return pd.DataFrame(X).add_prefix("x").assign(y=y.astype(int))


def with_logitkit(formula, frame):
    return infer(formula, frame).table


def with_statsmodels(formula, frame):
    fit = smf.logit(formula, frame).fit(disp=0)
    limits = fit.conf_int()
    return pd.DataFrame(
        {"coef": fit.params, "se": fit.bse, "p": fit.pvalues, "ci_low": limits[0], "ci_high": limits[1]}
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--columns", type=int, default=50)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    frame = make_frame(arguments.rows, arguments.columns)
    formula = "y ~ " + " + ".join(frame.columns.drop("y"))
    entrants = {"logitkit": with_logitkit, "statsmodels": with_statsmodels}
    seconds, tables = dict.fromkeys(entrants, np.inf), {}
    for entrant in entrants.values():
        entrant(formula, frame[:50_000])
    for _ in range(arguments.repeats):
        for name, entrant in entrants.items():
            start = time.perf_counter()
            tables[name] = entrant(formula, frame)
            seconds[name] = min(seconds[name], time.perf_counter() - start)

    difference = (tables["logitkit"] - tables["statsmodels"])[["coef", "se"]].abs().max(axis=1, skipna=False)
    largest = (difference / tables["statsmodels"]["se"]).max(skipna=False)
    ratio = seconds["statsmodels"] / seconds["logitkit"]
    for name, best in seconds.items():
        print(f"{name:12} {best:6.2f} s")
    print(f"{ratio:.1f} times as fast; coefficients and errors differ by at most {largest:.0e} standard errors")
    return 0 if ratio >= TARGET and largest < 1e-6 else 1


if __name__ == "__main__":
    sys.exit(main())
