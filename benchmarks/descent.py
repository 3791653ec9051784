"""One-row stochastic descent beside scikit-learn's `SGDClassifier`: `python benchmarks/descent.py`.

Both take 1,000 shuffled epochs with the same constant step over the standardised breast cancer data, towards the same
objective. A time is the best of several warm runs of the whole `fit`, taken in turns.
"""

import time
import warnings

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import SGDClassifier
from sklearn.preprocessing import scale

from logitkit import SGDLogisticRegression, logistic_loss

EPOCHS, STEP, RUNS = 1000, 0.01, 15


def race(X, y, penalty):
    entrants = {
        "logitkit": SGDLogisticRegression(penalty, learning_rate=STEP, schedule="constant", n_epochs=EPOCHS, tol=0),
        "scikit-learn": SGDClassifier(
            "log_loss", penalty=penalty, alpha=1 / len(y), learning_rate="constant", eta0=STEP, max_iter=EPOCHS,
            tol=None, random_state=0,
        ),
    }  # fmt: skip
    seconds = dict.fromkeys(entrants, np.inf)
    for _ in range(RUNS):
        for name, model in entrants.items():
            start = time.perf_counter()
            model.fit(X, y)
            seconds[name] = min(seconds[name], time.perf_counter() - start)
    for name, model in entrants.items():
        coef = model.coef_[0]
        size = {"l2": coef @ coef / 2, "l1": np.abs(coef).sum(), None: 0}[penalty]
        cost = logistic_loss(np.r_[model.intercept_, coef], X, y) + size / len(y)
        print(f"penalty {penalty!s:4}  {name:12} {seconds[name] * 1e3:6.1f} ms  final cost {cost:.5f}")
    print(f"penalty {penalty!s:4}  lead: {seconds['scikit-learn'] / seconds['logitkit']:.1f}x")


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)  # With no penalty these classes are separated.
    X, y = load_breast_cancer(return_X_y=True)
    for penalty in ("l2", None, "l1"):
        race(scale(X), y, penalty)
