"""Firth's penalised likelihood (1993), whose maximum is finite whatever the data.

The penalty is not concave: a row of high leverage can raise a second peak, at which that row keeps its weight.
"""

import contextlib
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg, special

from logitkit.arrays import Floats
from logitkit.errors import InputError
from logitkit.inference.models.engine import BinomialRows, gram
from logitkit.inference.models.estimate import MaximumLikelihood
from logitkit.inference.models.estimation import TOO_EXTREME
from logitkit.inference.models.logistic import Logistic, squared_lengths, variances, with_pseudo_counts
from logitkit.inference.models.maximiser import Position, climb, inverse_root

# How much collinearity may inflate a standard error before each factorisation is too inexact.
_MOST_FOR_CHOLESKY = 1e2
_MOST_FOR_QR = 1e10
_LARGEST_ERROR = 1e150
_HIGH_LEVERAGE = 0.1
# In standard errors.
_ROUGH = 1e-2
_FINE = 1e-10


class HigherPeakError(InputError):
    """A refit beat the estimate, which was therefore only a local maximum."""

    def __init__(self, theta: Floats) -> None:
        super().__init__("The penalised likelihood has several peaks. Transform or remove extreme values.")
        self.theta = theta


class FirthLikelihood(Logistic):
    """Adds half the log-determinant of the information, whose gradient is Z' (h (1/2 - p)) for the leverages h."""

    @cached_property
    def _rows(self) -> BinomialRows:
        return BinomialRows(self.sample)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_rows"}

    def evaluate(self, theta: Floats) -> tuple[float, Floats]:
        scores = self.scores(theta)[:, 0]
        weights = self._curvatures(scores)
        try:
            root = self._root(weights)
        except np.linalg.LinAlgError:
            return -np.inf, np.zeros(self.size)
        value, residuals = self._rows.value_and_residuals(scores)
        pull = weights * squared_lengths(self.Z, root) * (0.5 - special.expit(scores))
        return value - float(np.log(np.abs(root.diagonal())).sum()), (residuals + pull) @ self.Z

    def root(self, theta: Floats) -> Floats:
        """`inverse_root` of the information."""
        return self._root(self._curvatures(self.scores(theta)[:, 0]))

    def _curvatures(self, scores: Floats) -> Floats:
        """The engine takes a far-off row's curvature for zero, but its logarithm is what the penalty needs."""
        return self.sample.draws * variances(scores)

    def _root(self, weights: Floats) -> Floats:
        """Where few rows keep any weight, this needs the digits that QR saves."""
        information = gram(self.Z, weights)

        def inflation(root: Floats) -> float:
            with np.errstate(over="ignore", invalid="ignore"):
                return float(np.max(np.abs(root) * np.sqrt(information.diagonal())[:, None]))

        with contextlib.suppress(np.linalg.LinAlgError):
            if inflation(root := inverse_root(information)) < _MOST_FOR_CHOLESKY:
                return root
        heaviest_first = np.argsort(-weights)
        triangle = np.linalg.qr((self.Z * np.sqrt(weights)[:, None])[heaviest_first], mode="r")
        root, failure = linalg.lapack.dtrtri(triangle)
        if failure or not inflation(root) < _MOST_FOR_QR or np.abs(root).max() > _LARGEST_ERROR:
            raise np.linalg.LinAlgError
        return np.asarray(root)

    def nearly_unpenalised(self, start: Floats, span: Floats) -> Floats:
        """About where the likelihood alone is greatest along `span`, kept finite."""
        padded = Logistic(self.Z, with_pseudo_counts(self.sample, self.sample.successes, self.sample.draws))
        root = inverse_root(gram(self.Z, self.sample.draws / 4))
        directions = root @ np.linalg.qr(linalg.solve_triangular(root, span))[0]
        return climb(padded, Position.at(padded, start), directions, _ROUGH).theta


class FirthEstimate(MaximumLikelihood):
    likelihood: FirthLikelihood

    @property
    def unpenalised_value(self) -> float:
        return Logistic.evaluate(self.likelihood, self.theta)[0]

    def _highest(self, peak: Position, directions: Floats) -> Position:
        """Look for a better peak where the penalty is greatest, and where the likelihood is."""
        if not self._may_have_other_peaks:
            return peak
        Z = self.likelihood.Z
        flattest = peak.theta - directions @ np.linalg.lstsq(Z @ directions, Z @ peak.theta)[0]
        likeliest = self.likelihood.nearly_unpenalised(flattest, directions)
        starts = [self._start_at(theta) for theta in (flattest, likeliest)]
        peaks = [self._refit(start, directions) for start in starts if np.isfinite(start.value)]
        return max([peak, *peaks], key=lambda position: position.value)

    @cached_property
    def _may_have_other_peaks(self) -> bool:
        likelihood, zero = self.likelihood, self.likelihood.neutral()
        leverages = [likelihood.leverages(self.theta, self.root), likelihood.leverages(zero, likelihood.root(zero))]
        return bool(np.max(likelihood.sample.row_weights * np.array(leverages)) > _HIGH_LEVERAGE)

    def _refit(self, start: Position, directions: Floats) -> Position:
        position = super()._refit(start, directions)
        if position.value > self.value + 1e-6 + 1e-12 * abs(self.value):
            raise HigherPeakError(position.theta)
        return position


def firth_estimate(likelihood: FirthLikelihood, start: Floats | None = None) -> FirthEstimate:
    """The penalty peaks at zero, so unless told where, the climb starts both there and near the likelihood's top."""
    zero = likelihood.neutral()
    starts = [zero, likelihood.nearly_unpenalised(zero, np.eye(likelihood.size))] if start is None else [start]
    peaks = []
    for theta in starts:
        position = Position.at(likelihood, theta)
        # The curvature at the start is a rough guide, so it is renewed near the top.
        for precision in (_ROUGH, _FINE):
            if np.isfinite(position.value):
                position = climb(likelihood, position, likelihood.root(position.theta), precision)
        peaks.append(position)
    best = max(peaks, key=lambda peak: peak.value)
    if not np.isfinite(best.value):
        raise InputError(f"No standard error can be computed. {TOO_EXTREME}")
    return FirthEstimate(likelihood, best.theta, likelihood.root(best.theta), best.value)
