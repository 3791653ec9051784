"""Well-conditioned coordinates for a design matrix, and the columns that add nothing to it.

A covariance is the inverse of a Gram matrix, which squares the condition number: with raw Unix times or powers of a
year no digit would survive. So columns are centred, and if they are still nearly dependent they are replaced by an
orthonormal basis from a QR factorisation. Everything is computed there and mapped back at the end.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import linalg

from logitkit.arrays import Bools, Floats
from logitkit.inference.models.engine import blocks, gram

# R's glm calls a column aliased when less than this share of it lies outside the span of those before it.
_ALIASED = 1e-11
_ROUNDING = 1e-14
# What an iterative regression on two groupings may leave of a column that they explain.
_REGRESSION_ERROR = 1e-10
# Up to this condition number, the inverse of the Gram matrix keeps nine digits.
_WELL_CONDITIONED = 1e6
_SAMPLE_ROWS = 1001
_ESTIMABLE = 1e-7


class Basis:
    """Coordinates ``theta`` for which ``Z @ theta == X @ (to_coef @ theta)``.

    Attributes
    ----------
    kept : list of int
        The columns of X that are not aliased. The other rows of `to_coef` are zero.
    to_coef : ndarray of shape (columns, kept)
    """

    def __init__(self, X: Floats, has_intercept: bool, noise: Floats | float = 0.0) -> None:
        """Overwrite `X`, which is in Fortran order with any intercept first, and keep what it becomes as `Z`.

        `noise` is the length of the error that each column carries, beyond its own rounding.
        """
        self._centre = np.zeros(X.shape[1])
        if has_intercept:
            self._centre[1:] = _centre(X[:, 1:])
        products = gram(X)
        self._lengths = np.sqrt(np.diag(products))
        self._noise = noise + _ROUNDING * (self._lengths + np.abs(self._centre) * np.sqrt(len(X)))
        self.kept = np.flatnonzero(self._lengths).tolist()
        is_easy = self._is_well_conditioned(products)
        if is_easy:
            self._triangle = np.zeros((len(self.kept), X.shape[1]))
            self._triangle[:, self.kept] = linalg.cholesky(products[np.ix_(self.kept, self.kept)])
        else:
            self._triangle = _triangular_factor(X)
            self.kept = self.independent(range(X.shape[1]))

        Q, R = np.linalg.qr(self._triangle[:, self.kept])
        # Each centred column of X as a combination of the kept ones.
        self._combinations = np.linalg.solve(R, Q.T @ self._triangle)
        for place, column in enumerate(self.kept):
            if place != column:
                X[:, place] = X[:, column]
        self.Z = X[:, : len(self.kept)]
        self._rotation = None
        if not is_easy and self.kept and np.linalg.cond(R / self._lengths[self.kept]) ** 2 >= _WELL_CONDITIONED:
            self._rotation = R / R[0, 0] if has_intercept else R
            for rows in blocks(self.Z):
                self.Z[rows] = self._rotated(self.Z[rows])
        self.to_coef = self._rotated(np.eye(X.shape[1])[:, self.kept])
        self.to_coef[0] -= self._centre @ self.to_coef

    @classmethod
    def within_groups(cls, X: Floats, remove_groups: Callable[[Floats], None]) -> "Basis":
        """For what `remove_groups` leaves of X. An intercept, or any column that the groups explain, is aliased."""
        centre = _centre(X)
        lengths = np.sqrt(np.einsum("ij,ij->j", X, X))
        noise = _REGRESSION_ERROR * lengths + _ROUNDING * np.abs(centre) * np.sqrt(len(X))
        remove_groups(X)
        X[:, np.sqrt(np.einsum("ij,ij->j", X, X)) <= noise] = 0
        return cls(X, has_intercept=False, noise=noise)

    @property
    def is_mixed(self) -> bool:
        """Whether a column of Z may combine several of X."""
        return self._rotation is not None

    def independent(self, columns: Sequence[int]) -> list[int]:
        """Those of `columns` that are not combinations of earlier ones: R's rule for which to leave out."""
        size = min(len(self._triangle), len(columns))
        Q = np.zeros((len(self._triangle), size), order="F")
        R = np.zeros((size, size))
        kept: list[int] = []
        for column in columns:
            rank = len(kept)
            rest = self._triangle[:, column].copy()
            along = np.zeros(rank)
            for _ in range(2):  # once more removes what rounding left of the first projection
                overlap = Q[:, :rank].T @ rest
                rest -= Q[:, :rank] @ overlap
                along += overlap
            # A difference of two large columns carries their rounding, however small it is itself.
            combination = linalg.solve_triangular(R[:rank, :rank], along, check_finite=False) if rank else along
            noise = self._noise[column] + np.abs(combination) @ self._noise[kept]
            length = np.linalg.norm(rest)
            if rank < size and length > max(_ALIASED * self._lengths[column], noise):
                Q[:, rank] = rest / length
                R[:rank, rank] = along
                R[rank, rank] = length
                kept.append(column)
        return kept

    def span(self, columns: Sequence[int]) -> Floats:
        """Independent directions of theta that make up the model with only these columns, any intercept among them."""
        chosen = self.independent(columns) if len(self.kept) < len(self._centre) else list(columns)
        directions = self._combinations[:, chosen]
        return directions if self._rotation is None else self._rotation @ directions

    def centred(self, X: Floats) -> Floats:
        """New rows of X, as the next two methods take them. A difference of two rows needs no centring."""
        return X - self._centre

    def coordinates(self, centred: Floats) -> Floats:
        """As rows of Z."""
        return self._rotated(centred[:, self.kept])

    def is_estimable(self, centred: Floats) -> Bools:
        """Whether the aliased columns of each row follow from the others as they did in the fitted rows."""
        aliased = np.setdiff1d(np.arange(centred.shape[1]), self.kept)
        combinations = self._combinations[:, aliased]
        error = centred[:, aliased] - centred[:, self.kept] @ combinations
        typical = (_ESTIMABLE * self._lengths + 100 * self._noise) / np.sqrt(len(self.Z))
        sizes = _ESTIMABLE * np.abs(centred) + typical
        return np.asarray((np.abs(error) <= sizes[:, aliased] + sizes[:, self.kept] @ np.abs(combinations)).all(axis=1))

    def _is_well_conditioned(self, products: Floats) -> bool:
        lengths = self._lengths[self.kept]
        if not self.kept or np.any(lengths <= self._noise[self.kept] * _WELL_CONDITIONED**0.5):
            return False
        correlations = products[np.ix_(self.kept, self.kept)] / np.outer(lengths, lengths)
        return bool(np.linalg.cond(correlations) < _WELL_CONDITIONED)

    def _rotated(self, rows: Floats) -> Floats:
        if self._rotation is None:
            return rows
        return np.asarray(linalg.solve_triangular(self._rotation, rows.T, trans="T", check_finite=False).T)


def _centre(X: Floats) -> Floats:
    """Subtract a middle value from each column. Unlike a mean, it ignores an outlier and leaves a dummy exact."""
    sample = np.sort(X[:: 1 + len(X) // _SAMPLE_ROWS], axis=0)
    centre: Floats = sample[len(sample) // 2]
    X -= centre
    return centre


def _triangular_factor(X: Floats) -> Floats:
    """R of X = QR, a block of rows at a time, so that X is not copied."""
    R = np.empty((0, X.shape[1]))
    for rows in blocks(X):
        R = np.asarray(np.linalg.qr(np.vstack([R, X[rows]]), mode="r"))
    return R
