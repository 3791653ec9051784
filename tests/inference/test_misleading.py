"""Inputs on which the usual formulas give a confident and wrong answer."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.special import expit, softmax

from logitkit import InputError, SeparationError, infer, plot
from logitkit.inference.models import estimation
from logitkit.solvers import solve


@pytest.mark.parametrize("outcome", ["y", "kind"])
def test_a_term_that_rests_on_one_cluster_gets_no_clustered_error(people, outcome):
    people["site"] = np.arange(len(people)) % 30
    people["pilot"] = people["site"] == 3
    with pytest.warns(UserWarning, match="given for 'pilot'. Each rests mostly on one cluster"):
        result = infer(f"{outcome} ~ x + pilot", people, cluster="site")
    is_pilot = result.table.index.get_level_values("term") == "pilot"
    assert result.table.loc[is_pilot, ["se", "p", "or_low"]].isna().all(axis=None)
    assert result.table[~is_pilot].notna().all(axis=None)
    assert result.table["coef"].notna().all()
    assert result.wald_tests()["p"].isna().to_dict() == {"x": False, "pilot": True}
    assert result.margins()["p"].isna().mean() == 0.5
    assert result.predict({"x": [0, 0], "pilot": [False, True]}).isna().any(axis=1).tolist() == [False, True]
    assert "nan" not in str(result.summary())
    plot.forest(result, ax=Figure().subplots()).figure.draw_without_rendering()


def test_fixed_effects_of_the_clusters_leave_the_other_errors(people):
    people["site"] = np.arange(len(people)) % 10
    with pytest.warns(UserWarning, match="cluster"):
        errors = infer("y ~ x + C(site)", people, cluster="site").table["se"]
    assert list(errors.dropna().index) == ["x"]


def test_a_level_with_one_row_of_counts_gets_no_robust_error():
    table = {"group": list("aaaaaab"), "ill": [10, 14, 13, 11, 12, 9, 20]}
    with pytest.warns(UserWarning, match="one row"):
        assert infer("ill ~ group", table, trials=30, cov="HC0").table["se"].isna().tolist() == [False, True]


@pytest.mark.parametrize("cluster", [None, "site"])
@pytest.mark.parametrize("outcome", ["y", "kind"])
def test_the_share_that_a_sandwich_sees_equals_its_definition(people, outcome, cluster):
    result = infer(f"{outcome} ~ x + age", people, weights="count", cov="HC0", cluster=cluster)
    rows = people.loc[people.index.repeat(people["count"])].reset_index()
    X = np.c_[np.ones(len(rows)), rows[["x", "age"]]]
    p = softmax(np.pad(X @ result.table["coef"].to_numpy().reshape(-1, 3).T, ((0, 0), (1, 0))), axis=1)[:, 1:]
    by_row = np.array([np.kron(np.diag(q) - np.outer(q, q), np.outer(x, x)) for q, x in zip(p, X, strict=True)])
    units = [by_row[rows["site"] == site].sum(axis=0) for site in set(rows["site"])] if cluster else by_row
    bread = np.linalg.inv(by_row.sum(axis=0))
    expected = bread @ sum(H - H @ bread @ H for H in units) @ bread * (len(units) / (len(units) - 1) if cluster else 1)
    standard = result._contrasts @ result._covariance.classical
    assert_allclose(standard @ result._covariance.seen @ standard.T, expected, rtol=1e-6, atol=1e-12)


def test_overdispersed_counts_bring_a_warning(recwarn):
    rng = np.random.default_rng(0)
    x = rng.normal(size=60)
    plain, mixed = ({"x": x, "hits": rng.binomial(200, expit(x + noise * rng.normal(size=60)))} for noise in (0, 1))
    assert infer("hits ~ x", plain, trials=200).dispersion.ratio == pytest.approx(1, abs=0.4)
    infer("hits ~ x", mixed, trials=200, cov="HC3")
    assert not recwarn
    with pytest.warns(UserWarning, match="times as much as independent trials"):
        result = infer("hits ~ x", mixed, trials=200)
    p = result.predict()["probability"]
    assert result.dispersion.ratio == pytest.approx(((mixed["hits"] - 200 * p) ** 2 / (200 * p * (1 - p))).sum() / 58)


@pytest.mark.parametrize(
    "terms", ["bs(age, df=5)", "scale(x) * group", "poly(x, 2) + I(center(`my age`)**2)", "cr(x, df=3) - 1"]
)
def test_weights_place_knots_and_centres_as_repeated_rows_do(people, terms):
    people["my age"], people["count"] = people["age"], people["count"] * (1 + 3 * (people["age"] > 50))
    weighted = infer(f"y ~ {terms}", people, weights="count")
    repeated = infer(f"y ~ {terms}", people.loc[people.index.repeat(people["count"])])
    assert_frame_equal(weighted.table, repeated.table, rtol=1e-6)


def test_huge_weights_are_not_written_out(people):
    people["count"] += 1
    few, many = (infer("y ~ center(x)", people, weights=people["count"] * times) for times in (1, 10**9))
    assert_allclose(many.table["coef"], few.table["coef"], atol=1e-4)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ age + age**2", r"I\(x\*\*2\)"),
        ("y ~ age + age^2", r"I\(x\*\*2\)"),
        ("y ~ x + age*age", r"I\(x\*\*2\)"),
        ("y ~ log(age)**2", r"I\(x\*\*2\)"),
        ("y ~ age - 40", r"I\(x - 40\)"),
        ("y ~ . - kind - sitte", "Did you mean 'site'"),
        ("y ~ . - (kind + sitte)", "Did you mean 'site'"),
        ("y == 1 ~ x", r"inside I\(\)"),
    ],
)
def test_an_operator_that_would_do_nothing_is_refused(people, formula, message):
    with pytest.raises(InputError, match=message):
        infer(formula, people)


def test_powers_of_sums_and_real_removals_are_kept(people):
    assert list(infer("y ~ (x + age)**2 - age - 1", people).table.index) == ["x", "x:age"]
    assert list(infer("y ~ -1 + x", people).table.index) == ["x"]


def test_one_row_may_be_a_dict_and_a_path_is_pointed_to_the_command(people):
    result = infer("y ~ x + group", people)
    assert_frame_equal(result.predict({"x": 1, "group": "b"}), result.predict({"x": [1], "group": ["b"]}))
    with pytest.raises(InputError, match="logitkit infer FILE"):
        infer("y ~ x", "people.csv")


def test_a_search_that_runs_out_of_time_gives_no_table(monkeypatch):
    monkeypatch.setattr(estimation, "_LONGEST_SEARCH", 0)
    monkeypatch.setattr(solve, "_LONGEST_SEARCH", 0)
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 2)), columns=["a", "b"])
    table["y"] = table["a"] > table["b"]
    with pytest.raises(SeparationError, match=r"Complete separation.*'a', 'b'"):
        infer("y ~ a + b", table)
    table.loc[:19, "b"] = table["a"]
    table.loc[:19, "y"] = [True, False] * 10
    with pytest.raises(SeparationError, match=r"did not finish.*firth=True"):
        infer("y ~ a + b", table)


def test_levels_that_differ_only_in_spelling_bring_a_warning(people):
    people["said"] = np.where(people["y"], np.where(people["age"] > 60, "yes ", "Yes"), "No")
    with pytest.warns(UserWarning, match="'said' has the separate levels 'Yes', 'yes '"):
        infer("said ~ x", people)


@pytest.mark.parametrize("labels", [("fraud", "not fraud"), ("Diabetic", "Non-diabetic"), ("smoker", "nonsmoker")])
def test_a_label_that_denies_the_other_is_the_reference(people, labels):
    result = infer("said ~ x", people.assign(said=np.where(people["y"], *labels)))
    assert result.event == labels[0]
    assert_frame_equal(result.table, infer("y ~ x", people).table)
