import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit
from tables.applicants import applicants, random_model

from logitkit import InputError
from logitkit.tables.model import Model

pytestmark = pytest.mark.filterwarnings("ignore::logitkit.tables.model.DataWarning")


def alone(model, title):
    """The model with one term, and no intercept."""
    encoding, coef, _ = next(term for term in model.file.linear_model().terms() if term.encoding.title == title)
    keys = {"encodings": [encoding], "coefficients": coef.tolist(), "intercepts": [0.0]}
    return Model(model.file.model_copy(update=keys))


def log_odds(model, **columns):
    return logit(model.predict_proba(pd.DataFrame(columns))[:, 1])


@pytest.mark.parametrize("kind", ["linear", "additive"])
def test_a_number_is_drawn_as_it_is_scored(kind):
    model = random_model(kind, 2)
    effect = model.effect("AGE")
    assert_allclose(effect.curve.values, log_odds(alone(model, "age"), age=effect.curve.x))
    assert_allclose(effect.levels.values, log_odds(alone(model, "age"), age=effect.levels.x))
    assert effect.levels.names[-1] == "(blank)"


def test_a_curve_knows_where_the_rows_lie():
    effect, age = random_model("additive", 2).effect("age"), applicants()["age"]
    assert_allclose(effect.levels.shares, [(age == 40).mean(), (age == -999).mean(), age.isna().mean()])
    assert effect.curve.shares.sum() + effect.levels.shares.sum() == pytest.approx(1)


def test_a_pair_is_drawn_as_it_is_scored():
    model = random_model("additive", 2)
    pair = model.effect(("income", "age"))
    age, income = np.meshgrid(pair.first.x, pair.second.x, indexing="ij")
    scored = log_odds(alone(model, "age \u00d7 income"), age=age.ravel(), income=income.ravel())
    assert_allclose(pair.values[: len(age), : age.shape[1]].ravel(), scored)


def test_every_term_has_a_driver_a_picture_and_named_coefficients():
    model = random_model("additive", 3)
    assert len(model.effects()) == len(model.file.encodings)
    assert {"age", "opened", "zip \u00d7 town"} <= {driver.column for driver in model.drivers()}
    names = model.coef_table().index
    assert names.is_unique
    assert {"age at 47.5", "age = -999", "age is blank and income at 9000", "opened at 2019-04-14"} <= set(names)


def test_a_term_that_the_model_lacks_is_named(churn):
    with pytest.raises(InputError, match="Did you mean 'tenure'"):
        churn.effect("tenur")
    with pytest.raises(InputError, match="does not use column 'country'"):
        churn.effect("country")
    with pytest.raises(InputError, match=r"no pair of 'age' and 'town'\. Its pairs are 'age . income'"):
        random_model("additive", 2).effect(["age", "town"])
