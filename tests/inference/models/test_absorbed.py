import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from study_data import assert_estimates

from logitkit import infer

pytestmark = pytest.mark.filterwarnings("ignore:The groups are short")


@pytest.mark.parametrize(
    ("absorb", "coef", "se", "clustered_se", "log_likelihood"),
    [
        ("age", [1.33623322, -1.09537672], [0.0996051349, 0.0972764465], [0.131453825, 0.127055695], -315.264804),
        (
            ["income", "age"],
            [1.38432957, -1.09362012],
            [0.104857342, 0.104600518],
            [0.137878021, 0.135073376],
            -299.23562,
        ),
    ],
)
def test_one_way_and_two_way_agree_with_r(voters, absorb, coef, se, clustered_se, log_likelihood):
    """feglm(vote ~ selfLR + ClinLR | age + income, binomial), and its default clustered errors."""
    result = infer("vote ~ selfLR + ClinLR", voters, absorb=absorb)
    assert_estimates(result, coef, se)
    assert_estimates(
        infer("vote ~ selfLR + ClinLR", voters, absorb=absorb, cluster="age", cov="HC1"), coef, clustered_se
    )
    assert result.log_likelihood == pytest.approx(log_likelihood)
    assert (result.n_observations, result.n_uninformative) == (933, 11)


@pytest.mark.parametrize("absorb", [["income"], ["educ", "income"]])
def test_everything_equals_the_model_with_dummies(voters, absorb):
    data = voters.assign(n=1 + voters["TVnews"] % 2)
    options = {"offset": "shift", "trials": "n", "cov": "classical"}
    absorbed = infer("vote ~ selfLR * age", data, absorb=absorb, **options)
    dummies = infer("vote ~ selfLR * age + " + " + ".join(f"C({name})" for name in absorb), data, **options)
    assert_frame_equal(absorbed.table, dummies.table.loc[absorbed.table.index], rtol=1e-6)
    assert_frame_equal(absorbed.lr_tests(), dummies.lr_tests().loc[absorbed.table.index], rtol=1e-5)
    assert_allclose([absorbed.aic, absorbed.dispersion.ratio], [dummies.aic, dummies.dispersion.ratio])
    assert_frame_equal(absorbed.diagnostics(), dummies.diagnostics(), rtol=1e-6)
    new = data[::97].assign(age=33, educ=2)
    assert_frame_equal(absorbed.predict(new), dummies.predict(new), rtol=1e-6)


def test_groups_with_one_outcome_are_left_out_and_counted(people):
    people["y"] = people["y"].mask(people["site"] < 5, 1)
    n_certain = (people.groupby("site")["y"].nunique() == 1).sum()
    with pytest.warns(UserWarning, match="groups are short.*matched='site'"):
        result = infer("y ~ x", people, absorb="site")
    assert f"{n_certain} more, whose outcome never varies" in str(result)
    assert "biases the coefficients" in str(result)
    with pytest.warns(UserWarning, match="2 rows get no prediction"):
        predicted = result.predict({"x": 0, "site": [0, 99, result.sample.groupings[0].labels[0]]})
    assert predicted["probability"].isna().tolist() == [True, True, False]


def test_rows_that_two_groupings_decide_together_are_left_out(people):
    """Two blocks share no firm and no year, but for rows that all have one outcome. No one group shows that."""
    blocks = people.assign(firm=people.index % 6, year=2 * (people.index // 6 % 3) + people.index % 2)
    bridge = blocks[:8].assign(firm=0, year=1, y=1)
    result = infer("y ~ x", pd.concat([blocks, bridge]), absorb=["firm", "year"])
    assert result.n_uninformative == 8
    assert_frame_equal(result.table, infer("y ~ x", blocks, absorb=["firm", "year"]).table)


def test_age_is_aliased_with_person_and_year(people):
    people["year"] = 2000 + people["count"]
    people["age"] = people["year"] - 1950.3 - 0.7 * people["site"]
    with pytest.warns(UserWarning, match="Aliased"):
        result = infer("y ~ age + x + I(x + age / 3)", people, absorb=["site", "year"])
    assert list(result.table.index) == ["x"]


@pytest.mark.parametrize("absorb", [["income"], ["TVnews", "income"]])
def test_risks_and_margins_equal_those_of_the_model_with_dummies(voters, absorb):
    data = voters.assign(n=1 + voters["TVnews"] % 2)
    options = {"offset": "shift", "trials": "n", "cov": "classical"}
    formula = "vote ~ selfLR * band"
    absorbed = infer(formula, data, absorb=absorb, **options)
    dummies = infer(" + ".join([formula, *(f"C({name})" for name in absorb)]), data, **options)
    assert_frame_equal(absorbed.risks("band", by="region"), dummies.risks("band", by="region"), rtol=1e-6)
    margins = absorbed.summary().tables["margins"]
    assert_frame_equal(margins, dummies.margins().loc[margins.index], rtol=1e-5)


def test_groups_with_one_outcome_keep_it_in_risks_and_dilute_margins(people):
    people["always"] = people["site"] < 5
    people["y"] = people["y"].mask(people["always"], 1)
    share = 1 - people["always"].mean()
    whole, rest = (infer("y ~ x + group", rows, absorb="site") for rows in (people, people[~people["always"]]))
    assert_allclose(whole.margins()[["effect", "se"]], share * rest.margins()[["effect", "se"]], rtol=1e-6)
    risk, risk_of_rest = (result.risks("x", at=[0])["estimate"].item() for result in (whole, rest))
    assert risk == pytest.approx(share * risk_of_rest + 1 - share)
    assert_allclose(whole.risks("x", by="always", at=[0, 1]).xs(True)["estimate"], [1, 1, 0, 1])
