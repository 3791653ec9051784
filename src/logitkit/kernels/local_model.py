"""The local model of a compiled Newton step, and the ways to minimise it.

Its arrays are those that `anderson` describes: the Hessian is B'B - total_curvature * means means' + diag(l2), and B is
stored by column, with `rows` None where it is dense. The intercept is eliminated by centring.
Each method leaves the minimiser in xs[0] and returns its gain. One that iterates also says whether an iteration came
to add less than `precision` of that.
"""

import math

import numpy as np

from logitkit.arrays import Array, Floats, Ints
from logitkit.kernels.anderson import LINES, MOST_ROUNDS, add_column, column_dot
from logitkit.kernels.compile import part, spliced_part
from logitkit.kernels.dense import Centre, centred, dots
from logitkit.kernels.lasso import descend_columns, sweep_gram
from logitkit.kernels.simd import SUMS

LEAST_PIVOT = 1e-12  # squared, as a share of the diagonal: just above a Gram's rounding
_MOST_PRODUCTS = 100
# A Hessian of dense columns is worth forming within both of these. Beyond them a few dozen products cost less.
MOST_HESSIAN_COLUMNS = 160
COLUMNS_A_ROW = 2
_HESSIAN_SWEEPS = 300
_HESSIAN_PRECISION = 1e-5  # its sweeps cost so little that they can go much further
_FEW_ROUNDS = 4
_COLUMNS_A_ROUND = 50  # a Gram of dense columns costs a round of sweeps for each so many
TRUSTED_MOVE = 5.0  # in scores


@part
def scale_columns(
    values: Floats,
    rows: Ints | None,
    starts: Ints,
    centre: Centre,
    columns: Ints,
    roots: Floats,
    out: Floats,
    out_rows: Ints | None,
    out_starts: Ints,
    moments: Floats,
) -> None:
    """B: these `columns`, with each row times the root of its curvature. `moments` are those of `column_moments`."""
    place = np.uintp(0)
    out_starts[0] = 0
    for c in range(columns.size):
        first, end = np.uintp(starts[columns[c]]), np.uintp(starts[columns[c] + 1])
        total, squares, weight = 0.0, 0.0, 1e-300
        if centre is not None:
            line, middle = values[columns[c]], centre[0, columns[c]]
            for i in range(end - first):
                scaled = centred(line[i], middle) * roots[i]
                out[place + i] = scaled
                total += scaled * roots[i]
                squares += scaled * scaled
                weight += roots[i] * roots[i]
        if rows is not None and out_rows is not None:
            for i in range(end - first):
                root = roots[rows[first + i]]
                scaled = values[first + i] * root
                out[place + i], out_rows[place + i] = scaled, rows[first + i]
                total += scaled * root
                squares += scaled * scaled
                weight += root * root
        place += end - first
        out_starts[c + 1] = place
        moments[0, c], moments[1, c], moments[2, c] = total, squares, math.sqrt(squares / weight)


@part
def set_terms(
    l1: Floats | None,
    l2: Floats,
    theta: Floats,
    gradient: Floats,
    columns: Ints,
    moments: Floats,
    total_curvature: float,
    terms: Floats,
) -> None:
    """Under L1 the model is damped as `CoordinateStep` explains."""
    starts, slopes, kinks, ridges, means, diagonal = terms[0], terms[1], terms[2], terms[3], terms[4], terms[5]
    sums, squares, entry_sizes = moments[0], moments[1], moments[2]
    for c in range(columns.size):
        j = columns[c]
        mean = sums[c] / total_curvature if total_curvature > 0.0 else 0.0
        variance = max(squares[c] - total_curvature * mean * mean, 1e-10 * squares[c])
        slope = gradient[j] + l2[j] * theta[j]
        ridge = l2[j]
        kink = 0.0
        if l1 is not None:
            kink = l1[j]
            steepest = max(abs(slope) - kink, 0.0) if theta[j] == 0.0 else slope + math.copysign(kink, theta[j])
            ridge += abs(steepest) * entry_sizes[c] / TRUSTED_MOVE
        starts[c] = theta[j]
        slopes[c] = slope - mean * gradient[gradient.size - 1]
        kinks[c] = kink
        ridges[c] = ridge
        means[c] = mean
        diagonal[c] = variance + ridge + 1e-300


@spliced_part
def minimise_by_sweeps(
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
        if size <= min(MOST_HESSIAN_COLUMNS, COLUMNS_A_ROW * n_rows):
            x, slope = xs[0], xs[1]
            for c in range(size):
                x[c], slope[c] = terms[0, c], terms[1, c]
            hessian = hessian_of(values, n_rows, terms, total_curvature)
            return sweep_gram(hessian, terms[2], None, x, slope, int(np.intp(_HESSIAN_SWEEPS)), _HESSIAN_PRECISION)
    products = np.empty((LINES - 1, LINES - 2))
    gain, rounds = descend_columns(
        values, rows, starts, None, None, terms, total_curvature, xs, images, products, precision, most_rounds
    )
    return gain, rounds < most_rounds


@spliced_part
def hessian_of(values: Array, n_rows: int, terms: Floats, total_curvature: float) -> Floats:
    """For a dense B."""
    size = terms.shape[1]
    hessian = np.empty((size, size))
    _set_hessian(values.reshape(size, n_rows), terms, total_curvature, hessian)
    return hessian


@part
def _set_hessian(lines: Array, terms: Floats, total_curvature: float, hessian: Floats) -> None:
    size, n_rows = lines.shape
    means, diagonal = terms[4], terms[5]
    for place in range(hessian.size):
        hessian.flat[place] = 0.0
    for k in range(0, size, SUMS):
        end = min(k + SUMS, size)
        dots(lines, (k - k, end, k - k, n_rows), None, None, lines[k:end], hessian[k:end], True)
    for j in range(size):
        for k in range(j):
            hessian[j, k] = hessian[k, j] = hessian[j, k] - total_curvature * means[j] * means[k]
        hessian[j, j] = diagonal[j]


@part
def leading_dot(left: Floats, right: Floats, count: int) -> float:
    total = 0.0
    for k in range(count):
        total += left[k] * right[k]
    return total


@part
def minimise_by_cholesky(hessian: Floats, terms: Floats, x: Floats) -> float:
    """The factor replaces the lower triangle. At these sizes LAPACK is no quicker."""
    start, slope = terms[0], terms[1]
    gain = 0.0
    for j in range(x.size):
        line = hessian[j]
        for k in range(j):
            line[k] = (line[k] - leading_dot(line, hessian[k], k)) / hessian[k, k]
        line[j] = math.sqrt(max(line[j] - leading_dot(line, line, j), LEAST_PIVOT * line[j]))
        x[j] = (-slope[j] - leading_dot(line, x, j)) / line[j]
        gain += 0.5 * x[j] * x[j]
    for j in range(x.size - 1, -1, -1):
        change = x[j] / hessian[j, j]
        for k in range(j):
            x[k] -= hessian[j, k] * change
        x[j] = start[j] + change
    return gain


@part
def minimise_by_conjugate_gradients(
    values: Floats,
    rows: Ints | None,
    starts: Ints,
    terms: Floats,
    total_curvature: float,
    image: Floats,
    precision: float,
    xs: Floats,
) -> tuple[float, bool]:
    start, slope, l2, means, diagonal = terms[0], terms[1], terms[3], terms[4], terms[5]
    x, residual, search, product = xs[0], xs[1], xs[2], xs[3]
    size = 0.0
    for j in range(x.size):
        x[j] = start[j]
        residual[j] = -slope[j]
        search[j] = residual[j] / diagonal[j]
        size += residual[j] * search[j]
    total = 0.0
    for _ in range(_MOST_PRODUCTS):
        curvature = _hessian_times(values, rows, starts, l2, means, total_curvature, search, image, product)
        if not curvature > 0.0:
            return total, size == 0.0
        length, last_size = size / curvature, size
        size = 0.0
        for j in range(x.size):
            x[j] += length * search[j]
            residual[j] -= length * product[j]
            size += residual[j] * residual[j] / diagonal[j]
        total += 0.5 * length * last_size
        if 0.5 * length * max(size, 0.1 * last_size) <= precision * total:
            return total, True
        for j in range(x.size):
            search[j] = residual[j] / diagonal[j] + size / last_size * search[j]
    return total, False


@part
def _hessian_times(
    values: Floats,
    rows: Ints | None,
    starts: Ints,
    l2: Floats,
    means: Floats,
    total_curvature: float,
    vector: Floats,
    image: Floats,
    out: Floats,
) -> float:
    """Returns the curvature along `vector`."""
    for i in range(image.size):
        image[i] = 0.0
    for j in range(vector.size):
        add_column(values, rows, starts[j], starts[j + 1], vector[j], image)
    shift = total_curvature * leading_dot(means, vector, vector.size)
    for j in range(vector.size):
        out[j] = column_dot(values, rows, starts[j], starts[j + 1], image) - shift * means[j] + l2[j] * vector[j]
    return leading_dot(out, vector, vector.size)
