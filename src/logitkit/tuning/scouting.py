"""Where the data's range of strengths can be cut short.

With many coefficients the weakest fits cost by far the most, and nearly always overfit. But a loss that has begun to
rise can fall again, once the penalty frees columns in smaller units. So one fold scouts the whole range, roughly.
"""

from collections.abc import Callable

import numpy as np

from logitkit.arrays import Bools, Floats
from logitkit.data import costs
from logitkit.data.rows import Rows
from logitkit.objective.losses import loss_for
from logitkit.solvers.termination import Settings
from logitkit.tuning.grid import PER_DECADE

LogLosses = Callable[[Floats], Floats]  # from strengths to (tasks, l1_ratios, strengths)

SCOUTS_SETTINGS = Settings(tol=1e-3, max_iter=100, needs_proof=False)
_ROWS_AGAINST_OVERFITTING = 20  # for each coefficient
_FEWEST_HELD_OUT = 100  # rows
_PASS_WORTH_SAVING = 5e-5  # seconds
_HOPELESS = 1.1  # times the least log-loss


def is_worth_scouting(rows: Rows, held_out: int) -> bool:
    """By a fold that holds out so many of these `rows`."""
    outputs = loss_for(rows).outputs
    may_overfit = rows.shape.rows < _ROWS_AGAINST_OVERFITTING * outputs * rows.shape.columns
    return may_overfit and held_out >= _FEWEST_HELD_OUT and costs.pass_seconds(rows.shape, outputs) > _PASS_WORTH_SAVING


def without_hopeless(alphas: Floats, of_scout: LogLosses, of_all_folds: LogLosses) -> Floats:
    """`alphas` up to one that is hopeless by all the folds, and from which every decade is hopeless by the scout."""
    decades = np.arange(len(alphas))[::-PER_DECADE][::-1]
    last_hope = np.flatnonzero(~_is_hopeless(of_scout(alphas[decades])))[-1]
    for end in decades[last_hope + 1 : -1] + 1:
        if _is_hopeless(of_all_folds(alphas[:end]))[-1]:
            return alphas[:end]
    return alphas


def _is_hopeless(losses: Floats) -> Bools:
    """For each strength: whether it is so for every task and L1 share. Nothing is, beside a loss that is NaN."""
    return np.asarray((losses > _HOPELESS * losses.min(axis=(1, 2), keepdims=True)).all(axis=(0, 1)))
