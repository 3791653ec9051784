"""A quadratic penalty w'Pw / 2 with any positive semi-definite P."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg, sparse

from logitkit.arrays import Bools, Floats, Ints
from logitkit.objective.penalties.quadratic import LinearMap, Quadratic, Ridge, reciprocal

_SINGULAR = 1e-10  # a pivot or an eigenvalue of a matrix whose diagonal is one
_DENSE_SHARE = 0.1  # of the entries: a matrix with more is factored as a dense one
_LARGEST_TO_DECOMPOSE = 3000


def matrix_ridge(matrix: Any, factors: Floats) -> Quadratic:
    """The penalty of `matrix` on factors * w."""
    scaling = sparse.diags_array(factors)
    scaled = sparse.csr_array(scaling @ sparse.csr_array(matrix, dtype=np.float64) @ scaling)
    scaled.eliminate_zeros()
    if scaled.nnz == np.count_nonzero(scaled.diagonal()):
        return Ridge(np.append(scaled.diagonal(), 0))
    return MatrixRidge(PenaltyMatrix(scaled), 1.0)


def is_semidefinite(matrix: Any) -> bool:
    """Whether a symmetric matrix has no eigenvalue below zero by more than rounding."""
    return PenaltyMatrix(sparse.csr_array(matrix, dtype=np.float64)).is_semidefinite


class PenaltyMatrix:
    """P at strength one, with what is learned about it once for a whole path."""

    def __init__(self, matrix: Any) -> None:
        self.matrix = matrix
        self.diagonal: Floats = matrix.diagonal()
        self.off_diagonal = sparse.csr_array(matrix - sparse.diags_array(self.diagonal))
        self.off_diagonal.eliminate_zeros()
        self.is_tied: Bools = np.diff(self.off_diagonal.indptr) > 0  # to some other column
        self.is_dense = matrix.nnz > _DENSE_SHARE * len(self.diagonal) ** 2
        self.for_products = matrix.toarray() if self.is_dense else matrix

    @property
    def is_semidefinite(self) -> bool:
        if (self.diagonal < 0).any() or not self.diagonal[self.is_tied].all():
            return False
        return self.solver(self.diagonal * (1 + 100 * _SINGULAR)) is not None

    @cached_property
    def inverse(self) -> LinearMap | None:
        """None if P is singular."""
        return self.solver(self.diagonal) if self.diagonal.all() else None

    def solver(self, diagonal: Floats) -> LinearMap | None:
        """Solves for each line of a slope, with P's diagonal replaced. None unless that matrix is positive definite."""
        scales = np.sqrt(reciprocal(diagonal))
        scaling = sparse.diags_array(scales)
        scaled = scaling @ self.off_diagonal @ scaling + sparse.eye_array(len(scales))
        try:
            solve, pivots = _dense_factor(scaled) if self.is_dense else _sparse_factor(scaled)
        except (linalg.LinAlgError, RuntimeError):  # each library's word for a pivot that failed
            return None
        if not pivots.min() > _SINGULAR:
            return None
        return lambda slope: np.asarray(solve((slope * scales).T).T * scales)

    @cached_property
    def null_space(self) -> Any:
        """Found for each set of tied columns on its own. A set that is too large for that is taken to have none."""
        from scipy.sparse.csgraph import connected_components

        identity = sparse.eye_array(len(self.diagonal), format="csc")
        bases = [identity[:, np.flatnonzero(self.diagonal == 0)]]
        _, sets = connected_components(self.off_diagonal, directed=False)
        for label in np.unique(sets[self.is_tied]):
            columns = np.flatnonzero(sets == label)
            if len(columns) <= _LARGEST_TO_DECOMPOSE:
                scales = self.diagonal[columns] ** -0.5
                block = self.matrix[columns][:, columns].toarray() * np.outer(scales, scales)
                _, vectors = linalg.eigh(block, subset_by_value=(-np.inf, _SINGULAR))
                bases.append(identity[:, columns] @ sparse.csc_array(vectors * scales[:, None]))
        return sparse.hstack(bases, format="csc")


def _dense_factor(matrix: Any) -> tuple[LinearMap, Floats]:
    factor = linalg.cho_factor(matrix.toarray(), check_finite=False)
    return lambda values: linalg.cho_solve(factor, values, check_finite=False), factor[0].diagonal() ** 2


def _sparse_factor(matrix: Any) -> tuple[LinearMap, Floats]:
    """With every pivot on the diagonal, LU is a symmetric factor, and its pivots have the eigenvalues' signs."""
    from scipy.sparse.linalg import splu

    factor = splu(matrix.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    return factor.solve, factor.U.diagonal() * np.array_equal(factor.perm_r, factor.perm_c)


class MatrixRidge(Quadratic):
    is_diagonal = False

    def __init__(self, unit: PenaltyMatrix, strength: float) -> None:
        self._unit = unit
        self._strength = strength
        self.diagonal = np.append(strength * unit.diagonal, 0)

    @property
    def is_definite(self) -> bool:
        return self._unit.inverse is not None

    def is_ridge_on(self, columns: slice) -> bool:
        return not self._unit.is_tied[columns].any()

    def times(self, alpha: float) -> Quadratic:
        return MatrixRidge(self._unit, alpha * self._strength) if alpha else Ridge(0 * self.diagonal)

    def take(self, kept: Ints) -> Quadratic:
        columns = kept[:-1]
        return matrix_ridge(self._unit.matrix[columns][:, columns], np.ones(len(columns))).times(self._strength)

    def gradient(self, theta: Floats) -> Floats:
        gradient = np.zeros(theta.shape)
        gradient[:, :-1] = self._strength * (self._unit.for_products @ theta[:, :-1].T).T
        return gradient

    def value(self, theta: Floats, gradient: Floats) -> float:
        return max(super().value(theta, gradient), 0.0)  # near the null space, its terms cancel

    def add_off_diagonal(self, block: Floats, kept: slice | Ints) -> None:
        entries = self._unit.off_diagonal
        if not isinstance(kept, slice):
            entries = entries[kept[:-1]][:, kept[:-1]]
        rows = np.repeat(np.arange(entries.shape[0]), np.diff(entries.indptr))
        block[rows, entries.indices] += self._strength * entries.data

    def conjugate(self, slope: Floats) -> float:
        if self._unit.inverse is None:
            return math.inf
        return 0.5 * float(np.vdot(slope, self._unit.inverse(slope))) / self._strength

    def inverse_with(self, diagonal: Floats) -> LinearMap:
        # The margin keeps the matrix definite where the loss has no curvature to add.
        solvers = [self._unit.solver(line * (1 + 100 * _SINGULAR) / self._strength) for line in diagonal]
        inverses = [solver for solver in solvers if solver is not None]
        if len(inverses) < len(solvers):
            return Ridge(self.diagonal).inverse_with(diagonal)

        def solve(slope: Floats) -> Floats:
            return np.array([inverse(line) for inverse, line in zip(inverses, slope, strict=True)]) / self._strength

        return solve

    def null_space(self) -> Any:
        return self._unit.null_space
