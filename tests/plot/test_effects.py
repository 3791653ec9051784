from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from plot.charts import drawn_text, line
from plot.effect_records import AGE, AGE_BY_INCOME, AGE_BY_PLAN, AGES, PLAN, curve_effect, levels_of

from logitkit import AdditiveLogisticRegression, InputError, LogisticRegression, infer, plot, train
from logitkit.evaluation.effects import MainEffect


@pytest.fixture(scope="module")
def patients():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.uniform(20, 80, 1500), "ward": rng.choice(["a", "b"], 1500)})
    return table.assign(ill=(rng.logistic(size=1500) < np.abs(table["age"] - 50) / 10 - 1.5).astype(int))


def labels(texts):
    return [text.get_text() for text in texts]


def test_a_curve_has_its_band_and_its_blanks_and_codes_apart(ax):
    plot.effect(AGE, ax=ax)
    np.testing.assert_allclose(ax.lines[1].get_xydata().T, [AGES, AGE.curve.values])
    band = ax.collections[0].get_paths()[0].vertices
    assert (band[:, 1].min(), band[:, 1].max()) == pytest.approx((AGE.curve.low.min(), AGE.curve.high.max()))
    assert labels(ax.get_xticklabels(minor=True)) == ["-999\n3%", "(blank)\n10%"]
    along, apart = (points.get_offsets() for points in ax.collections if type(points).__name__ == "PathCollection")
    assert along.tolist() == [[40, 0.1]]
    assert apart[:, 1].tolist() == [1.5, -0.7]
    assert max(ax.get_xticks()) <= AGES[-1] < apart[:, 0].min()


def test_levels_are_sorted_and_have_their_shares(ax):
    assert labels(plot.effect(PLAN, ax=ax).get_yticklabels()) == ["c (30%)", "a (50%)", "b (20%)"]


def test_a_large_category_shows_the_levels_that_matter(ax):
    values = np.r_[np.zeros(19_999), 2]
    many = levels_of([f"${n}$" for n in range(20_000)], values, np.full(20_000, 1 / 20_000))
    plot.effect(MainEffect("shop", ["yes"], levels=many), ax=ax)
    assert ax.get_title() == "shop (15 of 20,000 levels)"
    assert "$19999$" in drawn_text(ax)


def test_a_long_tail_gets_a_stretched_axis_and_keeps_its_straight_pieces(ax):
    x = np.r_[np.arange(0, 1000.0, 25), 1e6]
    drawn_x, drawn_y = plot.effect(curve_effect(x, np.log1p(x)), ax=ax).lines[1].get_xydata().T
    assert ax.get_xscale() == "asinh"
    np.testing.assert_allclose(drawn_y, np.interp(drawn_x, x, np.log1p(x)))


def test_dates_are_named_as_dates(ax):
    days = np.datetime64("2020-01-01") + np.arange(0, 1500, 100)
    assert "2022" in labels(plot.effect(curve_effect(days, np.arange(15)), ax=ax).get_xticklabels())


def test_each_class_has_a_curve_or_one_is_chosen(ax):
    record = curve_effect(AGES, np.outer([1, 0, -1], AGES / 50), classes=["a", "b", "c"])
    assert plot.effect(record, ax=ax).get_legend_handles_labels()[1] == ["a", "b", "c"]
    ax.clear()
    np.testing.assert_allclose(plot.effect(record, of_class="c", ax=ax).lines[1].get_ydata(), -AGES / 50)


def test_a_pair_with_few_levels_is_a_curve_for_each(ax):
    np.testing.assert_allclose(line(plot.effect(AGE_BY_PLAN, ax=ax), "b").T, [AGES, (AGES - 50) / 30])


def test_a_pair_of_numbers_is_a_heat_map_without_what_no_row_had(ax):
    cells = plot.effect(AGE_BY_INCOME, ax=ax).collections[0]
    np.testing.assert_allclose(cells.get_array(), AGE_BY_INCOME.values[:, :-1].T)
    assert cells.norm(0) == 0.5
    assert labels(ax.get_xticklabels())[-1] == "(blank)"


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plot.effect(LogisticRegression(), "age"), "plot.coefficients"),
        (lambda: plot.effect(AGE, of_class="maybe"), "'maybe'"),
    ],
)
def test_what_cannot_be_drawn_is_explained(draw, message):
    with pytest.raises(InputError, match=message):
        draw()


def test_a_flag_is_drawn_as_two_levels(ax):
    flag = curve_effect(np.array([0.0, 1]), [-0.2, 0.2])
    assert labels(plot.effect(flag, ax=ax).get_yticklabels()) == ["1 (50%)", "0 (50%)"]


@pytest.mark.parametrize(
    "fit",
    [
        lambda table: AdditiveLogisticRegression(pairs=0).fit(table[["age", "ward"]], table["ill"]),
        lambda table: train(table, "ill", pairs=0),
    ],
)
def test_the_curve_drawn_is_what_the_model_adds_to_the_log_odds(fit, patients, ax):
    model = fit(patients)
    ages, effects = plot.effect(model, "age", ax=ax).lines[1].get_xydata().T
    log_odds = np.diff(np.log(model.predict_proba(pd.DataFrame({"age": ages, "ward": "a"}))))[:, 0]
    np.testing.assert_allclose(effects - effects[0], log_odds - log_odds[0], atol=1e-9)
    assert np.ptp(effects) > 2
    with pytest.raises(InputError, match="weight"):
        plot.effect(model, "weight")


def test_a_named_pair_is_drawn(patients, ax):
    model = AdditiveLogisticRegression(pairs=[("age", "ward")]).fit(patients[["age", "ward"]], patients["ill"])
    assert plot.effect(model, ["ward", "age"], ax=ax).get_legend_handles_labels()[1] == ["a", "b"]


@pytest.mark.filterwarnings("ignore::logitkit.tables.model.DataWarning")
@pytest.mark.parametrize("by_train", [False, True])
def test_a_heat_map_leaves_out_the_corner_that_no_row_reaches(patients, ax, by_train):
    table = patients.assign(years=(patients["age"] - 20) * np.random.default_rng(1).random(len(patients)))
    if by_train:
        model = train(table, "ill", pairs=[("age", "years")])
    else:
        model = AdditiveLogisticRegression(pairs=[("age", "years")]).fit(table[["age", "years"]], table["ill"])
    is_empty = plot.effect(model, ("age", "years"), ax=ax).collections[0].get_array().mask
    assert is_empty[-1, 0]  # the youngest, with the most years
    assert not is_empty[0].any()
    assert not is_empty[:, -1].any()


def test_an_inferred_spline_is_drawn_as_odds_ratios(patients, ax):
    result = infer("ill ~ ns(age, df=3) + ward", patients)
    np.testing.assert_allclose(
        plot.effect(result, "age", ax=ax).lines[1].get_ydata(), np.ravel(result.effect("age").curve.values)
    )
    assert ax.get_yscale() == "log"


def test_long_numbers_on_the_axis_do_not_overlap(ax):
    ax.figure.set_size_inches(4, 3)
    plot.effect(curve_effect(1e9 + 1e6 * AGES, AGES / 50), ax=ax).figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in ax.get_xticklabels()]
    assert len(boxes) >= 2
    assert not any(left.overlaps(right) for left, right in pairwise(boxes))
