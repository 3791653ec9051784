"""An L1 penalty that lets no column in."""

import numpy as np
import pytest
from reference import violation, word_counts

from logitkit import InputError, LogisticRegression


def least_strength(X, y):
    """At which the null model is optimal."""
    shares = np.eye(y.max() + 1)[y]
    return np.abs(X.T @ (shares - shares.mean(axis=0))).max()


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(("ratio", "is_null"), [(1.001, True), (0.999, False)])
def test_the_null_model_is_returned_only_where_it_is_optimal(classes, ratio, is_null):
    X, y = word_counts(0, 200, 400, classes)
    alpha = ratio * least_strength(X, y)
    model = LogisticRegression(alpha=alpha, l1_ratio=1).fit(X, y)
    assert (model.solver_ == "null") == is_null
    assert model.coef_.any() != is_null
    assert model.converged_
    assert violation(X, y, model.coef_, model.intercept_, l1=alpha) < 1e-9


def test_an_offset_still_moves_the_intercept():
    X, y = word_counts(0, 200, 400)
    offset = np.full(200, 3.0)
    plain, shifted = (LogisticRegression(C=1e-3, l1_ratio=1).fit(X, y, offset=each) for each in (None, offset))
    assert shifted.intercept_ == pytest.approx(plain.intercept_ - 3)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_cell_is_named(bad):
    X, y = word_counts(0, 200, 400)
    X.data[0] = bad
    with pytest.raises(InputError, match=f"column {X.indices[0]}, row 0"):
        LogisticRegression(C=1e-3, l1_ratio=1).fit(X, y)
