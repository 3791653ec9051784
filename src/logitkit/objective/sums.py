"""What one block of rows adds to each sum that a solver asks for. Only coefficient-sized results leave a block."""

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.data.rows import Block
from logitkit.objective.losses import Loss


def _scores(block: Block, theta: Floats) -> Floats:
    if block.matrix.shape.rows > 4096 and not (block.targets.offset.size or theta[:, :-1].any()):
        return np.repeat(theta[:, -1:], block.matrix.shape.rows, axis=1)  # a fit's first point needs no product
    return block.matrix.scores(theta, block.targets.offset)


def loss_and_gradient(block: Block, loss: Loss, theta: Floats) -> Floats:
    return block.matrix.loss_and_gradient(theta, block.targets, loss)


def hessian(block: Block, loss: Loss, theta: Floats, columns: Ints | None) -> Floats:
    """Over `columns` and the intercept, where `theta` is zero in every other column."""
    if columns is not None:
        block = Block(block.matrix.take_columns(columns), block.targets)
        theta = theta.take(np.append(columns, -1), axis=1)
    return loss.hessian(block.matrix, _scores(block, theta), block.targets)


def _moments(block: Block, weights: Floats) -> Floats:
    out = np.empty((2, len(weights), block.matrix.shape.columns + 1))
    out[:, :, :-1] = block.matrix.moments(weights)
    out[:, :, -1] = weights.sum(axis=1)
    return out


def weighted_moments(block: Block) -> Floats:
    """The sums of [X 1] and of its squares, by sample weight."""
    return _moments(block, block.targets.weighted(np.ones((1, block.matrix.shape.rows))))


def curvature_moments(block: Block, loss: Loss, theta: Floats) -> Floats:
    """The same by each output's curvature: the Hessian's intercept line, and its diagonal."""
    return _moments(block, loss.curvatures(_scores(block, theta), block.targets))


def class_grams(block: Block, loss: Loss, theta: Floats, share: float) -> Floats:
    """The Hessian's block for each class, from about `share` of the rows, drawn in proportion to their curvature."""
    curvatures = loss.curvatures(_scores(block, theta), block.targets)
    if share < 1:
        chances = np.minimum(curvatures * (share / (curvatures.mean(axis=1, keepdims=True) + 1e-300)), 1)
        drawn = np.random.default_rng(0).random(curvatures.shape[1]) < chances
        curvatures = np.divide(curvatures, chances, out=np.zeros_like(curvatures), where=drawn)
    grams = np.empty((len(theta), theta.shape[1], theta.shape[1]))
    for gram, weights in zip(grams, curvatures, strict=True):
        gram[:] = block.matrix.gram(weights)
    return grams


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
    moves = loss.curvature_times(_scores(block, theta), block.matrix.scores(direction), block.targets)
    return np.column_stack([block.matrix.transposed(moves), moves.sum(axis=1)])


def reaches(block: Block, loss: Loss, theta: Floats, directions: list[Floats]) -> Floats:
    """How far each direction moves any row's log-odds from those at `theta`. Combine these by their maximum."""
    weights = block.targets.weights
    counted = weights > 0 if weights.size and not weights.all() else slice(None)
    scores = _scores(block, theta)[:, counted]
    return np.array([loss.reach(scores, block.matrix.scores(direction)[:, counted]) for direction in directions])


def largest_score(block: Block, loss: Loss, theta: Floats) -> float:
    """The largest log-odds between two classes."""
    return float(np.ptp(loss.class_scores(_scores(block, theta)), axis=0).max(initial=0))
