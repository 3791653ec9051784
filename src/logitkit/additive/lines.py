"""Straight lines with one shared variance, for tables too wide to give each number a curve."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from logitkit.additive.shrunken import CorrelatedTerm, Predictors
from logitkit.additive.terms import Curve, NumberAxis
from logitkit.arrays import Floats

_FIRST_TOTAL_VARIANCE = 4.0  # of the log-odds


class LineTerm(CorrelatedTerm):
    """A standardised column for each number, flat beyond its range, and then an indicator for each that has blanks."""

    def __init__(self, columns: Sequence[int], predictors: Predictors, weights: Floats, outputs: int) -> None:
        numbers = _stacked(columns, predictors)
        is_blank = np.isnan(numbers)
        self._low = np.fmin.reduce(numbers, axis=1)
        self._high = np.fmax.reduce(numbers, axis=1)
        self._blank_shares = is_blank @ weights / weights.sum()
        self._with_blanks = np.flatnonzero(self._blank_shares)
        self._ranges = np.where(self._high > self._low, self._high - self._low, 1.0)
        places = np.where(is_blank, 0.0, (numbers - self._low[:, None]) / self._ranges[:, None])  # from 0 to 1
        known_weights = ~is_blank @ weights
        self._means = places @ weights / known_weights
        variances = np.where(is_blank, 0.0, places - self._means[:, None]) ** 2 @ weights / known_weights
        self._scales = np.sqrt(np.where(variances > 0, variances, 1.0))
        super().__init__(tuple(columns), len(columns) + len(self._with_blanks), outputs)
        self.variance = min(self.variance, _FIRST_TOTAL_VARIANCE / len(columns))

    def encode(self, predictors: Predictors) -> Any:
        numbers = _stacked(self.columns, predictors).T
        is_blank = np.isnan(numbers)
        places = (numbers.clip(self._low, self._high) - self._low) / self._ranges
        standardised = np.where(is_blank, 0.0, (places - self._means) / self._scales)
        indicators = is_blank[:, self._with_blanks] - self._blank_shares[self._with_blanks]
        return sparse.csr_array(np.hstack([standardised, indicators]))

    def curves(self, errors: Floats) -> list[Curve]:
        """Every column of the design has mean zero, so these are centred as they stand."""
        blank_places = dict(zip(self._with_blanks.tolist(), range(len(self.columns), self.width), strict=True))
        curves = []
        for index, position in enumerate(self.columns):
            mean, blank_share = self._means[index], self._blank_shares[index]
            knots = np.unique([self._low[index], self._high[index]])
            slots = [*range(len(knots)), -1]
            basis = np.array(
                [[-mean, 1 - mean, 0] / self._scales[index], [-blank_share, -blank_share, 1 - blank_share]]
            )
            used = [index, blank_places[index]] if blank_share else [index]
            basis = basis[: len(used), slots]
            shares = np.array([(1 - mean) * (1 - blank_share), mean * (1 - blank_share), blank_share])[slots]
            spread = np.sqrt(errors[:, used] ** 2 @ basis**2)
            curves.append(
                Curve((position,), NumberAxis(knots, np.empty(0)), self.coef[:, used] @ basis, spread, shares)
            )
        return curves


def _stacked(columns: Sequence[int], predictors: Predictors) -> Floats:
    return np.array([predictors.columns[position] for position in columns], np.float64)
