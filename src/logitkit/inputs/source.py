"""The user's rows as they were given, wherever they live, before any class is weighted or left out."""

from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

import numpy as np

from logitkit.arrays import Array
from logitkit.data.rows import Block, Rows
from logitkit.inputs.features import Features, read_features
from logitkit.inputs.indices import check_row_order
from logitkit.inputs.layout import Layout
from logitkit.inputs.targets import read_targets, refuse_zero_weights, row_offsets
from logitkit.objective.problem import NonFiniteError


class Reading(NamedTuple):
    """What reading the rows needs to know of the model."""

    is_centred: bool  # only an intercept can absorb a shift of the columns
    is_softmax: bool
    soft_labels: bool
    n_jobs: int | None
    keeps_storage: bool  # as gradient descent must, whose updates follow the stored entries


class Source(NamedTuple):
    layout: Layout
    classes: Array  # all that y holds, with weight or without
    rows: Rows  # weighted by `sample_weight` alone
    refuse_bad_cell: Callable[[], NoReturn]  # names the cell that made a sum NaN or infinite
    features: Features | None  # None on Dask, where each block has its own
    keeps_order: bool = True  # whether every pass meets the rows in the same order


class NamingBadCells:
    """A block in which overflow is silent, and a sum that is not finite becomes an error that names its cell."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._silence = np.errstate(all="ignore")

    def __enter__(self) -> None:
        self._silence.__enter__()

    def __exit__(self, kind: Any, error: Any, trace: Any) -> None:
        self._silence.__exit__(kind, error, trace)
        if isinstance(error, NonFiniteError):
            self._source.refuse_bad_cell()


def read_source(X: Any, y: Any, sample_weight: Any, offset: Any, reading: Reading) -> Source:
    """For an X that is one block: in memory, or on a device."""
    features = read_features(X)
    check_row_order(X, {"y": y, "sample_weight": sample_weight, "offset": offset})
    classes, targets = read_targets(y, sample_weight, features.n_rows, reading.soft_labels)
    if sample_weight is not None:
        refuse_zero_weights(targets.weights)
    if offset is not None:
        offsets = row_offsets(offset, features.n_rows, max(len(classes), 2), reading.is_softmax)
        targets = targets._replace(offset=offsets)
    weights = targets.weights if reading.is_centred else None
    if reading.keeps_storage:
        matrix = features.matrix(weights)
    else:
        matrix = features.quickest_matrix(weights, len(classes), reading.n_jobs)
    rows = features.rows(Block(matrix, targets), len(classes), reading.n_jobs)
    return Source(features.layout, classes, rows, features.refuse_bad_cell, features)
