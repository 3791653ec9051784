import numpy as np
import pandas as pd
import pytest
from reference import make_data
from sklearn import linear_model
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from logitkit import InputError, LogisticRegression, LogisticRegressionCV, SGDLogisticRegression

X, THREE = make_data(0, 100, 3, 3)
TWO = np.where(THREE > 0, "yes", "no")
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("y", [TWO, THREE], ids=["two", "three"])
@pytest.mark.parametrize(
    "model",
    [LogisticRegression(l1_ratio=0.5, standardize=True), LogisticRegressionCV(Cs=[0.3]), SGDLogisticRegression()],
    ids=str,
)
def test_the_peer_has_the_same_numbers(model, y):
    peer = model.fit(FRAME, y).to_sklearn()
    assert type(peer) is linear_model.LogisticRegression
    for method in ("decision_function", "predict_proba"):
        np.testing.assert_allclose(getattr(peer, method)(FRAME), getattr(model, method)(FRAME), atol=1e-12)
    np.testing.assert_array_equal(peer.predict(FRAME), model.predict(FRAME))
    assert not np.shares_memory(peer.coef_, model.coef_)


@pytest.mark.parametrize("l1_ratio", [0, 0.5])
def test_the_peer_has_the_same_penalty(l1_ratio):
    model = LogisticRegression(C=0.05, l1_ratio=l1_ratio).fit(X, TWO)
    refitted = clone(model.to_sklearn()).set_params(tol=1e-8, max_iter=5000, random_state=0).fit(X, TWO)
    np.testing.assert_allclose(refitted.coef_, model.coef_, atol=1e-4)


@pytest.mark.parametrize("y", [TWO, THREE], ids=["two", "three"])
def test_skl2onnx_converts_it(y):
    skl2onnx = pytest.importorskip("skl2onnx", exc_type=ImportError)  # 1.20 cannot be imported with scikit-learn 1.10
    runtime = pytest.importorskip("onnxruntime")
    model, rows = LogisticRegression().fit(X, y), X.astype(np.float32)
    converted = skl2onnx.to_onnx(model.to_sklearn(), rows[:1], options={"zipmap": False})
    labels, probabilities = runtime.InferenceSession(converted.SerializeToString()).run(None, {"X": rows})
    np.testing.assert_allclose(probabilities, model.predict_proba(X), atol=1e-5)
    assert labels.tolist() == model.predict(X).tolist()


@pytest.mark.parametrize(
    ("model", "arguments", "cause"),
    [
        (LogisticRegression(), (FRAME.assign(town=TWO), THREE), "categorical columns, such as 'town'"),
        (LogisticRegression(), (X, TWO, None, X[:, 0]), "offset"),
        (LogisticRegression(multi_class="ovr"), (X, THREE), "ovr"),
        (LogisticRegression(threshold=0.8), (X, TWO), "threshold"),
    ],
)
def test_what_would_predict_otherwise_is_refused(model, arguments, cause):
    with pytest.raises(NotFittedError):
        model.to_sklearn()
    with pytest.raises(InputError, match=cause):
        model.fit(*arguments).to_sklearn()
