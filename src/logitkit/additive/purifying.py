"""Moving out of a pair whatever its two main effects can hold, so that each term can be read alone."""

import numpy as np

from logitkit.additive.smooths import eigen
from logitkit.arrays import Floats
from logitkit.data.binned import BandedGram

_DEPENDENT = 1e-9  # relative: the rows cannot tell which of the two columns such a direction belongs to


def additive_part(grid: Floats, gram: BandedGram) -> tuple[Floats, Floats]:
    """The function of each axis whose sum is nearest to `grid` (lines, first, second), by least squares on the rows."""
    lines, first, second = grid.shape
    sums = np.hstack([np.repeat(np.eye(first), second, axis=0), np.tile(np.eye(second), (first, 1))])
    weighted = gram.times(sums)
    normal = sums.T @ weighted
    diagonal = normal.diagonal()
    scales = np.divide(1, np.sqrt(diagonal), out=np.zeros(len(diagonal)), where=diagonal > 0)
    sizes, directions = eigen(normal * np.outer(scales, scales))
    is_kept = sizes > _DEPENDENT * sizes[-1]
    root = scales[:, None] * directions[:, is_kept] / np.sqrt(sizes[is_kept])
    parts = grid.reshape(lines, -1) @ weighted @ root @ root.T
    return parts[:, :first], parts[:, first:]


def average_slices(grid: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """The same as if the two columns were independent. An average of monotone slices is monotone, as that is not."""
    return grid @ shares.sum(axis=0), shares.sum(axis=1) @ (grid - (grid @ shares.sum(axis=0))[:, :, None])
