import sqlite3
import sys
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from export.spelled import WRITTEN_DATES, model_of
from numpy.testing import assert_allclose
from tables.applicants import applicants, awkward_applicants, random_model

from logitkit import InputError, train
from logitkit.export.formula import ColumnInput, FieldSource, Formula, LevelSlots, Lookup
from logitkit.tables.reading import ReadOptions

duckdb = pytest.importorskip("duckdb")
sqlglot = pytest.importorskip("sqlglot")
write_query = pytest.importorskip("logitkit.export.sql.query").write_query

TABLE = 'loan "book"; DROP TABLE t --'
TYPES = {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN", "M": "TIMESTAMP", "O": "TEXT"}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class Database:
    """Stores rows in the types that they have, and runs a model's query on them."""

    def __init__(self, dialect, connection):
        self.dialect = dialect
        self.connection = connection

    def store(self, rows, types=None):
        types = {name: TYPES[rows[name].dtype.kind] for name in rows} | (types or {})
        columns = ", ".join(f"{quoted(name)} {kind}" for name, kind in types.items())
        self.connection.execute(f"DROP TABLE IF EXISTS {quoted(TABLE)}")
        self.connection.execute(f"CREATE TABLE {quoted(TABLE)} ({columns})")
        cells = rows.astype(object).where(rows.notna(), None).to_numpy().ravel()
        cells = [str(cell) if isinstance(cell, pd.Timestamp) else cell for cell in cells]
        marks = "(" + ", ".join(["%s" if self.dialect == "postgres" else "?"] * rows.shape[1]) + ")"
        self.connection.execute(f"INSERT INTO {quoted(TABLE)} VALUES {', '.join([marks] * len(rows))}", cells)

    def score(self, model, **options):
        result = self.connection.execute(model.to_sql(TABLE, self.dialect, **options))
        return pd.DataFrame(result.fetchall(), columns=[column[0] for column in result.description])

    def check(self, model, rows, types=None):
        self.store(rows, types)
        found, expected = self.score(model), model.predict(rows).reset_index(drop=True)
        assert list(found) == list(expected)
        for heading in expected:
            if heading.startswith("probability_"):
                assert_allclose(found[heading], expected[heading], rtol=0, atol=1e-9)
            else:
                assert found[heading].fillna("").tolist() == expected[heading].fillna("").tolist()


@pytest.fixture(params=["duckdb", "sqlite", "postgres"])
def database(request):
    if request.param == "postgres":
        yield Database("postgres", request.getfixturevalue("postgres"))
        return
    with closing(duckdb.connect() if request.param == "duckdb" else sqlite3.connect(":memory:")) as connection:
        yield Database(request.param, connection)


def test_every_kind_of_term_and_cell_agrees_with_predict(database, generated):
    database.check(*generated)


def test_public_tables_agree_with_predict(database, public):
    database.check(*public)


def test_a_column_may_be_stored_in_another_type(database):
    rows = applicants(60, seed=3).drop(columns="outcome")
    as_text = rows["age"].map(lambda age: " n/a" if np.isnan(age) else f" {age}")
    stored = rows.assign(owner=rows["owner"] == "yes", zip=rows["zip"].astype(float), age=as_text)
    database.check(random_model("additive", 2), stored.assign(opened=rows["opened"].dt.strftime("%Y-%m-%dT%H:%M:%S")))
    zoned = stored.assign(opened=rows["opened"].dt.strftime("%Y-%m-%d %H:%M:%S-05:00"))
    database.check(random_model("additive", 2), zoned)
    database.check(random_model("additive", 2), zoned, {"opened": "TIMESTAMPTZ"})


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["1%", "12.5%", "40%", "0"], {}),
        (["$5.25", "$1,200.50", "$2,000", None], {}),
        (["50 kg", "72.5 kg", "90 kg"], {"roles": {"x": "numeric"}}),
        (["9:30", "13:45", "22:10:30"], {"roles": {"x": "numeric"}}),
        ([45000.0, 45100.75, 45400.0, None], {"roles": {"x": "date"}}),
        ([1_600_000_000_500, 1_650_000_000_000, 1_700_000_000_000], {"roles": {"x": "date"}}),
        ([20200131, 20210630, 20231201], {"roles": {"x": "date"}}),
        *((cells, {"roles": {"x": "date"}}) for cells in WRITTEN_DATES),
        (["31JAN2024", "05MAR2021", "17OCT2022"], {"roles": {"x": "date"}}),
        (["1.200,50", "1.300", "-0,125", "2 400,5", "7", None], {}),
        (["1.200,50 €", "EUR 1.300", "15,5-", "(20,25 €)"], {}),
        (["(1,200.50)", "1,20,000", "1'300.5", "\u22124.5", "0.125"], {}),
        (["1,5 %", "12,25%", "40%"], {}),
        (["12:10 am", "9:30 AM", "12:45 pm", "7 PM", "11:15:30 pm"], {"roles": {"x": "numeric"}}),
        ([1e-5, 2.5e-10, 1 / 3, 0.1 + 0.2, 2.0], {"roles": {"x": "categorical"}}),
        (["CC", "Cc", "cc"], {}),
        ([1.0, 5.0, 9.0, -99.0], {"reading": ReadOptions(missing=["-99"])}),
        (["a", "b", "Refused"], {"reading": ReadOptions(missing=["refused"])}),
    ],
    ids=lambda value: str(value[0]) if isinstance(value, list) else "",
)
def test_the_ways_of_writing_a_column_that_training_recorded(database, cells, options):
    model = model_of(cells, **options)
    rows = pd.DataFrame({"x": cells})
    assert len(np.unique(model.predict_proba(rows)[:, 1])) == len(cells)
    database.check(model, rows)


@pytest.mark.parametrize(
    ("cells", "bad"),
    [
        ([1.0, 2.0], "lots"),
        ([1.0, 2.0], "1,5"),
        (["1.5", "2.5"], "0,125"),
        (["1.5", "2.5"], "1234,567"),
        (["1,5", "2,5"], "12.5"),
        (["2024-01-01", "2024-06-01"], "01/02/2024"),
        (["2024-01-01", "2024-06-01"], "2024-02-31"),
        (["31/01/2024", "01/06/2024"], "soon"),
        (["1%", "9%"], "4321"),
    ],
)
def test_a_cell_that_cannot_be_read_stops_the_query(database, cells, bad):
    database.store(pd.DataFrame({"x": [bad]}))
    with pytest.raises(Exception, match=bad):
        database.score(model_of(cells))


def test_a_stored_number_is_not_read_by_the_decimal_comma_of_training(database):
    database.check(model_of(["1.200,50", "2,5", "700"]), pd.DataFrame({"x": [1.234, 1200.5, np.nan]}))


@pytest.fixture(scope="module", params=[2, 3])
def many_levels(request):
    rng = np.random.default_rng(0)
    shops = np.array([f"O'Shop {number}" for number in range(300)], dtype=object)
    codes = np.concatenate([np.repeat(np.arange(250), 12), np.arange(250, 300)])
    frame = pd.DataFrame({"shop": shops[codes], "y": (codes + (rng.random(len(codes)) < 0.3)) % request.param})
    model = train(frame, "y", C=1, test=frame[::3], roles={"shop": "categorical"})
    return model, pd.DataFrame({"shop": rng.permutation([*shops, "o'SHOP  7", "new", None])})


def test_many_levels_are_joined_from_a_table_and_the_rows_keep_their_order(database, many_levels):
    assert many_levels[0].to_sql("t", database.dialect).count("LEFT JOIN") == 1
    database.check(*many_levels)


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake", "spark"])
def test_the_other_dialects_parse_with_a_table_of_levels(dialect, many_levels):
    (query,) = sqlglot.parse(many_levels[0].to_sql("t", dialect), read=dialect)
    assert "o'shop 7" in {literal.this for literal in query.find_all(sqlglot.exp.Literal)}


def test_sqlite_indexes_each_table_of_20_000_levels():
    slots = {f"level {slot}": slot for slot in range(20_000)}
    effects = {(slot,): (slot / len(slots),) for slot in slots.values()}
    terms = [Lookup((LevelSlots(FieldSource(column), slots, len(slots)),), effects) for column in "ab"]
    formula = Formula(dict.fromkeys("ab", ColumnInput("level", ("",))), terms, (0.0,), [0, 1], threshold=0.5)
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE TABLE t (a TEXT, b TEXT)")
        plan = connection.execute(f"EXPLAIN QUERY PLAN {write_query(formula, 't', 'sqlite', {})}").fetchall()
    assert sum("INDEX" in step for *_, step in plan) == 2


def test_a_missing_column_stops_the_query(database):
    database.store(awkward_applicants().drop(columns="town"))
    with pytest.raises(Exception, match="town"):
        database.score(random_model("linear", 2))


def test_extreme_scores_do_not_overflow(database):
    database.check(model_of([1.0, 2.0]), pd.DataFrame({"x": [-1e30, 1e30]}))


def test_boolean_classes_and_a_model_in_which_no_column_has_an_effect(database):
    frame = pd.DataFrame({"x": np.arange(40.0) % 7, "y": np.arange(40) % 3 > 0})
    database.check(train(frame, "y", penalty="l1", C=1e-3, test=frame[::2]), frame[["x"]])


def test_kept_columns_come_first_and_never_hide_a_result(database):
    database.store(pd.DataFrame({"x": [1.0, 2.0], "prediction": ["old", "older"]}))
    found = database.score(model_of([1.0, 2.0]), keep=["prediction"])
    assert list(found) == ["input_prediction", "prediction", "probability_0", "probability_1"]
    assert found["input_prediction"].tolist() == ["old", "older"]


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake", "spark"])
def test_the_other_dialects_parse_as_one_select_in_which_names_and_levels_stay_text(dialect):
    model = random_model("additive", 2)
    (query,) = sqlglot.parse(model.to_sql(["risk", TABLE], dialect), read=dialect)
    assert query.named_selects == list(model.predict(awkward_applicants()))
    assert (TABLE, "risk") in {(table.name, table.db) for table in query.find_all(sqlglot.exp.Table)}
    levels = {"o'neil & sons", 'say "hi"; drop table t;--', "back\\slash"}
    assert levels <= {literal.this for literal in query.find_all(sqlglot.exp.Literal)}


def test_what_cannot_be_exported_is_refused_by_name(with_text, monkeypatch):
    with pytest.raises(InputError, match=r"Column 'note' is text.*ignore=\['note'\]"):
        with_text.to_sql("t")
    model = random_model("linear", 2)
    with pytest.raises(InputError, match=r"one of duckdb, .* not 'oracle'"):
        model.to_sql("t", "oracle")
    with pytest.raises(InputError, match="table's name"):
        model.to_sql("")
    for module in [name for name in sys.modules if name.startswith("logitkit.export.sql.")]:
        monkeypatch.delitem(sys.modules, module)
    monkeypatch.setitem(sys.modules, "sqlglot", None)
    with pytest.raises(InputError, match=r"pip install 'logitkit\[sql\]'"):
        model.to_sql("t")
