"""Independent problems that are solved at the same time: folds, L1 shares, and each class against the rest.

Most of a fit of modest size runs on one thread: its kernel, its sweeps or its factor. The other threads then do more
good on other problems. A large fit keeps them all busy, and has them and the memory to itself.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

from logitkit.data.rows import MemoryRows
from logitkit.data.threads import in_turns
from logitkit.objective.problem import Problem
from logitkit.solvers.newton_options import sample_size
from logitkit.solvers.solve import Solution

Job = Callable[[int], Iterator[Solution]]  # is told how many threads it may use, and does nothing until it is iterated

_NUMBERS_AT_ONCE = 1 << 25  # 256 MB
_MOST_AT_ONCE = 32
_NUMBERS_A_ROW = 10  # that a fit holds for each output, as is the next for each column
_NUMBERS_A_COLUMN = 30
_WORTH_A_THREAD = 1.5e-5  # seconds in one pass for each of a problem's fits
_WELL_SHARED_PASS = 1e-3  # seconds
_PASS_FOR_ANOTHER_THREAD = 5e-5  # seconds


def problems_at_once(like: Problem, fits: int) -> int:
    """How many like this one to have in hand, with so many `fits` each. Each counts as if it had a copy of X."""
    rows, shape = like.rows, like.rows.shape
    is_tiny = fits * like.pass_seconds < _WORTH_A_THREAD
    is_mostly_passes = like.pass_seconds > _WELL_SHARED_PASS and sample_size(like) is not None
    if is_tiny or is_mostly_passes or not isinstance(rows, MemoryRows) or rows.threads == 1:
        return 1
    by_output = _NUMBERS_A_ROW * shape.rows + (_NUMBERS_A_COLUMN + fits) * shape.columns
    return min(max(int(_NUMBERS_AT_ONCE / (shape.entries + like.loss.outputs * by_output)), 1), _MOST_AT_ONCE)


def solve_jobs(jobs: Sequence[Job], like: Problem, most_at_once: int) -> Iterable[Iterable[Solution]]:
    """Each job's solutions, in order. Where the jobs run one at a time, each solution is made when it is asked for."""
    threads = like.rows.threads
    # Only the arithmetic runs without the GIL. More jobs than it can keep busy would just contend for that.
    kept_busy = 2 + int(like.pass_seconds / _PASS_FOR_ANOTHER_THREAD)
    at_once = min(len(jobs), most_at_once, threads, kept_busy)
    if at_once == 1:
        return (job(threads) for job in jobs)
    return in_turns([job(threads // at_once) for job in jobs], at_once)
