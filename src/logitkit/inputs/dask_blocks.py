"""A Dask X, and what goes with its rows, cut into matching blocks."""

from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar
from uuid import uuid4

import dask
import dask.array as da
import numpy as np
from dask.base import optimize
from dask.core import flatten
from dask.task_spec import Task, TaskRef

from logitkit.arrays import Array
from logitkit.data.partitions import Partitions
from logitkit.errors import InputError
from logitkit.inputs.location import fetched, is_dask
from logitkit.inputs.targets import label_array, require_labels

Result = TypeVar("Result")


class UnevenBlocksError(InputError):
    """Two collections with as many blocks, of unknown sizes, turned out to be cut at different rows."""


class Blocks(NamedTuple):
    partitions: Partitions  # each is X's block, and a dict of the same rows of each companion
    sizes: list[int] | None
    is_persisted: bool  # whether a cluster already holds X's blocks
    keeps_order: bool  # whether every run of the graph gives the rows in the same order


class _Cut(NamedTuple):
    keys: list[Any]
    sizes: list[int] | None
    shuffles: frozenset[Any]  # those behind it that leave the rows in a different order on every run


def is_frame(X: Any) -> bool:
    return is_dask(X) and hasattr(X, "map_partitions") and hasattr(X, "divisions")


def matching_blocks(X: Any, companions: Mapping[str, Any], threads: int, measure: bool = False) -> Blocks:
    """Rows are matched by position, as in memory. Blocks of unknown sizes are paired as they come, unless `measure`."""
    if not (isinstance(X, da.Array) or is_frame(X)) or X.ndim != 2:
        raise InputError("X must be a two-dimensional Dask array or a Dask DataFrame.")
    given = {"X": X} | {name: values for name, values in companions.items() if values is not None}
    lazy = {name: values for name, values in given.items() if is_dask(values)}
    graph, cuts = _graph_of(lazy)
    futures = _futures_of(list(lazy.values())) if Partitions.of(graph, [], threads).is_on_cluster else {}
    graph |= futures  # optimising drops them, and a lazy prediction has to keep their data alive
    is_persisted = all(key in futures for key in cuts["X"].keys)

    def measured(name: str) -> list[int]:
        keys, sizes, shuffles = cuts[name]
        if sizes is None:
            sizes = Partitions.of(graph, keys, threads).map("count", _count_rows).gather()
            cuts[name] = _Cut(keys, sizes, shuffles)
        return sizes

    token = f"logitkit-block-{uuid4().hex}"
    count = len(cuts["X"].keys)
    columns: dict[str, list[Any]] = {}
    for name, values in list(given.items())[1:]:
        if not np.isscalar(values):
            _check_order(name, cuts[name].shuffles if name in cuts else frozenset(), cuts["X"].shuffles)
        if name in cuts:
            keys, sizes, _ = cuts[name]
            is_unknown = sizes is None or cuts["X"].sizes is None
            seems_matched = not measure if is_unknown else sizes == cuts["X"].sizes
            if len(keys) == count and seems_matched:
                columns[name] = [TaskRef(key) for key in keys]
            else:
                columns[name] = _recut(name, keys, measured(name), measured("X"))
        elif np.isscalar(values):
            columns[name] = [values] * count
        else:
            columns[name] = _slices(name, values, measured("X"))
    tasks = {
        (token, index): Task((token, index), _matched, tuple(columns), TaskRef(key), *parts)
        for index, (key, *parts) in enumerate(zip(cuts["X"].keys, *columns.values(), strict=True))
    }
    partitions = Partitions.of(graph | tasks, list(tasks), threads)
    return Blocks(partitions, cuts["X"].sizes, is_persisted, keeps_order=not cuts["X"].shuffles)


def first_pass(X: Any, companions: Mapping[str, Any], threads: int, run: Callable[[Blocks], Result]) -> Result:
    """`run` on the blocks as they come, which seldom fails, and if it does, on blocks that were counted and recut."""
    if "y" in companions:
        require_labels(None if np.isscalar(companions["y"]) else companions["y"])
    try:
        return run(matching_blocks(X, companions, threads))
    except UnevenBlocksError:
        return run(matching_blocks(X, companions, threads, measure=True))


def computed_column(name: str, values: Any) -> Array:
    """A Dask collection with a value for each row of an X that keeps its order, brought to this process."""
    _, cuts = _graph_of({name: values})
    _check_order(name, cuts[name].shuffles, frozenset())
    return np.asarray(values.compute())


def _graph_of(collections: dict[str, Any]) -> tuple[dict[Any, Any], dict[str, _Cut]]:
    """Collections are optimised together, so that what they share, such as a file or a shuffle, is computed once."""
    frames = {name: values for name, values in collections.items() if is_frame(values)}
    arrays = {name: values for name, values in collections.items() if name not in frames}
    for name, array in arrays.items():
        if not isinstance(array, da.Array) or not array.ndim:
            raise InputError(f"{name} must have a value for each row: a Dask array or Series, or one in memory.")
        if any(count > 1 for count in array.numblocks[1:]):
            arrays[name] = array.rechunk(dict.fromkeys(range(1, array.ndim), -1))
    graph: dict[Any, Any] = {}
    cuts = {}
    for name, array in zip(arrays, optimize(*arrays.values()), strict=True):
        graph |= dict(array.__dask_graph__())
        sizes = None if np.isnan(array.shape[0]) else list(array.chunks[0])
        cuts[name] = _Cut(list(flatten(array.__dask_keys__())), sizes, _disk_shuffles(arrays[name].__dask_graph__()))
    groups: dict[int, list[str]] = {}
    for name, frame in frames.items():
        groups.setdefault(frame.npartitions, []).append(name)
    for names in groups.values():
        first, *others = (frames[name] for name in names)
        # Tuning merges partitions by how many columns are read, which would cut X and y at different rows.
        with dask.config.set({"optimization.tune.active": False}):
            joint = first.map_partitions(_together, *others, meta=(None, object), enforce_metadata=False).optimize()
            graph |= (tasks := dict(joint.__dask_graph__()))
        for place, name in enumerate(names):
            token = f"logitkit-{name}-{uuid4().hex}"
            keys = [(token, index) for index in range(joint.npartitions)]
            for key, source in zip(keys, joint.__dask_keys__(), strict=True):
                graph[key] = Task(key, _member, TaskRef(source), place)
            cuts[name] = _Cut(keys, None, _disk_shuffles(tasks))
    return graph, cuts


def _disk_shuffles(graph: Mapping[Any, Any]) -> frozenset[Any]:
    """Without a cluster, Dask shuffles through a file that its threads append to as they finish. Each has a key."""
    return frozenset(key for key in graph if isinstance(key, tuple) and str(key[0]).startswith("zpartd-"))


def _check_order(name: str, shuffles: frozenset[Any], of_X: frozenset[Any]) -> None:
    if shuffles != of_X:
        raise InputError(
            f"The rows of X and {name} cannot be matched: after a merge, shuffle or sort, Dask gives them in a new "
            "order each time. Pass both as columns of one Dask DataFrame, without .values or .compute(), or "
            ".persist() that DataFrame before you take them from it."
        )


def _futures_of(collections: list[Any]) -> dict[Any, Any]:
    from distributed import futures_of

    return {future.key: future for future in futures_of(collections)}


def _recut(name: str, keys: list[Any], sizes: list[int], wanted: list[int]) -> list[Any]:
    _check_lengths(name, sum(sizes), sum(wanted))
    starts = np.cumsum([0, *sizes])
    edges = np.cumsum([0, *wanted]).tolist()
    tasks = []
    for first, end in pairwise(edges):
        low = min(int(np.searchsorted(starts, first, side="right")) - 1, len(keys) - 1)
        high = max(int(np.searchsorted(starts, end)), low + 1)
        span = slice(first - starts[low], end - starts[low])
        tasks.append(Task(None, _joined, span, *map(TaskRef, keys[low:high])))
    return tasks


def _slices(name: str, values: Any, sizes: list[int]) -> list[Any]:
    is_labels = name == "y" and np.ndim(values[:1] if isinstance(values, list | tuple) else values) < 2
    array = label_array(values, sum(sizes)) if is_labels else np.asanyarray(fetched(values))
    _check_lengths(name, len(np.atleast_1d(array)), sum(sizes))
    return list(np.split(array, np.cumsum(sizes)[:-1]))


def _check_lengths(name: str, length: int, rows: int) -> None:
    if length != rows:
        raise InputError(f"X has {rows} rows but {name} has {length}: inconsistent numbers of samples.")


def _count_rows(block: Any) -> int:
    return int(block.shape[0])


def _together(*blocks: Any) -> tuple[Any, ...]:
    return blocks


def _member(blocks: tuple[Any, ...], place: int) -> Any:
    return blocks[place]


def _joined(span: slice, *parts: Any) -> Any:
    filled = [part for part in parts if len(part)] or parts
    arrays = [np.asanyarray(part) for part in filled]
    if any(map(np.ma.isMaskedArray, arrays)):
        return np.ma.concatenate(arrays)[span]  # type: ignore[no-untyped-call, unused-ignore]
    return np.concatenate(arrays)[span]


def _matched(names: tuple[str, ...], X: Any, *parts: Any) -> tuple[Any, dict[str, Any]]:
    for name, part in zip(names, parts, strict=True):
        if not np.isscalar(part) and len(part) != X.shape[0]:
            raise UnevenBlocksError(
                f"A block of X has {X.shape[0]} rows, and the same block of {name} has {len(part)}. Take both from "
                f"one DataFrame, or give {name} as an array of known chunk sizes or in memory."
            )
    # Blocks of the `sparse` package become SciPy's.
    return X.to_scipy_sparse() if hasattr(type(X), "to_scipy_sparse") else X, dict(zip(names, parts, strict=True))
