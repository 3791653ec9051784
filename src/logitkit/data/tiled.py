"""A dense matrix multiplied a tile of rows at a time by its array library, which is quickest for many outputs.

Its methods take and return float64 NumPy arrays, as every matrix's do, whatever precision the products have.
"""

from collections.abc import Iterator
from copy import copy
from typing import Any, Self

import numpy as np
from array_api_compat import array_namespace, device, is_cupy_array, is_torch_array, to_device

from logitkit.arrays import Array, Floats, Ints
from logitkit.data.matrix import Matrix, RowFunction, Shape
from logitkit.data.targets import Targets


def on_host(array: Any) -> Array:
    if isinstance(array, np.ndarray):
        return array
    if is_torch_array(array):
        return np.asarray(to_device(array.detach(), "cpu"))
    return np.asarray(to_device(array, "cpu")) if is_cupy_array(array) else np.from_dlpack(array, device="cpu")


class TiledMatrix(Matrix):
    """The `columns` of X (None: all), less `centre`. Both are applied to one tile at a time, so X is never copied."""

    def __init__(self, X: Any, centre: Floats, columns: Ints | None = None, is_rough: bool = False) -> None:
        self._X = X
        self.centre = centre
        self._columns = columns
        self._is_rough = is_rough
        self._xp = array_namespace(X)
        self.shape = Shape(X.shape[0], len(centre), len(centre), 0.0)
        self._own_centre = self.upload(centre) if centre.any() else None
        self._uploaded: list[Targets] = []  # the last targets, as given and on the device

    @property
    def _dtype(self) -> Any:
        return self._xp.float32 if self._is_rough else self._xp.float64

    def rough(self) -> Self:
        twin = copy(self)
        twin._is_rough = True
        return twin

    def upload(self, values: Array, dtype: Any = None) -> Any:
        uploaded = self._xp.asarray(np.require(values, requirements=["C", "W"]), device=device(self._X))
        return uploaded if dtype is None else self._xp.astype(uploaded, dtype, copy=False)

    def _zeros(self, *shape: int) -> Any:
        return self._xp.zeros(shape, dtype=self._xp.float64, device=device(self._X))

    def _tile_rows(self, outputs: int) -> int:
        """Enough for the products to run at full speed, and few enough for a tile and its scores to stay in cache."""
        return min(max((1 << 20) // (self.shape.columns + outputs), 512), 2048)

    def _tiles(self, outputs: int = 1, only: Ints | None = None) -> Iterator[tuple[slice, Any]]:
        """Of every row, or of `only` some, among which the slices then count."""
        xp, rows = self._xp, self._tile_rows(outputs)
        count = self.shape.rows if only is None else len(only)
        columns = None if self._columns is None else self.upload(self._columns.astype(np.int64))
        # The centre is one of each column's values, so float32 holds it exactly unless X has more digits than that.
        centring_type = xp.float64 if self._X.dtype == xp.float64 else self._dtype
        shift = None if self._own_centre is None else xp.astype(self._own_centre, centring_type, copy=False)
        for first in range(0, count, rows):
            span = slice(first, min(first + rows, count))
            tile = self._X[span, :] if only is None else self._rows_at(only[span])
            if columns is not None:
                tile = xp.take(tile, columns, axis=1)
            yield span, xp.astype(tile, self._dtype, copy=False) if shift is None else self._centred(tile, shift)

    def _rows_at(self, rows: Ints) -> Any:
        if isinstance(self._X, np.ndarray):  # NumPy's take would first copy all of an X that is not in C order
            return self._X[rows]
        return self._xp.take(self._X, self.upload(rows.astype(np.int64)), axis=0)

    def _centred(self, tile: Any, shift: Any) -> Any:
        xp = self._xp
        if isinstance(tile, np.ndarray):  # NumPy can subtract and convert in one sweep
            return np.subtract(tile, shift, out=np.empty_like(tile, self._dtype))
        if tile.dtype not in (xp.float32, xp.float64):
            tile = xp.astype(tile, shift.dtype)
        return xp.astype(tile - shift, self._dtype, copy=False)

    def window(self, first: int, end: int) -> Self:
        return type(self)(self._X[first:end, :], self.centre, self._columns, self._is_rough)

    def take_rows(self, rows: Ints) -> Self:
        return type(self)(self._rows_at(rows), self.centre, self._columns, self._is_rough)

    def take_columns(self, columns: Ints) -> Self:
        own = columns if self._columns is None else self._columns[columns]
        return type(self)(self._X, self.centre[columns], own, self._is_rough)

    def add_scores(self, coef: Floats, out: Floats) -> None:
        uploaded = self.upload(coef[:, : self.shape.columns], self._dtype)
        for span, tile in self._tiles(len(coef)):
            out[:, span] += on_host(uploaded @ tile.T)

    def transposed(self, values: Floats) -> Floats:
        total = self._zeros(len(values), self.shape.columns)
        for span, tile in self._tiles(len(values)):
            total += self.upload(values[:, span], self._dtype) @ tile
        return on_host(total)

    def moments(self, weights: Floats) -> Floats:
        total = self._zeros(2, len(weights), self.shape.columns)
        for span, tile in self._tiles(len(weights)):
            some = self.upload(weights[:, span], self._dtype)
            total += self._xp.stack([some @ tile, some @ (tile * tile)])
        return on_host(total)

    def gram(self, weights: Floats) -> Floats:
        columns = self.shape.columns
        products, sums = self._zeros(columns, columns), self._zeros(columns)
        counted = None if weights.all() else np.flatnonzero(weights)
        counted_weights = weights if counted is None else weights[counted]
        for span, tile in self._tiles(outputs=columns, only=counted):
            roots = self._xp.sqrt(self.upload(counted_weights[span], self._dtype))
            scaled = tile * roots[:, None]
            products += scaled.T @ scaled
            sums += roots @ scaled
        gram = np.empty((columns + 1, columns + 1))
        gram[:-1, :-1] = on_host(products)
        gram[-1, :-1] = gram[:-1, -1] = on_host(sums)
        gram[-1, -1] = weights.sum()
        return gram

    def to_host(self) -> Floats:
        return np.concatenate([on_host(tile) for _, tile in self._tiles()], dtype=np.float64)

    def _targets(self, targets: Targets) -> Targets:
        """Uploaded once, since every pass brings the same ones."""
        if not self._uploaded or self._uploaded[0] is not targets:
            self._uploaded[:] = targets, Targets._make(self.upload(part) for part in targets)
        return self._uploaded[1]

    def sums_by_score(self, theta: Floats, targets: Targets, of_scores: RowFunction) -> Floats:
        return np.array(on_host(self.sums_in_place(self.upload(theta), targets, of_scores)))

    def sums_in_place(self, theta: Any, targets: Targets, of_scores: RowFunction) -> Any:
        """`sums_by_score`, where `theta` and the result are beside X. It does not wait for a device."""
        xp, outputs = self._xp, theta.shape[0]
        products = self._zeros(outputs, self.shape.columns)
        factor_sums = self._zeros(outputs, 1)
        value = self._zeros(1, 1)
        for tile, values, factors in self._evaluated_tiles(theta, targets, of_scores):
            products += factors @ tile
            factor_sums += xp.sum(factors, axis=1, keepdims=True)
            value += xp.sum(values, dtype=xp.float64)
        return xp.concat([products, factor_sums, xp.concat([value, self._zeros(outputs - 1, 1)])], axis=1)

    def values_by_score(self, theta: Floats, targets: Targets, of_scores: RowFunction) -> Floats:
        tiles = self._evaluated_tiles(self.upload(theta), targets, of_scores)
        return on_host(self._xp.concat([values for _, values, _ in tiles])).astype(np.float64)

    def _evaluated_tiles(self, theta: Any, targets: Targets, of_scores: RowFunction) -> Iterator[tuple[Any, Any, Any]]:
        """Each tile, with what `of_scores` makes of its scores."""
        for tile, scores, own in self._scored_tiles(theta, targets):
            yield tile, *of_scores(scores, own)

    def _scored_tiles(self, theta: Any, targets: Targets) -> Iterator[tuple[Any, Any, Targets]]:
        xp = self._xp
        coef, intercepts = xp.astype(theta[:, :-1], self._dtype), xp.astype(theta[:, -1:], self._dtype)
        all_targets = self._targets(targets)
        for span, tile in self._tiles(theta.shape[0]):
            own = Targets._make(part[span, ...] if part.shape[0] else part for part in all_targets)
            scores = coef @ tile.T
            scores += intercepts
            if targets.offset.size:
                scores += xp.astype(own.offset.T, self._dtype, copy=False)
            yield tile, scores, own
