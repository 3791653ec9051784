import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from study_data import make_people

from logitkit import InputError, infer, plot


def test_the_forest_plot_draws_the_table_with_its_numbers_and_references():
    result = infer("y ~ x + group + ns(age, 3)", make_people())
    ax = plot.forest(result, ax=Figure().subplots())
    assert [label.get_text() for label in ax.get_yticklabels()] == ["x", "group: a", "group: b", "group: c", "age"]
    ratios = result.table[1:4]
    assert_allclose([ends[:, 0] for ends in ax.collections[0].get_segments()], ratios[["or_low", "or_high"]])
    numbers = [f"{row.odds_ratio:.2f} ({row.or_low:.2f}\u2013{row.or_high:.2f})" for row in ratios.itertuples()]
    written = [text.get_text() for text in sorted(ax.texts, key=lambda text: text.xy[1])]
    assert written == [numbers[0], "1 (reference)", *numbers[1:], "a curve"]
    assert ax.get_xscale() == "log"


def test_cuts_are_not_drawn_and_a_spline_alone_is_pointed_to_its_own_plot():
    ordinal = infer("count ~ x", make_people(), ordinal=True)
    assert len(plot.forest(ordinal, ax=Figure().subplots()).get_yticklabels()) == 1
    curved = infer("y ~ ns(age, 3)", make_people())
    with pytest.raises(InputError, match=r"plot\.effect"):
        plot.forest(curved)
    assert plot.effect(curved, "age", ax=Figure().subplots()).get_yscale() == "log"


@pytest.mark.parametrize("ill", [22, 25, 28, 31, 34, 37, 45])
def test_the_ratio_of_no_effect_has_a_tick(ill):
    result = infer("ill ~ group", {"group": ["a", "b"], "ill": [200, 10 * ill], "n": [500, 500]}, trials="n")
    assert pytest.approx(1) in plot.forest(result, ax=Figure().subplots()).get_xticks().tolist()
