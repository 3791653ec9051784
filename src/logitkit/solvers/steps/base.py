"""What the Newton loop asks of a step: a way to solve the local model, built at one point and used at later ones."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from logitkit.arrays import Floats
from logitkit.objective.penalties import Penalty
from logitkit.objective.problem import Centring, Point, Problem

_NEAR_SEPARATION = 0.05  # of the null model's loss


class Proposal(NamedTuple):
    direction: Floats
    gain: float  # what the local model says is left to gain: an estimate, and often an optimistic one

    @classmethod
    def to_stay(cls, point: Point) -> "Proposal":
        return cls(np.zeros_like(point.theta), 0.0)


class Step(ABC):
    centring: Centring | None = None  # what a duality gap needs, in the steps that rely on one
    holds_hessian = False  # and so proves its gap by the Newton decrement
    effort = 1.0  # what the last proposal cost, over the step's usual price
    is_guess = False  # whether some curvature was missing, and `floor_curvature` stands in for it
    is_singular = False  # whether some direction's curvature was lost in rounding
    has_given_up = False  # whether the last proposal reached the limit on its work

    @staticmethod
    def can_solve(problem: Problem) -> bool:
        """Whether this kind of step handles the problem's loss, penalty and storage."""
        return True

    @abstractmethod
    def propose(self, point: Point, goal: float) -> Proposal:
        """Where to go. A gain near or below `goal` has to be accurate; a larger one need not be."""

    def learn(self, before: Point, after: Point) -> None:  # noqa: B027
        """Take in what a move showed about the curvature."""

    def review(self, before: Point, after: Point, promised: float) -> None:  # noqa: B027
        """Take in how much of its promised gain a move kept."""

    def drop_damping(self) -> bool:
        """At the optimum no move can go too far. Returns whether the proposals had been held back."""
        return False

    def covers(self, point: Point) -> bool:
        """Whether the step can still be used at this point."""
        return True

    def bound(self, point: Point, proposal: Proposal, goal: float) -> float:
        """A safe upper bound on the distance to the optimum, or infinity if the step cannot give one under `goal`."""
        return math.inf


def newton_bound(decrement: float, reach: float, drift: float = 0.0) -> float:
    """The distance to the optimum that a Newton decrement proves.

    A small decrement alone proves nothing: one far outlier, or a separated row, can hide any gain behind curvature
    that is about to vanish. But the residuals that the Newton step predicts are a dual point if they keep their
    signs, which they do if no row's log-odds move by one or more (`reach`), and its duality gap is then close to the
    decrement. Where the Hessian dates from scores up to `drift` away, curvatures may be exp(drift) times smaller.
    """
    staleness = math.exp(min(drift, 50.0))
    return decrement * staleness / (1 - reach * staleness) if reach * staleness < 0.5 else math.inf


def is_near_separation(value: float, null_value: float) -> bool:
    return value < _NEAR_SEPARATION * null_value


def floor_curvature(diagonal: Floats, slope: Floats, value: float) -> Floats:
    """No move can gain more than the objective's value, so a curvature that promises far more has vanished."""
    return np.maximum(diagonal, slope / (20 * value + 1e-300) * slope)


def with_best_shift(penalty: Penalty, point: Point, proposal: Proposal) -> Proposal:
    """A shift common to all classes meets only the penalty, whose curvature may be lost beside the loss's."""
    end = point.theta + proposal.direction
    shift = penalty.best_shift(end)
    if not np.count_nonzero(shift):
        return proposal
    back = np.broadcast_to(-shift, end.shape)
    smooth_change = float(np.vdot(penalty.quadratic.gradient(end + back / 2), back))
    gain = proposal.gain - smooth_change - penalty.nonsmooth_change(end, back)
    return Proposal(np.where(end == shift, -point.theta, proposal.direction - shift), gain)
