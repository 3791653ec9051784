"""The linear model's features in one fold, learned from its training rows alone."""

from typing import Any

import numpy as np
from scipy import sparse

from logitkit.arrays import Floats, Ints
from logitkit.tables.columns.encoder import Encoder
from logitkit.tables.columns.fields import Fields


class FoldColumns:
    """The fields of all the rows, with the numbers that have no blank set apart from the others.

    A fold's encodings are never saved, so those numbers are standardised as one matrix. In a table of thousands of
    columns, making an encoding for each in every fold would take longer than the fits.
    """

    def __init__(self, fields: Fields) -> None:
        self._numbers = []
        others = {}
        for name, values in fields.values.items():
            if name.part == "value" and isinstance(values, np.ndarray) and not np.isnan(values).any():
                self._numbers.append(values)
            else:
                others[name] = values
        self.others = Fields(fields.n_rows, others)

    def numbers(self, rows: Ints) -> Floats:
        """A new matrix of (rows, numbers)."""
        matrix = np.empty((len(rows), len(self._numbers)), order="F")
        for column, values in zip(matrix.T, self._numbers, strict=True):
            column[:] = values[rows]
        return matrix


class FoldEncoder:
    """Levels of fewer than `least_rows` rows are pooled."""

    def __init__(self, columns: FoldColumns, rows: Ints, least_rows: int | None, is_dense: bool) -> None:
        self._columns = columns
        self._is_dense = is_dense
        self._others = Encoder.learn(columns.others.take(rows), least_rows)
        numbers = columns.numbers(rows)
        self._origins = numbers[0].copy()  # taken off first, so that a constant is exactly zero
        numbers -= self._origins
        self._means = numbers.mean(axis=0)
        deviations = numbers.std(axis=0)
        self._inverse_scales = np.divide(1, deviations, out=np.zeros_like(deviations), where=deviations > 0)
        self.is_empty = not (deviations.any() or self._others.width)

    def encode(self, rows: Ints) -> Any:
        numbers = self._columns.numbers(rows)
        numbers -= self._origins
        numbers -= self._means
        numbers *= self._inverse_scales
        if not self._others.width:
            return numbers
        others = self._others.encode(self._columns.others.take(rows), self._is_dense)
        if not numbers.size:
            return others
        if self._is_dense:
            return np.asfortranarray(np.hstack([numbers, others]))
        return sparse.hstack([sparse.csr_array(numbers), others], format="csr")
