"""The variance of columns that share rows, such as words, chosen by how well they predict held-out rows.

The marginal likelihood is no guide here. With more columns than rows the fit is far from quadratic, and on text it
asks for a tenth of the variance that predicts best.
"""

from typing import Any

import numpy as np

from logitkit.arrays import Ints
from logitkit.data.rows import Block, MemoryRows
from logitkit.data.sparse import Sparse
from logitkit.data.targets import Targets
from logitkit.objective.penalties import elastic_net
from logitkit.solvers.termination import Settings
from logitkit.tuning.choice import choose
from logitkit.tuning.held_out import negative_log_loss
from logitkit.tuning.search import Fold, StrengthSearch

_FOLDS = 5
_ENOUGH_HELD_OUT = 3000  # rows
_STEP = 10**0.5
_MOST_STEPS = 8  # of the grid, in each direction
_ROUGHLY = Settings(tol=1e-4, max_iter=200, needs_proof=False)
_MOST_COPIES = 4  # on average: with more, the rows are a few patterns, and new rows will repeat them


def held_out_variance(columns: Any, targets: Targets, n_classes: int, threads: int, guess: float) -> float:
    """`columns` is a CSR array, and the targets' offset holds the other terms."""
    rows = MemoryRows(Block(Sparse.from_csr(columns, np.zeros(columns.shape[1])), targets), n_classes, threads)
    folds = _folds(columns)
    unit = elastic_net(1.0, 0.0, np.ones(columns.shape[1]))

    def build(fold: int) -> Fold | None:
        training = rows.fold(folds != fold)
        if not (training.class_weights.all() and (folds == fold).any()):
            return None
        return Fold(training, lambda _: unit, {"loss": negative_log_loss(rows.fold(folds == fold))})

    search = StrengthSearch(build, [0.0], _ROUGHLY)
    splits = [(fold, "loss") for fold in range(min(_FOLDS, 1 + _ENOUGH_HELD_OUT * _FOLDS // len(folds)))]
    beyond = _STEP ** np.arange(2.0, _MOST_STEPS + 1)[:, None]
    first = np.array([_STEP, 1, 1 / _STEP]) / guess
    alphas = search.grow([splits], first, weaker=1 / (beyond * guess), stronger=beyond / guess)
    scores = search.scores(splits, alphas)
    return guess if np.isnan(scores).all() else float(1 / alphas[choose(scores, [0.0])[1]])


def _folds(columns: Any) -> Ints:
    """Copies of a row share a fold, or remembering rows would look like learning. A row with no entry is no copy."""
    generator = np.random.default_rng(0)
    keys = columns @ generator.normal(size=columns.shape[1])
    keys[keys == 0] = generator.normal(size=np.count_nonzero(keys == 0))
    patterns, places = np.unique(keys, return_inverse=True)
    if len(keys) > _MOST_COPIES * len(patterns):
        return np.asarray(generator.permutation(len(keys)) % _FOLDS)
    return np.asarray(places % _FOLDS)
