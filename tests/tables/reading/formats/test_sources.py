import datetime
import gzip
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import dump_svmlight_file

from logitkit.errors import InputError
from logitkit.tables.reading import ReadOptions, iter_tables, read_table

LIBSVM = ReadOptions(format="libsvm")
DATA = {
    "id": ["007", "008", "009"],
    "spend": [1.234, None, 20.0],
    "visits": [1, 2, 3],
    "joined": [datetime.datetime(2024, 2, 1), datetime.datetime(2024, 2, 3, 9, 30), None],
    "member": [True, False, True],
    "nothing": [None, None, None],
}


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path / "book.xlsx")
    return path / "book.xlsx"


def parquet(path):
    pd.DataFrame(DATA, index=[5, 9, 2]).to_parquet(path / "data.parquet")
    return path / "data.parquet"


SOURCES = {
    "pandas": lambda _: pd.DataFrame(DATA),
    "pandas objects": lambda _: pd.DataFrame(DATA, dtype=object),
    "pandas nullable": lambda _: pd.DataFrame(DATA).convert_dtypes(),
    "pandas named index": lambda _: pd.DataFrame(DATA).set_index("id"),
    "polars": lambda _: pl.DataFrame(DATA),
    "polars lazy": lambda _: pl.LazyFrame(DATA),
    "arrow": lambda _: pa.table(DATA),
    "parquet": parquet,
    "xlsx": lambda path: workbook(path, data=[["Title"], [], list(DATA), *zip(*DATA.values(), strict=True)]),
}


@pytest.mark.parametrize("kind", SOURCES)
def test_every_source_gives_the_same_table(tmp_path, kind):
    source = SOURCES[kind](tmp_path)
    table = read_table(source)
    assert table.columns == tuple(DATA)
    assert [table.column(name).detect().kind for name in DATA] == ["number"] * 3 + ["date", "text", "empty"]
    assert table.column("id").original().to_pylist() == DATA["id"]
    assert table.column("spend").text().to_pylist() == ["1.234", None, "20"]
    assert table.column("member").text().to_pylist() == ["true", "false", "true"]
    assert_array_equal(table.column("spend").numbers(), [1.234, np.nan, 20])
    assert_array_equal(table.column("joined").dates(), np.array(DATA["joined"], "datetime64[s]"))
    assert np.isnan(table.column("nothing").numbers()).all()
    assert np.isnat(table.column("nothing").dates()).all()
    batches = [batch.column("visits").numbers().tolist() for batch in iter_tables(source, batch_rows=2)]
    assert batches == [[1, 2], [3]]


def test_unusual_column_types():
    frame = pd.DataFrame(
        {
            "mixed": [1, "2.5"],
            "level": pd.Categorical([3, None]),
            "band": pd.cut([1, 5], [0, 2, 9]),
            "price": [Decimal("1.10"), None],
            "zoned": pd.to_datetime(["2024-01-01 01:00+01:00"] * 2),
            "wait": pd.to_timedelta([90, None], unit="s"),
            "lists": [[1], [2, 3]],
            7: [2**60 + 1, 0],
        }
    )
    column = read_table(frame).column
    assert column("mixed").numbers().tolist() == [1, 2.5]
    assert (column("level").is_categorical, column("level").text().to_pylist()) == (True, ["3", None])
    assert column("band").text().to_pylist() == ["(0, 2]", "(2, 9]"]
    assert column("price").numbers()[0] == pytest.approx(1.1, rel=1e-15)
    assert column("zoned").dates()[0] == np.datetime64("2024-01-01T00:00")
    assert_array_equal(column("wait").numbers(), [90, np.nan])
    assert column("lists").detect().kind == "text"
    assert column("7").original()[0].as_py() == str(2**60 + 1)
    levels = pl.DataFrame({"x": pl.Series(["a", None], dtype=pl.Categorical)})
    assert read_table(levels).column("x").text().to_pylist() == ["a", None]
    with pytest.raises(InputError, match="row 2 of the DataFrame: 'inf'"):
        read_table(pd.DataFrame({"x": [1, np.inf]})).column("x").numbers()
    with pytest.raises(InputError, match="no rows"):
        read_table(frame[:0])


def test_choosing_a_sheet(tmp_path):
    old, new = [["a", "b"], [1, 2]], [["a", "c"], [3, 4], [], [5, 6]]
    table = read_table(workbook(tmp_path, cover=[["Read me"]], new=new))
    assert (table.columns, table.place(1)) == (("a", "c"), "row 4 of book.xlsx")
    assert "'new' was read" in table.notes[0]
    path = workbook(tmp_path, old=old, new=new)
    with pytest.raises(InputError, match=r"'old', 'new'. Choose one with ReadOptions\(sheet="):
        read_table(path)
    with pytest.raises(InputError, match="no sheet 'newer'"):
        read_table(path, ReadOptions(sheet="newer"))
    for sheet in ("New", 2, "2"):
        assert read_table(path, ReadOptions(sheet=sheet)).n_rows == 2
    assert read_table(path, expected=["c"]).n_rows == 2


def test_stored_numbers_ignore_the_convention_of_text_beside_them(tmp_path):
    table = read_table(workbook(tmp_path, data=[["stored", "typed"], [1.234, "1,5"], [5, "2,5"]]))
    assert table.column("stored").numbers().tolist() == [1.234, 5]
    assert table.column("typed").numbers().tolist() == [1.5, 2.5]


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("zero_based", [True, False])
def test_libsvm_round_trip(tmp_path, saved, zero_based):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40, 9)) * (rng.random((40, 9)) < 0.4), rng.choice([-1, 1], 40)
    dump_svmlight_file(X, y, str(tmp_path / "x"), zero_based=zero_based, comment="made up " * 20, query_id=range(40))
    table = read_table(saved(gzip.compress((tmp_path / "x").read_bytes())), LIBSVM)
    np.testing.assert_allclose(table.matrix.toarray()[:, 1 - zero_based :], X, rtol=1e-15)
    assert table.column(table.label).text().to_pylist() == list(map(str, y))
    assert sum(batch.matrix.nnz for batch in iter_tables(tmp_path / "x", LIBSVM, batch_rows=7)) == np.count_nonzero(X)


def test_libsvm_rows_may_be_empty_or_unsorted(read):
    table = read("+1 3:1 1:2\r\n-1\r\n1.0 2:.5 # a remark\r\n")
    assert table.matrix.toarray().tolist() == [[0, 2, 0, 1], [0, 0, 0, 0], [0, 0, 0.5, 0]]
    assert table.column("label").text().to_pylist() == ["1", "-1", "1"]
    assert table.take(np.array([False, False, True])).place(0) == "line 3 of data.csv"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 4:", "'4:'"),
        ("1 2:nan", "'2:nan'"),
        ("1 2:1 2:1", "twice"),
        ("1 9999999999:1", "limit"),
        ("1 2:1e999", "finite"),
    ],
)
def test_bad_libsvm_lines_are_named(read, line, message):
    with pytest.raises(InputError, match=message) as raised:
        read(f"1 1:1\n-1 2:1\n{line}\n")
    assert "line 3 " in str(raised.value)
