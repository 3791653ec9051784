"""A bad index reaches no kernel, and pandas' row labels are never silently overruled."""

import numpy as np
import pandas as pd
import pytest
from reference import make_data
from scipy import sparse

from logitkit import InputError, LogisticRegression, LogisticRegressionCV, SGDLogisticRegression, logistic_path

X, y = make_data(0, 60, 4)
FRAME = pd.DataFrame(X).add_prefix("x")
USES = {
    "fit": lambda X, y: LogisticRegression().fit(X, y),
    "tune": lambda X, y: LogisticRegressionCV().fit(X, y),
    "path": logistic_path,
    "partial_fit": lambda X, y: SGDLogisticRegression().partial_fit(X, y, classes=[0, 1]),
    "score": lambda rows, labels: LogisticRegression().fit(FRAME if hasattr(rows, "loc") else X, y).score(rows, labels),
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("value", [-1, 1000])
@pytest.mark.parametrize(
    ("kind", "part"),
    [("csr", "indices"), ("csr", "indptr"), ("csc", "indices"), ("bsr", "indices"), ("coo", "row"), ("coo", "col")],
)
def test_a_sparse_index_out_of_range(use, kind, part, value):
    matrix = sparse.csr_array(X).asformat(kind)
    getattr(matrix, part)[-1] = value
    with pytest.raises(InputError, match="damaged sparse matrix"):
        USES[use](matrix, y)


@pytest.mark.parametrize("part", ["indices", "indptr"])
@pytest.mark.parametrize("change", [lambda old: old.astype(">i4"), lambda old: old[:, None], lambda old: old * 1.0])
def test_index_arrays_that_scipy_would_not_build(change, part):
    matrix = sparse.csr_array(X)
    setattr(matrix, part, change(getattr(matrix, part)))
    with pytest.raises(InputError, match="damaged sparse matrix"):
        LogisticRegression().fit(matrix, y)


def test_the_last_column_is_in_range_and_the_next_is_not():
    matrix = sparse.csr_array(X)
    assert LogisticRegression().fit(matrix, y).converged_
    matrix.indices += 1
    with pytest.raises(InputError, match="subtract 1"):
        LogisticRegression().fit(matrix, y)


def test_a_code_that_stands_for_no_category():
    town = pd.Categorical.from_codes(np.arange(60) % 3, ["bath", "york"], validate=False)
    with pytest.raises(InputError, match="'town' is damaged"):
        LogisticRegression().fit(FRAME.assign(town=town), y)


@pytest.mark.parametrize("use", USES)
def test_labels_with_the_same_index_in_another_order(use):
    with pytest.raises(InputError, match=r"y\.loc\[X\.index\]"):
        USES[use](FRAME.sort_values("x0"), pd.Series(y))


@pytest.mark.parametrize("name", ["sample_weight", "offset", "groups"])
def test_other_companions_in_another_order(name):
    with pytest.raises(InputError, match=f"X and {name} have the same index"):
        LogisticRegressionCV().fit(FRAME, y, **{name: pd.Series(np.arange(60) % 7)[::-1]})


def test_an_unrelated_index_is_matched_by_position():
    model = LogisticRegression().fit(FRAME.set_axis(np.arange(60)[::-1] + 5), pd.Series(y))
    np.testing.assert_allclose(model.coef_, LogisticRegression().fit(X, y).coef_)
