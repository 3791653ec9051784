"""Descent knows when there is no optimum to reach."""

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from logitkit import SGDLogisticRegression


def test_a_flag_that_only_one_class_has_leaves_no_optimum():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=100), np.arange(100) < 5])
    y = (rng.logistic(size=100) < X[:, 0]) | (X[:, 1] > 0)
    with pytest.warns(ConvergenceWarning, match="separated"):
        model = SGDLogisticRegression(penalty=None, random_state=0).fit(X, y)
    assert (model.converged_, model.gap_) == (False, np.inf)
    y[0] = False
    assert SGDLogisticRegression(penalty=None, random_state=0).fit(X, y).converged_
