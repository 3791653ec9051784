"""Arrays on a device from which NumPy cannot read them. PyTorch's and CuPy's take the same road, if installed."""

import threading

import numpy as np
import pytest
from optimality import Objective
from reference import make_data, objective
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedKFold

from logitkit import LogisticRegression, LogisticRegressionCV, SeparationWarning
from logitkit.data import device, tiled
from logitkit.data.dense import Dense
from logitkit.data.device_rows import DeviceRows
from logitkit.data.targets import Targets
from logitkit.errors import InputError
from logitkit.estimators import classifier
from logitkit.inputs import features
from logitkit.objective.losses import Binomial, Multinomial
from logitkit.solvers import on_device
from logitkit.solvers.steps import quasi_newton, whitening

strict = pytest.importorskip("array_api_strict")


@pytest.fixture(params=["strict", "torch", "cupy"])
def upload(request, monkeypatch):
    monkeypatch.setattr(device, "_TILE_CELLS", 5000)
    if request.param == "strict":
        return lambda values: strict.asarray(values, device=strict.Device("device1"))
    if request.param == "cupy":
        cupy = pytest.importorskip("cupy")
        return cupy.asarray if cupy.cuda.is_available() else pytest.skip("CuPy finds no GPU")
    torch = pytest.importorskip("torch")
    monkeypatch.setattr(features, "is_on_device", torch.is_tensor)
    return lambda values: torch.tensor(values, device="cuda" if torch.cuda.is_available() else "cpu")


@pytest.mark.parametrize("outputs", [1, 3])
@pytest.mark.parametrize("size", [1, 30, 1000])
def test_every_operation_equals_the_dense_matrix(upload, outputs, size):
    rng = np.random.default_rng(0)
    X, centre, theta = rng.normal(size=(900, 7)), rng.normal(size=7), size * rng.normal(size=(outputs, 4))
    rows, columns = np.arange(0, 800, 2), np.array([1, 4, 6])
    ours, theirs = (
        matrix.window(50, 900).take_columns(columns).take_rows(rows)
        for matrix in (device.DeviceMatrix(upload(X), centre), Dense(X, centre))
    )
    weights = rng.random((outputs, 400))
    targets = Targets(rng.integers(max(outputs, 2), size=400, dtype=np.int32), weights[0], weights.T.copy())
    for operation in (
        lambda matrix: matrix.scores(theta),
        lambda matrix: matrix.transposed(weights),
        lambda matrix: matrix.moments(weights),
        lambda matrix: matrix.gram(weights[0]),
        lambda matrix: matrix.loss_and_gradient(theta, targets, Multinomial(outputs) if outputs > 1 else Binomial()),
    ):
        np.testing.assert_allclose(operation(ours), operation(theirs), rtol=1e-10, atol=1e-10)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"penalty": None, "fit_intercept": False},
        {"penalty": "l1", "C": 0.1},
        {"multi_class": "ovr", "standardize": True},
    ],
    ids=str,
)
def test_the_fit_equals_the_hosts(upload, options, classes):
    X, y = make_data(0, 500, 50, classes)
    weights = np.random.default_rng(0).integers(0, 3, 500)
    offset = np.random.default_rng(1).normal(size=(500, classes) if classes > 2 else 500)
    model = LogisticRegression(**options).fit(*map(upload, (X, y, weights, offset)))
    expected = LogisticRegression(**options).fit(X, y, weights, offset)
    assert model.converged_
    np.testing.assert_allclose(model.coef_, expected.coef_, atol=1e-6)
    probabilities = model.predict_proba(upload(X), upload(offset))
    assert probabilities.device == upload(X).device
    np.testing.assert_allclose(device.on_host(probabilities), expected.predict_proba(X, offset), atol=1e-6)
    assert model.score(upload(X), upload(y), offset=offset) == expected.score(X, y, offset=offset)


@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.bool_])
def test_years_in_other_types(upload, dtype):
    X, y = make_data(1, 500, 3)
    X = X > 0 if dtype is np.bool_ else (3 * X + [2015, 0, 0]).astype(dtype)
    labels = np.where(y, "yes", "no")
    model, expected = (LogisticRegression().fit(values, labels) for values in (upload(X), X.astype(float)))
    np.testing.assert_allclose(model.coef_, expected.coef_, rtol=1e-6)
    np.testing.assert_array_equal(model.predict(upload(X)), expected.predict(X))


@pytest.mark.parametrize("upload", ["torch"], indirect=True)
@pytest.mark.parametrize("precision", ["float16", "bfloat16"])
@pytest.mark.parametrize(("rows", "columns", "classes"), [(500, 4, 2), (6000, 150, 14)])
def test_half_precision_gives_the_optimum(upload, monkeypatch, precision, rows, columns, classes):
    torch = pytest.importorskip("torch")
    monkeypatch.setattr(device, "_TILE_CELLS", 500_000)
    X, y = make_data(5, rows, columns, classes)
    X[:, 0] = 2000 + 300 * X[:, 0]  # its squares overflow float16
    weights = np.random.default_rng(0).uniform(0.5, 2, rows)
    halves = [upload(values).to(getattr(torch, precision)) for values in (X, weights)]
    X, weights = (device.on_host(values.double()) for values in halves)
    model = LogisticRegression().fit(halves[0], y, halves[1])
    best = LogisticRegression(tol=1e-12).fit(X, y, weights)
    found, least = (Objective(X, y, l2=1, weights=weights).value(fit.coef_, fit.intercept_) for fit in (model, best))
    assert model.converged_
    assert found / least - 1 <= model.gap_ + 1e-12 <= 1.001e-8
    np.testing.assert_allclose(device.on_host(model.predict_proba(halves[0])), model.predict_proba(X), atol=1e-10)


def test_less_than_a_column_of_a_tall_matrix_comes_to_the_host(upload, monkeypatch):
    X, y = make_data(2, 60_000, 20)
    fetched, on_host = [], tiled.on_host
    monkeypatch.setattr(device, "_TILE_CELLS", 500_000)
    monkeypatch.setattr(tiled, "on_host", lambda array: fetched.append(np.prod(array.shape)) or on_host(array))
    fits = LogisticRegression().fit(upload(X), y), LogisticRegression().fit(X, y)
    found, best = (objective(X, y, fit.coef_, fit.intercept_, l2=1) for fit in fits)
    assert found == pytest.approx(best, rel=1e-8)
    assert 0 < sum(fetched) < len(X)


def test_separation_is_reported_without_fetching_the_rows(upload):
    X, _ = make_data(3, 200, 3)
    with pytest.warns(SeparationWarning):
        assert not LogisticRegression(penalty=None).fit(upload(X), X[:, 0] > 0).converged_


def test_bad_input_is_named(upload):
    X, y = make_data(4, 900, 3)
    model = LogisticRegression().fit(upload(X), y)
    with pytest.raises(ValueError, match="X has 2 features"):
        model.predict(upload(X[:, :2]))
    for values, message in [(X[:, 0], "two-dimensional"), (X + 0j, "real numbers")]:
        with pytest.raises(InputError, match=message):
            model.fit(upload(values), y)
    X[800, 2] = np.nan
    for method in (model.fit, model.score):
        with pytest.raises(InputError, match=r"NaN .* column 2, row 800"):
            method(upload(X), y)


def test_a_device_without_float64_is_refused():
    X = strict.asarray([[0.0], [1.0]], dtype=strict.float32, device=strict.Device("no_float64"))
    with pytest.raises(InputError, match="has no float64"):
        LogisticRegression().fit(X, [0, 1])


@pytest.fixture
def probe(monkeypatch):
    """Embeddings of many classes, which count as large enough to keep their vectors on the device."""
    monkeypatch.setattr(device, "_TILE_CELLS", 1 << 20)
    monkeypatch.setattr(whitening, "_WORTH_A_DEVICE", 0)
    X, y = make_data(4, 3000, 150, 40)
    return X.astype(np.float32), y


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_the_many_class_descent_on_the_device_retraces_the_hosts(upload, probe, monkeypatch, fit_intercept):
    X, y = probe
    model = LogisticRegression(C=0.1, fit_intercept=fit_intercept).fit(upload(X), y)
    monkeypatch.setattr(quasi_newton, "_MOST_PAIRS", quasi_newton.FEWEST_PAIRS)
    monkeypatch.setattr(whitening, "_WORTH_A_DEVICE", np.inf)
    expected = LogisticRegression(C=0.1, fit_intercept=fit_intercept).fit(upload(X), y)
    assert (model.solver_, model.converged_) == ("whitened-l-bfgs", True)
    assert abs(model.n_iter_[0] - expected.n_iter_[0]) <= 1
    np.testing.assert_allclose(model.coef_, expected.coef_, atol=1e-4)


def test_a_pass_waits_once_and_moves_no_large_array(upload, probe, monkeypatch):
    """Between the start and the proof. A strong penalty never has its whitening built again."""
    X, y = probe
    X[:, 0] += 1000  # so that tiles are centred
    events = []

    def record(owner, name, describe):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *args: events.append(describe(args)) or original(*args))

    for module in (tiled, whitening, on_device):
        record(module, "on_host", lambda args: f"fetch {np.prod(args[0].shape)}")
    record(tiled.TiledMatrix, "upload", lambda _: "upload")
    record(DeviceRows, "loss_and_gradient_on_device", lambda args: "float32" if args[-1] else "float64")
    X = upload(X)
    if type(X).__module__.startswith("cupy"):
        pytest.skip("CuPy's array type cannot be patched to count its reads")
    for read in ("__bool__", "__float__", "__int__"):
        record(type(X), read, lambda _: "read")
    model = LogisticRegression(C=0.01).fit(X, y)
    moves = events[events.index("float32") :]
    rough, exact = moves.count("float32"), moves.count("float64")
    assert model.converged_
    assert rough > 3 * exact > 0
    assert (
        moves == ["float32", "fetch 4"] * rough + ["float64", "fetch 4"] * exact + ["fetch 6080"] + ["fetch 6040"] * 2
    )


@pytest.mark.parametrize(("C", "tol"), [(1, 1e-3), (1e4, 1e-8), (1, 0)])
def test_the_device_keeps_the_proof(upload, probe, C, tol):
    X, y = (part[:1000] for part in probe)
    weights, offset = np.arange(1000) % 4, np.random.default_rng(0).normal(size=(1000, 40))
    model, best = (LogisticRegression(C=C, tol=tol).fit(upload(X), y, weights, offset), LogisticRegression(C=C, tol=0))
    best.fit(X, y, weights, offset)
    found, least = (
        objective(X.astype(float), y, f.coef_, f.intercept_, 0, 1 / C, weights, offset) for f in (model, best)
    )
    assert model.converged_
    assert found / least - 1 <= model.gap_ + 1e-13 <= tol + 1e-12


def test_a_descent_on_the_device_that_is_cut_short_says_so(upload, probe):
    with pytest.warns(ConvergenceWarning, match="max_iter=3"):
        model = LogisticRegression(max_iter=3).fit(upload(probe[0]), probe[1])
    assert (model.converged_, model.n_iter_[0]) == (False, 3)


@pytest.mark.filterwarnings("ignore:The best score is at the edge")
def test_tuning_descends_on_the_device_too(upload, probe):
    X, y = probe
    found, expected = (LogisticRegressionCV(Cs=[0.01, 0.03, 0.1], cv=2).fit(rows, y) for rows in (upload(X), X))
    np.testing.assert_allclose(found.scores_, expected.scores_, rtol=1e-5)


@pytest.mark.filterwarnings("ignore:The best score is at the edge")
@pytest.mark.parametrize("scoring", [None, "neg_brier_score"])
def test_tuning_scores_shuffled_weighted_folds_as_the_host_does(upload, monkeypatch, scoring):
    monkeypatch.setattr("logitkit.data.device.DeviceMatrix.cells_at_once", 300)
    X, y = make_data(6, 400, 5)
    weights, offset = np.arange(400) % 4, np.random.default_rng(0).normal(size=400)
    options = {"Cs": [0.1, 1], "cv": StratifiedKFold(3, shuffle=True, random_state=0), "scoring": scoring}
    found, expected = (
        LogisticRegressionCV(**options).fit(rows, y, sample_weight=weights, offset=offset) for rows in (upload(X), X)
    )
    np.testing.assert_allclose(found.scores_, expected.scores_, rtol=1e-6)


def test_neither_the_whitening_nor_the_log_loss_fetches_scores(upload, probe, monkeypatch):
    X, y = probe
    monkeypatch.setattr(device.DeviceMatrix, "add_scores", None)
    model = LogisticRegressionCV(Cs=[1.0], cv=2).fit(upload(X), y, offset=np.ones((len(y), 40)))
    assert (model.solver_, model.converged_) == ("whitened-l-bfgs", True)


def test_predictions_are_made_on_the_callers_thread(upload, monkeypatch):
    X, y = make_data(7, 200_000, 30)
    model, threads, on_host = LogisticRegression(n_jobs=2).fit(X, y), [], classifier.on_host
    expected = model.predict(X)
    monkeypatch.setattr(device, "_TILE_CELLS", 1 << 21)
    monkeypatch.setattr(classifier, "on_host", lambda array: threads.append(threading.get_ident()) or on_host(array))
    np.testing.assert_array_equal(device.on_host(model.predict(upload(X))), expected)
    assert len(threads) > 2
    assert set(threads) == {threading.get_ident()}


@pytest.mark.parametrize(("classes", "multi_class"), [(2, "auto"), (5, "auto"), (5, "ovr")])
@pytest.mark.parametrize("size", [1, 300])
def test_predictions_keep_their_digits_and_fetch_one_number_a_row(upload, monkeypatch, classes, multi_class, size):
    X, y = make_data(8, 700, 6, classes)
    offset = np.random.default_rng(0).normal(size=(700, classes) if classes > 2 else 700)
    model = LogisticRegression(multi_class=multi_class).fit(X, y, offset=offset)
    X *= size
    fetched, on_host = [], tiled.on_host
    for method in (model.decision_function, model.predict_proba, model.predict_log_proba, model.predict):
        with monkeypatch.context() as patch:
            for module in (tiled, classifier):
                patch.setattr(module, "on_host", lambda array: fetched.append(np.prod(array.shape)) or on_host(array))
            found = method(upload(X), offset)
        assert found.device == upload(X).device
        np.testing.assert_allclose(on_host(found), method(X, offset), rtol=1e-10, atol=1e-300)
    assert sum(fetched) == len(X)


def test_a_threshold_that_is_a_predicted_probability_is_met(upload):
    X, y = make_data(9, 60, 3)
    model = LogisticRegression().fit(X, y)
    probabilities = device.on_host(model.predict_proba(upload(X)))[:, 1]
    for threshold in probabilities:
        predicted = device.on_host(model.set_params(threshold=threshold).predict(upload(X)))
        np.testing.assert_array_equal(predicted, probabilities >= threshold)


def test_tiles_are_centred_only_if_some_column_is_far_from_zero(upload):
    X = np.random.default_rng(0).normal(1, 1, (200, 2000))
    assert not device.device_centre_of(upload(X), np.empty(0)).any()
    X[:, 7] += 100
    assert device.device_centre_of(upload(X), np.empty(0))[7] == pytest.approx(101, abs=1)
