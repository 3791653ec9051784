"""A softmax's Hessian, which is the sum over the rows of (diag(p) - p p') times x x'.

Neither way to sum it subtracts p p' from diag(p), which would lose the digits of a class that is nearly certain.
"""

import math
from itertools import combinations, pairwise

import numpy as np

from logitkit.arrays import Bools, Floats
from logitkit.data import costs
from logitkit.data.matrix import Matrix, Shape
from logitkit.data.spans import even_slices
from logitkit.data.targets import Targets
from logitkit.kernels import softmax

_CELLS_AT_ONCE = 1 << 17
_FEWEST_ROWS_AT_ONCE = 384  # each run of rows reads and writes the whole Hessian
_LINES_AT_ONCE = 256  # of the Hessian, so that a product's result takes little room


def summing_seconds(shape: Shape, classes: int, share: float, is_on_device: bool) -> float:
    """By the quicker way, with this `share` of the coefficients chosen."""
    by_pairs = _pairs_seconds(shape, classes, share)
    return by_pairs if is_on_device else min(by_pairs, _products_seconds(shape, classes, share))


def summed(chosen: Bools, matrix: Matrix, p: Floats, targets: Targets) -> Floats:
    """Over the `chosen` entries of `theta`, which include the intercepts."""
    problem = matrix.shape, len(chosen), np.count_nonzero(chosen) / chosen.size
    suits_products = not matrix.is_on_device and _products_seconds(*problem) < _pairs_seconds(*problem)
    return (_by_products if suits_products else _by_pairs)(chosen, matrix, p, targets)


def _gram_seconds(shape: Shape, share: float) -> float:
    """On this share of the columns."""
    if share == 1:
        return costs.gram_seconds(shape) + costs.CALL
    narrow = shape.narrowed(share)
    return costs.gram_seconds(narrow) + costs.CALL + costs.selection_seconds(narrow)


def _pairs_seconds(shape: Shape, classes: int, share: float) -> float:
    """A Gram has the columns that either of two classes needs."""
    return math.comb(classes, 2) * _gram_seconds(shape, 1 - (1 - share) ** 2)


def _products_seconds(shape: Shape, classes: int, share: float) -> float:
    size = round(share * classes * (shape.columns + 1))
    between = costs.product_seconds(shape.rows * size**2) + costs.copy_seconds(shape.rows * (size + shape.columns))
    return between + classes * _gram_seconds(shape, share) + 3 * costs.CALL


def _spans(chosen: Bools) -> list[slice]:
    """Each class's lines of the Hessian."""
    return [slice(*ends) for ends in pairwise([0, *np.cumsum(np.count_nonzero(chosen, axis=1)).tolist()])]


def _gram_among(chosen: Bools, matrix: Matrix, weights: Floats) -> Floats:
    columns = np.flatnonzero(chosen[:-1])
    if len(columns) == matrix.shape.columns:
        return matrix.gram(weights)
    return matrix.take_columns(columns).gram(weights) if len(columns) else weights.sum().reshape(1, 1)


def _by_pairs(chosen: Bools, matrix: Matrix, p: Floats, targets: Targets) -> Floats:
    """diag(p) - p p' is the sum over pairs of classes of p_a p_b (e_a - e_b)(e_a - e_b)': one Gram a pair."""
    spans = _spans(chosen)
    hessian = np.zeros((spans[-1].stop,) * 2)
    is_whole = len(hessian) == chosen.size
    for a, b in combinations(range(len(chosen)), 2):
        weights = targets.weighted(p[a] * p[b])
        if is_whole:
            of_a = of_b = between = matrix.gram(weights)
        else:
            either = chosen[a] | chosen[b]
            gram, first, second = _gram_among(either, matrix, weights), chosen[a, either], chosen[b, either]
            of_a, of_b, between = gram[first][:, first], gram[second][:, second], gram[first][:, second]
        hessian[spans[a], spans[a]] += of_a
        hessian[spans[b], spans[b]] += of_b
        hessian[spans[a], spans[b]] = -between
        hessian[spans[b], spans[a]] = -between.T
    return hessian


def _by_products(chosen: Bools, matrix: Matrix, p: Floats, targets: Targets) -> Floats:
    """Between two classes the block is -(p_a X)'(p_b X), so one product gives them all. Each class's own is a Gram.

    That is up to twice the pairs' arithmetic, but with no call for each pair, and in a shape that suits BLAS.
    """
    classes, columns = chosen.nonzero()
    size = len(columns)
    hessian = np.zeros((size, size))
    bands = even_slices(size, math.ceil(size / _LINES_AT_ONCE))
    roots = np.sqrt(targets.weighted(np.ones(matrix.shape.rows)))
    for span, window in matrix.windows(max(_CELLS_AT_ONCE // (size + chosen.shape[1]), _FEWEST_ROWS_AT_ONCE)):
        cells = np.ones((chosen.shape[1], window.shape.rows))
        cells[:-1] = window.to_array().T
        cells *= roots[span]
        factors = cells.take(columns, axis=0)
        factors *= p[:, span].take(classes, axis=0)
        for band in bands:
            hessian[band, : band.stop] -= factors[band] @ factors[: band.stop].T
    for band in bands:
        hessian[: band.start, band] = hessian[band, : band.start].T

    curvatures = np.empty(p.shape)
    softmax.curvatures(p, targets.weights, np.empty(p.shape[1]), curvatures)
    for own, lines, weights in zip(chosen, _spans(chosen), curvatures, strict=True):
        hessian[lines, lines] = _gram_among(own, matrix, weights)
    return hessian
