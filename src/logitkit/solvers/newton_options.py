"""The steps that hold a Hessian, from all the rows or from a sample, and their prices."""

import numpy as np

from logitkit.arrays import Ints
from logitkit.data import costs
from logitkit.data.matrix import Shape
from logitkit.data.rows import Sample
from logitkit.objective.penalties import Lasso
from logitkit.objective.problem import Point, Problem
from logitkit.solvers.hints import Hints
from logitkit.solvers.option import AFFORDABLE, StepOption
from logitkit.solvers.steps.base import Step
from logitkit.solvers.steps.cholesky import LARGEST_HESSIAN
from logitkit.solvers.steps.direct import CholeskyStep, FactoredHessian, SummedHessian
from logitkit.solvers.steps.gram import GramStep
from logitkit.solvers.steps.gram_lasso import GramLassoStep
from logitkit.solvers.steps.group_lasso import GramGroupStep
from logitkit.solvers.steps.quasi_newton import Preconditioner
from logitkit.solvers.steps.trust import Trust
from logitkit.solvers.working_set import WorkingSet, coefficients_in_play

_ROWS_PER_PARAMETER = 40  # with these in a sample, each pass over all the rows cuts the gap about fortyfold
_FEWEST_SAMPLE_ROWS = 1000
_DEAR_HESSIAN = 50  # passes: much of one so large is its factor, which the threads do not share

# For a penalty that is not smooth, the first that can solve it is offered.
_GRAM_STEPS: tuple[type[GramStep], ...] = (GramLassoStep, GramGroupStep)


def sample_size(problem: Problem) -> int | None:
    """How many rows give a good Hessian for a fraction of a pass, or None where sampling would not pay."""
    shape = problem.rows.shape
    parameters = problem.loss.outputs * (shape.columns + 1)
    if parameters > LARGEST_HESSIAN or problem.pass_seconds < 5 * costs.CALL:
        return None
    hessian_passes = problem.hessian_seconds(shape) / (problem.pass_seconds + problem.rows.latency)
    # A sparse row tells of only a few of the parameters.
    rows_to_meet_each = parameters * shape.rows_to_meet_each_column
    almost_free = shape.rows / max(40, 4 * hessian_passes)
    size = max(_ROWS_PER_PARAMETER * rows_to_meet_each, almost_free, _FEWEST_SAMPLE_ROWS)
    size = min(size, problem.rows.largest_sample)
    return int(size) if 10 * rows_to_meet_each <= size <= shape.rows / 4 else None


def sample_of(problem: Problem) -> Sample | None:
    size = sample_size(problem)
    sample = problem.rows.sample(size) if size else None
    return sample if sample and sample.rows.class_weights.all() else None


class NewtonOptions:
    def __init__(self, problem: Problem, sample: Sample | None, hints: Hints, pass_seconds: float) -> None:
        self._problem = problem
        self._sample = sample
        self._hints = hints
        self._pass_seconds = pass_seconds
        self._trust = Trust(problem)
        self.factor: Preconditioner | None = None  # the last one built, if it is of the true Hessian

    def at(self, point: Point, columns: Ints | None, shape: Shape) -> list[StepOption]:
        """Over these `columns` (None: all), which have this `shape`."""
        problem, sample = self._problem, self._sample
        outputs, penalty = problem.loss.outputs, problem.penalty
        chosen = WorkingSet(columns)
        size = outputs * (shape.columns + 1)
        if columns is not None and outputs > 1 and isinstance(penalty, Lasso) and penalty.quadratic.is_diagonal:
            in_play = coefficients_in_play(point, penalty, columns)
            if (share := np.count_nonzero(in_play) / in_play.size) < 1:
                chosen = WorkingSet(columns, in_play)
                size = round(share * size)
        if size > LARGEST_HESSIAN:
            return []
        exact = self._newton("newton", problem, 1.0, chosen, size, shape)
        if sample is None:
            # The coefficients in play soon grow, and most of a Gram for each pair of classes is Python.
            return [exact if chosen.in_play is None else exact._replace(allowance=AFFORDABLE / 2)]
        source, sampled_shape = problem.on(sample.rows), shape._replace(rows=sample.rows.shape.rows)
        sampled = self._newton("sampled-newton", source, sample.inflation, chosen, size, sampled_shape)
        return [sampled._replace(allowance=10 * AFFORDABLE), exact._replace(allowance=0)]

    def _newton(
        self, name: str, source: Problem, inflation: float, chosen: WorkingSet, size: int, shape: Shape
    ) -> StepOption:
        """`source` has the rows that give the Hessian, which has `size` lines among columns of this `shape`."""
        problem = self._problem
        is_exact = source is problem
        is_whole = chosen.columns is None
        has_one_factor = CholeskyStep.can_solve(problem)
        summing = source.hessian_seconds(shape, size / (problem.loss.outputs * (shape.columns + 1)))

        def build(point: Point) -> Step:
            summed = self._summed_hessian(source, point, chosen, summing)
            centring = summed.centring() if has_one_factor and is_exact and passes > AFFORDABLE else None
            hessian = FactoredHessian(source, inflation, point, summed)
            if has_one_factor:
                self.factor = hessian if is_exact else None
                return CholeskyStep(problem, hessian, centring)
            kind = next(kind for kind in _GRAM_STEPS if kind.can_solve(problem))
            return kind(problem, hessian, self._trust)

        factoring = costs.factor_seconds(size) * (1 if has_one_factor else 2)
        reading = source.pass_seconds * (0.5 if is_whole else 2) + source.rows.latency
        passes = (summing + factoring + reading) / self._pass_seconds
        builds = 4 if not is_whole else 2 if passes > _DEAR_HESSIAN else 1
        move_passes = 1 if has_one_factor else 1 + factoring / self._pass_seconds
        return StepOption(name, passes, build, is_exact, move_passes=move_passes, builds=builds, staleness=1.02)

    def _summed_hessian(self, source: Problem, point: Point, chosen: WorkingSet, seconds: float) -> SummedHessian:
        def sum_anew() -> SummedHessian:
            matrix = source.hessian(point.theta, chosen.columns, seconds, chosen.in_play)
            return SummedHessian(point.theta, chosen, matrix)

        if source is self._problem or chosen.columns is not None:
            return sum_anew()
        summed = self._hints.sampled_hessian
        if summed is None or not summed.serves(point.theta):
            summed = sum_anew()
        self._hints.sampled_hessian = summed
        return summed._replace(matrix=summed.matrix.copy())
