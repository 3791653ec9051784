"""How often 95% intervals hold the true coefficient, in seeded samples from a known model.

    python benchmarks/coverage.py [CASE...] [--samples 1000] [--seed 0]

With 1,000 samples, chance alone moves a share by about 0.7 points. Exits with 1 if any share lies outside 93% to 97%.
One case is a control that must fall short: classical intervals on clustered data.
"""

import argparse
import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

from logitkit import infer

INTERCEPT, SLOPE, TREATMENT = -0.5, 0.8, 1.0
# An ordinal model's first cut is minus the intercept. Matched sets have neither.
TRUTH = pd.Series({"Intercept": INTERCEPT, "0|1": -INTERCEPT, "x": SLOPE, "treated": TREATMENT})
TARGET = (0.93, 0.97)


def log_odds(x, treated):
    return INTERCEPT + SLOPE * x + TREATMENT * treated


def outcomes(x, treated, uniform, shift=0):
    return pd.DataFrame({"x": x, "treated": treated, "y": uniform < expit(log_odds(x, treated) + shift)})


def independent(rng, rows=500):
    return outcomes(rng.normal(size=rows), rng.integers(0, 2, rows), rng.random(rows))


def correlated(rng, site, correlation=0.5):
    """Standard normal values that are correlated within each site."""
    shared, own = rng.normal(size=site.max() + 1)[site], rng.normal(size=len(site))
    return np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own


def clustered(rng, clusters=200, size=8):
    """Treatment goes by cluster. A Gaussian copula correlates the outcomes and keeps each row's model exactly true."""
    site = np.repeat(np.arange(clusters), size)
    x, treated = correlated(rng, site), rng.integers(0, 2, clusters)[site]
    return outcomes(x, treated, ndtr(correlated(rng, site))).assign(site=site)


def matched_sets(rng, sets=150, size=4):
    """Each set's own risk rises with its x, which confounds any analysis that ignores the sets."""
    site = np.repeat(np.arange(sets), size)
    risks = rng.normal(size=sets)[site]
    x = risks + rng.normal(size=len(site))
    return outcomes(x, rng.integers(0, 2, len(site)), rng.random(len(site)), shift=risks).assign(site=site)


def graded(rng, rows=400):
    x, treated = rng.normal(size=rows), rng.integers(0, 2, rows)
    grade = np.digitize(log_odds(x, treated) + rng.logistic(size=rows), [0, 1, 2.2])
    return pd.DataFrame({"x": x, "treated": treated, "y": grade})


def survey(rng, strata=30, clusters_in_each=4, size=20):
    """Within each cluster, the chance of being sampled depends on the outcome, so the weights matter."""
    site = np.repeat(np.arange(strata * clusters_in_each), size)
    x, treated = correlated(rng, site, correlation=0.2), rng.integers(0, 2, len(site))
    people = outcomes(x, treated, ndtr(correlated(rng, site, correlation=0.2)))
    chance = np.where(people["y"], 0.8, 0.4) * np.where(site // clusters_in_each % 2, 1, 0.6)
    people = people.assign(site=site, stratum=site // clusters_in_each, w=1 / chance)
    return people[rng.random(len(site)) < chance]


def random_intercepts(rng, groups=80, size=8):
    """Treatment goes by group, so its error depends on the variance between groups."""
    site = np.repeat(np.arange(groups), size)
    x, treated = rng.normal(size=len(site)), rng.integers(0, 2, groups)[site]
    return outcomes(x, treated, rng.random(len(site)), shift=rng.normal(size=groups)[site]).assign(site=site)


def overdispersed(rng, rows=60, precision=8):
    """Beta-binomial counts, with trials from 10 to 100."""
    x, treated, trials = rng.normal(size=rows), rng.integers(0, 2, rows), rng.integers(10, 101, rows)
    risk = expit(log_odds(x, treated))
    counts = rng.binomial(trials, rng.beta(precision * risk, precision * (1 - risk)))
    return pd.DataFrame({"x": x, "treated": treated, "y": counts, "n": trials})


class Case(NamedTuple):
    description: str
    draw: Callable
    options: dict


CASES = {
    "classical": Case("500 rows", independent, {}),
    "clustered": Case("200 clusters of 8", clustered, {"cluster": "site"}),
    "firth": Case("50 rows", lambda rng: independent(rng, rows=50), {"firth": True}),
    "overdispersed": Case("60 counts", overdispersed, {"trials": "n"}),
    "matched": Case("150 sets of 4", matched_sets, {"matched": "site"}),
    "ordinal": Case("400 rows, 4 classes", graded, {"ordinal": True}),
    "survey": Case(
        "30 strata of 4 clusters", survey, {"sampling_weights": "w", "strata": "stratum", "cluster": "site"}
    ),
    "random": Case("80 groups of 8", random_intercepts, {"random_intercept": "site"}),
    "control": Case("the clusters ignored", clustered, {}),
}


def coverage(case, samples, seed):
    rng = np.random.default_rng(seed)
    hits = []
    for _ in range(samples):
        table = infer("y ~ x + treated", case.draw(rng), **case.options).table
        table = table[table.index.isin(TRUTH.index)]
        hits.append(TRUTH[table.index].between(table["ci_low"], table["ci_high"]))
    return pd.DataFrame(hits).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)}")
    parser.add_argument("--samples", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    print(f"{'':36}{'intercept':>11}{'x':>11}{'treated':>11}")
    all_met = True
    for name in arguments.cases or CASES:
        shares = coverage(CASES[name], arguments.samples, arguments.seed)
        is_met = (shares < TARGET[0]).all() if name == "control" else shares.between(*TARGET).all()
        cells = "".join(f"{share:11.1%}" for share in shares)
        print(f"{f'{name}, {CASES[name].description}':36}{cells:>33}{'' if is_met else '  missed'}", flush=True)
        all_met &= is_met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
