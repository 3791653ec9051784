"""Find the maximum of any likelihood, and refuse one that does not exist."""

from dataclasses import replace
from functools import partial
from typing import NoReturn

import numpy as np

from logitkit.arrays import Floats
from logitkit.data.threads import interruptibly
from logitkit.errors import InputError, SeparationError, option
from logitkit.inference.formula.design import Design
from logitkit.inference.models import engine
from logitkit.inference.models.basis import Basis
from logitkit.inference.models.estimate import MaximumLikelihood
from logitkit.inference.models.likelihood import Likelihood
from logitkit.inference.models.logistic import Logistic
from logitkit.inference.models.maximiser import Ascent, maximise
from logitkit.solvers.separation import Separation, find_separation
from logitkit.text import listed

TOO_EXTREME = "The probabilities are too near 0 and 1: check the columns and any offset for extreme values."

# A Newton step that moves a typical score by less than this changes no standard error in its first eight digits.
_SETTLED = 1e-8
# Under separation every Newton step moves some score by one or more, so a much shorter step rules it out.
_RUNNING_AWAY = 0.1
_SATURATED = 15.0
_FLAT = 400.0  # the standard error of a score
_CLEAR_LEAD = 1e-3
_STEPS_PAST_AN_OUTLIER = 40
_LONGEST_SEARCH = 30.0  # seconds, after the engine's own shorter search
_MOST_COLUMNS_NAMED = 3


def newton_precision(likelihood: Likelihood) -> float:
    """In standard errors, which shrink as the root of the number of draws."""
    return float(_SETTLED * np.sqrt(likelihood.sample.draws.sum()))


def maximum_likelihood(likelihood: Likelihood, basis: Basis, design: Design) -> MaximumLikelihood:
    """The maximum, or a `SeparationError`."""
    has_intercept = design.has_intercept and basis.kept[0] == 0 and len(basis.kept) > 1
    columns = basis.kept[int(has_intercept) :]
    theta, separation = likelihood.start(has_intercept)
    if separation is not None:
        if basis.is_mixed:
            # It was found in the basis, so it cannot say which of the formula's columns are the cause.
            unnamed = replace(separation, columns=tuple(range(len(columns))))
            separation = _search(likelihood, theta, design, columns, has_intercept, unnamed) or unnamed
        _refuse(separation, columns, design, likelihood)

    precision = newton_precision(likelihood)
    ascent = maximise(likelihood, theta, precision)
    if _may_have_run_away(likelihood, ascent):
        if isinstance(likelihood, Logistic) and _splits_every_row(likelihood, theta):
            separation = Separation(tuple(range(len(columns))), tuple(range(len(likelihood.sample.classes))), True)
        else:
            separation = _search(likelihood, ascent.theta, design, columns, has_intercept, None)
        if separation is not None:
            _refuse(separation, columns, design, likelihood)
        # The cause was an outlier. Its curvature dwarfs the others' until its score is very large, and makes the
        # steps look short before they are.
        onward = maximise(likelihood, ascent.theta, precision**2, _STEPS_PAST_AN_OUTLIER)
        ascent = maximise(likelihood, onward.theta, precision)
    if ascent.root is None:
        raise InputError(f"The fit did not converge. {TOO_EXTREME}")
    return MaximumLikelihood(likelihood, ascent.theta, ascent.root, ascent.value)


def _may_have_run_away(likelihood: Likelihood, ascent: Ascent) -> bool:
    if ascent.root is None:
        return True
    both = np.hstack([likelihood.coordinates(part) for part in (ascent.last_step, ascent.theta)])
    moves, scores = np.split(both.T @ likelihood.Z.T, 2)
    if np.abs(moves).max() > _RUNNING_AWAY:
        return True
    if np.abs(scores).max() < _SATURATED:
        return False
    # Rows whose probabilities have rounded to 0 or 1 could be hiding a separation from the Newton step.
    sizes = np.tile(np.maximum(likelihood.Z.max(axis=0), -likelihood.Z.min(axis=0)), likelihood.n_outputs)
    return bool(np.max(np.abs(ascent.root[: len(sizes)]) * sizes[:, None]) > _FLAT)


def _splits_every_row(likelihood: Logistic, theta: Floats) -> bool:
    """Proof of complete separation that needs no programme, for a model too large for the engine's to finish."""
    rows, targets = engine.single_draws(likelihood.sample)
    scores = np.pad(likelihood.Z @ likelihood.coordinates(theta), ((0, 0), (1, 0)))[rows]
    leads = np.take_along_axis(scores, targets.labels[:, None], axis=1) - scores
    return bool(np.all(np.sum(leads > _CLEAR_LEAD, axis=1) == likelihood.n_outputs))


def _search(
    likelihood: Likelihood,
    theta: Floats,
    design: Design,
    columns: list[int],
    has_intercept: bool,
    known: Separation | None,
) -> Separation | None:
    """The exact test, among the formula's own columns."""
    own_columns = design.matrix(likelihood.sample.frame)[:, columns]
    X, labels, n_classes, fit_intercept = likelihood.as_classification(own_columns, has_intercept, theta)
    search = partial(find_separation, X, labels, n_classes, fit_intercept=fit_intercept, seconds=_LONGEST_SEARCH)
    try:
        return interruptibly(search)
    except TimeoutError:
        if known:
            return known
        firth = f", or for two classes use Firth's method ({option('firth', True)})" if _suits_firth(likelihood) else ""
        raise SeparationError(
            f"Some probabilities run to 0 or 1, as they do under separation, and with {likelihood.size:,} coefficients "
            f"the exact test did not finish in {_LONGEST_SEARCH:g} seconds. No odds ratio or p-value could be trusted. "
            f"Use fewer terms, pool rare levels{firth}."
        ) from None


def _suits_firth(likelihood: Likelihood) -> bool:
    sample = likelihood.sample
    are_rows_independent = sample.survey is None and sample.clusters is None and not sample.groupings
    return isinstance(likelihood, Logistic) and are_rows_independent


def _refuse(separation: Separation, columns: list[int], design: Design, likelihood: Likelihood) -> NoReturn:
    sample = likelihood.sample
    causes = {columns[column] for column in separation.columns if column < len(columns)}
    names, references = [], ""
    for term in design.terms:
        own = [design.names[column] for column in term.columns if column in causes]
        names += [term.name] if len(own) > _MOST_COLUMNS_NAMED else own
        # A reference level has no column, so when it is the cause all the other levels run away together.
        if len(own) == len(term.columns) > 1 and term.name in design.references:
            references += f" The cause may be the reference level, {str(design.references[term.name])!r}."
    kind = "Complete" if separation.complete else "Quasi-complete"
    effect = f"the outcome of {'every row' if separation.complete else 'some rows'} follows with certainty from"
    remedy = "Drop the term, or pool its levels."
    if likelihood.n_outputs > 1:
        classes = [sample.classes[label] for label in separation.classes]
        noun = "classes" if len(classes) > 1 else "class"
        effect = f"the {noun} {listed(classes)} can be ruled in or out with certainty by"
        remedy = "Drop the term, pool its levels or merge classes."
        if _suits_firth(likelihood):
            example = f"I({sample.formula.outcome.expr} == {classes[0]!r})"
            remedy += f" Firth's method ({option('firth', True)}) takes two classes, such as {example}."
    elif _suits_firth(likelihood):
        remedy = f"Use Firth's method ({option('firth', True)}), drop the term, or pool its levels."
    raise SeparationError(
        f"{kind} separation: {effect} {listed(names, most=12)}.{references} No finite estimate exists, so any odds "
        f"ratio or p-value would be false. {remedy}"
    )
