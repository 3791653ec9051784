"""From a fitted model's coefficients and new rows to scores, a run of rows at a time."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import numpy as np
from array_api_compat import array_namespace, device, is_jax_array

from logitkit.arrays import Floats
from logitkit.data import costs
from logitkit.data.device import DeviceMatrix
from logitkit.data.rows import Block, over_windows
from logitkit.data.targets import NO_LABELS, Targets
from logitkit.errors import InputError
from logitkit.inputs.features import Features
from logitkit.objective.problem import NonFiniteError, finite

# From the scores of some rows, (rows, outputs), to what the caller asked for. A device's scores stay on the device.
Finish = Callable[[Any], Any]


def finished_scores(
    features: Features, coef: Floats, intercept: Floats, offset: Floats, finish: Finish, threads: Callable[[], int]
) -> Any:
    matrix = features.matrix()
    if coef.shape[1] != matrix.shape.columns:
        raise InputError(f"X has {matrix.shape.columns} features, but coef_ has {coef.shape[1]}.")
    theta = np.empty((len(coef), coef.shape[1] + 1))
    theta[:, :-1] = coef
    theta[:, -1] = intercept

    def of_run(block: Block) -> Any:
        return finish(finite(block.matrix.scores(theta, block.targets.offset)).T)

    try:
        if type(matrix) is DeviceMatrix:
            return _finished_on_device(matrix, theta, offset, finish)
        unlabelled = Block(matrix, Targets(NO_LABELS, offset=offset))
        return over_windows(unlabelled, of_run, costs.pass_seconds(matrix.shape, len(theta)), threads)
    except NonFiniteError:
        features.refuse_bad_cell()


def _finished_on_device(matrix: DeviceMatrix, theta: Floats, offset: Floats, finish: Finish) -> Any:
    def of_tile(scores: Any) -> Any:
        xp = array_namespace(scores)
        if not xp.all(xp.isfinite(scores)):
            raise NonFiniteError
        return finish(scores.T)

    return _joined(map(of_tile, matrix.scores_by_tile(theta, offset)), matrix.shape.rows)


def _joined(runs: Iterator[Any], rows: int) -> Any:
    """Filled in place where the library allows that, since probabilities can take much of a device's memory."""
    first = next(runs)
    xp = array_namespace(first)
    if is_jax_array(first):
        return xp.concat([first, *runs])
    out = xp.empty((rows, *first.shape[1:]), dtype=first.dtype, device=device(first))
    end = 0
    for run in chain([first], runs):
        start, end = end, end + run.shape[0]
        out[start:end, ...] = run
    return out
