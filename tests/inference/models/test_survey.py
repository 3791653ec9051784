import pytest
from numpy.testing import assert_allclose
from study_data import assert_estimates

from logitkit import InputError, infer

DESIGN = {"sampling_weights": "w", "strata": "region", "cluster": "educ", "fpc": "N"}


def test_strata_clusters_and_a_finite_population_agree_with_r(voters):
    """svyglm on svydesign(id = ~educ, strata = ~region, weights = ~w, fpc = ~N, nest = TRUE), with regTermTest."""
    result = infer("vote ~ selfLR + band", voters, **DESIGN)
    coef = [-5.51772617, 1.14273714, 0.525408571, -0.481066533]
    assert_estimates(result, coef, [0.451947379, 0.0965626083, 0.137263041, 0.169817573])
    assert_allclose(result.table["p"], [1.67068704e-12, 3.41000142e-12, 0.000696816232, 0.00861951989], rtol=1e-5)
    assert_allclose(result.wald_tests().loc["band"], [2, 37.2509941, 1.72188603e-08], rtol=1e-5)
    assert (result.degrees_of_freedom, result.n_observations, result.aic) == (27, 944, None)


@pytest.mark.parametrize("domain", ["age >= 60", "old", lambda voters: voters["age"] >= 60])
def test_a_domain_keeps_the_clusters_that_it_misses(voters, domain):
    domain = domain(voters) if callable(domain) else domain
    result = infer("vote ~ selfLR", voters.assign(old=voters["age"] >= 60), domain=domain, **DESIGN)
    assert_estimates(result, [-5.01017795, 1.02893873], [0.754268529, 0.16573706])
    assert_allclose(result.table.loc["selfLR", ["ci_low", "ci_high"]], [0.688874375, 1.36900309], rtol=1e-6)


def test_incomplete_rows_stay_in_the_design(voters):
    result = infer("vote ~ selfLR", voters.assign(selfLR=voters["selfLR"].where(voters["age"] >= 60)), **DESIGN)
    assert_estimates(result, [-5.01017795, 1.02893873], [0.754268529, 0.16573706])


def test_weights_alone_and_a_sampled_share_agree_with_r(voters):
    coef = [-5.39484407, 1.11960204]
    assert_estimates(
        infer("vote ~ selfLR", voters, sampling_weights=1e6 * voters["w"]), coef, [0.436878074, 0.0930227598]
    )
    clustered = infer("vote ~ selfLR", voters, sampling_weights="w", cluster="income", fpc=0.2)
    assert_estimates(clustered, coef, [0.346584921, 0.0747933827])


def test_a_stratum_with_one_cluster_is_named_unless_it_was_sampled_whole(voters):
    data = voters.assign(educ=voters["educ"].mask(voters["region"] == 3, 1))
    with pytest.raises(InputError, match="only one cluster in stratum '3'"):
        infer("vote ~ selfLR", data, **DESIGN)
    assert (
        infer("vote ~ selfLR", data.assign(N=data["N"].mask(data["region"] == 3, 1)), **DESIGN).table["se"].gt(0).all()
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"fpc": "age"}, "one value in each stratum"),
        ({"fpc": 3}, "less than the number sampled"),
        ({"fpc": 1}, "whole population"),
        ({"domain": "age"}, "true or false"),
        ({"domain": "agee > 3"}, "Did you mean 'age'"),
        ({"domain": "age > 200"}, "No row lies in the domain"),
        ({"domain": "age > 20 and age"}, "'age' must be true or false"),
    ],
)
def test_a_design_that_cannot_be_is_refused(voters, change, message):
    with pytest.raises(InputError, match=message):
        infer("vote ~ selfLR", voters, **DESIGN | change)
