import numpy as np
import pytest

from logitkit.tables.training.folds import FoldRule, Plan


def test_folds_are_seeded_and_stratified():
    y = (np.arange(1000) < 50).astype(int)
    units = np.arange(1000, dtype=np.uint64)
    first, again, other = (FoldRule.dealt(units, y, seed).assign(units, None) for seed in (0, 0, 1))
    assert first.tolist() == again.tolist() != other.tolist()
    assert np.bincount(first, y).tolist() == [10] * 5


def test_a_unit_that_the_sample_lacks_gets_one_fold_in_any_batch():
    rule = FoldRule.dealt(np.arange(100, dtype=np.uint64), np.arange(100) % 2, seed=0)
    units = np.arange(10_000, dtype=np.uint64)
    folds = rule.assign(units, None)
    assert np.bincount(folds) == pytest.approx([2000] * 5, rel=0.1)
    assert rule.assign(units[::-7], None).tolist() == folds[::-7].tolist()


def test_forwards_no_split_trains_on_a_later_time():
    days = (np.random.default_rng(0).permutation(500) // 5).astype(float)
    plan = Plan.forwards(FoldRule.by_time(days, None).assign(np.arange(500, dtype=np.uint64), days))
    for split in plan.splits:
        assert days[plan.rows(*split.train)].max() < days[plan.rows(split.test)].min()


def test_forwards_a_unit_stays_where_it_began():
    days = np.arange(100.0)
    units = np.arange(100, dtype=np.uint64)
    units[99] = units[0]
    assert FoldRule.by_time(days, units).assign(units, days)[[0, 98, 99]].tolist() == [0, 4, 0]


def test_many_classes_are_tested_on_one_fold_and_tuned_on_another():
    plan = Plan.shuffled(np.arange(10_000) % 5, np.arange(10_000) // 10, is_streamed=False)
    assert len(plan.tests) == len(plan.tuning) == 1


def test_curves_are_tested_on_one_fold_once_it_holds_enough_of_each_class():
    folds, rows = np.arange(30_000) % 5, np.arange(30_000)
    common, rare = (rows < 6000).astype(int), (rows < 600).astype(int)
    assert len(Plan.shuffled(folds, common, is_streamed=False, has_curves=True).tests) == 1
    assert len(Plan.shuffled(folds, rare, is_streamed=False, has_curves=True).tests) == 5
    assert len(Plan.shuffled(folds, common, is_streamed=False, has_curves=False).tests) == 5
