"""The option `penalty_matrix`, checked to be symmetric and positive semi-definite."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from logitkit.errors import InputError
from logitkit.inputs.indices import check_sparse_indices
from logitkit.inputs.layout import Layout
from logitkit.objective.penalties.matrix import is_semidefinite

_ASYMMETRY = 1e-6  # of the geometric mean of an entry's two diagonal entries: what inverting a matrix can leave
_FLOAT32_ROUNDING = 2 * float(np.finfo(np.float32).eps)


def read_matrix(matrix: Any, layout: Layout, l1_ratios: Sequence[float]) -> Any:
    """As a CSR array. `l1_ratios` are the L1 shares of the penalties that will be fitted."""
    if matrix is None:
        return None
    matrix = _in_coefficient_order(matrix, layout)
    is_float32 = getattr(matrix, "dtype", None) == np.float32
    stored = _semidefinite(_symmetric(_as_csr(matrix, layout)), is_float32)
    if all(l1_ratio == 1 for l1_ratio in l1_ratios):
        raise InputError(
            "penalty_matrix acts on the L2 part of the penalty, and there is none. Set l1_ratio (in the tuner, "
            "l1_ratios) below one, with a finite C."
        )
    return stored


def _in_coefficient_order(matrix: Any, layout: Layout) -> Any:
    """A DataFrame is matched by name. If only one of its axes has the names, the other is in the same order."""
    if not (hasattr(matrix, "loc") and hasattr(matrix, "columns")):
        return matrix
    places = []
    for labels in matrix.axes:
        order = layout.order_of("penalty_matrix", labels)
        if order and len(order) == len(labels):
            places.append(labels.get_indexer(order))
    values = matrix.to_numpy()
    if places and len(matrix) == len(matrix.columns):
        return values[np.ix_(places[0], places[-1])]
    return values


def _semidefinite(matrix: Any, is_float32: bool) -> Any:
    if is_semidefinite(matrix):
        return matrix
    if is_float32:
        # Rounding each entry moves a zero eigenvalue either way, by an amount that grows as the root of the size.
        rounding = _FLOAT32_ROUNDING * np.sqrt(matrix.shape[0])
        lifted = matrix + sparse.diags_array(rounding * matrix.diagonal())
        if is_semidefinite(lifted):
            return lifted
    raise InputError(
        "penalty_matrix has a negative eigenvalue, so the objective may have no minimum. It must be positive "
        "semi-definite, as D.T @ D is for any D."
    )


def _as_csr(matrix: Any, layout: Layout) -> Any:
    if getattr(getattr(matrix, "dtype", None), "kind", "") == "c":
        raise InputError("penalty_matrix must hold real numbers, not complex ones.")
    if not sparse.issparse(matrix):
        try:
            matrix = np.asarray(matrix, np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"penalty_matrix must be a square matrix of numbers: {error}") from None
    size = layout.n_coefficients
    if matrix.shape != (size, size):
        raise InputError(
            f"penalty_matrix must have shape ({size}, {size}), with a row and a column for each coefficient (a "
            f"categorical column has one for each level), not {matrix.shape}."
        )
    if sparse.issparse(matrix):
        check_sparse_indices(matrix, "penalty_matrix")
    stored = sparse.csr_array(matrix, dtype=np.float64, copy=True)
    if not np.isfinite(stored.data).all():
        raise InputError("penalty_matrix holds NaN or infinity. To hold a coefficient at zero, use bounds.")
    return stored


def _symmetric(matrix: Any) -> Any:
    differences = sparse.coo_array(matrix - matrix.T)
    roots = np.sqrt(np.abs(matrix.diagonal()))
    is_uneven = np.abs(differences.data) > _ASYMMETRY * roots[differences.row] * roots[differences.col]
    if is_uneven.any():
        row, column = differences.row[is_uneven][0], differences.col[is_uneven][0]
        raise InputError(
            f"penalty_matrix must be symmetric, but its entries [{row}, {column}] and [{column}, {row}] differ. For a "
            "matrix of differences D, pass D.T @ D."
        )
    return (matrix + matrix.T) / 2
