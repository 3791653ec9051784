"""`infer`, and the options that go together."""

import warnings
from typing import Any

from logitkit.data.threads import serial_blas
from logitkit.errors import InputError
from logitkit.inference.formula.design import MOST_COEFFICIENTS, build_design
from logitkit.inference.formula.sample import Sample, draw_sample
from logitkit.inference.models.basis import Basis
from logitkit.inference.models.covariance import ROBUST
from logitkit.inference.models.estimation import firth_estimate, maximum_likelihood
from logitkit.inference.models.refits import HigherPeakError
from logitkit.inference.results.result import Inference, normal_quantile
from logitkit.inference.results.summary import cautions


def infer(
    formula: str,
    data: Any,
    *,
    firth: bool = False,
    cov: str | None = None,
    cluster: Any = None,
    weights: Any = None,
    offset: Any = None,
    trials: Any = None,
    interval: str | None = None,
    level: float = 0.95,
) -> Inference:
    """Fit a binary or multinomial logistic regression from a formula, for its odds ratios and their uncertainty.

    Parameters
    ----------
    formula : str
        Such as ``"y ~ a * C(b, Treatment('low')) + log(c)"``. A formula is Python code: use only one that you trust.
        Column names and cells are never evaluated.
    data : DataFrame, dict of columns, or list of dicts
        Rows that lack a value in any column used are left out, and counted.
    firth : bool
        Use Firth's penalised likelihood, which has a finite maximum even under separation. Two classes only.
    cov : {"HC0", "HC1", "HC2", "HC3"}, optional
        Sandwich errors, as in R's ``vcovHC``. Unset, they are classical, or clustered when `cluster` is given.
    cluster : column name or array, optional
        Rows with the same value may be correlated, as in R's ``vcovCL``.
    weights : column name or array, optional
        How many times each row occurs.
    offset : column name, array or number, optional
        A known part of the log-odds.
    trials : column name, array or number, optional
        The outcome then counts the successes among these.
    interval : {"wald", "profile"}, optional
        Unset, profile for Firth's method and Wald otherwise.
    level : float
        The confidence level.

    Returns
    -------
    Inference

    Raises
    ------
    SeparationError
        If some term has no finite estimate, or the fit suggests so and the exact test runs out of time.
    InputError
        For a bad formula or value, or an option that does not apply to the model.

    Examples
    --------
    >>> table = {"smokes": [1, 1, 0, 0], "ill": ["yes", "no", "yes", "no"], "people": [30, 10, 10, 40]}
    >>> result = infer("ill ~ smokes", table, weights="people")
    >>> result.event
    'yes'
    >>> result.table[["odds_ratio", "or_low", "or_high"]].round(2)
               odds_ratio  or_low  or_high
    term
    Intercept        0.25    0.13      0.5
    smokes          12.00    4.43     32.5
    """
    _check_options(firth, cov, cluster is not None, interval, level)
    sample = draw_sample(formula, data, cluster=cluster, weights=weights, offset=offset, trials=trials)
    _check_sample(sample, firth, cov)
    with serial_blas:
        result = _fitted(sample, firth, cov, interval or ("profile" if firth else "wald"), float(level))
    for caution in cautions(result):
        warnings.warn(caution, stacklevel=2)
    return result


def _fitted(sample: Sample, firth: bool, cov: str | None, interval: str, level: float) -> Inference:
    design, X = build_design(sample.formula, sample.frame, sample.weights)
    design.require_finite(X, sample.row_name)
    if (size := X.shape[1] * (len(sample.classes) - 1)) > MOST_COEFFICIENTS:
        raise InputError(f"The model has {size:,} coefficients, and may have {MOST_COEFFICIENTS:,}. Use fewer terms.")
    basis = Basis(X, design.has_intercept)
    if not basis.kept:
        raise InputError("Every term of the formula is zero in the rows used, so there is nothing to estimate.")
    estimate = firth_estimate(basis, sample) if firth else maximum_likelihood(basis, design, sample)
    while True:
        try:
            return Inference(estimate, design, basis, cov, interval, level)
        except HigherPeakError as peak:
            estimate = firth_estimate(basis, sample, peak.theta)


def _check_options(firth: bool, cov: str | None, is_clustered: bool, interval: str | None, level: float) -> None:
    if firth not in (True, False):
        raise InputError(f"firth must be True or False, not {firth!r}.")
    if cov is not None and cov not in ROBUST:
        raise InputError(f"cov must be one of {', '.join(ROBUST)}, or unset for classical errors, not {cov!r}.")
    if interval not in (None, "wald", "profile"):
        raise InputError(f"interval must be 'wald' or 'profile', not {interval!r}.")
    normal_quantile(level)
    if cov is not None or is_clustered:
        option = "cluster" if is_clustered else "cov"
        if firth:
            raise InputError(
                f"{option} does not apply with firth, whose tests and intervals come from a penalised likelihood that "
                "takes the rows as independent. Use one or the other."
            )
        if interval == "profile":
            raise InputError(
                f"A profile interval comes from the likelihood alone and cannot honour {option}. Use 'wald'."
            )
    if is_clustered and cov in ("HC2", "HC3"):
        raise InputError(f"cov={cov!r} corrects single rows and does not apply with cluster. Use 'HC0' or 'HC1'.")


def _check_sample(sample: Sample, firth: bool, cov: str | None) -> None:
    if sample.clusters is not None and sample.clusters.max() == 0:
        raise InputError("cluster has the same value in every row. Clustered errors need many clusters.")
    if len(sample.classes) > 2:
        binary_only = {"firth": firth, "offset": sample.offset is not None, f"cov={cov!r}": cov in ("HC2", "HC3")}
        for option in filter(binary_only.get, binary_only):
            raise InputError(
                f"{option} applies to two classes, and {sample.formula.outcome.expr!r} has {len(sample.classes)}. "
                "Leave it out, or model one class against the rest."
            )
