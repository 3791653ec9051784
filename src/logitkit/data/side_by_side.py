"""Dense columns and sparse columns as one matrix: a DataFrame with categorical columns."""

from typing import Any

import numpy as np
from scipy import sparse

from logitkit.arrays import Bools, Floats, Ints
from logitkit.data.matrix import Matrix, Shape

_CACHE_CELLS = 1 << 17


class SideBySide(Matrix):
    """`is_dense` says which of the two parts holds each column; within a part they keep their order."""

    def __init__(self, dense: Matrix, indexed: Matrix, is_dense: Bools) -> None:
        self._dense = dense
        self._indexed = indexed
        self._is_dense = is_dense
        self._parts = ((dense, np.flatnonzero(is_dense)), (indexed, np.flatnonzero(~is_dense)))
        self.shape = Shape(dense.shape.rows, len(is_dense), dense.shape.columns, indexed.shape.sparse_width)
        self.centre = np.empty(len(is_dense))
        for part, places in self._parts:
            self.centre[places] = part.centre
        ends = [self._parts[1][1][[group.start, group.stop - 1]] for group in indexed.level_groups]
        self.level_groups = [slice(first, last + 1) for first, last in ends]

    def window(self, first: int, end: int) -> "SideBySide":
        return SideBySide(self._dense.window(first, end), self._indexed.window(first, end), self._is_dense)

    def take_rows(self, rows: Ints) -> "SideBySide":
        return SideBySide(self._dense.take_rows(rows), self._indexed.take_rows(rows), self._is_dense)

    def take_columns(self, columns: Ints) -> Matrix:
        kept = [(part, np.flatnonzero(np.isin(places, columns))) for part, places in self._parts]
        parts = [part.take_columns(own) for part, own in kept if len(own)] or [self._indexed.take_columns(columns)]
        return SideBySide(parts[0], parts[1], self._is_dense[columns]) if len(parts) == 2 else parts[0]

    def add_scores(self, coef: Floats, out: Floats) -> None:
        for part, places in self._parts:
            part.add_scores(coef.take(places, axis=1), out)

    def transposed(self, values: Floats) -> Floats:
        out = np.empty((len(values), self.shape.columns))
        for part, places in self._parts:
            out[:, places] = part.transposed(values)
        return out

    def moments(self, weights: Floats) -> Floats:
        out = np.empty((2, len(weights), self.shape.columns))
        for part, places in self._parts:
            out[:, :, places] = part.moments(weights)
        return out

    def gram(self, weights: Floats) -> Floats:
        out = np.empty((self.shape.columns + 1,) * 2)
        for part, places in self._parts:
            bordered = np.append(places, self.shape.columns)
            out[np.ix_(bordered, bordered)] = part.gram(weights)
        (_, dense_places), (_, indexed_places) = self._parts
        cross = np.zeros((len(dense_places), len(indexed_places)))
        for span, dense in self._dense.windows(max(_CACHE_CELLS // len(dense_places), 1024)):
            weighted = np.ascontiguousarray(dense.to_host().T * weights[span])
            cross += self._indexed.window(span.start, span.stop).transposed(weighted)
        out[np.ix_(dense_places, indexed_places)] = cross
        out[np.ix_(indexed_places, dense_places)] = cross.T
        return out

    def to_host(self) -> Any:
        stacked = sparse.hstack([sparse.csr_array(part.to_host()) for part, _ in self._parts], format="csr")
        return stacked[:, np.argsort(np.concatenate([places for _, places in self._parts]))]
