"""A pass meets every row that counts, once."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from logitkit.data.spans import equal_shares, weighted_spans
from logitkit.inputs.training_set import prepare


@given(st.lists(st.integers(1, 1500), min_size=2, max_size=8), st.integers(1, 9))
def test_shares_hold_every_row_with_weight_in_order(lengths, count):
    weights = np.repeat(np.arange(len(lengths)) % 2, lengths)
    shares = equal_shares(weighted_spans(weights), count)
    rows = [[row for span in share for row in range(*span)] for share in shares]
    met = np.concatenate(rows)
    assert met[weights[met] > 0].tolist() == np.flatnonzero(weights).tolist()
    assert len(shares) <= count
    assert len({len(own) for own in rows[:-1]}) <= 1


@pytest.mark.parametrize(("columns", "spans"), [(10, 2), (4000, 1)])
def test_a_fold_of_wide_sparse_rows_is_not_cut_up_to_skip_a_few(columns, spans):
    X = sparse.csr_array((np.ones(5000), np.arange(5000) % columns, np.arange(5001)))
    rows = prepare(X, np.arange(5000) % 2, n_jobs=1).rows.fold(np.arange(5000) // 1000 != 2)
    assert rows.reduce(lambda block: 1, seconds=0.01) == spans


@pytest.mark.parametrize(("is_fold", "expected"), [(True, 4000), (False, 5000)])
def test_only_a_fold_skips_its_rows_of_no_weight(is_fold, expected):
    X, y, counts = np.ones((5000, 1)), np.arange(5000) % 2, np.arange(5000) // 1000 != 2
    rows = prepare(X, y).rows.fold(counts) if is_fold else prepare(X, y, counts).rows
    assert rows.reduce(lambda block: block.matrix.shape.rows, seconds=1) == expected
