"""The group lasso: the sum over groups of the length of l1 * theta. A group spans all the outputs."""

from functools import cached_property

import numpy as np

from logitkit.arrays import Bools, Floats, Ints
from logitkit.objective.penalties.base import Face, Penalty
from logitkit.objective.penalties.lasso import SparsePenalty
from logitkit.objective.penalties.quadratic import LinearMap, Quadratic, reciprocal

_SMALL_TURN = 1e-3  # of a group's length: over a move this short, the length is as good as quadratic


class Groups:
    """A partition of the columns. Group g has the columns members[starts[g] : starts[g + 1]]."""

    def __init__(self, labels: Ints) -> None:
        _, self.labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        self.members = np.argsort(self.labels, kind="stable")
        self.starts = np.concatenate([[0], np.cumsum(sizes)])
        self._is_in_order = bool((np.diff(self.labels) >= 0).all())

    def sums(self, values: Floats) -> Floats:
        """Over each group's columns and all the outputs: from (..., outputs, columns) to (..., groups)."""
        by_column = values.sum(axis=-2)
        in_order = by_column if self._is_in_order else by_column[..., self.members]
        return np.add.reduceat(in_order, self.starts[:-1], axis=-1)

    def totals(self, values: Floats) -> Floats:
        """The same sums, given to each of the group's columns: (..., 1, columns)."""
        return self.sums(values).take(self.labels, axis=-1)[..., None, :]


class GroupLasso(SparsePenalty):
    """A column whose `l1` is zero must be alone in its group, as `of` sees to."""

    def __init__(self, quadratic: Quadratic, l1: Floats, groups: Groups) -> None:
        super().__init__(quadratic, l1)
        self.groups = groups

    @classmethod
    def of(cls, quadratic: Quadratic, l1: Floats, labels: Ints) -> "GroupLasso":
        alone = labels.max() + 1 + np.arange(len(l1))
        return cls(quadratic, l1, Groups(np.where(l1 > 0, labels, alone)))

    def times(self, alpha: float) -> Penalty:
        quadratic = self.quadratic.times(alpha)
        return GroupLasso(quadratic, alpha * self.l1, self.groups) if alpha else Penalty(quadratic)

    def take_columns(self, columns: Ints) -> "GroupLasso":
        kept = np.append(columns, -1)
        return GroupLasso(self.quadratic.take(kept), self.l1[kept], Groups(self.groups.labels[kept]))

    def nonsmooth_value(self, theta: Floats) -> float:
        return float(np.sqrt(self.groups.sums((self.l1 * theta) ** 2)).sum())

    def nonsmooth_change(self, theta: Floats, direction: Floats) -> float:
        # |a + d| - |a| = (2a + d) . d / (|a + d| + |a|), in which nothing cancels.
        start, move = self.l1 * theta, self.l1 * direction
        before, after, growth = self.groups.sums(np.array([start**2, (start + move) ** 2, (2 * start + move) * move]))
        return float(growth @ reciprocal(np.sqrt(before) + np.sqrt(after)))

    def pull(self, slope: Floats) -> Floats:
        squares = np.zeros((*slope.shape[:-1], len(self.l1)))
        np.square(slope * self._inverse_l1, out=squares[..., :-1])
        return np.sqrt(self.groups.sums(squares)).take(self.groups.labels[:-1], axis=-1)

    def with_companions(self, chosen: Bools) -> Bools:
        labels = self.groups.labels[:-1]
        is_chosen = np.zeros(len(self.groups.starts), bool)
        is_chosen[labels[chosen]] = True
        return is_chosen[labels]

    def face(self, theta: Floats, slope: Floats) -> "GroupFace":
        return GroupFace(self, theta, slope)


class GroupFace(Face):
    """A group in use may turn and stretch. One at zero stays there, or leaves along its steepest ray.

    In the scaled coordinates l1 * theta, each such group has a unit `axis`, and a length r. Its norm has the gradient
    `axis`, and the Hessian (I - axis axis') / r.
    """

    is_flat = False
    movable: Bools

    def __init__(self, penalty: GroupLasso, theta: Floats, slope: Floats) -> None:
        self._totals = penalty.groups.totals
        self._l1 = penalty.l1
        self._inverse_l1 = reciprocal(penalty.l1)
        self._theta = theta
        scaled, downhill = self._l1 * theta, -slope * self._inverse_l1
        self._lengths, pulls = np.sqrt(self._totals(np.array([scaled**2, downhill**2])))
        self.is_unpenalised = self._l1 == 0
        self.is_in_use = self._lengths > 0
        self._is_entering = ~self.is_in_use & (pulls > 1)
        self._axis = np.where(self._is_entering, downhill / np.maximum(pulls, 1), scaled * reciprocal(self._lengths))
        self.movable = np.broadcast_to(self.is_in_use | self._is_entering | self.is_unpenalised, theta.shape)
        super().__init__((slope + self._l1 * self._axis) * self.movable)

    @cached_property
    def _rays(self) -> Floats:
        """Of the entering groups, in theta's own coordinates and of length one."""
        rays = self._axis * self._inverse_l1 * self._is_entering
        return np.asarray(rays * reciprocal(np.sqrt(self._totals(rays**2))))

    def restrict(self, vector: Floats) -> Floats:
        freely: Floats = vector * (self.is_in_use | self.is_unpenalised)
        return freely + self._rays * self._totals(self._rays * vector) if self._is_entering.any() else freely

    def curvature_times(self, direction: Floats) -> Floats:
        scaled = self._l1 * direction
        return np.asarray(
            (scaled - self._axis * self._totals(self._axis * scaled)) * self._l1 * reciprocal(self._lengths)
        )

    def inverse_from(self, inverse: LinearMap, diagonal: Floats) -> LinearMap:
        """By Sherman and Morrison's formula in each group, written so that it holds at r = 0 too."""
        diagonal = np.pad(diagonal, ((0, 0), (0, 1)))
        scaled_diagonal = diagonal * self._inverse_l1**2
        stiffness = 1 / (scaled_diagonal * self._lengths + 1)  # the norm's share of the curvature across the axis
        across = np.where(self.is_unpenalised, reciprocal(diagonal), self._lengths * stiffness * self._inverse_l1**2)
        along = stiffness * self._axis * self._inverse_l1
        compliance = reciprocal(self._totals(self._axis**2 * scaled_diagonal * stiffness))

        def solve(slope: Floats) -> Floats:
            padded = np.zeros(diagonal.shape)
            padded[:, :-1] = slope
            return np.asarray(across * padded + along * compliance * self._totals(along * padded))[:, :-1]

        return solve

    def is_quadratic_along(self, direction: Floats) -> bool:
        moves = np.sqrt(self._totals((self._l1 * direction) ** 2))
        return bool((moves <= _SMALL_TURN * self._lengths)[self.is_in_use].all())

    def share_to_zero(self, direction: Floats) -> Floats:
        """For each column, the share of `direction` at which its group has no length left along its axis."""
        shrinking = -self._totals(self._axis * self._l1 * direction)
        never = np.where(self.is_in_use | self.is_unpenalised | (shrinking < 0), np.inf, 0)
        return np.asarray(np.divide(self._lengths, shrinking, out=never, where=shrinking > 0))

    def stop_at_edges(self, direction: Floats) -> Floats:
        return np.where(self.share_to_zero(direction) <= 1, -self._theta, direction)
