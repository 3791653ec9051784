import numpy as np
import pytest
from optimality import Objective, data_of
from sklearn.model_selection import cross_val_score

from logitkit import InputError, LogisticRegression, LogisticRegressionCV, logistic_path

GROUPS = ["u", "v", "w", "u", "w"]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("kind", "l1", "l2"), [("dense", 8, 0), ("dense", 1, 3), ("sparse", 5, 0), ("frame", 4, 1), ("dask", 8, 0)]
)
def test_the_fit_is_the_optimum(kind, l1, l2, classes):
    given, X, y = data_of(kind, classes)
    model = LogisticRegression(alpha=l1 + l2, l1_ratio=l1 / (l1 + l2), penalty_groups=GROUPS)
    Objective(X, y, l1, l2, groups=GROUPS).assert_honest(model, given, y)


def test_standardize():
    _, X, y = data_of("dense", 3)
    model = LogisticRegression("l1", alpha=5, standardize=True, penalty_groups=GROUPS)
    Objective(X, y, l1=5, groups=GROUPS, scales=X.std(axis=0)).assert_honest(model, X, y)


def test_each_class_against_the_rest_has_its_own_groups():
    _, X, y = data_of("dense", 3)
    model = LogisticRegression("l1", alpha=4, multi_class="ovr", penalty_groups=GROUPS).fit(X, y)
    for label in range(3):
        objective = Objective(X, 1 * (y == label), l1=4, groups=GROUPS)
        objective.assert_optimal(model.coef_[[label]], model.intercept_[[label]])


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("groups", ["columns", [7, "b", 9.5]])
def test_a_categorys_levels_enter_a_path_together(classes, groups):
    given, X, y = data_of("frame", classes)
    path = logistic_path(given, y, Cs=6, penalty_groups=groups)
    for alpha, coef, intercept in zip(path.alphas, path.coefs, path.intercepts, strict=True):
        Objective(X, y, l1=alpha, groups=[0, 1, 2, 2, 2]).assert_optimal(coef, intercept)
    assert not path.coefs[0].any()
    assert set(np.count_nonzero(path.coefs[:, :, 2:], axis=(1, 2))) == {0, path.coefs[0, :, 2:].size}


def test_the_tuner():
    _, X, y = data_of("dense", 3)
    tuner = LogisticRegressionCV(Cs=[0.2], l1_ratios=[0, 1], cv=2, penalty_groups=GROUPS).fit(X, y)
    model = LogisticRegression("l1", C=0.2, penalty_groups=GROUPS)
    np.testing.assert_allclose(tuner.scores_[:, 1, 0], cross_val_score(model, X, y, cv=2, scoring="neg_log_loss"), 1e-6)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (LogisticRegression(penalty_groups=GROUPS), "L1 part"),
        (LogisticRegression(None, l1_ratio=1, penalty_groups=GROUPS), "L1 part"),
        (LogisticRegression("l1", C=np.inf, penalty_groups=GROUPS), "L1 part"),
        (LogisticRegressionCV(penalty_groups=GROUPS), "L1 part"),
        (LogisticRegression("l1", penalty_groups=GROUPS, bounds=(0, None)), "cannot be used together"),
        (LogisticRegression("l1", penalty_groups=[0, 1]), "each of the 5 columns"),
        (LogisticRegression("l1", penalty_groups="levels"), "must be 'columns'"),
        (LogisticRegression("l1", penalty_groups=[[0, 1], [2, 3, 4]]), "label of each column"),
        (LogisticRegression("l1", penalty_groups=[0, 0, None, 1, 1]), r"penalty_groups\[2\] is missing"),
    ],
)
def test_what_cannot_work_is_refused(model, cause):
    _, X, y = data_of("dense", 2)
    with pytest.raises(InputError, match=cause):
        model.fit(X, y)
