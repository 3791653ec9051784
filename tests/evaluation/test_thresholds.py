import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import metrics

from logitkit import InputError, best_threshold, threshold_table
from logitkit.evaluation import check_threshold_metric

Y, P = [0, 1, 0, 0, 1, 1], [0.1, 0.3, 0.4, 0.5, 0.7, 0.9]

# Few distinct probabilities, both ends among them, so that ties are the rule.
tied_rows = st.lists(st.tuples(st.integers(0, 1), st.integers(0, 5), st.integers(0, 3)), min_size=2, max_size=25)


def unpack(rows):
    y, fifths, weights = map(np.array, zip(*rows, strict=True))
    assume(weights[y == 0].any() and weights[y == 1].any())
    return y, fifths / 5, weights


def negative_cost(y, flagged, sample_weight):
    return -np.sum(sample_weight * (5 * (y == 1) * ~flagged + 2 * (y == 0) * flagged))


@pytest.mark.parametrize(
    ("metric", "settings", "reference"),
    [
        ("accuracy", {}, metrics.accuracy_score),
        ("balanced_accuracy", {}, metrics.balanced_accuracy_score),
        ("youden", {}, metrics.balanced_accuracy_score),
        ("f1", {}, metrics.f1_score),
        ("f0.5", {}, lambda *a, **k: metrics.fbeta_score(*a, beta=0.5, **k)),
        ("fbeta", {"beta": 3}, lambda *a, **k: metrics.fbeta_score(*a, beta=3, **k)),
        ("cost", {"miss_cost": 5, "false_alarm_cost": 2}, negative_cost),
    ],
)
@given(rows=tied_rows)
def test_no_threshold_beats_the_best(metric, settings, reference, rows):
    y, p, weights = unpack(rows)
    found = best_threshold(y, p, metric, sample_weight=weights, **settings)
    best = max(reference(y, p >= cut, sample_weight=weights) for cut in {*p, 1.0})
    assert 0 <= found <= 1
    assert reference(y, p >= found, sample_weight=weights) == pytest.approx(best, abs=1e-12)
    assert found == best_threshold(np.repeat(y, weights), np.repeat(p, weights), metric, **settings)


@given(rows=tied_rows)
def test_table_counts_a_probability_equal_to_the_threshold_as_flagged(rows):
    y, p, weights = unpack(rows)
    cuts = [0.6, 0.0, 1.0, 0.3]
    table = threshold_table(y, p, cuts, sample_weight=weights, miss_cost=5, false_alarm_cost=2)
    assert table["threshold"].tolist() == cuts
    for row in table.itertuples():
        flagged, weighted = p >= row.threshold, {"sample_weight": weights}
        assert [row.tn, row.fp, row.fn, row.tp] == metrics.confusion_matrix(y, flagged, **weighted).ravel().tolist()
        assert row.f1 == pytest.approx(metrics.f1_score(y, flagged, **weighted))
        assert row.youden == pytest.approx(metrics.balanced_accuracy_score(y, flagged, adjusted=True, **weighted))
        precision = metrics.precision_score(y, flagged, zero_division=np.nan, **weighted)
        assert row.precision == pytest.approx(precision, nan_ok=True)
        assert row.cost == pytest.approx(-negative_cost(y, flagged, weights) / weights.sum())


def test_recall_at_a_least_precision():
    assert best_threshold(Y, P, "recall", min_precision=0.6) == pytest.approx(0.2)
    # Flagging from 0.5 is precise enough too, but it adds a false alarm and no recall.
    assert best_threshold(Y, P, "recall", min_precision=0.65) == pytest.approx(0.6)
    with pytest.raises(InputError, match=r"highest precision is 0\.5"):
        best_threshold([1, 0], [0.2, 0.8], "recall", min_precision=0.9)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_neighbouring_probabilities_are_still_parted(dtype):
    p = np.array([0.5, np.nextafter(dtype(0.5), dtype(1))], dtype=dtype)
    assert (p >= best_threshold([0, 1], p)).tolist() == [False, True]


@pytest.mark.parametrize(
    "labels",
    [
        ["no", "yes", "no", "no", "yes", "yes"],
        np.array(Y, dtype=bool),
        2 * np.array(Y) - 1,
        pd.Series(Y, dtype="Int64"),
        pd.Series(list("abaabb"), dtype="category"),
        pl.Series(list("abaabb")),
        pd.DataFrame({"y": Y}),
    ],
)
def test_any_kind_of_label(labels):
    pd.testing.assert_frame_equal(threshold_table(labels, P), threshold_table(Y, P))


def test_pos_label_picks_the_column():
    both = np.column_stack([P, 1 - np.array(P)])
    labels = np.where(Y, "ill", "well")
    assert best_threshold(labels, both, "f1", pos_label="ill") == best_threshold(Y, P, "f1")
    assert best_threshold(labels, P, "f1", pos_label="ill") == best_threshold(Y, P, "f1")


@pytest.mark.parametrize(
    ("labels", "tp", "fp"), [([1, 1], 1, 0), ([0, 0], 0, 1), ([True, True], 1, 0), ([-1, -1], 0, 1)]
)
def test_table_of_one_class(labels, tp, fp):
    assert threshold_table(labels, [0.2, 0.8], 0.5).loc[0, ["tp", "fp"]].tolist() == [tp, fp]


@pytest.mark.parametrize(
    ("metric", "settings", "reason"),
    [
        ("roc_auc", {}, "no threshold changes it"),
        ("neg_log_loss", {}, "scores the probabilities"),
        ("log-loss", {}, "scores the probabilities"),
        ("recall", {}, "every row is flagged"),
        ("precision", {}, "surest row"),
        ("acuracy", {}, "Unknown"),
        ("f0", {}, "Unknown"),
        (len, {}, "by name"),
        ("cost", {}, "needs miss_cost"),
        ("cost", {"miss_cost": -1}, "miss_cost must be a positive"),
        ("fbeta", {}, "needs beta"),
        ("fbeta", {"beta": np.nan}, "beta must be"),
        ("accuracy", {"miss_cost": 5}, "no effect"),
        ("recall", {"min_precision": 80}, "at most 1"),
    ],
)
def test_metrics_that_cannot_be_tuned_are_refused(metric, settings, reason):
    with pytest.raises(InputError, match=reason):
        check_threshold_metric(metric, **settings)
    with pytest.raises(InputError, match=reason):
        best_threshold(Y, P, metric, **settings)


@pytest.mark.parametrize(
    ("y", "p", "settings", "message"),
    [
        ([0, 1], [0.1, np.nan], {}, "row 1 holds nan"),
        ([0, 1], [-2.0, 3.0], {}, "decision_function"),
        ([0, 1], ["a", "b"], {}, "probabilities must hold numbers"),
        ([0, 1, 1], [0.1, 0.2], {}, "y has 3 rows"),
        ([], [], {}, "at least one"),
        (["a", np.nan], [0.1, 0.2], {}, "no label in row 1"),
        (["a", 1], [0.1, 0.2], {}, "mixes kinds"),
        ([0, 1, 2], [0.1, 0.2, 0.3], {}, "y has 3"),
        ([0, 1, 2], np.eye(3), {}, "needs two classes"),
        ([0, 1], [[0.2, 0.2], [0.5, 0.5]], {}, "row 0 sum to 0.4"),
        ([0, 1], [0.1, 0.2], {"pos_label": "yes"}, "pos_label is 'yes'"),
        ([0, 1], [0.1, 0.2], {"sample_weight": [1, -1]}, "row 1"),
        ([0, 1], [0.1, 0.2], {"sample_weight": [1, 0]}, "both classes"),
    ],
)
def test_bad_input_is_named(y, p, settings, message):
    with pytest.raises(InputError, match=message):
        best_threshold(y, p, **settings)


def test_thresholds_must_be_probabilities():
    with pytest.raises(InputError, match="thresholds"):
        threshold_table(Y, P, [50])
