"""Approximate Hessians that cost far less than the real one."""

import numpy as np

from logitkit.arrays import Bools, Floats
from logitkit.kernels.quasi_newton import solve_centred
from logitkit.objective import sums
from logitkit.objective.problem import Centring, Point, Problem, finite
from logitkit.solvers.steps.base import floor_curvature
from logitkit.solvers.steps.cholesky import Cholesky, equilibrate
from logitkit.solvers.steps.quasi_newton import Preconditioner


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

    centring: Centring

    def __init__(self, problem: Problem, point: Point) -> None:
        lines, squares = problem.curvature_moments(point.theta)
        self.centring = Centring.of(lines)
        variances = np.maximum(squares[:, :-1] - lines[:, :-1] * self.centring.means, 1e-10 * squares[:, :-1])
        diagonal = floor_curvature(variances + problem.penalty.l2[:-1], point.slope[:, :-1], point.value)
        self._inverse = np.divide(1, diagonal, out=np.zeros(diagonal.shape), where=diagonal > 0)
        # Adding the same to every class changes no probability, so a smooth penalty's optimum sums to zero over them.
        self._balanced = problem.loss.softmax and problem.penalty.is_smooth
        self._groups = level_shares(problem)

    def solve(self, slope: Floats, movable: Bools | None = None) -> Floats:
        out = np.empty(slope.shape)
        solve_centred(slope, self._inverse if movable is None else self._inverse * movable[:, :-1], *self.centring, out)
        centre_levels(out, self._groups)
        if self._balanced:
            out -= out.mean(axis=0)
        return out


class ClassBlocks(Preconditioner):
    """For a softmax and a smooth penalty: each class's own block of the Hessian, with none of those between classes.

    A class has curvature only in the rows where it is in doubt, so few rows make each block, and the blocks differ far
    more than any one Gram shared among the classes could show.
    """

    def __init__(self, problem: Problem, point: Point, share: float, seconds: float) -> None:
        grams = problem.rows.reduce(sums.class_grams, problem.loss, point.theta, share, seconds=seconds)
        finite(grams.diagonal(axis1=1, axis2=2))
        if not problem.fit_intercept:
            grams[:, -1] = grams[:, :, -1] = 0
        self.centring = Centring.of(grams[:, -1])
        self._factors = []
        for gram, slope in zip(grams, point.slope, strict=True):
            scales = equilibrate(gram, floor_curvature(gram.diagonal() + problem.penalty.l2, slope, point.value))
            self._factors.append((scales, Cholesky(gram)))

    def solve(self, slope: Floats, movable: Bools | None = None) -> Floats:
        out: Floats = slope - slope.mean(axis=0)
        for line, (scales, factor) in zip(out, self._factors, strict=True):
            line[:] = scales * factor.solve(scales * line)
        out -= out.mean(axis=0)
        return out
