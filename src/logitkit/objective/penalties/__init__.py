"""Penalties on the coefficients: a quadratic part, and perhaps a part that is not smooth."""

from typing import Any

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.errors import InputError
from logitkit.objective.penalties.base import Penalty
from logitkit.objective.penalties.bounds import BoundedLasso
from logitkit.objective.penalties.groups import GroupLasso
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
    groups: Ints | None = None,
    matrix: Any = None,
) -> Penalty:
    """alpha * sum(factors * (l1_ratio * |w| + (1 - l1_ratio) / 2 * w^2)), where w is scales * theta.

    `bounds` has the lowest and the highest value of each column of theta. With a `matrix` P, sum(w^2) becomes
    w'Pw, and a column's factor scales its row and its column of P by the factor's root. With `groups`, a whole
    number for each column, sum(factors * |w|) becomes the sum over groups of sqrt(size) * norm(factors * w).
    """
    strengths = np.zeros(len(factors) + 1)
    strengths[:-1] = factors
    l1 = strengths * (alpha * l1_ratio)
    l2 = strengths * (alpha * (1 - l1_ratio))
    if scales is not None:
        l1[:-1] *= scales
        l2[:-1] *= scales**2
    quadratic = Ridge(l2) if matrix is None else matrix_ridge(matrix, np.sqrt(l2[:-1]))
    if bounds is not None and np.isfinite(bounds).any():
        if groups is not None:
            raise InputError("bounds and penalty_groups cannot be used together. Leave out one of them.")
        return BoundedLasso(quadratic, l1, np.column_stack([bounds, [-np.inf, np.inf]]))
    if groups is not None and l1.any():
        _, labels, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        l1[:-1] *= np.sqrt(sizes)[labels]
        return GroupLasso.of(quadratic, l1, np.append(labels, 0))
    return Lasso(quadratic, l1) if l1_ratio and np.count_nonzero(l1) else Penalty(quadratic)
