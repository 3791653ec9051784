"""A column of row weights."""

import numpy as np

from logitkit.arrays import Floats
from logitkit.tables.columns.fields import LARGEST_NUMBER
from logitkit.tables.reading import Column


def read_weights(column: Column) -> Floats:
    """Each row's weight. A cell that is blank, negative or not a number is an error that names it."""
    weights = column.numbers()
    if (is_blank := np.isnan(weights)).any():
        raise column.error(
            int(is_blank.argmax()), "is blank, and every row needs a weight. A weight of 0 leaves it out."
        )
    if (is_negative := weights < 0).any():
        raise column.error(int(is_negative.argmax()), "is a negative weight. Weights must be 0 or more.")
    if (is_huge := weights > LARGEST_NUMBER).any():
        raise column.error(int(is_huge.argmax()), f"is beyond the limit of {LARGEST_NUMBER:g} for a weight.")
    return weights
