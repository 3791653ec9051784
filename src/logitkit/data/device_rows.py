"""Rows whose matrix is on a device."""

import operator
from collections.abc import Callable
from typing import Any

from logitkit.data.rows import Block, Result, Rows, Sample

_SAMPLE_CELLS = 1 << 25
_LAUNCHES = 5e-4  # seconds: a few dozen small operations, and the wait for their result


class DeviceRows(Rows):
    """One block, whose labels and weights are on the host too. `whole` stays None: its users would fetch X."""

    latency = _LAUNCHES

    def __init__(self, block: Block, n_classes: int) -> None:
        self._block = block
        self.shape, self.centre = block.matrix.shape, block.matrix.centre
        self.class_weights = block.targets.class_totals(n_classes)
        self.has_offset = block.targets.offset.size > 0
        self.has_soft_labels = block.targets.has_soft_labels
        self.largest_sample = _SAMPLE_CELLS / self.shape.columns

    def reduce(
        self, function: Callable[..., Result], *args: Any, seconds: float, combine: Callable[..., Any] = operator.add
    ) -> Result:
        return function(self._block, *args)

    def sample(self, size: int) -> Sample:
        block, inflation = self._block.sample(self.sampling_rates(size), size % (1 << 30))
        return Sample(DeviceRows(block, len(self.class_weights)), inflation)

    def one_against_rest(self, label: int) -> "DeviceRows":
        return DeviceRows(self._block.one_against_rest(label), 2)
