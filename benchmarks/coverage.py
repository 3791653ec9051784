"""How often 95% intervals hold the true coefficient, in seeded samples from a known model.

    python benchmarks/coverage.py [--samples 1000] [--seed 0]

Exits with 1 if any checked share lies outside 93% to 97%. One row is a control that must fall short: classical
intervals on clustered data.
"""

import argparse
import sys

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

from logitkit import infer

TRUTH = pd.Series({"Intercept": -0.5, "x": 0.8, "treated": 1.0})
TARGET = (0.93, 0.97)


def outcomes(x, treated, uniform):
    risk = expit(TRUTH["Intercept"] + TRUTH["x"] * x + TRUTH["treated"] * treated)
    return pd.DataFrame({"x": x, "treated": treated, "y": uniform < risk})


def independent(rng, rows):
    return outcomes(rng.normal(size=rows), rng.integers(0, 2, rows), rng.random(rows))


def clustered(rng, clusters=200, size=8, correlation=0.5):
    """Treatment goes by cluster. A Gaussian copula correlates the outcomes and keeps each row's model exactly true."""
    site = np.repeat(np.arange(clusters), size)

    def correlated():
        shared, own = rng.normal(size=clusters)[site], rng.normal(size=len(site))
        return np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own

    return outcomes(correlated(), rng.integers(0, 2, clusters)[site], ndtr(correlated())).assign(site=site)


CASES = {
    "classical, 500 rows": (lambda rng: independent(rng, 500), {}),
    "clustered, 200 clusters of 8": (clustered, {"cluster": "site"}),
    "Firth, 50 rows": (lambda rng: independent(rng, 50), {"firth": True}),
    "control: clusters ignored": (clustered, {}),
}


def coverage(draw, options, samples, seed):
    rng = np.random.default_rng(seed)
    tables = (infer("y ~ x + treated", draw(rng), **options).table for _ in range(samples))
    return sum(TRUTH.between(table["ci_low"], table["ci_high"]) for table in tables) / samples


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--samples", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    print(f"{'':30}" + "".join(f"{term:>11}" for term in TRUTH.index))
    all_met = True
    for name, (draw, options) in CASES.items():
        shares = coverage(draw, options, arguments.samples, arguments.seed)
        is_met = (shares < TARGET[0]).all() if name.startswith("control") else shares.between(*TARGET).all()
        print(f"{name:30}" + "".join(f"{share:11.1%}" for share in shares) + ("" if is_met else "  missed"), flush=True)
        all_met &= is_met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
