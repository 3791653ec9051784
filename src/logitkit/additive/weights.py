"""How much evidence a unit of row weight stands for."""

import numpy as np
import pandas as pd

from logitkit.additive.ridges import Features
from logitkit.additive.terms import Categories
from logitkit.arrays import Floats, Ints

_SHARED_WEIGHT = 0.5  # grouped counts have most of their weight in rows that come again with another label


def weight_per_row(features: Features, labels: Ints, weights: Floats) -> float:
    """The weight that carries one row's worth of evidence: one for counts of rows, and else a design effect.

    A sampled row with a weight of 500 is still one row. Taken for 500, its noise would pass for bends and pairs.
    The gradient's variance is the sum of (weight * residual)^2, where counts would make it weight * residual^2.
    """
    if (weights == np.rint(weights)).all() and _are_grouped(features, labels, weights):
        return 1.0
    shares = np.bincount(labels, weights) / weights.sum()
    squared_residuals = (1 - 2 * shares + shares @ shares)[labels]
    relative = weights / weights.max()
    if not squared_residuals.any():
        return float(weights.max())
    return float(weights.max() * (relative**2 @ squared_residuals) / (relative @ squared_residuals))


def _are_grouped(features: Features, labels: Ints, weights: Floats) -> bool:
    """Whether the rows are a frequency table: a pattern of values has at most one row a class, and most have more."""
    keys = np.zeros(len(labels), np.uint64)
    for column in features.columns:
        values = column.codes if isinstance(column, Categories) else column
        keys = pd.util.hash_array(keys) + pd.util.hash_array(np.asarray(values))
    _, patterns, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    is_table = len(np.unique(patterns * (int(labels.max()) + 1) + labels)) == len(labels)
    return bool(is_table and weights[sizes[patterns] > 1].sum() >= _SHARED_WEIGHT * weights.sum())
