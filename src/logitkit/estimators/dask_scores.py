"""Predictions for a Dask X: a Dask array with the same blocks, not yet computed."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import dask.array as da
import numpy as np
from dask.task_spec import Alias

from logitkit.arrays import Array, Floats
from logitkit.data.threads import thread_count
from logitkit.errors import InputError
from logitkit.inputs.dask_blocks import Blocks, UnevenBlocksError, matching_blocks
from logitkit.inputs.dask_survey import naming_block
from logitkit.inputs.features import Layout
from logitkit.inputs.targets import checked_weights, label_array, refuse_zero_weights

if TYPE_CHECKING:
    from logitkit.estimators.base import LinearClassifier


def lazy_scores(model: "LinearClassifier", X: Any, offset: Any, finish: Callable[[Floats], Array]) -> Array:
    blocks = matching_blocks(X, {"offset": offset}, thread_count(None))
    if hasattr(X, "columns"):
        model._check_columns(X._meta, model._layout or Layout(X.shape[1]))
    elif not np.isnan(X.shape[1]) and X.shape[1] != (expected := getattr(model, "n_features_in_", X.shape[1])):
        raise InputError(f"X has {X.shape[1]} features, but {type(model).__name__} is expecting {expected} as input.")
    meta = finish(np.zeros((1, len(model.coef_))))[:0]
    count = len(blocks.partitions.keys)
    results = blocks.partitions.map("predict", partial(_predict, _snapshot(model), finish, meta), range(count))
    name = f"{results.keys[0][0]}-array"
    keys: list[Any] = [(name, index, *[0] * (meta.ndim - 1)) for index in range(count)]
    graph = results.graph | {key: Alias(key, source) for key, source in zip(keys, results.keys, strict=True)}
    chunks = (tuple(blocks.sizes or [np.nan] * count), *((width,) for width in meta.shape[1:]))
    return cast(Array, da.Array(graph, name, chunks, meta=meta))


def accuracy(model: "LinearClassifier", X: Any, given: dict[str, Any]) -> float:
    """`score`, summed where the blocks are. `given` has `y`, `sample_weight` and `offset`."""

    def summed(blocks: Blocks) -> Any:
        indices = range(len(blocks.partitions.keys))
        return blocks.partitions.map("score", partial(_count_right, _snapshot(model)), indices).combined(np.add)

    if given["y"] is None:
        label_array(None, 0)
    try:
        right, total = summed(matching_blocks(X, given, thread_count(None)))
    except UnevenBlocksError:
        right, total = summed(matching_blocks(X, given, thread_count(None), measure=True))
    refuse_zero_weights(np.array([total]))
    return float(right / total)


def _snapshot(model: "LinearClassifier") -> "LinearClassifier":
    """A later fit must not change what was asked of this one, and Dask already keeps every core busy."""
    snapshot = copy(model)
    snapshot.n_jobs = 1
    return snapshot


def _predict(
    model: "LinearClassifier", finish: Callable[[Floats], Array], empty: Array, index: int, block: tuple[Any, Any]
) -> Array:
    X, given = block
    with naming_block(index):
        return model._from_scores(X, given.get("offset"), finish) if X.shape[0] else empty


def _count_right(model: "LinearClassifier", index: int, block: tuple[Any, Any]) -> Floats:
    X, given = block
    if not X.shape[0]:
        return np.zeros(2)
    with naming_block(index):
        weights = checked_weights(given.get("sample_weight"), X.shape[0])
        total = float(weights.sum()) if weights.size else X.shape[0]
        return np.array([total and total * model.score(X, **given), total], np.float64)
