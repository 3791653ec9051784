"""Which step to use. They form a ladder, from cheap and rough to dear and exact.

Start on the highest rung that costs only a few passes. Climb when the passes spent, and those still to come at the
present rate, would both pay for the next one: renting until the rent equals the price costs at most twice the best.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from logitkit.arrays import Ints
from logitkit.data import costs
from logitkit.data.matrix import Shape
from logitkit.data.rows import Sample
from logitkit.objective.problem import Point, Problem
from logitkit.solvers.conjugate import ConjugateStep
from logitkit.solvers.coordinate import CoordinateStep
from logitkit.solvers.direct import CholeskyStep, GramLassoStep, Hessian
from logitkit.solvers.preconditioners import ClassBlocks, Diagonal
from logitkit.solvers.quasi_newton import History, Preconditioner, QuasiNewtonStep
from logitkit.solvers.step import Step, working_set

_LARGEST_HESSIAN = 3000  # parameters: 72 MB a copy
_AFFORDABLE = 10  # passes
_SWEEPS = 20  # of coordinate descent, for one step
_ROWS_PER_PARAMETER = 40  # with these in a sample, each pass over all the rows cuts the gap about fortyfold


class Rung(NamedTuple):
    name: str
    passes: float  # what building it costs
    build: Callable[[Point], Step]
    is_exact: bool = False
    builds: float = 1  # how many of them it takes to repay a climb


def _narrowed(shape: Shape, columns: int) -> Shape:
    """The shape of a working set. The columns that matter tend to be the fuller ones."""
    share = columns / max(shape.columns, 1)
    return Shape(shape.rows, columns, min(shape.dense_width, columns), shape.sparse_width * share**0.3)


def sample_size(problem: Problem) -> int | None:
    """How many rows give a good Hessian for about the price of a pass, or None where sampling would not pay."""
    shape, outputs = problem.rows.shape, problem.loss.outputs
    parameters = outputs * (shape.columns + 1)
    passes = problem.hessian_seconds(shape) / (problem.pass_seconds + problem.rows.latency)
    thinness = shape.columns / max(shape.dense_width + shape.sparse_width, 1e-9)
    size = max(_ROWS_PER_PARAMETER * parameters * thinness, shape.rows / max(40, 4 * passes), 1000)
    size = min(size, problem.rows.largest_sample)
    worthwhile = size <= shape.rows / 4 and parameters <= _LARGEST_HESSIAN and problem.pass_seconds > 5 * costs.CALL
    return int(size) if worthwhile and size >= 10 * parameters * thinness else None


class Ladder:
    def __init__(self, problem: Problem, sample: Sample | None) -> None:
        self._problem, self._sample = problem, sample
        self._pass_seconds = (
            problem.pass_seconds + problem.rows.latency + costs.CALL + costs.PARAMETER * problem.null_theta.size
        )
        self._history: History | None = None
        self._preconditioner: Preconditioner | None = None
        self._smooth_rungs: list[Rung] = []
        self.rung: Rung | None = None
        self.names: list[str] = []
        self._gains: list[float] = []  # on this rung
        self._price = 0.0  # of this rung, when it was taken
        self._age = 0  # moves since the step was built
        self._spent = 0.0  # passes on this rung
        self._built_value = math.inf

    def _rungs(self, point: Point, is_first: bool = False) -> list[Rung]:
        if self._smooth_rungs:
            return self._smooth_rungs
        problem, shape = self._problem, self._problem.rows.shape
        outputs, is_smooth = problem.loss.outputs, problem.penalty.is_smooth
        rungs, columns = [Rung("l-bfgs", 2, self._diagonal_step)], None
        if not is_smooth and shape.columns > (300 if self._sample or shape.sparse_width else 40):
            # The costs follow the working set: at the start, the size that it may grow to.
            columns = working_set(point, problem.penalty, spare=0.1)
            wanted = np.count_nonzero(np.abs(point.slope) > problem.penalty.l1) if is_first else 0
            shape = _narrowed(shape, min(max(len(columns), min(int(wanted), shape.rows) // 2), shape.columns))
        if outputs > 1 and is_smooth and outputs * shape.columns**2 <= 2 * _LARGEST_HESSIAN**2:
            rungs.append(self._class_blocks_rung())
        if outputs == 1 and columns is not None and (block := problem.rows.whole) is not None:
            passes = 1 + _SWEEPS * costs.sweep_seconds(shape) / self._pass_seconds
            rungs.append(
                Rung("coordinate-descent", passes, lambda at: CoordinateStep(problem, block, at, columns), builds=4)
            )
        if outputs * (shape.columns + 1) <= _LARGEST_HESSIAN:
            if self._sample is not None:
                source = Problem(self._sample.rows, problem.penalty, problem.fit_intercept)
                part = shape._replace(rows=source.rows.shape.rows)
                rungs.append(self._hessian_rung("sampled-newton", source, self._sample.inflation, part, columns))
            rungs.append(self._hessian_rung("newton", problem, 1.0, shape, columns))
        if is_smooth or not rungs[-1].is_exact:
            # L-BFGS gains nearly as much from a pass as this does from two, so it is a last resort.
            rungs.append(Rung("newton-cg", 12, self._conjugate_step, is_exact=True, builds=50))
        if is_smooth:
            self._smooth_rungs = rungs
        return rungs

    def _class_blocks_rung(self) -> Rung:
        problem, shape = self._problem, self._problem.rows.shape
        share = 1.0 if shape.sparse_width else min(1.0, (1.5 * shape.columns + 500) / shape.rows)
        seconds = (
            problem.loss.outputs * costs.gram_seconds(shape._replace(rows=int(share * shape.rows)))
            + problem.pass_seconds
        )
        total = seconds + problem.loss.outputs * (costs.factor_seconds(shape.columns) + costs.CALL)
        return Rung(
            "block-l-bfgs",
            total / self._pass_seconds,
            lambda point: self._quasi_newton(ClassBlocks(problem, point, share, seconds)),
        )

    def _hessian_rung(self, name: str, source: Problem, inflation: float, shape: Shape, columns: Ints | None) -> Rung:
        problem, seconds = self._problem, source.hessian_seconds(shape)

        def build(point: Point) -> Step:
            hessian = Hessian(source, inflation, point, columns, seconds)
            if not problem.penalty.is_smooth:
                return GramLassoStep(problem, hessian, columns)
            self._preconditioner = hessian if source is problem else None
            return CholeskyStep(problem, hessian)

        factoring = costs.factor_seconds(problem.loss.outputs * (shape.columns + 1))
        total = (
            seconds
            + factoring * (1 if problem.penalty.is_smooth else 2)
            + source.pass_seconds * (0.5 if columns is None else 2)
        )
        return Rung(name, (total + source.rows.latency) / self._pass_seconds, build, is_exact=source is problem)

    def _quasi_newton(self, preconditioner: Preconditioner) -> Step:
        """What the last moves showed about the curvature still holds under a new preconditioner."""
        if self._history is None:
            self._history = History(self._problem.null_theta.size)
        self._preconditioner = preconditioner
        return QuasiNewtonStep(self._problem.penalty, preconditioner, self._history)

    def _diagonal_step(self, point: Point) -> Step:
        return self._quasi_newton(Diagonal(self._problem, point))

    def _conjugate_step(self, point: Point) -> Step:
        kept = self._preconditioner
        return ConjugateStep(
            self._problem, Diagonal(self._problem, point) if kept is None or isinstance(kept, Diagonal) else kept
        )

    def _build(self, rung: Rung, point: Point) -> Step:
        if self.rung is None or rung.name != self.rung.name:
            self._spent, self._gains, self._price = 0, [], rung.passes
        if rung.name not in self.names:
            self.names.append(rung.name)
        self.rung, self._age, self._built_value = rung, 0, point.value
        return rung.build(point)

    def _place(self, rungs: list[Rung]) -> int:
        """Where the present rung is. If the working set has outgrown it, the highest that is left below the top."""
        names = [rung.name for rung in rungs]
        return names.index(self.rung.name) if self.rung and self.rung.name in names else max(len(rungs) - 2, 0)

    def first(self, point: Point) -> Step:
        rungs = self._rungs(point, is_first=True)
        # These two are so much better than the rung below that they are worth more at the start.
        allowances = {"sampled-newton": 10 * _AFFORDABLE, "block-l-bfgs": 3 * _AFFORDABLE}
        affordable = [rung for rung in rungs if rung.passes <= allowances.get(rung.name, _AFFORDABLE)]
        return self._build(next((rung for rung in affordable if rung.name == "sampled-newton"), affordable[-1]), point)

    def exact(self, point: Point, beyond: bool = False) -> Step | None:
        """A fresh step on the lowest exact rung that is not below the present one; with `beyond`, on one above it."""
        rungs = self._rungs(point)
        higher = [rung for rung in rungs[self._place(rungs) + beyond :] if rung.is_exact]
        return self._build(higher[0], point) if higher else None

    def is_worth_proving(self, point: Point, moves_waited: int) -> bool:
        """Whether waiting for the duality gap to close has already cost as much as an exact step."""
        assert self.rung is not None
        price = next(rung.passes for rung in self._rungs(point) if rung.is_exact)
        return moves_waited * (self.rung.passes if self.rung.builds > 1 else 1) >= price

    @property
    def is_exact(self) -> bool:
        return self.rung is not None and self.rung.is_exact

    def _passes_left(self, goal: float) -> float:
        recent = self._gains[-6:]
        if len(recent) < 2:
            return 0.0
        rate = math.log(recent[0] / recent[-1]) / (len(recent) - 1)
        return math.log(max(recent[-1] / goal, 2.0)) / rate if rate > 0 else math.inf

    def next(self, step: Step, before: Point, point: Point, gain: float, goal: float) -> Step:
        """The step to use after a move: the same, the same rebuilt, or one from the next rung."""
        assert self.rung is not None
        self._gains.append(max(gain, 1e-300))
        self._age += 1
        self._spent += 1 + (self.rung.passes if self._age == 1 else 0)
        passes, left = self.rung.passes, math.inf if isinstance(step, CoordinateStep) else self._passes_left(goal)
        if self.rung.is_exact:
            is_stale = self._built_value > 1.02 * point.value or left > passes + 3 or passes < 2
        else:
            is_stale = self._built_value > (1.1 if step.centring else 1.02) * point.value
        rebuild = not step.covers(point) or (is_stale and self._age >= passes / 2)
        if not (rebuild and self.rung.is_exact):
            step.learn(before, point)
        may_climb = left > 4 and len(self._gains) >= 3 and (step.is_singular or not self.rung.is_exact)
        if rebuild or may_climb:
            rungs = self._rungs(point)
            place = self._place(rungs)
            for higher in rungs[place + 1 : place + 2] if may_climb else ():
                price = higher.passes * higher.builds / 2
                if self._spent >= price and left > price + 4:
                    return self._build(higher, point)
            if rebuild:
                # A Gram that was worth its price on a small working set has to earn it again on a large one.
                is_outgrown = rungs[place].passes > max(_AFFORDABLE, 3 * self._price)
                return self._build(
                    rungs[place - (is_outgrown and rungs[place - 1].name == "coordinate-descent")], point
                )
        return step
