"""Each of scikit-learn's meta-estimators gives with our classes what it gives with its own."""

import numpy as np
import pandas as pd
import pytest
from reference import make_data
from sklearn import (
    calibration,
    ensemble,
    feature_selection,
    frozen,
    inspection,
    linear_model,
    model_selection,
    multiclass,
    multioutput,
    pipeline,
    preprocessing,
    semi_supervised,
)
from sklearn.experimental import enable_halving_search_cv  # noqa: F401

from logitkit import LogisticRegression, LogisticRegressionCV, SGDLogisticRegression

X, THREE = make_data(0, 90, 4, 3)
TWO = (THREE > 0).astype(int)
SEVERAL = np.column_stack([TWO, THREE == 1])
UNLABELLED = np.where(np.arange(90) % 4, THREE, -1)
GRID = {"fit_intercept": [True, False]}

# The labels, and what wraps the estimator.
WRAPPERS = {
    "Pipeline": (THREE, lambda lr: pipeline.make_pipeline(preprocessing.StandardScaler(), lr)),
    "GridSearchCV": (THREE, lambda lr: model_selection.GridSearchCV(lr, GRID, cv=2)),
    "RandomizedSearchCV": (TWO, lambda lr: model_selection.RandomizedSearchCV(lr, GRID, n_iter=2, random_state=0)),
    "HalvingGridSearchCV": (TWO, lambda lr: model_selection.HalvingGridSearchCV(lr, GRID, cv=2, random_state=0)),
    "FixedThresholdClassifier": (TWO, lambda lr: model_selection.FixedThresholdClassifier(lr, threshold=0.7)),
    "TunedThresholdClassifierCV": (TWO, lambda lr: model_selection.TunedThresholdClassifierCV(lr, cv=2, thresholds=9)),
    "CalibratedClassifierCV": (THREE, lambda lr: calibration.CalibratedClassifierCV(lr, cv=2)),
    "FrozenEstimator": (THREE, lambda lr: frozen.FrozenEstimator(lr.fit(X, THREE))),
    "BaggingClassifier": (THREE, lambda lr: ensemble.BaggingClassifier(lr, 3, max_features=3, random_state=0)),
    "AdaBoostClassifier": (THREE, lambda lr: ensemble.AdaBoostClassifier(lr, n_estimators=3, random_state=0)),
    "VotingClassifier": (THREE, lambda lr: ensemble.VotingClassifier([("a", lr), ("b", lr)], voting="soft")),
    "StackingClassifier": (THREE, lambda lr: ensemble.StackingClassifier([("a", lr)], lr, cv=2)),
    "OneVsRestClassifier": (SEVERAL, multiclass.OneVsRestClassifier),
    "OneVsOneClassifier": (THREE, multiclass.OneVsOneClassifier),
    "OutputCodeClassifier": (THREE, lambda lr: multiclass.OutputCodeClassifier(lr, random_state=0)),
    "MultiOutputClassifier": (SEVERAL, multioutput.MultiOutputClassifier),
    "ClassifierChain": (SEVERAL, multioutput.ClassifierChain),
    "SelfTrainingClassifier": (UNLABELLED, semi_supervised.SelfTrainingClassifier),
    "SelectFromModel": (THREE, feature_selection.SelectFromModel),
    "RFE": (THREE, feature_selection.RFE),
    "RFECV": (TWO, lambda lr: feature_selection.RFECV(lr, cv=2)),
    "SequentialFeatureSelector": (TWO, lambda lr: feature_selection.SequentialFeatureSelector(lr, cv=2)),
}


def peer():
    return linear_model.LogisticRegression(solver="newton-cg", tol=1e-9)


@pytest.mark.parametrize("name", WRAPPERS)
def test_a_meta_estimator(name):
    y, wrap = WRAPPERS[name]
    ours, theirs = (wrap(estimator).fit(X, y) for estimator in (LogisticRegression(), peer()))
    methods = [method for method in ("predict", "predict_proba", "get_support") if hasattr(theirs, method)]
    assert methods
    for method in methods:
        arguments = () if method == "get_support" else (X,)
        np.testing.assert_allclose(getattr(ours, method)(*arguments), getattr(theirs, method)(*arguments), atol=1e-4)


@pytest.mark.parametrize(
    "inspect",
    [
        lambda lr: model_selection.cross_val_predict(lr, X, THREE, cv=2, method="decision_function"),
        lambda lr: model_selection.learning_curve(lr, X, TWO, cv=2, train_sizes=[0.6, 1.0])[2],
        lambda lr: inspection.permutation_importance(lr.fit(X, TWO), X, TWO, random_state=0).importances,
        lambda lr: inspection.partial_dependence(lr.fit(X, THREE), X, [0], grid_resolution=3).average,
    ],
    ids=["cross_val_predict", "learning_curve", "permutation_importance", "partial_dependence"],
)
def test_a_function_that_takes_an_estimator(inspect):
    np.testing.assert_allclose(inspect(LogisticRegression()), inspect(peer()), atol=1e-4)


@pytest.mark.filterwarnings("ignore:The best score is at the edge")
@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(),
        LogisticRegression("l1", C=0.03),
        LogisticRegression(l1_ratio=1, C=0.03),
        LogisticRegressionCV(Cs=[0.03], l1_ratios=[1]),
        SGDLogisticRegression(),
    ],
    ids=str,
)
def test_a_selector_finds_the_signal_beside_categories(estimator):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"shop": pd.Categorical(rng.choice(list("abc"), 400))})
    frame[["signal", "noise"]] = rng.normal(size=(400, 2))
    for columns, log_odds, expected in [
        (["signal", "noise"], 3 * frame.signal, "signal"),
        (["shop", "signal", "noise"], 3 * frame.signal, "signal"),
        (["shop", "signal", "noise"], 6 * (frame.shop == "c") - 3, "shop"),
    ]:
        selector = feature_selection.SelectFromModel(estimator).fit(frame[columns], log_odds > rng.logistic(size=400))
        assert selector.get_feature_names_out().tolist() == [expected]
    assert selector.estimator_.coef_.shape == (1, 5)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("classes", [2, 3, 4])
@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(class_weight="balanced"),
        LogisticRegression(multi_class="ovr"),
        LogisticRegressionCV(Cs=[0.1, 1], cv=2),
        SGDLogisticRegression(n_epochs=20),
    ],
    ids=str,
)
def test_a_bag_may_give_a_rare_class_no_weight(estimator, classes):
    y = THREE % (classes - 1)
    y[0] = classes - 1
    bag = ensemble.BaggingClassifier(estimator, 6, max_samples=0.4, oob_score=True, random_state=0).fit(X, y)
    chances = [member.predict_proba(X)[:, -1].max() for member in bag.estimators_]
    assert [chance > 0 for chance in chances] == [0 in rows for rows in bag.estimators_samples_]
    assert 0 == min(chances) < max(chances)
    np.testing.assert_allclose(bag.predict_proba(X).sum(axis=1), 1)
