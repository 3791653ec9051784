"""A normal random intercept for each group, integrated out by adaptive Gauss-Hermite quadrature.

The extra parameter is the intercepts' standard deviation, with either sign. The likelihood is even in it, so a variance
of zero is an ordinary maximum and no boundary.
"""

import operator
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import special

from logitkit.arrays import Floats
from logitkit.data.threads import fold, thread_count
from logitkit.errors import InputError, SeparationError, option
from logitkit.inference.formula.design import Design
from logitkit.inference.formula.sample import StudySample
from logitkit.inference.models import engine
from logitkit.inference.models.basis import Basis
from logitkit.inference.models.estimate import MaximumLikelihood
from logitkit.inference.models.estimation import maximum_likelihood, newton_precision
from logitkit.inference.models.groups import informative_rows, runs_of_groups
from logitkit.inference.models.likelihood import Likelihood, LogOdds
from logitkit.inference.models.logistic import Logistic
from logitkit.inference.models.maximiser import maximise
from logitkit.kernels.strata import random_intercept_sums

# The first is the number that is commonly asked of lme4. A large variance in small groups needs more.
_NODE_COUNTS = (25, 50, 100, 200, 400)
_QUADRATURE_ERROR = 1e-3  # in standard errors
_FIRST_SD = 1.0
_LEAST_STARTING_SD = 0.1
# Averaging over an intercept of this variance about halves the square of each coefficient (Zeger and others, 1988).
_HALVING_VARIANCE = (15 * np.pi / 16) ** 2 / 3
_NORMAL_RANGE = 8.5
_TRAPEZOID_STEP = 0.7


class _Sums(NamedTuple):
    """What `random_intercept_sums` fills in."""

    by_row: Floats
    by_group: Floats
    variance: Floats


class RandomInterceptLikelihood(Likelihood):
    title = "logistic regression with a random intercept"
    n_extra = 1

    def __init__(self, Z: Floats, sample: StudySample, n_nodes: int = _NODE_COUNTS[0]) -> None:
        super().__init__(Z, sample)
        self.n_nodes = n_nodes
        codes = sample.groupings[0].codes
        self._by_group = np.argsort(codes, kind="stable")
        self._starts = np.concatenate([[0], np.cumsum(np.bincount(codes))])
        self._rows = np.ascontiguousarray(Z[self._by_group])
        self._successes = sample.successes[self._by_group]
        self._draws = sample.draws[self._by_group]
        self._offset = 0.0 if sample.offset is None else sample.offset[self._by_group]

    def evaluate(self, theta: Floats) -> tuple[float, Floats]:
        sums = self._sums(theta, wants_information=False)
        value, by_sd = sums.by_group[:2].sum(axis=1)
        if not np.isfinite(value):
            return -np.inf, np.zeros(self.size)
        return float(value), np.append(sums.by_row[0] @ self._rows, by_sd)

    def information(self, theta: Floats) -> Floats:
        """The mean information if the intercepts were known, less the variance of the gradient (Louis, 1982)."""
        sums = self._sums(theta, wants_information=True)
        mixed = sums.by_row[2] @ self._rows
        if_known = np.block([[engine.gram(self._rows, sums.by_row[1]), mixed[:, None]], [mixed, sums.by_row[3].sum()]])
        return np.asarray(if_known - sums.variance)

    def neutral(self) -> Floats:
        return np.append(np.zeros(self.Z.shape[1]), _FIRST_SD)

    def restart(self, theta: Floats) -> Floats:
        """At zero the slope in the deviation vanishes, even where a smaller model needs a large one."""
        return np.append(theta[:-1], max(abs(theta[-1]), _LEAST_STARTING_SD))

    def log_odds(self, scores: Floats, theta: Floats) -> Iterator[LogOdds]:
        """Of the risk averaged over all groups. The trapezium rule converges geometrically on such an integrand."""
        sd = theta[-1]
        step = _TRAPEZOID_STEP / max(abs(sd), 1)
        half = np.arange(step / 2, _NORMAL_RANGE, step)
        nodes = np.concatenate([-half, half])
        weights = special.softmax(-(nodes**2) / 2)
        # The rarer outcome's risk keeps its digits.
        signs = np.where(scores[:, 0] > 0, -1.0, 1.0)
        lower = np.maximum(signs * scores[:, 0], np.log(np.finfo(float).tiny) / 2)
        risk, by_score, by_sd = np.zeros((3, len(scores)))
        for node, weight in zip(nodes, weights, strict=True):
            p = special.expit(lower + sd * node)
            risk += weight * p
            by_score += weight * p * (1 - p)
            by_sd += weight * node * p * (1 - p)
        variance = risk * (1 - risk)
        yield LogOdds(signs * special.logit(risk), (by_score / variance)[:, None], (signs * by_sd / variance)[:, None])

    def modes(self, theta: Floats) -> tuple[Floats, Floats]:
        """Each group's likeliest intercept and its spread given the group's rows, both in units of the deviation."""
        modes, scales = self._sums(theta, wants_information=False).by_group[2:]
        return modes, scales

    def _sums(self, theta: Floats, *, wants_information: bool) -> _Sums:
        scores = self._rows @ theta[:-1] + self._offset
        by_row = np.empty((4 if wants_information else 1, len(scores)))
        by_group = np.empty((4, len(self._starts) - 1))

        def of_run(run: tuple[int, int]) -> Floats:
            first, end = run
            variance = np.zeros((self.size, self.size) if wants_information else (0, 0))
            own = np.empty((4, end - first))
            rows = self._successes, self._draws, scores, self._rows
            rule = _hermite_rule(self.n_nodes)
            random_intercept_sums(self._starts[first : end + 1], *rows, float(theta[-1]), rule, by_row, own, variance)
            by_group[:, first:end] = own
            return variance

        variance = fold(of_run, runs_of_groups(self._starts), operator.add, thread_count(None))
        return _Sums(by_row, by_group, variance)


def random_intercept_estimate(basis: Basis, design: Design, sample: StudySample) -> MaximumLikelihood:
    """The maximum, with as many nodes as it takes for twice as many to leave it where it is."""
    _check_groups(sample)
    # Terms that separate the outcomes do so here as they do without the groups.
    plain = maximum_likelihood(Logistic(basis.Z, sample), basis, design)
    theta = np.append(plain.theta * np.sqrt(1 + _FIRST_SD**2 / _HALVING_VARIANCE), _FIRST_SD)
    likelihood = RandomInterceptLikelihood(basis.Z, sample)
    for n_nodes in _NODE_COUNTS[1:]:
        ascent = maximise(likelihood, theta, newton_precision(likelihood))
        finer = RandomInterceptLikelihood(basis.Z, sample, n_nodes)
        if ascent.root is not None:
            if np.linalg.norm(finer.evaluate(ascent.theta)[1] @ ascent.root) < _QUADRATURE_ERROR:
                signs = np.append(np.ones(len(theta) - 1), np.copysign(1, ascent.theta[-1]))
                return MaximumLikelihood(likelihood, signs * ascent.theta, signs[:, None] * ascent.root, ascent.value)
            theta = ascent.theta
        likelihood = finer
    raise SeparationError(
        f"The variance between the levels of {sample.groupings[0].name} grows without limit, as the groups and the "
        f"terms together nearly decide the outcome. Use fewer terms, or {option('cluster')} in its place."
    )


def _check_groups(sample: StudySample) -> None:
    groups = sample.groupings[0]
    if len(groups.labels) < 2:
        raise InputError(f"{option('random_intercept')} has the same value in every row. It needs many groups.")
    if not informative_rows(sample).any():
        raise InputError(
            f"No level of {groups.name} has both outcomes, so the variance between the levels cannot be estimated. "
            "A random intercept needs several observations in a group. Leave it out, with one row for each group."
        )


@cache
def _hermite_rule(n_nodes: int) -> Floats:
    nodes, weights = special.roots_hermitenorm(n_nodes)
    nodes, weights = nodes[weights > 0], weights[weights > 0]
    return np.array([nodes, np.log(weights / weights.sum()) + nodes**2 / 2])
