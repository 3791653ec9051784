import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.datasets import load_iris

from logitkit import SeparationError, infer
from logitkit.inference.models import estimation
from logitkit.solvers import runaway


@pytest.mark.parametrize("cov", [None, "HC0"])
def test_quasi_separation_names_its_term_and_offers_firth(shared_data, cov):
    with pytest.raises(SeparationError, match=r"Quasi-complete.* from 'NV'\. .*firth=True"):
        infer("HG ~ NV + PI + EH", pd.read_csv(shared_data / "endometrial.csv"), cov=cov)


def test_multinomial_separation_names_its_class():
    iris = load_iris()
    frame = pd.DataFrame(iris.data, columns=iris.feature_names).assign(species=iris.target_names[iris.target])
    with pytest.raises(SeparationError, match=r"class 'setosa' .* 'petal length \(cm\)'"):
        infer("species ~ .", frame)


def test_separation_by_a_reference_level_or_among_raw_powers(people):
    people["year"] = people["age"] + 1950
    people.loc[people["group"] == "a", "y"] = 0
    with pytest.raises(SeparationError, match=r"from 'group\[T.b\]', 'group\[T.c\]'\. .* reference level, 'a'"):
        infer("y ~ group + year + I(year**2) + I(year**3) + x", people)


@pytest.mark.parametrize("level", ["a rare reference", "rare"])
def test_three_separated_rows_among_many_are_found(level):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=60_000), "group": rng.choice(["b", "c"], 60_000)})
    frame["y"] = frame["x"] + rng.logistic(size=60_000) > 0
    frame.loc[[5, 777, 41_003], ["group", "y"]] = level, True
    with pytest.raises(SeparationError, match=level):
        infer("y ~ x + group", frame)


def test_extreme_scores_without_separation_are_fitted(people):
    people.loc[people["y"].idxmax(), "x"] = 1e9
    kept = people[people["x"] < 1e9]
    assert_frame_equal(infer("y ~ x + age", people).table, infer("y ~ x + age", kept).table, rtol=1e-6)


def test_a_search_that_runs_out_of_time_gives_no_table(monkeypatch):
    monkeypatch.setattr(estimation, "_LONGEST_SEARCH", 0)
    monkeypatch.setattr(runaway, "_LONGEST_SEARCH", 0)
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 2)), columns=["a", "b"])
    table["y"] = table["a"] > table["b"]
    with pytest.raises(SeparationError, match=r"Complete separation.*'a', 'b'"):
        infer("y ~ a + b", table)
    table.loc[:19, "b"] = table["a"]
    table.loc[:19, "y"] = [True, False] * 10
    with pytest.raises(SeparationError, match=r"did not finish.*firth=True"):
        infer("y ~ a + b", table)
