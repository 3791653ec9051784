"""Fixed effects that are estimated but not shown: the likelihood with each group's intercept at its best.

That profile has the same maximum as the model with a dummy for each group. Its information is the Gram matrix of the
columns after their weighted regression on the groups (the Frisch-Waugh-Lovell theorem).
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from logitkit.arrays import Floats
from logitkit.inference.formula.sample import StudySample
from logitkit.inference.models.engine import BinomialRows, gram
from logitkit.inference.models.groups import GroupIntercepts, GroupRegression, within_group_pairs
from logitkit.inference.models.likelihood import Classification, Likelihood
from logitkit.inference.models.logistic import Logistic

_MOST_STEPS = 200
# The gain, for each draw, that is left when the intercepts count as settled.
_SETTLED = 1e-17


class _Profiled(NamedTuple):
    theta: Floats
    value: float
    scores: Floats  # with the groups' intercepts
    residuals: Floats
    curvatures: Floats


class AbsorbedLikelihood(Likelihood):
    """Every row must be informative, so that no intercept is infinite."""

    title = "logistic regression with absorbed fixed effects"

    def __init__(self, Z: Floats, sample: StudySample) -> None:
        super().__init__(Z, sample)
        self.groups = GroupIntercepts(sample)
        self.n_absorbed = self.groups.rank
        self._rows = BinomialRows(sample)
        codes = self.groups.codes[0]
        scores = special.logit(np.bincount(codes, sample.successes) / np.bincount(codes, sample.draws))[codes]
        if sample.offset is not None:
            scores += sample.offset - (np.bincount(codes, sample.offset) / np.bincount(codes))[codes]
        # The scores near a known point, to first order: where the search for the intercepts starts.
        self._tangent = self.neutral(), scores, Z
        self._latest: _Profiled | None = None

    def evaluate(self, theta: Floats) -> tuple[float, Floats]:
        profiled = self._profiled(theta)
        if profiled is None:
            return -np.inf, np.zeros(self.size)
        return profiled.value, profiled.residuals @ self.Z

    def information(self, theta: Floats) -> Floats:
        profiled, within = self._within(theta)
        self._tangent = theta, profiled.scores, within
        return gram(within, profiled.curvatures)

    def by_row(self, theta: Floats) -> Logistic:
        """Its scores at `theta` include the groups' intercepts."""
        profiled, within = self._within(theta)
        return Logistic(within, replace(self.sample, offset=profiled.scores - within @ theta))

    def regression(self, theta: Floats) -> GroupRegression:
        """On the groups, weighted by the curvatures at `theta`."""
        return GroupRegression(self.groups, self._settled(theta).curvatures)

    def as_classification(self, X: Floats, has_intercept: bool, theta: Floats) -> Classification:
        return within_group_pairs(self.sample, X, self._tangent[1])

    def _within(self, theta: Floats) -> tuple[_Profiled, Floats]:
        within = self.Z.copy(order="F")
        self.regression(theta).remove_from(within)
        return self._settled(theta), within

    def _settled(self, theta: Floats) -> _Profiled:
        profiled = self._profiled(theta)
        assert profiled is not None, "only a point whose value is finite is asked for more"
        return profiled

    def _profiled(self, theta: Floats) -> _Profiled | None:
        """Newton's method for the intercepts. None if `theta` is so wild that they do not settle."""
        if (latest := self._latest) is not None and np.array_equal(latest.theta, theta):
            return latest
        known_theta, known_scores, slopes = self._tangent
        scores = known_scores + slopes @ (theta - known_theta)
        ones = np.ones(len(scores))
        for _ in range(_MOST_STEPS):
            value, residuals = self._rows.value_and_residuals(scores)
            curvatures = self._rows.curvatures(scores)
            totals = self.groups.totals(ones, residuals)
            steps = GroupRegression(self.groups, curvatures).solve(totals)
            gain = sum(total @ step for total, step in zip(totals, steps, strict=True))
            if gain <= _SETTLED * self.sample.draws.sum():
                # The step that is left is too small for the value to show, but not for the gradient.
                moves = np.zeros(len(scores))
                self.groups.add(steps, moves)
                self._latest = _Profiled(
                    theta.copy(), value, scores + moves, residuals - curvatures * moves, curvatures
                )
                return self._latest
            self._step_safely(steps, scores)
        return None

    def _step_safely(self, steps: list[Floats], scores: Floats) -> None:
        """Curvature grows at most e-fold as a score moves by one, so a step cut to log(1 + its reach) always gains."""
        if len(steps) == 1:
            self.groups.add([_shortened(steps[0])], scores)
            return
        moves = np.zeros(len(scores))
        self.groups.add(steps, moves)
        reach = np.abs(moves).max()
        scores += moves * (np.log1p(reach) / reach)
        if reach > 1:
            # One far-off group has held back all the others. Within one grouping, each can go at its own pace.
            for codes in self.groups.codes:
                residuals = self._rows.value_and_residuals(scores)[1]
                weights = np.maximum(np.bincount(codes, self._rows.curvatures(scores)), np.finfo(float).tiny ** 0.5)
                scores += _shortened(np.bincount(codes, residuals) / weights)[codes]


def _shortened(steps: Floats) -> Floats:
    return np.asarray(np.copysign(np.log1p(np.abs(steps)), steps))
