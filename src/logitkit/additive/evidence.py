"""Choosing each component's variance from the marginal likelihood.

Near the present fit the log-likelihood is quadratic. Along a direction with information d and score z, a normal prior
of variance v then multiplies the marginal likelihood by (1 + v d)^(-1/2) exp(z^2 v / (2 (1 + v d))). That is cheap
enough to work out on a whole grid of variances, so the choice can weigh them all and need not trust the likeliest.
"""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from logitkit.arrays import Floats

_DECADES = np.arange(-5, 2.1, 0.25)
VARIANCES = np.concatenate([[0.0], 10**_DECADES])
_WIDTH = 1.0  # decades: how unsure of a variance we are before any data
_BLUR = 0.4  # decades: how closely one term's variance foretells another's
_PRIOR_TERMS = 3.0  # the starting beliefs count for as much as this many terms
# The likelihood is flatter beyond its peak than a quadratic is, and holding the other terms fixed counts twice the
# parameters that correlated terms share. Both understate a variance.
_CORRECTION = 1.5
_SETTLING_STEPS = 8
_IMPOSSIBLE = 1e-300


class Belief(NamedTuple):
    """What is expected of a kind of component before any data."""

    typical_variance: float
    chance_absent: float


_BELIEFS = {
    "slope": Belief(0.1, 0.0),
    "blank": Belief(0.3, 0.0),
    "levels": Belief(0.1, 0.0),
    "curved": Belief(0.1, 0.6),
    "trend": Belief(0.1, 0.0),
    "bend": Belief(0.05, 0.0),
    "rough": Belief(0.02, 0.6),
    "spike": Belief(0.3, 0.6),
    "repeat": Belief(0.1, 0.8),
    "lines": Belief(0.03, 0.4),
    "trends": Belief(0.03, 0.4),
    "pair": Belief(0.05, 0.3),
}


def typical_variance(kind: str) -> float:
    return _BELIEFS[kind].typical_variance


def eigen(symmetric: Floats) -> tuple[Floats, Floats]:
    """Eigenvalues, increasing and not negative, and their vectors. For small matrices LAPACK is best called bare."""
    values, vectors, _ = lapack.dsyevd(symmetric)
    return np.maximum(values, 0), vectors


def _bell(centres: Floats, width: float) -> Floats:
    heights = np.exp(-0.5 * ((_DECADES - centres[:, None]) / width) ** 2)
    return np.asarray(heights / heights.sum(axis=1, keepdims=True))


_BLURRING = np.eye(len(VARIANCES))
_BLURRING[1:, 1:] = _bell(_DECADES, _BLUR)


class Outputs(NamedTuple):
    """How the evidence of several classes adds up."""

    free: int  # one fewer than the classes, since adding the same to every class changes nothing
    balance: float  # below one where a few classes hold most of the information, and so count as fewer


class Evidence(NamedTuple):
    """What the data says about one component, at each of `VARIANCES`."""

    log_factors: Floats  # the log marginal likelihood, over that with no component
    freedom: Floats  # the effective number of parameters

    @classmethod
    def of(cls, information: Floats, squared_scores: Floats, outputs: Outputs) -> "Evidence":
        """From uncorrelated directions. The squared scores are summed over the outputs."""
        ratios = VARIANCES[:, None] * information
        shrinkage = 1 / (1 + ratios)
        doubled = VARIANCES * (shrinkage @ squared_scores) + outputs.free * np.log(shrinkage).sum(axis=1)
        return cls(outputs.balance * doubled / 2, (ratios * shrinkage).sum(axis=1))

    @property
    def likeliest_variance(self) -> float:
        return float(VARIANCES[self.log_factors.argmax()])


class ChosenVariance(NamedTuple):
    variance: float  # it allows for the chance that the component is absent
    is_present: bool  # more likely than not
    if_present: float  # the variance without that allowance


class VarianceChooser:
    """Empirical Bayes across terms: where most columns bend, less evidence is needed that one more does."""

    def __init__(self) -> None:
        self._starts = {}
        for kind, belief in _BELIEFS.items():
            present = _bell(np.log10([belief.typical_variance]), _WIDTH)[0] * (1 - belief.chance_absent)
            self._starts[kind] = np.concatenate([[belief.chance_absent], present])
        self._totals = {kind: _PRIOR_TERMS * start for kind, start in self._starts.items()}
        self._log_factors: dict[str, dict[Hashable, Floats]] = {kind: {} for kind in _BELIEFS}
        self._lessons: dict[Hashable, Floats] = {}  # each term's part of the totals

    def log_factor(self, kind: str, evidence: Evidence) -> float:
        """The evidence that a component is present, under the starting beliefs alone."""
        present = self._starts[kind][1:]
        return float(np.logaddexp.reduce(evidence.log_factors[1:] + np.log(present / present.sum())))

    def choose(self, term: Hashable, kind: str, evidence: Evidence) -> ChosenVariance:
        """The variance that gives as many effective parameters as the posterior expects."""
        others = self._totals[kind] - self._lessons.get((term, kind), 0.0)
        posterior = _posterior(others, evidence.log_factors)
        self._log_factors[kind][term] = evidence.log_factors
        self._lessons[term, kind] = posterior @ _BLURRING
        self._totals[kind] = others + self._lessons[term, kind]
        expected = posterior @ evidence.freedom / np.array([1, max(posterior[1:].sum(), _IMPOSSIBLE)])
        averaged, if_present = np.interp(expected, evidence.freedom, VARIANCES).clip(VARIANCES[1]) * _CORRECTION
        is_present = bool(posterior[0] < 0.5 or not _BELIEFS[kind].chance_absent)
        return ChosenVariance(float(averaged), is_present, float(if_present))

    def settle(self) -> None:
        """Let the terms learn from each other until their beliefs agree, which needs no pass over the rows."""
        for kind, by_term in self._log_factors.items():
            if len(by_term) < 2:
                continue
            log_factors = np.array(list(by_term.values()))
            lessons = np.array([self._lessons[term, kind] for term in by_term])
            for _ in range(_SETTLING_STEPS):
                lessons = _posterior(self._totals[kind] - lessons, log_factors) @ _BLURRING
                self._totals[kind] = _PRIOR_TERMS * self._starts[kind] + lessons.sum(axis=0)
            self._lessons |= {(term, kind): lesson for term, lesson in zip(by_term, lessons, strict=True)}


def _posterior(prior: Floats, log_factors: Floats) -> Floats:
    logs = np.log(np.maximum(prior, _IMPOSSIBLE)) + log_factors
    posterior = np.exp(logs - logs.max(axis=-1, keepdims=True))
    return np.asarray(posterior / posterior.sum(axis=-1, keepdims=True))
