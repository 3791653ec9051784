"""Every result in ../shared/studies/reference.json, which has R's calls and each data set's credit."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from logitkit import infer

NHANES = {"sampling_weights": "WTMEC2YR", "strata": "SDMVSTRA", "cluster": "SDMVPSU"}
SCHOOLS = "met ~ ell + meals + mobility"
MATCHED = {
    "infert": ("case ~ spontaneous + induced", "stratum"),
    "bacteria": ("y ~ week + late", "ID"),
    "verbagg": ("y ~ btype + situ + mode", "id"),
}
ORDINAL = {
    "housing": ("Sat ~ Infl + Type + Cont", {"weights": "Freq"}),
    "wine_bitterness": ("rating ~ temp + contact", {}),
}
# Each with the smaller formula that R's test of terms implies.
SURVEYS = {
    "nhanes": ("HI_CHOL ~ factor(race) + agecat + factor(RIAGENDR)", "HI_CHOL ~ C(race) + C(RIAGENDR)", NHANES),
    "nhanes_domain": ("HI_CHOL ~ agecat + factor(RIAGENDR)", "HI_CHOL ~ C(RIAGENDR)", NHANES | {"domain": "race == 4"}),
    "apistrat_districts": (SCHOOLS, "met ~ mobility", {"sampling_weights": "pw", "strata": "stype", "cluster": "dnum"}),
    "apistrat_fpc": (SCHOOLS, "met ~ mobility", {"sampling_weights": "pw", "strata": "stype", "fpc": "fpc"}),
    "apistrat_weights_only": (SCHOOLS, "met ~ mobility", {"sampling_weights": "pw"}),
}
ABSORBED = {
    "males": "union ~ married + health + wage",
    "males_two_way": "union ~ married + health + wage",
    "chem97": "good ~ female + age + gcsescore",
}
PLAIN = {
    "birthwt": ("low ~ age + lwt + race + smoke + ht + ui", {}),
    "birthwt_interaction": ("low ~ lwt + race * smoke + ht + ui", {}),
    "esoph": ("ncases ~ agegp + alcgp + tobgp", {"trials": "n"}),
}


@pytest.fixture(scope="module")
def reference(shared_data):
    return json.loads((shared_data.parent / "studies/reference.json").read_text("utf-8"))


@pytest.fixture
def study(shared_data, reference):
    """R's results for one fit, and its data with R's order of levels."""

    def study(kind, name):
        expected = reference[kind][name]
        source = reference["datasets"][expected["data"]]
        orders = {column: pd.CategoricalDtype(levels) for column, levels in source["levels_reference_first"].items()}
        return expected, pd.read_csv(shared_data.parent / "studies" / source["file"], dtype=orders)

    return study


def assert_agrees(result, expected, rtol=1e-6):
    names = result.table.index.str.replace(r"\[T\.(.*?)\](?=:|$)", r"\1", regex=True)
    assert list(names.str.replace("Intercept", "(Intercept)")) == expected["terms"]
    assert_allclose(result.table["coef"], expected["coef"], rtol=rtol)
    assert_allclose(result.table["se"], expected["se"], rtol=rtol)
    if "vcov" in expected:
        scales = np.outer(expected["se"], expected["se"])
        assert_allclose(result.covariance / scales, expected["vcov"] / scales, atol=rtol)


def test_no_fit_in_the_file_goes_untested(reference):
    tested = {
        "conditional_logit": MATCHED,
        "proportional_odds": ORDINAL,
        "survey": SURVEYS,
        "fixed_effects": ABSORBED,
        "random_intercept": ["cbpp"],
        "binary_glm": PLAIN,
    }
    fits = {kind: set(fits) for kind, fits in reference.items() if kind not in ("r", "packages", "datasets")}
    assert fits == {kind: set(names) for kind, names in tested.items()}


@pytest.mark.parametrize("name", MATCHED)
def test_matched_sets(study, name):
    expected, data = study("conditional_logit", name)
    formula, sets = MATCHED[name]
    result = infer(formula, data, matched=sets)
    assert_agrees(result, expected)
    assert_allclose(
        [result.log_likelihood, -result.null_deviance / 2],
        [expected["log_likelihood"], expected["null_log_likelihood"]],
    )
    assert (result.n_observations, result.sample.events.sum()) == (expected["n"], expected["events"])
    likelihood = result._fit.likelihood
    score = likelihood.evaluate(likelihood.neutral())[1]
    assert score @ np.linalg.solve(likelihood.information(likelihood.neutral()), score) == pytest.approx(
        expected["score_test"]
    )


@pytest.mark.parametrize("name", ORDINAL)
def test_proportional_odds(study, name):
    expected, data = study("proportional_odds", name)
    formula, options = ORDINAL[name]
    result = infer(formula, data, ordinal=True, **options)
    assert_agrees(result, expected)
    assert result.log_likelihood == pytest.approx(expected["log_likelihood"], rel=1e-9)
    tests, theirs = result.proportional_odds_tests(), expected["proportional_odds_lr_tests"]
    assert (list(tests.index), list(tests["df"])) == (theirs["terms"], theirs["df"])
    assert_allclose(tests["statistic"], theirs["statistic"], rtol=1e-6)
    assert_allclose(
        result.predict(data[:5]).filter(like="probability"), expected["first_rows_probabilities"], rtol=1e-6
    )


@pytest.mark.parametrize("name", SURVEYS)
def test_surveys(study, name):
    expected, data = study("survey", name)
    formula, smaller, options = SURVEYS[name]
    result = infer(formula, data, **options)
    assert_agrees(result, expected)
    assert_allclose(result.table["p"], expected["p"], rtol=1e-5)
    assert_allclose(result.table[["ci_low", "ci_high"]], expected["ci95"], rtol=1e-5)
    counts = result.n_observations, result.degrees_of_freedom, result.log_likelihood
    assert counts == (expected["n"], expected["residual_df"], expected["log_likelihood"])
    # R's degf counts the clusters of incomplete rows too, as does a mean that needs no other column.
    mean = infer("odd ~ 1", data.assign(odd=data.index % 2), **options)
    assert mean.degrees_of_freedom == expected["design_df"]
    test = expected["wald_term_test"]
    assert_allclose(result.compare(smaller)[["statistic", "df", "p"]], [test["F"], test["df"], test["p"]], rtol=1e-5)
    p = result.predict()["probability"]
    rows = data.loc[p.index]
    pseudo = rows[options["sampling_weights"]] @ np.log(np.where(rows[formula.split()[0]] == 1, p, 1 - p))
    assert pseudo == pytest.approx(expected["pseudo_log_likelihood_raw_weights"])


@pytest.mark.filterwarnings("ignore:The groups are short")
@pytest.mark.parametrize("name", ABSORBED)
def test_absorbed_effects(study, name):
    expected, data = study("fixed_effects", name)
    plain, clustered, corrected = (
        infer(ABSORBED[name], data, absorb=expected["absorbed"], **options)
        for options in ({}, {"cluster": expected["cluster"]}, {"cluster": expected["cluster"], "cov": "HC1"})
    )
    for theirs in (expected[package] for package in ("fixest", "glm") if package in expected):
        assert_agrees(plain, theirs)
        assert plain.log_likelihood == pytest.approx(theirs["log_likelihood"], rel=1e-9)
        assert_allclose(clustered.table["se"], theirs["se_clustered"], rtol=1e-6)
    assert_allclose(corrected.table["se"], expected["fixest"]["se_clustered_fixest_default"], rtol=1e-6)
    counts = [plain.n_observations, plain.n_uninformative, plain.n_groups, clustered.n_clusters]
    assert counts == [expected[name] for name in ("rows_used", "rows_dropped", "groups_used", "clusters")]


def test_a_random_intercept(study):
    expected, data = study("random_intercept", "cbpp")
    result = infer("incidence ~ period", data, trials="size", random_intercept="herd")
    assert_agrees(result, expected, rtol=1e-4)  # lme4's optimiser is the limit
    assert result.n_groups == [expected["groups"]]
    assert result.random_sd == pytest.approx(expected["sd_intercept"], rel=1e-4)
    modes = expected["conditional_modes"]
    assert_allclose(result.random_effects[list(map(int, modes))], list(modes.values()), atol=1e-4)
    assert -result.deviance / 2 == pytest.approx(expected["log_likelihood_lme4"])
    direct = expected["direct"]
    assert_allclose([*result.table["coef"], result.random_sd], direct["estimate"], rtol=1e-6)
    assert_allclose([*result.table["se"], result.random_sd_se], direct["se"], rtol=1e-5)
    assert result.log_likelihood == pytest.approx(direct["log_likelihood"], rel=1e-8)


@pytest.mark.parametrize("name", PLAIN)
def test_plain_fits_with_their_diagnostics_and_risks(study, name):
    expected, data = study("binary_glm", name)
    formula, options = PLAIN[name]
    result = infer(formula, data, **options)
    assert_agrees(result, expected["logit"])
    assert_allclose(
        [result.log_likelihood, result.deviance], [expected["logit"][name] for name in ("log_likelihood", "deviance")]
    )
    rows = result.diagnostics()
    rows["rstandard"] = rows["deviance_residual"] / np.sqrt(1 - rows["leverage"])
    in_r = {"leverage": "hatvalues", "deviance_residual": "deviance_residuals", "pearson_residual": "pearson_residuals"}
    for column in rows:
        assert_allclose(rows[column], expected["diagnostics"][in_r.get(column, column)], rtol=1e-6)
    if theirs := expected["standardised"]:
        risks = result.risks(theirs["exposure"])
        assert_allclose(
            risks["estimate"], [theirs[name] for name in ("risk0", "risk1", "risk_difference", "risk_ratio")]
        )
        assert_allclose(
            risks["se"].iloc[:3], [theirs[name] for name in ("risk0_se", "risk1_se", "risk_difference_se")], 1e-6
        )
        ends = theirs["risk_ratio"] * np.exp(stats.norm.ppf([0.025, 0.975]) * theirs["log_risk_ratio_se"])
        assert_allclose(risks.loc["ratio", ["ci_low", "ci_high"]], ends, rtol=1e-6)
