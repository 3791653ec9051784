"""On two worker processes."""

import os
import signal
import time

import numpy as np
import pandas as pd
import pytest
from reference import make_data, objective

from logitkit import LogisticRegression
from logitkit.errors import InputError
from logitkit.estimators import logistic

da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")


def assert_same_objective(model, expected, X, y, **penalty):
    found, best = (objective(X, y, fit.coef_, fit.intercept_, **penalty) for fit in (model, expected))
    assert model.converged_
    assert found == pytest.approx(best, rel=1e-8)


@pytest.mark.parametrize(("classes", "l1_ratio"), [(2, 0.0), (2, 1.0), (3, 0.5)])
def test_the_objective_is_the_in_memory_one(client, classes, l1_ratio):
    X, y = make_data(0, 8000, 20, classes)
    weights = np.random.default_rng(0).random(len(y))
    model = LogisticRegression(l1_ratio=l1_ratio).fit(da.from_array(X, chunks=(1500, -1)), y, weights)
    expected = LogisticRegression(l1_ratio=l1_ratio).fit(X, y, weights)
    assert_same_objective(model, expected, X, y, l1=l1_ratio, l2=1 - l1_ratio, weights=weights)


def test_a_frame_gives_the_same_predictions_and_errors(client):
    X, y = make_data(1, 2000, 2)
    frame = pd.DataFrame({"a": X[:, 0], "band": (X[:, 1] * 2).astype(int).astype(str) + np.str_("x"), "y": y})
    lazy = dd.from_pandas(frame.sort_values("band"), npartitions=5, sort=False).persist()
    model = LogisticRegression().fit(lazy[["a", "band"]], lazy["y"])
    expected = LogisticRegression().fit(frame[["a", "band"]], y).predict_proba(lazy[["a", "band"]].compute())
    np.testing.assert_allclose(model.predict_proba(lazy[["a", "band"]]).compute(), expected, atol=1e-7)
    with pytest.raises(InputError, match=r"NaN .* column 'a'"):
        model.fit(lazy[["a"]].where(lazy["a"] < 2), lazy["y"])


def test_rows_stay_on_the_workers_and_are_let_go(client, cluster):
    rng = da.random.default_rng(0)
    X = rng.standard_normal((200_000, 20), chunks=(25_000, 20)).persist()
    y = (X[:, 0] + rng.logistic(size=200_000, chunks=25_000) > 0).persist()
    received, gather = [], cluster.scheduler.handlers["gather"]

    async def counting(keys, **options):
        received.extend(cluster.scheduler.tasks[key].nbytes for key in keys)
        return await gather(keys, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(cluster.scheduler.handlers, "gather", counting)
        model = LogisticRegression().fit(X, y)
    assert 0 < sum(received) < X.nbytes / 10
    assert model.coef_[0, 0] == pytest.approx(1, abs=0.03)
    deadline = time.monotonic() + 10
    while (
        kept := [key for key in list(cluster.scheduler.tasks) if "logitkit" in str(key)]
    ) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not kept
    lazy = model.predict_proba(X)
    del X, y
    assert lazy[:, 1].mean().compute() == pytest.approx(0.5, abs=0.01)


def test_a_worker_killed_in_mid_fit_changes_nothing(client, monkeypatch):
    X, y = make_data(2, 40_000, 20)
    lazy = da.from_array(X, chunks=(5000, -1)), da.from_array(y, chunks=5000)
    undisturbed, killed = LogisticRegression().fit(*lazy), []

    def kill_a_worker(iteration, *_):
        if iteration == 1 and not killed:
            holdings = client.has_what()
            address = max(holdings, key=lambda worker: len(holdings[worker]))
            killed.extend(holdings[address])
            os.kill(client.run(os.getpid, workers=[address])[address], signal.SIGKILL)

    monkeypatch.setattr(logistic, "print_progress", kill_a_worker)
    model = LogisticRegression(verbose=1).fit(*lazy)
    assert killed
    np.testing.assert_array_equal(model.coef_, undisturbed.coef_)
    assert_same_objective(model, LogisticRegression().fit(X, y), X, y, l2=1)
