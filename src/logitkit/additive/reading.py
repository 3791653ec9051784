"""A user's table or array as the columns that terms read."""

from collections.abc import Collection
from typing import Any

import numpy as np
from scipy import sparse

from logitkit.additive.terms import Categories, Column
from logitkit.arrays import Array, Ints
from logitkit.errors import InputError
from logitkit.inputs.features import read_features
from logitkit.inputs.layout import Layout
from logitkit.inputs.location import fetched, is_dask
from logitkit.inputs.warning import warn_caller

_LARGEST = 1e300  # differences between these stay finite


def read_columns(X: Any, fitted: Layout | None = None, used: Collection[int] = ()) -> tuple[list[Column], Layout]:
    """With a `fitted` layout, categories get its codes, and a new level in a `used` column is worth a warning."""
    if sparse.issparse(X):
        raise InputError(
            "X is sparse, and curves need a table or a dense array. Use LogisticRegression, or pass X.toarray()."
        )
    if is_dask(X):
        raise InputError("X is a Dask collection. Pass X.compute(), or use logitkit.train for a table beyond memory.")
    features = read_features(fetched(X), fitted, allows_blanks=True)
    layout = features.layout
    numbers = iter((features.numbers.toarray() if sparse.issparse(features.numbers) else features.numbers).T)
    columns: list[Column] = []
    for position in range(layout.n_features):
        if position not in features.codes:
            columns.append(_finite(next(numbers), layout.feature_name(position)))
        elif fitted is None:
            columns.append(Categories(features.codes[position].astype(np.int32), len(layout.levels[position])))
        else:
            codes = features.codes[position]
            columns.append(_recoded(codes, layout.levels[position], fitted, position, warns=position in used))
    return columns, layout


def _finite(numbers: Array, name: str) -> Column:
    """A column of the user's own array, without a copy if it is float64."""
    column = numbers.astype(np.float64, copy=False)
    if (is_huge := np.abs(column) > _LARGEST).any():
        row = int(is_huge.argmax())
        what = "infinity" if np.isinf(column[row]) else f"{column[row]:g}, which is beyond the limit of {_LARGEST:g},"
        raise InputError(f"X contains {what} in column {name!r}, row {row} (counting from 0). Replace it, or blank it.")
    return column


def _recoded(codes: Ints, levels: list[Any], fitted: Layout, position: int, warns: bool) -> Categories:
    known = {level: code for code, level in enumerate(fitted.levels[position])}
    recoded = np.array([known.get(level, -1) for level in levels], np.int32)[codes]
    if warns and (is_new := recoded < 0).any():
        warn_caller(
            f"Column {fitted.feature_name(position)!r} has a category not seen in training in {is_new.sum()} rows, "
            f"such as {levels[codes[is_new.argmax()]]!r}. They get the average effect."
        )
    return Categories(recoded, len(known))
