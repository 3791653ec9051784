"""Tables for the tests of `infer`, none of which needs a file."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from scipy.special import expit
from statsmodels.datasets import anes96


def make_people():
    """Two numbers, a factor, a binary outcome `y`, three classes in `kind`, and columns for every option."""
    rng, n = np.random.default_rng(7), 300
    x, age, group = rng.normal(size=n), rng.integers(20, 70, n), rng.choice(["a", "b", "c"], n)
    score = 0.8 * x + 0.03 * (age - 45) + 0.7 * (group == "b")
    kind = np.array(["high", "low", "mid"])[(np.outer(score, [1, -1, 0]) + rng.gumbel(size=(n, 3))).argmax(axis=1)]
    columns = {"x": x, "age": age, "group": group, "y": (rng.random(n) < expit(score)).astype(int), "kind": kind}
    extras = {"count": rng.integers(0, 4, n), "site": rng.integers(0, 40, n), "shift": rng.normal(size=n) / 2}
    return pd.DataFrame(columns | extras)


def make_voters():
    """The 1996 American National Election Study (public domain), as statsmodels ships it.

    The added columns are made up, so that it can stand for every design. The figures that tests expect of it are from
    R 4.5.3, with survival 3.8, ordinal 2025.12, survey 4.5, fixest 0.14, lme4 2.0 and sandwich 3.1.
    """
    voters = anes96.load_pandas().data
    return voters.assign(
        band=np.select([voters["educ"] <= 3, voters["educ"] <= 5], ["school", "college"], "degree"),
        leaning=voters["selfLR"].clip(2, 6),
        shift=voters["TVnews"] / 10,
        w=0.5 + voters["TVnews"] / 3,
        region=voters["income"] % 5,
        N=12 + 4 * (voters["income"] % 5),
    )


def assert_estimates(result, coef, se, rtol=1e-6):
    """Both in the order of the formula's terms."""
    assert_allclose(result.table["coef"], coef, rtol=rtol)
    assert_allclose(result.table["se"], se, rtol=rtol)


def numerical_errors(function, result, step=1e-5):
    """The delta method's standard errors for a function of the table's coefficients."""
    coef = result.table["coef"].to_numpy()
    jacobian = np.array([function(coef + move) - function(coef - move) for move in step * np.eye(len(coef))]).T / (
        2 * step
    )
    return np.sqrt(np.diag(np.atleast_2d(jacobian) @ result.covariance.to_numpy() @ np.atleast_2d(jacobian).T))
