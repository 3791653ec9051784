"""One row from a dict, against a scikit-learn pipeline. `python benchmarks/one_row.py Telco-Customer-Churn.csv`

Both sides start from the same dicts, and every call scores another row. The pipeline needs a DataFrame, so it is timed
twice: with building one, which a service must do, and without.
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
from sklearn import compose, impute, linear_model, pipeline, preprocessing

from logitkit import train

TARGET = "Churn"
LEVELS = 20_000
ROWS_A_LEVEL = 5
ROUNDS = 7
PEER_ROWS = 20
BASELINE = "scikit-learn, from a DataFrame at hand"


def microseconds(entrants):
    """The time of a call in each entrant's best round. They take turns, so that a slow spell falls on them all."""
    best = dict.fromkeys(entrants, np.inf)
    for _ in range(ROUNDS):
        for name, (score, rows) in entrants.items():
            start = time.perf_counter()
            for row in rows:
                score(row)
            best[name] = min(best[name], 1e6 * (time.perf_counter() - start) / len(rows))
    return best


def fitted_pipeline(frame):
    numbers = pipeline.make_pipeline(impute.SimpleImputer(strategy="median"), preprocessing.StandardScaler())
    encoder = compose.make_column_transformer(
        (numbers, compose.make_column_selector(dtype_include="number")),
        remainder=preprocessing.OneHotEncoder(handle_unknown="ignore"),
    )
    steps = pipeline.make_pipeline(encoder, linear_model.LogisticRegression(max_iter=1000))
    return steps.fit(frame.drop(columns=TARGET), frame[TARGET])


def with_shops(frame, levels):
    """The rows over and over, with a column of `levels` shops that each have an effect."""
    rng = np.random.default_rng(0)
    rows = frame.sample(LEVELS * ROWS_A_LEVEL, replace=True, random_state=0, ignore_index=True)
    shop = rng.permutation(len(rows)) % levels
    is_changed = rng.random(len(rows)) < 0.4 * rng.random(levels)[shop]
    return rows.assign(shop=[f"shop {code}" for code in shop], Churn=np.where(is_changed, "Yes", rows[TARGET]))


def as_dicts(frame):
    return frame.drop(columns=TARGET).to_dict("records")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("telco", help="IBM's Telco customer churn file")
    frame = pd.read_csv(parser.parse_args().telco, na_values=" ").drop(columns="customerID")
    rows = as_dicts(frame)

    peer = fitted_pipeline(frame)
    entrants = {
        "scikit-learn, from a dict": (lambda row: peer.predict_proba(pd.DataFrame([row])), rows[:PEER_ROWS]),
        BASELINE: (peer.predict_proba, [pd.DataFrame([row]) for row in rows[:PEER_ROWS]]),
        "logitkit, linear": (train(frame, TARGET, C=1).predict_proba, rows),
        "logitkit, additive": (train(frame, TARGET).predict_proba, rows),
    }
    for levels in (10, LEVELS):
        shops = with_shops(frame, levels)
        model = train(shops, TARGET, C=1, test=shops[:1000], roles={"shop": "categorical"})
        entrants[f"logitkit, linear, with {levels:,} shops"] = model.predict_proba, as_dicts(shops[:LEVELS])

    times = microseconds(entrants)
    for name, taken in times.items():
        print(f"{name:42} {taken:9,.1f} us {times[BASELINE] / taken:7.1f}x")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
