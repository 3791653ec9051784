"""The estimator inside scikit-learn's tools, and what it shows its user."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
import sklearn
from reference import make_data, objective
from sklearn.base import clone
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_validate
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from logitkit import LogisticRegression

X, y = make_data(0, 120, 4)


@pytest.mark.parametrize("parameters", [{}, {"l1_ratio": 0.5, "multi_class": "ovr", "standardize": True}], ids=str)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_check_estimator_passes_with_nothing_excused(parameters):
    results = estimator_checks.check_estimator(LogisticRegression(**parameters), on_fail=None)
    # scikit-learn skips its array API check unless SciPy was imported with a switch set.
    unpassed = [result for result in results if result["status"] != "passed"]
    assert not [result for result in unpassed if "SCIPY_ARRAY_API" not in str(result["exception"])]
    assert len(results) > 50


def test_column_names_are_checked_as_scikit_learn_checks_them():
    estimator_checks.check_dataframe_column_names_consistency("LogisticRegression", LogisticRegression())


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_scaler_in_a_pipeline_equals_standardize(l1_ratio):
    raw = X * [1e-3, 1, 50, 1e6] + 7
    pipeline = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, l1_ratio=l1_ratio)).fit(raw, y)
    model = LogisticRegression(C=0.1, l1_ratio=l1_ratio, standardize=True).fit(raw, y)
    np.testing.assert_allclose(pipeline.predict_proba(raw), model.predict_proba(raw), atol=1e-8)


def test_a_grid_search_over_penalties_equals_a_plain_loop():
    frame = pd.DataFrame(X).add_prefix("x").assign(group=np.where(X[:, 0] > 0, "a", "b"))
    grid = {"penalty": ["l1", "l2", "elasticnet"], "l1_ratio": [0.5], "C": [0.05, 1]}
    search = GridSearchCV(LogisticRegression(), grid, cv=3, scoring="neg_log_loss", error_score="raise").fit(frame, y)
    for parameters, score in zip(search.cv_results_["params"], search.cv_results_["mean_test_score"], strict=True):
        scores = [
            LogisticRegression(**parameters)
            .fit(frame.iloc[train], y[train])
            .predict_log_proba(frame.iloc[test])[np.arange(len(test)), y[test]]
            .mean()
            for train, test in StratifiedKFold(3).split(X, y)
        ]
        assert score == pytest.approx(np.mean(scores))


def test_one_vs_rest_classifier_equals_ovr():
    X, y = make_data(1, 150, 4, 4)
    wrapped = OneVsRestClassifier(LogisticRegression()).fit(X, y)
    model = LogisticRegression(multi_class="ovr").fit(X, y)
    np.testing.assert_allclose(wrapped.predict_proba(X), model.predict_proba(X), atol=1e-12)
    assert np.array_equal(wrapped.predict(X), model.predict(X))
    assert model.n_iter_.shape == (4,)


def test_a_selector_sees_exact_zeros():
    noisy = np.column_stack([X, 1e-3 * X[::-1]])
    selector = SelectFromModel(LogisticRegression(penalty="l1"), threshold=1e-300).fit(noisy, y)
    assert selector.get_support()[:4].any()
    assert not selector.get_support()[4:].any()


def test_offsets_are_routed_through_cross_validation():
    offset, (train, test) = X[:, 0], (np.arange(80), np.arange(80, 120))
    with sklearn.config_context(enable_metadata_routing=True):
        model = LogisticRegression().set_fit_request(offset=True).set_score_request(offset=True)
        scores = cross_validate(model, X, y, cv=[(train, test)], params={"offset": offset}, error_score="raise")
    model.fit(X[train], y[train], offset=offset[train])
    assert scores["test_score"][0] == np.mean(model.predict(X[test], offset[test]) == y[test])


def test_a_pickle_keeps_the_model_and_not_the_data_and_a_clone_keeps_neither():
    X, y = make_data(2, 5000, 3, 3)
    frame, offset = pd.DataFrame({"size": X[:, 0], "sign": np.where(X[:, 1] > 0, "+", "-")}), X
    model = LogisticRegression(multi_class="ovr", penalty_factor=[0, 1], class_weight={0: 2}).fit(
        frame, y, None, offset
    )
    saved = pickle.dumps(model)
    assert len(saved) < 3000
    assert np.array_equal(pickle.loads(saved).predict_proba(frame, offset), model.predict_proba(frame, offset))
    assert not hasattr(clone(model), "coef_")
    assert np.array_equal(clone(model).fit(frame, y, None, offset).coef_, model.coef_)


def test_a_refit_on_an_array_forgets_the_frame():
    frame = pd.DataFrame({"size": X[:, 0], "sign": np.where(X[:, 1] > 0, "+", "-")})
    model = LogisticRegression().fit(frame, y, offset=X[:, 2]).fit(X, y)
    assert not hasattr(model, "feature_names_in_")
    assert np.array_equal(model.predict_proba(X), LogisticRegression().fit(X, y).predict_proba(X))


def test_the_threshold_is_inclusive_and_needs_no_refit():
    model = LogisticRegression().fit(X, y)
    probabilities = model.predict_proba(X)[:, 1]
    for threshold in (0, *probabilities[:20], 1):
        assert np.array_equal(model.set_params(threshold=threshold).predict(X), probabilities >= threshold)


def test_verbose_prints_a_falling_objective_to_standard_error(capsys):
    silent = LogisticRegression().fit(X, y)
    assert tuple(capsys.readouterr()) == ("", "")
    model = LogisticRegression(verbose=True).fit(X, y)
    printed = capsys.readouterr()
    values = [float(value) for value in re.findall(r"objective (\S+)", printed.err)]
    assert not printed.out
    assert len(values) > model.n_iter_[0] > 1
    assert values == sorted(values, reverse=True)
    assert values[-1] == pytest.approx(objective(X, y, model.coef_, model.intercept_, l2=1), rel=1e-8)
    assert np.array_equal(model.coef_, silent.coef_)


@pytest.mark.parametrize("parameters", [{"max_iter": 0}, {"penalty": None}], ids=str)
def test_a_warning_points_at_the_users_own_line(parameters):
    with pytest.warns(UserWarning, match="max_iter=0|separated") as caught:
        LogisticRegression(**parameters).fit(X, X[:, 0] > 0)
    assert [warning.filename for warning in caught] == [__file__]
