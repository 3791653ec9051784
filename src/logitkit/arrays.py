"""Names for the array types used throughout, and what several layers do with them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Array = NDArray[Any]


def commonest(counts: Ints | Floats, least: float | Floats, most: int) -> Ints:
    """The positions, in order, of at most `most` counts that reach `least`."""
    enough = np.flatnonzero(counts >= least)
    return np.sort(enough[np.argsort(-counts[enough], kind="stable")[:most]])
