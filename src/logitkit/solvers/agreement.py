"""The coefficients at which a fit agrees with its far rows' copy, and which therefore respect those rows' walls."""

from typing import NamedTuple

import numpy as np

from logitkit.arrays import Bools, Floats
from logitkit.objective.far_rows import Augmented, FarRows, Springs, Stretch
from logitkit.objective.penalties import Lasso
from logitkit.objective.problem import Point

_RIGID = 1e9  # times a spring's stiffness, for a coefficient that is held at a kink or a limit
_SOFT = 0.01  # the same, for one that is not, so that it follows those and keeps its force
_PIVOTS_A_CLASS = 4
_MOST_STOPS = 3
_NO_FORCE = 1e-9  # of the largest
_LEAST_WEIGHT = 1e-6


class Agreement(NamedTuple):
    theta: Floats
    stretch: Stretch  # whose forces are the next multipliers


def agreement_near(augmented: Augmented, point: Point) -> Agreement:
    """A coefficient leaves a kink or a limit only where a wall forces it to."""
    far, penalty, theta = augmented.far, augmented.penalty, point.theta
    stretch = far.stretch(theta, augmented.springs)
    if not isinstance(penalty, Lasso):
        may_move = np.ones((len(theta), len(far.columns)), bool)
        return Agreement(theta + _least_move(far, stretch, may_move, theta.shape), stretch)

    forces = stretch.forces
    touches = far.directions != 0
    has_own_column = touches @ touches.sum(axis=0) == 1
    for _ in range(_MOST_STOPS):
        in_use = penalty.in_use(theta)
        is_held = ~(touches @ in_use[:, far.columns].T)
        stretch, stays = _against_kinks(augmented, point, theta, forces, is_held & has_own_column[:, None])
        has_force = np.abs(stretch.forces) > _NO_FORCE * np.abs(stretch.forces).max()
        may_move = in_use[:, far.columns] | (is_held & has_force & ~stays).T @ touches
        move = _least_move(far, stretch, may_move, theta.shape)
        agreed = penalty.feasible(theta + move)
        # One that would cross a kink or a limit stops there, and is held in its turn.
        stopped = penalty.face(theta, point.slope).stop_at_edges(move)
        crosses = in_use & (stopped != move)
        if not crosses.any():
            break
        theta = penalty.moved(theta, stopped * crosses)
    return Agreement(agreed, stretch)


def _least_move(far: FarRows, stretch: Stretch, may_move: Bools, shape: tuple[int, ...]) -> Floats:
    """That takes up the slack. Directions that depend on one another cannot all have their way, and go by force."""
    forces = np.abs(stretch.forces)
    weights = forces / (forces.max() + 1e-300) + _LEAST_WEIGHT
    move = np.zeros(shape)
    for k, is_free in enumerate(may_move):
        sizes = far.usual_sizes[is_free]
        lines = weights[:, k, None] * far.directions[:, is_free] / sizes
        changes = np.linalg.lstsq(lines, weights[:, k] * stretch.slack[:, k], rcond=None)[0]
        move[k, far.columns[is_free]] = changes / sizes
    return move


def _against_kinks(
    augmented: Augmented, point: Point, theta: Floats, forces: Floats, is_held: Bools
) -> tuple[Stretch, Bools]:
    """The stretch at `theta` if held coefficients bear all that the penalty lets them, and which of them then stay.

    A wall between two zeros opens them by only its own thickness, so a spring would need thousands of rounds to build
    up the force that frees one. This finds it by an active-set method, for directions that are one column each.
    `forces` are the springs' at `point`, where they balance the rest of the objective.
    """
    far, springs, penalty = augmented.far, augmented.springs, augmented.penalty
    columns = far.columns[far.directions.argmax(axis=1)]
    balanced = point.slope - penalty.face(point.theta, point.slope).steepest
    has_held = is_held.any(axis=1, keepdims=True)
    borne = np.where(has_held, forces, springs.multipliers)
    stays, sides = is_held.copy(), np.zeros(is_held.shape)
    for _ in range(_PIVOTS_A_CLASS * len(theta)):
        stiffness = springs.stiffness * np.where(stays, _RIGID, np.where(has_held, _SOFT, 1))
        stretch = far.stretch(theta, Springs(borne, stiffness))
        if (turned_back := _largest(sides * stretch.slack)).any():
            stays |= turned_back
            sides[turned_back] = 0
            continue
        slope = balanced.copy()
        slope[:, far.columns] += ((stretch.forces - forces) * stays).T @ far.directions
        excess = penalty.face(theta, slope).steepest[:, columns].T * stays
        if not (freed := _largest(np.abs(excess))).any():
            break
        stays &= ~freed
        borne[freed] = (stretch.forces - excess)[freed]
        sides[freed] = np.sign(excess[freed])
    return stretch, stays


def _largest(values: Floats) -> Bools:
    """In each line, if it is above zero."""
    return np.asarray((values > 0) & (values == values.max(axis=1, keepdims=True)))
