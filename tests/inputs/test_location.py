"""What cannot work where the data lives says so, and reads none of it."""

import pandas as pd
import pytest
from reference import make_data

from logitkit import SGDLogisticRegression, infer, train
from logitkit.errors import InputError

da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
strict = pytest.importorskip("array_api_strict")

X, y = make_data(0, 50, 2)
FITS = {
    "sgd": SGDLogisticRegression().fit,
    "partial_fit": lambda X, y: SGDLogisticRegression().partial_fit(X, y, classes=[0, 1]),
}


def unreadable(_):
    raise AssertionError("a block was read")


@pytest.mark.parametrize("name", FITS)
def test_estimators(name):
    with pytest.raises(InputError, match="does not take a Dask collection"):
        FITS[name](da.from_array(X).map_blocks(unreadable, meta=X[:0]), y)
    with pytest.raises(InputError, match="on the device"):
        FITS[name](strict.asarray(X, device=strict.Device("device1")), y)


@pytest.mark.parametrize(
    "fit", [lambda data: infer("y ~ a", data), lambda data: train(data, "y")], ids=["infer", "train"]
)
def test_tables(fit):
    frame = pd.DataFrame({"a": X[:, 0], "y": y})
    with pytest.raises(InputError, match="does not take a Dask collection"):
        fit(dd.from_pandas(frame).map_partitions(unreadable, meta=frame[:0]))
