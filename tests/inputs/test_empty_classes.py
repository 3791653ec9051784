"""A class with no weight takes no part in the fit, and keeps its column of probabilities."""

import numpy as np
import pytest
from reference import make_data

from logitkit import InputError, LogisticRegression, SGDLogisticRegression, logistic_path


@pytest.mark.parametrize("multi_class", ["auto", "ovr"])
@pytest.mark.parametrize(("classes", "empty"), [(3, 0), (3, 1), (3, 2), (4, 1)])
def test_the_others_are_fitted_as_if_its_rows_were_dropped(multi_class, classes, empty):
    X, y = make_data(0, 120, 3, classes)
    kept = y != empty
    model = LogisticRegression(multi_class=multi_class).fit(X, y, kept)
    expected = LogisticRegression(multi_class=multi_class).fit(X[kept], y[kept]).predict_proba(X)
    assert model.classes_.tolist() == list(range(classes))
    np.testing.assert_allclose(model.predict_proba(X), np.insert(expected, empty, 0, axis=1), atol=1e-9)
    path = logistic_path(X, y, Cs=[1.0], l1_ratio=0, multi_class=multi_class, class_weight={empty: 0})
    np.testing.assert_allclose(path.coefs[0], model.coef_, atol=1e-9)
    np.testing.assert_allclose(path.intercepts[0], model.intercept_, atol=1e-9)


def test_an_offset_still_has_a_column_for_each_class():
    X, y = make_data(0, 120, 3, 3)
    kept, log_odds = y != 1, X[:, 2] - X[:, 0]
    model = LogisticRegression().fit(X, y, kept, offset=X)
    expected = LogisticRegression().fit(X[kept], y[kept], offset=log_odds[kept]).predict_proba(X, log_odds)
    np.testing.assert_allclose(model.predict_proba(X, X)[:, [0, 2]], expected, atol=1e-9)


@pytest.mark.parametrize("only", [0, 1])
def test_the_only_class_with_sample_weight_is_always_predicted(only):
    X, y = make_data(0, 60, 3)
    with pytest.warns(UserWarning, match=f"Only the class {only} has any sample_weight"):
        model = LogisticRegression().fit(X, y, y == only)
    assert (model.predict_proba(X)[:, only] == 1).all()
    assert not model.converged_
    with pytest.raises(InputError, match="total weight of zero"):
        LogisticRegression(class_weight={1 - only: 0}).fit(X, y)


def test_a_descent_that_left_a_class_out_cannot_go_on():
    X, y = make_data(0, 60, 3, 3)
    with pytest.raises(InputError, match="had no weight in fit"):
        SGDLogisticRegression().fit(X, y, y != 1).partial_fit(X, y)


def test_against_the_rest_each_remaining_class_keeps_its_own_offset():
    X, y = make_data(0, 120, 3, 3)
    model = LogisticRegression(multi_class="ovr").fit(X, y, y != 1, offset=X)
    for label in (0, 2):
        alone = LogisticRegression().fit(X, y == label, y != 1, offset=X[:, label])
        np.testing.assert_allclose(model.decision_function(X, X)[:, label], alone.decision_function(X, X[:, label]))
