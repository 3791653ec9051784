import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from logitkit import InputError, infer
from logitkit.cli.file_columns import FileColumns
from logitkit.tables.reading import read_table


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


def test_one_row_may_be_a_dict_and_a_path_is_pointed_to_the_command(people):
    result = infer("y ~ x + group", people)
    assert_frame_equal(result.predict({"x": 1, "group": "b"}), result.predict({"x": [1], "group": ["b"]}))
    with pytest.raises(InputError, match="logitkit infer FILE"):
        infer("y ~ x", "people.csv")


def test_a_level_spelled_none_is_a_level_under_c(people, tmp_path):
    people["drinks"] = people["count"].astype(object).replace({0: "None"})
    people.loc[0, "drinks"] = "NA"
    people.to_csv(tmp_path / "t.csv", index=False)
    result = infer("y ~ C(drinks, Treatment(2))", FileColumns(read_table(tmp_path / "t.csv")))
    assert result.n_incomplete == 1
    assert result.deviance == pytest.approx(infer("y ~ C(count)", people[1:]).deviance)
    assert result.table.index[-1].endswith("[T.None]")
