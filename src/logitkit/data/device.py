"""A dense matrix that stays in its own array library, on its own device: CuPy, PyTorch, or any array-API array.

Its methods take and return NumPy arrays, as every matrix's do. The values of X never come to the host, and the loss
and its gradient, which is what most passes ask for, move only coefficient-sized arrays.
"""

from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np
from array_api_compat import array_namespace, device, is_cupy_array, is_torch_array, to_device

from logitkit.arrays import Array, Floats, Ints
from logitkit.data.dense import typical_rows
from logitkit.data.matrix import Matrix, RowLoss, Shape
from logitkit.data.targets import Targets

_TILE_CELLS = 1 << 25  # 268 MB as float64: long enough to hide the launches, and small beside a card's memory
_NEAR = 10.0


def on_host(array: Any) -> Array:
    if is_torch_array(array):
        return np.asarray(to_device(array.detach(), "cpu"))
    return np.asarray(to_device(array, "cpu")) if is_cupy_array(array) else np.from_dlpack(array, device="cpu")


class DeviceMatrix(Matrix):
    """The `columns` of X (None: all), less `centre`. Both are applied to one tile at a time, so X is never copied."""

    def __init__(self, X: Any, centre: Floats, columns: Ints | None = None) -> None:
        self._X, self.centre, self._columns = X, centre, columns
        self._xp = array_namespace(X)
        self.shape = Shape(X.shape[0], len(centre), len(centre), 0.0)
        self._shift = self._upload(centre) if centre.any() else None
        self._uploaded: tuple[Targets, Targets] | None = None

    def _upload(self, values: Array) -> Any:
        return self._xp.asarray(np.require(values, requirements=["C", "W"]), device=device(self._X))

    def _tiles(self, outputs: int = 1) -> Iterator[tuple[slice, Any]]:
        xp, rows = self._xp, max(_TILE_CELLS // (self.shape.columns + 8 * outputs), 1)
        columns = None if self._columns is None else self._upload(self._columns.astype(np.int64))
        for first in range(0, self.shape.rows, rows):
            span = slice(first, min(first + rows, self.shape.rows))
            tile = self._X[span, :] if columns is None else xp.take(self._X[span, :], columns, axis=1)
            if self._shift is None or tile.dtype != xp.float32:  # else the subtraction converts it, in the same sweep
                tile = xp.astype(tile, xp.float64, copy=False)
            yield span, tile if self._shift is None else tile - self._shift

    def _zeros(self, *shape: int) -> Any:
        return self._xp.zeros(shape, dtype=self._xp.float64, device=device(self._X))

    def window(self, first: int, end: int) -> "DeviceMatrix":
        return DeviceMatrix(self._X[first:end, :], self.centre, self._columns)

    def take_rows(self, rows: Ints) -> "DeviceMatrix":
        taken = self._xp.take(self._X, self._upload(rows.astype(np.int64)), axis=0)
        return DeviceMatrix(taken, self.centre, self._columns)

    def take_columns(self, columns: Ints) -> "DeviceMatrix":
        return DeviceMatrix(self._X, self.centre[columns], columns if self._columns is None else self._columns[columns])

    def add_scores(self, coef: Floats, out: Floats) -> None:
        uploaded = self._upload(coef[:, : self.shape.columns])
        for span, tile in self._tiles(len(coef)):
            out[:, span] += on_host(uploaded @ tile.T)

    def transposed(self, values: Floats) -> Floats:
        total = self._zeros(len(values), self.shape.columns)
        for span, tile in self._tiles(len(values)):
            total += self._upload(values[:, span]) @ tile
        return on_host(total)

    def moments(self, weights: Floats) -> Floats:
        total = self._zeros(2, len(weights), self.shape.columns)
        for span, tile in self._tiles(len(weights)):
            some = self._upload(weights[:, span])
            total += self._xp.stack([some @ tile, some @ (tile * tile)])
        return on_host(total)

    def gram(self, weights: Floats) -> Floats:
        columns = self.shape.columns
        products, sums = self._zeros(columns, columns), self._zeros(columns)
        for span, tile in self._tiles():
            roots = self._xp.sqrt(self._upload(weights[span]))
            scaled = tile * roots[:, None]
            products += scaled.T @ scaled
            sums += roots @ scaled
        gram = np.empty((columns + 1, columns + 1))
        gram[:-1, :-1], gram[-1, -1] = on_host(products), weights.sum()
        gram[-1, :-1] = gram[:-1, -1] = on_host(sums)
        return gram

    def to_host(self) -> NoReturn:
        raise TypeError("A device matrix stays on its device.")

    def _targets(self, targets: Targets) -> Targets:
        """Uploaded once, since every pass brings the same ones."""
        if self._uploaded is None or self._uploaded[0] is not targets:
            self._uploaded = targets, Targets._make(self._upload(part) for part in targets)
        return self._uploaded[1]

    def loss_and_gradient(self, theta: Floats, targets: Targets, loss: RowLoss) -> Floats:
        xp, outputs = self._xp, len(theta)
        uploaded = self._upload(theta)
        all_targets = self._targets(targets)
        total = self._zeros(outputs, self.shape.columns + 2)
        for span, tile in self._tiles(outputs):
            own = Targets._make(part[span, ...] if part.shape[0] else part for part in all_targets)
            scores = uploaded[:, :-1] @ tile.T + uploaded[:, -1:]
            if targets.offset.size:
                scores += own.offset.T
            losses, residuals = loss.evaluate(scores, own)
            total[:, :-2] += residuals @ tile
            total[:, -2] += xp.sum(residuals, axis=1)
            total[0, -1] += xp.sum(losses)
        return np.array(on_host(total))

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
    rows = xp.asarray(typical_rows(X.shape[0], weights).astype(np.int64), device=device(X))
    ordered = xp.sort(xp.astype(xp.take(X, rows, axis=0), xp.float64), axis=0)
    if bool(xp.all(xp.abs(ordered[2, :]) <= _NEAR * (ordered[3, :] - ordered[1, :]))):
        return np.zeros(X.shape[1])
    return np.array(on_host(ordered[2, :]))
