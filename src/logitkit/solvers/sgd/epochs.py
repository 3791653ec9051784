"""Epochs of descent over rows in memory, in calls short enough for Ctrl-C."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from logitkit.arrays import Floats
from logitkit.data.matrix import read_only
from logitkit.data.rows import MemoryRows
from logitkit.data.targets import Targets
from logitkit.kernels import link
from logitkit.kernels.descent import Iterate, SparseRows, UpdateRule, Visits, descend
from logitkit.kernels.simd import WIDTH
from logitkit.objective.penalties import Lasso
from logitkit.objective.problem import Point, Problem, finite

_CELLS_A_CALL = 1 << 23  # at most a tenth of a second or so
_ROW_CELLS = 30  # what a row costs beyond its entries
_STEPS_BEFORE_DECAY = 100
# Without an anchor the noise of small batches never dies away, and only a shorter step can hold it down.
_NOISE_ALLOWANCE = {"auto": 0.0, "decaying": 4.0, "constant": 32.0}


@dataclass
class SGDState:
    """What one `partial_fit` hands to the next."""

    theta: Floats  # for the user's own columns, with the intercept last
    seed: int
    steps: int = 0
    rows: int = 0  # those of positive weight
    weight: float = 0.0
    curvature: float = 0.0  # the most that a batch has been thought to have


@dataclass(frozen=True)
class SGDSettings:
    schedule: str
    learning_rate: float | None  # None: chosen from the data
    batch_size: int | None
    shuffle: bool


class EpochRunner:
    """`X` holds the problem's rows uncentred, as an array or CSR: the steps are those of the textbook."""

    def __init__(self, problem: Problem, rows: MemoryRows, X: Any, method: SGDSettings, before: SGDState) -> None:
        self.problem = problem
        self.method = method
        self._matrix = rows.whole.matrix
        labels, weights = rows.whole.targets.labels, rows.whole.targets.weights
        weights = weights if weights.size else np.ones(len(labels))
        order = np.flatnonzero(weights)
        self.weight = float(weights.sum())
        self._rows_seen = before.rows + len(order)
        self._weight_seen = before.weight + self.weight
        self._batch = min(method.batch_size or len(order), len(order))
        self._steps_an_epoch = math.ceil(len(order) / self._batch)
        self._steps = before.steps
        # The kernel takes an elastic net with one strength for all the columns.
        self._l1 = problem.penalty.l1[0] / self.weight if isinstance(problem.penalty, Lasso) else 0.0
        self._l2 = problem.penalty.quadratic.diagonal[0] / self.weight

        outputs, self._columns = problem.loss.outputs, X.shape[1]
        self._visits = Visits(
            labels,
            weights / (self._weight_seen / self._rows_seen),
            order,
            np.zeros((outputs, len(labels))),
            np.empty((0, 0)),
            np.full(int(method.shuffle), before.seed, np.uint64),
        )
        self._scratch = np.empty((link.SCRATCH_LINES, len(labels)))
        self._targets = Targets(labels, self._visits.weights)
        self._dense = self._sparse = None
        self._powers_decay = math.nan
        if sparse.issparse(X):
            self._sparse, squares = _sparse_rows(X, self._steps_an_epoch)
            self._iterate = Iterate(np.zeros((3, self._columns, outputs)), np.zeros((3, outputs)))
            self._coef = self._iterate.coef.transpose(0, 2, 1)
        else:
            self._dense = read_only(np.require(X, requirements=["C", "A"]))
            squares = np.einsum("ij,ij->i", self._dense, self._dense, dtype=np.float64)
            self._iterate = Iterate(
                _aligned_zeros(3, outputs, -(-self._columns // WIDTH) * WIDTH), np.zeros((3, outputs))
            )
            self._coef = self._iterate.coef[:, :, : self._columns]
        self._epoch_cells = outputs * (X.size + _ROW_CELLS * len(labels) + self._columns)
        self.move_to(before.theta)

        # A row's loss curves by at most |x|^2 / 4, or / 2 for a softmax. A batch averages away its worst row.
        bounds = finite(self._visits.weights * (squares + problem.fit_intercept))[order] / (2 if outputs > 1 else 4)
        mean = float(bounds.mean())
        excess = float(bounds.max()) - mean + _NOISE_ALLOWANCE[method.schedule] * mean
        self._curvature = max(
            mean + (excess / self._batch if self._steps_an_epoch > 1 or before.rows else 0), before.curvature
        )
        self.rate = method.learning_rate or 1 / max(self._curvature, 1e-12)

    @property
    def safe_rate(self) -> float:
        """A `learning_rate` that is stable on these rows."""
        return float(1 / max(self._curvature + self._l2, 1e-12))

    @property
    def theta(self) -> Floats:
        return np.column_stack([self._coef[0], self._iterate.intercept[0]])

    @property
    def state(self) -> SGDState:
        seed = int(self._visits.seed.sum())
        return SGDState(self.theta, seed, self._steps, self._rows_seen, self._weight_seen, self._curvature)

    @property
    def row_losses(self) -> Floats:
        """What each row met in the last epoch; NaN for a row of weight zero, which is never visited."""
        weights = self._visits.weights
        return np.where(weights > 0, self._scratch[0] / weights, np.nan)

    def move_to(self, theta: Floats) -> None:
        self._coef[0], self._iterate.intercept[0] = theta[:, :-1], theta[:, -1]

    def point(self) -> Point:
        """The exact objective here, in the problem's centred terms."""
        theta = self.theta
        theta[:, -1] += theta[:, :-1] @ self._matrix.centre
        return self.problem.at(theta)

    def anchor_at(self, point: Point) -> None:
        """Take the next epoch's gradients relative to those here, where the runner must be standing."""
        _, residuals = self.problem.loss.evaluate(self._matrix.scores(point.theta), self._targets)
        self._visits = self._visits._replace(anchor=residuals)
        gradient = point.gradient / self.weight
        rule, _ = self._rule()
        self._coef[1] = -rule.step * (gradient[:, :-1] + gradient[:, -1:] * self._matrix.centre)
        self._iterate.intercept[1] = -rule.intercept_step * gradient[:, -1]

    def run(self, epochs: int) -> Floats:
        """Take that many epochs, and return their costs."""
        costs = np.zeros(epochs)
        done = first = 0
        loss = self.problem.loss
        compiled_loss = loss.link(self._targets)
        assert compiled_loss is not None
        rows, batch = len(self._visits.order), self._batch
        rows_a_call = max(_CELLS_A_CALL * rows // self._epoch_cells, 1)
        while done < epochs:
            rule, steps_left = self._rule()
            change = (first // batch + steps_left) * batch
            end = min(rows, first + rows_a_call, change)
            count = 1
            if first == 0 and end == rows:
                count = min(epochs - done, rows_a_call // rows, steps_left // self._steps_an_epoch)
            self._update_powers(rule)
            descend(
                self._dense, self._sparse, self._visits, self._iterate, rule, first, end,
                compiled_loss, loss.outputs > 1 or None, end == change, self._scratch, costs[done : done + count],
            )  # fmt: skip
            self._steps += (count * self._steps_an_epoch if end == rows else end // batch) - first // batch
            first, done = (0, done + count) if end == rows else (end, done)
        return costs

    def _rule(self) -> tuple[UpdateRule, int]:
        """The present step, and for how many steps it holds. It decays in stairs, which sparse columns can skip."""
        rate, steps_left = self.rate, 1 << 62
        if self.method.schedule == "decaying":
            stair = (self._steps // _STEPS_BEFORE_DECAY + 1).bit_length() - 1
            rate, steps_left = rate / 2 ** (stair / 2), _STEPS_BEFORE_DECAY * (2 ** (stair + 1) - 1) - self._steps
        # The chosen rate takes the L2 penalty's proximal step, so a strong penalty does not hold the intercept back.
        step = rate if self.method.learning_rate else rate / (1 + rate * self._l2)
        return UpdateRule(step, rate * self.problem.fit_intercept, self._l1, self._l2, self._batch), steps_left

    def _update_powers(self, rule: UpdateRule) -> None:
        decay = max(1 - rule.step * rule.l2, 0.0)
        if self._sparse is not None and decay != self._powers_decay:
            powers, self._powers_decay = self._sparse.powers, decay
            powers[:, 0] = decay ** np.arange(len(powers))
            powers[1:, 1] = np.cumsum(powers[:-1, 0])


def _sparse_rows(X: Any, steps: int) -> tuple[SparseRows, Floats]:
    """The rows as the kernel takes them, and their squared lengths."""
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    squares = sparse.csr_array((np.square(X.data, dtype=np.float64), X.indices, X.indptr), X.shape).sum(axis=1)
    values, indices = (read_only(np.ascontiguousarray(array)) for array in (X.data, X.indices))
    counters = np.zeros(X.shape[1], np.intp), np.zeros(X.shape[1] + 1, np.intp)
    unsigned = indices.view(f"u{indices.itemsize}"), X.indptr.astype(np.uint64)
    return SparseRows(values, *unsigned, *counters, np.zeros((steps + 1, 2))), squares


def _aligned_zeros(*shape: int) -> Floats:
    """On a cache line, so that a vector just stored can be loaded without a wait."""
    room = np.zeros(math.prod(shape) + 8)
    return room[-room.ctypes.data % 64 // 8 :][: room.size - 8].reshape(shape)
