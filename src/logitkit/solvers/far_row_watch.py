"""When a softmax is to set its far rows apart. That has a price, so first the fit has to spend as much without it."""

from functools import cached_property

import numpy as np

from logitkit.objective.problem import Problem
from logitkit.objective.walls import walls_seconds
from logitkit.solvers.selection import StepSelector

_BROKEN_PROMISES_TO_LOOK = 2
_PASSES_TO_LOOK = 50
_MOVES_TO_BLAME = 80  # a row that is not very far
_VERY_FAR = 3e4  # times its column's usual size
_PROXIMAL_POINTS = 50  # in a short fit by multipliers
_IF_A_CLASS_IS_FAR = 10  # times as many: the steps then see no curvature in that class


class FarRowWatch:
    def __init__(self, problem: Problem, selector: StepSelector) -> None:
        self._problem = problem
        self._selector = selector

    def is_due(self, moves: int) -> bool:
        """A far row may only hold its column still, so a long fit is suspect even if it keeps its promises."""
        selector = self._selector
        is_misled = selector.broken_promises >= _BROKEN_PROMISES_TO_LOOK
        if not (is_misled or selector.passes >= _PASSES_TO_LOOK):
            return False
        cells = self._problem.rows.far_cells
        if cells is None or not (is_misled or moves >= _MOVES_TO_BLAME or cells.relative_sizes.max() > _VERY_FAR):
            return False
        return selector.seconds >= self._price

    @cached_property
    def _price(self) -> float:
        rows, classes = self._problem.rows, self._problem.loss.outputs
        assert rows.far_cells is not None
        assert rows.whole is not None
        other_labels = np.delete(rows.whole.targets.labels, rows.far_cells.rows)
        has_every_class = np.bincount(other_labels, minlength=classes).all()
        return (
            _PROXIMAL_POINTS * walls_seconds(rows.far_cells, classes) * (1 if has_every_class else _IF_A_CLASS_IS_FAR)
        )
