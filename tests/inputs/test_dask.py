"""On Dask's local scheduler, any way of cutting the rows gives the in-memory answer."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from reference import make_data, objective, violation
from scipy import sparse

from logitkit import LogisticRegression, SeparationWarning
from logitkit.errors import InputError
from logitkit.inputs.training_set import prepare

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")

UNEVEN = (0, 1, 250, 0, 49, 300, 0)


def blocks(values, sizes=UNEVEN):
    return da.from_array(values, chunks=(sizes, *values.shape[1:]))


def partitions(frame, sizes=UNEVEN):
    edges = np.cumsum([0, *sizes])
    parts = [dask.delayed(frame.iloc[first:end]) for first, end in pairwise(edges)]
    return dd.from_delayed(parts, meta=frame.iloc[:0])


def assert_same_fit(model, expected):
    assert model.converged_
    np.testing.assert_array_equal(model.classes_, expected.classes_)
    np.testing.assert_allclose(model.coef_, expected.coef_, rtol=1e-6, atol=1e-7)
    # A softmax defines only the differences between its intercepts.
    is_softmax = len(model.coef_) > 1 and model.multi_class != "ovr"
    found, wanted = (np.diff(fit.intercept_) if is_softmax else fit.intercept_ for fit in (model, expected))
    np.testing.assert_allclose(found, wanted, rtol=1e-6, atol=1e-7)


@pytest.fixture
def table():
    """Sorted by class, with a level that only one block has."""
    X, y = make_data(3, 600, 3)
    frame = pd.DataFrame({"a": X[:, 0], "town": np.where(X[:, 1] > 0, "york", "bath"), "b": X[:, 2]})
    frame["size"] = pd.Categorical.from_codes((X[:, 1] * 5).astype(int) % 3, ["small", "medium", "large", "unused"])
    frame = frame.assign(y=np.where(y, "yes", "no")).sort_values("y", ignore_index=True)
    frame.loc[[0, 260, 270], "town"] = ["1", "ely", "ely"]
    return frame


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"penalty": None, "fit_intercept": False},
        {"penalty": "l1", "C": 0.1, "standardize": True},
        {"l1_ratio": 0.5, "class_weight": "balanced", "penalty_factor": [0, 1, 2, 1, 1]},
        {"multi_class": "ovr"},
    ],
    ids=str,
)
def test_uneven_empty_and_one_class_blocks(options, classes):
    X, y = make_data(0, 600, 5, classes)
    X, y = X[np.argsort(y)], np.sort(y)
    weights = np.random.default_rng(0).integers(0, 4, 600) * (np.arange(600) // 50 != 5) * (np.arange(600) > 0)
    offset = np.random.default_rng(1).normal(size=(600, classes) if classes > 2 else 600)
    model = LogisticRegression(**options).fit(blocks(X), blocks(y), blocks(weights), blocks(offset))
    expected = LogisticRegression(**options).fit(X, y, weights, offset)
    assert_same_fit(model, expected)
    lazy = model.predict_proba(blocks(X), blocks(offset))
    np.testing.assert_allclose(lazy.compute(), expected.predict_proba(X, offset), atol=1e-7)
    score = model.score(blocks(X), blocks(y), blocks(weights), blocks(offset))
    assert score == pytest.approx(expected.score(X, y, weights, offset))


@pytest.mark.parametrize("form", ["dense", "sparse", "frame"])
def test_a_fit_that_samples_reaches_the_optimum_in_few_reads(form):
    X, y = make_data(1, 60_000, 12)
    X, y = X[np.argsort(y)], np.sort(y)
    frame = pd.DataFrame(X[:, :-1]).rename(columns=str).assign(sign=pd.Categorical(X[:, -1] > 0))
    if form == "frame":
        X = np.column_stack([X[:, :-1], X[:, -1] <= 0, X[:, -1] > 0])
    reads = []

    def read(block):
        reads.append(len(block))
        return sparse.csr_array(block) if form == "sparse" else block

    if form == "frame":
        lazy = dd.from_pandas(frame, npartitions=20).map_partitions(read, meta=frame.iloc[:0])
    else:
        lazy = da.from_array(X, chunks=(3000, -1)).map_blocks(read, meta=X[:0])
    model = LogisticRegression().fit(lazy, da.from_array(y, chunks=3000))
    expected = LogisticRegression().fit(X, y)
    values = [objective(X, y, fit.coef_, fit.intercept_, l2=1) for fit in (model, expected)]
    assert values[0] == pytest.approx(values[1], rel=1e-8)
    assert "sampled-newton" in model.solver_
    assert 3 <= sum(reads) / len(y) <= 12


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
def test_sparse_blocks_share_a_centre_only_in_columns_that_all_of_them_fill(kind):
    X, y = make_data(2, 600, 4)
    X[:, 0] = X[:, 0] * 1e5 + 1.7e9
    X[:, 1] = np.where(np.arange(600) < 251, X[:, 1] + 2000, 0)
    X[X[:, 2] < 0, 2] = 0
    model = LogisticRegression().fit(blocks(X).map_blocks(kind, meta=kind(X[:0])), blocks(y))
    assert_same_fit(model, LogisticRegression().fit(X, y))


def test_wide_lasso_on_sparse_blocks():
    X = sparse.random_array((600, 500), density=0.03, format="csr", rng=0)
    y = X @ np.random.default_rng(0).normal(size=500) > 0
    model = LogisticRegression("l1", C=3).fit(blocks(X.toarray()).map_blocks(sparse.csr_array), blocks(y))
    assert model.converged_
    assert violation(X, y * 1, model.coef_, model.intercept_, l1=1 / 3) < 1e-3


def test_times_in_float32_and_column_chunks():
    X, y = make_data(4, 600, 4)
    X = (X + np.array([2015, 0, 0, 0])).astype(np.float32)
    model = LogisticRegression().fit(da.from_array(X, chunks=(170, 3)), da.from_array(y, chunks=(UNEVEN,)))
    assert_same_fit(model, LogisticRegression().fit(X, y))


@pytest.mark.parametrize("class_weight", [None, {"no": 1, "yes": 5}])
def test_categorical_columns(table, class_weight):
    lazy, X = partitions(table), table.drop(columns="y")
    model = LogisticRegression(class_weight=class_weight).fit(lazy.drop(columns="y"), lazy["y"])
    expected = LogisticRegression(class_weight=class_weight).fit(X, table["y"])
    assert_same_fit(model, expected)
    assert model.coef_table().index.tolist() == expected.coef_table().index.tolist()
    assert model.feature_names_in_.tolist() == ["a", "town", "b", "size"]
    np.testing.assert_array_equal(model.predict(lazy.drop(columns="y")).compute(), expected.predict(X))
    with pytest.warns(UserWarning, match="not seen in training"):
        new = [fit.predict_proba(X.assign(town="hull")) for fit in (model, expected)]
    np.testing.assert_allclose(*new, atol=1e-7)


def test_categories_that_dask_does_not_know_yet(table):
    lazy = partitions(table).astype({"town": "category"})
    model = LogisticRegression().fit(lazy[["a", "town"]], lazy["y"])
    assert_same_fit(model, LogisticRegression().fit(table[["a", "town"]], table["y"]))


@pytest.mark.parametrize(
    "as_labels",
    [
        lambda y: y,
        lambda y: y.tolist(),
        lambda y: dd.from_pandas(y, npartitions=3),
        lambda y: dd.from_pandas(y, npartitions=len(UNEVEN)),
        lambda y: da.from_array(y.to_numpy("U3"), chunks=77),
    ],
)
def test_labels_cut_otherwise_are_matched_by_position(table, as_labels):
    X, y = table[["a", "b"]], table["y"]
    expected = LogisticRegression().fit(X, y, sample_weight=2)
    for lazy in (partitions(X), partitions(X).to_dask_array(), blocks(X.to_numpy())):
        assert_same_fit(LogisticRegression().fit(lazy, as_labels(y), sample_weight=2), expected)


def test_filtered_and_shuffled_parquet(table, tmp_path):
    dd.from_pandas(table, npartitions=6).to_parquet(tmp_path)
    lazy, kept = dd.read_parquet(tmp_path), table[table["a"] > -1]
    expected = LogisticRegression().fit(kept[["a", "b"]], kept["y"])
    for frame in (lazy[lazy["a"] > -1], lazy[lazy["a"] > -1].shuffle("town")):
        assert_same_fit(LogisticRegression().fit(frame[["a", "b"]], frame["y"]), expected)
    scored = lazy.assign(score=expected.decision_function(lazy[["a", "b"]])).compute()
    np.testing.assert_allclose(scored["score"], expected.decision_function(table[["a", "b"]]))


def test_a_class_of_no_weight():
    X, y = make_data(5, 600, 3, 3)
    model = LogisticRegression().fit(blocks(X), blocks(y), blocks(y != 1))
    assert_same_fit(model, LogisticRegression().fit(X, y, y != 1))


def test_predictions_are_lazy_and_outlive_a_refit():
    X, y = make_data(6, 600, 3)
    model, reads = LogisticRegression().fit(X, y), []
    lazy = model.predict_log_proba(blocks(X).map_blocks(lambda block: reads.append(1) or block, meta=X[:0]))
    expected = model.predict_log_proba(X)
    model.fit(X, 1 - y)
    assert (reads, lazy.shape, lazy.chunks[0]) == ([], (600, 2), UNEVEN)
    np.testing.assert_allclose(lazy.compute(), expected)
    np.testing.assert_allclose(lazy[:, 1].mean().compute(), expected[:, 1].mean())
    with pytest.raises(InputError, match="X has 2 features"):
        model.predict(blocks(X[:, :2]))


def test_separation_is_reported():
    X, _ = make_data(7, 600, 3)
    with pytest.warns(SeparationWarning):
        model = LogisticRegression(penalty=None).fit(blocks(X), blocks(X[:, 0] > 0))
    assert not model.converged_
    assert model.score(X, X[:, 0] > 0) == 1


def spoiled(values, row, value):
    values = values.astype(float)
    values[row] = value
    return blocks(values)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda X, y: (spoiled(X, (260, 1), np.nan), y), r"block 4 .* NaN .* column 1, row 9 "),
        (lambda X, y: (spoiled(X, (0, 2), np.inf), y), r"block 1 .* infinity in column 2, row 0 "),
        (lambda X, y: (blocks(X), spoiled(y, 301, np.nan)), r"block 5 .* y is missing.* row 1 "),
        (lambda X, y: (blocks(X), y, spoiled(y, 5, -1)), "block 2 .* negative in row 4 "),
        (lambda X, y: (blocks(X), y, blocks(0 * y)), "Every sample_weight is zero"),
        (lambda X, y: (blocks(X), blocks(0 * y)), "only one class"),
        (lambda X, y: (blocks(X), blocks(X[:, 0])), "continuous"),
        (lambda X, y: (blocks(X), blocks(y)[1:]), "X has 600 rows but y has 599"),
        (lambda X, y: (blocks(X), y, None, np.zeros((600, 2))), "offset must have shape"),
        (lambda X, y: (blocks(X), None), "y is None"),
        (lambda X, y: (blocks(X)[:, 0], y), "two-dimensional"),
        (lambda X, y: (blocks(X)[:0], blocks(y)[:0]), "no rows"),
        (lambda X, y: (partitions(pd.DataFrame({"pay": X[:, 0].astype(str)})), y), "'pay' holds numbers stored as"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        LogisticRegression().fit(*arguments(*make_data(8, 600, 3)))


def test_data_that_changes_between_passes_is_refused(table):
    reads = []

    def shrinking(frame):
        reads.append(1)
        return frame.iloc[len(reads) :]

    lazy = dd.from_pandas(table, npartitions=2).map_partitions(shrinking, meta=table.iloc[:0])
    with pytest.raises(InputError, match="changed while"):
        LogisticRegression().fit(lazy[["a"]], lazy["y"])


def test_rows_that_a_shuffle_reorders_on_every_run_are_matched_or_refused(table):
    numbers, frame = ["a", "b"], table.assign(y=table["y"] == "yes", key=np.arange(600))
    left, right = (dd.from_pandas(frame[columns], npartitions=4) for columns in ([*numbers, "key"], ["key", "y"]))
    joined, expected = left.merge(right, on="key"), LogisticRegression().fit(frame[numbers], frame["y"])
    X, y = joined[numbers], joined["y"]
    for pair in [(X, y.values), (X.values, y.values), (X.values, y), (X, y.compute())]:
        with pytest.raises(InputError, match="X and y cannot be matched"):
            LogisticRegression().fit(*pair)
    kept, array = joined.persist(), joined[[*numbers, "y"]].astype(float).values
    for pair in [(X, y), (kept[numbers].values, kept["y"].values), (array[:, :2], array[:, 2])]:
        assert_same_fit(LogisticRegression().fit(*pair), expected)


def test_labels_that_are_masked_or_all_different_are_refused_as_in_memory():
    X, y = make_data(0, 600, 2)
    masked = da.ma.masked_array(da.from_array(y, chunks=70), np.arange(600) == 400)
    with pytest.raises(InputError, match="y is masked"):
        LogisticRegression().fit(blocks(X), masked)
    with pytest.raises(InputError, match="not a class label"):
        LogisticRegression(max_iter=0).fit(da.ones((3000, 2), chunks=1000), np.arange(3000))


def test_categories_are_known_to_the_solver_as_in_memory(table):
    X, y = table.drop(columns="y"), table["y"]
    assert prepare(partitions(X), y).rows.level_groups == prepare(X, y).rows.level_groups == [slice(1, 5), slice(6, 10)]
