"""The steps that suit a problem, from cheap and rough to dear and exact, each with its cost in passes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from logitkit.arrays import Ints
from logitkit.data import costs
from logitkit.data.matrix import Shape
from logitkit.data.rows import Sample
from logitkit.objective.losses import loss_for
from logitkit.objective.problem import Point, Problem
from logitkit.solvers.steps.base import Step, working_set
from logitkit.solvers.steps.conjugate import ConjugateStep
from logitkit.solvers.steps.coordinate import CoordinateStep
from logitkit.solvers.steps.direct import CholeskyStep, GramLassoStep, Hessian
from logitkit.solvers.steps.preconditioners import ClassBlocks, Diagonal
from logitkit.solvers.steps.quasi_newton import History, Preconditioner, QuasiNewtonStep
from logitkit.solvers.steps.trust import Trust

AFFORDABLE = 10  # passes that a first step may cost
_LARGEST_HESSIAN = 3000  # parameters: 72 MB a copy
_SWEEPS = 20  # of coordinate descent, for one step
_ROWS_PER_PARAMETER = 40  # with these in a sample, each pass over all the rows cuts the gap about fortyfold


class Rung(NamedTuple):
    name: str
    passes: float  # what building it costs
    build: Callable[[Point], Step]
    is_exact: bool = False
    is_reusable: bool = True  # whether later moves cost only their pass
    builds: float = 1  # how many builds a climb to it commits the fit to
    allowance: float = AFFORDABLE  # a fit starts on it if it costs no more


def sample_size(problem: Problem) -> int | None:
    """How many rows give a good Hessian for a fraction of a pass, or None where sampling would not pay."""
    shape, outputs = problem.rows.shape, problem.loss.outputs
    parameters = outputs * (shape.columns + 1)
    if parameters > _LARGEST_HESSIAN or problem.pass_seconds < 5 * costs.CALL:
        return None
    passes = problem.hessian_seconds(shape) / (problem.pass_seconds + problem.rows.latency)
    thinness = shape.columns / max(shape.dense_width + shape.sparse_width, 1e-9)
    size = max(_ROWS_PER_PARAMETER * parameters * thinness, shape.rows / max(40, 4 * passes), 1000)
    size = min(size, problem.rows.largest_sample)
    return int(size) if 10 * parameters * thinness <= size <= shape.rows / 4 else None


def _narrowed(shape: Shape, columns: int) -> Shape:
    """The shape of a working set. The columns that matter tend to be the fuller ones."""
    share = columns / max(shape.columns, 1)
    return Shape(shape.rows, columns, min(shape.dense_width, columns), shape.sparse_width * share**0.3)


class Rungs:
    """Builds the steps, and keeps what one step can hand to the next."""

    def __init__(self, problem: Problem, sample: Sample | None) -> None:
        self._problem, self._sample = problem, sample
        vectors = costs.PARAMETER * problem.null_theta.size
        self._pass_seconds = problem.pass_seconds + problem.rows.latency + costs.CALL + vectors
        self.trust = Trust(problem)
        self._history: History | None = None
        self._best_preconditioner: Preconditioner | None = None

    def at(self, point: Point, is_first: bool = False) -> list[Rung]:
        """Under an L1 penalty the costs follow the working set, so they change from point to point."""
        problem, shape = self._problem, self._problem.rows.shape
        outputs, is_smooth = problem.loss.outputs, problem.penalty.is_smooth
        rungs, columns = [Rung("l-bfgs", 3, lambda at: self._quasi_newton(Diagonal(problem, at)))], None
        if not is_smooth and shape.columns > (300 if self._sample or shape.sparse_width else 40):
            columns = working_set(point, problem.penalty, 0.1, 40 if shape.dense_width else max(40, shape.rows // 8))
            # At the start, go by the size that it may grow to.
            wanted = int(np.count_nonzero(np.abs(point.slope) > problem.penalty.l1)) if is_first else 0
            shape = _narrowed(shape, min(max(len(columns), min(wanted, shape.rows) // 2), shape.columns))
        if outputs > 1 and is_smooth and outputs * shape.columns**2 <= 2 * _LARGEST_HESSIAN**2:
            rungs.append(self._class_blocks())
        if outputs == 1 and columns is not None and (block := problem.rows.whole) is not None:
            passes = 1 + _SWEEPS * costs.sweep_seconds(shape) / self._pass_seconds
            rungs.append(
                Rung(
                    "coordinate-descent", passes, lambda at: CoordinateStep(problem, block, at, columns),
                    is_reusable=False, builds=6,
                )
            )  # fmt: skip
        if outputs * (shape.columns + 1) <= _LARGEST_HESSIAN:
            if self._sample is not None:
                source = Problem(self._sample.rows, loss_for(self._sample.rows), problem.penalty, problem.fit_intercept)
                part = shape._replace(rows=source.rows.shape.rows)
                rung = self._newton("sampled-newton", source, self._sample.inflation, part, columns)
                rungs.append(rung._replace(allowance=10 * AFFORDABLE))
            rung = self._newton("newton", problem, 1.0, shape, columns)
            rungs.append(rung._replace(allowance=0) if self._sample else rung)
        if is_smooth or not rungs[-1].is_exact:
            # L-BFGS gains nearly as much from one pass as this does from two, so it is for proofs and a last resort.
            rungs.append(Rung("newton-cg", 12, self._conjugate, True, is_reusable=False, builds=50, allowance=0))
        return rungs

    def _class_blocks(self) -> Rung:
        problem, shape, outputs = self._problem, self._problem.rows.shape, self._problem.loss.outputs
        share = 1.0 if shape.sparse_width else min(1.0, (1.5 * shape.columns + 500) / shape.rows)
        seconds = outputs * costs.gram_seconds(shape._replace(rows=int(share * shape.rows))) + problem.pass_seconds
        total = seconds + outputs * (costs.factor_seconds(shape.columns) + costs.CALL)

        def build(point: Point) -> Step:
            self._best_preconditioner = None  # free the last one before building the next
            self._best_preconditioner = ClassBlocks(problem, point, share, seconds)
            return self._quasi_newton(self._best_preconditioner)

        return Rung("block-l-bfgs", total / self._pass_seconds, build, allowance=3 * AFFORDABLE)

    def _newton(self, name: str, source: Problem, inflation: float, shape: Shape, columns: Ints | None) -> Rung:
        problem, seconds, is_smooth = self._problem, source.hessian_seconds(shape), self._problem.penalty.is_smooth

        def build(point: Point) -> Step:
            hessian = Hessian(source, inflation, point, columns, seconds)
            if not is_smooth:
                return GramLassoStep(problem, hessian, columns, self.trust)
            self._best_preconditioner = hessian if source is problem else None
            return CholeskyStep(problem, hessian)

        factoring = costs.factor_seconds(problem.loss.outputs * (shape.columns + 1)) * (1 if is_smooth else 2)
        reading = source.pass_seconds * (0.5 if columns is None else 2) + source.rows.latency
        passes = (seconds + factoring + reading) / self._pass_seconds
        return Rung(name, passes, build, is_exact=source is problem, builds=1 if columns is None else 4)

    def _quasi_newton(self, preconditioner: Preconditioner) -> Step:
        """What the last moves showed about the curvature still holds under a new preconditioner."""
        if self._history is None:
            self._history = History(self._problem.null_theta.size)
        return QuasiNewtonStep(self._problem.penalty, preconditioner, self._history)

    def _conjugate(self, point: Point) -> Step:
        return ConjugateStep(self._problem, self._best_preconditioner or Diagonal(self._problem, point))
