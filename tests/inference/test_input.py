import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from logitkit import InputError, infer
from logitkit.cli.file_columns import FileColumns
from logitkit.tables.reading import read_table


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x + agee", r"no column 'agee'. Did you mean 'age'\?\n  y ~ x \+ agee\n          \^\^\^\^$"),
        ("Y ~ x", "Did you mean 'y'"),
        ("y ~ scale(X)", "Did you mean 'x'"),
        ("y ~ lg(age)", "no function 'lg'. Did you mean 'log'"),
        ("y ~ x age", r"Missing operator.*\n  y ~ x age\n      \^"),
        ("y ~ (x + age", r"\n      \^"),
        ("y ~ x +", r"\n        \^"),
        ("y ~ log(age +)", r"\n      \^"),
        ("y ~ x + (1 | site)", r"\^"),
        ("x + age", "no outcome"),
        ("", "no outcome"),
        ("y ~ 0", "no terms"),
        ("y ~ y + x", "both sides"),
        ("cbind(y, count) ~ x", "trials="),
        ("y ~ x + offset(shift)", "offset="),
        ("y ~ I(x^2)", r"\*\*"),
        ("y ~ log(count)", r"'log\(count\)' is -inf in the row with index \d"),
        ("y ~ log(x)", "is nan"),
        ("y ~ C(group, Treatment('z'))", "'z'"),
        ("y ~ C(group, levels=['a', 'b'])", "lacks 'c'"),
        ("x ~ age", "300 different values"),
        ("I(age > 0) ~ x", "always 'True'"),
        ("y ~ C(x):C(age)", "more than 2,000 coefficients"),
    ],
)
def test_a_bad_formula_is_explained(people, formula, message):
    with pytest.raises(InputError, match=message):
        infer(formula, people)


@pytest.mark.parametrize(
    ("outcome", "options", "message"),
    [
        ("y", {"cov": "HC4"}, "cov must be"),
        ("y", {"interval": "exact"}, "interval must be"),
        ("y", {"level": 95}, "level must"),
        ("y", {"firth": True, "cov": "HC0"}, "cov does not apply"),
        ("y", {"firth": True, "cluster": "site"}, "cluster does not apply"),
        ("y", {"interval": "profile", "cov": "HC1"}, "cannot honour cov"),
        ("y", {"cluster": "site", "cov": "HC3"}, "does not apply with cluster"),
        ("y", {"cluster": np.ones(300)}, "same value"),
        ("y", {"cluster": "sight"}, "cluster: .*'sight'"),
        ("y", {"weights": [1, 2]}, "each of the 300 rows"),
        ("y", {"weights": -np.ones(300)}, "not negative"),
        ("y", {"weights": np.full(300, 0.5)}, "whole numbers"),
        ("y", {"weights": np.zeros(300)}, "zero weight"),
        ("y", {"weights": pd.Series(1, index=range(299, -1, -1))}, "another order"),
        ("y", {"offset": "group"}, "must be numbers"),
        ("y", {"offset": np.full(300, np.inf)}, "infinite"),
        ("y", {"offset": np.full(300, np.nan)}, "no complete rows: 'offset'"),
        ("y", {"trials": "count"}, "1 successes out of 0 trials"),
        ("shift", {"trials": "age"}, "counts successes"),
        ("kind", {"trials": "age"}, "holds labels"),
        ("kind", {"firth": True}, "firth applies to two classes"),
        ("kind", {"offset": "shift"}, "offset applies to two classes"),
        ("kind", {"cov": "HC2"}, "applies to two classes"),
    ],
)
def test_an_option_that_does_not_apply_is_refused(people, outcome, options, message):
    with pytest.raises(InputError, match=message):
        infer(f"{outcome} ~ x", people, **options)


def test_robust_fits_refuse_likelihood_ratio_tests_and_warn_of_few_clusters(people):
    with pytest.warns(UserWarning, match="only 3 clusters"):
        result = infer("y ~ x + C(count)", people, cluster="group")
    with pytest.raises(InputError, match="wald_tests"):
        result.lr_tests()
    assert result.wald_tests()["p"].tolist() == pytest.approx([result.table["p"]["x"], np.nan], nan_ok=True)


def test_names_and_cells_are_never_evaluated(people, tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    frame = pd.DataFrame({"y": people["y"], code: people["x"], "{a} + `b": people["group"].replace("b", code)})
    result = infer("y ~ .", frame)
    assert len(result.summary().sections) == 4
    assert_allclose(result.predict(frame), infer("y ~ x + group", people).predict())
    assert code in result.table.index
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["scale", "C", "np", "class", "a.b", "monthly fee", "2", "a:b", "größe"])
def test_any_name_can_be_a_column(people, name):
    expected = infer("y ~ age + log(age)", people)
    result = infer(f"y ~ `{name}` + log(Q('{name}'))", people.rename(columns={"age": name}))
    assert_allclose(result.margins(), expected.margins())
    assert_allclose(infer("y ~ .", {"y": people["y"], name: people["age"]}).table, infer("y ~ age", people).table)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.rename(columns={"x": "Intercept"}), "Two coefficients"),
        (lambda d: d.rename(columns={"x": 1}), "named '1'"),
        (lambda d: d.rename(columns={"x": "group"}), "2 columns are named"),
        (lambda d: d.replace("b", "__b"), "underscores"),
        (lambda d: d.assign(x=[" ", *map(str, d["x"][1:])]), "numbers as text because of ' '"),
        (lambda d: d[:0], "no complete rows"),
        (lambda d: d.to_numpy(), "must be a DataFrame"),
    ],
)
def test_a_table_that_would_be_misread_is_refused(people, change, message):
    with pytest.raises(InputError, match=message):
        infer("y ~ .", change(people[["y", "x", "group"]]))


@pytest.mark.parametrize(
    "kind", ["polars", "lazy", "arrow", "nullable", "arrow types", "objects", "records", "csv", "parquet"]
)
def test_every_kind_of_table_gives_the_same_fit(people, kind, tmp_path):
    polars = pytest.importorskip("polars")
    people.loc[5, "x"], people.loc[6, "group"] = np.nan, None
    people.to_csv(tmp_path / "t.csv", index=False)
    people.to_parquet(tmp_path / "t.parquet")
    data = {
        "polars": polars.from_pandas(people).cast({"group": polars.Categorical}),
        "lazy": polars.from_pandas(people).lazy(),
        "arrow": polars.from_pandas(people).to_arrow(),
        "nullable": people.convert_dtypes(),
        "arrow types": people.convert_dtypes(dtype_backend="pyarrow"),
        "objects": people.astype(object),
        "records": people.to_dict("records"),
    }.get(kind)
    if data is None:
        data = FileColumns(read_table(tmp_path / f"t.{kind}"))
    formula = "y ~ x + group + C(count)"
    result, expected = infer(formula, data, cluster="site"), infer(formula, people, cluster="site")
    assert_frame_equal(result.table, expected.table)
    assert_frame_equal(result.margins(), expected.margins())
    assert_frame_equal(result.predict(data), expected.predict(people))


def test_small_integers_do_not_overflow_and_dates_count_days(people):
    changed = people.assign(age=people["age"].astype(np.int8), site=pd.to_datetime(people["site"], unit="D"))
    formula = "y ~ I(age**2) + site"
    assert_frame_equal(infer(formula, changed).table, infer(formula, people).table)


def test_the_data_is_left_alone_and_the_result_stands_alone(people):
    before = people.copy()
    result = infer("y ~ x + C(group)", people, offset="shift")
    assert_frame_equal(people, before)
    assert str(pickle.loads(pickle.dumps(result)).summary()) == str(result.summary())


def test_reference_levels_can_be_chosen_and_are_stated(people):
    people["size"] = pd.Categorical(people["group"], ["unused", "c", "b", "a"])
    result = infer("C(kind, Treatment('mid')) ~ size + C(count, Treatment(2))", people)
    assert result.classes == ["mid", "high", "low"]
    assert result.reference_levels == {"size": "c", "C(count, Treatment(2))": 2}
    assert "size = c" in str(result)
    assert infer("C(y, Treatment(1)) ~ x", people).event == 0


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
