import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from logitkit import SeparationError, infer
from logitkit.report.inference import inference_page


def test_the_data_is_left_alone_and_the_result_stands_alone(people):
    before = people.copy()
    result = infer("y ~ x + C(group)", people, offset="shift")
    assert_frame_equal(people, before)
    assert str(pickle.loads(pickle.dumps(result)).summary()) == str(result.summary())


def test_models_with_no_intercept_or_nothing_else(people):
    cells = infer("y ~ 0 + group", people)
    shares = people.groupby("group")["y"].mean()
    assert_allclose(cells.table["odds_ratio"], shares / (1 - shares))
    assert cells.null_deviance == pytest.approx(600 * np.log(2))
    assert cells.lr_tests()["statistic"]["group"] == pytest.approx(cells.null_deviance - cells.deviance)
    assert cells.reference_levels == {}
    constant = infer("y ~ 1", people, interval="profile")
    assert constant.predict(people)["probability"].iloc[0] == pytest.approx(people["y"].mean())
    assert constant.deviance == pytest.approx(constant.null_deviance)
    assert len(constant.summary().sections) == 1


DESIGNS = {
    "ordinal": ("leaning", {"ordinal": True}),
    "matched": ("vote", {"matched": "income"}),
    "absorbed": ("vote", {"absorb": ["income", "TVnews"], "cluster": "age"}),
    "random": ("vote", {"random_intercept": "PID"}),
    "survey": ("vote", {"sampling_weights": "w", "strata": "region", "cluster": "educ"}),
}


@pytest.mark.filterwarnings("ignore:There are only", "ignore:The groups are short")
@pytest.mark.parametrize("design", DESIGNS)
def test_every_design_is_summarised_reported_and_pickled(voters, design):
    outcome, options = DESIGNS[design]
    result = infer(f"{outcome} ~ ns(age, 2) + band + ClinLR", voters, **options)
    summary = result.summary()
    assert "nan" not in str(summary)
    assert summary.tables["nonlinearity_tests"]["p"].between(0, 1).all()
    assert str(pickle.loads(pickle.dumps(result)).summary(brief=True)) == str(result)
    assert inference_page(result, summary, "voters.csv").count("<img") == 2
    crude = infer(f"{outcome} ~ ClinLR", voters, **options).table.loc["ClinLR", "odds_ratio"]
    assert result.publication_table().cells.iloc[-1].filter(like="Crude").item().startswith(f"{crude:.2f} (")
    tests = summary.tables.get("lr_tests", summary.tables.get("wald_tests"))
    assert result.compare(f"{outcome} ~ ns(age, 2) + ClinLR")["p"] == pytest.approx(tests["p"]["band"], rel=1e-5)


@pytest.mark.filterwarnings("ignore:There are only", "ignore:The groups are short")
@pytest.mark.parametrize("design", DESIGNS)
def test_every_design_catches_separation_and_aliasing(voters, design):
    outcome, options = DESIGNS[design]
    data = voters.assign(
        sure=(voters[outcome] == voters[outcome].max()) & (voters["age"] > 75), twice=2 * voters["age"]
    )
    with pytest.raises(SeparationError, match=r"Quasi-complete.* from 'sure'\."):
        infer(f"{outcome} ~ ClinLR + sure", data, **options)
    with pytest.warns(UserWarning, match="Aliased.*'twice'"):
        result = infer(f"{outcome} ~ age + twice + ClinLR", data, **options)
    assert_frame_equal(result.table, infer(f"{outcome} ~ age + ClinLR", data, **options).table, rtol=1e-6)


@pytest.mark.filterwarnings("ignore:There are only", "ignore:The groups are short")
@pytest.mark.parametrize("design", DESIGNS)
def test_every_design_takes_raw_units_and_an_outlier(voters, design):
    outcome, options = DESIGNS[design]
    data = voters.assign(time=1.7e9 + 3600 * voters["ClinLR"], year=voters["age"] + 1930)
    raw = infer(f"{outcome} ~ time + year + I(year**2)", data, **options).table
    tame = infer(f"{outcome} ~ ClinLR + age + I(age**2)", data, **options).table
    assert_allclose(raw["z"].iloc[[-3, -1]], tame["z"].iloc[[-3, -1]], rtol=1e-5)
    top = data.index == data[outcome].idxmax()
    near, far = (
        infer(
            f"{outcome} ~ DoleLR + gap", data.assign(gap=(data["selfLR"] - data["ClinLR"]).mask(top, value)), **options
        )
        for value in (1e3, 1e9)
    )
    assert_allclose(near.table["coef"], far.table["coef"], rtol=1e-4)


def test_a_pickle_keeps_no_unused_column(people):
    result = infer("y ~ x + age", people.assign(name="a private name"))
    content = pickle.dumps(result)
    assert b"a private name" not in content
    assert pickle.loads(content).compare("y ~ x").equals(result.compare("y ~ x"))
