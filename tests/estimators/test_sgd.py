import pickle
import re
import signal
import threading

import numpy as np
import pandas as pd
import pytest
from reference import make_data, objective
from scipy import sparse
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import check_estimator

from logitkit import InputError, LogisticRegression, SGDLogisticRegression

X, Y = make_data(0, 300, 5)
TEXTBOOK = {"learning_rate": 0.01, "schedule": "constant", "tol": 0}
may_end_far = pytest.mark.filterwarnings("ignore:The descent ended far")


def distance(model, X, y, l1=0.0, l2=1.0, weights=None):
    best = LogisticRegression(alpha=l1 + l2, l1_ratio=l1 / (l1 + l2)).fit(X, y, weights)
    ours, lowest = (objective(X, y, fit.coef_, fit.intercept_, l1, l2, weights) for fit in (model, best))
    return ours / lowest - 1


@pytest.mark.parametrize("load", [datasets.load_breast_cancer, datasets.load_wine])
@pytest.mark.parametrize(("l1", "l2"), [(0, 1), (1, 0), (5, 5), (0, 1e6)])
@pytest.mark.parametrize("batch_size", [1, 32, None])
def test_defaults_reach_the_optimum_and_know_it(load, l1, l2, batch_size):
    X, y = load(return_X_y=True)
    model = SGDLogisticRegression(alpha=l1 + l2, l1_ratio=l1 / (l1 + l2), batch_size=batch_size).fit(scale(X), y)
    assert model.converged_
    assert model.n_iter_ == len(model.cost_history_) < model.n_epochs
    assert distance(model, scale(X), y, l1, l2) <= model.gap_ + 1e-8 <= 1e-4 + 1e-8


@pytest.mark.parametrize("schedule", ["constant", "decaying"])
def test_plain_schedules_stop_by_tol(schedule):
    model = SGDLogisticRegression(schedule=schedule, tol=2e-3).fit(X, Y)
    assert model.n_iter_ < 1000
    assert distance(model, X, Y) <= 2e-3


def test_rare_events_with_balanced_weights():
    X = np.random.default_rng(0).normal(size=(3000, 4))
    y = (X[:, 0] + X[:, 1] ** 2 > 8).astype(int)
    model = SGDLogisticRegression(class_weight="balanced").fit(X, y)
    assert distance(model, X, y, weights=(1500 / np.bincount(y))[y]) < 1e-4


def test_a_weight_of_zero_is_a_dropped_row():
    kept = np.arange(300) % 3 > 0
    model = SGDLogisticRegression(record_losses=[1]).fit(X, Y, kept)
    np.testing.assert_allclose(model.coef_, SGDLogisticRegression().fit(X[kept], Y[kept]).coef_, rtol=1e-9)
    assert np.isnan(model.row_losses_[1]).tolist() == (~kept).tolist()


@may_end_far
def test_the_seed_decides_the_shuffle_and_a_refit_starts_afresh():
    model = SGDLogisticRegression(n_epochs=3, **TEXTBOOK)
    first = model.fit(X, Y).coef_
    model.partial_fit(X, Y)
    assert np.array_equal(model.fit(X, Y).coef_, first)
    assert len(model.cost_history_) == 3
    assert not np.allclose(model.set_params(random_state=1).fit(X, Y).coef_, first)


@pytest.mark.parametrize("schedule", ["auto", "decaying"])
def test_recording_changes_nothing(schedule):
    plain = SGDLogisticRegression(schedule=schedule, tol=1e-3).fit(X, Y)
    model = SGDLogisticRegression(schedule=schedule, tol=1e-3, record_coefs=True, record_losses=[1, 2, 5000]).fit(X, Y)
    assert np.array_equal(model.cost_history_, plain.cost_history_)
    assert model.coef_history_.shape == (model.n_iter_ + 1, 1, 5)
    assert not model.coef_history_[0].any()
    assert np.array_equal(model.coef_history_[-1], plain.coef_)
    assert np.array_equal(model.intercept_history_[-1], plain.intercept_)
    assert list(model.row_losses_) == [1, 2]
    assert model.row_losses_[1].mean() == pytest.approx(model.cost_history_[0])
    assert not hasattr(plain, "coef_history_")


@pytest.mark.parametrize("rate", [100, 1e6, 1e308])
@pytest.mark.parametrize(
    ("store", "settings"),
    [
        (np.asarray, {"schedule": "constant"}),
        (np.asarray, {"schedule": "constant", "batch_size": None, "penalty": None}),
        (np.asarray, {"record_coefs": True}),
        (sparse.csr_array, {"l1_ratio": 0.5}),
    ],
)
@pytest.mark.parametrize("classes", [2, 3])
def test_a_step_too_large_is_reported_with_one_that_works(rate, store, settings, classes):
    X, y = make_data(0, 100, 4, classes)
    model = SGDLogisticRegression(learning_rate=rate, n_epochs=30, **settings)
    with pytest.warns(ConvergenceWarning, match="diverged") as caught:
        model.fit(store(X), y)
    assert model.diverged_
    assert not model.converged_
    for values in (model.coef_, model.intercept_, model.cost_history_, model.predict_proba(X)):
        assert np.isfinite(values).all()
    suggested = float(re.search(r"learning_rate=([^,]+),", str(caught[0].message))[1])
    assert model.set_params(learning_rate=suggested, n_epochs=1000).fit(store(X), y).gap_ < 0.01


@pytest.mark.parametrize(
    ("change", "settings"),
    [(1, {"learning_rate": 1e-9}), (1, {"n_epochs": 1, "batch_size": None}), ([1e-3, 1, 1, 1, 1e4], {})],
)
def test_ending_far_from_the_optimum_is_reported_even_when_progress_has_stalled(change, settings):
    with pytest.warns(ConvergenceWarning, match="far from the optimum"):
        model = SGDLogisticRegression(**settings).fit(X * change, Y)
    assert not model.converged_
    assert not model.diverged_
    assert model.gap_ == pytest.approx(distance(model, X * change, Y), rel=1e-2)


def test_a_cost_that_leaps_about_has_diverged_wherever_it_happens_to_end():
    X, y = datasets.load_breast_cancer(return_X_y=True)
    for epochs in range(40, 46):
        model = SGDLogisticRegression(learning_rate=30, schedule="constant", batch_size=32, n_epochs=epochs)
        with pytest.warns(ConvergenceWarning, match="diverged"):
            model.fit(scale(X), y)


def test_separated_classes_have_no_optimum_to_reach():
    with pytest.warns(ConvergenceWarning, match="separated"):
        model = SGDLogisticRegression(None).fit(X, X[:, 0] > 0)
    assert model.score(X, X[:, 0] > 0) == 1


@may_end_far
@pytest.mark.parametrize("schedule", ["constant", "decaying"])
def test_chunks_make_the_same_steps_as_one_fit(schedule):
    settings = TEXTBOOK | {"schedule": schedule, "shuffle": False, "l1_ratio": 0.5}
    model = SGDLogisticRegression(record_coefs=True, record_losses=[4], **settings)
    for rows in 2 * np.split(np.arange(300), [1, 130]):
        model = pickle.loads(pickle.dumps(model.partial_fit(X[rows], Y[rows], [0, 1], total_rows=300)))
    np.testing.assert_allclose(model.coef_, SGDLogisticRegression(n_epochs=2, **settings).fit(X, Y).coef_, rtol=1e-10)
    assert (model.n_iter_, len(model.coef_history_), model.row_losses_[4].size) == (6, 7, 1)


@pytest.mark.parametrize("classes", [2, 3])
def test_one_pass_over_a_stream_comes_near_the_optimum(classes):
    X, y = make_data(1, 40_000, 8, classes)
    model = SGDLogisticRegression()
    for rows in np.split(np.arange(len(y)), [1, 2, 3, *range(500, len(y), 500)]):
        model.partial_fit(X[rows], y[rows], range(classes))
    assert distance(model, X, y) < 0.01


def test_a_stream_that_diverges_says_so():
    with pytest.warns(ConvergenceWarning, match="diverged"):
        model = SGDLogisticRegression(learning_rate=1e4).partial_fit(X, Y, [0, 1])
    assert np.isfinite(model.coef_).all()


def test_chunks_may_order_their_categories_differently():
    def chunk(values, categories):
        return pd.DataFrame({"plan": pd.Categorical(list(values), list(categories))})

    model = SGDLogisticRegression().partial_fit(chunk("a", "abc"), ["no"], ["no", "yes"])
    model.partial_fit(chunk("cbcb", "cb"), ["yes", "no", "yes", "no"])
    assert (model.coef_[0] > 0).tolist() == [False, False, True]
    with pytest.raises(InputError, match="'plan' holds 'd'"):
        model.partial_fit(chunk("d", "d"), ["no"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.fit(np.where(X > 2, np.nan, X), Y), "NaN.*column"),
        (lambda model: model.partial_fit(np.where(X > 2, np.inf, X), Y), "infinity in column"),
        (lambda model: model.partial_fit(X, Y + 1), "y holds 2"),
        (lambda model: model.partial_fit(X, Y, [0, 1, 2]), "start afresh"),
        (lambda model: model.partial_fit(X, Y, total_rows=0), "total_rows"),
        (lambda model: model.set_params(class_weight="balanced").partial_fit(X, Y), "as a dict"),
        (lambda model: SGDLogisticRegression().partial_fit(X, Y), "first call"),
    ],
)
def test_bad_data_leaves_the_earlier_fit_intact(call, message):
    model = SGDLogisticRegression().fit(X, Y)
    coef, costs = model.coef_.copy(), model.cost_history_
    with pytest.raises(InputError, match=message):
        call(model)
    assert np.array_equal(model.coef_, coef)
    assert np.array_equal(model.cost_history_, costs)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("learning_rate", 0),
        ("learning_rate", "optimal"),
        ("schedule", "fast"),
        ("n_epochs", 0),
        ("batch_size", 0.5),
        ("record_losses", [0]),
        ("random_state", "x"),
        ("threshold", 2),
    ],
)
def test_bad_parameters_are_named(name, value):
    with pytest.raises(InputError, match=name):
        SGDLogisticRegression(**{name: value}).fit(X, Y)


@may_end_far
def test_ctrl_c_stops_a_fit_that_would_take_days():
    model = SGDLogisticRegression(n_epochs=1, **TEXTBOOK).fit(X, Y)
    timer = threading.Timer(0.2, signal.raise_signal, [signal.SIGINT])
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            model.set_params(n_epochs=10**10).fit(X, Y)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, handler)
    assert model.n_iter_ == 1


@may_end_far
def test_scikit_learn_accepts_it():
    reason = "a repeated row is two steps, and a weighted one is one"
    excused = {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")}
    check_estimator(SGDLogisticRegression(), expected_failed_checks=excused, on_skip=None)
