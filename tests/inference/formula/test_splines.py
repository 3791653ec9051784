import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from study_data import assert_estimates

from logitkit import InputError, infer
from logitkit.inference.formula.expressions import evaluate_expression


def columns_of(code, x):
    return np.column_stack(list(evaluate_expression(code, pd.DataFrame({"x": x}), {}).values()))


def test_natural_splines_are_r_s(voters):
    """glm(vote ~ ns(age, 4) + selfLR, binomial)"""
    result = infer("vote ~ ns(age, 4) + selfLR", voters)
    coef = [-6.16644646, 0.43818499, 0.209239188, 1.13608732, 0.0603093797, 1.18176769]
    assert_estimates(result, coef, [0.570825593, 0.47006381, 0.471673583, 1.06593957, 0.557911549, 0.0779780229])
    predicted = result.predict({"age": [10, 50, 100], "selfLR": 4})["probability"]
    assert_allclose(predicted, [0.123448594, 0.273742194, 0.26962546])
    assert_allclose(result.nonlinearity_tests().iloc[0, :2], [3, 1.432647], rtol=1e-6)


def test_natural_splines_with_tied_or_given_knots(voters):
    assert_allclose(
        columns_of("ns(x, df=4)", voters["TVnews"])[1], [0.0512820513, -0.0494089628, 0.444680665, -0.395271703]
    )
    expected = [[0.14946125, 0.248624112, -0.75], [-0.398563333, 0.527532672, 0.5], [0.249102083, -0.28752042, 1.25]]
    assert_allclose(columns_of("ns(x, knots=[30, 50], boundary_knots=[25, 80])", [20, 45, 95]).T, expected)


@pytest.mark.parametrize(("count", "tail"), [(3, 0.1), (5, 0.05), (7, 0.025)])
def test_restricted_splines_are_natural_splines_at_harrell_s_knots(people, count, tail):
    knots = np.quantile(people["x"], np.linspace(tail, 1 - tail, count)).tolist()
    natural = infer(f"y ~ ns(x, knots={knots[1:-1]}, boundary_knots={[knots[0], knots[-1]]})", people)
    new = {"x": [-9.0, 0.3, 9.0]}
    assert_frame_equal(infer(f"y ~ rcs(x, {count})", people).predict(new), natural.predict(new))


def test_restricted_splines_columns_and_special_knots():
    assert_allclose(columns_of("rcs(x, [0, 1, 2])", [-1, 1, 3]), [[-1, 0], [1, 0.25], [3, 3]])
    few = np.arange(50.0)
    assert_allclose(columns_of("rcs(x, 3)", few), columns_of("rcs(x, [4, 24.5, 45])", few))
    heaped = np.r_[np.zeros(100), np.arange(1.0, 203)]
    assert_allclose(columns_of("rcs(x, 4)", heaped), columns_of("rcs(x, [1, 12, 102, 192])", heaped), atol=1e-9)


def test_a_b_spline_goes_on_beyond_its_range_as_r_s_does(voters):
    predicted = infer("vote ~ bs(age, df=4)", voters).predict({"age": [10, 50, 100]})["probability"]
    assert_allclose(predicted, [0.0461375616, 0.412964372, 0.344015717])


@pytest.mark.parametrize(
    ("code", "counts"),
    [
        ("cut(age, 3)", {"(18.9,43]": 464, "(43,67]": 341, "(67,91.1]": 139}),
        ("cut(age, [19, 40, 65, Inf], right=False)", {"[19,40)": 369, "[40,65)": 405, "[65,Inf)": 170}),
        ("cut(age, [19, 40, 91], include_lowest=True)", {"[19,40]": 396, "(40,91]": 548}),
        ("cut(age, [0, 10, 40, 99], ['child', 'young', 'old'])", {"young": 396, "old": 548}),
    ],
)
def test_cut_has_r_s_bands(voters, code, counts):
    result = infer(f"vote ~ {code}", voters)
    cells = result.publication_table().cells
    assert list(zip(cells["Level"], cells["N"].astype(int), strict=True)) == list(counts.items())
    assert_frame_equal(result.predict(voters[:1]), result.predict()[:1])


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("cut(age, [30, 50, 99])", "lies in none of its bands"),
        ("ns(age)", "either df or knots"),
        ("ns(age, knots=[5])", "strictly between"),
        ("rcs(age, 2)", "3 or more"),
        ("rcs(count)", "three different knots"),
    ],
)
def test_bands_and_knots_that_cannot_work_are_refused(people, code, message):
    with pytest.raises(InputError, match=message):
        infer(f"y ~ {code}", people)


def test_knots_come_from_incomplete_rows_too_as_in_r(people):
    """R computes a spline's columns first, and then drops the rows that lack another variable."""
    people["age"] = people["age"].where(people["x"] < 0.5)
    people.loc[people["x"].idxmin(), "x"] = np.nan
    for code in ("ns(x, df=3)", "rcs(x, 4)"):
        known = people.dropna(subset="x").copy()
        known[["a", "b", "c"]] = columns_of(code, known["x"].to_numpy())
        result = infer(f"y ~ {code} + age", people)
        assert_allclose(result.table, infer("y ~ a + b + c + age", known).table, rtol=1e-6)
    assert infer("y ~ ns(x, df=4) + age", people).compare("y ~ ns(x, df=2) + age")["df"] == 2


def test_an_incomplete_row_counts_towards_the_knots_as_often_as_it_occurs(people):
    people["age"] = people["age"].where(people["x"] < 0.5)
    people["dose"] = np.exp(people["x"]).mask(people["x"] > 2, 0)
    formula = "y ~ ns(log(dose), df=3) + age"
    repeated = people.loc[people.index.repeat(people["count"])]
    assert_frame_equal(infer(formula, people, weights="count").table, infer(formula, repeated).table, rtol=1e-6)


def test_r_s_spellings_of_the_arguments(voters):
    assert "[19,40)" in str(infer("vote ~ cut(age, [19, 40, Inf], right=FALSE)", voters))
    with pytest.raises(InputError, match="Write boundary_knots"):
        infer("vote ~ ns(age, 3, Boundary.knots=[20, 80])", voters)
