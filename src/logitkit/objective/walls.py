"""The proximal point of far rows: the copy u of the coefficients along their directions that minimises

    sum_i weights[i] * loss(rest[i] + coordinates[i] @ u) + sum stiffness * (u - at_rest)^2 / 2

Each row and class is an exponential wall, which Newton's method sees only once it has run into it. So the
probabilities are unknowns of their own, and the equations are made linear about them. For long rows that is a
primal-dual active-set method, and needs no line search.
"""

import math
from abc import ABC, abstractmethod

import numpy as np
from scipy import sparse
from scipy.special import entr, wrightomega

from logitkit.arrays import Floats
from logitkit.data import costs
from logitkit.data.far_cells import FarCells
from logitkit.data.targets import Targets
from logitkit.kernels.networks import balance_each

_LONGEST = 1e12  # times a column's usual size: a longer row's wall is thinner than the coefficients' rounding
_LONGEST_FACTORED = 3e7  # the same: the square of a longer row would round the springs out of a Hessian
_MOST_FACTORED = 600  # coefficients
_DAMPING = 1e-15  # of a Hessian's diagonal
_MOST_STEPS = 100
_SETTLED = 1e-8  # in log-odds
_LONGEST_DROP = 2.0  # below both the last log and the score: a wall that vanished at once could come and go for ever
_ROUNDING = 4e-15
_LEAST_LOG = -300.0  # so that a row's links never all vanish
_LOG_CERTAIN = -1e-3
_USUAL_STEPS = 3
_CALLS_A_STEP = 4
_SECONDS_A_WALL = 1.5e-7  # in a step: most of it is Wright's omega


def _next_logs(logs: Floats, scores: Floats, critical: Floats) -> Floats:
    """Where a wall is stiffer than its springs, the linear forecast of p is the better, and otherwise exp(score) is.

    They are equally stiff at the `critical` probability. This keeps p + critical * log(p) as forecast, which does both.
    """
    log_critical = np.log(critical)
    total = np.exp(logs) * (1 + scores - logs) / critical + scores - log_critical
    omega = wrightomega(total)  # omega + log(omega) = total
    log_omega = np.log(omega, out=total - omega, where=total > 1)
    least = np.maximum(np.minimum(logs, scores) - _LONGEST_DROP, _LEAST_LOG)
    return np.asarray(np.clip(log_critical + log_omega, least, 0))


class Walls(ABC):
    """A row's far cells are its `coordinates` times the `directions`."""

    _has_settled = False

    def __init__(
        self, cells: FarCells, directions: Floats, coordinates: Floats, targets: Targets, classes: int
    ) -> None:
        self.directions = directions
        lengths = cells.relative_sizes.max(axis=1)
        self._is_shortened = lengths > _LONGEST
        self._coordinates = sparse.csr_array(coordinates).multiply(np.minimum(_LONGEST / lengths, 1)[:, None]).tocsr()
        self._by_direction = self._coordinates.T.tocsr()
        self._sizes, self._squares = abs(self._coordinates), self._coordinates.power(2)
        self._weights = targets.weighted(np.ones(len(lengths)))[:, None]
        self._own = np.arange(len(lengths)), targets.labels
        self._logs = np.full((len(lengths), classes), -np.log(classes))  # of the probabilities, kept from call to call

    @abstractmethod
    def _newton_step(self, chances: Floats, stiffness: Floats, pulls: Floats) -> Floats:
        """Solve with the springs' Hessian plus the rows', at these weighted probabilities."""

    def _over_own_class(self, scores: Floats) -> Floats:
        return np.asarray(scores - scores[self._own][:, None])

    def _levelled(self, scores: Floats, chances: Floats) -> Floats:
        """Shifted so that each row's linear forecasts of its probabilities sum to one."""
        totals = chances.sum(axis=1, keepdims=True)
        excess = (chances * (scores - self._logs)).sum(axis=1, keepdims=True) + (totals - 1)
        return np.asarray(scores - excess / totals)

    def proximal_point(self, rest: Floats, at_rest: Floats, stiffness: Floats) -> tuple[Floats, Floats]:
        """The copy, and the rows' scores there."""
        critical = 1 / (self._weights * (self._squares @ (1 / stiffness)))
        # From zero the first step has no large terms to cancel, and the later ones refine its rounding.
        copy, scores = np.zeros(at_rest.shape), self._over_own_class(rest)
        settled_steps = 0
        for _ in range(_MOST_STEPS):
            chances = np.exp(self._logs)
            residuals = self._weights * chances * (1 + self._levelled(scores, chances) - self._logs)
            residuals[self._own] = 0
            residuals[self._own] = -residuals.sum(axis=1)
            pulls = stiffness * (at_rest - copy) - self._by_direction @ residuals
            copy += self._newton_step(self._weights * chances, stiffness, pulls)
            scores = self._over_own_class(rest + self._over_own_class(self._coordinates @ copy))

            levelled = self._levelled(scores, chances)
            self._logs = _next_logs(self._logs, levelled, critical)
            rounding = _ROUNDING * (self._sizes @ np.abs(copy).max(axis=1))[:, None]
            is_unsettled = (np.abs(self._logs - np.maximum(levelled, _LEAST_LOG)) > _SETTLED + rounding).any()
            settled_steps = 0 if is_unsettled else settled_steps + 1
            if settled_steps == 2:
                break
        self._has_settled = settled_steps == 2
        return copy, scores

    def dual_error(self) -> float:
        """How much too high the last proximal point may have put the dual objective: the shortened rows' entropy."""
        if not self._has_settled:
            return math.inf
        return float((self._weights * entr(np.exp(self._logs)))[self._is_shortened].sum())

    @property
    def has_ties_beyond_rounding(self) -> bool:
        """Whether a shortened row's label has to share it with another class, which no float64 can then express."""
        return bool((self._logs[self._own][self._is_shortened] < _LOG_CERTAIN).any())


def _own_directions(cells: FarCells) -> tuple[Floats, sparse.csr_array]:
    """The distinct directions of the rows, and each row's coordinates along them, of which all but one are zero."""
    lengths = np.take_along_axis(cells.values, cells.relative_sizes.argmax(axis=1, keepdims=True), axis=1)
    directions, direction_of = np.unique(cells.values / lengths, axis=0, return_inverse=True)
    return directions, sparse.csr_array((lengths.ravel(), (np.arange(len(lengths)), direction_of.ravel())))


class ParallelWalls(Walls):
    """Each row has one direction. Rows that share it share a copy, which settles the tie if their labels differ."""

    def __init__(self, cells: FarCells, targets: Targets, classes: int) -> None:
        super().__init__(cells, *_own_directions(cells), targets, classes)

    def _newton_step(self, chances: Floats, stiffness: Floats, pulls: Floats) -> Floats:
        rows = self._by_direction
        links = chances[rows.indices] * rows.data[:, None] ** 2
        balance_each(rows.indptr.astype(np.intp), links, np.ascontiguousarray(stiffness), pulls)
        return pulls


class CrossedWalls(Walls):
    """The directions are the far columns, and a row may have several. One Hessian covers them all."""

    def __init__(self, cells: FarCells, targets: Targets, classes: int) -> None:
        super().__init__(cells, np.eye(len(cells.columns)), cells.values, targets, classes)
        self._cells = self._coordinates.toarray()

    def _newton_step(self, chances: Floats, stiffness: Floats, pulls: Floats) -> Floats:
        (rows, classes), each = chances.shape, np.arange(chances.shape[1])
        spread = self._cells[:, :, None] * chances[:, None, :]
        lines = spread.reshape(rows, -1)
        hessian = -(lines / chances.sum(axis=1, keepdims=True)).T @ lines
        by_class = np.tensordot(spread, self._cells, (0, 0)).swapaxes(0, 1)
        hessian.reshape(len(pulls), classes, len(pulls), classes)[:, each, :, each] += by_class
        hessian[np.diag_indices_from(hessian)] += (stiffness + _DAMPING * np.einsum("kjj->jk", by_class)).ravel()
        return np.linalg.solve(hessian, pulls.ravel()).reshape(pulls.shape)


def _are_crossed(cells: FarCells, classes: int) -> bool:
    """Parallel ones are much the cheaper, but copies along directions that share columns may never all be met."""
    directions = _own_directions(cells)[0]
    count, columns = directions.shape
    overlap = np.count_nonzero(directions) > columns and columns <= 2 * count
    return bool(overlap and columns * classes <= _MOST_FACTORED and cells.relative_sizes.max() <= _LONGEST_FACTORED)


def walls_of(cells: FarCells, targets: Targets, classes: int) -> Walls:
    kind = CrossedWalls if _are_crossed(cells, classes) else ParallelWalls
    return kind(cells, targets, classes)


def walls_seconds(cells: FarCells, classes: int) -> float:
    """For one proximal point, by the cost model."""
    rows, size = len(cells.rows), len(cells.columns) * classes
    step = _CALLS_A_STEP * costs.CALL + rows * classes * _SECONDS_A_WALL
    if _are_crossed(cells, classes):
        step += 2 * costs.product_seconds(rows * size**2) + 3 * costs.factor_seconds(size)
    return _USUAL_STEPS * step
