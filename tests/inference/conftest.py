import numpy as np
import pandas as pd
import pytest
from scipy.special import expit


@pytest.fixture
def people():
    """Two numbers, a factor, a binary outcome `y`, three classes in `kind`, and columns for every option."""
    rng, n = np.random.default_rng(7), 300
    x, age, group = rng.normal(size=n), rng.integers(20, 70, n), rng.choice(["a", "b", "c"], n)
    score = 0.8 * x + 0.03 * (age - 45) + 0.7 * (group == "b")
    kind = np.array(["high", "low", "mid"])[(np.outer(score, [1, -1, 0]) + rng.gumbel(size=(n, 3))).argmax(axis=1)]
    columns = {"x": x, "age": age, "group": group, "y": (rng.random(n) < expit(score)).astype(int), "kind": kind}
    extras = {"count": rng.integers(0, 4, n), "site": rng.integers(0, 40, n), "shift": rng.normal(size=n) / 2}
    return pd.DataFrame(columns | extras)


@pytest.fixture
def doses():
    """Deaths out of `n`, by sex and dose."""
    return pd.DataFrame(
        {
            "dose": [1, 2, 4, 8, 16, 32] * 2,
            "sex": ["M"] * 6 + ["F"] * 6,
            "dead": [1, 4, 9, 13, 18, 20, 0, 2, 6, 10, 12, 16],
            "n": [20, 22, 19, 20, 21, 20, 18, 20, 20, 23, 20, 20],
            "shift": np.arange(1, 13) % 5 / 4,
            "batch": [1, 2, 3, 4] * 3,
        }
    )
