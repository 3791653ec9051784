"""A small fit inside one kernel, where the Python around each move would cost more than the move.

It ends on the same duality gap as any other fit. Where it cannot, the ordinary loop goes on from its last point.
"""

import math
from typing import NamedTuple

import numpy as np

from logitkit.arrays import Floats
from logitkit.data import costs
from logitkit.data.matrix import Shape
from logitkit.kernels.small.conjugate import ConjugateGradients
from logitkit.kernels.small.hessian import ActiveSet, Cholesky
from logitkit.kernels.small.newton import Method, newton_moves
from logitkit.kernels.small.storage import Storage
from logitkit.kernels.small.sweeps import COLUMNS_A_ROW, Sweeps
from logitkit.objective.losses import Binomial, Multinomial
from logitkit.objective.penalties import Lasso, Penalty
from logitkit.objective.problem import Problem
from logitkit.solvers.dual_option import is_wide_enough, penalty_weakness
from logitkit.solvers.newton import Minimum, relative_gap
from logitkit.solvers.newton_options import sample_size
from logitkit.solvers.steps.cholesky import LARGEST_HESSIAN
from logitkit.solvers.steps.dual import BinomialDualStep
from logitkit.solvers.termination import Settings, Status
from logitkit.solvers.working_set import SMALLEST_WORKING_SET

_NAME = "compiled-newton"
_MOST_MOVES = 60
# Sizes are entries of X times outputs. Beyond these the ordinary loop gains more from its threads and its choice of
# steps than Python costs it.
_MOST_DENSE = 200_000
_MOST_IF_NARROW = 300_000
_MOST_IF_SQUARE = 600_000
_MOST_SOFTMAX = 500_000  # unless it is a ridge, and sparse or wide
_MOST_SPARSE = 300_000
_MOST_FOR_THE_DUAL = 120_000  # sparse rows that are far fewer than the columns
_MOST_IF_STRONG = 600_000  # the same, under a penalty that leaves the dual little to gain
_STRONG = 2.0  # the most `penalty_weakness` for that
_MOST_UNDER_L1 = 250_000
_MOST_IF_NARROW_UNDER_L1 = 400_000  # for dense columns under L1, as are the next two
_MOST_FROM_A_START = 1_500_000
_MOST_UNLESS_TALL = 8_000_000
_NARROW = 64  # columns: the kernel's Hessian of so few costs about as much as the Python that it saves
_TALL = 5  # rows a column
_WIDE = 3  # columns a row
_ENTRIES_A_SPARSE_ROW = 15  # what the end of a short loop costs
_MOST_FACTORED = 130  # coefficients: beyond them a few dozen products cost less than a Hessian
_MOST_IN_PLAY = 280  # coefficients of a softmax under L1
_MOST_HESSIAN_TERMS = 6e7  # rows times the square of those
_MOST_TERMS_UNDER_A_RIDGE = 2.5e7  # the same: the ordinary loop then needs only two or three Hessians
_FEWEST_PRODUCTS, _MOST_PRODUCTS = 10, 100  # in a move
_PYTHON_IN_A_LOOP = 2e-3  # seconds
_SHARE_FOR_A_MOVE = 0.13
_CHOLESKY = Cholesky()


class KernelPlan(NamedTuple):
    method: Method
    X: Storage


def plan_kernel(problem: Problem, settings: Settings, has_start: bool) -> KernelPlan | None:
    """None where the ordinary loop would be quicker, or the kernel could not prove its result."""
    block, penalty = problem.rows.whole, problem.penalty
    if block is None or type(problem.loss) not in (Binomial, Multinomial) or settings.max_iter < 2:
        return None
    if type(penalty) not in (Penalty, Lasso) or not penalty.quadratic.is_diagonal:
        return None
    shape, outputs = problem.rows.shape, problem.loss.outputs
    method = _for_ridge(problem) if penalty.is_smooth else _for_lasso(shape, outputs, has_start)
    if method is None or sample_size(problem) or not (penalty.quadratic.is_definite or penalty.is_all_sparse):
        return None
    X = block.matrix.for_small_fit(is_by_column=not penalty.is_smooth)
    return None if X is None else KernelPlan(method, X)


def _for_ridge(problem: Problem) -> Method | None:
    shape, outputs = problem.rows.shape, problem.loss.outputs
    rows, columns = shape.rows, shape.columns
    if not shape.dense_width:
        size = outputs * (shape.entries + _ENTRIES_A_SPARSE_ROW * rows + columns / 2)
        most = _MOST_SPARSE
        if size > _MOST_FOR_THE_DUAL and is_wide_enough(problem) and BinomialDualStep.can_solve(problem):
            most = _MOST_IF_STRONG if penalty_weakness(problem) < _STRONG else _MOST_FOR_THE_DUAL
        return _conjugate_gradients(problem) if size <= most else None
    if columns > _WIDE * rows:
        most = _MOST_DENSE
    elif outputs > 1:
        most = _MOST_SOFTMAX
    elif 2 * columns >= rows:
        most = _MOST_IF_SQUARE
    else:
        most = _MOST_IF_NARROW if columns <= _NARROW else _MOST_DENSE
    if outputs * (shape.entries + rows + columns) > most:
        return None
    size = outputs * columns
    if size > min(_MOST_FACTORED, COLUMNS_A_ROW * rows):
        return _conjugate_gradients(problem)
    return _CHOLESKY if outputs == 1 or rows * size**2 <= _MOST_TERMS_UNDER_A_RIDGE else None


def _conjugate_gradients(problem: Problem) -> ConjugateGradients:
    """They give up on a move whose products cost a good part of what the ordinary loop would, with its Hessians."""
    size = problem.null_theta.size
    if size > LARGEST_HESSIAN:
        return ConjugateGradients(_MOST_PRODUCTS)
    newton_seconds = problem.hessian_seconds(problem.rows.shape) + costs.factor_seconds(size)
    products = _SHARE_FOR_A_MOVE * (_PYTHON_IN_A_LOOP + 2 * newton_seconds) / problem.pass_seconds
    return ConjugateGradients(min(max(int(products), _FEWEST_PRODUCTS), _MOST_PRODUCTS))


def _for_lasso(shape: Shape, outputs: int, has_start: bool) -> Method | None:
    size = outputs * (shape.entries + shape.rows + shape.columns)
    if outputs > 1:
        most_in_play = min(_MOST_IN_PLAY, int(math.sqrt(_MOST_HESSIAN_TERMS / shape.rows)))
        return ActiveSet(SMALLEST_WORKING_SET, most_in_play) if size <= _MOST_SOFTMAX else None
    if not shape.dense_width:
        most = _MOST_UNDER_L1
    elif shape.rows <= _TALL * shape.columns:
        most = _MOST_UNLESS_TALL
    elif has_start:
        most = _MOST_FROM_A_START
    else:
        most = _MOST_IF_NARROW_UNDER_L1 if shape.columns <= _NARROW else _MOST_UNDER_L1
    # The sparse columns that wait to enter are short, so many of them cost little.
    return Sweeps(max(SMALLEST_WORKING_SET, 0 if shape.dense_width else shape.rows // 2)) if size <= most else None


def minimise_in_kernel(problem: Problem, plan: KernelPlan, settings: Settings, start: Floats | None) -> Minimum:
    """From the null model, unless `start` is better. It leaves at least half of `max_iter` to the ordinary loop."""
    assert problem.rows.whole is not None
    link, penalty = problem.loss.link(problem.rows.whole.targets), problem.penalty
    assert link is not None
    l2 = penalty.quadratic.diagonal
    l1 = penalty.l1 if isinstance(penalty, Lasso) else np.zeros(len(l2))
    theta = (problem.null_theta if start is None else start).copy()
    history = np.empty((min(_MOST_MOVES, settings.max_iter // 2), 2))
    tol = settings.goal(1.0)
    final_gain = min(settings.polish or tol, tol)
    worst_start = math.inf if start is None else problem.null_value
    moves, value, gain, gap = newton_moves(
        *plan, link, l1, l2, problem.fit_intercept,
        worst_start, final_gain, tol if settings.needs_proof else math.inf, theta, history,
    )  # fmt: skip
    if start is not None and not moves and not value <= worst_start:
        return minimise_in_kernel(problem, plan, settings, None)
    gap = max(gap, 0.0) if settings.needs_proof else gain
    goal = tol * value
    # An infinite objective, from a bad cell, has an infinite goal. The ordinary loop names that cell.
    is_done = gap <= goal < math.inf and (gain <= final_gain * value or not settings.polish)
    # As in the ordinary loop, a last move with less than the goal to gain is a polish, and no iteration.
    iterations = moves - int(is_done and gain <= goal)
    if settings.progress:
        for iteration, (before, promised) in enumerate(history[:iterations]):
            settings.report(iteration, before, promised, _NAME)
        if is_done:
            settings.report(iterations, value, gap, _NAME)
    status = Status.CONVERGED if is_done else Status.STALLED
    return Minimum(theta, value, status, relative_gap(gap, value), iterations, _NAME, False)
