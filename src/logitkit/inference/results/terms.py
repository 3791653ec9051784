"""Statistics of whole terms: likelihood-ratio tests, Wald tests and variance inflation.

A hypothesis is that theta lies in a span, which is a matrix whose columns are the directions that it leaves free.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from logitkit.arrays import Floats
from logitkit.inference.formula.design import Term
from logitkit.inference.models.covariance import LEAST_SEEN, Covariance
from logitkit.inference.models.estimate import MaximumLikelihood
from logitkit.inference.models.fit import StudyFit

_SINGULAR = 1e-6  # the least standard error, as a share of the greatest


class JointTest(NamedTuple):
    """`statistic` is chi-squared, or F where the fit's intervals use t."""

    df: int
    statistic: float
    p: float


def term_tests(fit: StudyFit, *, by_likelihood: bool, terms: Sequence[Term] | None = None) -> Any:
    """Each term is tested in the model without the terms that contain it, as `a:b` contains `a` (type II).

    So no test depends on a reference level, and a term that nothing contains is tested as by R's `drop1`.
    """
    terms = _formula_terms(fit) if terms is None else terms
    tests = []
    for term in terms:
        beside = [other for other in fit.design.terms if not term.factors < other.factors]
        larger, smaller = _span(fit, beside), _span(fit, [other for other in beside if other is not term])
        tests.append(nested_test(fit, smaller, larger, by_likelihood=by_likelihood))
    return by_term([term.name for term in terms], tests, JointTest._fields)


def nested_test(fit: StudyFit, smaller: Floats, larger: Floats | None = None, *, by_likelihood: bool) -> JointTest:
    """Test one span within another, which unless given is the whole model."""
    estimate, covariance = fit.estimate, fit.covariance
    larger = np.eye(len(estimate.theta)) if larger is None else larger
    df = larger.shape[1] - smaller.shape[1]
    if df == 0:
        return JointTest(0, np.nan, np.nan)
    if by_likelihood:
        chi_squared = 2 * (estimate.best_within(larger) - estimate.best_within(smaller))
        if covariance.kind != "classical":
            # Overdispersion multiplies the statistic by about the mean inflation of the tested variances.
            totals = [np.square(_tested_spread(estimate, covariance, span)[1]).sum() for span in (smaller, larger)]
            chi_squared /= (totals[0] - totals[1]) / df
    else:
        statistics = [wald_statistic(estimate, covariance, estimate.theta, span) for span in (smaller, larger)]
        chi_squared = statistics[0] - statistics[1]
    return JointTest(df, *covariance.joint_test(float(np.maximum(chi_squared, 0)), df))


def wald_statistic(estimate: MaximumLikelihood, covariance: Covariance, theta: Floats, span: Floats) -> float:
    """The squared distance from `theta` to the span. NaN where robust errors cannot show it."""
    if span.shape[1] == len(theta):
        return 0.0
    tested, spread = _tested_spread(estimate, covariance, span)
    axes, errors, _ = np.linalg.svd(spread, full_matrices=False)
    if errors.min() < _SINGULAR * errors.max():  # there are too few clusters for so many coefficients
        return np.nan
    if covariance.seen is not None and np.linalg.eigvalsh(tested.T @ covariance.seen @ tested)[0] < LEAST_SEEN:
        return np.nan
    return float(np.sum(np.square(estimate.in_standard_units(theta) @ tested @ axes / errors)))


def variance_inflation(fit: StudyFit) -> Any:
    """With C the covariance of all but the intercepts, a term's factor is det(C[J, J]) det(inv(C)[J, J])."""
    columns = fit.slope_columns
    spread = fit.likelihood.gradients(fit.basis.to_coef[columns]) @ fit.estimate.root
    triangle = np.asarray(np.linalg.qr((spread / np.linalg.norm(spread, axis=1, keepdims=True)).T, mode="r"))
    inverse = np.linalg.inv(triangle).T
    rows = []
    for term in _formula_terms(fit):
        own = np.flatnonzero(np.tile(np.isin(columns, term.columns), fit.likelihood.n_outputs))
        volumes = [np.asarray(np.linalg.qr(factor[:, own], mode="r")).diagonal() for factor in (triangle, inverse)]
        log_factor = 2 * np.log(np.abs(volumes)).sum() if len(own) else np.nan
        with np.errstate(over="ignore"):
            rows.append((len(own), np.exp(log_factor), np.exp(log_factor / max(len(own), 1))))
    return by_term([term.name for term in _formula_terms(fit)], rows, ["df", "vif", "vif_per_df"])


def by_term(names: Sequence[str], rows: Sequence[tuple[Any, ...]], columns: Sequence[str]) -> Any:
    return pd.DataFrame(rows, index=pd.Index(names, name="term"), columns=list(columns))


def _formula_terms(fit: StudyFit) -> list[Term]:
    return [term for term in fit.design.terms if term.factors]


def _span(fit: StudyFit, terms: Sequence[Term]) -> Floats:
    return fit.likelihood.submodel(fit.basis.span([column for term in terms for column in term.columns]))


def _tested_spread(estimate: MaximumLikelihood, covariance: Covariance, span: Floats) -> tuple[Floats, Floats]:
    """In standard units: the directions at right angles to the span, and the root of the covariance along them."""
    tested = np.linalg.qr(estimate.in_standard_units(span), mode="complete")[0][:, span.shape[1] :]
    return tested, tested.T @ estimate.in_standard_units(covariance.root)
