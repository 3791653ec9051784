import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.special import softmax

from logitkit import InputError, infer, plot
from logitkit.inference.results.coefficients import reported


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
    standard = reported(result._fit)[1] @ result._fit.covariance.classical
    assert_allclose(standard @ result._fit.covariance.seen @ standard.T, expected, rtol=1e-6, atol=1e-12)


def test_robust_fits_refuse_likelihood_ratio_tests_and_warn_of_few_clusters(people):
    with pytest.warns(UserWarning, match="only 3 clusters"):
        result = infer("y ~ x + C(count)", people, cluster="group")
    with pytest.raises(InputError, match="wald_tests"):
        result.lr_tests()
    assert result.wald_tests()["p"].tolist() == pytest.approx([result.table["p"]["x"], np.nan], nan_ok=True)
