"""A softmax's Hessian as B'B - C'C, for coordinate descent. Each coefficient has a column of B and one of C.

A row's Hessian is w (diag(p) - pp'), so an entry x gives sqrt(w p) x in its class's rows of B, and sqrt(w) p x in C.
"""

import math
from typing import NamedTuple

from logitkit.arrays import Array, Floats, Ints
from logitkit.kernels.compile import kernel, part


class SoftmaxFactors(NamedTuple):
    """For dense columns, which all the classes can then share."""

    columns: Ints  # of each coefficient
    classes: Ints
    own: Floats  # sqrt(w p): (classes, rows)
    coupled: Floats  # sqrt(w) p


@part
def _lines(values: Array, factors: SoftmaxFactors, j: int, image: Array) -> tuple[Array, Floats, Floats, Array, Array]:
    n_classes, n_rows = factors.own.shape
    k, first = factors.classes[j], factors.columns[j] * n_rows
    own_image, coupled_image = image[k * n_rows : (k + 1) * n_rows], image[n_classes * n_rows :]
    return values[first : first + n_rows], factors.own[k], factors.coupled[k], own_image, coupled_image


@part
def coefficient_dot(values: Array, factors: SoftmaxFactors, j: int, image: Array) -> float:
    column, own, coupled, own_image, coupled_image = _lines(values, factors, j, image)
    total = 0.0
    for i in range(column.size):
        total += column[i] * (own[i] * own_image[i] - coupled[i] * coupled_image[i])
    return total


@part
def add_coefficient(values: Array, factors: SoftmaxFactors, j: int, times: float, image: Array) -> None:
    column, own, coupled, own_image, coupled_image = _lines(values, factors, j, image)
    for i in range(column.size):
        own_image[i] += times * column[i] * own[i]
    for i in range(column.size):
        coupled_image[i] += times * column[i] * coupled[i]


@kernel
def sparse_columns(
    values: Array,
    rows: Ints,
    starts: Ints,
    columns: Ints,
    classes: Ints,
    probabilities: Floats,
    weights: Floats,
    negligible: float,
    out: Floats,
    out_rows: Ints,
    out_starts: Ints,
    moments: Floats,
) -> None:
    """The columns of B and of C for each coefficient, given by its stored column and its class.

    An entry with a `negligible` share of the column's mean curvature is left out of both, which keeps B'B - C'C
    semi-definite. `moments` gets each coefficient's curvature, and a typical entry's size.
    """
    n_classes, n_rows = probabilities.shape
    kept = 0
    for c in range(columns.size):
        first, end, p = starts[columns[c]], starts[columns[c] + 1], probabilities[classes[c]]
        squares, weight = 0.0, 1e-300
        for entry in range(first, end):
            i = rows[entry]
            curvature = weights[i] * p[i] * (1.0 - p[i])
            squares += curvature * values[entry] ** 2
            weight += curvature
        moments[0, c], moments[1, c] = squares, math.sqrt(squares / weight)
        least = negligible * squares / max(end - first, 1)
        for entry in range(first, end):
            i = rows[entry]
            # A class that is all but certain has no curvature of its own, but its rivals' moves depend on it.
            if weights[i] * p[i] * values[entry] ** 2 > least:
                out[0, kept] = math.sqrt(weights[i] * p[i]) * values[entry]
                out[1, kept] = math.sqrt(p[i]) * out[0, kept]
                out_rows[0, kept], out_rows[1, kept] = classes[c] * n_rows + i, n_classes * n_rows + i
                kept += 1
        out_starts[c + 1] = kept
