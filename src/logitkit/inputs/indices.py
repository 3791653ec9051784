"""The indices inside the user's data: those that a kernel will follow, and pandas' row labels."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from logitkit.arrays import Array
from logitkit.errors import InputError
from logitkit.kernels.sparse import is_sound


def all_within(indices: Array, size: int) -> bool:
    """Read as unsigned, a negative index is a very large one, so one pass finds both kinds."""
    if indices.dtype.kind not in "iu":
        return False
    largest_allowed = min(size - 1, np.iinfo(indices.dtype).max)
    return not indices.size or int(indices.view(f"u{indices.itemsize}").max()) <= largest_allowed


def check_sparse_indices(X: Any, name: str = "X") -> None:
    """SciPy does not look at the indices that a compressed matrix is built from, and its conversions follow them."""
    if X.ndim != 2:
        raise InputError(f"{name} must be two-dimensional. Reshape your data.")
    if X.format == "coo":
        pairs = zip(X.coords, X.shape, strict=True)
        is_valid = all(len(indices) == len(X.data) and all_within(indices, size) for indices, size in pairs)
    elif X.format in ("csr", "csc", "bsr"):
        is_valid = _is_sound_compressed(X)
    else:
        return
    if not is_valid:
        raise InputError(
            f"{name} is a damaged sparse matrix: its index arrays point outside its shape, {X.shape}, or its values. "
            "Indices count from 0, so subtract 1 from any that count from 1, as those of R and LIBSVM do."
        )


def _is_sound_compressed(X: Any) -> bool:
    block_rows, block_columns = getattr(X, "blocksize", (1, 1))
    rows, columns = X.shape[0] // block_rows, X.shape[1] // block_columns
    lines, places = (columns, rows) if X.format == "csc" else (rows, columns)
    starts, indices = X.indptr, X.indices
    if len(starts) != lines + 1 or not (_holds_indices(starts) and _holds_indices(indices)):
        return False
    return is_sound(indices, starts, places, min(len(indices), len(X.data)))


def _holds_indices(array: Array) -> bool:
    return array.ndim == 1 and array.dtype.kind in "iu" and array.dtype.isnative


def check_row_order(X: Any, companions: Mapping[str, Any]) -> None:
    """Rows are matched by position. Where pandas would match them otherwise, either could be what was meant."""
    if not hasattr(X, "iloc"):
        return
    for name, values in companions.items():
        if not hasattr(values, "iloc") or not hasattr(values.index, "equals") or len(values) != len(X):
            continue
        ours, theirs = X.index, values.index
        if ours.nlevels != theirs.nlevels or ours.equals(theirs):
            continue
        if ours.isin(theirs).all() and theirs.isin(ours).all():
            raise InputError(
                f"X and {name} have the same index in different orders, so it is unclear which rows belong together. "
                f"Pass {name}.loc[X.index] to match them by index, or {name}.to_numpy() to match them by position."
            )
