"""Every kind of storage against dense NumPy, and the derivatives against finite differences."""

import pickle

import numpy as np
import pandas as pd
import pytest
from reference import make_data, objective
from scipy import sparse
from scipy.special import log_softmax

from logitkit import LogisticRegression
from logitkit.data import panels
from logitkit.inputs.training_set import prepare, uncentred
from logitkit.objective.losses import loss_for
from logitkit.objective.penalties import elastic_net
from logitkit.objective.problem import Problem
from logitkit.solvers.working_set import WorkingSet


def table(rows, classes=2):
    """Small whole numbers, which every type holds exactly: a year, three dummies, and mostly zeros."""
    X, y = make_data(0, rows, 9, classes)
    X[:, 1:4] = np.eye(3)[X[:, 1:4].argmax(axis=1)]
    X[:, 4:] = np.round(2 * np.maximum(X[:, 4:], 0))
    X[:, 0] = 2015 + np.round(2 * X[:, 0])
    return X, y


def read_only(X):
    for array in (X.data, X.indices, X.indptr) if sparse.issparse(X) else (X,):
        array.flags.writeable = False
    return X


def long_indices(X):
    X = sparse.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def unsorted(X):
    X = sparse.csr_array(X[:, ::-1])
    return sparse.csr_array((X.data, X.shape[1] - 1 - X.indices, X.indptr), X.shape)


def duplicated(X):
    X = sparse.csr_array(X)
    return sparse.csr_array((np.outer(X.data, [3, -2]).ravel(), X.indices.repeat(2), 2 * X.indptr), X.shape)


def with_category(X):
    frame = pd.DataFrame(np.delete(X, [1, 2, 3], axis=1)).add_prefix("x")
    frame.insert(1, "group", pd.Categorical(X[:, 1:4].argmax(axis=1)))
    return frame


KERNEL_TYPES = {
    "c": np.array,
    "fortran": np.asfortranarray,
    "c32": lambda X: X.astype(np.float32),
    "fortran32": lambda X: np.asfortranarray(X, np.float32),
    "csr": sparse.csr_array,
    "csr32": lambda X: sparse.csr_array(X, dtype=np.float32),
    "unsorted": unsorted,
    "duplicated": duplicated,
    "categorical": with_category,
}
OTHER_TYPES = {
    "list": np.ndarray.tolist,
    "integers": lambda X: X.astype(np.int16),
    "objects": lambda X: X.astype(object),
    "big-endian": lambda X: X.astype(">f8"),
    "strided": lambda X: X.repeat(2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1].copy()[::-1],
    "read-only": lambda X: read_only(X.copy()),
    "read-only csr": lambda X: read_only(unsorted(X)),
    "long indices": long_indices,
    "np.matrix": lambda X: X.view(np.matrix),
    "masked": np.ma.masked_invalid,
    "csc": sparse.csc_matrix,
    "duplicated csc": lambda X: duplicated(X.T).T,
    "coo": lambda X: duplicated(X).tocoo(),
    "lil": sparse.lil_array,
    "sparse integers": lambda X: sparse.csr_array(X, dtype=np.int64),
    "frame": pd.DataFrame,
    "nullable frame": lambda X: pd.DataFrame(X).astype("Int64"),
    "sparse frame": lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
}


def contents(X):
    if isinstance(X, pd.DataFrame):
        return X.to_dict(), X.dtypes.tolist()
    return pickle.dumps((X.data, X.indices, X.indptr) if hasattr(X, "indptr") else X)


@pytest.mark.parametrize("parameters", [{}, {"penalty": "l1"}, {"standardize": True, "C": 0.05}], ids=str)
@pytest.mark.parametrize("kind", KERNEL_TYPES | OTHER_TYPES)
def test_every_type_gives_the_same_fit_and_is_left_unchanged(kind, parameters):
    X, y = table(130)
    stored, weights = (KERNEL_TYPES | OTHER_TYPES)[kind](X), read_only(np.linspace(0.5, 2, 130))
    before = contents(stored)
    model = LogisticRegression(**parameters).fit(stored, read_only(y), weights)
    dense = LogisticRegression(**parameters).fit(X, y, weights)
    np.testing.assert_allclose(model.coef_, dense.coef_, atol=1e-8)
    np.testing.assert_allclose(model.predict_proba(stored), dense.predict_proba(X), atol=1e-8)
    assert contents(stored) == before


def assert_acts_as(matrix, X):
    rng, centred = np.random.default_rng(0), X - matrix.centre
    bordered = np.column_stack([centred, np.ones(len(X))])
    assert matrix.shape[:2] == X.shape
    np.testing.assert_array_equal(sparse.csr_array(matrix.to_host()).toarray(), centred)
    for outputs in (1, 3, 8, 22):
        theta, weights = rng.normal(size=(outputs, X.shape[1] + 1)), rng.random((outputs, len(X)))
        np.testing.assert_allclose(matrix.scores(theta), theta @ bordered.T, atol=1e-9)
        np.testing.assert_allclose(matrix.transposed(weights), weights @ centred, atol=1e-9)
        np.testing.assert_allclose(matrix.moments(weights), [weights @ centred, weights @ centred**2], atol=1e-9)
    np.testing.assert_allclose(matrix.gram(weights[0]), bordered.T * weights[0] @ bordered, atol=1e-9)
    columns = np.arange(0, X.shape[1], 2)
    values, rows, starts = matrix.scaled_columns(columns, weights[0])
    rows = np.tile(np.arange(len(X)), len(columns)) if rows is None else rows
    found = sparse.csc_array((values, rows, starts), (len(X), len(columns))).toarray()
    np.testing.assert_allclose(found, centred[:, columns] * weights[0][:, None], rtol=1e-6)


@pytest.mark.parametrize("kind", KERNEL_TYPES)
def test_every_operation_of_every_matrix_equals_numpy(kind):
    X, y = table(1031)
    matrix = prepare(KERNEL_TYPES[kind](X), y).rows.whole.matrix
    assert_acts_as(matrix, X)
    for first, end in [(0, 1), (5, 8), (17, 530), (1000, 1031)]:
        assert_acts_as(matrix.window(first, end), X[first:end])
    window, rows = matrix.window(100, 400), np.array([0, 3, 4, 150, 299])
    assert_acts_as(window.take_rows(rows), X[100 + rows])
    for columns in ([0], [2, 3], [0, 2, 5, 8]):
        assert_acts_as(window.take_columns(np.array(columns)), X[100:400, columns])


@pytest.mark.parametrize("kind", ["c", "fortran", "c32"])
def test_the_products_that_go_to_blas_equal_numpy(kind):
    rng = np.random.default_rng(0)
    X = rng.integers(100, 110, (2500, 500)).astype(float)
    matrix = prepare(KERNEL_TYPES[kind](X), np.arange(2500) % 2).rows.whole.matrix.window(100, 2400)
    bordered = np.column_stack([X[100:2400] - matrix.centre, np.ones(2300)])
    theta, weights = rng.normal(size=(30, 501)), rng.random((30, 2300)) * (rng.random(2300) < 0.95)
    for stored, closeness in ((matrix, 1e-13), (matrix.rough(), 1e-5)):
        for found, expected in [
            (stored.scores(theta), theta @ bordered.T),
            (stored.transposed(weights), weights @ bordered[:, :-1]),
            (stored.moments(weights)[1], weights @ bordered[:, :-1] ** 2),
            (stored.gram(weights[0]), bordered.T * weights[0] @ bordered),
        ]:
            np.testing.assert_allclose(found, expected, atol=closeness * np.abs(expected).max())


@pytest.mark.parametrize("classes", [2, 3, 6])
@pytest.mark.parametrize("kind", KERNEL_TYPES)
def test_the_derivatives_equal_finite_differences(kind, classes):
    X, y = table(531, classes)
    rng, outputs = np.random.default_rng(1), 1 if classes == 2 else classes
    weights, offset = rng.exponential(size=len(y)), rng.normal(size=(len(y), outputs))
    rows = prepare(KERNEL_TYPES[kind](X), y, weights, offset).rows
    problem = Problem(rows, loss_for(rows), elastic_net(0.7, 0, np.ones(9)), True)
    theta = 0.2 * rng.normal(size=(outputs, 10))
    theta[:, -1] -= theta[:, :-1] @ (X.mean(axis=0) - rows.centre)

    def value(at):
        return objective(X, y, *uncentred(at, rows.centre), 0, 0.7, weights, offset)

    point, hessian = problem.at(theta), problem.hessian(theta, None, 0.0)
    assert point.value == pytest.approx(value(theta), rel=1e-12)
    for direction in rng.normal(size=(3, outputs, 10)):
        direction[:, -1] -= direction[:, :-1] @ (X.mean(axis=0) - rows.centre)
        ahead, behind = theta + 1e-5 * direction, theta - 1e-5 * direction
        assert np.vdot(point.slope, direction) == pytest.approx((value(ahead) - value(behind)) / 2e-5, rel=1e-6)
        change = (problem.at(ahead).slope - problem.at(behind).slope) / 2e-5
        closeness = 1e-6 * np.abs(change).max()
        np.testing.assert_allclose(problem.hessian_times(theta, direction), change, atol=closeness)
        product = (hessian @ direction.ravel()).reshape(theta.shape) + problem.penalty.quadratic.diagonal * direction
        np.testing.assert_allclose(product, change, atol=closeness)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("kind", KERNEL_TYPES)
def test_the_hessian_of_the_coefficients_in_play_is_that_part_of_the_whole(kind, fit_intercept):
    """Two of the classes have only their intercepts in play."""
    X, y = table(200, 5)
    rng = np.random.default_rng(0)
    rows = prepare(KERNEL_TYPES[kind](X), y, rng.exponential(size=200)).rows
    problem = Problem(rows, loss_for(rows), elastic_net(1, 1, np.ones(9)), fit_intercept)
    columns, in_play = np.array([1, 2, 4, 5, 8]), rng.random((5, 6)) < 0.5
    in_play[[1, 3]] = False
    in_play[:, -1] = True
    theta = np.zeros((5, 10))
    places = WorkingSet(columns, in_play).places(theta)
    theta.put(places, 0.3 * rng.normal(size=len(places)))
    expected = problem.hessian(theta, None, 0.0)[np.ix_(places, places)]
    np.testing.assert_allclose(problem.hessian(theta, columns, 0.0, in_play), expected, rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("size", [1e-9, 1, 30, 200, 1e4])
def test_the_loss_keeps_its_digits_at_any_score(size, classes):
    y = np.arange(60) % classes
    scores = size * (np.eye(classes)[y] + 0.1 * np.random.default_rng(2).random((60, classes)))
    for signed in (scores, -scores):
        offset = signed if classes > 2 else signed[:, 1] - signed[:, 0]
        rows = prepare(np.zeros((60, 1)), y, None, offset).rows
        problem = Problem(rows, loss_for(rows), elastic_net(0, 0, np.ones(1)), True)
        expected = np.logaddexp.reduce(signed - signed[np.arange(60), y][:, None], axis=1).sum()
        assert problem.at(np.zeros_like(problem.null_theta)).loss == pytest.approx(expected, rel=1e-13, abs=0)


@pytest.fixture
def by_panels(monkeypatch):
    """From three classes on, whatever suits this processor."""
    for name in ("_FEWEST_OUTPUTS", "_FEWEST_ROUGH_OUTPUTS", "_FEWEST_OUTPUTS_TO_TRANSPOSE"):
        monkeypatch.setattr(panels, name, 3)


@pytest.mark.usefixtures("by_panels")
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(("columns", "classes"), [(3, 70), (16, 13), (100, 4), (101, 5), (530, 30), (1100, 3)])
def test_a_pass_by_panels_equals_numpy(columns, classes, dtype, order):
    rng = np.random.default_rng(0)
    X, y = rng.integers(100, 110, (2500, columns)).astype(dtype, order), np.arange(2500) % classes
    rows = prepare(X, y, rng.random(2500), rng.normal(size=(2500, classes))).rows
    matrix, targets = rows.whole.window(7, 2298)
    assert panels.suits_panels(X[7:2298], classes, np.float64)
    theta = 0.1 * rng.normal(size=(classes, columns + 1))
    bordered = np.column_stack([X[7:2298] - matrix.centre, np.ones(2291)])
    log_p = log_softmax(bordered @ theta.T + targets.offset, axis=1)
    own = np.eye(classes)[targets.labels]
    sums = matrix.loss_and_gradient(theta, targets, loss_for(rows))
    np.testing.assert_allclose(sums[:, :-1], (np.exp(log_p) - own).T * targets.weights @ bordered, atol=1e-9)
    assert sums[0, -1] == pytest.approx(-targets.weights @ (own * log_p).sum(axis=1), rel=1e-13)


@pytest.mark.usefixtures("by_panels")
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    ("columns", "classes", "order"), [(3, 60, "C"), (33, 3, "C"), (101, 6, "F"), (530, 30, "C"), (1100, 7, "F")]
)
def test_a_rough_pass_by_panels_keeps_its_digits_though_the_columns_are_far_from_zero(columns, classes, order, dtype):
    rng = np.random.default_rng(0)
    X, y = rng.normal(1e5, 1, (6000, columns)).astype(dtype, order), np.arange(6000) % classes
    rows = prepare(X, y, rng.random(6000), rng.normal(size=(6000, classes))).rows
    matrix, targets = rows.whole.window(7, 5798)
    assert matrix.has_rough_kernel(classes)
    theta = rng.normal(size=(classes, columns + 1)) / columns**0.5
    exact, rough = (each.loss_and_gradient(theta, targets, loss_for(rows)) for each in (matrix, matrix.rough()))
    assert 0 < np.abs(rough - exact)[:, :-1].max() < 1e-5 * np.abs(exact[:, :-1]).max()
    assert rough[0, -1] == pytest.approx(exact[0, -1], rel=1e-6)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_products_at_chosen_scores_equal_numpy(dtype, order):
    rng = np.random.default_rng(0)
    X = rng.normal(50, 1, (200, 37)).astype(dtype, order)
    matrix = prepare(X, np.arange(200) % 5).rows.whole.matrix.window(11, 190)
    bordered = np.column_stack([X[11:190] - matrix.centre, np.ones(179)])
    values = rng.normal(size=(179, 5)) * (rng.random((179, 5)) < 0.2)
    values[30:70] = 0
    chosen, theta = sparse.csr_array(values), rng.normal(size=(5, 38))
    np.testing.assert_allclose(matrix.chosen_scores(chosen, theta), (bordered @ theta.T)[values != 0], atol=1e-12)
    np.testing.assert_allclose(matrix.chosen_transposed(chosen, chosen.data), values.T @ bordered, atol=1e-12)
