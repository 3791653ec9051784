"""Arrays of other libraries in host memory, and half precision."""

import numpy as np
import pytest
from reference import make_data

from logitkit import LogisticRegression, LogisticRegressionCV

X, y = make_data(0, 200, 4, 3)
X = np.round(X * 16) / 16  # exact in every floating type


@pytest.fixture(params=["array_api_strict", "jax.numpy", "torch"])
def xp(request):
    return pytest.importorskip(request.param)


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_the_fit_is_numpys_and_predictions_come_back_in_kind(xp, dtype):
    if not hasattr(xp, dtype):
        pytest.skip(f"{xp.__name__} has no {dtype}")
    rows = xp.asarray(X.astype(np.float32), dtype=getattr(xp, dtype))
    model, expected = LogisticRegression().fit(rows, xp.asarray(y)), LogisticRegression().fit(X, y)
    np.testing.assert_allclose(model.coef_, expected.coef_, atol=1e-7)
    for method in ("predict", "predict_proba", "predict_log_proba", "decision_function"):
        result = getattr(model, method)(rows)
        assert type(result) is type(rows)
        np.testing.assert_allclose(np.from_dlpack(result), getattr(expected, method)(X), atol=1e-5)
    assert model.score(rows, xp.asarray(y)) == expected.score(X, y)


@pytest.mark.parametrize("labels", [np.array(["a", "b", "c"]), np.array([1, 2, 1 << 40])], ids=["text", "huge"])
def test_labels_that_the_library_may_not_hold_stay_numpys(xp, labels):
    rows = xp.asarray(X.astype(np.float32))
    model = LogisticRegressionCV(Cs=[1.0], cv=2, scoring="accuracy").fit(rows, labels[y])
    np.testing.assert_array_equal(model.predict(rows), model.predict(X))


def test_numpys_float16():
    np.testing.assert_allclose(
        LogisticRegression().fit(X.astype(np.float16), y).coef_, LogisticRegression().fit(X, y).coef_, atol=1e-7
    )
