"""A generated churn table with a known truth, and a column of every role."""

import numpy as np
import pandas as pd


def customers(n_rows=600, seed=0):
    rng = np.random.default_rng(seed)
    tenure = rng.integers(0, 73, n_rows)
    charges = rng.uniform(20, 120, n_rows).round(2)
    contract = rng.choice(["Monthly", "One year", "Two year"], n_rows, p=[0.5, 0.3, 0.2])
    age = np.where(rng.random(n_rows) < 0.2, np.nan, rng.integers(18, 80, n_rows))
    is_angry = rng.random(n_rows) < 0.25
    words = rng.choice(["called", "about", "the", "bill", "router", "offer", "moving", "speed", "help"], (n_rows, 4))
    score = 0.2 - 0.04 * tenure + 0.025 * (charges - 70) - 1.5 * (contract != "Monthly") + 1.5 * is_angry
    return pd.DataFrame(
        {
            "customerID": [f"{number:05}" for number in rng.permutation(n_rows)],
            "tenure": tenure,
            "charges": charges,
            "contract": contract,
            "age": age,
            "joined": (np.datetime64("2020-01-01") + rng.integers(0, 1400, n_rows)).astype(str),
            "note": [" ".join(row) + " angry" * angry for row, angry in zip(words, is_angry.tolist(), strict=True)],
            "country": "UK",
            "Churn": np.where(rng.random(n_rows) < 1 / (1 + np.exp(-score)), "Yes", "No"),
        }
    )
