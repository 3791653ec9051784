"""How much evidence a unit of row weight stands for."""

import numpy as np
import pandas as pd

from logitkit.additive.shrunken import Predictors
from logitkit.additive.terms import Categories
from logitkit.arrays import Array, Floats, Ints
from logitkit.data.targets import Targets

_SHARED_WEIGHT = 0.5  # grouped counts have most of their weight in rows that come again with another label
_LARGEST_MEAN_COUNT = 30


def may_be_counts(targets: Targets) -> bool:
    """Whether the weights could count each row's repeats: small whole numbers that do not just follow the class."""
    is_counted = targets.weights > 0
    weights = targets.weights[is_counted]
    if not weights.size or (weights != np.rint(weights)).any() or weights.mean() > _LARGEST_MEAN_COUNT:
        return False
    labels = targets.labels[is_counted]
    of_class = np.zeros(labels.max() + 1)
    of_class[labels] = weights
    return bool(weights.min() == weights.max() or (weights != of_class[labels]).any())


def weight_per_row(predictors: Predictors, targets: Targets) -> float:
    """The weight that carries one row's worth of evidence: one for counts of rows, and else a design effect.

    A sampled row with a weight of 500 is still one row. Taken for 500, its noise would pass for bends and pairs.
    The gradient's variance is the sum of (weight * residual)^2, where counts would make it weight * residual^2.
    """
    labels, weights = targets.labels, targets.weights
    if is_frequency_table(_row_hashes(predictors, len(labels)), labels, weights):
        return 1.0
    shares = np.bincount(labels, weights) / weights.sum()
    squared_residuals = (1 - 2 * shares + shares @ shares)[labels]
    relative = weights / weights.max()
    if not squared_residuals.any():
        return float(weights.max())
    return float(weights.max() * (relative**2 @ squared_residuals) / (relative @ squared_residuals))


def _row_hashes(predictors: Predictors, n_rows: int) -> Array:
    keys = np.zeros(n_rows, np.uint64)
    for column in predictors.columns:
        values = column.codes if isinstance(column, Categories) else column
        keys = pd.util.hash_array(keys) + pd.util.hash_array(np.asarray(values))
    return keys


def is_frequency_table(keys: Array, labels: Ints, weights: Floats) -> bool:
    """Whether the weights are counts, and each pattern of values, known by its key, has at most one row a class.

    Most patterns must have more than one row, or any table of distinct rows would pass.
    """
    if (weights != np.rint(weights)).any():
        return False
    _, patterns, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    is_table = len(np.unique(patterns * (int(labels.max()) + 1) + labels)) == len(labels)
    return bool(is_table and weights[sizes[patterns] > 1].sum() >= _SHARED_WEIGHT * weights.sum())
