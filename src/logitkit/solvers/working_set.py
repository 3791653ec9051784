"""Under a penalty that holds most coefficients at zero, the few columns that are worth a step's attention."""

from typing import NamedTuple

import numpy as np

from logitkit.arrays import Bools, Floats, Ints
from logitkit.kernels.small.model import NEARLY_ENTERING
from logitkit.objective.penalties import Lasso, Penalty
from logitkit.objective.problem import Point

SMALLEST_WORKING_SET = 40


class WorkingSet(NamedTuple):
    """The coefficients that a step may move: those in `columns` (None: all), and the intercepts.

    A softmax's lasso leaves many classes of a column at zero. `in_play` then marks the ones that count.
    """

    columns: Ints | None = None
    in_play: Bools | None = None  # (outputs, len(columns) + 1)

    def places(self, theta: Floats) -> Ints:
        """In `theta.ravel()`, in order."""
        if self.columns is None:
            return np.arange(theta.size)
        size = theta.shape[1]
        places = np.arange(0, theta.size, size)[:, None] + np.append(self.columns, size - 1)
        return places.ravel() if self.in_play is None else places[self.in_play]


def columns_in_use(theta: Floats, penalty: Penalty) -> Bools:
    return penalty.with_companions(theta[:, :-1].any(axis=0) | ~penalty.sparse)


def working_set(point: Point, penalty: Penalty, least_room: int) -> Ints:
    """The columns in use, and those that most want to enter: as many again at most, or `least_room`."""
    used = columns_in_use(point.theta, penalty)
    room = max(int(np.count_nonzero(used)), least_room)
    return with_steepest(penalty, used, penalty.pull(point.slope[:, :-1]), least_pull=NEARLY_ENTERING, room=room)


def coefficients_in_play(point: Point, penalty: Lasso, columns: Ints) -> Bools:
    """In these columns and the intercepts', the coefficients that are in use or are near to entering."""
    kept = np.append(columns, -1)
    in_play: Bools = (point.theta[:, kept] != 0) | (np.abs(point.slope[:, kept]) >= NEARLY_ENTERING * penalty.l1[kept])
    in_play[:, -1] = True
    return in_play


def with_steepest(penalty: Penalty, chosen: Bools, pull: Floats, *, least_pull: float, room: int) -> Ints:
    """The `chosen` columns, and about `room` others whose `pull` is over `least_pull`, the steepest first."""
    waiting = np.flatnonzero(~chosen & (pull > least_pull))
    if len(waiting) > room:
        waiting = waiting[np.argpartition(-pull[waiting], room)[:room]]
    chosen = chosen.copy()
    chosen[waiting] = True
    return np.flatnonzero(penalty.with_companions(chosen))


def outside(values: Floats, places: Ints) -> Floats:
    """A copy with zeros in these places."""
    rest = values.copy()
    rest.put(places, 0)
    return rest


def gap_outside(penalty: Penalty, left_out_slope: Floats, value: float) -> float:
    """What the coefficients that a Newton step left at zero add to its bound, given their slope after that step.

    The step's dual point has to shrink until none is pulled in, which costs at most that share of the objective.
    """
    return max(float(penalty.pull(left_out_slope[:, :-1]).max()) - 1, 0.0) * value
