"""Variances that are chosen by how well they predict held-out rows, where the fit is far from quadratic.

The marginal likelihood is no guide there. On text, with more columns than rows, it asks for a tenth of the variance
that predicts best. Where the classes are nearly separated, it can be out by more than that.
"""

import math
from typing import Any

import numpy as np

from logitkit.arrays import Ints
from logitkit.data.matrix import Matrix
from logitkit.data.rows import Block, MemoryRows
from logitkit.data.sparse import Sparse
from logitkit.data.targets import Targets
from logitkit.objective.penalties import Penalty, elastic_net
from logitkit.solvers.termination import Settings
from logitkit.tuning.choice import choose, mean_scores
from logitkit.tuning.held_out import negative_log_loss
from logitkit.tuning.search import Fold, StrengthSearch

_FOLDS = 5
_ENOUGH_HELD_OUT = 3000  # rows
_ENOUGH_FOR_A_FACTOR = 600
_STEP = 10**0.5
_MOST_STEPS = 8  # of the grid, in each direction
_MOST_FACTOR_STEPS = 4
_LEAST_GAIN_OF_A_STEP = 1.0  # in log-likelihood
_LEAST_SHARE_OF_A_STEP = 0.05  # of the loss
_ROUGHLY = Settings(tol=1e-4, max_iter=200, needs_proof=False)
_MOST_COPIES = 4  # on average: with more, the rows are a few patterns, and new rows will repeat them


def held_out_variance(columns: Any, targets: Targets, n_classes: int, threads: int, guess: float) -> float:
    """Of columns that share rows, such as words. `columns` is a CSR array, and the targets' offset holds the others."""
    rows = MemoryRows(Block(Sparse.from_csr(columns, np.zeros(columns.shape[1])), targets), n_classes, threads)
    folds = _folds(rows.whole.matrix, most_copies=_MOST_COPIES)
    search = _search(rows, folds, elastic_net(1.0, 0.0, np.ones(columns.shape[1])))
    splits = _splits(len(folds), _ENOUGH_HELD_OUT)
    beyond = _STEP ** np.arange(2.0, _MOST_STEPS + 1)[:, None]
    first = np.array([_STEP, 1, 1 / _STEP]) / guess
    alphas = search.grow([splits], first, weaker=1 / (beyond * guess), stronger=beyond / guess)
    scores = search.scores(splits, alphas)
    return guess if np.isnan(scores).all() else float(1 / alphas[choose(scores, [0.0])[1]])


def held_out_factor(rows: MemoryRows, prior: Penalty) -> float:
    """By how much to multiply every variance of the `prior`: one or more.

    Each step away from one has to pay its way. A few rows near the boundary make up the whole loss, and the held-out
    rows helped to shape the terms, which flatters a wide prior.
    """
    folds = _folds(rows.whole.matrix, most_copies=math.inf)
    search = _search(rows, folds, prior)
    splits = _splits(len(folds), _ENOUGH_FOR_A_FACTOR)
    held_out = rows.whole.targets.weighted((folds < len(splits)).astype(np.float64)).sum()
    steps = np.arange(_MOST_FACTOR_STEPS + 1.0)
    grid = _STEP**-steps
    alphas = search.grow([splits], grid[:2], weaker=grid[2:, None])
    [means] = mean_scores(search.scores(splits, alphas))
    if np.isnan(means).all():
        return 1.0
    losses = -held_out * means
    cost = max(_LEAST_GAIN_OF_A_STEP, _LEAST_SHARE_OF_A_STEP * np.nanmin(losses))
    return float(1 / alphas[np.nanargmin(losses + cost * steps[: len(alphas)])])


def _search(rows: MemoryRows, folds: Ints, unit: Penalty) -> StrengthSearch[int]:
    def build(fold: int) -> Fold | None:
        training = rows.fold(folds != fold)
        if not (training.class_weights.all() and (folds == fold).any()):
            return None
        return Fold(training, lambda _: unit, {"loss": negative_log_loss(rows.fold(folds == fold))})

    return StrengthSearch(build, [0.0], _ROUGHLY)


def _splits(n_rows: int, enough: int) -> list[tuple[int, str]]:
    """The first folds, until `enough` rows are held out."""
    return [(fold, "loss") for fold in range(min(_FOLDS, 1 + enough * _FOLDS // n_rows))]


def _folds(matrix: Matrix, most_copies: float) -> Ints:
    """Copies of a row share a fold, or remembering rows would look like learning. A row with no entry is no copy."""
    generator = np.random.default_rng(0)
    keys = matrix.scores(np.append(generator.normal(size=matrix.shape.columns), 0)[None])[0]
    keys[keys == 0] = generator.normal(size=np.count_nonzero(keys == 0))
    patterns, places = np.unique(keys, return_inverse=True)
    if len(keys) > most_copies * len(patterns):
        return np.asarray(generator.permutation(len(keys)) % _FOLDS)
    return np.asarray(places % _FOLDS)
