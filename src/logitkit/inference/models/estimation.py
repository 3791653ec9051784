"""Find the estimate: by the shared engine, or by Firth's method. Refuse one that does not exist."""

from dataclasses import replace
from functools import partial
from typing import NoReturn

import numpy as np

from logitkit.arrays import Floats
from logitkit.data.threads import interruptibly
from logitkit.errors import InputError, SeparationError
from logitkit.inference.formula.columns import listed
from logitkit.inference.formula.design import Design
from logitkit.inference.formula.sample import Sample
from logitkit.inference.models import engine
from logitkit.inference.models.basis import Basis
from logitkit.inference.models.likelihood import FirthLikelihood, Likelihood, inverse_root
from logitkit.inference.models.refits import Estimate, Point, climb, nearly_unpenalised
from logitkit.solvers.separation import Separation, find_separation

# A Newton step that moves a typical score by less than this changes the information by too little to show.
_SETTLED = 1e-9
# Under separation every Newton step moves some score by one or more, so a much shorter step rules it out.
_RUNNING_AWAY = 0.1
_SATURATED = 20.0
_TOO_EXTREME = "The probabilities are too near 0 and 1: check the columns and any offset for extreme values."
_MOST_NEWTON_STEPS = 20
_LONGEST_SEARCH = 30.0  # seconds, after the engine's own shorter search


def firth_estimate(basis: Basis, sample: Sample, start: Floats | None = None) -> Estimate:
    """The maximum of the penalised likelihood, which is finite whatever the data.

    The penalty peaks at zero, so the climb starts both there and near the likelihood's own maximum.
    """
    likelihood = FirthLikelihood(basis.Z, sample)
    zero = np.zeros(likelihood.size)
    starts = [zero, nearly_unpenalised(likelihood, zero, np.eye(likelihood.size))] if start is None else [start]
    peaks = []
    for theta in starts:
        point = Point.at(likelihood, theta)
        for precision in (1e-2, 1e-10):  # the curvature at the start is a rough guide, so it is renewed near the top
            if np.isfinite(point.value):
                point = climb(likelihood, point, likelihood.root(likelihood.scores(point.theta)), precision)
        peaks.append(point)
    best = max(peaks, key=lambda peak: peak.value)
    if not np.isfinite(best.value):
        raise InputError(f"No standard error can be computed. {_TOO_EXTREME}")
    scores = likelihood.scores(best.theta)
    return Estimate(likelihood, best.theta, scores, likelihood.root(scores), best.value)


def maximum_likelihood(basis: Basis, design: Design, sample: Sample) -> Estimate:
    """The maximum of the likelihood, or a `SeparationError`."""
    likelihood = Likelihood(basis.Z, sample)
    has_intercept = design.has_intercept and len(basis.kept) > 1
    theta, separation = engine.fit(basis.Z, sample, has_intercept)
    estimate, reach = (None, np.inf) if separation else _polished(likelihood, theta)
    if estimate is None or reach > _RUNNING_AWAY or _has_flat_direction(estimate):
        columns = basis.kept[int(has_intercept) :]
        if separation is None and _splits_every_row(likelihood, theta):
            separation = Separation(tuple(range(len(columns))), tuple(range(len(sample.classes))), complete=True)
        elif separation is None or basis.is_mixed:
            separation = _search(design, sample, columns, has_intercept, separation)
        if separation:
            _refuse(separation, [columns[column] for column in separation.columns], design, sample)
    if estimate is None:
        raise InputError(f"The fit did not converge. {_TOO_EXTREME}")
    return estimate


def _splits_every_row(likelihood: Likelihood, theta: Floats) -> bool:
    """Proof of complete separation that needs no programme, for a model too large for the engine's to finish."""
    rows, targets = engine.single_draws(likelihood.sample)
    scores = np.pad(likelihood.Z @ theta.reshape(likelihood.n_outputs, -1).T, ((0, 0), (1, 0)))[rows]
    leads = np.take_along_axis(scores, targets.labels[:, None], axis=1) - scores
    return bool(np.all(np.sum(leads > 1e-3, axis=1) == likelihood.n_outputs))


def _search(
    design: Design, sample: Sample, columns: list[int], has_intercept: bool, known: Separation | None
) -> Separation | None:
    """Among the formula's own columns. What is `known` was found in the basis, so it cannot say which are the cause."""
    rows, targets = engine.single_draws(sample)
    X = design.matrix(sample.frame)[rows][:, columns]
    known = known and replace(known, columns=tuple(range(len(columns))))
    search = partial(find_separation, X, targets.labels, len(sample.classes), fit_intercept=has_intercept)
    try:
        return interruptibly(partial(search, seconds=_LONGEST_SEARCH)) or known
    except TimeoutError:
        if known:
            return known
        raise SeparationError(
            "Some probabilities run to 0 or 1, as they do under separation, and with "
            f"{len(columns) * (len(sample.classes) - 1):,} coefficients the exact test did not finish in "
            f"{_LONGEST_SEARCH:g} seconds. No odds ratio or p-value could be trusted. Use fewer terms, pool rare "
            "levels, or for two classes use Firth's method (firth=True, or --firth on the command line)."
        ) from None


def _has_flat_direction(estimate: Estimate) -> bool:
    """Whether rows whose probabilities have rounded to 0 or 1 could be hiding a separation from the Newton step."""
    if np.abs(estimate.scores).max() < _SATURATED:
        return False
    Z = estimate.likelihood.Z
    sizes = np.tile(np.maximum(Z.max(axis=0), -Z.min(axis=0)), estimate.likelihood.n_outputs)
    return bool(np.max(np.abs(estimate.root) * sizes[:, None]) > _SATURATED**2)


def _polished(likelihood: Likelihood, theta: Floats) -> tuple[Estimate | None, float]:
    """Newton steps, nearly free as the information is needed anyway; and how far the last one moved any score."""
    scores = likelihood.scores(theta)
    # Standard errors shrink as the root of the number of draws.
    settled = _SETTLED * np.sqrt(likelihood.draws.sum())
    for _ in range(_MOST_NEWTON_STEPS):
        try:
            root = inverse_root(likelihood.information(scores))
        except np.linalg.LinAlgError:
            break
        step = root.T @ likelihood.gradient(scores)
        theta = theta + root @ step
        before, scores = scores, likelihood.scores(theta)
        if np.linalg.norm(step) <= settled:
            estimate = Estimate(likelihood, theta, scores, root, likelihood.unpenalised(scores))
            return estimate, np.abs(scores - before).max()
    return None, np.inf


def _refuse(separation: Separation, columns: list[int], design: Design, sample: Sample) -> NoReturn:
    names, references = [], ""
    for term in design.terms:
        own = [design.names[column] for column in term.columns if column in columns]
        names += [term.name] if len(own) > 3 else own
        # A reference level has no column, so when it is the cause all the other levels run away together.
        if len(own) == len(term.columns) > 1 and term.name in design.references:
            references += f" The cause may be the reference level, {str(design.references[term.name])!r}."
    kind = "Complete" if separation.complete else "Quasi-complete"
    if len(sample.classes) == 2:
        effect = f"the outcome of {'every row' if separation.complete else 'some rows'} follows with certainty from"
        remedy = "Use Firth's method (firth=True, or --firth on the command line), drop the term, or pool its levels."
    else:
        classes = [sample.classes[label] for label in separation.classes]
        noun = "classes" if len(classes) > 1 else "class"
        effect = f"the {noun} {listed(classes)} can be ruled in or out with certainty by"
        remedy = (
            "Drop the term, pool its levels or merge classes. Firth's method (firth=True, or --firth) takes two "
            f"classes, such as I({sample.formula.outcome.expr} == {classes[0]!r})."
        )
    raise SeparationError(
        f"{kind} separation: {effect} {listed(names, 12)}.{references} No finite estimate exists, so any odds "
        f"ratio or p-value would be false. {remedy}"
    )
