"""The grid, the point chosen from it, and the threshold."""

import warnings

import numpy as np
import pytest
from reference import make_data
from sklearn import metrics
from sklearn.datasets import load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold, LeaveOneOut, StratifiedKFold, cross_val_predict, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from logitkit import InputError, LogisticRegression, LogisticRegressionCV, best_threshold, evaluate
from logitkit.tuning.grid import MOST_GROWTH, PER_DECADE


def rare_events(rows=3000):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, 5))
    return X, (X[:, 0] + 0.5 * X[:, 1] - 4.3 + rng.logistic(size=rows) > 0).astype(int)


def best_score(model):
    return model.scores_.mean(axis=0).max()


def test_two_percent_positives_get_a_real_model():
    X, y = rare_events()
    assert 0.015 < y.mean() < 0.025
    np.testing.assert_allclose(LogisticRegressionCV().fit(X, y).coef_[0, :2], [1, 0.5], atol=0.25)


@pytest.mark.parametrize(("l1_ratio", "power"), [(0, 2), (1, 1)])
@pytest.mark.parametrize("scale", [1e-3, 1e6])
def test_the_grid_follows_the_units(l1_ratio, power, scale):
    X, y = make_data(0, 300, 8)
    plain, scaled = (LogisticRegressionCV(l1_ratios=[l1_ratio]).fit(X * each, y) for each in (1, scale))
    assert plain.alphas_[-1] < plain.alpha_ < plain.alphas_[0]
    assert scaled.alpha_ == pytest.approx(plain.alpha_ * scale**power)
    np.testing.assert_allclose(scaled.predict_proba(X * scale), plain.predict_proba(X), atol=1e-8)


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_the_grid_reaches_a_useful_column_in_tiny_units(l1_ratio):
    rng = np.random.default_rng(1)
    X = rng.standard_normal((400, 15))
    y = 3 * X[:, 0] + rng.logistic(size=400) > 0
    X[:, 0] *= 1e-6
    assert LogisticRegressionCV(l1_ratios=[l1_ratio], cv=3).fit(X, y).score(X, y) > 0.8


def test_the_grid_follows_the_weights():
    X, y = make_data(0, 200, 5)
    plain, heavy = (LogisticRegressionCV(l1_ratios=[0, 1]).fit(X, y, np.full(200, weight)) for weight in (1, 1e6))
    assert heavy.alpha_ == pytest.approx(1e6 * plain.alpha_)


@pytest.mark.parametrize("target", [1e-6, 1e6])
def test_the_grid_grows_to_either_side_and_its_new_points_are_right(target):
    X, y = make_data(0, 100, 3)

    def nearness(model, X, y):
        return -abs(np.log(model.C * target)) + 0.01 * model.coef_.sum()

    grown = LogisticRegressionCV(scoring=nearness, cv=2).fit(X, y)
    assert grown.alphas_[-1] < grown.alpha_ < grown.alphas_[0]
    assert 1 / 1.5 < grown.alpha_ / target < 1.5
    given = LogisticRegressionCV(alphas=grown.alphas_, scoring=nearness, cv=2).fit(X, y)
    np.testing.assert_allclose(grown.scores_, given.scores_)


def test_growth_that_always_gains_stops_at_the_cap():
    X, y = make_data(0, 100, 3)
    level, rising = (
        LogisticRegressionCV(scoring=scoring, cv=2).fit(X, y)
        for scoring in (lambda model, X, y: 1.0, lambda model, X, y: np.log(model.C))
    )
    assert len(rising.Cs_) == len(level.Cs_) + MOST_GROWTH * PER_DECADE


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.filterwarnings("error")
def test_growth_stops_on_separated_classes(l1_ratio):
    X, _ = make_data(0, 200, 3)
    y = X[:, 0] > 0
    X[:, 0] += y
    model = LogisticRegressionCV(l1_ratios=[l1_ratio]).fit(X, y)
    assert len(model.Cs_) < 40
    assert model.converged_
    assert best_score(model) > -1e-3


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.filterwarnings("error")
def test_growth_stops_on_noise(l1_ratio):
    rng = np.random.default_rng(2)
    X, y = rng.standard_normal((400, 20)), np.arange(400) % 2
    model = LogisticRegressionCV(l1_ratios=[l1_ratio]).fit(X, y)
    assert len(model.Cs_) < 30
    assert model.predict_proba(X)[:, 1].std() < 0.05


def test_constant_columns_give_the_base_rate():
    model = LogisticRegressionCV(l1_ratios=[0, 1]).fit(np.ones((40, 2)), np.arange(40) % 4 == 0)
    assert model.predict_proba([[1, 1]])[0, 1] == pytest.approx(0.25)


@pytest.mark.parametrize(("Cs", "advice"), [([1e-4, 1e-3, 1e-5], "larger C"), ([1e3, 1e2], "smaller C")])
def test_a_users_grid_is_kept_with_a_warning(Cs, advice):
    with pytest.warns(UserWarning, match=f"edge of the grid.*{advice}"):
        model = LogisticRegressionCV(Cs=Cs).fit(*make_data(0, 100, 10))
    assert model.Cs_.tolist() == Cs


@pytest.mark.filterwarnings("error")
def test_a_count_is_kept_and_follows_the_data():
    X, y = make_data(0, 300, 8)
    model = LogisticRegressionCV(Cs=10).fit(X * 1e-3, y)
    assert len(model.Cs_) == 10
    assert best_score(model) > best_score(LogisticRegressionCV().fit(X, y)) - 0.005


@pytest.mark.filterwarnings("error")
def test_no_penalty_can_win_and_is_no_edge():
    model = LogisticRegressionCV(Cs=[np.inf, 1e-4]).fit(*make_data(0, 300, 3))
    assert (model.C_, model.alpha_) == (np.inf, 0)


def test_one_standard_error_rule():
    X, y = make_data(3, 200, 20)
    best, simple = (LogisticRegressionCV(l1_ratios=[1], rule=rule).fit(X, y) for rule in ("best", "1se"))
    by_fold = best.scores_[:, 0]
    winner = by_fold[:, by_fold.mean(axis=0).argmax()]
    within = by_fold.mean(axis=0) >= winner.mean() - winner.std(ddof=1) / np.sqrt(5)
    assert simple.C_ == best.Cs_[within].min() < best.C_
    assert np.count_nonzero(simple.coef_) < np.count_nonzero(best.coef_)


def test_of_equal_scores_the_simplest_model_wins():
    model = LogisticRegressionCV(Cs=[1, 0.1, 10], l1_ratios=[0, 1, 0.5], scoring=lambda model, X, y: 1.0)
    model.fit(*make_data(0, 60, 3))
    assert (model.C_, model.l1_ratio_) == (0.1, 1)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
@pytest.mark.parametrize(("classes", "scoring"), [(2, "roc_auc"), (3, "roc_auc_ovr")])
def test_a_fold_that_lacks_a_class_does_not_decide(classes, scoring):
    X, y = make_data(4, 200, 6, classes)
    y[:50] = 0
    with pytest.warns(UserWarning, match="1 of the 4 folds gave no score"):
        model = LogisticRegressionCV(l1_ratios=[1], cv=KFold(4), scoring=scoring).fit(X, y)
    assert np.isnan(model.scores_[0]).all()
    assert model.C_ == model.Cs_[model.scores_[1:, 0].mean(axis=0).argmax()] > model.Cs_[0]


def test_nan_on_one_fold_cannot_flatter_a_point():
    def scoring(model, X, y):
        is_hard = len(y) == 34
        return {1: np.nan if is_hard else 1.0, 2: 0.1 if is_hard else 0.9, 3: 0.0}[round(model.C)]

    assert LogisticRegressionCV(Cs=[1, 2, 3], cv=KFold(3), scoring=scoring).fit(*make_data(0, 100, 3)).C_ == 2


def test_no_usable_fold_is_an_error():
    X, _ = make_data(0, 100, 3)
    with pytest.raises(InputError, match="No strength could be scored"):
        LogisticRegressionCV(cv=KFold(2)).fit(X, np.arange(100) < 50)


def test_a_scorers_own_error_is_not_hidden():
    X, y = make_data(0, 100, 3)
    with pytest.raises(ValueError, match="pos_label"):
        LogisticRegressionCV(scoring=metrics.make_scorer(metrics.f1_score)).fit(X, np.where(y, "a", "b"))


def test_leave_one_out_by_log_loss():
    X, y = make_data(0, 30, 2)
    model = LogisticRegressionCV(Cs=[1.0], cv=LeaveOneOut()).fit(X, y)
    held_out = cross_val_predict(LogisticRegression(), X, y, cv=LeaveOneOut(), method="predict_proba")
    assert model.scores_.mean() == pytest.approx(-metrics.log_loss(y, held_out))


def test_unconverged_folds_are_reported_once():
    with warnings.catch_warnings(record=True, action="always") as caught:
        LogisticRegressionCV(Cs=[1.0], max_iter=1).fit(*make_data(0, 100, 3))
    assert ["on fold" in str(each.message) for each in caught if each.category is ConvergenceWarning] == [True, False]


@pytest.mark.parametrize("metric", ["f1", "balanced_accuracy", "f2"])
def test_the_threshold_comes_from_out_of_fold_probabilities(metric):
    X, y = rare_events(1500)
    y, weights = np.where(y, "fraud", "clean"), 1.0 + np.arange(1500) % 3
    model = LogisticRegressionCV(threshold=metric, standardize=True).fit(X, y, weights)
    held_out = cross_val_predict(
        LogisticRegression(C=model.C_, standardize=True), X, y,
        cv=StratifiedKFold(5), method="predict_proba", params={"sample_weight": weights},
    )  # fmt: skip
    assert model.threshold_ == pytest.approx(best_threshold(y, held_out[:, 1], metric, sample_weight=weights))
    assert model.threshold_ != pytest.approx(best_threshold(y, model.predict_proba(X), metric, sample_weight=weights))
    np.testing.assert_array_equal(model.predict(X) == "fraud", model.predict_proba(X)[:, 1] >= model.threshold_)
    assert evaluate(model, X, y).metrics["accuracy"] == pytest.approx(model.score(X, y))


def test_a_number_replaces_the_tuned_threshold_without_a_refit():
    X, y = make_data(0, 100, 3)
    model = LogisticRegressionCV(Cs=[1.0], threshold="f1").fit(X, y).set_params(threshold=0.0)
    assert model.threshold_ == 0
    assert model.predict(X).all()
    with pytest.raises(InputError, match="Fit it again"):
        model.set_params(threshold="f2").predict(X)


@pytest.mark.parametrize(
    ("classes", "metric", "reason"),
    [
        (2, "roc_auc", "no threshold changes it"),
        (2, "neg_log_loss", "no threshold changes it"),
        (2, "recall", "every row is flagged"),
        (3, "f1", "needs two classes"),
    ],
)
def test_a_meaningless_threshold_is_refused_with_the_reason(classes, metric, reason):
    with pytest.raises(InputError, match=reason):
        LogisticRegressionCV(threshold=metric).fit(*make_data(0, 100, 3, classes))


@pytest.mark.filterwarnings("ignore:The best score is at the edge")
@pytest.mark.parametrize(("multi_class", "known"), [("ovr", 45), ("multinomial", 44)])
def test_wine_is_within_two_rows_of_the_known_answers(multi_class, known):
    X, X_test, y, y_test = train_test_split(*load_wine(return_X_y=True), train_size=0.75, random_state=47)
    tuner = LogisticRegressionCV(
        Cs=[1, 0.1, 0.01, 0.001], l1_ratios=[0, 0.1, 0.25, 0.5, 0.75, 1], cv=3, scoring="accuracy",
        multi_class=multi_class,
    )  # fmt: skip
    model = make_pipeline(StandardScaler(), tuner).fit(X, y)
    assert (model.predict(X) == y).sum() >= 133 - 2
    assert abs((model.predict(X_test) == y_test).sum() - known) <= 2


@pytest.mark.filterwarnings("ignore:scoring judges only the order")
@pytest.mark.parametrize("scoring", ["f1", "recall", "average_precision"])
def test_a_named_scorer_takes_the_second_text_label_as_positive(scoring):
    X, y = rare_events(600)
    as_text, as_numbers = (
        LogisticRegressionCV(scoring=scoring, class_weight="balanced").fit(X, labels)
        for labels in (np.array(["no", "yes"])[y], y)
    )
    np.testing.assert_allclose(as_text.scores_, as_numbers.scores_)


@pytest.mark.filterwarnings("error")
def test_a_ranking_that_ties_everywhere_does_not_choose_flat_probabilities():
    X, y = rare_events()
    by_rank, by_loss = (LogisticRegressionCV(scoring=name).fit(X[:, :1], y) for name in ("roc_auc", "neg_log_loss"))
    assert np.ptp(by_rank.scores_, axis=-1).max() == 0
    np.testing.assert_allclose(by_rank.coef_, by_loss.coef_)


def test_a_ranking_that_chooses_poor_probabilities_says_so():
    with pytest.warns(UserWarning, match="only the order of the rows"):
        LogisticRegressionCV(scoring="roc_auc", rule="1se").fit(*rare_events())


@pytest.mark.filterwarnings("ignore:The least populated", "ignore:1 of the 5 folds")
@pytest.mark.parametrize("multi_class", ["auto", "ovr"])
def test_a_class_of_one_row_does_not_reward_certainty(multi_class):
    """The folds that can be fitted hold out none of it, so every weaker penalty would seem better."""
    y = np.zeros(100, int) if multi_class == "auto" else np.arange(100) % 2
    y[0] = 2
    X = np.random.default_rng(0).normal(size=(100, 10))
    with pytest.warns(UserWarning, match="could not tune the penalty"):
        model = LogisticRegressionCV(multi_class=multi_class).fit(X, y)
    assert np.ravel(model.C_)[-1] == model.Cs_.min()
    assert model.predict_proba(X)[:, -1].max() < 0.05
