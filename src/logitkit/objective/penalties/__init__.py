"""Penalties on the coefficients: a quadratic part, and perhaps a part that is not smooth."""

from typing import Any

import numpy as np

from logitkit.arrays import Floats
from logitkit.objective.penalties.base import Penalty
from logitkit.objective.penalties.bounds import BoundedLasso
from logitkit.objective.penalties.lasso import Lasso
from logitkit.objective.penalties.matrix import matrix_ridge
from logitkit.objective.penalties.quadratic import Ridge

__all__ = ["Lasso", "Penalty", "Ridge", "elastic_net"]


def elastic_net(
    alpha: float,
    l1_ratio: float,
    factors: Floats,
    scales: Floats | None = None,
    *,
    bounds: tuple[Floats, Floats] | None = None,
    matrix: Any = None,
) -> Penalty:
    """alpha * sum(factors * (l1_ratio * |w| + (1 - l1_ratio) / 2 * w^2)), where w is scales * theta.

    `bounds` has the lowest and the highest value of each column of theta. With a `matrix` P, sum(w^2) becomes
    w'Pw, and a column's factor scales its row and its column of P by the factor's root.
    """
    l1, l2 = np.zeros((2, len(factors) + 1))
    l1[:-1] = alpha * l1_ratio * factors
    l2[:-1] = alpha * (1 - l1_ratio) * factors
    if scales is not None:
        l1[:-1] *= scales
        l2[:-1] *= scales**2
    quadratic = Ridge(l2) if matrix is None else matrix_ridge(matrix, np.sqrt(l2[:-1]))
    if bounds is not None and np.isfinite(bounds).any():
        return BoundedLasso(quadratic, l1, np.column_stack([bounds, [-np.inf, np.inf]]))
    return Lasso(quadratic, l1) if l1.any() else Penalty(quadratic)
