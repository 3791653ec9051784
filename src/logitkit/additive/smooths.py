"""A curve or a pair while it is being learned: its variances, and the basis that they give the engine.

With prior covariance K = T T' for the values, the coefficients of the basis T have a plain ridge penalty. T is chosen
so that their information is diagonal too. Directions that the data says next to nothing about are then easy to leave
out, and the engine's diagonal preconditioner solves each term exactly.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from logitkit.additive.evidence import VARIANCES, Evidence, Outputs, VarianceChooser
from logitkit.additive.priors import Component
from logitkit.additive.terms import Axis
from logitkit.arrays import Floats
from logitkit.data.binned import BandedGram

_LEAST_INFORMATION = 0.03  # over the prior's: the fit along a direction with less is shrunk to under 3% of its size


class Quadratic(NamedTuple):
    """The log-likelihood near the present fit, in the coefficients of some shapes."""

    information: Floats  # (shapes, shapes)
    scores: Floats  # (shapes, outputs): the gradient at zero


def eigen(symmetric: Floats) -> tuple[Floats, Floats]:
    """Eigenvalues, increasing and not negative, and their vectors. For small matrices LAPACK is best called bare."""
    values, vectors, _ = lapack.dsyevd(symmetric)
    return np.maximum(values, 0), vectors


class Smooth:
    def __init__(self, columns: tuple[int, ...], axes: tuple[Axis, ...], components: list[Component], outputs: int):
        self.columns = columns
        self.axes = axes
        self.kinds = [component.kind for component in components]
        self.shapes = np.hstack([component.shapes for component in components])
        self._widths = [component.shapes.shape[1] for component in components]
        self._spans = [slice(first, end) for first, end in pairwise(np.cumsum([0, *self._widths]).tolist())]
        self.variances = np.zeros(len(components))
        self.averaged_variances = np.zeros(len(components))
        self.basis = np.empty((len(self.shapes), 0))
        self.information = np.empty(0)  # of each function in the basis
        self.values = np.zeros((outputs, len(self.shapes)))
        self.coef = np.empty((outputs, 0))
        self.gain = 0.0  # in log marginal likelihood, from having this term

    def deviations(self, variances: Floats) -> Floats:
        """The prior's standard deviation for each shape."""
        return np.repeat(np.sqrt(variances), self._widths)

    def centred_shapes(self, gram: BandedGram) -> Floats:
        """The intercept takes whatever is constant, so the shapes are measured from their means."""
        totals = gram.totals()
        return np.asarray(self.shapes - totals @ self.shapes / totals.sum())

    def update(self, gram: BandedGram, residual_sums: Floats, outputs: Outputs, chooser: VarianceChooser) -> Floats:
        """Choose the variances with the other terms held fixed. Returns what the intercepts must take over."""
        shapes = self.centred_shapes(gram)
        weighted = gram.times(shapes)
        fitted = weighted.T @ self.values.T
        whole = Quadratic(shapes.T @ weighted, fitted + (residual_sums @ shapes).T)
        for index, kind in enumerate(self.kinds):
            choice = chooser.choose(self.columns, kind, self._evidence(index, whole, outputs))
            self.variances[index] = choice.variance
            self.averaged_variances[index] = choice.averaged
        deviations = self.deviations(self.variances)
        used = np.flatnonzero(deviations)
        information, rotation = eigen(whole.information[used][:, used] * np.outer(deviations[used], deviations[used]))
        kept = information >= min(_LEAST_INFORMATION, information[-1])
        mixing = deviations[used, None] * rotation[:, kept]
        self.basis = shapes[:, used] @ mixing
        self.information = information[kept]
        self.coef = fitted[used].T @ mixing / np.maximum(self.information, VARIANCES[1])
        squared_scores = np.square(whole.scores[used].T @ mixing).sum(axis=0)
        doubled = squared_scores / (1 + self.information) - outputs.free * np.log1p(self.information)
        self.gain = outputs.balance * float(doubled.sum()) / 2
        totals = gram.totals()
        return np.asarray(self.values @ totals / totals.sum())

    def _evidence(self, index: int, whole: Quadratic, outputs: Outputs) -> Evidence:
        """For one component, with the others integrated out at their present variances."""
        own = self._spans[index]
        information, scores = whole.information[own, own], whole.scores[own]
        deviations = self.deviations(self.variances)
        deviations[own] = 0
        others = np.flatnonzero(deviations)
        if len(others):
            lines = whole.information[others]
            precision = lines[:, others]
            precision.flat[:: len(others) + 1] += deviations[others] ** -2
            explained = np.linalg.solve(precision, lines[:, own]).T
            information = information - explained @ lines[:, own]
            scores = scores - explained @ whole.scores[others]
        sizes, directions = eigen(information)
        return Evidence.of(sizes, np.square(directions.T @ scores).sum(axis=1), outputs)

    def set_coef(self, coef: Floats) -> None:
        self.coef = coef
        self.values = coef @ self.basis.T
