"""Penalties on the coefficients: a quadratic part, and perhaps a part that is not smooth."""

import numpy as np

from logitkit.arrays import Floats
from logitkit.objective.penalties.base import Penalty
from logitkit.objective.penalties.bounds import BoundedLasso
from logitkit.objective.penalties.lasso import Lasso
from logitkit.objective.penalties.quadratic import Quadratic, Ridge

__all__ = ["Lasso", "Penalty", "Ridge", "elastic_net"]


def elastic_net(
    alpha: float,
    l1_ratio: float,
    factors: Floats,
    scales: Floats | None = None,
    *,
    bounds: tuple[Floats, Floats] | None = None,
) -> Penalty:
    """alpha * sum(factors * (l1_ratio * |w| + (1 - l1_ratio) / 2 * w^2)), where w is scales * theta.

    `bounds` has the lowest and the highest value of each column of theta.
    """
    l1, l2 = np.zeros((2, len(factors) + 1))
    l1[:-1] = alpha * l1_ratio * factors
    l2[:-1] = alpha * (1 - l1_ratio) * factors
    if scales is not None:
        l1[:-1] *= scales
        l2[:-1] *= scales**2
    quadratic: Quadratic = Ridge(l2)
    if bounds is not None and np.isfinite(bounds).any():
        return BoundedLasso(quadratic, l1, np.column_stack([bounds, [-np.inf, np.inf]]))
    return Lasso(quadratic, l1) if l1.any() else Penalty(quadratic)
