"""Solving with a Gram matrix that may be badly scaled or singular."""

import numpy as np
from scipy.linalg import blas, lapack

from logitkit.arrays import Floats
from logitkit.kernels import lasso
from logitkit.kernels.triangular import LEAST_PIVOT

LARGEST_HESSIAN = 3000  # parameters: 72 MB a copy


def equilibrate(matrix: Floats, diagonal: Floats) -> Floats:
    """Scale `matrix` in place so that `diagonal`, which replaces its own, becomes ones. Returns the scales.

    A zero on the diagonal gets scale zero, so that its variable never moves.
    """
    scales = np.empty(len(diagonal))
    lasso.equilibrate(matrix, diagonal, scales)
    return scales


class Cholesky:
    """The factor of a matrix with a unit diagonal, to which `damping` is added if it is singular."""

    def __init__(self, matrix: Floats) -> None:
        self.damping = 0.0
        factor = lapack.spotrf if matrix.dtype == np.float32 else lapack.dpotrf
        self.lower, failed = factor(matrix.T, 1, 0)
        pivots = self.lower.diagonal()
        failed = failed or pivots[pivots.argmin()] ** 2 < LEAST_PIVOT
        while failed:
            self.damping = self.damping * 100 or LEAST_PIVOT
            self.lower[:] = matrix.T
            np.fill_diagonal(self.lower, 1 + self.damping)
            self.lower, failed = factor(self.lower, 1, 0, 1)

    def solve(self, vector: Floats) -> Floats:
        # Two triangular solves: for one right-hand side, LAPACK's dpotrs repacks the whole factor.
        solution: Floats = blas.dtrsv(self.lower, blas.dtrsv(self.lower, vector, 1, 0, 1), 1, 0, 1, 1)
        return solution

    def hidden_gain(self, solution: Floats) -> float:
        return hidden_gain(self.damping, solution)


def hidden_gain(damping: float, solution: Floats) -> float:
    """What damping may have kept out of a decrement, for curvatures down to a millionth of the damping."""
    return 0.5e6 * damping * float(solution @ solution)
