import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from logitkit import infer


def test_redundant_dummies(shared_data):
    telco = pd.read_csv(shared_data / "Telco-Customer-Churn.csv")
    formula = "Churn ~ tenure + InternetService + OnlineSecurity + TechSupport"
    with pytest.warns(UserWarning, match="Aliased"):
        result = infer(formula, telco)
    assert result.aliased == ["OnlineSecurity[T.No internet service]", "TechSupport[T.No internet service]"]
    assert result.aliased[0] in str(result)
    reduced = infer(formula, telco.replace("No internet service", "No"))
    assert_frame_equal(result.table, reduced.table, rtol=1e-7)
    assert result.aic == pytest.approx(reduced.aic)
    # From R's drop1: without one term, another's aliased dummy takes its place.
    assert result.lr_tests()["df"].tolist() == [1, 1, 1, 1]
    assert_allclose(result.lr_tests()["statistic"], [690.9849410, 283.2251965, 48.3028535, 42.6572848])


@pytest.mark.filterwarnings("ignore:Aliased")
def test_aliasing_survives_rounding_and_shifts(people):
    people["start"] = 1.7e9 + 1e5 * people["shift"]
    people["end"] = people["start"] + people["x"]
    people["same"], people["zero"] = 0.1 * people["age"] / people["age"], 0.0
    result = infer("y ~ same + start + end + x + zero + age + I(age / 3)", people)
    assert result.aliased == ["same", "x", "zero", "I(age / 3)"]
    assert result.deviance == pytest.approx(infer("y ~ start + x + age", people).deviance, rel=1e-6)


@pytest.mark.parametrize("options", [{}, {"cov": "HC3"}, {"interval": "profile"}, {"firth": True}])
def test_units_and_shifts_cost_no_digits(people, options):
    people["time"], people["year"] = 1.7e9 + 3600 * people["site"], 1950 + people["age"]
    raw = infer("y ~ time + I(x * 1e-9) + year + I(year**2) + I(year**3)", people, **options)
    tame = infer("y ~ site + x + I(age - 45) + I((age - 45)**2) + I((age - 45)**3)", people, **options)
    columns, units = ["coef", "se", "ci_low", "ci_high"], np.array([[3600], [1e-9], [1]])
    assert_allclose(raw.table[columns].iloc[[1, 2, 5]] * units, tame.table[columns].iloc[[1, 2, 5]], rtol=1e-6)
    assert_allclose(raw.predict(people), tame.predict(people), rtol=1e-6)
    assert_allclose(raw.margins().loc["year"], tame.margins().loc["age"], rtol=1e-4)
    assert_allclose(raw.vif()["vif"].iloc[:2], tame.vif()["vif"].iloc[:2], rtol=1e-6)
