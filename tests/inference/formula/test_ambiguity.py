import numpy as np
import pandas as pd
import pytest

from logitkit import InputError, infer


@pytest.mark.parametrize("code", [99999, -999, 999, 9998, -9, -1, 99, 888, 999.9])
@pytest.mark.parametrize("term", ["age", "ns(age, 3)", "I(age > 50)"])
def test_a_code_for_missing_is_named_with_both_remedies(people, code, term):
    people["age"] = people["age"].where(people.index >= 12, code)
    with pytest.raises(InputError, match=rf"'age' is {code} in 12 rows.*replace.*I\(age\)"):
        infer(f"y ~ {term}", people)


def test_codes_in_a_run_on_a_scale_or_in_the_outcome(people):
    people.loc[:11, "age"] = [97, 98, 99] * 4
    people.loc[:11, "count"] = 9
    for formula in ("y ~ age", "y ~ count", "count ~ x"):
        with pytest.raises(InputError, match="code for a missing value"):
            infer(formula, people)


def test_a_heap_at_a_code_is_named_though_real_values_come_near_it(people):
    people["income"] = np.r_[np.full(12, 99999), np.linspace(10_000, 99_000, 288)]
    with pytest.raises(InputError, match="is 99999 in 12 rows"):
        infer("y ~ income", people)


def test_a_code_can_be_declared_real_or_be_modelled(people):
    people.loc[:11, "age"] = 999
    assert infer("y ~ I(age)", people).n_observations == 300
    assert infer("y ~ age + I(age == 999)", people).n_observations == 300
    assert infer("y ~ age", people.replace({"age": {999: None}})).n_incomplete == 12


@pytest.mark.parametrize(
    "values", [range(100), range(10), [-1, 0, 1], [1, 3, 9], [0, 1, 2, 3, 4, 5, 8], [0, 99], [-1, *range(1, 30)]]
)
def test_ordinary_values_are_not_taken_for_codes(people, values):
    assert infer("y ~ v", people.assign(v=np.resize(list(values), 300))).n_observations == 300


@pytest.mark.parametrize("size", [2, 5])
def test_a_dummy_for_each_small_set_is_refused(people, size):
    people["pair"] = people.index // size
    for data, term in ((people, "C(pair)"), (people.assign(pair="p" + people["pair"].astype(str)), "pair")):
        with pytest.raises(InputError, match=r"matched='pair'.*random_intercept='pair'.*absorb='pair'"):
            infer(f"y ~ x + {term}", data)


@pytest.mark.parametrize("weights", [lambda x: np.round(3000 * np.exp(x)), lambda x: np.where(x > 0, 15, 44)])
def test_sampling_weights_are_not_taken_for_counts(people, weights):
    people["w"] = weights(people["shift"])
    with pytest.raises(InputError, match=r"sampling_weights='w'.*frequency_weights='w'"):
        infer("y ~ age + group", people, weights="w")
    assert infer("y ~ age + group", people, frequency_weights="w").n_observations == people["w"].sum()


def test_a_large_table_of_counts_is_taken_for_one():
    table = pd.MultiIndex.from_product([range(10), range(6), [0, 1]], names=["age", "area", "y"]).to_frame(index=False)
    table["people"] = np.random.default_rng(0).integers(500, 9000, len(table))
    for formula in ("y ~ age + C(area)", "y ~ age"):
        assert infer(formula, table, weights="people").n_observations == table["people"].sum()
