import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from logitkit import InputError, evaluate, infer


def test_evaluate_takes_a_result_with_its_own_rows_or_new_ones(people):
    people["said"] = np.where(people["y"], "case", "control")
    people.loc[3, "x"] = np.nan
    result = infer("said ~ x + age", people)
    rows = people.dropna()
    auc = stats.mannwhitneyu(*(result.predict(rows[rows["y"] == y])["probability"] for y in (1, 0))).statistic
    auc /= rows["y"].sum() * (1 - rows["y"]).sum()
    for arguments in ((), (people,), (people.drop(columns="said"), people["said"])):
        assert evaluate(result, *arguments).metrics["roc_auc"] == pytest.approx(auc)
    with pytest.raises(InputError, match="'maybe'"):
        evaluate(result, people.assign(said="maybe"))


def test_counts_are_scored_as_their_single_trials(doses):
    result = infer("dead ~ log2(dose)", doses, trials="n")
    single = doses.loc[doses.index.repeat(doses["n"])]
    single = single.assign(dead=single.groupby(level=0).cumcount() < single["dead"])
    expected = evaluate(infer("dead ~ log2(dose)", single)).metrics["roc_auc"]
    assert_allclose(evaluate(result).metrics["roc_auc"], expected)
    assert_allclose(evaluate(result, doses).metrics["roc_auc"], expected)


def test_many_classes_clusters_and_an_outcome_s_statistic(people):
    assert evaluate(infer("kind ~ x", people, cluster="site"), people).metrics["accuracy"] > 0.4
    old = people[people["age"] > 60]
    assert infer("I(age > age.median()) ~ x", people).scored_rows(old).y.all()
