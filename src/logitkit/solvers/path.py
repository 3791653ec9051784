"""A run of penalties from strong to weak, each fit starting from a forecast by the last two."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from logitkit.arrays import Bools, Floats, Ints
from logitkit.data.rows import MemoryRows, Rows
from logitkit.objective import sums
from logitkit.objective.losses import loss_for
from logitkit.objective.penalties import Penalty
from logitkit.objective.problem import Problem, finite
from logitkit.solvers.newton import Settings
from logitkit.solvers.solve import Solution, solve
from logitkit.solvers.steps.base import with_steepest

_BATCH = 12  # strengths checked by one product with X


class PathSolver:
    """`unit` is the penalty at strength one. It remembers its last fits, so a path can be continued later."""

    def __init__(self, rows: Rows, unit: Penalty, fit_intercept: bool, settings: Settings) -> None:
        self._rows, self._unit, self._fit_intercept, self._settings = rows, unit, fit_intercept, settings
        self._recent: list[tuple[float, Floats]] = []

    def solve(self, alphas: Sequence[float]) -> Iterator[Solution]:
        """In the order given. Falling strengths are much the quickest."""
        rows, done = self._rows, 0
        is_wide = rows.shape.columns > 1000 and len(rows.class_weights) == 2 and not self._unit.is_smooth
        if isinstance(rows, MemoryRows) and is_wide:
            for solution in self._screened(rows, alphas):
                done += 1
                yield solution
        for alpha in alphas[done:]:
            problem = Problem(rows, loss_for(rows), self._unit.times(alpha), self._fit_intercept)
            solution = solve(problem, self._settings, _forecast(self._recent, alpha, self._unit))
            self._recent = [*self._recent[-1:], (alpha, solution.theta)]
            yield solution

    def _screened(self, rows: MemoryRows, alphas: Sequence[float]) -> Iterator[Solution]:
        """Solve several strengths on the columns likely to matter, then check them all against the rest at once.

        A fit that leaves out a column which wants in is thrown away, so the guess changes only the speed. Stops early
        when the likely columns are so many that leaving out the rest saves nothing.
        """
        whole = Problem(rows, loss_for(rows), self._unit, self._fit_intercept)
        theta = self._recent[-1][1] if self._recent else whole.null_theta
        pull = np.abs(finite(whole.at(theta).gradient)[0, :-1])
        forced, done = np.zeros(rows.shape.columns, bool), 0
        while done < len(alphas):
            batch = alphas[done : done + _BATCH]
            columns = _likely_columns(theta, pull, self._unit, min(batch), forced)
            if 3 * len(columns) > rows.shape.columns or min(batch) == 0:
                return
            solutions = self._solve_on(rows, columns, batch)
            thetas = np.concatenate([solution.theta for solution in solutions])
            used = np.flatnonzero(thetas[:, :-1].any(axis=0)) if thetas[:, :-1].any() else columns
            thetas = thetas.take(np.append(used, -1), axis=1)
            pulls = np.abs(rows.reduce(sums.gradients_of_several, used, thetas, seconds=2 * whole.pass_seconds))
            wanted = pulls > np.outer(batch, self._unit.l1[:-1])
            wanted[:, columns] = False
            forced = wanted.any(axis=0) | (forced & wanted[0].any())
            for alpha, solution, own_pull, missing in zip(batch, solutions, pulls, wanted, strict=True):
                pull = own_pull
                if missing.any():
                    break
                theta, done = solution.theta, done + 1
                self._recent = [*self._recent[-1:], (alpha, theta)]
                yield solution

    def _solve_on(self, rows: MemoryRows, columns: Ints, alphas: Sequence[float]) -> list[Solution]:
        kept = np.append(columns, -1)
        narrow, unit = rows.take_columns(columns), self._unit.take_columns(columns)
        recent, solutions = [(alpha, theta[:, kept]) for alpha, theta in self._recent], []
        for alpha in alphas:
            problem = Problem(narrow, loss_for(narrow), unit.times(alpha), self._fit_intercept)
            solution = solve(problem, self._settings, _forecast(recent, alpha, unit))
            recent = [*recent[-1:], (alpha, solution.theta)]
            theta = np.zeros((1, rows.shape.columns + 1))
            theta[:, kept] = solution.theta
            found = solution.separation
            found = found and replace(found, columns=tuple(columns[list(found.columns)].tolist()))
            solutions.append(replace(solution, theta=theta, separation=found))
        return solutions


def _forecast(recent: list[tuple[float, Floats]], alpha: float, unit: Penalty) -> Floats | None:
    """Straight on in log(strength), with L1 coefficients stopping at zero."""
    if len(recent) < 2 or min(alpha, recent[0][0], recent[1][0]) <= 0 or recent[0][0] == recent[1][0]:
        return recent[-1][1] if recent else None
    (older_alpha, older), (last_alpha, last) = recent
    ahead = min(max(math.log(alpha / last_alpha) / math.log(last_alpha / older_alpha), 0.0), 1.0)
    theta = last + ahead * (last - older)
    return np.where((theta * last <= 0) & (unit.l1 > 0), 0.0, theta)


def _likely_columns(theta: Floats, pull: Floats, unit: Penalty, alpha: float, forced: Bools) -> Ints:
    """Those in use or `forced`, and those with the steepest gradients: a few times as many again."""
    l1 = unit.l1[:-1]
    chosen = (theta[0, :-1] != 0) | (l1 == 0) | forced
    columns = with_steepest(chosen, pull, l1, 0.75 * alpha, 2 * int(np.count_nonzero(chosen)) + 100)
    return np.union1d(columns, pull.argmax())  # never none
