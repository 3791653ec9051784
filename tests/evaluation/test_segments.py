import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB

from logitkit import InputError, evaluate
from logitkit.evaluation import evaluate_probabilities

P = np.random.default_rng(0).random(600)
Y = np.random.default_rng(1).random(600) < P


def segments(by, **options):
    return evaluate_probabilities(Y, P, by=by, **options).segments


def test_each_segment_has_its_own_figures():
    region = pd.Series(np.tile(["south", "north", None], 200), index=np.arange(600)[::-1], name="region")
    weights = np.arange(600) % 4
    table = segments(region, sample_weight=weights)
    assert (table.index.name, table.index.tolist()) == ("region", ["north", "south", "(blank)"])
    line = table.loc["north"]
    assert line["rows"] == np.count_nonzero(weights[1::3])
    assert line["roc_auc"] == pytest.approx(roc_auc_score(Y[1::3], P[1::3], sample_weight=weights[1::3]))
    assert line["predicted"] == pytest.approx(np.average(P[1::3], weights=weights[1::3]))


@pytest.mark.parametrize(
    ("by", "first", "count"),
    [
        (pd.date_range("2024-01-01", periods=600), "2024-01", 20),
        (pd.date_range("2024-01-01", periods=600, freq="h", tz="Asia/Tokyo"), "2024-01-01", 25),
        (pd.date_range("2024-01-01", periods=600).date, "2024-01", 20),
        (np.arange(600), "0 to 59", 10),
        (202401.0 + np.arange(600) % 12, "202401", 12),
        ([f"shop {row % 200}" for row in range(600)], "shop 0", 50),
        (pd.Categorical(["low", "high"] * 300, ["low", "high"], ordered=True), "low", 2),
        ([None] * 600, "(blank)", 1),
    ],
)
def test_many_values_become_few_segments(by, first, count):
    table = segments(by)
    assert (table.index[0], len(table), table["rows"].sum()) == (first, count, 600)


def test_a_segment_of_one_class_has_no_area():
    result = evaluate_probabilities(Y, P, by=Y)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["segments"]["True"]["roc_auc"] is None
    assert "By segment" in str(result)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_column_is_found_by_name(frame):
    X = frame({"p": P, "shop": np.arange(600) % 3})
    model = GaussianNB().fit(X, Y)
    assert evaluate(model, X, Y, by="shop").segments["rows"].to_dict() == {"0": 200, "1": 200, "2": 200}
    with pytest.raises(InputError, match="by names the column 'store'"):
        evaluate(model, X, Y, by="store")
