"""Where the data's range of strengths can be cut short.

With many coefficients the weakest fits cost by far the most, and nearly always overfit. But a loss that has begun to
rise can fall again, once the penalty frees columns in smaller units. So rough fits scout the rest of the range.
"""

from collections.abc import Callable

import numpy as np

from logitkit.arrays import Bools, Floats
from logitkit.data import costs
from logitkit.data.rows import Rows
from logitkit.objective.losses import loss_for
from logitkit.solvers.termination import Settings
from logitkit.tuning.choice import POOR_LOG_LOSS
from logitkit.tuning.grid import PER_DECADE

LogLosses = Callable[[Floats], Floats]  # from strengths to (tasks, l1_ratios, strengths)

SCOUTS_SETTINGS = Settings(tol=1e-3, max_iter=100, needs_proof=False)
_ROWS_AGAINST_OVERFITTING = 20  # for each coefficient
_PASS_WORTH_SAVING = 5e-5  # seconds


def is_worth_scouting(rows: Rows) -> bool:
    outputs = loss_for(rows).outputs
    may_overfit = rows.shape.rows < _ROWS_AGAINST_OVERFITTING * outputs * rows.shape.columns
    return may_overfit and costs.pass_seconds(rows.shape, outputs) > _PASS_WORTH_SAVING


def without_hopeless(alphas: Floats, exact: LogLosses, rough: LogLosses, rough_in_one_fold: LogLosses) -> Floats:
    """`alphas` up to one that is hopeless, if every later decade is too.

    One fold only suggests where to stop, so that a search which cannot stop pays little. All the folds decide.
    """
    decades = np.arange(len(alphas))[::-PER_DECADE][::-1]
    last_hope = np.flatnonzero(~_is_hopeless(rough_in_one_fold(alphas[decades])))[-1]
    for last in decades[last_hope + 1 : -1]:
        tried = exact(alphas[: last + 1])
        if _is_hopeless(tried)[-1]:
            losses = np.concatenate([tried, rough(alphas[decades[decades > last]])], axis=-1)
            return alphas[: last + 1] if _is_hopeless(losses)[last:].all() else alphas
    return alphas


def _is_hopeless(losses: Floats) -> Bools:
    """For each strength: whether it is so for every task and L1 share. Nothing is, beside a loss that is NaN."""
    return np.asarray((losses > POOR_LOG_LOSS * losses.min(axis=(1, 2), keepdims=True)).all(axis=(0, 1)))
