"""Labels that are probabilities: each row's share in each class."""

from typing import Any

import numpy as np

from logitkit.arrays import Array, Floats
from logitkit.errors import InputError
from logitkit.inputs.location import fetched

_ROUNDING = 2e-3  # by which a row may miss a sum of one: what half precision, or a few printed digits, can lose


def read_shares(y: Floats, n_rows: int) -> Floats:
    """(rows, classes), from finite numbers: a matrix of probabilities, or one column with those of class 1."""
    if y.ndim not in (1, 2) or len(y) != n_rows or not y.size:
        raise InputError(
            f"With soft_labels, y must have a probability, or a row of them, for each of X's {n_rows} rows, and has "
            f"shape {y.shape}."
        )
    shares = y.reshape(n_rows, -1)
    is_outside = (shares < 0) | (shares > 1)
    if is_outside.any():
        row, column = np.argwhere(is_outside)[0]
        raise InputError(
            f"With soft_labels, y must hold probabilities from 0 to 1, and has {shares[row, column]:g} in row {row} "
            "(counting from 0). For counts, divide each row by its total, and pass the totals as sample_weight."
        )
    if shares.shape[1] == 1:
        return np.hstack([1 - shares, shares])
    totals = shares.sum(axis=1, keepdims=True)
    is_off = np.abs(totals - 1) > _ROUNDING
    if is_off.any():
        row = int(is_off.argmax())
        raise InputError(
            f"With soft_labels, each row of y must sum to 1, and row {row} (counting from 0) sums to "
            f"{totals[row, 0]:g}. Divide each row by its sum."
        )
    return np.asarray(shares / totals)


def named_classes(y: Any, numbers: Array) -> Array:
    """A DataFrame's columns name the classes, in their order. Otherwise they keep their `numbers`."""
    names = list(getattr(y, "columns", ()))
    if len(names) != len(numbers):
        return numbers
    if len(set(names)) < len(names):
        raise InputError(f"The columns of y name the classes, so they must all differ: {names}.")
    is_uniform = len({type(name) for name in names}) == 1 and np.isscalar(names[0])
    return np.array(names) if is_uniform else np.fromiter(names, object)


def looks_soft(y: Any, n_classes: int) -> bool:
    """Whether the y that a soft-label model is scored on holds probabilities. It may also hold plain labels."""
    values = np.asarray(fetched(y))
    if values.ndim == 2 and values.shape[1] > 1:
        return True
    return n_classes == 2 and values.dtype.kind == "f" and bool(((values >= 0) & (values <= 1)).all())
