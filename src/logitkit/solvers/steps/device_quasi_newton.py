"""Whitened L-BFGS with its large arrays on the device that holds the rows.

With 1,000 classes of 1,024 columns, the host would take longer over the curvature pairs and the whitening than a GPU
takes over the pass. Here the host sends a slope and waits once, for the direction.
"""

from collections import deque
from typing import Any, NamedTuple

import numpy as np
from array_api_compat import array_namespace

from logitkit.data.rows import Rows
from logitkit.data.tiled import on_host
from logitkit.objective.problem import Point
from logitkit.solvers.steps.base import Proposal, Step
from logitkit.solvers.steps.quasi_newton import FEWEST_PAIRS
from logitkit.solvers.steps.whitening import Whitening


class DevicePair(NamedTuple):
    move: Any
    change: Any  # in the slope
    curvature: float  # their product


class DeviceQuasiNewtonStep(Step):
    """`QuasiNewtonStep` for a smooth penalty. It takes over the newest pair of the `last` step."""

    def __init__(self, rows: Rows, whitening: Whitening, last: "DeviceQuasiNewtonStep | None") -> None:
        self._rows = rows
        self._whitening = whitening
        self._pairs: deque[DevicePair] = deque(list(last._pairs)[-1:] if last else [], maxlen=FEWEST_PAIRS)
        self.centring = whitening.centring

    def learn(self, before: Point, after: Point) -> None:
        move, change = after.theta - before.theta, after.slope - before.slope
        if (curvature := float(np.vdot(move, change))) > 0:
            self._pairs.append(DevicePair(self._rows.upload(move), self._rows.upload(change), curvature))

    def propose(self, point: Point, goal: float) -> Proposal:
        vector = -self._rows.upload(point.slope)
        xp = array_namespace(vector)
        shares = []  # these stay on the device, since to read one would be to wait for it
        for pair in reversed(self._pairs):
            shares.append(xp.sum(pair.move * vector) / pair.curvature)
            vector -= shares[-1] * pair.change
        vector = self._whitening.solve(vector)
        if self._pairs:
            newest = self._pairs[-1]
            vector *= newest.curvature / xp.sum(newest.change * self._whitening.solve(newest.change))
        for pair, share in zip(self._pairs, reversed(shares), strict=True):
            vector += (share - xp.sum(pair.change * vector) / pair.curvature) * pair.move
        direction = on_host(vector)
        return Proposal(direction, -0.5 * float(np.vdot(point.slope, direction)))
