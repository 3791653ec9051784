from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logsumexp
from study_data import assert_estimates

from logitkit import InputError, SeparationError, infer


def test_sets_with_many_cases_agree_with_r(voters):
    """clogit(vote ~ selfLR + ClinLR + band + offset(shift) + strata(age), method = "exact")"""
    result = infer("vote ~ selfLR + ClinLR + band", voters, matched="age", offset="shift")
    coef = [1.23800669, -0.973349822, 0.375419347, -0.274969269]
    assert_estimates(result, coef, [0.0937546247, 0.0929682634, 0.255402656, 0.267043037])
    assert_allclose([-result.null_deviance / 2, result.log_likelihood], [-514.883878, -246.266479])
    assert result.lr_tests()["statistic"]["band"] == pytest.approx(6.26417603)
    assert result.compare("vote ~ 1")["other_aic"] == pytest.approx(2 * 514.883878)
    assert (result.n_observations, result.n_uninformative) == (944, 11)


def test_pairs_give_the_ratio_of_the_discordant_ones():
    exposure = [1, 0] * 30 + [0, 1] * 10 + [1, 1] * 25
    pairs = {"pair": np.arange(130) // 2, "case": [1, 0] * 65, "exposed": exposure}
    assert_estimates(infer("case ~ exposed", pairs, matched="pair"), [np.log(3)], [np.sqrt(1 / 30 + 1 / 10)])


def test_a_table_of_large_counts_gives_fisher_s_conditional_odds_ratio():
    table = {"set": [1, 1], "exposed": [1, 0], "ill": [908, 497], "n": [1596, 1304]}
    expected = stats.contingency.odds_ratio([[908, 688], [497, 807]]).statistic
    assert infer("ill ~ exposed", table, trials="n", matched="set").table["odds_ratio"].item() == pytest.approx(
        expected
    )


def test_the_likelihood_sums_over_every_choice_of_cases(people):
    people["site"] = people.index // 6
    result = infer("y ~ x + age", people, matched="site")
    people["score"] = people[["x", "age"]] @ result.table["coef"]
    expected = sum(
        rows["score"] @ rows["y"] - logsumexp([sum(chosen) for chosen in combinations(rows["score"], rows["y"].sum())])
        for _, rows in people.groupby("site")
    )
    assert result.log_likelihood == pytest.approx(expected, rel=1e-12)


def test_a_matching_variable_is_aliased_but_may_modify_an_effect(people):
    people["size"] = 0.1 * people["site"]
    with pytest.warns(UserWarning, match="the groups and earlier terms: 'size'"):
        assert list(infer("y ~ x * size", people, matched="site").table.index) == ["x", "x:size"]
    with pytest.raises(InputError, match="No term varies within"):
        infer("y ~ size", people, matched="site")


def test_separation_that_shows_only_within_sets(people):
    people["dose"] = 10 * people["site"] + people["y"]
    with pytest.raises(SeparationError, match=r"Complete separation.* from 'dose'\."):
        infer("y ~ x + dose", people, matched="site")


def test_what_matched_sets_cannot_give_is_refused(people):
    result = infer("y ~ x + group", people, matched="site")
    for question in (
        result.predict,
        result.margins,
        result.diagnostics,
        result.validate,
        lambda: result.risks("group"),
    ):
        with pytest.raises(InputError):
            question()
    with pytest.raises(InputError, match="never varies"):
        infer("y ~ x", people, matched="y")
    with pytest.raises(InputError, match=r"whole sets.*frequency_weights"):
        infer("y ~ x", people.assign(count=1 + people["site"] % 3), matched="site", weights="count")
    with pytest.raises(InputError, match="too many for the exact"):
        infer("ill ~ x", {"x": [0, 1], "ill": [40_000, 50_000]}, trials=100_000, matched=[1, 1])
