import numpy as np
import pandas as pd
import pytest
from tables.customers import customers

from logitkit import train
from logitkit.tables.model import DataWarning

pytestmark = pytest.mark.filterwarnings("ignore::logitkit.tables.model.DataWarning")
PLAIN = ["tenure", "charges", "contract", "Churn"]


@pytest.mark.parametrize(
    "leak",
    [
        lambda left: np.where(left, "gone", "here"),
        lambda left: left * 100 + np.arange(len(left)) % 7,
        lambda left: np.where(left, "2024-05-01", None),
    ],
)
def test_a_column_that_gives_the_answer_away_is_named(leak):
    frame = customers(300)[PLAIN]
    with pytest.warns(DataWarning, match="'closed' alone predicts the target almost perfectly"):
        train(frame.assign(closed=leak((frame["Churn"] == "Yes").to_numpy())), "Churn")


def test_a_column_that_dominates_is_named():
    frame = customers()[PLAIN]
    hint = 2.5 * (frame["Churn"] == "Yes") + np.random.default_rng(0).normal(size=len(frame))
    with pytest.warns(DataWarning, match="'duration' dominates all the others"):
        train(frame.assign(duration=hint), "Churn")


@pytest.mark.parametrize("seed", range(3))
def test_neither_of_two_strong_columns_dominates(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(1000, 3)), columns=["a", "b", "noise"])
    assert not train(frame.assign(y=rng.logistic(size=1000) < frame["a"] - frame["b"]), "y").warnings
