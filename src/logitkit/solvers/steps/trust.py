"""Levenberg-Marquardt damping for the proximal Newton step.

A weak L1 penalty pulls on coefficients whose rows have almost no curvature left, and the local model then promises
far more than it can keep. Shortening the whole step would hold back the good coefficients along with those few.
"""

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.objective.problem import Point, Problem


class Trust:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self.damping = 0.0

    def sizes(self, diagonal: Floats, columns: Ints) -> Floats:
        """What `damping` is a share of, for coefficients that have this `diagonal` and are in these `columns`.

        It is the largest curvature that any class has in the column now. An earlier one may have come from a far row,
        and would hold the column still long after that row has lost its curvature.
        """
        largest = np.zeros(self._problem.rows.shape.columns + 1)
        np.maximum.at(largest, columns, diagonal)
        return largest[columns]

    def review(self, before: Point, after: Point, promised: float) -> None:
        kept = (before.value - after.value) / promised if promised > 1e-11 * before.value else 1.0
        if kept < 0.25:
            self.damping = max(10 * self.damping, 1e-5 * after.value / self._problem.null_value)
        elif kept > 0.7:
            self.damping = self.damping / 5 if self.damping > 1e-14 else 0.0
