"""`infer`: from a formula and a table to a result."""

import warnings
from typing import Any

from logitkit.data.threads import serial_blas
from logitkit.inference.formula.columns import columns_of
from logitkit.inference.formula.drawing import draw_sample
from logitkit.inference.formula.parsing import require_text
from logitkit.inference.models.fit import fit_model, lay_out
from logitkit.inference.options import StudyOptions
from logitkit.inference.results.result import Inference


def infer(
    formula: str,
    data: Any,
    *,
    event: Any = None,
    firth: bool = False,
    cov: str | None = None,
    cluster: Any = None,
    weights: Any = None,
    frequency_weights: Any = None,
    offset: Any = None,
    trials: Any = None,
    ordinal: bool = False,
    matched: Any = None,
    absorb: Any = None,
    random_intercept: Any = None,
    sampling_weights: Any = None,
    strata: Any = None,
    fpc: Any = None,
    domain: Any = None,
    interval: str | None = None,
    level: float = 0.95,
) -> Inference:
    """Fit a logistic regression from a formula, for its odds ratios and their uncertainty.

    An option that gives each row a value takes a column's name or an array, and an amount may also be one number.

    Parameters
    ----------
    formula : str
        Such as ``"y ~ a * C(b, Treatment('low')) + ns(c, df=3)"``. A formula is Python code: use only one that you
        trust. Column names and cells are never evaluated.
    data : DataFrame, dict of columns, or list of dicts
        Rows that lack a value in any column used are left out, and counted.
    event : label, optional
        Of two classes, the one whose odds are modelled. It is needed only where the labels leave that in doubt.
    firth : bool
        Use Firth's penalised likelihood, which has a finite maximum even under separation. Two classes only.
    cov : {"classical", "HC0", "HC1", "HC2", "HC3"}, optional
        Sandwich errors, as in R's ``vcovHC``. Unset, the errors are classical, unless there are clusters or the counts
        of `trials` are overdispersed.
    cluster : column name or array, optional
        Rows with the same value may be correlated, as in R's ``vcovCL``. In a survey, the primary sampling units.
    weights : column name, array or number, optional
        How many times each row occurs. Values that look like a survey's weights are refused.
    frequency_weights : column name, array or number, optional
        The same, taken at your word.
    offset : column name, array or number, optional
        A known part of the log-odds.
    trials : column name, array or number, optional
        The outcome then counts the successes among these.
    ordinal : bool
        The classes are ordered. Fit proportional odds, ``logit P(Y <= j) = cut_j - x'b``, as R's ``ordinal::clm``.
    matched : column name or array, optional
        Each row's matched set. Fit the exact conditional likelihood, as R's ``survival::clogit``.
    absorb : column name or array, or a list of two, optional
        Groups that each get an intercept, which is estimated but not shown, as in R's ``fixest::feglm``.
    random_intercept : column name or array, optional
        Groups whose intercepts are drawn from a normal distribution, as in R's ``lme4::glmer`` with ``nAGQ=25``.
    sampling_weights : column name, array or number, optional
        A survey's weights, or inverse-probability weights. The errors follow the design, as in R's ``svyglm``.
    strata : column name or array, optional
        A survey's strata. Clusters are numbered within them.
    fpc : column name, array or number, optional
        The number of clusters in the population of the row's stratum, or the share of them that was sampled.
    domain : condition, column name or array, optional
        The part of a survey to analyse, such as ``"age >= 18"``. Unlike dropping the other rows, this keeps the design.
        A condition is Python code, as a formula is.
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
        For a bad formula or value, options that do not go together, or data that can be read in two ways.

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
    options = StudyOptions(
        event=event,
        firth=firth,
        cov=cov,
        cluster=cluster,
        weights=weights,
        frequency_weights=frequency_weights,
        offset=offset,
        trials=trials,
        ordinal=ordinal,
        matched=matched,
        absorb=absorb,
        random_intercept=random_intercept,
        sampling_weights=sampling_weights,
        strata=strata,
        fpc=fpc,
        domain=domain,
        interval=interval,
        level=level,
    )
    require_text(formula)
    table = columns_of(data)
    sample = draw_sample(formula, table, options)
    with serial_blas:
        result = Inference(fit_model(lay_out(sample, options), options), table)
    for caution in result.cautions:
        warnings.warn(caution, stacklevel=2)
    return result
