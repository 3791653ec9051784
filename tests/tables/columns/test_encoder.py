import pickle

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from tables.customers import customers

from logitkit.tables.columns.encoder import Encoder
from logitkit.tables.columns.fields import read_fields
from logitkit.tables.columns.roles import assign_roles
from logitkit.tables.columns.schema import ColumnRole
from logitkit.tables.reading import iter_tables, read_table


def fields(cells, role):
    return read_fields(read_table(pd.DataFrame({"x": cells})), [ColumnRole(name="x", role=role, reason="")])


def test_a_blank_number_is_the_median_and_an_indicator():
    encoder = Encoder.learn(fields([1, 2, 9, None], "numeric"))
    filled = np.array([1, 2, 9, 2])
    expected = [[(5 - filled.mean()) / filled.std(), 0], [(2 - filled.mean()) / filled.std(), 1]]
    assert_allclose(encoder.encode(fields([5, None], "numeric"), dense=True), expected)


def test_rare_levels_are_pooled_and_a_new_one_has_no_indicator():
    encoder = Encoder.learn(fields(["a", "a", "B", "b", None, None, "c", "d"], "categorical"))
    assert encoder.feature_names() == ["x = (blank)", "x = a", "x = b", "x = (rare values)"]
    found = encoder.encode(fields([" A", "d", "new", ""], "categorical")).toarray()
    assert found.tolist() == [[0, 1, 0, 0], [0, 0, 0, 1], [0, 0, 0, 0], [1, 0, 0, 0]]


def test_words_equal_scikit_learn_and_come_from_the_training_rows_alone():
    notes = [*customers(100)["note"], "zebra zebra bill", "zebra the THE the", ""]
    parsed = fields(notes, "text")
    encoder = Encoder.learn(parsed.take(np.arange(100)))
    reference = TfidfVectorizer(min_df=2, sublinear_tf=True).fit(notes[:100])
    assert encoder.encodings[0].words == reference.get_feature_names_out().tolist()
    assert_allclose(encoder.encode(parsed).toarray(), reference.transform(notes).toarray())


def test_a_date_gives_its_time_month_and_weekday():
    parsed = fields(["2024-02-29", "1969-12-31"] * 50, "date")
    encoder = Encoder.learn(parsed)
    features = dict(zip(encoder.feature_names(), encoder.encode(parsed, dense=True)[0], strict=True))
    assert features == {
        "x (days since 1970)": 1,
        "x (month) = Feb": 1,
        "x (month) = Dec": 0,
        "x (weekday) = Thu": 1,
        "x (weekday) = Wed": 0,
    }


def test_a_few_dates_give_only_a_trend_which_stops_at_the_last_of_them():
    encoder = Encoder.learn(fields(["2024-01-01", "2024-02-09"] * 10, "date"))
    assert encoder.encode(fields(["2024-02-09", "2031-01-01"], "date"), dense=True).tolist() == [[1], [1]]


def test_a_pickled_encoder_gives_the_same_bits_batch_by_batch():
    table = read_table(customers(150))
    columns = assign_roles(table, "Churn", {})
    encoder = Encoder.learn(read_fields(table, columns))
    copy = pickle.loads(pickle.dumps(encoder))
    batches = [copy.encode(read_fields(batch, columns)) for batch in iter_tables(customers(150), batch_rows=37)]
    assert_array_equal(sparse.vstack(batches).toarray(), encoder.encode(read_fields(table, columns), dense=True))
