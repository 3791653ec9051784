"""From a sample and the options to a fitted model: the one place that says which likelihood and covariance apply."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from logitkit.arrays import Bools
from logitkit.errors import InputError, option
from logitkit.inference.formula.ambiguity import (
    refuse_a_dummy_for_each_set,
    refuse_codes_for_missing,
    refuse_numbers_as_text,
)
from logitkit.inference.formula.design import Design, build_design
from logitkit.inference.formula.materializer import MOST_COEFFICIENTS
from logitkit.inference.formula.sample import StudySample
from logitkit.inference.models.absorbed import AbsorbedLikelihood
from logitkit.inference.models.basis import Basis
from logitkit.inference.models.conditional import ConditionalLikelihood
from logitkit.inference.models.covariance import Covariance
from logitkit.inference.models.estimate import MaximumLikelihood
from logitkit.inference.models.estimation import maximum_likelihood
from logitkit.inference.models.firth import FirthLikelihood, firth_estimate
from logitkit.inference.models.goodness import Goodness, goodness_of_fit, null_likelihood
from logitkit.inference.models.groups import GroupIntercepts, GroupRegression, informative_rows
from logitkit.inference.models.likelihood import Likelihood
from logitkit.inference.models.logistic import Logistic
from logitkit.inference.models.ordinal import ProportionalOdds
from logitkit.inference.models.overdispersion import Dispersion, dispersion_of, overdispersed_covariance
from logitkit.inference.models.random_intercept import random_intercept_estimate
from logitkit.inference.models.sandwich import sandwich_covariance
from logitkit.inference.models.survey import survey_covariance
from logitkit.inference.options import LEVERAGE_CORRECTED, StudyOptions
from logitkit.text import listed


@dataclass(frozen=True, eq=False)
class StudyFit:
    """Everything that is known of a fitted model. `drawn` has every complete row, and `sample` those that inform it."""

    options: StudyOptions
    drawn: StudySample
    design: Design
    basis: Basis
    estimate: MaximumLikelihood
    covariance: Covariance

    @property
    def likelihood(self) -> Likelihood:
        return self.estimate.likelihood

    @property
    def sample(self) -> StudySample:
        return self.likelihood.sample

    @property
    def counted(self) -> StudySample:
        """The rows that count as used. As in R, a matched set with one outcome does, and an absorbed group does not."""
        return self.drawn if self.options.has("matched") else self.sample

    @property
    def has_intercept(self) -> bool:
        """Whether the first column of the basis is the formula's intercept."""
        return self.design.has_intercept and not self.options.has_group_intercepts

    @property
    def slope_columns(self) -> list[int]:
        """The design's columns that have a coefficient, apart from the intercept."""
        return self.basis.kept[int(self.has_intercept) :]

    @cached_property
    def aliased(self) -> list[str]:
        """The columns that have no coefficient, and the terms that have no column."""
        kept = set(self.basis.kept)
        terms = [term for term in self.design.terms if term.factors]
        columns = [self.design.names[column] for term in terms for column in term.columns if column not in kept]
        return columns + [term.name for term in terms if not term.columns]

    @cached_property
    def dispersion(self) -> Dispersion | None:
        return dispersion_of(self.estimate) if _can_show_dispersion(self.options) else None

    @cached_property
    def goodness(self) -> Goodness:
        return goodness_of_fit(self.estimate, self.counted.n_observations, is_conditional=self.options.has("matched"))

    @cached_property
    def null_value(self) -> float:
        return null_likelihood(self.estimate, self.has_intercept)


class DesignOnRows(NamedTuple):
    """A formula's columns on the rows that inform the fit."""

    drawn: StudySample
    sample: StudySample
    design: Design
    basis: Basis


def lay_out(drawn: StudySample, options: StudyOptions, *, is_users_formula: bool = True) -> DesignOnRows:
    """A formula that was made from one already accepted needs no second look for things that have two readings."""
    _check_sample(drawn, options)
    if is_users_formula:
        refuse_numbers_as_text(drawn)
    if is_users_formula and not options.firth:
        refuse_a_dummy_for_each_set(drawn)
    design, X = build_design(drawn)
    if is_users_formula:
        refuse_codes_for_missing(design, drawn.frame)
    _check_design(design, drawn, options)
    if not options.has_group_intercepts:
        return DesignOnRows(drawn, drawn, design, Basis(X, design.has_intercept))
    is_informative = _informative_rows(drawn)
    sample = drawn.take(is_informative)
    if sample is not drawn:
        X = X.T.compress(is_informative, axis=1).T
    regression = GroupRegression(GroupIntercepts(sample), np.ones(len(X)))
    return DesignOnRows(drawn, sample, design, Basis.within_groups(X, regression.remove_from))


def fit_model(layout: DesignOnRows, options: StudyOptions) -> StudyFit:
    drawn, sample, design, basis = layout
    _check_basis(basis, design, sample, options)
    estimate = _estimate(basis, design, sample, options)
    return StudyFit(options, drawn, design, basis, estimate, covariance_of(estimate, options))


def covariance_of(estimate: MaximumLikelihood, options: StudyOptions) -> Covariance:
    survey = estimate.likelihood.sample.survey
    if survey is not None:
        return survey_covariance(estimate, survey)
    if options.is_robust:
        return sandwich_covariance(estimate, options.cov or "HC0")
    if options.cov is None and _can_show_dispersion(options):
        dispersion = dispersion_of(estimate)
        if dispersion is not None and dispersion.is_excessive:
            return overdispersed_covariance(estimate, dispersion)
    return Covariance("classical", estimate.root, estimate.root)


def _estimate(basis: Basis, design: Design, sample: StudySample, options: StudyOptions) -> MaximumLikelihood:
    if options.firth:
        return firth_estimate(FirthLikelihood(basis.Z, sample))
    if options.has("random_intercept"):
        return random_intercept_estimate(basis, design, sample)
    by_option = {"ordinal": ProportionalOdds, "matched": ConditionalLikelihood, "absorb": AbsorbedLikelihood}
    likelihood = next((kind for name, kind in by_option.items() if options.has(name)), Logistic)
    return maximum_likelihood(likelihood(basis.Z, sample), basis, design)


def _can_show_dispersion(options: StudyOptions) -> bool:
    return options.has("trials") and not any(map(options.has, ("matched", "random_intercept", "sampling_weights")))


def _informative_rows(drawn: StudySample) -> Bools:
    is_informative = informative_rows(drawn)
    if not is_informative.any():
        names = " and ".join(grouping.name for grouping in drawn.groupings)
        raise InputError(f"The outcome never varies within {names}, so there is nothing to compare within a group.")
    return is_informative


def _check_sample(sample: StudySample, options: StudyOptions) -> None:
    if len(sample.classes) == 2:
        return
    binary_only = [option(name) for name in ("matched", "absorb", "random_intercept") if options.has(name)]
    if options.firth:
        binary_only.append(option("firth", True))
    if options.has("offset") and not options.ordinal:
        binary_only.append(option("offset"))
    if options.cov in LEVERAGE_CORRECTED:
        binary_only.append(option("cov", options.cov))
    if binary_only:
        raise InputError(
            f"{binary_only[0]} applies to two classes, and {sample.formula.outcome.expr!r} has {len(sample.classes)}. "
            "Leave it out, or model one class against the rest."
        )


def _check_design(design: Design, sample: StudySample, options: StudyOptions) -> None:
    n_others = len(sample.classes) - 1
    size = len(design.names) + n_others - 1 if options.ordinal else len(design.names) * n_others
    if size > MOST_COEFFICIENTS:
        raise InputError(f"The model has {size:,} coefficients, and may have {MOST_COEFFICIENTS:,}. Use fewer terms.")
    if options.ordinal and not design.has_intercept:
        raise InputError("An ordinal model's cuts are its intercepts. Take the 0 or -1 out of the formula.")


def _check_basis(basis: Basis, design: Design, sample: StudySample, options: StudyOptions) -> None:
    if sample.clusters is not None and sample.clusters.max() == 0:
        raise InputError(
            f"{option('cluster')} has the same value in every row used. Clustered errors need many clusters."
        )
    if basis.kept:
        return
    if not options.has_group_intercepts:
        raise InputError("Every term of the formula is zero in the rows used, so there is nothing to estimate.")
    terms = [term.name for term in design.terms if term.factors]
    raise InputError(
        f"No term varies within the groups that have both outcomes, so there is nothing to estimate: the groups' own "
        f"intercepts account for {listed(terms) or 'the whole formula'}. For a term that is constant within each "
        f"group, use {option('random_intercept')} or {option('cluster')}."
    )
