"""`scores_` against the loop that a user would write, which copies each fold's rows."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from reference import make_data
from scipy import sparse
from sklearn import metrics, model_selection
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import _safe_indexing as take

from logitkit import LogisticRegression, LogisticRegressionCV

pytestmark = pytest.mark.filterwarnings("ignore:The best score is at the edge")

CS, RATIOS = [1.0, 0.02, 30.0], [0.0, 0.6]


def assert_equals_loop(X, y, cv=None, scoring="neg_log_loss", weights=None, groups=None, **options):
    cv = cv or model_selection.StratifiedKFold(3, shuffle=True, random_state=0)
    model = LogisticRegressionCV(Cs=CS, l1_ratios=RATIOS, cv=cv, scoring=scoring, **options)
    model.fit(X, y, weights, groups=groups)
    splits = cv if isinstance(cv, list) else list(cv.split(X, y, groups))
    expected = np.empty((len(splits), len(RATIOS), len(CS)))
    for fold, ratio, strength in np.ndindex(expected.shape):
        train, test = splits[fold]
        fit = LogisticRegression(C=CS[strength], l1_ratio=RATIOS[ratio], **options)
        fit.fit(take(X, train), y[train], None if weights is None else weights[train])
        weighting = {} if weights is None else {"sample_weight": weights[test]}
        expected[fold, ratio, strength] = metrics.get_scorer(scoring)(fit, take(X, test), y[test], **weighting)
    np.testing.assert_allclose(model.scores_, expected, rtol=1e-7)
    assert model.Cs_.tolist() == CS
    means = expected.mean(axis=0)
    assert means[RATIOS.index(model.l1_ratio_), CS.index(model.C_)] == pytest.approx(means.max())
    refit = LogisticRegression(C=model.C_, l1_ratio=model.l1_ratio_, **options).fit(X, y, weights)
    np.testing.assert_array_equal(model.coef_, refit.coef_)


@pytest.mark.parametrize(
    ("classes", "scoring"),
    [
        (2, "neg_log_loss"),
        (3, "neg_log_loss"),
        (3, "f1_macro"),
        (3, "roc_auc_ovr"),
        (2, "roc_auc"),
        (2, metrics.make_scorer(metrics.f1_score, pos_label="no")),
        (2, metrics.make_scorer(metrics.average_precision_score, response_method="predict_proba", pos_label="no")),
    ],
)
def test_any_scorer_with_the_users_labels(classes, scoring):
    X, y = make_data(0, 150, 5, classes)
    weights = np.random.default_rng(0).integers(0, 4, 150).astype(float)
    assert_equals_loop(X, np.array(["yes", "no", "maybe"])[y], scoring=scoring, weights=weights)


@pytest.mark.parametrize(
    "cv",
    [
        model_selection.RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
        model_selection.ShuffleSplit(3, train_size=0.5, test_size=0.2, random_state=0),
        model_selection.TimeSeriesSplit(3, gap=5),
        [(np.arange(100) ** 2 % 149, np.arange(200) % 70)],
        [(np.arange(150) % 3 > 0, np.arange(150) % 3 == 0), (np.arange(90), np.arange(-40, 0))],
    ],
    ids=["repeated", "shuffled", "time", "overlapping and repeated rows", "masks and negative indices"],
)
def test_any_splitter(cv):
    assert_equals_loop(*make_data(1, 150, 5), cv, class_weight="balanced", standardize=True)


def test_groups():
    assert_equals_loop(*make_data(1, 150, 5), model_selection.GroupKFold(3), groups=np.arange(150) // 7)


@pytest.mark.parametrize(
    "options",
    [
        {"fit_intercept": False},
        {"class_weight": {0: 3}},
        {"penalty_factor": [0, 1, 2, 1, 0.5]},
        {"threshold": 0.3, "scoring": "recall"},
    ],
    ids=str,
)
def test_options_reach_each_fold(options):
    assert_equals_loop(*make_data(2, 150, 5), **options)


@pytest.mark.parametrize("scoring", ["neg_log_loss", "neg_brier_score"])
@pytest.mark.parametrize("kind", ["sparse", "fortran", "categories", "text", "polars"])
@pytest.mark.filterwarnings("ignore:Column 'town' has a category not seen")
def test_every_kind_of_matrix(kind, scoring):
    X, y = make_data(3, 150, 5)
    towns = np.where(X[:, 0] > 0.5, "north", "south")
    towns[:2] = "east", "west"  # so that held-out rows hold a level that the training rows lack
    frame = pd.DataFrame({"a": X[:, 1], "town": towns, "b": X[:, 2]})
    kinds = {"sparse": sparse.csc_array(X * (X > 0)), "fortran": np.asfortranarray(X), "text": frame}
    kinds["polars"] = pl.DataFrame({"a": X[:, 1], "town": pl.Series(towns, dtype=pl.Categorical)})
    assert_equals_loop(kinds.get(kind, frame.astype({"town": "category"})), y, scoring=scoring)


def test_standardize_equals_a_scaler_inside_each_fold():
    X, y = make_data(4, 150, 4)
    X = X * [1, 1e3, 1e-3, 1] + 50
    X[:50, 3] *= 20
    model = LogisticRegressionCV(Cs=[0.05], cv=model_selection.KFold(3), standardize=True).fit(X, y)
    pipeline = make_pipeline(StandardScaler(), LogisticRegression(C=0.05))
    expected = model_selection.cross_val_score(pipeline, X, y, cv=model_selection.KFold(3), scoring="neg_log_loss")
    np.testing.assert_allclose(model.scores_.ravel(), expected, rtol=1e-7)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("scoring", ["neg_log_loss", metrics.get_scorer("neg_log_loss")], ids=["built in", "scorer"])
def test_offsets_count_in_training_and_in_scoring(classes, scoring):
    X, y = make_data(5, 150, 4, classes)
    offset = np.random.default_rng(0).normal(size=(150, 3) if classes == 3 else 150)
    model = LogisticRegressionCV(Cs=[0.3], cv=3, scoring=scoring).fit(X, y, offset=offset)
    for score, (train, test) in zip(model.scores_.ravel(), model_selection.StratifiedKFold(3).split(X, y), strict=True):
        fit = LogisticRegression(C=0.3).fit(X[train], y[train], offset=offset[train])
        assert score == pytest.approx(-metrics.log_loss(y[test], fit.predict_proba(X[test], offset[test])))


@pytest.mark.parametrize("scoring", ["neg_log_loss", "f1"])
def test_one_against_the_rest_tunes_each_of_five_classes_on_its_own(scoring):
    X, y = make_data(6, 300, 4, 5, spread=3)
    y[::5] = 4
    options = {"Cs": [0.01, 1, 0.1, 100], "cv": model_selection.KFold(3), "scoring": scoring}
    model = LogisticRegressionCV(multi_class="ovr", **options).fit(X, np.array(list("abcde"))[y])
    alone = [LogisticRegressionCV(**options).fit(X, y == label) for label in range(5)]
    assert model.C_.tolist() == [each.C_ for each in alone]
    assert len(set(model.C_)) > 1
    np.testing.assert_allclose(model.scores_, [each.scores_ for each in alone])
    np.testing.assert_allclose(model.coef_, np.vstack([each.coef_ for each in alone]))


def test_a_class_missing_from_training_rows_is_not_predicted():
    X, y = make_data(7, 150, 4)
    y[:3] = 2
    assert_equals_loop(X, y, model_selection.KFold(3), "accuracy")
    assert_equals_loop(
        X, y, model_selection.KFold(3), lambda fit, X, y: fit.predict_proba(X)[:, -1].mean(), class_weight="balanced"
    )
    model = LogisticRegressionCV(Cs=[1.0], cv=model_selection.KFold(3)).fit(X, y)
    fit = LogisticRegression().fit(X[50:], y[50:])
    assert model.scores_[0, 0, 0] == pytest.approx(-metrics.log_loss(y[3:50], fit.predict_proba(X[3:50])))


def test_a_class_of_weight_zero_equals_dropping_its_rows():
    X, y = make_data(8, 150, 4, 3)
    parts, kept = np.arange(150) % 3, y != 1
    model = LogisticRegressionCV(cv=model_selection.PredefinedSplit(parts), class_weight={1: 0}).fit(X, y)
    dropped = LogisticRegressionCV(cv=model_selection.PredefinedSplit(parts[kept])).fit(X[kept], y[kept])
    np.testing.assert_allclose(model.scores_, dropped.scores_)


def test_folds_do_not_copy_the_matrix():
    X, y = make_data(9, 60_000, 60)
    model = LogisticRegressionCV(Cs=[1e-3, 1.0], standardize=True).fit(X, y)
    tracemalloc.start()
    try:
        model.fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < X.nbytes / 2


@pytest.mark.parametrize(("rows", "columns"), [(90, 1200), (40_000, 20)], ids=["screened", "sampled"])
def test_held_out_labels_never_reach_a_fit_through_the_solvers_shortcuts(rows, columns):
    X, y = make_data(10, rows, columns)
    train, test = np.arange(rows // 2), np.arange(rows // 2, rows)
    y[test] = 1 - y[test]
    model = LogisticRegressionCV(Cs=4, l1_ratios=[1], cv=[(train, test)], tol=1e-12).fit(X, y)
    for C, score in zip(model.Cs_, model.scores_.ravel(), strict=True):
        fit = LogisticRegression(C=C, l1_ratio=1, tol=1e-12).fit(X[train], y[train])
        assert score == pytest.approx(-metrics.log_loss(y[test], fit.predict_proba(X[test])), rel=1e-5)
