"""Bad input gets an error that names the parameter, column or row, and loses nothing."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from reference import make_data
from scipy import sparse
from sklearn.exceptions import NotFittedError

from logitkit import LogisticRegression
from logitkit.errors import InputError

X, y = make_data(0, 40, 3)
FRAME = pd.DataFrame({"age": X[:, 0], "plan": list("ab") * 20, "dose": X[:, 1]})
ONES = np.ones(40)


def changed(array, place, value, dtype=float):
    array = np.array(array, dtype)
    array[place] = value
    return array


def assert_refused(message, parameters, *arguments):
    model = LogisticRegression().fit(FRAME, y)
    model.set_params(**parameters)
    before = pickle.dumps(model)
    with pytest.raises(InputError, match=message):
        model.fit(*arguments)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(
    ("name", "value"),
    [
        (name, value)
        for name, values in {
            "penalty": ["ridge", 1, ["l1"]],
            "C": [0, -1, np.nan, "1", True, [1]],
            "alpha": [-1, np.inf, np.nan],
            "l1_ratio": [-0.1, 1.5, "half"],
            "fit_intercept": ["no", None],
            "class_weight": ["auto", [1, 2], {0: -1}, {0: np.nan}, {"0": 2}],
            "multi_class": ["ovo", None],
            "threshold": [50, np.nan, "f1"],
            "standardize": ["yes"],
            "penalty_factor": [[1, 1], [1, -1, 1], [1, np.nan, 1], "abc"],
            "solver": ["adam"],
            "dual": ["no"],
            "intercept_scaling": [0],
            "tol": [-1, np.nan, None],
            "max_iter": [-1, 2.5],
            "warm_start": ["no"],
            "n_jobs": [0, 1.5],
            "verbose": [-1, "yes"],
        }.items()
        for value in values
    ],
)
def test_a_bad_parameter_is_named(name, value):
    assert_refused(rf"^{name}\b", {name: value}, X, y)


def test_parameters_that_clash_are_named():
    assert_refused("C or alpha, not both", {"C": 1, "alpha": 1}, X, y)
    assert_refused("needs l1_ratio", {"penalty": "elasticnet"}, X, y)
    assert_refused("threshold=0.9 needs two classes", {"threshold": 0.9}, X, np.arange(40) % 3)
    assert LogisticRegression("elasticnet", l1_ratio=0.0).fit(X, y).converged_


BAD_DATA = [
    ("^X .*0 sample", X[:0], y[:0]),
    ("^X .*0 sample", FRAME[:0], y[:0]),
    ("^X .*0 feature", X[:, :0], y),
    ("(?s)^X .*Reshape", X[:, 0], y),
    ("^X must be a table", [[1, 2], [3]], [0, 1]),
    ("^X must be a table", "data.csv", y),
    ("'a' in column 1, row 0 .*DataFrame", FRAME.to_numpy(), y),
    ("'n/a' in column 0, row 1", [[1, 2], ["n/a", 4]], [0, 1]),
    ("<NA>' in column 2, row 7", changed(X, (7, 2), pd.NA, object), y),
    ("NaN.* column 2, row 7", changed(X, (7, 2), None, object), y),
    ("NaN.* column 2, row 7", np.ma.masked_equal(changed(X, (7, 2), 99), 99), y),
    (r"1e\+200, in column 2, row 7", changed(X, (7, 2), 1e200), y),
    ("column 'dose', row 7", FRAME.assign(dose=changed(ONES, 7, np.nan)), y),
    ("column 'dose', row 7", FRAME.assign(dose=pd.array(changed(ONES, 7, np.nan), "Int64")), y),
    ("column 'dose', row 1", pl.DataFrame({"dose": [1, None]}), [0, 1]),
    ("'plan' is missing.* row 7", FRAME.assign(plan=changed(FRAME["plan"], 7, None, object)), y),
    ("'plan' is missing.* row 1", pl.DataFrame({"plan": ["a", None]}), [0, 1]),
    ("'day' holds Datetime", FRAME.assign(day=pd.date_range("2020", periods=40)), y),
    ("'dose' holds numbers stored as text, and also ' '", FRAME.assign(dose=[" ", *map(str, range(39))]), y),
    ("'dose' is neither", FRAME.assign(dose=[1, "a"] * 20), y),
    ("'dose' holds complex", FRAME.assign(dose=1j), y),
    ("(?s)repeats a column name.*'plan'", FRAME[["plan", "plan"]], y),
    ("40 rows but y has 39", X, y[1:]),
    ("requires y", X, None),
    ("one class, 'yes'", X, ["yes"] * 40),
    (r"^y .*\(40, 2\)", X, np.eye(2)[y]),
    ("^y must hold one class label", X, [[0], [1, 2]] * 20),
    ("continuous. y holds 0.5", X, changed(y, 7, 0.5)),
    ("^y is missing.* row 7", X, changed(y, 7, np.nan)),
    ("^y is missing.* row 7", X, changed(y, 7, None, object)),
    ("^y is missing.* row 7", X, changed(y, 7, np.inf, object)),
    ("^y is missing.* row 39", X, ["a", "b", "c"] * 13 + [np.nan]),
    ("^y is masked in row 7", X, np.ma.masked_equal(changed(y, 7, 9), 9)),
    ("y mixes int, str", X, ["a", 1] * 20),
    ("y has 3000 different values", np.ones((3000, 1)), np.arange(3000)),
    ("y has 3000 different values", np.ones((3000, 1)), np.arange(3000) * 1000),
    ("sample_weight is negative in row 7", X, y, changed(ONES, 7, -1)),
    ("sample_weight is NaN.* row 7", X, y, changed(ONES, 7, np.nan)),
    ("sample_weight is masked in row 7", X, y, np.ma.masked_equal(changed(ONES, 7, 9), 9)),
    ("sample_weight must have one value", X, y, ONES[1:]),
    ("sample_weight must hold numbers", X, y, "heavy"),
    ("Every sample_weight is zero", X, y, 0 * ONES),
    ("offset is NaN or infinity in row 7", X, y, None, changed(ONES, 7, np.inf)),
    (r"offset must have shape \(40,\)", X, y, None, ONES[1:]),
    (r"offset must have shape \(40, 3\)", X, np.arange(40) % 3, None, ONES),
]


@pytest.mark.parametrize("case", BAD_DATA, ids=lambda case: case[0])
def test_bad_data_are_named_and_the_earlier_fit_stays(case):
    assert_refused(case[0], {}, *case[1:])


@pytest.mark.filterwarnings("ignore:Determining the column names")
def test_a_lazy_frame_is_told_to_collect():
    assert_refused("collect", {}, pl.from_pandas(FRAME).lazy(), y)


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity"), (-np.inf, "infinity")])
@pytest.mark.parametrize("store", [np.array, np.asfortranarray, sparse.csc_array])
@pytest.mark.parametrize(("rows", "columns", "classes"), [(41, 3, 2), (41, 3, 3), (30_001, 9, 2), (41, 900, 2)])
def test_a_bad_cell_is_found_wherever_it_is(rows, columns, classes, store, value, word):
    """Also where the penalty holds its coefficient at zero, and where a sample of the rows would miss it."""
    good, labels = make_data(1, rows, columns, classes)
    fitted = LogisticRegression(penalty="l1", C=1e-6).fit(good, labels)
    for row, column in [(rows // 2, 0), (rows - 1, columns - 1)]:
        bad, message = store(changed(good, (row, column), value)), f"{word}.* column {column}, row {row} "
        for parameters in ({}, {"penalty": "l1", "C": 1e-6}, {"standardize": True}):
            with pytest.raises(InputError, match=message):
                LogisticRegression(**parameters).fit(bad, labels)
        with pytest.raises(InputError, match=message):
            fitted.predict(bad)


@pytest.mark.parametrize("method", ["predict", "predict_proba", "predict_log_proba", "decision_function"])
def test_prediction_refuses_what_the_model_did_not_learn_from(method):
    with pytest.raises(NotFittedError):
        getattr(LogisticRegression(), method)(X)
    numbered = pd.DataFrame(X)
    for fitted_on, offset, given, message in [
        (X, ONES, X, "needs offset="),
        (X, None, X[:, :2], "2 features.* expecting 3"),
        (X, None, X[:0], "0 sample"),
        (FRAME, None, X, "must be a DataFrame"),
        (FRAME, None, FRAME[["age", "plan"]], "(?s)missing.*dose"),
        (FRAME, None, FRAME[["dose", "plan", "age"]], "same order"),
        (FRAME, None, FRAME.assign(dose="high"), "'dose' holds String"),
        (numbered, None, numbered[[2, 1, 0]], "same order"),
    ]:
        with pytest.raises(InputError, match=message):
            getattr(LogisticRegression().fit(fitted_on, y, offset=offset), method)(given)


@pytest.mark.parametrize(
    ("labels", "message"),
    [(y.astype(str), r"classes are \[0, 1\]"), (changed(y, 7, np.nan), "row 7"), (y + 0.5, "continuous")],
)
def test_score_refuses_labels_that_could_only_count_as_wrong(labels, message):
    with pytest.raises(InputError, match=message):
        LogisticRegression().fit(X, y).score(X, labels)
