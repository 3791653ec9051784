"""Coordinate descent for two classes under L1, on the arrays that `anderson` describes."""

from typing import Any, NamedTuple

import numpy as np

from logitkit.arrays import Array, Floats, Ints
from logitkit.kernels.anderson import LINES, MOST_ROUNDS
from logitkit.kernels.compile import part, spliced_part
from logitkit.kernels.dense import dots
from logitkit.kernels.lasso import column_moments, descend_columns, sweep_gram
from logitkit.kernels.simd import SUMS
from logitkit.kernels.small.model import LocalModel, damping, in_play, set_zero
from logitkit.kernels.small.storage import scaled_columns

# A Hessian of dense columns is worth forming within both of these. Beyond them a few dozen sweeps cost less.
_MOST_HESSIAN_COLUMNS = 160
COLUMNS_A_ROW = 2
_HESSIAN_SWEEPS = 300
_HESSIAN_PRECISION = 1e-5  # its sweeps cost so little that they can go much further
_FINEST_PRECISION = 0.01  # for stored columns, where closer sweeps cost more than another move
_FEW_ROUNDS = 4
_COLUMNS_A_ROUND = 50  # a Gram of dense columns costs a round of sweeps for each so many


class Sweeps(NamedTuple):
    least_room: int  # for columns to enter


def aim(method: Any, X: Any, model: Any, precision: Any, target: Any) -> Any:
    columns = in_play(model.l1, model.theta, model.gradient, method.least_room)[:-1]
    roots = np.empty(model.curvatures.size)
    for i in range(roots.size):
        roots[i] = np.sqrt(model.curvatures[0, i])
    values, rows, starts = scaled_columns(X, columns, roots)
    moments, terms, xs = np.empty((3, columns.size)), np.empty((6, columns.size)), np.empty((LINES, columns.size))
    column_moments(values, rows, starts, roots, moments)
    _set_terms(model, columns, moments, terms)
    images = np.empty((LINES, roots.size), values.dtype)
    total_curvature = model.total_curvatures[0] * model.fit_intercept
    rough = max(precision, _FINEST_PRECISION)
    gain, is_settled = _minimise(values, rows, starts, terms, total_curvature, images, xs, rough)
    return gain + _set_target(model, columns, xs[0], terms[4], target[0]), is_settled


@part
def _set_terms(model: LocalModel, columns: Ints, moments: Floats, terms: Floats) -> None:
    """The intercept is eliminated by centring."""
    starts, slopes, kinks, ridges, means, diagonal = terms[0], terms[1], terms[2], terms[3], terms[4], terms[5]
    sums, squares, entry_sizes = moments[0], moments[1], moments[2]
    total_curvature, imbalance = model.total_curvatures[0] * model.fit_intercept, model.gradient[0, -1]
    for c in range(columns.size):
        j = columns[c]
        mean = sums[c] / total_curvature if total_curvature > 0.0 else 0.0
        variance = max(squares[c] - total_curvature * mean * mean, 1e-10 * squares[c])
        slope = model.gradient[0, j] + model.l2[j] * model.theta[0, j]
        starts[c] = model.theta[0, j]
        slopes[c] = slope - mean * imbalance
        kinks[c] = model.l1[j]
        ridges[c] = model.l2[j] + damping(starts[c], slope, kinks[c], entry_sizes[c])
        means[c] = mean
        diagonal[c] = variance + ridges[c] + 1e-300


@part
def _set_target(model: LocalModel, columns: Ints, x: Floats, means: Floats, target: Floats) -> float:
    """Returns the intercept's gain."""
    total_curvature, imbalance = model.total_curvatures[0] * model.fit_intercept, model.gradient[0, -1]
    own_shift = -imbalance / total_curvature if total_curvature > 0.0 else 0.0
    target[-1] += own_shift
    for c in range(columns.size):
        target[columns[c]] = x[c]
        target[-1] -= means[c] * (x[c] - model.theta[0, columns[c]])
    return float(-0.5 * own_shift * imbalance)


@spliced_part
def _minimise(
    values: Array,
    rows: Ints | None,
    starts: Ints,
    terms: Floats,
    total_curvature: float,
    images: Array,
    xs: Floats,
    precision: float,
) -> tuple[float, bool]:
    size, n_rows = xs.shape[1], images.shape[1]
    most_rounds = MOST_ROUNDS
    if rows is None:
        most_rounds = min(_FEW_ROUNDS + size // _COLUMNS_A_ROUND, MOST_ROUNDS)
        if size <= min(_MOST_HESSIAN_COLUMNS, COLUMNS_A_ROW * n_rows):
            x, slope = xs[0], xs[1]
            for c in range(size):
                x[c], slope[c] = terms[0, c], terms[1, c]
            hessian = np.empty((size, size))
            _set_hessian(values.reshape(size, n_rows), terms, total_curvature, hessian)
            return sweep_gram(hessian, terms[2], None, x, slope, int(np.intp(_HESSIAN_SWEEPS)), _HESSIAN_PRECISION)
    products = np.empty((LINES - 1, LINES - 2))
    gain, rounds = descend_columns(
        values, rows, starts, None, None, terms, total_curvature, xs, images, products, precision, most_rounds, 0.0
    )
    return gain, rounds < most_rounds


@part
def _set_hessian(lines: Array, terms: Floats, total_curvature: float, hessian: Floats) -> None:
    size, n_rows = lines.shape
    means, diagonal = terms[4], terms[5]
    set_zero(hessian)
    for k in range(0, size, SUMS):
        end = min(k + SUMS, size)
        dots(lines, (k - k, end, k - k, n_rows), None, None, lines[k:end], hessian[k:end], True)
    for j in range(size):
        for k in range(j):
            hessian[j, k] = hessian[k, j] = hessian[j, k] - total_curvature * means[j] * means[k]
        hessian[j, j] = diagonal[j]
