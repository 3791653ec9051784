"""Proportional odds: logit P(Y <= j) = cut_j - x'b.

The intercept stands for minus the first cut, and the extra parameters are the other cuts' distances from it. With u and
l the log-odds at a row's upper and lower cuts, and F the logistic function, its probability is

    F(u) - F(l) = F(u) F(-l) (1 - exp(l - u)).

The right side has no cancellation, and its logarithm is three concave terms, each in one linear function of theta.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import special

from logitkit.arrays import Floats, Ints
from logitkit.inference.formula.sample import StudySample
from logitkit.inference.models.engine import gram
from logitkit.inference.models.likelihood import Classification, LogOdds, RowLikelihood
from logitkit.inference.models.logistic import variances


class _LogProbabilityTerm(NamedTuple):
    """One of the three terms of the log-probability, for rows of one class."""

    to_argument: Floats  # the term's argument is Z @ to_argument @ theta, apart from the offset
    values: Floats
    slopes: Floats
    curvatures: Floats


class ProportionalOdds(RowLikelihood):
    """`varying` frees more than the intercept: along these directions of Z, the coefficients differ from cut to cut."""

    title = "ordinal logistic regression (proportional odds)"

    def __init__(self, Z: Floats, sample: StudySample, varying: Floats | None = None) -> None:
        super().__init__(Z, sample)
        intercept = np.eye(Z.shape[1], 1)
        self._varying = intercept if varying is None else np.column_stack([intercept, varying])
        self.n_cuts = len(sample.classes) - 1
        self.n_extra = (self.n_cuts - 1) * self._varying.shape[1]
        self._members = [np.flatnonzero(sample.labels == label) for label in range(len(sample.classes))]
        self._blocks = [np.asfortranarray(Z.T[:, rows].T) for rows in self._members]

    def evaluate(self, theta: Floats) -> tuple[float, Floats]:
        value, gradient = 0.0, np.zeros(self.size)
        for label, (rows, Z) in enumerate(zip(self._members, self._blocks, strict=True)):
            weights = self.sample.row_weights[rows]
            for part in self._parts(theta, label, Z, rows):
                if not np.isfinite(part.values).all():
                    return -np.inf, np.zeros(self.size)
                value += float(weights @ part.values)
                gradient += (weights * part.slopes) @ Z @ part.to_argument
        return value, gradient

    def information(self, theta: Floats) -> Floats:
        information = np.zeros((self.size, self.size))
        for label, (rows, Z) in enumerate(zip(self._members, self._blocks, strict=True)):
            for part in self._parts(theta, label, Z, rows):
                products = gram(Z, self.sample.row_weights[rows] * part.curvatures)
                information += part.to_argument.T @ products @ part.to_argument
        return information

    def neutral(self) -> Floats:
        totals = np.bincount(self.sample.labels, self.sample.weights)
        cuts = special.logit(np.cumsum(totals)[:-1] / totals.sum())
        theta = np.zeros(self.size)
        theta[0] = -cuts[0] - (0 if self.sample.offset is None else np.median(self.sample.offset))
        theta[self.Z.shape[1] :][: self.n_cuts - 1] = cuts[1:] - cuts[0]
        return theta

    def reported(self, names: list[str], to_coef: Floats) -> tuple[list[str], Floats]:
        """The cuts, named as "low|high", take the intercept's place."""
        cut_names = [f"{low}|{high}" for low, high in pairwise(self.sample.classes)]
        intercept, slopes = np.split(self.gradients(to_coef), [1])
        distances = np.zeros((self.n_cuts, self.size))
        distances[1:, self.Z.shape[1] :] = np.eye(self.n_extra)
        return [*cut_names, *names[1:]], np.vstack([distances - intercept, slopes])

    def log_odds(self, scores: Floats, theta: Floats) -> Iterator[LogOdds]:
        cuts = np.concatenate([[-np.inf, 0], theta[self.Z.shape[1] :], [np.inf]])
        for label in [1] if self.n_cuts == 1 else range(self.n_cuts + 1):
            lower, upper = cuts[label] - scores[:, 0], cuts[label + 1] - scores[:, 0]
            width = cuts[label + 1] - cuts[label]
            log_inside = special.log_expit(upper) + special.log_expit(-lower) + np.log(-np.expm1(-width))
            log_outside = np.logaddexp(special.log_expit(lower), special.log_expit(-upper))
            by_cut = np.zeros((len(scores), len(cuts)))
            for place, sign, argument in ((label, -1, lower), (label + 1, 1, upper)):
                log_density = special.log_expit(argument) + special.log_expit(-argument)
                by_cut[:, place] = sign * np.exp(log_density - log_inside - log_outside)
            yield LogOdds(log_inside - log_outside, -by_cut.sum(axis=1, keepdims=True), by_cut[:, 2:-1])

    def as_classification(self, X: Floats, has_intercept: bool, theta: Floats) -> Classification:
        """Each row lies below its upper cut and above its lower one."""
        labels = self.sample.labels
        below, above = np.flatnonzero(labels < self.n_cuts), np.flatnonzero(labels > 0)
        cuts = np.concatenate([labels[below], labels[above] - 1])
        columns = np.column_stack([X[np.concatenate([below, above])], cuts[:, None] == np.arange(1, self.n_cuts)])
        return Classification(columns, np.repeat([0, 1], [len(below), len(above)]), 2, fit_intercept=True)

    def row_gradients(self, theta: Floats, rows: slice) -> Floats:
        positions = np.arange(*rows.indices(len(self.Z)))
        gradients = np.zeros((len(positions), self.size))
        for chosen, Z, parts in self._by_class(theta, positions):
            gradients[chosen] = sum(part.slopes[:, None] * (Z @ part.to_argument) for part in parts)
        return gradients

    def information_factors(self, theta: Floats, rows: Ints, axes: Floats) -> Floats:
        factors = np.zeros((len(rows), 3, axes.shape[1]))
        for chosen, Z, parts in self._by_class(theta, rows):
            for line, part in enumerate(parts):
                factors[chosen, line] = np.sqrt(part.curvatures)[:, None] * (Z @ (part.to_argument @ axes))
        return factors

    def crossed_mass(self, theta: Floats) -> float:
        """Cuts that vary may cross in some rows. This sums the negative probabilities that they then give."""
        offset = 0 if self.sample.offset is None else self.sample.offset
        cumulative = (special.expit(self.Z @ (self._to_cut(cut) @ theta) - offset) for cut in range(self.n_cuts))
        return float(sum(self.sample.row_weights @ np.maximum(low - high, 0) for low, high in pairwise(cumulative)))

    def _to_cut(self, cut: int) -> Floats:
        """The map from theta to the coefficients of Z in logit P(Y <= cut)."""
        width = self.Z.shape[1]
        mapping = -np.eye(width, self.size)
        if cut > 0:
            mapping[:, width + cut - 1 :: self.n_cuts - 1] = self._varying
        return mapping

    def _by_class(self, theta: Floats, rows: Ints) -> Iterator[tuple[Ints, Floats, list[_LogProbabilityTerm]]]:
        labels = self.sample.labels[rows]
        for label in np.unique(labels).tolist():
            chosen = np.flatnonzero(labels == label)
            Z = self.Z[rows[chosen]]
            yield chosen, Z, self._parts(theta, label, Z, rows[chosen])

    def _parts(self, theta: Floats, label: int, Z: Floats, rows: Ints) -> list[_LogProbabilityTerm]:
        offset = 0 if self.sample.offset is None else self.sample.offset[rows]
        parts = []
        for cut, sign in ((label, 1), (label - 1, -1)):
            if 0 <= cut < self.n_cuts:
                to_argument = sign * self._to_cut(cut)
                argument = Z @ (to_argument @ theta) - sign * offset
                values = np.minimum(argument, 0) - np.log1p(np.exp(-np.abs(argument)))
                parts.append(_LogProbabilityTerm(to_argument, values, -np.expm1(values), variances(argument)))
        if len(parts) == 2:
            to_width = parts[0].to_argument + parts[1].to_argument
            with np.errstate(all="ignore"):
                slopes = 1 / np.expm1(Z @ (to_width @ theta))
                parts.append(_LogProbabilityTerm(to_width, -np.log1p(slopes), slopes, slopes * (1 + slopes)))
        return parts
