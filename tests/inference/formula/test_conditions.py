import numpy as np
import pandas as pd
import pytest

from logitkit import infer
from logitkit.inference.formula.columns import columns_of
from logitkit.inference.formula.survey import read_domain

TABLE = pd.DataFrame(
    {
        "age": [20, 35, 50, np.nan, 70],
        "smokes": [True, False, True, True, False],
        "male": [1, 1, 0, 0, 1],
        "home town": ["a & b", "c", "d", "c", None],
    }
)


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("age > 30 & smokes", [2]),
        ("age > 30 & male == 1", [1, 4]),
        ("(age > 30) & (male == 1)", [1, 4]),
        ("age > 30 and not male", [2]),
        ("30 < age <= 50", [1, 2]),
        ("age > 60 | smokes", [0, 2, 3, 4]),
        ("!(age > 30 & male)", [0, 2, 3]),
        ("~smokes & age != 35", [4]),
        ("smokes == TRUE", [0, 2, 3]),
        ("`home town` in ['c', 'a & b']", [0, 1, 3]),
        ("`home town` not in ['c']", [0, 2]),
        ("age %in% [20, 70]", [0, 4]),
        ("np.where((age > 30) & smokes, 1, 0)", [2]),
    ],
)
def test_a_domain_has_the_rows_that_r_s_subset_gives(condition, rows):
    assert np.flatnonzero(read_domain(condition, columns_of(TABLE))).tolist() == rows


def test_the_paper_s_table_states_the_domain(voters):
    result = infer("vote ~ selfLR", voters, sampling_weights="w", domain="age > 30 & educ > 2")
    assert "Restricted to age > 30 & educ > 2." in str(result.publication_table())
