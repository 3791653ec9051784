"""Which folds are fitted at the same time.

Most of a fit of modest size runs on one thread: its kernel, its sweeps or its factor. The other threads then do more
good on other folds. A large fit keeps them all busy, and has them and the memory to itself.
"""

from logitkit.data import costs
from logitkit.data.rows import MemoryRows, Rows
from logitkit.objective.losses import loss_for
from logitkit.objective.problem import Problem
from logitkit.solvers.lockstep import MOST_FITS, suits_lockstep

_NUMBERS_AT_ONCE = 1 << 25  # 256 MB
_MOST_FOLDS = 32  # of a leave-one-out, say
_NUMBERS_A_ROW = 10  # that a fit holds for each class, as is the next for each column
_NUMBERS_A_COLUMN = 30
_PASS_FOR_ANOTHER_THREAD = 5e-5  # seconds


def folds_at_once(unit: Problem, strengths: int, l1_ratios: int) -> int:
    """Like this one, which has the penalty at strength one."""
    rows, shape = unit.rows, unit.rows.shape
    if not isinstance(rows, MemoryRows) or rows.threads == 1 or suits_lockstep(unit, min(strengths, MOST_FITS)):
        return 1
    by_class = _NUMBERS_A_ROW * shape.rows + (_NUMBERS_A_COLUMN + strengths * l1_ratios) * shape.columns
    return min(max(int(_NUMBERS_AT_ONCE / (shape.entries + unit.loss.outputs * by_class)), 1), _MOST_FOLDS)


def paths_at_once(rows: Rows) -> int:
    """Only the arithmetic runs without the GIL. More paths than it can keep busy would just contend for that."""
    seconds = costs.pass_seconds(rows.shape, loss_for(rows).outputs)
    return min(rows.threads, 2 + int(seconds / _PASS_FOR_ANOTHER_THREAD))
