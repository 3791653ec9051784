import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from logitkit.export.formula import CALENDAR_STEPS
from logitkit.export.ranges import level_groups, number_cuts, roundest_between


def test_cuts_fall_on_the_steps_and_are_round():
    numbers = np.append(np.random.default_rng(0).uniform(0, 1000, 5000), np.nan)
    effects = np.select([numbers < 200, numbers < 700], [0.0, 1.0], 3.0)[:, None]
    cuts = number_cuts(numbers, effects, np.ones(len(numbers)), most=3)
    assert cuts == [200, 700]
    assert number_cuts(numbers, np.zeros_like(effects), np.ones(len(numbers)), most=8) == []


def test_many_levels_are_grouped_by_effect_and_a_few_stay_apart():
    effects = np.tile([2.0, -1.0, 0.5], 10)[:, None]
    groups = level_groups(effects, np.full(30, 1 / 30), most=8)
    assert sorted(groups) == [list(range(first, 30, 3)) for first in range(3)]
    assert level_groups(np.zeros((3, 1)), np.full(3, 1 / 3), most=8) == [[0], [1], [2]]


@given(st.lists(st.floats(-1e100, 1e100), min_size=2, max_size=2, unique=True).map(sorted))
def test_a_round_number_always_parts_its_neighbours(ends):
    low, high = ends
    assert low < roundest_between(low, high) <= high


def test_the_calendar_arithmetic_is_right_on_every_day_of_eight_centuries():
    dates = np.arange("1600-01-01", "2400-01-01", dtype="datetime64[D]")
    value = dates.astype("datetime64[s]").astype(np.int64) + 86_399
    for times, plus, over, modulo in CALENDAR_STEPS["month"]:
        value = (times * value + plus) // over
        value = value % modulo if modulo else value
    assert (value == dates.astype("datetime64[M]").astype(np.int64) % 12).all()
