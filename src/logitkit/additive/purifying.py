"""Taking out of a pair whatever its two main effects can hold, so that each term can be read alone."""

import numpy as np

from logitkit.additive.evidence import eigen
from logitkit.arrays import Floats
from logitkit.data.binned import BandedGram

_DEPENDENT = 1e-9  # relative: the rows cannot tell which of the two columns such a direction belongs to


def without_additive_part(shapes: Floats, gram: BandedGram) -> Floats:
    """Each of a pair's shapes, less its least-squares fit by a function of each column."""
    second = gram.stride
    first = len(shapes) // second
    additive = np.hstack([np.repeat(np.eye(first), second, axis=0), np.tile(np.eye(second), (first, 1))])
    weighted = gram.times(additive)
    normal = additive.T @ weighted
    diagonal = normal.diagonal()
    scales = np.divide(1, np.sqrt(diagonal), out=np.zeros(len(diagonal)), where=diagonal > 0)
    sizes, directions = eigen(normal * np.outer(scales, scales))
    is_kept = sizes > _DEPENDENT * sizes[-1]
    root = scales[:, None] * directions[:, is_kept] / np.sqrt(sizes[is_kept])
    return np.asarray(shapes - additive @ (root @ (root.T @ (weighted.T @ shapes))))


def average_slices(grid: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """The additive part of `grid`, (outputs, first, second), as if the two columns were independent.

    It is for monotone pairs. An average of monotone slices is monotone, which a least-squares fit need not be.
    """
    along_first = grid @ shares.sum(axis=0)
    return along_first, shares.sum(axis=1) @ (grid - along_first[:, :, None])
