"""Tuning and paths on Dask and on a device give what they give in memory."""

import numpy as np
import pandas as pd
import pytest
from reference import make_data
from sklearn.model_selection import GroupKFold, KFold

from logitkit import InputError, LogisticRegressionCV, logistic_path

da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
strict = pytest.importorskip("array_api_strict")

pytestmark = pytest.mark.filterwarnings("ignore:The best score is at the edge")

ROWS = 240


def on_dask(values):
    return da.from_array(values, chunks=((100, 0, 140), *values.shape[1:]))


def on_device(values):
    return strict.asarray(values, device=strict.Device("device1"))


def assert_same_tuning(model, expected):
    np.testing.assert_allclose(model.scores_, expected.scores_, rtol=1e-5)
    np.testing.assert_allclose(model.C_, expected.C_)
    np.testing.assert_allclose(model.coef_, expected.coef_, atol=1e-5)
    assert model.threshold_ == pytest.approx(expected.threshold_, rel=1e-5)


@pytest.mark.parametrize("move", [on_dask, on_device])
@pytest.mark.parametrize(
    ("classes", "options"),
    [
        (2, {"l1_ratios": [1], "standardize": True, "class_weight": "balanced", "threshold": "f1"}),
        (2, {"scoring": "roc_auc", "cv": [(np.arange(ROWS) ** 2 % 239, np.arange(300)[::-1] % 130)]}),
        (3, {"cv": KFold(2, shuffle=True, random_state=0), "scoring": "f1_macro"}),
        (3, {"multi_class": "ovr", "Cs": [1.0]}),
    ],
)
def test_the_tuner(move, classes, options):
    X, y = make_data(0, ROWS, 4, classes)
    rng = np.random.default_rng(0)
    arguments = X, y, rng.integers(0, 3, ROWS), rng.normal(size=(ROWS, 3) if classes == 3 else ROWS)
    options = {"Cs": [0.02, 1.0], "cv": 2} | options
    model = LogisticRegressionCV(**options).fit(*map(move, arguments))
    assert_same_tuning(model, LogisticRegressionCV(**options).fit(*arguments))


@pytest.mark.parametrize("move", [on_dask, on_device])
def test_the_path_and_its_grid(move):
    X, y = make_data(1, ROWS, 4)
    path, expected = logistic_path(move(X), move(y), Cs=4), logistic_path(X, y, Cs=4)
    np.testing.assert_allclose(path.Cs, expected.Cs)
    np.testing.assert_allclose(path.coefs, expected.coefs, atol=1e-5)
    assert path.converged.all()


@pytest.fixture
def table():
    X, y = make_data(2, ROWS, 2)
    frame = pd.DataFrame({"a": X[:, 0], "town": np.where(X[:, 1] > 0, "york", "bath"), "y": y})
    frame.loc[0, "town"] = "ely"  # a level that one fold holds out and never sees
    return frame.assign(family=np.arange(ROWS) % 7)


def test_categories_and_groups_on_a_cluster(table, client):
    models = [
        LogisticRegressionCV(Cs=[0.02, 1.0], cv=GroupKFold(2)).fit(rows[["a", "town"]], rows.y, groups=rows.family)
        for rows in (dd.from_pandas(table, npartitions=2), table)
    ]
    assert_same_tuning(*models)


def test_rows_that_change_places_between_passes_cannot_be_dealt_into_folds(table):
    shuffled = dd.from_pandas(table, npartitions=2).shuffle("family")
    with pytest.raises(InputError, match=r"new order each time. Call \.persist"):
        LogisticRegressionCV().fit(shuffled[["a"]], shuffled.y)
