"""A run of penalties from strong to weak, each fit starting from a forecast by the last two."""

import math
import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from logitkit.arrays import Bools, Floats, Ints
from logitkit.data.rows import MemoryRows, Rows
from logitkit.data.spans import even_slices
from logitkit.data.threads import fold
from logitkit.objective import sums
from logitkit.objective.losses import loss_for
from logitkit.objective.penalties import Penalty
from logitkit.objective.problem import Problem, finite
from logitkit.solvers.compiled import plan_kernel
from logitkit.solvers.hints import Hints
from logitkit.solvers.lockstep import MOST_FITS, Member, solve_in_lockstep, solve_in_two_waves, suits_lockstep
from logitkit.solvers.newton_options import sample_of
from logitkit.solvers.row_space import RowSpace, if_proven
from logitkit.solvers.solve import Solution, solve, start_settings
from logitkit.solvers.termination import Settings
from logitkit.solvers.working_set import columns_in_use, with_steepest

_BATCH = 12  # strengths checked by one product with X
_COLUMNS_WORTH_SCREENING = 1000
_LIKELY_PULL = 0.75  # of the weakest strength in a batch
_SPARE_COLUMNS = 100
_FURTHEST_AHEAD = 2.0  # times the last step in log(strength)
_PASS_WORTH_PAIRING = 3e-4  # seconds
_STRETCH = 7  # strengths that repay a start from the null model
_CLOSE = 0.7  # the least ratio across the two strengths that forecast a pair, and the pair


class PathPoint(NamedTuple):
    alpha: float
    theta: Floats


class PathSolver:
    """`unit` is the penalty at strength one. The path goes on from the `recent` fits, and later from its own.

    `guide` has the fits, by strength, of a similar problem, such as another fold. They only improve the starts.
    """

    def __init__(
        self,
        rows: Rows,
        unit: Penalty,
        fit_intercept: bool,
        settings: Settings,
        recent: Sequence[PathPoint] = (),
        guide: Mapping[float, Floats] | None = None,
    ) -> None:
        self._unit = Problem(rows, loss_for(rows), unit, fit_intercept)
        self._settings = settings
        self._recent = list(recent[-2:])
        self._guide = guide
        self._hints = Hints()

    def solve(self, alphas: Sequence[float]) -> Iterator[Solution]:
        """In the order given. Falling strengths are much the quickest."""
        rows, penalty = self._unit.rows, self._unit.penalty
        done = 0
        is_wide = rows.shape.columns > _COLUMNS_WORTH_SCREENING and self._unit.loss.outputs == 1
        if isinstance(rows, MemoryRows) and is_wide and penalty.sparse.any() and penalty.quadratic.is_diagonal:
            for solution in self._screened(rows, alphas):
                done += 1
                yield solution
        elif len(alphas) > 1 and not self._settings.wants_every_digit and (space := RowSpace.of(self._unit)):
            for solution in self._in_row_space(space, alphas):
                done += 1
                yield solution
        rest = alphas[done:]
        if self._suits_lockstep(rest):
            for batch in np.array_split(rest, math.ceil(len(rest) / MOST_FITS)):
                yield from self._solve_together(batch.tolist())
        else:
            yield from self._solve_in_turn(rest)

    def _suits_lockstep(self, alphas: Sequence[float]) -> bool:
        """A lone path in memory has forecasts so good that sharing its passes gains nothing."""
        unit = self._unit
        may_gain = self._guide is not None or unit.rows.whole is None
        return may_gain and suits_lockstep(unit, min(len(alphas), MOST_FITS))

    def _solve_together(self, alphas: list[float]) -> list[Solution]:
        members = [
            Member(self._problem(alpha), start, Hints())
            for alpha, start in zip(alphas, self._starts(alphas), strict=True)
        ]
        # Rows that are not in memory take as long for a few fits as for all.
        solve_all = solve_in_lockstep if self._unit.rows.whole is None else solve_in_two_waves
        solutions = solve_all(members, self._settings)
        for alpha, solution in zip(alphas, solutions, strict=True):
            self._remember(alpha, solution.theta)
        return solutions

    def _starts(self, alphas: list[float]) -> Sequence[Floats | None]:
        """For fits that cannot wait for each other: the guide's, or else those of a path on a sample of the rows."""
        if self._guide and self._guide.keys() >= set(alphas):
            return [self._guide[alpha] for alpha in alphas]
        unit = self._unit
        sample = sample_of(unit)
        if sample is None:
            return [None] * len(alphas)
        settings = start_settings(unit, sample.rows)

        def solve_stretch(stretch: slice) -> list[Floats | None]:
            solver = PathSolver(sample.rows, unit.penalty, unit.fit_intercept, settings, self._recent)
            return [solution.theta if solution.converged else None for solution in solver.solve(alphas[stretch])]

        # A kernel has one thread, so the others can take their own stretches of the path.
        is_in_kernel = plan_kernel(unit.on(sample.rows), settings, has_start=True) is not None
        count = min(sample.rows.threads, math.ceil(len(alphas) / _STRETCH)) if is_in_kernel else 1
        return fold(solve_stretch, even_slices(len(alphas), count), operator.add, count)

    def _problem(self, alpha: float) -> Problem:
        unit = self._unit
        return Problem(unit.rows, unit.loss, unit.penalty.times(alpha), unit.fit_intercept)

    def _solve_in_turn(self, alphas: Sequence[float]) -> Iterator[Solution]:
        """A kernel has one thread, so where one does the work, neighbours that are close are solved side by side."""
        rows = self._unit.rows
        is_long = self._unit.pass_seconds > _PASS_WORTH_PAIRING
        may_pair = is_long and plan_kernel(self._unit, self._settings, has_start=True)
        done = 0
        while done < len(alphas):
            batch = alphas[done : done + 2]
            if not (may_pair and len(self._recent) == 2 and _CLOSE * self._recent[0].alpha < batch[-1]):
                batch = batch[:1]
            hints = self._hints if len(batch) == 1 else None
            solutions = fold(partial(self._solve_from_forecast, hints=hints), batch, operator.add, rows.threads)
            for alpha, solution in zip(batch, solutions, strict=True):
                self._remember(alpha, solution.theta)
            done += len(batch)
            yield from solutions

    def _solve_from_forecast(self, alpha: float, hints: Hints | None) -> list[Solution]:
        return [solve(self._problem(alpha), self._settings, self._forecast(alpha), hints)]

    def _remember(self, alpha: float, theta: Floats) -> None:
        self._recent = [*self._recent[-1:], PathPoint(alpha, theta)]

    def _forecast(self, alpha: float) -> Floats | None:
        """Straight on in log(strength), with coefficients that the penalty can hold at zero stopping there."""
        guide = self._guide or {}
        if not self._recent:
            return guide.get(alpha)
        older, last = self._recent[0], self._recent[-1]
        ahead = 0.0
        if min(alpha, older.alpha, last.alpha) > 0 and older.alpha != last.alpha:
            ahead = min(max(math.log(alpha / last.alpha) / math.log(last.alpha / older.alpha), 0.0), _FURTHEST_AHEAD)
        change = ahead * (last.theta - older.theta)
        entering: Floats | float = 0.0
        if {older.alpha, last.alpha, alpha} <= guide.keys():
            # The paths bend alike, so add what the same forecast would have missed on the guide's.
            change += guide[alpha] - guide[last.alpha] - ahead * (guide[last.alpha] - guide[older.alpha])
            is_new = (last.theta == 0) & (guide[last.alpha] == 0)
            change[is_new] = 0
            entering = guide[alpha] * is_new
        face = self._unit.penalty.face(last.theta, np.zeros_like(change))
        return last.theta + face.stop_at_edges(change) + entering

    def _in_row_space(self, space: RowSpace, alphas: Sequence[float]) -> Iterator[Solution]:
        """One space serves every strength of a wide ridge. Stops at a strength of zero."""
        positive = list(takewhile(bool, alphas))
        settings, narrow = self._settings, space.problem
        path = PathSolver(narrow.rows, narrow.penalty, narrow.fit_intercept, space.settings_for(settings))
        for alpha, found in zip(positive, path.solve(positive), strict=True):
            problem, theta = self._problem(alpha), space.widen(found.theta)
            if proven := if_proven(problem, theta, settings):
                solution = found._replace(theta=proven.theta, value=proven.value, status=proven.status, gap=proven.gap)
            else:
                solution = solve(problem, settings, theta, self._hints)
            self._remember(alpha, solution.theta)
            yield solution

    def _screened(self, rows: MemoryRows, alphas: Sequence[float]) -> Iterator[Solution]:
        """Solve several strengths on the columns likely to matter, then check them all against the rest at once.

        A fit that leaves out a column which wants in is thrown away, so the guess changes only the speed. Stops early
        when the likely columns are so many that leaving out the rest saves nothing.
        """
        theta = self._recent[-1].theta if self._recent else self._unit.null_theta
        pull = self._unit.penalty.pull(finite(self._unit.at(theta).gradient)[:, :-1])
        forced = np.zeros(rows.shape.columns, bool)
        done = 0
        while done < len(alphas):
            batch = alphas[done : done + _BATCH]
            columns = self._likely_columns(theta, pull, min(batch), forced)
            if 3 * len(columns) > rows.shape.columns or min(batch) == 0:
                return
            solutions = self._solve_on(rows, columns, batch)
            pulls = self._pulls(solutions, columns)
            wanted = pulls > np.array(batch)[:, None]
            wanted[:, columns] = False
            # Columns stay forced until some strength passes, or two sets of them could take turns for ever.
            forced = wanted.any(axis=0) | (forced & wanted[0].any())
            for alpha, solution, own_pull, missing in zip(batch, solutions, pulls, wanted, strict=True):
                pull = own_pull
                if missing.any():
                    break
                theta = solution.theta
                done += 1
                self._remember(alpha, theta)
                yield solution

    def _likely_columns(self, theta: Floats, pull: Floats, alpha: float, forced: Bools) -> Ints:
        """Those in use or `forced`, and those with the most pull: a few times as many again."""
        penalty = self._unit.penalty
        chosen = columns_in_use(theta, penalty) | forced
        room = 2 * int(np.count_nonzero(chosen)) + _SPARE_COLUMNS
        chosen[pull.argmax()] = True  # never none
        return with_steepest(penalty, chosen, pull, least_pull=_LIKELY_PULL * alpha, room=room)

    def _solve_on(self, rows: MemoryRows, columns: Ints, alphas: Sequence[float]) -> list[Solution]:
        unit, kept = self._unit, np.append(columns, -1)
        penalty = unit.penalty.take_columns(columns)
        recent = [PathPoint(alpha, theta[:, kept]) for alpha, theta in self._recent]
        narrow = PathSolver(rows.take_columns(columns), penalty, unit.fit_intercept, self._settings, recent)
        solutions = []
        for solution in narrow._solve_in_turn(alphas):
            theta = np.zeros_like(unit.null_theta)
            theta[:, kept] = solution.theta
            found = solution.separation
            found = found and replace(found, columns=tuple(columns[list(found.columns)].tolist()))
            solutions.append(solution._replace(theta=theta, separation=found))
        return solutions

    def _pulls(self, solutions: list[Solution], columns: Ints) -> Floats:
        """For each fit, the strength below which each column would enter."""
        unit = self._unit
        thetas = np.stack([solution.theta[:, np.append(columns, -1)] for solution in solutions])
        is_used = np.asarray(thetas.any(axis=(0, 1)))
        is_used[[0, -1]] = True  # the intercept, and at least one column
        used = columns[is_used[:-1]]
        thetas = thetas.compress(is_used, axis=2)
        seconds = 2 * unit.pass_seconds
        gradients = unit.rows.reduce(sums.gradients_of_several, unit.loss, used, thetas, seconds=seconds)
        for gradient, solution in zip(gradients, solutions, strict=True):
            if solution.by_decrement and solution.converged:
                # That proof holds for the other columns only if they stay out after its Newton step d. By
                # Cauchy-Schwarz d moves a slope by at most sqrt(H_jj d'Hd), and d'Hd is at most twice the gap.
                margins = np.sqrt(2 * solution.gap * solution.value * self._most_curvatures)
                gradient += np.copysign(margins, gradient)
        return unit.penalty.pull(gradients)

    @cached_property
    def _most_curvatures(self) -> Floats:
        """That each column can have: p (1 - p) is at most a quarter."""
        unit = self._unit
        return np.asarray(unit.rows.reduce(sums.weighted_moments, seconds=2 * unit.pass_seconds)[1, :, :-1] / 4)
