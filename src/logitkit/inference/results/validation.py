"""How a model would do on new rows, by the bootstrap estimate of its optimism (Efron, 1983).

Each resample is a set of weights on the fitted rows. The model refitted on it scores better there than on the original
rows, and the mean of that gap is the optimism.
"""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from logitkit.arrays import Floats
from logitkit.errors import InputError
from logitkit.evaluation.calibration import calibration_line
from logitkit.evaluation.sweep import Sweep
from logitkit.inference.formula.sample import StudySample
from logitkit.inference.models.firth import FirthLikelihood
from logitkit.inference.models.fit import StudyFit
from logitkit.inference.models.logistic import Logistic, with_pseudo_counts
from logitkit.inference.models.maximiser import Position, climb, maximise

MEASURES = ["auc", "brier", "calibration_slope"]
_PRECISION = 1e-3  # in standard errors


def validate(fit: StudyFit, n_samples: int, seed: int | None) -> Any:
    if not isinstance(fit.likelihood, Logistic) or fit.likelihood.n_outputs > 1:
        raise InputError(
            f"validate() scores the risks of a plain binary model, and not of this {fit.likelihood.title}."
        )
    if not isinstance(n_samples, Integral) or n_samples < 1:
        raise InputError(f"samples must be a whole number, 1 or more, not {n_samples!r}.")
    rng = np.random.default_rng(seed)
    sample = fit.sample
    original = np.array([sample.draws - sample.successes, sample.successes])
    gaps = []
    for _ in range(n_samples):
        resampled = _resample(sample, original, rng, by_trial=fit.covariance.kind == "classical")
        if resampled.sum(axis=1).all():
            scores = _refitted_scores(fit, resampled)
            gaps.append(_measures(scores, resampled) - _measures(scores, original))
    apparent = _measures(fit.estimate.scores[:, 0], original)
    # A resample whose classes its own scores separate has no slope.
    optimism = pd.DataFrame(gaps, columns=MEASURES, dtype=float).mean()
    table = {"apparent": apparent, "optimism": optimism, "corrected": apparent - optimism}
    return pd.DataFrame(table, index=pd.Index(MEASURES, name="measure"))


def _resample(sample: StudySample, counts: Floats, rng: np.random.Generator, *, by_trial: bool) -> Floats:
    """The weights of each row's failures and successes, when whatever is independent is drawn with replacement."""
    if sample.survey is not None:
        # Rao and Wu's method: one cluster fewer than each stratum has, weighted up to match.
        design = sample.survey
        times = np.ones(len(design.strata))
        for stratum in np.unique(design.strata[design.n_drawn[design.strata] > 1]):
            members, size = np.flatnonzero(design.strata == stratum), design.n_drawn[stratum]
            times[members] = _draw(rng, size - 1, np.ones(size))[: len(members)] * size / (size - 1)
        return np.asarray(counts * times[design.clusters])
    if sample.clusters is not None:
        n_clusters = sample.clusters.max() + 1
        return np.asarray(counts * _draw(rng, n_clusters, np.ones(n_clusters))[sample.clusters])
    if by_trial:
        return _draw(rng, round(counts.sum()), counts.ravel()).reshape(counts.shape)
    return np.asarray(counts * _draw(rng, sample.n_observations, sample.row_weights) / sample.row_weights)


def _draw(rng: np.random.Generator, size: int, weights: Floats) -> Floats:
    return rng.multinomial(size, weights / weights.sum()).astype(float)


def _refitted_scores(fit: StudyFit, counts: Floats) -> Floats:
    """A resample may lack a level or be separated. Pseudo-counts keep its fit finite, and otherwise hardly move it."""
    padded = with_pseudo_counts(fit.sample, counts[1], counts.sum(axis=0))
    theta = fit.estimate.theta
    if fit.options.firth:
        penalised = FirthLikelihood(fit.basis.Z, padded)
        theta = climb(penalised, Position.at(penalised, theta), fit.estimate.root, _PRECISION).theta
    else:
        theta = maximise(Logistic(fit.basis.Z, padded), theta, _PRECISION).theta
    return fit.likelihood.scores(theta)[:, 0]


def _measures(scores: Floats, counts: Floats) -> Floats:
    labels, rows = np.nonzero(counts)
    is_positive, weights = labels == 1, counts[labels, rows]
    auc = Sweep.of(is_positive, scores[rows], weights).roc_auc()[0]
    brier = np.average((is_positive - special.expit(scores[rows])) ** 2, weights=weights)
    return np.array([auc, brier, calibration_line(is_positive, scores[rows], weights)[1]])
