"""Changes to the data that must not change the fit."""

from typing import NamedTuple

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from reference import breach, make_data
from scipy import sparse

from logitkit import LogisticRegression


class Case(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    parameters: dict
    rng: np.random.Generator

    def fit(self, X, y, weights=None, offset=None, **changes):
        return LogisticRegression(**self.parameters | changes).fit(X, y, weights, offset)

    def assert_predicts_alike(self, model, X):
        expected = self.fit(self.X, self.y).predict_proba(self.X)
        np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-7)


@st.composite
def cases(draw):
    seed = draw(st.integers(0, 10**6))
    X, y = make_data(seed, draw(st.integers(8, 140)), draw(st.integers(1, 20)), draw(st.integers(2, 5)))
    rng = np.random.default_rng(seed)
    X *= (rng.random(X.shape) < draw(st.sampled_from([1, 0.3]))) * 10 ** rng.uniform(-2, 2, X.shape[1])
    parameters = {
        "C": 10 ** draw(st.floats(-2, 2)),
        "l1_ratio": draw(st.sampled_from([0, 0.5, 1])),
        "standardize": draw(st.booleans()),
        "multi_class": draw(st.sampled_from(["auto", "ovr"])),
        "class_weight": draw(st.sampled_from([None, "balanced"])),
    }
    return Case(X, y, parameters, rng)


@given(cases(), st.booleans())
def test_the_fit_is_optimal(case, fit_intercept):
    assert breach(case.fit(case.X, case.y, fit_intercept=fit_intercept), case.X, case.y) < 1e-6


@given(cases())
def test_weights_equal_repeated_and_dropped_rows(case):
    counts = case.rng.integers(0, 4, len(case.y))
    counts[:2] += 1
    weighted = case.fit(case.X, case.y, counts)
    repeated = case.fit(case.X.repeat(counts, axis=0), case.y.repeat(counts))
    seen = case.X[counts > 0]
    np.testing.assert_allclose(weighted.predict_proba(seen), repeated.predict_proba(seen), atol=1e-7)


@given(cases())
def test_sparse_equals_dense(case):
    case.assert_predicts_alike(case.fit(sparse.csr_array(case.X), case.y), case.X)


@given(cases())
def test_shifts_change_nothing(case):
    shifted = case.X + case.rng.uniform(-1e4, 1e4, case.X.shape[1])
    case.assert_predicts_alike(case.fit(shifted, case.y), shifted)


@given(cases())
def test_the_order_of_rows_and_columns_changes_nothing(case):
    rows, columns = (case.rng.permutation(size) for size in case.X.shape)
    case.assert_predicts_alike(case.fit(case.X[rows][:, columns], case.y[rows]), case.X[:, columns])


@given(cases())
def test_the_order_of_the_classes_changes_nothing(case):
    backwards = case.fit(case.X, -case.y).predict_proba(case.X)
    np.testing.assert_allclose(backwards[:, ::-1], case.fit(case.X, case.y).predict_proba(case.X), atol=1e-7)


@given(cases())
def test_units_change_nothing_once_standardized(case):
    case = case._replace(parameters=case.parameters | {"standardize": True})
    scaled = case.X * 10 ** case.rng.uniform(-6, 6, case.X.shape[1])
    case.assert_predicts_alike(case.fit(scaled, case.y), scaled)


@given(cases())
def test_the_intercept_absorbs_a_constant_offset(case):
    plain = case.fit(case.X, case.y)
    offset = np.tile(case.rng.normal(0, 20, len(plain.coef_)), (len(case.y), 1))
    found = case.fit(case.X, case.y, offset=offset).predict_proba(case.X, offset)
    np.testing.assert_allclose(found, plain.predict_proba(case.X), atol=1e-7)
