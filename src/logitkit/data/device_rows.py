"""Rows whose matrix is on a device."""

import operator
from collections.abc import Callable
from typing import Any, Self

from logitkit.arrays import Floats, Ints
from logitkit.data.device import DeviceMatrix
from logitkit.data.matrix import RowLoss
from logitkit.data.rows import SEED_RANGE, Block, Result, Rows, Sample, TargetChange

_SAMPLE_CELLS = 1 << 25
_LAUNCHES = 5e-4  # seconds: a few dozen small operations, and the wait for their result


class DeviceRows(Rows):
    """One block, whose labels and weights are on the host too. `whole` stays None: its users would fetch X."""

    latency = _LAUNCHES
    is_on_device = True

    def __init__(self, block: Block, n_classes: int) -> None:
        assert isinstance(block.matrix, DeviceMatrix)
        self._block = block
        self._matrix = block.matrix
        self.shape = block.matrix.shape
        self.centre = block.matrix.centre
        self.class_weights = block.targets.class_totals(n_classes)
        self.has_offset = block.targets.offset.size > 0
        self.has_soft_labels = block.targets.has_soft_labels
        has_kernel = n_classes == 2 and not self.has_soft_labels and block.matrix.binomial_kernel is not None
        self.widening_is_dear = block.matrix.widens and not has_kernel
        self.largest_sample = _SAMPLE_CELLS / self.shape.columns

    def reduce(
        self, function: Callable[..., Result], *args: Any, seconds: float, combine: Callable[..., Any] = operator.add
    ) -> Result:
        return function(self._block, *args)

    def loss_and_gradient_on_device(self, loss: RowLoss, theta: Any, is_rough: bool) -> Any:
        matrix = self._matrix.rough() if is_rough else self._matrix
        return matrix.sums_in_place(theta, self._block.targets, loss.evaluate)

    def upload(self, values: Floats) -> Any:
        return self._matrix.upload(values)

    def sample(self, size: int) -> Sample:
        block, inflation = self._block.sample(self.sampling_rates(size), size % SEED_RANGE)
        return Sample(DeviceRows(block, len(self.class_weights)), inflation)

    def fold(self, counts: Ints) -> Self:
        block = Block(self._block.matrix, self._block.targets.repeated(counts))
        return type(self)(block, len(self.class_weights))

    def with_targets(self, change: TargetChange, class_weights: Floats) -> Self:
        return type(self)(Block(self._block.matrix, change(self._block.targets)), len(class_weights))
