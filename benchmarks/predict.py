"""`predict_proba` on one row and on a million, beside scikit-learn with the same coefficients."""

import timeit

import numpy as np
from sklearn import linear_model
from workloads import tall

from logitkit import LogisticRegression

if __name__ == "__main__":
    problem = tall(np.random.default_rng(0))
    ours = LogisticRegression().fit(problem.X, problem.y)
    peer = linear_model.LogisticRegression().fit(problem.X[:1000], problem.y[:1000])
    peer.coef_, peer.intercept_ = ours.coef_, ours.intercept_
    for X, calls in ((problem.X[:1], 2000), (problem.X, 1)):
        np.testing.assert_allclose(ours.predict_proba(X), peer.predict_proba(X), atol=1e-12)
        own, other = (
            min(timeit.repeat(lambda: model.predict_proba(X), number=calls, repeat=10)) / calls  # noqa: B023
            for model in (ours, peer)
        )
        print(f"{len(X):9,} rows  logitkit {own * 1e3:8.4f} ms  peer {other * 1e3:8.4f} ms  lead {other / own:.1f}x")
