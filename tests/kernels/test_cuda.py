"""The GPU's binary pass: on a GPU where CuPy finds one, and otherwise with its threads emulated on the CPU."""

import shutil
import sys

import emulated_cupy
import numpy as np
import pytest
from reference import make_data

from logitkit import LogisticRegression, LogisticRegressionCV
from logitkit.data.dense import Dense
from logitkit.data.device import DeviceMatrix
from logitkit.data.targets import Targets
from logitkit.errors import InputError
from logitkit.inputs import features
from logitkit.kernels.cuda import binomial
from logitkit.objective.losses import Binomial


class OnEmulatedGpu(np.ndarray):
    def __dlpack_device__(self):
        return 2, 0


@pytest.fixture(params=["emulated", "gpu"])
def upload(request, monkeypatch):
    monkeypatch.setattr(binomial, "_WORTH_COMPILING", 0)
    if request.param == "gpu":
        cupy = pytest.importorskip("cupy")
        if not cupy.cuda.is_available():
            pytest.skip("CuPy finds no GPU")
        return cupy.asarray
    if sys.platform != "linux" or not shutil.which("c++"):
        pytest.skip("the emulation needs Linux and a C++ compiler")
    monkeypatch.setitem(sys.modules, "cupy", emulated_cupy)
    monkeypatch.setattr(features, "is_on_device", lambda data: isinstance(data, OnEmulatedGpu))
    return lambda values: values.view(OnEmulatedGpu)


emulated_only = pytest.mark.parametrize("upload", ["emulated"], indirect=True)


def assert_sums_equal_the_hosts(matrix, X, theta, targets):
    expected = Dense(X.astype(float), matrix.centre).loss_and_gradient(theta, targets, Binomial())
    found = matrix.fused_pass(theta, Binomial().link(targets))
    np.testing.assert_allclose(found, expected, rtol=1e-11, atol=1e-12 * np.abs(expected).max())


@pytest.mark.parametrize(
    ("rows", "columns", "dtype"),
    [
        (2500, 1, np.float64),
        (1, 7, np.float32),
        (1500, 21, np.float16),
        (333, 100, np.float32),
        (129, 129, np.float64),
        (41, 1100, np.float32),
        (9, 4096, np.float16),
    ],
)
def test_a_pass_equals_the_hosts(upload, rows, columns, dtype):
    rng = np.random.default_rng(columns)
    X = rng.normal(3, 1, (rows, columns)).astype(dtype)
    matrix = DeviceMatrix(upload(X), rng.normal(3, 0.1, columns))
    labels = rng.integers(2, size=rows, dtype=np.int32)
    weighted = Targets(labels, rng.random(rows), rng.normal(size=(rows, 1)))
    for size, targets in [(0.1, Targets(labels)), (0.1, weighted), (300, weighted), (0, Targets(1 - labels))]:
        assert_sums_equal_the_hosts(matrix, X, size * rng.normal(size=(1, columns + 1)), targets)


@pytest.mark.parametrize(
    ("width", "first", "columns"), [(110, 3, 100), (110, 2, 100), (110, 4, 100), (111, 0, 100), (112, 0, 99)]
)
def test_a_view_is_read_within_its_bounds_and_at_its_own_alignment(upload, width, first, columns):
    rng = np.random.default_rng(0)
    view = np.s_[24:224:2, first : first + columns]
    padded = np.full((240, width), np.nan, np.float32)
    padded[view] = X = rng.normal(size=(100, columns)).astype(np.float32)
    matrix = DeviceMatrix(upload(padded)[view], np.zeros(columns))
    labels = np.arange(100, dtype=np.int32) % 2
    assert_sums_equal_the_hosts(matrix, X, rng.normal(size=(1, columns + 1)), Targets(labels))


@pytest.mark.parametrize("cell_bytes", [2, 4, 8])
def test_every_width_has_a_tiling_that_the_kernel_can_take(cell_bytes):
    for columns in range(1, 4097):
        tiling = binomial.Tiling.of(columns, cell_bytes, alignment=columns * cell_bytes)
        assert tiling.lanes * tiling.loads * tiling.vector >= columns
        assert columns % tiling.vector == tiling.threads % tiling.lanes == tiling.threads % 32 == 0
        assert tiling.rows.bit_count() == tiling.lanes.bit_count() == 1
        assert tiling.rows <= min(tiling.lanes, 32)
        assert tiling.blocks >= 1


def test_a_tiny_loss_keeps_its_digits(upload):
    matrix = DeviceMatrix(upload(np.array([[-1.0], [1.0]])), np.zeros(1))
    sums = matrix.fused_pass(np.array([[100.0, 0.0]]), Binomial().link(Targets(np.array([0, 1], np.int32))))
    np.testing.assert_allclose(sums, [[-2 * np.exp(-100), 0, 2 * np.exp(-100)]], rtol=1e-14)


@pytest.mark.parametrize("cell_type", ["float16", "bfloat16"])
def test_half_precision_is_widened_exactly(upload, monkeypatch, cell_type):
    """With one row of the first class and no coefficients, the gradient is half of that row."""
    bits = np.arange(0, 1 << 16, 16, dtype=np.uint16) + np.arange(4096, dtype=np.uint16) % 16
    values = bits.view(np.float16) if cell_type == "float16" else (bits.astype(np.uint32) << 16).view(np.float32)
    is_usable = np.isfinite(values) & (np.abs(values) >= np.finfo(np.float32).tiny)  # CuPy flushes smaller floats
    bits[~is_usable] = 0
    values[~is_usable] = 0
    monkeypatch.setattr(binomial, "_cell_type", lambda _: cell_type)
    kernel = binomial.binomial_kernel(upload(bits.view(np.float16)[None]), np.zeros(4096))
    sums = kernel.sums(np.zeros((1, 4097)), Binomial().link(Targets(np.zeros(1, np.int32))))
    np.testing.assert_array_equal(2 * sums[0, :-2], values)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_bad_cell_is_named(upload, bad):
    X, y = make_data(0, 200, 21)
    X = X.astype(np.float16)
    X[150, 2] = bad
    with pytest.raises(InputError, match="column 2, row 150"):
        LogisticRegression().fit(upload(X), y)


def test_fits_and_tuning_take_the_kernel_and_equal_the_hosts(upload, monkeypatch):
    X, y = make_data(0, 300, 7, 3)
    X = (X + 1000).astype(np.float32)
    monkeypatch.setattr(DeviceMatrix, "sums_by_score", None)  # the library's own pass
    for model in (LogisticRegression(multi_class="ovr"), LogisticRegressionCV(Cs=[1.0], cv=2, multi_class="ovr")):
        expected = model.fit(X, y).coef_
        np.testing.assert_allclose(model.fit(upload(X), y).coef_, expected, rtol=1e-6)


@pytest.mark.parametrize("order", ["by column", "too wide", "integers"])
def test_other_arrays_are_left_to_their_library(upload, order):
    X = {"by column": np.ones((9, 7), order="F"), "too wide": np.ones((2, 4097)), "integers": np.ones((9, 7), int)}
    assert DeviceMatrix(upload(X[order]), np.zeros(X[order].shape[1])).binomial_kernel is None


@emulated_only
@pytest.mark.parametrize("fault", ["absent", "broken"])
def test_a_fit_needs_no_working_cupy(upload, monkeypatch, fault):
    if fault == "absent":
        monkeypatch.setitem(sys.modules, "cupy", None)
    else:
        monkeypatch.setattr(emulated_cupy, "RawModule", None)
    X, y = make_data(0, 300, 7)
    found, expected = (LogisticRegression().fit(rows, y) for rows in (upload(X), X))
    np.testing.assert_allclose(found.coef_, expected.coef_, rtol=1e-6)
