"""Scores and log-losses of held-out rows, worked out where the rows are. Rows of no weight are skipped."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from logitkit.arrays import Floats
from logitkit.data import costs
from logitkit.data.rows import Block, Rows
from logitkit.data.targets import NO_WEIGHTS, Targets
from logitkit.objective.losses import Loss, loss_for
from logitkit.objective.problem import finite
from logitkit.tuning.search import Candidate, Judge

_FEWEST_ROWS_AT_ONCE = 32
_WORST_LOSS = -math.log(np.finfo(np.float64).eps)  # scikit-learn's log_loss clips probabilities here


def negative_log_loss(rows: Rows) -> Judge:
    """The weighted mean over `rows`, which have the columns, centre and classes of the rows that were fitted."""

    def judge(candidates: Sequence[Candidate]) -> Sequence[float]:
        thetas = np.stack([candidate.theta for candidate in candidates])
        seconds = costs.pass_seconds(rows.shape, thetas.shape[0] * thetas.shape[1])
        summed = _summed_device_log_losses if rows.is_on_device else _summed_log_losses
        totals = rows.reduce(summed, loss_for(rows), thetas, seconds=seconds)
        return list(-totals / (rows.class_weights.sum() or math.nan))

    return judge


def scores_of(rows: Rows, theta: Floats) -> Floats:
    """(rows that have weight, outputs), in order and in this process."""
    runs = rows.reduce(_listed_scores, theta, seconds=costs.pass_seconds(rows.shape, len(theta)))
    return np.concatenate(runs)


def _runs(block: Block, outputs: int) -> Iterator[Block]:
    """The rows that have weight, as many at a time as suit the matrix, with this many scores to hold for each."""
    matrix, targets = block
    cells_a_row = matrix.shape.dense_width + matrix.shape.sparse_width + outputs
    length = max(int(matrix.cells_at_once / max(cells_a_row, 1)), _FEWEST_ROWS_AT_ONCE)
    counted = np.flatnonzero(targets.weights) if targets.weights.size else np.arange(matrix.shape.rows)
    for first in range(0, len(counted), length):
        run = counted[first : first + length]
        is_unbroken = run[-1] - run[0] < len(run)
        part = matrix.window(int(run[0]), int(run[-1]) + 1) if is_unbroken else matrix.take_rows(run)
        yield Block(part, targets.take(run))


def _scores_by_run(block: Block, thetas: Floats) -> Iterator[tuple[Targets, Floats]]:
    """(fits, outputs, rows), for one run of rows at a time."""
    lines = thetas.reshape(-1, thetas.shape[-1])
    for matrix, own in _runs(block, len(lines)):
        scores = finite(matrix.scores(lines)).reshape(*thetas.shape[:2], -1)
        yield own, scores + own.offset.T if own.offset.size else scores


def _listed_scores(block: Block, theta: Floats) -> list[Floats]:
    return [scores[0].T for _, scores in _scores_by_run(block, theta[None])]


def _summed_log_losses(block: Block, loss: Loss, thetas: Floats) -> Floats:
    totals = np.zeros(len(thetas))
    for targets, scores in _scores_by_run(block, thetas):
        unweighted = targets._replace(weights=NO_WEIGHTS)
        losses, _ = loss.evaluate_several(scores, unweighted)
        totals += targets.weighted(np.minimum(losses, _WORST_LOSS)).sum(axis=1)
    return totals


def _summed_device_log_losses(block: Block, loss: Loss, thetas: Floats) -> Floats:
    """The scores stay on the device, and only each row's loss leaves it."""
    totals = np.zeros(len(thetas))
    for matrix, targets in _runs(block, outputs=0):
        unweighted = targets._replace(weights=NO_WEIGHTS)
        for fit, theta in enumerate(thetas):
            losses = finite(matrix.values_by_score(theta, unweighted, loss.evaluate))
            totals[fit] += targets.weighted(np.minimum(losses, _WORST_LOSS)).sum()
    return totals
