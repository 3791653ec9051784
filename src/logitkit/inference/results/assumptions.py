"""Tests of a model's form: whether a spline bends, and whether the odds are proportional."""

from typing import Any

import numpy as np

from logitkit.arrays import Floats
from logitkit.errors import InputError, option
from logitkit.inference.models.estimate import MaximumLikelihood
from logitkit.inference.models.fit import StudyFit, covariance_of
from logitkit.inference.models.maximiser import inverse_root, maximise
from logitkit.inference.models.ordinal import ProportionalOdds
from logitkit.inference.results.comparison import layout_of, span_within
from logitkit.inference.results.terms import JointTest, by_term, nested_test, wald_statistic

# In standard errors. The larger model's maximum may lie at infinity, and only its value is needed.
_PRECISION = 1e-5
_MOST_CROSSED_MASS = 0.1  # in observations
_MOST_PARAMETERS = 2000


def nonlinearity_tests(fit: StudyFit) -> Any:
    """Each curve against a straight line in its place, in every term that it enters."""
    formula = fit.sample.formula
    if not formula.curves:
        raise InputError("The formula has no spline to test. Write one as ns(age, df=3).")
    tests = []
    for curve in formula.curves:
        # A cyclic spline holds no straight line.
        span = span_within(fit, layout_of(fit, formula.straightened(curve)).basis.Z)
        tests.append(
            nested_test(fit, span, by_likelihood=not fit.options.is_robust)
            if span is not None
            else JointTest(0, np.nan, np.nan)
        )
    return by_term(list(formula.curves), tests, JointTest._fields)


def proportional_odds_tests(fit: StudyFit) -> Any:
    """Each term against a model in which it alone has a coefficient for every cut, as R's `ordinal::nominal_test`."""
    if not fit.options.ordinal or len(fit.sample.classes) < 3:
        raise InputError(
            f"Only a fit with {option('ordinal', True)} and three classes or more assumes proportional odds."
        )
    terms = [term for term in fit.design.terms if term.factors]
    rows = [_test_of_varying(fit, fit.basis.span([0, *term.columns])[:, 1:]) for term in terms]
    return by_term([term.name for term in terms], rows, [*JointTest._fields, "test"])


def _test_of_varying(fit: StudyFit, directions: Floats) -> tuple[int, float, float, str]:
    """By the likelihood ratio, unless the errors are robust or the freed cuts cross. A score test needs no refit."""
    df = directions.shape[1] * fit.likelihood.n_extra
    if not 0 < df <= _MOST_PARAMETERS:
        return df, np.nan, np.nan, ""
    larger = ProportionalOdds(fit.basis.Z, fit.sample, _standardised(fit.basis.Z, directions))
    theta = np.pad(fit.estimate.theta, (0, df))
    if not fit.options.is_robust:
        ascent = maximise(larger, theta, _PRECISION)
        if larger.crossed_mass(ascent.theta) < _MOST_CROSSED_MASS:
            chi_squared = max(2 * (ascent.value - fit.estimate.value), 0.0)
            return df, *fit.covariance.joint_test(chi_squared, df), "likelihood ratio"
    try:
        at_null = MaximumLikelihood(larger, theta, inverse_root(larger.information(theta)), fit.estimate.value)
    except np.linalg.LinAlgError:  # some level has no row on either side of some cut
        return df, np.nan, np.nan, ""
    # The score statistic is the Wald statistic of the point that one Newton step reaches.
    stepped = theta + at_null.root @ (larger.evaluate(theta)[1] @ at_null.root)
    span = np.eye(len(theta), len(fit.estimate.theta))
    chi_squared = wald_statistic(at_null, covariance_of(at_null, fit.options), stepped, span)
    return df, *fit.covariance.joint_test(chi_squared, df), "score"


def _standardised(Z: Floats, directions: Floats) -> Floats:
    """The same span beside the intercept, by directions whose columns are centred and orthogonal."""
    centred = directions.copy()
    centred[0] -= Z.mean(axis=0) @ directions
    triangle = np.asarray(np.linalg.qr(Z @ centred, mode="r")) / np.sqrt(len(Z))
    return np.asarray(np.linalg.solve(triangle.T, centred.T).T)
