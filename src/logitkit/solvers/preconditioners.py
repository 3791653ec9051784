"""Approximate Hessians that cost far less than the real one."""

import numpy as np

from logitkit.arrays import Bools, Floats
from logitkit.objective import sums
from logitkit.objective.problem import Centring, Point, Problem, finite
from logitkit.solvers.cholesky import Cholesky, equilibrate
from logitkit.solvers.quasi_newton import Preconditioner
from logitkit.solvers.step import floor_curvature


def level_shares(problem: Problem) -> list[tuple[slice, Floats]]:
    """Each category's columns, and their shares of its smooth penalty."""
    l2, is_usable = problem.penalty.l2, problem.fit_intercept and problem.penalty.is_smooth
    return [
        (group, l2[group] / l2[group].sum()) for group in problem.rows.level_groups if is_usable and l2[group].any()
    ]


def centre_levels(theta: Floats, groups: list[tuple[slice, Floats]]) -> None:
    """Move to the intercept whatever a category's levels have in common.

    That changes no score, so only the penalty curves this way: far less than a diagonal says. The penalty is least
    where the levels' weighted mean is zero, and a fit whose start and steps are centred never has to find that out.
    """
    for group, shares in groups:
        common = theta[:, group] @ shares
        theta[:, group] -= common[:, None]
        theta[:, -1] += common


class Diagonal(Preconditioner):
    """The Hessian's diagonal once the columns are centred, which is done here and never to the data."""

    def __init__(self, problem: Problem, point: Point) -> None:
        lines, squares = problem.curvature_moments(point.theta)
        self.centring = Centring.of(lines)
        variances = np.maximum(squares[:, :-1] - lines[:, :-1] * self.centring.means, 1e-10 * squares[:, :-1])
        diagonal = floor_curvature(variances + problem.penalty.l2[:-1], point.slope[:, :-1], point.value)
        self._inverse = np.divide(1, diagonal, out=np.zeros_like(diagonal), where=diagonal > 0)
        # Adding the same to every class changes no probability, so a smooth penalty's optimum sums to zero over them.
        self._balanced = problem.loss.softmax and problem.penalty.is_smooth
        self._groups = level_shares(problem)

    def solve(self, slope: Floats, movable: Bools | None = None) -> Floats:
        means, inverse_weights = self.centring
        out = np.empty_like(slope)
        coef = out[:, :-1]
        np.multiply(means, -slope[:, -1:], out=coef)
        coef += slope[:, :-1]
        coef *= self._inverse
        if movable is not None:
            coef *= movable[:, :-1]
        out[:, -1] = slope[:, -1] * inverse_weights[:, 0] - np.vecdot(means, coef)
        centre_levels(out, self._groups)
        if self._balanced:
            out -= out.mean(axis=0)
        return out


class Kronecker(Preconditioner):
    """For a softmax and a smooth penalty: (covariance of the classes) x (Gram of the columns).

    Along each eigenvector of the covariance this is a multiple of one Gram, plus the penalty.
    """

    def __init__(self, problem: Problem, point: Point, share: float, seconds: float) -> None:
        outputs, size = point.theta.shape
        factors = finite(problem.rows.reduce(sums.kronecker_factors, problem.loss, point.theta, share, seconds=seconds))
        classes, gram = factors[: outputs**2].reshape(outputs, -1), factors[outputs**2 :].reshape(size, -1)
        if not problem.fit_intercept:
            gram[-1] = gram[:, -1] = 0
        shares = classes.diagonal() / max(classes.trace(), 1e-300)
        self.centring = Centring.of(np.outer(shares, gram[-1]))
        # Subtracting a constant sends the direction that changes no probability to the front, where it is dropped.
        sizes, directions = np.linalg.eigh(classes / max(classes.trace(), 1e-300) - 1)
        self._directions = directions[:, 1:].T
        self._factors = []
        for multiple, slope in zip(np.maximum(sizes[1:], 1e-12), self._directions @ point.slope, strict=True):
            matrix = multiple * gram
            scales = equilibrate(matrix, floor_curvature(matrix.diagonal() + problem.penalty.l2, slope, point.value))
            self._factors.append((scales, Cholesky(matrix)))

    def solve(self, slope: Floats, movable: Bools | None = None) -> Floats:
        turned = self._directions @ slope
        for line, (scales, factor) in zip(turned, self._factors, strict=True):
            line[:] = scales * factor.solve(scales * line)
        return self._directions.T @ turned
