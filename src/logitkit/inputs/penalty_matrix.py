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


def read_matrix(matrix: Any, layout: Layout, l1_ratios: Sequence[float]) -> Any:
    """As a CSR array. `l1_ratios` are the L1 shares of the penalties that will be fitted."""
    if matrix is None:
        return None
    stored = _symmetric(_as_csr(matrix, layout))
    if not is_semidefinite(stored):
        raise InputError(
            "penalty_matrix has a negative eigenvalue, so the objective may have no minimum. It must be positive "
            "semi-definite, as D.T @ D is for any D."
        )
    if all(l1_ratio == 1 for l1_ratio in l1_ratios):
        raise InputError(
            "penalty_matrix acts on the L2 part of the penalty, and there is none. Set l1_ratio (in the tuner, "
            "l1_ratios) below one, with a finite C."
        )
    return stored


def _as_csr(matrix: Any, layout: Layout) -> Any:
    if hasattr(matrix, "loc") and hasattr(matrix, "columns"):
        order = layout.order_of(matrix.index)
        if order and order == layout.order_of(matrix.columns):
            matrix = matrix.loc[order, order]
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
