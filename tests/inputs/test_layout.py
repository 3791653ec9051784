"""Options that are labelled with the names of X's columns."""

import numpy as np
import pandas as pd
import pytest
from reference import make_data

from logitkit import InputError, LogisticRegression

X, y = make_data(0, 100, 3)
FRAME = pd.DataFrame(X, columns=["age", "debt", "rent"])
MISSPELT = pd.Series([1, 2, 3], ["debt", "age", "rnet"])


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("penalty_factor", MISSPELT),
        ("penalty_groups", MISSPELT),
        ("bounds", (None, MISSPELT)),
        ("penalty_matrix", pd.DataFrame(np.eye(3), MISSPELT.index, MISSPELT.index)),
    ],
)
def test_one_misspelt_label_does_not_move_the_others_to_the_wrong_columns(option, value):
    with pytest.raises(InputError, match=f"{option} .* no label 'rent'"):
        LogisticRegression(l1_ratio=0.5, **{option: value}).fit(FRAME, y)


@pytest.mark.parametrize("labels", [[0, 1, 2], ["age", "debt", "other"]])
def test_labels_that_contradict_no_column_go_by_position(labels):
    factors = [1, 50, 3]
    expected = LogisticRegression(penalty_factor=factors).fit(FRAME, y)
    found = LogisticRegression(penalty_factor=pd.Series(factors, labels)).fit(FRAME, y)
    np.testing.assert_array_equal(found.coef_, expected.coef_)
