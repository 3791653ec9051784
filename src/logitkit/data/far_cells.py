"""The few cells that are far beyond their columns' usual size, such as a 999999 that stands for a blank."""

from typing import NamedTuple

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.data.dense import typical_rows
from logitkit.data.matrix import Matrix
from logitkit.data.targets import Targets

_SAMPLES = 9
_ROWS_IN_A_SAMPLE = 8
_FAR = 300  # times the usual size: one such cell makes its row far
_LARGE = 30  # the same, for the other cells of that row
_SWOLLEN = 2  # the same, for the root mean square of a column whose far cells matter
_AS_GOOD_AS_ZERO = 1e-10  # such as what rounding leaves of a difference
_MOST_FAR = 0.05  # of the rows
_MOST_DIMENSIONS = 200  # that the far cells may span
_CELLS_AT_ONCE = 1 << 18


class FarCells(NamedTuple):
    rows: Ints
    columns: Ints
    values: Floats  # (rows, columns), with zero where a cell is ordinary
    usual_sizes: Floats  # of those columns

    @property
    def relative_sizes(self) -> Floats:
        return np.asarray(np.abs(self.values) / self.usual_sizes)


def _usual_sizes(matrix: Matrix, weights: Floats) -> Floats:
    """Each column's root mean square, as the median of samples so small that most miss its far cells."""
    rows = typical_rows(matrix.shape.rows, weights, _SAMPLES * _ROWS_IN_A_SAMPLE)
    samples = np.tile(np.eye(_SAMPLES), _ROWS_IN_A_SAMPLE) / _ROWS_IN_A_SAMPLE
    return np.asarray(np.median(np.sqrt(matrix.take_rows(rows).moments(samples)[1]), axis=0))


def find_far_cells(matrix: Matrix, targets: Targets) -> FarCells | None:
    """In the rows that have weight. None if there are none, or too many to be exceptions."""
    sizes = _usual_sizes(matrix, targets.weights)
    sizes[sizes < _AS_GOOD_AS_ZERO] = np.inf  # the samples are too small to judge a column that is mostly zeros
    has_weight = targets.weighted(np.ones(matrix.shape.rows)) > 0
    mean_squares = matrix.moments(has_weight[None] / np.count_nonzero(has_weight))[1, 0]
    swollen = np.flatnonzero(np.sqrt(mean_squares) > _SWOLLEN * sizes)
    if not len(swollen):
        return None
    is_far = np.empty(len(has_weight), bool)
    for span, window in matrix.windows(max(_CELLS_AT_ONCE // len(swollen), 1)):
        is_far[span] = (np.abs(window.take_columns(swollen).to_array()) > _FAR * sizes[swollen]).any(axis=1)
    rows = np.flatnonzero(is_far & has_weight)
    if not 0 < len(rows) <= _MOST_FAR * np.count_nonzero(has_weight):
        return None

    judged = np.flatnonzero(sizes < np.inf)
    values = matrix.take_rows(rows).take_columns(judged).to_array()
    values[np.abs(values) <= _LARGE * sizes[judged]] = 0
    is_used = values.any(axis=0)
    if min(len(rows), int(np.count_nonzero(is_used))) > _MOST_DIMENSIONS:
        return None
    return FarCells(rows, judged[is_used], values[:, is_used], sizes[judged[is_used]])
