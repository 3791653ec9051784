"""Rounds of sweeps towards the minimum of a lasso's local model."""

import math
from typing import NamedTuple

from logitkit.arrays import Array, Floats
from logitkit.data.matrix import Columns
from logitkit.kernels import anderson, lasso
from logitkit.kernels.softmax_columns import ClassLayout
from logitkit.solvers.steps.stragglers import Stragglers

_FEWEST_WITH_MOMENTUM = 8  # rounds: it takes a few to gather
_DIMINISHED = 0.1  # of the gain, for the later half of the rounds with momentum


class _Iterate(NamedTuple):
    x: Floats
    image: Array
    gain: float


class LassoRounds:
    """On the arrays that `kernels.anderson` describes. Only a softmax has a `layout`."""

    def __init__(
        self,
        stored: Columns,
        layout: ClassLayout | None,
        limits: Floats | None,
        terms: Floats,
        total_curvature: float,
        xs: Floats,
        images: Array,
        products: Floats,
    ) -> None:
        self._stored = stored
        self._model = (layout, limits, terms, total_curvature)
        self._xs = xs
        self._images = images
        self._products = products
        self._stragglers = None if stored.rows is None else Stragglers(stored, *self._model)
        self.gain = 0.0  # at xs[0]
        self.count = 0

    def until_settled(self, precision: float) -> None:
        """Until a sweep adds less than this share of the gain."""
        if self._stragglers is None:
            self._sweep(anderson.MOST_ROUNDS, precision)
            return
        at_once = min(self._stragglers.rounds_between, anderson.MOST_ROUNDS)
        while self._sweep(at_once, precision) and self.count < anderson.MOST_ROUNDS:
            self.gain += self._stragglers.solve(self._xs, self._images[0])

    def with_momentum(self, most_rounds: int) -> None:
        """Nesterov's method, with a round for its step. It starts again after a round that ends worse than the last.

        With nearly as many coefficients in use as rows in doubt, the model has hundreds of long, flat valleys. Each
        sweep then adds little, and an extrapolation from five of them can follow only a few valleys at once.
        """
        best = self._copy()
        gains = [best.gain]
        streak = 0
        for done in range(1, most_rounds + 1):
            if not self._sweep(1, precision=0.0):
                break
            if not self.gain >= best.gain:
                self._restore(best)
                streak = 0
                continue
            move, image_move = self._xs[0] - best.x, self._images[0] - best.image
            if self._stragglers and done % (2 * self._stragglers.rounds_between) == 0:
                self.gain += self._stragglers.solve(self._xs, self._images[0])
            best = self._copy()
            gains.append(best.gain)
            if done > _FEWEST_WITH_MOMENTUM and best.gain - gains[len(gains) // 2] < _DIMINISHED * best.gain:
                break

            momentum = streak / (streak + 3)
            streak += 1
            self._xs[0] += momentum * move
            self._images[0] += momentum * image_move
            self.gain = lasso.gain_at(self._xs[0], self._images[0], *self._model)
            if not 0 < self.gain < math.inf:  # as beyond a bound
                self._restore(best)
                streak = 0
        self._restore(best)

    def _sweep(self, rounds: int, precision: float) -> bool:
        """Whether it made them all, and did not settle first."""
        layout, limits, terms, total_curvature = self._model
        self.gain, made = lasso.descend_columns(
            *self._stored, layout, limits, terms, total_curvature,
            self._xs, self._images, self._products, precision, rounds, self.gain,
        )  # fmt: skip
        self.count += made
        return made == rounds

    def _copy(self) -> _Iterate:
        return _Iterate(self._xs[0].copy(), self._images[0].copy(), self.gain)

    def _restore(self, iterate: _Iterate) -> None:
        self._xs[0] = iterate.x
        self._images[0] = iterate.image
        self.gain = iterate.gain
