"""Well-conditioned coordinates for a design matrix, and the columns that add nothing to it.

A covariance is the inverse of a Gram matrix, which squares the condition number: with raw Unix times or powers of a
year no digit would survive. So columns are centred, and if they are still nearly dependent they are replaced by an
orthonormal basis from a QR factorisation. Everything is computed there and mapped back at the end.
"""

from collections.abc import Sequence

import numpy as np
from scipy import linalg

from logitkit.arrays import Bools, Floats
from logitkit.inference.models.engine import blocks, gram

# R's glm calls a column aliased when less than this share of it lies outside the span of those before it.
_ALIASED = 1e-11
_ROUNDING = 1e-14
# Up to this condition number, the inverse of the Gram matrix keeps nine digits.
_WELL_CONDITIONED = 1e6
_SAMPLE_ROWS = 1001


class Basis:
    """Coordinates ``theta`` for which ``Z @ theta == X @ (to_coef @ theta)``.

    Attributes
    ----------
    kept : list of int
        The columns of X that are not aliased. The other rows of `to_coef` are zero.
    to_coef : ndarray of shape (columns, kept)
    """

    def __init__(self, X: Floats, has_intercept: bool) -> None:
        """Overwrite `X`, which is in Fortran order with any intercept first, and keep what it becomes as `Z`."""
        n_columns = X.shape[1]
        self._centre = np.zeros(n_columns)
        if has_intercept:
            # A middle value, unlike a mean, is not moved by an outlier and leaves a dummy's values exact.
            sample = np.sort(X[:: 1 + len(X) // _SAMPLE_ROWS, 1:], axis=0)
            self._centre[1:] = sample[len(sample) // 2]
            X[:, 1:] -= self._centre[1:]
        products = gram(X)
        self._lengths = np.sqrt(np.diag(products))
        self._raw_lengths = self._lengths + np.abs(self._centre) * np.sqrt(len(X))
        is_easy = (
            np.all(self._lengths > _ROUNDING * self._raw_lengths * _WELL_CONDITIONED**0.5)
            and np.linalg.cond(products / np.outer(self._lengths, self._lengths)) < _WELL_CONDITIONED
        )
        self._triangle = linalg.cholesky(products) if is_easy else _triangular_factor(X)
        self.kept = list(range(n_columns)) if is_easy else self.independent(range(n_columns))

        Q, R = np.linalg.qr(self._triangle[:, self.kept])
        # Each centred column of X as a combination of the kept ones.
        self._combinations = np.linalg.solve(R, Q.T @ self._triangle)
        self._rotation = None
        if not is_easy and self.kept:
            for place, column in enumerate(self.kept):
                X[:, place] = X[:, column]
            if np.linalg.cond(R / self._lengths[self.kept]) ** 2 >= _WELL_CONDITIONED:
                self._rotation = R / R[0, 0] if has_intercept else R
        self.Z = X[:, : len(self.kept)]
        self.to_coef = np.zeros((n_columns, len(self.kept)))
        self.to_coef[self.kept] = np.eye(len(self.kept))
        if self._rotation is not None:
            for rows in blocks(self.Z):
                self.Z[rows] = self._rotated(self.Z[rows])
            self.to_coef = self._rotated(self.to_coef[:, : len(self.kept)])
        self.to_coef[0] -= self._centre @ self.to_coef

    @property
    def is_mixed(self) -> bool:
        """Whether a column of Z may combine several of X."""
        return self._rotation is not None

    def independent(self, columns: Sequence[int]) -> list[int]:
        """Those of `columns` that are not combinations of earlier ones: R's rule for which to leave out."""
        size = min(len(self._triangle), len(columns))
        Q, R = np.zeros((len(self._triangle), size), order="F"), np.zeros((size, size))
        kept: list[int] = []
        for column in columns:
            rank = len(kept)
            rest, along = self._triangle[:, column].copy(), np.zeros(rank)
            for _ in range(2):  # once more removes what rounding left of the first projection
                overlap = Q[:, :rank].T @ rest
                rest -= Q[:, :rank] @ overlap
                along += overlap
            # A difference of two large columns carries their rounding, however small it is itself.
            combination = linalg.solve_triangular(R[:rank, :rank], along, check_finite=False) if rank else along
            noise = _ROUNDING * (self._raw_lengths[column] + np.abs(combination) @ self._raw_lengths[kept])
            length = np.linalg.norm(rest)
            if rank < size and length > max(_ALIASED * self._lengths[column], noise):
                Q[:, rank], R[:rank, rank], R[rank, rank] = rest / length, along, length
                kept.append(column)
        return kept

    def span(self, columns: Sequence[int]) -> Floats:
        """Independent directions of theta that make up the model with only these columns, any intercept among them."""
        chosen = self.independent(columns) if len(self.kept) < len(self._centre) else list(columns)
        directions = self._combinations[:, chosen]
        return directions if self._rotation is None else self._rotation @ directions

    def coordinates(self, X: Floats) -> Floats:
        """New rows of X as rows of Z."""
        return self._rotated((X - self._centre)[:, self.kept])

    def is_estimable(self, X: Floats) -> Bools:
        """Whether the aliased columns of new rows follow from the others as they did in the fitted rows."""
        aliased = np.setdiff1d(np.arange(X.shape[1]), self.kept)
        centred, combinations = X - self._centre, self._combinations[:, aliased]
        error = centred[:, aliased] - centred[:, self.kept] @ combinations
        typical = self._lengths / np.sqrt(len(self.Z))
        sizes = 1e-7 * (np.abs(centred) + typical) + 1e-12 * np.abs(self._centre)
        return np.asarray((np.abs(error) <= sizes[:, aliased] + sizes[:, self.kept] @ np.abs(combinations)).all(axis=1))

    def _rotated(self, rows: Floats) -> Floats:
        if self._rotation is None:
            return rows
        return np.asarray(linalg.solve_triangular(self._rotation, rows.T, trans="T", check_finite=False).T)


def _triangular_factor(X: Floats) -> Floats:
    """R of X = QR, a block of rows at a time, so that X is not copied."""
    R = np.empty((0, X.shape[1]))
    for rows in blocks(X):
        R = np.asarray(np.linalg.qr(np.vstack([R, X[rows]]), mode="r"))
    return R
