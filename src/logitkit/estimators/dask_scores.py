"""Predictions and scores for a Dask X, worked out block by block."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.task_spec import Alias

from logitkit.arrays import Array, Floats
from logitkit.data.threads import thread_count
from logitkit.inputs.dask_blocks import Blocks, first_pass, matching_blocks
from logitkit.inputs.dask_survey import naming_block
from logitkit.inputs.targets import checked_weights, refuse_zero_weights


def lazy_predictions(predict: Callable[[Any, Any], Array], X: Any, offset: Any, empty: Array) -> Any:
    """A Dask array of predict(block, its offset), not yet computed. `empty` is the result for no rows."""
    blocks = matching_blocks(X, {"offset": offset}, thread_count(None))
    count = len(blocks.partitions.keys)
    results = blocks.partitions.map("predict", partial(_predict_block, predict, empty), range(count))
    name = f"{results.keys[0][0]}-array"
    keys: list[Any] = [(name, index, *[0] * (empty.ndim - 1)) for index in range(count)]
    graph = results.graph | {key: Alias(key, source) for key, source in zip(keys, results.keys, strict=True)}
    chunks = (tuple(blocks.sizes or [np.nan] * count), *((width,) for width in empty.shape[1:]))
    return da.Array(graph, name, chunks, meta=empty)


def mean_score(score: Callable[..., float], X: Any, companions: dict[str, Any]) -> float:
    """The mean, by weight, of score(block, **its companions), which are `y`, `sample_weight` and `offset`."""

    def summed(blocks: Blocks) -> Any:
        indices = range(len(blocks.partitions.keys))
        return blocks.partitions.map("score", partial(_score_block, score), indices).combined(np.add)

    total_score, total_weight = first_pass(X, companions, thread_count(None), summed)
    refuse_zero_weights(np.array([total_weight]))
    return float(total_score / total_weight)


def _predict_block(predict: Callable[[Any, Any], Array], empty: Array, index: int, block: tuple[Any, Any]) -> Array:
    X, companions = block
    with naming_block(index):
        return predict(X, companions.get("offset")) if X.shape[0] else empty


def _score_block(score: Callable[..., float], index: int, block: tuple[Any, Any]) -> Floats:
    """The score times the block's weight, and that weight."""
    X, companions = block
    if not X.shape[0]:
        return np.zeros(2)
    with naming_block(index):
        weights = checked_weights(companions.get("sample_weight"), X.shape[0])
        weight = float(weights.sum()) if weights.size else float(X.shape[0])
        return np.array([weight * score(X, **companions) if weight else 0.0, weight])
