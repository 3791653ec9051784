"""A curve or a pair while it is being learned: its variances, and the basis that they give the engine.

With prior covariance K = T T' for the values, the coefficients of the basis T have a plain ridge penalty. T is chosen
so that their information is diagonal too. Directions that the data says next to nothing about are then easy to leave
out, and the engine's diagonal preconditioner solves each term exactly.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from logitkit.additive.evidence import VARIANCES, Evidence, Outputs, VarianceChooser, eigen, typical_variance
from logitkit.additive.priors import Component, PairSide, pair_components
from logitkit.additive.purifying import without_additive_part
from logitkit.additive.terms import Axis, NumberAxis
from logitkit.arrays import Bools, Floats
from logitkit.data.binned import BandedGram

_LEAST_INFORMATION = 0.03  # over the prior's: the fit along a direction with less is shrunk to under 3% of its size
_DEPARTURES = {"trend": 1.0, "bend": 0.5, "rough": 0.1}  # from a straight line, and their relative variances
_ANY_SLOPE = 1.0  # a variance that lets the line be as steep as it likes
_DETAILS = ("rough", "repeat")  # dear to judge, and of no use until the broad shapes are right


class LocalModel(NamedTuple):
    """The log-likelihood near the present fit, as a quadratic in the coefficients of some shapes."""

    information: Floats  # (shapes, shapes)
    scores: Floats  # (shapes, outputs): the gradient at zero

    def evidence(self, deviations: Floats, other_deviations: Floats, outputs: Outputs) -> Evidence:
        """For the shapes with `deviations`, which are relative, with those of `other_deviations` integrated out."""
        [own] = deviations.nonzero()
        [others] = (other_deviations * (deviations == 0)).nonzero()
        information = self.information[own][:, own]
        scores = self.scores[own]
        if len(others):
            lines = self.information[others]
            precision = lines[:, others]
            precision.flat[:: len(others) + 1] += other_deviations[others] ** -2
            shared = lines[:, own]
            explained = lapack.dposv(precision, shared)[1].T
            information -= explained @ shared
            scores -= explained @ self.scores[others]
        scales = deviations[own, None]
        sizes, directions = eigen(scales * information * scales.T)
        return Evidence.of(sizes, np.square(directions.T @ (scales * scores)).sum(axis=1), outputs)


class Smooth(ABC):
    """Its values, a line for each output, are `coef` times the `basis`."""

    def __init__(
        self, columns: tuple[int, ...], axes: tuple[Axis, ...], components: list[Component], outputs: int
    ) -> None:
        self.columns = columns
        self.axes = axes
        self.shapes = np.hstack([component.shapes for component in components])
        self._kinds = [component.kind for component in components]
        self._widths = np.array([component.shapes.shape[1] for component in components])
        self.variances: dict[str, float] = {}  # by kind of component. One that is missing is absent.
        self.basis = np.empty((len(self.shapes), 0))
        self.information = np.empty(0)  # of each function in the basis
        self.coef = np.empty((outputs, 0))
        self.values = np.zeros((outputs, len(self.shapes)))
        self.gain = 0.0  # in log marginal likelihood, from having this term
        self.precision: Floats | None = None  # of the coefficients' prior, where it is not the identity
        self.is_bounded: Bools | None = None  # the coefficients that may not be negative

    def deviations(self, variances: dict[str, float]) -> Floats:
        """The prior's standard deviation for each shape."""
        return np.sqrt([variances.get(kind, 0.0) for kind in self._kinds]).repeat(self._widths)

    def centred_shapes(self, gram: BandedGram) -> Floats:
        """The intercept takes whatever is constant, so the shapes are measured from their means."""
        totals = gram.totals()
        return np.asarray(self.shapes - totals @ self.shapes / totals.sum())

    def local_model(self, shapes: Floats, gram: BandedGram, residual_sums: Floats) -> LocalModel:
        weighted = gram.times(shapes)
        return LocalModel(shapes.T @ weighted, (self.values @ weighted + residual_sums @ shapes).T)

    @abstractmethod
    def choose_variances(
        self, gram: BandedGram, residual_sums: Floats, outputs: Outputs, chooser: VarianceChooser, in_detail: bool
    ) -> None:
        """One component at a time, with the other terms held fixed."""

    def renew_basis(self, gram: BandedGram, residual_sums: Floats, outputs: Outputs) -> Floats:
        """For the present variances, keeping the values as nearly as it can. Returns what the intercepts take over."""
        deviations = self.deviations(self.variances)
        [used] = deviations.nonzero()
        shapes = self.centred_shapes(gram)[:, used] * deviations[used]
        local = self.local_model(shapes, gram, residual_sums)
        information, rotation = eigen(local.information)
        is_kept = information >= min(_LEAST_INFORMATION, information[-1])
        self.basis = shapes @ rotation[:, is_kept]
        self.information = information[is_kept]
        squared_scores = np.square(local.scores.T @ rotation[:, is_kept]).sum(axis=0)
        doubled = squared_scores / (1 + self.information) - outputs.free * np.log1p(self.information)
        self.gain = outputs.balance * float(doubled.sum()) / 2
        totals = gram.totals()
        means = self.values @ totals / totals.sum()
        self.set_coef(self.values @ gram.times(self.basis) / np.maximum(self.information, VARIANCES[1]))
        return np.asarray(means)

    @property
    def freedom(self) -> float:
        """The effective number of parameters, for one output."""
        return float((self.information / (1 + self.information)).sum())

    def set_coef(self, coef: Floats) -> None:
        self.coef = coef
        self.values = coef @ self.basis.T

    def widen_prior(self, factor: float) -> None:
        """Multiply every variance by `factor`, keeping the values."""
        self.variances = {kind: factor * variance for kind, variance in self.variances.items()}
        self.basis = self.basis * np.sqrt(factor)
        self.information = self.information * factor
        self.coef = self.coef / np.sqrt(factor)

    def set_bounded_basis(self, basis: Floats, coef: Floats, precision: Floats, is_bounded: Bools) -> None:
        self.basis = basis
        self.precision = precision
        self.is_bounded = is_bounded
        self.set_coef(coef)


class CurveSmooth(Smooth):
    def __init__(self, position: int, axis: NumberAxis, components: list[Component], outputs: int) -> None:
        super().__init__((position,), (axis,), components, outputs)
        self.axis = axis
        # For a first fit. Judged against an empty model, every column would claim what its correlates explain.
        starting = ("trend", "bend", "blank") if "trend" in self._kinds else ("slope", "blank")
        self.variances = {kind: typical_variance(kind) for kind in starting if kind in self._kinds}
        self.doubted: dict[str, float] = {}  # the variances of components that are more likely absent than not

    def choose_variances(
        self, gram: BandedGram, residual_sums: Floats, outputs: Outputs, chooser: VarianceChooser, in_detail: bool
    ) -> None:
        local = self.local_model(self.centred_shapes(gram), gram, residual_sums)
        self.doubted = {}
        is_curved = "trend" in self._kinds and self._is_curved(local, outputs, chooser)
        for kind in self._kinds:
            if (kind in _DEPARTURES and not is_curved) or (kind in _DETAILS and not in_detail):
                continue
            evidence = local.evidence(self.deviations({kind: 1.0}), self.deviations(self.variances), outputs)
            chosen = chooser.choose(self.columns, kind, evidence)
            self.variances.pop(kind, None)
            # Averaging over the doubt predicts better, so a jump is left out only to keep a straight line whole.
            is_kept = chosen.is_present or (is_curved and kind == "spike")
            (self.variances if is_kept else self.doubted)[kind] = chosen.variance

    def _is_curved(self, local: LocalModel, outputs: Outputs, chooser: VarianceChooser) -> bool:
        """Whether there is more to the curve than any straight line. If not, the departures from one are dropped."""
        with_any_line = self.variances | {"slope": max(sum(self.variances.values()), _ANY_SLOPE)}
        evidence = local.evidence(self.deviations(_DEPARTURES), self.deviations(with_any_line), outputs)
        chosen = chooser.choose(self.columns, "curved", evidence)
        if not chosen.is_present:
            self.variances = {kind: own for kind, own in self.variances.items() if kind not in _DEPARTURES}
            self.doubted = {kind: chosen.if_present * relative for kind, relative in _DEPARTURES.items()}
        return chosen.is_present


class PairSmooth(Smooth):
    """Its shapes hold nothing, over the rows, that a function of one column plus a function of the other could."""

    def __init__(
        self, columns: tuple[int, ...], sides: tuple[PairSide, PairSide], rows: BandedGram, outputs: int, shapes: int
    ) -> None:
        super().__init__(columns, (sides[0].axis, sides[1].axis), pair_components(*sides, most=shapes), outputs)
        self.shapes = without_additive_part(self.shapes, rows)
        self.variances = {kind: typical_variance(kind) for kind in self._kinds}

    def own_shapes(self, gram: BandedGram) -> Floats:
        """What the main effects could not make up for. The fit's curvature weighs the rows unequally, so this is less
        than the whole shapes, whose evidence would pay for directions that the main effects have already used up."""
        return without_additive_part(self.shapes, gram)

    def choose_variances(
        self, gram: BandedGram, residual_sums: Floats, outputs: Outputs, chooser: VarianceChooser, in_detail: bool
    ) -> None:
        local = self.local_model(self.own_shapes(gram), gram, residual_sums)
        for kind in self._kinds:
            evidence = local.evidence(self.deviations({kind: 1.0}), self.deviations(self.variances), outputs)
            chosen = chooser.choose(self.columns, kind, evidence)
            self.variances[kind] = chosen.variance
        # The free shapes come last. Where the plain ones say it all, the pair reads better without their noise.
        if not chosen.is_present and len(self._kinds) > 1:
            del self.variances["pair"]
