"""A small fit of two classes inside one kernel, where the Python around each move would cost more than the move.

It ends on the same duality gap as any other fit. Where it cannot, the ordinary loop goes on from its last point.
"""

import math

import numpy as np

from logitkit.arrays import Floats
from logitkit.data.matrix import Shape
from logitkit.kernels.local_model import COLUMNS_A_ROW, MOST_HESSIAN_COLUMNS
from logitkit.kernels.newton import newton_moves
from logitkit.objective.losses import Binomial
from logitkit.objective.penalties import Lasso, Penalty
from logitkit.objective.penalties.quadratic import reciprocal
from logitkit.objective.problem import Centring, Problem
from logitkit.solvers.catalogue import sample_size
from logitkit.solvers.newton import Minimum, relative_gap
from logitkit.solvers.polish import ROUNDING
from logitkit.solvers.termination import Settings, Status
from logitkit.solvers.working_set import SMALLEST_WORKING_SET

_NAME = "compiled-newton"
_MOST_MOVES = 60
# Entries of X. Beyond these the ordinary loop gains more from its threads and its choice of steps than Python costs it.
_MOST_DENSE = 150_000
_MOST_IF_SQUARE = 400_000
_MOST_SPARSE = 25_000
_MOST_UNDER_L1 = 250_000
_MOST_FROM_A_START = 1_500_000  # for dense columns under L1, as are the next two
_MOST_UNLESS_TALL = 8_000_000
_TALL = 5  # rows a column
_WIDE = 3  # columns a row
_ENTRIES_A_COLUMN = 30  # what a column counts as under a ridge, since wide data has better steps there


def suits_kernel(problem: Problem, settings: Settings, has_start: bool) -> bool:
    block, penalty = problem.rows.whole, problem.penalty
    if block is None or type(problem.loss) is not Binomial or settings.max_iter < 2:
        return False
    if type(penalty) not in (Penalty, Lasso) or not penalty.quadratic.is_diagonal:
        return False
    if not _is_small(problem.rows.shape, penalty.is_smooth, has_start) or sample_size(problem):
        return False
    has_duality_gap = penalty.quadratic.is_definite or bool(penalty.sparse.all())
    return has_duality_gap and block.matrix.by_column is not None


def _is_small(shape: Shape, is_smooth: bool, has_start: bool) -> bool:
    size = shape.entries + shape.rows + shape.columns
    if is_smooth and shape.dense_width and shape.rows <= shape.columns <= _WIDE * shape.rows:
        return size <= _MOST_IF_SQUARE
    if is_smooth:
        return size + _ENTRIES_A_COLUMN * shape.columns <= (_MOST_DENSE if shape.dense_width else _MOST_SPARSE)
    if shape.dense_width and shape.rows <= _TALL * shape.columns:
        return size <= _MOST_UNLESS_TALL
    return size <= (_MOST_FROM_A_START if shape.dense_width and has_start else _MOST_UNDER_L1)


def minimise_in_kernel(problem: Problem, settings: Settings, start: Floats) -> Minimum:
    """It leaves at least half of `max_iter` to the ordinary loop."""
    assert problem.rows.whole is not None
    matrix, targets = problem.rows.whole
    stored, link, penalty = matrix.by_column, problem.loss.link(targets), problem.penalty
    assert stored is not None
    assert link is not None
    centre = matrix.centre[None] if stored.rows is None else None
    scaled_rows = None if stored.rows is None else np.empty_like(stored.rows)
    l1 = penalty.l1 if isinstance(penalty, Lasso) else None
    largest_hessian = min(MOST_HESSIAN_COLUMNS, COLUMNS_A_ROW * matrix.shape.rows)
    by_cholesky = l1 is None and stored.rows is None and matrix.shape.columns <= largest_hessian
    by_conjugate_gradients = l1 is None and not by_cholesky
    # Sweeps over dense columns take half the time in float32. A step needs only a few digits: its gradient is exact.
    like_scaled = np.empty(0, np.float32 if l1 is not None and stored.rows is None else np.float64)
    # The sparse columns that wait to enter are short, so many of them cost little.
    least_room = max(SMALLEST_WORKING_SET, 0 if stored.rows is None else matrix.shape.rows // 2)
    state = start.repeat(4, axis=0)
    theta, _, gradient, means = state[:, None]  # views, which the kernel fills
    history = np.full((min(_MOST_MOVES, settings.max_iter // 2), 2), math.inf)

    # A lasso's duality gap falls only as the square root of the distance to the optimum.
    power = 1 if penalty.quadratic.is_definite else 2
    tol = ROUNDING if settings.polish else max(settings.goal(1.0) ** power, ROUNDING)
    moves = 0
    while True:
        more, loss, has_reached = newton_moves(
            *stored, centre, like_scaled, scaled_rows, link, l1, penalty.quadratic.diagonal,
            by_cholesky or None, by_conjugate_gradients or None, problem.fit_intercept,
            least_room, tol, state, history[moves:],
        )  # fmt: skip
        moves += more
        point = problem.point(theta, loss, gradient)
        goal = settings.goal(point.value)
        last_gain = history[moves - 1, 1]
        centring = Centring(means[:, :-1], reciprocal(means[:, -1:]))
        gap = problem.duality_gap(point, centring) if settings.needs_proof else last_gain
        if gap <= goal or not has_reached or moves == len(history) or not last_gain > ROUNDING * point.value:
            break
        tol = max(last_gain / point.value * (goal / gap) ** power, ROUNDING)

    # An infinite objective, from a bad cell or a wild start, has an infinite goal. The ordinary loop deals with both.
    is_done = gap <= goal < math.inf and (has_reached or not settings.polish)
    # As in the ordinary loop, a last move with less than the goal to gain is a polish, and no iteration.
    iterations = moves - int(is_done and last_gain <= goal)
    if settings.progress:
        for iteration, (value, gain) in enumerate(history[:iterations]):
            settings.report(iteration, value, gain, _NAME)
        if is_done:
            settings.report(iterations, point.value, gap, _NAME)
    status = Status.CONVERGED if is_done else Status.STALLED
    return Minimum(point.theta, point.value, status, relative_gap(gap, point.value), iterations, _NAME, False)
