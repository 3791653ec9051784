from dataclasses import replace

import numpy as np
import pytest
from plot.effect_records import AGE, AGE_BY_INCOME, AGE_BY_PLAN, AGES, PLAN, curve_effect, levels_of

from logitkit.report.effects import describe


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (np.minimum(AGES, 45) / 20, "rises to 45, then level"),
        (np.maximum(AGES, 60) / -20, "level to 60, then falls"),
        (np.abs(AGES - 50) / 20, "falls to 50, then rises"),
        (np.clip(AGES, 40, 60) / 10, "level to 40, rises to 60, then level"),
        (np.log(AGES), "rises throughout"),
        (-AGES / 20 + 0.05 * (-1) ** np.arange(13), "falls throughout"),
        (AGES / 10_000, "level"),
    ],
)
def test_a_curve_in_words(values, words):
    assert describe(curve_effect(AGES, values)).shape == words


def test_a_dip_within_the_band_is_not_called_a_fall():
    values = np.interp(AGES, [20, 60, 80], [0, 1, 0.7])
    assert describe(curve_effect(AGES, values, margin=0.05)).shape == "rises to 60, then falls"
    assert describe(curve_effect(AGES, values, margin=0.4)).shape == "rises to 60, then level"


@pytest.mark.parametrize(
    ("x", "place"),
    [(1950 + AGES, "1995"), (1e6 + AGES, "1,000,045"), (np.datetime64("2024-01-01") + np.arange(13), "2024-01-06")],
)
def test_a_bend_is_named_precisely_enough_to_find(x, place):
    assert describe(curve_effect(x, np.minimum(AGES, 45) / 20)).shape == f"rises to {place}, then level"


def test_blanks_and_codes_are_named_and_count_in_the_odds():
    words = describe(AGE)
    assert words.shape == "rises to 45, then level; higher at exactly -999; lower when blank"
    assert words.odds[1:] == f"{np.exp(1.5 + 1):.2f}"


def test_levels_and_pairs():
    assert describe(PLAN).shape == "highest for c, lowest for b"
    within_their_intervals = replace(PLAN, levels=levels_of(["a", "b"], [0.05, -0.05], [0.5, 0.5]))
    assert describe(within_their_intervals).shape == "no clear difference between levels"
    assert describe(AGE_BY_PLAN).shape == "adds most where plan is a and age is near 20"
    assert describe(AGE_BY_INCOME).shape == "adds most where age is near 80 and income is near 128,000"


def test_a_pair_is_described_where_its_rows_lie():
    shares = np.ones(AGE_BY_INCOME.values.shape)
    shares[AGES.searchsorted(65) :] = 0
    words = describe(replace(AGE_BY_INCOME, shares=shares / shares.sum()))
    assert words.shape == "adds most where age is near 60 and income is near 128,000"
    assert words.odds[1:] == f"{np.exp(2 * 20 / 30):.2f}"


def test_a_pair_is_not_described_by_its_most_extreme_row():
    long_tailed = replace(AGE_BY_INCOME.second, shares=np.r_[np.full(7, 0.14), 0.02, 0])
    pair = replace(AGE_BY_INCOME, second=long_tailed, shares=np.full(AGE_BY_INCOME.values.shape, 1 / 126))
    assert describe(pair).shape == "adds most where age is near 80 and income is near 64,000"


def test_of_several_classes_it_speaks_of_the_one_that_moves_most():
    words = describe(curve_effect(AGES, np.outer([1, -3, 2], AGES / 50), classes=["a", "b", "c"]))
    assert (words.towards, words.shape) == ("b", "falls throughout")


def test_a_straight_line_with_thin_uncertain_ends_is_not_said_to_bend():
    effect = curve_effect(AGES, AGES / 30, margin=0.1 + np.abs(AGES - 50) / 40)
    shares = np.exp(-(((AGES - 50) / 12) ** 2))
    thin_ended = replace(effect, curve=replace(effect.curve, shares=shares / shares.sum()))
    assert describe(thin_ended).shape == "rises throughout"


def test_a_flag_has_two_values_and_no_trend():
    assert describe(curve_effect(np.array([0.0, 1]), [0.3, -0.3])).shape == "higher at 0 than at 1"
