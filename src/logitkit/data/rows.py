"""Rows of data wherever they live: all that a solver can do with them is sum over blocks, and sample."""

import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property, reduce
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from logitkit.arrays import Array, Bools, Floats, Ints
from logitkit.data import costs
from logitkit.data.far_cells import FarCells, find_far_cells
from logitkit.data.matrix import Matrix, Shape
from logitkit.data.spans import equal_shares, weighted_spans
from logitkit.data.sparse import Sparse
from logitkit.data.targets import Targets
from logitkit.data.threads import fold, stop_if_abandoned, thread_count, threads_worth_waking
from logitkit.kernels.sampling import pick_rows

Result = TypeVar("Result")
TargetChange = Callable[[Targets], Targets]

_LONGEST_TASK = 0.15  # seconds: what Ctrl-C may have to wait for
_WINDOW_SECONDS = 1.2e-3
_FEWEST_ROWS_IN_A_TASK = 32
_FEWEST_ROWS_IN_A_WINDOW = 1024
_FEWEST_COLUMNS_TO_MERGE = 300
_WORTH_MERGING = 0.9  # the share of the columns that are left
SEED_RANGE = 1 << 30


class Block(NamedTuple):
    matrix: Matrix
    targets: Targets

    def window(self, first: int, end: int) -> "Block":
        return Block(self.matrix.window(first, end), self.targets.take(slice(first, end)))

    def sample(self, rates: Floats, seed: int) -> tuple["Block", float]:
        """Rows drawn with chance weight * rates[label] and weighted up to match, and the largest such factor."""
        labels, weights = self.targets.labels, self.targets.weights
        room = np.empty(len(labels), np.intp)
        rows = room[: pick_rows(labels, weights, rates, seed, room)]
        taken = self.targets.take(rows)
        factors = 1 / np.minimum(taken.weighted(rates[taken.labels]), 1)
        block = Block(self.matrix.take_rows(rows), taken._replace(weights=taken.weighted(factors)))
        return block, float(factors.max(initial=1))


class KeptColumns(NamedTuple):
    rows: "MemoryRows"  # with only those
    kept: Ints
    firsts: Ints | None  # where the others are copies: for every column, the one that was kept in its place


class Sample(NamedTuple):
    rows: "Rows"
    inflation: float  # no row's weight was raised by more than this


class Rows(ABC):
    shape: Shape
    centre: Floats
    class_weights: Floats  # the total weight of each class
    has_offset: bool
    has_soft_labels: bool = False
    level_groups: Sequence[slice] = ()
    latency: float = costs.CALL  # seconds that any sum over the rows costs, beyond its arithmetic
    whole: Block | None = None  # every row as one block, where they are in this process
    largest_sample: float = math.inf  # rows
    is_on_device = False
    widening_is_dear = False  # whether float64 products cost far more than float32 ones, even for one output

    @cached_property
    def threads(self) -> int:
        """That this process may use."""
        return 1

    @cached_property
    def far_cells(self) -> FarCells | None:
        """Only where the rows are in this process. Looking for them takes a pass."""
        return None if self.whole is None else find_far_cells(*self.whole)

    @abstractmethod
    def reduce(
        self, function: Callable[..., Result], *args: Any, seconds: float, combine: Callable[..., Any] = operator.iadd
    ) -> Result:
        """Combine function(block, *args) over the blocks, in a fixed order. `seconds` is the rough cost of it all."""

    @abstractmethod
    def sample(self, size: int) -> Sample:
        """About `size` rows whose weighted sums estimate the whole's. The same rows for the same data."""

    def passing_sample(self, size: int) -> Sample:
        """For one use. The rows do not keep it, where it is quick to draw again."""
        return self.sample(size)

    @abstractmethod
    def fold(self, counts: Ints) -> Self:
        """As if each row stood here `counts` times, which may be none. Only the weights change: X is not copied."""

    @abstractmethod
    def with_targets(self, change: TargetChange, class_weights: Floats) -> Self:
        """The same matrix, with `change` applied to every block's targets. `class_weights` are the new totals."""

    def on_threads(self, count: int) -> Self:
        """The same rows, with this many threads for their sums if they are in memory."""
        return self

    def upload(self, values: Floats) -> Any:
        """As an array on the device that holds the rows, if one does."""
        return values

    def one_against_rest(self, label: int) -> Self:
        """The same rows with two classes: the others, and this one."""
        totals = np.array([np.delete(self.class_weights, label).sum(), self.class_weights[label]])
        return self.with_targets(operator.methodcaller("one_against_rest", label), totals)

    def with_class_weights(self, multipliers: Floats) -> Self:
        change = operator.methodcaller("with_class_weights", multipliers)
        return self.with_targets(change, self.class_weights * multipliers)

    def of_classes(self, kept: Bools, is_softmax: bool = True) -> Self:
        """Without the other classes, whose rows must have no weight."""
        if kept.all():
            return self
        return self.with_targets(operator.methodcaller("of_classes", kept, is_softmax), self.class_weights[kept])

    def all_targets(self) -> Targets:
        """Every row's, in order and in this process."""
        runs = self.reduce(_listed_targets, seconds=0)
        return runs[0] if len(runs) == 1 else Targets.joined(runs)

    def sampling_rates(self, size: int) -> Floats:
        """Rare classes are drawn more densely, since their rows carry most of the curvature."""
        roots = np.sqrt(self.class_weights)
        return np.asarray(size / roots.sum() / np.where(roots > 0, roots, 1))


def _listed_targets(block: Block) -> list[Targets]:
    return [block.targets]


class MemoryRows(Rows):
    whole: Block
    _is_fold = False  # and so may skip its rows of no weight. Otherwise a pass is also the check of their cells.

    def __init__(self, block: Block, n_classes: int, n_jobs: int | None, class_weights: Floats | None = None) -> None:
        self.whole = block
        self._n_jobs = n_jobs
        self.shape = block.matrix.shape
        self.centre = block.matrix.centre
        self.level_groups = block.matrix.level_groups
        self.class_weights = block.targets.class_totals(n_classes) if class_weights is None else class_weights
        self.has_offset = block.targets.offset.size > 0
        self.has_soft_labels = block.targets.has_soft_labels
        self._tasks: dict[int, list[list[Block]]] = {}
        self._samples: dict[int, Sample] = {}
        self._by_threads: dict[int, Self] = {}

    @cached_property
    def threads(self) -> int:
        """A small fit never asks."""
        return thread_count(self._n_jobs)

    def reduce(
        self, function: Callable[..., Result], *args: Any, seconds: float, combine: Callable[..., Any] = operator.iadd
    ) -> Result:
        stop_if_abandoned()
        worthwhile = threads_worth_waking(seconds)
        if worthwhile == 1:
            return function(self.whole, *args)
        threads = min(self.threads, worthwhile)
        count = min(
            threads * math.ceil(seconds / threads / _LONGEST_TASK), math.ceil(self.shape.rows / _FEWEST_ROWS_IN_A_TASK)
        )
        if count not in self._tasks:
            spans = [(0, self.shape.rows)]
            if self._is_fold:
                spans = weighted_spans(self.whole.targets.weights, self.shape.rows_to_meet_each_column)
            self._tasks[count] = [[self.whole.window(*span) for span in share] for share in equal_shares(spans, count)]

        def run(blocks: list[Block]) -> Result:
            return reduce(combine, (function(block, *args) for block in blocks))

        total: Result = fold(run, self._tasks[count], combine, threads)
        return total

    def on_threads(self, count: int) -> Self:
        """Kept, so that its sample serves the next fits too."""
        if count == self.threads:
            return self
        if count not in self._by_threads:
            rows = copy(self)
            rows.threads = count
            rows._samples, rows._by_threads = {}, {}
            self._by_threads[count] = rows
        return self._by_threads[count]

    def sample(self, size: int) -> Sample:
        sample = self._samples.get(size)  # read once, since a fit on another thread may replace it
        if sample is None:
            sample = self.passing_sample(size)
            self._samples = {size: sample}
        return sample

    def passing_sample(self, size: int) -> Sample:
        block, inflation = self.whole.sample(self.sampling_rates(size), size % SEED_RANGE)
        return Sample(MemoryRows(block, len(self.class_weights), self.threads), inflation)

    def fold(self, counts: Ints) -> Self:
        block = Block(self.whole.matrix, self.whole.targets.repeated(counts))
        rows = type(self)(block, len(self.class_weights), self.threads)
        rows._is_fold = True
        return rows

    def with_targets(self, change: TargetChange, class_weights: Floats) -> Self:
        block = Block(self.whole.matrix, change(self.whole.targets))
        rows = type(self)(block, len(class_weights), self.threads, class_weights)
        rows._is_fold = self._is_fold
        return rows

    def take_columns(self, columns: Ints) -> "MemoryRows":
        return self._with_matrix(self.whole.matrix.take_columns(columns))

    def _with_matrix(self, matrix: Matrix) -> "MemoryRows":
        rows = MemoryRows(Block(matrix, self.whole.targets), len(self.class_weights), self.threads, self.class_weights)
        rows._is_fold = self._is_fold
        return rows

    @cached_property
    def filled_columns(self) -> KeptColumns | None:
        """Where many have no entry."""
        matrix = self.whole.matrix
        filled = matrix.without_empty_columns if isinstance(matrix, Sparse) else None
        return None if filled is None else KeptColumns(self._with_matrix(filled[0]), filled[1], None)

    @cached_property
    def distinct_columns(self) -> KeptColumns | None:
        """Where many are copies, as in text: words that share a lone message, or a word and its only pair."""
        matrix, targets = self.whole
        if not isinstance(matrix, Sparse) or self.shape.columns < _FEWEST_COLUMNS_TO_MERGE:
            return None
        firsts = matrix.first_copies(targets.weights)
        kept = np.flatnonzero(firsts == np.arange(len(firsts)))
        if len(kept) > _WORTH_MERGING * len(firsts):
            return None
        rows = self.take_columns(kept)
        rows.distinct_columns = None
        return KeptColumns(rows, kept, firsts)


def over_windows(block: Block, function: Callable[[Block], Array], seconds: float, threads: Callable[[], int]) -> Array:
    """`function` of each run of rows, joined. The runs are short, so that what it builds for one stays in cache."""
    rows = block.matrix.shape.rows
    count = min(math.ceil(seconds / _WINDOW_SECONDS), math.ceil(rows / _FEWEST_ROWS_IN_A_WINDOW))
    if count <= 1:
        return function(block)
    edges = [rows * index // count for index in range(count + 1)]
    first = function(block.window(0, edges[1]))
    out = np.empty((rows, *first.shape[1:]), first.dtype)
    out[: edges[1]] = first

    def fill(index: int) -> int:
        out[edges[index] : edges[index + 1]] = function(block.window(edges[index], edges[index + 1]))
        return index

    fold(fill, range(1, count), max, min(threads(), threads_worth_waking(seconds)))
    return out
