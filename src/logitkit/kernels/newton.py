"""Proximal Newton moves for two classes, with no return to Python between them.

X is stored by column. Dense, it has a line of `values` for each, a `centre` and no `rows`. Sparse, it has `rows` and no
`centre`. The scores are kept, so that a trial along a direction costs one loss a row and no product. Coefficients have
the intercept last, and `l1` is None under a ridge. A zero is passed on as `n - n`, since Numba would compile the
callee again for a literal.
"""

import math

import numpy as np

from logitkit.arrays import Array, Floats, Ints
from logitkit.kernels.anderson import LINES, add_column, column_dot
from logitkit.kernels.compile import allocating_kernel, part
from logitkit.kernels.dense import Centre, add_scores, add_transposed
from logitkit.kernels.link import SCRATCH_LINES, Link, binomial_curvature, residuals, start_scores
from logitkit.kernels.local_model import (
    hessian_of,
    minimise_by_cholesky,
    minimise_by_conjugate_gradients,
    minimise_by_sweeps,
    scale_columns,
    set_terms,
)

NEARLY_ENTERING = 0.9  # a step may push a column with this much pull over the edge
SUFFICIENT = 1e-4  # Armijo's share of the promised decrease
VALUE_ROUNDING = 1e-12  # of the objective
LONGEST_STRETCH = 8.0
WORTH_STRETCHING = 0.15  # of the first slope
_MOST_TRIALS = 30
_FAR = 0.03  # after a gain of this share of the objective, the local model is not worth solving closely
_PRECISION_WHEN_FAR = 0.05
_PRECISION = 0.01
_MOVES_TO_HALVE = 3  # the gain


@part
def _set_scores(
    values: Floats, rows: Ints | None, starts: Ints, centre: Centre, link: Link, theta: Floats, out: Floats
) -> None:
    n_rows = out.shape[1]
    start_scores(link, out, theta, n_rows - n_rows, n_rows)
    if centre is not None:
        add_scores(values, n_rows - n_rows, n_rows, None, centre, theta, out, None, n_rows > 0)
    if rows is not None:
        for j in range(starts.size - 1):
            if theta[0, j] != 0.0:
                add_column(values, rows, starts[j], starts[j + 1], theta[0, j], out[0])


@part
def _set_gradient(values: Floats, rows: Ints | None, starts: Ints, centre: Centre, room: Floats, out: Floats) -> None:
    """In the columns, from the residuals in room[0]."""
    n_rows = room.shape[1]
    for j in range(starts.size - 1):
        out[0, j] = 0.0 if rows is None else column_dot(values, rows, starts[j], starts[j + 1], room[0])
    if centre is not None:
        add_transposed(values, n_rows - n_rows, n_rows, None, centre, room, out, None)


@part
def _loss_along(link: Link, scores: Floats, length: float, room: Floats, sums: Floats) -> tuple[float, float]:
    """The loss and its slope, this far from scores[0] to scores[1]. Leaves the residuals in room[0]."""
    here, ahead = scores[0], scores[1]
    for i in range(here.size):
        room[0, i] = ahead[i] if length == 1.0 else here[i] + length * (ahead[i] - here[i])
    sums[0, 0] = sums[0, 1] = 0.0
    residuals(link, room[:1], room[1:], sums)
    slope = 0.0
    for i in range(here.size):
        slope += room[0, i] * (ahead[i] - here[i])
    return sums[0, 1], slope


@part
def _penalty_along(l1: Floats | None, l2: Floats, columns: Ints, thetas: Floats, length: float) -> tuple[float, float]:
    """The penalty on these columns and its slope, this far from thetas[0] to thetas[1]."""
    value, slope = 0.0, 0.0
    for j in columns:
        change = thetas[1, j] - thetas[0, j]
        x = thetas[0, j] + length * change
        value += 0.5 * l2[j] * x * x
        slope += l2[j] * x * change
        if l1 is not None:
            value += l1[j] * abs(x)
            slope += l1[j] * (abs(change) if x == 0.0 else math.copysign(1.0, x) * change)
    return value, slope


@part
def _line_search(
    link: Link,
    l1: Floats | None,
    l2: Floats,
    columns: Ints,
    thetas: Floats,
    scores: Floats,
    value: float,
    gain: float,
    room: Floats,
    sums: Floats,
) -> tuple[float, bool]:
    """How far to go, and whether `room` and `sums` hold that point's residuals: halve the move, or else stretch it."""
    promised = -2.0 * gain  # the slope at the start, if the model is smooth
    length, best_length, best_slope = 1.0, 0.0, promised
    for _ in range(_MOST_TRIALS):
        loss, slope = _loss_along(link, scores, length, room, sums)
        penalty, penalty_slope = _penalty_along(l1, l2, columns, thetas, length)
        slope += penalty_slope
        if not loss + penalty <= value * (1 + VALUE_ROUNDING) - SUFFICIENT * (length - best_length) * gain:
            if best_length:
                break
            length /= 2
            continue
        falls_short = best_slope < slope < WORTH_STRETCHING * promised and gain > VALUE_ROUNDING * value
        if not (falls_short and 1 <= length < LONGEST_STRETCH):
            return length, length == 1.0
        distance_by_secant = (length - best_length) * slope / (best_slope - slope)
        best_length, best_slope, value = length, slope, loss + penalty
        length = min(length + 1.5 * distance_by_secant, 3 * length)
    return best_length, False


@part
def _working_set(l1: Floats, theta: Floats, gradient: Floats, least_room: int, pulls: Floats, out: Ints) -> int:
    """The columns in use, and about as many again of those that most want to enter. Returns their number."""
    used = 0
    for j in range(out.size):
        is_used = theta[j] != 0.0 or l1[j] == 0.0
        pulls[j] = np.inf if is_used else abs(gradient[j]) / l1[j]
        used += is_used
    least_pull = NEARLY_ENTERING
    while True:
        count = 0
        for j in range(out.size):
            count += pulls[j] > 1.1 * least_pull
        if count < used + max(used, least_room):
            break
        least_pull *= 1.1
    count = 0
    for j in range(out.size):
        out[count] = j
        count += pulls[j] >= least_pull
    return count


@part
def _set_roots(link: Link, scores: Floats, roots: Floats) -> float:
    """Of each row's curvature. Returns the total curvature."""
    for i in range(roots.size):
        roots[i] = scores[i]
    binomial_curvature(roots, link.weights)
    total = 0.0
    for i in range(roots.size):
        total += roots[i]
        roots[i] = math.sqrt(roots[i])
    return total


@part
def _aim(
    columns: Ints, x: Floats, means: Floats, total_curvature: float, imbalance: float, thetas: Floats, all_means: Floats
) -> float:
    """Put the model's minimum `x` in thetas[1], and its `means` in `all_means`. Returns the intercept's gain."""
    last = thetas.shape[1] - 1
    own_shift = -imbalance / total_curvature if total_curvature > 0.0 else 0.0
    for j in range(last):
        all_means[j] = 0.0
    thetas[1, last] += own_shift
    for c in range(columns.size):
        thetas[1, columns[c]] = x[c]
        thetas[1, last] -= means[c] * (x[c] - thetas[0, columns[c]])
        all_means[columns[c]] = means[c]
    return -0.5 * own_shift * imbalance


@allocating_kernel
def newton_moves(
    values: Floats,
    rows: Ints | None,
    starts: Ints,
    centre: Centre,
    like_scaled: Array,
    scaled_rows: Ints | None,
    link: Link,
    l1: Floats | None,
    l2: Floats,
    by_cholesky: bool | None,
    by_conjugate_gradients: bool | None,
    fit_intercept: bool,
    least_room: int,
    tol: float,
    state: Floats,
    history: Floats,
) -> tuple[int, float, bool]:
    """Move from state[1] until a move gains less than `tol` of the objective. Returns the moves, the loss, and whether
    that was reached. It gives up if `history` is full, or where a better step is needed.

    The four lines of `state` get the coefficients twice, the loss's gradient, and the columns' means by curvature with
    the intercept's curvature last. `history` gets the objective before each move, and the gain that the move promised.
    `like_scaled` gives the type in which `local_model` stores columns, and `scaled_rows` is room for their rows.
    Of `l1` and the two flags after it, only one is not None, and only that method is compiled.
    """
    n_rows, n_columns = link.labels.size, starts.size - 1
    thetas, gradient = state[:2], state[2]
    scaled_starts = np.empty(starts.size, np.intp)
    scores, roots, images = np.empty((2, n_rows)), np.empty(n_rows), np.empty((LINES, n_rows), like_scaled.dtype)
    room, sums = np.empty((1 + SCRATCH_LINES, n_rows)), np.empty((1, 2))
    pulls, chosen = np.empty(n_columns), np.empty(n_columns, np.intp)
    for j in range(n_columns):
        chosen[j] = j
    columns = chosen[:n_columns]

    moves, gain, is_evaluated, goes_well = 0, np.inf, False, True
    while True:
        if not is_evaluated:  # from the coefficients, so that rounding never builds up in the scores
            _set_scores(values, rows, starts, centre, link, thetas[1:], scores[1:])
            _loss_along(link, scores, 1.0, room, sums)
        for i in range(n_rows):
            scores[0, i] = scores[1, i]
        for j in range(n_columns + 1):
            thetas[0, j] = thetas[1, j]
        _set_gradient(values, rows, starts, centre, room, state[2:3])
        gradient[n_columns] = sums[0, 0] * fit_intercept
        value = sums[0, 1] + _penalty_along(l1, l2, columns, thetas, 1.0)[0]
        is_crawling = moves > _MOVES_TO_HALVE and gain > 0.5 * history[moves - 1 - _MOVES_TO_HALVE, 1]
        if gain <= tol * value or moves == len(history) or is_crawling or not goes_well:
            # On the loss's tail one move can take most of the curvature, and the last model's would understate the gap.
            state[3, n_columns] = _set_roots(link, scores[0], roots) * fit_intercept
            return moves, sums[0, 1], gain <= tol * value

        if l1 is not None:
            columns = chosen[: _working_set(l1, thetas[0], gradient, least_room, pulls, chosen)]
        total_curvature = _set_roots(link, scores[0], roots) * fit_intercept
        moments, terms, xs = np.empty((3, columns.size)), np.empty((6, columns.size)), np.empty((LINES, columns.size))
        scaled = np.empty(columns.size * n_rows if rows is None else values.size, like_scaled.dtype)
        scale_columns(values, rows, starts, centre, columns, roots, scaled, scaled_rows, scaled_starts, moments)
        set_terms(l1, l2, thetas[0], gradient, columns, moments, total_curvature, terms)
        precision = _PRECISION_WHEN_FAR if gain > _FAR * value else _PRECISION
        if l1 is not None:
            gain, goes_well = minimise_by_sweeps(
                scaled, scaled_rows, scaled_starts, terms, total_curvature, images, xs, precision
            )
        if by_cholesky is not None:
            gain = minimise_by_cholesky(hessian_of(scaled, n_rows, terms, total_curvature), terms, xs[0])
        if by_conjugate_gradients is not None:
            gain, goes_well = minimise_by_conjugate_gradients(
                scaled, scaled_rows, scaled_starts, terms, total_curvature, images[0], precision, xs
            )
        gain += _aim(columns, xs[0], terms[4], total_curvature, gradient[n_columns], thetas, state[3])
        gain = abs(gain)  # below zero it is rounding or overflow, and the line search would accept a rise
        history[moves, 0], history[moves, 1] = value, gain
        moves += 1

        _set_scores(values, rows, starts, centre, link, thetas[1:], scores[1:])
        length, is_evaluated = _line_search(link, l1, l2, columns, thetas, scores, value, gain, room, sums)
        goes_well = goes_well and length > 0.0
        if length != 1.0:
            for j in range(n_columns + 1):
                thetas[1, j] = thetas[0, j] + (length * (thetas[1, j] - thetas[0, j]) if length else 0.0)
