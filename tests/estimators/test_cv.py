import pickle

import numpy as np
import pytest
import sklearn
from reference import make_data
from sklearn.metrics import accuracy_score, make_scorer
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from logitkit import InputError, LogisticRegressionCV, logistic_path

X, y = make_data(0, 120, 4)
GROUPS = np.arange(120) % 12


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


@pytest.mark.filterwarnings("ignore:The best score is at the edge", "ignore:No class has", "ignore:The least populated")
def test_scikit_learn_checks_pass_with_none_excused():
    check_estimator(LogisticRegressionCV(), on_skip=None)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.filterwarnings("ignore")
def test_attributes_have_scikit_learns_shapes_and_values(classes):
    from sklearn.linear_model import LogisticRegressionCV as Peer

    if "alphas" not in Peer().get_params():
        pytest.skip("this scikit-learn still has the older shapes")
    X, y = make_data(1, 150, 4, classes)
    options = {"alphas": [1.0, 30.0, 0.1, 300.0], "l1_ratios": [0.0, 0.5], "cv": 3, "scoring": "neg_log_loss"}
    ours = LogisticRegressionCV(**options).fit(X, y)
    peer = Peer(**options, solver="saga", tol=1e-10, max_iter=5000, random_state=0).fit(X, y)
    for name in ("alpha_", "alphas_", "C_", "Cs_", "l1_ratio_", "l1_ratios_", "scores_", "n_iter_", "coef_"):
        assert np.shape(getattr(ours, name)) == np.shape(getattr(peer, name)), name
    assert ours.alpha_ == pytest.approx(peer.alpha_)
    np.testing.assert_allclose(ours.coef_, peer.coef_, atol=1e-5)


def test_groups_with_a_number_of_folds_stay_whole():
    by_number = LogisticRegressionCV(cv=3).fit(X, y, groups=GROUPS)
    by_list = LogisticRegressionCV(cv=list(StratifiedGroupKFold(3).split(X, y, GROUPS))).fit(X, y)
    np.testing.assert_array_equal(by_number.scores_, by_list.scores_)


def test_groups_and_weights_are_routed_through_a_pipeline(routing):
    weights = 1.0 + np.arange(120) % 3
    inner = LogisticRegressionCV(cv=GroupKFold(3)).set_fit_request(sample_weight=True)
    scaler = StandardScaler().set_fit_request(sample_weight=False)
    model = make_pipeline(scaler, inner).fit(X, y, groups=GROUPS, sample_weight=weights)
    splits = list(GroupKFold(3).split(X, y, GROUPS))
    direct = LogisticRegressionCV(cv=splits).fit(scaler.transform(X), y, weights)
    np.testing.assert_array_equal(model[-1].scores_, direct.scores_)


def test_an_outer_loops_groups_reach_the_inner_folds(routing):
    outer = cross_validate(
        LogisticRegressionCV(cv=2), X, y, cv=GroupKFold(2), params={"groups": GROUPS},
        return_estimator=True, return_indices=True,
    )  # fmt: skip
    train = outer["indices"]["train"][0]
    direct = LogisticRegressionCV(cv=2).fit(X[train], y[train], groups=GROUPS[train])
    np.testing.assert_array_equal(outer["estimator"][0].scores_, direct.scores_)


def test_a_scorer_gets_its_own_metadata_for_its_own_rows(routing):
    scorer = make_scorer(lambda y, predicted, worth: worth.sum()).set_score_request(worth=True)
    model = LogisticRegressionCV(Cs=[1.0], cv=KFold(2), scoring=scorer).fit(X, y, worth=np.arange(120))
    assert model.scores_.ravel().tolist() == [sum(range(60)), sum(range(60, 120))]


def test_a_scorer_may_decline_the_weights(routing):
    weights = 1.0 + np.arange(120) % 7
    scores = [
        LogisticRegressionCV(Cs=[1.0], scoring=make_scorer(accuracy_score).set_score_request(sample_weight=wanted))
        .fit(X, y, weights)
        .scores_
        * 24
        for wanted in (False, True)
    ]
    assert [np.allclose(rows_right, rows_right.round()) for rows_right in scores] == [True, False]


def test_weights_that_a_scorer_cannot_take_are_reported():
    with pytest.warns(UserWarning, match="takes no sample_weight"):
        LogisticRegressionCV(Cs=[1.0], scoring=lambda model, X, y: model.score(X, y)).fit(X, y, np.arange(120.0))


def test_a_pickle_holds_no_rows():
    X, y = make_data(0, 5000, 4)
    model = LogisticRegressionCV(Cs=[1.0], threshold="f1").fit(X, y)
    saved = pickle.dumps(model)
    assert len(saved) < 3000
    np.testing.assert_array_equal(pickle.loads(saved).predict(X), model.predict(X))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"Cs": 3, "alphas": 3}, "not both"),
        ({"Cs": 0}, "Cs must be a whole number"),
        ({"Cs": 0.5}, "a count, or a list"),
        ({"Cs": []}, "a count, or a list"),
        ({"Cs": 10**9}, "the limit is 10,000"),
        ({"Cs": [1, -1]}, r"Cs\[1\]"),
        ({"alphas": [np.nan]}, r"alphas\[0\]"),
        ({"l1_ratios": [0.5, 2]}, r"l1_ratios\[1\]"),
        ({"l1_ratios": 0.5}, "l1_ratios must be a list"),
        ({"refit": False}, "refit=False would average"),
        ({"use_legacy_attributes": True}, "use_legacy_attributes"),
        ({"rule": "min"}, "rule must be"),
        ({"penalty": None}, "penalty must be"),
        ({"penalty": "elasticnet"}, "needs l1_ratios"),
        ({"scoring": "log_loss"}, "scoring must be"),
        ({"scoring": ["f1", "accuracy"]}, "one scorer"),
        ({"scoring": lambda model, X, y: {"a": 1}}, "one number"),
        ({"threshold": 2}, "threshold must be"),
        ({"cv": 1}, "cv must be"),
        ({"cv": "five"}, "cv could not split"),
        ({"cv": []}, "no splits"),
        ({"cv": [([0, 500], [1])]}, "cv could not split"),
        ({"cv": GroupKFold()}, "groups"),
    ],
)
def test_bad_parameters_are_named_and_leave_the_last_fit_whole(options, message):
    model = LogisticRegressionCV(Cs=[1.0], cv=2).fit(X, y)
    coef, scores = model.coef_, model.scores_
    with pytest.raises(InputError, match=message):
        model.set_params(**{"Cs": None, **options}).fit(X[::-1], y)
    assert model.coef_ is coef
    assert model.scores_ is scores


def test_unrouted_metadata_is_refused():
    with pytest.raises(InputError, match="does not take worth"):
        LogisticRegressionCV().fit(X, y, worth=y)


@pytest.mark.parametrize("Cs", [None, [1.0]])
@pytest.mark.parametrize("row", [0, 119])
def test_a_missing_cell_is_named(Cs, row):
    bad = X.copy()
    bad[row, 2] = np.nan
    with pytest.raises(InputError, match=f"column 2, row {row}"):
        LogisticRegressionCV(Cs=Cs).fit(bad, y)
    with pytest.raises(InputError, match=f"column 2, row {row}"):
        logistic_path(bad, y, Cs=Cs)
