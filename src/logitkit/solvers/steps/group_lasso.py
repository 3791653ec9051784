"""The steps for a group lasso: block coordinate descent on stored columns, or on a Gram with a Newton finish."""

import numpy as np

from logitkit.arrays import Array, Floats, Ints
from logitkit.kernels import anderson
from logitkit.kernels import groups as kernels
from logitkit.objective.penalties import Ridge
from logitkit.objective.penalties.groups import GroupLasso
from logitkit.objective.problem import Point, Problem
from logitkit.solvers.steps.cholesky import Cholesky, equilibrate
from logitkit.solvers.steps.coordinate import PRECISION, BinaryCoordinateStep
from logitkit.solvers.steps.gram import GramStep, LocalMinimum

_MOST_ROUNDS = 60
_MOST_HALVINGS = 30
_SETTLED = 1e-6  # of the gain so far, for one round
_EXACT = 1e-12


class GroupCoordinateStep(BinaryCoordinateStep):
    _local: GroupLasso

    @staticmethod
    def can_solve(problem: Problem) -> bool:
        return isinstance(problem.penalty, GroupLasso) and BinaryCoordinateStep.can_solve(problem)

    def __init__(self, problem: Problem, point: Point, columns: Ints) -> None:
        super().__init__(problem, point, columns)
        self._stretches = np.ones((4, len(columns) + 1))

    def _rounds(self, terms: Floats, total_curvature: float, xs: Floats, images: Array, products: Floats) -> float:
        start, slope, _, l2, means, diagonal = terms
        groups = self._local.groups
        xs[0] = start
        images[0] = 0
        gain = 0.0
        for _ in range(anderson.MOST_ROUNDS):
            gain, is_settled = kernels.sweep_columns(
                *self._stored, groups.members, groups.starts, self._squares, self._stretches,
                terms, total_curvature, xs, images, float(means @ (xs[0] - start)), gain, PRECISION,
            )  # fmt: skip
            if is_settled:
                break
            anderson.extrapolate(xs, images, diagonal, products)
            change = xs[1] - start
            curvature = float(images[1] @ images[1]) - total_curvature * (means @ change) ** 2 + l2 @ change**2
            mixed_gain = -(slope @ change) - 0.5 * curvature - self._local.nonsmooth_change(start[None], change[None])
            if mixed_gain > gain:  # a mix that is NaN is dropped too
                xs[0], images[0] = xs[1], images[1]
                gain = float(mixed_gain)
        return gain


class GramGroupStep(GramStep):
    _penalty: GroupLasso

    @staticmethod
    def can_solve(problem: Problem) -> bool:
        return isinstance(problem.penalty, GroupLasso)

    def _minimise(
        self, matrix: Floats, start: Floats, slope: Floats, units: Floats, exact_below: float
    ) -> LocalMinimum:
        l1 = self._penalty.l1[self._hessian.columns] * units
        labels = self._penalty.groups.labels[self._hessian.columns]
        # The local problem is itself a group lasso, with one output.
        penalty = GroupLasso.of(Ridge(np.zeros(len(l1))), l1, labels)
        x, here = start.copy(), slope.copy()
        room = np.array([matrix.diagonal(), np.ones(len(x)), x])

        def sweep(sweeps: int) -> tuple[float, bool]:
            groups = penalty.groups
            return kernels.sweep_gram(matrix, l1, groups.members, groups.starts, x, here, room, sweeps, _SETTLED)

        total, is_settled = sweep(16 + len(x) // 8)  # about the cost of one factor
        if is_settled and total > exact_below:
            return LocalMinimum(x, total)
        for _ in range(_MOST_ROUNDS):
            promised, gained, hidden_gain = _newton_on_support(matrix, penalty, x, here)
            here[:] = slope + matrix @ (x - start)
            swept, _ = sweep(3)
            change = x - start
            total = -float(0.5 * (slope + here) @ change) - penalty.nonsmooth_change(start[None], change[None])
            precision = _SETTLED if total > exact_below else _EXACT
            if (promised if gained > 0 else 0) + swept <= precision * total or gained + swept <= 0:
                break
        else:  # it is creeping along a valley, as between copies of a column in two groups, at a factor a round
            self.has_given_up = True
        # What the last Newton step promised and did not gain may still be there.
        return LocalMinimum(x, max(total, 0.0) + max(promised - gained, 0.0) * (total <= exact_below), hidden_gain)


def _newton_on_support(
    matrix: Floats, penalty: GroupLasso, x: Floats, slope: Floats
) -> tuple[float, float, float | None]:
    """Move `x` by one Newton step in the groups in use. Returns the gain promised, that made, and any hidden one."""
    face = penalty.face(x[None], slope[None])
    support = np.flatnonzero(face.is_in_use | face.is_unpenalised)
    basis = np.zeros((len(support), 1, len(x)))
    basis[np.arange(len(support)), 0, support] = 1
    hessian = (matrix[support] + face.curvature_times(basis)[:, 0]).take(support, axis=1)
    scales = equilibrate(hessian, hessian.diagonal().copy())
    factor = Cholesky(hessian)
    downhill = -scales * face.steepest[0, support]
    solution = factor.solve(downhill)
    promised = 0.5 * float(downhill @ solution)
    hidden_gain = factor.hidden_gain(solution) if factor.damping else None

    direction = np.zeros((1, len(x)))
    direction[0, support] = scales * solution
    first_edge = min(float(face.share_to_zero(direction)[0, support].min()) * (1 + 1e-9), 1.0)
    for length in dict.fromkeys([1.0, *(first_edge * 0.5 ** np.arange(_MOST_HALVINGS))]):
        move = face.stop_at_edges(length * direction)
        change = float((slope + 0.5 * matrix @ move[0]) @ move[0]) + penalty.nonsmooth_change(x[None], move)
        if change < 0:
            x += move[0]
            return promised, -change, hidden_gain
    return promised, 0.0, hidden_gain
