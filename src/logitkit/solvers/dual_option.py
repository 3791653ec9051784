"""Where ascent on the dual is on offer, and its price."""

import math

import numpy as np

from logitkit.data import costs
from logitkit.data.sparse import Sparse
from logitkit.kernels import dual
from logitkit.objective.penalties.quadratic import reciprocal
from logitkit.objective.problem import Point, Problem
from logitkit.solvers.option import StepOption
from logitkit.solvers.steps.base import Step
from logitkit.solvers.steps.dual import BinomialDualStep, DualStep
from logitkit.solvers.steps.softmax_dual import SoftmaxDualStep
from logitkit.solvers.steps.stiff_diagonal import StiffDiagonal

_COEFFICIENTS_A_ROW = 3
_KINDS: tuple[type[DualStep], ...] = (BinomialDualStep, SoftmaxDualStep)
_FEW_ROWS = 100
_WEAK_ENOUGH = 0.3  # the least `penalty_weakness`
_MOST_OVERLAP = 0.3  # about 0.04 in tf-idf, 0.13 in counts, and over 0.9 beside a number in raw units


def is_wide_enough(problem: Problem) -> bool:
    """With fewer coefficients the rows share too many of them, and the primal's moves are cheap."""
    return problem.loss.outputs * problem.rows.shape.columns >= _COEFFICIENTS_A_ROW * problem.rows.shape.rows


def penalty_weakness(problem: Problem) -> float:
    """How far a typical row's doubt moves its own score, in a problem that the dual can solve.

    Where that is little, the primal is well conditioned too, and a pass costs less than an epoch.
    """
    rows, lengths = problem.rows, np.empty(_FEW_ROWS)
    dual.row_lengths(*_few_rows(problem).stored, 1 / problem.penalty.quadratic.diagonal[:-1], lengths)
    return float(lengths.mean() * rows.class_weights.sum() / rows.shape.rows)


def _overlap(problem: Problem) -> float:
    """The root mean square of the cosine between two rows. The dual's Hessian is that far from a diagonal."""
    few = _few_rows(problem).to_host()
    few.data /= np.sqrt(problem.penalty.quadratic.diagonal[few.indices])
    products = (few @ few.T).toarray()
    inverse_lengths = reciprocal(products.diagonal())
    squares = inverse_lengths @ (products**2 * ~np.eye(_FEW_ROWS, dtype=bool)) @ inverse_lengths
    return math.sqrt(squares) / _FEW_ROWS


def _few_rows(problem: Problem) -> Sparse:
    rows = problem.rows
    assert rows.whole is not None
    few = rows.whole.matrix.take_rows(np.arange(_FEW_ROWS) * rows.shape.rows // _FEW_ROWS)
    assert isinstance(few, Sparse)
    return few


def dual_option(problem: Problem, pass_seconds: float) -> StepOption | None:
    """Only where a stiff diagonal could take over, should the ascent slow down."""
    kind = next((kind for kind in _KINDS if kind.can_solve(problem)), None)
    if kind is None or not (is_wide_enough(problem) and StiffDiagonal.can_solve(problem)):
        return None
    if not (penalty_weakness(problem) >= _WEAK_ENOUGH and _overlap(problem) <= _MOST_OVERLAP):
        return None
    step: DualStep | None = None

    def build(point: Point) -> Step:
        nonlocal step
        step = step or kind(problem, point)
        return step

    passes = 1 + kind.most_epochs * costs.dual_epoch_seconds(problem.rows.shape, problem.loss.outputs) / pass_seconds
    return StepOption("dual-ascent", passes, build, is_reusable=False, builds=6, allowance=math.inf)
