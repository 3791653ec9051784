"""Proximal Newton moves, with no return to Python between them.

A *method*'s type chooses how the local model is minimised. Its `aim` finds the `target` at the model's own point, and
moves it to the minimiser. It returns the gain, and whether an iteration came to add less than `precision` of that.
"""

from typing import Any

import numpy as np

from logitkit.arrays import Floats
from logitkit.kernels.compile import allocating_kernel, allocating_part_by_type, part, part_by_type
from logitkit.kernels.lasso import best_shift
from logitkit.kernels.link import SCRATCH_LINES, BinomialLink, Link, start_scores
from logitkit.kernels.small import conjugate, hessian, sweeps
from logitkit.kernels.small.duality import duality_gap
from logitkit.kernels.small.line_search import line_search, loss_along, penalty_along
from logitkit.kernels.small.model import LocalModel, set_curvatures, set_zero
from logitkit.kernels.small.storage import Storage, add_scores, add_transposed

ROUNDING = 1e-26  # of the objective: the gain that an error of 1e-13 in the coefficients leaves
_NOISE = 1e-18  # a smaller gain that has stopped falling is rounding too, in a direction that is nearly flat
_FAR = 0.03  # after a gain of this share of the objective, the local model is not worth solving closely
_PRECISION_WHEN_FAR = 0.05
_PRECISION = 0.01
_PRECISION_WHEN_NEAR = 1e-4
_MOVES_TO_HALVE = 3  # the gain
_STILL_FALLING = 0.8  # of the objective before those moves: a fit that is now below this is not crawling

Method = hessian.Cholesky | hessian.ActiveSet | conjugate.ConjugateGradients | sweeps.Sweeps
_AIMS = {
    hessian.Cholesky: hessian.aim_by_cholesky,
    hessian.ActiveSet: hessian.aim_by_active_set,
    conjugate.ConjugateGradients: conjugate.aim,
    sweeps.Sweeps: sweeps.aim,
}


@allocating_part_by_type
def _aim(method: Any, X: Any, model: Any, precision: Any, target: Any) -> Any:
    return _AIMS[method.instance_class]


@part_by_type
def _balance(link: Any, l1: Any, l2: Any, theta: Any) -> Any:
    """Take the best shift from all of a softmax's classes."""

    def of_softmax(link: Any, l1: Any, l2: Any, theta: Any) -> None:
        for j in range(l1.size):
            # With no L1 it is the mean, which any ridge gives.
            shift = best_shift(theta, j, l1[j], l2[j] if l1[j] > 0.0 else 1.0)
            for k in range(len(theta)):
                theta[k, j] -= shift

    return (lambda link, l1, l2, theta: None) if link.instance_class is BinomialLink else of_softmax


@part
def _copy(source: Floats, out: Floats) -> None:
    for place in range(source.size):
        out.flat[place] = source.flat[place]


@part
def _sum_curvatures(curvatures: Floats, by_output: Floats, by_row: Floats) -> float:
    """Returns the sum of them all."""
    for i in range(by_row.size):
        by_row[i] = 0.0
    everything = 0.0
    for k in range(len(curvatures)):
        total = 0.0
        for i in range(by_row.size):
            by_row[i] += curvatures[k, i]
            total += curvatures[k, i]
        by_output[k] = total
        everything += total
    return everything


@part
def _precision(gain: float, final_gain: float) -> float:
    """For the next local model. Where many digits are to come, a closer solve saves starting again."""
    if gain > _FAR:
        return _PRECISION_WHEN_FAR
    return _PRECISION_WHEN_NEAR if final_gain / _PRECISION_WHEN_NEAR**2 < gain < _PRECISION_WHEN_NEAR else _PRECISION


@allocating_kernel
def newton_moves(
    method: Method,
    X: Storage,
    link: Link,
    l1: Floats,
    l2: Floats,
    fit_intercept: bool,
    worst_start: float,
    final_gain: float,
    tol: float,
    theta: Floats,
    history: Floats,
) -> tuple[int, float, float, float]:
    """Move `theta` until a move gains less than `final_gain` and the duality gap is under `tol`, both as shares of the
    objective. It gives up if the objective starts above `worst_start`, if `history` is full, or where a better step is
    needed.

    Returns the moves, the objective, the last gain and the gap. `history` gets the objective before each move, and the
    gain that the move promised.
    """
    (outputs, width), n_rows = theta.shape, link.labels.size
    thetas, scores = np.empty((2, outputs, width)), np.empty((2, outputs, n_rows))
    room, sums = np.empty((outputs + SCRATCH_LINES, n_rows)), np.empty((outputs, 2))
    # A line after the residuals and the gradient is for the rows' total curvatures and their sums.
    gradient, totals = np.empty((outputs + 1, width)), np.empty(outputs)
    curvatures, probabilities = np.empty((outputs, n_rows)), np.empty((outputs, n_rows))
    model = LocalModel(link, l1, l2, fit_intercept, thetas[0], gradient[:outputs], curvatures, totals, probabilities)
    _copy(theta, thetas[1])

    moves, gain, is_evaluated, goes_well = 0, np.inf, False, True
    while True:
        if not is_evaluated:  # from the coefficients, so that rounding never builds up in the scores
            start_scores(link, scores[1], thetas[1], n_rows - n_rows, n_rows)
            add_scores(X, thetas[1], scores[1])
            loss_along(link, scores, 1.0, room, sums)
        _copy(scores[1], scores[0])
        _copy(thetas[1], thetas[0])
        _copy(thetas[1], theta)
        value = sums[0, 1] + penalty_along(l1, l2, thetas, 1.0)[0]
        if not (moves or value <= worst_start):
            return moves, value, gain, np.inf
        earlier = moves - 1 - _MOVES_TO_HALVE
        is_crawling = earlier >= 0 and gain > 0.5 * history[earlier, 1] and value > _STILL_FALLING * history[earlier, 0]
        is_noise = moves > 1 and 0.5 * history[moves - 2, 1] < gain <= _NOISE * value
        gain = 0.0 if is_noise else gain
        must_stop = moves == len(history) or is_crawling or not goes_well or not gain > ROUNDING * value
        may_stop = must_stop or gain <= final_gain * value

        set_curvatures(link, scores[0], probabilities, room[outputs:], curvatures)
        total_curvature = _sum_curvatures(curvatures, totals, room[outputs])
        set_zero(gradient)
        add_transposed(X, room[: outputs + may_stop], gradient[: outputs + may_stop])
        for k in range(outputs + 1):
            gradient[k, width - 1] = sums[k, 0] * fit_intercept if k < outputs else total_curvature
        if may_stop:
            gap = duality_gap(model, sums[0, 1], gradient[outputs])
            if must_stop or gap <= tol * value:
                return moves, value, gain, gap

        gain, goes_well = _aim(method, X, model, _precision(gain / value, final_gain), thetas[1])
        gain = abs(gain)  # below zero it is rounding or overflow, and the line search would accept a rise
        if not gain < np.inf:
            return moves, value, gain, np.inf
        history[moves, 0], history[moves, 1] = value, gain
        moves += 1

        _balance(link, l1, l2, thetas[1])
        start_scores(link, scores[1], thetas[1], n_rows - n_rows, n_rows)
        add_scores(X, thetas[1], scores[1])
        length, is_evaluated = line_search(link, l1, l2, thetas, scores, value, gain, room, sums)
        goes_well = goes_well and length > 0.0
        if length != 1.0:
            here, ahead = thetas[0].flat, thetas[1].flat
            for place in range(theta.size):
                ahead[place] = here[place] + (length * (ahead[place] - here[place]) if length else 0.0)
