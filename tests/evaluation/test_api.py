import json
import pickle

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn import metrics
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels.stats.proportion import proportion_confint

from logitkit import InputError, LogisticRegression, evaluate
from logitkit.evaluation import evaluate_probabilities
from logitkit.evaluation.sweep import Sweep


def calibrated(n_rows, n_classes, seed=0):
    """Labels drawn from the probabilities themselves, which are coarse enough to tie."""
    rng = np.random.default_rng(seed)
    p = softmax(rng.normal(size=(n_rows, n_classes)).round(1) * 1.5, axis=1)
    return (rng.random((n_rows, 1)) > p.cumsum(axis=1)[:, :-1]).sum(axis=1), p


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(300, 2))
    y = np.where(rng.random(300) < expit(2 * X[:, 0] - 1), "yes", "no")
    return make_pipeline(StandardScaler(), FixedThresholdClassifier(GaussianNB(), threshold=0.3)).fit(X, y), X, y


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("weighted", [False, True])
def test_figures_equal_scikit_learn(n_classes, weighted):
    y, p = calibrated(500, n_classes)
    given = {"sample_weight": np.random.default_rng(0).integers(0, 4, 500) / 2 if weighted else None}
    result = evaluate_probabilities(y, p, **given)
    predicted = (p[:, 1] >= 0.5).astype(int) if n_classes == 2 else p.argmax(axis=1)
    indicator, scores = (y, p[:, 1]) if n_classes == 2 else (np.eye(n_classes)[y], p)
    squared_errors = ((indicator - scores) ** 2).reshape(500, -1).sum(axis=1)
    expected = {
        "accuracy": metrics.accuracy_score(y, predicted, **given),
        "baseline_accuracy": max(metrics.accuracy_score(y, np.full(500, c), **given) for c in range(n_classes)),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, predicted, **given),
        "log_loss": metrics.log_loss(y, p, **given),
        "brier": np.average(squared_errors, weights=given["sample_weight"]),
        "roc_auc": metrics.roc_auc_score(indicator, scores, **given),
        "pr_auc": metrics.average_precision_score(indicator, scores, **given),
    }
    assert {name: result.metrics[name] for name in expected} == pytest.approx(expected, rel=1e-12)
    np.testing.assert_allclose(result.confusion, metrics.confusion_matrix(y, predicted, **given))
    by_class = metrics.precision_recall_fscore_support(y, predicted, average=None, **given)
    np.testing.assert_allclose(result.per_class.T, by_class)


@pytest.mark.parametrize("area", [Sweep.roc_auc, Sweep.pr_auc])
def test_derivatives_of_the_areas_match_finite_differences(area):
    y, p = calibrated(40, 2)
    scores, weights = p[:, 1].round(1), np.linspace(0.5, 2, 40)
    value, derivative = area(Sweep.of(y == 1, scores, weights))
    moved = [area(Sweep.of(y == 1, scores, weights + step))[0] for step in 1e-6 * np.eye(40)]
    np.testing.assert_allclose(derivative, (np.array(moved) - value) / 1e-6, atol=1e-7)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_intervals_cover_the_truth_as_often_as_they_say(n_classes):
    costs = {"miss_cost": 4} if n_classes == 2 else {}
    truth = evaluate_probabilities(*calibrated(200_000, n_classes), **costs).metrics
    samples = [evaluate_probabilities(*calibrated(300, n_classes, seed), level=0.9, **costs) for seed in range(1, 401)]
    for name in samples[0].intervals:
        covered = np.mean([sample.intervals[name][0] <= truth[name] <= sample.intervals[name][1] for sample in samples])
        assert 0.85 < covered < 0.95, name


def test_accuracy_has_wilsons_interval():
    result = evaluate_probabilities(*calibrated(80, 2))
    assert result.intervals["accuracy"] == pytest.approx(proportion_confint(result.accuracy * 80, 80, method="wilson"))


def test_a_perfect_score_on_few_rows_is_not_called_certain():
    result = evaluate_probabilities([0, 0, 0, 1, 1, 1], [0, 0, 0, 1, 1, 1], miss_cost=3)
    for name in ("accuracy", "roc_auc", "pr_auc"):
        assert result.intervals[name][0] < 0.7
        assert result.metrics[name] == result.intervals[name][1] == 1
    assert result.cost == result.log_loss == 0 < result.intervals["cost"][1]


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_scale_of_the_weights_changes_nothing(scale):
    y, p = calibrated(100, 2)
    plain, scaled = evaluate_probabilities(y, p), evaluate_probabilities(y, p, sample_weight=np.full(100, scale))
    for name, ends in plain.intervals.items():
        assert scaled.intervals[name] == pytest.approx(ends)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_calibration_notices_overconfidence(n_classes):
    y, p = calibrated(50_000, n_classes)
    honest = evaluate_probabilities(y, p)
    assert honest.calibration_error < 0.01
    assert honest.calibration["predicted"].is_monotonic_increasing
    assert honest.calibration["weight"].sum() == 50_000
    assert evaluate_probabilities(y, softmax(3 * np.log(p), axis=1)).calibration_error > 0.1


def test_costs_beside_their_baseline():
    result = evaluate_probabilities([0, 0, 0, 1, 1], [0.1, 0.2, 0.6, 0.4, 0.9], miss_cost=5, false_alarm_cost=2)
    assert (result.cost, result.baseline_cost) == pytest.approx((7 / 5, 6 / 5))


def test_a_pipeline_decides_by_its_own_threshold(fitted):
    model, X, y = fitted
    result = evaluate(model, X, y)
    assert (result.accuracy, result.threshold, result.positive) == (model.score(X, y), 0.3, "yes")
    assert evaluate(model, X, y, threshold=0.0).confusion["no"].sum() == 0
    flipped = evaluate(model, X, y, pos_label="no")
    assert (flipped.accuracy, flipped.threshold, flipped.positive) == (result.accuracy, 0.7, "no")
    assert flipped.pr_auc == pytest.approx(metrics.average_precision_score(y == "no", model.predict_proba(X)[:, 0]))


def test_a_threshold_is_shown_only_if_it_made_the_decisions(fitted):
    _, X, y = fitted
    model = GaussianNB().fit(X, y)
    assert evaluate(model, X, y).threshold == 0.5
    model.threshold = 0.9  # In some estimators the name means something else.
    assert evaluate(model, X, y).threshold is None


def test_offsets_reach_the_model(fitted):
    _, X, y = fitted
    model = LogisticRegression().fit(X[:, 1:], y, offset=X[:, 0])
    assert evaluate(model, X[:, 1:], y, offset=X[:, 0]).accuracy == model.score(X[:, 1:], y, offset=X[:, 0])


def test_unknown_labels_are_named_and_can_be_mapped(fitted):
    model, X, y = fitted
    dotted = np.char.add(y, ".")
    with pytest.raises(InputError, match=r"Unknown labels in y: .*'yes\.'.*label_map"):
        evaluate(model, X, dotted)
    assert evaluate(model, X, dotted, label_map={"yes.": "yes", "no.": "no"}).metrics == evaluate(model, X, y).metrics


def test_rows_of_one_class_have_no_areas(fitted):
    model, X, y = fitted
    result = evaluate(model, X[y == "no"], y[y == "no"])
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["metrics"]["roc_auc"] is None
    assert "undefined" in str(result)


def test_a_class_absent_from_the_rows_keeps_its_column():
    y, p = calibrated(200, 3)
    result = evaluate_probabilities(y[y != 1], p[y != 1], classes=[0, 1, 2])
    areas = [metrics.roc_auc_score(y[y != 1] == c, p[y != 1, c]) for c in (0, 2)]
    assert result.roc_auc == pytest.approx(np.mean(areas))
    assert result.per_class.loc[1, "support"] == 0


def test_training_and_test_rows_side_by_side(fitted):
    model, X, y = fitted
    result = pickle.loads(pickle.dumps(evaluate(model, X[200:], y[200:], train=(X[:200], y[:200]))))
    line = next(line for line in str(result).splitlines() if line.startswith("Accuracy"))
    assert line.split()[1::4] == [f"{model.score(X[:200], y[:200]):.3f}", f"{model.score(X[200:], y[200:]):.3f}"]
    assert json.loads(json.dumps(result.to_dict()))["train"]["rows"] == 200


def test_labels_stay_text():
    result = evaluate_probabilities(["<script>", "\x1b[2J"], [0.8, 0.3])
    assert "\x1b" not in str(result)
    assert "<script>" not in result._repr_html_()
    assert "&lt;script&gt;" in result._repr_html_()


@pytest.mark.parametrize("settings", [{"level": 95}, {"threshold": 2}, {"train": 3}, {"pos_label": "maybe"}])
def test_bad_settings_are_named(fitted, settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        evaluate(*fitted, **settings)


def test_decisions_can_be_given_beside_the_probabilities():
    result = evaluate_probabilities(["no", "yes"], [0.4, 0.3], predicted=["no", "yes"])
    assert (result.accuracy, result.roc_auc, result.threshold) == (1, 0, None)
    with pytest.raises(InputError, match="predicted has 1"):
        evaluate_probabilities(["no", "yes"], [0.4, 0.3], predicted=["no"])


def test_an_evaluation_converts_with_dict():
    result = evaluate_probabilities([0, 0, 1, 1], [0.1, 0.6, 0.7, 0.9])
    assert dict(result) == result.to_dict()
