"""Rows on Dask: on a cluster's workers, or read again from their source on every pass."""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse

from logitkit.arrays import Bools, Floats, Ints
from logitkit.data.dense import Dense
from logitkit.data.matrix import Matrix, Shape
from logitkit.data.partitions import Partitions, fold_present
from logitkit.data.rows import SEED_RANGE, Block, MemoryRows, Result, Rows, Sample, TargetChange
from logitkit.data.side_by_side import SideBySide
from logitkit.data.sparse import Sparse
from logitkit.data.targets import Targets

_SAMPLE_BYTES = 32_000_000
_WIDE_SAMPLE_BYTES = 128_000_000  # where the usual size has too few rows for each column
_ROWS_PER_COLUMN = 40
# Fixed figures, in the cost model's seconds. Timing a pass instead would make the steps taken differ between runs.
_TASK = 1e-3
_ROUND_TRIP = 2e-2
_READING_A_BYTE = 1e-9

_Drawn = list[tuple[Any, Targets, float]]  # from each block: the centred values, their targets, and the inflation


class DaskRows(Rows):
    """Each partition is an iterable of blocks, which all have the same `centre`.

    `is_dense` marks the columns that are stored densely, where the others are not. `drawn` has some of the rows,
    picked evenly within each class, where all have weight one: it can save the pass that draws a sample.
    `sizes` has the rows in each partition, and saves the first `fold` the pass that counts them.
    """

    def __init__(
        self,
        partitions: Partitions,
        shape: Shape,
        centre: Floats,
        class_weights: Floats,
        has_offset: bool,
        is_dense: Bools | None = None,
        level_groups: Sequence[slice] = (),
        drawn: Block | None = None,
        sizes: Sequence[int] | None = None,
        has_soft_labels: bool = False,
    ) -> None:
        self.shape = shape
        self.centre = centre
        self.class_weights = class_weights
        self.has_offset = has_offset
        self.has_soft_labels = has_soft_labels
        self.level_groups = level_groups
        self._partitions = partitions
        self._is_dense = is_dense
        self._drawn = drawn
        self._sizes = sizes
        row_bytes = 8 * shape.dense_width + 12 * shape.sparse_width + 24
        wanted = _ROWS_PER_COLUMN * shape.columns * len(class_weights) * row_bytes
        self.largest_sample = min(max(wanted, _SAMPLE_BYTES), _WIDE_SAMPLE_BYTES) / row_bytes
        self.latency = _TASK * len(partitions.keys)
        self.latency += _ROUND_TRIP if partitions.is_on_cluster else _READING_A_BYTE * row_bytes * shape.rows
        # Both are applied to each block as it is visited, so that no partition is ever stored twice.
        self._fold_counts: list[Partitions] = []
        self._changes: list[TargetChange] = []
        self._samples: dict[int, Sample] = {}

    def reduce(
        self, function: Callable[..., Result], *args: Any, seconds: float, combine: Callable[..., Any] = operator.add
    ) -> Result:
        summed = partial(_reduce_blocks, function, args, combine)
        total: Result = self._visit(function.__name__, summed).combined(combine)
        return total

    def _visit(self, name: str, function: Callable[..., Any], *columns: Sequence[Any]) -> Partitions:
        """function(entry of each column, ..., a partition's blocks), with the targets that these rows have."""
        visit = partial(_visit_partition, function, len(columns), self._changes)
        return self._partitions.map(name, visit, *columns, beside=self._fold_counts)

    def fold(self, counts: Ints) -> Self:
        if self._sizes is None:
            self._sizes = self._partitions.map("count", _count_rows).gather()
        by_partition = np.split(counts.astype(np.min_scalar_type(counts.max())), np.cumsum(self._sizes)[:-1])
        rows = self._without_samples()
        rows._fold_counts = [*self._fold_counts, self._partitions.holding(by_partition).held()]
        rows.class_weights = rows.reduce(_class_totals, len(self.class_weights), seconds=0)
        return rows

    def with_targets(self, change: TargetChange, class_weights: Floats) -> Self:
        rows = self._without_samples()
        rows._changes = [*self._changes, change]
        rows.class_weights = class_weights
        return rows

    def _without_samples(self) -> Self:
        rows = copy(self)
        rows._samples = {}
        rows._drawn = None
        return rows

    def sample(self, size: int) -> Sample:
        if size not in self._samples:
            block, inflation = self._sample_at_hand(size) or self._new_sample(size)
            rows = MemoryRows(block, len(self.class_weights), self._partitions.threads)
            self._samples = {size: Sample(rows, inflation)}
        return self._samples[size]

    def _sample_at_hand(self, size: int) -> tuple[Block, float] | None:
        """Only if it has at least half as many rows of each class as a new one, which favours the rare, would have."""
        if self._drawn is None:
            return None
        matrix, targets = self._drawn
        counts = np.bincount(targets.labels, minlength=len(self.class_weights))
        if (2 * counts <= np.minimum(self.sampling_rates(size), 1) * self.class_weights).any():
            return None
        factors = self.class_weights / counts
        return Block(matrix, targets._replace(weights=factors[targets.labels])), float(factors.max())

    def _new_sample(self, size: int) -> tuple[Block, float]:
        draw = partial(_draw, self.sampling_rates(size))
        seeds = np.random.SeedSequence(size).generate_state(len(self._partitions.keys)).tolist()
        parts = self._visit("sample", draw, seeds).gather()
        values, targets, inflations = zip(*(drawn for part in parts for drawn in part), strict=True)
        return Block(self._stacked(values), Targets.joined(targets)), max(inflations)

    def _stacked(self, values: tuple[Any, ...]) -> Matrix:
        centre = np.zeros(self.shape.columns)  # the blocks have taken theirs off already
        if not any(map(sparse.issparse, values)):
            return Dense(np.concatenate(values), centre)
        X = sparse.vstack([sparse.csr_array(part) for part in values], format="csr")
        is_dense = self._is_dense
        if is_dense is None or not is_dense.any():
            return Sparse.from_csr(X, centre)
        dense = Dense(X[:, is_dense].toarray(), centre[is_dense])
        return SideBySide(dense, Sparse.from_csr(X[:, ~is_dense], centre[~is_dense]), is_dense)


def writable(targets: Targets) -> Targets:
    """Arrays that came over the network are read-only, for which the kernels would be compiled again."""
    return Targets._make(np.require(part, requirements=["C", "W"]) for part in targets)


def _visit_partition(function: Callable[..., Any], n_entries: int, changes: list[TargetChange], *inputs: Any) -> Any:
    blocks, *fold_counts = inputs[n_entries:]
    return function(*inputs[:n_entries], _changed_blocks(blocks, fold_counts, changes))


def _changed_blocks(blocks: Iterable[Block], fold_counts: list[Ints], changes: list[TargetChange]) -> Iterator[Block]:
    first = 0
    for matrix, targets in blocks:
        for counts in fold_counts:
            targets = targets.repeated(counts[first : first + matrix.shape.rows])
        for change in changes:
            targets = change(targets)
        first += matrix.shape.rows
        yield Block(matrix, targets)


def _reduce_blocks(
    function: Callable[..., Any], args: tuple[Any, ...], combine: Callable[..., Any], blocks: Iterable[Block]
) -> Any:
    total = None
    for block in blocks:
        total = fold_present(combine, total, function(block, *args))
    return total


def _count_rows(blocks: Iterable[Block]) -> int:
    return sum(block.matrix.shape.rows for block in blocks)


def _class_totals(block: Block, n_classes: int) -> Floats:
    return block.targets.class_totals(n_classes)


def _draw(rates: Floats, seed: int, blocks: Iterable[Block]) -> _Drawn:
    samples = (block.sample(rates, (seed + index) % SEED_RANGE) for index, block in enumerate(blocks))
    return [(block.matrix.to_host(), block.targets, inflation) for block, inflation in samples]
