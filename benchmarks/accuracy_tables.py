"""The real tables of accuracy.py, cleaned once so that every entrant gets the same columns, and a large made-up one."""

import numpy as np
import pandas as pd
from scipy.io import arff
from workloads import DATA


def labelled(frame, target, positive, without=()):
    return frame.drop(columns=[target, *without]).rename(columns=str), (frame[target] == positive).astype(int)


def adult():
    return labelled(pd.read_csv(DATA / "adult.data", header=None, skipinitialspace=True), 14, ">50K")


def bank():
    return labelled(pd.read_csv(DATA / "bank.csv", sep=";"), "y", "yes")


def telco():
    return labelled(pd.read_csv(DATA / "Telco-Customer-Churn.csv", na_values=" "), "Churn", "Yes", ["customerID"])


def titanic():
    return labelled(pd.read_csv(DATA / "titanic_train.csv"), "Survived", 1, ["PassengerId", "Name", "Ticket", "Cabin"])


def stroke():
    return labelled(pd.read_csv(DATA / "stroke.csv"), "stroke", 1, ["id"])


def heart():
    return labelled(pd.read_csv(DATA / "SAheart.data"), "chd", 1, ["row.names"])


def magic():
    return labelled(pd.read_csv(DATA / "magic04.data"), "label", "h")


def spambase():
    return labelled(pd.DataFrame(arff.loadarff(DATA / "spambase.arff")[0]), "class", b"1")


TABLES = {make.__name__: make for make in (adult, bank, telco, titanic, stroke, heart, magic, spambase)}


def large(n_rows, seed=0):
    """30 numeric columns: bends, steps, lines, three pairs, blanks, and ten columns of noise."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(30, n_rows))
    x[1] = 0.6 * x[0] + 0.8 * x[1]
    log_odds = x[0] * x[1] / 2 + np.tanh(x[2]) * np.abs(x[3]) + (x[4] > 0) * (x[5] < 1) - 3
    for first in range(0, 20, 4):
        log_odds += np.sin(2 * x[first]) / 2 + np.abs(x[first + 1]) / 3 + (x[first + 2] > 0.5) / 2 + x[first + 3] / 4
    x[6:9] = np.exp(x[6:9])
    x[9, rng.random(n_rows) < 0.1] = np.nan
    y = (rng.logistic(size=n_rows) < log_odds).astype(int)
    return pd.DataFrame(x.T, columns=[f"x{place}" for place in range(30)], copy=False), pd.Series(y)
