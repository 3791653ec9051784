"""A dense matrix that stays in its own array library, on its own device: CuPy, PyTorch, or any array-API array.

The values of X never come to the host, and the loss and its gradient, which is what most passes ask for, move only
coefficient-sized arrays.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
from array_api_compat import array_namespace, device

from logitkit.arrays import Floats
from logitkit.data.dense import typical_rows
from logitkit.data.targets import NO_LABELS, Targets
from logitkit.data.tiled import TiledMatrix, on_host
from logitkit.kernels.cuda.binomial import BinomialKernel, binomial_kernel
from logitkit.kernels.link import BinomialLink, Link

_TILE_CELLS = 1 << 26  # half a gigabyte as float64: long enough to hide the launches, and small beside a card's memory
_COPIES_OF_SCORES = 6  # that a loss holds at once
_NEAR = 10.0  # interquartile ranges
_ROWS_FOR_QUARTILES = 31  # with only a few, some column of a wide X would seem narrow by chance


class DeviceMatrix(TiledMatrix):
    is_on_device = True
    cells_at_once = 1 << 25  # each run costs an upload of the coefficients and a wait

    def _tile_rows(self, outputs: int) -> int:
        cells = 2 * _TILE_CELLS if self._is_rough else _TILE_CELLS
        return max(cells // (self.shape.columns + _COPIES_OF_SCORES * outputs), 1)

    @property
    def widens(self) -> bool:
        """Whether an exact pass has to convert every tile."""
        return bool(self._X.dtype != self._xp.float64)

    @cached_property
    def binomial_kernel(self) -> BinomialKernel | None:
        return binomial_kernel(self._X, self.centre) if self._columns is None else None

    def fused_pass(self, theta: Floats, link: Link) -> Floats | None:
        if isinstance(link, BinomialLink) and len(theta) == 1 and self.binomial_kernel:
            return self.binomial_kernel.sums(theta, link)
        return None

    def scores_by_tile(self, theta: Floats, offset: Floats) -> Iterator[Any]:
        """`scores`, left on the device, for one run of rows after another."""
        unlabelled = Targets(NO_LABELS, offset=offset)
        return (scores for _, scores, _ in self._scored_tiles(self.upload(theta), unlabelled))

    def to_host(self) -> NoReturn:
        raise TypeError("A device matrix stays on its device.")

    def worst_cell(self) -> tuple[int, int]:
        """The row and column of a NaN, or else of the largest entry."""
        xp, worst = self._xp, (-1.0, 0, 0)
        for span, tile in self._tiles():
            sizes = xp.reshape(xp.where(xp.isnan(tile), xp.full_like(tile, np.inf), xp.abs(tile)), (-1,))
            cell = int(xp.argmax(sizes))
            if float(sizes[cell]) > worst[0]:
                worst = float(sizes[cell]), span.start + cell // self.shape.columns, cell % self.shape.columns
        return worst[1:]


def device_centre_of(X: Any, weights: Floats) -> Floats:
    """The median of a few rows, as on the host. Or zero, if every column is near it: a pass then copies no tile."""
    xp = array_namespace(X)
    rows = xp.asarray(typical_rows(X.shape[0], weights, _ROWS_FOR_QUARTILES).astype(np.int64), device=device(X))
    ordered = xp.sort(xp.astype(xp.take(X, rows, axis=0), xp.float64), axis=0)
    lower, median, upper = (ordered[_ROWS_FOR_QUARTILES * quarters // 4, :] for quarters in (1, 2, 3))
    if bool(xp.all(xp.abs(median) <= _NEAR * (upper - lower))):
        return np.zeros(X.shape[1])
    return np.array(on_host(median))
