"""Finding the pairs of columns that the data supports.

Every pair is screened on a few smooth shapes, which one matrix product does for them all. The best are then judged in
full, and admitted one at a time, so that two pairs cannot both claim the same pattern in the residuals.
"""

import heapq
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from logitkit.additive.design import axes_of
from logitkit.additive.evidence import Evidence, eigen
from logitkit.additive.learning import Learner
from logitkit.additive.options import AdditiveOptions, Pair
from logitkit.additive.priors import PairSide
from logitkit.additive.smooths import PairSmooth
from logitkit.arrays import Floats
from logitkit.data.binned import Binned

_SHAPES = 48
_RELATIVE_VARIANCES = {
    "lines": 0.3,
    "trends": 0.7,
    "pair": 1.0,
}  # of a pair's components, while it is judged as a whole
_MOST_MONOTONE_PAIRS = 6  # each has about a hundred bounded coefficients
_SCREEN_SHAPES = 4
_SCREEN_CLASSES = 4
_SCREEN_VARIANCES = (0.003, 0.03, 0.3, 3.0)
_SCREEN_CELLS = 1 << 19  # of one run of rows
_SHORTLIST = 40
# Log odds against a pair, by how many have been found. Once a few are, there are likely to be more, and a slight one
# that is false costs less than a true one that is missed.
_DOUBTS = (0.5, -1.5, -2.5, -3.0)
_LEAST_EVIDENCE = (2.0, 1.5, 0.5, 0.0)
_DOUBT_WITHOUT_SIGNAL = 3.5  # more, for the first pair, where no main effect shows that the labels are not noise
_LEAST_SCREEN_SCORE = 0.3


class PairCandidate(NamedTuple):
    """A pair's smooth, in directions that are uncorrelated under the present fit."""

    smooth: PairSmooth
    matrix: Binned
    information: Floats


class PairSearch:
    def __init__(
        self, learner: Learner, sides: Mapping[int, PairSide], options: AdditiveOptions, has_signal: bool
    ) -> None:
        self._has_signal = has_signal
        self._learner = learner
        self._sides = sides
        self._options = options
        self._positions = sorted(sides)
        sources = np.array([options.source(position) for position in self._positions])
        self._is_open = np.triu(sources[:, None] != sources, 1)
        self._possible = int(self._is_open.sum())
        self._smooths: dict[Pair, PairSmooth] = {}
        self.admitted: list[PairSmooth] = []

    def admit(self, most: int) -> list[PairSmooth]:
        """Up to `most` more pairs, best first."""
        if not most:
            return []
        near = self._learner.near
        residuals = near.residuals.copy()
        candidates = [self._candidate(pair) for pair in self._shortlist(max(_SHORTLIST, 2 * most))]
        # A pair's evidence seldom grows as others enter, so only the one that seems best needs judging again.
        queue = [(-self._log_factor(candidate, residuals), index) for index, candidate in enumerate(candidates)]
        heapq.heapify(queue)
        before = len(self.admitted)
        while queue and len(self.admitted) < before + most:
            _, index = heapq.heappop(queue)
            smooth, matrix, information = candidate = candidates[index]
            if self._has_too_many_monotone(smooth):
                continue
            log_factor = self._log_factor(candidate, residuals)
            if queue and log_factor < -queue[0][0]:
                heapq.heappush(queue, (-log_factor, index))
                continue
            if log_factor < self._evidence_needed():
                break
            scores = matrix.transposed(residuals)
            variance = Evidence.of(information, np.square(scores).sum(axis=0), near.outputs).likeliest_variance
            moves = np.zeros(residuals.shape)
            matrix.add_scores(scores * variance / (1 + variance * information), moves)
            residuals -= moves * near.curvatures
            first, second = (self._positions.index(position) for position in smooth.columns)
            self._is_open[first, second] = False
            self.admitted.append(smooth)
        return self.admitted[before:]

    def _evidence_needed(self) -> float:
        """The log odds against one more pair, if every number of pairs was equally likely beforehand."""
        if self._options.pairs != "auto":
            return -math.inf
        found = len(self.admitted)
        stage = min(found, len(_DOUBTS) - 1)
        doubt = _DOUBTS[stage] + (0.0 if found or self._has_signal else _DOUBT_WITHOUT_SIGNAL)
        return max(math.log((self._possible - found) / (found + 1)) + doubt, _LEAST_EVIDENCE[stage])

    def _has_too_many_monotone(self, smooth: PairSmooth) -> bool:
        def is_monotone(pair: PairSmooth) -> bool:
            return any(position in self._options.monotone for position in pair.columns)

        return is_monotone(smooth) and sum(map(is_monotone, self.admitted)) >= _MOST_MONOTONE_PAIRS

    def _log_factor(self, candidate: PairCandidate, residuals: Floats) -> float:
        squared_scores = np.square(candidate.matrix.transposed(residuals)).sum(axis=0)
        evidence = Evidence.of(candidate.information, squared_scores, self._learner.near.outputs)
        return self._learner.chooser.log_factor("pair", evidence)

    def _candidate(self, pair: Pair) -> PairCandidate:
        learner = self._learner
        if pair not in self._smooths:
            self._smooths[pair] = pair_smooth(pair, self._sides, learner)
        smooth = self._smooths[pair]
        [gram] = learner.binning.matrix([smooth]).slot_grams(learner.near.curvatures)
        shapes = smooth.own_shapes(gram) * smooth.deviations(_RELATIVE_VARIANCES)
        information, rotation = eigen(shapes.T @ gram.times(shapes))
        return PairCandidate(smooth, learner.binning.on_axes([axes_of(smooth)], [shapes @ rotation]), information)

    def _shortlist(self, most: int) -> list[Pair]:
        scores = np.where(self._is_open, self._screen(), -np.inf)
        best = np.argsort(-scores, axis=None, kind="stable")[:most]
        best = best[scores.flat[best] > (_LEAST_SCREEN_SCORE if self._options.pairs == "auto" else -np.inf)]
        places = zip(*np.unravel_index(best, scores.shape), strict=True)
        return [(self._positions[first], self._positions[second]) for first, second in places]

    def _screen(self) -> Floats:
        """Each pair's log marginal likelihood, as if the products of its columns' shapes were uncorrelated."""
        near, count = self._learner.near, len(self._positions)
        matrix, variances = self._leading_shapes([self._sides[position] for position in self._positions])
        classes = np.argsort(-np.square(near.residuals).sum(axis=1))[:_SCREEN_CLASSES]
        size = matrix.shape.columns
        scores, information = np.zeros((len(classes), size, size)), np.zeros((size, size))
        for span, part in matrix.windows(max(_SCREEN_CELLS // size, 256)):
            shapes = part.to_host().astype(np.float32)
            for total, residuals in zip(scores, near.residuals[classes, span].astype(np.float32), strict=True):
                total += (shapes.T * residuals) @ shapes
            squares = np.square(shapes) * np.sqrt(near.curvatures[span, None]).astype(np.float32)
            information += squares.T @ squares
        squared_scores = np.square(scores).sum(axis=0)
        best = np.full((count, count), -np.inf)
        for scale in _SCREEN_VARIANCES:
            prior = scale * np.outer(variances, variances)
            doubled = squared_scores * prior / (1 + prior * information) - len(classes) * np.log1p(prior * information)
            best = np.maximum(best, doubled.reshape(count, _SCREEN_SHAPES, count, -1).sum(axis=(1, 3)) / 2)
        return best

    def _leading_shapes(self, sides: Sequence[PairSide]) -> tuple[Binned, Floats]:
        """The same number of shapes for every column, with zeros for one that has fewer."""
        bases = [np.zeros((side.axis.size, _SCREEN_SHAPES)) for side in sides]
        variances = np.zeros((len(sides), _SCREEN_SHAPES))
        for side, basis, own in zip(sides, bases, variances, strict=True):
            count = min(len(side.variances), _SCREEN_SHAPES)
            basis[:, :count] = side.shapes[:, :count]
            own[:count] = side.variances[:count]
        axes = [[(position, side.axis)] for position, side in zip(self._positions, sides, strict=True)]
        return self._learner.binning.on_axes(axes, bases), variances.ravel()


def pair_smooth(
    pair: tuple[int, ...], sides: Mapping[int, PairSide], learner: Learner, shapes: int = _SHAPES
) -> PairSmooth:
    first, second = (sides[position] for position in pair)
    binned = learner.binning.on_axes([[(pair[0], first.axis), (pair[1], second.axis)]])
    [rows] = binned.slot_grams(learner.weights)
    return PairSmooth(pair, (first, second), rows, learner.outputs, shapes)
