"""Results that were computed with independent code. Accuracies are counts of correct rows: training, then test."""

from typing import NamedTuple

import numpy as np
import pytest
from scipy.optimize import fmin_tnc
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from logitkit import (
    LogisticRegression,
    LogisticRegressionCV,
    SeparationWarning,
    SGDLogisticRegression,
    evaluate,
    logistic_gradient,
    logistic_loss,
    threshold_table,
)

CS = [1, 0.1, 0.01, 0.001]
EXAM_OPTIMUM = [-25.16133357, 0.20623171, 0.20147160]


class Split(NamedTuple):
    X_train: np.ndarray
    X_test: np.ndarray
    y_train: np.ndarray
    y_test: np.ndarray

    @property
    def train(self):
        return self.X_train, self.y_train

    @property
    def test(self):
        return self.X_test, self.y_test

    def correct(self, model):
        return tuple(int((model.predict(X) == y).sum()) for X, y in (self.train, self.test))


CANCER, WINE = (
    Split(*train_test_split(*load(return_X_y=True), train_size=0.75, random_state=47))
    for load in (load_breast_cancer, load_wine)
)


@pytest.fixture(scope="module")
def all_marks(shared_data):
    table = np.loadtxt(shared_data / "ex2data1.txt", delimiter=",")
    return table[:, :2], table[:, 2]


@pytest.fixture(scope="module")
def marks(all_marks):
    return Split(*train_test_split(*all_marks, random_state=0))


def scaled(model):
    return Pipeline([("scaler", StandardScaler()), ("model", model)])


def grid_search(l1_ratios, cv, multi_class):
    grid = {"model__C": CS, "model__penalty": ["l1", "l2", "elasticnet"], "model__l1_ratio": l1_ratios}
    model = scaled(LogisticRegression(solver="saga", multi_class=multi_class))
    return GridSearchCV(model, grid, cv=cv, scoring="accuracy", error_score="raise")


def theta(model):
    return np.r_[model.intercept_, model.coef_[0]]


def test_cancer_baseline():
    result = evaluate(LogisticRegression().fit(*CANCER.train), *CANCER.test, train=CANCER.train)
    assert (result.train.baseline_accuracy, result.baseline_accuracy) == pytest.approx((270 / 426, 87 / 143))


def test_cancer_stochastic_descent():
    model = SGDLogisticRegression(
        None, learning_rate=0.01 / 426, schedule="constant", batch_size=1, shuffle=False, n_epochs=1000, tol=0
    )
    with pytest.warns(ConvergenceWarning, match="far from"):
        pipeline = scaled(model).fit(*CANCER.train)
    assert model.cost_history_[[0, 99, 999]] == pytest.approx([0.6832374676, 0.2486741435, 0.1052606729], abs=1e-10)
    assert model.intercept_ == pytest.approx([0.3620866127], abs=1e-10)
    assert CANCER.correct(pipeline) == (416, 141)
    assert CANCER.correct(pipeline.set_params(model__threshold=0.35)) == (409, 136)


def test_cancer_without_a_penalty_is_separated():
    with pytest.warns(SeparationWarning, match="completely"):
        model = scaled(LogisticRegression(None)).fit(*CANCER.train)
    train, test = CANCER.correct(model)
    assert train == 426
    assert abs(test - 126) <= 4  # With no optimum, this count depends on where a solver stops.


@pytest.mark.parametrize(
    ("penalty", "correct", "non_zero", "intercept"),
    [("l1", (412, 137), 8, 0.807459), ("l2", (419, 139), 30, 0.642348), ("elasticnet", (415, 139), 17, 0.688369)],
)
@pytest.mark.parametrize(("estimator", "tol"), [(LogisticRegression, 1e-8), (SGDLogisticRegression, 1e-13)])
def test_cancer_penalties(estimator, tol, penalty, correct, non_zero, intercept):
    model = scaled(estimator(penalty, C=0.1, l1_ratio=0.5, tol=tol)).fit(*CANCER.train)
    assert CANCER.correct(model) == correct
    assert np.count_nonzero(model[-1].coef_) == non_zero
    assert model[-1].intercept_ == pytest.approx([intercept], abs=2e-6)


def test_cancer_grid_search():
    search = grid_search([0.25, 0.5, 0.75], 5, "auto").fit(*CANCER.train)
    results = search.cv_results_
    published = (results["param_model__penalty"] == "l2") & (results["param_model__C"] == 1)
    assert results["mean_test_score"][published] == pytest.approx(search.best_score_)
    assert CANCER.correct(search) == (420, 140)


WINE_RATIOS = [0.1, 0.25, 0.5, 0.75]


@pytest.mark.parametrize(
    ("model", "published"),
    [
        (OneVsRestClassifier(grid_search(WINE_RATIOS, 3, "auto")), (133, 45)),
        (
            scaled(
                LogisticRegressionCV(Cs=CS, l1_ratios=[0, *WINE_RATIOS, 1], cv=3, scoring="accuracy", multi_class="ovr")
            ),
            (133, 45),
        ),
        (grid_search(WINE_RATIOS, 3, "ovr"), (133, 43)),
        (grid_search(WINE_RATIOS, 3, "auto"), (133, 44)),
    ],
    ids=["each class searched", "each class by LogisticRegressionCV", "one setting", "multinomial"],
)
@pytest.mark.filterwarnings("ignore:.*edge")
def test_wine(model, published):
    # The published counts came from an unconverged solver, so they hold to within two rows.
    assert WINE.correct(model.fit(*WINE.train)) == pytest.approx(published, abs=2)


def test_marks_batch_descent(marks):
    model = SGDLogisticRegression(
        None, learning_rate=0.001, schedule="constant", batch_size=None, n_epochs=10_000, tol=0
    )
    with pytest.warns(ConvergenceWarning, match="far from the optimum"):
        model.fit(*marks.train)
    assert theta(model) == pytest.approx([-0.66738421, 0.01575467, 0.00565370], abs=1e-8)
    expected = {0.5: (46, 14), 0.55: (51, 14), 0.6: (60, 17), 0.65: (62, 23), 0.7: (58, 17), 0.75: (42, 12)}
    assert {cut: marks.correct(model.set_params(threshold=cut)) for cut in expected} == expected
    table = threshold_table(marks.y_train, model.predict_proba(marks.X_train), list(expected))
    assert (table["tp"] + table["tn"]).tolist() == [train for train, _ in expected.values()]


def test_marks_without_a_penalty(all_marks, marks):
    model = LogisticRegression(None, threshold=0.65).fit(*all_marks)
    assert theta(model) == pytest.approx(EXAM_OPTIMUM, abs=1e-8)
    assert marks.correct(model) == (67, 21)


def test_marks_by_truncated_newton(all_marks):
    found, _, _ = fmin_tnc(logistic_loss, np.zeros(3), logistic_gradient, all_marks, messages=0)
    assert found == pytest.approx(EXAM_OPTIMUM, rel=1e-4)


def test_marks_with_ridge(marks):
    model = LogisticRegression().fit(*marks.train)
    assert theta(model) == pytest.approx([-24.0605169, 0.1906839, 0.1941515], abs=1e-7)
    assert marks.correct(model) == (68, 21)


def test_marks_with_a_penalised_intercept(marks):
    with_ones = Split(*(np.column_stack([np.ones(len(X)), X]) for X in marks[:2]), *marks[2:])
    model = LogisticRegression(fit_intercept=False).fit(*with_ones.train)
    assert model.coef_[0] == pytest.approx([-3.2357010, 0.0330838, 0.0263578], abs=1e-7)
    assert with_ones.correct(model) == (61, 22)
