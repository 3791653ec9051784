"""Moves from the Hessian itself: a Cholesky factor under a ridge, and an active set for a softmax under L1."""

import math
from typing import Any, NamedTuple

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.kernels import active_set
from logitkit.kernels.compile import part, spliced_part
from logitkit.kernels.dense import dots
from logitkit.kernels.lasso import equilibrate, sweep_gram
from logitkit.kernels.simd import SUMS
from logitkit.kernels.small.model import LocalModel, damping, in_play, set_zero
from logitkit.kernels.small.storage import Storage, copy_column
from logitkit.kernels.triangular import LEAST_PIVOT, leading_dot

_TILE_CELLS = 32_768
_FEWEST_TILE_ROWS = 256
_SHIFT_CURVATURE = 1e-10  # of the diagonal: under L1 alone, a shift common to the classes has none


class Cholesky(NamedTuple):
    least_pivot: float = LEAST_PIVOT


class ActiveSet(NamedTuple):
    least_room: int  # for coefficients to enter
    most_coefficients: int


def aim_by_cholesky(method: Any, X: Any, model: Any, precision: Any, target: Any) -> Any:
    places, slope = np.empty(target.size, np.intp), np.empty(target.size)
    for place in range(places.size):
        places[place] = place
    hessian = _hessian(X, model, places, slope)
    gain = _solve(hessian, slope, method.least_pivot)
    for place in range(places.size):
        target.flat[place] -= slope[place]
    return gain, True


def aim_by_active_set(method: Any, X: Any, model: Any, precision: Any, target: Any) -> Any:
    places = in_play(model.l1, model.theta, model.gradient, method.least_room)
    if places.size > method.most_coefficients:
        return np.inf, False
    terms, scales, x = np.empty((3, places.size)), np.empty(places.size), np.empty(places.size)
    hessian = _hessian(X, model, places, terms[1])
    _equilibrate(X, model, places, hessian, scales, terms, np.empty(model.curvatures.shape[1]))
    gain, is_minimum = _minimise(hessian, terms, x)
    for c in range(places.size):
        target.flat[places[c]] = 0.0 if x[c] == 0.0 else target.flat[places[c]] + (x[c] - terms[0, c]) * scales[c]
    return gain, is_minimum


@spliced_part
def _hessian(X: Storage, model: LocalModel, places: Ints, slope: Floats) -> Floats:
    """Of the smooth part, over these coefficients, whose `slope` it also fills in."""
    (outputs, n_rows), size = model.curvatures.shape, places.size
    lines, line_of = np.empty((min(size, model.l2.size), n_rows)), np.empty(model.l2.size, np.intp)
    columns, starts = np.empty(size, np.intp), np.empty(outputs + 1, np.intp)
    _gather(X, model.fit_intercept, places, columns, starts, lines, line_of)
    tile = np.empty((size + 1, min(max(_TILE_CELLS // size, _FEWEST_TILE_ROWS), n_rows)))
    own, hessian = np.empty((size, size)), np.empty((size, size))
    _sum_blocks(model, columns, starts, lines, line_of, tile, own, hessian)
    _assemble(model, columns, starts, own, hessian, slope)
    return hessian


@part
def _sum_blocks(
    model: LocalModel,
    columns: Ints,
    starts: Ints,
    lines: Floats,
    line_of: Ints,
    tile: Floats,
    own: Floats,
    shared: Floats,
) -> None:
    """The block of two classes is -B'B, where a class's B has its columns times p and the weights' roots. A class's own
    block has the roots of its curvatures there instead, so that nothing cancels.

    `own` gets each class's block at the start of its lines, and `shared` the B'B of the classes before it.
    """
    set_zero(own)
    set_zero(shared)
    (outputs, n_rows), roots = model.curvatures.shape, tile[columns.size]
    for first in range(0, n_rows, roots.size):
        count = min(roots.size, n_rows - first)
        for kind in range(min(outputs, 2)):
            for k in range(outputs):
                _set_roots(model, k, first, count, kind == 0, roots)
                for c in range(starts[k], starts[k + 1]):
                    line = np.uintp(line_of[columns[c]])
                    for i in range(count):
                        tile[np.uintp(c), i] = lines[line, np.uintp(first + i)] * roots[i]
                for c in range(starts[k], starts[k + 1], SUMS):
                    end = min(c + SUMS, starts[k + 1])
                    window = (starts[k], end, k - k, count) if kind == 0 else (k - k, starts[k], k - k, count)
                    dots(tile, window, None, None, tile[c:end], (own if kind == 0 else shared)[c:end], True)


@part
def _gather(
    X: Storage, fit_intercept: bool, places: Ints, columns: Ints, starts: Ints, lines: Floats, line_of: Ints
) -> None:
    """Each coefficient's column, where each class's coefficients start, and a dense line for each of those columns."""
    last = line_of.size - 1
    for j in range(last):
        line_of[j] = -1
    line_of[last], starts[0], count = 0, 0, 1
    for i in range(lines.shape[1]):
        lines[0, i] = fit_intercept
    for c in range(places.size):
        j = columns[c] = places[c] % line_of.size
        starts[places[c] // line_of.size + 1] = c + 1
        if line_of[j] < 0:
            copy_column(X, j, lines[count])
            line_of[j] = count
            count += 1


@part
def _set_roots(model: LocalModel, k: int, first: int, count: int, is_own_block: bool, out: Floats) -> None:
    weights = model.link.weights
    for i in range(count):
        row = np.uintp(first + i)
        if is_own_block:
            out[i] = math.sqrt(model.curvatures[k, row])
        else:
            out[i] = model.probabilities[k, row] * (math.sqrt(weights[row]) if weights.size else 1.0)


@part
def _assemble(model: LocalModel, columns: Ints, starts: Ints, own: Floats, out: Floats, slope: Floats) -> None:
    """From the sums of `_sum_blocks`, of which `out` has the shared ones."""
    for k in range(starts.size - 1):
        for c in range(starts[k], starts[k + 1]):
            for other in range(c + 1):
                out[c, other] = out[other, c] = -out[c, other] if other < starts[k] else own[c, other - starts[k]]
            j = columns[c]
            out[c, c] += model.l2[j] + 1e-300
            slope[c] = model.gradient[k, j] + model.l2[j] * model.theta[k, j]
    if starts.size > 2:
        for c in range(starts[1]):
            if model.l1[columns[c]] == 0.0:
                _curve_common_shift(columns[c], columns, out)


@part
def _curve_common_shift(j: int, columns: Ints, hessian: Floats) -> None:
    """As `FactoredHessian` does, in a column that bears no L1."""
    typical = np.inf
    for c in range(columns.size):
        if columns[c] == j:
            typical = min(typical, hessian[c, c])
    for c in range(columns.size):
        if columns[c] == j:
            for other in range(columns.size):
                hessian[c, other] += typical if columns[other] == j else 0.0


@part
def _solve(hessian: Floats, x: Floats, least_pivot: float) -> float:
    """In place, with the factor in the lower triangle. Returns the gain. At these sizes LAPACK is no quicker."""
    gain = 0.0
    for j in range(x.size):
        line = hessian[j]
        for k in range(j):
            line[k] = (line[k] - leading_dot(line, hessian[k], k)) / hessian[k, k]
        line[j] = math.sqrt(max(line[j] - leading_dot(line, line, j), least_pivot * line[j]))
        x[j] = (x[j] - leading_dot(line, x, j)) / line[j]
        gain += 0.5 * x[j] * x[j]
    for j in range(x.size - 1, -1, -1):
        change = x[j] = x[j] / hessian[j, j]
        for k in range(j):
            x[k] -= hessian[j, k] * change
    return gain


@part
def _equilibrate(
    X: Storage, model: LocalModel, places: Ints, hessian: Floats, scales: Floats, terms: Floats, line: Floats
) -> None:
    """Damp the Hessian and give it a unit diagonal. `terms` gets the start, the slope and l1, in the new units."""
    width = model.l1.size
    start, slope, l1 = terms[0], terms[1], terms[2]
    for c in range(places.size):
        k, j = places[c] // width, places[c] % width
        start[c], l1[c] = model.theta[k, j], model.l1[j]
        entry_size = 0.0
        if l1[c] > 0.0:
            copy_column(X, j, line)
            entry_size = _typical_size(line, model.curvatures[k])
        scales[c] = hessian[c, c] * (1 + _SHIFT_CURVATURE) + damping(start[c], slope[c], l1[c], entry_size)
    equilibrate(hessian, scales, scales)
    for c in range(places.size):
        start[c] /= scales[c]
        slope[c] *= scales[c]
        l1[c] *= scales[c]


@part
def _typical_size(line: Floats, curvatures: Floats) -> float:
    """Of the entries that are not zero, as a root mean square by curvature."""
    squares, weight = 0.0, 1e-300
    for i in range(line.size):
        squares += curvatures[i] * line[i] * line[i]
        weight += curvatures[i] if line[i] != 0.0 else 0.0
    return math.sqrt(squares / weight)


@spliced_part
def _minimise(matrix: Floats, terms: Floats, x: Floats) -> tuple[float, bool]:
    """As `minimise_lasso` does, with a factor that is only ever updated."""
    here = np.empty(x.size)
    for c in range(x.size):
        x[c], here[c] = terms[0, c], terms[1, c]
    sweeps = int(np.intp(active_set.FIRST_SWEEPS))
    swept, _ = sweep_gram(matrix, terms[2], None, x, here, sweeps, active_set.SETTLED)
    upper, support, size = np.empty((x.size, x.size)), np.empty(x.size, np.intp), x.size - x.size
    _, gain, is_minimum = active_set.minimise(
        upper, support, size, matrix, None, terms, x, here, active_set.MOST_ROUNDS
    )
    return max(gain, swept), is_minimum
