"""AdditiveLogisticRegression as a scikit-learn estimator."""

import pickle
import pickletools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.utils.estimator_checks import check_estimator

from logitkit import AdditiveLogisticRegression, InputError


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.uniform(20, 80, 800), "plan": rng.choice(["basic", "plus", None], 800), "site": 1})
    y = rng.logistic(size=800) < (X["age"] - 50) / 10 * np.where(X["plan"] == "plus", -1, 1)
    X.loc[::9, "age"] = np.nan
    return X.set_axis(X.index * 2), np.where(y, "yes", "no")


@pytest.fixture(scope="module")
def model(table):
    return AdditiveLogisticRegression().fit(*table)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_own_checks():
    check_estimator(AdditiveLogisticRegression())


def test_contributions_add_up_to_the_log_odds(table, model):
    X, _ = table
    parts = model.contributions(X)
    assert list(parts) == ["age", "plan", "age \u00d7 plan"]
    assert parts.index.equals(X.index)
    assert parts.sum(axis=1).to_numpy() + model.intercept_ == pytest.approx(model.decision_function(X))


def test_contributions_have_a_table_for_each_of_several_classes(table):
    X, y = table
    model = AdditiveLogisticRegression().fit(X, np.where(X["age"] > 70, "old", y))
    for index, label in enumerate(model.classes_):
        total = model.contributions(X)[label].sum(axis=1).to_numpy() + model.intercept_[index]
        assert total == pytest.approx(model.decision_function(X)[:, index])
    assert model.effect("age").curve.values.shape[0] == 3


def test_polars_gives_the_same_model(table, model):
    X, y = table
    frame = pl.from_pandas(X)
    assert AdditiveLogisticRegression().fit(frame, y).predict_proba(frame) == pytest.approx(model.predict_proba(X))


def test_a_row_scores_the_same_alone(table, model):
    X, _ = table
    alone = [model.decision_function(X[row : row + 1])[0] for row in range(12)]
    assert alone == model.decision_function(X)[:12].tolist()


def test_a_new_level_gets_the_average_effect_and_a_warning(table, model):
    with pytest.warns(UserWarning, match="'plan'.*'gold'"):
        parts = model.contributions(table[0][:3].assign(plan="gold"))
    assert not parts[["plan", "age \u00d7 plan"]].to_numpy().any()


def test_a_pickle_names_no_class_of_ours_but_the_estimator(table, model):
    saved = pickle.dumps(model)
    texts = {text for _, text, _ in pickletools.genops(saved) if isinstance(text, str)}
    assert {text for text in texts if text.startswith("logitkit")} == {"logitkit.estimators.additive"}
    assert (pickle.loads(saved).predict_proba(table[0]) == model.predict_proba(table[0])).all()


def test_small_whole_weights_are_repeats(table):
    X, y = table
    weights = np.random.default_rng(1).integers(0, 4, len(y))
    weighted = AdditiveLogisticRegression().fit(X, y, weights)
    repeated = AdditiveLogisticRegression().fit(X.loc[X.index.repeat(weights)], y.repeat(weights))
    assert weighted.predict_proba(X) == pytest.approx(repeated.predict_proba(X), abs=1e-3)


def test_a_class_with_no_weight_has_probability_zero(table, model):
    X, y = table
    extra = AdditiveLogisticRegression().fit(pd.concat([X, X[:5]]), [*y, *["maybe"] * 5], [1] * len(y) + [0] * 5)
    assert extra.predict_proba(X) == pytest.approx(
        np.column_stack([np.zeros(len(y)), model.predict_proba(X)]), abs=1e-6
    )


@pytest.mark.parametrize("X", [np.ones((8, 2)), np.full((8, 1), np.nan), pd.DataFrame({"plan": ["a"] * 8})])
def test_columns_that_never_vary_give_the_base_rate(X):
    model = AdditiveLogisticRegression().fit(X, [0, 0, 0, 1] * 2)
    assert model.predict_proba(X)[:, 1] == pytest.approx(0.25)
    assert model.contributions(X).shape == (8, 0)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_units_of_a_number_do_not_matter(table, model, scale):
    X = table[0].assign(age=table[0]["age"] * scale)
    assert AdditiveLogisticRegression().fit(X, table[1]).predict_proba(X) == pytest.approx(
        model.predict_proba(table[0]), abs=1e-5
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotone": {"agee": "up"}}, "'agee'.*Did you mean 'age'"),
        ({"monotone": {"plan": "up"}}, "'plan', which is a category"),
        ({"monotone": {"age": 1}}, "'age' must be 'up' or 'down'"),
        ({"monotone": ["age"]}, "must map columns"),
        ({"pairs": [("age", "zip")]}, "'zip'"),
        ({"pairs": [("age", "age")]}, "twice"),
        ({"pairs": ("age", "plan")}, "list of column pairs"),
        ({"pairs": -1}, "not -1"),
        ({"max_columns": 0}, "at least 1"),
        ({"max_columns": 1, "pairs": [("age", "plan")]}, "use 2 columns"),
        ({"threshold": 2}, "threshold"),
    ],
)
def test_a_bad_option_is_named(table, options, message):
    with pytest.raises(InputError, match=message):
        AdditiveLogisticRegression(**options).fit(*table)


def test_bad_data_is_named(table, model):
    X, y = table
    with pytest.raises(InputError, match="negative in row 3"):
        AdditiveLogisticRegression().fit(X, y, np.where(np.arange(len(y)) == 3, -1, 1))
    with pytest.raises(InputError, match="infinity in column 'age', row 0"):
        model.predict(X.fillna({"age": np.inf}))
    with pytest.raises(InputError, match="sparse"):
        AdditiveLogisticRegression().fit(sparse.eye_array(4), [0, 1, 0, 1])
    with pytest.raises(InputError, match="site"):
        model.predict(X.drop(columns="site"))
    with pytest.raises(InputError, match="does not use 'site'"):
        model.effect("site")
    with pytest.raises(InputError, match="no term for the pair"):
        model.effect(("age", "site"))
