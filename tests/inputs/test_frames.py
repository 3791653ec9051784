"""DataFrames with categorical columns equal their one-hot matrices."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from reference import make_data, objective

from logitkit import LogisticRegression
from logitkit.inputs.features import read_features

LEVELS = ["gold", "basic", "silver"]
FRAMES = {
    "pandas text": (pd.DataFrame, sorted(LEVELS)),
    "pandas objects": (lambda data: pd.DataFrame(data).astype({"plan": object}), sorted(LEVELS)),
    "pandas category": (lambda data: pd.DataFrame(data).astype({"plan": pd.CategoricalDtype(LEVELS)}), LEVELS),
    "pandas on arrow": (lambda data: pd.DataFrame(data).convert_dtypes(dtype_backend="pyarrow"), sorted(LEVELS)),
    "polars text": (pl.DataFrame, sorted(LEVELS)),
    "polars categorical": (lambda data: pl.DataFrame(data).cast({"plan": pl.Categorical}), sorted(LEVELS)),
    "polars enum": (lambda data: pl.DataFrame(data).cast({"plan": pl.Enum(LEVELS)}), LEVELS),
    "arrow": (pa.table, sorted(LEVELS)),
}


def customers(rows=120, classes=2):
    X, y = make_data(0, rows, 6, classes, spread=1)
    plan = np.array(LEVELS)[X[:, 1:4].argmax(axis=1)]
    return {"age": 40 + 10 * X[:, 0], "plan": plan, "member": X[:, 4] > 0, "side": np.where(X[:, 5] > 0, "r", "l")}, y


def one_hot(data, levels):
    plans, sides = data["plan"][:, None] == levels, data["side"][:, None] == ["l", "r"]
    return np.column_stack([data["age"], plans, data["member"], sides])


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kind", FRAMES)
def test_levels_become_coefficients_in_column_and_category_order(kind, classes):
    (build, levels), (data, y) = FRAMES[kind], customers(classes=classes)
    model, plain = LogisticRegression().fit(build(data), y), LogisticRegression().fit(one_hot(data, levels), y)
    np.testing.assert_allclose(model.coef_, plain.coef_, atol=1e-10)
    assert (model.n_features_in_, model.feature_names_in_.tolist()) == (4, list(data))
    names = ["age", *(f"plan={level}" for level in levels), "member", "side=l", "side=r"]
    np.testing.assert_array_equal(model.coef_table().loc[names].to_numpy().T, model.coef_)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", FRAMES)
def test_levels_are_matched_by_value_in_any_other_frame(kind):
    data, y = customers()
    model = LogisticRegression().fit(FRAMES["pandas category"][0](data), y)
    expected = (one_hot(data, LEVELS) @ model.coef_[0] + model.intercept_)[data["plan"] == "silver"]
    some = {name: values[data["plan"] == "silver"] for name, values in data.items()}
    np.testing.assert_allclose(model.decision_function(FRAMES[kind][0](some)), expected)


@pytest.mark.parametrize("build", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("classes", [2, 3])
def test_an_unseen_level_gets_the_average_effect_and_is_counted(classes, build):
    data, y = customers(classes=classes)
    weights = np.linspace(0.1, 3, len(y))
    model = LogisticRegression().fit(build(data), y, weights)
    X = one_hot(data, sorted(LEVELS))
    X[:2, 1:4] = np.average(X[:, 1:4], axis=0, weights=weights)
    data["plan"][:2] = "new"
    with pytest.warns(UserWarning, match="'plan' .* 2 rows, such as 'new'") as caught:
        scores = model.decision_function(build(data))
    assert caught[0].filename == __file__
    np.testing.assert_allclose(scores, (X @ model.coef_.T + model.intercept_).squeeze())


@pytest.mark.parametrize("parameters", [{}, {"penalty": None}, {"penalty": "l1"}, {"standardize": True}])
def test_a_declared_level_with_no_rows_has_a_zero_coefficient(parameters):
    data, y = customers()
    frame = pd.DataFrame(data).astype({"plan": pd.CategoricalDtype(["none", *LEVELS])})
    model = LogisticRegression(**parameters).fit(frame, y)
    assert model.coef_[0, 1] == 0
    plain = LogisticRegression(**parameters).fit(pd.DataFrame(data), y)
    np.testing.assert_allclose(model.predict_proba(frame), plain.predict_proba(frame), atol=1e-7)


def test_numeric_codes_stay_categories_when_they_come_back_as_plain_numbers():
    data, y = customers()
    frame = pd.DataFrame({"zip": np.where(data["member"], 90210, 10001)})
    model = LogisticRegression().fit(frame.astype("category"), y)
    expected = model.coef_[0, data["member"] * 1] + model.intercept_
    for later in (frame, frame.astype(float), pl.from_pandas(frame)):
        np.testing.assert_allclose(model.decision_function(later), expected)


def test_penalty_factors_go_by_column_by_coefficient_or_by_name():
    data, y = customers()
    by_name = pd.Series({"side": 4, "age": 0, "member": 3, "plan": 2})
    expected = LogisticRegression(penalty_factor=[0, 2, 2, 2, 3, 4, 4]).fit(pd.DataFrame(data), y).coef_
    for factors in ([0, 2, 3, 4], by_name):
        assert np.array_equal(LogisticRegression(penalty_factor=factors).fit(pd.DataFrame(data), y).coef_, expected)


@pytest.mark.parametrize("names", [[5, 1, 2], ["a", 1, 2], ["a", "a", "b"]])
def test_any_column_names_that_fit_takes_also_predict(names):
    X, y = make_data(0, 50, 3)
    frame = pd.DataFrame(X, columns=names)
    expected = LogisticRegression().fit(X, y).predict_proba(X)
    np.testing.assert_allclose(LogisticRegression().fit(frame, y).predict_proba(frame), expected)


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("numeric", [[], ["age"]])
def test_a_long_frame_with_rare_levels_equals_its_one_hot_matrix(numeric, l1_ratio):
    data, y = customers(30_000)
    shop = np.random.default_rng(0).zipf(1.5, len(y)) % 400
    frame = pd.DataFrame(data).assign(shop=pd.Categorical(shop))[[*numeric, "plan", "shop"]]
    X = pd.get_dummies(frame, sparse=True, dtype=float).astype(pd.SparseDtype(float, 0)).sparse.to_coo().tocsr()
    found = LogisticRegression(l1_ratio=l1_ratio).fit(frame, y)
    best = LogisticRegression(l1_ratio=l1_ratio, tol=1e-12).fit(X, y)
    values = [objective(X, y, model.coef_, model.intercept_, l1_ratio, 1 - l1_ratio) for model in (found, best)]
    assert values[0] == pytest.approx(values[1], rel=1e-8)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_blanks_are_the_last_level_where_they_are_allowed(frame):
    fitted = read_features(frame({"town": ["york", None, "bath"]}), allows_blanks=True)
    assert (fitted.layout.levels, fitted.codes[0].tolist()) == ({0: ["bath", "york", None]}, [1, 2, 0])
    blank = read_features(frame({"town": [None, None]}), fitted.layout, allows_blanks=True)
    assert (blank.layout.levels, blank.codes[0].tolist()) == ({0: [None]}, [0, 0])
