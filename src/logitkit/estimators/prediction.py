"""From a fitted model's coefficients and new rows to scores, a run of rows at a time."""

from collections.abc import Callable

import numpy as np

from logitkit.arrays import Array, Floats
from logitkit.data import costs
from logitkit.data.rows import Block, over_windows
from logitkit.data.targets import Targets
from logitkit.errors import InputError
from logitkit.inputs.features import DeviceFeatures, Features
from logitkit.objective.problem import NonFiniteError, finite

Finish = Callable[[Floats], Array]  # from the scores of some rows, (rows, outputs), to what the caller asked for

_NO_LABELS = np.empty(0, np.int32)


def finished_scores(
    features: Features, coef: Floats, intercept: Floats, offset: Floats, finish: Finish, threads: Callable[[], int]
) -> Array:
    matrix = features.matrix()
    if coef.shape[1] != matrix.shape.columns:
        raise InputError(f"X has {matrix.shape.columns} features, but coef_ has {coef.shape[1]}.")
    theta = np.empty((len(coef), coef.shape[1] + 1))
    theta[:, :-1] = coef
    theta[:, -1] = intercept

    def of_run(block: Block) -> Array:
        return finish(finite(block.matrix.scores(theta, block.targets.offset)).T)

    unlabelled = Block(matrix, Targets(_NO_LABELS, offset=offset))
    # Which device and stream are current is a setting of the caller's thread.
    own_threads = (lambda: 1) if isinstance(features, DeviceFeatures) else threads
    try:
        return over_windows(unlabelled, of_run, costs.pass_seconds(matrix.shape, len(theta)), own_threads)
    except NonFiniteError:
        features.refuse_bad_cell()
