"""A fold's features, which are made in blocks, must give the fit that the saved kind of encoder would."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from logitkit.tables.columns import fields as fields_module
from logitkit.tables.columns.encoder import Encoder
from logitkit.tables.columns.fields import FieldName, Fields, Levels
from logitkit.tables.training.fold_encoder import FoldColumns, FoldEncoder, RowSpaceEncoder

N_ROWS = 40
ALL = np.arange(N_ROWS)
TRAINING = np.flatnonzero(ALL % 4)
LEAST_ROWS = 4


@pytest.fixture
def fields(monkeypatch):
    monkeypatch.setattr(fields_module, "_CELLS_IN_A_BLOCK", 7 * N_ROWS)
    rng = np.random.default_rng(0)
    is_trained = np.isin(ALL, TRAINING)
    numbers = [np.where(rng.random(N_ROWS) < share, np.nan, rng.normal(5, 3, N_ROWS)) for share in [0, 0.2] * 20]
    numbers += [
        np.where(is_trained, np.nan, 1.0),
        np.where(is_trained, rng.normal(size=N_ROWS), np.nan),
        np.where(is_trained, 0.1, 7.0),
        np.where(ALL % 3, 1e9, np.nan),
    ]
    codes = [rng.geometric(0.5, N_ROWS).clip(max=8) - 1 for _ in range(110)]
    codes += [np.where(is_trained, 0, 1), ALL % 12]
    keys = [[f"level {letter}" for letter in "abcdefghijkl"[: own.max() + 1]] for own in codes]
    columns = [*numbers, *map(Levels, codes, keys, keys)]
    for column in columns:  # a copy of a row, which the others span
        values = column.codes if isinstance(column, Levels) else column
        values[2] = values[1]
    return Fields(N_ROWS, {FieldName(f"x{place}"): column for place, column in enumerate(columns)})


def products_with_training_rows(features):
    """All that a ridge sees of its features."""
    features = features.toarray() if sparse.issparse(features) else features
    return features @ features[TRAINING].T


@pytest.fixture
def expected(fields):
    features = Encoder.learn(fields.take(TRAINING), LEAST_ROWS).encode(fields, dense=True)
    return products_with_training_rows(features)


@pytest.mark.parametrize("is_dense", [True, False])
def test_blocks_give_the_saved_encoders_features(fields, expected, is_dense):
    features = FoldEncoder(FoldColumns(fields), TRAINING, LEAST_ROWS, is_dense).encode(ALL)
    assert sparse.issparse(features) != is_dense
    assert_allclose(products_with_training_rows(features), expected, atol=1e-10)


def test_the_row_space_keeps_the_products_with_fewer_features(fields, expected):
    wide = FoldEncoder(FoldColumns(fields), TRAINING, LEAST_ROWS, is_dense=False)
    features = RowSpaceEncoder(wide, TRAINING, N_ROWS).encode(ALL)
    assert features.shape == (N_ROWS, len(TRAINING) - 1)
    assert_allclose(products_with_training_rows(features), expected, atol=1e-8)
