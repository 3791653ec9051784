"""What one block of rows adds to each sum that a solver asks for. Only coefficient-sized results leave a block."""

import math
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import numpy as np
from array_api_compat import array_namespace
from scipy import sparse
from scipy.linalg import lapack

from logitkit.arrays import Bools, Floats, Ints
from logitkit.data.matrix import Matrix
from logitkit.data.rows import Block
from logitkit.data.targets import NO_OFFSET, NO_WEIGHTS, Targets
from logitkit.objective.losses import Loss, Multinomial

_SCORES_AT_ONCE = 1 << 20


def _has_equal_scores(block: Block, theta: Floats) -> bool:
    """As at a fit's first point, which then needs no product."""
    return not (block.targets.offset.size or np.count_nonzero(theta[:, :-1]))


def _scores(block: Block, theta: Floats) -> Floats:
    if _has_equal_scores(block, theta):
        return theta[:, -1:].repeat(block.matrix.shape.rows, axis=1)
    return block.matrix.scores(theta, block.targets.offset)


def _windows(block: Block, theta: Floats) -> Iterator[Block]:
    """Runs of rows that are short enough for their scores to take little memory, however many the classes."""
    rows = max(_SCORES_AT_ONCE // len(theta), 256)
    if rows >= block.matrix.shape.rows:
        return iter([block])
    return (Block(window, block.targets.take(span)) for span, window in block.matrix.windows(rows))


def _by_window(block: Block, theta: Floats, function: Callable[[Block], Floats]) -> Floats:
    return reduce(np.add, map(function, _windows(block, theta)))


def loss_and_gradient(block: Block, loss: Loss, theta: Floats, is_rough: bool) -> Floats:
    return (block.matrix.rough() if is_rough else block.matrix).loss_and_gradient(theta, block.targets, loss)


def intercept_lines(block: Block, loss: Loss, theta: Floats, is_rough: bool) -> Floats:
    """The sums of [X 1] by each output's curvature."""
    matrix = block.matrix.rough() if is_rough else block.matrix
    return matrix.sums_by_score(theta, block.targets, loss.rough_curvatures)[:, :-1]


def _row_curvatures(block: Block, loss: Loss, theta: Floats) -> Floats:
    """Each row's, summed over the outputs: (1, rows)."""
    matrix, targets = block
    if _has_equal_scores(block, theta):
        totals = np.full(matrix.shape.rows, loss.null_curvatures(theta[:, -1:]).sum())
    else:  # float32 need not hold the weights, and where it cannot hold a score the row is left out
        totals = matrix.rough().values_by_score(theta, targets._replace(weights=NO_WEIGHTS), loss.rough_curvatures)
    return targets.weighted(np.nan_to_num(totals, posinf=0))[None]


def pooled_gram(block: Block, loss: Loss, theta: Floats) -> Floats:
    """Roughly, the Gram of [X 1] by each row's total curvature."""
    return block.matrix.rough().gram(_row_curvatures(block, loss, theta)[0])


def pooled_gram_times(block: Block, loss: Loss, theta: Floats, vectors: Floats) -> Floats:
    """That Gram's intercept line and its diagonal, and then its product with each of the `vectors`."""
    curvatures = _row_curvatures(block, loss, theta)
    as_weights = block.targets._replace(weights=curvatures[0], offset=NO_OFFSET)
    products = block.matrix.rough().sums_by_score(vectors, as_weights, _weighted_scores)[:, :-1]
    return np.concatenate([moments(block, curvatures)[:, 0], products])


def _weighted_scores(scores: Any, targets: Targets) -> tuple[Any, Any]:
    return targets.weights, scores * array_namespace(scores).astype(targets.weights, scores.dtype)


def random_mixes(block: Block, count: int) -> Floats:
    """`count` sums of the rows, each with random signs."""
    signs = np.random.default_rng(block.matrix.shape.rows).choice([-1.0, 1.0], (count, block.matrix.shape.rows))
    return block.matrix.rough().transposed(signs - signs.mean(axis=1, keepdims=True))


def hessian(block: Block, loss: Loss, theta: Floats, columns: Ints | None, in_play: Bools | None) -> Floats:
    """Over `columns` and the intercept, where `theta` is zero in every other column.

    Of a softmax's coefficients in those, it may take only the ones that are `in_play`.
    """
    if columns is not None:
        block = Block(block.matrix.take_columns(columns), block.targets)
        theta = theta.take(np.append(columns, -1), axis=1)
    if in_play is None:
        return loss.hessian(block.matrix, _scores(block, theta), block.targets)
    assert isinstance(loss, Multinomial)
    return loss.hessian_among(in_play, block.matrix, _scores(block, theta), block.targets)


def moments(block: Block, weights: Floats) -> Floats:
    """The sums of [X 1] and of its squares, by each line of `weights`."""
    out = np.empty((2, len(weights), block.matrix.shape.columns + 1))
    out[:, :, :-1] = block.matrix.moments(weights)
    out[:, :, -1] = weights.sum(axis=1)
    return out


def weighted_moments(block: Block) -> Floats:
    """Those by sample weight."""
    return moments(block, block.targets.weighted(np.ones((1, block.matrix.shape.rows))))


def curvature_moments(block: Block, loss: Loss, theta: Floats) -> Floats:
    """The same by each output's curvature: the Hessian's intercept line, and its diagonal."""
    return _by_window(block, theta, lambda part: moments(part, loss.curvatures(_scores(part, theta), part.targets)))


def class_grams(block: Block, loss: Loss, theta: Floats, classes: Ints, share: float) -> Floats:
    """The Hessian's blocks for these classes, as `sampled_grams`, each packed as LAPACK packs a lower triangle."""
    curvatures = np.empty((len(classes), block.matrix.shape.rows))
    done = 0
    for part in _windows(block, theta):
        end = done + part.matrix.shape.rows
        curvatures[:, done:end] = loss.rough_curvatures(_scores(part, theta), part.targets)[1][classes]
        done = end
    grams = np.empty((len(curvatures), math.comb(theta.shape[1] + 1, 2)))
    for packed, gram in zip(grams, sampled_grams(block.matrix, curvatures, share), strict=True):
        packed[:], _ = lapack.dtrttp(gram.T, uplo="L")
    return grams


def sampled_grams(matrix: Matrix, curvatures: Floats, share: float) -> Iterator[Floats]:
    """One for each line of `curvatures`, from about `share` of the rows, drawn in proportion to it."""
    draws = np.random.default_rng(0).random(matrix.shape.rows)
    for weights, mean in zip(curvatures, curvatures.mean(axis=1), strict=True):
        if share < 1:  # a row's chance is its weight over `least`, or one, and it is weighted up to match
            least = mean / share
            weights = np.where(weights > draws * least, np.maximum(weights, least), 0)
        yield matrix.gram(weights)


def sampled_curvatures(
    block: Block, loss: Loss, theta: Floats, shared: float, least: Floats, draws: Floats
) -> list[Any]:
    """Each output's, plus a `shared` part of their mean, in sparse (outputs, rows) arrays for one window after another.

    Rows are drawn as in `sampled_grams`, with each output's own `least`.
    """
    samples = []
    for part in _windows(block, theta):
        curvatures = loss.curvatures(_scores(part, theta), part.targets)
        curvatures += shared * curvatures.mean(axis=0)
        own_draws, draws = np.split(draws, [part.matrix.shape.rows])
        places = np.flatnonzero(curvatures > least[:, None] * own_draws)
        outputs, rows = np.divmod(places, len(own_draws))
        weights = np.maximum(curvatures.take(places), least[outputs])
        samples.append(sparse.csr_array((weights, (outputs, rows)), curvatures.shape))
    return samples


def largest_curvatures(block: Block, loss: Loss, theta: Floats, count_a_row: int, is_rough: bool) -> list[Any]:
    """Roughly, and `count_a_row` on average, in sparse (outputs, rows) arrays for one window after another."""
    kept = []
    for part in _windows(block, theta):
        scores = _scores(Block(part.matrix.rough(), part.targets) if is_rough else part, theta)
        curvatures = loss.rough_curvatures(scores, part.targets)[1]
        curvatures = np.nan_to_num(curvatures, copy=False, posinf=0)
        dropped = curvatures.size - count_a_row * part.matrix.shape.rows
        least = np.partition(curvatures, dropped, axis=None)[dropped] if dropped > 0 else 0
        places = np.flatnonzero(curvatures > least)
        kept.append(
            sparse.csr_array((curvatures.take(places), np.divmod(places, curvatures.shape[1])), curvatures.shape)
        )
    return kept


def gradients_of_several(block: Block, loss: Loss, columns: Ints, thetas: Floats) -> Floats:
    """The gradient in every column, for a stack of models that use only `columns`: one product serves them all."""
    models, outputs, _ = thetas.shape
    scores = block.matrix.take_columns(columns).scores(thetas.reshape(models * outputs, -1))
    for own in scores.reshape(models, outputs, -1):
        if block.targets.offset.size:
            own += block.targets.offset.T
        own[:] = loss.evaluate(own, block.targets)[1]
    return block.matrix.transposed(scores).reshape(models, outputs, -1)


def hessian_times(block: Block, loss: Loss, theta: Floats, direction: Floats) -> Floats:
    def product(part: Block) -> Floats:
        moves = loss.curvature_times(_scores(part, theta), part.matrix.scores(direction), part.targets)
        return np.column_stack([part.matrix.transposed(moves), moves.sum(axis=1)])

    return _by_window(block, theta, product)


def reaches(block: Block, loss: Loss, theta: Floats, directions: list[Floats]) -> Floats:
    """How far each direction moves any row's log-odds from those at `theta`. Combine these by their maximum."""
    lines = np.concatenate([theta, *directions])  # one read of X serves them all

    def within(part: Block) -> Floats:
        weights, offset = part.targets.weights, part.targets.offset
        scores = part.matrix.scores(lines)
        if offset.size:
            scores[: len(theta)] += offset.T
        if weights.size and not weights.all():
            scores = scores[:, weights > 0]
        if not np.isfinite(scores.sum()):
            return np.full(len(directions), np.inf)
        before, *changes = scores.reshape(1 + len(directions), len(theta), -1)
        return np.array([loss.reach(before, own) for own in changes])

    return reduce(np.maximum, map(within, _windows(block, lines)))


def largest_score(block: Block, loss: Loss, theta: Floats) -> float:
    """The largest log-odds between two classes."""
    return float(np.ptp(loss.class_scores(_scores(block, theta)), axis=0).max(initial=0))
