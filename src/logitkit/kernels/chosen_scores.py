"""Products with a dense matrix, where each row meets only a few chosen outputs.

Row i's outputs are `outputs[starts[i] : starts[i + 1]]`. It is read once for them all, into a `panel`.
"""

import numpy as np

from logitkit.arrays import Array, Floats, Ints
from logitkit.kernels.compile import kernel, part
from logitkit.kernels.dense import centred
from logitkit.kernels.panels import read_panel


@part
def _place_in_panel(X: Array, row: int, centre: Floats, starts: Ints, panel: Floats) -> int:
    """For each row in turn. The first of a run reads them all, unless none has an output."""
    end = min(row + len(panel), len(X))
    if row % len(panel) == 0 and starts[row] < starts[end]:
        read_panel(X, row, end - row, centre, panel)
    return row % len(panel)


@kernel
def scores(X: Array, centre: Floats, starts: Ints, outputs: Ints, theta: Floats, panel: Floats, out: Floats) -> None:
    columns = X.shape[1]
    for i in range(len(X)):
        line = panel[_place_in_panel(X, i, centre, starts, panel)]
        for place in range(starts[i], starts[i + 1]):
            coef = theta[outputs[place]]
            total = coef[columns]
            for j in range(columns):
                total += line[j] * coef[j]
            out[place] = total


@kernel
def add_transposed(
    X: Array, centre: Floats, starts: Ints, outputs: Ints, values: Floats, panel: Floats, out: Floats
) -> None:
    """out += values @ [X 1]"""
    columns = X.shape[1]
    for i in range(len(X)):
        line = panel[_place_in_panel(X, i, centre, starts, panel)]
        for place in range(starts[i], starts[i + 1]):
            sums, value = out[outputs[place]], values[place]
            for j in range(columns):
                sums[j] += value * line[j]
            sums[columns] += value


@kernel
def scaled_rows(
    X: Array, rows: Ints, centre: Floats, means: Floats, row_scales: Floats, column_scales: Floats, out: Array
) -> None:
    """Those rows, less the centre and then the `means`, and scaled."""
    for i in range(len(rows)):
        row = np.uintp(rows[i])
        for j in range(len(centre)):
            out[i, j] = centred(centred(X[row, j], centre[j]), means[j]) * (row_scales[i] * column_scales[j])
