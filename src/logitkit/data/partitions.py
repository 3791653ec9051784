"""Values spread over Dask tasks, one a partition. Dask does all the scheduling: this only writes its graphs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any
from uuid import uuid4

import dask.threaded
import numpy as np
from dask.base import get_scheduler
from dask.task_spec import Task, TaskRef

from logitkit.data.threads import serial_blas

_FAN_IN = 16


@dataclass(frozen=True)
class Partitions:
    graph: dict[Any, Any]
    keys: list[Any]
    get: Callable[..., Any]  # the scheduler
    threads: int  # for a local one

    @classmethod
    def of(cls, graph: dict[Any, Any], keys: list[Any], threads: int) -> "Partitions":
        """On the scheduler that Dask would choose: the current client's, the configured one, or local threads."""
        return cls(graph, keys, get_scheduler() or dask.threaded.get, threads)

    @classmethod
    def of_values(cls, values: Sequence[Any], threads: int) -> "Partitions":
        return cls.of({}, [], threads).holding(values)

    @property
    def is_on_cluster(self) -> bool:
        return hasattr(getattr(self.get, "__self__", None), "scheduler")

    def _extended(self, name: str, calls: Sequence[tuple[Callable[..., Any], Sequence[Any]]]) -> "Partitions":
        """A new partition for each function and the keys of its arguments."""
        token = f"logitkit-{name}-{uuid4().hex}"
        tasks = {
            (token, index): Task((token, index), _run, function, *map(TaskRef, inputs))
            for index, (function, inputs) in enumerate(calls)
        }
        return replace(self, graph=self.graph | tasks, keys=list(tasks))

    def map(
        self, name: str, function: Callable[..., Any], *columns: Sequence[Any], beside: Sequence["Partitions"] = ()
    ) -> "Partitions":
        """function(entry of each column, ..., partition, its match in each of `beside`), not yet computed.

        `name` shows in Dask's dashboard.
        """
        graph = self.graph
        for other in beside:
            graph = graph | other.graph
        inputs = zip(self.keys, *(other.keys for other in beside), strict=True)
        calls = [(partial(function, *entries), keys) for keys, *entries in zip(inputs, *columns, strict=True)]
        return replace(self, graph=graph)._extended(name, calls)

    def holding(self, values: Sequence[Any]) -> "Partitions":
        """These values as partitions on the same scheduler."""
        return replace(self, graph={})._extended("source", [(partial(_itself, value), []) for value in values])

    def take(self, indices: Sequence[int]) -> "Partitions":
        return replace(self, keys=[self.keys[index] for index in indices])

    def held(self) -> "Partitions":
        """On a cluster, kept by the workers while this lives, and remade if one dies. Locally, nothing is kept."""
        if not self.is_on_cluster:
            return self
        return replace(self, graph=dict(zip(self.keys, self.get(self.graph, self.keys, sync=False), strict=True)))

    def gather(self) -> list[Any]:
        if self.is_on_cluster:
            return list(self.get(self.graph, self.keys))
        with serial_blas:
            return list(self.get(self.graph, self.keys, num_workers=self.threads))

    def combined(self, combine: Callable[[Any, Any], Any]) -> Any:
        """Folded in a fixed tree, so that the bits never depend on timing or on where a partition lives."""
        function = partial(fold_present, combine)
        level = self
        while len(level.keys) > 1:
            runs = range(0, len(level.keys), _FAN_IN)
            level = level._extended("combine", [(function, level.keys[first : first + _FAN_IN]) for first in runs])
        return level.gather()[0]


def fold_present(combine: Callable[[Any, Any], Any], *results: Any) -> Any:
    """None stands for the result of no rows."""
    present = [result for result in results if result is not None]
    return reduce(combine, present) if present else None


def _run(function: Callable[..., Any], *inputs: Any) -> Any:
    with serial_blas, np.errstate(all="ignore"):  # as in `solve`, whose thread this is not
        return function(*inputs)


def _itself(value: Any) -> Any:
    return value
