"""Independent problems that are solved at the same time: folds, L1 shares, and each class against the rest.

Most of a fit of modest size runs on one thread: its kernel, its sweeps or its factor. The other threads then do more
good on other problems. A large fit keeps them all busy, and has them and the memory to itself.
"""

from typing import NamedTuple

from logitkit.data.rows import MemoryRows
from logitkit.objective.problem import Problem
from logitkit.solvers.newton_options import sample_size

_NUMBERS_IN_HAND = 1 << 25  # 256 MB
_NUMBERS_AT_WORK = 1 << 26  # 512 MB
_MOST_IN_HAND = 32
_VECTORS_IN_HAND = 6  # of the size of the coefficients: a path's last fits, and those that wait to be scored
_VECTORS_AT_WORK = 30
_NUMBERS_A_SCORE = 10  # that a fit holds while it works
_WORTH_A_THREAD = 1.5e-5  # seconds in one pass for each of a problem's fits
_WELL_SHARED_PASS = 1e-3  # seconds
_PASS_FOR_ANOTHER_THREAD = 5e-5  # seconds


def _keeps_threads_busy(problem: Problem) -> bool:
    """A tall problem's fits share their passes, and most of a large dense ridge is products."""
    shape = problem.rows.shape
    if problem.pass_seconds > _WELL_SHARED_PASS and sample_size(problem):
        return True
    is_dense_ridge = problem.penalty.is_smooth and shape.dense_width == shape.columns
    return is_dense_ridge and problem.pass_seconds > _WELL_SHARED_PASS * problem.rows.threads


class Concurrency(NamedTuple):
    in_hand: int  # problems whose rows and last fits may be held
    at_work: int  # of those, how many may be in the middle of a fit
    threads: int  # for them all

    @classmethod
    def of(cls, like: Problem, fits: int) -> "Concurrency":
        """For problems like this one, with so many `fits` each. Each counts as if it had a copy of X."""
        rows, shape, outputs = like.rows, like.rows.shape, like.loss.outputs
        is_tiny = fits * like.pass_seconds < _WORTH_A_THREAD
        if is_tiny or _keeps_threads_busy(like) or not isinstance(rows, MemoryRows):
            return cls(1, 1, rows.threads)
        held = shape.entries + shape.rows + _VECTORS_IN_HAND * outputs * shape.columns
        working = outputs * (_NUMBERS_A_SCORE * shape.rows + _VECTORS_AT_WORK * shape.columns)
        in_hand = min(int(_NUMBERS_IN_HAND / held), _MOST_IN_HAND)
        # Only the arithmetic runs without the GIL. More fits than it can keep busy would just contend for that.
        kept_busy = 2 + int(like.pass_seconds / _PASS_FOR_ANOTHER_THREAD)
        at_work = min(in_hand, _NUMBERS_AT_WORK // working, rows.threads, kept_busy)
        return cls(in_hand, at_work, rows.threads) if at_work > 1 else cls(1, 1, rows.threads)

    def for_jobs(self, count: int) -> tuple[int, int]:
        """How many of them run at once, and the threads of each."""
        at_once = min(count, self.at_work)
        return at_once, self.threads // at_once
